//! The transmittance of shadow rays, by residual ratio tracking (Novak et al. 2014).
//!
//! Invariant: the control is each medium's lower bound, so a uniform medium takes no random numbers,
//! and within bounds a weight only ever falls.

use bytemuck::Zeroable;
use sheaf_kernel::interior::Nest;
use sheaf_kernel::medium::{Course, flag};
use sheaf_kernel::ray::{NONE, RIVAL, Ray, SHADOW, UNTRACED};
use sheaf_kernel::shader::{REGISTERS, await_nothing, awaited};
use sheaf_math::hash::{combine, mix, unit_float};
use sheaf_math::{Mask, Real, Rgb, Uint, record, select};

use super::{Lottery, exponential, left_after};
use crate::path::Purpose;
use crate::{Integrator, Path, Shadow};

/// The transmittance below which a shadow ray meets roulette, unless it comes from a long walk.
const FAINT: f32 = 1.0 / 128.0;
/// The bits of [`Shadow::noise`] that count collisions.
const COLLISIONS: u32 = 31;
/// Where the kind of a beam's course has the role of its light.
const SOURCE: u32 = RIVAL.trailing_zeros();

record! {
    /// A shadow ray, among media.
    pub struct Beam<F> {
        course: Course<F>,
        end: F,
        /// The length of its direction.
        length: F,
        /// [`Shadow::weight`].
        weight: Rgb<F>,
        /// [`Shadow::floor`].
        floor: F,
        noise: F::Uint,
        /// The caller's number for its ray.
        pub number: F::Uint,
    }
}

impl Beam {
    /// Leaves in its `shadow` ray all that it takes to go on from here.
    pub fn land(&self, shadow: &mut Shadow) {
        (shadow.weight, shadow.flown) = (self.weight, self.course.t);
    }
}

/// What became of beams in a step. An active lane that is in none of the last three masks is dark.
pub struct Dimmed<F: Real> {
    /// The lanes that made a look-up.
    pub looks: F::Mask,
    /// The page that the lanes of `waits` need.
    pub awaits: F::Uint,
    /// The lanes that go on.
    pub flies: F::Mask,
    /// Those that have reached their end or, if they are [`UNTRACED`], need to be traced.
    pub arrives: F::Mask,
    /// Those that have to wait.
    pub waits: F::Mask,
}

