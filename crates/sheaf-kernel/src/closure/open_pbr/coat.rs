//! The coat of the production surface: its reflection, and what it leaves for the base.
//!
//! Invariant: over a white base, a colourless coat takes nothing but what it reflects.

use sheaf_math::transcendental::exp;
use sheaf_math::{Frame, Real, Rgb, Vec2, Vec3, select};

use crate::closure::fresnel::{self, GRAZING, reflect};
use crate::closure::ggx::Ggx;
use crate::closure::layers::{ABSENT, CoatLayer};
use crate::closure::scattering::{Lobes, Scatter};
use crate::closure::site::Site;

/// The optical depth past which nothing gets through.
const OPAQUE: f32 = 40.0;
/// The most that a coat sends back to the base, so that darkening never divides by zero.
const MOST_RETURNED: f32 = 0.99;

/// The coat's boundary, seen from one direction.
pub(super) struct Coat<F: Real> {
    pub frame: Frame<F>,
    pub facets: Ggx<F>,
    ior: F,
}

/// What a coat does to light for one viewer, counting its coverage.
pub(super) struct Effect<F: Real> {
    /// The factor on its lobe.
    pub factor: F,
    /// The share that it reflects.
    pub albedo: F,
    /// The factor on the base's lobes.
    pub passed: Rgb<F>,
}

impl<F: Real> Coat<F> {
    #[inline(always)]
    pub fn new(layer: &CoatLayer, site: &Site<F>, base: &Frame<F>) -> Self {
        let own = layer.normal[0] != ABSENT;
        let frame = if own { site.frame_of(layer.normal, &layer.facets) } else { *base };
        let facets = super::facets(
            &layer.facets,
            site,
            site.viewer_in(&frame),
            sheaf_math::Mask::splat(false),
        );
        Self { frame, facets, ior: site.ior(layer.ior) }
    }

    /// Over a base of this albedo. Absorption and darkening follow the specification's sections of
    /// those names, with the light's path through the coat taken to be as long as the viewer's.
    #[inline(always)]
    pub fn over(&self, layer: &CoatLayer, site: &Site<F>, base: Rgb<F>) -> Effect<F> {
        let rule = site.tables().rule(&self.facets, layer.facets.is_anisotropic());
        let (mut mean, white) = (F::zero(), Rgb::all(1.0));
        for at in 0..rule.count {
            let reflected = fresnel::dielectric(rule.cosines[at], self.ior).reflected;
            mean = reflected.mul_add(rule.weights[at], mean);
        }
        let (share, gain) = (site.unit(layer.share), rule.gain(mean));
        let albedo = (mean * gain * rule.escaping).min(1.0);

        let rough = site.unit(layer.base_roughness);
        let returned = albedo.lerp(site.unit(layer.returned), rough).min(MOST_RETURNED);
        let (leaving, absorbed) = (Rgb::all(returned.complement()), white - base.min(white));
        let darkened = leaving / absorbed.mul_add(returned, leaving);
        let mut through = white.lerp(darkened, site.unit(layer.darkening)) * albedo.complement();
        if layer.optical_depth[0] != ABSENT {
            let within = fresnel::dielectric(self.facets.wo.z, self.ior.max(1.0)).cosine;
            let depth = site.colour(layer.optical_depth, [0.0, OPAQUE]) / within.max(GRAZING);
            let Rgb { r, g, b } = -depth.min(Rgb::all(OPAQUE));
            through = through * Rgb::new(exp(r), exp(g), exp(b));
        }
        Effect {
            factor: select(self.is_uniform(), gain * mean, gain) * share,
            albedo: albedo * share,
            passed: white.lerp(through, share),
        }
    }

    /// Where all facets reflect alike, for [the reason](super::Reflectance::unresolved) that the
    /// base's do.
    #[inline(always)]
    fn is_uniform(&self) -> F::Mask {
        self.ior.lt(1.0)
    }

    #[inline(always)]
    fn reflectance(&self, cosine: F) -> Rgb<F> {
        let reflected = fresnel::dielectric(cosine, self.ior).reflected;
        Rgb::all(select(self.is_uniform(), F::one(), reflected))
    }

    /// The reflection of `wi`, which is in the world.
    #[inline(always)]
    pub fn evaluate(&self, wi: Vec3<F>) -> Lobes<F> {
        let wi = self.frame.to_local(wi);
        let normal = self.facets.halfway(wi);
        self.facets.reflection(wi, normal, self.reflectance(self.facets.wo.dot(normal)))
    }

    /// A reflection in its own frame. Only a delta lobe's sample has its weight yet.
    #[inline(always)]
    pub fn sample(&self, u: Vec2<F>) -> Scatter<F> {
        let Ggx { wo, smooth, .. } = self.facets;
        let wi = reflect(wo, self.facets.facet(u));
        Scatter::reflection(wi, self.reflectance(wo.z), F::zero(), smooth)
    }
}
