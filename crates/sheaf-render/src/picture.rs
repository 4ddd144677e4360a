//! Rendered pixels.
//!
//! Invariant: a picture is a copy, which later iterations leave alone.

use std::path::Path;

use crate::Error;

/// The rendered region of a frame.
#[derive(Clone, Debug)]
pub struct Picture(pub(crate) sheaf_film::Picture);

impl Picture {
    /// Width and height, in pixels: those of the crop, if there is one.
    pub fn size(&self) -> [u32; 2] {
        self.0.size()
    }

    /// Linear Rec. 709 RGBA, premultiplied, in rows from the top. Where the camera sees no object,
    /// alpha is 0 and the colour is the dome's.
    pub fn pixels(&self) -> &[[f32; 4]] {
        &self.0.pixels
    }

    /// Writes an `.exr` (linear, with alpha) or a `.png` (sRGB, opaque), replacing any file at `path`
    /// in one step.
    ///
    /// # Errors
    ///
    /// If `path` has another extension, or cannot be written.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.0.write(path.as_ref()).map_err(Error)
    }
}
