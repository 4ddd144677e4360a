//! The nodes that are understood: MaterialX 1.39's standard library, and USD's preview nodes.
//!
//! Invariant: each is declared once, with the inputs and defaults of its `nodedef`. Formulas follow
//! the library's own graphs (`stdlib_ng.mtlx`) and GLSL.

mod channels;
mod colour;
mod geometry;
mod hair;
mod images;
mod maths;
mod noise;
mod patterns;
mod shaders;

pub use self::geometry::Geometry;
pub use self::shaders::{plain, surface, unknown};
use super::call::Call;
use super::datum::{Datum, Quad};
use crate::formulas::Term;

/// A kind of node, for all of its types.
pub struct Definition {
    name: &'static str,
    /// `name=default` for each, apart by spaces. A default is numbers, a string, or the name of a
    /// geometric property.
    inputs: &'static str,
    pub run: fn(&Call) -> Datum,
}

impl Definition {
    /// The name and default of each input.
    pub fn inputs(&self) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        self.inputs.split_whitespace().map(|input| input.split_once('=').unwrap_or((input, "")))
    }
}

const fn node(name: &'static str, inputs: &'static str, run: fn(&Call) -> Datum) -> Definition {
    Definition { name, inputs, run }
}

/// The name of each, with its definition.
pub fn all() -> impl Iterator<Item = (&'static str, &'static Definition)> {
    let tables = [
        maths::NODES,
        channels::NODES,
        colour::NODES,
        geometry::NODES,
        hair::NODES,
        images::NODES,
        noise::NODES,
        patterns::NODES,
        shaders::NODES,
    ];
    tables.into_iter().flatten().map(|definition| (definition.name, definition))
}

pub fn find(name: &str) -> Option<&'static Definition> {
    all().find(|known| known.0 == name).map(|known| known.1)
}

fn number(term: Term) -> Datum {
    Quad::number(term).into()
}

/// A result of two or three channels.
fn vector(width: usize, term: Term) -> Datum {
    Quad::new(width, term, || term).into()
}
