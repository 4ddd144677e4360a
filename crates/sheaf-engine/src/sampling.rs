//! Which pixels take samples, how many, and for how long (Burley et al. 2018, sections 5.1.1 and 5.1.4).
//!
//! Invariant: the shares of an iteration follow from the film's sums before it, so scheduling has no say in them.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sheaf_denoise::{Demand, Job, allot, relative_squared_error};
use sheaf_film::{Film, FixedPoint};
use sheaf_scene::{Diagnostics, Error, Result, Scene, Settings};

use crate::crew::{Crew, Pass};
use crate::prepared::Prepared;
use crate::quotas::Quotas;
use crate::statistics::Iteration;

/// The samples a pixel from which its variance is worth going by, and from which the picture's is.
const FEWEST: u32 = 8;
const TRUSTED: u32 = 16;
/// The most samples of a consistent alpha.
const ALPHA_SAMPLES: u32 = 256;
/// A pixel that seems to be held out may yet have dust in it. It takes so many samples, counting those of a consistent
/// alpha, and one in so many of the others.
const SEARCH: u32 = 64;
const TRICKLE: u32 = 8;
/// The alpha below which a pixel has no more than dust.
const DUST: f32 = 0.25;

#[derive(Default)]
pub struct Sampling {
    adapts: bool,
    /// The error that counts is what the denoiser leaves.
    is_denoised: bool,
    has_holdouts: bool,
    /// The relative variance at which the render ends.
    enough: Option<f64>,
    /// Whether each pixel is rendered, unless all are.
    mask: Option<Vec<bool>>,
    /// The samples of a consistent alpha, if there is to be one.
    alpha_samples: Option<u32>,
    /// It, once it has been traced.
    pub alpha: Option<Arc<Alpha>>,
}

/// A consistent alpha.
#[derive(Serialize, Deserialize)]
pub struct Alpha {
    samples: u32,
    pub pixels: Vec<f32>,
}

impl Sampling {
    /// The most memory that it keeps for each pixel, and that it takes for a while beside that.
    pub fn pixel_bytes(settings: &Settings) -> [u64; 2] {
        if settings.adapts() || settings.sampling.mask.is_some() { [21, 72] } else { [0; 2] }
    }

    pub fn new(scene: &Scene, diagnostics: &Diagnostics) -> Result<Self> {
        let (settings, has_holdouts) = (&scene.settings, scene.art.held_out.is_some());
        // A pass without scattering is a matte, and spends its samples on that.
        let is_consistent = settings
            .sampling
            .consistent_alpha
            .unwrap_or(has_holdouts && settings.adapts() && settings.max_depth > 0);
        Ok(Self {
            adapts: settings.adapts(),
            is_denoised: settings.denoises(),
            has_holdouts,
            enough: settings.sampling.noise.filter(|_| !settings.reference).map(|noise| {
                f64::from(noise).powi(2)
                    * f64::from(settings.independent_part().map_or(1, |[_, parts]| parts))
            }),
            mask: mask(scene, diagnostics)?,
            alpha_samples: is_consistent
                .then_some(settings.sampling.shot_spp.unwrap_or(settings.spp).min(ALPHA_SAMPLES)),
            alpha: None,
        })
    }

    /// About how many more samples a pixel it takes to reach the noise level, after the `last` iteration.
    pub fn lacking(&self, last: &Iteration) -> u32 {
        match self.enough.zip(last.relative_variance).filter(|_| last.total_spp >= TRUSTED) {
            Some((enough, variance)) if variance <= enough => 0,
            Some((enough, variance)) => ((f64::from(last.total_spp) * (variance / enough - 1.0)
                / f64::from(TRUSTED))
            .ceil() as u32)
                .saturating_mul(TRUSTED),
            None => u32::MAX,
        }
    }

    /// Traces the consistent alpha of a `film`, if that is yet to be done with as many samples.
    pub fn trace_alpha(
        &mut self,
        (crew, prepared): (&Crew, &Prepared),
        settings: &Settings,
    ) -> Result<()> {
        if let Some(samples) = self
            .alpha_samples
            .filter(|&samples| self.alpha.as_ref().is_none_or(|alpha| alpha.samples != samples))
        {
            let film = Film::new(settings.resolution, settings.region(), FixedPoint::ALPHA, 1.0)?;
            crew.run(
                (prepared, prepared.onlooker()),
                (&film, &self.even(0..samples)),
                Pass::Alpha,
            )?;
            let pixels =
                crew.pool.install(|| film.picture()).pixels.iter().map(|pixel| pixel[3]).collect();
            self.alpha = Some(Arc::new(Alpha { samples, pixels }));
        }
        Ok(())
    }

