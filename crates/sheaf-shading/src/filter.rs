//! Pixel filters, tabulated for importance sampling. The profiles are those of pbrt-v4's filters.h.

use std::f64::consts::PI;

use sheaf_kernel::filter::{self as kernel, Profile, Span};
use sheaf_scene::{self as scene, Error, FilterKind, Result};

/// Spans in a table. None holds over 0.2% of the filter.
const SPANS: usize = 1024;
/// Steps of the quadrature that places them.
const STEPS: usize = 16 * SPANS;
/// The least ratio of a profile's integral to that of its magnitude. Below it, the lobes all but
/// cancel and the picture would be noise.
const LEAST_NET_SHARE: f64 = 0.05;
/// A Gaussian this many deviations out is below 2^-45 of its peak.
const GAUSSIAN_REACH: f32 = 8.0;

/// A pixel filter, ready to sample.
#[derive(Debug)]
pub(crate) struct Filter {
    x: Table,
    /// `None` if the same as `x`, which halves what the filter takes of the cache.
    y: Option<Table>,
}

impl Filter {
    pub(crate) fn new(filter: &scene::Filter) -> Result<Self> {
        let [x, y] = filter.radius;
        let table = |radius| Table::new(filter.kind, radius);
        Ok(Self { x: table(x)?, y: (y != x).then(|| table(y)).transpose()? })
    }

    pub(crate) fn view(&self) -> kernel::Filter<'_> {
        let (x, y) = (&self.x, self.y.as_ref().unwrap_or(&self.x));
        kernel::Filter { x: x.view(), y: y.view() }
    }
}

/// One axis of a filter.
#[derive(Debug)]
struct Table {
    radius: f32,
    spans: Vec<Span>,
}

impl Table {
    fn new(kind: FilterKind, radius: f32) -> Result<Self> {
        let positive = |name: &str, value: f32| {
            if value > 0.0 && value.is_finite() {
                return Ok(value);
            }
            Err(Error::at("filter", format!("its {name}, {value}, is not a positive number")))
        };
        let mut radius = positive("radius", radius)?;
        match kind {
            FilterKind::Box => return Ok(Self { radius, spans: Vec::new() }),
            FilterKind::Gaussian { sigma } => {
                radius = radius.min(GAUSSIAN_REACH * positive("sigma", sigma)?);
            }
            FilterKind::Lanczos { tau } => _ = positive("tau", tau)?,
            FilterKind::Triangle | FilterKind::Mitchell { .. } => {}
        }
        let reach = f64::from(radius);
        let spans = invert(|fraction| evaluate(kind, reach, fraction * reach));
        let negative = |(at, span): (usize, &Span)| {
            span.signed_length.is_sign_negative().then(|| tail(at) - tail(at + 1))
        };
        let net_share = 1.0 - 2.0 * spans.iter().enumerate().filter_map(negative).sum::<f64>();
        if spans.is_empty() || net_share < LEAST_NET_SHARE {
            let cause = format!("{kind:?} of radius {radius} has next to no positive area");
            return Err(Error::at("filter", cause));
        }
        Ok(Self { radius, spans })
    }

    fn view(&self) -> Profile<'_> {
        Profile { radius: self.radius, spans: &self.spans }
    }
}

/// The share of the magnitude that lies in the spans from `first` on.
fn tail(first: usize) -> f64 {
    (1.0 - first as f64 / SPANS as f64).powi(2)
}

/// The inverse distribution of `|profile|` over 0 to 1. Empty if it has no finite, positive area.
fn invert(profile: impl Fn(f64) -> f64) -> Vec<Span> {
    let mut sums = vec![0.0; STEPS + 1];
    for step in 0..STEPS {
        sums[step + 1] = sums[step] + profile((step as f64 + 0.5) / STEPS as f64).abs();
    }
    if !sums[STEPS].is_normal() {
        return Vec::new();
    }
    let knot = |at| {
        let sum = (1.0 - tail(at)) * sums[STEPS];
        let Some(step) = sums.partition_point(|&s| s < sum).checked_sub(1) else { return 0.0 };
        (step as f64 + (sum - sums[step]) / (sums[step + 1] - sums[step])) / STEPS as f64
    };
    let span = |at| {
        let (start, end) = (knot(at), knot(at + 1));
        let signed_length = (end - start).copysign(profile(start.midpoint(end)));
        Span { start: start as f32, signed_length: signed_length as f32 }
    };
    (0..SPANS).map(span).collect()
}

/// The profile, up to a positive factor, at `x` pixels from its centre, for `0 < x <= radius`.
fn evaluate(kind: FilterKind, radius: f64, x: f64) -> f64 {
    match kind {
        FilterKind::Box => 1.0,
        FilterKind::Triangle => radius - x,
        FilterKind::Gaussian { sigma } => {
            // Each less 1, so that the difference of two values near the peak keeps its digits.
            let gaussian = |x: f64| (-0.5 * (x / f64::from(sigma)).powi(2)).exp_m1();
            gaussian(x) - gaussian(radius)
        }
        FilterKind::Mitchell { b, c } => {
            let (b, c, x) = (f64::from(b), f64::from(c), 2.0 * x / radius);
            let coefficients = if x <= 1.0 {
                [12.0 - 9.0 * b - 6.0 * c, 12.0 * b + 6.0 * c - 18.0, 0.0, 6.0 - 2.0 * b]
            } else {
                [-b - 6.0 * c, 6.0 * b + 30.0 * c, -12.0 * b - 48.0 * c, 8.0 * b + 24.0 * c]
            };
            coefficients.iter().fold(0.0, |sum, coefficient| sum * x + coefficient)
        }
        FilterKind::Lanczos { tau } => {
            let sinc = |x: f64| (PI * x).sin() / (PI * x);
            sinc(x) * sinc(x / f64::from(tau))
        }
    }
}

#[cfg(test)]
mod tests;
