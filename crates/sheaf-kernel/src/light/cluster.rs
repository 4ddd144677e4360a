//! What a group of lights may give a point, from bounds on their places and their directions (Conty Estevez and
//! Kulla 2018, "Importance Sampling of Many Lights with Adaptive Tree Splitting").
//!
//! Invariant: an estimate is never zero, so the bounds need not be strict.

use sheaf_math::{Real, Vec3, record, select};

/// The least cosine that a receiver is taken to have, since its normal is rounded and may be bent.
const GRAZING: f32 = 1.0 / 64.0;

record! {
    /// Some lights, as one.
    pub struct Cluster<F> {
        /// The centre of a ball around them.
        pub centre: Vec3<F>,
        /// Its radius; negative if they are at infinity.
        pub radius: F,
        /// The axis of a cone that holds their own axes or, at infinity, the directions to them.
        pub axis: Vec3<F>,
        /// The cosine of its half angle.
        pub spread: F,
        /// The cosine of the angle from a light's axis at which its beam has faded out.
        pub edge: F,
        /// Their intensity within the cone.
        pub beam: F,
        /// Their intensity in every direction or, at infinity, their irradiance.
        pub even: F,
    }
}

/// The light of a cluster at a point.
#[derive(Clone, Copy)]
pub struct Arrival<F: Real = f32> {
    /// The unit direction to its centre.
    pub direction: Vec3<F>,
    /// The cosine and the sine of the angle around that which it fills.
    pub size: [F; 2],
    /// Its irradiance on a surface that faces it.
    pub amount: F,
}

/// The cosine and the sine of the angle with this cosine.
#[inline(always)]
fn angle<F: Real>(cosine: F) -> [F; 2] {
    [cosine, (-cosine).mul_add(cosine, 1.0).safe_sqrt()]
}

/// One angle less another, or else zero.
#[inline(always)]
fn less<F: Real>([cos, sin]: [F; 2], [by_cos, by_sin]: [F; 2]) -> [F; 2] {
    select(
        cos.lt(by_cos),
        [cos.mul_add(by_cos, sin * by_sin), sin.mul_add(by_cos, -cos * by_sin)],
        [F::one(), F::zero()],
    )
}

impl<F: Real> Cluster<F> {
    /// What it may give the points within `reach` of `from`.
    #[inline(always)]
    pub fn arrival(&self, from: Vec3<F>, reach: F) -> Arrival<F> {
        let (offset, radius, is_far) =
            (self.centre - from, self.radius + reach, self.radius.lt(0.0));
        let square = offset.dot(offset);
        let inverse = square.sqrt().recip();
        let (direction, [sin, cos]) = (offset * inverse, angle(radius * inverse));
        let (size, spread) =
            (select(sin.lt(1.0), [cos, sin], [-F::one(), F::zero()]), angle(self.spread));
        let off_axis = less(less(angle(-self.axis.dot(direction)), spread), size)[0];
        let intensity = self
            .beam
            .mul_add(((off_axis - self.edge) / self.edge.complement()).max(0.0), self.even);
        Arrival {
            direction: select(is_far, self.axis, direction),
            size: select(is_far, spread, size),
            amount: select(is_far, self.even, intensity / square.max(radius.squared() * 0.5)),
        }
    }
}

impl<F: Real> Arrival<F> {
    /// The most of that which a surface with this unit `normal` takes. With a zero one, it takes all.
    #[inline(always)]
    pub fn share(&self, normal: Vec3<F>) -> F {
        select(
            normal.dot(normal).gt(0.0),
            less(angle(normal.dot(self.direction)), self.size)[0].max(GRAZING),
            F::one(),
        )
    }
}
