//! Vector arithmetic as graph nodes, which have slopes like any other arithmetic.

use sheaf_kernel::shader::Math;

use crate::materials::graph::{Graph, Wire};

pub type Vector = [Wire; 3];

pub fn scaled(graph: &mut Graph, vector: Vector, factor: Wire) -> Vector {
    vector.map(|axis| graph.multiply(axis, factor))
}

/// `vector * factor + term`.
pub fn mul_add(graph: &mut Graph, vector: Vector, factor: Wire, term: Vector) -> Vector {
    [0, 1, 2].map(|axis| graph.math(Math::MultiplyAdd, [vector[axis], factor, term[axis]]))
}

/// The sum of three `columns`, each times its component of `vector`.
pub fn weighed(graph: &mut Graph, columns: [Vector; 3], vector: Vector) -> Vector {
    [0, 1, 2].map(|axis| graph.dot(columns.map(|column| column[axis]), vector))
}

pub fn cross(graph: &mut Graph, a: Vector, b: Vector) -> Vector {
    [(1, 2), (2, 0), (0, 1)].map(|(i, j)| {
        let products = [graph.multiply(a[i], b[j]), graph.multiply(a[j], b[i])];
        graph.math(Math::Subtract, products)
    })
}

pub fn length<const N: usize>(graph: &mut Graph, vector: [Wire; N]) -> Wire {
    let squared = graph.dot(vector, vector);
    graph.math(Math::Sqrt, [squared])
}

/// The direction of `vector`, or zero.
pub fn unit(graph: &mut Graph, vector: Vector) -> Vector {
    let inputs = [graph.literal(1.0), length(graph, vector)];
    let inverse = graph.math(Math::Divide, inputs);
    scaled(graph, vector, inverse)
}

/// The part of `vector` that lies across the unit vector `normal`.
pub fn across(graph: &mut Graph, vector: Vector, normal: Vector) -> Vector {
    let along = graph.dot(vector, normal);
    let against = graph.affine(along, -1.0, 0.0);
    mul_add(graph, normal, against, vector)
}

/// `vector`, reversed if it points away from `side`.
pub fn facing(graph: &mut Graph, vector: Vector, side: Vector) -> Vector {
    let inputs = [graph.dot(vector, side), graph.literal(0.0)];
    let is_behind = graph.math(Math::Less, inputs);
    let sign = graph.affine(is_behind, -2.0, 1.0);
    scaled(graph, vector, sign)
}

/// The axes of tangent space, as for normal maps: along u, across it towards v, and `normal`.
pub fn frame(graph: &mut Graph, [dpdu, dpdv]: [Vector; 2], normal: Vector) -> [Vector; 3] {
    let along = across(graph, dpdu, normal);
    let along = unit(graph, along);
    let beside = cross(graph, normal, along);
    [along, facing(graph, beside, dpdv), normal]
}
