//! Lambertian reflection and transmission.
//!
//! Invariant: sampling follows the cosine, so a sample's weight is the colour itself.

use core::f32::consts::FRAC_1_PI;

use bytemuck::Zeroable;
use sheaf_math::{Mask, Real, Rgb, Vec2, Vec3, warp};

use super::scattering::{Lobes, Response, Scatter, Scattering};

/// Scatters evenly over one hemisphere.
#[derive(Clone, Copy)]
pub(super) struct Diffuse<F: Real> {
    pub colour: Rgb<F>,
    /// 1 to reflect, and -1 to transmit.
    pub side: f32,
}

/// The Lambertian lobe of this colour, at this cosine.
#[inline(always)]
pub(super) fn lambert<F: Real>(colour: Rgb<F>, cosine: F) -> Lobes<F> {
    let pdf = cosine * FRAC_1_PI;
    Lobes::new(colour * pdf, pdf).only(cosine.gt(0.0))
}

impl<F: Real> Scattering<F> for Diffuse<F> {
    #[inline(always)]
    fn albedo(&self) -> F {
        self.colour.mean()
    }

    #[inline(always)]
    fn colour(&self) -> Rgb<F> {
        self.colour
    }

    #[inline(always)]
    fn matt(&self) -> F {
        self.albedo()
    }

    #[inline(always)]
    fn wants_light(&self) -> F::Mask {
        self.colour.sum().gt(0.0)
    }

    #[inline(always)]
    fn evaluate(&self, wi: Vec3<F>) -> Response<F> {
        let diffuse = lambert(self.colour, wi.z * self.side).only(self.wants_light());
        Response { diffuse, specular: Lobes::zeroed() }
    }

    #[inline(always)]
    fn sample(&self, _: F, u: Vec2<F>) -> Scatter<F> {
        let w = warp::cosine_hemisphere(u);
        Scatter {
            direction: Vec3::new(w.x, w.y, w.z * self.side),
            weight: self.colour,
            pdf: lambert(self.colour, w.z).pdf,
            eta: F::one(),
            valid: self.wants_light(),
            delta: F::Mask::splat(false),
            diffuse: F::Mask::splat(true),
            dives: F::Mask::splat(false),
        }
    }
}
