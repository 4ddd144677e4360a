//! One ray's steps through the world. The caller says which ray takes which step when.
//!
//! Invariant: a ray's hit is the first in the total order of hits, so the order of its steps cannot change it.

mod alone;
mod space;
mod stack;
mod strands;
mod triangles;
mod tubes;
mod walker;

pub use alone::{trace_alone, untraced};
pub use space::Space;
pub use stack::Room;
pub use triangles::{Crossing, corners, crossing, straddles};
pub use tubes::{Candidate, Piercing};
pub use walker::{Frontier, Outside, Walker};

/// The work that traversal has done. Unlike hits, it depends on scheduling.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    /// Nodes tested by single rays.
    pub nodes: u64,
    /// Leaves tested.
    pub leaves: u64,
    /// Entries into an object's space.
    pub entries: u64,
    /// Rays that crossed the top level in a cone.
    pub cone_rays: u64,
    /// Segments of curves that passed the filter of their cell.
    pub segments: u64,
    /// Those of them that were split into several links.
    pub split_segments: u64,
}
