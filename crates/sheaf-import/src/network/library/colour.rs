//! Adjustment and compositing.
//!
//! Invariant: what adjusts a colour as a whole leaves its alpha alone.

use sheaf_scene::{Primaries, Rgb};

use super::maths::odd_power;
use super::shaders::{mix_displacement, mix_shaders};
use super::{Call, Datum, Definition, Quad, node, vector};
use crate::formulas::Term;

const LAYERS: &str = "fg=0 bg=0 mix=1";
/// The luminances of ACEScg's primaries, which MaterialX takes in any working space.
const LUMINANCES: Rgb = Rgb::new(0.272_228_7, 0.674_081_8, 0.053_689_5);

pub const NODES: &[Definition] = &[
    node("remap", "in=0 inlow=0 inhigh=1 outlow=0 outhigh=1", |call| {
        call.each(|[x, a, b, low, high]| x.remap([a, b], [low, high]))
    }),
    node("smoothstep", "in=0 low=0 high=1", |call| {
        call.each(|[x, low, high]| x.smoothstep(low, high))
    }),
    node("range", "in=0 inlow=0 inhigh=1 gamma=1 outlow=0 outhigh=1 doclamp=0", |call| {
        call.each(|[x, a, b, gamma, low, high, clamps]| {
            fit(odd_power(x.unlerp(a, b), 1.0 / gamma), low, high, clamps)
        })
    }),
    node("contrast", "in=0 amount=1 pivot=0.5", |call| {
        call.each(|[x, amount, pivot]| pivot.lerp(x, amount))
    }),
    node("luminance", "in=0 lumacoeffs", |call| adjust(call, |colour| luminance(call, colour))),
    node("saturate", "in=0 amount=1 lumacoeffs", |call| {
        adjust(call, |colour| luminance(call, colour).lerp(colour, call.term("amount")))
    }),
    node("rgbtohsv", "in=0", |call| adjust(call, Term::rgb_to_hsv)),
    node("hsvtorgb", "in=0", |call| adjust(call, Term::hsv_to_rgb)),
    node("hsvadjust", "in=0 amount=0,1,1", |call| {
        adjust(call, |colour| shift_hsv(colour, call.term("amount")))
    }),
    node(
        "colorcorrect",
        "in=1,1,1,0 hue=0 saturation=1 gamma=1 lift=0 gain=1 contrast=1 contrastpivot=0.5 \
         exposure=0",
        |call| adjust(call, |_| correct(call.terms())),
    ),
    node("blackbody", "temperature=5000", |call| {
        vector(3, call.shared.space.enter(blackbody(call.term("temperature"))))
    }),
    node("premult", "in=0,0,0,1", |call| adjust(call, |colour| colour * call.quad("in").w)),
    node("unpremult", "in=0,0,0,1", |call| adjust(call, |colour| colour / call.quad("in").w)),
    node("mix", "fg=0 bg=0 mix=0", |call| match call.kind.type_name {
        "surfaceshader" => mix_shaders(call),
        "displacementshader" => mix_displacement(call),
        _ => blend(call, |fg, _| fg),
    }),
    node("plus", LAYERS, |call| blend(call, |fg, bg| bg + fg)),
    node("minus", LAYERS, |call| blend(call, |fg, bg| bg - fg)),
    node("difference", LAYERS, |call| blend(call, |fg, bg| (bg - fg).abs())),
    node("screen", LAYERS, |call| blend(call, |fg, bg| fg.lerp(1.0, bg))),
    node("overlay", LAYERS, |call| {
        blend(call, |fg, bg| {
            bg.less(0.5).choose(fg * bg * 2.0, fg.lerp(1.0, bg).mul_add(2.0, -1.0))
        })
    }),
    node("burn", LAYERS, |call| {
        call.each(|[fg, bg, mix]| fg.equal(0.0).choose(0.0, bg.lerp(1.0 - (1.0 - bg) / fg, mix)))
    }),
    node("dodge", LAYERS, |call| {
        call.each(|[fg, bg, mix]| fg.equal(1.0).choose(0.0, bg.lerp(bg / (1.0 - fg), mix)))
    }),
    node("over", LAYERS, |call| merge(call, |fg, bg| fg.zip(bg, |f, b| f + b * (1.0 - fg.w)))),
    node("in", LAYERS, |call| merge(call, |fg, bg| fg.zip(bg, |f, _| f * bg.w))),
    node("out", LAYERS, |call| merge(call, |fg, bg| fg.zip(bg, |f, _| f * (1.0 - bg.w)))),
    node("mask", LAYERS, |call| merge(call, |fg, bg| fg.zip(bg, |_, b| b * fg.w))),
    node("matte", LAYERS, |call| {
        merge(call, |fg, bg| Quad::new(4, bg.xyz.lerp(fg.xyz, fg.w), || bg.w.lerp(1.0, fg.w)))
    }),
    node("disjointover", LAYERS, |call| merge(call, disjoint_over)),
    node("inside", "in=0 mask=1", |call| call.each(|[x, mask]| x * mask)),
    node("outside", "in=0 mask=0", |call| call.each(|[x, mask]| x * (1.0 - mask))),
];

