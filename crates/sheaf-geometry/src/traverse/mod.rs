//! Traversal on the CPU.
//!
//! Each ray is tested against sixteen boxes or triangles at once, and many rays advance in turn.
//! They wait in a queue for each kind of step, so a loop does one kind without a branch to
//! mispredict, and the memory that a ray needs next arrives while the others work.
//!
//! Invariant: a ray's hit is the first in the total order of hits, so neither the width of the
//! lanes, nor packets, nor the other rays can change it.

mod cone;
mod packet;
mod space;
mod stack;
mod triangles;
mod walker;

use core::hint::select_unpredictable;

use bytemuck::Zeroable;
use sheaf_kernel::ray::{Hit, NONE, Ray};
use sheaf_math::{Lanes, MAX_WIDTH, Real};

use self::cone::{Cone, Frontier, PACKET};
use self::packet::Packet;
pub(crate) use self::packet::suits as suits_packets;
use self::space::Space;
use self::walker::Walker;
use crate::World;
use crate::arena::{Entry, Kind, Line, Link, read};
use crate::library::Inside;

/// Rays under way at once: enough to cover a trip to memory, few enough to stay in the first cache.
const WALKERS: usize = 32;

/// The queues, after one for each [`Kind`] of link.
const EXHAUSTED: usize = 4;
const CONFIRM: usize = 5;
const POP: usize = 6;
const IDLE: usize = 7;

/// The work that traversal has done. Unlike hits, it depends on scheduling.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    /// Nodes tested by single rays.
    pub nodes: u64,
    /// Leaves tested.
    pub leaves: u64,
    /// Entries into an object's space.
    pub entries: u64,
    /// Rays that crossed the top level in a cone.
    pub cone_rays: u64,
}

/// The numbers of the walkers that wait for each kind of step.
struct Queues<'a> {
    walkers: &'a mut [[u8; 256]; 8],
    /// A byte for each queue. In one register, they keep a walker from waiting on the last one's
    /// store to an address that is not yet known.
    lens: u64,
}

impl Queues<'_> {
    #[inline(always)]
    fn len(&self, queue: usize) -> usize {
        usize::from((self.lens >> (8 * queue)) as u8)
    }

    #[inline(always)]
    fn add(&mut self, queue: usize, walker: usize) {
        self.add_if(true, queue, walker);
    }

    #[inline(always)]
    fn add_if(&mut self, wanted: bool, queue: usize, walker: usize) {
        self.walkers[queue % 8][self.len(queue)] = walker as u8;
        self.lens += u64::from(wanted) << (8 * queue);
    }

    /// Empties a queue, and returns how many were in it. They can be read until it is added to.
    #[inline(always)]
    fn take(&mut self, queue: usize) -> usize {
        let len = self.len(queue);
        self.lens &= !(255 << (8 * queue));
        len
    }

    /// Removes the last from a queue.
    #[inline(always)]
    fn pop(&mut self, queue: usize) -> usize {
        self.lens -= 1 << (8 * queue);
        self.get(queue, self.len(queue))
    }

    #[inline(always)]
    fn get(&self, queue: usize, at: usize) -> usize {
        usize::from(self.walkers[queue][at % 256]) % WALKERS
    }
}

/// The rays at the starts of records, which are all alike to traversal.
#[derive(Clone, Copy)]
struct Rays<'a> {
    words: &'a [u32],
    stride: usize,
}

impl<'a> Rays<'a> {
    #[inline(always)]
    fn get(self, index: usize) -> &'a Ray {
        bytemuck::from_bytes(bytemuck::cast_slice(
            &self.words[index * self.stride..][..size_of::<Ray>() / 4],
        ))
    }

    /// A vector of them, from `first` on. Lanes past the end repeat the last.
    #[inline(always)]
    fn lanes<F: Real>(self, first: usize) -> Ray<F> {
        Ray::load_strided(&self.words[first * self.stride..], self.stride)
    }
}

