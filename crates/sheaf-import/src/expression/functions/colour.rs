//! Remapping, and changes of colour.
//!
//! Invariant: HSL is SeExpr's extension of Foley and van Dam's, which is reversible for colours
//! outside 0 to 1 too.

use std::f32::consts::LN_2;

use sheaf_scene::Rgb;

use crate::formulas::{LUMINANCES, Term};

functions! { |call|
    mix(a, b, amount) => a.lerp(b, amount);
    invert(x) => 1.0 - x;
    compress(x, low, high) => low.lerp(high, x);
    expand(x, low, high) => low.equal(high).choose(1.0 - x.less(low), x.unlerp(low, high));
    fit(x, a1, b1, a2, b2) => x.remap([a1, b1], [a2, b2]);
    gamma(x, g) => x.signed_power(1.0 / g);
    bias(x, b) => bias(x, b);
    contrast(x, c) => contrast(x, c);
    boxstep(x, a) => 1.0 - x.less(a);
    linearstep(x, a, b) => x.linearstep(a, b);
    smoothstep(x, a, b) => x.smoothstep(a, b);
    gaussstep(x, a, b) => bell(x.linearstep(a, b));
    remap(x, source, range, falloff, interp = 0) => band(x - source, range, falloff, interp);

    rgbtohsl(colour) => rgb_to_hsl(colour);
    hsltorgb(colour) => hsl_to_rgb(colour);
    rgbtohsv(colour) => colour.rgb_to_hsv();
    hsvtorgb(colour) => colour.hsv_to_rgb();
    luminance(colour) => colour.dot(LUMINANCES);
    saturate(colour, amount) => colour.dot(LUMINANCES).lerp(colour, amount.first()).max(0.0);
    hsi(colour, h, s, i, map = 1) => {
        let [s, i] = [s, i].map(|factor| map.graph.of(1.0).lerp(factor, map));
        shifted(colour, [h * map, s, i])
    };
    midhsi(colour, h, s, i, map, falloff = 1, interp = 0) => {
        let signed = map.mul_add(2.0, -1.0);
        let amount = band(signed.abs() - 1.0, map.graph.of(0.0), falloff, interp);
        let [s, i] = [s, i].map(|factor| {
            let factor = map.graph.of(1.0).lerp(factor, amount);
            signed.less(0.0).choose(1.0 / factor, factor)
        });
        shifted(colour, [h * signed.less(0.0).choose(-amount, amount), s, i])
    };
}

/// The power that takes a half to `b` (Perlin and Hoffert 1989).
fn bias<'s>(x: Term<'s>, b: Term<'s>) -> Term<'s> {
    x.max(0.0).signed_power(b.ln() / -LN_2)
}

/// Their gain: the bias of each half, towards its own end.
fn contrast<'s>(x: Term<'s>, c: Term<'s>) -> Term<'s> {
    let half = bias(x.min(1.0 - x) * 2.0, 1.0 - c) * 0.5;
    x.less(0.5).choose(half, 1.0 - half)
}

/// Half of a Gaussian, which is cut off at 0 and peaks at 1.
fn bell(t: Term) -> Term {
    t.choose(((1.0 - t) * (1.0 - t) * (-8.0 * LN_2)).exp(), 0.0)
}

/// 1 where `offset` is within `range` of zero, falling to 0 over `falloff` beyond.
fn band<'s>(offset: Term<'s>, range: Term<'s>, falloff: Term<'s>, shape: Term<'s>) -> Term<'s> {
    let (beyond, shape) = (offset.abs() - range.abs(), shape.trunc());
    let t = falloff.choose((1.0 - beyond / falloff.abs()).saturate(), beyond.less(0.0));
    shape.choose(shape.equal(1.0).choose(t.smoothstep(0.0, 1.0), bell(t)), t)
}

/// `colour` with its hue turned by so many degrees, and its saturation and intensity scaled.
fn shifted<'s>(colour: Term<'s>, change: [Term<'s>; 3]) -> Term<'s> {
    let ([h, s, l], [degrees, saturation, intensity]) = (rgb_to_hsl(colour).parts(), change);
    hsl_to_rgb(colour.graph.combine([h + degrees / 360.0, s * saturation, l])) * intensity.first()
}

fn rgb_to_hsl(colour: Term) -> Term {
    let (least, most) = (colour.least(), colour.greatest());
    let (sum, chroma) = (least + most, most - least);
    let dark = least.less(0.0).choose(1.0 - least, chroma / sum);
    let light = most.greater(1.0).choose(most, chroma / (2.0 - sum));
    let saturation = sum.greater(1.0).choose(light, dark);
    let hsl = colour.graph.combine([colour.rgb_to_hsv(), saturation, sum * 0.5]);
    chroma.less(1e-6).choose(hsl * Rgb::Z, hsl)
}

fn hsl_to_rgb(hsl: Term) -> Term {
    let [hue, saturation, lightness] = hsl.parts();
    let within = saturation.max(0.0).mul_add(lightness.min(1.0 - lightness), lightness);
    let beyond = saturation + lightness.mul_add(2.0, -1.0).min(0.0);
    let most = saturation.greater(1.0).choose(beyond, within);
    let pure = hsl.graph.combine([hue.value, 1.0.into(), 1.0.into()]).hsv_to_rgb();
    (lightness * 2.0 - most).lerp(most, pure)
}
