//! What closures look up: integrals of a rough dielectric boundary, for coats, and beside them the
//! production surface's [quadrature rules](super::quadrature).
//!
//! Invariant: each entry is summed within one lane, in a fixed order, so the tables have the same
//! bits at every width.

use bytemuck::{Zeroable, cast_slice};
use sheaf_math::{Lanes, Real, Uint, Vec2, Vec3, record, select};

use super::fresnel::{self, GRAZING, reflect, refract};
use super::ggx::Ggx;
use super::grid::{Place, bilinear, lerp, node};
use super::quadrature::{self, Entry, Rule};
use super::scattering::fraction;
use super::{Closure, Model};

/// The greatest index that a coat may have. The least is 1.
pub(super) const MAX_IOR: f32 = 4.0;

// The nodes along each axis. They are even in the fourth root of the index less 1, and in the
// square roots of width and cosine, since everything changes fastest where those are small.
const IORS: usize = 32;
const ALPHAS: usize = 16;
const COSINES: usize = 32;
/// The words of [`Crossing`]s, which the [`Means`] follow.
const CROSSING_WORDS: usize = IORS * ALPHAS * COSINES * size_of::<Crossing>() / 4;

/// The words of both, which the quadrature rules follow.
const COAT_WORDS: usize = CROSSING_WORDS + IORS * ALPHAS * size_of::<Means>() / 4;

/// The size and generator of the Fibonacci lattice that facets are sampled on.
const LATTICE: [u32; 2] = [233, 144];
/// Bounds a path's length in the coat, in thicknesses, so that no one sample sways a mean.
const LONGEST_PATH: f32 = 30.0;

record! {
    /// What becomes of light that meets the boundary from one direction.
    pub(super) struct Crossing<F> {
        /// The share reflected.
        pub reflected: F,
        /// The share that goes through.
        pub transmitted: F,
        /// The harmonic mean of its path to the base, in thicknesses: the short paths survive.
        pub path: F,
        /// The share that facets of this width would lose to masking if they were perfect mirrors.
        pub masked: F,
    }
}

record! {
    /// What becomes of diffuse light.
    pub(super) struct Means<F> {
        /// The share that goes in from outside. Over the index squared, the share that gets out.
        pub transmitted: F,
        /// The share from inside that is not reflected, times the index squared.
        pub unreturned: F,
        /// The mean length of the path from the base and back to it, in thicknesses.
        pub path: F,
        /// The mean of [`Crossing::masked`].
        pub masked: F,
    }
}

/// Which of the tables some closures read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// Those of coated diffuse and coated conductor.
    pub coats: bool,
    /// The production surface's, for isotropic facets.
    pub isotropic: bool,
    /// The rest of the production surface's.
    pub anisotropic: bool,
}

impl Needs {
    /// What these closures read; `None` if nothing.
    pub fn of(closures: &[Closure]) -> Option<Self> {
        let mut needs = Self::default();
        for closure in closures {
            match closure.model {
                Model::CoatedDiffuse { .. } | Model::CoatedConductor { .. } => needs.coats = true,
                Model::OpenPbr(layers) => {
                    needs.isotropic = true;
                    needs.anisotropic |= layers.facets.is_anisotropic();
                    needs.anisotropic |= layers.coat.facets.is_anisotropic();
                }
                _ => {}
            }
        }
        Some(needs).filter(|needs| *needs != Self::default())
    }
}

/// The tables that closures need. They depend on nothing, so one copy serves every scene.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Tables<'a> {
    crossings: &'a [Crossing],
    means: &'a [Means],
    rules: &'a [Entry],
}

crate::view!(Tables { crossings, means, rules });

impl<'a> Tables<'a> {
    /// How many numbers the tables hold.
    pub const LEN: usize = COAT_WORDS + quadrature::ENTRIES * size_of::<Entry>() / 4;

    /// Enough for closures that have no [`Needs`].
    pub const EMPTY: Self = Self { crossings: &[], means: &[], rules: &[] };

    /// Views what [`Self::fill`] wrote. Fewer than [`Self::LEN`] numbers give [`Self::EMPTY`].
    #[inline(always)]
    pub fn new(numbers: &'a [f32]) -> Self {
        let Some(numbers) = numbers.get(..Self::LEN) else { return Self::EMPTY };
        let (coats, rules) = numbers.split_at(COAT_WORDS);
        let (crossings, means) = coats.split_at(CROSSING_WORDS);
        Self {
            crossings: cast_slice(crossings),
            means: cast_slice(means),
            rules: cast_slice(rules),
        }
    }

