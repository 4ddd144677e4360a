//! Sparse grids of voxels.
//!
//! Invariant: only a grid's outline is in memory. Its leaves are read one at a time, so a grid may
//! be larger than memory.

use std::sync::Arc;

use glam::DAffine3;

use crate::{Asset, Result};

/// The voxels along each side of a leaf.
pub const LEAF_SIDE: i32 = 8;
/// The voxels in a leaf.
pub const LEAF_VOXELS: usize = 512;

/// Fills a slice with the values of the leaf that has this place in [`Grid::leaves`]: channel after
/// channel, each with voxel `(x, y, z)` at `64 x + 8 y + z`.
pub type LeafReader = dyn Fn(usize, &mut [f32]) -> Result<()> + Send + Sync;

/// A value for every voxel of an endless lattice, linear between their centres.
pub struct Grid {
    /// From the lattice, where voxels' centres are whole numbers, to the grid's own space.
    pub transform: DAffine3,
    /// 1 or 3.
    pub channels: usize,
    /// The value of each voxel that is in no leaf and no tile.
    pub background: [f32; 3],
    /// Its values are distances to a surface, negative inside.
    pub is_level_set: bool,
    /// The least voxel of each leaf: multiples of [`LEAF_SIDE`]. No leaves or tiles overlap.
    pub leaves: Vec<[i32; 3]>,
    /// Its cubes of one value.
    pub tiles: Vec<GridTile>,
    /// Reads the leaves.
    pub read: Box<LeafReader>,
}

/// A cube of voxels that have one value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GridTile {
    /// Its least voxel: multiples of `side`.
    pub origin: [i32; 3],
    /// A power of two, from [`LEAF_SIDE`] up.
    pub side: i32,
    /// The value. A number fills all three.
    pub value: [f32; 3],
}

/// A grid with a name.
#[derive(Clone, Debug)]
pub struct NamedGrid {
    /// What media call it.
    pub name: Arc<str>,
    /// [`Grid::channels`].
    pub channels: usize,
    /// Its voxels.
    pub grid: Asset<Grid>,
}
