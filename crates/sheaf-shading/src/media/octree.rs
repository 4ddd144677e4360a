//! The adaptive octree that bounds a volume's extinction (Burley et al. 2018, section 4.5.1).
//!
//! A leaf costs the rays that enter it, in proportion to its area, and the tentative collisions in
//! it, in proportion to its volume times its bound (Yue et al. 2011). The cheapest tree is found
//! from the bottom up.
//!
//! Invariant: a leaf's bounds hold all of its cells'.

use glam::{UVec3, Vec3};
use sheaf_kernel::medium::Cell;

use super::lattice::{Lattice, NO_RANGE, cells};

/// What a tentative collision costs, over what entering a leaf does.
const COLLISION: f32 = 1.5;

/// For each cell of `finest`, whose sides in the world are `sides`, the leaf that it is in. Unless
/// the tree `divides`, that is the root.
pub fn flattened(finest: Lattice, sides: Vec3, divides: bool) -> Vec<u32> {
    let (size, unit) = (finest.size(), sides.max_element());
    // The mean chord of a box is four times its volume over its area (Cauchy).
    let cost = |at: UVec3, level: usize, [low, high]: [f32; 2]| {
        let own =
            (((at + 1) << level as u32).min(size) - (at << level as u32)).as_vec3() * sides / unit;
        own.dot(Vec3::new(own.y, own.z, own.x)) / 2.0
            + COLLISION * own.element_product() * unit * (high - low / 2.0)
    };
    let mut costs: Vec<_> =
        cells(size).zip(&finest.ranges).map(|(at, &range)| cost(at, 0, range)).collect();
    let (mut levels, mut is_leaf) = (vec![finest], vec![Vec::new()]);
    while let Some(below) = levels.last().filter(|level| level.size() != UVec3::ONE) {
        let above = below.resampled((below.size() + 1) / 2, NO_RANGE, |_, at| {
            2 * i64::from(at)..=2 * i64::from(at) + 1
        });
        let mut divided = vec![0.0; above.ranges.len()];
        cells(below.size()).zip(costs).for_each(|(at, cost)| divided[above.index(at / 2)] += cost);
        let whole: Vec<_> = cells(above.size())
            .zip(&above.ranges)
            .map(|(at, &range)| cost(at, levels.len(), range))
            .collect();
        is_leaf.push(
            whole
                .iter()
                .zip(&divided)
                .map(|(whole, divided)| whole <= divided || !divides)
                .collect(),
        );
        costs = whole.iter().zip(divided).map(|(whole, divided)| whole.min(divided)).collect();
        levels.push(above);
    }
    let leaf = |at: UVec3| {
        let index = |level: usize| levels[level].index(at >> level as u32);
        let level = (1..levels.len()).rfind(|&level| is_leaf[level][index(level)]).unwrap_or(0);
        Cell { bounds: levels[level].ranges[index(level)], side: (1 << level) as f32 }.packed()
    };
    cells(size).map(leaf).collect()
}
