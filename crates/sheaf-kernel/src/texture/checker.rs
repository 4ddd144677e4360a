//! Filtered checkerboards.

use sheaf_math::{Real, select};

/// The wave that is 1 from 0 to 1 and -1 from 1 to 2, under a tent filter of radius `1.5 * width`
/// (pbrt-v4's `Checkerboard`).
#[inline(always)]
pub fn square_wave<F: Real>(x: F, width: F) -> F {
    let x = (x * 0.5).floor().mul_add(-2.0, x).clamp(0.0, 2.0);
    let radius = (width * 1.5).clamp(0.0, 1e6);
    // A narrow tent meets one edge at most. The general form would lose all its digits there.
    let edge = (x - (x + 0.5).floor()).abs();
    let across = select(edge.lt(radius), (edge / radius).complement().squared(), F::zero());
    let narrow = select(x.lt(1.0), across.complement(), -across.complement());
    let ends = wave_integral(x + radius) + wave_integral(x - radius);
    let wide = wave_integral(x).mul_add(-2.0, ends) / radius.squared();
    select(radius.le(0.5), narrow, wide)
}

/// The periodic part of the square wave's second integral.
#[inline(always)]
fn wave_integral<F: Real>(x: F) -> F {
    let y = x * 0.5 - (x * 0.5).floor() - 0.5;
    y * y.abs().mul_add(-2.0, 1.0)
}
