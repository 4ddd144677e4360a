//! Ramps, splits and shapes in the plane.
//!
//! Invariant: v runs up, so the top of a ramp is at 1.

use std::f32::consts::TAU;

use super::{Call, Datum, Definition, Quad, node, number, vector};
use crate::formulas::Term;

/// The most colours of a `ramp`.
const KNOTS: i32 = 10;

pub const NODES: &[Definition] = &[
    node("ramplr", "valuel=0 valuer=0 texcoord=UV0", |call| {
        between(call, coordinate(call, 0).saturate())
    }),
    node("ramptb", "valueb=0 valuet=0 texcoord=UV0", |call| {
        between(call, coordinate(call, 1).saturate())
    }),
    node("splitlr", "valuel=0 valuer=0 center=0.5 texcoord=UV0", |call| {
        between(call, 1.0 - coordinate(call, 0).less(call.term("center")))
    }),
    node("splittb", "valueb=0 valuet=0 center=0.5 texcoord=UV0", |call| {
        between(call, 1.0 - coordinate(call, 1).less(call.term("center")))
    }),
    node("ramp4", "valuebl=0 valuebr=0 valuetl=0 valuetr=0 texcoord=UV0", |call| {
        let [s, t] = [0, 1].map(|axis| coordinate(call, axis).saturate());
        call.each(|[a, b, c, d]| a.lerp(b, s).lerp(c.lerp(d, s), t))
    }),
    node(
        "ramp",
        "texcoord=UV0 type=0 interpolation=1 num_intervals=2 interval1=0 color1=0,0,0,1 \
         interval2=1 color2=1 interval3=1 color3=1 interval4=1 color4=1 interval5=1 color5=1 \
         interval6=1 color6=1 interval7=1 color7=1 interval8=1 color8=1 interval9=1 color9=1 \
         interval10=1 color10=1",
        ramp,
    ),
    node("checkerboard", "color2=0 color1=1 uvtiling=8 uvoffset=0 texcoord=UV0", |call| {
        let [column, row, _] = tiled(call).floor().parts();
        between(call, (column + row).modulo(2.0))
    }),
    node("grid", "texcoord=UV0 uvtiling=1 uvoffset=0 thickness=0.05 staggered=0", |call| {
        let [s, t, _] = tiled(call).parts();
        let s = s + t.modulo(2.0).greater(1.0) * call.term("staggered") * 0.5;
        let [s, t] = [s, t].map(|at| at.fract().mul_add(2.0, -1.0).abs());
        vector(3, s.max(t).greater(1.0 - call.term("thickness")))
    }),
    node("circle", "texcoord=UV0 center=0 radius=0.5", |call| {
        let [at, centre, radius] = call.terms();
        number(1.0 - planar_length(at - centre).greater(radius.abs()))
    }),
    node("line", "texcoord=UV0 center=0 radius=0.1 point1=0.25 point2=0.75", |call| {
        let [at, centre, radius, start, end] = call.terms();
        let [offset, span] = [at - centre - start, end - start].map(pair);
        let along = (offset.dot(span) / span.dot(span)).saturate();
        number(1.0 - planar_length(offset.xyz - span.xyz * along).greater(radius))
    }),
];

fn pair(term: Term) -> Quad {
    Quad::new(2, term, || term)
}

fn planar_length(term: Term) -> Term {
    pair(term).dot(pair(term)).sqrt()
}

fn coordinate<'a>(call: &Call<'a, '_>, axis: usize) -> Term<'a> {
    call.quad("texcoord").part(axis)
}

fn tiled<'a>(call: &Call<'a, '_>) -> Term<'a> {
    call.term("texcoord") * call.term("uvtiling") - call.term("uvoffset")
}

/// From the node's first input to its second.
fn between<'a>(call: &Call<'a, '_>, amount: Term<'a>) -> Datum {
    call.each(|[first, second]| first.lerp(second, amount))
}

fn ramp(call: &Call) -> Datum {
    let centred = call.term("texcoord") - 0.5;
    let [s, t, _] = centred.parts();
    let x = match call.choice("type") {
        ..=0 => coordinate(call, 0),
        1 => s.atan2(t) / TAU + 0.5,
        2 => planar_length(centred) * 1.414,
        _ => s.abs().max(t.abs()) * 2.0,
    };
    let interpolation = call.choice("interpolation");
    let count = call.choice("num_intervals").clamp(1, KNOTS);
    let knots: Vec<_> = (1..=count)
        .map(|knot| (call.term(&format!("interval{knot}")), call.quad(&format!("color{knot}"))))
        .collect();
    let curve = |channel: for<'g> fn(Quad<'g>) -> Term<'g>| {
        let knots: Vec<_> = knots.iter().map(|&(at, colour)| (at, channel(colour))).collect();
        x.ramp(&knots, |_, low, high| {
            let share = match interpolation {
                ..=0 => x.linearstep(low, high),
                1 => x.smoothstep(low, high),
                _ => 1.0 - x.less(high),
            };
            share * x.greater(low)
        })
    };
    Quad::new(4, curve(|colour| colour.xyz), || curve(|colour| colour.w)).into()
}
