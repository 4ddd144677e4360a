//! The triangle test (after Woop, Benthin and Wald 2013). The lanes may be one ray's triangles or
//! one triangle's rays.
//!
//! Invariant: it is watertight. A vertex is sheared to the same place for every triangle that uses
//! it, and an edge's function, being unfused, is exactly negated for the triangle on its other side.

use bytemuck::cast_ref;
use sheaf_kernel::surface::ROUNDING;
use sheaf_math::{Real, Uint, Vec2, Vec3};

use super::space::Space;
use crate::records::{FAN, PADDING};

/// Twice the areas that the ray's line cuts a sheared triangle into, opposite each corner.
#[inline(always)]
fn areas<F: Real>([a, b, c]: &[Vec3<F>; 3]) -> [F; 3] {
    [b.x * c.y - b.y * c.x, c.x * a.y - c.y * a.x, a.x * b.y - a.y * b.x]
}

/// Whether the ray's line passes through a sheared triangle, some of which lies from 0 to `t_max`.
#[inline(always)]
pub fn straddles<F: Real>(sheared: &[Vec3<F>; 3], t_max: F) -> F::Mask {
    let ([u, v, w], [a, b, c]) = (areas(sheared), sheared);
    let inside = u.min(v).min(w).ge(0.0) | u.max(v).max(w).le(0.0);
    inside & a.z.max(b.z).max(c.z).gt(0.0) & a.z.min(b.z).min(c.z).le(t_max)
}

/// Where a ray crosses a triangle.
pub struct Crossing<F: Real> {
    /// How far along the ray.
    pub t: F,
    /// The weights of the second and third corners.
    pub uv: Vec2<F>,
    /// It lies ahead of the origin, and the triangle is not edge-on.
    pub real: F::Mask,
}

/// The crossing of a triangle that [`straddles`] the ray.
///
/// The distance comes from the plane's equation, not from the sheared corners. Only errors along
/// the normal then matter, so a level floor as large as the scene is met exactly.
#[inline(always)]
pub fn crossing<F: Real>(
    [a, b, c]: &[Vec3<F>; 3],
    sheared: &[Vec3<F>; 3],
    space: &Space<F>,
) -> Crossing<F> {
    let normal = (*b - *a).accurate_cross(*c - *a);
    let to_corner = *a - space.origin;
    let height = normal.dot(to_corner);
    // An origin that rounding cannot tell from the plane is on it: a ray that leaves a small face
    // has cleared that face's error, but not that of a larger one in the same plane.
    let clear = height.abs().gt(normal.abs().dot(to_corner.abs()) * (0.5 * ROUNDING));
    let t = height / normal.dot(space.direction);

    // At grazing angles that distance is uncertain. Keeping it within the triangle's box keeps it
    // within every box above, so that the order of visits cannot decide which hit is first.
    let (low, high) = (a.min(*b).min(*c), a.max(*b).max(*c));
    // A ray that runs along a side of the box has to count as inside.
    let padding = (-low).max(high).max_component() * (0.25 * PADDING);
    let (low, high) =
        ((low - Vec3::all(padding)).to_array(), (high + Vec3::all(padding)).to_array());
    let mut boxed = t;
    for axis in 0..3 {
        let [near, far] = space.slab(axis, low[axis], high[axis]);
        boxed = boxed.clamp(near, far);
    }
    // It must also agree with the depths by which `straddles` culls.
    let ([u, v, w], [a, b, c]) = (areas(sheared), sheared);
    let boxed = boxed.clamp(a.z.min(b.z).min(c.z), a.z.max(b.z).max(c.z));
    let share = (u + v + w).recip();
    let real = clear & t.gt(0.0) & boxed.gt(0.0) & share.is_finite();
    Crossing { t: boxed, uv: Vec2::new(v, w) * share, real }
}

/// For each lane, the three vertices that an element of a leaf's `corners` names.
#[inline(always)]
pub fn corners<F: Real>(coordinates: &[[f32; FAN]; 3], numbers: F::Uint) -> [Vec3<F>; 3] {
    [
        vertex(coordinates, numbers),
        vertex(coordinates, numbers >> 4),
        vertex(coordinates, numbers >> 8),
    ]
}

#[inline(always)]
fn vertex<F: Real>([x, y, z]: &[[f32; FAN]; 3], number: F::Uint) -> Vec3<F> {
    Vec3::new(
        F::from_bits(number.lookup(cast_ref(x))),
        F::from_bits(number.lookup(cast_ref(y))),
        F::from_bits(number.lookup(cast_ref(z))),
    )
}
