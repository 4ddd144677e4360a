//! A finished frame, kept to be denoised with its neighbours.

use std::fmt;
use std::path::Path;

use sheaf_film::{Format, Rendered};
use sheaf_scene::{Error, Result};

use crate::Picture;

/// The features and the motion of a finished frame, which [`Render::rewrite`](crate::Render::rewrite) takes. It holds
/// about 150 bytes a pixel.
pub struct Frame {
    pub(crate) inner: sheaf_denoise::Frame,
    pub(crate) noisy: Picture,
}

impl Frame {
    pub(crate) fn rewrite(
        &self,
        neighbours: [Option<&Self>; 2],
        at_once: usize,
        path: &Path,
    ) -> Result<()> {
        if neighbours
            .iter()
            .flatten()
            .any(|other| other.noisy.inner.region != self.noisy.inner.region)
        {
            return Err(Error::at(path.display(), "a neighbouring frame has another size"));
        }
        let mut picture = self.noisy.inner.clone();
        self.inner.denoise(
            neighbours.map(|frame| frame.map(|frame| &frame.inner)),
            at_once,
            &mut picture.pixels,
        );
        if Format::of(path)? == Format::Png {
            return picture.write_stamped(path, &self.noisy.viewer, &self.noisy.stamp, None);
        }
        let mut file = Rendered::read(path)?;
        file.replace(&picture.pixels)?;
        file.write(path)
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frame").field("size", &self.inner.size).finish_non_exhaustive()
    }
}
