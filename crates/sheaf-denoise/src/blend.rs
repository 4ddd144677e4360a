//! Chooses, for each pixel, the blend of several filters that has the least error around it.
//!
//! The error of a filter that gives a pixel the share `h` in its own value `y`, of variance `v`, is on average
//! `(filtered - y)² + 2 h v - v` (Stein 1981).
//!
//! Invariant: the noisy light is one of those blended, so the error vanishes with the noise.

use crate::plane::{Colours, Grid, Plane};

/// The filters, beside none at all.
pub const FITS: usize = 3;

/// What is being filtered.
pub struct Noisy<'a> {
    pub grid: Grid,
    pub known: &'a Plane,
    pub light: &'a Colours,
    pub variance: &'a Colours,
    /// What a unit of squared error counts for.
    pub importance: &'a Colours,
}

/// How far around a pixel errors are summed. Their estimates are as noisy as the light, so it has to be far.
const JURY: f32 = 16.0;
/// Estimates of a pixel's share in itself miss that it also has a say in its own weights.
const SELF_WEIGHT: f32 = 1.2;

impl Noisy<'_> {
    /// The best blend of the light itself and some `fits`, from the widest to the narrowest, each with the pixels' shares in
    /// their own.
    pub fn blend(&self, fits: &[(Colours, Plane); FITS]) -> Colours {
        let Self { grid, known, light, variance, importance } = *self;
        let counted = |[one, other]: [&Colours; 2], factor: &Plane| {
            let term = |channel: usize, at: usize| {
                importance[channel][at] * one[channel][at] * other[channel][at]
            };
            grid.blurred(
                &grid.plane(|at| factor[at] * (term(0, at) + term(1, at) + term(2, at))),
                JURY,
            )
        };
        let changes = fits
            .each_ref()
            .map(|(fit, _)| grid.colours(|channel, at| fit[channel][at] - light[channel][at]));
        let products: Vec<Vec<_>> = (0..FITS)
            .map(|one| {
                changes[..=one].iter().map(|other| counted([&changes[one], other], known)).collect()
            })
            .collect();
        let deviation = grid.colours(|channel, at| variance[channel][at].sqrt());
        let kept: Vec<_> = fits
            .iter()
            .map(|(_, own)| own)
            .chain([known])
            .map(|own| counted([&deviation; 2], own))
            .collect();

        // They change slowly, so one pixel in four is enough.
        let mut shares = [(); FITS + 1].map(|()| grid.zeros());
        for at in grid.rows().step_by(2).flat_map(|row| row.step_by(2)) {
            let mut matrix = [[0.0; FITS + 1]; FITS + 1];
            for (one, row) in products.iter().enumerate() {
                row.iter().enumerate().for_each(|(other, plane)| {
                    (matrix[one][other], matrix[other][one]) = (plane[at], plane[at])
                });
            }
            // A narrower filter has to be better by more than chance.
            (0..=FITS).for_each(|filter| {
                matrix[filter][filter] += 0.035 * filter as f32 * kept[FITS][at]
            });
            let best = least(&matrix, std::array::from_fn(|filter| SELF_WEIGHT * kept[filter][at]));
            shares.iter_mut().zip(best).for_each(|(plane, share)| plane[at] = share);
        }
        let shares = shares.map(|plane| grid.blurred(&plane, 4.0));
        grid.colours(|channel, at| {
            let change: f32 = changes
                .iter()
                .zip(&shares)
                .map(|(change, share)| change[channel][at] * share[at])
                .sum();
            light[channel][at] + change / shares.iter().map(|share| share[at]).sum::<f32>()
        })
    }
}

/// The shares `s`, which sum to one, that minimise `s · matrix s + 2 s · linear`. It trades between two at a time.
fn least<const N: usize>(matrix: &[[f32; N]; N], linear: [f32; N]) -> [f32; N] {
    let mut shares = [0.0; N];
    shares[N - 1] = 1.0;
    let mut slopes: [f32; N] = std::array::from_fn(|at| linear[at] + matrix[at][N - 1]);
    for _ in 0..4 {
        for from in (1..N).rev() {
            for to in 0..from {
                let curvature = matrix[to][to] + matrix[from][from] - 2.0 * matrix[to][from];
                let amount = ((slopes[from] - slopes[to]) / curvature.max(f32::MIN_POSITIVE))
                    .max(-shares[to])
                    .min(shares[from]);
                (shares[to], shares[from]) = (shares[to] + amount, shares[from] - amount);
                for (slope, row) in slopes.iter_mut().zip(matrix) {
                    *slope += amount * (row[to] - row[from]);
                }
            }
        }
    }
    shares
}
