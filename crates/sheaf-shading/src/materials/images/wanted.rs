//! The pages that kernels ask for, and running a kernel where waiting is allowed.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use sheaf_kernel::texture::Images;
use sheaf_scene::Result;

use super::ImagePool;

/// The most pages that are read between two runs of a kernel.
const ROOM: usize = 256;

/// One thread's list of the absent pages that its kernels have met.
#[derive(Debug)]
pub struct Wanted(Box<[AtomicU32]>);

impl Wanted {
    /// An empty list with room for so many pages.
    pub fn new(room: usize) -> Self {
        Self((0..=room).map(|_| AtomicU32::new(0)).collect())
    }

    /// What [`Images::wanted`] is set to.
    pub fn list(&self) -> &[AtomicU32] {
        &self.0
    }

    /// Empties it, and returns its pages in order, each once.
    pub fn take(&self) -> Vec<u32> {
        let listed = self.0[1..].iter().take(self.0[0].swap(0, Relaxed) as usize);
        let mut pages: Vec<_> = listed.map(|page| page.load(Relaxed)).collect();
        pages.sort_unstable();
        pages.dedup();
        pages
    }
}

impl ImagePool {
    /// Runs `kernel` until it meets no absent page, and returns that run's result. What it asks for
    /// stays pinned until then, so it should read few pages. The caller must hold no lease.
    ///
    /// # Errors
    /// If a page cannot be read.
    pub fn resolve<T>(&self, mut kernel: impl FnMut(Images<'_>) -> T) -> Result<T> {
        let (wanted, mut pins) = (Wanted::new(ROOM), Vec::new());
        loop {
            let lease = self.store.lease();
            let result = kernel(Images { wanted: wanted.list(), ..self.view() });
            drop(lease);
            let pages = wanted.take();
            if pages.is_empty() {
                return Ok(result);
            }
            for page in pages {
                pins.push(self.store.pin(page)?);
            }
        }
    }
}
