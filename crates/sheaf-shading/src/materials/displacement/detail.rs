//! The shading normal of a displaced surface, with the detail that is finer than its dicing.
//!
//! The offset's graph is copied into the surface's program, with the rest point in place of the
//! shading point, and differentiated as it goes. Arithmetic has exact slopes; only an image or a
//! noise is read again, half a footprint further along u and along v.
//!
//! Invariant: a node's slopes directly follow it, so the copy needs about three times the registers
//! of the offset alone, however long that is.

use sheaf_kernel::lattice::Pattern;
use sheaf_kernel::shader::given::VARYINGS;
use sheaf_kernel::shader::{MAX_OUTPUTS, Math, Op};
use sheaf_kernel::texture::Filter;
use sheaf_scene::{REST_NORMAL, REST_POSITION, Varying};

use super::offset::Offset;
use super::vectors::{self, Vector};
use crate::materials::graph::{Graph, Node, Wire};
use crate::materials::slopes::Slopes;
use crate::materials::{Excess, MATERIAL_OPERATIONS};

/// The least step, over the distance from the shape's origin: 64 roundings.
const LEAST_STEP: f32 = 1.0 / 131_072.0;
/// Between these cosines to the facet's normal, the true one takes over from it. Facets that span a
/// jump in the offset stand across the true surface, and have to be shaded as the cliffs they are.
const FADE: [f32; 2] = [0.1, 0.3];

/// The unit normal in the world, on the facet's front; the ordinary one where there is no rest pose.
pub fn normal(graph: &mut Graph, offset: &Offset) -> Result<Vector, Excess> {
    let mut rest = RestPoint::new(graph);
    let moved = rest.copy(graph, offset)?;
    let to_world = [0, 1, 2].map(|axis| graph.varying(Varying::ObjectAxis(axis)));
    // Tangents go by the transform itself. The side is the facet's, which knows of mirrors and flips.
    let [along_u, along_v] = [0, 1].map(|axis| {
        let tangent = [0, 1, 2].map(|at| match rest.slopes[axis].of(graph, moved[at]) {
            Some(slope) => graph.math(Math::Add, [rest.tangents[axis][at], slope]),
            None => rest.tangents[axis][at],
        });
        let tangent = vectors::weighed(graph, to_world, tangent);
        vectors::unit(graph, tangent)
    });
    let (normal, facet) = (vectors::cross(graph, along_u, along_v), graph.apply(Op::Normal, &[]));
    let normal = vectors::unit(graph, normal);
    let normal = vectors::facing(graph, normal, facet);

    let cosine = graph.dot(normal, facet);
    let share = graph.affine(cosine, 1.0 / (FADE[1] - FADE[0]), FADE[0] / (FADE[0] - FADE[1]));
    // A NaN is clamped to zero.
    let share = graph.clamp(share, 0.0, 1.0);
    let blend = graph.lerp(facet, normal, share);
    let blend = vectors::unit(graph, blend);
    Ok([0, 1, 2].map(|axis| graph.math(Math::Select, [facet[axis], blend[axis], share])))
}

/// The smooth surface at rest under a hit, in the shape's own space.
struct RestPoint {
    position: Vector,
    /// Its slopes are the surface's curvature.
    normal: Vector,
    /// The facet's, laid in the normal's plane, so that they do not show the facets.
    tangents: [Vector; 2],
    /// The steps in u and v over which to difference.
    steps: [Wire; 2],
    slopes: [Slopes; 2],
}

impl RestPoint {
    fn new(graph: &mut Graph) -> Self {
        let [position, normal] =
            [REST_POSITION, REST_NORMAL].map(|name| graph.varying(Varying::Primvar(name.into())));
        let (normal, mut slopes) = (vectors::unit(graph, normal), [0, 1].map(Slopes::along));
        let tangents = slopes.each_mut().map(|slopes| {
            let edge = position.map(|axis| slopes.of(graph, axis).expect("a varying has slopes"));
            let tangent = vectors::across(graph, edge, normal);
            (0..3).for_each(|axis| slopes.declare(position[axis], Some(tangent[axis])));
            tangent
        });
        let wanted: [Wire; 2] = graph.apply(Op::BumpSteps, &[]);
        let steps = [0, 1].map(|axis| {
            let lengths = [position, tangents[axis]].map(|vector| vectors::length(graph, vector));
            let reach = graph.math(Math::Divide, lengths);
            let least = graph.affine(reach, LEAST_STEP, 0.0);
            graph.math(Math::Max, [least, wanted[axis]])
        });
        Self { position, normal, tangents, steps, slopes }
    }

