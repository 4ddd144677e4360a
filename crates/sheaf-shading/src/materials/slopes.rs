//! The derivatives of a graph's wires along u and v, from which lookups take their filter widths.
//!
//! Invariant: steps and jumps have no slope, so a coordinate that wraps leaves no blurred seam.
//! What has no rule here has no slope either, which errs on the sharp side.

use std::collections::HashMap;

use sheaf_kernel::shader::given::VARYINGS;
use sheaf_kernel::shader::{Math, Op};

use super::graph::{Graph, Node, Operation, Wire};

/// A derivative; `None` where it is zero at every point.
type Slope = Option<Wire>;

/// The derivatives that have been worked out along one axis.
pub struct Slopes {
    /// 0 for u, 1 for v.
    axis: usize,
    known: HashMap<Wire, Slope>,
}

impl Slopes {
    pub fn along(axis: usize) -> Self {
        Self { axis, known: HashMap::new() }
    }

    /// Says what the derivative of `wire` is, in place of any rule.
    pub fn declare(&mut self, wire: Wire, slope: Slope) {
        self.known.insert(wire, slope);
    }

    /// The derivative of `wire`.
    pub fn of(&mut self, graph: &mut Graph, wire: Wire) -> Slope {
        let mut pending = vec![wire];
        while let Some(&next) = pending.last() {
            let slope = match graph.nodes()[next.node()] {
                _ if self.known.contains_key(&next) => self.known[&next],
                Node::Operation(operation @ Operation { op: Op::Math(math), .. }) => {
                    let waiting = pending.len();
                    pending.extend(
                        operation.inputs().iter().filter(|input| !self.known.contains_key(input)),
                    );
                    if pending.len() > waiting {
                        continue;
                    }
                    let input = |at: usize| operation.inputs().get(at).copied();
                    let slopes = [0, 1, 2].map(|at| self.known[&input(at)?]);
                    chain(graph, math, [0, 1, 2].map(|at| input(at).unwrap_or(next)), next, slopes)
                }
                Node::Operation(Operation { op, .. }) => self.source(graph, op, next.output()),
                Node::Parameter(_) => None,
            };
            self.known.insert(next, slope);
            pending.pop();
        }
        self.known[&wire]
    }

    fn source(&self, graph: &mut Graph, op: Op, output: usize) -> Slope {
        let op = match op {
            Op::Uv if output == self.axis => return Some(graph.literal(1.0)),
            Op::Position => [Op::Dpdu, Op::Dpdv][self.axis],
            Op::Given(first) if usize::from(first).checked_sub(VARYINGS)? % 9 == 0 => {
                Op::Given(first + 3 + 3 * self.axis as u16)
            }
            _ => return None,
        };
        Some(graph.apply::<3>(op, &[])[output])
    }
}

/// The derivative of `result`, which is `math` of `a, b, c`, from theirs.
fn chain(
    graph: &mut Graph,
    math: Math,
    [a, b, c]: [Wire; 3],
    result: Wire,
    slopes: [Slope; 3],
) -> Slope {
    let (zero, one) = (graph.literal(0.0), graph.literal(1.0));
    let negated = |graph: &mut Graph, wire| graph.math(Math::Subtract, [zero, wire]);
    let partial = |graph: &mut Graph, argument: usize| {
        Some(match (math, argument) {
            (Math::Add, _) | (Math::Subtract | Math::OrElse, 0) | (Math::MultiplyAdd, 2) => one,
            (Math::Subtract, _) => graph.literal(-1.0),
            (Math::Multiply | Math::MultiplyAdd, _) => [b, a][argument],
            (Math::Divide, 0) => graph.math(Math::Divide, [one, b]),
            (Math::Divide, _) => {
                let ratio = graph.math(Math::Divide, [result, b]);
                negated(graph, ratio)
            }
            (Math::Lerp, 0) => graph.complement(c),
            (Math::Lerp, 1) => c,
            (Math::Lerp, _) => graph.math(Math::Subtract, [b, a]),
            (Math::Mean, _) => graph.literal(1.0 / 3.0),
            (Math::Min | Math::Max | Math::Clamp, 0) => graph.math(Math::Equal, [result, a]),
            (Math::Select, 0) => graph.math(Math::Equal, [c, zero]),
            // Where both are equal, only the first counts.
            (Math::Min | Math::Max | Math::OrElse | Math::Select, 1) => {
                let compared = if math == Math::Select { [c, zero] } else { [result, a] };
                let is_first = graph.math(Math::Equal, compared);
                graph.complement(is_first)
            }
            (Math::Clamp, _) => graph.math(Math::Less, [[a, b], [c, a]][argument - 1]),
            (Math::Abs, _) => graph.math(Math::Divide, [a, result]),
            (Math::Sqrt, _) => {
                let half = graph.literal(0.5);
                graph.math(Math::Divide, [half, result])
            }
            (Math::Power | Math::SignedPower, 0) => {
                let product = graph.multiply(b, result);
                graph.math(Math::Divide, [product, a])
            }
            (Math::Power | Math::SignedPower, _) => {
                let logarithm = graph.math(Math::Log, [a]);
                graph.multiply(result, logarithm)
            }
            (Math::Exp, _) => result,
            (Math::Log, _) => graph.math(Math::Divide, [one, a]),
            (Math::Sin, _) => graph.math(Math::Cos, [a]),
            (Math::Cos, _) => {
                let sine = graph.math(Math::Sin, [a]);
                negated(graph, sine)
            }
            (Math::Acos, _) => {
                let inputs = [graph.literal(-1.0), graph.math(Math::Sin, [result])];
                graph.math(Math::Divide, inputs)
            }
            (Math::Atan2, _) => {
                let inputs = [[b, negated(graph, a)][argument], graph.dot([a, b], [a, b])];
                graph.math(Math::Divide, inputs)
            }
            _ => return None,
        })
    };
    let mut sum = None;
    for (argument, slope) in slopes.into_iter().enumerate() {
        let Some(slope) = slope else { continue };
        let Some(partial) = partial(graph, argument) else { continue };
        sum = Some(match sum {
            Some(sum) => graph.math(Math::MultiplyAdd, [partial, slope, sum]),
            None => graph.multiply(partial, slope),
        });
    }
    sum
}
