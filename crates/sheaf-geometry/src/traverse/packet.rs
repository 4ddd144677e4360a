//! Traversal of a world so small that a ray would spend longer finding its way than testing most of
//! it. Here each lane is a ray, and they go together wherever any of them needs to. But those that are few
//! to need a child of the root wait, and then go there with the like of other vectors.

use bytemuck::Zeroable;
use sheaf_kernel::motion::{Track, between, locate, unmapped};
use sheaf_kernel::quadric::Quadric;
use sheaf_kernel::ray::{Cursor, Hit, Ray, SHADOW};
use sheaf_math::{Affine, Lanes, MAX_WIDTH, Mask, Real, Uint, Vec2, Vec3, select};
use sheaf_trace::records::{
    Coordinates, Entry, FAN, Kind, Leaf, Line, Link, MOVING, Node, OPAQUE, Owner, later_boxes,
    pose, read,
};
use sheaf_trace::walk::{Counters, Space, corners, crossing, straddles};

use super::Rays;
use crate::World;
use crate::bvh::children;

/// The most leaves and quadrics, counting every instance, of a world that is traced this way.
const FEW: usize = 24;

/// Whether the world under `root` is small enough.
pub fn suits(lines: &[Line], root: Link) -> bool {
    let (mut pending, mut found) = (vec![root], 0);
    while let Some(link) = pending.pop().filter(|_| found <= FEW) {
        match link.kind() {
            Kind::Node => pending.extend(children(lines, link).map(|child| child.0)),
            Kind::Entry => pending.push(read::<Entry>(lines, link).target),
            Kind::Leaf | Kind::Quadric => found += 1,
            Kind::Block | Kind::Gate | Kind::Stub | Kind::Strands => return false,
        }
    }
    found <= FEW
}

/// For each child of the root, room for the numbers of the rays that wait for it.
pub type Waiting = [Vec<u32>; FAN];

/// A node, with the sides of its boxes at time 0 and, if they move, at time 1.
struct Fork<'a> {
    node: &'a Node,
    link: Link,
    early: [[f32; FAN]; 6],
    later: Option<[[f32; FAN]; 6]>,
}

impl<'a> Fork<'a> {
    #[inline(always)]
    fn new<F: Real, const MOVES: bool>(lines: &'a [Line], link: Link) -> Self {
        let node: &Node = read(lines, link);
        let later = if MOVES && node.moves != 0 {
            Some(later_boxes(lines, link).decoded::<F>())
        } else {
            None
        };
        Self { node, link, early: node.boxes.decoded::<F>(), later }
    }

    #[inline(always)]
    fn children(&self) -> impl Iterator<Item = Link> {
        self.node
            .children
            .iter()
            .take(self.node.occupied.count_ones() as usize)
            .map(|&child| Link(self.link.0.wrapping_add(child)))
    }
}

/// `MOVES` is whether anything in the world does.
pub struct Packet<'a, F: Real, const MOVES: bool> {
    lines: &'a [Line],
    keys: &'a [Affine],
    counters: &'a mut Counters,
    after: Cursor<F>,
    kind: F::Uint,
    time: F,
    hit: Hit<F>,
    /// A leaf's vertices, sheared for each ray.
    sheared: [Vec3<F>; FAN],
}

impl<'a, F: Real, const MOVES: bool> Packet<'a, F, MOVES> {
    #[inline(always)]
    pub fn new(world: &'a World, counters: &'a mut Counters) -> Self {
        let (after, kind, time, hit, sheared) = Zeroable::zeroed();
        Self {
            lines: world.lines(),
            keys: &world.library.keys,
            counters,
            after,
            kind,
            time,
            hit,
            sheared,
        }
    }

    /// Finds the `hits` of some `rays`.
    #[inline(always)]
    pub fn trace(&mut self, root: Link, rays: Rays, hits: &mut [Hit], waiting: &mut Waiting) {
        let (fork, mut counts) = (
            (root.kind() == Kind::Node).then(
                #[inline(always)]
                || Fork::new::<F, MOVES>(self.lines, root),
            ),
            [0; FAN],
        );
        waiting.iter_mut().for_each(|list| list.resize(list.len().max(hits.len() + F::WIDTH), 0));
        for first in (0..hits.len()).step_by(F::WIDTH) {
            let (space, active) =
                (self.start(&rays.lanes(first)), F::Mask::first(hits.len() - first));
            if let Some(fork) = &fork {
                self.counters.nodes += active.count() as u64;
                for (slot, child) in fork.children().enumerate() {
                    let met = active & self.meets(fork, slot, &space);
                    if 2 * met.count() > F::WIDTH {
                        self.visit(child, &space, &Owner::WORLD, met);
                    } else {
                        F::Uint::iota().plus(first as u32).append(
                            &mut waiting[slot],
                            &mut counts[slot],
                            met,
                        );
                    }
                }
            } else {
                self.visit(root, &space, &Owner::WORLD, active);
            }
            self.hit.store(&mut hits[first..]);
        }
        let mut own = [Ray::zeroed(); MAX_WIDTH];
        for (slot, child) in fork.iter().flat_map(Fork::children).enumerate() {
            for numbers in waiting[slot][..counts[slot]].chunks(F::WIDTH) {
                own.iter_mut()
                    .zip(numbers)
                    .for_each(|(own, &number)| *own = *rays.get(number as usize));
                let (space, active) =
                    (self.start(&Ray::load(&own[..numbers.len()])), F::Mask::first(numbers.len()));
                let numbers = F::Uint::load(numbers);
                self.hit = Hit::gather(hits, numbers);
                self.visit(child, &space, &Owner::WORLD, active);
                self.hit.scatter(hits, numbers, active);
            }
        }
    }

