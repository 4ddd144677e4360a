//! Clear boundaries, as in pbrt's `DielectricBxDF` (Walter et al. 2007) and `ThinDielectricBxDF`.
//!
//! Invariant: a facet reflects or refracts with the chances that Fresnel's equations give, so those
//! never appear in a sample's weight.

use bytemuck::Zeroable;
use sheaf_math::{Mask, Real, Rgb, SolidAnglePdf, Vec2, Vec3, select};

use super::fresnel::{self, reflect, refract};
use super::ggx::Ggx;
use super::scattering::{Lobes, Response, Scatter, Scattering};

/// An index this near 1 bends light too little for `f32` to tell which facet did it.
const MATCHED: f32 = 1e-4;

/// The boundary between two clear media.
#[derive(Clone, Copy)]
pub(super) struct Dielectric<F: Real> {
    /// The far side's index over the viewer's.
    pub eta: F,
    pub facets: Ggx<F>,
}

impl<F: Real> Dielectric<F> {
    /// Between equal indices roughness has no effect, so the boundary counts as smooth.
    #[inline(always)]
    pub fn new(eta: F, alpha: Vec2<F>, wo: Vec3<F>) -> Self {
        let matched = (eta - 1.0).abs().lt(MATCHED);
        Self { eta, facets: Ggx::new(select(matched, Vec2::all(0.0), alpha), wo) }
    }

    /// The normal of the facets that reflect `wi` to the viewer or, elsewhere, refract it.
    #[inline(always)]
    pub fn halfway(&self, wi: Vec3<F>, reflects: F::Mask) -> Vec3<F> {
        let normal = wi.mul_add(select(reflects, F::one(), self.eta), self.facets.wo).normalized();
        normal.times_sign(normal.z)
    }

    /// The density of refracting to `wi` through a sampled facet with this normal.
    #[inline(always)]
    pub fn refraction_pdf(&self, wi: Vec3<F>, normal: Vec3<F>) -> F {
        let (cos_o, cos_i) = (self.facets.wo.dot(normal), wi.dot(normal));
        let jacobian = (self.eta / cos_i.mul_add(self.eta, cos_o)).squared() * cos_i.abs();
        self.facets.visible(normal) * cos_o * jacobian
    }

    /// The density of scattering to `wi` by a facet with this normal and reflectance.
    #[inline(always)]
    fn pdf(&self, wi: Vec3<F>, normal: Vec3<F>, reflected: F) -> F {
        let through = self.refraction_pdf(wi, normal) * reflected.complement();
        select(wi.z.gt(0.0), self.facets.reflection_pdf(normal) * reflected, through)
    }
}

impl<F: Real> Scattering<F> for Dielectric<F> {
    #[inline(always)]
    fn albedo(&self) -> F {
        F::one()
    }

    #[inline(always)]
    fn wants_light(&self) -> F::Mask {
        !self.facets.smooth
    }

    #[inline(always)]
    fn evaluate(&self, wi: Vec3<F>) -> Response<F> {
        let (facets, above) = (&self.facets, wi.z.gt(0.0));
        let (crossed, normal) = (select(above, F::one(), self.eta), self.halfway(wi, above));
        let cos_o = facets.wo.dot(normal);
        let pdf = self.pdf(wi, normal, fresnel::dielectric(cos_o, self.eta).reflected);
        let value = pdf * facets.unshadowed(wi) / crossed.squared();
        let facing = cos_o.gt(0.0) & (wi.dot(normal) * wi.z).gt(0.0);
        Response::glossy(Lobes::new(Rgb::all(value), pdf).only(facing & !facets.smooth))
    }

    #[inline(always)]
    fn sample(&self, pick: F, u: Vec2<F>) -> Scatter<F> {
        let (facets, wo) = (&self.facets, self.facets.wo);
        let normal = facets.facet(u);
        let split = fresnel::dielectric(wo.dot(normal), self.eta);
        let reflects = pick.lt(split.reflected);
        let wi = select(reflects, reflect(wo, normal), refract(wo, normal, self.eta, split));
        let eta = select(reflects, F::one(), self.eta);
        let pdf = self.pdf(wi, normal, split.reflected);
        let weight = select(facets.smooth, F::one(), facets.unshadowed(wi)) / eta.squared();
        let valid = (reflects ^ wi.z.lt(0.0)) & (facets.smooth | (pdf.gt(0.0) & pdf.is_finite()));
        Scatter { eta, valid, ..Scatter::reflection(wi, Rgb::all(weight), pdf, facets.smooth) }
    }
}

/// A smooth pane, too thin to shift a ray.
#[derive(Clone, Copy)]
pub(super) struct ThinDielectric<F: Real> {
    pub ior: F,
    pub wo: Vec3<F>,
}

impl<F: Real> ThinDielectric<F> {
    /// The bounces between the two faces sum to 2 R / (1 + R).
    #[inline(always)]
    pub fn reflectance(&self) -> F {
        let face = fresnel::dielectric(self.wo.z, self.ior).reflected;
        face * 2.0 / (face + 1.0)
    }
}

impl<F: Real> Scattering<F> for ThinDielectric<F> {
    #[inline(always)]
    fn albedo(&self) -> F {
        F::one()
    }

    #[inline(always)]
    fn wants_light(&self) -> F::Mask {
        F::Mask::splat(false)
    }

    #[inline(always)]
    fn evaluate(&self, _: Vec3<F>) -> Response<F> {
        Response::zeroed()
    }

    #[inline(always)]
    fn sample(&self, pick: F, _: Vec2<F>) -> Scatter<F> {
        let Vec3 { x, y, z } = self.wo;
        let reflects = pick.lt(self.reflectance());
        Scatter {
            direction: Vec3::new(-x, -y, select(reflects, z, -z)),
            weight: Rgb::all(1.0),
            pdf: SolidAnglePdf::new(0.0),
            eta: F::one(),
            valid: F::Mask::splat(true),
            delta: F::Mask::splat(true),
            diffuse: F::Mask::splat(false),
            dives: F::Mask::splat(false),
        }
    }
}
