//! A render in progress.
//!
//! Invariant: between calls every pixel has samples, so the picture is whole.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use sheaf_denoise::Motion;
use sheaf_engine::{Engine, Leftovers};
use sheaf_film::{Extras, Stamp, Viewer};
use sheaf_scene::{Diagnostics, Settings};

use crate::checkpoint::RELEASE;
use crate::checkpoint::file::Header;
use crate::picture::deep_files;
use crate::statistics::{self, Moment};
use crate::{Diagnostic, Error, Frame, Monitor, Picture, Scene};

/// The share of the light whose loss to the clamp is worth a warning.
const NOTICEABLE: f64 = 0.03;

/// The objects whose faults get a warning each. The statistics have the others.
const NAMED_FAULTS: usize = 20;

/// A frame that advances by iterations, each of which shares more samples out among its pixels.
pub struct Render {
    pub(crate) engine: Engine,
    /// For a shadow catcher, the render of the bare plate, which keeps in step.
    pub(crate) plate: Option<Engine>,
    /// What its checkpoints say of it.
    pub(crate) header: Header,
    pub(crate) settings: Settings,
    /// When loading began.
    pub(crate) started: Moment,
    /// When the engine was ready.
    pub(crate) built: Moment,
    /// That of each pixel, if it is wanted and there is any.
    motion: Vec<Motion>,
    viewer: Viewer,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Why an iteration could not be finished.
    pub(crate) failure: Option<Error>,
}

impl Render {
    /// Outlines the scene's meshes, converts its images, and builds what the camera sees.
    ///
    /// # Errors
    ///
    /// If one of them is malformed, the scene passes a limit, or the memory budget is too small.
    pub fn new(scene: Scene) -> Result<Self, Error> {
        Self::following(Leftovers::default(), scene)
    }

    pub(crate) fn following(earlier: Leftovers, scene: Scene) -> Result<Self, Error> {
        let Scene { description, moving, viewer, mut facts, mut diagnostics, started } = scene;
        let log = Diagnostics::default();
        let engine = Engine::following(earlier, &description, &log).map_err(Error)?;
        let follow = |mut moving: sheaf_scene::Scene| {
            moving.camera.get_or_insert_with(|| engine.camera().clone());
            sheaf_engine::motion(moving)
        };
        let motion = moving.map(follow).transpose().map_err(Error)?.unwrap_or_default();
        let plate = description
            .plate()
            .map(|plate| Engine::new(&plate, &Diagnostics::default()))
            .transpose()
            .map_err(Error)?;
        diagnostics.extend(Diagnostic::take_all(&log));
        let settings = description.settings.clone();
        if description.camera.is_none() {
            facts.frame_by(engine.camera());
        }
        let header =
            Header { sheaf: RELEASE.into(), facts, part: settings.part, ..Header::default() };
        // Freeing the description is part of the cost of loading.
        drop(description);
        Ok(Self {
            engine,
            plate,
            header,
            motion,
            settings,
            started,
            built: Moment::now(),
            viewer,
            diagnostics,
            failure: None,
        })
    }

    /// Width and height of the picture: those of the crop, if there is one.
    pub fn size(&self) -> [u32; 2] {
        let [x0, y0, x1, y1] = self.settings.region();
        [x1 - x0, y1 - y0]
    }

    /// The samples a pixel that it may take in all.
    pub fn spp(&self) -> u32 {
        self.settings.own_spp()
    }

    /// The samples a pixel that it has shared out so far.
    pub fn spp_done(&self) -> u32 {
        self.engine.samples_done()
    }

    /// The samples a pixel that the next iteration will share out; `None` at the end.
    pub fn next_iteration(&self) -> Option<u32> {
        self.lagging_plate()
            .or_else(|| self.engine.next_iteration())
            .filter(|_| self.failure.is_none())
    }

    /// The next iteration of the plate, if that is behind, as it can be in a checkpoint.
    fn lagging_plate(&self) -> Option<u32> {
        self.plate
            .as_ref()
            .filter(|plate| plate.samples_done() < self.engine.samples_done())?
            .next_iteration()
    }

    pub(crate) fn engines(&self) -> impl Iterator<Item = &Engine> {
        [&self.engine].into_iter().chain(&self.plate)
    }

    /// What saves it, or shows its picture, while it runs.
    pub fn monitor(&self) -> Monitor {
        let journals = self.engines().map(|engine| engine.journal().clone()).collect();
        Monitor {
            journals,
            header: self.header.clone(),
            viewer: self.viewer.clone(),
            stamp: self.stamp(),
        }
    }

