//! What a caller does about rays that wait, and about hits whose pages may move.
//!
//! Invariant: traversal never waits. It names what is absent in [`Hit::awaits`], and the caller
//! parks the ray until that is there. A hit is good only under the lease that it was found under,
//! unless it has been detached.

use std::sync::atomic::Ordering::Release;

use sheaf_kernel::ray::{Hit, NONE};
use sheaf_kernel::texture::{FRONT_MARK, MARK, SHRUNK};
use sheaf_scene::Result;
use sheaf_store::{USED, USED_WHOLE};
use sheaf_trace::records::Link;
use sheaf_trace::{EMPTY, PART};

use crate::World;

const _: () = assert!(SHRUNK == sheaf_store::SHRUNK && FRONT_MARK == USED && MARK == USED_WHOLE);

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
    pub fn expand(&self, number: u32) -> Result<bool> {
        let (part, store) = (&self.library.parts[number as usize], self.store());
        if part.expanded.get().is_none() {
            let Some(_claim) = store.make_room(part.makings.need(store)) else { return Ok(false) };
            self.open(number)?;
        }
        Ok(true)
    }

    /// Expands a part for which room has been made, and lets rays into it.
    fn open(&self, number: u32) -> Result<()> {
        let part = &self.library.parts[number as usize];
        part.expand(self.store(), &self.allowance)?;
        let root = part.expanded.get().and_then(|expanded| expanded.root);
        self.tables.roots[number as usize].store(root.map_or(EMPTY, |root| root.0.0), Release);
        Ok(())
    }

    /// Expands these parts, which must all differ, on the current pool of threads.
    pub fn expand_each(&self, parts: &[u32]) -> Result<()> {
        let expand = |at: usize| {
            let (part, store) = (&self.library.parts[parts[at] as usize], self.store());
            let _claim = (!part.is_small()).then(|| store.wait_for_room(part.makings.need(store)));
            self.open(parts[at])
        };
        sheaf_store::each_within(parts.len(), expand).into_iter().collect()
    }

    /// [`Geometry::detach`](sheaf_trace::Geometry::detach).
    #[inline(always)]
    pub fn detach(&self, hit: &mut Hit) {
        self.view().detach(hit);
    }

    /// [`Geometry::attach`](sheaf_trace::Geometry::attach), under the current lease.
    #[inline(always)]
    pub fn attach(&self, hit: &mut Hit) -> bool {
        self.view().attach(hit)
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
