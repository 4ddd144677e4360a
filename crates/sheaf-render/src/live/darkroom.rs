//! Develops what is on a board into the bytes of a screen.
//!
//! Invariant: no choice that is made here has anything rendered again.

use std::sync::{Arc, Mutex};

use glam::Vec3;
use rayon::prelude::*;
use serde::Deserialize;
use sheaf_film::{PICTURE, Viewer};
use sheaf_scene::{Diagnostics, Error, Result, View, WorkingSpace};
use sheaf_store::lock;

use super::Board;
use super::planes::{Planes, Wanted};

/// The views that can always be chosen. The first is whichever the shot asks for.
pub const VIEWS: [&str; 4] = ["shot", "srgb", "agx", "aces"];

/// How a picture is to be shown.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Look {
    /// The name of the layer.
    pub layer: String,
    /// Stops.
    pub exposure: f32,
    /// The name of the view.
    pub view: String,
    /// Whether to show the denoised picture, once there is one.
    pub denoise: bool,
    /// What each category is multiplied by.
    pub gains: Vec<f32>,
    /// The snapshot takes the place of the layer.
    pub snapshot: bool,
}

/// The revision of some planes, what they are, and whether they are denoised.
type Key = (u64, Wanted, bool);

/// What it takes to do that quickly, time after time.
pub struct Darkroom {
    board: Arc<Board>,
    /// The planes that were last read.
    latest: Mutex<Option<(Key, Arc<Planes>)>>,
    snapshot: Mutex<Option<Arc<Planes>>>,
    viewers: Mutex<Vec<((WorkingSpace, View), Viewer)>>,
}

impl Darkroom {
    /// One for a `board`.
    pub fn new(board: Arc<Board>) -> Self {
        let (latest, snapshot, viewers) = Default::default();
        Self { board, latest, snapshot, viewers }
    }

    /// The planes of a `look`, and the gain of each.
    fn planes(&self, look: &Look) -> Result<(Arc<Planes>, Vec<f32>)> {
        if look.snapshot {
            return Ok((
                lock(&self.snapshot)
                    .clone()
                    .ok_or_else(|| Error::new("no snapshot has been taken"))?,
                vec![1.0],
            ));
        }
        let categories = self.board.status().categories;
        let gain = |at: usize| look.gains.get(at).copied().unwrap_or(categories[at].1);
        let is_mixed = look.layer == PICTURE && (0..categories.len()).any(|at| gain(at) != 1.0);
        let (wanted, gains) = match categories.iter().position(|(name, _)| *name == look.layer) {
            _ if is_mixed => (Wanted::Categories, (0..categories.len()).map(gain).collect()),
            own => (Wanted::Layer(look.layer.clone()), vec![own.map_or(1.0, gain)]),
        };
        let ((revision, source), mut latest) = (self.board.source(), lock(&self.latest));
        let key = (revision, wanted, look.denoise);
        let planes = match latest.take().filter(|(known, _)| *known == key) {
            Some((_, planes)) => planes,
            None => Arc::new(
                source
                    .planes(&key.1, look.denoise)
                    .map_err(Error::new)?
                    .ok_or_else(|| Error::at(&look.layer, "there is no such layer"))?,
            ),
        };
        Ok((latest.insert((key, planes)).1.clone(), gains))
    }

    /// The one layer of a `look`.
    fn mixed(&self, look: &Look) -> Result<Arc<Planes>> {
        let (planes, gains) = self.planes(look)?;
        if gains == [1.0] {
            return Ok(planes);
        }
        let pixels = planes
            .pixels
            .par_chunks(planes.at([0; 2]).len())
            .map(|layers| mix(layers, &gains))
            .collect();
        Ok(Arc::new(Planes {
            pixels,
            size: planes.size,
            step: planes.step,
            is_colour: planes.is_colour,
        }))
    }

    /// Keeps the picture of a `look` as it is now, but for its exposure and its view.
    pub fn take_snapshot(&self, look: &Look) -> Result<()> {
        let planes = self.mixed(look)?;
        *lock(&self.snapshot) = Some(planes);
        Ok(())
    }

    /// The linear value of a `pixel` of a `look`, before its exposure.
    pub fn value(&self, look: &Look, pixel: [usize; 2]) -> Result<[f32; 3]> {
        self.planes(look).map(|(planes, gains)| mix(planes.at(pixel), &gains))
    }

    /// The width, the height and the [step](Planes::step) of the picture of a `look`, and its RGBA.
    pub fn develop(&self, look: &Look) -> Result<([u32; 3], Vec<[u8; 4]>)> {
        let (planes, exposure) = (self.mixed(look)?, look.exposure.exp2());
        let opaque = |[r, g, b]: [u8; 3]| [r, g, b, u8::MAX];
        let bytes =
            if planes.is_colour {
                let viewer = self.viewer(&look.view)?;
                let show = |run: &[[f32; 3]]| {
                    viewer.bytes(&Vec::from_iter(
                        run.iter()
                            .map(|&colour| (Vec3::from(colour) * exposure).extend(1.0).to_array()),
                    ))
                };
                planes.pixels.par_chunks(4096).flat_map_iter(show).map(opaque).collect()
            } else {
                let [offset, scale] = range(&planes.pixels);
                planes
                    .pixels
                    .iter()
                    .map(|pixel| {
                        opaque(pixel.map(|number| {
                            (255.0 * (offset + number * scale * exposure) + 0.5) as u8
                        }))
                    })
                    .collect()
            };
        Ok(([planes.size[0], planes.size[1], planes.step].map(|number| number as u32), bytes))
    }

    fn viewer(&self, name: &str) -> Result<Viewer> {
        let (space, own) = self.board.source().1.colour();
        let view = VIEWS[1..]
            .iter()
            .zip([View::Srgb, View::Agx, View::Aces])
            .find(|(known, _)| **known == name)
            .map_or(own, |(_, view)| view);
        let (key, mut viewers) = ((space, view), lock(&self.viewers));
        if let Some((_, viewer)) = viewers.iter().find(|(known, _)| *known == key) {
            return Ok(viewer.clone());
        }
        let viewer = Viewer::new(space, &key.1, &Diagnostics::default())?;
        Ok(viewers.push_mut((key, viewer)).1.clone())
    }
}

/// The sum of some `layers`. Those past the `gains` count in full.
pub fn mix(layers: &[[f32; 3]], gains: &[f32]) -> [f32; 3] {
    layers
        .iter()
        .zip(gains.iter().chain(std::iter::repeat(&1.0)))
        .map(|(&colour, &gain)| Vec3::from(colour) * gain)
        .sum::<Vec3>()
        .to_array()
}

/// What to add to data, and to multiply it by, for nearly all of it to show from 0 to 1. With signs, zero is in the middle.
fn range(pixels: &[[f32; 3]]) -> [f32; 2] {
    let some = || {
        pixels
            .iter()
            .step_by(pixels.len() / 50_000 + 1)
            .flatten()
            .filter(|number| number.abs() < sheaf_denoise::FAR)
    };
    let mut sizes = Vec::from_iter(some().map(|number| number.abs()).filter(|&size| size > 0.0));
    let rank = sizes.len() * 99 / 100;
    let most =
        if sizes.is_empty() { 1.0 } else { *sizes.select_nth_unstable_by(rank, f32::total_cmp).1 };
    if some().any(|&number| number < -0.1 * most) { [0.5, 0.5 / most] } else { [0.0, most.recip()] }
}
