//! A table of quadrature rules, from which follows the albedo of GGX facets of any reflectance.
//!
//! A facet's reflectance depends only on its cosine with the viewer. So four well-chosen cosines
//! and their weights, a Gauss rule, stand for all the facets, whatever they are made of. The rules
//! are indexed by the view in the space where the facets form a hemisphere, in which masking looks
//! the same at every width.
//!
//! Invariant: each rule is summed within one lane, in a fixed order, so the table has the same bits
//! at every width.

use sheaf_math::{Lanes, Mask, Real, Rgb, Uint, Vec2, Vec3, select};

use super::fresnel::reflect;
use super::ggx::Ggx;
use super::grid::{Place, bilinear, lerp};
use super::scattering::fraction;

/// The cosines in a rule.
const NODES: usize = 4;

// The nodes along each axis: the view's height, the width, the view's azimuth, and anisotropy.
const HEIGHTS: usize = 32;
const WIDTHS: usize = 20;
const AZIMUTHS: usize = 6;
const ANISOTROPIES: usize = 10;
/// The entries for one anisotropy and azimuth. Isotropic facets need only the first such sheet.
const SHEET: usize = WIDTHS * HEIGHTS;
/// All the entries.
pub(super) const ENTRIES: usize = SHEET * (1 + (ANISOTROPIES - 1) * AZIMUTHS);

/// The size and generator of the Fibonacci lattice that facets are sampled on.
const LATTICE: [usize; 2] = [233, 144];
/// Stands for a width of zero, at which there would be no facets to sample.
const LEAST_WIDTH: f32 = 2e-3;
/// Stands for the horizon, on the axis of heights.
const LEAST_HEIGHT: f32 = 3e-3;

/// Each node's weight, and then that times its place. Unlike places, these blend linearly.
pub(super) type Entry<F = f32> = [F; 2 * NODES];

/// The facets that one viewer sees, and that reflect light clear of the others.
pub(super) struct Rule<F> {
    /// How many of the nodes have any weight.
    pub count: usize,
    /// Their cosines with the viewer.
    pub cosines: [F; NODES],
    /// Their shares, which sum to 1.
    pub weights: [F; NODES],
    /// Their albedo, if they were perfect mirrors.
    pub escaping: F,
}

impl<F: Real> Rule<F> {
    #[inline(always)]
    pub fn new(table: &[Entry], facets: &Ggx<F>, anisotropic: bool) -> Self {
        let mut rule = Self {
            count: 1,
            cosines: [facets.wo.z; NODES],
            weights: [F::one(), F::zero(), F::zero(), F::zero()],
            escaping: F::one(),
        };
        if facets.smooth.all() {
            return rule;
        }
        // The inverse of `width_at`.
        let width = (facets.mean_square().sqrt().mul_add(48.0, 1.0).sqrt() - 1.0) * (1.0 / 6.0);
        let entry = look_up(table, facets, width, anisotropic);
        let escaping = (entry[0] + entry[1]) + (entry[2] + entry[3]);
        let (inverse, unit) = (fraction(F::one(), escaping), unit(facets, width));
        for at in 0..NODES {
            let (weight, moment) = (entry[at], entry[NODES + at]);
            let cosine = (unit * moment / (weight - moment)).clamp(0.0, 1.0);
            rule.cosines[at] = select(facets.smooth, rule.cosines[at], cosine);
            rule.weights[at] = select(facets.smooth, rule.weights[at], weight * inverse);
        }
        Self { count: NODES, escaping: select(facets.smooth, F::one(), escaping), ..rule }
    }

    /// What light that meets several facets adds, as a factor on the light that meets one (after
    /// Turquin 2019, "Practical multiple scattering compensation for microfacet models"). Each
    /// bounce reflects the facets' `mean` reflectance, and the same share of it escapes.
    #[inline(always)]
    pub fn gain(&self, mean: F) -> F {
        mean.mul_add(self.escaping - 1.0, 1.0).recip()
    }

    /// [`Self::gain`] in each channel.
    #[inline(always)]
    pub fn gains(&self, mean: Rgb<F>) -> Rgb<F> {
        Rgb::new(self.gain(mean.r), self.gain(mean.g), self.gain(mean.b))
    }
}

