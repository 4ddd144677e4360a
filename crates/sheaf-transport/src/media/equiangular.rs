//! The place on a ray at which to sample a light, whether or not the ray collides there.
//!
//! In thin media collisions are rare, and rarer still near a lamp, where most light is scattered. So
//! one more place is chosen: evenly in the angle that the lamp sees (Kulla and Fajardo 2012), or
//! evenly in distance for a light at infinity.
//!
//! Invariant: that place counts only if the ray gets there, just as a collision does. Transmittance
//! therefore cancels from the weights that share the light between the two.

use sheaf_kernel::light::LightSample;
use sheaf_math::transcendental::{atan2, sin_cos};
use sheaf_math::{Real, Vec3, record, select};

record! {
    /// A density over distance: one over `base + growth (t - centre)^2`.
    pub struct Aim<F> {
        base: F,
        growth: F,
        centre: F,
        /// The distances outside which it is zero.
        span: [F; 2],
 /// The place that was drawn from it.
        pub place: F,
    }
}

impl<F: Real> Aim<F> {
    /// No place, and no density anywhere.
    #[inline(always)]
    pub fn none() -> Self {
        let never = F::from(f32::INFINITY);
        Self { base: never, growth: F::zero(), centre: F::zero(), span: [never; 2], place: never }
    }

    /// For the part of a ray from `start` to `end`, and a light that has been chosen.
    #[inline(always)]
    pub fn new(
        [origin, direction]: [Vec3<F>; 2],
        [start, end]: [F; 2],
        light: &LightSample<F>,
        u: F,
    ) -> Self {
        let (offset, length) = (light.point.position - origin, end - start);
        let even = Self {
            base: length,
            growth: F::zero(),
            centre: F::zero(),
            span: [start, end],
            place: length.mul_add(u, start).min(end),
        };
        let centre = offset.dot(direction);
        let miss = direction.cross(offset).length().max(centre.abs() * 1e-4);
        let (first, last) = (start - centre, (end - centre).min(miss * 1e12));
        let angle = atan2(miss * (last - first), first.mul_add(last, miss.squared()));
        // The tangent of a sum, so that the place is measured from the start and keeps its precision.
        let (sin, cos) = sin_cos(angle * u);
        let along = first.mul_add(first, miss.squared()) * sin / miss.mul_add(cos, -first * sin);
        let aimed = Self {
            base: angle * miss,
            growth: angle / miss,
            centre,
            span: [start, end],
            place: (start + along.max(0.0)).min(end),
        };
        let is_aimed =
            !light.infinite & aimed.base.gt(0.0) & (aimed.base + aimed.growth).is_finite();
        let aim = select(is_aimed, aimed, select(length.is_finite(), even, Self::none()));
        select(start.lt(end), aim, Self::none())
    }

    /// One over the density at `t`.
    #[inline(always)]
    pub fn spacing(&self, t: F) -> F {
        let spacing = (t - self.centre).squared().mul_add(self.growth, self.base);
        select(t.ge(self.span[0]) & t.le(self.span[1]), spacing, f32::INFINITY.into())
    }

    /// The share of the light at `t` that goes to a place drawn from this, and not to collisions at
    /// this `rate`, by the power heuristic.
    #[inline(always)]
    pub fn share(&self, t: F, rate: F) -> F {
        ((self.spacing(t) * rate).squared() + 1.0).recip().max(0.0)
    }
}
