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
mod queue;
mod space;
mod stack;
mod triangles;
mod walker;

use core::hint::select_unpredictable;

use bytemuck::Zeroable;
use sheaf_kernel::ray::{Hit, NONE, Ray};
use sheaf_math::{Lanes, MAX_WIDTH, Real, Vec3};

use self::cone::{Cone, Frontier, PACKET};
use self::packet::Packet;
pub(crate) use self::packet::suits as suits_packets;
use self::queue::{Outcomes, Queue, WALKERS};
use self::space::Space;
use self::walker::Walker;
use crate::World;
use crate::records::{KINDS, Kind, Leaf, Line, Link, Node, later_boxes, posed, read};
use crate::tile::{BLOCKS, TILE_LINES, Tile};

/// The outcome of a pop that found nothing, after one for each [`Kind`] of link.
const EXHAUSTED: u32 = KINDS as u32;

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

/// Every walker is in one of these.
struct Queues {
    /// About to visit each [`Kind`] of link.
    visiting: [Queue; KINDS],
    popping: Queue,
    idle: Queue,
    /// The kinds, from the first, that the world may have.
    kinds: usize,
}

impl Queues {
    /// Sends each walker of `from` to the queue for the kind of link that is its outcome.
    #[inline(always)]
    fn route<F: Real>(
        visiting: &mut [Queue; KINDS],
        kinds: usize,
        from: &Queue,
        outcomes: &Outcomes,
    ) {
        let (usual, rare) = visiting.split_at_mut(Kind::Block as usize);
        for (kind, visiting) in (0..).zip(usual) {
            visiting.extend_where::<F>(from, outcomes, kind);
        }
        for (kind, visiting) in (Kind::Block as u32..kinds as u32).zip(rare) {
            visiting.extend_where::<F>(from, outcomes, kind);
        }
    }
}

/// How rays set out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    Singly,
    /// Each run of 32 is tried as a packet.
    InCones,
    /// From where their hits say that they had to wait.
    Resumed,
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
    /// The origins and directions of the rays that have just entered objects, and their spaces.
    entered: [[Vec3; 2]; WALKERS],
    spaces: [Space; WALKERS],
    /// The work done so far.
    pub counters: Counters,
}

impl Default for Tracer {
    fn default() -> Self {
        let walkers = Box::new(core::array::from_fn(|_| Walker::new()));
        let (entered, spaces) = Zeroable::zeroed();
        Self {
            walkers,
            frontier: Frontier::default(),
            entered,
            spaces,
            counters: Counters::default(),
        }
    }
}

impl Tracer {
    /// Finds a hit for each record, which must start with its [`Ray`]. With `cones`, each run of 32
    /// rays is tried as a packet. A shadow ray that is blocked gets some opaque hit, with `t = 0`.
    /// If the world [can wait](World::can_wait), the caller must hold a lease.
    #[inline(always)]
    pub fn trace<F: Real, R: bytemuck::Pod>(
        &mut self,
        world: &World,
        records: &[R],
        cones: bool,
        hits: &mut [Hit],
    ) {
        self.run::<F, R>(world, records, if cones { Start::InCones } else { Start::Singly }, hits);
    }

    /// Goes on with rays that have had to wait, given their [detached](World::detach) `hits`. Those
    /// that await nothing stay as they are.
    #[inline(always)]
    pub fn resume<F: Real, R: bytemuck::Pod>(
        &mut self,
        world: &World,
        records: &[R],
        hits: &mut [Hit],
    ) {
        self.run::<F, R>(world, records, Start::Resumed, hits);
    }

    #[inline(always)]
    fn run<F: Real, R: bytemuck::Pod>(
        &mut self,
        world: &World,
        records: &[R],
        start: Start,
        hits: &mut [Hit],
    ) {
        let rays = Rays { words: bytemuck::cast_slice(records), stride: size_of::<R>() / 4 };
        // A still world pays nothing for motion, and a cone knows nothing of time.
        match world.moves() {
            false => self.dispatch::<F, false>(world, rays, start, &mut hits[..records.len()]),
            true => self.dispatch::<F, true>(world, rays, start, &mut hits[..records.len()]),
        }
    }

