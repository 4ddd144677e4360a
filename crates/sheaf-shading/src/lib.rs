//! Materials, textures and lights, compiled for the kernels.
//!
//! Internal to Sheaf: this interface may change in any release.

mod art;
mod camera;
mod filter;
pub mod kd;
mod lights;
mod materials;
mod media;

pub use art::Art;
pub use camera::{Camera, framing_camera};
pub use lights::{CachePoints, Emitter, EmitterShape, Lights, Setting, Trial, widen};
pub use materials::{ImagePool, Materials, Run, Wanted, dressings};
pub use media::{Media, Stage, Volumes};
