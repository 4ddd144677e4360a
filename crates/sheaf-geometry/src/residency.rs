//! Which pages are in memory.
//!
//! Invariant: traversal never waits. It names an absent page in [`Hit::awaits`], and the caller
//! parks the ray until the page has been admitted.
//!
//! [`Hit::awaits`]: sheaf_kernel::ray::Hit::awaits

use std::sync::atomic::{AtomicBool, Ordering};

/// A flag for each page, which any thread may raise.
pub struct Residency(Vec<AtomicBool>);

impl Residency {
    /// Pages `0..count`, all absent.
    pub fn new(count: usize) -> Self {
        Self((0..count).map(|_| AtomicBool::new(false)).collect())
    }

    /// Whether rays may enter a page.
    #[inline]
    pub fn holds(&self, page: u32) -> bool {
        self.0[page as usize].load(Ordering::Acquire)
    }

    /// The flags, for kernels to read.
    pub fn flags(&self) -> &[AtomicBool] {
        &self.0
    }

    /// Lets rays enter a page.
    pub fn admit(&self, page: u32) {
        self.0[page as usize].store(true, Ordering::Release);
    }

    /// Makes every page absent. No ray may be in flight.
    pub fn evict_all(&self) {
        self.0.iter().for_each(|flag| flag.store(false, Ordering::Release));
    }
}
