//! The dense arrays of `uniformgrid` and `rgbgrid` media, as grids.
//!
//! Invariant: as in pbrt, x varies fastest, each value is at the centre of its cell, and there are
//! zeros beyond the last.

use glam::{DAffine3, DVec3, IVec3};
use sheaf_scene::{Asset, Grid, LEAF_SIDE, LEAF_VOXELS, NamedGrid, Result};

use super::parameters::{Kind, Parameters};

/// The cells that a medium's arrays fill.
pub(super) struct Lattice {
    size: IVec3,
    transform: DAffine3,
}

impl Lattice {
    /// Those that `list` puts between two corners.
    pub fn new(list: &Parameters, [first, second]: [DVec3; 2]) -> Result<Self> {
        let counts = [list.count("nx", 1)?, list.count("ny", 1)?, list.count("nz", 1)?];
        let (low, cells) = (first.min(second), DVec3::from(counts.map(f64::from)));
        if !(1.0..=f64::from(i32::MAX)).contains(&cells.element_product()) {
            return Err(list.error(format_args!("a grid has to have 1 to {} voxels", i32::MAX)));
        }
        let side = (first.max(second) - low) / cells;
        if side.min_element() <= 0.0 {
            return Err(list.error("\"p0\" and \"p1\" enclose nothing"));
        }
        let transform = DAffine3::from_translation(low + 0.5 * side) * DAffine3::from_scale(side);
        Ok(Self { size: cells.as_ivec3(), transform })
    }

    pub fn voxels(&self) -> usize {
        self.size.element_product() as usize
    }

    /// The parameter `name`, with `N` numbers for each voxel.
    pub fn grid<const N: usize>(&self, list: &Parameters, name: &str) -> Result<Option<NamedGrid>> {
        let Some(found) = list.find(name, &[if N == 1 { Kind::Float } else { Kind::Rgb }]) else {
            return Ok(None);
        };
        let (count, wanted) = (found.numbers.len(), N * self.voxels());
        if count != wanted {
            return Err(list.error(format_args!(
                "{found} has {count} values, and nx, ny and nz call for {wanted}"
            )));
        }
        Ok(Some(self.of_values(
            list,
            name,
            found.numbers.iter().map(|&number| number as f32).collect(),
        )))
    }

    /// The grid of `values`, which hold the channels of each voxel in turn.
    pub fn of_values(&self, list: &Parameters, name: &str, values: Vec<f32>) -> NamedGrid {
        let (size, channels) = (self.size, values.len() / self.voxels());
        let along = |count: i32| (0..count).step_by(LEAF_SIDE as usize);
        let leaves: Vec<_> = along(size.x)
            .flat_map(|x| along(size.y).flat_map(move |y| along(size.z).map(move |z| [x, y, z])))
            .collect();
        let origins = leaves.clone();
        let read = Box::new(move |leaf: usize, out: &mut [f32]| {
            for (index, value) in out[..channels * LEAF_VOXELS].iter_mut().enumerate() {
                let at = IVec3::from(origins[leaf])
                    + (IVec3::splat(index as i32) >> IVec3::new(6, 3, 0) & (LEAF_SIDE - 1));
                let voxel = || (at.x + size.x * (at.y + size.y * at.z)) as usize;
                *value = if at.cmplt(size).all() {
                    values[voxel() * channels + index / LEAF_VOXELS]
                } else {
                    0.0
                };
            }
            Ok(())
        });
        let grid = Grid {
            transform: self.transform,
            channels,
            background: [0.0; 3],
            is_level_set: false,
            leaves,
            tiles: Vec::new(),
            read,
        };
        NamedGrid {
            name: name.into(),
            channels,
            grid: Asset::ready(format!("{}: \"{name}\"", list.place), grid),
        }
    }
}
