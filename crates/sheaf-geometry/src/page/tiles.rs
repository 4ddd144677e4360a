//! Pages of tiles.

use bytemuck::cast_slice;
use glam::{Vec3, Vec3A};
use rayon::prelude::*;
use sheaf_dice::{Lattice, SIDE, Tiles};
use sheaf_scene::{REST_NORMAL, Result};
use sheaf_trace::records::{Kind, Line, Link};
use sheaf_trace::tile::{
    BLOCKS, HAS_NORMALS, HAS_UVS, SHORT_NORMALS, TILE_LINES, TILE_TRIANGLES, Tile,
};

use super::{Attribute, Format, Page, Sink, cut};
use crate::bounds::Bounds;
use crate::bvh::Tree;

/// How far a stored attribute may stray, as a share of its change from one vertex to the next, on a
/// surface that is not displaced and on one that is. The second has a vertex every pixel or two.
const STRAY: [f32; 2] = [1.0 / 256.0, 1.0 / 12.0];
/// How far a normal may stray, in radians, however little it changes; and a normal at rest, which
/// displacement tilts further anyway.
const TILT: [f32; 2] = [5e-4, 1e-2];
/// The bytes of nodes that a tile usually takes.
const NODES: usize = 112;

/// Builds the pages of `tiles`, whose triangles are numbered from 0.
pub fn cut_tiles(tiles: &Tiles, is_displaced: bool, format: &Format, sink: Sink) -> Result<()> {
    if tiles.positions.is_empty() {
        return Ok(());
    }
    let pack = |number| pack(tiles, number, is_displaced, format);
    let packed: Vec<_> = (0..tiles.positions.len()).into_par_iter().map(pack).collect();
    let (tree, order) = Tree::over(
        packed.iter().map(|it| it.blocks.into_iter().fold(Bounds::EMPTY, Bounds::union)),
    );
    let of = |tree: &Tree| order[tree.items.clone()].iter().map(|&number| &packed[number]);
    let weigh =
        |tree: &Tree| of(tree).map(|it| size_of::<Tile>() + NODES + it.attributes.len()).sum();
    let build = |tree: &Tree| {
        let first = tree.items.start;
        let bounds = |block: usize| packed[order[first + block / BLOCKS]].blocks[block % BLOCKS];
        let blocks = tree.grafted(&|at| {
            Tree::balanced((at - first) * BLOCKS..(at - first + 1) * BLOCKS, &bounds)
        });
        let link =
            |block: usize| Link::new(block / BLOCKS * TILE_LINES + block % BLOCKS, Kind::Block);
        let records: Vec<_> = of(tree).map(|it| it.tile).collect();
        let mut page = Page::with_nodes(
            cast_slice(&records).to_vec(),
            (records.len(), 0),
            (&blocks, &[]),
            &link,
        );
        let (front, mut attributes) = (page.bytes().len(), Vec::new());
        let placed: &mut [Tile] =
            bytemuck::cast_slice_mut(&mut page.lines[..records.len() * TILE_LINES]);
        for (at, (tile, packed)) in placed.iter_mut().zip(of(tree)).enumerate() {
            tile.first_primitive = ((first + at) * TILE_TRIANGLES) as u32;
            tile.line = (at * TILE_LINES) as u16;
            tile.attributes =
                (front + attributes.len() - at * TILE_LINES * size_of::<Line>()) as u32;
            attributes.extend_from_slice(&packed.attributes);
        }
        page.cover.triangles = (records.len() * TILE_TRIANGLES) as u32;
        page.finish(&attributes);
        page
    };
    cut((&tree, format.name), &weigh, &build)?.into_iter().try_for_each(sink)
}

struct Packed {
    tile: Tile,
    blocks: [Bounds; BLOCKS],
    attributes: Vec<u8>,
}

fn pack(tiles: &Tiles, number: usize, is_displaced: bool, format: &Format) -> Packed {
    let stray = STRAY[usize::from(is_displaced)];
    let mut tile = Tile::new(|at| (Vec3::from(tiles.positions[number][at]) - format.shift).into());
    let mut attributes = Vec::new();
    let mut append = |attribute: Attribute, lattice: &Lattice, least: f32, tile: &mut Tile| {
        super::attributes::append(
            attribute,
            lattice,
            tolerance(lattice, stray).max(least),
            tile,
            &mut attributes,
        );
    };
    if let Some(normals) = tiles.normals.get(number) {
        tile.has |= if is_displaced { HAS_NORMALS | SHORT_NORMALS } else { HAS_NORMALS };
        append(Attribute::Normals(0), normals, TILT[0], &mut tile);
    }
    if let Some(uvs) = tiles.uvs.get(number) {
        tile.has |= HAS_UVS;
        append(Attribute::Uvs, uvs, 0.0, &mut tile);
    }
    for (place, name) in format.primvars.iter().enumerate() {
        let own = tiles
            .primvars
            .iter()
            .find(|primvar| primvar.0 == *name)
            .and_then(|primvar| primvar.1.get(number));
        let least = if **name == *REST_NORMAL { TILT[1] } else { 0.0 };
        append(
            Attribute::Primvar(place),
            own.unwrap_or(&[[f32::NAN; 3]; SIDE * SIDE]),
            least,
            &mut tile,
        );
    }
    Packed {
        blocks: std::array::from_fn(|block| Bounds::around(tile.vertices(block))),
        tile,
        attributes,
    }
}

/// The `stray` share of a lattice's mean step along its sides, or else its rounding.
fn tolerance(lattice: &Lattice, stray: f32) -> f32 {
    let [a, b, c, d] =
        [0, SIDE - 1, SIDE * (SIDE - 1), SIDE * SIDE - 1].map(|at| Vec3A::from(lattice[at]));
    let step =
        (a.distance(b) + c.distance(d) + a.distance(c) + b.distance(d)) / (4 * (SIDE - 1)) as f32;
    // A channel that never changes, such as a face's number, is not rounded.
    let size = Vec3A::select(a.cmpeq(d) & b.cmpeq(c), Vec3A::ZERO, a.abs()).max_element();
    (step * stray).max(4.0 * f32::EPSILON * size)
}
