//! Metal under a coat, in closed form. Three lobes, all in the specular group, stand for the walk
//! between them: the coat's reflection, the metal's as refraction widens it, and a haze of light
//! that the coat trapped before letting it out.
//!
//! Invariant: the metal's lobe and the haze share no more than the light that the coat transmits.
//! With both boundaries smooth there is no haze, and the model is exact.

use sheaf_math::{Real, Rgb, Vec2, Vec3, select, warp};

use super::coat::{Layer, Passage, bounces};
use super::conductor::estimate;
use super::diffuse::lambert;
use super::fresnel::{self, Metal, reflect};
use super::ggx::Ggx;
use super::scattering::{Response, Scatter, Scattering, fraction};

/// An approximation of pbrt's `CoatedConductorBxDF`.
#[derive(Clone, Copy)]
pub(super) struct CoatedConductor<'a, F: Real> {
    coat: Layer<'a, F>,
    /// The metal's index over the coat's.
    metal: Metal<F>,
    /// The metal's facets as they appear from outside.
    facets: Ggx<F>,
    /// What the metal's lobe reflects in the mirror direction.
    mirror: Rgb<F>,
    /// The colour of the haze, but for the factors that depend on the light's direction.
    haze: Rgb<F>,
    /// The share of the metal's light that never gets out, from above and from the horizon.
    lost: [F; 2],
    albedo: F,
    coat_chance: F,
    metal_chance: F,
    haze_chance: F,
}

impl<'a, F: Real> CoatedConductor<'a, F> {
    /// The metal's index is relative to air.
    #[inline(always)]
    pub fn new(metal: Metal<F>, alpha: Vec2<F>, coat: Layer<'a, F>) -> Self {
        let (ior, wo) = (coat.ior, coat.facets.wo);
        let metal = Metal { eta: metal.eta / ior, k: metal.k / ior };
        let bare = Ggx::new(alpha, wo);
        // Near the normal, a slope s of the metal turns the ray by 2 s ior, and a slope of the coat
        // by s (ior - 1) at each of two crossings. Variances add, as in Belcour 2018.
        let (below, above) = (bare.alpha * ior, coat.facets.alpha * (ior - 1.0));
        let variance = (above * above).mul_add(0.5.into(), below * below);
        let facets = Ggx::new(Vec2::new(variance.x.sqrt(), variance.y.sqrt()), wo);
        let reflectance = metal.reflectance(fresnel::dielectric(wo.z, ior).cosine);
        let lost = lost(&bare, &coat);
        let view = dimmed(coat.view, lost, wo.z);
        let mirror = seen_through(reflectance, view, view);

        // The wider lobe masks more than the metal does. The excess stands for light that meets
        // the coat past the critical angle, and then bounces as if it were diffuse. It is handed
        // back in a lobe of the shape that Kulla and Conty 2017 give masked light.
        let (tables, trap) = (&coat.tables, coat.trap());
        let unmasked = tables.means(ior, bare.mean_square().sqrt()).masked.complement();
        let excess = (bare.mean_square() / facets.mean_square()).complement().max(0.0) * unmasked;
        let normal = metal.reflectance(F::one());
        let escaping =
            normal * bounces(normal * unmasked, trap.returned) * (excess / ior.squared());
        let masked =
            select(facets.smooth, F::zero(), tables.masked(facets.width_towards(wo), wo.z));
        let haze = escaping * (view.through() * masked);
        let spread = fraction(F::one(), tables.means(ior, facets.mean_square().sqrt()).masked);

        let on_metal =
            estimate(reflectance) * view.through() * view.unabsorbed * masked.complement();
        let on_haze = haze.mean() * trap.transmitted * view.unabsorbed;
        let albedo = view.reflected + on_metal + on_haze;
        let scale = fraction(F::one(), albedo);
        Self {
            coat,
            metal,
            facets,
            mirror,
            haze: haze * spread,
            lost,
            albedo,
            coat_chance: view.reflected * scale,
            metal_chance: on_metal * scale,
            haze_chance: on_haze * scale,
        }
    }
}

