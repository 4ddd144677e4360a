//! A render's layers, as arrays.
//!
//! Invariant: they have the names and the numbers that its EXR would have, but for any loss in storing them.

use sheaf_film::{Sheet, Sheets};
use sheaf_scene::{Compression, Outputs};

use crate::{Error, Render};

/// The picture, or one of the outputs that its scene asks for.
#[derive(Clone, Debug)]
pub struct Layer(Sheet);

impl Layer {
    /// What an EXR calls it. The picture is `rgba`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The names of its channels, such as `R`, `G` and `B`.
    pub fn channels(&self) -> &[String] {
        &self.0.channels
    }

    /// Its width and its height.
    pub fn size(&self) -> [u32; 2] {
        self.0.size.map(|side| side as u32)
    }

    /// Each channel of each pixel, in rows from the top.
    pub fn values(&self) -> &[f32] {
        &self.0.numbers
    }
}

impl Render {
    /// The picture so far, and then its other flat layers. They pass through a temporary file.
    ///
    /// ```
    /// # use sheaf_render::{Options, Render, Scene};
    /// let options = Options::new().resolution(32, 18).spp(1).set("outputs.layers=['depth']");
    /// let mut render = Render::new(Scene::load(&["../../examples/notes/set.toml"], &options)?)?;
    /// while render.try_iterate(|_| ())? {}
    ///
    /// let layers = render.layers()?;
    /// let depth = layers.iter().find(|layer| layer.name() == "depth").expect("it was asked for");
    /// assert_eq!((depth.channels(), depth.values().len()), (&["Z".to_owned()][..], 32 * 18));
    /// assert_eq!(layers[0].values(), render.picture().pixels().as_flattened());
    /// # Ok::<(), sheaf_render::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If an iteration has failed, or there is no room for that file.
    pub fn layers(&self) -> Result<Vec<Layer>, Error> {
        let folder = tempfile::tempdir().map_err(|cause| {
            Error(sheaf_scene::Error::at(std::env::temp_dir().display(), cause))
        })?;
        let (path, mut picture) = (folder.path().join("layers.exr"), self.picture());
        picture.stamp.outputs = Outputs {
            is_half: false,
            is_multipart: true,
            compression: Compression::None,
            ..picture.stamp.outputs
        };
        self.write_picture(picture, &path)?;
        Ok(Sheets::read(&path).map_err(Error)?.all.into_iter().map(Layer).collect())
    }
}
