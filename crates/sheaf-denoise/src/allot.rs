//! Shares a budget of samples out among pixels (Burley et al. 2018, section 5.1.1).
//!
//! The sum of the pixels' variances is least when each has samples in proportion to the deviation of one. Those are
//! estimated, so they are first limited, and blurred along the picture's edges and streaks.

use std::ops::Range;

use rayon::prelude::*;
use sheaf_math::hash::{mix, unit_float};

use crate::plane::{Grid, Plane};

/// The most and the least samples of a pixel, over the mean.
const MOST: f32 = 16.0;
const LEAST: f32 = 0.125;
/// The greatest deviation, over the mean of those.
const FIREFLY: f32 = 30.0;
/// What every pixel's deviation is raised by, over that mean, since a quiet one may yet have a surprise.
const EVEN: f32 = 0.05;
/// How far a round blur reaches, how much a streak stretches that, and where it then ends.
const REACH: f32 = 3.0;
const STRETCH: f32 = 0.7;
const LONGEST: i32 = 4;

/// What a pixel asks for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    /// The variance of one of its samples, as far as that matters.
    pub variance: f32,
    /// The samples that it has.
    pub samples: u32,
    /// The fewest that it may end with.
    pub least: u32,
    /// Whether it shares the budget. If not, it adds nothing to that either, and ends with the fewest.
    pub competes: bool,
}

/// The samples that each pixel of a picture of this `size` is to have, so that those which compete have about `mean` on average.
pub fn allot(size: [usize; 2], demands: &[Demand], mean: u32) -> Vec<u32> {
    let mut deviations = deviations(Grid::new(size), demands);
    // Pixels that are alike must not all be rounded the same way, or a part of the budget would be left.
    (0..).zip(&mut deviations).for_each(|(at, deviation): (u32, _)| {
        *deviation *= 0.95 + 0.1 * unit_float::<f32>(mix(at))
    });
    let (most, floor) = (MOST * mean as f32, LEAST * mean as f32);
    let share = |(demand, deviation): (&Demand, &f32), scale: f32| {
        let wanted = if demand.competes {
            rounded((deviation * scale).clamp(floor, most) as u32)
        } else {
            0
        };
        wanted.max(demand.least).max(demand.samples)
    };
    let shares = |scale: f32| {
        demands
            .par_iter()
            .zip(&deviations)
            .map(move |pixel| (pixel.0.competes, share(pixel, scale)))
    };
    let budget = u64::from(mean) * demands.iter().filter(|demand| demand.competes).count() as u64;
    // The deviations have a mean of one.
    let (mut low, mut high) = (floor, 4.0 * most);
    for _ in 0..12 {
        let scale = (low * high).sqrt();
        let spent: u64 =
            shares(scale).map(|(competes, share)| u64::from(competes) * u64::from(share)).sum();
        *(if spent > budget { &mut high } else { &mut low }) = scale;
    }
    shares(low).map(|(_, share)| share).collect()
}

/// The nearest count that has two significant bits. Samples are stratified in runs whose lengths are powers of two.
fn rounded(count: u32) -> u32 {
    let step = 1 << (count.max(4).ilog2() - 1);
    (count + step / 2) & !(step - 1)
}

/// The deviation of a sample of each pixel, over the mean of those.
fn deviations(grid: Grid, demands: &[Demand]) -> Vec<f32> {
    let (mut known, mut variances) = (grid.zeros(), grid.zeros());
    for (at, demand) in grid
        .places()
        .zip(demands)
        .filter(|(_, demand)| demand.competes && demand.variance.is_finite())
    {
        (known[at], variances[at]) = (1.0, demand.variance);
    }
    let mean_root = |plane: &[f32], count: f64| {
        (plane.iter().map(|&variance| f64::from(variance.sqrt())).sum::<f64>() / count) as f32
    };
    let count = known.iter().map(|&known| f64::from(known)).sum::<f64>().max(1.0);
    // A firefly would take all the samples, and still be one. It also raises the mean that limits it, at first.
    for _ in 0..3 {
        let most = (FIREFLY * mean_root(&variances, count)).powi(2);
        variances.iter_mut().for_each(|variance| *variance = variance.min(most));
    }

    let [xx, xy, yy] = structure(grid, &variances, &known);
    // The kernel is short where the variance changes fast, and long across that.
    let scale = grid.plane(|at| STRETCH / (xx[at] + yy[at] + f32::MIN_POSITIVE));
    let (lean, skew) =
        (grid.plane(|at| (xx[at] - yy[at]) * scale[at]), grid.plane(|at| 4.0 * xy[at] * scale[at]));
    let blur = |row: Range<usize>| {
        let (mut sums, mut totals) = (vec![0.0; row.len()], vec![f32::MIN_POSITIVE; row.len()]);
        let offsets = (-LONGEST..=LONGEST).flat_map(|y| (-LONGEST..=LONGEST).map(move |x| [x, y]));
        // A pixel that had a say in its own samples would stop when it was darker than it should be.
        for [x, y] in
            offsets.filter(|&[x, y]| (1..=LONGEST * LONGEST + 1).contains(&(x * x + y * y)))
        {
            let [round, upright, slanting] =
                [x * x + y * y, x * x - y * y, x * y].map(|term| term as f32 / (REACH * REACH));
            let (first, count) = (row.start.wrapping_add_signed(grid.step([x, y])), row.len());
            let (lean, skew, known, variances) = (
                &lean[row.clone()],
                &skew[row.clone()],
                &known[first..][..count],
                &variances[first..][..count],
            );
            for (at, (sum, total)) in sums.iter_mut().zip(&mut totals).enumerate() {
                let weight =
                    (1.0 - round - lean[at] * upright - skew[at] * slanting).max(0.0).powi(2)
                        * known[at];
                (*sum, *total) = (*sum + weight * variances[at], *total + weight);
            }
        }
        sums.into_iter()
            .zip(totals)
            .zip(&known[row])
            .map(|((sum, total), known)| known * sum / total)
    };
    let blurred: Vec<_> = Vec::from_iter(grid.rows()).into_par_iter().flat_map_iter(blur).collect();
    let mean = mean_root(&blurred, count);
    blurred
        .into_iter()
        .map(
            |variance| {
                if mean > 0.0 { (variance.sqrt() / mean + EVEN) / (1.0 + EVEN) } else { 1.0 }
            },
        )
        .collect()
}

/// The structure tensor of the deviations: the mean products of their slopes.
fn structure(grid: Grid, variances: &Plane, known: &Plane) -> [Plane; 3] {
    let smooth = grid.averaged(&grid.plane(|at| variances[at].sqrt()), known, 2.0);
    let slope = |at: usize, step: usize| {
        (smooth[at + step] - smooth[at - step]) * known[at + step] * known[at - step]
    };
    [[1, 1], [1, grid.stride], [grid.stride; 2]]
        .map(|[one, other]| grid.blurred(&grid.plane(|at| slope(at, one) * slope(at, other)), 5.0))
}
