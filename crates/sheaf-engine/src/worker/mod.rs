//! A worker: it fills a stream of paths, advances each by one vertex, and repeats.
//!
//! Survivors stay in the stream, and records that have waited for pages top it up, or else camera
//! paths do. With sorted batches, rays and hits leave for those, and the stream is a chunk of one.

#[cfg(feature = "claimed-connections")]
mod claims;
mod errands;
mod ledger;
mod media;
mod parking;
mod probe;
mod refraction;
mod sightings;
mod stages;
mod staging;
mod starts;
mod subsurface;
mod unlit;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytemuck::Zeroable;
use sheaf_geometry::Tracer;
use sheaf_kernel::ray::{Hit, NONE};
use sheaf_kernel::shader::REGISTERS;
use sheaf_math::{Real, Task};
use sheaf_scene::Result;
use sheaf_shading::{Trial, Wanted};
use sheaf_transport::{Integrator, Lesson, Path, Photon, Seed, Shadow};

use self::errands::Outcomes;
use self::ledger::Ledger;
use self::media::Tracker;
use self::parking::Parking;
use self::probe::Probe;
use self::refraction::Connector;
use self::sightings::Seen;
pub use self::sightings::Sighted;
pub use self::starts::path_of;
use self::subsurface::Divers;
use crate::batches::{Batches, Landing, Scratch};
use crate::buffer::Buffer;
use crate::crew::Pass;
use crate::depot::Depot;
use crate::journal::Journal;
use crate::learning::Gain;
use crate::plan::Plan;
use crate::prepared::Prepared;
use crate::sort::Sorter;
use crate::statistics::{Counts, Stages};
use crate::trail::Trail;
use crate::units::Units;

/// What the workers of an iteration have in common.
#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub prepared: &'a Prepared,
    pub integrator: Integrator<'a>,
    pub plan: &'a Plan,
    pub pass: Pass,
    /// If the pass is the picture's.
    pub journal: Option<&'a Journal>,
    pub stop: &'a AtomicBool,
    /// If it is a replay.
    pub trail: Option<&'a Trail>,
    pub units: &'a Units<'a>,
    pub batches: Option<&'a Batches>,
    /// Unless nothing can be absent.
    pub depot: Option<&'a Depot<'a>>,
    /// A card starts all the paths, and workers only take what it hands over.
    pub is_on_card: bool,
}

/// Steps between looks at whether pages have to make room for what else has grown.
const SHEDDING: usize = 8;

#[derive(Default)]
pub struct Worker {
    /// The camera samples of its open unit, and how many of them have started.
    seeds: Vec<Seed>,
    started: usize,
    /// It found no camera samples when it last looked.
    is_starved: bool,
    paths: Buffer<Path>,
    /// Where the stream's rays that are worth trying as packets begin.
    coherent_from: usize,
    /// Paths that join the stream with their hits, once it has been traced.
    landings: Vec<Landing>,
    /// The stream's own hits, on their way to a batch.
    outgoing: Vec<Landing>,
    survivors: Buffer<Path>,
    /// Paths that go on through media without being traced. They never leave for a batch.
    walkers: Buffer<Path>,
    shadows: Buffer<Shadow>,
    onward_shadows: Buffer<Shadow>,
    hits: Vec<Hit>,
    /// Numbers of hits, in the order of shading.
    order: Vec<u32>,
    /// Each hit's group: its program, or one of those after the programs.
    groups: Vec<u32>,
    /// The tries of the records that have been recalled, which come last among paths or shadow rays.
    tries: Vec<u16>,
    parking: Parking,
    /// The iteration is ending, and it finishes what it has alone.
    straggling: bool,
    tracer: Tracer,
    tracker: Tracker,
    divers: Divers,
    connector: Connector,
    outcomes: Outcomes,
    sorter: Sorter,
    scratch: Scratch,
    ledger: Ledger,
    probe: Probe,
    counts: Counts,
    /// What it has found in a pass that is not the picture's, until that is collected.
    pub trials: Vec<Trial>,
    pub photons: Vec<Photon>,
    pub lessons: Vec<Lesson>,
    pub seen: Seen,
}

