//! A Lambertian base under a coat, in closed form.
//!
//! Invariant: the base forgets where light came from, so the walk between it and the coat is a
//! geometric series, and the diffuse lobe is the product of the way in and the way out.

use sheaf_math::{Real, Rgb, Vec2, Vec3, select, warp};

use super::coat::{Layer, bounces};
use super::diffuse::lambert;
use super::fresnel::reflect;
use super::scattering::{Response, Scatter, Scattering, fraction};

/// The expected value of pbrt's `CoatedDiffuseBxDF`.
#[derive(Clone, Copy)]
pub(super) struct CoatedDiffuse<'a, F: Real> {
    coat: Layer<'a, F>,
    /// The colour of the diffuse lobe, but for the light's own passage.
    colour: Rgb<F>,
    albedo: F,
    /// The chance of sampling the coat's reflection.
    coat_chance: F,
}

impl<'a, F: Real> CoatedDiffuse<'a, F> {
    #[inline(always)]
    pub fn new(reflectance: Rgb<F>, coat: Layer<'a, F>) -> Self {
        let trap = coat.trap();
        let colour =
            bounces(reflectance, trap.returned) * (coat.view.through() / coat.ior.squared());
        let base = colour.mean() * trap.transmitted * coat.view.unabsorbed;
        let albedo = coat.view.reflected + base;
        Self { coat, colour, albedo, coat_chance: fraction(coat.view.reflected, albedo) }
    }
}

impl<F: Real> Scattering<F> for CoatedDiffuse<'_, F> {
    #[inline(always)]
    fn albedo(&self) -> F {
        self.albedo
    }

    #[inline(always)]
    fn colour(&self) -> Rgb<F> {
        self.colour * fraction(self.albedo - self.coat.view.reflected, self.colour.mean())
            + self.coat.view.reflected
    }

    #[inline(always)]
    fn matt(&self) -> F {
        self.albedo - self.coat.view.reflected
    }

    #[inline(always)]
    fn wants_light(&self) -> F::Mask {
        !self.coat.facets.smooth | self.colour.sum().gt(0.0)
    }

    #[inline(always)]
    fn evaluate(&self, wi: Vec3<F>) -> Response<F> {
        F::outlined(
            #[inline(always)]
            || {
                let base = lambert(self.colour * self.coat.passage(wi).through(), wi.z);
                let coat = self.coat.reflection(wi, self.coat.facets.halfway(wi));
                Response {
                    diffuse: base.scaled(F::one(), self.coat_chance.complement()),
                    specular: coat.scaled(F::one(), self.coat_chance),
                }
            },
        )
    }

    #[inline(always)]
    fn sample(&self, pick: F, u: Vec2<F>) -> Scatter<F> {
        let (facets, on_coat) = (&self.coat.facets, pick.lt(self.coat_chance));
        let wi = select(on_coat, reflect(facets.wo, facets.facet(u)), warp::cosine_hemisphere(u));
        // A smooth coat's reflectance over its chance is the albedo.
        let mirror = Rgb::all(self.albedo);
        let scatter = Scatter::reflection(wi, mirror, F::zero(), on_coat & facets.smooth);
        let scatter = Scatter { diffuse: !on_coat, ..scatter };
        if scatter.needs_weighing() { scatter.weighed_by(self.evaluate(wi)) } else { scatter }
    }
}
