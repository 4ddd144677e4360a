//! Interpolation among the nodes of a table.
//!
//! Invariant: a place lies between two nodes for any number, even one that is not a number.

use bytemuck::cast_slice;
use sheaf_math::{Lanes, Real, Uint};

/// The value, from 0 to 1, at a node of an axis that is even in the square root.
#[inline(always)]
pub(super) fn node<F: Real>(index: F, nodes: usize) -> F {
    (index / (nodes - 1) as f32).squared()
}

/// A place between two nodes of an axis.
pub(super) struct Place<F: Real> {
    pub node: F::Uint,
    pub amount: F,
}

impl<F: Real> Place<F> {
    /// Among nodes that are even in the square root of `value`.
    #[inline(always)]
    pub fn new(value: F, nodes: usize) -> Self {
        Self::even(value.safe_sqrt(), nodes)
    }

    /// Among nodes that are even from 0 to 1.
    #[inline(always)]
    pub fn even(value: F, nodes: usize) -> Self {
        let at = value.clamp(0.0, 1.0) * (nodes - 1) as f32;
        let node = at.floor().min((nodes - 2) as f32);
        Self { node: node.to_int(), amount: at - node }
    }
}

#[inline(always)]
pub(super) fn lerp<F: Real, const N: usize>(mut low: [F; N], high: [F; N], amount: F) -> [F; N] {
    for at in 0..N {
        low[at] = low[at].lerp(high[at], amount);
    }
    low
}

/// Interpolates records of `N` words, `down` towards the next row and `along` towards the next record.
#[inline(always)]
pub(super) fn bilinear<F: Real, T: bytemuck::Pod, const N: usize>(
    table: &[T],
    first: F::Uint,
    row: usize,
    down: F,
    along: F,
) -> [F; N] {
    let table: &[[f32; N]] = cast_slice(table);
    let next = first.plus(row as u32);
    let low = lerp(<[F; N]>::gather(table, first), <[F; N]>::gather(table, first.plus(1)), along);
    let high = lerp(<[F; N]>::gather(table, next), <[F; N]>::gather(table, next.plus(1)), along);
    lerp(low, high, down)
}
