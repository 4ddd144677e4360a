//! The two ways of finding light, and the weights that share it between them.
//!
//! Invariant: both see the same emission and opacity, and their weights for a direction sum to one
//! within each group of lobes. What casts shadows blocks both, and nothing else blocks either.

use sheaf_kernel::closure::{Closure, Lobes};
use sheaf_kernel::light::{ALL_SIDES, LightSample, Sky, Vantage, facing, tally, way};
use sheaf_kernel::ray::{
    BENT, CAMERA, CONNECTED, DIFFUSE, GATHERED, NONE, REFRACTED, Ray, SHADOW, SOLVED, SPENT,
    UNTRACED,
};
use sheaf_kernel::shader::{EMITS, Material, REGISTERS, TWO_SIDED, VARIES};
use sheaf_kernel::surface::{ROUNDING, SurfacePoint};
use sheaf_math::hash::mix;
use sheaf_math::{Lanes, Mask, Real, Rgb, SolidAnglePdf, Uint, Vec3, select};

use crate::departure::Start;
use crate::refraction::density_in;
use crate::shade::Visit;
use crate::simplify::Gleam;
use crate::{Integrator, Label, Path, Shadow, Surroundings, class, photons};

/// The vertices of a pilot path whose light samples are learned from.
const TALLIED: u32 = 6;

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
    pub label: Label<F>,
    /// What it adds to the kind of its shadow ray.
    pub kind: F::Uint,
}

/// The lanes in which a light sample may have found what a path does.
#[inline(always)]
fn competes<F: Real>(path: &Path<F>) -> F::Mask {
    path.pdf.per_steradian.is_finite() | path.ray.kind.has(REFRACTED)
}

