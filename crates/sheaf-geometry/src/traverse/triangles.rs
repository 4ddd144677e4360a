//! The triangle test (after Woop, Benthin and Wald 2013): a quick filter over a whole leaf, then an
//! exact decision for the few triangles that pass.
//!
//! Invariant: it is watertight. A vertex is sheared to the same place for every triangle that uses
//! it, and the side of an edge that the ray passes on is then decided exactly.

use bytemuck::cast_ref;
use glam::{DVec2, Vec3};
use sheaf_math::{Mask, Real, Uint, Vec2};

use super::space::Space;
use crate::arena::{FAN, Leaf};
use crate::bounds::PADDING;

/// A bit for each triangle that the ray may hit before `t_max`.
#[inline(always)]
pub fn candidates<F: Real>(leaf: &Leaf, space: &Space, t_max: f32) -> u32 {
    let [x, y, z] = space.axes();
    let [x, y, z] = [&leaf.coordinates[x], &leaf.coordinates[y], &leaf.coordinates[z]];
    let mut sheared = [[0.0; FAN]; 3];
    for at in (0..FAN).step_by(F::WIDTH) {
        let vertices = space.sheared([F::load(&x[at..]), F::load(&y[at..]), F::load(&z[at..])]);
        for axis in 0..3 {
            vertices[axis].store(&mut sheared[axis][at..]);
        }
    }
    let mut found = 0;
    for at in (0..FAN).step_by(F::WIDTH) {
        if F::WIDTH < FAN && leaf.occupied >> at == 0 {
            break;
        }
        let corners = F::Uint::widen_u16(&leaf.corners[at..]);
        let [ax, ay, az] = vertex::<F>(&sheared, corners);
        let [bx, by, bz] = vertex::<F>(&sheared, corners >> 4);
        let [cx, cy, cz] = vertex::<F>(&sheared, corners >> 8);
        // Unfused, each has the exact sign or is zero, so no true hit fails.
        let (u, v, w) = (bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx);
        let inside = u.min(v).min(w).ge(0.0) | u.max(v).max(w).le(0.0);
        let reached = az.max(bz).max(cz).ge(0.0) & az.min(bz).min(cz).le(t_max * (1.0 + PADDING));
        found |= (inside & reached).bits() << at;
    }
    found & leaf.occupied
}

#[inline(always)]
fn vertex<F: Real>([x, y, z]: &[[f32; FAN]; 3], number: F::Uint) -> [F; 3] {
    [
        F::from_bits(number.lookup(cast_ref(x))),
        F::from_bits(number.lookup(cast_ref(y))),
        F::from_bits(number.lookup(cast_ref(z))),
    ]
}

/// Where the ray's line crosses a triangle, and the weights of the second and third corners there.
///
/// The distance comes from the triangle's plane in `f64`. Its error is then far below that of the
/// ray's origin, even on a triangle as large as the scene.
#[inline(always)]
pub fn crossing(leaf: &Leaf, slot: usize, space: &Space) -> Option<(f32, Vec2)> {
    let ([x, y, z], corners) = (space.axes(), leaf.triangle(slot));
    let mut flat = [DVec2::ZERO; 3];
    for (flat, corner) in flat.iter_mut().zip(&corners) {
        let [x, y, _] = space.sheared([corner[x], corner[y], corner[z]]);
        *flat = DVec2::new(x.into(), y.into());
    }
    let [a, b, c] = flat;
    let (u, v, w) = (b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
    let sum = u + v + w;
    if (u * sum < 0.0) | (v * sum < 0.0) | (w * sum < 0.0) | (sum == 0.0) {
        return None;
    }
    let wide = |point: [f32; 3]| Vec3::from(point).as_dvec3();
    let (a, b, c) = (wide(corners[0]), wide(corners[1]), wide(corners[2]));
    let normal = (b - a).cross(c - a);
    let t = normal.dot(a - wide(space.origin)) / normal.dot(wide(space.direction));
    let share = sum.recip();
    Some((t as f32, Vec2::new((v * share) as f32, (w * share) as f32)))
}
