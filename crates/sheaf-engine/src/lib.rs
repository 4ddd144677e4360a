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
mod emitters;
mod enclosures;
mod learning;
mod motion;
mod plan;
mod prepared;
mod primvars;
mod quotas;
mod sampling;
mod sightings;
mod sort;
mod statistics;
mod survey;
mod units;
mod worker;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use rayon::ThreadPool;
use sheaf_denoise::{Features, Job, Oidn, white};
use sheaf_film::{Extras, Film, FixedPoint, Picture};
use sheaf_scene::{Denoiser, Diagnostics, Error, Result, Scene, Settings};

use sheaf_store::lock;

use crate::budget::Budget;
pub use crate::crew::pool;
use crate::crew::{Crew, Pass};
use crate::learning::Learning;
pub use crate::motion::motion;
use crate::plan::Plan;
pub use crate::prepared::Leftovers;
use crate::prepared::Prepared;
use crate::sampling::Sampling;
use crate::sightings::Directory;
pub use crate::statistics::{Counts, Iteration, Lighting, Statistics};

/// The most samples a pixel in one iteration.
const LONGEST_ITERATION: u32 = 256;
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
    film: Film,
    /// Until the pass of camera rays has been made, if one is needed.
    directory: Option<Directory>,
    sampling: Sampling,
    /// Open Image Denoise, if that is to denoise.
    oidn: Option<Oidn>,
    settings: Settings,
    pixels: u64,
    /// The samples a pixel that the next iteration adds, unless fewer are left.
    stride: u32,
    iterations: Vec<Iteration>,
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
        let mut budget = Budget::new(settings, threads);
        let prepared =
            pool.install(|| Prepared::new(earlier, scene, (isa, &budget), diagnostics))?;
        let plan = Plan::new(settings, isa, &prepared);
        let fixed_point = FixedPoint::for_level(prepared.lights.level());
        let (region, pixels) = (settings.region(), plan::pixels(settings));
        let [segments, particles] = prepared.world.declared_strands();
        let is_large = prepared.world.declared_triangles() + segments + particles >= LARGE_SCENE[0]
            || prepared.texel_pages >= LARGE_SCENE[1];
        let workers = (0..threads).map(|_| Mutex::default()).collect();
        let mut film = Film::new(settings.resolution, region, fixed_point, settings.gain)?;
        film.distance = prepared.view_distance as f32;
        film.layers = budget.layers(prepared.world.store(), &film, settings)?;
        Ok(Self {
            film,
            directory: Directory::new(scene, &prepared),
            learning: Learning::new(settings, &prepared, is_large),
            crew: Crew { pool: Arc::new(pool), workers, plan, budget, is_fresh: true },
            sampling,
            oidn,
            settings: settings.clone(),
            pixels,
            stride: if pixels >= LARGE_FRAME && !is_large { 4 } else { 16 },
            iterations: Vec::new(),
            prepared,
        })
    }

    /// What the next frame may use again.
    pub fn into_leftovers(self) -> Leftovers {
        self.prepared.into_leftovers()
    }

    /// The samples a pixel that have been shared out.
    pub fn samples_done(&self) -> u32 {
        self.iterations.last().map_or(0, |last| last.total_spp)
    }

    /// The samples a pixel that the next iteration will add; `None` at the end.
    pub fn next_iteration(&self) -> Option<u32> {
        let lacking = self.iterations.last().map_or(u32::MAX, |last| self.sampling.lacking(last));
        Some(self.stride.min(self.settings.spp - self.samples_done()).min(lacking))
            .filter(|&samples| samples > 0)
    }

    /// Runs the next iteration (Burley et al. 2018, section 3.1). Workers call `progress` with the
    /// number of camera samples that they have just completed. After an error, such as a full disk, the
    /// film is uneven, and the render must not go on.
    pub fn iterate(&mut self, progress: &(dyn Fn(u64) + Sync)) -> Result<()> {
        let Some(spp) = self.next_iteration() else { return Ok(()) };
        let (started, first) = (Instant::now(), self.samples_done());
        // Tighter bounds save a part of an iteration, so they are not worth a long wait.
        if self
            .iterations
            .last()
            .is_some_and(|last| last.wall_seconds > 2.0 * self.prepared.world.linking_seconds())
        {
            self.crew.pool.install(|| self.prepared.world.tighten(self.pixels * u64::from(spp)))?;
        }
        if let Some(directory) = self.directory.take() {
            self.prepared.sightings = Some(directory.look(&self.crew, &self.prepared)?);
        }
        self.sampling.trace_alpha((&self.crew, &self.prepared), &self.settings)?;
        self.learning.prepare(&self.crew, &mut self.prepared, first + spp)?;
        let quotas = self.with_room(|at_once| {
            self.sampling.quotas(&self.film, first..first + spp, |pixels| self.job(pixels, at_once))
        });
        let (quotas, mut done) = (quotas.map_err(|cause| self.unreadable(&cause))?, first);
        while done < first + spp {
            let end = done
                .saturating_add(self.learning.throw(&self.crew, &self.prepared, done)?)
                .min(first + spp);
            self.crew.run(
                (&self.prepared, self.learning.integrator(&self.prepared)),
                (&self.film, &quotas.part(done - first..end - first, spp)),
                Pass::Film,
                progress,
            )?;
            (done, self.crew.is_fresh) = (end, false);
        }

        self.stride = (2 * self.stride).min(LONGEST_ITERATION);
        self.iterations.push(Iteration {
            spp,
            total_spp: first + spp,
            wall_seconds: started.elapsed().as_secs_f64(),
            relative_variance: self.crew.pool.install(|| self.film.mean_relative_variance()),
            variance: self.crew.pool.install(|| self.film.mean_variance()),
        });
        Ok(())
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
        let mut picture = self.with_room(|_| self.film.picture());
        picture
            .pixels
            .iter_mut()
            .zip(self.sampling.alpha.iter().flatten())
            .for_each(|(pixel, &alpha)| pixel[3] = alpha);
        picture
    }

    /// Denoises that `picture`, if the settings say so.
    pub fn denoise(&self, picture: &mut Picture) -> Result<()> {
        if !self.settings.denoises() || self.iterations.is_empty() {
            return Ok(());
        }
        self.with_room(|at_once| {
            let (job, pixels) = (self.job(&picture.pixels, at_once), &mut picture.pixels);
            match &self.oidn {
                Some(oidn) => oidn.denoise(job.size, &self.features()?, pixels).map_err(Error::new),
                None => job
                    .denoise(|rect| self.film.features(rect), pixels)
                    .map_err(|cause| self.unreadable(&cause)),
            }
        })
    }

    /// The features of every pixel.
    pub fn features(&self) -> Result<Vec<Features>> {
        let [x0, y0, x1, y1] = self.film.region().map(|edge| edge as usize);
        self.film.features([0, 0, x1 - x0, y1 - y0]).map_err(|cause| self.unreadable(&cause))
    }

    fn job(&self, pixels: &[[f32; 4]], at_once: usize) -> Job {
        let ([x0, y0, x1, y1], white) =
            (self.film.region(), white(pixels.iter().map(|&[r, g, b, _]| [r, g, b])));
        Job {
            size: [x1 - x0, y1 - y0].map(|side| side as usize),
            white,
            isa: self.crew.plan.isa,
            at_once,
        }
    }

    fn unreadable(&self, cause: &std::io::Error) -> Error {
        budget::no_room_for_layers(self.prepared.world.store(), cause)
    }

    /// What the frame has beside its picture, but for its motion and a noisy one.
    pub fn extras(&self) -> Extras<'_> {
        Extras {
            film: &self.film,
            sightings: self.prepared.sightings.as_ref(),
            noisy: None,
            motion: &[],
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
        &self.film
    }

    /// The workers' threads, which are free between iterations to read the film and write it.
    pub fn pool(&self) -> &Arc<ThreadPool> {
        &self.crew.pool
    }

    /// What the scene holds, and the work done so far.
    pub fn statistics(&self) -> Statistics {
        let mut counts = Counts::default();
        self.crew.workers.iter().for_each(|worker| counts.add(&lock(worker).counts()));
        let [kept, removed] = [0, 1].map(|which| {
            self.crew.workers.iter().map(|worker| lock(worker).light()[which]).sum::<i128>()
        });
        let Prepared { world, images, materials, lights, media, .. } = &self.prepared;
        let (size, [parts, expanded_parts, kept_shapes]) =
            (world.size(), world.parts().map(|count| count as u64));
        let [geometry_pages, geometry_pages_reached] = world.pages();
        let [declared_segments, declared_particles] = world.declared_strands();
        Statistics {
            simd: self.crew.plan.isa.name(),
            threads: self.crew.workers.len(),
            sorted: self.crew.plan.sorted_batch.is_some(),
            batch: self.crew.plan.sorted_batch.unwrap_or(self.crew.plan.stream),
            declared_triangles: world.declared_triangles(),
            triangles: size.triangles,
            micro_triangles: size.micro_triangles,
            declared_segments,
            segments: size.segments,
            declared_particles,
            particles: size.particles,
            parts,
            expanded_parts,
            geometry_pages,
            geometry_pages_reached,
            objects: world.instances(),
            entry_points: world.entry_points() as u64,
            lights: lights.len() as u64,
            geometry_bytes: size.bytes,
            micro_bytes: size.micro_bytes,
            segment_bytes: size.segment_bytes,
            particle_bytes: size.particle_bytes,
            lighting: Lighting {
                leaves: lights.view().choice.leaves.len() as u64,
                clamped_share: if removed > 0 {
                    removed as f64 / (kept + removed) as f64
                } else {
                    0.0
                },
                ..self.learning.report()
            },
            shading_bytes: materials.bytes() + lights.bytes() + media.bytes(),
            volumes: media.volumes() as u64,
            kept_shapes,
            kept_images: images.kept() as u64,
            paging: world.store().traffic(),
            counts,
            iterations: self.iterations.clone(),
        }
    }
}
