//! The one memory budget.
//!
//! Invariant: the process's resident set, with what has been claimed, stays within the budget for
//! as long as there are pages to drop. It is measured and not added up, so that nothing escapes it:
//! tables, rays, the film, a library's buffers and the allocator's slack all take from the pages.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use sheaf_scene::{Error, Result};

use super::{PATIENCE, Store};
use crate::memory::HUGE;
use crate::pool::Pool;
use crate::{SLACK, Size, lock, peak_resident_bytes, resident_bytes, return_free_memory};

/// The segments that pages may have whatever else needs memory.
const LEAST_SEGMENTS: u64 = 3;

/// Memory that is about to be allocated, for which pages have made room.
pub struct Claim<'a> {
    store: &'a Store,
    bytes: u64,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        // What was freed must not count as resident while another claim is weighed.
        if self.bytes > self.store.budget / 256 {
            self.store.tidy();
        }
        self.store.claimed.fetch_sub(self.bytes, Release);
    }
}

impl Store {
    /// By how much the pool may grow. It is negative if it has to shrink.
    pub(super) fn spare(&self, pool: &Pool) -> i64 {
        let (resident, [held, _]) = (resident_bytes(), pool.held());

        let unclaimed = self.budget as i64 - (resident + self.claimed.load(Acquire)) as i64;
        let allowed = (self.most_pooled as i64 - held as i64).min(unclaimed);
        allowed.max((LEAST_SEGMENTS * pool.segment_bytes as u64) as i64 - held as i64)
    }

    /// Has the allocator hand back what has been freed, if that would make a difference.
    pub fn tidy(&self) {
        if resident_bytes() > self.budget / 2 {
            return_free_memory();
        }
    }

    /// Whether a page can be read without another being dropped.
    pub fn has_room(&self) -> bool {
        let pool = lock(&self.pool);
        self.spare(&pool) >= 2 * pool.segment_bytes as i64
    }

    /// Drops pages until the process is within its budget, or none is left that can go. The caller
    /// must hold no [`Lease`].
    pub fn shed(&self) {
        loop {
            let mut pool = lock(&self.pool);
            let excess = -self.spare(&pool);
            if excess <= 0 {
                return;
            }
            if pool.release() {
                continue;
            }
            let (leaving, mercy) = (pool.held()[1], pool.segment_bytes / 2);
            if (leaving as i64) < excess && pool.evict(mercy) {
                continue;
            }
            if leaving == 0 {
                return;
            }
            drop(pool);
            std::thread::sleep(PATIENCE);
        }
    }

    /// The bytes that are left of the budget if pages keep only the least that they need.
    pub fn available(&self) -> i64 {
        let pool = lock(&self.pool);
        let least = LEAST_SEGMENTS * pool.segment_bytes as u64;
        (self.budget + pool.held()[0]) as i64 - (resident_bytes() + least) as i64
    }

    /// Refuses a budget in which there is no room for so many more `bytes`, which `what` needs.
    pub fn require(&self, bytes: u64, what: &str) -> Result<()> {
        if self.available() < bytes as i64 {
            return_free_memory();
        }
        match bytes as i64 - self.available() {
            ..=0 => Ok(()),
            lacking => {
                let later = self.foreseen.load(Relaxed).saturating_sub(bytes);
                Err(self.too_small(self.budget + lacking as u64 + later, what))
            }
        }
    }

    /// Notes that so many `bytes` will be required later, for any refusal before then to allow for.
    pub fn foresee(&self, bytes: u64) {
        self.foreseen.store(bytes, Relaxed);
    }

    pub(super) fn too_small(&self, least: u64, what: &str) -> Error {
        // The resident set differs from run to run, at times by 12 MB.
        let (budget, least) = (
            Size(self.budget),
            Size((least + least / 32 + 4 * SLACK + HUGE as u64).max(peak_resident_bytes())),
        );
        Error::at(
            "memory",
            format!("{budget} is too little for {what}: the least that would do is {least}"),
        )
    }

    /// Makes as much room for so many `bytes` as it can, unless that has to wait for other claims to
    /// end. The caller must hold no [`Lease`].
    pub fn make_room(&self, bytes: u64) -> Option<Claim<'_>> {
        let others = self.claimed.fetch_add(bytes, Acquire);
        if others > 0 && bytes > 0 && self.available() < (others + bytes) as i64 {
            self.claimed.fetch_sub(bytes, Release);
            return None;
        }
        self.shed();
        Some(Claim { store: self, bytes })
    }

    /// The same, but it waits. The caller must hold no other claim, and so must not be a task that a thread
    /// could take up while it holds one: use [`each_within`](crate::each_within) in place of `par_iter`.
    pub fn wait_for_room(&self, bytes: u64) -> Claim<'_> {
        loop {
            match self.make_room(bytes) {
                Some(claim) => return claim,
                None => std::thread::sleep(10 * PATIENCE),
            }
        }
    }

    /// The same, but it refuses a budget that is too small for `what`.
    pub fn claim(&self, bytes: u64, what: &str) -> Result<Claim<'_>> {
        let claim = self.wait_for_room(bytes);
        // Beside other claims, it has been seen to fit.
        if self.claimed.load(Acquire) <= bytes {
            self.require(bytes, what)?;
        }
        Ok(claim)
    }

    /// Makes as much room as it can at once, for work that other claims may be waiting for.
    pub(crate) fn press(&self, bytes: u64) -> Claim<'_> {
        self.claimed.fetch_add(bytes, Acquire);
        self.shed();
        Claim { store: self, bytes }
    }
}
