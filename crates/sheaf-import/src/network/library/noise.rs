//! Noise and random numbers.
//!
//! Invariant: the patterns are MaterialX's own, in every channel of every type.

use sheaf_scene::{Noise, Rgb, Texture, limits};

use super::colour::fit;
use super::maths::{rotate2d, rotate3d};
use super::{Call, Datum, Definition, Quad, node, number, vector};
use crate::formulas::Term;

macro_rules! unified {
    ($point:literal) => {
        concat!(
            $point,
            " freq=1 offset=0 jitter=1 outmin=0 outmax=1 clampoutput=1 ",
            "octaves=3 lacunarity=2 diminish=0.5 type=0 style=0"
        )
    };
}

pub const NODES: &[Definition] = &[
    node("noise2d", "texcoord=UV0 amplitude=1 pivot=0", perlin),
    node("noise3d", "position=Pobject amplitude=1 pivot=0", perlin),
    node("fractal2d", "texcoord=UV0 amplitude=1 octaves=3 lacunarity=2 diminish=0.5", fractal),
    node("fractal3d", "position=Pobject amplitude=1 octaves=3 lacunarity=2 diminish=0.5", fractal),
    node("cellnoise2d", "texcoord=UV0", |call| number(Point::of(call).noise(Noise::Cell))),
    node("cellnoise3d", "position=Pobject", |call| number(Point::of(call).noise(Noise::Cell))),
    node("worleynoise2d", "texcoord=UV0 jitter=1 style=0", |call| {
        worley(call, Point::of(call)).into()
    }),
    node("worleynoise3d", "position=Pobject jitter=1 style=0", |call| {
        worley(call, Point::of(call)).into()
    }),
    node("unifiednoise2d", unified!("texcoord=UV0"), unified),
    node("unifiednoise3d", unified!("position=Pobject"), unified),
    node("randomfloat", "in=0 min=0 max=1 seed=0", |call| {
        let [key, low, high, seed] = call.terms();
        let key = if call.kind.type_name == "integer" { key } else { key * KEY_STEPS };
        number(fit(random(key, seed), low, high, call.graph.of(1.0)))
    }),
    node(
        "randomcolor",
        "in=0 seed=0 huelow=0 saturationlow=0.825 brightnesslow=1 huehigh=1 saturationhigh=1 \
         brightnesshigh=1",
        random_colour,
    ),
];

/// The cells in each unit of a random number's key.
const KEY_STEPS: f32 = 4096.0;

/// Where noise is read.
#[derive(Clone, Copy)]
struct Point<'g> {
    at: Term<'g>,
    planar: bool,
}

impl<'g> Point<'g> {
    /// The node's first input.
    fn of(call: &Call<'g, '_>) -> Self {
        let [at] = call.terms();
        Self { at, planar: call.kind.name.ends_with("2d") }
    }

    fn noise(self, kind: Noise) -> Term<'g> {
        self.at.graph.node(Texture::Noise { kind, at: self.at.value, planar: self.planar })
    }

    fn moved(self, by: Rgb) -> Self {
        Self { at: self.at + by, ..self }
    }
}

fn perlin(call: &Call) -> Datum {
    let (point, width, pivot) = (Point::of(call), call.kind.width(), call.term("pivot"));
    let xyz = point.noise(if width == 1 { Noise::Perlin } else { Noise::Perlin3 });
    let w = || point.moved(Rgb::new(19.0, 73.0, 29.0)).noise(Noise::Perlin);
    let noise = Quad::new(width, xyz, w);
    noise.zip(call.quad("amplitude"), |noise, amplitude| noise.mul_add(amplitude, pivot)).into()
}

fn fractal(call: &Call) -> Datum {
    let point = Point::of(call);
    let first = |kind| octaves(call, point, kind);
    let last = || octaves(call, point.moved(Rgb::new(19.0, 193.0, 17.0)), Noise::Perlin);
    let noise = match call.kind.width() {
        1 => Quad::number(first(Noise::Perlin)),
        2 => Quad::of_parts(&[first(Noise::Perlin), last()]),
        width => Quad::new(width, first(Noise::Perlin3), last),
    };
    noise.zip(call.quad("amplitude"), |noise, amplitude| noise * amplitude).into()
}

fn octaves<'a>(call: &Call<'a, '_>, mut point: Point<'a>, kind: Noise) -> Term<'a> {
    let count = call.choice("octaves").max(0) as u32;
    if count > limits::FRACTAL_OCTAVES {
        call.warn(format_args!("noise is limited to {} octaves", limits::FRACTAL_OCTAVES));
    }
    let [lacunarity, diminish] = ["lacunarity", "diminish"].map(|name| call.term(name));
    let (mut sum, mut amplitude) = (call.graph.of(0.0), call.graph.of(1.0));
    for _ in 0..count.min(limits::FRACTAL_OCTAVES) {
        sum = point.noise(kind).mul_add(amplitude, sum);
        (point.at, amplitude) = (point.at * lacunarity, amplitude * diminish);
    }
    sum
}

/// The distances to the nearest points, or in style 1 a random value for the nearest.
fn worley<'a>(call: &Call<'a, '_>, point: Point<'a>) -> Quad<'a> {
    let (jitter, width) = (call.term("jitter").value, call.kind.width());
    let noise = if call.choice("style") == 1 {
        let nearest = Point { at: point.noise(Noise::WorleyPoint { jitter }), ..point };
        nearest.noise(if width == 1 { Noise::Cell } else { Noise::Cell3 })
    } else {
        point.noise(Noise::Worley { jitter })
    };
    Quad::new(3, noise, || noise).resized(width)
}

fn unified(call: &Call) -> Datum {
    let [at, frequency, offset, jitter, low, high, clamps] = call.terms();
    let point = Point { at: at * frequency + offset, ..Point::of(call) };
    // For all but Worley's noise, jitter is a seed that turns the pattern.
    let seed = (jitter - 1.0) * 90_000.0;
    let (turned, solid) = if point.planar {
        (rotate2d(point.at, seed), call.graph.of(Rgb::Z).choose(seed, point.at))
    } else {
        let turned = rotate3d(point.at, seed, call.graph.of(Rgb::new(0.1, 1.0, 0.0)));
        (turned, turned)
    };
    let turned = Point { at: turned, ..point };
    let noise = match call.choice("type") {
        ..=0 => turned.noise(Noise::Perlin).mul_add(0.5, 0.5),
        1 => turned.noise(Noise::Cell),
        2 => worley(call, point).part(0),
        _ => octaves(call, Point { at: solid, planar: false }, Noise::Perlin),
    };
    number(fit(noise, low, high, clamps))
}

fn random<'g>(key: Term<'g>, seed: Term<'g>) -> Term<'g> {
    Point { at: Quad::of_parts(&[key, seed]).xyz, planar: true }.noise(Noise::Cell)
}

fn random_colour(call: &Call) -> Datum {
    let [key, seed, bounds @ ..] = call.terms::<8>();
    let draws = [414.0, 1523.0, 1814.0].map(|offset| random(key * KEY_STEPS, seed + offset));
    let [low, high] = [&bounds[..3], &bounds[3..]].map(|parts| Quad::of_parts(parts).xyz);
    vector(3, low.lerp(high, call.graph.combine(draws)).hsv_to_rgb())
}
