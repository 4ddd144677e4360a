//! Media: their coefficients, the bounds on those along a ray, and their phase functions.
//!
//! Invariant: what is found at a distance along a ray depends on the ray and that distance alone,
//! and not on how it was reached. So a walk can be suspended at any step, and give the same bits.

mod coefficients;
mod grid;
mod line;
mod phase;
mod survey;
#[cfg(test)]
mod tests;

use sheaf_math::{Affine, Lanes, Mask, Real, Rgb, Uint, Vec3, record};

pub use coefficients::Site;
pub use grid::{BRICK_WORDS, Field, NODE_SIDE, PAGE_BRICKS};
pub use phase::Phase;
pub use survey::{Cell, Course, Part, Stretch};

use crate::motion::Track;

/// The bits of [`Medium::flags`] and [`Volume::flags`]. The lowest three are the kinds of ray that
/// see a volume.
pub mod flag {
    /// A medium that is the same throughout. Only its scattering is tracked: what it absorbs and
    /// emits has a closed form.
    pub const UNIFORM: u32 = 1 << 3;
    /// A uniform medium that absorbs or emits.
    pub const ABSORBS: u32 = 1 << 4;
    /// A uniform medium that goes on for ever if nothing ends it.
    pub const ENDLESS: u32 = 1 << 5;
    /// Any other medium that emits.
    pub const EMITS: u32 = 1 << 6;
    /// Density multiplies its emission.
    pub const BY_DENSITY: u32 = 1 << 7;
    /// Its extinction, its albedo, or its emission has a program.
    pub const PROGRAMS: [u32; 3] = [1 << 8, 1 << 9, 1 << 10];
    /// A volume that follows its [`Contents::track`](super::Contents::track).
    pub const MOVES: u32 = 1 << 11;
    /// A volume that has a velocity.
    pub const DRIFTS: u32 = 1 << 12;
}

/// In [`Region::count`]: no surface passes through the region.
pub const CLEAR: u32 = 1 << 31;
/// In [`Split::children`]: the rest is the number of a region, and not of a split.
pub const REGION: u32 = 1 << 31;

record! {
    /// What tracking needs of a medium at every step.
    pub struct Medium<F> {
        /// Its extinction, over the quantity that a [`Cell`] bounds.
        pub tint: Rgb<F>,
        /// The share of that which is scattering; zero if a program gives it.
        pub albedo: Rgb<F>,
        /// The mean cosine of its phase function, or zero if that is less.
        pub forwardness: F,
        /// See [`flag`].
        pub flags: F::Uint,
        /// The quantity that cells bound is this, times the density, times any program's extinction.
        pub scale: F,
    }
}

record! {
    /// What few media have.
    pub struct Detail<F> {
        /// The absorption of a uniform medium.
        pub absorption: Rgb<F>,
        /// Its emission, unless a program gives that.
        pub emission: Rgb<F>,
        /// The programs of its extinction, albedo and emission.
        pub programs: [F::Uint; 3],
        /// Where the constants of each start.
        pub constants: [F::Uint; 3],
    }
}

record! {
    /// A box of a medium, with an octree over it. Its own space is that of its cells.
    pub struct Volume<F> {
        /// From the anchor's space to its own, unless it moves.
        pub to_cells: Affine<F>,
        /// Its corners, at which no coordinate is negative.
        pub corners: [Vec3<F>; 2],
        /// How far apart neighbours along x and y are in [`Media::cells`].
        pub strides: [F::Uint; 2],
        /// Where it starts there.
        pub first_cell: F::Uint,
        /// Its medium; and in the upper half, any medium that a ray has to be in to see it.
        pub media: F::Uint,
        /// See [`flag`].
        pub flags: F::Uint,
        /// The field of its density, or [`NONE`](crate::ray::NONE).
        pub density: F::Uint,
    }
}

record! {
    /// What few volumes have.
    pub struct Contents<F> {
        /// Its part of [`Media::maps`], each from its own space to the anchor's.
        pub track: Track<F>,
        /// The field of its velocity.
        pub velocity: F::Uint,
        /// The map from a velocity to the cells that it crosses while the shutter is open.
        pub drift: F::Uint,
        /// The time in the shutter of its grids.
        pub moment: F,
        /// The first of the fields that its medium's programs read as varyings.
        pub first_field: F::Uint,
        /// How many there are.
        pub fields: F::Uint,
    }
}

record! {
    /// A leaf of the k-d tree over the volumes.
    pub struct Region<F> {
        /// Its corners.
        pub corners: [Vec3<F>; 2],
        /// Where its volumes start in [`Media::members`].
        pub first: F::Uint,
        /// How many it has, and [`CLEAR`].
        pub count: F::Uint,
    }
}

record! {
    /// An inner node of that tree.
    pub struct Split<F> {
        /// The axis that it cuts.
        pub axis: F::Uint,
        /// Where.
        pub place: F,
        /// What lies below that, and what lies from there on. See [`REGION`].
        pub children: [F::Uint; 2],
    }
}

/// A scene's media, as flat tables.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Media<'a> {
    /// The vacuum, and then each medium; empty if there are none.
    pub media: &'a [Medium],
    /// One for each of those.
    pub details: &'a [Detail],
    /// The same.
    pub phases: &'a [Phase],
    /// The volumes, counting every instance.
    pub volumes: &'a [Volume],
    /// One for each of those.
    pub contents: &'a [Contents],
    /// Their octrees, flattened: each cell of the finest level holds the [`Cell`] of its leaf.
    pub cells: &'a [u32],
    /// What the contents refer to.
    pub maps: &'a [Affine],
    /// Their grids.
    pub fields: &'a [Field],
    /// The tables that lead from a voxel to its brick.
    pub bricks: &'a [u32],
    /// The corners of the box around the volumes.
    pub corners: [[f32; 3]; 2],
    /// The k-d tree that divides it, root first; empty if it is one region.
    pub splits: &'a [Split],
    /// The leaves, with the likeliest first; empty if there are no volumes.
    pub regions: &'a [Region],
    /// Their volumes.
    pub members: &'a [u32],
    /// The medium that stands for the open air, or zero.
    pub air: u32,
    /// How many times its bound a program's extinction may be.
    pub excess: f32,
}

crate::view!(Media {
    media, details, phases, volumes, contents, cells, maps, fields, bricks, splits, regions,
    members; corners, air, excess
});

/// `table[index]` in the `active` lanes, which usually want one record.
#[inline(always)]
fn fetch<T: Lanes>(
    table: &[T::Plain],
    index: <T::Real as Real>::Uint,
    active: <T::Real as Real>::Mask,
) -> T {
    let first = index.lane(active.bits().trailing_zeros() as usize);
    match table.get(first as usize) {
        Some(&record) if !(active & !index.equals(first)).any() => T::splat(record),
        _ => T::gather(table, index),
    }
}
