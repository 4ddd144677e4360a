//! Point and spot lights.
//!
//! Invariant: they have no size, so only light sampling finds them.

use bytemuck::Zeroable;
use sheaf_math::{Real, Rgb, Vec3, record, select};

use super::{Draw, Sight, versine};
use crate::surface::SurfacePoint;

record! {
    /// A point that shines within a cone.
    pub struct Lamp<F> {
        /// Where it is.
        pub position: Vec3<F>,
        /// Its radiant intensity on the axis.
        pub intensity: Rgb<F>,
        /// The unit axis along which it shines.
        pub axis: Vec3<F>,
        /// `1 - cos` of the angle from the axis at which it starts to fall; 2 for a point light.
        pub inner: F,
        /// The same for the angle at which it reaches zero; no less than `inner`.
        pub outer: F,
    }
}

impl<F: Real> Lamp<F> {
    #[inline(always)]
    pub(super) fn draw(&self, from: Vec3<F>) -> Draw<F> {
        let sight = Sight::new(from, self.position);
        let off_axis = versine(-sight.direction, self.axis);
        let ramp = ((self.outer - off_axis) / (self.outer - self.inner)).clamp(0.0, 1.0);
        let smooth = ramp.squared() * ramp.mul_add(-2.0, 3.0);
        let strength = select(off_axis.le(self.inner), F::one(), smooth) / sight.distance_squared;
        let (position, normal) = (self.position, self.axis);
        Draw {
            direction: sight.direction,
            density: select(strength.gt(0.0) & strength.is_finite(), F::one(), F::zero()),
            radiance: self.intensity * strength,
            point: SurfacePoint {
                position,
                geometric_normal: normal,
                normal,
                ..Zeroable::zeroed()
            },
            material: 0.into(),
        }
    }
}
