//! Boxes, as their least and greatest corners.

use glam::{DAffine3, DVec3};

/// What can be done with the corners of a box.
pub trait Corners: Sized {
    /// The box around nothing.
    const EMPTY: Self;
    /// The box around both.
    fn union(self, other: Self) -> Self;
    /// What both hold.
    fn intersection(self, other: Self) -> Self;
    /// The box around its image.
    fn mapped(self, transform: &DAffine3) -> Self;
    /// The same, so much further out on each side.
    fn widened(self, by: DVec3) -> Self;
    /// Whether it has any volume.
    fn is_solid(&self) -> bool;
}

impl Corners for [DVec3; 2] {
    const EMPTY: Self = [DVec3::INFINITY, DVec3::NEG_INFINITY];

    fn union(self, other: Self) -> Self {
        [self[0].min(other[0]), self[1].max(other[1])]
    }

    fn intersection(self, other: Self) -> Self {
        [self[0].max(other[0]), self[1].min(other[1])]
    }

    fn mapped(self, transform: &DAffine3) -> Self {
        let [min, max] = self;
        let centre = transform.transform_point3((min + max) * 0.5);
        [centre; 2].widened(transform.matrix3.abs() * (max - min) * 0.5)
    }

    fn widened(self, by: DVec3) -> Self {
        [self[0] - by, self[1] + by]
    }

    fn is_solid(&self) -> bool {
        self[0].cmplt(self[1]).all()
    }
}
