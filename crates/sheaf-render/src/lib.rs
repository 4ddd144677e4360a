//! A production path tracer.
//!
//! Load a [`Scene`], build a [`Render`] of it, and advance that by iterations. There is a whole
//! [`Picture`] after each. A [`Sequence`] does the same for the frames of an animation. A [`Monitor`]
//! saves checkpoints, which a render can [resume](Render::resume).
//!
//! ```no_run
//! use sheaf_render::{Options, Render, Scene};
//!
//! let scene = Scene::load(&["kitchen.pbrt"], &Options::new().spp(256).resolution(1920, 1080))?;
//! let mut render = Render::new(scene)?;
//! while render.try_iterate(|_| ())? {
//!     render.picture().write("kitchen.exr")?;
//! }
//! for diagnostic in render.diagnostics() {
//!     eprintln!("warning: {diagnostic}");
//! }
//! # Ok::<(), sheaf_render::Error>(())
//! ```
//!
//! This is Sheaf's only stable interface: no type of the other `sheaf-*` crates appears in it.

mod checkpoint;
mod error;
mod facts;
#[doc(hidden)]
pub mod farm;
mod frame;
mod monitor;
mod options;
mod picture;
mod render;
mod scene;
mod sequence;
mod statistics;

pub use error::{Diagnostic, Error};
pub use frame::Frame;
pub use monitor::Monitor;
pub use options::Options;
pub use picture::Picture;
pub use render::Render;
pub use scene::Scene;
pub use sequence::Sequence;
