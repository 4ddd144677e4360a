//! SIMD lanes, vectors, transcendentals and samplers.
//!
//! Invariant: every function here gives a lane the same bits at every width and on every device.
//! Only correctly rounded operations are used, and a multiply is fused with an add only where
//! [`Real::mul_add`] is written.
//!
//! Internal to Sheaf: this interface may change in any release.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(core_float_math))]

// Stable `core` lacks `sqrt`, `mul_add` and `floor`, and cannot ask what the processor has.
#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

mod function;
pub mod hash;
mod lanes;
mod measure;
pub mod sampler;
pub mod spline;
pub mod transcendental;
mod vector;
pub mod warp;

#[doc(hidden)]
pub use bytemuck;
pub use function::Math;
pub use lanes::{Isa, Lanes, MAX_WIDTH, Mask, Real, Task, Uint, select};
pub use measure::{AreaPdf, SolidAnglePdf};
pub use vector::{Affine, Frame, Rgb, Vec2, Vec3, channels};
