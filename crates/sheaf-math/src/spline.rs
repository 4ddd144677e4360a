//! The bases of curves, and their segments as polynomials.
//!
//! Invariant: a segment runs from 0 to 1, and a control point's weights sum to one.

use crate::{Real, Vec3};

/// How control points make segments.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Basis {
    /// Each stands alone, as a particle does.
    Point,
    /// Straight lines join them.
    Linear,
    /// Cubic Bezier segments, which share their ends.
    Bezier,
    /// A uniform cubic B-spline.
    BSpline,
    /// A uniform Catmull-Rom spline.
    CatmullRom,
}

impl Basis {
    /// Each, at its own number.
    pub const ALL: [Self; 5] =
        [Self::Point, Self::Linear, Self::Bezier, Self::BSpline, Self::CatmullRom];

    /// The control points of one segment.
    #[inline(always)]
    pub const fn window(self) -> usize {
        match self {
            Self::Point => 1,
            Self::Linear => 2,
            _ => 4,
        }
    }

    /// How many of those the next segment starts after.
    #[inline(always)]
    pub const fn stride(self) -> usize {
        if matches!(self, Self::Bezier) { 3 } else { 1 }
    }

    /// The whole segments that so many `points` make.
    pub const fn segments(self, points: usize) -> usize {
        if points < self.window() { 0 } else { (points - self.window()) / self.stride() + 1 }
    }

    /// The points of so many `segments`, of which there is at least one.
    pub const fn points(self, segments: usize) -> usize {
        self.window() + (segments - 1) * self.stride()
    }

    /// The weight of each control point at a segment's start, and at its end.
    #[inline(always)]
    pub const fn ends(self) -> &'static [[f32; 2]] {
        const SIXTH: f32 = 1.0 / 6.0;
        match self {
            Self::Point => &[[1.0, 1.0]],
            Self::Linear => &[[1.0, 0.0], [0.0, 1.0]],
            Self::Bezier => &[[1.0, 0.0], [0.0; 2], [0.0; 2], [0.0, 1.0]],
            Self::BSpline => {
                &[[SIXTH, 0.0], [4.0 * SIXTH, SIXTH], [SIXTH, 4.0 * SIXTH], [0.0, SIXTH]]
            }
            Self::CatmullRom => &[[0.0; 2], [1.0, 0.0], [0.0, 1.0], [0.0; 2]],
        }
    }

    /// The segment of these control values. Those past the [window](Self::window) are not read.
    #[inline(always)]
    pub fn segment(self, [a, b, c, d]: [f32; 4]) -> Cubic {
        let (bend, twist) = ((a - b) + (c - b), (b - c).mul_add(3.0, d - a));
        Cubic(match self {
            Self::Point => [a, 0.0, 0.0, 0.0],
            Self::Linear => [a, b - a, 0.0, 0.0],
            Self::Bezier => [a, 3.0 * (b - a), 3.0 * bend, twist],
            Self::BSpline => {
                [bend.mul_add(1.0 / 6.0, b), 0.5 * (c - a), 0.5 * bend, twist * (1.0 / 6.0)]
            }
            Self::CatmullRom => [b, 0.5 * (c - a), 0.5 * (bend - twist), 0.5 * twist],
        })
    }
}

/// A polynomial, by its coefficients from the constant up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cubic(pub [f32; 4]);

impl Cubic {
    /// Its value.
    #[inline(always)]
    pub fn at<F: Real>(self, s: F) -> F {
        let [a, b, c, d] = self.0;
        s.mul_add(d, c).mul_add(s, b).mul_add(s, a)
    }

    /// Its derivative.
    #[inline(always)]
    pub fn slope(self) -> Self {
        let [_, b, c, d] = self.0;
        Self([b, 2.0 * c, 3.0 * d, 0.0])
    }

    /// The least and the greatest of its Bezier control values, between which it stays.
    #[inline(always)]
    pub fn range(self) -> [f32; 2] {
        let [a, b, c, d] = self.0;
        let [second, third, last] = [a + b / 3.0, a + (2.0 * b + c) / 3.0, a + b + c + d];
        [
            Real::min(Real::min(a, second), Real::min(third, last)),
            Real::max(Real::max(a, second), Real::max(third, last)),
        ]
    }

    /// At `s`, it lies under its chord by `s (1 - s)` times the blend of these two.
    #[inline(always)]
    pub fn bows(self) -> [f32; 2] {
        let [.., c, d] = self.0;
        [c + d, d.mul_add(2.0, c)]
    }
}

/// A [`Cubic`] for each axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arc3(pub [Cubic; 3]);

impl Arc3 {
    /// Its point.
    #[inline(always)]
    pub fn at<F: Real>(&self, s: F) -> Vec3<F> {
        Vec3::new(self.0[0].at(s), self.0[1].at(s), self.0[2].at(s))
    }

    /// The coefficients of one power.
    #[inline(always)]
    pub fn term(&self, power: usize) -> Vec3 {
        Vec3::new(self.0[0].0[power], self.0[1].0[power], self.0[2].0[power])
    }

    /// From its start to its end.
    #[inline(always)]
    pub fn chord(&self) -> Vec3 {
        self.term(1) + self.term(2) + self.term(3)
    }

    /// Its derivative or, where that all but vanishes, its chord.
    #[inline(always)]
    pub fn tangent<F: Real>(&self, s: F) -> Vec3<F> {
        let [x, y, z] = self.0;
        let (tangent, chord) = (Self([x.slope(), y.slope(), z.slope()]).at(s), self.chord());
        crate::select(
            tangent.abs().sum().gt(1e-3 * chord.abs().sum()),
            tangent,
            crate::Lanes::splat(chord),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The weights of the control points, as textbooks give them.
    fn weights(basis: Basis, s: f32) -> [f32; 4] {
        let (t, s2, s3) = (1.0 - s, s * s, s * s * s);
        match basis {
            Basis::Point => [1.0, 0.0, 0.0, 0.0],
            Basis::Linear => [t, s, 0.0, 0.0],
            Basis::Bezier => [t * t * t, 3.0 * s * t * t, 3.0 * s2 * t, s3],
            Basis::BSpline => [t * t * t, 3.0 * s3 - 6.0 * s2 + 4.0, 1.0 + 3.0 * (s + s2 - s3), s3]
                .map(|w| w / 6.0),
            Basis::CatmullRom => {
                [2.0 * s2 - s3 - s, 3.0 * s3 - 5.0 * s2 + 2.0, s + 4.0 * s2 - 3.0 * s3, s3 - s2]
                    .map(|w| w / 2.0)
            }
        }
    }

    #[test]
    fn segments_and_their_ends_have_the_weights_of_their_bases() {
        for (number, basis) in Basis::ALL.into_iter().enumerate() {
            assert_eq!((basis as usize, basis.segments(basis.points(5))), (number, 5));
            for (point, ends) in basis.ends().iter().enumerate() {
                let cubic = basis.segment(core::array::from_fn(|at| f32::from(at == point)));
                for s in [0.0, 0.3, 0.8, 1.0] {
                    let ([low, high], value) = (cubic.range(), cubic.at(s));
                    assert!((value - weights(basis, s)[point]).abs() < 1e-6, "{basis:?} at {s}");
                    assert!(low - 1e-6 <= value && value <= high + 1e-6);
                }
                assert!((ends[0] - cubic.at(0.0)).abs() + (ends[1] - cubic.at(1.0)).abs() < 1e-6);
            }
        }
    }
}
