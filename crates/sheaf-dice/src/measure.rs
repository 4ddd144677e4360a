//! Where patches lie, which way they face, and how long and how bent they are.
//!
//! Invariant: boxes are bounds, but for rounding. Lengths and bends are estimates.

use glam::{DMat3, DVec3, Vec3};

use crate::patch::{Cover, Form, Patch};
use crate::polynomial::Polynomial;
use crate::ring::{Face, Ring, is_semi_sharp};
use crate::span::Span;

/// The size of some patches over one square, whose parameters here run from 0 to 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    /// The first derivative along each axis.
    pub lengths: [f64; 2],
    /// The second.
    pub bends: [f64; 2],
    /// The mixed derivative.
    pub twist: f64,
}

impl Extent {
    /// The greatest of `patches`, after the transform `metric`.
    pub fn of(patches: &[Patch], metric: &DMat3) -> Self {
        let mut extent = Self::default();
        let length = |vector: DVec3| (*metric * vector).length();
        for patch in patches {
            match &patch.form {
                Form::Regular(polynomial) => extent.add_regular(polynomial, patch.cover, length),
                Form::Rings(rings) => extent.add_rings(rings, length),
            }
        }
        extent
    }

    fn add(&mut self, axis: usize, length: f64, bend: f64) {
        self.lengths[axis] = self.lengths[axis].max(length);
        self.bends[axis] = self.bends[axis].max(bend);
    }

    fn add_regular(&mut self, patch: &Polynomial, cover: Cover, length: impl Fn(DVec3) -> f64) {
        let twist = patch.term(1, 1);
        for axis in 0..2 {
            let term = |i, j| if axis == 0 { patch.term(i, j) } else { patch.term(j, i) };
            let speed = length(term(1, 0) + twist).max(length(term(1, 0) - twist));
            let bend = 2.0 * length(term(2, 0)) + 2.0 * length(term(2, 1));
            self.add(axis, 2.0 * speed, 4.0 * (bend + 6.0 * length(term(3, 0))));
        }
        if cover != Cover::All {
            self.add(0, 2.0 * length(patch.term(1, 0) + patch.term(0, 1)), 0.0);
        }
        self.twist = self.twist.max(4.0 * length(twist));
    }

    fn add_rings(&mut self, rings: &[Ring], length: impl Fn(DVec3) -> f64) {
        for (k, ring) in rings.iter().enumerate() {
            let n = ring.spokes.len();
            // A semi-sharp feature turns as far, over a stretch that halves with each unit.
            let sharpest = ring.sharpnesses().filter(|&s| is_semi_sharp(s)).fold(0.0, f32::max);
            let tightness = f64::from(1u32 << sharpest.ceil() as u32);
            for index in 0..2 {
                let opposite =
                    ring.spoke(index + n / 2).end + ring.spoke(index + n.div_ceil(2)).end;
                let edge = ring.spokes[index].end - ring.centre;
                let bend = length(edge + 0.5 * opposite - ring.centre);
                self.add((k + index) % 2, length(edge), tightness * bend);
            }
        }
        if let [a, b, c, d] = rings {
            self.twist = self.twist.max(length(a.centre - b.centre + c.centre - d.centre));
        }
    }
}

impl Patch {
    /// A box around it.
    pub fn hull(&self) -> Span {
        let polynomial = match &self.form {
            Form::Regular(polynomial) => polynomial,
            Form::Rings(rings) => {
                return rings.iter().map(ring_hull).fold(Span::EMPTY, Span::union);
            }
        };
        // What is linear along the patch's sides is greatest at a corner.
        let is_square = self.cover == Cover::All;
        let (mut low, mut high) = (DVec3::ZERO, DVec3::ZERO);
        for (i, j, term) in polynomial.terms() {
            if i + j > 1 && !(is_square && (i, j) == (1, 1)) {
                let other = if i % 2 == 0 && j % 2 == 0 { DVec3::ZERO } else { -term };
                low += term.min(other);
                high += term.max(other);
            }
        }
        let term = |i, j| polynomial.term(i, j);
        let twist = if is_square { term(1, 1) } else { DVec3::ZERO };
        Span::of(self.cover.corners().iter().flat_map(|corner| {
            let [s, t] = corner.map(|side| 2.0 * f64::from(side) - 1.0);
            let point = term(0, 0) + s * term(1, 0) + t * term(0, 1) + s * t * twist;
            [(point + low).as_vec3(), (point + high).as_vec3()]
        }))
    }

    /// A box around its unit normals, on the side from which it runs counter-clockwise.
    pub fn normals(&self) -> Span {
        let Form::Regular(polynomial) = &self.form else {
            return Span::around(Vec3::ZERO, Vec3::ONE);
        };
        // Interval arithmetic on the cross product of the derivatives.
        let (s, t) = (polynomial.term(1, 0), polynomial.term(0, 1));
        let (mut s_slack, mut t_slack) = (DVec3::ZERO, DVec3::ZERO);
        for (i, j, term) in polynomial.terms().filter(|(i, j, _)| i + j > 1) {
            s_slack += i as f64 * term.abs();
            t_slack += j as f64 * term.abs();
        }
        let most = |a: DVec3, b: DVec3| {
            DVec3::new(a.y * b.z + a.z * b.y, a.z * b.x + a.x * b.z, a.x * b.y + a.y * b.x)
        };
        let slack = most(s.abs() + s_slack, t_slack) + most(s_slack, t.abs());
        let scale = (s.abs() + s_slack).length() * (t.abs() + t_slack).length();
        let scale = scale.max(f64::MIN_POSITIVE);
        Span::around((s.cross(t) / scale).as_vec3(), (slack / scale).as_vec3()).directions(1e-2)
    }
}

/// A box around all that a ring's refinement blends.
fn ring_hull(ring: &Ring) -> Span {
    let points = ring.spokes.iter().enumerate().flat_map(|(index, spoke)| {
        [spoke.end, if spoke.face == Face::Gap { ring.centre } else { ring.centroid(index) }]
    });
    Span::of(points.chain([ring.centre]).map(|point| point.as_vec3()))
}