impl Integrator<'_> {
    /// Gives a new shadow ray from `path` what it needs among media.
    #[inline(always)]
    pub(crate) fn prepare_for_media<F: Real>(&self, shadow: &mut Shadow<F>, path: &Path<F>) {
        let noise = path.sampler.hash(Purpose::Transmittance.at::<F>(path.depth));
        let noise = combine(noise, shadow.ray.origin.sum().to_bits());
        shadow.noise = noise & !COLLISIONS | path.collisions().least(COLLISIONS);
        shadow.floor = shadow.weight.abs().max_component() * FAINT;
    }

    /// The beams of the `active` shadow rays up to the distance `hit`, which is infinite for a miss;
    /// and the lanes that have any medium on the way. Unless a surface can change its media, a ray
    /// that is [`UNTRACED`] goes all the way.
    #[inline(always)]
    pub fn shine<F: Real>(
        &self,
        shadow: &Shadow<F>,
        (number, hit): (F::Uint, F),
        active: F::Mask,
    ) -> (Beam<F>, F::Mask) {
        let (ray, end) = (&shadow.ray, hit.min(shadow.ray.t_max));
        let kind = if self.rules.has_boundaries { ray.kind } else { SHADOW.into() };
        let kind = kind & !RIVAL | shadow.label.source() << SOURCE;
        let (media, is_immersed) =
            self.around(shadow.media, !kind.has(UNTRACED) & !end.is_finite());
        let [near, far] = self.media.span(ray.origin, ray.direction);
        let [start, end] =
            select(is_immersed, [shadow.flown, end], [near.max(shadow.flown), far.min(end)]);
        let course = Course {
            origin: ray.origin,
            direction: ray.direction,
            time: ray.time,
            t: shadow.flown,
            media,
            region: 0.into(),
            kind,
            fade: self.fade(shadow.noise & COLLISIONS),
        };
        let (length, Shadow { weight, floor, noise, .. }) = (ray.direction.length(), *shadow);
        (Beam { course, end, length, weight, floor, noise, number }, active & start.lt(end))
    }

    /// An estimate of what the `media` leave of light along the `active` rays, which are of unit speed and
    /// meet no surface, after so many `collisions`; and any page that is needed for it.
    #[inline(always)]
    pub(crate) fn dim_at_once<F: Real>(
        &self,
        ray: &Ray<F>,
        (media, collisions): (Nest<F>, F::Uint),
        noise: F::Uint,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> (Rgb<F>, F::Uint) {
        if !self.has_media() {
            return (Rgb::all(1.0), NONE.into());
        }
        F::outlined(
            #[inline(always)]
            || {
                let (ray, noise) = (
                    Ray { kind: SHADOW.into(), ..*ray },
                    noise & !COLLISIONS | collisions.least(COLLISIONS),
                );
                let shadow = Shadow {
                    ray,
                    weight: Rgb::all(1.0),
                    media,
                    floor: FAINT.into(),
                    noise,
                    ..Shadow::zeroed()
                };
                let (mut beam, mut flies) = self.shine(&shadow, (0.into(), ray.t_max), active);
                let (mut lit, mut awaits) = (!flies, F::Uint::from(NONE));
                while flies.any() {
                    let dimmed = self.dim(&mut beam, flies, registers);
                    (flies, lit, awaits) = (
                        dimmed.flies,
                        lit | dimmed.arrives,
                        select(dimmed.waits, dimmed.awaits, awaits),
                    );
                }
                (select(lit, beam.weight, Rgb::all(0.0)), awaits)
            },
        )
    }

    /// Takes the `active` beams one step on.
    #[inline(always)]
    pub fn dim<F: Real>(
        &self,
        beam: &mut Beam<F>,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Dimmed<F> {
        let course = &beam.course;
        let noise = combine(beam.noise, course.t.to_bits());
        let (mut lottery, mut control) = (Lottery::new(noise), Rgb::all(0.0));
        let stretch = self.media.survey(
            course,
            active,
            #[inline(always)]
            |part, mut inside| {
                if self.is_directed() {
                    inside &= !self.art.passes::<F>([
                        course.kind >> SOURCE,
                        self.role_in::<F>(self.art.of_media, part.medium),
                    ]);
                }
                let (mut part, [low, high]) = (*part, part.bounds);
                let has_control =
                    part.flags.has(flag::UNIFORM) | F::Mask::splat(self.rules.residual);
                part.bounds[0] = select(inside & has_control, low, F::zero());
                control = select(inside, part.extinction.mul_add(part.bounds[0], control), control);
                if let Some([absorption, _]) = self.media.closed_form(&part, inside) {
                    control += absorption;
                }
                lottery.add(
                    &part,
                    (high - part.bounds[0]) * part.extinction.max_component(),
                    inside,
                );
            },
        );
        let halts = active & course.kind.has(UNTRACED) & !stretch.is_clear;
        let Lottery { ref part, rate, total, .. } = lottery;
        let end = stretch.end.min(beam.end);
        let tried = course.t + exponential::<F>(unit_float(noise)) / (total * beam.length);
        let looks = active & !halts & tried.lt(end);
        // The noise follows the distance, so that has to change.
        let t = select(looks, tried.max(F::from_bits(course.t.to_bits().plus(1))), end);

        let (mut weight, mut awaits) = (beam.weight, F::Uint::from(NONE));
        if (active & control.sum().gt(0.0)).any() {
            weight = weight * left_after(control * ((t - course.t) * beam.length));
        }
        if looks.any() {
            await_nothing(registers);
            let place = (part, course.direction.mul_add(t, course.origin), t, course.time);
            let [found, ..] = self.media.coefficients(
                &self.shaders,
                place,
                (mix(noise.plus(1)), false),
                looks,
                registers,
            );
            let residual = part.extinction.mul_add(-part.bounds[0], found);
            weight = select(looks, weight * residual.mul_add(-rate.recip(), Rgb::all(1.0)), weight);
            awaits = select(looks, awaited(registers), awaits);
        }
        let waits = !awaits.equals(NONE);
        let moves = active & !halts & !waits;

        let survival = (weight.abs().max_component() / beam.floor).min(1.0);
        let lit =
            moves & unit_float::<F>(mix(noise.plus(2))).lt(survival) & weight.abs().sum().gt(0.0);
        beam.weight = select(moves, weight * survival.recip(), beam.weight);
        (beam.course.t, beam.course.region) = (select(moves, t, beam.course.t), stretch.region);
        let arrives = lit & t.ge(beam.end);
        Dimmed {
            looks: looks & !waits,
            awaits,
            flies: lit & !arrives,
            arrives: arrives | halts,
            waits,
        }
    }
}
