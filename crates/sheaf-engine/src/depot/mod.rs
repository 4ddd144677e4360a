//! The depot, where records wait for what is not in memory (Burley et al. 2018, section 6.3).
//!
//! Each page and each part has a queue. Threads that only read serve the pages, most waiting records
//! per byte first; workers expand the parts. While memory is short and camera rays keep the workers
//! busy, a page is read only once its queue is long, or the depot is nearly full.
//!
//! Invariant: a page stays pinned until the records that waited for it have taken their next step.

mod queues;
mod yard;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use sheaf_geometry::{Awaited, World};
use sheaf_scene::{Error, Result};
use sheaf_store::{Pin, lock};

use self::queues::{Queues, rank};
pub use sheaf_transport::{Errand, Waiter};

use self::yard::{List, Yard};

/// A queue of this many records is worth 64 KB of reading at any time.
const LONG_QUEUE: u32 = 1024;

/// How much a depot may hold.
#[derive(Clone, Copy)]
pub struct Capacity {
    /// The records at which camera rays stop.
    pub records: usize,
    /// The pages that may be on their way to workers.
    pub pages: usize,
    /// Whether records may gather. Otherwise each page is read as soon as it is asked for.
    pub gathers: bool,
}

/// Records that can go on, and the page that they waited for.
struct Ready {
    list: List,
    pin: Option<Arc<Pin>>,
}

struct State {
    yard: Yard,
    pages: Queues,
    /// The queue of each part that has been asked for, and those that no worker has taken up.
    parts: HashMap<u32, List>,
    unexpanded: BTreeSet<u32>,
    /// The one that was taken up last. They go round in order, since those of one cage share a plan.
    latest: u32,
    ready: VecDeque<Ready>,
    /// The pages that are being read, or are in `ready`.
    serving: usize,
    /// Readers that are waiting to be needed.
    idle_readers: usize,
    /// A page can be read without another being dropped.
    has_room: bool,
    /// No camera rays can be started.
    is_draining: bool,
    is_closed: bool,
    error: Option<Error>,
}

impl State {
    fn next_part(&mut self) -> Option<u32> {
        self.latest = *self.unexpanded.range(self.latest..).next().or(self.unexpanded.first())?;
        self.unexpanded.take(&self.latest)
    }
}

/// The queue of a `part` among `parts`. A new one is `unexpanded`.
fn part_queue<'a>(
    (parts, unexpanded): (&'a mut HashMap<u32, List>, &mut BTreeSet<u32>),
    part: u32,
) -> &'a mut List {
    parts.entry(part).or_insert_with(|| {
        unexpanded.insert(part);
        List::default()
    })
}

pub struct Depot<'a> {
    world: &'a World,
    capacity: Capacity,
    state: Mutex<State>,
    is_full: AtomicBool,
    for_readers: Condvar,
    for_workers: Condvar,
}

impl<'a> Depot<'a> {
    pub fn new(world: &'a World, capacity: Capacity) -> Self {
        let state = State {
            yard: Yard::default(),
            pages: Queues::new(capacity.gathers),
            parts: HashMap::new(),
            unexpanded: BTreeSet::new(),
            latest: 0,
            ready: VecDeque::new(),
            serving: 0,
            idle_readers: 0,
            has_room: world.store().has_room(),
            is_draining: false,
            is_closed: false,
            error: None,
        };
        let (for_readers, for_workers, is_full) = Default::default();
        Self { world, capacity, state: Mutex::new(state), is_full, for_readers, for_workers }
    }

    /// Whether camera rays have to wait.
    pub fn is_full(&self) -> bool {
        self.is_full.load(Relaxed)
    }

    /// The rank below which no page is to be read now.
    fn least_rank(&self, state: &State) -> u8 {
        let is_pressed = state.is_draining || state.yard.len() > self.capacity.records / 8 * 7;
        if is_pressed || state.has_room || !self.capacity.gathers {
            0
        } else {
            rank(LONG_QUEUE, 64)
        }
    }

    /// Passes on a change of state.
    fn signal(&self, state: &State) {
        self.is_full.store(state.yard.len() >= self.capacity.records, Relaxed);
        if state.idle_readers > 0
            && state.serving < self.capacity.pages
            && state.pages.reaches(self.least_rank(state))
        {
            self.for_readers.notify_one();
        }
    }