    /// Computes the tables that are needed into the first [`Self::LEN`] numbers, if there are that many.
    #[inline(always)]
    pub fn fill<F: Real>(numbers: &mut [f32], needs: Needs) {
        let Some(numbers) = numbers.get_mut(..Self::LEN) else { return };
        let (coats, rules) = numbers.split_at_mut(COAT_WORDS);
        if needs.isotropic || needs.anisotropic {
            quadrature::fill::<F>(bytemuck::cast_slice_mut(rules), needs.anisotropic);
        }
        if !needs.coats {
            return;
        }
        let (crossings, means) = coats.split_at_mut(CROSSING_WORDS);
        let rows = bytemuck::cast_slice_mut(crossings).chunks_exact_mut(COSINES);
        for (at, (row, means)) in rows.zip(bytemuck::cast_slice_mut(means)).enumerate() {
            let ior = 1.0 + (MAX_IOR - 1.0) * node((at / ALPHAS) as f32, IORS).squared();
            *means = fill_row::<F>(ior, node((at % ALPHAS) as f32, ALPHAS), row);
        }
    }

    /// The quadrature rule for these facets.
    #[inline(always)]
    pub(super) fn rule<F: Real>(&self, facets: &Ggx<F>, anisotropic: bool) -> Rule<F> {
        F::outlined(
            #[inline(always)]
            || Rule::new(self.rules, facets, anisotropic),
        )
    }

    /// What a boundary does to light from outside.
    #[inline(always)]
    pub(super) fn crossing<F: Real>(&self, ior: F, alpha: F, cosine: F) -> Crossing<F> {
        F::outlined(
            #[inline(always)]
            || {
                let (ior, alpha) = (Place::of_ior(ior), Place::of_alpha(alpha));
                let cosine = Place::new(cosine, COSINES);
                let row = ior.node.times(ALPHAS as u32).plus(alpha.node);
                let first = row.times(COSINES as u32).plus(cosine.node);
                let next = first.plus((ALPHAS * COSINES) as u32);
                let low = bilinear(self.crossings, first, COSINES, alpha.amount, cosine.amount);
                let high = bilinear(self.crossings, next, COSINES, alpha.amount, cosine.amount);
                let [reflected, transmitted, path, masked] = lerp(low, high, ior.amount);
                Crossing { reflected, transmitted, path, masked }
            },
        )
    }

    /// [`Crossing::masked`] alone, which does not depend on the index.
    #[inline(always)]
    pub(super) fn masked<F: Real>(&self, alpha: F, cosine: F) -> F {
        let (alpha, cosine) = (Place::of_alpha(alpha), Place::new(cosine, COSINES));
        let first = alpha.node.times(COSINES as u32).plus(cosine.node);
        let [_, _, _, masked] =
            bilinear(self.crossings, first, COSINES, alpha.amount, cosine.amount);
        masked
    }

    /// What a boundary does to diffuse light.
    #[inline(always)]
    pub(super) fn means<F: Real>(&self, ior: F, alpha: F) -> Means<F> {
        F::outlined(
            #[inline(always)]
            || {
                let (ior, alpha) = (Place::of_ior(ior), Place::of_alpha(alpha));
                let first = ior.node.times(ALPHAS as u32).plus(alpha.node);
                let [transmitted, unreturned, path, masked] =
                    bilinear(self.means, first, ALPHAS, ior.amount, alpha.amount);
                Means { transmitted, unreturned, path, masked }
            },
        )
    }
}

impl<F: Real> Place<F> {
    /// Between nodes it is linear in the width itself, since slight roughness has slight effect.
    #[inline(always)]
    fn of_alpha(alpha: F) -> Self {
        let Self { node, amount } = Self::new(alpha, ALPHAS);
        let twice = F::from_int(node) * 2.0;
        Self { node, amount: amount * (twice + amount) / (twice + 1.0) }
    }

    #[inline(always)]
    fn of_ior(ior: F) -> Self {
        Self::new(((ior - 1.0) * (1.0 / (MAX_IOR - 1.0))).sqrt(), IORS)
    }
}

