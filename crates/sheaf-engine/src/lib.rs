//! Batches, sorting, workers and iterations.
//!
//! Invariant: scheduling never changes a pixel. This crate decides only when, where and in what
//! company a record is processed; what becomes of it is the integrator's business, and its light is
//! summed as integers.
//!
//! Internal to Sheaf: this interface may change in any release.

mod batches;
mod buffer;
mod emitters;
mod plan;
mod prepared;
mod primvars;
mod sort;
mod statistics;
mod survey;
mod units;
mod worker;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rayon::{ThreadPool, ThreadPoolBuilder};
use sheaf_film::{Film, FixedPoint};
use sheaf_scene::{Diagnostics, Error, Result, Scene};

use crate::batches::Batches;
use crate::plan::Plan;
pub use crate::prepared::Leftovers;
use crate::prepared::Prepared;
pub use crate::statistics::{Counts, Iteration, Statistics};
use crate::units::Units;
use crate::worker::{Shared, Worker};

/// The most samples a pixel in one iteration.
const LONGEST_ITERATION: u32 = 256;
/// Frames of this many pixels start with 4 samples, to be seen sooner. Smaller ones start with 16,
/// to fill their batches.
const LARGE_FRAME: u64 = 1 << 18;

/// A render in progress.
pub struct Engine {
    prepared: Prepared,
    plan: Plan,
    pool: Arc<ThreadPool>,
    workers: Vec<Mutex<Worker>>,
    batches: Option<Batches>,
    film: Film,
    spp: u32,
    /// The samples a pixel that the next iteration adds, unless fewer are left.
    stride: u32,
    iterations: Vec<Iteration>,
}

impl Engine {
    /// Loads the scene's assets and builds all that rendering reads.
    pub fn new(scene: &Scene, diagnostics: &Diagnostics) -> Result<Self> {
        Self::following(None, scene, diagnostics)
    }

    /// The same for a frame of a sequence, if `earlier` is given: what has not changed is kept.
    pub fn following(
        earlier: Option<Leftovers>,
        scene: &Scene,
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let settings = &scene.settings;
        settings.validate()?;
        let isa = plan::instruction_set(settings)?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = settings.threads.map_or(cores, |threads| threads as usize);
        let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20).build();
        let pool = pool.map_err(|cause| Error::at(format!("starting {threads} threads"), cause))?;

        let prepared = pool.install(|| Prepared::new(earlier, scene, isa, diagnostics))?;
        let plan = Plan::new(settings, isa, &prepared);
        let fixed_point = FixedPoint::for_level(prepared.lights.level());
        let region @ [x0, y0, x1, y1] = settings.region();
        Ok(Self {
            film: Film::new(settings.resolution, region, fixed_point, settings.gain)?,
            workers: (0..threads).map(|_| Mutex::default()).collect(),
            batches: plan.sorted_batch.map(|size| Batches::new(size, plan.stream)),
            spp: settings.spp,
            stride: if u64::from(x1 - x0) * u64::from(y1 - y0) >= LARGE_FRAME { 4 } else { 16 },
            iterations: Vec::new(),
            prepared,
            plan,
            pool: Arc::new(pool),
        })
    }

    /// What the next frame may use again.
    pub fn into_leftovers(self) -> Leftovers {
        self.prepared.into_leftovers()
    }

    /// The samples that every pixel has.
    pub fn samples_done(&self) -> u32 {
        self.iterations.last().map_or(0, |last| last.total_spp)
    }

    /// The samples a pixel that the next iteration will add; `None` at the end.
    pub fn next_iteration(&self) -> Option<u32> {
        Some(self.stride.min(self.spp - self.samples_done())).filter(|&samples| samples > 0)
    }

    /// Runs the next iteration (Burley et al. 2018, section 3.1). Workers call `progress` with the
    /// number of camera samples that they have just completed.
    pub fn iterate(&mut self, progress: &(dyn Fn(u64) + Sync)) {
        let Some(spp) = self.next_iteration() else { return };
        let (started, first) = (Instant::now(), self.samples_done());
        self.prepared.evict_all();
        let shared = Shared {
            prepared: &self.prepared,
            integrator: self.prepared.integrator(),
            plan: &self.plan,
            units: Units::new(&self.film, first..first + spp, &self.plan, progress),
            batches: self.batches.as_ref(),
        };
        self.pool.broadcast(|thread| lock(&self.workers[thread.index()]).work(&shared));

        self.stride = (2 * self.stride).min(LONGEST_ITERATION);
        self.iterations.push(Iteration {
            spp,
            total_spp: first + spp,
            wall_seconds: started.elapsed().as_secs_f64(),
            relative_variance: self.pool.install(|| self.film.mean_relative_variance()),
        });
    }

    /// The sums so far.
    pub fn film(&self) -> &Film {
        &self.film
    }

    /// The workers' threads, which are free between iterations to read the film and write it.
    pub fn pool(&self) -> &Arc<ThreadPool> {
        &self.pool
    }

    /// What the scene holds, and the work done so far.
    pub fn statistics(&self) -> Statistics {
        let mut counts = Counts::default();
        self.workers.iter().for_each(|worker| counts.add(&lock(worker).counts()));
        let Prepared { world, materials, lights, .. } = &self.prepared;
        Statistics {
            simd: self.plan.isa.name(),
            threads: self.workers.len(),
            sorted: self.batches.is_some(),
            batch: self.plan.sorted_batch.unwrap_or(self.plan.stream),
            triangles: world.triangles(),
            objects: world.instances(),
            entry_points: world.entry_points() as u64,
            lights: lights.len() as u64,
            geometry_bytes: world.bytes(),
            shading_bytes: materials.bytes() + lights.bytes(),
            kept_shapes: world.kept_pages() as u64,
            kept_images: materials.kept_images() as u64,
            counts,
            iterations: self.iterations.clone(),
        }
    }
}

/// Locks a mutex. If a worker has panicked, the pool reports that once the others have stopped.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
