//! The clear layer of a coated surface: its own reflection, and what it lets through to the base.
//!
//! Invariant: a crossing is the same function of direction on the way in and on the way out, which
//! makes the models built on it reciprocal.

use bytemuck::Zeroable;
use sheaf_math::transcendental::exp;
use sheaf_math::{Mask, Real, Rgb, Vec2, Vec3, record, select};

use super::dielectric::Dielectric;
use super::fresnel::{self, GRAZING};
use super::ggx::Ggx;
use super::scattering::Lobes;
use super::tables::{MAX_IOR, Tables};

/// The optical depth past which nothing gets through.
const OPAQUE: f32 = 100.0;

record! {
    /// What a coat does to light from one direction.
    pub(super) struct Passage<F> {
        /// The share that its boundary reflects.
        pub reflected: F,
        /// The share that its boundary transmits.
        pub transmitted: F,
        /// The share of that which is not absorbed before the base.
        pub unabsorbed: F,
    }
}

impl<F: Real> Passage<F> {
    /// The share that reaches the base.
    #[inline(always)]
    pub fn through(&self) -> F {
        self.transmitted * self.unabsorbed
    }
}

/// What a coat does to diffuse light from the base.
pub(super) struct Trap<F> {
    /// The share that its boundary transmits, times the index squared.
    pub transmitted: F,
    /// The share that comes back to the base.
    pub returned: F,
}

/// A coat, seen from one direction.
#[derive(Clone, Copy)]
pub(super) struct Layer<'a, F: Real> {
    pub tables: Tables<'a>,
    pub ior: F,
    pub facets: Ggx<F>,
    depth: F,
    /// The passage towards the viewer.
    pub view: Passage<F>,
}

impl<'a, F: Real> Layer<'a, F> {
    #[inline(always)]
    pub fn new(tables: Tables<'a>, ior: F, alpha: Vec2<F>, depth: F, wo: Vec3<F>) -> Self {
        let alpha = alpha.max(Vec2::all(0.0)).min(Vec2::all(1.0));
        let Dielectric { eta: ior, facets } = Dielectric::new(ior.clamp(1.0, MAX_IOR), alpha, wo);
        let depth = depth.clamp(0.0, OPAQUE);
        let mut layer = Self { tables, ior, facets, depth, view: Passage::zeroed() };
        layer.view = layer.passage(wo);
        layer
    }

    /// The passage in a direction above the horizon: exact if smooth, and tabulated if rough.
    #[inline(always)]
    pub fn passage(&self, w: Vec3<F>) -> Passage<F> {
        let split = fresnel::dielectric(w.z, self.ior);
        let path = split.cosine.max(GRAZING).recip();
        let mut shares = [split.reflected, split.reflected.complement(), path];
        if !self.facets.smooth.all() {
            let rough = self.tables.crossing(self.ior, self.facets.width_towards(w), w.z);
            let rough = [rough.reflected, rough.transmitted, rough.path];
            shares = select(self.facets.smooth, shares, rough);
        }
        let [reflected, transmitted, path] = shares;
        Passage { reflected, transmitted, unabsorbed: exp(-self.depth * path) }
    }

    /// What the coat does to diffuse light from the base.
    #[inline(always)]
    pub fn trap(&self) -> Trap<F> {
        let alpha = select(self.facets.smooth, F::zero(), self.facets.mean_square().sqrt());
        let means = self.tables.means(self.ior, alpha);
        let reflected = (means.unreturned / self.ior.squared()).complement().max(0.0);
        // Diffuse light keeps 2 E3(x) on paths of mean optical length 2 x. This is a fit to that
        // exponential integral, within 0.011.
        let x = self.depth * means.path * 0.5;
        let unabsorbed = exp(x * -0.8) / x.mul_add(1.1, 1.0);
        Trap { transmitted: means.transmitted, returned: reflected * unabsorbed }
    }

    /// The glossy reflection off the boundary. `normal` is halfway between `wi` and the viewer.
    #[inline(always)]
    pub fn reflection(&self, wi: Vec3<F>, normal: Vec3<F>) -> Lobes<F> {
        let reflected = fresnel::dielectric(self.facets.wo.dot(normal), self.ior).reflected;
        self.facets.reflection(wi, normal, Rgb::all(reflected))
    }
}

/// The sum of any number of bounces between a base of this albedo and a coat that returns this
/// share: `albedo / (1 - albedo returned)`.
#[inline(always)]
pub(super) fn bounces<F: Real>(albedo: Rgb<F>, returned: F) -> Rgb<F> {
    albedo / albedo.mul_add(-returned, Rgb::all(1.0)).max(Rgb::all(f32::EPSILON))
}
