//! Pearson's test that a sampler has the density it claims.
//!
//! Invariant: every sample is counted. What the density lacks of 1 is the expected share of
//! rejected samples, so a wrong scale fails as a wrong shape does.

use sheaf_math::{Vec2, Vec3};
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::Random;
use crate::integrate::{cells, on_rectangle, on_sphere, sphere_to_square};

/// Bins that expect fewer samples are pooled (Cochran's rule).
const SPARSE: f64 = 5.0;
/// How far quadrature may carry a density's integral past 1.
const EXCESS: f64 = 2e-3;

/// The p-value that each of `tests` must exceed, for right samplers to pass all 99 times in 100.
pub fn bonferroni(tests: usize) -> f64 {
    0.01 / tests as f64
}

/// The settings of a test. Each test returns its p-value, which is zero if a sample lies outside
/// the domain, or if the density is negative, not a number, or integrates to more than 1.
#[derive(Clone, Copy, Debug)]
pub struct ChiSquare {
    /// The seed of the numbers that the sampler is given.
    pub seed: u32,
    /// How many samples to draw.
    pub samples: usize,
    /// The bins along x and y, or in longitude and from pole to pole.
    pub bins: [usize; 2],
}

impl Default for ChiSquare {
    fn default() -> Self {
        Self { seed: 1, samples: 200_000, bins: [32, 16] }
    }
}

impl ChiSquare {
    /// Tests unit vectors against a density per steradian.
    pub fn sphere(
        self,
        mut sample: impl FnMut(&mut Random) -> Option<Vec3>,
        density: impl Fn(Vec3) -> f32,
    ) -> f64 {
        let place = |w: Vec3| {
            if (w.length() - 1.0).abs() < 1e-3 { sphere_to_square(w) } else { [f64::NAN; 2] }
        };
        self.square(|random| sample(random).map(place), on_sphere(density))
    }

    /// Tests points from `min` to `max` against a density per unit area.
    pub fn rectangle(
        self,
        min: Vec2,
        max: Vec2,
        mut sample: impl FnMut(&mut Random) -> Option<Vec2>,
        density: impl Fn(Vec2) -> f32,
    ) -> f64 {
        let place = |p: Vec2| ((p - min) / (max - min)).to_array().map(f64::from);
        self.square(|random| sample(random).map(place), on_rectangle(min, max, density))
    }

    fn square(
        self,
        mut sample: impl FnMut(&mut Random) -> Option<[f64; 2]>,
        density: impl Fn(f64, f64) -> f64,
    ) -> f64 {
        let mut shares = cells(self.bins, density);
        let total: f64 = shares.iter().sum();
        if total.is_nan() || total > 1.0 + EXCESS || shares.iter().any(|&share| share < 0.0) {
            return 0.0;
        }
        let rejected = shares.len();
        shares.push((1.0 - total).max(0.0));

        let mut counts = vec![0.0; shares.len()];
        let mut random = Random::new(self.seed);
        let [columns, rows] = self.bins;
        let index = |t: f64, bins: usize| ((t * bins as f64) as usize).min(bins - 1);
        for _ in 0..self.samples {
            let bin = match sample(&mut random) {
                None => rejected,
                Some([x @ 0.0..=1.0, y @ 0.0..=1.0]) => {
                    index(y, rows) * columns + index(x, columns)
                }
                Some(_) => return 0.0,
            };
            counts[bin] += 1.0;
        }
        p_value(counts.into_iter().zip(shares.iter().map(|share| share * self.samples as f64)))
    }
}

/// The chance of straying this far, given each bin's observed and expected count.
fn p_value(bins: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (mut statistic, mut freedom) = (0.0, 0.0_f64);
    let (mut pool_observed, mut pool_expected) = (0.0, 0.0);
    for (observed, expected) in bins {
        if expected < SPARSE {
            pool_observed += observed;
            pool_expected += expected;
        } else {
            statistic += (observed - expected).powi(2) / expected;
            freedom += 1.0;
        }
    }
    // A pool that is itself sparse still counts, to catch samples where there should be none.
    statistic += (pool_observed - pool_expected).powi(2) / pool_expected.max(SPARSE);
    if pool_expected < SPARSE {
        freedom -= 1.0;
    }
    ChiSquared::new(freedom.max(1.0)).expect("the freedom is positive").sf(statistic)
}