impl Worker {
    pub fn counts(&self) -> Counts {
        let traversal = self.tracer.counters;
        Counts {
            cone_rays: traversal.cone_rays,
            node_visits: traversal.nodes,
            leaf_visits: traversal.leaves,
            segment_tests: traversal.segments,
            split_segments: traversal.split_segments,
            object_entries: traversal.entries,
            nan_samples: self.ledger.sums.nans,
            saturated_samples: self.ledger.sums.saturations,
            ..self.counts
        }
    }

    /// The quanta of light that it has added to the film, and that the clamp has removed.
    pub fn light(&self) -> [i128; 2] {
        self.ledger.sums.light
    }

    /// The light that the guide is to learn from.
    pub fn gains(&mut self) -> &mut Vec<Gain> {
        &mut self.ledger.gains
    }

    /// Adds the `counts` and the `light` of a card to its own.
    pub fn credit(&mut self, (counts, light): &(Counts, [i128; 2])) {
        let sums = &mut self.ledger.sums;
        self.counts.add(counts, 1);
        sums.nans += counts.nan_samples;
        sums.saturations += counts.saturated_samples;
        sums.light = [sums.light[0] + light[0], sums.light[1] + light[1]];
    }

    /// Its time on the picture's samples.
    pub fn stages(&self) -> Stages {
        self.probe.stages
    }

    /// Works until the iteration has nothing more for it.
    pub fn work(&mut self, shared: &Shared) -> Result<()> {
        let (wanted, mut shared) = (Wanted::new(shared.plan.stream.max(256)), *shared);
        shared.integrator.shaders.images.wanted = wanted.list();
        self.tracer.is_bald = matches!(shared.pass, Pass::Pilot { is_bald: true, .. });
        let before = (self.counts, self.tracer.counters, self.ledger.sums, self.probe.stages);
        self.probe.start(&shared);
        let result = shared.plan.isa.run(Shift { worker: self, shared: &shared, wanted: &wanted });
        self.probe.report(&shared, true);
        if shared.pass != Pass::Film {
            let Counts {
                parked_rays,
                parked_hits,
                parked_walks,
                parked_errands,
                stalled_microseconds,
                ..
            } = self.counts;
            (self.counts, self.tracer.counters, self.ledger.sums, self.probe.stages) = before;
            self.counts = Counts {
                parked_rays,
                parked_hits,
                parked_walks,
                parked_errands,
                stalled_microseconds,
                ..self.counts
            };
        }
        self.parking = Parking::default();
        result
    }

    /// Fills the stream: from a ready batch, else from the camera, else from a part-filled bin.
    #[inline(always)]
    fn fill<F: Real>(&mut self, shared: &Shared, registers: &mut [F; REGISTERS]) -> Result<()> {
        self.coherent_from = self.paths.len();
        if let Some(batches) = shared.batches {
            if !self.paths.is_empty()
                || !self.landings.is_empty()
                || self.parking.has_resumed()
                || self.walkers.len() >= shared.plan.stream
            {
                return Ok(());
            }
            self.straggling = false;
            if self.take(batches) {
                return Ok(());
            }
        }
        self.start_paths(shared, registers)?;
        if let Some(batches) = shared.batches.filter(|_| self.paths.is_empty()) {
            self.straggling = batches.flush() <= shared.plan.stream;
            self.take(batches);
        }
        Ok(())
    }

