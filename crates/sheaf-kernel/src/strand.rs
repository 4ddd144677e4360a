//! A segment of a curve, as the chain of straight links that rays meet (Burley et al. 2018, section 4.2.2).
//!
//! Invariant: how many links there are follows from the segment and the camera, so every ray sees the same strand.

use sheaf_math::spline::{Arc3, Cubic};
use sheaf_math::{Frame, Lanes, Real, Vec3, record, select};

/// The most links of a segment.
pub const LINKS: u32 = 64;

record! {
    /// A segment, in any one space.
    pub struct Segment<F> {
        /// Its middle line.
        pub axis: Arc3<F>,
        /// Half its width. What is negative counts as zero.
        pub radius: Cubic<F>,
    }
}

impl<F: Real> Segment<F> {
    /// A bound on the distance of its axis from its chord. With `abreast`, that is from the chord's point of the same parameter,
    /// which also holds for blends of segments.
    #[inline(always)]
    pub fn sag(&self, abreast: bool) -> F {
        let [x, y, z] =
            [self.axis.axes[0].bows(), self.axis.axes[1].bows(), self.axis.axes[2].bows()];
        let (first, second, chord) =
            (Vec3::new(x[0], y[0], z[0]), Vec3::new(x[1], y[1], z[1]), self.axis.chord());
        let (length, mut square) = (chord.dot(chord), first.dot(first).max(second.dot(second)));
        if !abreast {
            // If it stays between the ends of its chord, only what is across that counts.
            let unit = chord * length.sqrt().recip();
            let (first, second) = (first.cross(unit), second.cross(unit));
            square = select(square.lt(length), first.dot(first).max(second.dot(second)), square);
        }
        square.sqrt() * 0.25
    }

    /// The links with which it strays by no more than a pixel's `footprint`, or its own width if that is less.
    /// A ribbon's `turn` is how far apart its unit normals are at its ends.
    #[inline(always)]
    pub fn links(&self, footprint: F, turn: F) -> F {
        let (radius, [first, second]) = (self.radius.range()[1], self.radius.bows());
        let error =
            radius.mul_add(turn, first.abs().max(second.abs()).mul_add(0.25, self.sag(false)));
        let tolerance = footprint.min(radius * 2.0);
        // The error falls with the square of their number. That of an S starts from up to three times its sag.
        let more = (error * 3.0 / tolerance).sqrt().min(LINKS as f32 - 1.0).floor();
        select(error.le(tolerance), F::one(), more + 1.0)
    }

    /// The same segment in a `frame`, once it has been moved by `offset`.
    #[inline(always)]
    pub fn seen(&self, frame: &Frame<F>, offset: Vec3<F>) -> Self {
        let (a, b) =
            (frame.to_local(self.axis.term(0) + offset), frame.to_local(self.axis.term(1)));
        let (c, d) = (frame.to_local(self.axis.term(2)), frame.to_local(self.axis.term(3)));
        let axes = [
            Cubic { terms: [a.x, b.x, c.x, d.x] },
            Cubic { terms: [a.y, b.y, c.y, d.y] },
            Cubic { terms: [a.z, b.z, c.z, d.z] },
        ];
        Self { axis: Arc3 { axes }, ..*self }
    }

    /// The ball at a parameter.
    #[inline(always)]
    pub fn ball(&self, s: F) -> Ball<F> {
        Ball { centre: self.axis.at(s), radius: self.radius.at(s).max(0.0) }
    }

    /// The two edges of a ribbon with these `normals`, at a parameter.
    #[inline(always)]
    pub fn edges(&self, normals: &Arc3<F>, s: F) -> [Vec3<F>; 2] {
        let (Ball { centre, radius }, tangent) =
            (self.ball(s), self.axis.tangent(s).rescaled().normalized());
        let side = normals.at(s).cross(tangent);
        let side = select(side.dot(side).gt(1e-8), side.normalized(), Frame::about(tangent).x);
        [side.mul_add(-radius, centre), side.mul_add(radius, centre)]
    }
}

/// A tube is all the balls along its axis.
#[derive(Clone, Copy)]
pub struct Ball<F: Real> {
    /// Where it is.
    pub centre: Vec3<F>,
    /// Its size.
    pub radius: F,
}

/// Where the Z axis enters a link.
pub struct Entrance<F: Real> {
    /// Whether it does.
    pub found: F::Mask,
    /// How far along the link, from 0 to 1, the ball is that it meets first.
    pub along: F,
    /// The height at which it does.
    pub depth: F,
    /// From the ball's centre to there.
    pub outward: Vec3<F>,
}

impl<F: Real> Ball<F> {
    /// The ball this far along the link to `other`.
    #[inline(always)]
    pub fn towards(self, other: Self, along: F) -> Self {
        Self {
            centre: (other.centre - self.centre).mul_add(along, self.centre),
            radius: (other.radius - self.radius).mul_add(along, self.radius),
        }
    }

    /// Whether the point of the Z axis at this `height` would lie in or on the link to `other`, if that went on without end.
    #[inline(always)]
    pub fn is_in_line(self, other: Self, height: F) -> F::Mask {
        // The quarter more allows for a bend.
        let (axis, reach) =
            ((other.centre - self.centre).rescaled(), self.radius.max(other.radius) * 1.25);
        let aside = Vec3 { z: self.centre.z - height, ..self.centre }.cross(axis);
        aside.dot(aside).lt(reach.squared() * axis.dot(axis))
    }

