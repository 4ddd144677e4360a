//! Where a grid's leaves and tiles are. In both formats, a root lists upper nodes of 32³ entries,
//! which hold lower nodes of 16³ entries, which hold leaves.
//!
//! Invariant: no leaves or tiles overlap, and all are within [`REACH`] of the origin.

use std::collections::HashSet;

use glam::DAffine3;
use sheaf_scene::{GridTile, LEAF_SIDE, limits};

use super::bytes::Fault;

/// Half the range of `i32`, so that a voxel's neighbours have coordinates too.
const REACH: i32 = 1 << 30;
/// The voxels along each side of an entry of the root.
pub const ROOT_SIDE: i32 = 4096;

/// A kind of node between the root and the leaves.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Upper,
    Lower,
}

impl Level {
    /// The bits of an entry's index for each axis.
    fn bits(self) -> usize {
        if self == Self::Upper { 5 } else { 4 }
    }

    pub fn entries(self) -> usize {
        1 << (3 * self.bits())
    }

    /// The voxels along each side of an entry.
    pub fn entry_side(self) -> i32 {
        if self == Self::Upper { 16 * LEAF_SIDE } else { LEAF_SIDE }
    }

    /// The least voxel of entry `index` of the node at `origin`.
    pub fn entry_origin(self, origin: [i32; 3], index: usize) -> [i32; 3] {
        let step = |axis: usize| index >> ((2 - axis) * self.bits()) & ((1 << self.bits()) - 1);
        [0, 1, 2].map(|axis| origin[axis] + step(axis) as i32 * self.entry_side())
    }
}

pub struct Outline {
    pub channels: usize,
    pub background: [f32; 3],
    pub leaves: Vec<[i32; 3]>,
    pub tiles: Vec<GridTile>,
}

impl Outline {
    pub fn new(channels: usize, background: [f32; 3]) -> Self {
        Self { channels, background, leaves: Vec::new(), tiles: Vec::new() }
    }

    pub fn add_leaf(&mut self, origin: [i32; 3]) -> Result<(), Fault> {
        check(origin, self.leaves.len() + 1, limits::GRID_LEAVES / self.channels, "leaves")?;
        self.leaves.push(origin);
        Ok(())
    }

    /// One that has the background's value is left out.
    pub fn add_tile(&mut self, origin: [i32; 3], side: i32, value: [f32; 3]) -> Result<(), Fault> {
        let is_same = |(a, b): (&f32, f32)| *a == b || (a.is_nan() && b.is_nan());
        if !value.iter().zip(self.background).all(is_same) {
            check(origin, self.tiles.len() + 1, limits::GRID_LEAVES, "tiles")?;
            self.tiles.push(GridTile { origin, side, value });
        }
        Ok(())
    }
}

fn check(origin: [i32; 3], count: usize, limit: usize, what: &str) -> Result<(), Fault> {
    if count > limit {
        return Err(format!("it has over {limit} {what}, which is the limit").into());
    }
    if !origin.iter().all(|coordinate| (-REACH..REACH).contains(coordinate)) {
        return Err(format!("it has voxels over {REACH} from its origin, the limit").into());
    }
    Ok(())
}

/// The entries of a root that have been met.
#[derive(Default)]
pub struct Root(HashSet<[i32; 3]>);

impl Root {
    /// Gives `origin` back if an entry can be there.
    pub fn claim(&mut self, origin: [i32; 3]) -> Result<[i32; 3], Fault> {
        if origin.iter().any(|coordinate| coordinate % ROOT_SIDE != 0) {
            return Err(format!("the node at {origin:?} is not aligned").into());
        }
        if !self.0.insert(origin) {
            return Err(format!("it has two nodes at {origin:?}").into());
        }
        Ok(origin)
    }
}

/// Gives `transform` back if it has an inverse.
pub fn invertible(transform: DAffine3) -> Result<DAffine3, Fault> {
    if transform.is_finite()
        && transform.matrix3.determinant().is_normal()
        && transform.inverse().is_finite()
    {
        Ok(transform)
    } else {
        Err("its transform is singular or not finite".into())
    }
}