    /// Takes up a vector of rays, and returns their space.
    #[inline(always)]
    fn start(&mut self, ray: &Ray<F>) -> Space<F> {
        (self.after, self.kind, self.hit) =
            (ray.after, ray.kind & sheaf_kernel::ray::SEEN, Hit::splat(Hit::MISS));
        (self.hit.at.t, self.time) = (ray.t_max.max(0.0), ray.time);
        Space::new(ray.origin, ray.direction)
    }

    /// Recursion needs a function of its own.
    fn visit(&mut self, link: Link, space: &Space<F>, owner: &Owner, active: F::Mask) {
        F::outlined(
            #[inline(always)]
            || match link.kind() {
                Kind::Node => self.node(link, space, owner, active),
                Kind::Leaf => self.leaf(link, space, owner, active),
                Kind::Quadric => self.quadric(link, space, owner, active),
                Kind::Entry => self.enter(read(self.lines, link), space, owner, active),
                Kind::Block | Kind::Gate | Kind::Stub | Kind::Strands => {
                    unreachable!("the world suits packets")
                }
            },
        );
    }

    #[inline(always)]
    fn node(&mut self, link: Link, space: &Space<F>, owner: &Owner, active: F::Mask) {
        let fork = Fork::new::<F, MOVES>(self.lines, link);
        self.counters.nodes += active.count() as u64;
        for (slot, child) in fork.children().enumerate() {
            let met = active & self.meets(&fork, slot, space);
            if met.any() {
                self.visit(child, space, owner, met);
            }
        }
    }

    /// The rays that meet the child in this `slot` of a `fork`.
    #[inline(always)]
    fn meets(&self, fork: &Fork, slot: usize, space: &Space<F>) -> F::Mask {
        let (mut near, mut far) = (self.after.t, self.hit.at.t);
        for axis in 0..3 {
            let mut sides = [F::zero(); 2];
            for (side, row) in sides.iter_mut().zip([2 * axis, 2 * axis + 1]) {
                let early = fork.early[row][slot % FAN];
                *side = match &fork.later {
                    Some(later) if MOVES => {
                        self.time.mul_add(later[row][slot % FAN] - early, early)
                    }
                    _ => early.into(),
                };
            }
            let [first, last] = space.slab(axis, sides[0], sides[1]);
            (near, far) = (first.max(near), last.min(far));
        }
        near.le(far) & far.gt(0.0)
    }

    #[inline(always)]
    fn enter(&mut self, entry: &Entry, space: &Space<F>, owner: &Owner, active: F::Mask) {
        self.counters.entries += active.count() as u64;
        let owner = owner.through(entry);
        let mut active = active & self.kind.has(owner.flags);
        let [origin, direction] = if !MOVES || entry.flags & MOVING == 0 {
            let map = Affine::<F>::splat(entry.to_object);
            [map.point(space.origin), map.vector(space.direction)]
        } else {
            let to_parent = Track::<F>::splat(entry.track()).at(self.keys, self.time);
            let (ray, is_present) = unmapped(&to_parent, space.origin, space.direction);
            active &= is_present;
            ray
        };
        self.visit(entry.target, &Space::new(origin, direction), &owner, active);
    }

    #[inline(always)]
    fn leaf(&mut self, link: Link, space: &Space<F>, owner: &Owner, active: F::Mask) {
        let (lines, leaf): (_, &Leaf) = (self.lines, read(self.lines, link));
        if !MOVES || leaf.poses == 0 {
            return self.triangles((link, &leaf.coordinates, None), space, owner, active);
        }
        F::outlined(
            #[inline(always)]
            || {
                let (step, share) = locate(u32::from(leaf.poses).into(), self.time);
                let mut waiting = active;
                while waiting.any() {
                    let number = select(waiting, step, u32::MAX.into()).reduce_least();
                    let (from, to) = (
                        pose(lines, link, number as usize),
                        pose(lines, link, number as usize + 1),
                    );
                    self.triangles(
                        (link, from, Some((to, share))),
                        space,
                        owner,
                        waiting & step.equals(number),
                    );
                    waiting &= !step.equals(number);
                }
            },
        );
    }

