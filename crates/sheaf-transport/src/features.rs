//! What a path tells the denoiser (Burley et al. 2018, section 5.1.2).
//!
//! A path **settles** at its first vertex that is more than a mirror or clear glass. That gives it its albedo and its
//! normal, and decides whether the rest of its light is diffuse. Its slot carries the decision to all its later records.
//!
//! Invariant: features take no random number from anything else, so they never change the light.

use sheaf_kernel::medium::Course;
use sheaf_kernel::ray::INDIRECT;
use sheaf_kernel::shader::REGISTERS;
use sheaf_math::{Lanes, Real, Rgb, Uint, Vec3, record, select};

use crate::path::Purpose;
use crate::shade::Visit;
use crate::{Event, Integrator, Label, Path};

/// The lowest of the two bits of a slot that say how its path has settled.
pub const SETTLING: u32 = 26;
const DIFFUSE: u32 = 1 << SETTLING;
const SPECULAR: u32 = 2 << SETTLING;
/// The most pixels over which a volume's gradient is taken. Within that, it is a mean free path.
const WIDEST: f32 = 4.0;

record! {
    /// What a vertex adds to its pixel's features.
    pub struct Feature<F> {
        /// Zero unless the path settles there.
        pub albedo: Rgb<F>,
        /// The same.
        pub normal: Vec3<F>,
        /// The length of the segment that leads to it.
        pub distance: F,
    }
}

/// The lanes in which the path of a `slot` has yet to settle.
#[inline(always)]
pub(crate) fn is_unsettled<U: Uint>(slot: U) -> U::Mask {
    !slot.has(DIFFUSE | SPECULAR)
}

/// A `slot` once its path has settled, by a lobe that `is_diffuse` unless it has before.
#[inline(always)]
pub(crate) fn settled<U: Uint>(slot: U, is_diffuse: U::Mask) -> U {
    U::blend(is_unsettled(slot), slot | U::blend(is_diffuse, DIFFUSE.into(), SPECULAR.into()), slot)
}

/// The share that is diffuse of some light in a `slot`.
#[inline(always)]
pub fn diffuse_share(slot: u32, label: &Label) -> Rgb {
    if is_unsettled(slot) { label.diffuse } else { Rgb::all(f32::from(slot.has(DIFFUSE))) }
}

/// The feature of the paths that reach a surface after the distance `t`, and which in some lanes `settle` on its `normal`.
#[inline(always)]
pub(crate) fn of_surface<F: Real>(
    &Visit { path, throughput, bsdf, .. }: &Visit<F>,
    (t, normal): (F, Vec3<F>),
    settles: F::Mask,
) -> Feature<F> {
    let sign = F::one().times_sign(throughput.sum());
    let albedo = bsdf.colour() * throughput * path.eta_squared;
    Feature {
        albedo: select(settles, albedo, Rgb::all(0.0)),
        normal: select(settles, normal * sign, Vec3::all(0.0)),
        distance: t * sign,
    }
}

impl Integrator<'_> {
    /// The feature of the `active` paths at their collisions. Its normal is the way in which volumes grow thinner, and is
    /// short where they hardly do.
    #[inline(always)]
    pub(crate) fn feature_of_medium<F: Real>(
        &self,
        path: &Path<F>,
        event: &Event<F>,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Feature<F> {
        let (place, sign) = (
            path.ray.direction.mul_add(event.t, path.ray.origin),
            F::one().times_sign(event.weight.sum()),
        );
        let (pixel, noise) = (
            self.camera.footprint(place),
            path.sampler.hash(Purpose::Tracking.at::<F>(path.depth)),
        );
        let step = event.rate.recip().clamp(pixel * 0.5, pixel * WIDEST) * 0.5;
        let (mut slope, mut sum) = (Vec3::all(0.0), F::from(f32::MIN_POSITIVE));
        let corners = [[1.0, 1.0, 1.0], [1.0, -1.0, -1.0], [-1.0, 1.0, -1.0], [-1.0, -1.0, 1.0]];
        // A tetrahedron mistakes a product of slopes along two axes for a slope along the third. Its mirror image errs the other way.
        let mirror = sheaf_math::select(path.sampler.index.has(1), -F::one(), F::one());
        for corner in &corners[..if self.media.volumes.is_empty() { 0 } else { 4 }] {
            let direction = Vec3::<F>::splat((*corner).into()) * mirror;
            let course = Course {
                origin: place,
                direction,
                time: path.ray.time,
                t: step,
                media: path.media,
                region: 0.into(),
                kind: INDIRECT.into(),
                fade: F::zero(),
            };
            let thickness = self.media.thickness(&self.shaders, &course, noise, active, registers);
            (slope, sum) = (direction.mul_add(-thickness, slope), sum + thickness);
        }
        let slope = slope * sum.recip();
        Feature {
            albedo: event.weight * path.eta_squared,
            normal: slope * (sign / (slope.length() + 0.25)),
            distance: event.t * sign,
        }
    }
}
