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
mod fetch;
mod group;
mod library;
mod packer;
mod page;
mod residency;
mod reuse;
mod subdivide;
mod sweep;
mod traverse;
mod varyings;
mod world;

pub use fetch::Emitting;
pub use library::Library;
pub use residency::Residency;
pub use reuse::Pages;
pub use traverse::{Counters, Tracer};
pub use world::{Placing, World};
