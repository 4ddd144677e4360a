//! What lies behind the inputs of an operation that are places in the scene's tables.

use std::ops::Range;

use sheaf_kernel::shader::Op;

use crate::materials::graph::{Graph, Node, Operation, Wire};
use crate::materials::images::{Entry, ImagePool};

/// Which of the inputs of `op` are such places.
pub fn places(op: Op) -> Range<usize> {
    match op {
        Op::Image(_) => 4..5,
        Op::Ptex { .. } => 5..6,
        Op::Tile => 2..4,
        Op::PointCloud => 3..4,
        _ => 0..0,
    }
}

/// The place that `wire` names.
pub fn place(graph: &Graph, wire: Wire) -> usize {
    graph.constant(wire).expect("a place in a table is a constant") as usize
}

/// The images that `operation` may read or choose, in order.
pub fn images(graph: &Graph, pool: &ImagePool, operation: &Operation) -> Vec<Entry> {
    match (operation.op, &operation.inputs()[places(operation.op)]) {
        (Op::Image(_), &[image]) => match &graph.nodes()[image.node()] {
            Node::Operation(tile) => images(graph, pool, tile),
            Node::Parameter(index) => vec![pool.entry(*index as u32)],
        },
        (Op::Ptex { .. }, &[ptex]) => vec![pool.listed_ptex(place(graph, ptex) as u32)],
        (Op::Tile, &[first, count]) => {
            let run = &pool.view().tiles[place(graph, first)..][..=place(graph, count)];
            run.iter().map(|&index| pool.entry(index)).collect()
        }
        _ => Vec::new(),
    }
}
