//! The bases of curves, and their segments as polynomials.
//!
//! Invariant: a segment runs from 0 to 1, and a control point's weights sum to one.

use crate::{Real, Vec3, record, select};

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

    /// Where a segment starts and ends, given each control `point` of its window.
    #[inline(always)]
    pub fn ends<F: Real>(self, point: impl Fn(usize) -> Vec3<F>) -> [Vec3<F>; 2] {
        if self == Self::BSpline {
            let ([a, b, c, d], four, sixth) =
                ([point(0), point(1), point(2), point(3)], F::from(4.0), F::from(1.0 / 6.0));
            return [b.mul_add(four, a + c) * sixth, c.mul_add(four, b + d) * sixth];
        }
        let outer = usize::from(self == Self::CatmullRom);
        [point(outer), point(self.window() - 1 - outer)]
    }

    /// The segment of these control values. Those past the [window](Self::window) are not read.
    #[inline(always)]
    pub fn segment<F: Real>(self, [a, b, c, d]: [F; 4]) -> Cubic<F> {
        let (bend, twist, zero) = ((a - b) + (c - b), (b - c).mul_add(3.0, d - a), F::zero());
        let terms = match self {
            Self::Point => [a, zero, zero, zero],
            Self::Linear => [a, b - a, zero, zero],
            Self::Bezier => [a, (b - a) * 3.0, bend * 3.0, twist],
            Self::BSpline => {
                [bend.mul_add(1.0 / 6.0, b), (c - a) * 0.5, bend * 0.5, twist * (1.0 / 6.0)]
            }
            Self::CatmullRom => [b, (c - a) * 0.5, (bend - twist) * 0.5, twist * 0.5],
        };
        Cubic { terms }
    }
}

record! {
    /// A polynomial.
    pub struct Cubic<F> {
        /// Its coefficients, from the constant up.
        pub terms: [F; 4],
    }
}

impl<F: Real> Cubic<F> {
    /// Its value.
    #[inline(always)]
    pub fn at(self, s: F) -> F {
        let [a, b, c, d] = self.terms;
        s.mul_add(d, c).mul_add(s, b).mul_add(s, a)
    }

    /// Its derivative.
    #[inline(always)]
    pub fn slope(self) -> Self {
        let [_, b, c, d] = self.terms;
        Self { terms: [b, c * 2.0, d * 3.0, F::zero()] }
    }

    /// The same, times `factor` and plus `shift`.
    #[inline(always)]
    pub fn scaled(self, factor: F, shift: F) -> Self {
        let [a, b, c, d] = self.terms;
        Self { terms: [a.mul_add(factor, shift), b * factor, c * factor, d * factor] }
    }

    /// The least and the greatest of its Bezier control values, between which it stays.
    #[inline(always)]
    pub fn range(self) -> [F; 2] {
        let [a, b, c, d] = self.terms;
        let [second, third, last] =
            [b.mul_add(1.0 / 3.0, a), b.mul_add(2.0, c).mul_add(1.0 / 3.0, a), a + b + c + d];
        [a.min(second).min(third.min(last)), a.max(second).max(third.max(last))]
    }

    /// At `s`, it lies under its chord by `s (1 - s)` times the blend of these two.
    #[inline(always)]
    pub fn bows(self) -> [F; 2] {
        let [.., c, d] = self.terms;
        [c + d, d.mul_add(2.0, c)]
    }
}

record! {
    /// A cubic curve.
    pub struct Arc3<F> {
        /// Its coordinates.
        pub axes: [Cubic<F>; 3],
    }
}

impl<F: Real> Arc3<F> {
    /// Its point.
    #[inline(always)]
    pub fn at(&self, s: F) -> Vec3<F> {
        let [x, y, z] = self.axes;
        Vec3::new(x.at(s), y.at(s), z.at(s))
    }

    /// The coefficients of one power.
    #[inline(always)]
    pub fn term(&self, power: usize) -> Vec3<F> {
        let [x, y, z] = self.axes;
        Vec3::new(x.terms[power], y.terms[power], z.terms[power])
    }

    /// From its start to its end.
    #[inline(always)]
    pub fn chord(&self) -> Vec3<F> {
        self.term(1) + self.term(2) + self.term(3)
    }

    /// Its derivative or, where that all but vanishes, its chord.
    #[inline(always)]
    pub fn tangent(&self, s: F) -> Vec3<F> {
        let [x, y, z] = self.axes;
        let (tangent, chord) =
            (Self { axes: [x.slope(), y.slope(), z.slope()] }.at(s), self.chord());
        select(tangent.abs().sum().gt(chord.abs().sum() * 1e-3), tangent, chord)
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
            for point in 0..basis.window() {
                let ends =
                    basis.ends(|at| Vec3::<f32>::all(f32::from(at == point))).map(|end| end.x);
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