/// One thread's means of tracing rays.
pub struct Tracer {
    walkers: Box<[Walker; WALKERS]>,
    frontier: Frontier,
    /// The work done so far.
    pub counters: Counters,
}

impl Default for Tracer {
    fn default() -> Self {
        let walkers = Box::new(core::array::from_fn(|_| Walker::new()));
        Self { walkers, frontier: Frontier::default(), counters: Counters::default() }
    }
}

impl Tracer {
    /// Finds a hit for each record, which must start with its [`Ray`]. With `cones`, each run of 32
    /// rays is tried as a packet. A shadow ray that is blocked gets some opaque hit, with `t = 0`.
    #[inline(always)]
    pub fn trace<F: Real, R: bytemuck::Pod>(
        &mut self,
        world: &World,
        records: &[R],
        cones: bool,
        hits: &mut [Hit],
    ) {
        let rays = Rays { words: bytemuck::cast_slice(records), stride: size_of::<R>() / 4 };
        self.dispatch::<F>(world, rays, cones, &mut hits[..records.len()]);
    }

    fn dispatch<F: Real>(&mut self, world: &World, rays: Rays, cones: bool, hits: &mut [Hit]) {
        let Some(root) = world.top.as_ref().map(|top| top.root) else {
            return hits.fill(Hit::MISS);
        };
        if !world.is_tiny() {
            return F::outlined(
                #[inline(always)]
                || self.walk::<F>(world, root, rays, cones, hits),
            );
        }
        F::outlined(
            #[inline(always)]
            || {
                let mut packet = Packet::<F>::new(world.lines(), &mut self.counters);
                for first in (0..hits.len()).step_by(F::WIDTH) {
                    packet.trace(root, &rays.lanes(first)).store(&mut hits[first..]);
                }
            },
        );
    }

    #[inline(always)]
    fn walk<F: Real>(
        &mut self,
        world: &World,
        root: Link,
        rays: Rays,
        cones: bool,
        hits: &mut [Hit],
    ) {
        let (lines, count) = (world.lines(), hits.len());
        let mut queues = Queues { walkers: &mut [[0; 256]; 8], lens: 0 };
        (0..WALKERS).for_each(|number| queues.add(IDLE, number));
        let mut spaces = [Space::zeroed(); MAX_WIDTH];
        let (mut next, mut in_cone) = (0, false);

        while next < count || queues.len(IDLE) < WALKERS {
            while next < count && queues.len(IDLE) > 0 {
                if next % F::WIDTH == 0 {
                    let ray = rays.lanes::<F>(next);
                    Space::new(ray.origin, ray.direction).store(&mut spaces);
                }
                if cones && next % PACKET == 0 && root.kind() == Kind::Node {
                    let packet = next..count.min(next + PACKET);
                    let cone = Cone::around(packet.clone().map(|index| rays.get(index)));
                    in_cone = cone.is_some();
                    if let Some(cone) = cone {
                        cone.descend::<F>(lines, root, &mut self.frontier);
                        self.counters.cone_rays += packet.len() as u64;
                    }
                }
                let number = queues.pop(IDLE);
                let walker = &mut self.walkers[number];
                walker.start(next, rays.get(next), &spaces[next % F::WIDTH]);
                if in_cone {
                    walker.visit_frontier::<F>(&self.frontier);
                    queues.add(POP, number);
                } else {
                    walker.link = root;
                    queues.add(root.kind() as usize, number);
                }
                next += 1;
            }
            self.enter(world, &mut queues);
            self.test::<F>(lines, &mut queues);
            self.choose::<F>(lines, &mut queues, hits);
        }
    }

