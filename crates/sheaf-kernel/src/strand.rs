//! A segment of a curve, as the chain of straight links that rays meet (Burley et al. 2018, section 4.2.2).
//!
//! Invariant: how many links there are follows from the segment and the camera, so every ray sees the same strand.

use sheaf_math::spline::{Arc3, Cubic};
use sheaf_math::{Frame, Lanes, Real, Vec3, select};

/// The most links of a segment.
pub const LINKS: u32 = 64;

/// A segment, in any one space.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    /// Its middle line.
    pub axis: Arc3,
    /// Half its width. What is negative counts as zero.
    pub radius: Cubic,
}

impl Segment {
    /// A bound on the distance of its axis from its chord. With `abreast`, that is from the chord's point of the same parameter,
    /// which also holds for blends of segments.
    #[inline(always)]
    pub fn sag(&self, abreast: bool) -> f32 {
        let [x, y, z] = [self.axis.0[0].bows(), self.axis.0[1].bows(), self.axis.0[2].bows()];
        let (bows, chord) =
            ([Vec3::new(x[0], y[0], z[0]), Vec3::new(x[1], y[1], z[1])], self.axis.chord());
        let (length, whole) =
            (chord.dot(chord), Real::max(bows[0].dot(bows[0]), bows[1].dot(bows[1])));
        // It then stays between the ends of its chord, and only what is across that counts.
        if !abreast && whole < length {
            let unit = chord * length.sqrt().recip();
            let across = [bows[0].cross(unit), bows[1].cross(unit)];
            return 0.25 * Real::max(across[0].dot(across[0]), across[1].dot(across[1])).sqrt();
        }
        0.25 * whole.sqrt()
    }

    /// The links with which it strays by no more than a pixel's `footprint`, or its own width if that is less.
    /// A ribbon's `turn` is how far apart its unit normals are at its ends.
    #[inline(always)]
    pub fn links(&self, footprint: f32, turn: f32) -> u32 {
        let (radius, [first, second]) = (self.radius.range()[1], self.radius.bows());
        let error =
            radius.mul_add(turn, self.sag(false) + 0.25 * Real::max(first.abs(), second.abs()));
        let tolerance = Real::min(footprint, 2.0 * radius);
        if error <= tolerance {
            return 1;
        }
        // The error falls with the square of their number. That of an S starts from up to three times its sag.
        (Real::min((3.0 * error / tolerance).sqrt(), LINKS as f32 - 1.0) as u32) + 1
    }

    /// The same segment in a `frame`, once it has been moved by `offset`.
    #[inline(always)]
    pub fn seen(&self, frame: &Frame<f32>, offset: Vec3) -> Self {
        let (a, b) =
            (frame.to_local(self.axis.term(0) + offset), frame.to_local(self.axis.term(1)));
        let (c, d) = (frame.to_local(self.axis.term(2)), frame.to_local(self.axis.term(3)));
        Self {
            axis: Arc3([
                Cubic([a.x, b.x, c.x, d.x]),
                Cubic([a.y, b.y, c.y, d.y]),
                Cubic([a.z, b.z, c.z, d.z]),
            ]),
            ..*self
        }
    }

    /// The ball at a parameter.
    #[inline(always)]
    pub fn ball<F: Real>(&self, s: F) -> Ball<F> {
        Ball { centre: self.axis.at(s), radius: self.radius.at(s).max(0.0) }
    }

    /// The two edges of a ribbon with these `normals`, at a parameter.
    #[inline(always)]
    pub fn edges<F: Real>(&self, normals: &Arc3, s: F) -> [Vec3<F>; 2] {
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
    let d = to - from;
    let along =
        (-from.x.mul_add(d.x, from.y * d.y) / d.x.mul_add(d.x, d.y.squared())).clamp(0.0, 1.0);
    let (x, y) = (d.x.mul_add(along, from.x), d.y.mul_add(along, from.y));
    let [low, high] = <[F; 2]>::splat(range);
    x.mul_add(x, y.squared()).le(girth.squared())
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
            let axis = Arc3([1.0, 0.3, 0.0].map(|step| {
                Basis::BSpline
                    .segment([0.0, 1.0, 2.0, 3.0].map(|at| at * step + noise * random.uniform()))
            }));
            let segment = Segment { axis, radius: Cubic([0.01, 0.0, 0.0, 0.0]) };
            let footprint = 0.001 + 0.04 * random.uniform();
            let links = segment.links(footprint, 0.0) as f32;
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
