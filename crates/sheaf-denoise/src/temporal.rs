//! Lends a frame the samples of its neighbours, before it is denoised (Burley et al. 2018, section 5.1.2).
//!
//! A neighbour is warped by the frame's motion. It has no say where it shows something else, and less where its light
//! differs by more than noise explains.
//!
//! Invariant: the result is a weighted mean with the variance of one, so that it is denoised as any frame is.

use std::convert::Infallible;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use sheaf_math::Isa;

use crate::Job;
use crate::features::{Estimate, Features, white};
use crate::plane::{Grid, Plane};

/// The depth of what lies at infinity, as Cycles writes it.
pub const FAR: f32 = 1e10;
/// The share by which two depths of one surface may differ.
const SLACK: f32 = 0.02;

/// The share of the least depth around a pixel, below which a neighbour shows another object.
const NEARER: f32 = 0.9;

/// How what the middle of a pixel shows is moving.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Motion {
    /// For the frame before and the frame after: the columns and the rows from here to there, and its depth there.
    pub to: [[f32; 3]; 2],
    /// Its depth along the camera's axis. All three depths are zero if they say nothing, as in a volume.
    pub depth: f32,
}

/// A whole frame, in rows from the top.
#[derive(Clone, Debug)]
pub struct Frame {
    /// Its width and its height.
    pub size: [usize; 2],
    /// Those of each pixel.
    pub features: Vec<Features>,
    /// The same; or none, if nothing moves.
    pub motion: Vec<Motion>,
}

impl Frame {
    /// Sets the colour of each of its `pixels`, with the help of the frame before and the frame after.
    pub fn denoise(&self, neighbours: [Option<&Self>; 2], at_once: usize, pixels: &mut [[f32; 4]]) {
        let job = Job {
            size: self.size,
            white: white(self.features.iter().map(Features::colour)),
            isa: Isa::best(),
            at_once,
        };
        let Ok(()) = job.denoise(|rect| Ok::<_, Infallible>(merge(self, neighbours, rect)), pixels);
    }

    /// The features of the pixels `[x0, y0, x1, y1]`.
    fn crop(&self, [x0, y0, x1, y1]: [usize; 4]) -> Vec<Features> {
        (y0..y1).flat_map(|y| &self.features[y * self.size[0]..][x0..x1]).copied().collect()
    }

    /// The least depth within two pixels of the one in this column and row, over its own.
    fn relief(&self, [x, y]: [usize; 2]) -> f32 {
        let at = y * self.size[0] + x;
        let Some(own) = self.motion.get(at).filter(|own| own.depth > 0.0) else { return 0.0 };
        let depths = crate::plane::around(self.size, at, 2).map(|near| self.motion[near].depth);
        depths.fold(own.depth, f32::min) / own.depth
    }

    /// What it shows at a point, which is expected to have this depth; unless that is hidden or out of view. Around it,
    /// nothing is expected to be nearer than a share of that depth, the `relief`.
    fn look(&self, [x, y, depth]: [f32; 3], relief: f32) -> Option<Features> {
        let [width, height] = self.size;
        if !((-0.5..width as f32 - 0.5).contains(&x) && (-0.5..height as f32 - 0.5).contains(&y)) {
            return None;
        }
        let index = |[across, down]: [usize; 2]| {
            let along = |at: f32, tap: usize, end: usize| {
                ((at.floor() + tap as f32 - 1.0).max(0.0) as usize).min(end - 1)
            };
            along(y, down, height) * width + along(x, across, width)
        };
        let depths = [[1, 1], [2, 1], [1, 2], [2, 2]]
            .map(|tap| self.motion.get(index(tap)).map_or(0.0, |motion| motion.depth));
        if depth > 0.0 && depths.iter().all(|&own| own > 0.0 && own < depth * (1.0 - SLACK)) {
            return None;
        }
        // The outline of something that the frame itself does not have here would leave a ghost.
        let is_stranger = |tap: usize| {
            self.motion
                .get(index([tap % 4, tap / 4]))
                .is_some_and(|own| own.depth > 0.0 && own.depth < depth * relief * NEARER)
        };
        if (0..16).any(is_stranger) {
            return None;
        }

        let (mut sum, [across, down]) =
            (Features::default(), [x, y].map(|at| catmull_rom(at - at.floor())));
        let mut spread = Features::default();
        for tap in (0..16).map(|tap| [tap % 4, tap / 4]) {
            let (pixel, weight) = (&self.features[index(tap)], across[tap[0]] * down[tap[1]]);
            if weight != 0.0 {
                sum.numbers_mut()
                    .iter_mut()
                    .zip(pixel.is_known().then_some(pixel)?.numbers())
                    .for_each(|(sum, number)| *sum += weight * number);
                spread
                    .numbers_mut()
                    .iter_mut()
                    .zip(pixel.numbers())
                    .for_each(|(sum, number)| *sum += weight.max(0.0) * number);
            }
        }
        // Resampling lowers the variance only of what the filter would have removed first, so that does not count.
        estimates(&mut sum)
            .into_iter()
            .zip(estimates(&mut spread))
            .for_each(|(own, spread)| own.variance = spread.variance);
        (sum.depth[1], sum.samples) = (spread.depth[1], spread.samples);
        Some(sum)
    }
}

