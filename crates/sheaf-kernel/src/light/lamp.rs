//! Point and spot lights.
//!
//! Invariant: they have no size, so only light sampling finds them.

use bytemuck::Zeroable;
use sheaf_math::{Affine, Real, Rgb, Vec3, record, select};

use super::{Draw, Sight, fall, versine};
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
    /// The distances between which a ray with a unit `direction` is in its cone. The first is not the
    /// lesser if it never is. A cone that is wider than a half space counts as everywhere.
    #[inline(always)]
    pub(super) fn span(&self, origin: Vec3<F>, direction: Vec3<F>) -> [F; 2] {
        let (offset, cosine, far) =
            (origin - self.position, self.outer.complement(), F::from(f32::INFINITY));
        let (height, climb, square) =
            (offset.dot(self.axis), direction.dot(self.axis), cosine.squared());
        let a = climb.squared() - square;
        let b = climb * height - square * offset.dot(direction);
        let c = height.squared() - square * offset.dot(offset);
        let (middle, half) = (-b / a, (b.squared() - a * c).max(0.0).sqrt() / a.abs());
        // The roots are those of a double cone, whose other half is dark.
        let across = select(
            climb.mul_add(middle, height).gt(0.0),
            [middle - half, middle + half],
            [far, far],
        );
        let along = select(climb.gt(0.0), [middle + half, far], [-far, middle - half]);
        select(cosine.gt(0.0) & half.is_finite(), select(a.lt(0.0), across, along), [-far, far])
    }
    /// Where `key` has it, in the lanes in which it `moves`.
    #[inline(always)]
    pub(super) fn at(self, key: &Affine<F>, moves: F::Mask) -> Self {
        select(moves, Self { position: key.translation, axis: key.z.normalized(), ..self }, self)
    }

    #[inline(always)]
    pub(super) fn draw(&self, from: Vec3<F>) -> Draw<F> {
        let sight = Sight::new(from, self.position);
        let off_axis = versine(-sight.direction, self.axis);
        let strength = fall(off_axis, self.inner, self.outer) / sight.distance_squared;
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
            ..Zeroable::zeroed()
        }
    }
}
