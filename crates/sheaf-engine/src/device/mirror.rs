//! The card's copy of the store: all that is fixed, and the pages that its records have lately waited for.
//!
//! Its **arena** ends as the store's mapping does, with the upper levels and, growing down from those, the fixed records. So one shift
//! turns the host's links into the card's. Pages go round what is left, and the oldest are overwritten.
//!
//! Invariant: a page stays for at least a step, in which the records that have waited for it go on.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Acquire;

use sheaf_card::{Block, Card, fault};
use sheaf_geometry::World;
use sheaf_kernel::ray::NONE;
use sheaf_scene::{Error, Result};
use sheaf_store::{ALIGNMENT, LARGEST_PAGE, LINE, POOLED, Size, Store, lock};
use sheaf_trace::records::{Kind, Link};

use crate::depot::Depot;

/// Where the first page may start. A texture that is absent is read at the start of the arena.
const FIRST: usize = ALIGNMENT;
/// The least room for pages, if there are any.
const LEAST: usize = 4 * LARGEST_PAGE;
/// What a page takes in the tables, and the share of the card that those may have.
const ENTRY: usize = 2 * size_of::<u32>() + size_of::<u8>();
const TABLES: usize = 64;
/// The threads that read pages.
const READERS: usize = 8;

pub struct Mirror {
    pub blocks: Blocks,
    pub tenancy: Tenancy,
}

/// What the kernels have in place of the store's own.
pub struct Blocks {
    pub arena: Block,
    pub places: Block,
    pub marks: Block,
    pub roots: Block,
    pub demands: Block,
}

/// What those hold.
pub struct Tenancy {
    /// Where the upper levels start in the store and in the arena, and which they are.
    uppers: [usize; 2],
    linking: u32,
    /// How far each of the store's ranges of fixed records has been copied.
    copied: Vec<usize>,
    /// Each page and its bytes of the arena, oldest first.
    tenants: VecDeque<(u32, Range<usize>)>,
    /// Where the next goes, and where pages have to end.
    head: usize,
    limit: usize,
    places: Vec<u32>,
    /// The pages that have been copied.
    pub loads: u64,
}

impl Mirror {
    /// That of a `world`, which leaves so many `spare` bytes of the `card`.
    pub fn new(card: &Card, world: &World, spare: u64) -> Result<Self> {
        let (store, (upper, linking), parts) =
            (world.store(), world.upper_levels(), world.view().roots.len());
        // A card rounds what is allocated up, and a screen may be attached to it.
        let free = card.free_bytes()? / 16 * 15;
        let room = free.saturating_sub(spare + 8 * parts as u64) as usize;
        let (is_open, above) =
            (world.can_wait() || store.page_count() > 0, upper.len().next_multiple_of(ALIGNMENT));
        let pages = if is_open { store.places().len().min(room / TABLES / ENTRY) } else { 0 };
        let lowest = store.with_fixed(|ranges| {
            ranges.iter().map(|range| range.start).fold(upper.start, usize::min)
        });
        let needed = FIRST + upper.start - lowest + if is_open { LEAST } else { 0 };
        let below = (room - pages * ENTRY).saturating_sub(above) / ALIGNMENT * ALIGNMENT;
        if below < needed {
            return Err(too_small(needed + above + spare as usize, free as usize));
        }
        let below = if is_open { below.min(upper.start) } else { needed };
        let blocks = Blocks {
            arena: card.allocate::<u8>(below + above)?,
            places: card.allocate::<u32>(pages)?,
            marks: card.allocate::<u8>(pages)?,
            roots: card.allocate::<u32>(parts)?,
            demands: card.allocate::<u32>(parts + pages)?,
        };
        blocks.arena.write(below, &store.contents::<u8>()[upper.clone()])?;
        let (uppers, limit, (copied, tenants, places)) =
            ([upper.start, below], below.min(POOLED as usize), Default::default());
        Ok(Self {
            blocks,
            tenancy: Tenancy {
                uppers,
                linking,
                copied,
                tenants,
                head: FIRST,
                limit,
                places,
                loads: 0,
            },
        })
    }

    /// Whether it has the upper levels that a `world` has now.
    pub fn is_of(&self, world: &World) -> bool {
        self.tenancy.linking == world.upper_levels().1
    }

    /// What is added to the host's links.
    pub fn shift(&self) -> u32 {
        let [host, card] = self.tenancy.uppers.map(|start| Link::new(start / LINE, Kind::Node).0);
        card.wrapping_sub(host)
    }
}

/// The error for so many `bytes` that have only so much `room`.
fn too_small(bytes: usize, room: usize) -> Error {
    let [size, room] = [bytes, room].map(|bytes| Size(bytes as u64));
    fault(format!(
        "the card has no room for the {size} of lights, materials, objects and geometry that cannot be paged, but only for {room}: use --device cpu"
    ))
}

