//! The pages of one entry of the cache.
//!
//! Invariant: a page that is read is the page that was first seen, or the read fails.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use sheaf_scene::{Error, Result};

use crate::entry::{Block, Slot, read_pages};
use crate::{Cache, Key, lock};

/// How often an entry is built again for one read, since other renders may keep deleting it.
const REPAIRS: usize = 3;

/// The most bytes that are read at once. A request costs about as much as copying 200 KB.
pub const REQUEST: u32 = 384 << 10;

type Rebuild = dyn Fn(&Cache) -> Result<Vec<Slot>> + Send + Sync;

/// Pages on disk, with the means of building them again.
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

    /// Reads these pages, as many at a time as are worth it, and hands each in turn to `take` with its
    /// index. They are aligned to lines.
    pub fn fetch(
        &self,
        mut indices: Range<u32>,
        mut take: impl FnMut(u32, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        thread_local!(static BLOCKS: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) });
        // Taken, since a repair may read other pages.
        let mut blocks = BLOCKS.take();
        while !indices.is_empty() {
            let mut bytes = 0;
            let fits = |&index: &u32| {
                bytes += self.bytes(index);
                index == indices.start || bytes <= REQUEST
            };
            let end = indices.start + indices.clone().take_while(fits).count() as u32;
            let places =
                self.read(&self.slots[indices.start as usize..end as usize], &mut blocks)?;
            for (index, place) in indices.clone().zip(places) {
                take(index, &mut bytemuck::cast_slice_mut(&mut blocks)[place])?;
            }
            indices.start = end;
        }
        BLOCKS.set(blocks);
        Ok(())
    }

    fn read(&self, slots: &[Slot], blocks: &mut Vec<Block>) -> Result<Vec<Range<usize>>> {
        let (cache, path) = (&*self.cache, self.cache.path(&self.key));
        cache.read.fetch_add(slots.iter().map(|slot| u64::from(slot.bytes)).sum(), Relaxed);
        cache.requests.fetch_add(1, Relaxed);
        if let Ok(places) = read_pages(&path, slots, cache.direct, blocks) {
            return Ok(places);
        }
        // Another thread may have repaired it by the time that this one has the lock.
        let (rebuild, mut repairs) = (lock(&self.rebuild), 0);
        loop {
            match read_pages(&path, slots, cache.direct, blocks) {
                Ok(places) => return Ok(places),
                Err(cause) if repairs == REPAIRS => {
                    return Err(Error::at(
                        path.display(),
                        format!("cannot read the cache: {cause}"),
                    ));
                }
                Err(_) => repairs += 1,
            }
            cache.repairs.fetch_add(1, Relaxed);
            if rebuild(cache)? != self.slots {
                let _ = std::fs::remove_file(&path);
                let cause =
                    "this entry of the cache was lost, and what it was built from has changed";
                return Err(Error::at(path.display(), cause));
            }
        }
    }
}