    /// Takes rays through entries.
    #[inline(always)]
    fn enter(&mut self, world: &World, queues: &mut Queues) {
        let lines = world.lines();
        let count = queues.take(Kind::Entry as usize);
        self.counters.entries += count as u64;
        for at in 0..count {
            let number = queues.get(Kind::Entry as usize, at);
            let walker = &mut self.walkers[number];
            let entry: &Entry = read(lines, walker.link);
            let absent = absent_page(world, entry);
            if walker.sees(entry) && absent == NONE {
                walker.enter(entry);
                prefetch(lines, entry.target);
                queues.add(entry.target.kind() as usize, number);
            } else {
                if walker.sees(entry) {
                    walker.hit.awaits = walker.hit.awaits.min(absent);
                }
                walker.decline();
                queues.add(POP, number);
            }
        }
    }

    /// Tests boxes, triangles and quadrics.
    #[inline(always)]
    fn test<F: Real>(&mut self, lines: &[Line], queues: &mut Queues) {
        let count = queues.take(Kind::Node as usize);
        self.counters.nodes += count as u64;
        for at in 0..count {
            let number = queues.get(Kind::Node as usize, at);
            let walker = &mut self.walkers[number];
            walker.visit_node::<F>(read(lines, walker.link));
            queues.add(POP, number);
        }
        let count = queues.take(Kind::Leaf as usize);
        self.counters.leaves += count as u64;
        for at in 0..count {
            let number = queues.get(Kind::Leaf as usize, at);
            let walker = &mut self.walkers[number];
            let found = walker.visit_leaf::<F>(read(lines, walker.link));
            queues.add_if(found, CONFIRM, number);
            queues.add(POP, number);
        }
        for at in 0..queues.take(CONFIRM) {
            let walker = &mut self.walkers[queues.get(CONFIRM, at)];
            walker.confirm::<F>(read(lines, walker.link));
        }
        for at in 0..queues.take(Kind::Quadric as usize) {
            let number = queues.get(Kind::Quadric as usize, at);
            let walker = &mut self.walkers[number];
            walker.visit_quadric(read(lines, walker.link));
            queues.add(POP, number);
        }
    }

    /// Gives each ray its next step, and hands in those that have none.
    #[inline(always)]
    fn choose<F: Real>(&mut self, lines: &[Line], queues: &mut Queues, hits: &mut [Hit]) {
        for at in 0..queues.take(POP) {
            let number = queues.get(POP, at);
            let walker = &mut self.walkers[number];
            let found = walker.pop::<F>();
            prefetch(lines, select_unpredictable(found, walker.link, Link(0)));
            queues.add(select_unpredictable(found, walker.link.0 as usize & 3, EXHAUSTED), number);
        }
        for at in 0..queues.take(EXHAUSTED) {
            let number = queues.get(EXHAUSTED, at);
            let walker = &mut self.walkers[number];
            if walker.unwind() {
                queues.add(POP, number);
            } else {
                hits[walker.index] = walker.hit;
                queues.add(IDLE, number);
            }
        }
    }
}

/// The page behind an entry if it is absent, else [`NONE`].
#[inline(always)]
fn absent_page(world: &World, entry: &Entry) -> u32 {
    let Some(residency) = world.residency() else { return NONE };
    let page = world.library.placements[entry.object as usize].traceable;
    let is_page = matches!(world.library.traceables[page as usize].inside, Inside::Page { .. });
    if is_page && !residency.holds(page) { page } else { NONE }
}

/// Asks for a record's cache lines ahead of their use.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch(lines: &[Line], link: Link) {
    #[cfg(target_arch = "x86_64")]
    {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let last = 0b00_00_11_10 >> (2 * (link.0 & 3)) & 3usize;
        for line in [0, last & 1 | last >> 1, last & 2, last] {
            let address = lines.as_ptr().wrapping_add(link.line() + line);
            #[expect(unsafe_code, reason = "a SIMD intrinsic")]
            // SAFETY: every x86-64 processor has it, and it is harmless at any address.
            unsafe {
                _mm_prefetch::<_MM_HINT_T0>(address.cast());
            }
        }
    }
}
