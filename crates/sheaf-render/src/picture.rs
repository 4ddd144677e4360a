//! Rendered pixels.
//!
//! Invariant: a picture is a copy, which later iterations leave alone.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::ThreadPool;

use sheaf_film::{Format, Stamp};
use sheaf_scene::{Output, Outputs};

use crate::Error;

/// The rendered region of a frame.
#[derive(Clone, Debug)]
pub struct Picture {
    pub(crate) inner: sheaf_film::Picture,
    pub(crate) viewer: sheaf_film::Viewer,
    pub(crate) stamp: Stamp,
    /// The render's threads, which compress it.
    pub(crate) pool: Arc<ThreadPool>,
    /// Why its last iteration was not finished.
    pub(crate) failure: Option<Error>,
}

impl Picture {
    /// Width and height, in pixels: those of the crop, if there is one, or else with any overscan.
    pub fn size(&self) -> [u32; 2] {
        self.inner.size()
    }

    /// Linear RGBA in the working space (by default, Rec. 709), premultiplied, in rows from the top.
    /// Where the camera sees no object, alpha is 0 and the colour is the dome's.
    pub fn pixels(&self) -> &[[f32; 4]] {
        &self.inner.pixels
    }

    /// Writes an `.exr` (linear, with alpha) or a `.png` (through the view, opaque), replacing any
    /// file at `path` in one step. It has no layers: [`Render::write`](crate::Render::write) adds those.
    ///
    /// # Errors
    ///
    /// If `path` has another extension, or cannot be written; or if an iteration has failed.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let path = path.as_ref();
        self.pool
            .install(|| self.inner.write_stamped(path, &self.viewer, &self.stamp, None))
            .map_err(Error)
    }
}

/// Where the deep colour and the deep matte of an image at `path` go, if these `outputs` have them and that is an EXR.
pub(crate) fn deep_files(path: &Path, outputs: &Outputs) -> [Option<PathBuf>; 2] {
    let is_exr = Format::of(path) == Ok(Format::Exr);
    [(Output::Deep, "deep.exr"), (Output::DeepMattes, "mattes.exr")].map(|(output, ending)| {
        (is_exr && outputs.has(output)).then(|| path.with_extension(ending))
    })
}
