//! All that kernels read and write.

use core::cell::Cell;
use core::sync::atomic::{AtomicI64, AtomicU32};

use sheaf_kernel::view;
use sheaf_trace::{Geometry, Varyings};
use sheaf_transport::sums::Scales;
use sheaf_transport::{Integrator, Seed, Waiter};

use crate::Key;

/// Each queue has so many counters, each for its own slots, so that threads seldom meet at one.
pub const STRIPS: usize = 64;

/// Which threads a kernel has.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Launch {
    /// How many.
    pub count: u32,
    /// Where their slots start in [`Wave::order`].
    pub first: u32,
    /// Where their spare ones do.
    pub spare: u32,
    /// How many of those each has.
    pub spares: u32,
}

/// What the host cannot count for itself in a step, as the places of its counters.
#[derive(Clone, Copy)]
pub enum Tally {
    /// Contributions that were not numbers.
    Nans,
    /// Those that were too bright.
    Saturations,
    /// The quanta that the clamp has removed.
    Removed,
    /// The paths that have been traced, but will be again once their pages have come.
    ParkedPaths,
    /// The same for shadow rays.
    ParkedShadows,
    /// The rays of walks and probes.
    Errands,
}

impl Tally {
    /// How many there are.
    pub const ALL: usize = Self::Errands as usize + 1;
}

/// The records in flight. A cell is written by one thread of a launch, and read by no other.
#[repr(C)]
#[derive(Default)]
pub struct Wave<'a> {
    /// The slots. Their hits are detached, and have the host's links.
    pub slots: &'a [Cell<Waiter>],
    /// One for each.
    pub keys: &'a [Cell<Key>],
    /// What each awaits, if its key says that it does.
    pub awaits: &'a [Cell<u32>],
    /// Each one's place among those that share its counter.
    pub ranks: &'a [Cell<u32>],
    /// Their numbers, by queue.
    pub order: &'a [Cell<u32>],
    /// For each strip of each queue: its slots, and then where those start in the order.
    pub counters: &'a [AtomicU32],
    /// Whether each account has any record.
    pub lives: &'a [AtomicU32],
    /// The records that wait for each part, and then for each page.
    pub demands: &'a [AtomicU32],
    /// The samples that are to start.
    pub seeds: &'a [Seed],
    /// The records on their way to the processor.
    pub handed: &'a [Cell<Waiter>],
    /// The accounts.
    pub sums: &'a [AtomicI64],
    /// The numbers of some that have no record left, and their sums on the way to the film.
    pub finished: &'a [u32],
    /// See `finished`.
    pub drained: &'a [Cell<i64>],
    /// One for each [`Tally`].
    pub tallies: &'a [AtomicI64],
    /// The slots that were given light which is not a number, as far as there is room.
    pub spoiled: &'a [Cell<u32>],
}

view!(Wave {
    slots,
    keys,
    awaits,
    ranks,
    order,
    counters,
    lives,
    demands,
    seeds,
    handed,
    sums,
    finished,
    drained,
    tallies,
    spoiled
});

/// A pass over a scene.
#[repr(C)]
pub struct Job<'a> {
    /// The integrator.
    pub integrator: Integrator<'a>,
    /// The world.
    pub geometry: Geometry<'a>,
    /// What its materials ask of that.
    pub varyings: Varyings<'a>,
    /// The surface program of each object.
    pub programs: &'a [u32],
    /// The records.
    pub wave: Wave<'a>,
    /// The film's.
    pub scales: Scales,
}

view!(Job { integrator, geometry, varyings, programs, wave; scales });

impl Job<'_> {
    /// How many queues an `integrator` needs. Light that emerges is shaded apart from light that arrives.
    #[inline(always)]
    pub fn queues(integrator: &Integrator) -> usize {
        crate::Queue::Hit as usize + 2 * integrator.shaders.program_count()
    }
}