record! {
    /// Sums over the facets seen from one direction, outside the coat and inside it.
    struct Sums<F> {
        outside: Crossing<F>,
        /// The share from inside that is reflected.
        returned: F,
        /// That share times its path from the base and back.
        returned_path: F,
        /// The share from inside that is neither reflected nor transmitted.
        lost: F,
    }
}

/// Fills in every cosine for one boundary, and averages over them.
#[inline(always)]
fn fill_row<F: Real>(ior: f32, alpha: f32, row: &mut [Crossing]) -> Means {
    let mut sums = [Sums::<f32>::zeroed(); COSINES];
    for first in (0..COSINES).step_by(F::WIDTH) {
        let cosine = node(F::from_int(F::Uint::iota().plus(first as u32)), COSINES);
        integrate(F::from(ior), F::from(alpha), cosine.max(GRAZING)).store(&mut sums[first..]);
    }

    // The trapezoid rule in the cosine's root, in which diffuse light has a cubic density.
    let (mut total, mut returned, mut lost) = (0.0, 0.0, 0.0);
    let mut means = Means::<f32>::zeroed();
    for (at, (sums, crossing)) in sums.iter().zip(row).enumerate() {
        *crossing = sums.outside;
        let weight = (at * at * at) as f32 * if at == COSINES - 1 { 0.5 } else { 1.0 };
        total += weight;
        means.transmitted += weight * crossing.transmitted;
        means.masked += weight * crossing.masked;
        means.path += weight * sums.returned_path;
        returned += weight * sums.returned;
        lost += weight * sums.lost;
    }
    // What gets out follows from what gets in, by reciprocity. Integrating it from inside would
    // resolve the critical angle poorly, and a smooth coat would no longer conserve energy.
    Means {
        transmitted: means.transmitted / total,
        unreturned: (means.transmitted + lost * ior * ior) / total,
        path: fraction(means.path, returned),
        masked: means.masked / total,
    }
}

#[inline(always)]
fn integrate<F: Real>(ior: F, alpha: F, cosine: F) -> Sums<F> {
    let wo = Vec3::new(cosine.squared().complement().safe_sqrt(), F::zero(), cosine);
    let facets = Ggx::new(Vec2::all(alpha), wo);
    let [size, generator] = LATTICE;
    let count = if Real::lt(alpha.lane(0), f32::MIN_POSITIVE) { 1 } else { size };
    let (step, inverse) = (1.0 / count as f32, ior.recip());
    let mut sums = Sums::<F>::zeroed();
    for at in 0..count {
        // Half a turn is enough, by symmetry.
        let turns = ((at * generator % size) as f32 + 0.5) * step * 0.5;
        let normal = facets.facet(Vec2::new(((at as f32 + 0.5) * step).into(), turns.into()));
        let mirrored = reflect(wo, normal);
        let kept = clearing(&facets, mirrored, mirrored.z) * step;
        sums.outside.masked += F::from(step) - kept;

        let split = fresnel::dielectric(wo.dot(normal), ior);
        let wi = refract(wo, normal, ior, split);
        let entered = split.reflected.complement() * clearing(&facets, wi, -wi.z) * step;
        sums.outside.reflected += split.reflected * kept;
        sums.outside.transmitted += entered;
        sums.outside.path += entered * wi.z.abs();

        let split = fresnel::dielectric(wo.dot(normal), inverse);
        let wi = refract(wo, normal, inverse, split);
        let left = split.reflected.complement() * clearing(&facets, wi, -wi.z) * step;
        let returned = split.reflected * kept;
        sums.returned += returned;
        sums.returned_path += returned * (path(wo) + path(mirrored));
        sums.lost += F::from(step) - returned - left;
    }
    sums.outside.path = fraction(sums.outside.transmitted, sums.outside.path);
    sums.outside.masked = sums.outside.masked.max(0.0);
    sums
}

/// The share of light that clears the facets towards `wi`, at this height on the side it must go.
#[inline(always)]
fn clearing<F: Real>(facets: &Ggx<F>, wi: Vec3<F>, height: F) -> F {
    select(facets.smooth, F::one(), select(height.gt(0.0), facets.unshadowed(wi), F::zero()))
}

/// The length of a path across the coat, in thicknesses.
#[inline(always)]
fn path<F: Real>(w: Vec3<F>) -> F {
    w.z.abs().recip().min(LONGEST_PATH)
}
