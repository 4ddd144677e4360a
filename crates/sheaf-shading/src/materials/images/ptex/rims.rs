//! What faces show to their neighbours: the strips of texels along their edges.
//!
//! Invariant: those that were used last are kept, within a fixed size, and the others are read again.

use std::collections::HashMap;
use std::rc::Rc;

use glam::{DVec4, Vec4};
use sheaf_scene::{Diagnostics, Error, Ptex, Result};

use super::plane::Plane;
use crate::materials::images::format::{Codec, Format};

/// The most bytes of rims that are kept.
pub const KEPT: usize = 16 << 20;

/// For each edge of a face, its strips, which run anticlockwise. Strip `n` is `1 / 2^n` of the face
/// deep. A quadrilateral's are as fine along the edge as the face is. A triangle's are the texels
/// of one level that touch the edge, upright and inverted by turns.
pub struct Rim {
    edges: [Vec<Vec<Vec4>>; 4],
    /// The value of all the face's texels, if they are alike.
    pub constant: Option<Vec4>,
}

impl Rim {
    fn new(plane: Plane, is_triangle: bool) -> Self {
        let constant = plane.constant();
        let edges = match constant {
            Some(value) => [(); 4].map(|()| vec![vec![value]]),
            None if is_triangle => Self::of_triangle(plane),
            None => [0, 1, 2, 3].map(|edge| Self::of_side(&plane, edge)),
        };
        Self { edges, constant }
    }

    fn of_side(plane: &Plane, edge: usize) -> Vec<Vec<Vec4>> {
        let (size, mut strips) = (plane.size(), Vec::new());
        let (length, depth) = (size[edge % 2], size[1 - edge % 2]);
        let mut sums = vec![DVec4::ZERO; length];
        for inward in 0..depth {
            for (along, sum) in sums.iter_mut().enumerate() {
                let [x, y] = turned(size, edge, along as isize, inward as isize);
                *sum += plane.at(x as usize, y as usize).as_dvec4();
            }
            if (inward + 1).is_power_of_two() {
                strips.push(sums.iter().map(|sum| (sum / (inward + 1) as f64).as_vec4()).collect());
            }
        }
        strips.reverse();
        strips
    }

    fn of_triangle(mut plane: Plane) -> [Vec<Vec<Vec4>>; 4] {
        let mut edges: [Vec<_>; 4] = Default::default();
        loop {
            let side = plane.size()[0];
            for (edge, strips) in edges[..3].iter_mut().enumerate() {
                let texel = |index: usize| {
                    let inward = (1 + index % 2) as f64 / (3 * side) as f64;
                    let ahead = (index + 1) as f64 / (2 * side) as f64 - inward / 2.0;
                    let mut weights = [1.0 - ahead - inward, ahead, inward];
                    weights.rotate_right(edge);
                    plane.around(weights[1], weights[2])
                };
                strips.insert(0, (0..2 * side - 1).map(texel).collect());
            }
            if side == 1 {
                return edges;
            }
            plane = plane.halved(true);
        }
    }

    /// The strip along `edge` that is `1 / 2^depth` deep, or the thinnest that there is.
    pub fn strip(&self, edge: usize, depth: u8) -> &[Vec4] {
        let strips = &self.edges[edge];
        &strips[usize::from(depth).min(strips.len() - 1)]
    }

    fn bytes(&self) -> usize {
        let strips = self.edges.iter().flatten().map(|strip| size_of_val(&strip[..]) + 48);
        2 * size_of::<Self>() + strips.sum::<usize>()
    }
}

/// The column and row of the texel so far `along` an edge of a quadrilateral, and so far `inward`.
pub fn turned(size: [usize; 2], edge: usize, along: isize, inward: isize) -> [isize; 2] {
    let [right, top] = size.map(|side| side as isize - 1);
    match edge {
        0 => [along, inward],
        1 => [right - inward, along],
        2 => [right - along, top - inward],
        _ => [inward, top - along],
    }
}

/// Reads the faces of a texture, and their rims.
pub struct Rims<'a> {
    pub ptex: &'a Ptex,
    codec: &'a Codec,
    /// Those that were used since the last were dropped, and those from before then.
    kept: [HashMap<u32, Rc<Rim>>; 2],
    /// The size of the former.
    bytes: usize,
}

impl<'a> Rims<'a> {
    pub fn new(ptex: &'a Ptex, codec: &'a Codec) -> Self {
        Self { ptex, codec, kept: Default::default(), bytes: 0 }
    }

    /// The finest level of a face.
    pub fn plane(&self, face: u32, diagnostics: &Diagnostics) -> Result<Plane<'a>> {
        let pixels = (self.ptex.texels)(face, diagnostics)?;
        if Format::of(&pixels) != self.codec.format {
            return Err(Error::new("the faces of a Ptex texture differ in format"));
        }
        Ok(Plane::new(self.ptex.faces[face as usize].size_log2, pixels, self.codec))
    }

    pub fn of(&mut self, face: u32) -> Result<Rc<Rim>> {
        if let Some(rim) = self.kept[0].get(&face) {
            return Ok(rim.clone());
        }
        let rim = match self.kept[1].remove(&face) {
            Some(rim) => rim,
            // It gives its diagnostics when its own turn comes.
            None => {
                Rc::new(Rim::new(self.plane(face, &Diagnostics::default())?, self.ptex.triangles))
            }
        };
        if self.bytes + rim.bytes() > KEPT / 2 {
            self.kept[1] = std::mem::take(&mut self.kept[0]);
            self.bytes = 0;
        }
        self.bytes += rim.bytes();
        self.kept[0].insert(face, rim.clone());
        Ok(rim)
    }
}
