//! The hair model of Chiang et al. 2016, "A Practical and Controllable Hair and Fur Model for Production Path Tracing".
//!
//! A fibre lies along X. Light is reflected off it, or crosses it once, twice or more: each is a lobe, which is an
//! attenuation times a distribution along the fibre and another around it.
//!
//! Invariant: both distributions are sampled exactly, and with no absorption the attenuations sum to one.

use core::f32::consts::{PI, TAU};

use sheaf_math::transcendental::{atan2, exp, ln, polynomial, sin_cos, sin_cos_turns};
use sheaf_math::{Mask, Real, Rgb, Vec2, Vec3, record, select};

use super::description::Fibre;
use super::fresnel::{self, GRAZING};
use super::scattering::{Lobes, Response, Scatter, Scattering, fraction, rescale};
use super::site::Site;

/// The range of a lobe's variance along the fibre, and of its scale around it.
const VARIANCE: [f32; 2] = [1e-5, 200.0];
const SCALE: [f32; 2] = [1e-3, 100.0];

record! {
    /// The distribution along the fibre of d'Eon et al. 2011, as a density over the sine of the light's inclination.
    pub struct Along<F> {
        /// The sine and cosine of the viewer's inclination, once the scales have tilted it.
        sine: F,
        cosine: F,
        /// One over the variance.
        sharpness: F,
        /// `exp(-2 / variance)`.
        tail: F,
    }
}

impl<F: Real> Along<F> {
    #[inline(always)]
    fn new([sine, cosine]: [F; 2], tilt: F, variance: F) -> Self {
        let ((sin, cos), sharpness) = (sin_cos(tilt), variance.recip());
        Self {
            sine: sine.mul_add(cos, cosine * sin),
            cosine: cosine.mul_add(cos, -sine * sin).abs(),
            sharpness,
            tail: exp(sharpness * -2.0),
        }
    }

    #[inline(always)]
    fn density(&self, [sine, cosine]: [F; 2]) -> F {
        let x = cosine * self.cosine * self.sharpness;
        // `1 - cos` of the angle from the mirror's cone, in a form that does not cancel.
        let drop = ((cosine - self.cosine).squared() + (sine + self.sine).squared()) * 0.5;
        // Bessel's I0, and for larger arguments that over `exp` (Abramowitz and Stegun 1964, 9.8.1 and 9.8.2).
        let (t, is_small) = (x * (1.0 / 3.75), x.lt(3.75));
        let small = polynomial(
            t.squared(),
            [1.0, 3.515_623, 3.089_942_4, 1.206_749_2, 0.265_973_2, 0.036_076_8, 0.004_581_3],
        );
        let inverse = t.recip();
        let large = polynomial(
            inverse,
            [
                0.398_942_3,
                0.013_285_92,
                0.002_253_19,
                -0.001_575_65,
                0.009_162_81,
                -0.020_577_06,
                0.026_355_37,
                -0.016_476_33,
                0.003_923_77,
            ],
        );
        let bessel = select(is_small, small, large * (inverse * (1.0 / 3.75)).sqrt());
        bessel * exp(-drop.mul_add(self.sharpness, select(is_small, x, F::zero()))) * self.sharpness
            / self.tail.complement()
    }

    /// The sine of an inclination (d'Eon et al. 2013, "Importance Sampling for Physically-Based Hair Fiber Models").
    #[inline(always)]
    fn sample(&self, u: Vec2<F>) -> F {
        let drop = (-ln(u.x.mul_add(self.tail, u.x.complement())) / self.sharpness).clamp(0.0, 2.0);
        let across = (drop * (F::from(2.0) - drop)).sqrt() * sin_cos_turns(u.y).1;
        across.mul_add(self.cosine, -drop.complement() * self.sine).clamp(-1.0, 1.0)
    }
}

record! {
    /// The distribution around the fibre: a logistic, trimmed to one turn.
    pub struct Around<F> {
        centre: F,
        /// One over the scale.
        sharpness: F,
        /// The share of the whole logistic that is trimmed from each side.
        trimmed: F,
    }
}

impl<F: Real> Around<F> {
    #[inline(always)]
    fn new(centre: F, scale: F) -> Self {
        let sharpness = scale.recip();
        let edge = exp(sharpness * -PI);
        Self { centre, sharpness, trimmed: edge / (edge + 1.0) }
    }

    #[inline(always)]
    fn density(&self, azimuth: F) -> F {
        let off = azimuth - self.centre;
        let fall =
            exp(-off.mul_add(1.0 / TAU, 0.5).floor().mul_add(-TAU, off).abs() * self.sharpness);
        fall * self.sharpness / ((fall + 1.0).squared() * self.trimmed.mul_add(-2.0, 1.0))
    }

    #[inline(always)]
    fn sample(&self, u: F) -> F {
        let below = u.mul_add(self.trimmed.mul_add(-2.0, 1.0), self.trimmed).max(1e-9);
        self.centre + (ln(below / below.complement().max(1e-9)) / self.sharpness).clamp(-PI, PI)
    }
}

/// A fibre, seen at one offset from its axis. The last lobe holds all longer paths, and is even around the fibre.
#[derive(Clone, Copy)]
pub(super) struct Hair<F: Real> {
    attenuations: [Rgb<F>; 4],
    chances: [F; 4],
    along: [Along<F>; 4],
    around: [Around<F>; 3],
    albedo: F,
}

/// The sine and cosine of a unit direction's inclination, and its azimuth from Z.
#[inline(always)]
fn angles<F: Real>(w: Vec3<F>) -> ([F; 2], F) {
    ([w.x, w.y.mul_add(w.y, w.z.squared()).sqrt()], atan2(w.y, w.z))
}

