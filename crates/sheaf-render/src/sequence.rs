//! The frames of an animation, one after another.
//!
//! Invariant: a frame has the same pixels as if it had been rendered alone, unless the scene has no
//! camera: then the one that frames the first is kept. Only a [`Frame`](crate::Frame) borrows from its neighbours.

use std::fmt;
use std::path::{Path, PathBuf};

use sheaf_import::Memory;

use crate::statistics::Moment;
use crate::{Error, Options, Render, Scene};

/// Renders frames in any order, and reads once the files that stay the same.
///
/// ```
/// use sheaf_render::{Options, Sequence};
///
/// let options = Options::new().resolution(32, 18).spp(1);
/// let mut sequence = Sequence::new(&["../../examples/notes/moving.toml"], &options);
/// let folder = tempfile::tempdir()?;
/// for frame in 1..=2 {
///     let scene = sequence.load(frame.into())?;
///     let render = sequence.build(scene)?;
///     while render.try_iterate(|_| ())? {}
///     render.write(folder.path().join(format!("shot.{frame:04}.exr")))?;
/// }
/// assert!(folder.path().join("shot.0002.exr").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Sequence {
    files: Vec<PathBuf>,
    options: Options,
    memory: [Memory; 2],
    /// The renders that it has built.
    built: u32,
    /// The scene, if nothing in it is animated.
    still: Option<Scene>,
    render: Option<Render>,
}

impl Sequence {
    /// Reads nothing yet. The files must not change while it is in use.
    pub fn new(files: &[impl AsRef<Path>], options: &Options) -> Self {
        let files = files.iter().map(|file| file.as_ref().to_owned()).collect();
        Self {
            files,
            options: options.clone(),
            memory: [(); 2].map(|()| Memory::for_sequence()),
            built: 0,
            still: None,
            render: None,
        }
    }

    /// The scene at `frame`. What an earlier frame has reported may not be reported again.
    ///
    /// # Errors
    ///
    /// As for [`Scene::load`].
    pub fn load(&mut self, frame: f64) -> Result<Scene, Error> {
        if let Some(still) = self.still.as_ref().filter(|_| frame.is_finite()) {
            return Ok(again(still, frame));
        }
        let scene = Scene::read(&self.files, &self.options.clone().frame(frame), &mut self.memory)?;
        self.still = scene.description.frame.is_none().then(|| again(&scene, frame));
        Ok(scene)
    }

    /// Ends the render that it built last, and builds one of `scene` from what that leaves.
    ///
    /// # Errors
    ///
    /// As for [`Render::new`].
    pub fn build(&mut self, mut scene: Scene) -> Result<&mut Render, Error> {
        // The frames that have been kept by now are part of the process, and need no room.
        scene
            .description
            .settings
            .denoising
            .frames_to_keep
            .iter_mut()
            .for_each(|frames| *frames -= self.built.min(2));
        self.built += 1;
        let earlier = self.render.take().map(|render| render.engine.into_leftovers());
        Ok(self.render.insert(Render::following(earlier.unwrap_or_default(), scene)?))
    }
}

/// A scene that is not animated, at another frame.
fn again(scene: &Scene, frame: f64) -> Scene {
    let mut description = scene.description.clone();
    description.settings.frame = Some(frame);
    Scene {
        facts: scene.facts.at(Some(frame)),
        description,
        moving: None,
        viewer: scene.viewer.clone(),
        diagnostics: Vec::new(),
        started: Moment::now(),
    }
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sequence").field("files", &self.files).finish_non_exhaustive()
    }
}
