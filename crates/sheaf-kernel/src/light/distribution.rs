//! Discrete distributions, as tables of where each item's interval starts, and as alias tables.
//!
//! Invariant: intervals are whole numbers that tile `0..TOTAL`, so an item's probability is exactly
//! its width over [`TOTAL`], and an item of no width is never picked.

use sheaf_math::hash::unit_float;
use sheaf_math::{Lanes, Mask, Real, Uint, record, select};

/// Where the last interval ends.
pub const TOTAL: u32 = 1 << 31;
/// The step of a number that has come from 24 bits.
pub(super) const GRAIN: f32 = 1.0 / (1 << 24) as f32;

/// The length of an interval.
#[inline(always)]
pub(super) fn width<F: Real>([start, end]: [F::Uint; 2]) -> F {
    // The conversion is signed, and makes `TOTAL` negative.
    F::from_int(end.minus(start)).abs()
}

/// The point of an interval that a 32-bit fraction names.
#[inline(always)]
pub(super) fn within<F: Real>([start, end]: [F::Uint; 2], bits: F::Uint) -> F::Uint {
    let (a, b, c, d) =
        (bits >> 16, bits & 0xffff, end.minus(start) >> 16, end.minus(start) & 0xffff);
    let lower = a.times(d).plus(b.times(d) >> 16);
    let upper = b.times(c).plus(lower & 0xffff);
    start.plus(a.times(c)).plus(lower >> 16).plus(upper >> 16)
}

/// A number from 0 up to 1 as a 32-bit fraction, whose lowest bits come from `noise`.
#[inline(always)]
pub fn fraction<F: Real>(u: F, noise: F::Uint) -> F::Uint {
    (u.min(1f32.next_down()) * GRAIN.recip()).to_int() << 8 | noise & 0xff
}

/// The place in `starts` of the interval that holds `target`, and that interval. It is one of the `count`
/// from `first` on, which together cover `span`.
#[inline(always)]
pub(super) fn search<F: Real>(
    starts: &[u32],
    (first, mut count): (F::Uint, F::Uint),
    mut span: [F::Uint; 2],
    target: F::Uint,
) -> (F::Uint, [F::Uint; 2]) {
    let mut item = first;
    while !count.below(2).all() {
        let middle = item.plus(count >> 1);
        let probe = F::Uint::gather(starts, middle);
        let before = target.below(probe);
        (item, span) =
            (select(before, item, middle), select(before, [span[0], probe], [probe, span[1]]));
        count = count.minus(count >> 1);
    }
    (item, span)
}

/// Where `target` is in its interval, from 0 up to 1. `noise` refills the low bits that a search has used up.
#[inline(always)]
pub(super) fn place<F: Real>(span: [F::Uint; 2], target: F::Uint, noise: F::Uint) -> F {
    ((F::from_int(target.minus(span[0])) + unit_float::<F>(noise)) / width::<F>(span))
        .min(1f32.next_down())
}

/// Picks one of a `run` of intervals, which together cover `span`, by a 32-bit fraction. Returns its number in
/// the run, and the [`place`] within it.
#[inline(always)]
pub(super) fn pick<F: Real>(
    starts: &[u32],
    run: (F::Uint, F::Uint),
    span: [F::Uint; 2],
    bits: F::Uint,
    noise: F::Uint,
) -> (F::Uint, F) {
    let target = within::<F>(span, bits);
    let (item, own) = search::<F>(starts, run, span, target);
    (item.minus(run.0), place(own, target, noise))
}

/// All of `0..TOTAL`.
#[inline(always)]
pub(super) fn whole<F: Real>() -> [F::Uint; 2] {
    [0.into(), TOTAL.into()]
}

record! {
    /// A row of an alias table (Vose 1991).
    pub struct Alias<F> {
        /// The share of it that goes to `own`.
        pub threshold: F,
        /// Its own item.
        pub own: F::Uint,
        /// The item that gets the rest.
        pub other: F::Uint,
        /// The probability of `own`, times the rows of the table.
        pub density: F,
    }
}

/// Picks an item from the `count` rows at `table[first..]` by `u`, and gives what is left of that.
#[inline(always)]
pub(super) fn alias<F: Real>(
    table: &[Alias],
    (first, count): (F::Uint, F::Uint),
    u: F,
    noise: F::Uint,
) -> (F::Uint, F) {
    let rows = F::from_int(count);
    let row = (u * rows).floor().min(rows - 1.0);
    let across =
        unit_float::<F>(noise).mul_add(rows * GRAIN, u.mul_add(rows, -row)).min(1f32.next_down());
    let Alias { threshold, own, other, .. } = Alias::<F>::gather(table, first.plus(row.to_int()));
    let is_own = across.lt(threshold);
    let rest = select(is_own, across, across - threshold)
        / select(is_own, threshold, threshold.complement());
    (select(is_own, own, other), rest.min(1f32.next_down()))
}
