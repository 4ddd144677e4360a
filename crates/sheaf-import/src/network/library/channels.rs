//! Constants, and taking channels apart and putting them together.
//!
//! Invariant: a channel that is constant stays a constant.

use super::shaders::unlit;
use super::{Call, Datum, Definition, Quad, node, number};

pub const NODES: &[Definition] = &[
    node("constant", "value=0", |call| pass(call, "value")),
    node("dot", "in=0", |call| pass(call, "in")),
    node("blur", "in=0 filtertype=box", |call| pass(call, "in")),
    node("convert", "in=0", convert),
    node("extract", "in=0 index=0", extract),
    // Each link takes the channel that it names.
    node("separate2", "in=0", |call| call.quad("in").into()),
    node("separate3", "in=0", |call| call.quad("in").into()),
    node("separate4", "in=0", |call| call.quad("in").into()),
    node("combine2", "in1=0 in2=0", combine2),
    node("combine3", "in1=0 in2=0 in3=0", |call| Quad::of_parts(&call.terms::<3>()).into()),
    node("combine4", "in1=0 in2=0 in3=0 in4=0", |call| Quad::of_parts(&call.terms::<4>()).into()),
    node("swizzle", "in=0 channels", swizzle),
];

/// The input `name`, of whatever type.
fn pass(call: &Call, name: &str) -> Datum {
    let has_channels = !["string", "filename", "matrix", "surfaceshader"]
        .iter()
        .any(|other| call.kind.type_name.starts_with(other));
    if has_channels { call.quad(name).resized(call.kind.width()).into() } else { call.given(name) }
}

fn convert(call: &Call) -> Datum {
    let quad = call.quad("in");
    match call.kind.type_name {
        "surfaceshader" => {
            let opacity = if quad.width == 4 { quad.w } else { call.graph.of(1.0) };
            unlit(call, quad.resized(3).xyz, opacity)
        }
        "boolean" => number(1.0 - quad.part(0).equal(0.0)),
        _ => quad.resized(call.kind.width()).into(),
    }
}

fn extract(call: &Call) -> Datum {
    let (quad, index) = (call.quad("in"), call.choice("index"));
    let channels = if quad.width == 1 { 4 } else { quad.width as i32 };
    if !(0..channels).contains(&index) {
        call.reject("index", "that of a channel");
        return number(quad.part(0));
    }
    number(quad.part(index as usize))
}

/// Two numbers, three channels and a number, or two pairs.
fn combine2(call: &Call) -> Datum {
    let [first, second] = call.quads();
    if call.kind.width() < 4 {
        return Quad::of_parts(&[first.part(0), second.part(0)]).into();
    }
    if call.kind.type_name.ends_with("VV") || first.width == 2 || second.width == 2 {
        return Quad::of_parts(&[first.part(0), first.part(1), second.part(0), second.part(1)])
            .into();
    }
    Quad::new(4, first.xyz, || second.part(0)).into()
}

/// Of version 1.38.
fn swizzle(call: &Call) -> Datum {
    let quad = call.quad("in");
    let part = |letter| match letter {
        '0' => Some(call.graph.of(0.0)),
        '1' => Some(call.graph.of(1.0)),
        _ => Some(quad.part("rgbaxyzw".find(letter)? % 4)),
    };
    match call.text("channels").chars().map(part).collect::<Option<Vec<_>>>() {
        Some(parts) if parts.is_empty() => quad.resized(call.kind.width()).into(),
        Some(parts) if parts.len() <= 4 => Quad::of_parts(&parts).into(),
        _ => {
            call.reject("channels", "up to four of rgba, xyzw, 0 and 1");
            quad.into()
        }
    }
}