    fn stamp(&self) -> Stamp {
        Stamp {
            space: self.viewer.space(),
            outputs: self.settings.outputs.clone(),
            camera: Some(self.engine.camera().clone()),
            frame: self.settings.frame,
            statistics: None,
        }
    }

    /// Runs the next iteration, or returns `false` if none is left. Worker threads call `progress`
    /// with the number of camera samples that they have just completed.
    ///
    /// It also returns `false` if the iteration fails, and [`Picture::write`] then gives the error.
    pub fn iterate(&mut self, progress: impl Fn(u64) + Sync) -> bool {
        self.try_iterate(progress).unwrap_or(false)
    }

    /// The same as [`Self::iterate`], but it tells of a failure.
    ///
    /// # Errors
    ///
    /// If what rays reach cannot be built or read, as when the disk is full. The render cannot go on.
    pub fn try_iterate(&mut self, progress: impl Fn(u64) + Sync) -> Result<bool, Error> {
        let unfinished = self.next_iteration().is_some();
        if unfinished {
            let mut outcome = if self.lagging_plate().is_some() {
                Ok(())
            } else {
                self.engine.iterate(&progress)
            };
            if outcome.is_ok() && self.lagging_plate().is_some() {
                outcome = self.plate.iter_mut().try_for_each(|plate| plate.iterate(&|_| ()));
            }
            self.failure = outcome.err().map(Error);
            let log = Diagnostics::default();
            self.engine.report(&log);
            let mut news = Diagnostic::take_all(&log);
            news.retain(|new| self.diagnostics.iter().all(|old| old.0.message != new.0.message));
            self.diagnostics.extend(news);
        }
        self.failure.clone().map_or(Ok(unfinished), Err)
    }

    /// Has an iteration return early, from any thread, for as long as a `flag` is set. The next call goes on with that iteration, and the
    /// pixels end the same.
    ///
    /// ```
    /// # use std::sync::{Arc, atomic::{AtomicBool, Ordering::SeqCst}};
    /// # use sheaf_render::{Options, Render, Scene};
    /// let options = Options::new().resolution(64, 36).spp(32).threads(1);
    /// let new = || Render::new(Scene::load(&["../../examples/notes/set.toml"], &options)?);
    /// let (mut whole, mut interrupted, flag) = (new()?, new()?, Arc::new(AtomicBool::new(false)));
    /// interrupted.interrupt_on(flag.clone());
    /// interrupted.try_iterate(|_| flag.store(true, SeqCst))?;
    /// assert_eq!(interrupted.spp_done(), 0);
    ///
    /// flag.store(false, SeqCst);
    /// while interrupted.try_iterate(|_| ())? | whole.try_iterate(|_| ())? {}
    /// assert_eq!(interrupted.picture().pixels(), whole.picture().pixels());
    /// # Ok::<(), sheaf_render::Error>(())
    /// ```
    pub fn interrupt_on(&mut self, flag: Arc<AtomicBool>) {
        [&mut self.engine]
            .into_iter()
            .chain(&mut self.plate)
            .for_each(|engine| engine.interrupt_on(flag.clone()));
    }

    /// The picture so far, denoised if it [is to be](Self::denoises). That takes as long as a few samples a pixel.
    pub fn picture(&self) -> Picture {
        self.stamped(self.develop(true))
    }

    /// The picture so far, as it was sampled.
    pub fn noisy_picture(&self) -> Picture {
        self.stamped(self.develop(false))
    }

    fn develop(&self, denoises: bool) -> Picture {
        let (viewer, pool, mut failure) =
            (self.viewer.clone(), self.engine.pool().clone(), self.failure.clone());
        let mut of = |engine: &Engine| {
            let mut picture = engine.picture();
            if denoises && failure.is_none() {
                failure = engine.denoise(&mut picture).err().map(Error);
            }
            picture
        };
        let mut inner = of(&self.engine);
        self.plate.iter().map(of).for_each(|plate| pool.install(|| inner.divide(&plate)));
        Picture { inner, viewer, stamp: self.stamp(), pool, failure }
    }

    /// The same `picture`, with the statistics for its header.
    fn stamped(&self, mut picture: Picture) -> Picture {
        picture.stamp.statistics = Some(statistics::brief(self));
        picture
    }

    /// Whether its picture is denoised.
    pub fn denoises(&self) -> bool {
        self.settings.denoises()
    }

