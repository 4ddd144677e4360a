//! Building an entry of the cache again, in the middle of a render.
//!
//! Invariant: a repair waits for no claim and for no other thread's tasks, either of which may be
//! waiting for it. One that reads pages may wait for one that does not.

use std::num::NonZero;
use std::sync::{Mutex, Weak};

use sheaf_scene::{Error, Result};

use crate::{Store, lock};

/// The most threads that one repair uses.
const THREADS: usize = 4;

/// What building an entry takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// About the most memory.
    pub bytes: u64,
    /// Whether it may read the pages of other entries, which then must not.
    pub reads_pages: bool,
}

/// Runs repairs in turn, so that a cache which is deleted does not have them all in memory at once.
#[derive(Default)]
pub(crate) struct Workbench {
    pub store: Weak<Store>,
    turns: [Mutex<()>; 2],
}

impl Workbench {
    pub fn run<T: Send>(&self, cost: Cost, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let (_turn, store) =
            (lock(&self.turns[usize::from(cost.reads_pages)]), self.store.upgrade());
        let _claim = store.as_ref().map(|store| store.press(cost.bytes));
        let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(THREADS);
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20).build();
        let pool = pool.map_err(|cause| Error::at("starting a thread", cause))?;
        // A caller that is itself in a pool would take up that one's tasks while it waited in `install`.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, || pool.install(work));
            let outcome = thread.map_err(|cause| Error::at("starting a thread", cause))?.join();
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}
