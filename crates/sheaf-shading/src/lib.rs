//! Materials, textures and lights, compiled for the kernels.
//!
//! Internal to Sheaf: this interface may change in any release.

mod camera;
mod filter;
mod lights;
mod materials;

pub use camera::{Camera, framing_camera};
pub use lights::{Emitter, EmitterShape, Lights, Setting, widen};
pub use materials::{ImagePool, Materials, Wanted, dressings};
