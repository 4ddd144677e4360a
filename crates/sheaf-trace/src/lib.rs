//! What rays read of geometry, the steps that they take through it, and the way back from a hit.
//!
//! Invariant: every device reads the same records by the same arithmetic, and so finds the same hits.
//!
//! Internal to Sheaf: this interface may change in any release.

#![no_std]

#[cfg(not(target_arch = "nvptx64"))]
extern crate alloc;
#[cfg(test)]
extern crate std;

pub mod attributes;
pub mod bundle;
mod fetch;
mod geometry;
pub mod normals;
pub mod records;
pub mod tile;
mod varyings;
pub mod walk;

pub use fetch::widened;
pub use geometry::{EMPTY, Form, Geometry, Label, PART, Placement, Primvar, Shape};
pub use varyings::{ALONG, Varyings, Wanted};