/// From `low` at 0 to `high` at 1, and no further if it `clamps`.
pub fn fit<'g>(x: Term<'g>, low: Term<'g>, high: Term<'g>, clamps: Term<'g>) -> Term<'g> {
    let fitted = x.mul_add(high - low, low);
    clamps.choose(fitted.clamp(low, high), fitted)
}

fn adjust<'a>(call: &Call<'a, '_>, change: impl FnOnce(Term<'a>) -> Term<'a>) -> Datum {
    let colour = call.quad("in");
    Quad::new(call.kind.width(), change(colour.xyz), || colour.w).into()
}

fn luminance<'a>(call: &Call<'a, '_>, colour: Term<'a>) -> Term<'a> {
    colour.dot(call.optional("lumacoeffs").map_or(call.graph.of(LUMINANCES), |given| given.xyz))
}

/// Adds to the hue, and multiplies the saturation and the value.
fn shift_hsv<'g>(colour: Term<'g>, amount: Term<'g>) -> Term<'g> {
    if amount.constant() == Some(Rgb::new(0.0, 1.0, 1.0)) {
        return colour;
    }
    let factor = colour.graph.of(Rgb::X).choose(1.0, amount);
    colour.rgb_to_hsv().mul_add(factor, amount * Rgb::X).hsv_to_rgb()
}

fn correct(inputs: [Term; 9]) -> Term {
    let [colour, hue, saturation, gamma, lift, gain, contrast, pivot, exposure] = inputs;
    let turned = shift_hsv(colour, hue.mul_add(Rgb::X, Rgb::new(0.0, 1.0, 1.0)));
    let saturated = turned.dot(LUMINANCES).lerp(turned, saturation);
    let graded = odd_power(saturated, 1.0 / gamma).lerp(1.0, lift) * gain;
    pivot.lerp(graded, contrast) * colour.graph.of(2.0).power(exposure)
}

/// The colour of luminance 1 on the Planckian locus, by the cubics of Kang and others (2002).
fn blackbody(kelvin: Term) -> Term {
    fn cubic(x: Term, coefficients: [f32; 4]) -> Term {
        coefficients.into_iter().fold(x.graph.of(0.0), |sum, next| sum * x + next)
    }
    let (is_warm, t) = (kelvin.less(4000.0), 1000.0 / kelvin.clamp(800.0, 25_000.0));
    let x = is_warm.choose(
        cubic(t, [-0.266_123_9, -0.234_358, 0.877_695_6, 0.179_91]),
        cubic(t, [-3.025_847, 2.107_038, 0.222_634_7, 0.240_39]),
    );
    let warm_y = kelvin.less(2222.0).choose(
        cubic(x, [-1.106_381_4, -1.348_110_2, 2.185_558_3, -0.202_196_83]),
        cubic(x, [-0.954_947_6, -1.374_185_9, 2.091_37, -0.167_488_67]),
    );
    let y = is_warm.choose(warm_y, cubic(x, [3.081_758, -5.873_387, 3.751_13, -0.370_014_83]));
    let xyz = kelvin.graph.combine([x, y, 1.0 - x - y]) / y;
    xyz.transform(Primaries::REC_709.to_xyz().inverse().as_mat3()).max(0.0)
}

/// The background, turned by the share `mix` into `formula` of each channel of the two layers.
fn blend(call: &Call, formula: for<'g> fn(Term<'g>, Term<'g>) -> Term<'g>) -> Datum {
    call.each(|[fg, bg, mix]| bg.lerp(formula(fg, bg), mix))
}

/// The same, for a formula that reads their alphas (Porter and Duff 1984).
fn merge(call: &Call, formula: for<'g> fn(Quad<'g>, Quad<'g>) -> Quad<'g>) -> Datum {
    let [fg, bg] = call.quads().map(|layer| layer.resized(4));
    bg.lerp(formula(fg, bg), call.term("mix")).into()
}

fn disjoint_over<'g>(fg: Quad<'g>, bg: Quad<'g>) -> Quad<'g> {
    let cover = fg.w + bg.w;
    let share = cover.greater(1.0).choose((1.0 - fg.w) / bg.w, 1.0);
    Quad::new(4, bg.xyz.mul_add(share, fg.xyz), || cover.min(1.0))
}
