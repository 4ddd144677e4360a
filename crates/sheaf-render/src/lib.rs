//! A production path tracer.
//!
//! Load a [`Scene`], build a [`Render`] of it, and advance that by iterations. There is a whole
//! [`Picture`] after each. A [`Sequence`] does the same for the frames of an animation. A [`Monitor`]
//! saves checkpoints, which a render can [resume](Render::resume).
//!
//! ```
//! use sheaf_render::{Options, Render, Scene};
//!
//! let options = Options::new().spp(32).resolution(32, 18).set("lights.key.exposure=1");
//! let scene = Scene::load(&["../../examples/notes/set.toml"], &options)?;
//! let (mut render, folder) = (Render::new(scene)?, tempfile::tempdir()?);
//! while render.try_iterate(|_| ())? {
//!     render.picture().write(folder.path().join("set.exr"))?;
//! }
//! for diagnostic in render.diagnostics() {
//!     eprintln!("warning: {diagnostic}");
//! }
//! assert_eq!((render.spp_done(), render.picture().size()), (32, [32, 18]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This is Sheaf's only stable interface: no type of the other `sheaf-*` crates appears in it.

mod checkpoint;
mod error;
mod facts;
#[doc(hidden)]
pub mod farm;
mod frame;
mod layer;
#[doc(hidden)]
pub mod live;
mod monitor;
mod options;
mod picture;
mod render;
mod scene;
mod sequence;
mod statistics;

pub use error::{Diagnostic, Error};
pub use frame::Frame;
pub use layer::Layer;
pub use monitor::Monitor;
pub use options::{Device, Options};
pub use picture::Picture;
pub use render::Render;
pub use scene::Scene;
pub use sequence::Sequence;
