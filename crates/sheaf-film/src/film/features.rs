//! What the film tells a denoiser, and what it tells those who share out samples.

use std::io;

use rayon::prelude::*;
use sheaf_denoise::{Estimate, Features};

use super::{Film, TILE, Tile, estimate};
use crate::FEATURE_QUANTA;

impl Film {
    /// The features of the pixels `[x0, y0, x1, y1]`, counted from the first of its region. They are empty if it keeps none.
    pub fn features(&self, rect: [usize; 4]) -> io::Result<Vec<Features>> {
        let [x0, y0, x1, y1] = [0, 1, 2, 3].map(|at| rect[at] as u32 + self.region[at % 2]);
        let mut features = vec![Features::default(); ((x1 - x0) * (y1 - y0)) as usize];
        let Some((layers, [Some(first), Some(second)])) = self
            .layers
            .as_ref()
            .map(|layers| (layers, [0, 1].map(|half| layers.cells.of_features(half))))
        else {
            return Ok(features);
        };
        let (light, unit, count) = (
            self.scale.quantum() * f64::from(self.gain),
            f64::from(FEATURE_QUANTA).recip(),
            layers.cells.count(),
        );
        let starts = |from: u32, to: u32| (from / TILE * TILE..to).step_by(TILE as usize);
        for origin @ [left, top] in starts(y0, y1).flat_map(|y| starts(x0, x1).map(move |x| [x, y]))
        {
            let index = self.tile_at(origin);
            let (sums, Some(totals)) = (layers.read(index)?, &*self.lock(index)) else { continue };
            for (pixel, [x, y]) in (Tile {
                origin,
                rect: [left.max(x0), top.max(y0), x1.min(left + TILE), y1.min(top + TILE)],
            })
            .pixels()
            {
                let (own, samples) = (
                    &mut features[((y - y0) * (x1 - x0) + x - x0) as usize],
                    totals.samples[pixel].iter().sum::<u32>() as f32,
                );
                let Some(weights) = totals.weights(pixel) else {
                    own.samples = if samples > 0.0 { f32::NAN } else { 0.0 };
                    continue;
                };
                let cell = |kind: usize, half: usize, channel: usize| {
                    sums[pixel * count + [first, second][half][kind]][channel] as f64
                };
                // One sample could be anything from nothing to twice itself.
                let one = |sums: [f64; 2], unit: f64| {
                    let (mean, variance) = estimate(sums.map(|sum| sum * unit), weights);
                    [mean, variance.unwrap_or(mean * mean)]
                        .map(|number| (number as f32).clamp(f32::MIN, f32::MAX))
                };
                let three = |sum: &dyn Fn(usize, usize) -> f64, unit: f64| {
                    let [r, g, b] =
                        [0, 1, 2].map(|channel| one([sum(0, channel), sum(1, channel)], unit));
                    Estimate { mean: [r[0], g[0], b[0]], variance: [r[1], g[1], b[1]] }
                };
                *own = Features {
                    diffuse: three(&|half, channel| cell(0, half, channel), light),
                    specular: three(
                        &|half, channel| totals.sum(pixel, half, channel) - cell(0, half, channel),
                        light,
                    ),
                    albedo: three(&|half, channel| cell(1, half, channel), unit),
                    normal: three(&|half, channel| cell(2, half, channel), unit),
                    depth: one([cell(3, 0, 0), cell(3, 1, 1)], unit * f64::from(self.distance)),
                    samples,
                };
            }
        }
        Ok(features)
    }

    /// The samples that each of its pixels has.
    pub fn samples(&self) -> Vec<u32> {
        let mut counts = vec![0; self.width() * self.rows().len()];
        for (index, tile) in self.tiles.iter().enumerate() {
            let Some(totals) = &*self.lock(index) else { continue };
            for (pixel, place) in tile.pixels() {
                counts[self.index(place)] = totals.samples[pixel].iter().sum();
            }
        }
        counts
    }

    /// What `judge` makes of each pixel's RGBA, and of the variance of that.
    pub fn errors(&self, judge: impl Fn([f64; 4], [f64; 4]) -> f64 + Sync) -> Vec<f32> {
        let mut errors = vec![[0.0]; self.width() * self.rows().len()];
        self.develop(&mut errors, |estimate| {
            [estimate.variance.map_or(0.0, |variance| judge(estimate.mean, variance))]
        });
        errors.into_flattened()
    }
}