    /// Appends `offset` at this point to `graph`, and returns its vector.
    fn copy(&mut self, graph: &mut Graph, offset: &Offset) -> Result<Vector, Excess> {
        let mut copies = Vec::<[Wire; MAX_OUTPUTS]>::with_capacity(offset.graph.nodes().len());
        for node in offset.graph.nodes() {
            let outputs = match node {
                Node::Parameter(value) => vec![graph.parameter(*value)],
                Node::Operation(operation) => {
                    let inputs = operation.inputs().iter();
                    let inputs: Vec<_> = inputs.map(|it| copies[it.node()][it.output()]).collect();
                    self.apply(graph, operation.op, &inputs, &offset.graph.varyings)
                }
            };
            for &output in &outputs {
                self.slopes.iter_mut().for_each(|slopes| _ = slopes.of(graph, output));
            }
            copies.push(std::array::from_fn(|output| outputs[output.min(outputs.len() - 1)]));
            if graph.nodes().len() > MATERIAL_OPERATIONS {
                return Err(Excess::Operations);
            }
        }
        Ok(offset.vector.map(|wire| copies[wire.node()][wire.output()]))
    }

    /// The outputs of `op`, for a graph whose slots hold `varyings`.
    fn apply(
        &mut self,
        graph: &mut Graph,
        op: Op,
        inputs: &[Wire],
        varyings: &[Varying],
    ) -> Vec<Wire> {
        let vector = |first: usize| [0, 1, 2].map(|axis| inputs[first + axis]);
        match op {
            Op::Position => self.position.to_vec(),
            Op::Normal | Op::GeometricNormal => self.normal.to_vec(),
            Op::Dpdu => self.tangents[0].to_vec(),
            Op::Dpdv => self.tangents[1].to_vec(),
            Op::Given(first) => {
                let place = usize::from(first) - VARYINGS;
                let first = graph.register_of(varyings[place / 9].clone()) + (place % 9) as u16;
                graph.apply::<3>(Op::Given(first), &[]).to_vec()
            }
            Op::Width => {
                let widths: [Wire; 2] = graph.apply(Op::UvWidth, &[]);
                let changes = [0, 1].map(|axis| {
                    let slope = graph.dot(vector(0), self.tangents[axis]);
                    graph.multiply(slope, widths[axis])
                });
                vec![vectors::length(graph, changes)]
            }
            Op::NormalMap => {
                let frame = vectors::frame(graph, self.tangents, vector(0));
                let mapped = vectors::weighed(graph, frame, vector(3));
                vectors::unit(graph, mapped).to_vec()
            }
            Op::Math(math) => vec![graph.math_of(math, inputs)],
            Op::Tile => {
                let outputs = graph.outputs_of(op, inputs);
                for slopes in &mut self.slopes {
                    for (&within, &coordinate) in outputs.iter().zip(&inputs[..2]) {
                        let slope = slopes.of(graph, coordinate);
                        slopes.declare(within, slope);
                    }
                }
                outputs
            }
            _ => self.differenced(graph, op, inputs),
        }
    }

    /// The outputs of `op`, whose slopes are then known from forward differences.
    fn differenced(&mut self, graph: &mut Graph, op: Op, inputs: &[Wire]) -> Vec<Wire> {
        let here = graph.outputs_of(op, inputs);
        for (slopes, step) in self.slopes.iter_mut().zip(self.steps) {
            let mut shifted = inputs.to_vec();
            for input in &mut shifted[..coordinates(op)] {
                if let Some(slope) = slopes.of(graph, *input) {
                    *input = graph.math(Math::MultiplyAdd, [slope, step, *input]);
                }
            }
            if shifted == inputs {
                continue;
            }
            for (there, &here) in graph.outputs_of(op, &shifted).into_iter().zip(&here) {
                let rise = graph.math(Math::Subtract, [there, here]);
                slopes.declare(here, Some(graph.math(Math::Divide, [rise, step])));
            }
        }
        here
    }
}

/// How many of the first inputs of `op` say where it is read. What only jumps has none.
fn coordinates(op: Op) -> usize {
    match op {
        Op::Image(lookup) if lookup.filter != Filter::Nearest => 2,
        Op::Ptex { .. } => 2,
        Op::Lattice(lattice) => match lattice.pattern {
            Pattern::Perlin | Pattern::Perlin3 => 3,
            Pattern::Worley => 4,
            Pattern::Cell | Pattern::Cell3 | Pattern::WorleyPoint => 0,
        },
        Op::Fbm { .. } | Op::PointCloud => 3,
        Op::SquareWave | Op::Marble => 1,
        _ => 0,
    }
}
