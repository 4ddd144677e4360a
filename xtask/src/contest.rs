//! Compares the noise and the time of two ways to render one scene.
//!
//! Invariant: the two run at once, on a thread each, and are timed by their CPU time. Noise is the
//! variance between seeds.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::{picture, timing};

/// What relative MSE adds to the square of a pixel.
const DARK: f64 = 0.01;

/// The renders of one side of a comparison.
#[derive(Default)]
pub struct Side {
    /// The grey of each pixel of each.
    pictures: Vec<Vec<f64>>,
    pub seconds: f64,
    /// The engine's statistics of the last.
    pub engine: Value,
}

/// Renders with these `arguments` and each side's `settings`, which spaces separate.
pub fn compare(
    folder: &Path,
    arguments: &[OsString],
    settings: [&str; 2],
    seeds: u32,
) -> Result<[Side; 2]> {
    let mut sides = [Side::default(), Side::default()];
    for seed in 0..seeds {
        let renders = [0, 1].map(|side| {
            let (seed, sets) = (
                (2 * seed + side).to_string(),
                settings[side as usize].split_whitespace().flat_map(|set| ["--set", set]),
            );
            let own = ["--threads", "1", "--seed", &seed].into_iter().chain(sets);
            arguments.iter().cloned().chain(own.map(OsString::from)).collect()
        });
        for (side, timing) in sides.iter_mut().zip(timing::together(folder, &renders)?) {
            (side.seconds, side.engine) =
                (side.seconds + timing.cpu_seconds, timing.statistics["engine"].clone());
            side.pictures.push(
                picture::read(&timing.image)?
                    .iter()
                    .map(|pixel| pixel.iter().sum::<f64>() / 3.0)
                    .collect(),
            );
        }
    }
    Ok(sides)
}

impl Side {
    /// Takes away the pictures of another.
    pub fn subtract(&mut self, other: &Self) {
        self.pictures
            .iter_mut()
            .flatten()
            .zip(other.pictures.iter().flatten())
            .for_each(|(own, other)| *own -= other);
    }

    /// One of the engine's counts, for each camera sample.
    pub fn count(&self, name: &str) -> f64 {
        let [count, samples] = [name, "camera_samples"]
            .map(|name| self.engine["counts"][name].as_f64().unwrap_or(f64::NAN));
        count / samples
    }

    /// The standard error of [`Self::mean`].
    pub fn error(&self) -> f64 {
        (self.variances().sum::<f64>() / self.pictures.len() as f64).sqrt()
            / self.pictures[0].len() as f64
    }

    pub fn mean(&self) -> f64 {
        self.pictures.iter().flatten().sum::<f64>() / self.pictures.iter().flatten().count() as f64
    }

    /// The variance of each pixel.
    fn variances(&self) -> impl Iterator<Item = f64> {
        let count = self.pictures.len() as f64;
        (0..self.pictures[0].len()).map(move |at| {
            let mean = self.pixel(at);
            self.pictures.iter().map(|picture| (picture[at] - mean).powi(2)).sum::<f64>()
                / (count - 1.0)
        })
    }

    fn pixel(&self, at: usize) -> f64 {
        self.pictures.iter().map(|picture| picture[at]).sum::<f64>() / self.pictures.len() as f64
    }
}

/// The variance of the second side over the first's: as it is, and as relative MSE. Both sides are divided
/// by one picture, their mean by inverse variance: against its own, a noisy picture hides its fireflies.
pub fn noise(sides: &[Side; 2]) -> [f64; 2] {
    let [on, off] = sides.each_ref().map(|side| side.variances().sum::<f64>());
    let square =
        |at| ((sides[0].pixel(at) * off + sides[1].pixel(at) * on) / (on + off)).powi(2) + DARK;
    let relative = |side: &Side| {
        side.variances().enumerate().map(|(at, variance)| variance / square(at)).sum::<f64>()
    };
    [off / on, relative(&sides[1]) / relative(&sides[0])]
}
