//! Pixel sums, image files and image comparison.
//!
//! A contribution becomes an integer through a [`FixedPoint`], joins the [`TileSums`] of its work
//! unit, and reaches the [`Film`] when that unit completes. The film develops into a [`Picture`].
//!
//! Internal to Sheaf: this interface may change in any release.

mod compare;
mod cryptomatte;
mod deep;
mod file;
mod film;

mod flat;
mod layers;
mod names;
mod openexr;
mod picture;
pub mod records;
mod rendered;
mod sheets;
mod sightings;
mod stamp;
mod view;

pub use compare::{Comparison, Difference, compare};
pub use deep::{DeepMatte, write_colour as write_deep_colour, write_mattes as write_deep_mattes};
pub use file::{abandon_writes, check_writable, sweep, write_atomically, write_keeping};
pub use film::{Film, Samples, Tile, TileSums};
pub use flat::Extras;
pub use layers::{Layers, cells, describe};
pub use picture::{Format, Picture};
pub use rendered::Rendered;
pub use sheaf_kernel::cells::{Cells, FEATURE_QUANTA, STRATA, TILE, TILE_PIXELS};
pub use sheaf_kernel::fixed::{Fault, FixedPoint, quantize_alpha};
pub use sheets::{PICTURE, Sheet, Sheets};
pub use sightings::{Sighting, Sightings, Thing};
pub use stamp::Stamp;
pub use view::Viewer;
