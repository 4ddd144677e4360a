//! Batches, sorting, workers and iterations.
//!
//! Invariant: scheduling never changes a pixel. This crate decides only when, where and in what
//! company a record is processed; what becomes of it is the integrator's business, and its light is
//! summed as integers.
//!
//! Internal to Sheaf: this interface may change in any release.

mod batches;
mod budget;
mod buffer;
mod columns;
mod crew;
mod depot;
mod device;
mod emitters;
mod enclosures;
mod export;
mod faults;
mod iteration;
mod journal;
mod learning;
mod live;
mod motion;
mod plan;
mod prepared;
mod primvars;
mod profile;
mod quotas;
mod report;
mod roster;
mod sampling;
mod sightings;
mod sort;
mod statistics;
mod survey;
mod trail;
mod units;
mod worker;

use std::sync::{Arc, Mutex};

use rayon::ThreadPool;
use sheaf_card::Card;
use sheaf_denoise::{Features, Job, Oidn};
use sheaf_film::{Extras, Film, Picture};
use sheaf_scene::{Denoiser, Diagnostics, Error, Output, Result, Scene, Settings};

use crate::budget::Budget;
use crate::crew::Crew;
pub use crate::crew::pool;
use crate::device::Device;
pub use crate::export::Export;
pub use crate::faults::{Fault, Faults};
pub use crate::journal::{Held, History, Journal};
use crate::learning::Learning;
pub use crate::motion::motion;
use crate::plan::Plan;
pub use crate::prepared::Leftovers;
use crate::prepared::Prepared;
pub use crate::profile::Tables;
use crate::sampling::Sampling;
use crate::sightings::Directory;
pub use crate::statistics::{Counts, Iteration, Lighting, Memory, Stages, Statistics};
pub use crate::trail::{Find, Journey, Vertex};

/// Frames of this many pixels start with 4 samples, to be seen sooner. Smaller ones start with 16,
/// to fill their batches.
const LARGE_FRAME: u64 = 1 << 18;

/// Scenes of this many triangles, or pages of texels, start with 16 too: if they do not fit, each
/// iteration reads them anew. The budget has no say, since iterations may affect pixels.
const LARGE_SCENE: [u64; 2] = [1 << 24, 1 << 15];

/// A render in progress.
pub struct Engine {
    prepared: Prepared,
    learning: Learning,
    crew: Crew,
    journal: Arc<Journal>,
    /// Until the pass of camera rays has been made, if one is needed.
    directory: Option<Directory>,
    sampling: Sampling,
    /// Open Image Denoise, if that is to denoise.
    oidn: Option<Oidn>,
    settings: Settings,
    pixels: u64,
    /// The scene may not fit in memory.
    is_large: bool,
    /// The samples a pixel of the first iteration, unless there are fewer in all.
    stride: u32,
    /// The work and the light of the history that it has resumed.
    earlier: (Counts, [f64; 2]),
}

impl Engine {
    /// Loads the scene's assets and builds all that rendering reads.
    pub fn new(scene: &Scene, diagnostics: &Diagnostics) -> Result<Self> {
        Self::following(Leftovers::default(), scene, diagnostics)
    }

    /// The same for a frame of a sequence, given what the `earlier` one left.
    pub fn following(earlier: Leftovers, scene: &Scene, diagnostics: &Diagnostics) -> Result<Self> {
        let settings = &scene.settings;
        settings.validate()?;

        let isa = plan::instruction_set(settings)?;
        let oidn = (settings.denoises() && settings.denoising.denoiser == Denoiser::Oidn)
            .then(Oidn::load)
            .transpose();
        let (oidn, sampling) = (
            oidn.map_err(|cause| Error::at("denoise.denoiser", cause))?,
            Sampling::new(scene, diagnostics)?,
        );
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = settings.threads.map_or(cores, |threads| threads as usize);
        let pool = crew::pool(threads)?;
        let card = device::open(scene, diagnostics)?;
        let mut budget = Budget::new(settings, threads);
        budget.card = card.as_ref().map(Card::free_bytes).transpose()?;
        let mut prepared =
            pool.install(|| Prepared::new(earlier, scene, (isa, &budget), diagnostics))?;
        let device = card
            .map(|card| Device::new(card, &prepared, settings, diagnostics))
            .transpose()?
            .flatten();
        // A card does not tell which objects its rays reach.
        prepared.profile.is_kept &= device.is_none();
        let plan = Plan::new(settings, isa, &prepared);
        let pixels = plan::pixels(settings);
        let [segments, particles] = prepared.world.declared_strands();
        let is_large = prepared.world.declared_triangles() + segments + particles >= LARGE_SCENE[0]
            || prepared.texel_pages >= LARGE_SCENE[1];
        let workers = (0..threads).map(|_| Mutex::default()).collect();
        let (stop, was_stopped, trail) = Default::default();
        Ok(Self {
            journal: start_journal(settings, &prepared, &mut budget)?,
            is_large,
            directory: Directory::new(scene, &prepared),
            learning: Learning::new(settings, &prepared, is_large),
            crew: Crew {
                pool: Arc::new(pool),
                workers,
                plan,
                budget,
                device: device.map(Mutex::new),
                is_fresh: true,
                stop,
                was_stopped,
                trail,
            },
            sampling,
            oidn,
            settings: settings.clone(),
            pixels,
            stride: match () {
                _ if settings.is_interactive => 1,
                _ if pixels >= LARGE_FRAME && !is_large => 4,
                _ => 16,
            },
            earlier: Default::default(),
            prepared,
        })
    }

