//! What a lighter multiplies a light by: its shaping, and its shares for the camera and the lobes.
//!
//! Invariant: these depend only on the direction in which light leaves and on what receives it, so
//! both ways of finding a light apply the same factor, and densities are not affected.

use core::f32::consts::{PI, TAU};

use sheaf_math::transcendental::{atan2, pow};
use sheaf_math::{Frame, Lanes, Mask, Real, Rgb, Uint, Vec2, Vec3, record, select};

use super::{fall, versine};

record! {
    /// The controls of a light.
    pub struct Controls<F> {
        /// The factors for the camera, for diffuse lobes and for specular ones.
        pub shares: [F; 3],
        /// Its own axes. It shines along -Z.
        pub frame: Frame<F>,
        /// Where it starts to fall, and where it reaches zero: in radians from the axis or, if
        /// `by_cosine` is not zero, as one less the cosine.
        pub cone: [F; 2],
        /// See `cone`.
        pub by_cosine: F::Uint,
        /// The power of the cosine that fades white into `focus_tint`.
        pub focus: F,
        /// The colour off the axis.
        pub focus_tint: Rgb<F>,
        /// Where its profile starts among all factors.
        pub first_factor: F::Uint,
        /// The profile's columns and rows; zero without one.
        pub profile: Vec2<F>,
    }
}

impl<F: Real> Controls<F> {
    /// What multiplies the light that leaves along a unit direction.
    #[inline(always)]
    pub fn shaping(&self, factors: &[f32], direction: Vec3<F>) -> Rgb<F> {
        let local = self.frame.to_local(direction);
        let angle = atan2(local.x.mul_add(local.x, local.y * local.y).sqrt(), -local.z);
        let off_axis = select(self.by_cosine.equals(0), angle, versine(direction, -self.frame.z));
        let mut strength = fall(off_axis, self.cone[0], self.cone[1]);
        let measured = self.profile.x.gt(0.0);
        if measured.any() {
            let turns = atan2(local.y, local.x) * TAU.recip();
            let at = Vec2::new(angle * PI.recip(), turns - turns.floor());
            strength = select(measured, strength * self.measured(factors, at), strength);
        }
        let white = select(self.focus.gt(0.0), pow(local.z.abs(), self.focus), F::one());
        self.focus_tint.lerp(Rgb::all(1.0), white) * strength
    }

    #[inline(always)]
    fn measured(&self, factors: &[f32], at: Vec2<F>) -> F {
        let last = self.profile - F::one();
        let at = at * last;
        let cell = Vec2::new(at.x.floor(), at.y.floor()).min(last - F::one()).max(Vec2::all(0.0));
        let (share, columns) = (at - cell, self.profile.x.to_int());
        let below = cell.y.to_int().times(columns).plus(cell.x.to_int()).plus(self.first_factor);
        let mut rows = [F::zero(); 2];
        for (row, first) in rows.iter_mut().zip([below, below.plus(columns)]) {
            *row = F::gather(factors, first).lerp(Lanes::gather(factors, first.plus(1)), share.x);
        }
        rows[0].lerp(rows[1], share.y)
    }
}
