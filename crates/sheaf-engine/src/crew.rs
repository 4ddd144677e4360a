//! The threads, and one pass of theirs over some samples.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rayon::{ThreadPool, ThreadPoolBuilder};
use sheaf_film::Film;
use sheaf_scene::{Error, Result};
use sheaf_store::{lock, on_each_thread};
use sheaf_transport::Integrator;

use crate::batches::Batches;
use crate::budget::Budget;
use crate::depot::Depot;
use crate::device::Device;
use crate::journal::Journal;
use crate::plan::Plan;
use crate::prepared::Prepared;
use crate::quotas::Quotas;
use crate::roster::Roster;
use crate::trail::Trail;
use crate::units::Units;
use crate::worker::{Shared, Worker};

/// The bytes of a thread's stack.
const STACK: usize = 16 << 20;

/// What the samples of a pass are.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// The picture's.
    Film,
    /// Camera paths that are spread over the whole of a frame of this size, only to be learned from.
    Pilot { size: [u32; 2], is_bald: bool },
    /// The same, for the guide. Each pixel of their film has two, so that a slot tells which path it is.
    Lessons { size: [u32; 2] },
    /// Photons.
    Photons,
    /// The picture's, in one pixel of each square of this side, of a frame of this size.
    Preview { step: u32, size: [u32; 2] },
    /// Those of this one pixel again, to see where they go.
    Replay { pixel: [u32; 2] },
    /// The first of the picture's camera rays, only to see where they stop.
    Sightings,
    /// The same rays, only for their alpha.
    Alpha,
    /// Rays through the middles of the pixels and of the shutter, to see where what they meet is as that opens and closes.
    Motion,
}

impl Pass {
    /// Whether its samples are the picture's own, whatever film they go to.
    pub fn is_picture(self) -> bool {
        matches!(self, Self::Film | Self::Preview { .. } | Self::Replay { .. })
    }

    /// Whether its rays end where they first stop.
    pub fn only_looks(self) -> bool {
        matches!(self, Self::Sightings | Self::Alpha | Self::Motion)
    }
}

/// All that a pass needs, beside the scene.
pub struct Crew {
    pub pool: Arc<ThreadPool>,
    pub workers: Vec<Mutex<Worker>>,
    pub plan: Plan,
    pub budget: Budget,
    /// The card that traces the picture's samples, if any does.
    pub device: Option<Mutex<Device>>,
    /// The film has yet to be filled.
    pub is_fresh: bool,
    /// While this is set, a pass ends early with an error, and leaves the workers with records in hand.
    pub stop: Arc<AtomicBool>,
    /// Whether one has.
    pub was_stopped: AtomicBool,
    /// What a replay has left.
    pub trail: Trail,
}

/// So many threads, or with 0 one for each core, whose stacks have room for kernels.
pub fn pool(threads: usize) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK).build();
    pool.map_err(|cause| Error::at(format!("starting {threads} threads"), cause))
}

/// A thread beside those, with this `name`.
pub fn helper(name: &str) -> std::thread::Builder {
    std::thread::Builder::new().name(name.into()).stack_size(STACK)
}

impl Crew {
    /// Adds some `samples` to each pixel of a film that is not the picture's.
    pub fn run(
        &self,
        scene: (&Prepared, Integrator),
        (film, samples): (&Film, &Quotas),
        pass: Pass,
    ) -> Result<()> {
        self.run_units(scene, (film, samples), (&Roster::new(film, samples), None), pass, &|_| {})
    }