    fn dispatch<F: Real, const MOVES: bool>(
        &mut self,
        world: &World,
        rays: Rays,
        start: Start,
        hits: &mut [Hit],
    ) {
        let Some(root) = world.traits.root else {
            return hits.fill(Hit::MISS);
        };
        if !world.is_tiny() || start == Start::Resumed {
            return F::outlined(
                #[inline(always)]
                || self.walk::<F, MOVES>(world, root, rays, start, hits),
            );
        }
        F::outlined(
            #[inline(always)]
            || {
                let mut packet = Packet::<F, MOVES>::new(world, &mut self.counters);
                for first in (0..hits.len()).step_by(F::WIDTH) {
                    packet.trace(root, &rays.lanes(first)).store(&mut hits[first..]);
                }
            },
        );
    }

    #[inline(always)]
    fn walk<F: Real, const MOVES: bool>(
        &mut self,
        world: &World,
        root: Link,
        rays: Rays,
        start: Start,
        hits: &mut [Hit],
    ) {
        let (lines, count) = (world.lines(), hits.len());
        let empty = Queue::EMPTY;
        let kinds = if world.can_wait() {
            KINDS
        } else {
            Kind::Block as usize + usize::from(world.traits.has_tiles)
        };
        let mut queues = Queues { visiting: [empty; KINDS], popping: empty, idle: empty, kinds };
        (0..WALKERS).for_each(|number| queues.idle.push(number));
        let mut spaces = [Space::zeroed(); MAX_WIDTH];
        let (mut next, mut in_cone) = (0, false);

        while next < count || queues.idle.len < WALKERS {
            while next < count && queues.idle.len > 0 {
                if next % F::WIDTH == 0 {
                    let ray = rays.lanes::<F>(next);
                    Space::new(ray.origin, ray.direction).store(&mut spaces);
                }
                if start == Start::Resumed && hits[next].awaits == NONE {
                    next += 1;
                    continue;
                }
                if !MOVES
                    && start == Start::InCones
                    && next % PACKET == 0
                    && root.kind() == Kind::Node
                {
                    let packet = next..count.min(next + PACKET);
                    let cone = Cone::around(packet.clone().map(|index| rays.get(index)));
                    in_cone = cone.is_some();
                    if let Some(cone) = cone {
                        cone.descend::<F>(lines, root, &mut self.frontier);
                        self.counters.cone_rays += packet.len() as u64;
                    }
                }
                let number = queues.idle.pop();
                let walker = &mut self.walkers[number];
                walker.start(next, rays.get(next), &spaces[next % F::WIDTH]);
                if start == Start::Resumed {
                    walker.resume(&hits[next]);
                }
                if in_cone {
                    walker.visit_frontier::<F>(&self.frontier);
                    queues.popping.push(number);
                } else {
                    walker.link = root;
                    queues.visiting[root.kind() as usize].push(number);
                }
                next += 1;
            }
            self.enter::<F, MOVES>(world, &mut queues);
            self.test::<F, MOVES>(lines, &mut queues);
            if kinds > Kind::Block as usize {
                self.test_blocks::<F>(lines, &mut queues);
                self.pass::<F, MOVES>(world, &mut queues);
            }
            self.choose::<F>(lines, &mut queues, hits);
        }
    }

