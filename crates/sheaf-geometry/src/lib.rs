//! Tessellation, BVHs, entry points and traversal.
//!
//! A [`Library`] outlines every shape and group of a scene, each in its own space. Placing the
//! scene's objects over it gives a [`World`], through which a [`Tracer`] sends rays. A shape is made
//! of parts, which are expanded when rays reach them; and a part of pages, which the store reads
//! when rays wait for them.
//!
//! Internal to Sheaf: this interface may change in any release.

mod bounds;

mod bvh;
mod clearing;
mod emitters;
mod entry_points;
mod export;

mod group;
mod inventory;
mod library;
mod names;
mod needs;
mod page;
mod paging;
mod parts;

mod shape;
mod shelving;
mod subdivide;
mod sweep;
mod tables;
mod traverse;
mod upper;

mod world;

pub use clearing::{Slab, Sounder};
pub use emitters::Emitting;
pub use inventory::Item;
pub use library::{Library, Workshop};
pub use needs::{OBJECT_BYTES, foreseen_bytes, linking_bytes};
pub use paging::Awaited;
pub use parts::Size;
pub use sheaf_trace::walk::Counters;
pub use traverse::Tracer;
pub use world::{Placing, World};
