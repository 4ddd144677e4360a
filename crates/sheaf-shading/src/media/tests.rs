use glam::{UVec3, Vec3};
use sheaf_kernel::medium::Cell;

use super::lattice::{Lattice, cells};
use super::octree::flattened;

const SIZE: UVec3 = UVec3::new(21, 16, 13);

/// Empty on one side and even on the other, but for one dense cell.
fn range(at: UVec3) -> [f32; 2] {
    match at.to_array() {
        [11, 3, 5] => [1.0, 500.0],
        [..8, ..] => [0.0; 2],
        _ => [0.9, 1.0],
    }
}

fn leaves(divides: bool) -> Vec<(UVec3, Cell)> {
    let finest = Lattice::new(SIZE, cells(SIZE).map(range).collect());
    cells(SIZE).zip(flattened(finest, Vec3::ONE, divides).into_iter().map(Cell::of)).collect()
}

#[test]
fn every_leaf_bounds_its_cells() {
    for (at, Cell { bounds: [low, high], .. }) in [true, false].into_iter().flat_map(leaves) {
        assert!(low <= range(at)[0] && high >= range(at)[1], "{at}");
    }
}

#[test]
fn leaves_are_large_where_nothing_changes_and_small_around_a_peak() {
    let leaves = leaves(true);
    let leaf = |x, y, z| leaves.iter().find(|(at, _)| *at == UVec3::new(x, y, z)).unwrap().1;
    assert_eq!(leaf(2, 2, 2), Cell { bounds: [0.0; 2], side: 8.0 });
    assert_eq!(
        (leaf(11, 3, 5).side, leaf(10, 3, 5).bounds[1], leaf(12, 12, 4).side),
        (1.0, 1.0, 8.0)
    );
}
