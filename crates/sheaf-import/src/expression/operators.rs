//! Operators, and how tightly each binds.
//!
//! Invariant: arithmetic works on each channel. An order or a truth is that of the first channel,
//! and vectors are equal only if all three are.

use sheaf_scene::limits;

use super::{Datum, Operand, Outcome, Span, fault};
use crate::formulas::{Graph, Term};

/// The precedence of `-`, `+`, `!` and `~` before an operand.
pub const PREFIX: u8 = 7;
/// The precedence of `^`, which alone groups to the right.
pub const POWER: u8 = 8;

/// The precedence of `symbol` between two operands. Higher binds tighter.
pub fn precedence(symbol: &str) -> Option<u8> {
    Some(match symbol {
        "||" => 1,
        "&&" => 2,
        "==" | "!=" => 3,
        "<" | ">" | "<=" | ">=" => 4,
        "+" | "-" => 5,
        "*" | "/" | "%" => 6,
        "^" => POWER,
        _ => return None,
    })
}

/// `symbol a`.
pub fn prefix<'s>(symbol: &str, a: Term<'s>) -> Term<'s> {
    match symbol {
        "-" => -a,
        "!" => a.equal(0.0),
        "~" => 1.0 - a,
        _ => a,
    }
}

/// `a symbol b`.
pub fn infix<'s>(
    symbol: &str,
    a: &Operand<'s>,
    b: &Operand<'s>,
    graph: Graph<'s>,
) -> Outcome<Operand<'s>> {
    let span = a.span.start..b.span.end;
    let datum = match (symbol, &a.datum, &b.datum) {
        ("+", Datum::Text(a), Datum::Text(b)) => {
            let limit = limits::EXPRESSION_STRING;
            if a.len() + b.len() > limit {
                return fault(&span, format!("this string is past the limit of {limit} bytes"));
            }
            Datum::Text(format!("{a}{b}").into())
        }
        ("==" | "!=", Datum::Text(a), Datum::Text(b)) => {
            Datum::Numbers(graph.of(f32::from((a == b) == (symbol == "=="))))
        }
        _ => Datum::Numbers(arithmetic(symbol, a.term()?, b.term()?)),
    };
    Ok(Operand { datum, span })
}

/// `a symbol b`, where neither is a string.
pub fn arithmetic<'s>(symbol: &str, a: Term<'s>, b: Term<'s>) -> Term<'s> {
    let truth = |term: Term<'s>| term.first().choose(1.0, 0.0);
    let same = || {
        let [x, y, z] = a.equal(b).parts();
        x * y * z
    };
    match symbol {
        "||" => a.first().choose(1.0, truth(b)),
        "&&" => a.first().choose(truth(b), 0.0),
        "==" => same(),
        "!=" => 1.0 - same(),
        "<" => a.first().less(b.first()),
        ">" => a.first().greater(b.first()),
        "<=" => 1.0 - a.first().greater(b.first()),
        ">=" => 1.0 - a.first().less(b.first()),
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "%" => b.choose(a.modulo(b), 0.0),
        _ => power(a, b),
    }
}

/// `base ^ exponent`. Squares are common, and a product is both exact and far cheaper.
pub fn power<'s>(base: Term<'s>, exponent: Term<'s>) -> Term<'s> {
    if exponent.is(2.0) { base * base } else { base.signed_power(exponent) }
}

/// `vector[index]`. An index that varies and is out of range gives zero, as in SeExpr.
pub fn index<'s>(vector: Term<'s>, index: &Operand<'s>) -> Outcome<Term<'s>> {
    let whole = index.term()?.first().trunc();
    match whole.number() {
        Some(at @ 0.0..=2.0) => Ok(vector.part(at as usize)),
        Some(at) => fault(&index.span, format!("expected an index of 0, 1 or 2, found {at}")),
        None => Ok((0..3).fold(vector.graph.of(0.0), |rest, at| {
            whole.equal(at as f32).choose(vector.part(at), rest)
        })),
    }
}

/// `yes` where the number `condition` is not zero, and elsewhere `no`.
pub fn either<'s>(
    condition: Term<'s>,
    yes: &Datum<'s>,
    no: &Datum<'s>,
    span: &Span,
) -> Outcome<Datum<'s>> {
    match (condition.number(), yes, no) {
        (Some(0.0), ..) => Ok(no.clone()),
        (Some(_), ..) => Ok(yes.clone()),
        (None, &Datum::Numbers(yes), &Datum::Numbers(no)) => {
            Ok(Datum::Numbers(condition.choose(yes, no)))
        }
        _ => fault(span, "a string cannot depend on a condition that varies over the surface"),
    }
}
