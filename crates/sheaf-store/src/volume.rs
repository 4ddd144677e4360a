//! The pages of one entry of the cache.
//!
//! Invariant: a page that is read is the page that was first seen, or the read fails.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use sheaf_scene::{Error, Result};

use crate::entry::{Slot, read_page};
use crate::{Cache, Extent, Key, Source, lock};

/// How often an entry is built again for one read, since other renders may keep deleting it.
const REPAIRS: usize = 3;

type Rebuild = dyn Fn(&Cache) -> Result<Vec<Slot>> + Send + Sync;

/// Pages on disk, with the means of building them again. As a [`Source`], its pages never shrink.
pub struct Volume {
    cache: Arc<Cache>,
    key: Key,
    slots: Vec<Slot>,
    rebuild: Mutex<Box<Rebuild>>,
}

impl Volume {
    pub(crate) fn new(
        cache: Arc<Cache>,
        key: Key,
        slots: Vec<Slot>,
        rebuild: Box<Rebuild>,
    ) -> Self {
        Self { cache, key, slots, rebuild: Mutex::new(rebuild) }
    }

    /// How many pages it has.
    pub fn pages(&self) -> u32 {
        self.slots.len() as u32
    }

    /// The bytes in one.
    pub fn bytes(&self, index: u32) -> u32 {
        self.slots[index as usize].bytes
    }

    /// Reads one, into exactly as many bytes as it has.
    pub fn fetch(&self, index: u32, into: &mut [u8]) -> Result<()> {
        let (cache, path, slot) =
            (&*self.cache, self.cache.path(&self.key), self.slots[index as usize]);
        cache.read.fetch_add(slot.bytes.into(), Relaxed);
        if read_page(&path, slot, cache.direct, into).is_ok() {
            return Ok(());
        }
        // Another thread may have repaired it by the time that this one has the lock.
        let (rebuild, mut repairs) = (lock(&self.rebuild), 0);
        while let Err(cause) = read_page(&path, slot, cache.direct, into) {
            if repairs == REPAIRS {
                return Err(Error::at(path.display(), format!("cannot read the cache: {cause}")));
            }
            repairs += 1;
            cache.repairs.fetch_add(1, Relaxed);
            if rebuild(cache)? != self.slots {
                let _ = std::fs::remove_file(&path);
                let cause =
                    "this entry of the cache was lost, and what it was built from has changed";
                return Err(Error::at(path.display(), cause));
            }
        }
        Ok(())
    }
}

impl Source for Volume {
    fn extent(&self, index: u32) -> Extent {
        Extent { bytes: self.bytes(index), front: self.bytes(index) }
    }

    fn read(&self, index: u32, _: u32, into: &mut [u8]) -> Result<()> {
        self.fetch(index, into)
    }
}
