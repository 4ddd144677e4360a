//! One ray on its way through the world, and the steps that it can take.

use core::hint::select_unpredictable;

use bytemuck::Zeroable;
use sheaf_kernel::motion::unmapped;
use sheaf_kernel::quadric::Quadric;
use sheaf_kernel::ray::{Cursor, Hit, Ray, SHADOW};
use sheaf_math::{Lanes, Mask, Real, Uint, Vec2, Vec3};

use super::cone::Frontier;
use super::space::{Space, shear};
use super::stack::Stack;
use super::triangles::{corners, crossing, straddles};
use crate::World;
use crate::arena::{
    Boxes, Coordinates, Entry, FAN, Kind, Leaf, Link, MOVING, Node, OPAQUE, Owner, read,
};

/// What to return to on leaving an object.
struct Outside {
    space: Space,
    owner: Owner,
    floor: usize,
}

pub struct Walker {
    pub space: Space,
    stack: Stack,
    /// What it visits next.
    pub link: Link,
    /// The triangles of that leaf that passed the filter.
    candidates: u32,
    after: Cursor,
    kind: u32,
    pub time: f32,
    /// The path so far; [`Owner::WORLD`] at the top.
    owner: Owner,
    /// Its ray's place among all.
    pub index: usize,
    pub hit: Hit,
    outside: Vec<Outside>,
}

