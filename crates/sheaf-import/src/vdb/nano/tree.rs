//! A NanoVDB grid: the structures of `NanoVDB.h` as they lie in memory, linked by offsets.
//!
//! Invariant: every node lies within its grid, and all together are no larger than the grid, so
//! offsets that lead to one node many times cannot make a small file slow.

use std::ops::Range;

use glam::{DAffine3, DMat3};
use sheaf_scene::LEAF_VOXELS;

use crate::vdb::bytes::{Bytes, Fault, field, is_on};
use crate::vdb::outline::{Level, Outline, ROOT_SIDE, Root, invertible};
use crate::vdb::value::{Scalar, Type};
use crate::vdb::{Class, Loaded};

/// The bytes of `GridData` and of `TreeData`, which follows it.
pub const GRID_HEADER: usize = TREE + 64;
// Places in those.
const GRID_VERSION: usize = 16;
const MATRIX: usize = 384;
const TRANSLATION: usize = 528;
const GRID_CLASS: usize = 632;
pub const GRID_TYPE: usize = 636;
const TREE: usize = 672;
const ROOT_OFFSET: usize = TREE + 24;
pub const NODE_COUNTS: usize = TREE + 32;

/// Nodes, their tables and the root's entries start at multiples of this.
const ALIGNMENT: usize = 32;
/// The bytes of a leaf's box, flags and mask.
const LEAF_HEADER: usize = 80;
/// Where a leaf has its flags.
const LEAF_FLAGS: u64 = 15;

/// How a type of grid is laid out.
#[derive(Clone, Copy)]
pub struct Layout {
    kind: u32,
    pub value: Type,
    leaves: Leaves,
}

#[derive(Clone, Copy)]
enum Leaves {
    Plain,
    /// Each voxel is a code of so many bits, for a step up from the leaf's least value.
    Quantised(usize),
    /// The same, where each leaf has its own number of bits.
    Variable,
}

/// What messages call a `GridType` that has no layout here.
pub fn name_of_type(kind: u32) -> String {
    match kind {
        8 => "mask".into(),
        10 | 23 => "points or indices".into(),
        11 => "bool".into(),
        19..=22 => "indices".into(),
        _ => format!("NanoVDB type {kind}"),
    }
}

impl Layout {
    /// That of a `GridType`.
    pub fn of(kind: u32) -> Option<Self> {
        let (scalar, channels, leaves) = match kind {
            1 => (Scalar::Float, 1, Leaves::Plain),
            2 => (Scalar::Double, 1, Leaves::Plain),
            4 => (Scalar::Int32, 1, Leaves::Plain),
            5 => (Scalar::Int64, 1, Leaves::Plain),
            6 => (Scalar::Float, 3, Leaves::Plain),
            7 => (Scalar::Double, 3, Leaves::Plain),
            13..=15 => (Scalar::Float, 1, Leaves::Quantised(4 << (kind - 13))),
            16 => (Scalar::Float, 1, Leaves::Variable),
            _ => return None,
        };
        Some(Self { kind, value: Type { scalar, channels }, leaves })
    }

    /// Reads the grid in `span`.
    pub fn load(self, mut bytes: Bytes, span: Range<u64>) -> Result<Loaded, Fault> {
        let mut header = [0; GRID_HEADER];
        bytes.seek(span.start)?;
        bytes.fill(&mut header)?;
        if !header.starts_with(super::MAGIC) || field::<u32>(&header, GRID_TYPE) != self.kind {
            return Err("it is not what the file describes".into());
        }
        super::check_version(field(&header, GRID_VERSION))?;
        let matrix = DMat3::from_cols_array(&field(&header, MATRIX)).transpose();
        let translation = field::<[f64; 3]>(&header, TRANSLATION).into();
        let transform = invertible(DAffine3::from_mat3_translation(matrix, translation))?;
        let class = match field::<u32>(&header, GRID_CLASS) {
            1 => Class::LevelSet,
            3 => Class::Staggered,
            _ => Class::Plain,
        };
        let root = (span.start + TREE as u64).wrapping_add(field(&header, ROOT_OFFSET));
        let (outline, unclaimed) =
            (Outline::new(self.value.channels, [0.0; 3]), span.end - span.start);
        let mut walk = Walk { layout: self, bytes, span, unclaimed, outline, places: Vec::new() };
        walk.root(root)?;
        let (Walk { bytes, outline, places, .. }, mut leaf) = (walk, Vec::new());
        let decode = Box::new(move |bytes: &mut Bytes, out: &mut [f32]| {
            let bits = self.code_bits(bytes, bytes.at())?;
            bytes.read(self.leaf_size(bits) as u64, &mut leaf)?;
            self.decode(&leaf, bits, out);
            Ok(())
        });
        Ok(Loaded { transform, class, outline, places, bytes, decode })
    }

    /// Where a node's table starts, if its minimum, maximum, mean and deviation start at `start`.
    fn after_statistics(self, start: usize) -> usize {
        (start + 2 * self.value.size() + 2 * self.value.scalar.size()).next_multiple_of(ALIGNMENT)
    }