    /// Takes rays through entries.
    #[inline(always)]
    fn enter<F: Real, const MOVES: bool>(&mut self, world: &World, queues: &mut Queues) {
        if queues.visiting[Kind::Entry as usize].len == 0 {
            return;
        }
        let queue = core::mem::replace(&mut queues.visiting[Kind::Entry as usize], Queue::EMPTY);
        let mut outcomes = [EXHAUSTED; WALKERS];
        self.counters.entries += queue.len as u64;
        for at in 0..queue.len {
            let walker = &mut self.walkers[queue.get(at)];
            if let Some(ray) = walker.enter::<MOVES>(world) {
                self.entered[at % WALKERS] = ray;
                prefetch(world.lines(), walker.link);
                outcomes[at % WALKERS] = walker.link.0 & 7;
            }
        }
        // A space takes three divisions, so a vector of them costs about as much as two or three.
        if queue.len > 2 {
            self.derive_spaces::<F>(queue.len);
        } else {
            self.derive_spaces::<f32>(queue.len);
        }
        for at in (0..queue.len).filter(|at| outcomes[at % WALKERS] != EXHAUSTED) {
            self.walkers[queue.get(at)].space = self.spaces[at % WALKERS];
        }
        Queues::route::<F>(&mut queues.visiting, queues.kinds, &queue, &outcomes);
        queues.popping.extend_where::<F>(&queue, &outcomes, EXHAUSTED);
    }

    #[inline(always)]
    fn derive_spaces<F: Real>(&mut self, count: usize) {
        for at in (0..count).step_by(F::WIDTH) {
            let [origin, direction] = <[Vec3<F>; 2]>::load(&self.entered[at..]);
            Space::new(origin, direction).store(&mut self.spaces[at..]);
        }
    }

    /// Tests boxes, triangles and quadrics.
    #[inline(always)]
    fn test<F: Real, const MOVES: bool>(&mut self, lines: &[Line], queues: &mut Queues) {
        let Queues { visiting: [nodes, leaves, _, quadrics, ..], popping, .. } = queues;
        self.counters.nodes += nodes.len as u64;
        self.counters.leaves += leaves.len as u64;
        for at in 0..nodes.len {
            let walker = &mut self.walkers[nodes.get(at)];
            match read::<Node>(lines, walker.link) {
                node if !MOVES || node.moves == 0 => walker.visit_node::<F>(node, None),
                node => walker.visit_node::<F>(node, Some(later_boxes(lines, walker.link))),
            }
        }
        let (mut outcomes, mut confirming) = ([0; WALKERS], Queue::EMPTY);
        for at in 0..leaves.len {
            let walker = &mut self.walkers[leaves.get(at)];
            let found = match read::<Leaf>(lines, walker.link) {
                leaf if !MOVES || leaf.poses == 0 => {
                    walker.visit_leaf::<F>(leaf.triangles(&leaf.coordinates))
                }
                leaf => walker.visit_leaf::<F>(leaf.triangles(&posed::<F>(
                    lines,
                    walker.link,
                    walker.time,
                ))),
            };
            outcomes[at % WALKERS] = found.into();
        }
        confirming.extend_where::<F>(leaves, &outcomes, 1);
        for at in 0..confirming.len {
            let walker = &mut self.walkers[confirming.get(at)];
            let (leaf, now): (&Leaf, _);
            leaf = read(lines, walker.link);
            let coordinates = if !MOVES || leaf.poses == 0 {
                &leaf.coordinates
            } else {
                now = posed::<F>(lines, walker.link, walker.time);
                &now
            };
            walker.confirm::<F>(leaf.triangles(coordinates));
        }
        for at in 0..quadrics.len {
            let walker = &mut self.walkers[quadrics.get(at)];
            walker.visit_quadric(read(lines, walker.link));
        }
        for queue in [nodes, leaves, quadrics] {
            popping.extend_where::<F>(queue, &[0; WALKERS], 0);
            queue.len = 0;
        }
    }

    /// Tests the triangles of tiles.
    #[inline(always)]
    fn test_blocks<F: Real>(&mut self, lines: &[Line], queues: &mut Queues) {
        let (blocks, mut outcomes, mut confirming) =
            (&mut queues.visiting[Kind::Block as usize], [0; WALKERS], Queue::EMPTY);
        self.counters.leaves += blocks.len as u64;
        for at in 0..blocks.len {
            let walker = &mut self.walkers[blocks.get(at)];
            let (tile, block) = Tile::at(lines, walker.link);
            outcomes[at % WALKERS] =
                walker.visit_leaf::<F>(tile.triangles(block, &tile.coordinates::<F>(block))).into();
        }
        confirming.extend_where::<F>(blocks, &outcomes, 1);
        for at in 0..confirming.len {
            let walker = &mut self.walkers[confirming.get(at)];
            let (tile, block) = Tile::at(lines, walker.link);
            walker.confirm::<F>(tile.triangles(block, &tile.coordinates::<F>(block)));
        }
        queues.popping.extend_where::<F>(blocks, &[0; WALKERS], 0);
        blocks.len = 0;
    }

