//! Noise, from the lattice noises of the scene description.
//!
//! Invariant: the ranges and the parameters are SeExpr's, and the patterns are not. Nothing
//! depends on which ray asks.

use sheaf_scene::{Input, Noise, Rgb, Texture};

use super::Call;
use crate::expression::{Outcome, fault};
use crate::formulas::Term;

/// As in SeExpr.
const MOST_OCTAVES: f32 = 8.0;
/// Moves each octave off the lattice of the last, on whose corners gradient noise is zero.
const OCTAVE_SHIFT: Rgb = Rgb::new(19.19, 7.31, 13.57);
/// Steps that cover a cube evenly: the R3 sequence (Roberts 2018).
const SLICE_STEP: Rgb = Rgb::new(0.819_172_5, 0.671_043_6, 0.549_700_5);
/// Turns the bits of a fraction into those of a cell.
const FRACTION: f32 = (1 << 24) as f32;

const ONE: Noise = Noise::Perlin;
const THREE: Noise = Noise::Perlin3;

functions! { |call|
    noise(p; ...) => unsigned(match call.further()?[..] {
        [] => at(ONE, p),
        [y] => p.graph.node(Texture::Noise {
            kind: ONE,
            at: p.graph.combine([p, y, p.graph.of(0.0)]).value,
            planar: true,
        }),
        [y, z] => at(ONE, p.graph.combine([p, y, z])),
        [y, z, time] => evolving(time, |shift| at(ONE, p.graph.combine([p, y, z]) + shift)),
        _ => return fault(&call.span, "expected a point, or two to four numbers"),
    });
    snoise(p) => at(ONE, p);
    vnoise(p) => at(THREE, p);
    cnoise(p) => unsigned(at(THREE, p));
    perlin(p) => unsigned(at(ONE, p));
    sperlin(p) => at(ONE, p);
    vperlin(p) => at(THREE, p);
    cperlin(p) => unsigned(at(THREE, p));
    snoise4(p, time) => evolving(time, |shift| at(ONE, p + shift));
    vnoise4(p, time) => evolving(time, |shift| at(THREE, p + shift));
    cnoise4(p, time) => unsigned(evolving(time, |shift| at(THREE, p + shift)));
    pnoise(p, period) => periodic(p, period.floor().max(1.0));

    fbm(p, octaves = 6, lacunarity = 2, gain = 0.5) =>
        unsigned(Fractal::new(call, [octaves, lacunarity, gain])?.signed(ONE, p));
    vfbm(p, octaves = 6, lacunarity = 2, gain = 0.5) =>
        Fractal::new(call, [octaves, lacunarity, gain])?.signed(THREE, p);
    cfbm(p, octaves = 6, lacunarity = 2, gain = 0.5) =>
        unsigned(Fractal::new(call, [octaves, lacunarity, gain])?.signed(THREE, p));
    fbm4(p, time, octaves = 6, lacunarity = 2, gain = 0.5) =>
        unsigned(Fractal::new(call, [octaves, lacunarity, gain])?.evolving(ONE, p, time));
    vfbm4(p, time, octaves = 6, lacunarity = 2, gain = 0.5) =>
        Fractal::new(call, [octaves, lacunarity, gain])?.evolving(THREE, p, time);
    cfbm4(p, time, octaves = 6, lacunarity = 2, gain = 0.5) =>
        unsigned(Fractal::new(call, [octaves, lacunarity, gain])?.evolving(THREE, p, time));
    turbulence(p, octaves = 6, lacunarity = 2, gain = 0.5) =>
        unsigned(Fractal::new(call, [octaves, lacunarity, gain])?.turbulent(ONE, p));
    vturbulence(p, octaves = 6, lacunarity = 2, gain = 0.5) =>
        Fractal::new(call, [octaves, lacunarity, gain])?.turbulent(THREE, p);
    cturbulence(p, octaves = 6, lacunarity = 2, gain = 0.5) =>
        unsigned(Fractal::new(call, [octaves, lacunarity, gain])?.turbulent(THREE, p));

    cellnoise(p) => at(Noise::Cell, p);
    ccellnoise(p) => at(Noise::Cell3, p);
    cellnoise1(x) => at(Noise::Cell, x.first() * Rgb::X);
    cellnoise2(x, y) => at(Noise::Cell, x.graph.combine([x, y, x.graph.of(0.0)]));
    cellnoise3(x, y, z) => at(Noise::Cell, x.graph.combine([x, y, z]));
    voronoi(p, kind = 1, jitter = 0.5, warp = 0, octaves = 4, lacunarity = 2, gain = 0.5) => {
        let cells = Cells::new(call, p, jitter, warp, [octaves, lacunarity, gain])?;
        cells.shade(call, kind)?.unwrap_or_else(|| at(Noise::Cell, cells.nearest()))
    };
    cvoronoi(p, kind = 1, jitter = 0.5, warp = 0, octaves = 4, lacunarity = 2, gain = 0.5) => {
        let cells = Cells::new(call, p, jitter, warp, [octaves, lacunarity, gain])?;
        at(Noise::Cell3, cells.nearest()) * cells.shade(call, kind)?.unwrap_or(p.graph.of(1.0))
    };
    pvoronoi(p, jitter = 0.5, warp = 0, octaves = 4, lacunarity = 2, gain = 0.5) =>
        Cells::new(call, p, jitter, warp, [octaves, lacunarity, gain])?.nearest();

    hash(seed; ...) => hash(seed, &call.further()?);
    rand(; ...) => random(call)?;
}

fn at(kind: Noise, p: Term) -> Term {
    p.graph.node(Texture::Noise { kind, at: p.value, planar: false })
}

