//! The data-flow graph of one program, which folds constants and shares subexpressions as it grows.
//!
//! Invariant: its shape depends on a parameter's value only where that saves work, as a weight of 0
//! does, so that materials which differ only in their parameters mostly share a program.
//! A node refers only to nodes before it.

use std::collections::HashMap;

use sheaf_kernel::shader::given::{MAX_VARYINGS, VARYINGS};
use sheaf_kernel::shader::{MAX_INPUTS, MAX_OUTPUTS, Math, Op};
use sheaf_scene::{TextureId, Varying};

/// One output of a node: a number in each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wire(u32);

impl Wire {
    fn new(node: usize, output: usize) -> Self {
        Self((node * MAX_OUTPUTS + output) as u32)
    }

    /// The outputs of `node`, used or not.
    pub fn outputs(node: usize) -> [Self; MAX_OUTPUTS] {
        std::array::from_fn(|output| Self::new(node, output))
    }

    /// The node that it comes from.
    pub fn node(self) -> usize {
        self.index() / MAX_OUTPUTS
    }

    /// Which of that node's outputs it is.
    pub fn output(self) -> usize {
        self.index() % MAX_OUTPUTS
    }

    /// Its place in a table that has [`MAX_OUTPUTS`] entries for each node.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An operation and its inputs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operation {
    pub op: Op,
    inputs: [Wire; MAX_INPUTS],
    count: u8,
}

impl Operation {
    fn new(op: Op, given: &[Wire]) -> Self {
        let mut inputs = [Wire(0); MAX_INPUTS];
        inputs[..given.len()].copy_from_slice(given);
        Self { op, inputs, count: given.len() as u8 }
    }

    pub fn inputs(&self) -> &[Wire] {
        &self.inputs[..self.count.into()]
    }
}

pub enum Node {
    /// A constant of the material.
    Parameter(f32),
    /// A step of the program.
    Operation(Operation),
}

/// What kind of surface a program runs on.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Pose {
    /// One that is shaded as it is.
    #[default]
    Plain,
    /// One that has been displaced, and knows where it was at rest.
    Displaced,
    /// One that is about to be displaced. Its shape's own space stands for the world.
    Rest,
}

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    known: HashMap<Operation, usize>,
    /// For each node, whether its value comes from texels.
    fetched: Vec<bool>,
    /// For each node, what `origin` was when it was made.
    origins: Vec<Option<TextureId>>,
    /// The texture that is being lowered, if its time is to be told apart.
    pub origin: Option<TextureId>,
    /// What the slots that it reads hold. A material's programs share them.
    pub varyings: Vec<Varying>,
    /// Whether it reads any.
    pub varies: bool,
    pub pose: Pose,
    /// The shading normal, where a displacement's detail replaces the surface's own.
    pub detail: Option<[Wire; 3]>,
}

impl Graph {
    /// An empty graph for a surface in this `pose`.
    pub fn posed(pose: Pose) -> Self {
        Self { pose, ..Self::default() }
    }

    /// An empty graph for another program of the same material.
    pub fn next(self) -> Self {
        Self { varyings: self.varyings, ..Self::posed(self.pose) }
    }

    /// The slot of `varying`.
    fn slot(&mut self, varying: Varying) -> usize {
        self.varies = true;
        self.varyings.iter().position(|known| *known == varying).unwrap_or_else(|| {
            self.varyings.push(varying);
            self.varyings.len() - 1
        })
    }

    /// The first of the registers that `varying` is given in.
    pub fn register_of(&mut self, varying: Varying) -> u16 {
        // A material with too many is refused once they are all known.
        (VARYINGS + 9 * self.slot(varying).min(MAX_VARYINGS)) as u16
    }

    /// The value of `varying` at the shading point.
    pub fn varying(&mut self, varying: Varying) -> [Wire; 3] {
        let first = self.register_of(varying);
        self.apply(Op::Given(first), &[])
    }

