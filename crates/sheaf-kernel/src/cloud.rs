//! Point clouds, as hashed grids (Teschner et al. 2003).
//!
//! Invariant: positions are in cells, and a look-up reaches half a cell, so it meets eight cells.
//! Those lie in eight different buckets, so no point counts twice. A lane visits its own points in
//! their stored order, whatever the other lanes do.

use sheaf_math::{Lanes, Mask, Real, Uint, Vec3, hash, record, select};

/// How far a look-up reaches, in cells.
pub const REACH: f32 = 0.5;
/// Cells further from the origin than this are one with the last.
const FURTHEST: f32 = (1 << 30) as f32;

record! {
    /// One point, or several that have been merged.
    pub struct Point<F> {
        /// Its place, in cells.
        pub position: Vec3<F>,
        /// How many points it stands for.
        pub mass: F,
        /// Its attribute.
        pub value: Vec3<F>,
    }
}

/// The point clouds of a scene, each sorted for one radius.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Clouds<'a> {
    /// For each grid, its first bucket, and one less than their number: a power of two, from 8 up.
    pub grids: &'a [[u32; 2]],
    /// For each bucket, its first point and one past its last.
    pub buckets: &'a [[u32; 2]],
    /// The points, bucket by bucket.
    pub points: &'a [Point],
}

crate::view!(Clouds { grids, buckets, points });

/// The cell that holds `position`.
#[inline(always)]
pub fn cell<F: Real>(position: Vec3<F>) -> [F::Uint; 3] {
    let [x, y, z] = position.to_array();
    [whole(x), whole(y), whole(z)]
}

#[inline(always)]
fn whole<F: Real>(coordinate: F) -> F::Uint {
    coordinate.clamp(-FURTHEST, FURTHEST).floor().to_int()
}

/// The bucket of a cell, from 0 to `last`. Its low bits are those of the coordinates.
#[inline(always)]
pub fn bucket<U: Uint>([x, y, z]: [U; 3], last: U) -> U {
    let scattered = hash::combine(hash::combine(hash::mix(x), y), z);
    let one = U::from(1);
    (scattered << 3 | (z & one) << 2 | (y & one) << 1 | x & one) & last
}

impl Clouds<'_> {
    /// The weighted mean of the values within [`REACH`] of `at`, or zero, and then the sum of the
    /// weights. Each is `(1 - (distance / REACH)^2)^2`: the biweight kernel (Silverman 1986).
    #[inline(always)]
    pub fn look_up<F: Real>(&self, grid: F::Uint, at: Vec3<F>, active: F::Mask) -> [F; 4] {
        let [first, last] = <[F::Uint; 2]>::gather(self.grids, grid);
        let [x, y, z] = cell(at - Vec3::all(F::from(REACH)));
        let (mut sum, mut total) = (Vec3::all(F::zero()), F::zero());
        for corner in 0..8u32 {
            let cell = [x.plus(corner & 1), y.plus(corner >> 1 & 1), z.plus(corner >> 2)];
            let [mut next, end] =
                <[F::Uint; 2]>::gather(self.buckets, first.plus(bucket(cell, last)));
            let mut waiting = active & next.below(end);
            while waiting.any() {
                let point = Point::<F>::gather(self.points, next);
                let offset = point.position - at;
                let closeness = offset.dot(offset).mul_add(-1.0 / (REACH * REACH), 1.0);
                let (is_near, weight) =
                    (waiting & closeness.gt(0.0), closeness.squared() * point.mass);
                sum = select(is_near, point.value.mul_add(weight, sum), sum);
                total = select(is_near, total + weight, total);
                next = next.plus(1);
                waiting &= next.below(end);
            }
        }
        let divisor = select(total.gt(0.0), total, F::one());
        [sum.x / divisor, sum.y / divisor, sum.z / divisor, total]
    }
}
