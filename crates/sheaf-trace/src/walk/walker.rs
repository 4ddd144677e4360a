//! One ray on its way through the world, and the steps that it can take.
//!
//! A ray that meets absent pages goes on through all that is there, and then waits for the nearest.
//! Gates are totally ordered by the distance at which it reaches them, and then by page. When it
//! resumes, it has been through every gate before that one, and carries its best hit.
//!
//! Invariant: a ray whose page is there when it resumes gets further, so it ends however few fit.

use core::hint::select_unpredictable;
use core::sync::atomic::Ordering::{Acquire, Relaxed};

use bytemuck::Zeroable;
use sheaf_kernel::motion::unmapped;
use sheaf_kernel::quadric::Quadric;
use sheaf_kernel::ray::{Cursor, Hit, NONE, Ray, SHADOW};
use sheaf_kernel::texture::{FRONT_MARK, SHRUNK};
use sheaf_math::{Lanes, Mask, Real, Uint, Vec2, Vec3};

use super::space::{Space, shear};
use super::stack::{Room, Stack};
use super::strands::Sight;
use super::triangles::{corners, crossing, straddles};
use crate::records::{
    Boxes, Coordinates, Entry, FAN, Kind, Link, MOVING, Node, OPAQUE, Owner, Stub, Triangles, read,
};
use crate::{EMPTY, Geometry, PART};

/// A place in the order of gates and stubs. At one distance, stubs come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Halt(u64);

impl Halt {
    const FIRST: Self = Self(0);
    const NEVER: Self = Self(u64::MAX);

    /// At the `distance` with these bits, for what [`Hit::awaits`] would call `awaited`.
    #[inline(always)]
    fn new(distance: u32, awaited: u32) -> Self {
        Self(u64::from(distance) << 32 | u64::from(awaited ^ PART))
    }
}

/// What to return to on leaving an object.
#[derive(Clone, Copy, Zeroable)]
pub struct Outside {
    space: Space,
    owner: Owner,
    floor: usize,
}

/// The subtrees at which a packet's rays go their own ways.
#[derive(Default)]
pub struct Frontier {
    /// For each axis, the low sides and then the high sides. The second half is scratch space.
    pub sides: [[f32; 2 * FAN]; 6],
    /// Their links.
    pub links: [u32; 2 * FAN],
    /// How many there are.
    pub len: usize,
}

/// A ray, with its stack in an `S`, and the objects that it is in in an `O`.
pub struct Walker<S, O> {
    /// The ray, in the object that it is in.
    pub space: Space,
    stack: Stack<S>,
    /// What it visits next.
    pub link: Link,
    /// The lanes of that leaf that passed the filter.
    pub(super) candidates: u32,
    /// Its frame, as of the last cell that it has visited.
    pub(super) sight: Sight,
    pub(super) after: Cursor,
    /// Nothing nearer than this is left to find.
    t_min: f32,
    /// It has been through the gates before this.
    passed: Halt,
    /// The first thing that it has found absent.
    awaited: Halt,
    pub(super) kind: u32,
    /// As [`Ray::time`].
    pub time: f32,
    /// The path so far; [`Owner::WORLD`] at the top.
    pub(super) owner: Owner,
    /// Its ray's place among all.
    pub index: usize,
    pub(super) hit: Hit,
    outside: O,
    depth: usize,
}

impl<S: Room<u32>, O: Room<Outside>> Default for Walker<S, O> {
    #[inline(always)]
    fn default() -> Self {
        Self {
            space: Space::zeroed(),
            stack: Stack::new(),
            link: Link(0),
            candidates: 0,
            sight: Sight::along(Vec3::new(0.0, 0.0, 1.0)),
            after: Hit::MISS.at,
            t_min: 0.0,
            passed: Halt::FIRST,
            awaited: Halt::NEVER,
            kind: 0,
            time: 0.0,
            owner: Owner::WORLD,
            index: 0,
            hit: Hit::MISS,
            outside: O::new(),
            depth: 0,
        }
    }
}

impl<S: Room<u32>, O: Room<Outside>> Walker<S, O> {
    /// Whether it has run out of room, so that its outcome means nothing.
    #[inline(always)]
    pub fn has_overflowed(&self) -> bool {
        self.stack.has_overflowed
    }

    /// Takes up a `ray`, which has this `index` and this `space`.
    #[inline(always)]
    pub fn start(&mut self, index: usize, ray: &Ray, space: &Space) {
        (self.space, self.time) = (*space, ray.time);
        (self.index, self.after, self.kind, self.hit) =
            (index, ray.after, ray.kind & sheaf_kernel::ray::SEEN, Hit::MISS);
        self.hit.at.t = Real::max(ray.t_max, 0.0);
        (self.t_min, self.passed, self.awaited) = (ray.after.t, Halt::FIRST, Halt::NEVER);
    }