    /// Takes rays through gates and stubs.
    #[inline(always)]
    fn pass<F: Real, const MOVES: bool>(&mut self, world: &World, queues: &mut Queues) {
        let (Queues { visiting: [.., gates, stubs], popping, .. }, lines) = (queues, world.lines());
        self.counters.nodes += gates.len as u64;
        for at in 0..gates.len {
            let walker = &mut self.walkers[gates.get(at)];
            match read::<Node>(lines, walker.link) {
                gate if !MOVES || gate.moves == 0 => {
                    walker.visit_gate::<F>(gate, None, world.store())
                }
                gate => walker.visit_gate::<F>(
                    gate,
                    Some(later_boxes(lines, walker.link)),
                    world.store(),
                ),
            }
        }
        for at in 0..stubs.len {
            let walker = &mut self.walkers[stubs.get(at)];
            walker.visit_stub(read(lines, walker.link), world);
        }
        for queue in [gates, stubs] {
            if queue.len > 0 {
                popping.extend_where::<F>(queue, &[0; WALKERS], 0);
                queue.len = 0;
            }
        }
    }

    /// Gives each ray its next step, and hands in those that have none.
    #[inline(always)]
    fn choose<F: Real>(&mut self, lines: &[Line], queues: &mut Queues, hits: &mut [Hit]) {
        let Queues { visiting, popping, idle, kinds } = queues;
        let (mut outcomes, mut exhausted) = ([0; WALKERS], Queue::EMPTY);
        for at in 0..popping.len {
            let walker = &mut self.walkers[popping.get(at)];
            let found = walker.pop::<F>();
            prefetch(lines, select_unpredictable(found, walker.link, Link(0)));
            outcomes[at % WALKERS] = select_unpredictable(found, walker.link.0 & 7, EXHAUSTED);
        }
        Queues::route::<F>(visiting, *kinds, popping, &outcomes);
        let blocks = &visiting[Kind::Block as usize];
        for at in 0..blocks.len {
            prefetch_block(lines, self.walkers[blocks.get(at)].link);
        }
        exhausted.extend_where::<F>(popping, &outcomes, EXHAUSTED);
        popping.len = 0;
        for at in 0..exhausted.len {
            let number = exhausted.get(at);
            let walker = &mut self.walkers[number];
            if walker.unwind() {
                popping.push(number);
            } else {
                hits[walker.index] = walker.outcome();
                idle.push(number);
            }
        }
    }
}

/// Asks for a record's cache lines ahead of their use.
#[inline(always)]
fn prefetch(lines: &[Line], link: Link) {
    // The last line of each kind, two bits each.
    let last = 0b00_10_00_00_01_11_10 >> (2 * (link.0 & 7)) & 3usize;
    for line in [0, last & 1 | last >> 1, last & 2, last] {
        prefetch_line(lines, link.line() + line);
    }
}

/// The same for a block, whose lines are not at its link.
#[inline(always)]
fn prefetch_block(lines: &[Line], link: Link) {
    let (tile, [first, last]) =
        (link.line() & !(TILE_LINES - 1), Tile::lines_of(link.line() % BLOCKS));
    for line in [0, first, first + 1, first + 2, first + 3, first + 4, last] {
        prefetch_line(lines, tile + line);
    }
}

#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch_line(lines: &[Line], line: usize) {
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code, reason = "a SIMD intrinsic")]
    // SAFETY: every x86-64 processor has it, and it is harmless at any address.
    unsafe {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(lines.as_ptr().wrapping_add(line).cast());
    }
}
