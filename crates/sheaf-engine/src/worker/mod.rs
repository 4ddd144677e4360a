//! A worker: it fills a stream of paths, advances each by one vertex, and repeats.
//!
//! When all is in memory, survivors stay in the stream and camera paths top it up. Otherwise rays
//! and hits leave for sorted batches, and the stream is a chunk of such a batch.

mod ledger;
mod stages;

use std::time::Duration;

use bytemuck::Zeroable;
use sheaf_geometry::Tracer;
use sheaf_kernel::ray::Hit;
use sheaf_kernel::shader::REGISTERS;
use sheaf_math::{Lanes, Mask, Real, Task};
use sheaf_transport::{Integrator, Path, Seed, Shadow};

use self::ledger::Ledger;
use crate::batches::{Batches, Landing, Scratch};
use crate::buffer::Buffer;
use crate::plan::Plan;
use crate::prepared::{Page, Prepared};
use crate::sort::Sorter;
use crate::statistics::Counts;
use crate::units::Units;

/// What the workers of an iteration have in common.
pub struct Shared<'a> {
    pub prepared: &'a Prepared,
    pub integrator: Integrator<'a>,
    pub plan: &'a Plan,
    pub units: Units<'a>,
    pub batches: Option<&'a Batches>,
}

/// Records that wait for pages, each with the page that it named.
#[derive(Default)]
struct Parked {
    paths: Vec<(Page, Path)>,
    landings: Vec<(Page, Landing)>,
    shadows: Vec<(Page, Shadow)>,
}

impl Parked {
    /// A shadow ray may now outlive its path, so it goes on the books.
    fn add_shadow(&mut self, page: Page, shadow: Shadow, ledger: &mut Ledger) {
        self.shadows.push((page, shadow));
        ledger.count(shadow.slot, 1);
    }
}

#[derive(Default)]
pub struct Worker {
    /// The camera samples of its open unit, and how many of them have started.
    seeds: Vec<Seed>,
    started: usize,
    paths: Buffer<Path>,
    /// Where the stream's rays that are worth trying as packets begin.
    coherent_from: usize,
    /// Paths that join the stream with their hits, once it has been traced.
    landings: Vec<Landing>,
    /// The stream's own hits, on their way to a batch.
    outgoing: Vec<Landing>,
    survivors: Buffer<Path>,
    shadows: Buffer<Shadow>,
    resumed_shadows: Buffer<Shadow>,
    hits: Vec<Hit>,
    /// Numbers of hits, in the order of shading.
    order: Vec<u32>,
    /// Each hit's group: its program, or one of those after the programs.
    groups: Vec<u32>,
    parked: Parked,
    /// The iteration is ending, and it finishes what it has alone.
    straggling: bool,
    tracer: Tracer,
    sorter: Sorter,
    scratch: Scratch,
    ledger: Ledger,
    counts: Counts,
}

impl Worker {
    pub fn counts(&self) -> Counts {
        let traversal = self.tracer.counters;
        Counts {
            cone_rays: traversal.cone_rays,
            node_visits: traversal.nodes,
            leaf_visits: traversal.leaves,
            object_entries: traversal.entries,
            nan_samples: self.ledger.nans,
            saturated_samples: self.ledger.saturations,
            ..self.counts
        }
    }

    /// Works until the iteration has nothing more for it.
    pub fn work(&mut self, shared: &Shared) {
        shared.plan.isa.run(Shift { worker: self, shared });
    }

    /// Fills the stream: from a ready batch, else from the camera, else from a part-filled bin.
    #[inline(always)]
    fn fill<F: Real>(&mut self, shared: &Shared) {
        self.coherent_from = self.paths.len();
        let Some(batches) = shared.batches else { return self.start_paths::<F>(shared) };
        if !self.paths.is_empty() || !self.landings.is_empty() {
            return;
        }
        self.straggling = false;
        if self.take(shared, batches) {
            return;
        }
        self.start_paths::<F>(shared);
        if self.paths.is_empty() {
            self.straggling = batches.flush() <= shared.plan.stream;
            self.take(shared, batches);
        }
    }

    fn take(&mut self, shared: &Shared, batches: &Batches) -> bool {
        let stream = (&mut self.paths, &mut self.landings);
        let found = batches.take(&shared.prepared.world, stream, &mut self.scratch);
        self.counts.sorted_rays += self.paths.len() as u64;
        self.counts.sorted_hits += self.landings.len() as u64;
        found
    }

    #[inline(always)]
    fn start_paths<F: Real>(&mut self, shared: &Shared) {
        while self.paths.len() < shared.plan.stream {
            if self.started == self.seeds.len() {
                if !shared.units.open(&mut self.seeds) {
                    return;
                }
                self.started = 0;
            }
            let seeds = &self.seeds[self.started..];
            let count = seeds.len().min(F::WIDTH);
            let paths = shared.integrator.start(&Seed::<F>::load(seeds));
            self.paths.append(&paths, F::Mask::first(count));
            for lane in (paths.throughput.r.lt(0.0) & F::Mask::first(count)).lanes() {
                shared.units.count_negative(seeds[lane].slot);
            }
            self.started += count;
            self.counts.camera_samples += count as u64;
        }
    }

    /// Makes the survivors the next stream, or hands them and the new hits to the bins.
    fn pass_on(&mut self, shared: &Shared) {
        if let Some(batches) = shared.batches.filter(|_| !self.straggling) {
            batches.submit_hits(&mut self.outgoing);
            batches.submit_rays(&self.survivors, &mut self.scratch);
            self.survivors.clear();
        }
        std::mem::swap(&mut self.paths, &mut self.survivors);
        self.survivors.clear();
    }

    /// Has the awaited pages admitted, and returns their records to the stream.
    fn unpark(&mut self, shared: &Shared) {
        for (page, path) in self.parked.paths.drain(..) {
            shared.prepared.admit(page);
            self.paths.push(path);
        }
        for (page, landing) in self.parked.landings.drain(..) {
            shared.prepared.admit(page);
            self.landings.push(landing);
        }
        for (page, shadow) in self.parked.shadows.drain(..) {
            shared.prepared.admit(page);
            self.shadows.push(shadow);
            self.ledger.count(shadow.slot, -1);
        }
    }
}

/// A worker's part in one iteration.
struct Shift<'a> {
    worker: &'a mut Worker,
    shared: &'a Shared<'a>,
}

impl Task for Shift<'_> {
    type Output = ();

    #[inline(always)]
    fn run<F: Real>(self) {
        let (worker, shared) = (&mut *self.worker, self.shared);
        let mut registers = <[F; REGISTERS]>::zeroed();
        loop {
            worker.unpark(shared);
            worker.fill::<F>(shared);
            if worker.paths.is_empty() && worker.landings.is_empty() && worker.shadows.is_empty() {
                if !shared.units.expect_more() {
                    return;
                }
                // The others hold all the work that there is for now.
                std::thread::sleep(Duration::from_micros(200));
                continue;
            }
            worker.advance_paths::<F>(shared, &mut registers);
            worker.finish_shadows::<F>(shared, &mut registers);
            // Glances and parked shadow rays must be on the books before another worker can end
            // their paths.
            worker.ledger.settle(&shared.units);
            worker.pass_on(shared);
        }
    }
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.shared.units.abandon();
        }
    }
}
