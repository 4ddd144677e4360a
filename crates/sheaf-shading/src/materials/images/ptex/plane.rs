//! The texels of one face at one level, and their averages.

use glam::Vec4;
use sheaf_scene::Pixels;

use crate::materials::images::format::{Codec, stored};

/// Linear values, in rows along u. A triangle's are arranged as [`sheaf_scene::Ptex::texels`] says.
pub struct Plane<'a> {
    /// The base-2 logarithms of its sides.
    pub logs: [u8; 2],
    texels: Texels<'a>,
}

enum Texels<'a> {
    Constant(Vec4),
    /// As they were read, since linear values may take four times the memory.
    Stored(Pixels, &'a Codec),
    Linear(Vec<Vec4>),
}

impl<'a> Plane<'a> {
    pub fn new(logs: [u8; 2], pixels: Pixels, codec: &'a Codec) -> Self {
        let (bytes, size) = (stored(&pixels), codec.format.size());
        let texels = match bytes[size..] == bytes[..bytes.len() - size] {
            true => Texels::Constant(codec.linear(bytes, 0)),
            false => Texels::Stored(pixels, codec),
        };
        Self { logs, texels }
    }

    /// The value of all its texels, if they are alike.
    pub fn constant(&self) -> Option<Vec4> {
        if let Texels::Constant(value) = self.texels { Some(value) } else { None }
    }

    pub fn size(&self) -> [usize; 2] {
        self.logs.map(|log| 1 << log)
    }

    pub fn at(&self, x: usize, y: usize) -> Vec4 {
        let index = (y << self.logs[0]) + x;
        match &self.texels {
            Texels::Constant(value) => *value,
            Texels::Stored(pixels, codec) => codec.linear(stored(pixels), index),
            Texels::Linear(texels) => texels[index],
        }
    }

    /// The texel of a triangle that holds a point inside it (Ptex's `PtexPointFilterTri`).
    pub fn around(&self, u: f64, v: f64) -> Vec4 {
        let side = self.size()[0];
        let [x, y] = [u, v].map(|at| at * side as f64);
        let [column, row] = [x as usize, y as usize];
        match x.fract() + y.fract() <= 1.0 {
            true => self.at(column, row),
            false => self.at(side - 1 - row, side - 1 - column),
        }
    }

    /// The next level, which has half of each side that is longer than 1.
    pub fn halved(&self, is_triangle: bool) -> Self {
        let (logs, [right, top]) =
            (self.logs.map(|log| log.saturating_sub(1)), self.size().map(|side| side - 1));
        if let Some(value) = self.constant() {
            return Self { logs, texels: Texels::Constant(value) };
        }
        let texel = |index: usize| {
            let (x, y) = (2 * (index % (1 << logs[0])), 2 * (index >> logs[0]));
            let (next_x, next_y) = (right.min(x + 1), top.min(y + 1));
            // The middle quarter of a triangle points the other way (Ptex's `reduceTri`).
            let last =
                if is_triangle { self.at(right - y, top - x) } else { self.at(next_x, next_y) };
            let half = |a: Vec4, b: Vec4| a * 0.5 + b * 0.5;
            half(half(self.at(x, y), self.at(next_x, y)), half(self.at(x, next_y), last))
        };
        Self { logs, texels: Texels::Linear((0..1 << (logs[0] + logs[1])).map(texel).collect()) }
    }
}
