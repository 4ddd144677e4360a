//! Writes NanoVDB files for tests.

use super::model::{Model, Out, Slot, Value};
use super::pack::pack;
use crate::vdb::codec::Codec;

const VERSION: u32 = 32 << 21 | 3 << 10;

/// How leaves hold their values.
#[derive(Clone, Copy, Debug)]
pub enum Leaves {
    Floats,
    /// As codes of so many bits, for steps of a quarter.
    Fixed(usize),
    /// The same, in a grid whose leaves each say how many.
    Variable(usize),
}

/// A file of one segment.
pub fn segment(models: &[Model], leaves: Leaves, codec: Option<Codec>) -> Vec<u8> {
    let (mut out, mut grids) = (Out(b"NanoVDB0".to_vec()), Out::default());
    out.put(VERSION);
    out.put([models.len() as u16, codec.map_or(0, |codec| 1 + u16::from(codec == Codec::Blosc))]);
    for model in models {
        let (grid, start, description) = (grid(model, leaves), grids.0.len(), out.0.len());
        let packed = codec.map(|codec| pack(codec, &grid));
        packed.iter().for_each(|packed| grids.put(packed.len() as u64));
        grids.0.extend(packed.as_ref().unwrap_or(&grid));
        out.put([0_u8; 176]);
        out.put_at(description, [grid.len() as u64, (grids.0.len() - start) as u64]);
        out.put_at(description + 32, kind(model, leaves));
        out.put_at(description + 136, [model.name.len() as u32 + 1, model.leaves.len() as u32]);
        out.0.extend(model.name.bytes().chain([0]));
    }
    [out.0, grids.0].concat()
}

/// A grid as it lies in memory.
pub fn grid(model: &Model, leaves: Leaves) -> Vec<u8> {
    let mut out = Out(vec![0; 736]);
    out.put_at(0, *b"NanoVDB1");
    out.put_at(16, VERSION);
    out.0[40..][..model.name.len()].copy_from_slice(model.name.as_bytes());
    out.put_at(384, model.transform.matrix3.transpose().to_cols_array());
    out.put_at(528, model.transform.translation.to_array());
    out.put_at(632, [if model.class == "level set" { 1 } else { 2 }, kind(model, leaves)]);
    out.put_at(696, 64_u64);
    Writer { model, leaves, out: &mut out }.root();
    out.put_at(32, out.0.len() as u64);
    out.0
}

fn kind(model: &Model, leaves: Leaves) -> u32 {
    match leaves {
        Leaves::Floats if model.channels == 3 => 6,
        Leaves::Floats => 1,
        Leaves::Fixed(bits) => 11 + bits.ilog2(),
        Leaves::Variable(_) => 16,
    }
}

struct Writer<'a> {
    model: &'a Model,
    leaves: Leaves,
    out: &'a mut Out,
}

impl Writer<'_> {
    /// Makes room for a node, and gives where it starts.
    fn add(&mut self, size: usize) -> usize {
        self.out.0.resize(self.out.0.len() + size, 0);
        self.out.0.len() - size
    }

    fn value(&mut self, at: usize, value: Value) {
        (0..self.model.channels)
            .for_each(|channel| self.out.put_at(at + 4 * channel, value[channel]));
    }

    fn root(&mut self) {
        let (root, header) = (self.model.root(), if self.model.channels == 3 { 96 } else { 64 });
        let start = self.add(header + 32 * root.len());
        self.out.put_at(start + 24, root.len() as u32);
        self.value(start + 28, self.model.background);
        for (index, (origin, slot)) in root.into_iter().enumerate() {
            let at = start + header + 32 * index;
            self.out
                .put_at(at, origin.iter().fold(0, |key, &x| key << 21 | u64::from(x as u32 >> 12)));
            match slot {
                Slot::Tile(value) => self.value(at + 20, value),
                Slot::Child(origin) => {
                    let child = self.node(origin, 128);
                    self.out.put_at(at + 8, (child - start) as u64);
                }
            }
        }
    }

    fn node(&mut self, origin: [i32; 3], side: i32) -> usize {
        let (slots, step) =
            (self.model.node(origin, side), if self.model.channels == 3 { 16 } else { 8 });
        let start = self.add(32 + slots.len() / 8);
        self.out.mask(slots.iter().map(|slot| matches!(slot, Slot::Child(_))));
        let table = self.add(32 + slots.len() * step) + 32;
        for (index, slot) in slots.into_iter().enumerate() {
            match slot {
                Slot::Tile(value) => self.value(table + index * step, value),
                Slot::Child(origin) => {
                    let child = if side == 8 { self.leaf(origin) } else { self.node(origin, 8) };
                    self.out.put_at(table + index * step, (child - start) as u64);
                }
            }
        }
        start
    }

    fn leaf(&mut self, origin: [i32; 3]) -> usize {
        let (channels, voxels) = (self.model.channels, &self.model.leaves[&origin]);
        let start = self.add(if channels == 3 { 128 } else { 96 });
        let (Leaves::Fixed(bits) | Leaves::Variable(bits)) = self.leaves else {
            voxels.iter().flat_map(|voxel| &voxel.0[..channels]).for_each(|&x| self.out.put(x));
            return start;
        };
        let least = voxels.iter().map(|voxel| voxel.0[0]).fold(f32::MAX, f32::min);
        self.out.put_at(start + 15, (bits.ilog2() as u8) << 5);
        self.out.put_at(start + 80, [least, 0.25]);
        let codes = voxels.iter().map(|voxel| ((voxel.0[0] - least) * 4.0) as u32);
        self.out.mask(codes.flat_map(|code| (0..bits).map(move |bit| code >> bit & 1 == 1)));
        start
    }
}
