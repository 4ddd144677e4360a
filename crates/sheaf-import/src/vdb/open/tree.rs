//! The tree of an OpenVDB grid: its topology, depth first, and then the values of its leaves.
//!
//! Invariant: reading one finds where every leaf is, and keeps the values of none.

use std::ops::Range;

use sheaf_scene::LEAF_VOXELS;

use super::node::{Nodes, Packing};
use crate::vdb::Decoder;
use crate::vdb::bytes::{Bytes, Fault, count_on, is_on};
use crate::vdb::outline::{Level, Outline, ROOT_SIDE, Root};
use crate::vdb::value::Scalar;

const LEAF_MASK: usize = LEAF_VOXELS / 8;

#[derive(Clone)]
pub struct Tree {
    pub packing: Packing,
    /// Its leaves say only which voxels are active.
    pub is_mask: bool,
    /// The bytes that it is within, from its first.
    pub span: Range<u64>,
}

impl Tree {
    /// Its outline, and where each leaf starts. `bytes` are left at its end.
    pub fn read(&self, bytes: &mut Bytes) -> Result<(Outline, Vec<u64>), Fault> {
        bytes.seek(self.span.start)?;
        check_buffers(bytes.number()?)?;
        let value = self.packing.value;
        let outline = Outline::new(value.channels, value.read(bytes)?);
        let nodes = Nodes::new(self.packing, outline.background);
        let mut walk = Walk { bytes, packing: self.packing, nodes, outline };
        walk.root()?;
        let Walk { mut nodes, outline, .. } = walk;
        let mut places = Vec::with_capacity(outline.leaves.len());
        for _ in &outline.leaves {
            places.push(bytes.at());
            let active = leaf_header(bytes, self.packing)?;
            match value.scalar {
                Scalar::Bool if self.is_mask => {}
                Scalar::Bool => bytes.skip(LEAF_MASK as u64)?,
                _ => nodes.skip(bytes, &active, LEAF_VOXELS)?,
            }
        }
        if bytes.at() > self.span.end {
            return Err("its tree runs past its end".into());
        }
        Ok((outline, places))
    }

    pub fn decoder(&self, background: [f32; 3]) -> Box<Decoder> {
        let (packing, mut nodes) = (self.packing, Nodes::new(self.packing, background));
        Box::new(move |bytes, out| {
            let active = leaf_header(bytes, packing)?;
            if packing.value.scalar != Scalar::Bool {
                return nodes.read(bytes, &active, out);
            }
            let bits: [u8; LEAF_MASK] = bytes.number()?;
            out.iter_mut().enumerate().for_each(|(index, slot)| *slot = is_on(&bits, index).into());
            Ok(())
        })
    }
}

/// Reads up to a leaf's values, and gives the mask of those that are active.
fn leaf_header(bytes: &mut Bytes, packing: Packing) -> Result<[u8; LEAF_MASK], Fault> {
    let (active, is_bool) = (bytes.number()?, packing.value.scalar == Scalar::Bool);
    if is_bool || packing.is_old {
        let _origin: [i32; 3] = bytes.number()?;
    }
    if packing.is_old && !is_bool {
        check_buffers(bytes.number::<u8>()?.into())?;
    }
    Ok(active)
}

fn check_buffers(count: u32) -> Result<(), Fault> {
    if count == 1 { Ok(()) } else { Err(format!("it has {count} buffers, and not one").into()) }
}

/// A pass through a topology.
struct Walk<'a> {
    bytes: &'a mut Bytes,
    packing: Packing,
    nodes: Nodes,
    outline: Outline,
}

impl Walk<'_> {
    fn root(&mut self) -> Result<(), Fault> {
        let ([tiles, children], mut root) = (self.bytes.number::<[u32; 2]>()?, Root::default());
        for _ in 0..tiles {
            let origin = root.claim(self.bytes.number()?)?;
            self.outline.add_tile(origin, ROOT_SIDE, self.packing.value.read(self.bytes)?)?;
            let _is_active: u8 = self.bytes.number()?;
        }
        for _ in 0..children {
            let origin = root.claim(self.bytes.number()?)?;
            self.node(Level::Upper, origin)?;
        }
        // OpenVDB takes the leaves' values in this order, whatever order the root listed.
        let entry = |leaf: &[i32; 3]| leaf.map(|coordinate| coordinate.div_euclid(ROOT_SIDE));
        if !self.outline.leaves.is_sorted_by_key(entry) {
            self.outline.leaves.sort_by_key(entry);
        }
        Ok(())
    }

    fn node(&mut self, level: Level, origin: [i32; 3]) -> Result<(), Fault> {
        let (entries, channels) = (level.entries(), self.outline.channels);
        let mut masks = vec![0; 2 * entries / 8];
        self.bytes.fill(&mut masks)?;
        let (children, active) = masks.split_at(entries / 8);
        // Old files have no values for the entries that are children.
        let count = if self.packing.is_old { entries - count_on(children) } else { entries };
        let mut values = vec![0.0; count * channels];
        self.nodes.read(self.bytes, active, &mut values)?;
        let mut next = 0;
        for index in 0..entries {
            let (origin, is_child) = (level.entry_origin(origin, index), is_on(children, index));
            if !is_child {
                let value =
                    [0, 1, 2].map(|channel| values[channel.min(channels - 1) * count + next]);
                self.outline.add_tile(origin, level.entry_side(), value)?;
            } else if level == Level::Upper {
                self.node(Level::Lower, origin)?;
            } else {
                // The mask is there again with the values.
                self.bytes.skip(LEAF_MASK as u64)?;
                self.outline.add_leaf(origin)?;
            }
            next += usize::from(!(is_child && self.packing.is_old));
        }
        Ok(())
    }
}
