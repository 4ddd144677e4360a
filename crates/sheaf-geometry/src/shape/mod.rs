//! From a scene's shapes to parts: the units that are expanded when a ray first reaches them.
//!
//! Invariant: a shape's outline, on which pixels may depend, is the same whether or not any of it
//! has been expanded, and whatever the cache holds.

mod outline;
mod quadric;
mod recipe;
mod wearing;

use std::sync::Arc;

use sheaf_scene::{Asset, Mesh, Shape};

pub use self::outline::{Outline, Sketch};
pub use self::quadric::{quadric_bounds, to_kernel};
pub use self::recipe::{Control, Recent, Recipe};
pub use self::wearing::{Tailor, Wearing};

/// What a shape is read from: one for each piece that can be read alone.
pub fn controls(shape: &Shape) -> Vec<Control> {
    let mesh = |asset: &Asset<Mesh>| Control::Mesh(asset.clone());
    match shape {
        Shape::Mesh(asset) => vec![mesh(asset)],
        Shape::Pieces(pieces) => pieces.iter().map(mesh).collect(),
        Shape::Loop { cage, levels } => vec![Control::Loop(cage.clone(), *levels)],
        Shape::Subdivision { cage, .. } => vec![Control::Cage(cage.clone())],
        Shape::Quadric(_) => Vec::new(),
        Shape::Groom(groom) => groom
            .pieces
            .iter()
            .map(|piece| Control::Strands(piece.clone(), groom.form.clone()))
            .collect(),
    }
}

/// What its parts are built from.
pub fn recipes(shape: &Shape, wearing: &Wearing, recent: &Arc<Recent>) -> Vec<Recipe> {
    let recipe = |control| Recipe::new(control, wearing.request.clone(), recent.clone());
    controls(shape).into_iter().map(recipe).collect()
}
