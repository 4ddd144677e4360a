//! Pages, the one memory budget, and the disk cache.
//!
//! Whatever is expensive to build is built once, into a [`Volume`] of pages in the [`Cache`]. The
//! [`Store`] brings those into memory on demand, and drops them to keep the process within its
//! budget.
//!
//! Internal to Sheaf: this interface may change in any release.

mod cache;
mod entry;
mod machine;
mod memory;
mod pool;
mod repair;
mod scratch;
mod store;
mod system;
#[cfg(test)]
mod tests;
mod threads;
mod volume;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cache::{Cache, Key, cache_folder};
pub use entry::Writer;
pub use machine::{Size, default_budget, peak_resident_bytes, program_bytes, resident_bytes};
pub use memory::{LINE, Lease, Upper};
pub use pool::{ALIGNMENT, LARGEST_PAGE, POOLED, SHRUNK, USED, USED_WHOLE};
pub use repair::Cost;
pub use store::{Claim, Extent, FIXED, Pin, Source, Store, Traffic};
pub use system::{SLACK, catch_unix_signals, give_way, limit_free_memory, return_free_memory};
pub use threads::{each_within, on_each_thread};
pub use volume::{REQUEST, Volume};

/// Locks a mutex. If a thread has panicked, whatever joins it reports that.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
