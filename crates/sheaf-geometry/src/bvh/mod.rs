//! BVH construction: a binary tree by the surface area heuristic, folded into wide nodes.
//!
//! Invariant: the result depends only on the input, never on the number of threads.

mod binary;
mod wide;

pub use binary::{Item, Packing, Tree};
pub use wide::{Wide, children, sweep_of, write_nodes};