/// The root mean square width at a place from 0 to 1 on its axis.
#[inline(always)]
fn width_at(place: f32) -> f32 {
    place * (0.25 + 0.75 * place)
}

/// A rule is exact for polynomials in `c / (c + unit)`, where `c` is the cosine. This unit, found
/// by trial, makes Fresnel's curves nearly such polynomials. `width` is a place on its axis.
#[inline(always)]
fn unit<F: Real>(facets: &Ggx<F>, width: F) -> F {
    facets.stretch * width.mul_add(-1.5, 2.5)
}

#[inline(always)]
fn look_up<F: Real>(table: &[Entry], facets: &Ggx<F>, width: F, anisotropic: bool) -> Entry<F> {
    let level = Vec2::new(facets.wo.x, facets.wo.y) * facets.alpha;
    let (spread, root) = (level.dot(level), (facets.wo.z * facets.stretch).sqrt());
    // This follows the root of the cosine at the horizon, and the sine at the zenith.
    let height = Place::even(root / (root + spread.sqrt()), HEIGHTS);
    let width = Place::even(width, WIDTHS);
    let first = width.node.times(HEIGHTS as u32).plus(height.node);
    if !anisotropic {
        return bilinear(table, first, HEIGHTS, width.amount, height.amount);
    }
    let anisotropy = Place::even((facets.alpha.y / facets.alpha.x).complement(), ANISOTROPIES);
    let azimuth = Place::even(level.y.squared() / spread, AZIMUTHS);
    let mut corners = [[F::zero(); 2 * NODES]; 4];
    for (at, corner) in (0..).zip(&mut corners) {
        let row = anisotropy.node.plus(at / 2).times(AZIMUTHS as u32);
        let merged = AZIMUTHS as u32 - 1;
        let sheet = row.plus(azimuth.node).plus(at % 2).greatest(merged).minus(merged);
        let first = sheet.times(SHEET as u32).plus(first);
        *corner = bilinear(table, first, HEIGHTS, width.amount, height.amount);
    }
    let [a, b, c, d] = corners;
    lerp(lerp(a, b, azimuth.amount), lerp(c, d, azimuth.amount), anisotropy.amount)
}

/// Computes the rules for isotropic facets, and the others if they are wanted.
#[inline(always)]
pub(super) fn fill<F: Real>(table: &mut [Entry], anisotropic: bool) {
    let rows = if anisotropic { ENTRIES / HEIGHTS } else { WIDTHS };
    for (at, row) in table.chunks_exact_mut(HEIGHTS).take(rows).enumerate() {
        let (sheet, width) = (at / WIDTHS + AZIMUTHS - 1, (at % WIDTHS) as f32);
        let ratio = 1.0 - (sheet / AZIMUTHS) as f32 / (ANISOTROPIES - 1) as f32;
        let azimuth = (sheet % AZIMUTHS) as f32 / (AZIMUTHS - 1) as f32;
        let width = width / (WIDTHS - 1) as f32;
        let along =
            Real::max(width_at(width), LEAST_WIDTH) * Real::sqrt(2.0 / (1.0 + ratio * ratio));
        let alpha = Vec2::new(F::from(along), F::from(along * ratio));
        for first in (0..HEIGHTS).step_by(F::WIDTH) {
            let height = F::from_int(F::Uint::iota().plus(first as u32)) / (HEIGHTS - 1) as f32;
            let facets = seen_from(alpha, height.max(LEAST_HEIGHT), azimuth.into());
            integrate(&facets, width.into()).store(&mut row[first..]);
        }
    }
}

/// Facets whose viewer is at these places on the axes of [`look_up`].
#[inline(always)]
fn seen_from<F: Real>(alpha: Vec2<F>, height: F, azimuth: F) -> Ggx<F> {
    let alpha = Ggx::new(alpha, Vec3::all(1.0)).alpha;
    let ratio = (height.complement() / height).squared();
    let z = F::from(2.0) / (ratio + ratio.mul_add(ratio, 4.0).sqrt());
    let (x, y) = ((ratio * z * azimuth.complement()).sqrt(), (ratio * z * azimuth).sqrt());
    Ggx::new(alpha, Vec3::new(x / alpha.x, y / alpha.y, z).normalized())
}

