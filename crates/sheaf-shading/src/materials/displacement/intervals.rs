//! The range of a graph's wires over every point, by interval arithmetic (Moore 1966).
//!
//! Invariant: an interval holds every number that its wire takes, roundings included. It says
//! nothing of NaNs.

use std::f32::consts::PI;

use sheaf_kernel::lattice::{Lattice, Pattern};
use sheaf_kernel::noise::{MAX_OCTAVES, MEAN_MAGNITUDE};
use sheaf_kernel::shader::{MAX_OUTPUTS, Math, Op};
use sheaf_kernel::texture::Wrap;

use super::tables;
use crate::materials::graph::{Graph, Node, Wire};
use crate::materials::images::{Entry, ImagePool};

/// No gradient noise passes this: the greatest that the best gradient at each corner of a cell can
/// add up to is 1.0364. Test: `no_choice_of_gradients_passes_the_noise_bound`.
pub const GRADIENT_NOISE: f32 = 1.04;
/// The error of a formula that is not rounded just once, over its greatest magnitude.
const SLACK: f32 = 1e-5;

/// The numbers from `low` to `high`, either of which may be infinite.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: f32,
    pub high: f32,
}

impl Interval {
    const ALL: Self = Self::about_zero(f32::INFINITY);
    const UNIT: Self = Self { low: 0.0, high: 1.0 };
    const ZERO: Self = Self { low: 0.0, high: 0.0 };

    const fn about_zero(magnitude: f32) -> Self {
        Self { low: -magnitude, high: magnitude }
    }

    /// The least that holds `values`; everything, if one is NaN.
    fn of(values: impl IntoIterator<Item = f32>) -> Self {
        let none = Self { low: f32::INFINITY, high: f32::NEG_INFINITY };
        let point = |it: f32| if it.is_nan() { Self::ALL } else { Self { low: it, high: it } };
        values.into_iter().map(point).fold(none, Self::hull)
    }

    fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    fn ends(self) -> [f32; 2] {
        [self.low, self.high]
    }

    fn holds_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    /// The greatest magnitude in it.
    pub fn magnitude(self) -> f32 {
        self.low.abs().max(self.high.abs())
    }

    fn abs(self) -> Self {
        Self { low: self.low.max(-self.high).max(0.0), high: self.magnitude() }
    }

    /// With room for rounding, which never changes a sign.
    fn widened(self) -> Self {
        let finite = self.ends().map(|end| if end.is_finite() { end.abs() } else { 0.0 });
        let room = finite[0].max(finite[1]) * SLACK;
        let (low, high) = (self.low - room, self.high + room);
        Self {
            low: if self.low >= 0.0 { low.max(0.0) } else { low },
            high: if self.high <= 0.0 { high.min(0.0) } else { high },
        }
    }

    fn plus(self, other: Self) -> Self {
        corners(Math::Add, [self, other, Self::ZERO])
    }

    fn times(self, other: Self) -> Self {
        // An infinite end is only approached, so zero times it is zero.
        let product = |a: f32, b: f32| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
        Self::of(self.ends().into_iter().flat_map(|a| other.ends().map(|b| product(a, b))))
    }

    fn power(self, exponent: Self) -> Self {
        let base = Self::of(self.ends().map(|end| end.max(f32::MIN_POSITIVE)));
        let mut result = corners(Math::Power, [base, exponent, Self::ZERO]);
        if self.low <= 0.0 {
            result.low = 0.0;
        }
        let grows = self.high == f32::INFINITY && exponent.high > 0.0;
        if grows || (self.low <= 0.0 && exponent.low < 0.0) {
            result.high = f32::INFINITY;
        }
        result.widened()
    }
}

/// The range of each of `wires`.
pub fn intervals<const N: usize>(
    graph: &Graph,
    images: &ImagePool,
    wires: [Wire; N],
) -> [Interval; N] {
    let mut known = Vec::<[Interval; MAX_OUTPUTS]>::with_capacity(graph.nodes().len());
    for node in graph.nodes() {
        let operation = match node {
            Node::Parameter(value) => {
                known.push([Interval::of([*value]); MAX_OUTPUTS]);
                continue;
            }
            Node::Operation(operation) => operation,
        };
        let (inputs, of) = (operation.inputs(), |wire: Wire| known[wire.node()][wire.output()]);
        let input = |at: usize| inputs.get(at).copied().map_or(Interval::ZERO, of);
        let all = |interval| [interval; MAX_OUTPUTS];
        let read = || tables::images(graph, images, operation);
        known.push(match operation.op {
            Op::Literal(bits) => all(Interval::of([f32::from_bits(bits)])),
            Op::Math(math) => all(idiom(graph, math, inputs, of)
                .unwrap_or_else(|| arithmetic(math, [0, 1, 2].map(input)))),
            Op::Normal | Op::GeometricNormal | Op::NormalMap | Op::SquareWave => {
                all(Interval::about_zero(1.0).widened())
            }
            Op::Dots | Op::Marble => all(Interval::UNIT),
            Op::Image(lookup) => texels(&read(), lookup.alpha, lookup.wrap.contains(&Wrap::Black)),
            Op::Ptex { alpha, .. } => texels(&read(), alpha, true),
            Op::Fbm { turbulent } => all(fbm(input(4).high, input(5), turbulent)),
            Op::Lattice(lattice) => all(noise(lattice, input(3).magnitude())),
            _ => all(Interval::ALL),
        });
    }
    wires.map(|wire| known[wire.node()][wire.output()])
}

