//! One ray on its way through the world, and the steps that it can take.

use core::hint::select_unpredictable;

use sheaf_kernel::quadric::Quadric;
use sheaf_kernel::ray::{Cursor, Hit, NONE, Ray, SHADOW};
use sheaf_math::{Lanes, Mask, Real, Uint, Vec2};

use super::cone::Frontier;
use super::space::Space;
use super::stack::Stack;
use super::triangles;
use crate::arena::{Entry, FAN, Kind, Leaf, Link, Node, OPAQUE, Owner};

/// What to return to on leaving an object.
struct Outside {
    space: Space,
    owner: Owner,
    floor: usize,
}

pub struct Walker {
    space: Space,
    stack: Stack,
    /// What it visits next.
    pub link: Link,
    /// The triangles of that leaf that passed the filter.
    candidates: u32,
    after: Cursor,
    kind: u32,
    /// The path so far; [`WORLD`] at the top.
    owner: Owner,
    /// The ray is in an object's space, but has yet to pass another entry before it tests anything.
    passing_through: bool,
    /// Its ray's place among all.
    pub index: usize,
    pub hit: Hit,
    outside: Vec<Outside>,
}

const WORLD: Owner = Owner { root: NONE, object: NONE, instance: 0, flags: !0 };

impl Walker {
    pub fn new() -> Self {
        let mut stack = Stack::default();
        stack.reserve();
        Self {
            space: Space::default(),
            stack,
            link: Link(0),
            candidates: 0,
            after: Hit::MISS.at,
            kind: 0,
            owner: WORLD,
            passing_through: false,
            index: 0,
            hit: Hit::MISS,
            outside: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn start(&mut self, index: usize, ray: &Ray) {
        (self.space.origin, self.space.direction) =
            (ray.origin.to_array(), ray.direction.to_array());
        self.space.prepare();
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
                let Space { slope, near_bias, far_bias, near_rows, .. } = &self.space;
                let row = 2 * axis + usize::from(near_rows[axis] & 1);
                let (slope, origin) = (F::from(slope[axis]), F::from(node.origin[axis]));
                let step = slope * node.step[axis];
                let first = F::from_int(F::Uint::widen_u8(&node.sides[row][at..]));
                let last = F::from_int(F::Uint::widen_u8(&node.sides[row ^ 1][at..]));
                near = first.mul_add(step, origin.mul_add(slope, near_bias[axis])).max(near);
                far = last.mul_add(step, origin.mul_add(slope, far_bias[axis])).min(far);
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
                let Space { slope, near_bias, far_bias, near_rows, .. } = &self.space;
                let row = 2 * axis + usize::from(near_rows[axis] & 1);
                let (first, last) = (&frontier.sides[row][at..], &frontier.sides[row ^ 1][at..]);
                near = F::load(first).mul_add(slope[axis], near_bias[axis]).max(near);
                far = F::load(last).mul_add(slope[axis], far_bias[axis]).min(far);
            }
            let met = near.le(far) & F::Mask::first(frontier.len - at);
            self.stack.push::<F>(near.to_bits(), F::Uint::load(&frontier.links[at..]), met);
        }
    }

    #[inline(always)]
    fn owner_of<'a>(&'a self, leaf: &'a Leaf) -> &'a Owner {
        select_unpredictable(self.owner.root == NONE, &leaf.owner, &self.owner)
    }

    /// Filters a leaf's triangles, and returns whether any is left to confirm.
    #[inline(always)]
    pub fn visit_leaf<F: Real>(&mut self, leaf: &Leaf) -> bool {
        let owner = self.owner_of(leaf);
        let slot = self.after.primitive.wrapping_sub(leaf.first_primitive).min(FAN as u32);
        let behind = u32::from(owner.instance == self.after.instance) << slot;
        let seen = select_unpredictable(owner.flags & self.kind != 0, !behind, 0);
        self.candidates = triangles::candidates::<F>(leaf, &self.space, self.hit.at.t) & seen;
        self.candidates != 0
    }

