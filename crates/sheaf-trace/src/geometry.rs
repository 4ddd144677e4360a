//! A world as flat tables.
//!
//! Invariant: a hit is good only while its page stays where it is, unless it has been detached.

use core::ops::Range;
use core::sync::atomic::Ordering::{Acquire, Relaxed};
use core::sync::atomic::{AtomicU8, AtomicU32};

use glam::DAffine3;
use sheaf_kernel::motion::Track;
use sheaf_kernel::ray::{Hit, NONE};
use sheaf_kernel::texture::{MARK, SHRUNK};
use sheaf_math::{Affine, Vec3};

use crate::bundle::Bundle;
use crate::records::{Kind, Leaf, Line, Link, read};
use crate::tile::Tile;

/// In [`Hit::awaits`]: the rest is the number of a part, and not of a page.
pub const PART: u32 = 1 << 31;
/// In place of a root: there is nothing to hit.
pub const EMPTY: u32 = 0;

/// An object: a shape or a group, placed in a group or in the world.
#[repr(C)]
pub struct Placement {
    /// If it moves, as it is at some time.
    pub to_parent: DAffine3,
    /// Its part of [`Geometry::keys`].
    pub track: Track,
    /// Its place in [`Geometry::shapes`].
    pub traceable: u32,
    /// The surfaces before its own, within its parent.
    pub first_instance: u32,
    /// The emitters before its own, within its parent.
    pub first_emitter: u32,
    /// Its own emitters.
    pub emitters: u32,
    /// Its material, if it is a surface.
    pub material: u32,
    /// As [`Facet::flags`](sheaf_kernel::surface::Facet::flags), with [`OPAQUE`](crate::records::OPAQUE) and [`MOVING`](crate::records::MOVING).
    pub flags: u32,
}

/// What a [`Shape`] is made of.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Other objects.
    Group,
    /// One quadric.
    Quadric,
    /// Triangles.
    Mesh,
    /// Curves.
    Curves,
    /// Spheres.
    Particles,
}

/// What an object places.
#[repr(C)]
pub struct Shape {
    /// What it is made of.
    pub form: Form,
    /// The magnitude of its largest coordinate.
    pub reach: f32,
    /// The place in the scene's description of its space's origin.
    pub pivot: Vec3,
    /// Its surfaces, counting every instance.
    pub instances: u32,
    /// A group's part of [`Geometry::placements`]. For the others, their primvars' part of [`Geometry::names`].
    pub members: [u32; 2],
    /// The name of the primvar that its texture coordinates stand for, or [`NONE`].
    pub uv_name: u32,
}

impl Shape {
    #[inline(always)]
    pub(crate) fn members(&self) -> Range<usize> {
        self.members[0] as usize..self.members[1] as usize
    }
}

/// What only shaders ask of an object.
#[repr(C)]
pub struct Label {
    /// A hash of its name, and of its place among those with that name.
    pub seed: u32,
    /// Its part of [`Geometry::primvars`].
    pub primvars: [u32; 2],
}

/// A primvar that is the same all over an object.
#[repr(C)]
pub struct Primvar {
    /// The number of its name.
    pub name: u32,
    /// Its value.
    pub value: Vec3,
}

/// Everything that rays can hit.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Geometry<'a> {
    /// The memory that records lie in.
    pub lines: &'a [Line],
    /// Each page's first line, plus [`SHRUNK`]; or 0 if it is absent.
    pub places: &'a [AtomicU32],
    /// For each page, what is raised when it is read.
    pub marks: &'a [AtomicU8],
    /// The link into each part, or [`EMPTY`]; or [`NONE`] until it has been expanded.
    pub roots: &'a [AtomicU32],
    /// The shapes and the groups.
    pub shapes: &'a [Shape],
    /// Each group's members.
    pub placements: &'a [Placement],
    /// The transforms of what moves.
    pub keys: &'a [Affine],
    /// The numbers of the names of the shapes' primvars.
    pub names: &'a [u32],
    /// One for each placement, or none if no shader could read them.
    pub labels: &'a [Label],
    /// The primvars of those.
    pub primvars: &'a [Primvar],
    /// The link into the world, or [`EMPTY`].
    pub root: u32,
    /// What a device [adds](Self::local) to the host's links.
    pub shift: u32,
    /// The point that rays are relative to.
    pub anchor: Vec3,
    /// Whether anything moves.
    pub moves: bool,
}

sheaf_kernel::view!(Geometry {
    lines, places, marks, roots, shapes, placements, keys, names, labels, primvars;
    root, shift, anchor, moves
});

impl Geometry<'_> {
    /// Where this device keeps the record, outside any page that moves, at the host's `link`.
    #[inline(always)]
    pub fn local(&self, link: Link) -> Link {
        Link(link.0.wrapping_add(self.shift))
    }

    /// Whether what a hit `awaits` is there.
    #[inline(always)]
    pub fn has(&self, awaits: u32) -> bool {
        match awaits {
            PART.. => self.roots[(awaits - PART) as usize].load(Acquire) != NONE,
            page => self.places[page as usize].load(Acquire) != 0,
        }
    }

    #[inline(always)]
    pub(crate) fn shape(&self, placement: &Placement) -> &Shape {
        &self.shapes[placement.traceable as usize]
    }

    /// Makes a hit name its leaf by page, so that it stays good when that is moved or dropped.
    #[inline]
    pub fn detach(&self, hit: &mut Hit) {
        let link = Link(hit.leaf);
        let (page, line) = match link.kind() {
            _ if hit.page != NONE || hit.missed() => return,
            Kind::Leaf => {
                let leaf: &Leaf = read(self.lines, link);
                (leaf.page, usize::from(leaf.line))
            }
            Kind::Block => {
                let (tile, block) = Tile::at(self.lines, link);
                (tile.page, usize::from(tile.line) + block)
            }
            Kind::Strands => {
                let bundle = Bundle::at(self.lines, link);
                (bundle.heading().page, usize::from(bundle.cell.line))
            }
            _ => return,
        };
        if page != NONE {
            (hit.page, hit.leaf) = (page, Link::new(line, link.kind()).0);
        }
    }

    /// Readies a detached hit to be [fetched](Self::fetch). Returns `false`
    /// if it has to wait for all of [`Hit::page`].
    #[inline]
    pub fn attach(&self, hit: &mut Hit) -> bool {
        if hit.page == NONE {
            return true;
        }
        let place = self.places[hit.page as usize].load(Acquire);
        if place == 0 || place & SHRUNK != 0 {
            return false;
        }
        let mark = &self.marks[hit.page as usize];
        if mark.load(Relaxed) != MARK {
            mark.store(MARK, Relaxed);
        }
        (hit.page, hit.leaf) = (NONE, Link(hit.leaf).moved(place as usize).0);
        true
    }
}