    /// What the next frame may use again.
    pub fn into_leftovers(self) -> Leftovers {
        self.prepared.into_leftovers()
    }

    /// Does some `work` with a whole picture on the workers' threads, and tells it how many blocks it may denoise at once.
    /// Pages make room for that.
    pub fn with_room<T: Send>(&self, work: impl FnOnce(usize) -> T + Send) -> T {
        let store = self.prepared.world.store();
        let (at_once, bytes) = self.crew.budget.blocks(store, self.crew.workers.len());
        let _claim = store.make_room(bytes);
        self.crew.pool.install(|| work(at_once))
    }

    /// The picture so far, as it was sampled.
    pub fn picture(&self) -> Picture {
        self.with_room(|_| self.journal.picture())
    }

    /// Denoises that `picture`, if the settings say so.
    pub fn denoise(&self, picture: &mut Picture) -> Result<()> {
        if !self.settings.denoises() || self.samples_done() == 0 {
            return Ok(());
        }
        self.journal.timing(
            |stages| &mut stages.denoising,
            || {
                self.with_room(|at_once| {
                    let (job, pixels) = (self.job(&picture.pixels, at_once), &mut picture.pixels);
                    match &self.oidn {
                        Some(oidn) => {
                            oidn.denoise(job.size, &self.features()?, pixels).map_err(Error::new)
                        }
                        None => job
                            .denoise(|rect| self.film().features(rect), pixels)
                            .map_err(|cause| self.unreadable(&cause)),
                    }
                })
            },
        )
    }

    /// The features of every pixel.
    pub fn features(&self) -> Result<Vec<Features>> {
        let [x0, y0, x1, y1] = self.film().region().map(|edge| edge as usize);
        self.film().features([0, 0, x1 - x0, y1 - y0]).map_err(|cause| self.unreadable(&cause))
    }

    fn job(&self, pixels: &[[f32; 4]], at_once: usize) -> Job {
        let [x0, y0, x1, y1] = self.film().region();
        Job::new([x1 - x0, y1 - y0], pixels, self.crew.plan.isa, at_once)
    }

    fn unreadable(&self, cause: &std::io::Error) -> Error {
        budget::no_room_for_layers(self.prepared.world.store(), cause)
    }

    /// What the frame has beside its picture, but for its motion, its faults and a noisy one.
    pub fn extras(&self) -> Extras<'_> {
        Extras {
            film: self.film(),
            sightings: self.prepared.sightings.as_ref(),
            noisy: None,
            motion: &[],
            faulty: &[],
        }
    }

    /// The camera, which may have been made up.
    pub fn camera(&self) -> &sheaf_scene::Camera {
        &self.prepared.viewpoint
    }

    /// Reports the faults that shading has met since this was last called.
    pub fn report(&self, diagnostics: &Diagnostics) {
        self.prepared.images.report_strays(diagnostics);
    }

    /// The sums so far.
    pub fn film(&self) -> &Film {
        &self.journal.film
    }

    /// What other threads can save and look at while it renders.
    pub fn journal(&self) -> &Arc<Journal> {
        &self.journal
    }

    /// The workers' threads, which are free between iterations to read the film and write it.
    pub fn pool(&self) -> &Arc<ThreadPool> {
        &self.crew.pool
    }
}

/// An empty film for a frame, whose layers count against a `budget`.
fn start_journal(
    settings: &Settings,
    prepared: &Prepared,
    budget: &mut Budget,
) -> Result<Arc<Journal>> {
    let mut film =
        Film::new(settings.resolution, settings.region(), prepared.fixed_point(), settings.gain)?;
    film.distance = prepared.view_distance as f32;
    film.layers = budget.layers(prepared.world.store(), &film, settings)?;
    let strata_spp = settings.outputs.has(Output::Deep).then(|| sightings::samples(settings));
    Ok(Arc::new(Journal::new(film, History { strata_spp, ..History::default() })))
}