impl Walker {
    pub fn new() -> Self {
        let mut stack = Stack::default();
        stack.reserve();
        Self {
            space: Space::zeroed(),
            stack,
            link: Link(0),
            candidates: 0,
            after: Hit::MISS.at,
            kind: 0,
            time: 0.0,
            owner: Owner::WORLD,
            index: 0,
            hit: Hit::MISS,
            outside: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn start(&mut self, index: usize, ray: &Ray, space: &Space) {
        (self.space, self.time) = (*space, ray.time);
        (self.index, self.after, self.kind, self.hit) = (index, ray.after, ray.kind, Hit::MISS);
        self.hit.at.t = Real::max(ray.t_max, 0.0);
    }

    /// Pushes the children that the ray meets.
    #[inline(always)]
    pub fn visit_node<F: Real>(&mut self, node: &Node) {
        self.stack.reserve();
        for at in (0..FAN).step_by(F::WIDTH) {
            if F::WIDTH < FAN && node.occupied >> at == 0 {
                break;
            }
            let (mut near, mut far) = (F::from(self.after.t), F::from(self.hit.at.t));
            for axis in 0..3 {
                let Space { slope, near_bias, far_bias, .. } = &self.space;
                let row = 2 * axis + usize::from(slope[axis].is_sign_negative());
                let (slope, origin) = (F::from(slope[axis]), F::from(node.boxes.origin[axis]));
                let step = slope * node.boxes.step[axis];
                let first = F::from_int(F::Uint::widen_u8(&node.boxes.sides[row][at..]));
                let last = F::from_int(F::Uint::widen_u8(&node.boxes.sides[row ^ 1][at..]));
                near = first.mul_add(step, origin.mul_add(slope, near_bias[axis])).max(near);
                far = last.mul_add(step, origin.mul_add(slope, far_bias[axis])).min(far);
            }
            let met = near.le(far) & F::Mask::from_bits(node.occupied >> at);
            let links = F::Uint::load(&node.children[at..]).plus(self.link.0);
            self.stack.push::<F>(near.to_bits(), links, met);
        }
    }

    /// The same for a node whose boxes move to `later`.
    #[inline(always)]
    pub fn visit_moving_node<F: Real>(&mut self, node: &Node, later: &Boxes) {
        self.stack.reserve();
        let (early, time) = (&node.boxes, self.time);
        for at in (0..FAN).step_by(F::WIDTH) {
            if F::WIDTH < FAN && node.occupied >> at == 0 {
                break;
            }
            let (mut near, mut far) = (F::from(self.after.t), F::from(self.hit.at.t));
            for axis in 0..3 {
                let Space { slope, near_bias, far_bias, .. } = &self.space;
                let (slope, row) =
                    (slope[axis], 2 * axis + usize::from(slope[axis].is_sign_negative()));
                let origin = Real::lerp(early.origin[axis], later.origin[axis], time);
                let steps =
                    [early.step[axis] * (1.0 - time) * slope, later.step[axis] * time * slope];
                let mut ends = [F::zero(); 2];
                for (end, (row, bias)) in
                    ends.iter_mut().zip([(row, near_bias), (row ^ 1, far_bias)])
                {
                    let first = F::from_int(F::Uint::widen_u8(&early.sides[row][at..]));
                    let second = F::from_int(F::Uint::widen_u8(&later.sides[row][at..]));
                    *end = second.mul_add(
                        steps[1],
                        first.mul_add(steps[0], origin.mul_add(slope, bias[axis])),
                    );
                }
                (near, far) = (ends[0].max(near), ends[1].min(far));
            }
            let met = near.le(far) & F::Mask::from_bits(node.occupied >> at);
            let links = F::Uint::load(&node.children[at..]).plus(self.link.0);
            self.stack.push::<F>(near.to_bits(), links, met);
        }
    }

    /// Pushes those subtrees of its packet's that the ray meets.
    #[inline(always)]
    pub fn visit_frontier<F: Real>(&mut self, frontier: &Frontier) {
        self.stack.reserve();
        for at in (0..frontier.len).step_by(F::WIDTH) {
            let (mut near, mut far) = (F::from(self.after.t), F::from(self.hit.at.t));
            for axis in 0..3 {
                let Space { slope, near_bias, far_bias, .. } = &self.space;
                let row = 2 * axis + usize::from(slope[axis].is_sign_negative());
                let (first, last) = (&frontier.sides[row][at..], &frontier.sides[row ^ 1][at..]);
                near = F::load(first).mul_add(slope[axis], near_bias[axis]).max(near);
                far = F::load(last).mul_add(slope[axis], far_bias[axis]).min(far);
            }
            let met = near.le(far) & F::Mask::first(frontier.len - at);
            self.stack.push::<F>(near.to_bits(), F::Uint::load(&frontier.links[at..]), met);
        }
    }

    /// A leaf's coordinates, sheared for this ray.
    #[inline(always)]
    fn sheared<F: Real>(&self, coordinates: &Coordinates) -> Coordinates {
        // The axes after the depth axis, two bits each.
        let axes = 0b10_01_00_10_01 >> (2 * (self.space.depth_axis & 3));
        let row = |turn: usize| &coordinates[(axes >> (2 * turn) & 3usize).min(2)];
        let (x, y, z) = (row(0), row(1), row(2));
        let (origin, slant) =
            (Lanes::splat(self.space.turned_origin), Lanes::splat(self.space.shear));
        let mut sheared = [[0.0; FAN]; 3];
        for at in (0..FAN).step_by(F::WIDTH) {
            let vertices = [F::load(&x[at..]), F::load(&y[at..]), F::load(&z[at..])];
            for (row, values) in sheared.iter_mut().zip(shear(vertices, origin, slant).to_array()) {
                values.store(&mut row[at..]);
            }
        }
        sheared
    }

    /// Filters a leaf's triangles, and returns whether any is left to confirm.
    #[inline(always)]
    pub fn visit_leaf<F: Real>(&mut self, leaf: &Leaf, coordinates: &Coordinates) -> bool {
        let (sheared, mut found) = (self.sheared::<F>(coordinates), 0);
        for at in (0..FAN).step_by(F::WIDTH) {
            let triangles = corners::<F>(&sheared, F::Uint::widen_u16(&leaf.corners[at..]));
            found |= straddles(&triangles, self.hit.at.t.into()).bits() << at;
        }
        let owner = self.owner.of(leaf);
        let slot = self.after.primitive.wrapping_sub(leaf.first_primitive).min(FAN as u32);
        let left = u32::from(owner.instance == self.after.instance) << slot;
        let seen = select_unpredictable(owner.flags & self.kind != 0, leaf.occupied & !left, 0);
        self.candidates = found & seen;
        self.candidates != 0
    }

    #[inline(always)]
    pub fn confirm<F: Real>(&mut self, leaf: &Leaf, coordinates: &Coordinates) {
        let (owner, sheared) = (*self.owner.of(leaf), self.sheared::<F>(coordinates));
        let space = Space::<F>::splat(self.space);
        while self.candidates != 0 {
            let at = self.candidates.trailing_zeros() as usize % FAN / F::WIDTH * F::WIDTH;
            let numbers = F::Uint::widen_u16(&leaf.corners[at..]);
            let (plain, sheared) = (corners::<F>(coordinates, numbers), corners(&sheared, numbers));
            let found = crossing(&plain, &sheared, &space);
            for lane in (found.real & F::Mask::from_bits(self.candidates >> at)).lanes() {
                let primitive = leaf.first_primitive + (at + lane) as u32;
                self.offer(found.t.lane(lane), found.uv.lane(lane), primitive, &owner);
            }
            self.candidates &= !0 << (at + F::WIDTH);
        }
    }

    #[inline(always)]
    pub fn visit_quadric(&mut self, quadric: &Quadric) {
        let owner = self.owner;
        let wanted = |t| {
            Cursor { t, instance: owner.instance, primitive: 0 }
                .is_between(&self.after, &self.hit.at)
        };
        if let Some(found) = quadric.intersect(self.space.origin, self.space.direction, wanted) {
            self.offer(found.t, found.uv, 0, &owner);
        }
    }

    /// Keeps a hit that lies after the cursor and before the best so far.
    #[inline(always)]
    fn offer(&mut self, t: f32, uv: Vec2, primitive: u32, owner: &Owner) {
        let at = Cursor { t, instance: owner.instance, primitive };
        if !at.is_between(&self.after, &self.hit.at) {
            return;
        }
        self.hit = Hit { at, uv, root: owner.root, object: owner.object, ..self.hit };
        // Nothing can follow an opaque hit on a shadow ray: leave it no room, and nothing to visit.
        let blocked = (self.kind == SHADOW) & (owner.flags & OPAQUE != 0);
        self.hit.at.t = select_unpredictable(blocked, 0.0, t);
    }

    /// Follows entries into an object, and returns the ray's origin and direction there, from which
    /// the caller must set `space`. It turns back from what the ray does not see, or has to wait for.
    #[inline(always)]
    pub fn enter<const MOVES: bool>(&mut self, world: &World) -> Option<[Vec3; 2]> {
        let (mut link, mut owner) = (self.link, self.owner);
        let (mut origin, mut direction) = (self.space.origin, self.space.direction);
        while link.kind() == Kind::Entry {
            let entry: &Entry = read(world.lines(), link);
            (link, owner) = (entry.target, owner.through(entry));
            if owner.flags & self.kind == 0 {
                return None;
            }
            if let Some(page) = world.absent_page(entry) {
                self.hit.awaits = self.hit.awaits.min(page);
                return None;
            }
            [origin, direction] = if !MOVES || entry.flags & MOVING == 0 {
                [entry.to_object.point(origin), entry.to_object.vector(direction)]
            } else {
                let to_parent = entry.track().at(&world.library.keys, self.time);
                let (ray, is_present) = unmapped(&to_parent, origin, direction);
                is_present.then_some(ray)?
            };
        }
        self.outside.push(Outside {
            space: self.space,
            owner: self.owner,
            floor: self.stack.floor,
        });
        (self.link, self.owner, self.stack.floor) = (link, owner, self.stack.len);
        Some([origin, direction])
    }

    /// Chooses what to visit next, and returns whether it found anything.
    #[inline(always)]
    pub fn pop<F: Real>(&mut self) -> bool {
        let found;
        (self.link, found) = self.stack.pop::<F>(self.hit.at.t);
        found
    }

    /// After a pop that found nothing, leaves the objects that are done with. Returns whether
    /// anything is left to pop.
    #[inline(always)]
    pub fn unwind(&mut self) -> bool {
        if self.hit.at.t == 0.0 {
            self.outside.clear();
            (self.stack.len, self.stack.floor, self.owner) = (0, 0, Owner::WORLD);
        }
        while self.stack.len == self.stack.floor {
            let Some(outside) = self.outside.pop() else { return false };
            (self.space, self.owner, self.stack.floor) =
                (outside.space, outside.owner, outside.floor);
        }
        true
    }
}
