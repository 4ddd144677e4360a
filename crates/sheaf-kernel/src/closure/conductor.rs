//! Metal, smooth or rough, as in pbrt's `ConductorBxDF`.
//!
//! Invariant: light meets one facet. What would meet a second is lost.

use sheaf_math::{Real, Rgb, Vec2, Vec3, select};

use super::fresnel::{Metal, reflect};
use super::ggx::Ggx;
use super::scattering::{Response, Scatter, Scattering};

/// A floor on the estimated albedo, since tilted facets may reflect where level ones do not.
const LEAST_ALBEDO: f32 = 0.01;

/// Metal facets.
#[derive(Clone, Copy)]
pub(super) struct Conductor<F: Real> {
    pub metal: Metal<F>,
    pub facets: Ggx<F>,
}

/// Estimates the albedo of metal facets from their reflectance when level.
#[inline(always)]
pub(super) fn estimate<F: Real>(reflectance: Rgb<F>) -> F {
    reflectance.mean().max(LEAST_ALBEDO)
}

impl<F: Real> Scattering<F> for Conductor<F> {
    #[inline(always)]
    fn albedo(&self) -> F {
        estimate(self.metal.reflectance(self.facets.wo.z))
    }

    #[inline(always)]
    fn colour(&self) -> Rgb<F> {
        self.metal.reflectance(self.facets.wo.z)
    }

    #[inline(always)]
    fn wants_light(&self) -> F::Mask {
        !self.facets.smooth
    }

    #[inline(always)]
    fn evaluate(&self, wi: Vec3<F>) -> Response<F> {
        let normal = self.facets.halfway(wi);
        let reflectance = self.metal.reflectance(self.facets.wo.dot(normal));
        Response::glossy(self.facets.reflection(wi, normal, reflectance))
    }

    #[inline(always)]
    fn sample(&self, _: F, u: Vec2<F>) -> Scatter<F> {
        let Self { metal, facets } = self;
        let normal = facets.facet(u);
        let wi = reflect(facets.wo, normal);
        let unshadowed = select(facets.smooth, F::one(), facets.unshadowed(wi));
        let weight = metal.reflectance(facets.wo.dot(normal)) * unshadowed;
        Scatter::reflection(wi, weight, facets.reflection_pdf(normal), facets.smooth)
    }
}
