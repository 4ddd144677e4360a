//! A worker's dealings with the depot.
//!
//! A hit needs its geometry and all its texels at once, which queues alone cannot promise. So one
//! that has been turned away too often stays with its worker, which reads its pages one after
//! another and keeps them all.

use std::sync::Arc;

use sheaf_geometry::Awaited;
use sheaf_kernel::ray::{Hit, NONE};
use sheaf_scene::Result;
use sheaf_shading::Wanted;
use sheaf_store::{Pin, Store};

use crate::depot::{Depot, Waiter};

/// The tries of one whose pages are being kept.
const INSISTING: u16 = u16::MAX;
/// How many of those there may be at once.
const INSISTENT: usize = 4;

#[derive(Default)]
pub struct Parking {
    /// What this step has found waiting.
    outgoing: Vec<(Awaited, Waiter)>,
    /// The pages of texels that those name.
    texels: Vec<u32>,
    /// The demand of the hits that name them.
    demand: u32,
    stubborn: Vec<(u32, Waiter)>,
    insisting: Vec<(u32, Waiter)>,
    /// What this step takes up again.
    pub paths: Vec<Waiter>,
    pub shadows: Vec<Waiter>,
    pub events: Vec<Waiter>,
    pub errands: Vec<Waiter>,
    /// The pages that they waited for.
    pins: Vec<Arc<Pin>>,
    /// Those of the records that insist.
    kept: Vec<Pin>,
}

impl Parking {
    /// Parks a record whose detached hit says what it lacks.
    pub fn add(&mut self, waiter: Waiter) {
        match Awaited::of(&waiter.hit) {
            Some(awaited) => self.outgoing.push((awaited, waiter)),
            None => self.turn_away(waiter.hit.page, waiter),
        }
    }

    /// Parks one that lacks a `page` of texels or voxels.
    pub fn add_for_texels(&mut self, page: u32, waiter: Waiter) {
        self.texels.push(page);
        self.demand += waiter.demand();
        self.turn_away(page, waiter);
    }

    /// Parks an errand, which will start again, and so needs all its pages at once.
    pub fn add_errand(&mut self, awaited: Awaited, waiter: Waiter) {
        match awaited {
            Awaited::Page(page) => self.turn_away(page, waiter),
            Awaited::Part(_) => self.outgoing.push((awaited, waiter)),
        }
    }

    fn turn_away(&mut self, page: u32, waiter: Waiter) {
        match waiter.tries {
            INSISTING => self.insisting.push((page, waiter)),
            Waiter::PATIENCE.. => self.stubborn.push((page, waiter.after(INSISTING))),
            tries => self.outgoing.push((Awaited::Page(page), waiter.after(tries + 1))),
        }
    }

    /// Whether the worker has to finish what it has before it takes on more.
    pub fn is_burdened(&self) -> bool {
        !(self.stubborn.is_empty() && self.kept.is_empty())
    }

    /// Whether the next step has anything to take up again.
    pub fn has_resumed(&self) -> bool {
        !(self.paths.is_empty()
            && self.shadows.is_empty()
            && self.events.is_empty()
            && self.errands.is_empty())
    }

    /// Gets up to `most` records that can go on. The caller must hold no lease.
    pub fn recall(&mut self, depot: &Depot, store: &Store, most: usize) -> Result<()> {
        let Self { stubborn, insisting, paths, shadows, events, errands, pins, kept, .. } = self;
        let mut take = |waiter: &Waiter| {
            let others = if waiter.event().is_some() {
                &mut *events
            } else if waiter.is_errand() {
                &mut *errands
            } else {
                &mut *paths
            };
            if waiter.is_shadow() { &mut *shadows } else { others }.push(*waiter)
        };
        if insisting.is_empty() {
            kept.clear();
            insisting.extend(stubborn.drain(stubborn.len().saturating_sub(INSISTENT)..));
        }
        for (page, waiter) in insisting.drain(..) {
            kept.push(store.pin(page)?);
            take(&waiter);
        }
        if kept.is_empty() {
            depot.recall(most, pins, take);
        }
        Ok(())
    }

    /// Ends a step: lets go of its pages, and hands its records to the depot.
    pub fn hand_over(&mut self, depot: &Depot, wanted: &Wanted, is_draining: bool) {
        self.pins.clear();
        let mut foreseen = wanted.take();
        self.texels.sort_unstable();
        self.texels.dedup();
        foreseen.retain(|page| self.texels.binary_search(page).is_err());
        // Their other layers rank a little higher, so as to be there when the hits come back.
        let demand = 3 * std::mem::take(&mut self.demand).div_ceil(self.texels.len().max(1) as u32);
        depot.park(&self.outgoing, (&foreseen, demand), is_draining);
        self.outgoing.clear();
        self.texels.clear();
    }
}

/// Readies a hit that has been traced. Returns `false`, and leaves it detached, if it has to wait.
#[inline]
pub fn is_ready(world: &sheaf_geometry::World, hit: &mut Hit) -> bool {
    world.detach(hit);
    hit.awaits == NONE && world.attach(hit)
}
