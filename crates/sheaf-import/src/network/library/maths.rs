//! Arithmetic, vectors, logic and conditionals.
//!
//! Invariant: what has no real value, such as a division by zero, gives zero.

use std::f32::consts::{FRAC_PI_2, PI};

use glam::{Mat3, Mat4};
use sheaf_scene::Rgb;

use super::{Call, Datum, Definition, Quad, node, number, vector};
use crate::formulas::Term;
use crate::network::Port;

pub const NODES: &[Definition] = &[
    node("add", "in1=0 in2=0", |call| call.each(|[a, b]| a + b)),
    node("subtract", "in1=0 in2=0", |call| call.each(|[a, b]| a - b)),
    node("multiply", "in1=0 in2=1", |call| call.each(|[a, b]| a * b)),
    node("divide", "in1=0 in2=1", |call| call.each(|[a, b]| a / b)),
    node("modulo", "in1=0 in2=1", |call| call.each(|[a, b]| a.modulo(b))),
    node("power", "in1=0 in2=1", |call| call.each(|[a, b]| a.signed_power(b))),
    node("safepower", "in1=0 in2=1", |call| call.each(|[a, b]| odd_power(a, b))),
    node("min", "in1=0 in2=0", |call| call.each(|[a, b]| a.min(b))),
    node("max", "in1=0 in2=0", |call| call.each(|[a, b]| a.max(b))),
    node("clamp", "in=0 low=0 high=1", |call| call.each(|[a, low, high]| a.clamp(low, high))),
    node("invert", "in=0 amount=1", |call| call.each(|[a, amount]| amount - a)),
    node("absval", "in=0", |call| call.each(|[a]| a.abs())),
    node("sign", "in=0", |call| call.each(|[a]| a.sign())),
    node("fract", "in=0", |call| call.each(|[a]| a.fract())),
    node("floor", "in=0", |call| call.each(|[a]| a.floor())),
    node("ceil", "in=0", |call| call.each(|[a]| a.ceil())),
    node("round", "in=0", |call| call.each(|[a]| (a.abs() + 0.5).floor() * a.sign())),
    node("sqrt", "in=0", |call| call.each(|[a]| a.sqrt())),
    node("ln", "in=1", |call| call.each(|[a]| a.ln())),
    node("exp", "in=0", |call| call.each(|[a]| a.exp())),
    node("sin", "in=0", |call| call.each(|[a]| a.sin())),
    node("cos", "in=0", |call| call.each(|[a]| a.cos())),
    node("tan", "in=0", |call| call.each(|[a]| a.sin() / a.cos())),
    node("asin", "in=0", |call| call.each(|[a]| FRAC_PI_2 - a.acos())),
    node("acos", "in=0", |call| call.each(|[a]| a.acos())),
    node("atan2", "iny=0 inx=1 in1=0 in2=1", atan2),
    node("trianglewave", "in=0", |call| call.each(|[a]| 0.5 - (a.abs().fract() - 0.5).abs())),
    node("normalize", "in=0", normalize),
    node("magnitude", "in=0", |call| number(length(call.quad("in")))),
    node("distance", "in1=0 in2=0", |call| {
        number(length(call.quad("in1").zip(call.quad("in2"), |a, b| a - b)))
    }),
    node("dotproduct", "in1=0 in2=0", |call| number(call.quad("in1").dot(call.quad("in2")))),
    node("crossproduct", "in1=0 in2=0", |call| vector(3, call.term("in1").cross(call.term("in2")))),
    node("reflect", "in=1,0,0 normal=Nworld", |call| {
        let [incident, normal] = call.terms();
        vector(3, incident - normal * (normal.dot(incident) * 2.0))
    }),
    node("refract", "in=1,0,0 normal=Nworld ior=1", refract),
    node("rotate2d", "in=0 amount=0", |call| {
        vector(2, rotate2d(call.term("in"), call.term("amount")))
    }),
    node("rotate3d", "in=0 amount=0 axis=0,1,0", |call| {
        let [point, degrees, axis] = call.terms();
        vector(3, rotate3d(point, degrees, axis))
    }),
    node("place2d", "texcoord=0 pivot=0 scale=1 rotate=0 offset=0 operationorder=0", |call| {
        vector(2, place2d(call.terms(), call.choice("operationorder")))
    }),
    node("UsdTransform2d", "in=0 rotation=0 scale=1 translation=0", |call| {
        let [point, degrees, scale, translation] = call.terms();
        vector(2, rotate2d(point * scale, -degrees) + translation)
    }),
    node("transformmatrix", "in=0 mat", transform),
    node("and", "in1=0 in2=0", |call| call.each(|[a, b]| a.min(b))),
    node("or", "in1=0 in2=0", |call| call.each(|[a, b]| a.max(b))),
    node("xor", "in1=0 in2=0", |call| call.each(|[a, b]| 1.0 - a.equal(b))),
    node("not", "in=0", |call| call.each(|[a]| a.equal(0.0))),
    node("ifgreater", "in1=0 in2=0 value1=1 value2=0", |call| branch(call, |a, b| a.greater(b))),
    node("ifgreatereq", "in1=0 in2=0 value1=1 value2=0", |call| {
        branch(call, |a, b| 1.0 - a.less(b))
    }),
    node("ifequal", "in1=0 in2=0 value1=0 value2=0", |call| branch(call, |a, b| a.equal(b))),
    node("switch", "which=0 in1=0 in2=0 in3=0 in4=0 in5=0 in6=0 in7=0 in8=0 in9=0 in10=0", switch),
];

