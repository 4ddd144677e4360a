//! A ray in one object's space, with what its box and triangle tests precompute.

use sheaf_math::{Real, Uint, Vec3, record, select};

use crate::records::PADDING;

record! {
    /// A ray, ready for those tests.
    pub struct Space<F> {
        /// Where it starts.
        pub origin: Vec3<F>,
        /// Which way it goes.
        pub direction: Vec3<F>,
        /// The direction's reciprocal.
        pub slope: [F; 3],
        /// A plane at `x` is met at `x * slope + bias`: early for near sides, late for far ones.
        pub near_bias: [F; 3],
        /// See `near_bias`.
        pub far_bias: [F; 3],
        /// The axis along which the direction is longest.
        pub depth_axis: F::Uint,
        /// The origin, turned so that this axis is last.
        pub turned_origin: [F; 3],
        /// What takes the turned direction to `(0, 0, 1)`.
        pub shear: [F; 3],
    }
}

impl<F: Real> Space<F> {
    /// That of a ray.
    #[inline(always)]
    pub fn new(origin: Vec3<F>, direction: Vec3<F>) -> Self {
        let size = direction.abs();
        // A direction that is exactly along a side would make its distance 0 times infinity.
        let floored = size.max(Vec3::all(size.max_component() * 1e-12));
        let steepness = Vec3::all(1.0) / floored;
        let slope = Vec3::new(
            steepness.x.times_sign(direction.x),
            steepness.y.times_sign(direction.y),
            steepness.z.times_sign(direction.z),
        );
        let centre = -origin * slope;
        let margin = steepness * (origin.abs().max_component() * PADDING);
        let first_two = select(size.y.gt(size.x), 1.into(), F::Uint::from(0));
        let depth_axis = select(size.z.gt(size.x.max(size.y)), 2.into(), first_two);
        let ([x, y, _], [_, _, depth]) = (turned(direction, depth_axis), turned(slope, depth_axis));
        Self {
            origin,
            direction,
            slope: slope.to_array(),
            near_bias: (centre - margin).to_array(),
            far_bias: (centre + margin).to_array(),
            depth_axis,
            turned_origin: turned(origin, depth_axis),
            shear: [-x * depth, -y * depth, depth],
        }
    }

    /// When the ray enters and leaves the range from `low` to `high` of one axis, at the widest.
    #[inline(always)]
    pub fn slab(&self, axis: usize, low: F, high: F) -> [F; 2] {
        let slope = self.slope[axis];
        let [first, last] = select(slope.lt(0.0), [high, low], [low, high]);
        [first.mul_add(slope, self.near_bias[axis]), last.mul_add(slope, self.far_bias[axis])]
    }

    /// A point in the frame in which the ray is the positive z axis.
    #[inline(always)]
    pub fn sheared(&self, point: Vec3<F>) -> Vec3<F> {
        shear(turned(point, self.depth_axis), self.turned_origin, self.shear)
    }
}

/// The components that follow `last`, cyclically, and then its own.
#[inline(always)]
fn turned<F: Real>(v: Vec3<F>, last: F::Uint) -> [F; 3] {
    let later = select(last.equals(1), [v.z, v.x, v.y], [v.x, v.y, v.z]);
    select(last.equals(0), [v.y, v.z, v.x], later)
}

/// [`Space::sheared`], for a point that is already turned.
#[inline(always)]
pub fn shear<F: Real>([x, y, z]: [F; 3], origin: [F; 3], [sx, sy, sz]: [F; 3]) -> Vec3<F> {
    let z = z - origin[2];
    Vec3::new(z.mul_add(sx, x - origin[0]), z.mul_add(sy, y - origin[1]), z * sz)
}