/// Roughness throws light past the critical angle, more so when it enters near it, and part of that
/// is masked before it gets out. This is that part, from above and from the horizon. The constants
/// are fitted to the random walk on gold under an index of 1.5.
#[inline(always)]
fn lost<F: Real>(metal: &Ggx<F>, coat: &Layer<F>) -> [F; 2] {
    let square = coat.facets.mean_square().mul_add(6.25, metal.mean_square());
    let (width, beyond_critical) = (square.sqrt(), coat.ior.squared().recip().complement());
    let above = beyond_critical * 0.35 * square / (square + 0.4);
    let horizon = (beyond_critical * 1.6 * width / (width + 0.3)).min(0.9);
    select(metal.smooth & coat.facets.smooth, [F::zero(); 2], [above, horizon])
}

/// Shares what is [`lost`] evenly between the way in and the way out.
#[inline(always)]
fn dimmed<F: Real>(passage: Passage<F>, [above, horizon]: [F; 2], cosine: F) -> Passage<F> {
    let kept = horizon.lerp(above, cosine).complement().safe_sqrt();
    Passage { transmitted: passage.transmitted * kept, ..passage }
}

/// A reflectance under a coat, with the bounces that stay in the same lobe. Returning the lesser
/// of the two reflected shares is symmetric, and never yields more than either passage transmits.
#[inline(always)]
fn seen_through<F: Real>(reflectance: Rgb<F>, a: Passage<F>, b: Passage<F>) -> Rgb<F> {
    let albedo = reflectance * (a.unabsorbed * b.unabsorbed);
    bounces(albedo, a.reflected.min(b.reflected)) * (a.transmitted * b.transmitted)
}

impl<F: Real> Scattering<F> for CoatedConductor<'_, F> {
    #[inline(always)]
    fn albedo(&self) -> F {
        self.albedo
    }

    #[inline(always)]
    fn colour(&self) -> Rgb<F> {
        self.mirror + self.coat.view.reflected
    }

    #[inline(always)]
    fn wants_light(&self) -> F::Mask {
        !(self.coat.facets.smooth & self.facets.smooth)
    }

    #[inline(always)]
    fn evaluate(&self, wi: Vec3<F>) -> Response<F> {
        F::outlined(
            #[inline(always)]
            || {
                let Self { coat, facets, .. } = self;
                let normal = facets.halfway(wi);
                let view = dimmed(coat.view, self.lost, facets.wo.z);
                let light = dimmed(coat.passage(wi), self.lost, wi.z);
                let inside = fresnel::dielectric(facets.wo.dot(normal), coat.ior).cosine;
                let reflectance = seen_through(self.metal.reflectance(inside), view, light);
                let metal = facets.reflection(wi, normal, reflectance);
                let masked = coat.tables.masked(facets.width_towards(wi), wi.z);
                let haze = lambert(self.haze * (light.through() * masked), wi.z);
                let sum = coat.reflection(wi, normal).scaled(F::one(), self.coat_chance);
                let sum = sum.plus(metal.scaled(F::one(), self.metal_chance));
                Response::glossy(sum.plus(haze.scaled(F::one(), self.haze_chance)))
            },
        )
    }

    #[inline(always)]
    fn sample(&self, pick: F, u: Vec2<F>) -> Scatter<F> {
        let coat = &self.coat.facets;
        let on_haze = pick.lt(self.haze_chance);
        let on_coat = !on_haze & pick.lt(self.haze_chance + self.coat_chance);
        let facets = Ggx::new(select(on_coat, coat.alpha, self.facets.alpha), coat.wo);
        let wi = select(on_haze, warp::cosine_hemisphere(u), reflect(coat.wo, facets.facet(u)));
        let metal = self.mirror * fraction(F::one(), self.metal_chance);
        let mirror = select(on_coat, Rgb::all(self.albedo), metal);
        let scatter = Scatter::reflection(wi, mirror, F::zero(), !on_haze & facets.smooth);
        if scatter.needs_weighing() { scatter.weighed_by(self.evaluate(wi)) } else { scatter }
    }
}
