//! A ray in one object's space, with what its box and triangle tests precompute.

use sheaf_math::{Real, Vec3};

use crate::bounds::PADDING;

#[derive(Clone, Copy, Default)]
pub struct Space {
    pub origin: [f32; 3],
    pub direction: [f32; 3],
    /// The direction's reciprocal.
    pub slope: [f32; 3],
    /// A plane at `x` is met at `x * slope + bias`: early for a box's near sides, late for its far.
    pub near_bias: [f32; 3],
    pub far_bias: [f32; 3],
    /// For each axis, the row of a node's sides that the ray meets first.
    pub near_rows: [u8; 3],
    /// The axes, with the direction's longest last.
    pub axes: [u8; 3],
    /// The origin, along `axes`.
    pub turned_origin: [f32; 3],
    /// What turns the direction, along `axes`, into `(0, 0, 1)`.
    pub shear: [f32; 3],
}

impl Space {
    /// Derives everything else from `origin` and `direction`.
    #[inline(always)]
    pub fn prepare(&mut self) {
        let (origin, direction) = (self.origin, self.direction);
        let size = Vec3::from(direction).abs();
        let padding = Vec3::from(origin).abs().max_component() * PADDING;
        // A direction that is exactly along a side would make its distance 0 times infinity.
        let least = size.max_component() * 1e-12;
        for axis in 0..3 {
            let along = direction[axis];
            let slope = 1.0 / Real::max(along.abs(), least).copysign(along);
            let (centre, margin) = (-origin[axis] * slope, padding * slope.abs());
            self.slope[axis] = slope;
            (self.near_bias[axis], self.far_bias[axis]) = (centre - margin, centre + margin);
            self.near_rows[axis] = 2 * axis as u8 + u8::from(along.is_sign_negative());
        }
        let choice =
            usize::from(size.y > size.x) | usize::from(size.z > Real::max(size.x, size.y)) << 1;
        self.axes = [[1, 2, 0], [2, 0, 1], [0, 1, 2], [0, 1, 2]][choice];
        let [x, y, z] = self.axes();
        self.turned_origin = [origin[x], origin[y], origin[z]];
        let depth = self.slope[z];
        self.shear = [-direction[x] * depth, -direction[y] * depth, depth];
    }

    #[inline(always)]
    pub fn axes(&self) -> [usize; 3] {
        let [x, y, z] = self.axes;
        [usize::from(x).min(2), usize::from(y).min(2), usize::from(z).min(2)]
    }

    /// A point, given along `axes`, in the frame in which the ray is the positive z axis.
    #[inline(always)]
    pub fn sheared<F: Real>(&self, [x, y, z]: [F; 3]) -> [F; 3] {
        let ([ox, oy, oz], [sx, sy, sz]) = (self.turned_origin, self.shear);
        let z = z - oz;
        [z.mul_add(sx, x - ox), z.mul_add(sy, y - oy), z * sz]
    }
}
