//! The two ways of finding light, and the weights that share it between them.
//!
//! Invariant: both see the same emission and opacity, and their weights for a direction sum to one
//! within each group of lobes. What casts shadows blocks both, and nothing else blocks either.

use sheaf_kernel::closure::{Bsdf, Lobes};
use sheaf_kernel::light::LightSample;
use sheaf_kernel::ray::{CAMERA, DIFFUSE, REFRACTED, Ray, SHADOW, UNTRACED};
use sheaf_kernel::shader::{EMITS, Material, REGISTERS, TWO_SIDED, VARIES};
use sheaf_kernel::surface::{ROUNDING, SurfacePoint};
use sheaf_math::{Lanes, Mask, Real, Rgb, SolidAnglePdf, Uint, select};

use crate::departure::{Departure, Start};
use crate::path::Purpose;
use crate::refraction::density_in;
use crate::{Integrator, Path, Shadow, class};

/// The power heuristic (Veach 1997, chapter 9). It divides first, because the
/// square of an extreme density overflows.
#[inline(always)]
pub(crate) fn mis_weight<F: Real>(used: SolidAnglePdf<F>, other: SolidAnglePdf<F>) -> F {
    // Both infinite is a NaN, which `max` turns into a weight of one.
    let ratio = (other.per_steradian / used.per_steradian).max(0.0);
    ratio.mul_add(ratio, 1.0).recip()
}

/// A light sample that a surface has weighed, before the light's own programs have run.
pub(crate) struct Offer<F: Real> {
    pub sample: LightSample<F>,
    /// What a unit of its radiance is worth at the pixel.
    pub worth: Rgb<F>,
    pub valid: F::Mask,
}