/// The range of `math`, if that is monotonic in each argument while the others are held.
fn corners(math: Math, [a, b, c]: [Interval; 3]) -> Interval {
    let corner = |at: usize| math.apply(a.ends()[at & 1], b.ends()[at >> 1 & 1], c.ends()[at >> 2]);
    Interval::of((0..8).map(corner))
}

fn arithmetic(math: Math, arguments @ [a, b, c]: [Interval; 3]) -> Interval {
    match math {
        Math::Add | Math::Subtract | Math::Floor | Math::Sqrt => corners(math, arguments),
        Math::Min | Math::Max | Math::Clamp | Math::Less => corners(math, arguments),
        Math::Lerp | Math::Exp | Math::Log | Math::Acos => corners(math, arguments).widened(),
        Math::Mean => a.plus(b).plus(c).times(Interval::of([1.0 / 3.0])).widened(),
        Math::Multiply => a.times(b),
        Math::MultiplyAdd => a.times(b).widened().plus(c),
        Math::Divide if b.holds_zero() => a.times(Interval::ALL),
        Math::Divide => corners(math, arguments),
        Math::Abs => a.abs(),
        Math::Power => a.power(b),
        Math::SignedPower => {
            let size = a.abs().power(b);
            let size = if b.holds_zero() { size.hull(Interval::UNIT) } else { size };
            if a.low >= 0.0 { size } else { Interval::about_zero(size.high) }
        }
        Math::Sin | Math::Cos => Interval::about_zero(1.0).widened(),
        Math::Atan2 => Interval::about_zero(PI).widened(),
        Math::Equal => Interval::UNIT,
        Math::Select | Math::OrElse => a.hull(b),
    }
}

/// The range of a formula that reads one number twice, which intervals would take for two:
/// `x x`, `x - floor(x)` and `x - floor(x / y) y`.
fn idiom(
    graph: &Graph,
    math: Math,
    inputs: &[Wire],
    of: impl Fn(Wire) -> Interval,
) -> Option<Interval> {
    let arguments = |wire: Wire, math| match &graph.nodes()[wire.node()] {
        Node::Operation(operation) if operation.op == Op::Math(math) => Some(operation.inputs()),
        _ => None,
    };
    match (math, inputs) {
        (Math::Multiply, &[x, other]) if x == other => Some(of(x).abs().times(of(x).abs())),
        (Math::Subtract, &[x, whole]) if arguments(whole, Math::Floor) == Some(&[x]) => {
            Some(Interval::UNIT)
        }
        (Math::Subtract, &[x, whole]) => {
            let &[count, y] = arguments(whole, Math::Multiply)? else { return None };
            let quotient = arguments(arguments(count, Math::Floor)?[0], Math::Divide)?;
            let is_constant = graph.constant(y).is_some();
            let same = quotient[1] == y
                || (is_constant && graph.constant(quotient[1]) == graph.constant(y));
            (quotient[0] == x && same && !of(y).holds_zero()).then(|| of(y).hull(Interval::ZERO))
        }
        _ => None,
    }
}

/// The range of each channel of a lookup. Filters and coarser levels only average.
fn texels(images: &[Entry], alpha: bool, may_be_black: bool) -> [Interval; MAX_OUTPUTS] {
    std::array::from_fn(|output| {
        let channel = if alpha { 3 } else { output };
        let ends = images.iter().flat_map(|image| image.range.map(|end| end[channel]));
        Interval::of(ends.chain(may_be_black.then_some(0.0))).widened()
    })
}

/// The range of [`sheaf_kernel::noise::fbm`], at any filter width.
fn fbm(octaves: f32, roughness: Interval, turbulent: bool) -> Interval {
    let (mut sum, mut amplitude) = (Interval::ZERO, Interval::of([1.0]));
    for octave in (0..=MAX_OCTAVES).map(|it| it as f32).take_while(|&it| it <= octaves) {
        let noise = if octave < octaves { GRADIENT_NOISE } else { 0.0 };
        let term = match turbulent {
            true => Interval { low: 0.0, high: noise + MEAN_MAGNITUDE },
            false => Interval::about_zero(noise),
        };
        (sum, amplitude) = (sum.plus(amplitude.times(term)), amplitude.times(roughness));
    }
    sum.widened()
}

fn noise(Lattice { pattern, planar }: Lattice, jitter: f32) -> Interval {
    match pattern {
        Pattern::Perlin | Pattern::Perlin3 => Interval::about_zero(GRADIENT_NOISE),
        Pattern::Cell | Pattern::Cell3 => Interval::UNIT,
        // No further than the points of its own cell, and of the nearer neighbours along x and y.
        Pattern::Worley => {
            let (along, beside) = (1.0 + jitter / 2.0, 0.5 + jitter / 2.0);
            let others = if planar { 1.0 } else { 2.0 };
            Interval { low: 0.0, high: (along * along + others * beside * beside).sqrt() }.widened()
        }
        Pattern::WorleyPoint => Interval::ALL,
    }
}
