//! The features of a block as planes, and the filter that they guide.
//!
//! The constants of this crate were fitted to the scenes that `docs/performance.md` names for that.

use sheaf_math::Real;

use crate::blend::{FITS, Noisy};
use crate::features::Features;
use crate::fireflies;
use crate::likeness::Likeness;
use crate::plane::{Colours, Grid, Plane};
use crate::regression::{Samples, Window};

/// The albedo, the normal and the depth.
pub const GUIDES: usize = 7;
/// The reciprocal of the squared difference in each that a first estimate tolerates.
const STRICTNESS: [f32; GUIDES] = [8.0, 8.0, 8.0, 13.0, 13.0, 13.0, 1600.0];
const WINDOWS: [Window; FITS] = [
    Window { reach: 13, tolerance: 0.55, rows: 4 },
    Window { reach: 6, tolerance: 2.0, rows: 2 },
    Window { reach: 3, tolerance: 1.5, rows: 1 },
];

/// The planes that all light is filtered by.
pub struct Guides {
    pub grid: Grid,
    pub known: Plane,
    pub sampled: [Plane; GUIDES],
    pub filtered: [Plane; GUIDES],
}

/// Some of the light, over white.
pub struct Light {
    pub mean: Colours,
    pub variance: Colours,
}

impl Guides {
    /// Those of some pixels, which are known unless they have no samples.
    #[inline(always)]
    pub fn new<F: Real>(grid: Grid, features: &[Features]) -> Self {
        let depths = features
            .iter()
            .map(|pixel| f64::from(pixel.depth[0].abs()))
            .filter(|&depth| depth > 0.0);
        let (count, sum) =
            depths.fold((0.0, 0.0), |(count, sum), depth| (count + 1.0, sum + depth.recip()));
        let typical = if count > 0.0 { (count / sum) as f32 } else { 1.0 };
        let guide = |pixel: &Features, term: usize| match term {
            0..3 => [pixel.albedo.mean[term], pixel.albedo.variance[term]],
            3..6 => [pixel.normal.mean[term - 3], pixel.normal.variance[term - 3]],
            // This keeps what is far from outweighing what is near.
            _ => {
                let near = (pixel.depth[0].abs() + typical).recip();
                [pixel.depth[0] * near, pixel.depth[1] * near * near * (typical * near).powi(2)]
            }
        };
        let known = grid.gather(features, |pixel| f32::from(pixel.samples > 0.0));
        let sampled: [_; GUIDES] = std::array::from_fn(|term| {
            grid.gather(features, |pixel| Real::clamp(guide(pixel, term)[0], -2.0, 2.0))
        });
        let variances: [_; GUIDES] = std::array::from_fn(|term| {
            let smooth = grid.averaged(
                &grid.gather(features, |pixel| Real::clamp(guide(pixel, term)[1], 0.0, 4.0)),
                &known,
                3.5,
            );
            grid.plane(|at| smooth[at] + 1e-6)
        });
        let noisy: [_; GUIDES] = std::array::from_fn(|term| [&sampled[term], &variances[term]]);
        let likeness = Likeness { noisy: &noisy, tolerance: 1.4, patch: 2, clean: &[], reach: 2 };
        let (filtered, _) = likeness.filter::<F, GUIDES>(grid, &known, sampled.each_ref());
        Self { grid, known, sampled, filtered }
    }

    /// The means of some `planes` over the pixels whose `light` and guides are alike, and each pixel's share in its own.
    #[inline(always)]
    pub fn among_alike<F: Real, const N: usize>(
        &self,
        light: &Light,
        planes: [&Plane; N],
    ) -> ([Plane; N], Plane) {
        let smooth =
            light.variance.each_ref().map(|plane| self.grid.averaged(plane, &self.known, 6.0));
        let clean: [_; GUIDES] =
            std::array::from_fn(|term| (&self.filtered[term], STRICTNESS[term]));
        let noisy = [0, 1, 2].map(|channel| [&light.mean[channel], &smooth[channel]]);
        let likeness =
            Likeness { noisy: &noisy, tolerance: 2.6, patch: 3, clean: &clean, reach: 6 };
        F::outlined(
            #[inline(always)]
            || likeness.filter::<F, N>(self.grid, &self.known, planes),
        )
    }

    /// Some `light`, with the least error by this `importance`.
    #[inline(always)]
    pub fn denoise<F: Real>(&self, light: Light, importance: &Colours) -> Colours {
        let Self { grid, ref known, ref sampled, ref filtered } = *self;
        let (light, gains) = fireflies::tame(grid, known, light);
        let Light { mean: [r, g, b], variance: [of_r, of_g, of_b] } = &light;
        let ([r, g, b, of_r, of_g, of_b], own) =
            self.among_alike::<F, 6>(&light, [r, g, b, of_r, of_g, of_b]);
        let (pilot, variance, Light { mean: light, .. }) = ([r, g, b], [of_r, of_g, of_b], light);

        // A first estimate that comes from few pixels is itself noisy. No two have to agree to more than a few percent.
        let precision = grid.colours(|channel, at| {
            (variance[channel][at] * (1.0 + 16.0 * own[at])
                + 1.7e-4 * pilot[channel][at].powi(2)
                + 1e-12)
                .recip()
        });
        let noisiness = grid.plane(|at| {
            let square = pilot[0][at].powi(2) + pilot[1][at].powi(2) + pilot[2][at].powi(2) + 1e-12;
            ((variance[0][at] + variance[1][at] + variance[2][at]) / square).min(100.0)
        });
        let samples = Samples {
            grid,
            known,
            light: &light,
            pilot: &pilot,
            precision: &precision,
            noisiness: &noisiness,
            sampled,
            filtered,
        };
        let mut fits: [_; FITS] = Default::default();
        for (fit, window) in fits.iter_mut().zip(WINDOWS) {
            *fit = F::outlined(
                #[inline(always)]
                || samples.fit::<F>(window),
            );
        }
        drop((precision, noisiness, own));
        let clean =
            Noisy { grid, known, light: &light, variance: &variance, importance }.blend(&fits);
        // Beside a bright highlight a fit dips, which would draw a dark ring. Nine pixels hardly ever all lie above the truth.
        grid.colours(|channel, at| {
            clean[channel][at].max(grid.least_around(&light[channel], at))
                * gains[channel][at]
                * known[at]
        })
    }
}
