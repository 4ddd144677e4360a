//! Balanced k-d trees, which need no links.
//!
//! Invariant: the items from `low` to `high` are parted at `(low + high) / 2`, by the word before that among
//! the splits: a coordinate, with its axis in the lowest two bits.

use core::ops::Range;

use sheaf_math::{Lanes, Mask, Real, Uint, Vec3, select};

/// The word for a split.
pub fn split(axis: usize, place: f32) -> u32 {
    place.to_bits() & !3 | axis as u32
}

/// How far a point is beyond a split.
#[inline(always)]
fn beyond<F: Real>(word: F::Uint, point: Vec3<F>) -> F {
    select(word.has(2), point.z, select(word.has(1), point.y, point.x)) - F::from_bits(word & !3)
}

/// The first item of the cell that holds a `point`, in the tree over `low..high` whose cells hold up to `bucket`.
#[inline(always)]
pub fn locate<F: Real>(
    splits: &[u32],
    [mut low, mut high]: [F::Uint; 2],
    bucket: u32,
    point: Vec3<F>,
) -> F::Uint {
    loop {
        let goes_on = !high.minus(low).below(bucket + 1);
        if !goes_on.any() {
            return low;
        }
        let middle = low.plus(high) >> 1;
        let is_below = beyond(F::Uint::gather(splits, middle.minus(1)), point).lt(0.0);
        (low, high) =
            (select(goes_on & !is_below, middle, low), select(goes_on & is_below, middle, high));
    }
}

/// Hands `visit` the items of each cell of such a tree that comes within `radius` of a `point`, in a fixed order.
#[inline(always)]
pub fn near(
    splits: &[u32],
    all: Range<u32>,
    bucket: u32,
    (point, radius): (Vec3, f32),
    mut visit: impl FnMut(Range<usize>),
) {
    let (mut pending, mut count) = ([[all.start, all.end]; 32], 1);
    while count > 0 {
        count -= 1;
        let [mut low, mut high] = pending[count % 32];
        while high - low > bucket {
            let middle = (low + high) / 2;
            let distance = beyond(u32::gather(splits, middle - 1), point);
            pending[count % 32] = if distance < 0.0 { [middle, high] } else { [low, middle] };
            count += usize::from(Real::abs(distance) < radius);
            (low, high) = if distance < 0.0 { (low, middle) } else { (middle, high) };
        }
        visit(low as usize..high as usize);
    }
}