    /// Where the Z axis enters the link from here to `other`.
    ///
    /// It enters the ball at `w` at the height `z(w) - sqrt(Q(w))`, where `Q = r² - x² - y² = a w² + 2 b w + c`.
    /// That is convex in `w`, so its least value is found by one derivative and a clamp.
    #[inline(always)]
    pub fn entrance(self, other: Self) -> Entrance<F> {
        let (Self { centre: p, radius: r }, d, growth) =
            (self, other.centre - self.centre, other.radius - self.radius);
        // In units of the link's size, so that fourth powers fit a float.
        let unit = (d.abs().max_component() + r + other.radius).recip();
        let (p, r, d, growth) = (p * unit, r * unit, d * unit, growth * unit);
        let (rise, run) = (d.z.squared(), d.x.mul_add(d.x, d.y.squared()));
        let (a, b) =
            (growth.squared() - rise.mul_add(1e-12, run), r * growth - p.x.mul_add(d.x, p.y * d.y));
        // This is b² - a c by Lagrange's identity, which does not cancel however thin the link is.
        let (x, y, area) = (r * d.x - growth * p.x, r * d.y - growth * p.y, p.x * d.y - p.y * d.x);
        let discriminant =
            (rise * r.squared()).mul_add(1e-12, x.mul_add(x, y.squared()) - area.squared());
        let best = d.z.mul_add((discriminant / (rise - a)).safe_sqrt(), -b) / a;
        // From within the cone of its taper, or if one ball holds the other, the wider end comes first.
        let is_hidden = a.gt(0.0) & ((d.z * growth).lt(0.0) | rise.le(a));
        let along =
            select(is_hidden, select(growth.gt(0.0), F::one(), F::zero()), best.clamp(0.0, 1.0));
        let Self { centre, radius } = self.towards(other, along);
        let room = radius.squared() - centre.x.mul_add(centre.x, centre.y.squared());
        let half = room.safe_sqrt();
        Entrance {
            found: room.gt(0.0),
            along,
            depth: centre.z - half,
            outward: -Vec3::new(centre.x, centre.y, half),
        }
    }
}

/// Whether the Z axis passes within `girth` of the line between two points, at heights from `range[0]` to `range[1]`.
#[inline(always)]
pub fn passes_near<F: Real>([from, to]: [Vec3<F>; 2], girth: F, range: [f32; 2]) -> F::Mask {
    // It has no division, which would take longer than all the rest.
    let (x, y, square) = (to.x - from.x, to.y - from.y, girth.squared());
    let (length, along, across) =
        (x.mul_add(x, y.squared()), -from.x.mul_add(x, from.y * y), from.x.mul_add(y, -from.y * x));
    let is_beside = across.squared().le(square * length) & along.gt(0.0) & along.le(length);
    let nearest = from.x.mul_add(from.x, from.y.squared()).min(to.x.mul_add(to.x, to.y.squared()));
    let [low, high] = <[F; 2]>::splat(range);
    (is_beside | nearest.le(square))
        & (from.z.min(to.z) - girth).le(high)
        & (from.z.max(to.z) + girth).ge(low)
}

#[cfg(test)]
mod tests {
    use sheaf_math::spline::Basis;
    use sheaf_testkit::Random;

    use super::*;

    #[test]
    fn the_entrance_to_a_link_is_that_of_its_first_ball() {
        let (mut random, mut found) = (Random::new(3), 0);
        for case in 0..4000 {
            // Some are seen end on, and some are even.
            let spread = if case % 4 == 0 { 0.0 } else { 1.0 };
            let [from, mut to] = [(); 2].map(|()| Ball {
                centre: Vec3::new(
                    spread * (random.uniform() - 0.5) + 0.05,
                    spread * (random.uniform() - 0.5),
                    2.0 * random.uniform(),
                ),
                radius: 0.4 * random.uniform(),
            });
            to.radius = if case % 3 == 0 { from.radius } else { to.radius };
            let depths = (0..=2000).filter_map(|step| {
                let Ball { centre, radius } = from.towards(to, step as f32 / 2000.0);
                let room = radius * radius - centre.x * centre.x - centre.y * centre.y;
                (room > 0.0).then(|| centre.z - room.sqrt())
            });
            let (first, entrance) = (depths.reduce(f32::min), from.entrance(to));
            assert_eq!(first.is_some(), entrance.found, "case {case}");
            if let Some(first) = first {
                found += 1;
                assert!(
                    (-1e-5..2e-3).contains(&(first - entrance.depth)),
                    "case {case}: {first} is not {}",
                    entrance.depth
                );
            }
        }
        assert!(found > 1500);
    }

    #[test]
    fn links_stay_within_their_tolerance() {
        let mut random = Random::new(5);
        for case in 0..500 {
            let noise = 0.6 * random.uniform();
            let axes = [1.0, 0.3, 0.0].map(|step| {
                Basis::BSpline
                    .segment([0.0, 1.0, 2.0, 3.0].map(|at| at * step + noise * random.uniform()))
            });
            let axis = Arc3 { axes };
            let segment = Segment { axis, radius: Cubic { terms: [0.01, 0.0, 0.0, 0.0] } };
            let footprint = 0.001 + 0.04 * random.uniform();
            let links = segment.links(footprint, 0.0);
            for step in 0..100 {
                let s = step as f32 / 100.0;
                let [from, to] =
                    [0.0, 1.0].map(|next| axis.at(((s * links).floor() + next) / links));
                let distance = (axis.at(s) - from).cross((to - from).normalized()).length();
                assert!(
                    distance <= footprint.min(0.02),
                    "case {case}: {distance} with {links} links"
                );
            }
        }
    }
}
