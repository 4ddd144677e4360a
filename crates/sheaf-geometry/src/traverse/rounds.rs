//! The rounds in which walkers advance together, one kind of step at a time.

use core::hint::select_unpredictable;

use bytemuck::Zeroable;
use sheaf_kernel::ray::{Hit, NONE};
use sheaf_math::{Lanes, MAX_WIDTH, Real, Vec3};
use sheaf_trace::Geometry;
use sheaf_trace::bundle::Bundle;
use sheaf_trace::records::{KINDS, Kind, Leaf, Line, Link, Node, later_boxes, posed, read};
use sheaf_trace::tile::Tile;
use sheaf_trace::walk::Space;

use super::cone::{Cone, PACKET};
use super::prefetch::{prefetch, prefetch_block, prefetch_rows};
use super::queue::{Outcomes, Queue, WALKERS};
use super::{Rays, Start, Tracer};
use crate::World;

/// The outcome of a pop that found nothing, after one for each [`Kind`] of link.
const EXHAUSTED: u32 = KINDS as u32;

/// Every walker is in one of these.
struct Queues {
    /// About to visit each [`Kind`] of link.
    visiting: [Queue; KINDS],
    popping: Queue,
    /// For a vector of round segments to fill.
    waiting: Queue,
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

impl Tracer {
    #[inline(always)]
    pub(super) fn walk<F: Real, const MOVES: bool>(
        &mut self,
        world: &World,
        root: Link,
        rays: Rays,
        start: Start,
        hits: &mut [Hit],
    ) {
        let (lines, count, view) = (world.lines(), hits.len(), &world.view());
        let empty = Queue::EMPTY;
        let kinds = if world.traits.has_strands {
            KINDS
        } else if world.can_wait() {
            Kind::Strands as usize
        } else {
            Kind::Block as usize + usize::from(world.traits.has_tiles)
        };
        let mut queues =
            Queues { visiting: [empty; KINDS], popping: empty, waiting: empty, idle: empty, kinds };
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
            self.enter::<F, MOVES>(view, &mut queues);
            self.test::<F, MOVES>(lines, &mut queues);
            if kinds > Kind::Block as usize {
                self.test_blocks::<F>(lines, &mut queues);
                self.pass::<F, MOVES>(view, &mut queues);
            }
            if kinds == KINDS {
                F::outlined(
                    #[inline(always)]
                    || self.test_cells::<F>(lines, &mut queues),
                );
            }
            self.choose::<F>(lines, &mut queues, hits);
        }
    }

    /// Takes rays through entries.
    #[inline(always)]
    fn enter<F: Real, const MOVES: bool>(&mut self, world: &Geometry, queues: &mut Queues) {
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
                prefetch(world.lines, walker.link);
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

    /// Tests curves and particles.
    #[inline(always)]
    fn test_cells<F: Real>(&mut self, lines: &[Line], queues: &mut Queues) {
        let (cells, mut outcomes, mut confirming) =
            (&mut queues.visiting[Kind::Strands as usize], [0; WALKERS], Queue::EMPTY);
        self.counters.leaves += cells.len as u64;
        for at in 0..cells.len {
            prefetch_rows(lines, self.walkers[cells.get(at)].link);
        }
        for at in 0..if self.is_bald { 0 } else { cells.len } {
            let walker = &mut self.walkers[cells.get(at)];
            outcomes[at % WALKERS] = walker.visit_cell::<F>(Bundle::at(lines, walker.link)).into();
        }
        confirming.extend_where::<F>(cells, &outcomes, 1);
        queues.popping.extend_where::<F>(cells, &outcomes, 0);
        cells.len = 0;
        for at in 0..confirming.len {
            let number = confirming.get(at);
            let (bundle, mut waits) = (Bundle::at(lines, self.walkers[number].link), false);
            while let Some(segment) =
                self.walkers[number].confirm_cell::<F>(bundle, &mut self.counters)
            {
                self.tubes.push((number, &self.walkers[number]), bundle, segment);
                waits = self.tubes.len < F::WIDTH;
                if !waits {
                    self.test_tubes::<F>(lines, queues);
                }
            }
            if waits { &mut queues.waiting } else { &mut queues.popping }.push(number);
        }
        if queues.waiting.len > queues.popping.len {
            self.test_tubes::<F>(lines, queues);
        }
    }

    /// Tests the round segments so far, and lets their walkers go on.
    #[inline(always)]
    fn test_tubes<F: Real>(&mut self, lines: &[Line], queues: &mut Queues) {
        F::outlined(
            #[inline(always)]
            || self.tubes.test::<F>(lines, &mut self.walkers, &mut self.counters),
        );
        queues.popping.extend_where::<F>(&queues.waiting, &[0; WALKERS], 0);
        queues.waiting.len = 0;
    }

    /// Takes rays through gates and stubs.
    #[inline(always)]
    fn pass<F: Real, const MOVES: bool>(&mut self, world: &Geometry, queues: &mut Queues) {
        let (Queues { visiting: [.., gates, stubs, _], popping, .. }, lines) =
            (queues, world.lines);
        self.counters.nodes += gates.len as u64;
        for at in 0..gates.len {
            let walker = &mut self.walkers[gates.get(at)];
            match read::<Node>(lines, walker.link) {
                gate if !MOVES || gate.moves == 0 => walker.visit_gate::<F>(gate, None, world),
                gate => walker.visit_gate::<F>(gate, Some(later_boxes(lines, walker.link)), world),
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
        let Queues { visiting, popping, idle, kinds, .. } = queues;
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
