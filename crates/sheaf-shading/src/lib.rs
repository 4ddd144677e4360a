//! Materials, textures and lights, compiled for the kernels.
//!
//! Internal to Sheaf: this interface may change in any release.

mod camera;
mod filter;

pub use camera::{Camera, framing_camera};

mod materials;

pub use materials::Materials;
