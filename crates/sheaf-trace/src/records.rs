//! The records that traversal reads.
//!
//! Invariant: records start on cache lines, and a node names its children relative to itself, so a
//! page can be copied anywhere.

use core::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable, cast_slice};
use sheaf_kernel::motion::{Track, between, locate};
use sheaf_kernel::quadric::Quadric;
use sheaf_kernel::ray::NONE;
use sheaf_math::{Affine, Real, Uint, Vec3};

/// Children of a node; triangles, and vertices, of a leaf.
pub const FAN: usize = 16;

/// Boxes and ray origins are each widened by this much of their largest coordinate. That covers the
/// rounding of the box test and of the triangle test, so no box hides a hit.
pub const PADDING: f32 = 8.0 * f32::EPSILON;

/// In `flags`, beside the kinds of ray that see an object: it stops a shadow ray outright.
pub const OPAQUE: u32 = 1 << 8;
/// In the `flags` of a placement and its entries: its transform changes with time.
pub const MOVING: u32 = 1 << 9;

/// A cache line.
#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Line([u32; 16]);

/// What a [`Link`] leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A [`Node`].
    Node,
    /// A [`Leaf`].
    Leaf,
    /// An [`Entry`].
    Entry,
    /// A [`Quadric`].
    Quadric,
    /// Sixteen triangles of a [`Tile`](crate::tile::Tile).
    Block,
    /// A [`Node`] whose children lie in a page, which may be absent.
    Gate,
    /// A [`Stub`].
    Stub,
    /// A [`Cell`](crate::bundle::Cell) of curves or particles.
    Strands,
}

/// How many kinds there are.
pub const KINDS: usize = 8;

/// A record's line, and in the three low bits its kind.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Link(pub u32);

impl Link {
    /// The link to a record of this `kind`.
    pub fn new(line: usize, kind: Kind) -> Self {
        Self((line as u32) << 3 | kind as u32)
    }

    /// Where its record starts.
    #[inline(always)]
    pub fn line(self) -> usize {
        (self.0 >> 3) as usize
    }

    /// What that is.
    #[inline(always)]
    pub fn kind(self) -> Kind {
        match self.0 & 7 {
            0 => Kind::Node,
            1 => Kind::Leaf,
            2 => Kind::Entry,
            3 => Kind::Quadric,
            4 => Kind::Block,
            5 => Kind::Gate,
            6 => Kind::Stub,
            _ => Kind::Strands,
        }
    }

    /// The link to the same record once its page starts at `line`.
    #[inline(always)]
    pub fn moved(self, line: usize) -> Self {
        Self(self.0 + ((line as u32) << 3))
    }
}

/// Up to sixteen boxes, on a grid of 255 steps along each axis.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Boxes {
    /// For each axis, the low sides and then the high sides.
    pub sides: [[u8; FAN]; 6],
    /// Where the grid starts.
    pub origin: [f32; 3],
    /// The length of a step along each axis.
    pub step: [f32; 3],
}

impl Boxes {
    /// Where one box has the side in this `row` of [`Self::sides`].
    #[inline(always)]
    pub fn side(&self, row: usize, slot: usize) -> f32 {
        f32::from(self.sides[row][slot]).mul_add(self.step[row / 2], self.origin[row / 2])
    }

    /// The same for all sides of all boxes.
    #[inline(always)]
    pub fn decoded<F: Real>(&self) -> [[f32; FAN]; 6] {
        let mut sides = [[0.0; FAN]; 6];
        for (row, places) in sides.iter_mut().enumerate() {
            for at in (0..FAN).step_by(F::WIDTH) {
                let steps = F::from_int(F::Uint::widen_u8(&self.sides[row][at..]));
                steps.mul_add(self.step[row / 2], self.origin[row / 2]).store(&mut places[at..]);
            }
        }
        sides
    }
}

/// Up to sixteen subtrees.
#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Node {
    /// Those of its children.
    pub boxes: Boxes,
    /// A bit for each child.
    pub occupied: u16,
    /// Unless it is zero, `boxes` hold at time 0, and those of time 1 follow the node.
    pub moves: u16,
    /// In a gate, the page of its children.
    pub page: u32,
    /// What to add to this node's link to get each child's; in a gate, their links within the page.
    pub children: [u32; FAN],
}

/// The boxes at time 1 of the moving node at `link`.
#[inline(always)]
pub fn later_boxes(lines: &[Line], link: Link) -> &Boxes {
    read(lines, link.moved(lines_of::<Node>()))
}

/// What stands for a part of a shape that had not been expanded when the levels above it were built.
#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Stub {
    /// The corners of a box around every box that the part can have.
    pub corners: [[f32; 3]; 2],
    /// Its number.
    pub part: u32,
    /// The rest of its line.
    pub unused: [u32; 9],
}

/// The object that a hit belongs to.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Owner {
    /// The object at the top level that it is in.
    pub root: u32,
    /// The innermost.
    pub object: u32,
    /// Its number among all instances.
    pub instance: u32,
    /// Those that all on the way have.
    pub flags: u32,
}

impl Owner {
    /// Where every path of instances starts.
    pub const WORLD: Self = Self { root: NONE, object: NONE, instance: 0, flags: !0 };

    /// The path, one level further in.
    #[inline(always)]
    pub fn through(&self, entry: &Entry) -> Self {
        Self {
            root: select_unpredictable(self.root == NONE, entry.object, self.root),
            object: entry.object,
            instance: self.instance + entry.first_instance,
            flags: self.flags & entry.flags,
        }
    }

