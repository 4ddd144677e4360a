//! Rough glass that loses no light, solid or as a pane.
//!
//! Facets reflect and refract as in Walter et al. 2007. Smith's shadowing would then drop the light
//! that leaves near or under the horizon, by a share that depends on the index, both widths and the
//! view. Here that light is turned away from the horizon instead, as further facets would turn it.
//!
//! Invariant: the turn is one-to-one, from the sphere to a hemisphere, so every sample is kept at
//! full weight and its density is known exactly.

use core::f32::consts::FRAC_1_SQRT_2;

use sheaf_math::{Mask, Real, Rgb, Vec2, Vec3, select};

use super::reflectance::Reflectance;
use crate::closure::dielectric::Dielectric;
use crate::closure::fresnel::{self, reflect, refract};
use crate::closure::ggx::Ggx;
use crate::closure::layers::Layers;
use crate::closure::scattering::{Lobes, Scatter, fraction};
use crate::closure::site::Site;

/// A reflection along the horizon is turned to a slope of this many widths, which is where Smith's
/// shadowing lets about 60% through.
const REACH: f32 = 0.5;

/// Maps the slope `s` of a direction to the positive `t` for which `s = t - r^2 / t`, where `r` is
/// the reach towards its azimuth. Steep directions hardly move.
struct Turn<F: Real> {
    reach: Vec2<F>,
    /// 1 to turn upwards, and -1 downwards.
    side: F,
}

impl<F: Real> Turn<F> {
    /// `r^2`, times the square of the level part of `w`.
    #[inline(always)]
    fn bound(&self, w: Vec3<F>) -> F {
        let level = Vec2::new(w.x, w.y) * self.reach;
        level.dot(level)
    }

    #[inline(always)]
    fn apply(&self, w: Vec3<F>) -> Vec3<F> {
        let (z, bound) = (w.z * self.side, self.bound(w));
        let greater = (z.abs() + z.mul_add(z, bound * 4.0).sqrt()) * 0.5;
        Vec3 { z: select(z.lt(0.0), bound / greater, greater) * self.side, ..w }.normalized()
    }

    /// The direction that is turned to `w`, and the solid angle there over that here.
    #[inline(always)]
    fn undo(&self, w: Vec3<F>) -> (Vec3<F>, F) {
        let (z, bound) = (w.z.abs(), self.bound(w));
        let source = Vec3::new(w.x * z, w.y * z, z.mul_add(z, -bound) * self.side);
        let inverse = source.length().recip();
        (source * inverse, z * inverse * z.mul_add(z, bound) * inverse.squared())
    }
}

/// Where a density can be used.
#[inline(always)]
fn is_sound<F: Real>(density: F) -> F::Mask {
    density.gt(0.0) & density.lt(1e25)
}

/// The boundary of a solid.
pub(super) struct Glass<'a, F: Real> {
    layers: &'a Layers,
    site: &'a Site<'a, F>,
    boundary: Dielectric<F>,
}

impl<'a, F: Real> Glass<'a, F> {
    #[inline(always)]
    pub fn new(layers: &'a Layers, site: &'a Site<'a, F>, facets: &Ggx<F>) -> Self {
        let eta = site.eta(layers.glass.ior, facets.alpha);
        Self { layers, site, boundary: Dielectric::new(eta, facets.alpha, facets.wo) }
    }

    #[inline(always)]
    pub fn is_smooth(&self) -> F::Mask {
        self.boundary.facets.smooth
    }

    /// The turn shrinks with the bending, so that a boundary fades away as its indices meet.
    #[inline(always)]
    fn turn(&self, reflects: F::Mask) -> Turn<F> {
        let bending = (self.boundary.eta - 1.0).abs().min(1.0).sqrt();
        let reach = self.boundary.facets.alpha * (select(reflects, F::one(), bending) * REACH);
        Turn { reach, side: select(reflects, F::one(), -F::one()) }
    }

    /// What a facet with this cosine reflects, before any tint.
    #[inline(always)]
    fn reflectance(&self, cosine: F) -> Rgb<F> {
        let (eta, front) = (self.boundary.eta, self.site.is_front());
        let (split, base) =
            (fresnel::dielectric(cosine, eta), Reflectance::new(self.layers, self.site));
        let mut bare = split.reflected;
        if self.layers.coat.share != super::ABSENT {
            let coated = fresnel::dielectric(cosine, base.ior).reflected;
            bare = select(front & eta.gt(1.0), coated, bare);
        }
        let filmed = base.filmed(
            bare,
            select(front | (self.site.straight & self.is_smooth()), cosine, split.cosine),
        );
        select(split.cosine.gt(0.0), filmed, Rgb::all(1.0))
    }

