//! A narrow lobe with a long tail, like that of rough glass: GGX's slopes, on the plane that touches the
//! sphere at its axis.
//!
//! Invariant: it covers the whole hemisphere about its axis.

use core::f32::consts::FRAC_1_PI;

use sheaf_math::transcendental::sin_cos_turns;
use sheaf_math::{Frame, Real, Vec2, Vec3};

/// A point of the plane, for a lobe of unit width.
#[inline(always)]
pub(crate) fn offset<F: Real>(u: Vec2<F>) -> Vec2<F> {
    let (sin, cos) = sin_cos_turns(u.y);
    Vec2::new(cos, sin) * (u.x / u.x.complement()).sqrt()
}

/// The density of an `offset` in that plane, for a lobe of this `width`.
#[inline(always)]
pub(crate) fn planar_density<F: Real>(offset: Vec2<F>, width: F) -> F {
    (width / width.mul_add(width, offset.dot(offset))).squared() * FRAC_1_PI
}

/// A lobe on the sphere.
pub(crate) struct Spray<F: Real> {
    pub axis: Vec3<F>,
    pub width: F,
}

impl<F: Real> Spray<F> {
    #[inline(always)]
    pub fn sample(&self, u: Vec2<F>) -> Vec3<F> {
        let Vec2 { x, y } = offset(u) * self.width;
        Frame::about(self.axis).to_world(Vec3::new(x, y, F::one())).normalized()
    }

    /// The density of a unit direction, per steradian.
    #[inline(always)]
    pub fn density(&self, direction: Vec3<F>) -> F {
        let (cosine, across) = (direction.dot(self.axis).max(0.0), direction.cross(self.axis));
        (self.width / (self.width * cosine).mul_add(self.width * cosine, across.dot(across)))
            .squared()
            * cosine
            * FRAC_1_PI
    }
}
