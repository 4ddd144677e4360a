//! A point on a ray, among boxes.
//!
//! Invariant: the point is nudged ahead along each axis by more than the rounding of a distance to
//! a face. So at the distance at which it leaves a box it is outside, even if it only grazes it.

use sheaf_math::{Real, Vec3, select};

/// A point on a ray.
#[derive(Clone, Copy)]
pub(super) struct Line<F: Real> {
    origin: Vec3<F>,
    inverse: Vec3<F>,
    t: F,
    /// The nudged point.
    pub at: Vec3<F>,
}

impl<F: Real> Line<F> {
    #[inline(always)]
    pub fn new([origin, direction]: [Vec3<F>; 2], t: F) -> Self {
        let point = direction.mul_add(t, origin);
        let nudge =
            (point.abs() + origin.abs()).mul_add(F::from(4.0 * f32::EPSILON), Vec3::all(1e-20));
        let steep = signed(direction.abs().max(Vec3::all(1e-20)), direction);
        Self { origin, inverse: Vec3::all(1.0) / steep, t, at: point + signed(nudge, direction) }
    }

    #[inline(always)]
    pub fn is_in(&self, [low, high]: [Vec3<F>; 2]) -> F::Mask {
        let Vec3 { x, y, z } = self.at;
        low.x.le(x) & low.y.le(y) & low.z.le(z) & x.lt(high.x) & y.lt(high.y) & z.lt(high.z)
    }

    /// The distances at which the whole line enters a box and leaves it.
    #[inline(always)]
    pub fn span(&self, [low, high]: [Vec3<F>; 2]) -> [F; 2] {
        let (a, b) = ((low - self.origin) * self.inverse, (high - self.origin) * self.inverse);
        let far = a.max(b);
        [a.min(b).max_component(), far.x.min(far.y).min(far.z)]
    }

    /// The distance at which it enters a box that it is outside, which is infinite if it never does.
    #[inline(always)]
    pub fn entry(&self, corners: [Vec3<F>; 2]) -> F {
        let [near, far] = self.span(corners);
        select(near.gt(self.t) & near.lt(far), near, f32::INFINITY.into())
    }
}

#[inline(always)]
fn signed<F: Real>(size: Vec3<F>, sign: Vec3<F>) -> Vec3<F> {
    Vec3::new(size.x.times_sign(sign.x), size.y.times_sign(sign.y), size.z.times_sign(sign.z))
}
