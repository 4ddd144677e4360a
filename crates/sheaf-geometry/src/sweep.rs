//! Boxes that move in straight lines while the shutter is open (Woop, Afra and Benthin 2017).
//!
//! Invariant: at every time from 0 to 1, what a sweep bounds lies in the blend of its two boxes.

use glam::{DAffine3, Vec3A};

use crate::bounds::{Bounds, PADDING};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sweep {
    pub start: Bounds,
    pub end: Bounds,
}

impl Sweep {
    pub const EMPTY: Self = Self::still(Bounds::EMPTY);

    pub const fn still(bounds: Bounds) -> Self {
        Self { start: bounds, end: bounds }
    }

    /// Around `count` boxes at even steps in time, and all blends of neighbours.
    pub fn around(count: usize, key: impl Fn(usize) -> Bounds) -> Self {
        let ends = Self { start: key(0), end: key(count - 1) };
        let (mut under, mut over) = (Vec3A::ZERO, Vec3A::ZERO);
        for step in 1..count - 1 {
            let (own, allowed) = (key(step), ends.at(step as f32 / (count - 1) as f32));
            (under, over) = (under.min(own.min - allowed.min), over.max(own.max - allowed.max));
        }
        let padding = ends.hull().reach() * PADDING;
        ends.map(|end| Bounds { min: end.min + under, max: end.max + over }.widened(padding))
    }

    pub fn moves(self) -> bool {
        self.start != self.end
    }

    pub fn at(self, time: f32) -> Bounds {
        if self.moves() { self.start.lerp(self.end, time) } else { self.start }
    }

    /// The box around it at all times.
    pub fn hull(self) -> Bounds {
        self.start.union(self.end)
    }

    pub fn union(self, other: Self) -> Self {
        Self { start: self.start.union(other.start), end: self.end.union(other.end) }
    }

    pub fn map(self, change: impl Fn(Bounds) -> Bounds) -> Self {
        let start = change(self.start);
        Self { start, end: if self.moves() { change(self.end) } else { start } }
    }

    /// Its image under a transform with these keys. Within a step a point follows a parabola, which
    /// stays among its three Bezier control points.
    pub fn carried(self, keys: &[DAffine3]) -> Self {
        let steps = keys.len() - 1;
        let image = |key: usize, own: usize| {
            let image = self.at(own as f32 / steps as f32).transformed(&keys[key]);
            // A ray is mapped by an inverse that is itself worked out in `f32`.
            image.widened(image.reach() * PADDING)
        };
        Self::around(2 * steps + 1, |control| match (control / 2, control % 2) {
            (step, 0) => image(step, step),
            (step, _) => image(step, step + 1).lerp(image(step + 1, step), 0.5),
        })
    }
}
