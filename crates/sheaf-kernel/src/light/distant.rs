//! Distant lights, and domes of one colour, which are the widest of them.
//!
//! Invariant: radiance and density are constant over a cap of the sphere, and zero outside it.

use core::f32::consts::TAU;

use sheaf_math::{Frame, Real, Rgb, Vec2, Vec3, record, select, warp};

use super::{Draw, versine};

record! {
    /// A glowing cap of the sphere at infinity.
    pub struct Distant<F> {
        /// The unit direction to its centre.
        pub axis: Vec3<F>,
        /// `1 - cos` of its half angle, from 0 to 2.
        pub height: F,
        /// Its radiance or, if it has no height, its irradiance.
        pub radiance: Rgb<F>,
    }
}

impl<F: Real> Distant<F> {
    #[inline(always)]
    fn density(&self) -> F {
        select(self.height.gt(0.0), (self.height * TAU).recip(), F::one())
    }

    #[inline(always)]
    pub(super) fn draw(&self, u: Vec2<F>) -> Draw<F> {
        let direction = Frame::about(self.axis).to_world(warp::cap(u, self.height));
        Draw::infinite(direction, self.radiance, self.density())
    }

    /// The radiance and density along a unit direction.
    #[inline(always)]
    pub(super) fn look(&self, direction: Vec3<F>) -> (Rgb<F>, F) {
        let inside = versine(direction, self.axis).le(self.height);
        (select(inside, self.radiance, Rgb::all(0.0)), select(inside, self.density(), F::zero()))
    }
}
