//! Fits the light around each pixel as a linear function of features (Bitterli et al. 2016), so that what they explain
//! of it is kept however wide the filter is.
//!
//! A fit is made to the features as they were sampled, whose noise is in the light too. It is then read at their
//! filtered values, for every pixel that had a say in it.

use sheaf_math::{Lanes, MAX_WIDTH, Real};

use crate::guides::GUIDES;
use crate::plane::{Colours, Grid, Plane, add, falloff, load};

/// The guides, the column and the row, and a constant.
const TERMS: usize = GUIDES + 3;
/// The weight of a pixel's own value, which is all that it has if no fit covers it.
const ALONE: f32 = 1e-4;
/// The reciprocal of the squared difference in each guide that a fit tolerates.
const STRICTNESS: [f32; GUIDES] = [1.0, 1.0, 1.0, 3.5, 3.5, 3.5, 1.0];
/// The reciprocal of the square of a likely slope along each term, relative to the light.
const RIDGES: [f32; TERMS - 1] = [0.25, 0.25, 0.25, 0.04, 0.04, 0.04, 1.0, 0.04, 0.04];

/// What the fits to one part of the light have in common.
pub struct Samples<'a> {
    pub grid: Grid,
    pub known: &'a Plane,
    pub light: &'a Colours,
    /// A first estimate of the light, and the reciprocal of the variance of the light itself.
    pub pilot: &'a Colours,
    pub precision: &'a Colours,
    /// That variance over the square of the light.
    pub noisiness: &'a Plane,
    pub sampled: &'a [Plane; GUIDES],
    pub filtered: &'a [Plane; GUIDES],
}

/// How widely a fit looks.
#[derive(Clone, Copy)]
pub struct Window {
    pub reach: i32,
    /// The standard deviations by which the first estimates of two pixels may differ.
    pub tolerance: f32,
    /// Only one row in so many has fits of its own.
    pub rows: usize,
}