    fn even(&self, samples: Range<u32>) -> Quotas {
        match &self.mask {
            Some(mask) => Quotas::Each(
                mask.iter()
                    .map(|&is_rendered| if is_rendered { samples.clone() } else { 0..0 })
                    .collect(),
            ),
            None => Quotas::Even(samples),
        }
    }

    /// What takes a `film` from one budget of `samples` a pixel to another. `job` makes a denoiser's, for a picture.
    pub fn quotas(
        &self,
        film: &Film,
        samples: Range<u32>,
        job: impl FnOnce(&[[f32; 4]]) -> Job,
    ) -> std::io::Result<Quotas> {
        if !self.adapts || samples.start < FEWEST {
            return Ok(self.even(samples));
        }
        let (pixels, counts, total) = (film.picture().pixels, film.samples(), samples.end);
        let job = job(&pixels);
        let (white, [width, height]) = (f64::from(job.white), job.size);
        let colours = film.errors(|mean, variance| {
            (0..3)
                .map(|at| relative_squared_error(variance[at] / (white * white), mean[at] / white))
                .sum::<f64>()
                / 3.0
        });
        let mattes =
            film.errors(|_, variance| if self.alpha.is_some() { 0.0 } else { variance[3] });
        let leftover =
            self.is_denoised.then(|| job.leftover(|rect| film.features(rect))).transpose()?;

        let alpha = |at: usize| {
            self.alpha
                .as_ref()
                .map_or(pixels[at][3], |alpha| alpha.pixels[at].abs().max(pixels[at][3]))
        };
        let around = |at: usize| {
            let span = |at: usize, end: usize| at.saturating_sub(1)..end.min(at + 2);
            span(at / width, height)
                .flat_map(move |y| span(at % width, width).map(move |x| y * width + x))
        };

        let demand = |at: usize| {
            let (samples, left) = (counts[at], leftover.as_ref().map_or(1.0, |shares| shares[at]));
            let demand = Demand {
                variance: (colours[at] * left + mattes[at]) * samples as f32,
                samples,
                least: 0,
                competes: samples > 0,
            };
            if !self.has_holdouts || samples == 0 {
                demand
            } else if around(at).all(|near| pixels[near] == [0.0; 4] && alpha(near) == 0.0) {
                let search = total.min(SEARCH).saturating_sub(self.alpha_samples.unwrap_or(0));
                Demand { least: search.max(total / TRICKLE), competes: false, ..demand }
            } else {
                Demand {
                    least: if alpha(at) < DUST { total } else { 0 },
                    competes: alpha(at) >= DUST,
                    ..demand
                }
            }
        };
        let totals = allot(job.size, &Vec::from_iter((0..counts.len()).map(demand)), total);
        Ok(Quotas::Each(
            counts.into_iter().zip(totals).map(|(count, total)| count..total).collect(),
        ))
    }
}

/// Whether the mask of a `scene` has each pixel of its region, if it has one. It need not cover the overscan.
fn mask(scene: &Scene, diagnostics: &Diagnostics) -> Result<Option<Vec<bool>>> {
    let Some(asset) = scene.settings.sampling.mask.map(|id| &scene[id]) else { return Ok(None) };
    let (image, [x0, y0, x1, y1]) = (asset.load(diagnostics)?, scene.settings.region());
    let size = |margin: u32| scene.settings.resolution.map(|side| side - 2 * margin);
    let margin = [scene.settings.outputs.overscan, 0]
        .into_iter()
        .find(|&margin| size(margin) == [image.width, image.height])
        .ok_or_else(|| {
            let [width, height] = size(scene.settings.outputs.overscan);
            Error::at(
                asset.name(),
                format!(
                    "the mask is {}x{}, and the frame is {width}x{height}",
                    image.width, image.height
                ),
            )
        })?;
    // A mask that was painted in alpha alone has no colour, and a compositor's may have no alpha.
    let [has_colour, has_alpha] = [0..3, 3..4].map(|channels| {
        (0..image.width as usize * image.height as usize)
            .any(|at| image.linear(at)[channels.clone()].iter().any(|&value| value > 0.0))
    });
    let has = |[x, y]: [u32; 2]| {
        let [x, y] = [(x, image.width), (y, image.height)]
            .map(|(at, side)| at.saturating_sub(margin).min(side - 1) as usize);
        let [r, g, b, a] = image.linear(y * image.width as usize + x);
        if has_colour {
            r.max(g).max(b) > 0.0 && (a > 0.0 || !has_alpha)
        } else {
            a > 0.0 && image.has_alpha
        }
    };
    let mask: Vec<_> = (y0..y1).flat_map(|y| (x0..x1).map(move |x| [x, y])).map(has).collect();
    if !mask.contains(&true) {
        diagnostics.warn(asset.name(), "the mask is empty, so no pixel is rendered");
    }
    Ok(Some(mask))
}