/// The power of the magnitude, with the sign of `base`.
pub fn odd_power<'g>(base: Term<'g>, exponent: Term<'g>) -> Term<'g> {
    if exponent.is(1.0) { base } else { base.abs().power(exponent) * base.sign() }
}

/// MaterialX turns clockwise.
pub fn rotate2d<'g>(point: Term<'g>, degrees: Term<'g>) -> Term<'g> {
    if degrees.is(0.0) {
        return point;
    }
    let ([x, y, z], radians) = (point.parts(), degrees * (PI / 180.0));
    let across = point.graph.combine([y, x, z]);
    point.mul_add(radians.cos(), across * (radians.sin() * Rgb::new(1.0, -1.0, 0.0)))
}

pub fn rotate3d<'g>(point: Term<'g>, degrees: Term<'g>, axis: Term<'g>) -> Term<'g> {
    point.rotated(axis.normalize(), degrees * (-PI / 180.0))
}

/// Coordinates for a texture that is scaled, turned and moved; in the reverse `order` unless 0.
pub fn place2d([point, pivot, scale, degrees, offset]: [Term; 5], order: i32) -> Term {
    if scale.constant().is_some_and(|scale| scale.x == 1.0 && scale.y == 1.0) && degrees.is(0.0) {
        return point - offset;
    }
    match order {
        0 => rotate2d((point - pivot) / scale, degrees) + (pivot - offset),
        _ => rotate2d(point - (pivot + offset), degrees) / scale + pivot,
    }
}

fn length(quad: Quad) -> Term {
    quad.dot(quad).sqrt()
}

fn normalize(call: &Call) -> Datum {
    let quad = call.quad("in").resized(call.kind.width());
    match quad.width {
        3 if call.is_surface_direction(quad.xyz) => quad.into(),
        3 => vector(3, quad.xyz.normalize()),
        _ => quad.zip(Quad::number(length(quad)), |a, length| a / length).into(),
    }
}

/// Version 1.38 calls its inputs `in1` and `in2`.
fn atan2(call: &Call) -> Datum {
    let is_old = ["in1", "in2"].iter().any(|&name| call.node.inputs.contains_key(name));
    call.each(|[y, x, old_y, old_x]| if is_old { old_y.atan2(old_x) } else { y.atan2(x) })
}

fn refract(call: &Call) -> Datum {
    let [incident, normal, ratio] = call.terms();
    let cosine = incident.dot(normal);
    let squared = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
    let bent = incident * ratio - normal * ratio.mul_add(cosine, squared.sqrt());
    vector(3, squared.less(0.0).choose(0.0, bent))
}

/// A row vector, with a 1 added if it is short, times a constant matrix.
fn transform(call: &Call) -> Datum {
    let point = call.quad("in").resized(call.kind.width());
    let numbers: Vec<f32> = match call.given("mat") {
        Datum::Nothing => return point.into(),
        Datum::Uniform(Port::Numbers { values, .. }) => values.iter().map(|&n| n as f32).collect(),
        _ => Vec::new(),
    };
    let matrix = match numbers.len() {
        9 => Mat4::from_mat3(Mat3::from_cols_slice(&numbers)),
        16 => Mat4::from_cols_slice(&numbers),
        _ => {
            call.reject("mat", "a constant matrix");
            return point.into();
        }
    };
    let xyz = if point.width == 2 { point.resized(3).xyz + Rgb::Z } else { point.xyz };
    let moved = xyz.transform(Mat3::from_mat4(matrix)) + point.w * matrix.w_axis.truncate();
    let w = || xyz.dot(matrix.row(3).truncate()) + point.w * matrix.w_axis.w;
    Quad::new(point.width, moved, w).into()
}

fn branch(call: &Call, holds: for<'g> fn(Term<'g>, Term<'g>) -> Term<'g>) -> Datum {
    let holds = holds(call.term("value1"), call.term("value2"));
    if call.kind.type_name.starts_with("boolean") {
        return number(holds);
    }
    call.each(|[yes, no]| holds.choose(yes, no))
}

fn switch(call: &Call) -> Datum {
    call.each(|inputs: [Term; 11]| {
        let cases = inputs.into_iter().enumerate().skip(1).rev();
        cases.fold(call.graph.of(0.0), |later, (bound, case)| {
            inputs[0].less(bound as f32).choose(case, later)
        })
    })
}
