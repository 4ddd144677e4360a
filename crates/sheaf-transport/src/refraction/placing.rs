//! The densities by which the claimed strategies choose a window, and a vertex on the ray of light from it.
//!
//! Invariant: each strategy can reach every window and every vertex, so any may be used alone.

use core::f32::consts::FRAC_PI_2;

use sheaf_kernel::medium::Phase;
use sheaf_math::transcendental::{atan2, exp, sin_cos};
use sheaf_math::{Real, Vec2, Vec3, select};

use crate::media::exponential;

/// The lobes of a fan.
const LOBES: usize = 4;
/// The share of probes that go in any direction.
const EVEN: f32 = 0.25;

/// Directions in which to probe for a window: lobes on the arc from a ray's direction to the light's.
pub(super) struct Fan<F: Real> {
    axes: [Vec3<F>; LOBES],
    lobe: Phase<F>,
}

impl<F: Real> Fan<F> {
    /// For a medium with the mean cosine `g`. The less that is, the less the ray's direction matters.
    #[inline(always)]
    pub fn new(along: Vec3<F>, to_light: Vec3<F>, g: F) -> Self {
        let mut axes = [to_light; LOBES];
        for (place, axis) in axes.iter_mut().enumerate() {
            let blend = to_light
                .lerp(along, (g * 2.0).clamp(0.0, 1.0) * (place as f32 / LOBES as f32))
                .normalized();
            *axis = select(blend.sum().is_finite(), blend, along);
        }
        Self {
            axes,
            lobe: Phase {
                anisotropy: [(g * 0.9).max(0.5), F::zero()],
                second_share: EVEN.into(),
                fades: F::zero(),
            },
        }
    }

    #[inline(always)]
    pub fn sample(&self, choice: F, u: Vec2<F>) -> Vec3<F> {
        let (mut axis, place) = (self.axes[0], (choice * LOBES as f32).floor());
        for other in 1..LOBES {
            axis = select(place.equals(other as f32), self.axes[other], axis);
        }
        self.lobe.sample(axis, choice.mul_add(LOBES as f32, -place), u).0
    }

    #[inline(always)]
    pub fn density(&self, direction: Vec3<F>) -> F {
        let mut sum = F::zero();
        for axis in self.axes {
            sum += self.lobe.value(axis, direction);
        }
        sum / LOBES as f32
    }
}

/// A Henyey-Greenstein lobe cut by a plane, for angles in that plane from `first` to a right angle.
struct Arc<F: Real> {
    centre: F,
    sharpness: F,
    /// Its cumulative distribution at both ends.
    ends: [F; 2],
}

impl<F: Real> Arc<F> {
    /// `reach` is the length of the lobe's axis, projected on the plane.
    #[inline(always)]
    fn new(centre: F, reach: F, g: F, first: F) -> Self {
        let (level, swing) = (g.mul_add(g, 1.0), g * reach * 2.0);
        let sharpness = ((level + swing) / (level - swing)).sqrt();
        let mut ends = [first, FRAC_PI_2.into()];
        for end in &mut ends {
            let (sin, cos) = sin_cos((*end - centre) * 0.5);
            *end = atan2(sharpness * sin, cos);
        }
        Self { centre, sharpness, ends }
    }

    #[inline(always)]
    fn sample(&self, u: F) -> F {
        let (sin, cos) = sin_cos(self.ends[0].lerp(self.ends[1], u));
        atan2(sin, self.sharpness * cos).mul_add(2.0, self.centre)
    }

    #[inline(always)]
    fn density(&self, angle: F) -> F {
        let (sin, cos) = sin_cos((angle - self.centre) * 0.5);
        self.sharpness * 0.5
            / ((self.sharpness * sin).squared() + cos.squared())
            / (self.ends[1] - self.ends[0])
    }
}

/// The ray of light from a window into a medium, as a collision sees it. Distances start at the window.
pub(super) struct Ray<F: Real> {
    /// Where it comes closest, and how close.
    closest: F,
    miss: F,
    /// The angle of the window from that point.
    first: F,
    /// The distance to the window.
    distance: F,
    rate: F,
    /// Around the path's direction, and towards the window.
    arcs: [Arc<F>; 2],
}

impl<F: Real> Ray<F> {
    /// The window is `to_window` away, and a path goes there along the unit vector `outward`. The collision
    /// is reached `along` another, in a medium with this `rate` and the mean cosine `g`.
    #[inline(always)]
    pub fn new([to_window, outward, along]: [Vec3<F>; 3], rate: F, g: F) -> Self {
        let (closest, distance) = (to_window.dot(outward), to_window.length());
        let aside = outward.mul_add(-closest, to_window);
        let miss = aside.length().max(distance * 1e-5);
        let (first, x, y) = (atan2(-closest, miss), along.dot(aside) / miss, -along.dot(outward));
        let arcs = [
            Arc::new(atan2(y, x), x.mul_add(x, y * y).sqrt().min(1.0), g, first),
            Arc::new((-FRAC_PI_2).into(), F::one(), g, first),
        ];
        Self { closest, miss, first, distance, rate, arcs }
    }

    #[inline(always)]
    fn at_angle(&self, angle: F) -> F {
        let (sin, cos) = sin_cos(angle.min(FRAC_PI_2 - 1e-5));
        (self.miss * sin / cos + self.closest).max(0.0)
    }

    /// Claim 1: evenly in the angle that the collision sees, or by the medium's own fall.
    #[inline(always)]
    pub fn inward(&self, u: Vec2<F>) -> F {
        select(
            u.x.lt(0.5),
            self.at_angle(self.first.lerp(FRAC_PI_2.into(), u.y)),
            exponential(u.y) / self.rate,
        )
    }

    /// Claim 8: by the phase function at the collision, or at the new vertex.
    #[inline(always)]
    pub fn outward(&self, u: Vec2<F>) -> F {
        self.at_angle(select(u.x.lt(0.5), self.arcs[0].sample(u.y), self.arcs[1].sample(u.y)))
    }

    /// Claim 15: as far from the window as the walk's next vertex is, after this optical `depth`.
    #[inline(always)]
    pub fn relocated(&self, depth: F) -> F {
        (self.distance - depth / self.rate).abs()
    }

    /// The density of each of the three at `t`.
    #[inline(always)]
    pub fn densities(&self, t: F) -> [F; 3] {
        let (angle, turning) = (
            atan2(t - self.closest, self.miss),
            self.miss / self.miss.mul_add(self.miss, (t - self.closest).squared()),
        );
        let [fall, before, behind] = [t, self.distance - t, self.distance + t];
        let [fall, before, behind] = [
            exp(-self.rate * fall),
            select(before.gt(0.0), exp(-self.rate * before.max(0.0)), F::zero()),
            exp(-self.rate * behind),
        ];
        let inward = self.rate.mul_add(fall, turning / (F::from(FRAC_PI_2) - self.first)) * 0.5;
        [
            inward,
            (self.arcs[0].density(angle) + self.arcs[1].density(angle)) * turning * 0.5,
            (before + behind) * self.rate,
        ]
    }
}
