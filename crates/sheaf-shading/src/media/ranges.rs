//! The range of a density in each cell of a coarser lattice, gathered a leaf at a time.
//!
//! Invariant: a cell takes in the voxels on all its faces, so it bounds whatever is interpolated
//! within it.

use glam::{I64Vec3, UVec3};
use serde::{Deserialize, Serialize};
use sheaf_scene::{LEAF_SIDE, LEAF_VOXELS};

use super::lattice::{Lattice, NO_RANGE, Range, join, points};

/// So many cells are always allowed. Beyond that they are at least four voxels wide, and no more
/// than these for each leaf and in all.
const CELLS: [i64; 3] = [1 << 15, 64, 1 << 21];

/// A density's ranges.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Ranges {
    /// The voxel at the first cell's least corner.
    pub origin: [i64; 3],
    /// The voxels from one cell to the next.
    pub side: i64,
    pub cells: Lattice,
    /// The density outside them.
    pub background: f32,
}

/// Ranges that are being gathered.
pub struct Tally {
    ranges: Ranges,
    /// For each cell, how many of its voxels have been seen.
    seen: Vec<u64>,
}

impl Tally {
    /// For a grid of so many `leaves`, between these voxels.
    pub fn new([low, high]: [I64Vec3; 2], leaves: usize) -> Self {
        let size = |side: i64| (high - low) / side + 2;
        let fits = |side: &i64| {
            let most = if *side < 4 {
                CELLS[0]
            } else {
                (leaves as i64 * CELLS[1]).clamp(CELLS[0], CELLS[2])
            };
            size(*side).element_product() <= most && size(*side).max_element() <= 1 << 12
        };
        let side = (0..32).map(|level| 1 << level).find(fits).expect("a cell can hold any grid");
        let cells = Lattice::filled(size(side).as_uvec3(), NO_RANGE);
        Self {
            seen: vec![0; cells.ranges.len()],
            ranges: Ranges { origin: (low - side).into(), side, cells, background: 0.0 },
        }
    }

    /// Takes in a cube of so many voxels a side. `range` gives that between two of its voxels.
    pub fn add(&mut self, corner: I64Vec3, voxels: i64, range: impl Fn([UVec3; 2]) -> Range) {
        let Ranges { origin, side, ref mut cells, .. } = self.ranges;
        let (low, last) = (corner - I64Vec3::from(origin), cells.size().as_i64vec3() - 1);
        let high = low + voxels - 1;
        for cell in points((low - 1) / side, (high / side).min(last)) {
            let (from, to) = ((cell * side).max(low), ((cell + 1) * side).min(high));
            let index = cells.index(cell.as_uvec3());
            cells.ranges[index] =
                join(cells.ranges[index], range([from, to].map(|at| (at - low).as_uvec3())));
            self.seen[index] += (to - from + 1).element_product() as u64;
        }
    }

    pub fn add_leaf(&mut self, corner: I64Vec3, values: &[f32; LEAF_VOXELS]) {
        self.add(corner, LEAF_SIDE.into(), |[from, to]| {
            let rows = (from.x..=to.x)
                .flat_map(|x| (from.y..=to.y).map(move |y| (64 * x + 8 * y) as usize));
            let voxels = rows.flat_map(|row| &values[row + from.z as usize..=row + to.z as usize]);
            voxels.fold(NO_RANGE, |range, &value| join(range, [value; 2]))
        });
    }

    /// The ranges, given the value of the voxels that were not seen.
    pub fn finish(mut self, background: f32) -> Ranges {
        let whole = (self.ranges.side as u64 + 1).pow(3);
        for (range, _) in
            self.ranges.cells.ranges.iter_mut().zip(self.seen).filter(|(_, seen)| *seen < whole)
        {
            *range = join(*range, [background; 2]);
        }
        Ranges { background, ..self.ranges }
    }
}