    /// The same for any `film`, and for the units that a `roster` has yet to do. Workers call `progress` with the samples that they
    /// have just completed.
    pub fn run_units(
        &self,
        (prepared, integrator): (&Prepared, Integrator),
        (film, samples): (&Film, &Quotas),
        (roster, journal): (&Roster, Option<&Journal>),
        pass: Pass,
        progress: &(dyn Fn(u64) + Sync),
    ) -> Result<()> {
        let (plan, world, store) = (&self.plan, &prepared.world, prepared.world.store());
        if store.pages_everything() {
            store.clear();
        }
        let shares = self.budget.shares(
            store,
            self.is_fresh,
            film.layers.as_ref().map_or(0, |layers| layers.cells().tile_bytes()),
        );
        let device = self.device.as_ref().filter(|_| pass == Pass::Film);
        let can_wait = world.can_wait() || store.page_count() > 0 || device.is_some();
        let depot = can_wait.then(|| Depot::new(world, plan.capacity(shares, store)));
        let open = plan.open_units(shares, self.workers.len());
        let flight = (
            device.map_or(open, |device| open.min(lock(device).accounts())),
            can_wait || plan.sorted_batch.is_some(),
        );
        let units = Units::new((film, samples), (roster, journal), flight, progress);
        let batches = plan
            .sorted_batch
            .filter(|_| device.is_none())
            .map(|size| Batches::new(size, plan.stream));
        self.work(&Shared {
            prepared,
            integrator,
            plan,
            pass,
            stop: &self.stop,
            trail: matches!(pass, Pass::Replay { .. }).then_some(&self.trail),
            journal,
            units: &units,
            batches: batches.as_ref(),
            depot: depot.as_ref(),
            is_on_card: device.is_some(),
        });
        depot.map_or(Ok(()), Depot::into_result)?;
        if units.is_abandoned() {
            self.was_stopped.store(true, Relaxed);
            return Err(Error::new("the render has been interrupted"));
        }
        drop((units, batches));
        let failure = film.layers.as_ref().and_then(|layers| layers.check().err());
        failure.map_or(Ok(()), |cause| Err(crate::budget::no_room_for_layers(store, &cause)))?;
        store.tidy();
        Ok(())
    }

    /// Takes what the workers have put in one of their lists.
    pub fn collect<T>(&self, list: impl Fn(&mut Worker) -> &mut Vec<T>) -> Vec<T> {
        let mut lists = self.workers.iter().map(|worker| std::mem::take(list(&mut lock(worker))));
        let mut all = lists.next().unwrap_or_default();
        lists.for_each(|more| all.extend(more));
        all
    }

    /// Runs the workers, any readers and any card, until the units are done or one of them fails.
    fn work(&self, shared: &Shared) {
        let attend = |task: &dyn Fn() -> Result<()>| {
            let _vigil = Vigil(shared.units);
            if let (Err(error), Some(depot)) = (task(), shared.depot) {
                depot.fail(error);
                shared.units.abandon();
            }
        };
        let fed = Mutex::default();
        std::thread::scope(|scope| {
            let _closing = shared.depot.map(Depot::closing);
            for depot in shared.depot.into_iter().cycle().take(Plan::readers(self.workers.len())) {
                if let Err(cause) =
                    helper("reader").spawn_scoped(scope, || attend(&|| depot.serve()))
                {
                    return attend(&|| Err(Error::at("starting a thread", &cause)));
                }
            }
            let feed = || match (&self.device, shared.depot) {
                (Some(device), Some(depot)) => {
                    lock(device).run(shared, depot, &self.pool).map(|work| *lock(&fed) = work)
                }
                _ => Ok(()),
            };
            if shared.is_on_card
                && let Err(cause) = helper("feeder").spawn_scoped(scope, move || attend(&feed))
            {
                return attend(&|| Err(Error::at("starting a thread", &cause)));
            }
            self.pool.install(|| {
                on_each_thread(|thread| attend(&|| lock(&self.workers[thread]).work(shared)))
            });
        });
        lock(&self.workers[0]).credit(&lock(&fed));
    }
}

/// Stops a pass if what it guards ends in a panic, so that no other thread waits for ever.
struct Vigil<'a>(&'a Units<'a>);

impl Drop for Vigil<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.abandon();
        }
    }
}
