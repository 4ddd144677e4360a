//! Denoises one block: its diffuse light with the albedo divided out, and then the rest.
//!
//! Invariant: a pixel that is not [known](Features::is_known) is zero in every plane, and has no weight. If it has
//! samples, it takes after its neighbours.

use sheaf_math::{Real, Task};

use crate::features::{DARK, Estimate, Features};
use crate::guides::{GUIDES, Guides, Light};
use crate::plane::{Grid, Plane};

/// The most planes that are in use at once.
const PLANES: usize = 80;
/// What is added to an albedo before light is divided by it.
const BLACK: f32 = 0.02;
/// The most light, over white. The squares of more would overflow.
const MOST: f32 = 1e7;

/// The share of the pixels around one that are empty, above which it stays as it is. The edge of a large object has less.
const DESERTED: f32 = 0.65;

/// What is wanted of a block.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Colour,
    /// In the first channel, the share of the variance that would be left.
    Leftover,
}

pub struct Block {
    pub size: [usize; 2],
    pub features: Vec<Features>,
    pub white: f32,
    pub goal: Goal,
}

impl Block {
    /// The most memory that one of this `size` takes.
    pub fn bytes(size: [usize; 2]) -> u64 {
        (PLANES * 4 * Grid::new(size).len() + size[0] * size[1] * size_of::<Features>()) as u64
    }

    fn light(&self, part: impl Fn(&Features) -> Estimate) -> Light {
        let (grid, scale) = (Grid::new(self.size), self.white.recip());
        Light {
            mean: [0, 1, 2].map(|at| {
                grid.gather(&self.features, |pixel| {
                    (part(pixel).mean[at] * scale).clamp(-MOST, MOST)
                })
            }),
            variance: [0, 1, 2].map(|at| {
                grid.gather(&self.features, |pixel| {
                    (part(pixel).variance[at] * scale * scale).clamp(0.0, MOST * MOST)
                })
            }),
        }
    }
}

impl Task for Block {
    type Output = Vec<[f32; 3]>;

    #[inline(always)]
    fn run<F: Real>(mut self) -> Self::Output {
        let is_wanted: Vec<_> = self.features.iter().map(|pixel| pixel.samples != 0.0).collect();
        self.features
            .iter_mut()
            .filter(|pixel| !pixel.is_known())
            .for_each(|pixel| *pixel = Features::default());
        let grid = Grid::new(self.size);
        let guides = F::outlined(
            #[inline(always)]
            || Guides::new::<F>(grid, &self.features),
        );
        let whole = self.light(|pixel| Estimate {
            mean: pixel.colour(),
            variance: [0, 1, 2].map(|at| pixel.diffuse.variance[at] + pixel.specular.variance[at]),
        });
        if self.goal == Goal::Leftover {
            let (_, own) = guides.among_alike::<F, 0>(&whole, []);
            return grid.places().map(|at| [own[at]; 3]).collect();
        }
        let (level, _) = guides.among_alike::<F, 3>(&whole, whole.mean.each_ref());
        // Where all samples agree, as in a sky or a holdout, there is nothing to remove.
        let noise = grid.blurred(
            &grid.plane(|at| {
                whole.variance.iter().map(|plane| plane[at]).sum::<f32>() + (1.0 - guides.known[at])
            }),
            3.0,
        );
        drop(whole);

        let mut sum = grid.colours(|_, _| 0.0);
        for is_diffuse in [true, false] {
            let Light { mean, variance } =
                self.light(|pixel| if is_diffuse { pixel.diffuse } else { pixel.specular });
            if mean.iter().flatten().all(|&value| value == 0.0) {
                continue;
            }
            // Dividing by the albedo as it was sampled, and multiplying by the filtered one, also removes the noise that they share.
            let albedo = |guides: &[Plane; GUIDES], channel: usize, at: usize| {
                if is_diffuse { guides[channel][at].max(0.0) + BLACK } else { 1.0 }
            };
            let light = Light {
                mean: grid.colours(|channel, at| {
                    mean[channel][at] / albedo(&guides.sampled, channel, at)
                }),
                variance: grid.colours(|channel, at| {
                    variance[channel][at] / albedo(&guides.sampled, channel, at).powi(2)
                }),
            };
            drop((mean, variance));
            let importance = grid.colours(|channel, at| {
                albedo(&guides.filtered, channel, at).powi(2)
                    / (level[channel][at].powi(2) + DARK as f32)
            });
            let clean = guides.denoise::<F>(light, &importance);
            sum = grid.colours(|channel, at| {
                sum[channel][at] + clean[channel][at] * albedo(&guides.filtered, channel, at)
            });
        }
        if self
            .features
            .iter()
            .zip(&is_wanted)
            .any(|(pixel, &is_wanted)| is_wanted && pixel.samples == 0.0)
        {
            let around = sum.each_ref().map(|plane| grid.averaged(plane, &guides.known, 2.5));
            sum = grid.colours(|channel, at| {
                if guides.known[at] > 0.0 { sum[channel][at] } else { around[channel][at] }
            });
        }
        // Dust in a holdout has no neighbours that are like it, and its alpha stays as it is.
        let is_empty = |pixel: &Features| {
            pixel.samples > 0.0 && pixel.depth[0] == 0.0 && pixel.colour() == [0.0; 3]
        };
        let emptiness = grid.averaged(
            &grid.gather(&self.features, |pixel| f32::from(is_empty(pixel))),
            &guides.known,
            4.0,
        );
        let colour = |(at, (pixel, is_wanted)): (usize, (&Features, bool))| {
            if noise[at] == 0.0 || emptiness[at] > DESERTED && pixel.samples > 0.0 {
                return pixel.colour();
            }
            // A fit may pass below zero where a filter's negative lobes have not.
            [0, 1, 2].map(|channel| {
                if is_wanted {
                    (sum[channel][at] * self.white).max(pixel.colour()[channel].min(0.0))
                } else {
                    0.0
                }
            })
        };
        grid.places().zip(self.features.iter().zip(is_wanted)).map(colour).collect()
    }
}
