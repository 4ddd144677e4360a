//! Where pages lie, and which of them go when room is needed.
//!
//! Pages are appended to a log of segments. Room is made by emptying the oldest: a page that has
//! been used since it was written is appended again, one of which only the front has been used is
//! shrunk to that, and the rest are dropped. That is about least-recently-used order (Burley et al.
//! 2018, section 3.3), and pages of any size leave no gaps.
//!
//! Invariant: an emptied segment is written again only when every lease from before has ended.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::sync::{Arc, Mutex, Weak};

use crate::memory::{LINE, Memory};
use crate::{Extent, lock};

/// The most bytes in a page.
pub const LARGEST_PAGE: usize = 192 << 10;

/// In a page's place: only its [front](Extent::front) is there.
pub const SHRUNK: u32 = 1;
/// A page's mark once its front has been read.
pub const USED: u8 = 1;
/// Its mark once any other part has.
pub const USED_WHOLE: u8 = 2;

/// Pages start on multiples of this many bytes.
pub const ALIGNMENT: usize = 1024;

/// Pages lie within this many bytes of the start, where a signed index of words reaches them.
pub const POOLED: u64 = 8 << 30;

/// What readers share with the pool, for each page.
pub(crate) struct Table {
    /// Its first line and [`SHRUNK`], or 0 if it is absent.
    pub places: Box<[AtomicU32]>,
    pub marks: Box<[AtomicU8]>,
    pub pins: Box<[AtomicU32]>,
    /// What leases are taken from now.
    pub era: Mutex<Arc<()>>,
}

struct Tenant {
    page: u32,
    place: u32,
    extent: Extent,
}

struct Segment {
    number: usize,
    used: usize,
    tenants: Vec<Tenant>,
}

pub(crate) struct Pool {
    pub memory: Arc<Memory>,
    pub table: Arc<Table>,
    pub segment_bytes: usize,
    /// Segments that hold no memory.
    untouched: BTreeSet<usize>,
    /// Those that do, and are free.
    spare: Vec<usize>,
    /// Those that have been emptied, oldest first, each with the leases that may still read it.
    retired: VecDeque<(Weak<()>, usize)>,
    /// Those with pages, oldest first. The last is being filled.
    log: VecDeque<Segment>,
    /// The bytes that fixed records fill, in each segment that has been taken for those. The last is being filled.
    pub fixed: Vec<Range<usize>>,
    pub shrunk: u64,
    pub dropped: u64,
}

impl Pool {
    pub fn new(memory: Arc<Memory>, table: Arc<Table>, segment_bytes: usize, bytes: usize) -> Self {
        // The first is left out, so that no page's place is 0.
        let untouched = (1..bytes / segment_bytes).collect();
        let (spare, retired, log) = Default::default();
        Self {
            memory,
            table,
            segment_bytes,
            untouched,
            spare,
            retired,
            log,
            fixed: Vec::new(),
            shrunk: 0,
            dropped: 0,
        }
    }

    /// The memory that it holds for pages, and how much of that is on its way to being free.
    pub fn held(&self) -> [u64; 2] {
        let leaving = self.spare.len() + self.retired.len();
        [self.log.len() + leaving, leaving].map(|count| (count * self.segment_bytes) as u64)
    }

    /// Room for a record that is never moved, unless addresses have run out.
    pub fn fix(&mut self, bytes: usize, alignment: usize) -> Option<usize> {
        if let Some(last) = self.fixed.last_mut()
            && let start = last.end.next_multiple_of(alignment)
            && start + bytes <= last.start + self.segment_bytes
        {
            last.end = start + bytes;
            return Some(start);
        }
        let start = self.untouched.pop_last().or_else(|| self.spare.pop())? * self.segment_bytes;
        self.fixed.push(start..start + bytes);
        Some(start)
    }

