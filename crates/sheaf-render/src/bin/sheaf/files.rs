//! The files of one frame of one pass.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use sheaf_import::file::{has_frame, numbered};
use sheaf_render::Scene;
use sheaf_render::farm::{self, Receipt};

use crate::arguments::{Export, Keeping, RenderArguments};
use crate::{Result, outputs, warn};

#[derive(Clone)]
pub struct Files {
    pub image: PathBuf,
    pub stats: Option<PathBuf>,
    /// Or the file of a part.
    pub checkpoint: Option<PathBuf>,
    pub exports: Vec<(farm::Export, PathBuf)>,
    /// All that the finished frame has, but for its checkpoint.
    results: Vec<PathBuf>,
    receipt: Receipt,
    keeps_samples: bool,
    /// No other frame writes the same statistics.
    has_own_stats: bool,
}

/// The name of the image, before a pass and a frame are put in it.
pub fn pattern(arguments: &RenderArguments, scene: &Scene) -> PathBuf {
    let default = || {
        outputs::default_image(
            scene.output(),
            &arguments.scene.files,
            arguments.scene.frames.is_some(),
        )
    };
    arguments.output.clone().unwrap_or_else(default)
}

/// A `pattern` with a `pass` and a `frame` put in it.
pub fn of_frame(pattern: &Path, pass: Option<&str>, frame: Option<f64>) -> PathBuf {
    numbered(&outputs::of_pass(pattern, pass), frame)
}

/// The checkpoint of an `image`, or of a `part` of that; in a `folder` or else beside it.
pub fn checkpoint(image: &Path, folder: Option<&Path>, part: Option<[u32; 2]>) -> PathBuf {
    let ending =
        part.map_or("checkpoint".into(), |[part, parts]| format!("{}of{parts}.part", part + 1));
    folder
        .map_or(image.into(), |folder| folder.join(image.file_name().unwrap_or_default()))
        .with_added_extension(ending)
}

impl Files {
    /// Those of a `scene`, or of another `frame` of it, whose images follow a `pattern`. It has neighbours on some `sides`.
    pub fn new(
        arguments: &RenderArguments,
        (scene, pattern): (&Scene, &Path),
        pass: Option<&str>,
        (frame, sides): (Option<f64>, [bool; 2]),
    ) -> Self {
        let own = |path: &Path| of_frame(path, pass, frame);
        let (image, stats) = (own(pattern), arguments.stats.as_deref().map(own));
        let export = |what: &Export| {
            let name = what
                .to_possible_value()
                .map(|value| format!("{}.obj", value.get_name()))
                .unwrap_or_default();
            let what = match what {
                Export::Meshes => farm::Export::Meshes,
                Export::Boxes => farm::Export::Boxes,
                Export::CachePoints => farm::Export::CachePoints,
            };
            (what, image.with_extension(name))
        };
        let exports = Vec::from_iter(arguments.export.iter().map(export));
        let images = scene.written(&image).into_iter().filter(|_| arguments.part.is_none());
        Self {
            results: images
                .chain(stats.clone())
                .chain(exports.iter().map(|(_, path)| path.clone()))
                .collect(),
            checkpoint: Some(checkpoint(
                &image,
                arguments.checkpoint_folder.as_deref(),
                arguments.part,
            )),
            receipt: farm::receipt(scene, stats.as_deref().and_then(Path::file_name), sides),
            has_own_stats: arguments.scene.frames().len() < 2
                || arguments.stats.as_deref().is_some_and(has_frame),
            keeps_samples: arguments.checkpoints == Keeping::Keep,
            image,
            stats,
            exports,
        }
    }

    /// Fails unless all can be written, and none is a file of the `scene`.
    pub fn check(&self, scene: &Scene) -> Result {
        self.check_with(
            scene,
            &Vec::from_iter(self.checkpoint.iter().flat_map(|path| farm::generations(path))),
        )
    }

    /// The same for its results, and some `others`.
    pub fn check_with(&self, scene: &Scene, others: &[PathBuf]) -> Result {
        outputs::check(
            &Vec::from_iter(self.results.iter().chain(others).map(PathBuf::as_path)),
            scene.files(),
        )
    }

    /// Removes what a killed render has left half written.
    pub fn sweep(&self) {
        self.results.iter().chain(&self.checkpoint).for_each(|path| sheaf_film::sweep(path));
    }

    /// Has no checkpoint be written. An old one goes, since it would speak of an image that is no longer there.
    pub fn forgo_checkpoint(&mut self) {
        self.checkpoint
            .take()
            .iter()
            .flat_map(|path| farm::generations(path))
            .for_each(|path| _ = std::fs::remove_file(path));
    }

    /// Whether they are all there and whole; and of this `scene`, if one is given.
    pub fn are_finished(&self, scene: Option<&Scene>) -> bool {
        let Some(checkpoint) = &self.checkpoint else { return false };
        let time = |path: &Path| path.metadata().and_then(|about| about.modified()).ok();
        // Statistics that are newer than the receipt are those of another render.
        self.results.iter().all(|path| path.metadata().is_ok_and(|about| about.len() > 0))
            && self.stats.iter().all(|path| !self.has_own_stats || time(path) <= time(checkpoint))
            && farm::is_finished(checkpoint, &self.receipt, scene)
    }

    /// Removes its checkpoints if they are of another version of the shot that has this `scene`.
    pub fn drop_if_outdated(mut self, scene: &Scene) {
        if self
            .checkpoint
            .iter()
            .flat_map(|path| farm::generations(path))
            .any(|path| farm::is_outdated(&path, scene))
        {
            self.forgo_checkpoint();
        }
    }

    /// Notes that they are.
    pub fn finish(&self) -> std::result::Result<(), sheaf_render::Error> {
        self.checkpoint.iter().try_for_each(|path| farm::finish(path, &self.receipt))
    }

    /// Tidies up after a finished frame that no other needs: its earlier checkpoint goes, and its samples unless they are to be kept.
    pub fn release(&self) {
        for [last, before] in self
            .checkpoint
            .iter()
            .filter(|path| farm::is_finished(path, &self.receipt, None))
            .map(|path| farm::generations(path))
        {
            let _ = std::fs::remove_file(before);
            warn(
                (!self.keeps_samples)
                    .then(|| farm::shrink(&last))
                    .and_then(|outcome| outcome.err()),
            );
        }
    }
}