impl<F: Real> Hair<F> {
    /// Z is the normal where the viewer `wo` meets the fibre.
    #[inline(always)]
    pub fn new(fibre: &Fibre, site: &Site<F>, wo: Vec3<F>) -> Self {
        let (inclination @ [sine, cosine], azimuth) = angles(wo);
        let (cosine, ior) = (cosine.max(GRAZING), site.ior(fibre.ior).max(1.0));
        let offset = select(site.offset.is_finite(), site.offset, wo.y / cosine).clamp(-1.0, 1.0);
        // Seen along the fibre, a ray refracts by a higher index (Marschner et al. 2003, appendix B).
        let rest = ior.mul_add(ior, -sine.squared()).max(GRAZING * GRAZING).sqrt();
        let inner = offset * cosine / rest;
        let [outside, inside] =
            [offset.squared().complement().safe_sqrt(), inner.squared().complement().safe_sqrt()];
        let (incident, refracted) = (atan2(offset, outside), atan2(inner, inside));

        let depth = site.colour(fibre.absorption, [0.0, 1e6]) * (inside * ior * -2.0 / rest);
        let kept = Rgb::new(exp(depth.r), exp(depth.g), exp(depth.b));
        let reflected = fresnel::dielectric(cosine * outside, ior).reflected;
        let (once, again) = (kept * reflected.complement().squared(), kept * reflected);
        let more = once * again * again / (Rgb::all(1.0) - again).max(Rgb::all(1e-9));
        let mut hair =
            Self { attenuations: [Rgb::all(reflected), once, once * again, more], ..Self::black() };

        let tilt = site.number(fibre.tilt).clamp(-PI, PI);
        let least = site.least_alpha.squared().max(VARIANCE[0]);
        for (lobe, shift) in [-2.0, 1.0, 4.0, 0.0].into_iter().enumerate() {
            let own = if lobe < 3 { lobe } else { 2 };
            hair.attenuations[lobe] = hair.attenuations[lobe] * site.tint(fibre.tints[own]);
            hair.albedo += hair.attenuations[lobe].mean();
            hair.along[lobe] = Along::new(
                inclination,
                tilt * shift,
                site.number(fibre.variances[own]).clamp(least, VARIANCE[1]),
            );
        }
        for lobe in 0..3 {
            let turn =
                refracted.mul_add(2.0, PI).mul_add(lobe as f32, incident.mul_add(-2.0, azimuth));
            hair.around[lobe] =
                Around::new(turn, site.number(fibre.scales[lobe]).clamp(SCALE[0], SCALE[1]));
        }
        for lobe in 0..4 {
            hair.chances[lobe] = fraction(hair.attenuations[lobe].mean(), hair.albedo);
        }
        hair
    }

    #[inline(always)]
    fn black() -> Self {
        let (attenuations, chances, along, around, albedo) = bytemuck::Zeroable::zeroed();
        Self { attenuations, chances, along, around, albedo }
    }

    #[inline(always)]
    fn lobes(&self, inclination: [F; 2], azimuth: F) -> Lobes<F> {
        F::outlined(
            #[inline(always)]
            || {
                let (mut value, mut pdf) = (Rgb::all(0.0), F::zero());
                for lobe in 0..4 {
                    let around = if lobe < 3 {
                        self.around[lobe].density(azimuth)
                    } else {
                        F::from(1.0 / TAU)
                    };
                    let density = self.along[lobe].density(inclination) * around;
                    (value, pdf) = (
                        self.attenuations[lobe].mul_add(density, value),
                        self.chances[lobe].mul_add(density, pdf),
                    );
                }
                Lobes::new(value, pdf)
            },
        )
    }
}

impl<F: Real> Scattering<F> for Hair<F> {
    #[inline(always)]
    fn albedo(&self) -> F {
        self.albedo
    }

    #[inline(always)]
    fn colour(&self) -> Rgb<F> {
        let [first, second, third, rest] = self.attenuations;
        first + second + third + rest
    }

    #[inline(always)]
    fn wants_light(&self) -> F::Mask {
        self.albedo.gt(0.0)
    }

    #[inline(always)]
    fn evaluate(&self, wi: Vec3<F>) -> Response<F> {
        let (inclination, azimuth) = angles(wi);
        Response::glossy(self.lobes(inclination, azimuth))
    }

    #[inline(always)]
    fn sample(&self, pick: F, u: Vec2<F>) -> Scatter<F> {
        let (mut along, mut around, mut left) =
            (self.along[0], self.around[0], rescale(pick, self.chances[0]));
        let (mut start, mut is_even) = (F::zero(), F::Mask::splat(false));
        for lobe in 1..4 {
            start += self.chances[lobe - 1];
            let reached = pick.ge(start) & self.chances[lobe].gt(0.0);
            (along, left) = (
                select(reached, self.along[lobe], along),
                select(reached, rescale(pick - start, self.chances[lobe]), left),
            );
            match self.around.get(lobe) {
                Some(&own) => around = select(reached, own, around),
                None => is_even = reached,
            }
        }
        let (sine, azimuth) = (along.sample(u), select(is_even, left * TAU, around.sample(left)));
        let (cosine, (y, z)) = (((sine + 1.0) * sine.complement()).sqrt(), sin_cos(azimuth));
        let Lobes { value, pdf } = self.lobes([sine, cosine], azimuth);
        let (direction, pdf) = (Vec3::new(sine, y * cosine, z * cosine), pdf.per_steradian);
        Scatter {
            valid: pdf.gt(1e-30),
            ..Scatter::reflection(direction, value * pdf.recip(), pdf, F::Mask::splat(false))
        }
    }
}
