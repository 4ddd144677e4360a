//! Choices among several values.
//!
//! Invariant: a choice of weight zero is never made, unless all weigh that. The work follows the
//! number of arguments, and not the size of a range.

use super::noise::hash;
use crate::expression::fault;
use crate::formulas::Term;

functions! { |call|
    cycle(index, low, high) => {
        let (low, count) = range(low, high);
        low + index.trunc().modulo(count)
    };
    choose(index, a, b; ...) => evenly(index, &[vec![a, b], call.further()?].concat());
    swatch(index, a, b; ...) => evenly(index, &[vec![a, b], call.further()?].concat());
    wchoose(index, a, a_weight, b, b_weight; ...) => {
        let all = [vec![a, a_weight, b, b_weight], call.further()?].concat();
        let (pairs, []) = all.as_chunks() else {
            return fault(&call.span, "each choice needs a weight");
        };
        let total = pairs.iter().fold(index.graph.of(0.0), |sum, &[_, weight]| sum + weight);
        weighted(index.saturate() * total, pairs)
    };
    pick(index, low, high; ...) => pick(hash(index, &[]), range(low, high), &call.further()?);
}

/// The first of the whole numbers from `low` to `high`, and how many there are: at least one.
fn range<'s>(low: Term<'s>, high: Term<'s>) -> (Term<'s>, Term<'s>) {
    (low.trunc(), (high.trunc() - low.trunc() + 1.0).max(1.0))
}

fn evenly<'s>(index: Term<'s>, choices: &[Term<'s>]) -> Term<'s> {
    let key = index * choices.len() as f32;
    let later = choices.iter().enumerate().skip(1);
    later.fold(choices[0], |before, (at, &choice)| key.less(at as f32).choose(before, choice))
}

/// Of `pairs` of a choice and its weight, the one whose share of the total holds `key`.
fn weighted<'s>(key: Term<'s>, pairs: &[[Term<'s>; 2]]) -> Term<'s> {
    let (mut result, mut start) = (pairs[0][0], key.graph.of(0.0));
    for &[choice, weight] in pairs {
        let is_reached = start.choose(key.greater(start), 1.0);
        result = (is_reached * weight.greater(0.0)).choose(choice, result);
        start = start + weight;
    }
    result
}

/// One of `count` numbers from `low`, for a `random` from 0 to 1. Those past `weights` weigh 1.
fn pick<'s>(
    random: Term<'s>,
    (low, count): (Term<'s>, Term<'s>),
    weights: &[Term<'s>],
) -> Term<'s> {
    let listed = weights.iter().enumerate();
    let mut pairs: Vec<_> =
        listed.map(|(at, &weight)| [low + at as f32, weight * count.greater(at as f32)]).collect();
    let total = pairs.iter().fold(low.graph.of(0.0), |sum, &[_, weight]| sum + weight);
    let others = (count - weights.len() as f32).max(0.0);
    let key = random * (total + others);
    let among_others = (key - total).floor().min(others - 1.0).max(0.0);
    pairs.push([low + weights.len() as f32 + among_others, others]);
    weighted(key, &pairs)
}
