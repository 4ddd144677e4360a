//! Loading.
//!
//! Invariant: a [`Scene`] has valid settings, and every file that it names has been found.

use std::fmt;
use std::path::{Path, PathBuf};

use sheaf_film::Viewer;
use sheaf_import::{Memory, Request};
use sheaf_scene::{Diagnostics, Output};

use crate::facts::Facts;
use crate::statistics::Moment;
use crate::{Diagnostic, Error, Options};

/// A scene's description. Its meshes and images are read by [`Render::new`](crate::Render::new).
pub struct Scene {
    pub(crate) description: sheaf_scene::Scene,
    /// The same from the frame before to the frame after, if it is animated and its motion is wanted.
    pub(crate) moving: Option<sheaf_scene::Scene>,
    pub(crate) viewer: Viewer,
    pub(crate) facts: Facts,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) started: Moment,
}

impl Scene {
    /// Reads `files` into one scene, the later overriding the earlier, and applies `options`.
    ///
    /// # Errors
    ///
    /// If a file is missing or malformed, or a setting is unknown or out of range.
    pub fn load(files: &[impl AsRef<Path>], options: &Options) -> Result<Self, Error> {
        let files: Vec<_> = files.iter().map(|file| file.as_ref().to_owned()).collect();
        Self::read(&files, options, &mut Default::default())
    }

    /// The names of the passes that the shot files among `files` ask for, in order. No other file is read.
    ///
    /// # Errors
    ///
    /// If one of those is missing or malformed.
    pub fn passes(files: &[impl AsRef<Path>], options: &Options) -> Result<Vec<String>, Error> {
        let files: Vec<_> = files.iter().map(|file| file.as_ref().to_owned()).collect();
        let all = sheaf_import::passes(&files, &options.overrides).map_err(Error)?;
        Ok(all.into_iter().filter(|(_, is_enabled)| *is_enabled).map(|(name, _)| name).collect())
    }

    /// There is a memory for the scene, and one for its motion.
    pub(crate) fn read(
        files: &[PathBuf],
        options: &Options,
        [memory, of_motion]: &mut [Memory; 2],
    ) -> Result<Self, Error> {
        let (started, log) = (Moment::now(), Diagnostics::default());
        if options.frame.is_some_and(|frame| !frame.is_finite()) {
            return Err(Error(sheaf_scene::Error::usage("frame", "expected a finite number")));
        }
        let request = Request {
            frame: options.frame,
            camera: options.camera.clone(),
            pass: options.pass.clone(),
            memory: options.memory,
            is_interactive: options.is_interactive,
            moves: options.moves.clone(),
            ..Request::default()
        };
        let load = |request, memory, log| {
            let mut scene =
                sheaf_import::load_frame(files, &options.overrides, request, memory, log)?;
            options.apply(&mut scene.settings);
            scene.settings.validate()?;
            overscan(&mut scene, log);
            scene.settings.validate().map(|()| scene)
        };
        let mut description = load(request.clone(), memory, &log).map_err(Error)?;
        if let (Some(frame), Some([first, last])) = (description.frame, description.frame_range)
            && !(first.floor()..=last.ceil()).contains(&frame)
        {
            log.warn(
                "frame",
                format!("it is outside the animation, which runs from {first} to {last}"),
            );
        }
        let (settings, unheard) = (&description.settings, Diagnostics::default());
        let facts = if options.is_interactive {
            Facts::default()
        } else {
            Facts::new(&description, files, options)
        };
        let is_followed = description.frame.is_some()
            && settings.part.is_none()
            && !options.is_interactive
            && (settings.denoising.frames_to_keep.is_some()
                || settings.outputs.has(Output::Features));
        let request = Request { shutter: Some([-1.0, 1.0]), keeps_shutter: true, ..request };
        let moving =
            is_followed.then(|| load(request, of_motion, &unheard)).transpose().map_err(Error)?;
        let viewer = Viewer::new(settings.working_space, &settings.view, &log).map_err(Error)?;
        description.files.extend_from_slice(viewer.files());
        Ok(Self {
            description,
            moving,
            viewer,
            facts,
            diagnostics: Diagnostic::take_all(&log),
            started,
        })
    }

    /// The files that the scene is made of: those given to [`Scene::load`], and all that they name.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.description.files.iter().map(AsRef::as_ref)
    }

    /// The name that the scene's files give to its image, if they give one.
    pub fn output(&self) -> Option<&Path> {
        self.description.settings.output.as_deref()
    }

    /// The files that [`Render::write`](crate::Render::write) makes for an image at `path`, beginning with that.
    pub fn written(&self, path: impl AsRef<Path>) -> Vec<PathBuf> {
        let deep = crate::picture::deep_files(path.as_ref(), &self.description.settings.outputs);
        [path.as_ref().to_owned()].into_iter().chain(deep.into_iter().flatten()).collect()
    }

    /// The frame that it shows, if one was asked for or it is animated.
    pub fn frame(&self) -> Option<f64> {
        self.description.settings.frame
    }

    /// The first and last frame of its animation, if its files give them.
    pub fn frame_range(&self) -> Option<[f64; 2]> {
        self.description.frame_range
    }

    /// The names that [`Options::camera`] can choose among.
    pub fn cameras(&self) -> impl Iterator<Item = &str> {
        self.description.cameras.iter().map(String::as_str)
    }

    /// What loading ignored, approximated or repaired.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

/// Widens the frame of a `scene` by its overscan. Files take that off again.
fn overscan(scene: &mut sheaf_scene::Scene, log: &Diagnostics) {
    let settings = &mut scene.settings;
    if settings.outputs.overscan > 0 && scene.camera.is_none() {
        log.warn("outputs.overscan", "there is no camera, so there is no overscan");
        settings.outputs.overscan = 0;
    }
    let margin @ 1.. = settings.outputs.overscan else { return };
    scene
        .camera
        .iter_mut()
        .chain(&mut settings.dicing.camera)
        .for_each(|camera| camera.overscan(settings.resolution, margin));
    settings.resolution = settings.resolution.map(|side| side + 2 * margin);
    settings.crop = settings.crop.map(|crop| crop.map(|edge| edge + margin));
}

impl fmt::Debug for Scene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scene").field("files", &self.description.files).finish_non_exhaustive()
    }
}