    /// After [`Self::start`], takes up from where the ray had to wait.
    #[inline(always)]
    pub fn resume(&mut self, hit: &Hit) {
        (self.t_min, self.passed) = (hit.awaits_at, Halt::new(hit.awaits_at.to_bits(), hit.awaits));
        self.hit = Hit { awaits: NONE, awaits_at: 0.0, ..*hit };
    }

    /// Its outcome, once it has nothing left to visit.
    #[inline(always)]
    pub fn outcome(&self) -> Hit {
        let (awaits_at, awaits) =
            (f32::from_bits((self.awaited.0 >> 32) as u32), self.awaited.0 as u32 ^ PART);
        match awaits_at <= self.hit.at.t && self.hit.at.t > 0.0 {
            true => Hit { awaits, awaits_at, ..self.hit },
            false => self.hit,
        }
    }

    /// Pushes the children that the ray meets. If the node's boxes move, `later` has their ends.
    #[inline(always)]
    pub fn visit_node<F: Real>(&mut self, node: &Node, later: Option<&Boxes>) {
        self.push_children::<F>((node, later), self.link, self.t_min);
    }

    /// The same for a gate, unless the ray has been through it before or its page is absent.
    #[inline(always)]
    pub fn visit_gate<F: Real>(&mut self, gate: &Node, later: Option<&Boxes>, world: &Geometry) {
        let (before, place) = (self.stack.len, world.places[gate.page as usize].load(Acquire));
        // Its place in the order must not depend on how far the ray has come.
        self.push_children::<F>(
            (gate, later),
            Link::new((place & !SHRUNK) as usize, Kind::Node),
            self.after.t,
        );
        if self.stack.len == before || self.stack.has_overflowed {
            return;
        }
        let (halt, mark) = (
            Halt::new(self.stack.nearest_above(before), gate.page),
            &world.marks[gate.page as usize],
        );
        if halt < self.passed {
            self.stack.len = before;
        } else if place == 0 {
            (self.stack.len, self.awaited) = (before, self.awaited.min(halt));
        } else if mark.load(Relaxed) == 0 {
            mark.store(FRONT_MARK, Relaxed);
        }
    }

    /// Goes on into a part, if that has been expanded by now.
    #[inline(always)]
    pub fn visit_stub(
        &mut self,
        &Stub { corners: [low, high], part, .. }: &Stub,
        world: &Geometry,
    ) {
        let (mut near, mut far) = (self.after.t, self.hit.at.t);
        for axis in 0..3 {
            let [first, last] = self.space.slab(axis, low[axis], high[axis]);
            // However the ray's distances to the part's gates are rounded, it gets here first.
            let margin = self.space.far_bias[axis] - self.space.near_bias[axis];
            (near, far) = (Real::max(first - margin, near), Real::min(last, far));
        }
        if near <= far {
            match world.roots[part as usize].load(Acquire) {
                NONE => self.awaited = self.awaited.min(Halt::new(near.to_bits(), PART | part)),
                root => {
                    self.stack.reserve();
                    self.stack.push::<f32>(
                        near.to_bits(),
                        world.local(Link(root)).0,
                        root != EMPTY,
                    );
                }
            }
        }
    }

    /// Pushes the children that the ray meets beyond `t_min`, whose links are counted from `base`.
    #[inline(always)]
    fn push_children<F: Real>(
        &mut self,
        (node, later): (&Node, Option<&Boxes>),
        base: Link,
        t_min: f32,
    ) {
        self.stack.reserve();
        let (early, occupied, time) = (&node.boxes, u32::from(node.occupied), self.time);
        for at in (0..FAN).step_by(F::WIDTH) {
            if F::WIDTH < FAN && occupied >> at == 0 {
                break;
            }
            let (mut near, mut far) = (F::from(t_min), F::from(self.hit.at.t));
            for axis in 0..3 {
                let Space { slope, near_bias, far_bias, .. } = &self.space;
                let (slope, row) =
                    (slope[axis], 2 * axis + usize::from(slope[axis].is_sign_negative()));
                let mut ends = [F::zero(); 2];
                for (end, (row, bias)) in
                    ends.iter_mut().zip([(row, near_bias[axis]), (row ^ 1, far_bias[axis])])
                {
                    let first = F::from_int(F::Uint::widen_u8(&early.sides[row][at..]));
                    *end = match later {
                        None => first.mul_add(
                            F::from(slope) * early.step[axis],
                            F::from(early.origin[axis]).mul_add(slope, bias),
                        ),
                        Some(later) => {
                            let origin = Real::lerp(early.origin[axis], later.origin[axis], time);
                            let second = F::from_int(F::Uint::widen_u8(&later.sides[row][at..]));
                            let rest = first.mul_add(
                                early.step[axis] * (1.0 - time) * slope,
                                origin.mul_add(slope, bias),
                            );
                            second.mul_add(later.step[axis] * time * slope, rest)
                        }
                    };
                }
                (near, far) = (ends[0].max(near), ends[1].min(far));
            }
            let met = near.le(far) & F::Mask::from_bits(occupied >> at);
            self.stack.push::<F>(
                near.to_bits(),
                F::Uint::load(&node.children[at..]).plus(base.0),
                met,
            );
        }
    }

