//! Tessellation, BVHs, entry points and traversal.
//!
//! Internal to Sheaf: this interface may change in any release.

mod subdivide;

pub use subdivide::loop_subdivide;