/// The weights of the four pixels around a point that is this `share` of the way between the middle two.
fn catmull_rom(share: f32) -> [f32; 4] {
    let near = |x: f32| (1.5 * x - 2.5) * x * x + 1.0;
    let rest = 1.0 - share;
    [-0.5 * share * rest * rest, near(share), near(rest), -0.5 * rest * share * share]
}

fn estimates(pixel: &mut Features) -> [&mut Estimate; 4] {
    [&mut pixel.diffuse, &mut pixel.specular, &mut pixel.albedo, &mut pixel.normal]
}

/// The features of the pixels `[x0, y0, x1, y1]` of a `frame`, with what the one before and the one after can add.
fn merge(
    frame: &Frame,
    neighbours: [Option<&Frame>; 2],
    rect @ [x0, y0, x1, y1]: [usize; 4],
) -> Vec<Features> {
    let (own, grid) = (frame.crop(rect), Grid::new([x1 - x0, y1 - y0]));
    let warp = |(side, neighbour): (usize, Option<&Frame>)| {
        let neighbour = neighbour?;
        let look = |at: usize| {
            let [x, y] = [x0 + at % grid.width, y0 + at / grid.width];
            let [across, down, depth] =
                frame.motion.get(y * frame.size[0] + x).map_or([0.0; 3], |motion| motion.to[side]);
            neighbour
                .look([x as f32 + across, y as f32 + down, depth], frame.relief([x, y]))
                .filter(|_| own[at].is_known())
        };
        Some((0..own.len()).into_par_iter().map(look).collect::<Vec<_>>())
    };
    let warped: Vec<_> = neighbours.into_iter().enumerate().filter_map(warp).collect();
    // Where the light changes steadily, the errors of the two cancel.
    let together = (warped.len() == 2).then(|| weights(grid, &own, &warped));
    let weigh = |one| {
        let alone = weights(grid, &own, std::slice::from_ref(one));
        (grid.plane(|at| together.as_ref().map_or(0.0, |both| both[at]).max(alone[at])), one)
    };
    let lent: Vec<_> = warped.iter().map(weigh).collect();

    let blend = |(at, (place, mut pixel)): (usize, (usize, Features))| {
        let mut total = 1.0;
        for (weight, mut other) in
            lent.iter().filter_map(|(weights, warped)| Some((weights[place], warped[at]?)))
        {
            for (sum, other) in estimates(&mut pixel).into_iter().zip(estimates(&mut other)) {
                (0..3).for_each(|at| {
                    (sum.mean[at], sum.variance[at]) = (
                        sum.mean[at] + weight * other.mean[at],
                        sum.variance[at] + weight * weight * other.variance[at],
                    )
                });
            }
            total += weight;
        }
        for sum in estimates(&mut pixel) {
            *sum = Estimate {
                mean: sum.mean.map(|mean| mean / total),
                variance: sum.variance.map(|variance| variance / (total * total)),
            };
        }
        pixel
    };
    grid.places().zip(own).enumerate().map(blend).collect()
}

/// The weight of the mean of some `warped` frames at each pixel that they all have, beside one for the frame's `own`. The
/// best is the noise over the sum of itself and the squared bias.
fn weights(grid: Grid, own: &[Features], warped: &[Vec<Option<Features>>]) -> Plane {
    let (numbers, count) = (Vec::from_iter(0..own.len()), warped.len() as f32);
    let plane = |value: &dyn Fn(&Features) -> f32, factors: [f32; 2]| {
        let others = |at: usize| {
            warped.iter().map(|frame| frame[at].as_ref().map(value)).sum::<Option<f32>>()
        };
        grid.gather(&numbers, |&at| {
            others(at).map_or(0.0, |others| factors[0] * value(&own[at]) + factors[1] * others)
        })
    };

    let (known, mut bias) = (plane(&|_| 1.0, [1.0, 0.0]), grid.zeros());

    for channel in 0..3 {
        let change = plane(&|pixel| pixel.colour()[channel], [-1.0, count.recip()]);
        let noise = plane(
            &|pixel| pixel.diffuse.variance[channel] + pixel.specular.variance[channel],
            [1.0, count.powi(-2)],
        );
        let noise = grid.averaged(&noise, &known, 4.0);
        let scaled =
            grid.plane(|at| (change[at] / (noise[at].sqrt() + f32::MIN_POSITIVE)).clamp(-1e3, 1e3));
        let (squares, drift) = (
            grid.averaged(&grid.plane(|at| scaled[at].powi(2)), &known, 2.5),
            grid.averaged(&scaled, &known, 8.0),
        );
        // Each is allowed a little more than noise gives it. A change that many pixels share outlasts the filter, and counts for more.
        bias = grid.plane(|at| {
            bias[at]
                + ((squares[at] - 1.5).max(0.0) + 5.0 * (drift[at].powi(2) - 0.05).max(0.0)) / 3.0
        });
    }
    // What is far noisier than the frame has little to add, and what has little to add is left out.
    let noise = |factors| {
        grid.blurred(
            &plane(
                &|pixel| pixel.diffuse.variance.iter().chain(&pixel.specular.variance).sum(),
                factors,
            ),
            6.0,
        )
    };
    let (ours, theirs) = (noise([4.0, 0.0]), noise([0.0, count.recip()]));
    grid.plane(|at| {
        (1.05 * known[at] * (ours[at] / (theirs[at] + f32::MIN_POSITIVE)).min(1.0)
            / (1.0 + bias[at])
            - 0.05)
            .max(0.0)
    })
}
