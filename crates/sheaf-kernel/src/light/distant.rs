//! Distant lights, their halos, and domes of one colour, which are the widest of them.
//!
//! Invariant: within a cap of the sphere the density is in proportion to the radiance, and outside it both are zero.

use core::f32::consts::TAU;

use sheaf_math::{Frame, Mask, Real, Rgb, Uint, Vec2, Vec3, record, select, warp};

use super::dome::PARTS;
use super::{Draw, versine};
use crate::ray::NONE;

record! {
    /// A glowing cap of the sphere at infinity.
    pub struct Distant<F> {
        /// The unit direction to its centre.
        pub axis: Vec3<F>,
        /// `1 - cos` of its half angle, from 0 to 2.
        pub height: F,
        /// Its radiance on the axis or, if it has no height, its irradiance.
        pub radiance: Rgb<F>,
        /// Off the axis, that is divided by the square of one plus this times `1 - cos`.
        pub fall: F,
    }
}

/// The part of a dome of one colour that holds a unit direction.
#[inline(always)]
pub(super) fn part<F: Real>(direction: Vec3<F>) -> F::Uint {
    let at = (warp::sphere_to_square(direction) * F::from(PARTS as f32))
        .min(Vec2::all(PARTS as f32 - 1.0))
        .max(Vec2::all(0.0));
    at.y.to_int().times(PARTS).plus(at.x.to_int())
}

impl<F: Real> Distant<F> {
    /// The radiance and the density at this `1 - cos` from the axis.
    #[inline(always)]
    fn at(&self, drop: F) -> (Rgb<F>, F) {
        let strength = self.fall.mul_add(drop, 1.0).squared().recip();
        let density = strength * self.fall.mul_add(self.height, 1.0) / (self.height * TAU);
        (self.radiance * strength, select(self.height.gt(0.0), density, F::one()))
    }

    /// A direction in it or, unless that is [`NONE`], in a `part` of it.
    #[inline(always)]
    pub(super) fn draw(&self, u: Vec2<F>, part: F::Uint) -> Draw<F> {
        let (mut local, is_part) = (warp::cap(u, self.height), !part.equals(NONE));
        let mut drop = F::zero();
        if self.fall.gt(0.0).any() {
            drop = u.x * self.height / (self.fall * self.height).mul_add(u.x.complement(), 1.0);
            let ((sin, cos), across) = (
                sheaf_math::transcendental::sin_cos_turns(u.y),
                (drop * (F::from(2.0) - drop)).safe_sqrt(),
            );
            local = select(
                self.fall.gt(0.0),
                Vec3::new(across * cos, across * sin, drop.complement()),
                local,
            );
        }
        let mut direction = Frame::about(self.axis).to_world(local);
        if is_part.any() {
            let cell =
                Vec2::new(F::from_int(part & (PARTS - 1)), F::from_int(part >> PARTS.ilog2()));
            direction = select(
                is_part,
                warp::square_to_sphere((cell + u) * F::from((PARTS as f32).recip())),
                direction,
            );
        }
        let (radiance, density) = self.at(drop);
        Draw::infinite(direction, radiance, density)
    }

    /// The radiance and density along a unit direction.
    #[inline(always)]
    pub(super) fn look(&self, direction: Vec3<F>) -> (Rgb<F>, F) {
        let drop = versine(direction, self.axis);
        let ((radiance, density), inside) = (self.at(drop), drop.le(self.height));
        (select(inside, radiance, Rgb::all(0.0)), select(inside, density, F::zero()))
    }
}