    /// What it takes to denoise it again with its neighbours, if that was [asked for](crate::Options::temporal) and its scene allows it.
    ///
    /// # Errors
    ///
    /// If an iteration has failed, or what was kept on disk cannot be read.
    pub fn frame(&self) -> Result<Option<Frame>, Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        if self.settings.denoising.frames_to_keep.is_none() {
            return Ok(None);
        }
        let (size, features) = (
            self.size().map(|side| side as usize),
            self.engine.with_room(|_| self.engine.features()).map_err(Error)?,
        );
        Ok(Some(Frame {
            inner: sheaf_denoise::Frame { size, features, motion: self.motion.clone() },
            noisy: self.develop(false),
        }))
    }

    /// Denoises a `frame` with the one before it and the one after, within this render's memory, and puts that in the image at
    /// `path` that was [written](Self::write) for it.
    ///
    /// # Errors
    ///
    /// If a neighbour has another size, or the image cannot be read or written.
    pub fn rewrite(
        &self,
        frame: &Frame,
        neighbours: [Option<&Frame>; 2],
        path: impl AsRef<Path>,
    ) -> Result<(), Error> {
        let path = path.as_ref();
        self.engine.with_room(|at_once| frame.rewrite(neighbours, at_once, path)).map_err(Error)
    }

    /// Whether its scene asks for layers or deep files, beside the picture.
    pub fn has_outputs(&self) -> bool {
        !self.settings.outputs.is_plain()
    }

    /// Writes the picture so far, as [`Picture::write`] does. An `.exr` also gets the noisy picture and the layers that the scene asks for, and its deep files
    /// [go beside it](Scene::written).
    ///
    /// # Errors
    ///
    /// As for [`Picture::write`].
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.write_picture(self.picture(), path.as_ref())
    }

    pub(crate) fn write_picture(
        &self,
        Picture { inner, viewer, stamp, failure, .. }: Picture,
        path: &Path,
    ) -> Result<(), Error> {
        failure.map_or(Ok(()), Err)?;
        let noisy = self.denoises().then(|| self.develop(false).inner);
        let faulty = &self.engine.faults().pixels();
        let extras =
            Extras { noisy: noisy.as_ref(), motion: &self.motion, faulty, ..self.engine.extras() };
        let [colour, mattes] = deep_files(path, &stamp.outputs);
        // The image goes last, so that once it has its layers, all is there.
        self.engine
            .journal()
            .timing(
                |stages| &mut stages.writing,
                || {
                    self.engine.with_room(|_| {
                        colour.map_or(Ok(()), |path| {
                            sheaf_film::write_deep_colour(&path, &inner, &stamp, extras)
                        })?;
                        mattes.zip(extras.sightings).map_or(Ok(()), |(path, sightings)| {
                            sheaf_film::write_deep_mattes(&path, &inner, &stamp, sightings)
                        })?;
                        inner.write_stamped(
                            path,
                            &viewer,
                            &stamp,
                            (self.has_outputs() || self.denoises()).then_some(extras),
                        )
                    })
                },
            )
            .map_err(Error)
    }

    /// The statistics so far, as the JSON that `sheaf render --stats` writes. Its CPU times are the
    /// whole process's: `load` from [`Scene::load`] to the end of [`Render::new`], `render` since.
    pub fn statistics(&self) -> String {
        statistics::json(self)
    }

    /// All that has been ignored, approximated or repaired, beginning with [`Scene::diagnostics`].
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let log = Diagnostics::default();
        let sheaf_engine::Statistics { counts, lighting, .. } = self.engine.statistics();
        if lighting.clamped_share > NOTICEABLE {
            let advice =
                "mark what casts bright caustics with `caustics = true`, or render a reference";
            log.warn(
                "film",
                format!(
                    "the clamp on indirect light has removed {:.0}% of the light: {advice}",
                    100.0 * lighting.clamped_share
                ),
            );
        }
        for (count, fate) in [
            (counts.nan_samples, "were not numbers, and count as black"),
            (counts.saturated_samples, "were too bright for the film, and are clipped"),
        ] {
            if count > 0 {
                log.warn("film", format!("{count} samples {fate}"));
            }
        }
        let mut all = [self.diagnostics.clone(), Diagnostic::take_all(&log)].concat();
        all.extend(
            self.engine.faults().objects.iter().take(NAMED_FAULTS).map(Diagnostic::of_fault),
        );
        all
    }
}

impl fmt::Debug for Render {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Render");
        fields.field("size", &self.size()).field("spp_done", &self.spp_done());
        fields.finish_non_exhaustive()
    }
}