    /// The bits of each code in the leaf at `leaf`, if it has codes. `bytes` stay or move there.
    fn code_bits(self, bytes: &mut Bytes, leaf: u64) -> Result<Option<usize>, Fault> {
        match self.leaves {
            Leaves::Plain => Ok(None),
            Leaves::Quantised(bits) => Ok(Some(bits)),
            Leaves::Variable => {
                bytes.seek(leaf.saturating_add(LEAF_FLAGS))?;
                let bits = 1 << (bytes.number::<u8>()? >> 5);
                bytes.seek(leaf)?;
                if bits > 16 { Err("a node is damaged".into()) } else { Ok(Some(bits)) }
            }
        }
    }

    fn leaf_size(self, code_bits: Option<usize>) -> usize {
        let bits = code_bits.unwrap_or(8 * self.value.size());
        self.after_statistics(LEAF_HEADER) + bits * LEAF_VOXELS / 8
    }

    fn decode(self, leaf: &[u8], code_bits: Option<usize>, out: &mut [f32]) {
        let values = &leaf[self.after_statistics(LEAF_HEADER)..];
        if let Some(bits) = code_bits {
            let [least, step]: [f32; 2] = field(leaf, LEAF_HEADER);
            for (index, slot) in out.iter_mut().enumerate() {
                let word: u32 = field(values, index * bits / 32 * 4);
                *slot = (word >> (index * bits % 32) & ((1 << bits) - 1)) as f32 * step + least;
            }
            return;
        }
        for (channel, plane) in out.chunks_exact_mut(LEAF_VOXELS).enumerate() {
            plane.iter_mut().zip(self.value.channel(values, channel)).for_each(|(to, x)| *to = x);
        }
    }
}

/// A pass through the nodes of a grid.
struct Walk {
    layout: Layout,
    bytes: Bytes,
    span: Range<u64>,
    /// The grid's bytes, less those of the nodes that have been met.
    unclaimed: u64,
    outline: Outline,
    places: Vec<u64>,
}

impl Walk {
    fn claim(&mut self, at: u64, size: usize) -> Result<(), Fault> {
        if at < self.span.start || at.saturating_add(size as u64) > self.span.end {
            return Err("a node lies outside it".into());
        }
        self.unclaimed = self.unclaimed.checked_sub(size as u64).ok_or("its nodes overlap")?;
        Ok(())
    }

    fn read(&mut self, at: u64, size: usize) -> Result<Vec<u8>, Fault> {
        let mut node = Vec::new();
        self.claim(at, size)?;
        self.bytes.seek(at)?;
        self.bytes.read(size as u64, &mut node).map(|()| node)
    }

    /// The root has a box, a count, the background and statistics. Each of its entries has a key,
    /// the offset of a child or 0, a state and a value.
    fn root(&mut self, at: u64) -> Result<(), Fault> {
        let value = self.layout.value;
        let [background, tile] = [28, 20].map(|at: usize| at.next_multiple_of(value.scalar.size()));
        let header = self.read(at, self.layout.after_statistics(background + value.size()))?;
        self.outline.background = value.decode(&header[background..]);
        let (size, mut root) = ((tile + value.size()).next_multiple_of(ALIGNMENT), Root::default());
        for index in 0..field::<u32>(&header, 24) as usize {
            let entry = self.read(at + (header.len() + index * size) as u64, size)?;
            let [key, child]: [u64; 2] = field(&entry, 0);
            let origin = [42, 21, 0].map(|shift| ((key >> shift) as i32).wrapping_mul(ROOT_SIDE));
            let origin = root.claim(origin)?;
            match child {
                0 => self.outline.add_tile(origin, ROOT_SIDE, value.decode(&entry[tile..]))?,
                _ => self.node(Level::Upper, at.wrapping_add(child), origin)?,
            }
        }
        Ok(())
    }

    /// A node has a box and flags, masks of active entries and of children, statistics, and a
    /// table of values and offsets.
    fn node(&mut self, level: Level, at: u64, origin: [i32; 3]) -> Result<(), Fault> {
        let (value, mask) = (self.layout.value, level.entries() / 8);
        let table = self.layout.after_statistics(32 + 2 * mask);
        let step = value.size().next_multiple_of(size_of::<u64>());
        let node = self.read(at, table + level.entries() * step)?;
        for (index, entry) in node[table..].chunks_exact(step).enumerate() {
            let (origin, child) =
                (level.entry_origin(origin, index), at.wrapping_add(field(entry, 0)));
            if !is_on(&node[32 + mask..], index) {
                self.outline.add_tile(origin, level.entry_side(), value.decode(entry))?;
            } else if level == Level::Upper {
                self.node(Level::Lower, child, origin)?;
            } else {
                let bits = self.layout.code_bits(&mut self.bytes, child)?;
                self.claim(child, self.layout.leaf_size(bits))?;
                self.outline.add_leaf(origin)?;
                self.places.push(child);
            }
        }
        Ok(())
    }
}