/// From -1 to 1, to 0 to 1.
fn unsigned(signed: Term) -> Term {
    signed.mul_add(0.5, 0.5)
}

/// A number from 0 to 1 for the first channels of the seeds.
pub fn hash<'s>(first: Term<'s>, others: &[Term<'s>]) -> Term<'s> {
    [first].iter().chain(others).fold(first.graph.of(0.0), |state, &seed| {
        at(Noise::Cell, seed.graph.combine([seed, seed.fract() * FRACTION, state * FRACTION]))
    })
}

/// White noise over the surface. Each call in the text has a sequence of its own.
fn random<'s>(call: &Call<'_, 's, '_>) -> Outcome<Term<'s>> {
    let (graph, arguments) = (call.host.graph, call.further()?);
    let ([low, high], seed) = match arguments[..] {
        [] | [_] => ([graph.of(0.0), graph.of(1.0)], &arguments[..]),
        [low, high] | [low, high, _] => ([low, high], &arguments[2..]),
        _ => return fault(&call.span, "expected a seed, a range, or a range and a seed"),
    };
    let seeds = [&graph.input(Input::Position).parts(), seed].concat();
    Ok(low.lerp(high, hash(graph.of(call.span.start as f32), &seeds)))
}

/// A noise that changes with `time`: a blend of the slices at the whole times on either side,
/// each of which is `noise` somewhere else.
fn evolving<'s>(time: Term<'s>, noise: impl Fn(Term<'s>) -> Term<'s>) -> Term<'s> {
    let time = time.first();
    let slice = |whole: Term<'s>| noise((whole * SLICE_STEP).fract() * 64.0);
    slice(time.floor()).lerp(slice(time.floor() + 1.0), time.fract().smoothstep(0.0, 1.0))
}

/// Signed gradient noise (Perlin 2002) on a lattice that repeats.
fn periodic<'s>(p: Term<'s>, period: Term<'s>) -> Term<'s> {
    let (cell, t) = (p.floor(), p.fract());
    let fade = t * t * t * t.mul_add(6.0, -15.0).mul_add(t, 10.0);
    (0..8u8).fold(p.graph.of(0.0), |sum, corner| {
        let step = Rgb::from([1, 2, 4].map(|bit| f32::from(corner & bit != 0)));
        let gradient = at(Noise::Cell3, (cell + step).modulo(period)).mul_add(2.0, -1.0);
        let [x, y, z] = (1.0 - fade).lerp(fade, step).parts();
        gradient.dot(t - step).mul_add(x * y * z, sum)
    })
}

/// Octaves of a noise, each `lacunarity` times as fine as the last and `gain` times as strong.
struct Fractal<'s> {
    octaves: u32,
    lacunarity: Term<'s>,
    gain: Term<'s>,
}

impl<'s> Fractal<'s> {
    fn new(call: &Call, [octaves, lacunarity, gain]: [Term<'s>; 3]) -> Outcome<Self> {
        let asked = call.fixed(octaves, "the number of octaves")?.floor();
        if asked > MOST_OCTAVES {
            let message =
                format_args!("noise in an expression is limited to {MOST_OCTAVES} octaves");
            call.host.context.diagnostics.warn(call.host.expression.place, message);
        }
        let octaves = asked.clamp(1.0, MOST_OCTAVES) as u32;
        Ok(Self { octaves, lacunarity: lacunarity.first(), gain: gain.first() })
    }

    /// `octave` is given its point and its frequency.
    fn sum(&self, p: Term<'s>, octave: impl Fn(Term<'s>, Term<'s>) -> Term<'s>) -> Term<'s> {
        let [mut sum, mut frequency, mut strength] = [0.0, 1.0, 1.0].map(|x| p.graph.of(x));
        for index in 0..self.octaves {
            let point = p.mul_add(frequency, OCTAVE_SHIFT * index as f32);
            sum = sum + octave(point, frequency) * strength;
            (frequency, strength) = (frequency * self.lacunarity, strength * self.gain);
        }
        sum
    }

    fn signed(&self, kind: Noise, p: Term<'s>) -> Term<'s> {
        self.sum(p, |p, _| at(kind, p))
    }

    fn turbulent(&self, kind: Noise, p: Term<'s>) -> Term<'s> {
        self.sum(p, |p, _| at(kind, p).abs())
    }

    fn evolving(&self, kind: Noise, p: Term<'s>, time: Term<'s>) -> Term<'s> {
        self.sum(p, |p, frequency| evolving(time * frequency, |shift| at(kind, p + shift)))
    }
}

/// A place among Worley's cells (1996).
struct Cells<'s> {
    p: Term<'s>,
    jitter: Term<'s>,
}

impl<'s> Cells<'s> {
    fn new(
        call: &Call,
        p: Term<'s>,
        jitter: Term<'s>,
        warp: Term<'s>,
        fractal: [Term<'s>; 3],
    ) -> Outcome<Self> {
        let offset = Fractal::new(call, fractal)?.signed(THREE, p * 2.0) * warp.first().max(0.0);
        Ok(Self { p: p + offset, jitter: jitter.first().saturate() })
    }

    fn nearest(&self) -> Term<'s> {
        at(Noise::WorleyPoint { jitter: self.jitter.value }, self.p)
    }

    /// What SeExpr's types 2 to 5 make of the distances. Type 1 is level within a cell.
    fn shade(&self, call: &Call, kind: Term) -> Outcome<Option<Term<'s>>> {
        let [first, second, _] = at(Noise::Worley { jitter: self.jitter.value }, self.p).parts();
        Ok(match call.code(kind, "the type", 1..=5)? {
            1 => None,
            2 => Some(first),
            3 => Some(second),
            4 => Some(second - first),
            _ => Some((second - first).smoothstep(0.0, 0.1)),
        })
    }
}
