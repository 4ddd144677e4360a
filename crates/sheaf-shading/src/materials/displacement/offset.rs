//! A displacement as a graph over the surface at rest, from which vertices and normals both follow.
//!
//! Invariant: the graph itself keeps its offset finite and within the limits that it reports, so
//! those hold even where the intervals are wrong, and normals see the same clamp as vertices.

use sheaf_kernel::shader::{Math, Op};
use sheaf_scene::{Along, Displacement, Limits};

use super::intervals::{Interval, intervals};
use super::vectors::{self, Vector};
use crate::materials::graph::{Graph, Pose, Wire};
use crate::materials::textures::Textures;
use crate::materials::{Context, Excess};

/// A vector is kept this much shorter than its limit, for the roundings that follow.
const MARGIN: f32 = 1.0 + 16.0 * f32::EPSILON;

pub struct Offset {
    /// Its position, normals and tangents are those at rest, in the shape's own space.
    pub graph: Graph,
    /// The offset in that space.
    pub vector: Vector,
    pub limits: Option<Limits>,
}

impl Offset {
    /// `None` if it is zero everywhere.
    pub fn new(context: &Context, displacement: &Displacement) -> Result<Option<Self>, Excess> {
        let mut graph = Graph::posed(Pose::Rest);
        let channels =
            Textures::at_rest(&mut graph, context).colour(&mut graph, displacement.offset)?;
        let bound = displacement.bound.unwrap_or(f32::INFINITY).max(0.0);
        let (vector, limits) = match displacement.along {
            Along::Normal => height(&mut graph, context, channels, bound),
            along => vector(&mut graph, context, (channels, along), bound),
        };
        let moves = ![Some(Limits::Height([0.0; 2])), Some(Limits::Length(0.0))].contains(&limits);
        Ok(moves.then_some(Self { graph, vector, limits }))
    }
}

fn height(
    graph: &mut Graph,
    context: &Context,
    channels: Vector,
    bound: f32,
) -> (Vector, Option<Limits>) {
    let height = graph.math(Math::Mean, channels);
    let [Interval { low, high }] = intervals(graph, context.images, [height]);
    let ends = [low, high].map(|end| end.clamp(-bound, bound));
    let [height] = finite(graph, [height], height);
    let inputs = [height, graph.parameter(ends[0]), graph.parameter(ends[1])];
    let (height, normal) = (graph.math(Math::Clamp, inputs), graph.apply(Op::Normal, &[]));
    let limits = ends.iter().all(|end| end.is_finite()).then_some(Limits::Height(ends));
    (vectors::scaled(graph, normal, height), limits)
}

fn vector(
    graph: &mut Graph,
    context: &Context,
    (mut vector, along): (Vector, Along),
    bound: f32,
) -> (Vector, Option<Limits>) {
    let [x, y, z] = intervals(graph, context.images, vector).map(Interval::magnitude);
    let longest = (glam::DVec3::new(x.into(), y.into(), z.into()).length() as f32 * MARGIN.powi(2))
        .min(bound);
    if along == Along::Tangents {
        let [dpdu, dpdv, normal] = [Op::Dpdu, Op::Dpdv, Op::Normal].map(|op| graph.apply(op, &[]));
        let frame = vectors::frame(graph, [dpdu, dpdv], normal);
        vector = vectors::weighed(graph, frame, vector);
    }
    let length = vectors::length(graph, vector);
    if longest.is_finite() {
        let limit = graph.parameter(longest / MARGIN);
        let inputs = [limit, graph.math(Math::Max, [length, limit])];
        let share = graph.math(Math::Divide, inputs);
        vector = vectors::scaled(graph, vector, share);
    }
    let squared = graph.dot(vector, vector);
    (finite(graph, vector, squared), longest.is_finite().then_some(Limits::Length(longest)))
}

/// `values`, or zeros where `witness` is not finite.
fn finite<const N: usize>(graph: &mut Graph, values: [Wire; N], witness: Wire) -> [Wire; N] {
    let inputs = [graph.math(Math::Abs, [witness]), graph.literal(f32::INFINITY)];
    let (is_finite, zero) = (graph.math(Math::Less, inputs), graph.literal(0.0));
    values.map(|value| graph.math(Math::Select, [zero, value, is_finite]))
}
