//! Energy-preserving Oren-Nayar (Portsmouth et al. 2024, "EON: A practical energy-preserving rough
//! diffuse BRDF"): Fujii's form, and a lobe for the light that bounces again.
//!
//! Invariant: it is reciprocal, Lambertian at a roughness of 0, and loses nothing if it is white.

use core::f32::consts::{FRAC_1_PI, PI};

use sheaf_math::transcendental::acos;
use sheaf_math::{Real, Rgb, Vec2, Vec3, select, warp};

/// What roughness adds to the albedo of Fujii's form at the horizon, and on average.
const AT_HORIZON: f32 = 0.5 - 2.0 / (3.0 * PI);
const ON_AVERAGE: f32 = 2.0 / 3.0 - 28.0 / (15.0 * PI);

/// The BRDF times pi, for directions above the horizon.
#[inline(always)]
pub(super) fn brdf<F: Real>(colour: Rgb<F>, roughness: F, wo: Vec3<F>, wi: Vec3<F>) -> Rgb<F> {
    let level = wo.x.mul_add(wi.x, wo.y * wi.y);
    let backward = select(level.gt(0.0), level / wo.z.max(wi.z), level);
    let scale = roughness.mul_add(AT_HORIZON, 1.0).recip();
    let single = roughness.mul_add(backward, 1.0).max(0.0) * scale;

    let lost = roughness * scale * (AT_HORIZON - ON_AVERAGE);
    let bounced = colour * colour * lost.complement() / colour.mul_add(-lost, Rgb::all(1.0));
    let shape = roughness * scale * lack(wo.z) * lack(wi.z) * (1.0 / (AT_HORIZON - ON_AVERAGE));
    colour.mul_add(single, bounced * shape)
}

/// The share of samples that are spread evenly over the hemisphere. Towards the horizon the BRDF
/// grows as one over the greater cosine, and samples of the cosine alone would be fireflies.
#[inline(always)]
fn even_share<F: Real>(roughness: F, wo: Vec3<F>) -> F {
    roughness * wo.z.min(1.0).complement() * 0.5
}

/// A direction above the horizon.
#[inline(always)]
pub(super) fn sample<F: Real>(roughness: F, wo: Vec3<F>, pick: F, u: Vec2<F>) -> Vec3<F> {
    select(pick.lt(even_share(roughness, wo)), warp::cap(u, F::one()), warp::cosine_hemisphere(u))
}

/// The density of [`sample`] at this cosine.
#[inline(always)]
pub(super) fn pdf<F: Real>(roughness: F, wo: Vec3<F>, cosine: F) -> F {
    cosine.lerp(0.5.into(), even_share(roughness, wo)) * FRAC_1_PI
}

/// What Fujii's form loses at this cosine, over its roughness and its scale.
#[inline(always)]
fn lack<F: Real>(cosine: F) -> F {
    let cos = cosine.min(1.0);
    let sin = cos.squared().complement().safe_sqrt();
    // The tangent times `1 - sin^3`, in a form that holds at the horizon.
    let steep = sin * cos * (sin.mul_add(sin, sin) + 1.0) / (sin + 1.0);
    let gained = sin * (acos(cos) - sin * cos) + (steep - sin) * (2.0 / 3.0);
    gained.mul_add(-FRAC_1_PI, AT_HORIZON).max(0.0)
}
