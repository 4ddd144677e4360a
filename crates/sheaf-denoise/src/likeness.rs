//! Non-local means (Rousselle et al. 2012, 2013): a pixel is the mean of those whose surroundings differ from its
//! own by no more than their noise explains.
//!
//! Invariant: two pixels give each other the same weight, so it is worked out once.

use sheaf_math::Real;

use crate::plane::{Grid, Plane, add, falloff, load, store};

/// Keeps a difference between two exact values finite.
const EXACT: f32 = 1e-10;

/// What pixels are compared by.
pub struct Likeness<'a> {
    /// Means and their variances, which are compared over a patch.
    pub noisy: &'a [[&'a Plane; 2]],
    /// The standard deviations by which those may differ, beyond what noise explains.
    pub tolerance: f32,
    /// How far a patch reaches.
    pub patch: i32,
    /// What is compared at the pixels alone, and the reciprocal of the squared difference that each tolerates.
    pub clean: &'a [(&'a Plane, f32)],
    /// How far apart pixels may be.
    pub reach: i32,
}

impl Likeness<'_> {
    /// The means of some `planes` over the `known` pixels, and then each pixel's share in its own.
    #[inline(always)]
    pub fn filter<F: Real, const N: usize>(
        &self,
        grid: Grid,
        known: &Plane,
        planes: [&Plane; N],
    ) -> ([Plane; N], Plane) {
        let (mut sums, mut totals) = (planes.map(Plane::clone), known.clone());
        let (mut distances, mut across) = (grid.zeros(), grid.zeros());
        let offsets =
            (0..=self.reach).flat_map(|y| (-self.reach..=self.reach).map(move |x| [x, y]));
        for [x, y] in offsets
            .filter(|&[x, y]| (y > 0 || x > 0) && x * x + y * y <= self.reach * (self.reach + 1))
        {
            let step = grid.step([x, y]) as usize;
            self.compare::<F>(grid, known, step, &mut distances);
            for row in grid.rows() {
                for at in grid.vectors::<F>(row) {
                    store(&mut across, at, self.patch_sum::<F>(&distances, at, 1));
                }
            }
            let scale = ((2 * self.patch + 1).pow(2) as f32
                * self.noisy.len() as f32
                * self.tolerance.powi(2))
            .recip();
            let apart = (x * x + y * y) as f32 / (self.reach * self.reach) as f32;
            // Each side is added in a loop of its own, so that the order of a sum does not depend on the vectors' width.
            for row in grid.rows() {
                for at in grid.vectors::<F>(row.clone()) {
                    let mut distance =
                        (self.patch_sum::<F>(&across, at, grid.stride) * scale).max(0.0) + apart;
                    for &(plane, strictness) in self.clean {
                        distance = (load::<F>(plane, at) - load::<F>(plane, at + step))
                            .squared()
                            .mul_add(strictness, distance);
                    }
                    let weight = falloff(distance);
                    store(&mut distances, at, weight * load::<F>(known, at));
                    let weight = weight * load::<F>(known, at + step);
                    add(&mut totals, at, [weight, F::one()]);
                    for (sum, plane) in sums.iter_mut().zip(planes) {
                        add(sum, at, [weight, load(plane, at + step)]);
                    }
                }
                for at in grid.vectors::<F>(row) {
                    let weight = load::<F>(&distances, at);
                    add(&mut totals, at + step, [weight, F::one()]);
                    for (sum, plane) in sums.iter_mut().zip(planes) {
                        add(sum, at + step, [weight, load(plane, at)]);
                    }
                }
            }
        }
        let own = grid.plane(|at| if totals[at] > 0.0 { totals[at].recip() } else { 0.0 });
        (sums.map(|sum| grid.plane(|at| sum[at] * own[at])), own)
    }

    /// How much more than their noise each pixel differs from the one that is a `step` on.
    #[inline(always)]
    fn compare<F: Real>(&self, grid: Grid, known: &Plane, step: usize, distances: &mut Plane) {
        for row in grid.rows() {
            for at in grid.vectors::<F>(row) {
                let mut sum = F::zero();
                for [mean, variance] in self.noisy {
                    let noise = load::<F>(variance, at) + load::<F>(variance, at + step);
                    sum += ((load::<F>(mean, at) - load::<F>(mean, at + step)).squared()
                        / (noise + EXACT))
                        .min(1e6)
                        - 1.0;
                }
                store(distances, at, sum * load::<F>(known, at) * load::<F>(known, at + step));
            }
        }
    }

    /// The sum along one side of the patch around a place.
    #[inline(always)]
    fn patch_sum<F: Real>(&self, plane: &Plane, at: usize, step: usize) -> F {
        let mut sum = load::<F>(plane, at);
        for tap in 1..=self.patch as usize {
            sum += load::<F>(plane, at - tap * step) + load::<F>(plane, at + tap * step);
        }
        sum
    }
}
