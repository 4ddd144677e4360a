//! Closures: the scattering models, and the sum of them that a surface is.
//!
//! Invariant: light is radiance, followed from the camera. A model works in a frame whose +Z is on
//! the viewer's side, so only solid glass can tell a surface's front from its back.

mod bsdf;
mod coat;
mod coated_conductor;
mod coated_diffuse;
mod conductor;
mod description;
mod dielectric;
mod diffuse;
pub mod fresnel;
mod ggx;
mod grid;
mod hair;
pub mod layers;
mod open_pbr;
mod part;
mod quadrature;
mod scattering;
mod site;
mod subsurface;
mod tables;
#[cfg(test)]
mod tests;
mod window;

pub use bsdf::Bsdf;
pub use description::{Closure, Coat, Fibre, MAX_CLOSURES, Model, Register};
pub use part::Part;
pub use scattering::{Lobes, Response, Scatter};
pub use site::Site;
pub use subsurface::{Subsurface, method};
pub use tables::{Needs, Tables};
pub use window::{Boundary, Window};
