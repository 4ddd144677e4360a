//! Materials, textures and lights, compiled for the kernels.
//!
//! Internal to Sheaf: this interface may change in any release.

mod camera;
mod filter;
mod lights;
mod materials;
mod media;

pub use camera::{Camera, framing_camera};
pub use lights::{Emitter, EmitterShape, Lights, Setting, widen};
pub use materials::{ImagePool, Materials, Wanted, dressings};
pub use media::{Media, Stage, Volumes};
