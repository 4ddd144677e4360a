//! What every model answers.
//!
//! Invariant: a lobe belongs to one group, diffuse or specular, and a group's density counts only
//! the samples that come from its own lobes. Delta lobes appear in samples alone.

use bytemuck::Zeroable;
use sheaf_math::{Mask, Real, Rgb, SolidAnglePdf, Vec2, Vec3, record, select};

/// The greatest `f32` below 1.
const ALMOST_ONE: f32 = 1.0 - f32::EPSILON / 2.0;

record! {
    /// A group of lobes, for one pair of directions.
    pub struct Lobes<F> {
        /// The BSDF times the magnitude of the light's cosine.
        pub value: Rgb<F>,
        /// The density with which sampling picks a lobe of the group and gives this direction.
        pub pdf: SolidAnglePdf<F>,
    }
}

record! {
    /// All but the delta lobes, for one pair of directions.
    pub struct Response<F> {
        /// The diffuse lobes.
        pub diffuse: Lobes<F>,
        /// The glossy lobes.
        pub specular: Lobes<F>,
    }
}

/// A sampled direction. Where it is not `valid`, the other fields are arbitrary.
#[derive(Clone, Copy)]
pub struct Scatter<F: Real = f32> {
    /// The unit direction towards the light.
    pub direction: Vec3<F>,
    /// The sampled group's value over its density, or a delta lobe's throughput over its chance.
    pub weight: Rgb<F>,
    /// The sampled group's density; zero for a delta lobe.
    pub pdf: SolidAnglePdf<F>,
    /// The index entered over the index left; 1 for a reflection.
    pub eta: F,
    /// Whether there is a sample.
    pub valid: F::Mask,
    /// Whether it comes from a delta lobe.
    pub delta: F::Mask,
    /// Whether it comes from the diffuse group.
    pub diffuse: F::Mask,
    /// Whether the light comes from under the surface. It then counts as a delta lobe's, with no direction.
    pub dives: F::Mask,
}

/// A model with its parameters, seen from a direction above its horizon.
pub(super) trait Scattering<F: Real> {
    /// An estimate of the share of light that it scatters. It is positive unless that is none.
    fn albedo(&self) -> F;
    /// The same in each channel.
    #[inline(always)]
    fn colour(&self) -> Rgb<F> {
        Rgb::all(self.albedo())
    }

    /// The part of that estimate that is diffuse.
    #[inline(always)]
    fn matt(&self) -> F {
        F::zero()
    }

    /// Whether it has a lobe that is neither delta nor black.
    fn wants_light(&self) -> F::Mask;
    /// Its response to light from `wi`.
    fn evaluate(&self, wi: Vec3<F>) -> Response<F>;
    /// Chooses a lobe by `pick` and a direction by `u`.
    fn sample(&self, pick: F, u: Vec2<F>) -> Scatter<F>;
}

impl<F: Real> Lobes<F> {
    #[inline(always)]
    pub(super) fn new(value: Rgb<F>, pdf: F) -> Self {
        Self { value, pdf: SolidAnglePdf::new(pdf) }
    }

    /// Black outside the mask.
    #[inline(always)]
    pub(super) fn only(self, mask: F::Mask) -> Self {
        select(mask, self, Self::zeroed())
    }

    /// Scaled by `weight`, and picked with this `chance`.
    #[inline(always)]
    pub(super) fn scaled(self, weight: F, chance: F) -> Self {
        Self::new(self.value * weight, self.pdf.per_steradian * chance)
    }

    #[inline(always)]
    pub(super) fn plus(self, other: Self) -> Self {
        Self::new(self.value + other.value, self.pdf.per_steradian + other.pdf.per_steradian)
    }
}

impl<F: Real> Response<F> {
    #[inline(always)]
    pub(super) fn glossy(specular: Lobes<F>) -> Self {
        Self { diffuse: Lobes::zeroed(), specular }
    }

    /// Scaled by `weight`, and picked with this `chance`.
    #[inline(always)]
    pub(super) fn scaled(self, weight: F, chance: F) -> Self {
        let diffuse = self.diffuse.scaled(weight, chance);
        Self { diffuse, specular: self.specular.scaled(weight, chance) }
    }

    #[inline(always)]
    pub(super) fn plus(self, other: Self) -> Self {
        let diffuse = self.diffuse.plus(other.diffuse);
        Self { diffuse, specular: self.specular.plus(other.specular) }
    }
}

impl<F: Real> Scatter<F> {
    /// A reflection in the specular group, valid above the horizon. `pdf` is dropped if `delta`.
    #[inline(always)]
    pub(super) fn reflection(direction: Vec3<F>, weight: Rgb<F>, pdf: F, delta: F::Mask) -> Self {
        let pdf = SolidAnglePdf::new(select(delta, F::zero(), pdf));
        let (valid, diffuse) = (direction.z.gt(0.0), F::Mask::splat(false));
        Self {
            direction,
            weight,
            pdf,
            eta: F::one(),
            valid,
            delta,
            diffuse,
            dives: F::Mask::splat(false),
        }
    }

    /// `self` under the mask, else `other`.
    #[inline(always)]
    pub(super) fn or(self, mask: F::Mask, other: Self) -> Self {
        Self {
            direction: select(mask, self.direction, other.direction),
            weight: select(mask, self.weight, other.weight),
            pdf: select(mask, self.pdf, other.pdf),
            eta: select(mask, self.eta, other.eta),
            valid: (mask & self.valid) | (!mask & other.valid),
            delta: (mask & self.delta) | (!mask & other.delta),
            diffuse: (mask & self.diffuse) | (!mask & other.diffuse),
            dives: (mask & self.dives) | (!mask & other.dives),
        }
    }

    /// Whether some lane needs [`Self::weighed_by`].
    #[inline(always)]
    pub(super) fn needs_weighing(&self) -> bool {
        (self.valid & !self.delta).any()
    }

    /// Takes weight and density from the response in its direction, except for delta lobes.
    #[inline(always)]
    pub(super) fn weighed_by(self, response: Response<F>) -> Self {
        let Lobes { value, pdf } = select(self.diffuse, response.diffuse, response.specular);
        let valid = self.valid & pdf.per_steradian.gt(f32::MIN_POSITIVE);
        let weight = value * pdf.per_steradian.recip();
        self.or(self.delta, Self { weight, pdf, valid, ..self })
    }
}

/// Stretches a number that is uniform from 0 to `width` back to the unit interval.
#[inline(always)]
pub(super) fn rescale<F: Real>(pick: F, width: F) -> F {
    (pick / width).clamp(0.0, ALMOST_ONE)
}

/// `part / whole`, or zero if the whole is.
#[inline(always)]
pub(super) fn fraction<F: Real>(part: F, whole: F) -> F {
    select(whole.gt(f32::MIN_POSITIVE), part / whole, F::zero())
}
