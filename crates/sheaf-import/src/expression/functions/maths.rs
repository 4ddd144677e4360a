//! Functions of numbers, which act on each channel, and functions of vectors.
//!
//! Invariant: outside its domain a function gives its value at the nearest edge, or zero.

use std::f32::consts::{LOG10_E, PI};

use sheaf_scene::Rgb;

use crate::expression::operators::{arithmetic, power};
use crate::expression::{Outcome, fault};
use crate::formulas::Term;

use super::Call;

const DEGREES: f32 = 180.0 / PI;
const RADIANS: f32 = PI / 180.0;

functions! { |call|
    abs(x) => x.abs();
    sign(x) => x.sign();
    min(a, b; ...) => call.further()?.into_iter().fold(a.min(b), Term::min);
    max(a, b; ...) => call.further()?.into_iter().fold(a.max(b), Term::max);
    clamp(x, low = 0, high = 1) => x.clamp(low, high);
    floor(x) => x.floor();
    ceil(x) => x.ceil();
    round(x) => x.sign() * (x.abs() + 0.5).floor();
    trunc(x) => x.trunc();
    fract(x) => x.fract();
    fmod(x, y) => x.sign() * arithmetic("%", x.abs(), y.abs());
    sqrt(x) => x.sqrt();
    cbrt(x) => x.sign() * x.abs().power(1.0 / 3.0);
    pow(x, y) => power(x, y);
    exp(x) => x.exp();
    log(x) => x.ln();
    log10(x) => x.ln() * LOG10_E;
    hypot(x, y) => x.mul_add(x, y * y).sqrt();

    deg(x) => x * DEGREES;
    rad(x) => x * RADIANS;
    sin(x) => x.sin();
    cos(x) => x.cos();
    tan(x) => tangent(x);
    asin(x) => arcsine(x);
    acos(x) => x.acos();
    atan(x) => x.atan2(1.0);
    atan2(y, x) => y.atan2(x);
    sind(x) => (x * RADIANS).sin();
    cosd(x) => (x * RADIANS).cos();
    tand(x) => tangent(x * RADIANS);
    asind(x) => arcsine(x) * DEGREES;
    acosd(x) => x.acos() * DEGREES;
    atand(x) => x.atan2(1.0) * DEGREES;
    atan2d(y, x) => y.atan2(x) * DEGREES;
    sinh(x) => (x.exp() - (-x).exp()) * 0.5;
    cosh(x) => (x.exp() + (-x).exp()) * 0.5;
    tanh(x) => x.sign() * (2.0 / (1.0 + (x.abs() * -2.0).exp()) - 1.0);
    asinh(x) => x.sign() * (x.abs() + x.mul_add(x, 1.0).sqrt()).ln();
    acosh(x) => (x.max(1.0) + (x.max(1.0) * x - 1.0).sqrt()).ln();
    atanh(x) => ((1.0 + x).ln() - (1.0 - x).ln()) * 0.5;

    dot(a, b) => a.dot(b);
    cross(a, b) => a.cross(b);
    length(v) => v.length();
    dist(a, b; ...) => distance(call, a, b)?;
    norm(v) => v.normalize();
    angle(a, b) => angle(a, b);
    ortho(a, b) => a.cross(b).normalize();
    rotate(v, axis, angle) => axis.length().choose(v.rotated(axis.normalize(), angle.first()), v);
    up(v, up) => upright(v, up);
}

fn tangent(x: Term) -> Term {
    x.sin() / x.cos()
}

fn arcsine(x: Term) -> Term {
    x.atan2(((1.0 - x) * (1.0 + x)).sqrt())
}

/// By the tangent, which keeps small angles that the cosine would round away.
fn angle<'s>(a: Term<'s>, b: Term<'s>) -> Term<'s> {
    a.cross(b).length().atan2(a.dot(b))
}

/// `vector`, under the least turn that takes +Y to `up`.
fn upright<'s>(vector: Term<'s>, up: Term<'s>) -> Term<'s> {
    let y = vector.graph.of(Rgb::Y);
    let across = y.cross(up);
    vector.rotated(across.length().choose(across.normalize(), Rgb::X), angle(y, up))
}

/// SeExpr's manual gives two points, and its code takes six numbers.
fn distance<'s>(call: &Call<'_, 's, '_>, a: Term<'s>, b: Term<'s>) -> Outcome<Term<'s>> {
    match call.further()?[..] {
        [] => Ok((a - b).length()),
        [c, x, y, z] => Ok((a.graph.combine([a, b, c]) - a.graph.combine([x, y, z])).length()),
        _ => fault(&call.span, "expected two points, or six numbers"),
    }
}
