//! Where lights are sampled from.
//!
//! Invariant: all that the choice of a light knows of a point, beside its place, is in 28 bits. A scattered ray
//! carries those, so a light that it finds has the density that it would have been sampled with. (A ray that is
//! lifted off a coarse mesh starts a little way from that place, but never in a reference.)

use sheaf_math::{Real, Uint, Vec3, record, select};

/// The bits of an outlook that hold a normal.
const NORMAL: u32 = 10;

/// In place of a normal: light is taken from all sides.
pub const ALL_SIDES: u32 = (1 << NORMAL) - 1;

/// The ways of choosing. Each audience has the first two, at twice its number, and each greater number is a cache point's.
pub mod way {
    /// By power, wherever the point is.
    pub const FIXED: u32 = 0;
    /// Down the light tree.
    pub const TREE: u32 = 1;
    /// By the first cache point.
    pub const CACHED: u32 = 1 << 13;
}

record! {
    /// A point that takes light.
    pub struct Vantage<F> {
        /// Where it is.
        pub from: Vec3<F>,
        /// Its moment in the shutter.
        pub time: F,
        /// Its [`way`] of choosing, above its normal.
        pub outlook: F::Uint,
    }
}

/// A unit normal, folded onto an octahedron.
#[inline(always)]
pub fn facing<F: Real>(normal: Vec3<F>) -> F::Uint {
    folded(normal, NORMAL / 2)
}

/// A direction of any length, in two coordinates of so many `bits` each. The axes are exact.
#[inline(always)]
pub fn folded<F: Real>(normal: Vec3<F>, bits: u32) -> F::Uint {
    let steps = ((1 << (bits - 1)) - 1) as f32;
    let Vec3 { x, y, z } = normal * normal.abs().sum().recip();
    let [u, v] = select(
        z.lt(0.0),
        [y.abs().complement().times_sign(x), x.abs().complement().times_sign(y)],
        [x, y],
    );
    u.mul_add(steps, steps + 0.5).clamp(0.0, 2.0 * steps).to_int() << bits
        | v.mul_add(steps, steps + 0.5).clamp(0.0, 2.0 * steps).to_int()
}

/// The unit direction that has been [`folded`] into the lowest bits of a `word`.
#[inline(always)]
pub fn unfolded<F: Real>(word: F::Uint, bits: u32) -> Vec3<F> {
    let (steps, mask) = (F::from(((1 << (bits - 1)) - 1) as f32), (1 << bits) - 1);
    let (u, v) = (F::from_int(word >> bits & mask) - steps, F::from_int(word & mask) - steps);
    let z = steps - u.abs() - v.abs();
    let [x, y] = select(
        z.lt(0.0),
        [(steps - v.abs()).times_sign(u), (steps - u.abs()).times_sign(v)],
        [u, v],
    );
    Vec3::new(x, y, z).normalized()
}

impl<F: Real> Vantage<F> {
    /// One for which lights are chosen by their power alone.
    #[inline(always)]
    pub fn fixed(from: Vec3<F>, time: F) -> Self {
        Self { from, time, outlook: way::FIXED.into() }
    }

    /// The same, among the lights of an `audience`.
    #[inline(always)]
    pub fn fixed_for(from: Vec3<F>, time: F, audience: F::Uint) -> Self {
        Self::new(from, time, audience << 1, 0.into())
    }

    /// One with this [`way`], and a [`facing`] or [`ALL_SIDES`].
    #[inline(always)]
    pub fn new(from: Vec3<F>, time: F, way: F::Uint, facing: F::Uint) -> Self {
        Self { from, time, outlook: way << NORMAL | facing }
    }

    /// Its [`way`].
    #[inline(always)]
    pub fn way(&self) -> F::Uint {
        self.outlook >> NORMAL
    }

    /// Its unit normal, or zero if it takes light from all sides.
    #[inline(always)]
    pub fn normal(&self) -> Vec3<F> {
        select(
            (self.outlook & ALL_SIDES).equals(ALL_SIDES),
            Vec3::all(0.0),
            unfolded(self.outlook, NORMAL / 2),
        )
    }
}