impl Integrator<'_> {
    /// What a path gains from the surface that it has hit, and in which lanes that is anything.
    #[inline(always)]
    pub(crate) fn emitted<F: Real>(
        &self,
        (path, throughput): (&Path<F>, Rgb<F>),
        (point, material, light): (&SurfacePoint<F>, &Material<F>, F::Uint),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> (Rgb<F>, F::Mask) {
        let facing = point.geometric_normal.dot(path.ray.direction).lt(0.0);
        let lit = active & material.flags.has(EMITS) & (facing | material.flags.has(TWO_SIDED));
        if !lit.any() {
            return (Rgb::all(0.0), lit);
        }
        let radiance =
            self.controlled(self.shaders.emission(material, point, lit, registers), light, path);
        let other = self.lights.emitter_pdf(light, (path.ray.origin, path.ray.time), point, lit);
        let gain = self.limited(radiance * throughput * self.found_share(path, other));
        (gain, lit & class::is_among::<F>(path.class, self.rules.classes))
    }

    /// What a path gains when its ray hits nothing, and in which lanes that is anything.
    #[inline(always)]
    pub fn escape<F: Real>(&self, path: &Path<F>) -> (Rgb<F>, F::Mask) {
        let mut radiance = Rgb::all(0.0);
        for which in 0..self.lights.infinite_count() {
            let (more, other) = self.lights.infinite(which, path.ray.direction);
            let more = self.controlled(more, u32::gather(self.lights.escapes, which).into(), path);
            radiance = more.mul_add(self.found_share(path, other), radiance);
        }
        let lit = !radiance.max_component().le(0.0);
        let kept = class::is_among::<F>(path.class, self.rules.classes);
        (self.limited(radiance * path.throughput), lit & kept)
    }

    /// The share that a path takes of light that it has found, and that is also sampled with the density `other`.
    #[inline(always)]
    fn found_share<F: Real>(&self, path: &Path<F>, other: SolidAnglePdf<F>) -> F {
        let share = mis_weight(path.pdf, other);
        let is_connected =
            path.ray.kind.has(REFRACTED) & other.per_steradian.gt(self.rules.sharpness);
        if !is_connected.any() {
            return share;
        }
        let ratio = other.per_steradian / density_in::<F>(path.ray.kind);
        select(is_connected, ratio.mul_add(ratio, share.recip()).recip(), share)
    }

    /// The `radiance` that a path has found on a `light`, under that light's controls.
    #[inline(always)]
    fn controlled<F: Real>(&self, radiance: Rgb<F>, light: F::Uint, path: &Path<F>) -> Rgb<F> {
        if !self.lights.has_controls() {
            return radiance;
        }
        let ([camera, diffuse, specular], kind) =
            (self.lights.control(light, path.ray.direction), path.ray.kind);
        radiance * select(kind.has(CAMERA), camera, select(kind.has(DIFFUSE), diffuse, specular))
    }

    /// Samples a light, and weighs it by the surface's response.
    #[inline(always)]
    pub(crate) fn offer<F: Real>(
        &self,
        (path, throughput): (&Path<F>, Rgb<F>),
        departure: &Departure<F>,
        bsdf: &Bsdf<F>,
        active: F::Mask,
    ) -> Offer<F> {
        let bits = path.sampler.bits(Purpose::Light.at::<F>(path.depth));
        let sample = self.lights.sample(departure.near_side(), path.ray.time, bits);
        let response = bsdf.evaluate(sample.direction);
        let mut diffuse = self.share(path, &sample, &response.diffuse, true);
        let mut specular = self.share(path, &sample, &response.specular, false);
        if self.lights.has_controls() {
            let factors = self.lights.control(sample.light, sample.direction);
            (diffuse, specular) = (diffuse * factors[1], specular * factors[2]);
        }
        let scattered = diffuse + specular;
        let worth = scattered * throughput * sample.pdf.per_steradian.recip();
        Offer { valid: active & sample.valid & !worth.abs().sum().le(0.0), sample, worth }
    }

    /// The shadow ray for an offer from this start, and the lanes in which it carries light.
    #[inline(always)]
    pub(crate) fn accept<F: Real>(
        &self,
        path: &Path<F>,
        start: Start<F>,
        offer: &Offer<F>,
        registers: &mut [F; REGISTERS],
    ) -> (Shadow<F>, F::Mask) {
        let (shadow, lit) = self.draft(path, start, offer, registers);
        self.finish(path, shadow, lit)
    }

    /// A [drafted](Self::draft) shadow ray whose weight is now final, and the lanes in which that is anything.
    #[inline(always)]
    pub(crate) fn finish<F: Real>(
        &self,
        path: &Path<F>,
        mut shadow: Shadow<F>,
        lit: F::Mask,
    ) -> (Shadow<F>, F::Mask) {
        shadow.weight = self.limited(shadow.weight);
        if self.has_media() {
            self.prepare_for_media(&mut shadow, path);
        }
        (shadow, lit & !shadow.weight.abs().sum().le(0.0))
    }

    /// The same as [`Self::accept`], for an offer whose worth may yet be multiplied.
    #[inline(always)]
    pub(crate) fn draft<F: Real>(
        &self,
        path: &Path<F>,
        Start { origin, after, within }: Start<F>,
        &Offer { ref sample, worth, valid }: &Offer<F>,
        registers: &mut [F; REGISTERS],
    ) -> (Shadow<F>, F::Mask) {
        let mut radiance = sample.radiance;
        let emitter = valid & sample.emitter;
        if emitter.any() {
            let material = Material::<F>::gather(self.shaders.materials, sample.material);
            let varies = emitter & material.flags.has(VARIES);
            if varies.any() {
                F::outlined(
                    #[inline(always)]
                    || self.lights.give_varyings(sample, varies, registers),
                );
            }
            let emission = self.shaders.emission(&material, &sample.point, emitter, registers);
            let opacity = self.shaders.opacity(&material, &sample.point, emitter, registers);
            radiance = select(emitter, emission * opacity, radiance);
        }

        // The ray stops short of the light by the light's own error, and by that of its direction.
        let nest = within.nest;
        let span = (sample.point.position - origin).abs().sum();
        let target =
            SurfacePoint { error: span.mul_add(ROUNDING, sample.point.error), ..sample.point };
        let to_target = target.beside(-sample.direction) - origin;
        let ray = Ray {
            origin,
            t_max: select(sample.infinite, f32::INFINITY.into(), F::from(1.0 - ROUNDING)),
            direction: select(sample.infinite, sample.direction, to_target),
            time: path.ray.time,
            after,
            kind: if self.has_media() { SHADOW | UNTRACED } else { SHADOW }.into(),
        };
        // Light from infinity can only have come into an open shell, whose depth means nothing.
        let immersed = valid & nest.is_inside() & !sample.infinite;
        if immersed.any() {
            radiance = select(
                immersed,
                radiance * self.transmittance(nest, to_target.length())[1],
                radiance,
            );
        }
        let size = ray.direction.abs().sum();
        let (weight, lit) = (worth * radiance, valid & size.gt(0.0) & size.is_finite());
        let (slot, light, media, zero) = (path.slot, sample.light, within.media, F::zero());
        (Shadow { ray, weight, slot, light, media, flown: zero, floor: zero, noise: 0.into() }, lit)
    }

    /// The part of one group of lobes that light sampling answers for.
    #[inline(always)]
    fn share<F: Real>(
        &self,
        path: &Path<F>,
        sample: &LightSample<F>,
        lobes: &Lobes<F>,
        diffuse: bool,
    ) -> Rgb<F> {
        let weight = select(sample.exclusive, F::one(), mis_weight(sample.pdf, lobes.pdf));
        let class = class::after::<F>(path.class, F::Mask::splat(diffuse));
        select(class::is_among::<F>(class, self.rules.classes), lobes.value * weight, Rgb::all(0.0))
    }

    /// A contribution, dimmed to the clamp without a change of hue.
    #[inline(always)]
    pub(crate) fn limited<F: Real>(&self, light: Rgb<F>) -> Rgb<F> {
        if self.rules.clamp == f32::INFINITY {
            return light;
        }
        light * (F::from(self.rules.clamp) / light.abs().max_component()).min(1.0)
    }
}
