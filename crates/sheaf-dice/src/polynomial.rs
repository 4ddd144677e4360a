//! Regular patches, as polynomials in `s` and `t`, which run from -1 to 1 across a square.

use glam::{DVec3, Vec3A};

/// The uniform cubic B-splines over -1 to 1, times 48: a row for each power.
const B_SPLINE: [[f64; 4]; 4] = [
    [1.0, 23.0, 23.0, 1.0],
    [-3.0, -15.0, 15.0, 3.0],
    [3.0, -3.0, -3.0, 3.0],
    [-1.0, 3.0, -3.0, 1.0],
];

/// The quartic box splines of Loop's scheme where `t <= s`, times 192: a row for each term, by
/// rising power of `s` within rising power of `t`. They interpolate the limits of two refinements.
const BOX_SPLINE: [[i8; 12]; 15] = [
    [63, 26, 3, 1, 26, 3, 0, 0, 63, 3, 1, 3],
    [-26, -36, -10, -2, 36, 2, 0, 0, 26, 10, 2, -2],
    [-24, 12, 12, 0, 12, 0, 0, 0, -24, 12, 0, 0],
    [14, 2, -6, 2, -10, -4, 2, 2, -4, 2, 0, 0],
    [-1, -1, 1, -1, -1, 2, -1, 1, 2, -1, 0, 0],
    [-26, 36, 2, -2, -36, -10, 0, 0, 26, -2, 2, 10],
    [42, -36, -6, 6, -36, -6, 0, 0, 42, -6, 6, -6],
    [-18, 6, 6, -6, 18, 12, -6, -6, -12, 6, 0, 0],
    [2, 2, -2, 2, 2, -4, 2, -2, -4, 2, 0, 0],
    [-24, 12, 0, 0, 12, 12, 0, 0, -24, 0, 0, 12],
    [12, -6, 0, 0, -18, -6, 6, 6, 18, -12, 6, -6],
    [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
    [4, -2, 0, 0, 10, -2, -2, -2, -14, 4, -2, 6],
    [-4, 2, 0, 0, 2, 2, -2, 2, 2, -4, 2, -2],
    [2, -1, 0, 0, -1, -1, 1, -1, -1, 2, -1, 1],
];

#[derive(Clone, Debug)]
pub struct Polynomial {
    /// By the power of `t`, then of `s`.
    terms: [[DVec3; 5]; 5],
    /// No power is this high: 2, 4 or 5.
    order: usize,
}

impl Polynomial {
    fn zero(order: usize) -> Self {
        Self { terms: [[DVec3::ZERO; 5]; 5], order }
    }

    /// Through corners that run counter-clockwise from `(-1, -1)`.
    pub fn bilinear([a, b, c, d]: [DVec3; 4]) -> Self {
        let mut made = Self::zero(2);
        made.terms[0][0] = 0.25 * ((a + b) + (c + d));
        made.terms[0][1] = 0.25 * ((b - a) + (c - d));
        made.terms[1][0] = 0.25 * ((d - a) + (c - b));
        made.terms[1][1] = 0.25 * ((c - d) - (b - a));
        made
    }

    /// From control points, row by row.
    pub fn b_spline(net: &[[DVec3; 4]; 4]) -> Self {
        let blend = |points: [DVec3; 4], power: usize| {
            let [a, b, c, d] = B_SPLINE[power];
            (a * points[0] + b * points[1] + c * points[2] + d * points[3]) * (1.0 / 48.0)
        };
        let mut made = Self::zero(4);
        for i in 0..4 {
            let column = [0, 1, 2, 3].map(|row| blend(net[row], i));
            (0..4).for_each(|j| made.terms[j][i] = blend(column, j));
        }
        made
    }

    /// From each corner of a triangle, followed by the ends of its third, fourth and fifth spokes.
    pub fn box_spline(net: &[[DVec3; 4]; 3]) -> Self {
        let mut made = Self::zero(5);
        let powers = (0..5).flat_map(|j| (0..5 - j).map(move |i| (i, j)));
        for ((i, j), weights) in powers.zip(&BOX_SPLINE) {
            let parts = net.as_flattened().iter().zip(weights).map(|(p, &w)| p * f64::from(w));
            made.terms[j][i] = parts.sum::<DVec3>() * (1.0 / 192.0);
        }
        made
    }

    /// The factor of `s^i t^j`.
    pub fn term(&self, i: usize, j: usize) -> DVec3 {
        self.terms[j][i]
    }

    /// Each term's powers of `s` and `t`, with its factor.
    pub fn terms(&self) -> impl Iterator<Item = (usize, usize, DVec3)> {
        (0..self.order).flat_map(move |j| (0..self.order).map(move |i| (i, j, self.terms[j][i])))
    }

    /// Turned half way round.
    pub fn turned(mut self) -> Self {
        for (j, row) in self.terms.iter_mut().enumerate() {
            row.iter_mut().skip(1 - j % 2).step_by(2).for_each(|term| *term = -*term);
        }
        self
    }

    /// Over the quarter of its square that is on the low (0) or high (1) side along each axis.
    pub fn quarter(&self, sides: [u32; 2]) -> Self {
        let mut made = self.clone();
        for side in sides {
            let (shift, from) = (f64::from(side) - 0.5, made.terms);
            // A Taylor shift by Horner's rule. Transposing brings the other axis round.
            for (j, mut row) in from.into_iter().enumerate().take(self.order) {
                for done in 0..self.order {
                    (done..self.order - 1).rev().for_each(|i| row[i] += shift * row[i + 1]);
                    made.terms[done][j] = row[done] / f64::from(1 << done);
                }
            }
        }
        made
    }

    /// Its terms in single precision, if `ORDER` is enough.
    pub fn narrowed<const ORDER: usize>(&self) -> Option<[[Vec3A; ORDER]; ORDER]> {
        use std::array::from_fn;
        (self.order <= ORDER).then(|| from_fn(|i| from_fn(|j| self.terms[j][i].as_vec3a())))
    }
}

/// The value and derivative at `x` of the polynomial with `terms`, by rising power.
#[inline(always)]
pub fn horner<const ORDER: usize>(terms: &[Vec3A; ORDER], x: f32) -> (Vec3A, Vec3A) {
    let mut slope = terms[ORDER - 1];
    let mut value = slope * x + terms[ORDER - 2];
    for &term in terms[..ORDER - 2].iter().rev() {
        slope = slope * x + value;
        value = value * x + term;
    }
    (value, slope)
}
