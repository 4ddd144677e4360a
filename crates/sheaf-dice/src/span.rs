//! Boxes.

use glam::Vec3;

/// A box along the axes.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub low: Vec3,
    pub high: Vec3,
}

impl Span {
    pub const EMPTY: Self = Self { low: Vec3::INFINITY, high: Vec3::NEG_INFINITY };

    pub fn around(middle: Vec3, half: Vec3) -> Self {
        Self { low: middle - half, high: middle + half }
    }

    pub fn of(points: impl IntoIterator<Item = Vec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, |span, low| span.union(Self { low, high: low }))
    }

    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Holds every sum of a point of each.
    pub fn plus(self, other: Self) -> Self {
        Self { low: self.low + other.low, high: self.high + other.high }
    }

    pub fn times(self, factor: f32) -> Self {
        Self::of([self.low * factor, self.high * factor])
    }

    pub fn middle(self) -> Vec3 {
        0.5 * self.low + 0.5 * self.high
    }

    pub fn half(self) -> Vec3 {
        0.5 * self.high - 0.5 * self.low
    }

    /// The greatest magnitude along each axis.
    pub fn magnitude(self) -> Vec3 {
        self.low.abs().max(self.high.abs())
    }

    /// Holds the direction of each of its points. Those no longer than `noise` may have any.
    pub fn directions(self, noise: f32) -> Self {
        let shortest = self.low.max(-self.high).max(Vec3::ZERO).length();
        let longest = self.magnitude().length();
        if !(shortest > noise.max(1e-15) && longest.is_finite()) {
            return Self::around(Vec3::ZERO, Vec3::ONE);
        }
        let unit = self.times(1.0 / shortest).union(self.times(1.0 / longest));
        Self { low: (unit.low - 1e-3).max(-Vec3::ONE), high: (unit.high + 1e-3).min(Vec3::ONE) }
    }
}
