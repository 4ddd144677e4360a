//! Tiles: grids of 8 by 8 quads, whose regularity stands in for indices.
//!
//! Invariant: a tile starts on a multiple of [`TILE_LINES`], so a link to one of its blocks is the
//! tile's line plus the block's number.

use bytemuck::{Pod, Zeroable};
use sheaf_math::{Real, Uint, select};

use crate::records::{Coordinates, FAN, Kind, Line, Link, Owner, Triangles, lines_of, read};

/// Vertices along a side of a tile.
pub const SIDE: usize = 9;
/// The lines that a tile takes.
pub const TILE_LINES: usize = lines_of::<Tile>();
/// A block is 4 by 2 quads: as many triangles as a leaf has, over 15 vertices.
pub const BLOCKS: usize = 8;
/// Triangles in a tile.
pub const TILE_TRIANGLES: usize = BLOCKS * FAN;
/// Vertices in a row of a block.
const ACROSS: usize = 5;
/// Numbers in a row of a tile: each axis in turn, so that a block's lie together.
const ROW: usize = 3 * SIDE;

/// In [`Tile::has`].
pub const HAS_NORMALS: u8 = 1;
/// In [`Tile::has`].
pub const HAS_UVS: u8 = 2;
/// In [`Tile::has`]: its normals are short.
pub const SHORT_NORMALS: u8 = 4;

/// The vertices of each triangle of a block, as [`Leaf::corners`](crate::records::Leaf::corners).
const CORNERS: [u16; FAN] = {
    let (mut corners, mut slot) = ([0; FAN], 0);
    while slot < FAN {
        let a = slot / 8 * ACROSS + slot / 2 % 4;
        let (b, c, d) = (a + 1, a + ACROSS, a + ACROSS + 1);
        corners[slot] =
            if slot % 2 == 0 { a | b << 4 | d << 8 } else { a | d << 4 | c << 8 } as u16;
        slot += 1;
    }
    corners
};

/// A grid of vertices.
#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Tile {
    /// As [`Leaf::owner`](crate::records::Leaf::owner).
    pub owner: Owner,
    /// The number of its first triangle.
    pub first_primitive: u32,
    /// Its page, or `NONE` if that is never moved.
    pub page: u32,
    /// The bytes from its own start to its normals, texture coordinates and primvars.
    pub attributes: u32,
    /// Its own line within the page.
    pub line: u16,
    /// Which attributes it has.
    pub has: u8,
    unused: u8,
    /// For each attribute, two bits: how often its lattice has been halved.
    pub halvings: [u32; 4],
    /// The vertices, and one number more for a vector's idle lane to read.
    rows: [f32; SIDE * ROW + 1],
}

/// The column and row of a block's first vertex. Halving the numbers halves the tile squarely.
#[inline(always)]
fn origin(block: usize) -> [usize; 2] {
    [(block & 2) * 2, (block & 1) * 2 + (block & 4)]
}

impl Tile {
    /// One with these `vertices`, row after row.
    pub fn new(vertices: impl Fn(usize) -> [f32; 3]) -> Self {
        let mut tile = Self::zeroed();
        for at in 0..SIDE * SIDE {
            for (axis, value) in vertices(at).into_iter().enumerate() {
                tile.rows[at / SIDE * ROW + axis * SIDE + at % SIDE] = value;
            }
        }
        tile
    }

    /// The tile that a link to a block leads to, and the block's number.
    #[inline(always)]
    pub fn at(lines: &[Line], link: Link) -> (&Self, usize) {
        (read(lines, Link::new(link.line() & !(TILE_LINES - 1), Kind::Block)), link.line() % BLOCKS)
    }

    /// The first and last of a tile's lines that hold a block's vertices.
    #[inline(always)]
    pub fn lines_of(block: usize) -> [usize; 2] {
        let [column, row] = origin(block);
        let first = core::mem::offset_of!(Self, rows) / 4 + row * ROW + column;
        [first / FAN, (first + 2 * ROW + 2 * SIDE + ACROSS - 1) / FAN]
    }

    /// The position of one vertex.
    #[inline(always)]
    pub fn vertex(&self, [column, row]: [usize; 2]) -> [f32; 3] {
        let at = row * ROW + column;
        [self.rows[at], self.rows[at + SIDE], self.rows[at + 2 * SIDE]]
    }

    /// The column and row of each corner of a triangle.
    #[inline(always)]
    pub fn corners(&self, primitive: u32) -> [[usize; 2]; 3] {
        let number = primitive.wrapping_sub(self.first_primitive) as usize % TILE_TRIANGLES;
        let ([column, row], corners) = (origin(number / FAN), usize::from(CORNERS[number % FAN]));
        [0, 4, 8]
            .map(|shift| corners >> shift & 15)
            .map(|at| [column + at % ACROSS, row + at / ACROSS])
    }

    /// The vertices of a `block`.
    pub fn vertices(&self, block: usize) -> impl Iterator<Item = [f32; 3]> {
        let [column, row] = origin(block);
        (0..3 * ACROSS).map(move |at| self.vertex([column + at % ACROSS, row + at / ACROSS]))
    }

    /// A block's vertices, as a leaf would hold them.
    #[inline(always)]
    pub fn coordinates<F: Real>(&self, block: usize) -> Coordinates {
        let ([column, row], mut coordinates) = (origin(block), [[0.0; FAN]; 3]);
        for (axis, values) in coordinates.iter_mut().enumerate() {
            for at in (0..FAN).step_by(F::WIDTH) {
                // Each row is read from as far before its start as puts it in its own lanes.
                let start = row * ROW + axis * SIDE + column + at;
                let (mut blend, lane) =
                    (F::load(&self.rows[start..][..F::WIDTH]), F::Uint::iota().plus(at as u32));
                for later in 1..3 {
                    let own = F::load(&self.rows[start + later * (ROW - ACROSS)..][..F::WIDTH]);
                    blend = select(lane.below((later * ACROSS) as u32), blend, own);
                }
                blend.store(&mut values[at..]);
            }
        }
        coordinates
    }

    /// A block's triangles, given its [`Self::coordinates`].
    #[inline(always)]
    pub fn triangles<'a>(&'a self, block: usize, coordinates: &'a Coordinates) -> Triangles<'a> {
        let first_primitive = self.first_primitive + (block * FAN) as u32;
        Triangles {
            coordinates,
            corners: &CORNERS,
            first_primitive,
            occupied: (1 << FAN) - 1,
            owner: &self.owner,
        }
    }
}