    fn take(&mut self, batches: &Batches) -> bool {
        let stream = (&mut self.paths, &mut self.landings);
        let found = batches.take(stream, &mut self.scratch);
        self.counts.sorted_rays += self.paths.len() as u64;
        self.counts.sorted_hits += self.landings.len() as u64;
        found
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

    /// Does what may have to wait, while it holds no lease: expands a part, and recalls records.
    fn prepare(&mut self, shared: &Shared, depot: &Depot, step: usize) -> Result<()> {
        let store = shared.prepared.world.store();
        if step.is_multiple_of(SHEDDING) {
            store.shed();
        }
        depot.expand()?;
        self.parking.recall(
            depot,
            store,
            shared.plan.stream.saturating_sub(self.paths.len() + self.walkers.len()).max(1),
        )
    }

    /// Waits a moment, since others hold all the work that there is for now.
    fn idle(&mut self, shared: &Shared) {
        // One of them may be expanding a part, and be glad of help.
        if rayon::yield_now() != Some(rayon::Yield::Executed) {
            let started = Instant::now();
            shared
                .depot
                .map_or_else(|| std::thread::sleep(Duration::from_micros(200)), Depot::idle);
            self.counts.stalled_microseconds += started.elapsed().as_micros() as u64;
        }
    }
}

impl Shared<'_> {
    /// Whether the pass is to end early, in which case its open units are given up.
    pub fn is_interrupted(&self) -> bool {
        let is_asked = self.stop.load(Relaxed);
        if is_asked {
            self.units.abandon();
        }
        is_asked
    }
}

/// A worker's part in one iteration.
struct Shift<'a> {
    worker: &'a mut Worker,
    shared: &'a Shared<'a>,
    wanted: &'a Wanted,
}

impl Task for Shift<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<F: Real>(self) -> Result<()> {
        let Self { worker, shared, wanted } = self;
        let mut registers = <[F; REGISTERS]>::zeroed();
        for step in (0..).take_while(|_| !shared.units.is_abandoned()) {
            if shared.is_interrupted() {
                break;
            }
            if let Some(depot) = shared.depot {
                worker.prepare(shared, depot, step)?;
                worker.probe.lap(|stages| &mut stages.paging);
            }
            worker.fill(shared, &mut registers)?;
            worker.probe.lap(|stages| &mut stages.starting);
            if worker.paths.is_empty()
                && worker.walkers.is_empty()
                && worker.landings.is_empty()
                && worker.divers.is_empty()
                && !worker.parking.has_resumed()
            {
                // Photons that carry nothing end as they start.
                worker.ledger.settle(shared.units);
                if !shared.units.expect_more() {
                    break;
                }
                worker.idle(shared);
                worker.probe.lap(|stages| &mut stages.waiting);
                continue;
            }
            worker.probe.step(shared);
            let lease = shared.depot.map(|_| shared.prepared.world.store().lease());
            worker.advance_paths::<F>(shared, &mut registers);
            if shared.prepared.has_subsurface {
                F::outlined(
                    #[inline(always)]
                    || worker.go_under::<F>(shared),
                );
                worker.end_stage(shared, |stages| &mut stages.subsurface);
            }
            if shared.integrator.rules.connections != 0 {
                F::outlined(
                    #[inline(always)]
                    || worker.connect(shared, &mut registers),
                );
                worker.end_stage(shared, |stages| &mut stages.connections);
            }
            worker.parking.errands.clear();
            worker.finish_shadows::<F>(shared, &mut registers);
            drop(lease);
            worker.end_stage(shared, |stages| &mut stages.shadows);
            worker.probe.lengthen(shared, &worker.survivors);
            worker
                .probe
                .faults
                .extend(worker.ledger.spoiled.drain(..).map(|slot| (slot, NONE, true)));
            worker.probe.report(shared, false);
            // Glances and parked shadow rays must be on the books before another worker can end
            // them or their paths.
            worker.ledger.settle(shared.units);
            worker.probe.lap(|stages| &mut stages.accumulating);
            if let Some(depot) = shared.depot {
                worker.parking.hand_over(depot, wanted, worker.is_starved);
                worker.probe.lap(|stages| &mut stages.paging);
            }
            worker.pass_on(shared);
        }
        Ok(())
    }
}
