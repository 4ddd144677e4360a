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
mod depot;
mod emitters;
mod enclosures;
mod plan;
mod prepared;
mod primvars;
mod sort;
mod statistics;
mod survey;
mod units;
mod worker;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use rayon::{ThreadPool, ThreadPoolBuilder};
use sheaf_film::{Film, FixedPoint, Picture};
use sheaf_scene::{Diagnostics, Error, Result, Scene};

use sheaf_store::{lock, on_each_thread};

use crate::batches::Batches;
use crate::budget::Budget;
use crate::depot::Depot;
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

/// Scenes of this many triangles, or pages of texels, start with 16 too: if they do not fit, each
/// iteration reads them anew. The budget has no say, since iterations may affect pixels.
const LARGE_SCENE: [u64; 2] = [1 << 24, 1 << 15];
/// The bytes of a thread's stack.
const STACK: usize = 16 << 20;

/// A render in progress.
pub struct Engine {
    prepared: Prepared,
    plan: Plan,
    pool: Arc<ThreadPool>,
    workers: Vec<Mutex<Worker>>,
    budget: Budget,
    film: Film,
    pixels: u64,
    spp: u32,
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
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = settings.threads.map_or(cores, |threads| threads as usize);
        let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK).build();
        let pool = pool.map_err(|cause| Error::at(format!("starting {threads} threads"), cause))?;

        let budget = Budget::new(settings, threads);
        let prepared =
            pool.install(|| Prepared::new(earlier, scene, (isa, &budget), diagnostics))?;
        let plan = Plan::new(settings, isa, &prepared);
        let fixed_point = FixedPoint::for_level(prepared.lights.level());
        let (region, pixels) = (settings.region(), plan::pixels(settings));
        let is_quick = pixels >= LARGE_FRAME
            && prepared.world.declared_triangles() < LARGE_SCENE[0]
            && prepared.texel_pages < LARGE_SCENE[1];
        Ok(Self {
            film: Film::new(settings.resolution, region, fixed_point, settings.gain)?,
            workers: (0..threads).map(|_| Mutex::default()).collect(),
            budget,
            pixels,
            spp: settings.spp,
            stride: if is_quick { 4 } else { 16 },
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
            self.pool.install(|| self.prepared.world.tighten(self.pixels * u64::from(spp)))?;
        }
        let (prepared, plan) = (&self.prepared, &self.plan);
        let (world, store) = (&prepared.world, prepared.world.store());
        if store.pages_everything() {
            store.clear();
        }
        let shares = self.budget.shares(store, first == 0);
        let can_wait = world.can_wait() || store.traffic().pages > 0;
        let depot = can_wait.then(|| Depot::new(world, plan.capacity(shares, store)));
        let flight =
            (plan.open_units(shares, self.workers.len()), can_wait || plan.sorted_batch.is_some());
        let units = Units::new(&self.film, first..first + spp, flight, progress);
        let batches = plan.sorted_batch.map(|size| Batches::new(size, plan.stream));
        let integrator = prepared.integrator();
        run(
            &self.pool,
            &self.workers,
            &Shared {
                prepared,
                integrator,
                plan,
                units: &units,
                batches: batches.as_ref(),
                depot: depot.as_ref(),
            },
        );
        depot.map_or(Ok(()), Depot::into_result)?;
        drop((units, batches));
        store.tidy();

        self.stride = (2 * self.stride).min(LONGEST_ITERATION);
        self.iterations.push(Iteration {
            spp,
            total_spp: first + spp,
            wall_seconds: started.elapsed().as_secs_f64(),
            relative_variance: self.pool.install(|| self.film.mean_relative_variance()),
        });
        Ok(())
    }

    /// The picture so far. Pages make room for it, and for writing it.
    pub fn picture(&self) -> Picture {
        let _claim = self.prepared.world.store().make_room(self.budget.picture);
        self.pool.install(|| self.film.picture())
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
        &self.pool
    }

    /// What the scene holds, and the work done so far.
    pub fn statistics(&self) -> Statistics {
        let mut counts = Counts::default();
        self.workers.iter().for_each(|worker| counts.add(&lock(worker).counts()));
        let Prepared { world, images, materials, lights, media, .. } = &self.prepared;
        let (size, [parts, expanded_parts, kept_shapes]) =
            (world.size(), world.parts().map(|count| count as u64));
        let [geometry_pages, geometry_pages_reached] = world.pages();
        Statistics {
            simd: self.plan.isa.name(),
            threads: self.workers.len(),
            sorted: self.plan.sorted_batch.is_some(),
            batch: self.plan.sorted_batch.unwrap_or(self.plan.stream),
            declared_triangles: world.declared_triangles(),
            triangles: size.triangles,
            micro_triangles: size.micro_triangles,
            parts,
            expanded_parts,
            geometry_pages,
            geometry_pages_reached,
            objects: world.instances(),
            entry_points: world.entry_points() as u64,
            lights: lights.len() as u64,
            geometry_bytes: size.bytes,
            micro_bytes: size.micro_bytes,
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

/// Stops an iteration if what it guards ends in a panic, so that no other thread waits for ever.
struct Vigil<'a>(&'a Units<'a>);

impl Drop for Vigil<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.abandon();
        }
    }
}

/// Runs the workers, and any readers, until the units are done or one of them fails.
fn run(pool: &ThreadPool, workers: &[Mutex<Worker>], shared: &Shared) {
    let attend = |task: &dyn Fn() -> Result<()>| {
        let _vigil = Vigil(shared.units);
        if let (Err(error), Some(depot)) = (task(), shared.depot) {
            depot.fail(error);
            shared.units.abandon();
        }
    };
    std::thread::scope(|scope| {
        let _closing = shared.depot.map(Depot::closing);
        for depot in shared.depot.into_iter().cycle().take(Plan::readers(workers.len())) {
            let reader = std::thread::Builder::new().name("reader".into()).stack_size(STACK);
            if let Err(cause) = reader.spawn_scoped(scope, || attend(&|| depot.serve())) {
                return attend(&|| Err(Error::at("starting a thread", &cause)));
            }
        }
        pool.install(|| on_each_thread(|thread| attend(&|| lock(&workers[thread]).work(shared))));
    });
}
