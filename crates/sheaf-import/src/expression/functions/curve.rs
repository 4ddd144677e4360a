//! Curves through control points.
//!
//! Invariant: each segment starts at its first point, and a curve is level beyond its ends. The
//! points' positions are fixed; their values may vary.

use super::Call;
use crate::expression::{Outcome, fault};
use crate::formulas::Term;

functions! { |call|
    curve(x; ...) => curve(call, x.first())?;
    ccurve(x; ...) => curve(call, x.first())?;
    spline(x, y1, y2, y3, y4; ...) => spline(x, &[vec![y1, y2, y3, y4], call.further()?].concat());
}

/// How a curve leaves a point, in the order of SeExpr's codes.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Level,
    Linear,
    Smooth,
    Spline,
    Monotone,
}

struct Knot<'s> {
    position: f32,
    value: Term<'s>,
    shape: Shape,
}

fn curve<'s>(call: &Call<'_, 's, '_>, x: Term<'s>) -> Outcome<Term<'s>> {
    let further = call.further()?;
    let (triples @ [_, ..], []) = further.as_chunks() else {
        let cause = "after its parameter, a curve takes a position, a value and an interpolation \
                     for each point";
        return fault(&call.span, cause);
    };
    let shapes = [Shape::Level, Shape::Linear, Shape::Smooth, Shape::Spline, Shape::Monotone];
    let mut knots = Vec::new();
    for &[position, value, code] in triples {
        let shape = shapes[call.code(code, "the interpolation", 0..=4)? as usize];
        knots.push(Knot { position: call.fixed(position, "a point's position")?, value, shape });
    }
    knots.sort_by(|a, b| a.position.total_cmp(&b.position));

    let (slopes, mut result) = (slopes(&knots), knots[0].value);
    for (index, [from, to]) in knots.array_windows().enumerate() {
        let (a, b, width) = (from.value, to.value, to.position - from.position);
        let t = (x - from.position) / width;
        let segment = match from.shape {
            Shape::Level => a,
            Shape::Linear => a.lerp(b, t),
            Shape::Smooth => hermite([a, b], [x.graph.of(0.0); 2], t),
            _ => hermite([a, b], [slopes[index] * width, slopes[index + 1] * width], t),
        };
        result = x.less(from.position).choose(result, segment);
    }
    let last = &knots[knots.len() - 1];
    Ok(x.less(last.position).choose(result, last.value))
}

/// Centred differences, and zero at the ends. Beside a monotone segment they are limited to three
/// times its own slope (Fritsch and Carlson 1980).
fn slopes<'s>(knots: &[Knot<'s>]) -> Vec<Term<'s>> {
    let between = |a: &Knot<'s>, b: &Knot<'s>| (b.value - a.value) / (b.position - a.position);
    let mut slopes = vec![knots[0].value.graph.of(0.0); knots.len()];
    for (index, [before, _, after]) in knots.array_windows().enumerate() {
        slopes[index + 1] = between(before, after);
    }
    for (index, [from, to]) in knots.array_windows().enumerate() {
        if from.shape == Shape::Monotone {
            let own = between(from, to);
            for slope in &mut slopes[index..=index + 1] {
                *slope = (*slope / own).clamp(0.0, 3.0) * own;
            }
        }
    }
    slopes
}

/// Catmull and Rom's spline (1974), from the second of `values` at 0 to the last but one at 1.
fn spline<'s>(x: Term<'s>, values: &[Term<'s>]) -> Term<'s> {
    let along = x.saturate() * (values.len() - 3) as f32;
    values.array_windows().enumerate().fold(values[1], |before, (index, &[p, a, b, q])| {
        let t = along - index as f32;
        t.less(0.0).choose(before, hermite([a, b], [(b - p) * 0.5, (q - a) * 0.5], t))
    })
}

/// The cubic with these values and slopes at 0 and 1.
fn hermite<'s>([a, b]: [Term<'s>; 2], [from, to]: [Term<'s>; 2], t: Term<'s>) -> Term<'s> {
    let cubic = from + to - (b - a) * 2.0;
    cubic.mul_add(t, b - a - from - cubic).mul_add(t, from).mul_add(t, a)
}
