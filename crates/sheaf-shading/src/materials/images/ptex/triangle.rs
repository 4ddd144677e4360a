//! Triangles, resampled to square texels so that kernels read them as they do quadrilaterals.
//!
//! Invariant: a square is the mean of its two halves, each of which lies within one triangular
//! texel. The finest squares are half as wide as those texels, so each texel has one to itself.

use std::rc::Rc;

use glam::Vec4;
use sheaf_scene::Result;

use super::plane::Plane;
use super::rims::{Rim, Rims};

/// What lies past each edge of a triangle: a rim, its edge, and whether it runs the other way.
pub struct Surroundings([(Rc<Rim>, usize, bool); 3]);

impl Surroundings {
    /// Where there is no neighbour, the triangle's own edge goes on.
    pub fn new(rims: &mut Rims, face: u32) -> Result<Self> {
        let mut past = |edge: usize| match rims.ptex.faces[face as usize].neighbours[edge] {
            Some((face, edge)) => Result::<_>::Ok((rims.of(face)?, usize::from(edge), true)),
            None => Ok((rims.of(face)?, edge, false)),
        };
        Ok(Self([past(0)?, past(1)?, past(2)?]))
    }

    pub fn is_all(&self, value: Vec4) -> bool {
        self.0.iter().all(|(rim, edge, _)| {
            (0..16).flat_map(|depth| rim.strip(*edge, depth)).all(|&texel| texel == value)
        })
    }

    /// The square in a column and row of `2^log`, which may lie outside the triangle.
    pub fn square(&self, plane: &Plane, log: u8, [x, y]: [isize; 2]) -> Vec4 {
        let half = |centre: f64| {
            let [u, v] = [x, y].map(|at| (at as f64 + centre) / f64::from(1 << log));
            // The weight of each corner. Edge `n` starts at corner `n`.
            let weights = [1.0 - u - v, u, v];
            let inward = |edge: usize| weights[(edge + 2) % 3];
            let edge =
                (1..3).fold(0, |best, edge| if inward(edge) < inward(best) { edge } else { best });
            if inward(edge) > 0.0 {
                return plane.around(u, v);
            }
            let (rim, theirs, is_reversed) = &self.0[edge];
            let along = weights[(edge + 1) % 3] + inward(edge) / 2.0;
            let (along, strip) =
                (if *is_reversed { 1.0 - along } else { along }, rim.strip(*theirs, log));
            strip[((along * (strip.len() + 1) as f64 - 0.5) as usize).min(strip.len() - 1)]
        };
        half(1.0 / 3.0) * 0.5 + half(2.0 / 3.0) * 0.5
    }
}
