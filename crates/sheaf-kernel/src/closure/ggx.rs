//! The anisotropic GGX microfacet distribution, with height-correlated masking (Heitz 2014), as in
//! pbrt's `TrowbridgeReitzDistribution`.
//!
//! Invariant: no formula forms a tangent or subtracts a cosine from 1, so the narrowest lobes keep
//! their precision.

use core::f32::consts::PI;

use sheaf_math::transcendental::sin_cos_turns;
use sheaf_math::{Real, Rgb, Vec2, Vec3, select};

use super::fresnel::GRAZING;
use super::scattering::Lobes;

/// Below this width along both axes a surface is a mirror, as in pbrt.
pub(super) const SMOOTH: f32 = 1e-3;
/// The least width along one axis, as in pbrt.
const NARROWEST: f32 = 1e-4;
/// The greatest width.
const WIDEST: f32 = 100.0;

/// Microfacets, seen from one direction.
#[derive(Clone, Copy)]
pub(super) struct Ggx<F: Real> {
    pub alpha: Vec2<F>,
    /// Where the surface is a mirror.
    pub smooth: F::Mask,
    /// The direction towards the viewer, above the horizon.
    pub wo: Vec3<F>,
    /// The length of `wo` where the facets are stretched to a hemisphere: `z (1 + 2 Lambda)`.
    pub stretch: F,
}

impl<F: Real> Ggx<F> {
    #[inline(always)]
    pub fn new(alpha: Vec2<F>, wo: Vec3<F>) -> Self {
        let alpha = alpha.max(Vec2::all(NARROWEST)).min(Vec2::all(WIDEST));
        let smooth = alpha.max_component().lt(SMOOTH);
        Self { alpha, smooth, wo, stretch: stretched(alpha, wo).length() }
    }

    /// The square of the one width that stands for both.
    #[inline(always)]
    pub fn mean_square(&self) -> F {
        self.alpha.dot(self.alpha) * 0.5
    }

    /// The width of isotropic facets that look alike from `w`: at the horizon the width along it,
    /// which masks the same, and from above the mean.
    #[inline(always)]
    pub fn width_towards(&self, w: Vec3<F>) -> F {
        let level = Vec2::new(w.x, w.y) * self.alpha;
        self.mean_square().mul_add(w.z.squared(), level.dot(level)).sqrt()
    }

    /// The density of visible facets with this normal, over their cosine with `wo`.
    #[inline(always)]
    pub fn visible(&self, normal: Vec3<F>) -> F {
        let area = self.alpha.x * self.alpha.y;
        let v = Vec3::new(normal.x * self.alpha.y, normal.y * self.alpha.x, normal.z * area);
        (area / v.dot(v)).squared() * area * (2.0 / PI) / (self.stretch + self.wo.z)
    }

    /// The share of the visible facets that `wi` sees too: `G / G1`.
    #[inline(always)]
    pub fn unshadowed(&self, wi: Vec3<F>) -> F {
        let (z, stretch) = (wi.z.abs(), stretched(self.alpha, wi).length());
        z * (self.stretch + self.wo.z) / self.stretch.mul_add(z, stretch * self.wo.z)
    }

    /// Samples a visible facet's normal by spherical caps (Dupuy and Benyoub 2023).
    #[inline(always)]
    pub fn facet(&self, u: Vec2<F>) -> Vec3<F> {
        let view = stretched(self.alpha, self.wo) * self.stretch.recip();
        let height = view.z + 1.0;
        let drop = u.x * height;
        let radius = (drop * (F::from(2.0) - drop)).safe_sqrt();
        let (sin, cos) = sin_cos_turns(u.y);
        let z = (u.x.complement() * height).max(GRAZING);
        let half = Vec3::new(radius.mul_add(cos, view.x), radius.mul_add(sin, view.y), z);
        let up = Vec3::new(F::zero(), F::zero(), F::one());
        select(self.smooth, up, stretched(self.alpha, half).normalized())
    }

    /// The normal of the facets that reflect `wi` to the viewer.
    #[inline(always)]
    pub fn halfway(&self, wi: Vec3<F>) -> Vec3<F> {
        (self.wo + wi).normalized()
    }

    /// The density of reflecting about a sampled facet with this normal.
    #[inline(always)]
    pub fn reflection_pdf(&self, normal: Vec3<F>) -> F {
        self.visible(normal) * 0.25
    }

    /// The glossy reflection of `wi` by facets with this normal and reflectance.
    #[inline(always)]
    pub fn reflection(&self, wi: Vec3<F>, normal: Vec3<F>, reflectance: Rgb<F>) -> Lobes<F> {
        let pdf = self.reflection_pdf(normal);
        Lobes::new(reflectance * (pdf * self.unshadowed(wi)), pdf).only(!self.smooth & wi.z.gt(0.0))
    }
}

#[inline(always)]
fn stretched<F: Real>(alpha: Vec2<F>, w: Vec3<F>) -> Vec3<F> {
    Vec3::new(w.x * alpha.x, w.y * alpha.y, w.z)
}