impl Integrator<'_> {
    /// What a path gains from the surface that it has hit, which has this `role`; its label; and in which lanes it is anything.
    #[inline(always)]
    pub(crate) fn emitted<F: Real>(
        &self,
        (path, throughput): (&Path<F>, Rgb<F>),
        (point, material, [light, role]): (&SurfacePoint<F>, &Material<F>, [F::Uint; 2]),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> (Rgb<F>, Label<F>, F::Mask) {
        let facing = point.geometric_normal.dot(path.ray.direction).lt(0.0);
        let lit = active & material.flags.has(EMITS) & (facing | material.flags.has(TWO_SIDED));
        if !lit.any() {
            return (Rgb::all(0.0), Label::from_word(0.into()), lit);
        }
        let radiance =
            self.controlled(self.shaders.emission(material, point, lit, registers), light, path);
        let other =
            self.lights.emitter_pdf(light, &self.vantage_of(path), point, lit & competes(path));
        let lit = lit & !path.ray.kind.has(SPENT);
        let (gain, label) =
            self.found(path, role, radiance * throughput * self.found_share(path, other));
        (self.limited(gain), label, lit & class::is_among::<F>(path.class, self.rules.classes))
    }

    /// What a path gains from one of the [lights at infinity](sheaf_kernel::light::Lights::infinite) when its ray hits nothing; its
    /// label; and in which lanes it is anything.
    #[inline(always)]
    pub fn escape<F: Real>(&self, path: &Path<F>, which: u32) -> (Rgb<F>, Label<F>, F::Mask) {
        let Sky { radiance, own, pdf: other } = self.lights.infinite(
            which,
            (&self.vantage_of(path), path.ray.direction),
            competes(path),
        );
        let light = F::Uint::from(u32::gather(self.lights.escapes, which));
        let radiance = self.controlled(radiance, light, path) * self.found_share(path, other);
        let (gain, label) = self.found(
            path,
            self.role_in::<F>(self.art.of_lights, light),
            radiance * path.throughput,
        );
        let lit = !radiance.max_component().le(0.0)
            & !(path.ray.kind.has(SPENT) & photons::carry_far(own));
        (self.limited(gain), label, lit & class::is_among::<F>(path.class, self.rules.classes))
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

    /// How the `active` paths choose lights at a surface with these `closures` and this shading `normal`.
    #[inline(always)]
    pub(crate) fn vantage<F: Real>(
        &self,
        &Visit { path, departure, role, .. }: &Visit<F>,
        closures: &[Closure],
        normal: Vec3<F>,
        active: F::Mask,
    ) -> Vantage<F> {
        let (from, time, audience) =
            (departure.near_side(), path.ray.time, self.audience::<F>(role));
        if !((self.rules.is_local || self.lights.choice.audiences > 1) && active.any()) {
            return Vantage::fixed(from, time);
        }
        let facing =
            if closures.iter().any(Closure::transmits) { ALL_SIDES.into() } else { facing(normal) };
        // A connection has to know the density of the light that it competes for.
        let is_shared = path.ray.kind.has(CONNECTED | SOLVED)
            & F::Mask::splat(closures.iter().any(Closure::refracts));
        let own = if self.rules.is_local {
            self.lights.choice.way(from, path.slot, audience)
        } else {
            audience << 1
        };
        Vantage::new(from, time, select(is_shared | !active, way::FIXED.into(), own), facing)
    }

    /// Where a path's ray comes from, as lights were sampled there. The outlook of a photon, or of a [`BENT`] ray, holds something else.
    #[inline(always)]
    pub(crate) fn vantage_of<F: Real>(&self, path: &Path<F>) -> Vantage<F> {
        let fixed = Vantage::fixed(path.ray.origin, path.ray.time);
        let is_fixed = path.ray.kind.has(BENT) | F::Mask::splat(self.rules.throws);
        Vantage {
            outlook: select(is_fixed, fixed.outlook, class::outlook::<F>(path.class)),
            ..fixed
        }
    }

    /// A sample of the lights, for stages that take few.
    #[inline(always)]
    pub(crate) fn sample_outlined<F: Real>(
        &self,
        vantage: &Vantage<F>,
        bits: [F::Uint; 2],
    ) -> LightSample<F> {
        F::outlined(
            #[inline(always)]
            || self.lights.sample(vantage, bits),
        )
    }

    /// Samples a light for the `active` lanes by some random `bits`, and weighs it by the surface's response.
    #[inline(always)]
    pub(crate) fn offer<F: Real>(
        &self,
        &Visit { path, throughput, departure, bsdf, is_marked, role }: &Visit<F>,
        (vantage, bits): (&Vantage<F>, [F::Uint; 2]),
        gleam: Option<&Gleam<F>>,
        active: F::Mask,
    ) -> Offer<F> {
        let sample = self.lights.sample(vantage, bits);
        let response = bsdf.evaluate(sample.direction);
        let mut diffuse = self.share(path, &sample, &response.diffuse, true);
        let mut specular = self.share(path, &sample, &response.specular, false);
        if let Some(gleam) = gleam {
            specular += self.share(path, &sample, &gleam.evaluate(sample.direction), false);
        }
        if self.rules.gathers {
            specular = select(
                is_marked & path.ray.kind.has(GATHERED) & photons::carry(&sample),
                Rgb::all(0.0),
                specular,
            );
        }
        if self.lights.has_controls() {
            let factors = self.lights.control(sample.light, sample.direction);
            (diffuse, specular) = (diffuse * factors[1], specular * factors[2]);
        }
        let (mut label, mut parts) = (self.label(&sample), [diffuse, specular]);
        if self.sorts() {
            self.by_lobes((path, role, departure.point.position), (&mut label, false), &mut parts);
        }
        let worth = (parts[0] + parts[1]) * throughput * sample.pdf.per_steradian.recip();
        let kind = if self.rules.simplifies {
            self.simplified_shadow(path, &sample, response.specular.pdf)
        } else {
            0.into()
        };
        Offer {
            valid: active & sample.valid & !worth.abs().sum().le(0.0),
            sample,
            worth,
            label,
            kind,
        }
    }

    /// Has cache points learn from the `shadow` rays of a `sample`, in those `active` lanes in which that says anything of
    /// the light. Returns those.
    #[inline(always)]
    pub(crate) fn tally<F: Real>(
        &self,
        path: &Path<F>,
        (vantage, sample): (&Vantage<F>, &LightSample<F>),
        shadow: &mut Shadow<F>,
        active: F::Mask,
    ) -> F::Mask {
        let tries = active
            & path.depth.below(TALLIED)
            & !vantage.normal().dot(sample.direction).lt(0.0)
            & shadow.ray.origin.sum().is_finite();
        shadow.tally = select(tries, tally(vantage, sample.leaf), NONE.into());
        tries
    }

    /// The radiance of the `active` samples, once their own programs have run.
    #[inline(always)]
    pub(crate) fn radiance<F: Real>(
        &self,
        sample: &LightSample<F>,
        time: F,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Rgb<F> {
        let (mut radiance, emitter, ember) =
            (sample.radiance, active & sample.emitter, active & sample.ember);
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
        if ember.any() {
            let (position, noise) =
                (sample.point.position, mix(sample.point.position.sum().to_bits()));
            radiance = select(
                ember,
                radiance
                    * self.media.emission(
                        &self.shaders,
                        (sample.material, position, time),
                        noise,
                        ember,
                        registers,
                    ),
                radiance,
            );
        }
        radiance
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
        &Offer { ref sample, worth, valid, label, kind }: &Offer<F>,
        registers: &mut [F; REGISTERS],
    ) -> (Shadow<F>, F::Mask) {
        let radiance = self.radiance(sample, path.ray.time, valid, registers);

        // The ray stops short of the light by the light's own error, and by that of its direction.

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
            kind: kind | if self.has_media() { SHADOW | UNTRACED } else { SHADOW },
        };
        let size = ray.direction.abs().sum();
        let (weight, lit) = (worth * radiance, valid & size.gt(0.0) & size.is_finite());
        let (Surroundings { nest, media }, slot, zero) = (within, path.slot, F::zero());
        (
            Shadow {
                ray,
                weight,
                slot,
                tally: if self.rules.learns { NONE.into() } else { sample.light },
                label,
                nest,
                media,
                flown: zero,
                floor: zero,
                noise: 0.into(),
            },
            lit,
        )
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
        let weight = select(self.is_unshared(sample), F::one(), mis_weight(sample.pdf, lobes.pdf));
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
