//! Maps from the unit square that keep neighbours together, and so keep stratification.

use core::f32::consts::FRAC_2_PI;

use crate::transcendental::{atan2, sin_cos_turns};
use crate::{Real, Vec2, Vec3, select};

/// Uniform on the unit disk (Shirley and Chiu 1997).
#[inline(always)]
pub fn disk<F: Real>(u: Vec2<F>) -> Vec2<F> {
    let (a, b) = (u.x.mul_add(2.0, -1.0), u.y.mul_add(2.0, -1.0));
    let wide = a.abs().gt(b.abs());
    let (radius, across) = (select(wide, a, b), select(wide, b, a));
    let ratio = select(radius.equals(0.0), F::zero(), across / radius);
    let (sin, cos) = sin_cos_turns(ratio * 0.125);
    Vec2::new(select(wide, cos, sin), select(wide, sin, cos)) * radius
}

/// On the hemisphere about +Z, with density `z / pi`.
#[inline(always)]
pub fn cosine_hemisphere<F: Real>(u: Vec2<F>) -> Vec3<F> {
    let d = disk(u);
    Vec3::new(d.x, d.y, d.dot(d).complement().safe_sqrt())
}

/// Uniform on the cap about +Z of this height, `1 - cos(half angle)`, so with density
/// `1 / (2 pi height)`. A height of 2 is the sphere. A tiny cap keeps its precision.
#[inline(always)]
pub fn cap<F: Real>(u: Vec2<F>, height: F) -> Vec3<F> {
    let d = disk(u);
    let drop = d.dot(d) * height;
    let scale = (height * (F::from(2.0) - drop)).safe_sqrt();
    Vec3::new(d.x * scale, d.y * scale, drop.complement())
}

/// Two barycentric coordinates, uniform on a triangle (Heitz 2019, "A Low-Distortion Map Between
/// Triangle and Square").
#[inline(always)]
pub fn triangle<F: Real>(u: Vec2<F>) -> Vec2<F> {
    u - u.x.min(u.y) * 0.5
}

/// Clarberg 2008, "Fast Equal-Area Mapping of the (Hemi)Sphere using SIMD", laid out as in
/// pbrt-v4's `util/math.cpp`.
#[inline(always)]
pub fn square_to_sphere<F: Real>(point: Vec2<F>) -> Vec3<F> {
    let (a, b) = (point.x.mul_add(2.0, -1.0), point.y.mul_add(2.0, -1.0));
    let inside = (a.abs() + b.abs()).complement();
    let r = inside.abs().complement();
    let (sin, cos) = sin_cos_turns((((b.abs() - a.abs()) / r).clamp(-1.0, 1.0) + 1.0) * 0.125);
    let from_axis = r * (-r).mul_add(r, 2.0).sqrt();
    let z = r.squared().complement().times_sign(inside);
    Vec3::new(cos.times_sign(a) * from_axis, sin.times_sign(b) * from_axis, z)
}

/// The inverse of [`square_to_sphere`].
#[inline(always)]
pub fn sphere_to_square<F: Real>(d: Vec3<F>) -> Vec2<F> {
    // This is the root of 1 - |z|, without the cancellation at the poles.
    let r = (d.x.mul_add(d.x, d.y.squared()) / (d.z.abs() + 1.0)).sqrt();
    let b = atan2(d.y.abs(), d.x.abs()) * FRAC_2_PI * r;
    let a = r - b;
    let at = select(d.z.lt(0.0), Vec2::new(b.complement(), a.complement()), Vec2::new(a, b));
    Vec2::new(at.x.times_sign(d.x).mul_add(0.5, 0.5), at.y.times_sign(d.y).mul_add(0.5, 0.5))
}
