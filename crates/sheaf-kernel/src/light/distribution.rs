//! Discrete distributions, as tables of where each item's interval starts.
//!
//! Invariant: intervals are whole numbers that tile `0..TOTAL`, so an item's probability is exactly
//! its width over [`TOTAL`], and an item of no width is never picked.

use sheaf_math::hash::unit_float;
use sheaf_math::{Lanes, Real, Uint};

/// Where the last interval ends.
pub const TOTAL: u32 = 1 << 31;

/// Picks one of the `count` items at `starts[first..]` by a 32-bit fraction. Also gives the place
/// within its interval, from 0 up to 1. `noise` refills the low bits that the pick has used up.
#[inline(always)]
pub(super) fn pick<F: Real>(
    starts: &[u32],
    first: F::Uint,
    mut count: u32,
    bits: F::Uint,
    noise: F::Uint,
) -> (F::Uint, F) {
    let target = bits >> 1;
    let (mut item, mut start, mut end) = (first, F::Uint::from(0), F::Uint::from(TOTAL));
    while count > 1 {
        let middle = item.plus(count / 2);
        let probe = F::Uint::gather(starts, middle);
        let before = target.below(probe);
        item = Uint::blend(before, item, middle);
        start = Uint::blend(before, start, probe);
        end = Uint::blend(before, probe, end);
        count -= count / 2;
    }
    // The conversion is signed, and makes `TOTAL` negative.
    let width = F::from_int(end.minus(start)).abs();
    let place = (F::from_int(target.minus(start)) + unit_float::<F>(noise)) / width;
    (item.minus(first), place.min(1f32.next_down()))
}
