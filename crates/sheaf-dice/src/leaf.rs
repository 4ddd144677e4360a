//! The units of dicing. A face is one root or several; a root is a quadtree; and each leaf of that
//! is diced evenly.

use sheaf_scene::Rules;

use crate::SIDE;
use crate::patch::{Cover, Patch};

/// The most times that a root's side is halved.
pub const LEVELS: u8 = 24;
/// A root's side. The spare bits let a sector's places be named along its face's edges, and leave
/// room between vertices.
pub const ONE: u32 = 4 << LEVELS;
/// Segments along a side of a tile.
pub const TILE: u32 = SIDE as u32 - 1;

/// A point in a root's parameters.
pub type Place = [u32; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Quad,
    /// It has the lower half of its square.
    Triangle,
    /// The quad at one corner of a face: Ptex's sub-face.
    Sector,
}

#[derive(Clone, Copy, Debug)]
pub struct Root {
    /// The corner of the cage at its origin.
    pub corner: u32,
    pub kind: Kind,
}

impl Root {
    pub fn cover(self) -> Cover {
        if self.kind == Kind::Triangle { Cover::Lower } else { Cover::All }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    corner: u32,
    kind: Kind,
    pub origin: Place,
    /// How often its root was split.
    pub depth: u8,
    /// It has `2^levels` segments along each axis. In a triangle, they are equal.
    pub levels: [u8; 2],
}

impl Leaf {
    pub fn whole(Root { corner, kind }: Root) -> Self {
        Self { corner, kind, origin: [0; 2], depth: 0, levels: [0; 2] }
    }

    pub fn root(&self) -> Root {
        Root { corner: self.corner, kind: self.kind }
    }

    pub fn size(&self) -> u32 {
        ONE >> self.depth
    }

    pub fn quarter(&self, sides: [u32; 2]) -> Self {
        let origin = [0, 1].map(|axis| self.origin[axis] + sides[axis] * self.size() / 2);
        Self { origin, depth: self.depth + 1, ..*self }
    }

    pub fn cover(&self) -> Cover {
        if self.origin[0] == self.origin[1] { self.root().cover() } else { Cover::All }
    }

    pub fn segments(&self) -> [u32; 2] {
        self.levels.map(|level| 1 << level)
    }

    /// The length of a segment, as a power of two.
    fn step(&self, axis: usize) -> u8 {
        ONE.ilog2() as u8 - self.depth - self.levels[axis]
    }

    pub fn place(&self, vertex: [u32; 2]) -> Place {
        [0, 1].map(|axis| self.origin[axis] + (vertex[axis] << self.step(axis)))
    }

    /// The vertex nearest to `place`. Ties go away from the middle, so that corners do not fold.
    pub fn nearest(&self, place: Place) -> [u32; 2] {
        [0, 1].map(|axis| {
            let (along, step) = (place[axis] - self.origin[axis], self.step(axis));
            (along + (1 << (step - 1)) - u32::from(2 * along <= self.size())) >> step
        })
    }

    pub fn has_vertex(&self, place: Place) -> bool {
        place.iter().enumerate().all(|(axis, at)| at.trailing_zeros() >= self.step(axis).into())
    }

    pub fn fills_tiles(&self) -> bool {
        self.segments().iter().all(|&segments| segments >= TILE)
    }

    /// The most triangles that it gives.
    pub fn triangles(&self, may_tile: bool) -> u32 {
        let [wide, high] = self.segments();
        match self.cover() {
            Cover::All => 2 * wide * high,
            _ if may_tile && self.fills_tiles() => wide * (high + TILE),
            _ => wide * high,
        }
    }

    /// All that it is, for a digest.
    pub fn words(&self) -> [u32; 4] {
        let rest = [self.kind as u8, self.depth, self.levels[0], self.levels[1]];
        [self.corner, self.origin[0], self.origin[1], u32::from_le_bytes(rest)]
    }

    /// Hands over the parts of `patch` that lie in it. `patch` has been split `depth` times.
    pub fn narrow(&self, patch: &Patch, depth: u8, rules: Rules, visit: &mut impl FnMut(&Patch)) {
        if depth == self.depth {
            return visit(patch);
        }
        let own = self.origin.map(|at| u32::from(at & (ONE >> (depth + 1)) != 0));
        let descend = |_, patch: &Patch| self.narrow(patch, depth + 1, rules, visit);
        patch.split(rules, |sides| sides == own, descend);
    }
}