    #[inline(always)]
    pub fn confirm(&mut self, leaf: &Leaf) {
        let owner = *self.owner_of(leaf);
        while self.candidates != 0 {
            let slot = self.candidates.trailing_zeros();
            self.candidates &= self.candidates - 1;
            if let Some((t, uv)) = triangles::crossing(leaf, slot as usize, &self.space) {
                self.offer(t, uv, leaf.first_primitive + slot, &owner);
            }
        }
    }

    #[inline(always)]
    pub fn visit_quadric(&mut self, quadric: &Quadric) {
        let owner = self.owner;
        let crossings = quadric.intersect(self.space.origin.into(), self.space.direction.into());
        for crossing in crossings.into_iter().flatten() {
            self.offer(crossing.t, crossing.uv, 0, &owner);
        }
    }

    /// Keeps a hit that lies after the cursor and before the best so far.
    #[inline(always)]
    fn offer(&mut self, t: f32, uv: Vec2, primitive: u32, owner: &Owner) {
        let at = Cursor { t, instance: owner.instance, primitive };
        if !(t > 0.0 && order(at).wrapping_sub(order(self.after) + 1) < self.room()) {
            return;
        }
        self.hit = Hit { at, uv, root: owner.root, object: owner.object, ..self.hit };
        // Nothing can follow an opaque hit on a shadow ray: leave it no room, and nothing to visit.
        let blocked = (self.kind == SHADOW) & (owner.flags & OPAQUE != 0);
        self.hit.at.t = select_unpredictable(blocked, 0.0, t);
    }

    /// How many places in the order of hits lie between the cursor and the best hit.
    #[inline(always)]
    fn room(&self) -> u128 {
        order(self.hit.at).saturating_sub(order(self.after) + 1)
    }

    /// Whether the ray sees what lies behind an entry.
    #[inline(always)]
    pub fn sees(&self, entry: &Entry) -> bool {
        entry.flags & self.kind != 0
    }

    /// Maps the ray into an object's space.
    #[inline(always)]
    pub fn enter(&mut self, entry: &Entry) {
        if !self.passing_through {
            let Self { space, owner, .. } = *self;
            self.outside.push(Outside { space, owner, floor: self.stack.floor });
            self.stack.floor = self.stack.len;
        }
        self.space.origin = entry.to_object.point(self.space.origin.into()).to_array();
        self.space.direction = entry.to_object.vector(self.space.direction.into()).to_array();
        self.owner = Owner {
            root: select_unpredictable(self.owner.root == NONE, entry.object, self.owner.root),
            object: entry.object,
            instance: self.owner.instance + entry.first_instance,
            flags: self.owner.flags & entry.flags,
        };
        self.link = entry.target;
        self.passing_through = entry.target.kind() == Kind::Entry;
        if !self.passing_through {
            self.space.prepare();
        }
    }

    /// Turns back from an entry.
    #[inline(always)]
    pub fn decline(&mut self) {
        self.passing_through = false;
    }

    /// Chooses what to visit next, and returns whether it found anything.
    #[inline(always)]
    pub fn pop<F: Real>(&mut self) -> bool {
        let found;
        (self.link, found) = self.stack.pop::<F>(self.hit.at.t);
        found & (self.hit.at.t > 0.0)
    }

    /// After a pop that found nothing, leaves the objects that are done with. Returns whether
    /// anything is left to pop.
    #[inline(always)]
    pub fn unwind(&mut self) -> bool {
        if self.hit.at.t == 0.0 {
            self.outside.clear();
            (self.stack.len, self.stack.floor, self.owner) = (0, 0, WORLD);
        }
        while self.stack.len == self.stack.floor {
            let Some(outside) = self.outside.pop() else { return false };
            (self.space, self.owner, self.stack.floor) =
                (outside.space, outside.owner, outside.floor);
        }
        true
    }
}

/// A hit's place in the total order. Distances are not negative, so their bits order as they do.
#[inline(always)]
fn order(at: Cursor) -> u128 {
    u128::from(at.t.to_bits()) << 64 | u128::from(at.instance) << 32 | u128::from(at.primitive)
}
