//! What a caller does about rays that wait, and about hits whose pages may move.
//!
//! Invariant: traversal never waits. It names what is absent in [`Hit::awaits`], and the caller
//! parks the ray until that is there. A hit is good only under the lease that it was found under,
//! unless it has been detached.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use sheaf_kernel::ray::{Hit, NONE};
use sheaf_scene::Result;
use sheaf_store::{SHRUNK, USED_WHOLE};

use crate::World;
use crate::bundle::Bundle;
use crate::records::{Kind, Leaf, Link, read};
use crate::tile::Tile;

/// In [`Hit::awaits`]: the rest is the number of a part, and not of a page.
pub(crate) const PART: u32 = 1 << 31;

/// What a ray can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// A part that has to be [expanded](World::expand).
    Part(u32),
    /// A page of the store.
    Page(u32),
}

impl Awaited {
    /// What a hit's `awaits` names, if anything.
    #[inline]
    pub fn of(hit: &Hit) -> Option<Self> {
        match hit.awaits {
            NONE => None,
            part @ PART.. => Some(Self::Part(part - PART)),
            page => Some(Self::Page(page)),
        }
    }
}

impl World {
    /// Expands a part, unless there is no memory for that until other work ends. Returns whether
    /// it is now expanded. The caller must hold no lease, and no other thread may be at the same part.
    pub fn expand(&self, part: u32) -> Result<bool> {
        let (part, store) = (&self.library.parts[part as usize], self.store());
        if part.expanded.get().is_none() {
            let Some(_claim) = store.make_room(part.makings.need(store)) else { return Ok(false) };
            part.expand(store, &self.allowance)?;
        }
        Ok(true)
    }

    /// Expands these parts, which must all differ, on the current pool of threads.
    pub fn expand_each(&self, parts: &[u32]) -> Result<()> {
        let expand = |at: usize| {
            let (part, store) = (&self.library.parts[parts[at] as usize], self.store());
            let _claim = (!part.is_small()).then(|| store.wait_for_room(part.makings.need(store)));
            part.expand(store, &self.allowance)
        };
        sheaf_store::each_within(parts.len(), expand).into_iter().collect()
    }

    /// Makes a hit name its leaf by page, so that it stays good when that is moved or dropped.
    #[inline]
    pub fn detach(&self, hit: &mut Hit) {
        let link = Link(hit.leaf);
        let (page, line) = match link.kind() {
            _ if hit.page != NONE || hit.missed() => return,
            Kind::Leaf => {
                let leaf: &Leaf = read(self.lines(), link);
                (leaf.page, usize::from(leaf.line))
            }
            Kind::Block => {
                let (tile, block) = Tile::at(self.lines(), link);
                (tile.page, usize::from(tile.line) + block)
            }
            Kind::Strands => {
                let bundle = Bundle::at(self.lines(), link);
                (bundle.heading().page, usize::from(bundle.cell.line))
            }
            _ => return,
        };
        if page != NONE {
            (hit.page, hit.leaf) = (page, Link::new(line, link.kind()).0);
        }
    }

    /// Readies a detached hit to be [fetched](Self::fetch) under the current lease. Returns `false`
    /// if it has to wait for all of [`Hit::page`].
    #[inline]
    pub fn attach(&self, hit: &mut Hit) -> bool {
        if hit.page == NONE {
            return true;
        }
        let place = self.store().places()[hit.page as usize].load(Acquire);
        if place == 0 || place & SHRUNK != 0 {
            return false;
        }
        let mark = &self.store().marks()[hit.page as usize];
        if mark.load(Relaxed) != USED_WHOLE {
            mark.store(USED_WHOLE, Relaxed);
        }
        (hit.page, hit.leaf) = (NONE, Link(hit.leaf).moved(place as usize).0);
        true
    }

    /// A key that orders detached hits by page and then by leaf, so that neighbours read the same memory.
    #[inline]
    pub fn locality(hit: &Hit) -> u32 {
        if hit.page == NONE {
            Link(hit.leaf).line() as u32
        } else {
            1 << 31 | hit.page << 6 | hit.leaf >> 9 & 63
        }
    }
}