    /// The radiance that a facet of this `reflectance` passes on, and the chance that it does.
    #[inline(always)]
    fn outcome(&self, reflectance: Rgb<F>, reflects: F::Mask) -> (Rgb<F>, F) {
        let (Self { layers, site, boundary }, white) = (self, Rgb::all(1.0));
        let reflected = reflectance * select(site.is_front(), site.tint(layers.tint), white);
        let entering = (white - reflectance).max(Rgb::all(0.0));
        let refracted = entering * site.tint(layers.glass.colour) * boundary.eta.squared().recip();
        let chance = reflectance.mean().min(1.0);
        (select(reflects, reflected, refracted), select(reflects, chance, chance.complement()))
    }

    /// What a level facet passes, and what it reflects.
    #[inline(always)]
    pub fn outcomes(&self) -> [Rgb<F>; 2] {
        let reflectance = self.reflectance(self.boundary.facets.wo.z);
        [
            self.outcome(reflectance, F::Mask::splat(false)).0,
            self.outcome(reflectance, F::Mask::splat(true)).0,
        ]
    }

    /// The share of power that a level facet passes.
    #[inline(always)]
    pub fn passed(&self) -> Rgb<F> {
        self.outcomes()[0] * self.boundary.eta.squared()
    }

    #[inline(always)]
    pub fn evaluate(&self, wi: Vec3<F>) -> Lobes<F> {
        let (facets, reflects) = (&self.boundary.facets, wi.z.gt(0.0));
        if facets.smooth.all() {
            return bytemuck::Zeroable::zeroed();
        }
        let (source, jacobian) = self.turn(reflects).undo(wi);
        let normal = self.boundary.halfway(source, reflects);
        let (cos_o, cos_i) = (facets.wo.dot(normal), source.dot(normal));
        let refracted = self.boundary.refraction_pdf(source, normal);
        let density = select(reflects, facets.reflection_pdf(normal), refracted) * jacobian;
        let (colour, chance) = self.outcome(self.reflectance(cos_o), reflects);
        let possible = cos_o.gt(0.0) & (reflects | cos_i.lt(0.0)) & is_sound(density);
        Lobes::new(colour * density, chance * density).only(possible & !facets.smooth)
    }

    /// Only a delta lobe's sample has its weight yet.
    #[inline(always)]
    pub fn sample(&self, pick: F, u: Vec2<F>) -> Scatter<F> {
        let Dielectric { eta, facets } = &self.boundary;
        let normal = facets.facet(u);
        let cosine = facets.wo.dot(normal);
        let reflectance = self.reflectance(cosine);
        let reflects = pick.lt(reflectance.mean());
        let refracted = refract(facets.wo, normal, *eta, fresnel::dielectric(cosine, *eta));
        let source = select(reflects, reflect(facets.wo, normal), refracted);
        let wi = select(facets.smooth, source, self.turn(reflects).apply(source));
        let (colour, chance) = self.outcome(reflectance, reflects);
        let weight = colour * fraction(F::one(), chance);
        Scatter {
            eta: select(reflects, F::one(), *eta),
            valid: select(reflects, wi.z, -wi.z).gt(0.0),
            ..Scatter::reflection(wi, weight, F::zero(), facets.smooth)
        }
    }
}

/// The light through a pane: a reflection's lobe, mirrored to the far side.
pub(super) struct Pane<F: Real> {
    facets: Ggx<F>,
}

impl<F: Real> Pane<F> {
    /// A slope `s` turns a reflection by `2 s`. Each of the two faces turns a refraction by
    /// `(ior - 1) s`, and their variances add.
    #[inline(always)]
    pub fn new(layers: &Layers, site: &Site<F>, facets: &Ggx<F>) -> Self {
        let scale = ((site.ior(layers.pane.ior) - 1.0).abs() * FRAC_1_SQRT_2).min(1.0);
        Self { facets: Ggx::new(facets.alpha * scale, facets.wo) }
    }

    #[inline(always)]
    pub fn is_smooth(&self) -> F::Mask {
        self.facets.smooth
    }

    #[inline(always)]
    fn turn(&self) -> Turn<F> {
        Turn { reach: self.facets.alpha * F::from(REACH), side: F::one() }
    }

    /// It is white, with an albedo of 1.
    #[inline(always)]
    pub fn evaluate(&self, wi: Vec3<F>) -> Lobes<F> {
        let (source, jacobian) = self.turn().undo(wi);
        let normal = self.facets.halfway(source);
        let density = self.facets.reflection_pdf(normal) * jacobian;
        let possible = wi.z.lt(0.0) & normal.z.gt(0.0) & is_sound(density);
        Lobes::new(Rgb::all(density), density).only(possible & !self.facets.smooth)
    }

    #[inline(always)]
    pub fn sample(&self, u: Vec2<F>) -> Scatter<F> {
        let Ggx { wo, smooth, .. } = self.facets;
        let source = reflect(wo, self.facets.facet(u));
        let above = select(smooth, source, self.turn().apply(source));
        let direction = Vec3 { z: -above.z, ..above };
        Scatter { direction, ..Scatter::reflection(above, Rgb::all(1.0), F::zero(), smooth) }
    }
}
