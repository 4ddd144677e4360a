//! What only shading reads: normals, texture coordinates and primvars, and how pages store them.

use bytemuck::{Pod, Zeroable, cast_slice, pod_read_unaligned};
use glam::Vec3A;

use crate::normals::{Normal, ShortNormal, unpack_normal, unpack_short};
use crate::records::{Kind, Leaf, Line, Link, read};
use crate::tile::{HAS_NORMALS, HAS_UVS, SHORT_NORMALS, SIDE, Tile};

/// Something that varies over a surface.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    /// Those of a pose, or of all times if poses have none of their own.
    Normals(usize),
    /// Texture coordinates.
    Uvs,
    /// By its place among the shape's.
    Primvar(usize),
}

/// The start of a page of leaves. Its places are in bytes from there, and are 0 for what it lacks.
#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Header {
    /// The `u16` numbers of vertices, leaf after leaf.
    pub indices: u32,
    /// A [`Normal`] for each vertex, pose after pose.
    pub normals: u32,
    /// Two `f32` for each vertex.
    pub uvs: u32,
    /// Three for each vertex, primvar after primvar.
    pub primvars: u32,
    /// How many those are.
    pub vertices: u32,
    /// The poses that have normals of their own.
    pub normal_poses: u32,
    /// The rest of its line.
    pub unused: [u32; 10],
}

#[inline(always)]
fn element<T: Pod>(bytes: &[u8], index: usize) -> T {
    pod_read_unaligned(&bytes[index * size_of::<T>()..][..size_of::<T>()])
}

/// One value of an attribute, of those that start at `bytes`.
#[inline(always)]
fn value(attribute: Attribute, bytes: &[u8], index: usize) -> Vec3A {
    match attribute {
        Attribute::Normals(_) => unpack_normal(element(bytes, index)),
        Attribute::Uvs => {
            let [u, v]: [f32; 2] = element(bytes, index);
            Vec3A::new(u, v, 0.0)
        }
        Attribute::Primvar(_) => element::<[f32; 3]>(bytes, index).into(),
    }
}

/// An attribute at the corners of a triangle of the leaf at `link`, if it has that.
#[inline(always)]
pub fn of_leaf(
    lines: &[Line],
    link: Link,
    slot: usize,
    attribute: Attribute,
) -> Option<[Vec3A; 3]> {
    let leaf: &Leaf = read(lines, link);
    if leaf.indices == 0 {
        return None;
    }
    let start = link.line() - usize::from(leaf.line);
    let (header, page): (&Header, &[u8]) =
        (read(lines, Link::new(start, Kind::Leaf)), cast_slice(&lines[start..]));
    let (place, run) = match attribute {
        Attribute::Normals(pose) => {
            (header.normals, if header.normal_poses > 1 { pose } else { 0 })
        }
        Attribute::Uvs => (header.uvs, 0),
        Attribute::Primvar(number) => (header.primvars, number),
    };
    let [a, b, c] = if leaf.indices == 3 * leaf.count {
        [3 * slot, 3 * slot + 1, 3 * slot + 2]
    } else {
        leaf.vertices_of(slot)
    };
    let corner = |entry: usize| {
        let vertex: u16 =
            element(&page[header.indices as usize..], usize::from(leaf.first_index) + entry);
        value(
            attribute,
            &page[place as usize..],
            run * header.vertices as usize + usize::from(vertex),
        )
    };
    (place != 0).then(|| [corner(a), corner(b), corner(c)])
}

/// The attributes of a tile that can say how often their lattices have been halved.
pub const HALVED: usize = 64;

/// Vertices along a side of a lattice that has been halved so many times.
#[inline(always)]
fn side(halvings: usize) -> usize {
    ((SIDE - 1) >> halvings) + 1
}

/// The value at a vertex of a tile, from a lattice that has been halved, within one `cell` of that.
#[inline(always)]
pub fn blend(
    [a, b, c, d]: [Vec3A; 4],
    cell: [usize; 2],
    halvings: usize,
    vertex: [usize; 2],
) -> Vec3A {
    let share = |axis: usize| {
        (vertex[axis] - (cell[axis] << halvings)) as f32 * [1.0, 0.5, 0.25, 0.125][halvings]
    };
    let (near, far) = (a + (b - a) * share(0), c + (d - c) * share(0));
    near + (far - near) * share(1)
}

/// An attribute at the `corners` of a triangle of the tile at `link`, if it has that.
#[inline(always)]
pub fn of_tile(
    lines: &[Line],
    link: Link,
    corners: [[usize; 2]; 3],
    attribute: Attribute,
) -> Option<[Vec3A; 3]> {
    let (tile, block) = Tile::at(lines, link);
    let halvings = |number: usize| {
        tile.halvings.get(number / 16).map_or(0, |bits| (bits >> (number % 16 * 2)) as usize & 3)
    };
    let is_short = tile.has & SHORT_NORMALS != 0;
    let size = |number: usize| match number {
        0 if is_short => size_of::<ShortNormal>(),
        0 => usize::from(tile.has & HAS_NORMALS != 0) * size_of::<Normal>(),
        1 => usize::from(tile.has & HAS_UVS != 0) * size_of::<[f32; 2]>(),
        _ => size_of::<[f32; 3]>(),
    };
    let number = attribute.number();
    if size(number) == 0 {
        return None;
    }
    let before: usize =
        (0..number).map(|earlier| side(halvings(earlier)).pow(2) * size(earlier)).sum();
    let bytes =
        &cast_slice::<_, u8>(&lines[link.line() - block..])[tile.attributes as usize + before..];
    // A triangle's first corner is its quad's.
    let (halvings, [a, b, c]) = (halvings(number), corners);
    let (cell, side) = ([a[0] >> halvings, a[1] >> halvings], side(halvings));
    let first = cell[1] * side + cell[0];
    let at = |offset: usize| match number {
        0 if is_short => unpack_short(element(bytes, first + offset)),
        _ => value(attribute, bytes, first + offset),
    };
    let around = [at(0), at(1), at(side), at(side + 1)];
    Some([
        blend(around, cell, halvings, a),
        blend(around, cell, halvings, b),
        blend(around, cell, halvings, c),
    ])
}

impl Attribute {
    /// Its place among a tile's.
    #[inline(always)]
    pub fn number(self) -> usize {
        match self {
            Self::Normals(_) => 0,
            Self::Uvs => 1,
            Self::Primvar(number) => 2 + number,
        }
    }
}