impl Samples<'_> {
    /// The fitted light, and about each pixel's share in its own.
    #[inline(always)]
    pub fn fit<F: Real>(&self, window: Window) -> (Colours, Plane) {
        let Self { grid, known, .. } = *self;
        let Window { reach, .. } = window;
        let offsets = (-reach..=reach).flat_map(|x| (-reach..=reach).map(move |y| [x, y]));
        let taps: Vec<_> = offsets
            .filter(|[x, y]| x * x + y * y <= reach * (reach + 1))
            .map(|offset| (grid.step(offset), offset.map(|along| along as f32 / reach as f32)))
            .collect();
        let mut totals = grid.plane(|at| ALONE * known[at]);
        let (mut sums, mut own) =
            (grid.colours(|channel, at| totals[at] * self.light[channel][at]), totals.clone());

        // The widest vector's fits are added tap by tap, so that the order of a sum is the same at every width.
        let parts = MAX_WIDTH / F::WIDTH;
        let (mut weights, mut models) = (
            vec![F::zero(); parts * taps.len()],
            vec![([[F::zero(); TERMS]; 3], F::zero()); parts],
        );
        for first in grid.rows().step_by(window.rows).flat_map(|row| row.step_by(MAX_WIDTH)) {
            for (part, (weights, model)) in
                weights.chunks_mut(taps.len()).zip(&mut models).enumerate()
            {
                let at = first + part * F::WIDTH;
                self.weigh(at, (&taps, window.tolerance), weights);
                *model = self.solve(at, &taps, weights);
            }
            for (tap, &(step, [x, y])) in taps.iter().enumerate() {
                for (part, (model, share)) in models.iter().enumerate() {
                    let (at, weight) = (
                        (first + part * F::WIDTH).wrapping_add_signed(step),
                        weights[part * taps.len() + tap],
                    );
                    let mut colour = [F::zero(); 3];
                    for (value, model) in colour.iter_mut().zip(model) {
                        *value = model[GUIDES]
                            .mul_add(x, model[GUIDES + 1].mul_add(y, model[TERMS - 1]));
                    }
                    for (term, guide) in self.filtered.iter().enumerate() {
                        let guide = load::<F>(guide, at);
                        for (value, model) in colour.iter_mut().zip(model) {
                            *value = model[term].mul_add(guide, *value);
                        }
                    }
                    for (sum, value) in sums.iter_mut().zip(colour) {
                        add(sum, at, [weight, value]);
                    }
                    add(&mut own, at, [weight, *share]);
                    add(&mut totals, at, [weight, F::one()]);
                }
            }
        }
        let mean = |sum: &Plane| grid.plane(|at| sum[at] / totals[at].max(f32::MIN_POSITIVE));
        (sums.each_ref().map(mean), mean(&own))
    }

    /// The weight of each of the `taps` around the pixels `at` a place.
    #[inline(always)]
    fn weigh<F: Real>(
        &self,
        at: usize,
        (taps, tolerance): (&[(isize, [f32; 2])], f32),
        weights: &mut [F],
    ) {
        let (pilot, precision, known) = (
            loads::<F, 3>(self.pilot, at),
            loads::<F, 3>(self.precision, at),
            load::<F>(self.known, at),
        );
        let scale = (3.0 * tolerance * tolerance).recip();
        let guides = loads::<F, GUIDES>(self.filtered, at);
        for (weight, &(step, [x, y])) in weights.iter_mut().zip(taps) {
            let (there, mut distance) = (at.wrapping_add_signed(step), F::zero());
            for channel in 0..3 {
                let difference = load::<F>(&self.pilot[channel], there) - pilot[channel];
                distance = difference.squared().mul_add(
                    precision[channel].max(load::<F>(&self.precision[channel], there)),
                    distance,
                );
            }
            distance = distance.mul_add(scale, (x * x + y * y) * 0.5);
            for ((guide, own), strictness) in self.filtered.iter().zip(guides).zip(STRICTNESS) {
                distance = (load::<F>(guide, there) - own).squared().mul_add(strictness, distance);
            }
            *weight = falloff(distance) * load::<F>(self.known, there) * known;
        }
    }

    /// The coefficients of each channel's fit around the pixels `at` a place, and the share of those pixels in them.
    #[inline(always)]
    fn solve<F: Real>(
        &self,
        at: usize,
        taps: &[(isize, [f32; 2])],
        weights: &[F],
    ) -> ([[F; TERMS]; 3], F) {
        /// The taps whose terms are set out together. They stay in the first-level cache.
        const RUN: usize = 24;
        let centre = loads::<F, GUIDES>(self.sampled, at);
        // The lower triangle of the normal equations, and then a row for each channel of the light.
        let mut matrix = [[F::zero(); TERMS]; TERMS + 3];
        let mut rows = [[F::zero(); TERMS + 3]; RUN];
        for (taps, weights) in taps.chunks(RUN).zip(weights.chunks(RUN)) {
            for (row, &(step, [x, y])) in rows.iter_mut().zip(taps) {
                let there = at.wrapping_add_signed(step);
                for term in 0..GUIDES {
                    row[term] = load::<F>(&self.sampled[term], there) - centre[term];
                }
                row[GUIDES..TERMS].copy_from_slice(&[x.into(), y.into(), F::one()]);
                row[TERMS..].copy_from_slice(&loads::<F, 3>(self.light, there));
            }
            accumulate::<F, 0, 5>(&mut matrix, &rows, weights);
            accumulate::<F, 5, 8>(&mut matrix, &rows, weights);
            accumulate::<F, 8, 10>(&mut matrix, &rows, weights);
            accumulate::<F, 10, 12>(&mut matrix, &rows, weights);
            accumulate::<F, 12, 13>(&mut matrix, &rows, weights);
        }

        // The noisier the light is, the more it takes to believe in a slope.
        let doubt = load::<F>(self.noisiness, at) + 0.01;
        for (term, ridge) in RIDGES.into_iter().enumerate() {
            matrix[term][term] = doubt.mul_add(ridge, matrix[term][term] * 1.0001);
        }
        matrix[TERMS - 1][TERMS - 1] += ALONE.into();
        // Cholesky's method, which also takes the light's rows half of the way.
        let mut inverses = [F::zero(); TERMS];
        for column in 0..TERMS {
            for row in column..TERMS + 3 {
                let mut rest = matrix[row][column];
                for (before, &term) in matrix[column][..column].iter().enumerate() {
                    rest = term.mul_add(-matrix[row][before], rest);
                }
                if row == column {
                    inverses[column] = rest.max(1e-8).sqrt().recip();
                }
                matrix[row][column] = rest * inverses[column];
            }
        }
        let mut model = [[F::zero(); TERMS]; 3];
        for (model, light) in model.iter_mut().zip(&matrix[TERMS..]) {
            for term in (0..TERMS).rev() {
                let mut rest = light[term];
                for later in term + 1..TERMS {
                    rest = matrix[later][term].mul_add(-model[later], rest);
                }
                model[term] = rest * inverses[term];
            }
            for term in 0..GUIDES {
                model[TERMS - 1] = model[term].mul_add(-centre[term], model[TERMS - 1]);
            }
        }
        (model, inverses[TERMS - 1].squared().min(1.0))
    }
}

/// Adds the weighted products of some `rows` of terms to the rows of a `matrix` from `FROM` up to `TO`. Those fit in registers.
#[inline(always)]
fn accumulate<F: Real, const FROM: usize, const TO: usize>(
    matrix: &mut [[F; TERMS]; TERMS + 3],
    rows: &[[F; TERMS + 3]],
    weights: &[F],
) {
    let mut sums = [[F::zero(); TERMS]; TO];
    for (row, &weight) in rows.iter().zip(weights) {
        for term in FROM..TO {
            let factor = row[term] * weight;
            for other in 0..TERMS {
                if other <= term {
                    sums[term][other] = factor.mul_add(row[other], sums[term][other]);
                }
            }
        }
    }
    for term in FROM..TO {
        for other in 0..TERMS.min(term + 1) {
            matrix[term][other] += sums[term][other];
        }
    }
}

#[inline(always)]
fn loads<F: Real, const N: usize>(planes: &[Plane; N], at: usize) -> [F; N] {
    let mut values = <[F; N]>::splat([0.0; N]);
    for (value, plane) in values.iter_mut().zip(planes) {
        *value = load(plane, at);
    }
    values
}