    /// The shading normal, before any bump or normal map.
    pub fn normal(&mut self) -> [Wire; 3] {
        self.detail.unwrap_or_else(|| self.apply(Op::Normal, &[]))
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The [origin](Self::origin) of a `node`.
    pub fn origin_of(&self, node: usize) -> Option<TextureId> {
        self.origins[node]
    }

    /// The same `colour`, [vetted](Op::Vet) if arithmetic has given it. Nothing else can overflow.
    pub fn vetted(&mut self, colour: [Wire; 3]) -> [Wire; 3] {
        let is_computed = |wire: Wire| {
            matches!(self.nodes[wire.node()], Node::Operation(Operation { op: Op::Math(_), .. }))
        };
        let are_computed = colour.map(is_computed);
        if are_computed == [false; 3] {
            return colour;
        }
        let vetted: [Wire; 3] = self.apply(Op::Vet, &colour);
        // Channels that were one wire stay one, so that arithmetic on them is still done once.
        let first = |at: usize| colour.iter().position(|&wire| wire == colour[at]).unwrap_or(at);
        [0, 1, 2].map(|at| if are_computed[at] { vetted[first(at)] } else { colour[at] })
    }

    /// A constant that may differ between the materials of one program.
    pub fn parameter(&mut self, value: f32) -> Wire {
        self.nodes.push(Node::Parameter(value));
        self.fetched.push(false);
        self.origins.push(self.origin);
        Wire::new(self.nodes.len() - 1, 0)
    }

    /// A constant that is part of a formula.
    pub fn literal(&mut self, value: f32) -> Wire {
        let [wire] = self.apply(Op::Literal(value.to_bits()), &[]);
        wire
    }

    /// The value of a wire that is the same at every point.
    pub fn constant(&self, wire: Wire) -> Option<f32> {
        match self.nodes[wire.node()] {
            Node::Parameter(value) => Some(value),
            Node::Operation(_) => self.as_literal(wire),
        }
    }

    fn as_literal(&self, wire: Wire) -> Option<f32> {
        match self.nodes[wire.node()] {
            Node::Operation(Operation { op: Op::Literal(bits), .. }) => Some(f32::from_bits(bits)),
            _ => None,
        }
    }

    /// The outputs of `op`.
    pub fn apply<const N: usize>(&mut self, op: Op, inputs: &[Wire]) -> [Wire; N] {
        debug_assert_eq!(N, op.output_count());
        let node = self.node(op, inputs);
        std::array::from_fn(|output| Wire::new(node, output))
    }

    /// The same, however many there are.
    pub fn outputs_of(&mut self, op: Op, inputs: &[Wire]) -> Vec<Wire> {
        Wire::outputs(self.node(op, inputs))[..op.output_count()].to_vec()
    }

    fn node(&mut self, op: Op, inputs: &[Wire]) -> usize {
        let operation = Operation::new(op, inputs);
        let folded = self.fold(&operation);
        let is_fetched = matches!(op, Op::Image(_) | Op::Ptex { .. }) || self.is_fetched(inputs);
        *self.known.entry(operation).or_insert_with(|| {
            self.fetched.push(is_fetched);
            self.origins.push(self.origin);
            self.nodes.push(folded.map_or(Node::Operation(operation), Node::Parameter));
            self.nodes.len() - 1
        })
    }

    /// Whether any of `wires` comes from texels.
    pub fn is_fetched(&self, wires: &[Wire]) -> bool {
        wires.iter().any(|wire| self.fetched[wire.node()])
    }

    /// The result of arithmetic on constants, by the kernel's own formula.
    fn fold(&self, operation: &Operation) -> Option<f32> {
        let Op::Math(math) = operation.op else { return None };
        let mut values = [0.0; 3];
        for (value, &input) in values.iter_mut().zip(operation.inputs()) {
            *value = self.constant(input)?;
        }
        Some(math.apply(values[0], values[1], values[2]))
    }

    /// The result of `math`.
    pub fn math<const N: usize>(&mut self, math: Math, inputs: [Wire; N]) -> Wire {
        self.math_of(math, &inputs)
    }

    /// The same, for as many inputs as it takes.
    pub fn math_of(&mut self, math: Math, inputs: &[Wire]) -> Wire {
        match (math, inputs) {
            (Math::Multiply, &[one, other]) if self.as_literal(one) == Some(1.0) => other,
            (Math::Multiply, &[other, one]) if self.as_literal(one) == Some(1.0) => other,
            (Math::Mean, &[a, b, c]) if a == b && b == c => a,
            _ => self.apply::<1>(Op::Math(math), inputs)[0],
        }
    }

    pub fn multiply(&mut self, a: Wire, b: Wire) -> Wire {
        self.math(Math::Multiply, [a, b])
    }

    /// `a * factor + term`, for numbers of a formula.
    pub fn affine(&mut self, a: Wire, factor: f32, term: f32) -> Wire {
        let inputs = [a, self.literal(factor), self.literal(term)];
        self.math(Math::MultiplyAdd, inputs)
    }

    /// `1 - a`.
    pub fn complement(&mut self, a: Wire) -> Wire {
        let one = self.literal(1.0);
        self.math(Math::Subtract, [one, a])
    }

    pub fn clamp(&mut self, a: Wire, low: f32, high: f32) -> Wire {
        let inputs = [a, self.literal(low), self.literal(high)];
        self.math(Math::Clamp, inputs)
    }

    pub fn dot<const N: usize>(&mut self, a: [Wire; N], b: [Wire; N]) -> Wire {
        let first = self.multiply(a[0], b[0]);
        (1..N).fold(first, |sum, axis| self.math(Math::MultiplyAdd, [a[axis], b[axis], sum]))
    }

    pub fn lerp(&mut self, a: [Wire; 3], b: [Wire; 3], amount: Wire) -> [Wire; 3] {
        [0, 1, 2].map(|channel| self.math(Math::Lerp, [a[channel], b[channel], amount]))
    }
}
