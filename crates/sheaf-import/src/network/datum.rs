//! What flows between nodes.
//!
//! Invariant: a single number fills all four channels. Otherwise, channels past the width are
//! arbitrary, except that the fourth is 1.

use sheaf_scene::{Displacement, Material, Rgb, Value};

use super::Port;
use crate::formulas::{Graph, Term};

/// The result of a node.
#[derive(Clone)]
pub enum Datum {
    /// The parts of a [`Quad`].
    Channels([Value; 2], usize),
    /// A string, a file or a matrix, which cannot vary.
    Uniform(Port),
    Shader(Box<Shader>),
    Displacement(Displacement),
    /// Several results, by their names.
    Outputs(Vec<(&'static str, Datum)>),
    /// Whatever reads it takes its own default.
    Nothing,
}

/// A surface shader.
#[derive(Clone)]
pub struct Shader {
    pub material: Material,
    /// How deep the mixes in it are nested.
    pub depth: usize,
}

/// One to four channels.
#[derive(Clone, Copy)]
pub struct Quad<'g> {
    pub xyz: Term<'g>,
    pub w: Term<'g>,
    pub width: usize,
}

impl<'g> Quad<'g> {
    /// The first `width` of these channels. `w` is worked out only if it is one of them.
    pub fn new(width: usize, xyz: Term<'g>, w: impl FnOnce() -> Term<'g>) -> Self {
        let w = match width {
            1 => xyz,
            4 => w(),
            _ => xyz.graph.of(1.0),
        };
        Self { xyz, w, width }
    }

    pub fn number(number: Term<'g>) -> Self {
        Self::new(1, number, || number)
    }

    /// One channel from each of one to four numbers.
    pub fn of_parts(parts: &[Term<'g>]) -> Self {
        if let [number] = parts {
            return Self::number(*number);
        }
        let graph = parts[0].graph;
        let xyz =
            graph.combine([0, 1, 2].map(|at| parts.get(at).copied().unwrap_or(graph.of(0.0))));
        Self::new(parts.len(), xyz, || parts[3])
    }

    /// One to four constants.
    pub fn constant(graph: Graph<'g>, numbers: &[f64]) -> Self {
        Self::of_parts(&numbers.iter().map(|&number| graph.of(number as f32)).collect::<Vec<_>>())
    }

    /// Channel 0 to 3.
    pub fn part(self, channel: usize) -> Term<'g> {
        if channel >= 3 || self.width == 1 { self.w } else { self.xyz.part(channel) }
    }

    /// Each of its channels.
    pub fn parts(self) -> Vec<Term<'g>> {
        (0..self.width).map(|channel| self.part(channel)).collect()
    }

    /// As another type: a number is repeated, a third channel is added as 0 and a fourth as 1.
    pub fn resized(self, width: usize) -> Self {
        let xyz = match (self.width, width) {
            (2.., 1) => self.part(0),
            (2, 3..) => self.xyz.graph.of(Rgb::new(1.0, 1.0, 0.0)).choose(self.xyz, 0.0),
            _ => self.xyz,
        };
        Self::new(width, xyz, || self.w)
    }

    /// `change` of each channel of it and of `other`.
    pub fn zip(self, other: Self, change: impl Fn(Term<'g>, Term<'g>) -> Term<'g>) -> Self {
        let width = self.width.max(other.width);
        Self::new(width, change(self.xyz, other.xyz), || change(self.w, other.w))
    }

    pub fn lerp(self, other: Self, amount: Term<'g>) -> Self {
        self.zip(other, |a, b| a.lerp(b, amount))
    }

    pub fn dot(self, other: Self) -> Term<'g> {
        let products = self.zip(other, |a, b| a * b).parts();
        products.into_iter().fold(self.xyz.graph.of(0.0), |sum, product| sum + product)
    }

    /// The output `name` of a node with this result, if there is one.
    pub fn output(self, name: &str) -> Option<Self> {
        let channel = match name {
            "" | "out" | "result" | "rgba" | "absorption" => return Some(self),
            "rgb" | "outcolor" | "resultRGB" | "color" => return Some(self.resized(3)),
            "r" | "resultR" | "outr" | "outx" | "anisotropy_strength_out" => 0,
            "g" | "resultG" | "outg" | "outy" | "anisotropy_rotation_out" => 1,
            "b" | "resultB" | "outb" | "outz" => 2,
            "a" | "resultA" | "outa" | "outw" => 3,
            _ => return None,
        };
        Some(Self::number(self.part(channel)))
    }
}

impl From<Quad<'_>> for Datum {
    fn from(quad: Quad) -> Self {
        Self::Channels([quad.xyz.value, quad.w.value], quad.width)
    }
}

impl From<Material> for Datum {
    fn from(material: Material) -> Self {
        Self::Shader(Box::new(Shader { material, depth: 0 }))
    }
}
