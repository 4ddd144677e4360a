//! Writes what only shading reads: normals, texture coordinates and primvars.

use bytemuck::cast_slice;
use glam::Vec3A;
use sheaf_dice::{Lattice, SIDE};
use sheaf_trace::attributes::{Attribute, HALVED, blend};
use sheaf_trace::normals::{pack_normal, pack_short};
use sheaf_trace::tile::{SHORT_NORMALS, Tile};

const _: () = assert!(SIDE == sheaf_trace::tile::SIDE);

/// Texture coordinates and primvars that are not finite count as zero.
pub fn finite<const N: usize>(value: [f32; N]) -> [f32; N] {
    if value.iter().all(|part| part.is_finite()) { value } else { [0.0; N] }
}

/// Appends a tile's values of an `attribute` to `bytes`, on the coarsest lattice that gives them all to within
/// `tolerance`, and notes that in the tile. Attributes must come in order.
pub fn append(
    attribute: Attribute,
    lattice: &Lattice,
    tolerance: f32,
    tile: &mut Tile,
    bytes: &mut Vec<u8>,
) {
    let at = |[column, row]: [usize; 2]| Vec3A::from(lattice[row * SIDE + column]);
    let suffices = |&halvings: &usize| {
        (0..SIDE * SIDE).map(|number| [number % SIDE, number / SIDE]).all(|vertex| {
            let cell = vertex.map(|place| place.min(SIDE - 2) >> halvings);
            let around = [[0, 0], [1, 0], [0, 1], [1, 1]]
                .map(|[x, y]| at([(cell[0] + x) << halvings, (cell[1] + y) << halvings]));
            // Where the value is absent, it is so all over.
            let error = (blend(around, cell, halvings, vertex) - at(vertex)).length_squared();
            error <= tolerance * tolerance || at(vertex).is_nan()
        })
    };
    let number = attribute.number();
    let halvings = (1..4).rev().filter(|_| number < HALVED).find(suffices).unwrap_or(0);
    if halvings > 0 {
        tile.halvings[number / 16] |= (halvings as u32) << (number % 16 * 2);
    }
    for row in lattice.chunks(SIDE).step_by(1 << halvings) {
        for &value in row.iter().step_by(1 << halvings) {
            match attribute {
                Attribute::Normals(_) if tile.has & SHORT_NORMALS != 0 => {
                    bytes.extend(pack_short(value))
                }
                Attribute::Normals(_) => bytes.extend_from_slice(cast_slice(&pack_normal(value))),
                Attribute::Uvs => bytes.extend_from_slice(cast_slice(&value[..2])),
                Attribute::Primvar(_) => bytes.extend_from_slice(cast_slice(&value)),
            }
        }
    }
}
