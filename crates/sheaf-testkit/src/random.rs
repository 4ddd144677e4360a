//! Uniform numbers for tests.
//!
//! Invariant: a seed gives the same sequence on every platform.

use sheaf_math::hash::{combine, mix, unit_float};
use sheaf_math::{Vec2, Vec3, warp};

/// A seeded stream of independent numbers.
#[derive(Clone, Debug)]
pub struct Random {
    key: u32,
    count: u32,
}

impl Random {
    /// The stream with this seed.
    pub fn new(seed: u32) -> Self {
        Self { key: mix(seed), count: 0 }
    }

    /// A number from 0 up to but not including 1.
    pub fn uniform(&mut self) -> f32 {
        self.count = self.count.wrapping_add(1);
        unit_float(combine(self.key, mix(self.count)))
    }

    /// A point in the unit square, without its upper edges.
    pub fn point(&mut self) -> Vec2 {
        Vec2::new(self.uniform(), self.uniform())
    }

    /// A unit vector.
    pub fn direction(&mut self) -> Vec3 {
        warp::cap(self.point(), 2.0)
    }
}
