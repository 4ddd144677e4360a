//! The pages that are in memory, and where the others can be read.
//!
//! Invariant: a page stays whole and in one place while it is pinned, and readable while a lease
//! from before its eviction lasts.

mod budget;

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, RwLock};
use std::time::Duration;

use bytemuck::Pod;
use bytemuck::allocation::zeroed_slice_box;
use sheaf_scene::{Diagnostics, Error, Result, Settings};

pub use self::budget::Claim;
use crate::memory::{HUGE, LINE, Memory};
use crate::pool::{ALIGNMENT, Pool, Table};
use crate::{
    Cache, LARGEST_PAGE, Lease, POOLED, SHRUNK, Size, Upper, default_budget, lock,
    peak_resident_bytes, resident_bytes,
};

/// The most addresses for pages and fixed records, and for the upper levels. Together they are what
/// a link can name.
const ADDRESSES: [u64; 2] = [26 << 30, 6 << 30];

/// The most bytes of pages that should be fixed. It leaves addresses for the pool, gates and nodes.
pub const FIXED: u64 = ADDRESSES[0] - POOLED - (2 << 30);

/// The most pages.
const PAGES: u64 = 1 << 25;

/// How long to wait for leases to end, before looking again.
const PATIENCE: Duration = Duration::from_micros(100);

/// The size of a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// All of it: at most [`LARGEST_PAGE`].
    pub bytes: u32,
    /// The part at its start that is of use without the rest.
    pub front: u32,
}

/// Numbered pages, which can be read any number of times.
pub trait Source: Send + Sync {
    /// The size of one.
    fn extent(&self, index: u32) -> Extent;

    /// Reads some, the first of which the store calls `page`, and hands each in turn to `take`.
    fn read(
        &self,
        indices: Range<u32>,
        page: u32,
        take: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()>;
}

/// What a store has done.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Traffic {
    /// The budget, in bytes.
    pub budget: u64,
    /// The process's largest resident set.
    pub peak_resident: u64,
    /// Pages that it knows of.
    pub pages: u64,
    /// Those of them that have been read at least once.
    pub pages_reached: u64,
    /// Pages read, counting every time.
    pub page_loads: u64,
    /// Pages shrunk to their fronts.
    pub pages_shrunk: u64,
    /// Pages dropped.
    pub pages_dropped: u64,
    /// Requests to read from the cache, each for one page or a few.
    pub reads: u64,
    /// Bytes read from it.
    pub bytes_read: u64,
    /// Bytes written to it.
    pub bytes_written: u64,
    /// Its entries that were found.
    pub cache_hits: u64,
    /// Those that had to be built.
    pub cache_misses: u64,
    /// Those that were damaged or gone when a page was read, and were built again.
    pub cache_repairs: u64,
}

/// Memory for pages of geometry and texels, within a budget.
pub struct Store {
    budget: u64,
    /// The most memory for pages.
    most_pooled: u64,
    pages_everything: bool,
    cache: Arc<Cache>,
    memory: Arc<Memory>,
    upper_start: usize,
    table: Arc<Table>,
    pool: Mutex<Pool>,
    /// Whoever writes a fixed record shares this.
    fixing: RwLock<()>,
    /// Each source with the number of its first page, and the number after the last.
    sources: RwLock<Vec<(u32, Arc<dyn Source>)>>,
    pages: AtomicU32,
    reached: Mutex<(Vec<bool>, u64)>,
    claimed: AtomicU64,
    foreseen: AtomicU64,
}

/// While it lasts, a page stays whole and where it is.
pub struct Pin {
    table: Arc<Table>,
    page: u32,
    /// Whether it had to be read.
    is_fresh: bool,
}

impl Drop for Pin {
    fn drop(&mut self) {
        if self.is_fresh {
            // What waited for it has been served, so only a later use says that it is worth keeping.
            self.table.marks[self.page as usize].store(0, Relaxed);
        }
        self.table.pins[self.page as usize].fetch_sub(1, Release);
    }
}

impl Store {
    /// A store with the budget and the cache that `settings` ask for.
    pub fn new(settings: &Settings, diagnostics: &Diagnostics) -> Result<Arc<Self>> {
        let budget = settings.memory.unwrap_or_else(default_budget);
        let (debug, peak) = (&settings.debug, peak_resident_bytes());
        if peak > budget + budget / 10 {
            diagnostics.warn(
                "memory",
                format!("reading the scene's files took {}, which is over the budget", Size(peak)),
            );
        }
        let cache = Cache::open(&settings.cache, debug.direct_io, diagnostics)?;
        let [lower, upper] =
            [(budget, ADDRESSES[0]), (budget / 2, ADDRESSES[1])].map(|(wanted, most)| {
                ((wanted + (32 << 20)).min(most) as usize).next_multiple_of(HUGE)
            });
        let memory = Arc::new(Memory::new(lower + upper)?);
        let pages = (budget / 64).clamp(1 << 16, PAGES) as usize;
        let table = Arc::new(Table {
            places: zeroed_slice_box(pages),
            marks: zeroed_slice_box(pages),
            pins: zeroed_slice_box(pages),
            era: Mutex::default(),
        });
        let segment = if debug.pool.is_some() { HUGE / 8 } else { HUGE };
        Ok(Arc::new_cyclic(|store| Self {
            budget,
            most_pooled: debug.pool.unwrap_or(u64::MAX).min(POOLED - HUGE as u64),
            pages_everything: debug.page_faults || debug.pool.is_some(),
            cache: Arc::new(cache.within(store.clone())),
            pool: Mutex::new(Pool::new(memory.clone(), table.clone(), segment, lower)),
            fixing: RwLock::default(),
            upper_start: lower,
            memory,
            table,
            sources: RwLock::default(),
            pages: AtomicU32::new(0),
            reached: Mutex::default(),
            claimed: AtomicU64::new(0),
            foreseen: AtomicU64::new(0),
        }))
    }

