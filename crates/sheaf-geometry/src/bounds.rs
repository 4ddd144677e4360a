//! Axis-aligned boxes.

use glam::{DAffine3, DVec3, Vec3A};
use sheaf_scene::Corners;
pub use sheaf_trace::records::PADDING;

/// The largest coordinate whose cube, which the triangle test forms, stays finite.
pub const REACH: f32 = 1e12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: Vec3A,
    pub max: Vec3A,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    pub fn point(point: impl Into<Vec3A>) -> Self {
        let point = point.into();
        Self { min: point, max: point }
    }

    pub fn of_corners([min, max]: [[f32; 3]; 2]) -> Self {
        Self { min: min.into(), max: max.into() }
    }

    pub fn around(points: impl IntoIterator<Item = [f32; 3]>) -> Self {
        points.into_iter().map(Self::point).fold(Self::EMPTY, Self::union)
    }

    pub fn corners(self) -> [[f32; 3]; 2] {
        [self.min.into(), self.max.into()]
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn intersection(self, other: Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.min(other.max) }
    }

    pub fn lerp(self, other: Self, share: f32) -> Self {
        Self { min: self.min.lerp(other.min, share), max: self.max.lerp(other.max, share) }
    }

    pub fn is_empty(self) -> bool {
        self.min.cmpgt(self.max).any()
    }

    pub fn centre(self) -> Vec3A {
        (self.min + self.max) * 0.5
    }

    /// Half the surface area, to which the chance that a ray meets the box is proportional.
    pub fn area(self) -> f32 {
        let size = (self.max - self.min).max(Vec3A::ZERO);
        size.dot(Vec3A::new(size.y, size.z, size.x))
    }

    /// The magnitude of the largest coordinate.
    pub fn reach(self) -> f32 {
        self.min.abs().max(self.max.abs()).max_element()
    }

    pub fn widened(self, by: f32) -> Self {
        Self { min: self.min - by, max: self.max + by }
    }

    /// The corners of the box around this one's image.
    pub fn mapped(self, transform: &DAffine3) -> [DVec3; 2] {
        [self.min.as_dvec3(), self.max.as_dvec3()].mapped(transform)
    }

    /// [`Self::mapped`], widened for the rounding of rays that are mapped the other way.
    pub fn transformed(self, transform: &DAffine3) -> Self {
        self.through(core::iter::once(transform))
    }

    /// The same for a series of transforms, innermost first, each of which rounds rays again.
    pub fn through<'a>(self, transforms: impl Iterator<Item = &'a DAffine3>) -> Self {
        let (mut whole, mut reach) = (DAffine3::IDENTITY, DVec3::splat(self.reach().into()));
        let mut padding = 0.0;
        for transform in transforms {
            whole = *transform * whole;
            reach = transform.matrix3.abs() * reach + transform.translation.abs();
            reach = DVec3::splat(reach.max_element());
            padding += PADDING;
        }
        let [min, max] = self.mapped(&whole);
        Self { min: min.as_vec3a(), max: max.as_vec3a() }.widened(reach.x as f32 * padding)
    }
}

/// The point that something with these corners is stored relative to: zero, except along axes on
/// which it lies so far out that `f32` rays would lose its detail. There, subtracting is exact.
pub fn pivot([min, max]: [DVec3; 2]) -> DVec3 {
    let centre = ((min + max) * 0.5).as_vec3().as_dvec3();
    let far = centre.abs().cmpgt(DVec3::splat(64.0 * (max - min).max_element()));
    DVec3::select(far & centre.is_finite_mask(), centre, DVec3::ZERO)
}
