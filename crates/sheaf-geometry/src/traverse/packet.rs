//! Traversal of a world so small that a ray would spend longer finding its way than testing most of
//! it. Here each lane is a ray, and they go together wherever any of them needs to.

use bytemuck::Zeroable;
use sheaf_kernel::quadric::Quadric;
use sheaf_kernel::ray::{Cursor, Hit, Ray, SHADOW};
use sheaf_math::{Affine, Lanes, Mask, Real, Uint, Vec2, Vec3, select};

use super::Counters;
use super::space::Space;
use super::triangles::{corners, crossing, straddles};
use crate::arena::{Entry, FAN, Kind, Leaf, Line, Link, Node, OPAQUE, Owner, read};
use crate::bvh::children;

/// The most leaves and quadrics, counting every instance, of a world that is traced this way.
const FEW: usize = 24;

/// Whether the world under `root` is small enough.
pub fn suits(lines: &[Line], root: Link) -> bool {
    let (mut pending, mut found) = (vec![root], 0);
    while let Some(link) = pending.pop().filter(|_| found <= FEW) {
        match link.kind() {
            Kind::Node => pending.extend(children(read(lines, link), link).map(|child| child.0)),
            Kind::Entry => pending.push(read::<Entry>(lines, link).target),
            Kind::Leaf | Kind::Quadric => found += 1,
        }
    }
    found <= FEW
}

pub struct Packet<'a, F: Real> {
    lines: &'a [Line],
    counters: &'a mut Counters,
    after: Cursor<F>,
    kind: F::Uint,
    hit: Hit<F>,
    /// A leaf's vertices, sheared for each ray.
    sheared: [Vec3<F>; FAN],
}

impl<'a, F: Real> Packet<'a, F> {
    #[inline(always)]
    pub fn new(lines: &'a [Line], counters: &'a mut Counters) -> Self {
        let (after, kind, hit, sheared) = Zeroable::zeroed();
        Self { lines, counters, after, kind, hit, sheared }
    }

    #[inline(always)]
    pub fn trace(&mut self, root: Link, ray: &Ray<F>) -> &Hit<F> {
        (self.after, self.kind, self.hit) = (ray.after, ray.kind, Hit::splat(Hit::MISS));
        self.hit.at.t = ray.t_max.max(0.0);
        let space = Space::new(ray.origin, ray.direction);
        self.visit(root, &space, &Owner::WORLD, F::Mask::splat(true));
        &self.hit
    }

    /// Recursion needs a function of its own.
    fn visit(&mut self, link: Link, space: &Space<F>, owner: &Owner, active: F::Mask) {
        F::outlined(
            #[inline(always)]
            || match link.kind() {
                Kind::Node => self.node(link, space, owner, active),
                Kind::Leaf => self.leaf(read(self.lines, link), space, owner, active),
                Kind::Quadric => self.quadric(read(self.lines, link), space, owner, active),
                Kind::Entry => self.enter(read(self.lines, link), space, owner, active),
            },
        );
    }

    #[inline(always)]
    fn node(&mut self, link: Link, space: &Space<F>, owner: &Owner, active: F::Mask) {
        let node: &Node = read(self.lines, link);
        self.counters.nodes += active.count() as u64;
        for slot in 0..(node.occupied.count_ones() as usize).min(FAN) {
            let (mut near, mut far) = (self.after.t, self.hit.at.t);
            for axis in 0..3 {
                let (step, origin) = (node.step[axis], node.origin[axis]);
                let low = F::from(f32::from(node.sides[2 * axis][slot]).mul_add(step, origin));
                let high = F::from(f32::from(node.sides[2 * axis + 1][slot]).mul_add(step, origin));
                let [first, last] = space.slab(axis, low, high);
                (near, far) = (first.max(near), last.min(far));
            }
            let met = active & near.le(far) & far.gt(0.0);
            if !met.any() {
                continue;
            }
            match Link(link.0.wrapping_add(node.children[slot])) {
                child if child.kind() == Kind::Leaf => {
                    self.leaf(read(self.lines, child), space, owner, met);
                }
                child => self.visit(child, space, owner, met),
            }
        }
    }

    #[inline(always)]
    fn enter(&mut self, entry: &Entry, space: &Space<F>, owner: &Owner, active: F::Mask) {
        self.counters.entries += active.count() as u64;
        let map = Affine::<F>::splat(entry.to_object);
        let space = Space::new(map.point(space.origin), map.vector(space.direction));
        let owner = owner.through(entry);
        self.visit(entry.target, &space, &owner, active & self.kind.has(owner.flags));
    }

    #[inline(always)]
    fn leaf(&mut self, leaf: &Leaf, space: &Space<F>, owner: &Owner, active: F::Mask) {
        self.counters.leaves += active.count() as u64;
        let owner = owner.of(leaf);
        let [x, y, z] = &leaf.coordinates;
        for at in 0..(leaf.vertices as usize).min(FAN) {
            self.sheared[at] = space.sheared(Vec3::splat(Vec3::new(x[at], y[at], z[at])));
        }
        let left = self.after.primitive.minus(leaf.first_primitive);
        let left = select(self.after.instance.equals(owner.instance), left, u32::MAX.into());
        let mut candidates = F::Uint::from(0);
        for slot in 0..(leaf.occupied.count_ones() as usize).min(FAN) {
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
            let [a, b, c] = corners::<F>(&leaf.coordinates, slot.lookup(&numbers));
            let sheared = [space.sheared(a), space.sheared(b), space.sheared(c)];
            let found = crossing(&[a, b, c], &sheared, space);
            self.offer(
                found.t,
                found.uv,
                slot.plus(leaf.first_primitive),
                owner,
                pending & found.real,
            );
            candidates = candidates ^ F::from_bits(highest).to_int();
            pending &= !candidates.equals(0);
        }
    }

    #[inline(always)]
    fn quadric(&mut self, quadric: &Quadric, space: &Space<F>, owner: &Owner, active: F::Mask) {
        for lane in active.lanes() {
            let (origin, direction) = (space.origin.lane(lane), space.direction.lane(lane));
            let (after, best) = (self.after.lane(lane), self.hit.at.lane(lane));
            let wanted =
                |t| Cursor { t, instance: owner.instance, primitive: 0 }.is_between(&after, &best);
            if let Some(crossing) = quadric.intersect(origin, direction, wanted) {
                let (t, uv) = (crossing.t.into(), Vec2::splat(crossing.uv));
                self.offer(t, uv, 0.into(), owner, F::Mask::from_bits(1 << lane));
            }
        }
    }

    /// Keeps the hits that lie after the cursor and before the best so far.
    #[inline(always)]
    fn offer(&mut self, t: F, uv: Vec2<F>, primitive: F::Uint, owner: &Owner, active: F::Mask) {
        let at = Cursor { t, instance: owner.instance.into(), primitive };
        let better = active & at.is_between(&self.after, &self.hit.at);
        let blocked = self.kind.equals(SHADOW) & F::Mask::splat(owner.flags & OPAQUE != 0);
        let at = Cursor { t: select(blocked, F::zero(), t), ..at };
        let hit = Hit { at, uv, root: owner.root.into(), object: owner.object.into(), ..self.hit };
        self.hit = select(better, hit, self.hit);
    }
}