    /// Whether the segment being filled has room for so many bytes.
    pub fn fits(&self, bytes: usize) -> bool {
        self.log.back().is_some_and(|head| head.used + bytes <= self.segment_bytes)
    }

    /// Starts to fill a spare segment or, if it `may_grow`, an untouched one.
    pub fn open(&mut self, may_grow: bool) -> bool {
        self.reclaim();
        let in_reach = self
            .untouched
            .first()
            .is_some_and(|it| ((it + 1) * self.segment_bytes) as u64 <= POOLED);
        let number = self
            .spare
            .pop()
            .or_else(|| (may_grow && in_reach).then(|| self.untouched.pop_first())?);
        self.log.extend(number.map(|number| Segment { number, used: 0, tenants: Vec::new() }));
        number.is_some()
    }

    /// Appends a page, or only its front, for which there is room, and publishes it.
    pub fn append(&mut self, page: u32, extent: Extent, bytes: &[u8]) {
        let head = self.log.back_mut().expect("a segment is open");
        let start = head.number * self.segment_bytes + head.used;
        self.memory.write(start, bytes);
        head.used += bytes.len().next_multiple_of(ALIGNMENT);
        let place =
            (start / LINE) as u32 | if bytes.len() < extent.bytes as usize { SHRUNK } else { 0 };
        head.tenants.push(Tenant { page, place, extent });
        self.table.places[page as usize].store(place, Release);
    }

    /// Empties the oldest segment in which nothing is pinned, if there is one. Up to `mercy` bytes
    /// of it may be appended again.
    pub fn evict(&mut self, mut mercy: usize) -> bool {
        let (table, memory) = (self.table.clone(), self.memory.clone());
        let is_current = |it: &Tenant| table.places[it.page as usize].load(Relaxed) == it.place;
        let is_pinned =
            |it: &Tenant| table.pins[it.page as usize].load(Acquire) > 0 && is_current(it);
        let mut full = self.log.range(..self.log.len().saturating_sub(1));
        let oldest = full.position(|segment| !segment.tenants.iter().any(is_pinned));
        let Some(segment) = oldest.and_then(|at| self.log.remove(at)) else { return false };

        for Tenant { page, place, extent } in segment.tenants.into_iter().filter(is_current) {
            let present = if place & SHRUNK == 0 { extent.bytes } else { extent.front } as usize;
            let kept = match table.marks[page as usize].swap(0, Relaxed) {
                USED_WHOLE => present,
                USED => extent.front as usize,
                _ => 0,
            };
            if kept == 0 || kept > mercy || !self.fits(kept) {
                table.places[page as usize].store(0, Release);
                self.dropped += 1;
                continue;
            }
            mercy -= kept;
            self.shrunk += u64::from(kept < present);
            self.append(page, extent, &memory.bytes()[(place & !SHRUNK) as usize * LINE..][..kept]);
        }
        let era = std::mem::take(&mut *lock(&table.era));
        self.retired.push_back((Arc::downgrade(&era), segment.number));
        true
    }

    /// Drops every page that is not pinned.
    pub fn clear(&mut self) {
        while self.evict(0) {}
        for Tenant { page, .. } in self.log.iter().flat_map(|segment| &segment.tenants) {
            if self.table.pins[*page as usize].load(Acquire) == 0 {
                self.table.places[*page as usize].store(0, Release);
            }
        }
    }

    /// Hands a free segment back to the system, if there is one.
    pub fn release(&mut self) -> bool {
        self.reclaim();
        let Some(number) = self.spare.pop() else { return false };
        self.memory.release(number * self.segment_bytes..(number + 1) * self.segment_bytes);
        self.untouched.insert(number)
    }

    fn reclaim(&mut self) {
        while let Some((_, number)) = self.retired.pop_front_if(|(era, _)| era.strong_count() == 0)
        {
            // What the leases read comes before what is written there next.
            std::sync::atomic::fence(Acquire);
            self.spare.push(number);
        }
    }
}
