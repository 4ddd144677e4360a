//! Rendered pixels.
//!
//! Invariant: a picture is a copy, which later iterations leave alone.

use std::path::Path;
use std::sync::Arc;

use rayon::ThreadPool;

use crate::Error;

/// The rendered region of a frame.
#[derive(Clone, Debug)]
pub struct Picture {
    pub(crate) inner: sheaf_film::Picture,
    pub(crate) viewer: sheaf_film::Viewer,
    /// The render's threads, which compress it.
    pub(crate) pool: Arc<ThreadPool>,
    /// Why its last iteration was not finished.
    pub(crate) failure: Option<Error>,
}

impl Picture {
    /// Width and height, in pixels: those of the crop, if there is one.
    pub fn size(&self) -> [u32; 2] {
        self.inner.size()
    }

    /// Linear RGBA in the working space (by default, Rec. 709), premultiplied, in rows from the top.
    /// Where the camera sees no object, alpha is 0 and the colour is the dome's.
    pub fn pixels(&self) -> &[[f32; 4]] {
        &self.inner.pixels
    }

    /// Writes an `.exr` (linear, with alpha) or a `.png` (through the view, opaque), replacing any
    /// file at `path` in one step.
    ///
    /// # Errors
    ///
    /// If `path` has another extension, or cannot be written; or if an iteration has failed.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let path = path.as_ref();
        self.pool.install(|| self.inner.write_with(path, &self.viewer)).map_err(Error)
    }
}