#[inline(always)]
fn integrate<F: Real>(facets: &Ggx<F>, width: F) -> Entry<F> {
    let ([size, generator], unit) = (LATTICE, unit(facets, width));
    let mut samples = [[F::zero(); 2]; LATTICE[0]];
    let (mut escaping, mut moment, step) = (F::zero(), F::zero(), 1.0 / size as f32);
    for (at, sample) in samples.iter_mut().enumerate() {
        // The samples crowd towards the steep facets, which are few but lose most.
        let (rest, turns) = (1.0 - (at as f32 + 0.5) * step, (at * generator % size) as f32 + 0.5);
        let normal = facets.facet(Vec2::new((1.0 - rest * rest).into(), (turns * step).into()));
        let (cosine, wi) = (facets.wo.dot(normal), reflect(facets.wo, normal));
        let weight = select(wi.z.gt(0.0), facets.unshadowed(wi) * (2.0 * rest * step), F::zero());
        *sample = [cosine / (cosine + unit), weight];
        escaping += weight;
        moment = sample[0].mul_add(weight, moment);
    }
    let (mean, inverse) = (moment / escaping, escaping.recip());
    for [place, weight] in &mut samples {
        (*place, *weight) = (*place - mean, *weight * inverse);
    }

    let polynomials = Orthonormal::over(&samples);
    let (mut entry, mut total) = ([F::zero(); 2 * NODES], F::zero());
    for at in 0..NODES {
        let root = polynomials.root(at);
        (entry[at], entry[NODES + at]) = (polynomials.weight(root), root + mean);
        total += entry[at];
    }
    for at in 0..NODES {
        let weight = entry[at] * (escaping.min(1.0) / total);
        (entry[at], entry[NODES + at]) = (weight, entry[NODES + at] * weight);
    }
    entry
}

/// The polynomials that are orthonormal over a distribution, by their recurrence:
/// `b[k + 1] p[k + 1] = (x - a[k]) p[k] - b[k] p[k - 1]`.
struct Orthonormal<F> {
    a: [F; NODES],
    b: [F; NODES],
}

impl<F: Real> Orthonormal<F> {
    /// Stieltjes's procedure, on places whose mean is 0 and weights whose sum is 1.
    #[inline(always)]
    fn over(samples: &[[F; 2]; LATTICE[0]]) -> Self {
        /// Widens a distribution that is too narrow for `f32` to resolve.
        const LEAST_VARIANCE: f32 = 1e-10;
        let (mut a, mut b) = ([F::zero(); NODES], [F::zero(); NODES]);
        let (mut values, mut scale) = ([[F::zero(), F::one()]; LATTICE[0]], F::one());
        for k in 1..NODES {
            let (mut norm, mut moment) = (F::zero(), F::zero());
            for (&[x, weight], [before, last]) in samples.iter().zip(&mut values) {
                let current = *last * scale;
                (*before, *last) = (current, (x - a[k - 1]) * current - b[k - 1] * *before);
                let square = last.squared() * weight;
                (norm, moment) = (norm + square, square.mul_add(x, moment));
            }
            let norm = norm.max(LEAST_VARIANCE);
            (a[k], b[k]) = (moment / norm, norm.sqrt());
            scale = b[k].recip();
        }
        Self { a, b }
    }

    /// The root of the next polynomial that has `rank` others below it, by bisection on Sturm's
    /// count. The roots are the nodes of the Gauss rule.
    #[inline(always)]
    fn root(&self, rank: usize) -> F {
        let (mut x, mut step) = (F::zero(), 0.5);
        for _ in 0..26 {
            let (mut pivot, mut below) = (F::one(), F::zero());
            for k in 0..NODES {
                pivot = self.a[k] - x - self.b[k].squared() / pivot;
                below += select(pivot.lt(0.0), F::one(), F::zero());
            }
            x = select(below.gt(rank as f32), x - step, x + step);
            step *= 0.5;
        }
        x
    }

    /// The weight of the node at `x`: Christoffel's function.
    #[inline(always)]
    fn weight(&self, x: F) -> F {
        let (mut before, mut last, mut sum) = (F::zero(), F::one(), F::one());
        for k in 1..NODES {
            let next = ((x - self.a[k - 1]) * last - self.b[k - 1] * before) / self.b[k];
            (before, last, sum) = (last, next, next.mul_add(next, sum));
        }
        sum.recip()
    }
}
