//! The digest under which displaced geometry is shared and cached.
//!
//! Invariant: it is a hash tree over what the offset is computed from. So no place in a table, no
//! slot and no order of nodes enters it, and nothing of the scene that the offset does not read.

use sheaf_kernel::cloud::Clouds;
use sheaf_kernel::shader::Op;
use sheaf_kernel::shader::given::VARYINGS;
use sheaf_store::Key;

use super::offset::Offset;
use super::tables;
use crate::materials::graph::{Node, Wire};
use crate::materials::images::ImagePool;

/// Its number has to rise whenever an operation comes to give other results.
const KIND: &str = "displacement 1";

/// The key of `offset`, whose grids of points have the digests `clouds`.
pub fn key(offset: &Offset, images: &ImagePool, clouds: &[blake3::Hash]) -> [u8; 32] {
    let graph = &offset.graph;
    let mut digests = Vec::<blake3::Hash>::with_capacity(graph.nodes().len());
    let of = |digests: &[blake3::Hash], wire: Wire| {
        [&digests[wire.node()].as_bytes()[..], &[wire.output() as u8]].concat()
    };
    for node in graph.nodes() {
        let mut hasher = blake3::Hasher::new();
        let operation = match node {
            Node::Parameter(value) => {
                digests.push(hasher.update(&value.to_le_bytes()).finalize());
                continue;
            }
            Node::Operation(operation) => operation,
        };
        let name = match operation.op {
            Op::Given(first) => {
                let place = usize::from(first) - VARYINGS;
                format!("{:?} {};", graph.varyings[place / 9], place % 9)
            }
            op => format!("operation {op:?};"),
        };
        hasher.update(name.as_bytes());
        for (at, &input) in operation.inputs().iter().enumerate() {
            if !tables::places(operation.op).contains(&at) {
                hasher.update(&of(&digests, input));
            } else if operation.op == Op::PointCloud {
                hasher.update(clouds[tables::place(graph, input)].as_bytes());
            }
        }
        for image in tables::images(graph, images, operation) {
            hasher.update(&image.key);
        }
        digests.push(hasher.finalize());
    }
    let [x, y, z] = offset.vector.map(|wire| of(&digests, wire));
    Key::new(KIND, &[&x, &y, &z]).0
}

/// A digest of the points of each grid.
pub fn grids(clouds: Clouds) -> Vec<blake3::Hash> {
    let digest = |&[first, last]: &[u32; 2]| {
        let mut hasher = blake3::Hasher::new();
        for &[start, end] in &clouds.buckets[first as usize..][..=last as usize] {
            hasher.update(bytemuck::cast_slice(&clouds.points[start as usize..end as usize]));
        }
        hasher.finalize()
    };
    clouds.grids.iter().map(digest).collect()
}