    /// The most bytes that the process may hold.
    pub fn budget(&self) -> u64 {
        self.budget
    }

    /// Whether the settings ask for all that can be paged to be, however small it is.
    pub fn pages_everything(&self) -> bool {
        self.pages_everything
    }

    /// The disk cache.
    pub fn cache(&self) -> &Arc<Cache> {
        &self.cache
    }

    /// All of its memory. Only what the table, or a fixed record, leads to may be read; and a page
    /// only under a [`Lease`] from before the table was read, or under a [`Pin`].
    #[inline]
    pub fn contents<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(self.memory.bytes())
    }

    /// Each page's first line, which is a multiple of 16, plus [`SHRUNK`]; or 0 if it is absent.
    #[inline]
    pub fn places(&self) -> &[AtomicU32] {
        &self.table.places
    }

    /// Each page's mark, which readers raise to [`USED`](crate::USED) or
    /// [`USED_WHOLE`](crate::USED_WHOLE) to keep it in memory.
    #[inline]
    pub fn marks(&self) -> &[AtomicU8] {
        &self.table.marks
    }

    /// Starts to read pages.
    pub fn lease(&self) -> Lease {
        Lease { _era: lock(&self.table.era).clone() }
    }

    /// The memory for the upper levels. There must be only one such handle.
    pub fn upper(&self) -> Upper {
        Upper { memory: self.memory.clone(), start: self.upper_start, end: self.upper_start }
    }

    /// Numbers the `count` pages of `source`, all absent, and returns the first.
    pub fn register(&self, source: Arc<dyn Source>, count: u32) -> Result<u32> {
        let mut sources = self.sources.write().unwrap_or_else(|poison| poison.into_inner());
        let first = self.pages.load(Relaxed);
        if first as usize + count as usize > self.table.places.len() {
            let (most, budget) = (self.table.places.len(), Size(self.budget));
            let cause = format!("the scene has more than the {most} pages that {budget} can track");
            return Err(Error::at("memory", cause));
        }
        self.pages.store(first + count, Relaxed);
        sources.push((first, source));
        Ok(first)
    }

    fn source(&self, page: u32) -> (u32, Arc<dyn Source>) {
        let sources = self.sources.read().unwrap_or_else(|poison| poison.into_inner());
        let (first, source) = &sources[sources.partition_point(|(first, _)| *first <= page) - 1];
        (page - first, source.clone())
    }

    /// The size of a page.
    pub fn extent(&self, page: u32) -> Extent {
        let (index, source) = self.source(page);
        source.extent(index)
    }

    /// Pins a page if all of it is in memory.
    pub fn try_pin(&self, page: u32) -> Option<Pin> {
        self.pin_present(&lock(&self.pool), page, false)
    }

    /// Holding the pool keeps the page from being evicted meanwhile.
    fn pin_present(&self, _: &Pool, page: u32, is_fresh: bool) -> Option<Pin> {
        let place = self.table.places[page as usize].load(Acquire);
        (place != 0 && place & SHRUNK == 0).then(|| {
            self.table.pins[page as usize].fetch_add(1, Relaxed);
            Pin { table: self.table.clone(), page, is_fresh }
        })
    }

    /// Pins a page, and reads it first if need be. The caller must hold no [`Lease`].
    pub fn pin(&self, page: u32) -> Result<Pin> {
        self.try_pin(page).map_or_else(|| Ok(self.read(page..page + 1)?.remove(0)), Ok)
    }

    /// The pages that have the same source as this one.
    pub fn siblings(&self, page: u32) -> Range<u32> {
        let sources = self.sources.read().unwrap_or_else(|poison| poison.into_inner());
        let after = sources.partition_point(|(first, _)| *first <= page);
        sources[after - 1].0..sources.get(after).map_or(self.pages.load(Relaxed), |next| next.0)
    }

    /// Reads and pins some [siblings](Self::siblings). The caller must hold no [`Lease`].
    pub fn read(&self, pages: Range<u32>) -> Result<Vec<Pin>> {
        let ((first, source), mut pins) = (self.source(pages.start), Vec::new());
        source.read(first..first + pages.len() as u32, pages.start, &mut |bytes| {
            let (page, extent) =
                (pages.start + pins.len() as u32, source.extent(first + pins.len() as u32));
            assert!(
                bytes.len() == extent.bytes as usize
                    && bytes.len() <= LARGEST_PAGE
                    && extent.front <= extent.bytes
            );
            self.count_load(page);
            let mut pool = self.room_for(bytes.len())?;
            let pin = self.pin_present(&pool, page, false).or_else(|| {
                pool.append(page, extent, bytes);
                self.pin_present(&pool, page, true)
            });
            pins.push(pin.expect("the page has just been appended"));
            Ok(())
        })?;
        Ok(pins)
    }

    fn count_load(&self, page: u32) {
        let (reached, loads) = &mut *lock(&self.reached);
        reached.resize(reached.len().max(page as usize + 1), false);
        reached[page as usize] = true;
        *loads += 1;
    }

    /// The pool, once a page of so many bytes can be appended to it.
    fn room_for(&self, bytes: usize) -> Result<MutexGuard<'_, Pool>> {
        loop {
            let mut pool = lock(&self.pool);
            if pool.fits(bytes) {
                return Ok(pool);
            }
            let segment = pool.segment_bytes as u64;
            let (spare, [_, leaving]) = (self.spare(&pool), pool.held());
            // If everything is pinned, the budget has to give way.
            if pool.open(spare >= segment as i64)
                || (leaving == 0 && !pool.evict(0) && pool.open(true))
            {
                // The next is emptied now, so that its leases will have ended when it is needed.
                if spare < 2 * segment as i64 && pool.held()[1] == 0 {
                    pool.evict(segment as usize / 4 * 3);
                }
            } else if pool.held()[1] == 0 {
                return Err(self.too_small(2 * self.budget, "the pages that are needed at once"));
            } else {
                drop(pool);
                std::thread::sleep(PATIENCE);
            }
        }
    }

    /// Drops every page that is not pinned.
    pub fn clear(&self) {
        lock(&self.pool).clear();
    }

    /// Copies in a record that is never moved or dropped, and returns its first line. With
    /// `is_page`, it is aligned as pages are.
    pub fn fix(&self, bytes: &[u8], is_page: bool) -> Result<usize> {
        let _writing = self.fixing.read();
        let start = self.reserve(bytes.len(), if is_page { ALIGNMENT } else { LINE })?;
        self.memory.write(start, bytes);
        Ok(start / LINE)
    }

    /// The same for the first `bytes` of a record that depends on its own line.
    pub fn fix_with<T: Pod>(&self, bytes: usize, record: impl FnOnce(usize) -> T) -> Result<usize> {
        let _writing = self.fixing.read();
        let start = self.reserve(bytes, LINE)?;
        self.memory.write(start, &bytemuck::bytes_of(&record(start / LINE))[..bytes]);
        Ok(start / LINE)
    }

    fn reserve(&self, bytes: usize, alignment: usize) -> Result<usize> {
        let mut pool = lock(&self.pool);
        assert!(bytes <= pool.segment_bytes);
        pool.fix(bytes, alignment)
            .ok_or_else(|| self.too_small(2 * self.budget, "what cannot be paged"))
    }

    /// Shows `copy` the bytes of its [contents](Self::contents) that fixed records fill, while none is half written. A range only ever
    /// grows at its end, and new ones come last.
    pub fn with_fixed<T>(&self, copy: impl FnOnce(&[Range<usize>]) -> T) -> T {
        let _pause = self.fixing.write();
        let ranges = lock(&self.pool).fixed.clone();
        copy(&ranges)
    }

    /// How many pages it knows of.
    pub fn page_count(&self) -> usize {
        self.pages.load(Relaxed) as usize
    }

    /// Forgets its sources, which may themselves hold on to it. No page can be read afterwards.
    pub fn close(&self) {
        let sources =
            std::mem::take(&mut *self.sources.write().unwrap_or_else(|poison| poison.into_inner()));
        drop(sources);
    }

    /// How many of these pages have been read at least once.
    pub fn reached(&self, pages: Range<u32>) -> u64 {
        let reached = &lock(&self.reached).0;
        pages.filter(|&page| reached.get(page as usize) == Some(&true)).count() as u64
    }

    /// The memory that it holds for what is fixed, and for pages.
    pub fn held(&self) -> [u64; 2] {
        let pool = lock(&self.pool);
        [(pool.fixed.len() * pool.segment_bytes) as u64, pool.held()[0]]
    }

    /// What it has done so far.
    pub fn traffic(&self) -> Traffic {
        let (pool, reached) = (lock(&self.pool), lock(&self.reached));
        Traffic {
            budget: self.budget,
            peak_resident: peak_resident_bytes().max(resident_bytes()),
            pages: self.pages.load(Relaxed).into(),
            pages_reached: reached.0.iter().filter(|&&is_reached| is_reached).count() as u64,
            page_loads: reached.1,
            pages_shrunk: pool.shrunk,
            pages_dropped: pool.dropped,
            ..self.cache.traffic()
        }
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Store").field("budget", &self.budget).finish_non_exhaustive()
    }
}