    /// The owner of a leaf that this path has led to, and that names its `own`.
    #[inline(always)]
    pub fn of<'a>(&'a self, own: &'a Self) -> &'a Self {
        select_unpredictable(self.root == NONE, own, self)
    }
}

/// The vertices of a leaf, an axis to a line.
pub type Coordinates = [[f32; FAN]; 3];

/// Up to sixteen triangles over up to sixteen vertices. Sharing vertices makes it small, and lets
/// one vector operation shear them all.
#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Leaf {
    /// Those of its first pose.
    pub coordinates: Coordinates,
    /// Three vertex numbers a triangle, four bits each.
    pub corners: [u16; FAN],
    /// The number of its first triangle. Those of a shape leave no gaps.
    pub first_primitive: u32,
    /// Its page, or [`NONE`] if that is never moved.
    pub page: u32,
    /// Its own line within the page.
    pub line: u16,
    /// Where its entries start in the page's [indices](crate::attributes::Header::indices).
    pub first_index: u16,
    /// How many entries it has there: one for each vertex, or three for each triangle, or none.
    pub indices: u8,
    /// Its triangles.
    pub count: u8,
    /// Its vertices.
    pub vertices: u8,
    /// If the mesh deforms, its poses. The [`Coordinates`] of all but the first follow the leaf.
    pub poses: u8,
    /// Set when the top level links straight into this page, with no [`Entry`] on the way.
    pub owner: Owner,
}

impl Leaf {
    /// Its triangles, with their vertices at `coordinates`.
    #[inline(always)]
    pub fn triangles<'a>(&'a self, coordinates: &'a Coordinates) -> Triangles<'a> {
        let Self { corners, first_primitive, count, owner, .. } = self;
        Triangles {
            coordinates,
            corners,
            first_primitive: *first_primitive,
            occupied: (1 << count) - 1,
            owner,
        }
    }

    /// The numbers of one triangle's vertices.
    #[inline(always)]
    pub fn vertices_of(&self, slot: usize) -> [usize; 3] {
        let corners = usize::from(self.corners[slot % FAN]);
        [corners % FAN, (corners >> 4) % FAN, (corners >> 8) % FAN]
    }
}

/// What a ray is tested against: the triangles of a leaf, or of a block of a tile, at one time.
#[derive(Clone, Copy)]
pub struct Triangles<'a> {
    /// Their vertices.
    pub coordinates: &'a Coordinates,
    /// As [`Leaf::corners`].
    pub corners: &'a [u16; FAN],
    /// The number of the first.
    pub first_primitive: u32,
    /// A bit for each.
    pub occupied: u32,
    /// As [`Leaf::owner`].
    pub owner: &'a Owner,
}

/// The lines that a leaf with this many `poses` takes.
#[inline(always)]
pub fn leaf_lines(poses: usize) -> usize {
    lines_of::<Leaf>() + poses.saturating_sub(1) * lines_of::<Coordinates>()
}

/// One pose of the leaf at `link`.
#[inline(always)]
pub fn pose(lines: &[Line], link: Link, number: usize) -> &Coordinates {
    read(lines, link.moved(if number == 0 { 0 } else { leaf_lines(number) }))
}

/// The vertices at `time` of the deforming leaf at `link`.
#[inline(always)]
pub fn posed<F: Real>(lines: &[Line], link: Link, time: f32) -> Coordinates {
    let (step, share) = locate(u32::from(read::<Leaf>(lines, link).poses), time);
    let (from, to) = (pose(lines, link, step as usize), pose(lines, link, step as usize + 1));
    let mut blend = [[0.0; FAN]; 3];
    for at in (0..FAN).step_by(F::WIDTH) {
        let now = between(vertices::<F>(from, at), vertices(to, at), share.into());
        for (row, values) in blend.iter_mut().zip(now.to_array()) {
            values.store(&mut row[at..]);
        }
    }
    blend
}

#[inline(always)]
fn vertices<F: Real>([x, y, z]: &Coordinates, first: usize) -> Vec3<F> {
    Vec3::new(F::load(&x[first..]), F::load(&y[first..]), F::load(&z[first..]))
}

/// A way into an object, at any place in its BVH.
#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Entry {
    /// If it is [`MOVING`], this holds its [`Self::track`] instead.
    pub to_object: Affine,
    /// Where it leads.
    pub target: Link,
    /// The object.
    pub object: u32,
    /// The instances before this object's, within its group.
    pub first_instance: u32,
    /// The kinds of ray that see it, [`OPAQUE`] and [`MOVING`].
    pub flags: u32,
}

impl Entry {
    /// What a moving entry has in place of a transform.
    pub fn holding(track: Track) -> Affine {
        bytemuck::cast([track; 6])
    }

    /// The keys of its transform to its parent.
    #[inline(always)]
    pub fn track(&self) -> Track {
        bytemuck::cast_ref::<_, [Track; 6]>(&self.to_object)[0]
    }
}

/// A quadric, filling a line.
pub fn quadric_line(quadric: &Quadric) -> Line {
    let mut line = Line::zeroed();
    bytemuck::bytes_of_mut(&mut line)[..size_of::<Quadric>()]
        .copy_from_slice(bytemuck::bytes_of(quadric));
    line
}

/// The record at a link.
#[inline(always)]
pub fn read<T: Pod>(lines: &[Line], link: Link) -> &T {
    let lines = &lines[link.line()..link.line() + lines_of::<T>()];
    bytemuck::from_bytes(&cast_slice(lines)[..size_of::<T>()])
}

/// The lines that a record takes.
pub const fn lines_of<T>() -> usize {
    size_of::<T>().div_ceil(size_of::<Line>())
}
