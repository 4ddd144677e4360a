//! Phase functions: blends of two lobes (Henyey and Greenstein 1941).
//!
//! Invariant: a sample's density is the function's value. Both are worked out from one less the
//! cosine, which keeps the precision of narrow lobes.

use core::f32::consts::PI;

use sheaf_math::transcendental::sin_cos_turns;
use sheaf_math::{Frame, Real, Vec2, Vec3, record, select};

use super::{Media, fetch};

record! {
    /// A phase function.
    pub struct Phase<F> {
        /// The mean cosine of each lobe, from -0.99 to 0.99.
        pub anisotropy: [F; 2],
        /// The share of the second.
        pub second_share: F,
        /// 1 if similarity applies to it, else 0.
        pub fades: F,
    }
}

impl Media<'_> {
    /// The phase function of the `active` lanes' medium, less this share of its anisotropy.
    #[inline(always)]
    pub fn phase<F: Real>(&self, medium: F::Uint, fade: F, active: F::Mask) -> Phase<F> {
        let phase: Phase<F> = fetch(self.phases, medium, active);
        let (left, [first, second]) = ((fade * phase.fades).complement(), phase.anisotropy);
        Phase { anisotropy: [first * left, second * left], ..phase }
    }
}

impl<F: Real> Phase<F> {
    /// Its value, per steradian, for a turn between these unit directions of travel.
    #[inline(always)]
    pub fn value(&self, from: Vec3<F>, to: Vec3<F>) -> F {
        self.at((to - from).dot(to - from) * 0.5)
    }

    #[inline(always)]
    fn at(&self, versine: F) -> F {
        let [first, second] = self.anisotropy;
        lobe(first, versine).lerp(lobe(second, versine), self.second_share)
    }

    /// A direction to turn to from a unit one, and its density.
    #[inline(always)]
    pub fn sample(&self, from: Vec3<F>, choice: F, u: Vec2<F>) -> (Vec3<F>, F) {
        let g = select(choice.lt(self.second_share), self.anisotropy[1], self.anisotropy[0]);
        // The usual inverse of the distribution, factored so that it holds at g = 0 too.
        let ratio = g.complement() / (g * 2.0).mul_add(u.x, g.complement());
        let versine = (u.x.complement() * g.mul_add(u.x, 1.0) * ratio.squared() * 2.0).min(2.0);
        let (across, (sin, cos)) =
            ((versine * (F::from(2.0) - versine)).sqrt(), sin_cos_turns(u.y));
        let local = Vec3::new(across * cos, across * sin, versine.complement());
        (Frame::about(from).to_world(local).normalized(), self.at(versine))
    }
}

#[inline(always)]
fn lobe<F: Real>(g: F, versine: F) -> F {
    let spread = (g * 2.0).mul_add(versine, g.complement().squared());
    g.squared().complement() / (spread * spread.sqrt() * (4.0 * PI))
}