    /// Tests a leaf whose vertices are at `from`, or a `share` of the way from there to `to`.
    #[inline(always)]
    fn triangles(
        &mut self,
        (link, from, onward): (Link, &Coordinates, Option<(&Coordinates, F)>),
        space: &Space<F>,
        owner: &Owner,
        active: F::Mask,
    ) {
        self.counters.leaves += active.count() as u64;
        let leaf: &Leaf = read(self.lines, link);
        let owner = owner.of(&leaf.owner);
        for at in 0..usize::from(leaf.vertices).min(FAN) {
            let mut vertex = Vec3::splat(Vec3::new(from[0][at], from[1][at], from[2][at]));
            if let Some(([x, y, z], share)) = onward {
                vertex = between(vertex, Vec3::splat(Vec3::new(x[at], y[at], z[at])), share);
            }
            self.sheared[at] = space.sheared(vertex);
        }
        let left = self.after.primitive.minus(leaf.first_primitive);
        let left = select(self.after.instance.equals(owner.instance), left, u32::MAX.into());
        let mut candidates = F::Uint::from(0);
        for slot in 0..usize::from(leaf.count).min(FAN) {
            let [a, b, c] = leaf.vertices_of(slot);
            let found =
                straddles(&[self.sheared[a], self.sheared[b], self.sheared[c]], self.hit.at.t);
            candidates =
                select(found & !left.equals(slot as u32), candidates | 1 << slot, candidates);
        }

        // Each ray takes its own candidates, highest first. Most have one or none.
        let mut numbers = [0; FAN];
        for at in (0..FAN).step_by(F::WIDTH) {
            F::Uint::widen_u16(&leaf.corners[at..]).store(&mut numbers[at..]);
        }
        let mut pending = active & self.kind.has(owner.flags) & !candidates.equals(0);
        while pending.any() {
            let highest = F::from_int(candidates).to_bits() & 0x7f80_0000;
            let slot = (highest >> 23).minus(127);
            let [mut a, mut b, mut c] = corners::<F>(from, slot.lookup(&numbers));
            if let Some((to, share)) = onward {
                let to = corners::<F>(to, slot.lookup(&numbers));
                [a, b, c] =
                    [between(a, to[0], share), between(b, to[1], share), between(c, to[2], share)];
            }
            let sheared = [space.sheared(a), space.sheared(b), space.sheared(c)];
            let found = crossing(&[a, b, c], &sheared, space);
            self.offer(
                found.t,
                found.uv,
                (link, slot.plus(leaf.first_primitive)),
                owner,
                pending & found.real,
            );
            candidates = candidates ^ F::from_bits(highest).to_int();
            pending &= !candidates.equals(0) & self.hit.at.t.gt(0.0);
        }
    }

    #[inline(always)]
    fn quadric(&mut self, link: Link, space: &Space<F>, owner: &Owner, active: F::Mask) {
        let quadric: &Quadric = read(self.lines, link);
        for lane in active.lanes() {
            let (origin, direction) = (space.origin.lane(lane), space.direction.lane(lane));
            let (after, best) = (self.after.lane(lane), self.hit.at.lane(lane));
            let wanted =
                |t| Cursor { t, instance: owner.instance, primitive: 0 }.is_between(&after, &best);
            if let Some(crossing) = quadric.intersect(origin, direction, wanted) {
                let (t, uv) = (crossing.t.into(), Vec2::splat(crossing.uv));
                self.offer(t, uv, (link, 0.into()), owner, F::Mask::from_bits(1 << lane));
            }
        }
    }

    /// Keeps the hits that lie after the cursor and before the best so far.
    #[inline(always)]
    fn offer(
        &mut self,
        t: F,
        uv: Vec2<F>,
        (leaf, primitive): (Link, F::Uint),
        owner: &Owner,
        active: F::Mask,
    ) {
        let at = Cursor { t, instance: owner.instance.into(), primitive };
        let better = active & at.is_between(&self.after, &self.hit.at);
        let blocked = self.kind.equals(SHADOW) & F::Mask::splat(owner.flags & OPAQUE != 0);
        let at = Cursor { t: select(blocked, F::zero(), t), ..at };
        let hit = &mut self.hit;
        (hit.at, hit.uv) = (select(better, at, hit.at), select(better, uv, hit.uv));
        [hit.root, hit.object, hit.leaf] = select(
            better,
            [owner.root.into(), owner.object.into(), leaf.0.into()],
            [hit.root, hit.object, hit.leaf],
        );
    }
}