    /// Takes in records, each with what it awaits. `foreseen` has the pages that some of them will
    /// need next, and about how many do. `is_draining` is whether the caller is out of camera rays.
    pub fn park(&self, records: &[(Awaited, Waiter)], foreseen: (&[u32], u32), is_draining: bool) {
        let (state, store) = (&mut *lock(&self.state), self.world.store());
        for &page in foreseen.0 {
            state.pages.ask(store, page, foreseen.1);
        }
        for (awaited, waiter) in records {
            let list = match *awaited {
                Awaited::Page(page) => state.pages.ask(store, page, waiter.demand()),
                Awaited::Part(part) => part_queue((&mut state.parts, &mut state.unexpanded), part),
            };
            state.yard.push(list, waiter);
        }
        state.is_draining = is_draining;
        self.signal(state);
    }

    /// Has a worker expand a `part` that a card waits for.
    pub fn ask_for(&self, part: u32) {
        let state = &mut *lock(&self.state);
        part_queue((&mut state.parts, &mut state.unexpanded), part);
    }

    /// Takes in `records` from a card, which can go on at once.
    pub fn deliver(&self, records: &[Waiter]) {
        let (state, mut list) = (&mut *lock(&self.state), List::default());
        records.iter().for_each(|record| state.yard.push(&mut list, record));
        state.ready.push_back(Ready { list, pin: None });
        self.signal(state);
        self.for_workers.notify_all();
    }

    /// Hands up to `most` records that can go on to `take`, and adds their pages to `pins`.
    pub fn recall(&self, mut most: usize, pins: &mut Vec<Arc<Pin>>, mut take: impl FnMut(&Waiter)) {
        let state = &mut *lock(&self.state);
        while let Some(Ready { list, pin }) = state.ready.front_mut().filter(|_| most > 0) {
            pins.extend(pin.clone());
            while most > 0
                && let Some(waiter) = state.yard.pop(list)
            {
                take(waiter);
                most -= 1;
            }
            if let Some(done) = state.ready.pop_front_if(|ready| ready.list.len == 0) {
                state.serving -= usize::from(done.pin.is_some());
            }
        }
        self.signal(state);
    }

    /// Expands a part that records wait for, if there is one and there is memory for that. The caller
    /// must hold no lease.
    pub fn expand(&self) -> Result<()> {
        let Some(part) = lock(&self.state).next_part() else { return Ok(()) };
        let is_expanded = self.world.expand(part)?;
        let mut state = lock(&self.state);
        if !is_expanded {
            state.unexpanded.insert(part);
        } else if let Some(list) = state.parts.remove(&part) {
            state.ready.push_back(Ready { list, pin: None });
        }
        Ok(())
    }

    /// Waits a moment for records to become ready, as a worker does that has nothing else.
    pub fn idle(&self) {
        let mut state = lock(&self.state);
        state.is_draining = true;
        self.signal(&state);
        if state.ready.is_empty() {
            drop(self.for_workers.wait_timeout(state, Duration::from_micros(300)));
        }
    }

    /// Reads pages until the depot is closed.
    pub fn serve(&self) -> Result<()> {
        let (store, mut state) = (self.world.store(), lock(&self.state));
        for turn in 0usize.. {
            let pages = loop {
                let least = self.least_rank(&state);
                if state.is_closed {
                    return Ok(());
                }
                if state.serving < self.capacity.pages
                    && let most = self.capacity.pages - state.serving
                    && let Some(pages) = state.pages.begin(store, least, most)
                {
                    break pages;
                }
                state.idle_readers += 1;
                state = self.for_readers.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.idle_readers -= 1;
            };
            state.serving += pages.len();
            self.signal(&state);
            drop(state);
            let pins = match pages.len() {
                1 => vec![store.pin(pages.start)?],
                _ => store.read(pages.clone())?,
            };
            let has_room = turn.is_multiple_of(8).then(|| store.has_room());
            state = lock(&self.state);
            // Room that has once run out comes back only for moments.
            state.has_room &= has_room.unwrap_or(true);
            for (page, pin) in pages.zip(pins) {
                match state.pages.end(page) {
                    List { len: 0, .. } => state.serving -= 1,
                    list => state.ready.push_back(Ready { list, pin: Some(Arc::new(pin)) }),
                }
            }
            self.for_workers.notify_one();
        }
        Ok(())
    }

    /// Notes why the iteration has to be given up. The first reason stands.
    pub fn fail(&self, error: Error) {
        lock(&self.state).error.get_or_insert(error);
    }

    /// What sends the readers away when it is dropped.
    pub fn closing(&self) -> impl Drop {
        struct Closing<'a, 'b>(&'a Depot<'b>);
        impl Drop for Closing<'_, '_> {
            fn drop(&mut self) {
                lock(&self.0.state).is_closed = true;
                self.0.for_readers.notify_all();
            }
        }
        Closing(self)
    }

    /// Why the iteration was given up, if it was.
    pub fn into_result(self) -> Result<()> {
        lock(&self.state).error.take().map_or(Ok(()), Err)
    }
}
