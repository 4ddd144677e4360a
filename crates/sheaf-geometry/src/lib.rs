//! Tessellation, BVHs, entry points and traversal.
//!
//! A [`Library`] holds every shape and group of a scene, each with a BVH in its own space. Placing
//! the scene's objects over it gives a [`World`], through which a [`Tracer`] sends rays.
//!
//! Internal to Sheaf: this interface may change in any release.

mod arena;
mod bounds;
mod bvh;
mod entry_points;
mod group;
mod library;
mod page;
mod residency;
mod subdivide;
mod traverse;
mod world;

pub use library::Library;
pub use residency::Residency;
pub use traverse::{Counters, Tracer};
pub use world::{Emitting, Placing, World};
