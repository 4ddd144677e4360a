//! The least and the greatest of some quantity in each cell of a lattice.

use std::ops::RangeInclusive;

use glam::{I64Vec3, UVec3};
use serde::{Deserialize, Serialize};

/// A least and a greatest value.
pub type Range = [f32; 2];

/// The range of no values.
pub const NO_RANGE: Range = [f32::INFINITY, f32::NEG_INFINITY];

/// The range of the values of both.
pub fn join(a: Range, b: Range) -> Range {
    [a[0].min(b[0]), a[1].max(b[1])]
}

/// A range for each cell, with z varying fastest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lattice {
    size: [u32; 3],
    pub ranges: Vec<Range>,
}

/// The points from `low` to `high`, both included, with z varying fastest.
pub fn points(low: I64Vec3, high: I64Vec3) -> impl Iterator<Item = I64Vec3> {
    let plane = move |x| {
        (low.y..=high.y).flat_map(move |y| (low.z..=high.z).map(move |z| I64Vec3::new(x, y, z)))
    };
    (low.x..=high.x).flat_map(plane)
}

/// The cells of a lattice of this size, in order.
pub fn cells(size: UVec3) -> impl Iterator<Item = UVec3> {
    points(I64Vec3::ZERO, size.as_i64vec3() - 1).map(|at| at.as_uvec3())
}

impl Lattice {
    pub fn new(size: UVec3, ranges: Vec<Range>) -> Self {
        assert_eq!(ranges.len(), size.element_product() as usize);
        Self { size: size.into(), ranges }
    }

    pub fn filled(size: UVec3, range: Range) -> Self {
        Self::new(size, vec![range; size.element_product() as usize])
    }

    pub fn size(&self) -> UVec3 {
        self.size.into()
    }

    /// Where a cell is in [`Self::ranges`].
    pub fn index(&self, at: UVec3) -> usize {
        ((at.x * self.size[1] + at.y) * self.size[2] + at.z) as usize
    }

    /// The range of it all.
    pub fn range(&self) -> Range {
        self.ranges.iter().copied().fold(NO_RANGE, join)
    }

    /// A lattice of another `size`. Along each axis, `covers` gives the cells of this one that a
    /// cell of that one takes in. Those past the edge have the range `outside`.
    pub fn resampled(
        &self,
        size: UVec3,
        outside: Range,
        covers: impl Fn(usize, u32) -> RangeInclusive<i64>,
    ) -> Self {
        let along = |from: &Self, axis: usize| {
            let (mut to, last) = (from.size(), i64::from(from.size[axis]) - 1);
            to[axis] = size[axis];
            let range = |mut at: UVec3| {
                let (start, end) = covers(axis, at[axis]).into_inner();
                let edge = if start < 0 || end > last { outside } else { NO_RANGE };
                (start.max(0)..=end.min(last)).fold(edge, |range, step| {
                    at[axis] = step as u32;
                    join(range, from.ranges[from.index(at)])
                })
            };
            Self::new(to, cells(to).map(range).collect())
        };
        // The axes that shrink go first, so that no step is larger than both ends.
        let mut axes = [0, 1, 2];
        axes.sort_by_key(|&axis| size[axis] > self.size[axis]);
        along(&along(&along(self, axes[0]), axes[1]), axes[2])
    }
}