    /// Pushes those subtrees of its packet's that the ray meets.
    #[inline(always)]
    pub fn visit_frontier<F: Real>(&mut self, frontier: &Frontier) {
        self.stack.reserve();
        for at in (0..frontier.len).step_by(F::WIDTH) {
            let (mut near, mut far) = (F::from(self.t_min), F::from(self.hit.at.t));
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
    pub fn visit_leaf<F: Real>(&mut self, leaf: Triangles) -> bool {
        let (sheared, mut found) = (self.sheared::<F>(leaf.coordinates), 0);
        for at in (0..FAN).step_by(F::WIDTH) {
            let triangles = corners::<F>(&sheared, F::Uint::widen_u16(&leaf.corners[at..]));
            found |= straddles(&triangles, self.hit.at.t.into()).bits() << at;
        }
        let owner = self.owner.of(leaf.owner);
        let slot = self.after.primitive.wrapping_sub(leaf.first_primitive).min(FAN as u32);
        let left = u32::from(owner.instance == self.after.instance) << slot;
        let seen = select_unpredictable(owner.flags & self.kind != 0, leaf.occupied & !left, 0);
        self.candidates = found & seen;
        self.candidates != 0
    }

    /// Tests those that have passed the filter.
    #[inline(always)]
    pub fn confirm<F: Real>(&mut self, leaf: Triangles) {
        let (owner, sheared) = (*self.owner.of(leaf.owner), self.sheared::<F>(leaf.coordinates));
        let space = Space::<F>::splat(self.space);
        while self.candidates != 0 {
            let at = self.candidates.trailing_zeros() as usize % FAN / F::WIDTH * F::WIDTH;
            let numbers = F::Uint::widen_u16(&leaf.corners[at..]);
            let (plain, sheared) =
                (corners::<F>(leaf.coordinates, numbers), corners(&sheared, numbers));
            let found = crossing(&plain, &sheared, &space);
            for lane in (found.real & F::Mask::from_bits(self.candidates >> at)).lanes() {
                let primitive = leaf.first_primitive + (at + lane) as u32;
                self.offer(found.t.lane(lane), found.uv.lane(lane), primitive, &owner);
            }
            self.candidates &= !0 << (at + F::WIDTH);
        }
    }

    /// Tests a quadric.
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
    pub(super) fn offer(&mut self, t: f32, uv: Vec2, primitive: u32, owner: &Owner) {
        let at = Cursor { t, instance: owner.instance, primitive };
        if !at.is_between(&self.after, &self.hit.at) {
            return;
        }
        self.hit =
            Hit { at, uv, root: owner.root, object: owner.object, leaf: self.link.0, ..Hit::MISS };
        // Nothing can follow an opaque hit on a shadow ray: leave it no room, and nothing to visit.
        let blocked = (self.kind == SHADOW) & (owner.flags & OPAQUE != 0);
        self.hit.at.t = select_unpredictable(blocked, 0.0, t);
    }

    /// Follows entries into an object, and returns the ray's origin and direction there, from which
    /// the caller must set `space`. It turns back from what the ray does not see.
    #[inline(always)]
    pub fn enter<const MOVES: bool>(&mut self, world: &Geometry) -> Option<[Vec3; 2]> {
        let (mut link, mut owner) = (self.link, self.owner);
        let (mut origin, mut direction) = (self.space.origin, self.space.direction);
        while link.kind() == Kind::Entry {
            let entry: &Entry = read(world.lines, link);
            (link, owner) = (world.local(entry.target), owner.through(entry));
            if owner.flags & self.kind == 0 {
                return None;
            }

            [origin, direction] = if !MOVES || entry.flags & MOVING == 0 {
                [entry.to_object.point(origin), entry.to_object.vector(direction)]
            } else {
                let to_parent = entry.track().at(world.keys, self.time);
                let (ray, is_present) = unmapped(&to_parent, origin, direction);
                is_present.then_some(ray)?
            };
        }
        if self.depth == self.outside.as_ref().len() && !self.outside.grow(self.depth + 1) {
            self.stack.has_overflowed = true;
            return None;
        }
        self.outside.as_mut()[self.depth] =
            Outside { space: self.space, owner: self.owner, floor: self.stack.floor };
        self.depth += 1;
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
            self.depth = 0;
            (self.stack.len, self.stack.floor, self.owner) = (0, 0, Owner::WORLD);
        }
        while self.stack.len == self.stack.floor {
            let Some(depth) = self.depth.checked_sub(1) else { return false };
            let outside = &self.outside.as_ref()[depth];
            self.depth = depth;
            (self.space, self.owner, self.stack.floor) =
                (outside.space, outside.owner, outside.floor);
        }
        true
    }
}
