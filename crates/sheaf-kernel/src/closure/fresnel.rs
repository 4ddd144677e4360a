//! Reflection and refraction of unpolarised light at a smooth boundary.
//!
//! Invariant: a reflectance lies from 0 to 1 for any cosine, grazing or not a number.

use sheaf_math::{Real, Rgb, Vec3};

/// The least cosine that formulas are given, so that none divides zero by zero.
pub(super) const GRAZING: f32 = 1e-6;

/// What a dielectric boundary does to light.
#[derive(Clone, Copy)]
pub struct Split<F> {
    /// The share reflected.
    pub reflected: F,
    /// The cosine of the refracted ray; zero at total reflection.
    pub cosine: F,
}

/// Fresnel's equations and Snell's law, on entering a medium of relative index `eta`.
#[inline(always)]
pub fn dielectric<F: Real>(cosine: F, eta: F) -> Split<F> {
    let c = cosine.clamp(GRAZING, 1.0);
    let g = c.mul_add(c, eta.mul_add(eta, -1.0)).safe_sqrt();
    let scaled = eta.squared() * c;
    let (across, along) = ((c - g) / (c + g), (scaled - g) / (scaled + g));
    Split { reflected: across.mul_add(across, along.squared()) * 0.5, cosine: g / eta }
}

/// A complex index of refraction, `eta + i k`, in each channel.
#[derive(Clone, Copy)]
pub(super) struct Metal<F: Real> {
    pub eta: Rgb<F>,
    pub k: Rgb<F>,
}

impl<F: Real> Metal<F> {
    /// The exact reflectance.
    #[inline(always)]
    pub fn reflectance(&self, cosine: F) -> Rgb<F> {
        let (c, Self { eta, k }) = (cosine.clamp(GRAZING, 1.0), self);
        Rgb::new(complex(c, eta.r, k.r), complex(c, eta.g, k.g), complex(c, eta.b, k.b))
    }
}

/// pbrt's `FrComplex` in real arithmetic (Born and Wolf, "Principles of Optics", on metals).
#[inline(always)]
fn complex<F: Real>(c: F, eta: F, k: F) -> F {
    let cos2 = c.squared();
    let sin2 = cos2.complement();
    // The index squared less the sine squared, and twice the cosine times its root's real part.
    let real = (eta - k).mul_add(eta + k, -1.0) + cos2;
    let modulus = real.mul_add(real, (eta * k * 2.0).squared()).sqrt();
    let cross = ((modulus + real) * 2.0).safe_sqrt() * c;
    let (across, along) = (modulus + cos2, modulus.mul_add(cos2, sin2.squared()));
    ((across - cross) * along / ((across + cross) * cross.mul_add(sin2, along))).clamp(0.0, 1.0)
}

/// The mirror image of `w` about `normal`.
#[inline(always)]
pub fn reflect<F: Real>(w: Vec3<F>, normal: Vec3<F>) -> Vec3<F> {
    normal.mul_add(w.dot(normal) * 2.0, -w)
}

/// Where `w` goes on through a boundary whose `normal` is on its side.
#[inline(always)]
pub fn refract<F: Real>(w: Vec3<F>, normal: Vec3<F>, eta: F, split: Split<F>) -> Vec3<F> {
    let inverse = eta.recip();
    normal.mul_add(w.dot(normal).mul_add(inverse, -split.cosine), -w * inverse)
}
