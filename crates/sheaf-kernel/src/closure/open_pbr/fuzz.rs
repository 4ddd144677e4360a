//! Fuzz: a layer of fibres as a linearly transformed cosine (Zeltner et al. 2022, "Practical
//! Multiple-Scattering Sheen Using Linearly Transformed Cosines"). The coefficients are those of
//! MaterialX 1.39's fits to the paper's tables.
//!
//! Invariant: the transform keeps the horizon in place, so the lobe is its own density.

use core::f32::consts::FRAC_1_PI;

use sheaf_math::transcendental::{exp, polynomial};
use sheaf_math::{Frame, Real, Vec2, Vec3, warp};

use crate::closure::layers::{ABSENT, Layers};
use crate::closure::site::Site;

/// The least roughness that was fitted.
const FINEST: f32 = 0.01;
/// `1 / sqrt(2 pi)`.
const GAUSSIAN: f32 = 0.398_942_3;

/// Fibres, seen from one direction.
pub(super) struct Fuzz<F: Real> {
    pub frame: Frame<F>,
    cosine: F,
    roughness: F,
    /// A direction's level part `l` and height `z` map to `(scale l + shear z, z)` in the cosine.
    scale: F,
    shear: Vec2<F>,
}

impl<F: Real> Fuzz<F> {
    /// It stands on the base's normal and the coat's, blended by the coat's coverage.
    #[inline(always)]
    pub fn new(layers: &Layers, site: &Site<F>, base: &Frame<F>) -> Self {
        let mut frame = *base;
        if layers.coat.normal[0] != ABSENT {
            let coat = site.lifted(site.normal(layers.coat.normal));
            frame = Frame::about(base.z.lerp(coat, site.unit(layers.coat.share)).normalized());
        }
        let wo = site.viewer_in(&frame);
        let (c, r) = (wo.z.min(1.0), site.number(layers.fuzz.roughness).clamp(FINEST, 1.0));
        let scale = (c * 2.58126 + r * 0.813703) * r / (c * (c * 0.310327 + r * 2.60994) + 1.0);
        let divisor = c * (r * -1.71506 + 1.71228) + r.squared() * 1.34174 + 2.54053e-5;
        // The fit has a factor of sqrt(1 - c), which is the view's level part over sqrt(1 + c).
        let lean = (r - 1.0) * r * r.squared() / (divisor * (c + 1.0).sqrt());
        Self { frame, cosine: c, roughness: r, scale, shear: Vec2::new(wo.x, wo.y) * lean }
    }

    /// The share of light that meets a fibre.
    #[inline(always)]
    pub fn albedo(&self) -> F {
        let r = self.roughness;
        let width =
            polynomial(r, [0.0, 0.0206607, 1.58491]) / polynomial(r, [0.0379424, 1.32227, 1.0]);
        let peak =
            polynomial(r, [0.0, -0.193854, -1.14885, 1.7932, 0.0, -0.95943]) / (r + 0.046391);
        let floor = polynomial(r, [0.0, 0.000654023, -0.0207818, 0.119681])
            / polynomial(r, [1.26264, -1.92021, 1.0]);
        let bell = exp((((self.cosine - peak) / width).squared() * -0.5).max(-40.0));
        (bell * GAUSSIAN / width + floor).clamp(0.0, 1.0)
    }

    /// The density of scattering to `wi`, which is in the world.
    #[inline(always)]
    pub fn pdf(&self, wi: Vec3<F>) -> F {
        let Vec3 { x, y, z } = self.frame.to_local(wi);
        let level = self.shear.mul_add(z, Vec2::new(x, y) * self.scale);
        z.max(0.0) * FRAC_1_PI * (self.scale / z.mul_add(z, level.dot(level))).squared()
    }

    /// A direction in its own frame.
    #[inline(always)]
    pub fn sample(&self, u: Vec2<F>) -> Vec3<F> {
        let cosine = warp::cosine_hemisphere(u);
        let level = self.shear.mul_add(-cosine.z, Vec2::new(cosine.x, cosine.y));
        Vec3::new(level.x, level.y, cosine.z * self.scale).normalized()
    }
}
