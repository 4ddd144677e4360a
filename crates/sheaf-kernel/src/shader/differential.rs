//! A footprint's width in texture coordinates, and normals perturbed by bump and normal maps.
//!
//! Invariant: only vectors in the world are used, never a winding, so a mirrored instance shades
//! like a baked copy. A perturbed normal is unit, finite and on the geometric normal's side.

use sheaf_math::{Real, Vec2, Vec3, select};

use crate::surface::SurfacePoint;

/// A bump's step in u and v where there is no footprint (pbrt-v4's `BumpMap`).
const FALLBACK_STEP: f32 = 0.0005;
/// The least step, over the coordinate that it is added to: 128 roundings.
const LEAST_STEP: f32 = 1.0 / 65_536.0;
/// The least cosine between a perturbed normal and the geometric one.
const LEAST_COSINE: f32 = 0.01;

/// The direction and length of a vector of any size.
#[inline(always)]
fn polar<F: Real>(v: Vec3<F>) -> (Vec3<F>, F) {
    let direction = v.rescaled().normalized();
    (direction, direction.dot(v))
}

/// How much u and v change across a disc of diameter `footprint`.
#[inline(always)]
pub fn uv_width<F: Real>(point: &SurfacePoint<F>, footprint: F) -> Vec2<F> {
    let ((u, u_length), (v, v_length)) = (polar(point.dpdu), polar(point.dpdv));
    let sine = u.cross(v).length().max(1e-3);
    Vec2::all(footprint) / (Vec2::new(u_length, v_length) * sine)
}

/// How much a coordinate with this `gradient` changes across a disc of diameter `footprint`.
#[inline(always)]
pub fn width<F: Real>(point: &SurfacePoint<F>, footprint: F, gradient: Vec3<F>) -> F {
    (gradient * footprint).cross(point.geometric_normal).length()
}

/// The steps in u and v for a height's finite differences: half of the footprint, as in pbrt.
#[inline(always)]
pub fn bump_steps<F: Real>(point: &SurfacePoint<F>, footprint: F) -> Vec2<F> {
    let half = uv_width(point, footprint * 0.5);
    let steps = select(footprint.gt(0.0), half, Vec2::all(FALLBACK_STEP));
    let lengths = Vec2::new(polar(point.dpdu).1, polar(point.dpdv).1);
    let position = Vec2::all(point.position.abs().max_component()) / lengths;
    steps.max(position.max(point.uv.abs()).max(Vec2::all(1.0)) * F::from(LEAST_STEP))
}

/// `normal` less the gradient of a height that has these `slopes` in u and v (Mikkelsen 2010).
#[inline(always)]
pub fn bump<F: Real>(point: &SurfacePoint<F>, normal: Vec3<F>, slopes: Vec2<F>) -> Vec3<F> {
    let ((u, u_length), (v, v_length)) = (polar(point.dpdu), polar(point.dpdv));
    let (across_v, across_u) = (v.cross(normal), normal.cross(u));
    let area = u.dot(across_v);
    let gradient = across_v.mul_add(slopes.x / u_length, across_u * (slopes.y / v_length));
    settle(point, normal, normal * area.abs() - gradient.times_sign(area))
}

/// The vector with components `local` along u, across it towards v, and along `normal`.
#[inline(always)]
pub fn normal_map<F: Real>(point: &SurfacePoint<F>, normal: Vec3<F>, local: Vec3<F>) -> Vec3<F> {
    let across = normal.cross(point.dpdu.rescaled()).normalized();
    let along = across.cross(normal);
    let across = across.times_sign(across.dot(point.dpdv));
    settle(point, normal, along.mul_add(local.x, across.mul_add(local.y, normal * local.z)))
}

/// The direction of `perturbed`, lifted above the true surface; `normal` if it has none.
#[inline(always)]
fn settle<F: Real>(point: &SurfacePoint<F>, normal: Vec3<F>, perturbed: Vec3<F>) -> Vec3<F> {
    let direction = perturbed.rescaled().normalized();
    let lift = (F::from(LEAST_COSINE) - direction.dot(point.geometric_normal)).max(0.0);
    let lifted = point.geometric_normal.mul_add(lift, direction).normalized();
    select(lifted.dot(point.geometric_normal).gt(0.0) & lifted.sum().is_finite(), lifted, normal)
}