impl Tenancy {
    /// Copies the parts that have been expanded.
    pub fn catch_up(&mut self, blocks: &Blocks, world: &World) -> Result<()> {
        // All that these lead to has been written by now.
        let (roots, store) = (
            Vec::from_iter(world.view().roots.iter().map(|root| root.load(Acquire))),
            world.store(),
        );
        store.with_fixed(|ranges| {
            let ([host, card], least) =
                (self.uppers, FIRST + if blocks.places.count::<u32>() > 0 { LEAST } else { 0 });
            for (number, range) in ranges.iter().enumerate() {
                let start = card.checked_sub(host - range.start).filter(|&start| start >= least);
                let start = start.ok_or_else(|| too_small(host - range.start + least, card))?;
                self.copied.resize(self.copied.len().max(number + 1), range.start);
                let fresh = std::mem::replace(&mut self.copied[number], range.end)..range.end;
                if !fresh.is_empty() {
                    blocks
                        .arena
                        .write(start + fresh.start - range.start, &store.contents::<u8>()[fresh])?;
                }
                self.limit = self.limit.min(start);
            }
            Ok(())
        })?;
        let Self { tenants, places, limit, .. } = self;
        tenants.retain(|(page, bytes)| {
            places[*page as usize] *= u32::from(bytes.end <= *limit);
            bytes.end <= *limit
        });
        blocks.places.write(0, places)?;
        blocks.roots.write(0, &roots)
    }

    /// What the records wait for: for each part and then for each page, how many do.
    pub fn demands(&self, blocks: &Blocks, world: &World) -> Result<Vec<u32>> {
        blocks.demands.take(
            (world.view().roots.len() + world.store().page_count())
                .min(blocks.demands.count::<u32>()),
        )
    }

    /// Serves those `demands`: asks the `depot` for parts, and copies the pages that most records wait for. Returns whether it has
    /// brought anything.
    pub fn serve(
        &mut self,
        blocks: &Blocks,
        (world, depot): (&World, &Depot),
        demands: &[u32],
    ) -> Result<bool> {
        let (roots, store, mut has_grown) = (world.view().roots, world.store(), false);
        for (part, root) in (0..).zip(roots).filter(|&(part, _)| demands[part as usize] > 0) {
            match root.load(Acquire) {
                NONE => depot.ask_for(part),
                _ => has_grown = true,
            }
        }
        if has_grown {
            self.catch_up(blocks, world)?;
        }
        let mut wanted =
            Vec::from_iter((0..).zip(&demands[roots.len()..]).filter(|(_, demand)| **demand > 0));
        wanted.sort_by_key(|&(_, demand)| std::cmp::Reverse(demand));
        self.places.resize(self.places.len().max(demands.len() - roots.len()), 0);
        let (mut room, mut arrivals) = ((self.limit - FIRST) / 2, Vec::new());
        for (page, _) in wanted {
            let bytes = (store.extent(page).bytes as usize).next_multiple_of(ALIGNMENT);
            let Some(left) = room.checked_sub(bytes) else { break };
            room = left;
            arrivals.push((page, self.admit(page, bytes)));
        }
        if !arrivals.is_empty() {
            arrivals.sort_unstable();
            copy(&blocks.arena, store, &arrivals)?;
            blocks.places.write(0, &self.places)?;
        }
        self.loads += arrivals.len() as u64;
        Ok(has_grown || !arrivals.is_empty())
    }

    /// Makes room for a `page` of so many `bytes`, and returns where.
    fn admit(&mut self, page: u32, bytes: usize) -> usize {
        if self.head + bytes > self.limit {
            self.evict(usize::MAX);
            self.head = FIRST;
        }
        self.evict(self.head + bytes);
        self.tenants.push_back((page, self.head..self.head + bytes));
        (self.places[page as usize], self.head) = ((self.head / LINE) as u32, self.head + bytes);
        self.head - bytes
    }

    /// Drops the pages that start from the head up to `end`.
    fn evict(&mut self, end: usize) {
        while let Some((page, _)) =
            self.tenants.pop_front_if(|(_, bytes)| (self.head..end).contains(&bytes.start))
        {
            self.places[page as usize] = 0;
        }
    }
}

/// Copies pages from a `store`, which may have to read them, each to its place in an `arena`.
fn copy(arena: &Block, store: &Store, pages: &[(u32, usize)]) -> Result<()> {
    let pending = Mutex::new(pages.iter());
    let read = || {
        for &(page, start) in std::iter::from_fn(|| lock(&pending).next()) {
            let _pin = store.pin(page)?;
            let first = store.places()[page as usize].load(Acquire) as usize * LINE;
            arena.write(
                start,
                &store.contents::<u8>()[first..][..store.extent(page).bytes as usize],
            )?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let start = |_| {
            crate::crew::helper("reader")
                .spawn_scoped(scope, read)
                .map_err(|cause| Error::at("starting a thread", cause))
        };
        let readers = Vec::from_iter((1..READERS.min(pages.len().div_ceil(4))).map(start));
        readers.into_iter().fold(read(), |outcome, reader| {
            outcome.and(reader?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    })
}
