//! What happens at a point in a medium: a light sample, and a turn by the phase function.
//!
//! Invariant: a path never splits (Burley et al. 2018, section 4.5.3), and no count of collisions
//! ends it unless the settings ask.

use core::f32::consts::PI;

use sheaf_kernel::light::{ALL_SIDES, Vantage};
use sheaf_kernel::ray::{
    DIFFUSE, GLANCE, INDIRECT, LATE, LAUNCHED, NONE, Ray, SHADOW, SOLVED, STRAIGHT, UNTRACED,
};
use sheaf_kernel::shader::{REGISTERS, await_nothing, awaited};
use sheaf_math::bytemuck::Zeroable;
use sheaf_math::hash::{combine, unit_float};
use sheaf_math::{Mask, Real, Rgb, SolidAnglePdf, Uint, Vec3, record, select};

use crate::departure::Start;
use crate::direct::{Offer, mis_weight};
use crate::features::{Feature, is_unsettled, settled};
use crate::guide::promised;
use crate::path::{Purpose, past};
use crate::stages::{lobe_width, survival_of, worth_of};
use crate::{Integrator, Label, Lesson, Path, Shadow, Surroundings, class};

/// In [`Event::flags`]: the ray does not collide here, but only samples a light.
pub(super) const AIMED: u32 = 1;
/// In [`Event::flags`]: the medium is dense, and clear of surfaces.
pub(super) const WALKS: u32 = 2;

/// A shadow ray from a collision meets roulette once it is worth less than this much of one from a
/// camera ray in a medium that scatters evenly.
const FAINT: f32 = 0.25;
/// The collisions after which a walk meets a roulette that gives it as many again, on average. Only
/// a medium that absorbs nothing and has no way out makes walks so long.
const LONG_WALK: f32 = 65_536.0;

record! {
    /// A point on a path's ray, in a medium.
    pub struct Event<F> {
        /// The caller's number for the path.
        pub number: F::Uint,
        /// The distance along the ray.
        pub t: F,
        /// What light that is scattered there is worth at the pixel, before the phase function.
        pub weight: Rgb<F>,
        /// Its medium or, where it [glows](Self::glowing), its light.
        pub medium: F::Uint,
        /// The rate of tentative collisions there.
        pub(crate) rate: F,
        /// The share of the direct light there that it answers for.
        pub(super) share: F,
        /// [`AIMED`] and [`WALKS`] or, where it glows, its medium.
        pub(super) flags: F::Uint,
    }
}

impl<F: Real> Event<F> {
    /// The same, for the path with this number.
    pub fn numbered(self, number: F::Uint) -> Self {
        Self { number, ..self }
    }

    /// The same place, where this much light has been emitted by a `light`, or by [`NONE`], in a `medium`.
    #[inline(always)]
    pub fn glowing(self, weight: Rgb<F>, [light, medium]: [F::Uint; 2]) -> Self {
        Self { weight, medium: light, flags: medium, ..self }
    }

    /// Whether its path goes on from it. Otherwise the path's flight does.
    #[inline(always)]
    pub fn is_collision(&self) -> F::Mask {
        !self.flags.has(AIMED)
    }
}

/// What became of paths at events.
pub struct Scattered<F: Real> {
    /// A shadow ray, in the lanes of `casts`.
    pub shadow: Shadow<F>,
    /// The lanes that sampled a light.
    pub casts: F::Mask,
    /// As [`Shaded::tries`](crate::Shaded::tries).
    pub tries: F::Mask,
    /// The path's next segment, in the lanes of `continues`. It may be [`UNTRACED`].
    pub next: Path<F>,
    /// The lanes whose paths go on from here.
    pub continues: F::Mask,
    /// The lanes whose paths end here.
    pub ends: F::Mask,
    /// Those of them in which a camera ray has collided with what is held out.
    pub holds: F::Mask,
    /// As [`Records::feature`](crate::Records::feature).
    pub feature: Option<(Feature<F>, F::Mask)>,
    /// As [`Records::lesson`](crate::Records::lesson).
    pub lesson: Option<(Lesson<F>, F::Mask)>,
    /// The lanes that [connect](Integrator::probe) to a light by way of another collision.
    pub launches: F::Mask,
    /// The lanes that [solve](Integrator::aim_from_medium) for a way out to one.
    pub solves: F::Mask,
    /// Unless it is [`NONE`], a page of a light's texels that the event has to wait for. No mask has that lane.
    pub awaits: F::Uint,
}

impl Integrator<'_> {
    /// Whether a path may scatter in a medium.
    #[inline(always)]
    pub(crate) fn may_collide<F: Real>(&self, path: &Path<F>) -> F::Mask {
        self.may_scatter(path)
            & path.collisions().below(self.rules.max_collisions)
            & !path.ray.kind.has(GLANCE)
    }

    /// An event's weight, less what clear objects have absorbed on the way.
    #[inline(always)]
    pub(crate) fn reaching<F: Real>(
        &self,
        path: &Path<F>,
        event: &Event<F>,
        active: F::Mask,
    ) -> Rgb<F> {
        match (active & path.nest.is_inside()).any() {
            true => event.weight * self.transmittance(path.nest, event.t - path.ray.after.t)[0],
            false => event.weight,
        }
    }

    /// The same, under the controls between its medium and the path's last vertex.
    #[inline(always)]
    pub(crate) fn arriving<F: Real>(
        &self,
        path: &Path<F>,
        event: &Event<F>,
        active: F::Mask,
    ) -> Rgb<F> {
        let weight = self.reaching(path, event, active);
        if !self.is_directed() {
            return weight;
        }
        weight
            * self.between_media::<F>(
                [self.role_in::<F>(self.art.of_media, event.medium), path.role()],
                class::after_medium::<F>(path.class),
            )
    }

    /// The light for the pixel of the `active` events whose weights are emission, its label, and the lanes in
    /// which it is kept.
    #[inline(always)]
    pub fn glow<F: Real>(
        &self,
        path: &Path<F>,
        event: &Event<F>,
        active: F::Mask,
    ) -> (Rgb<F>, Label<F>, F::Mask) {
        let (mut light, is_shared) = (
            self.reaching(path, event, active),
            active & !event.medium.equals(NONE) & path.pdf.per_steradian.is_finite(),
        );
        if is_shared.any() {
            light = select(
                is_shared,
                light
                    * mis_weight(
                        path.pdf,
                        self.lights.ember_pdf(
                            event.medium,
                            &self.vantage_of(path),
                            event.t,
                            is_shared,
                        ),
                    ),
                light,
            );
        }
        let (light, label) =
            self.found(path, self.role_in::<F>(self.art.of_media, event.flags), light);
        (self.limited(light), label, active & class::is_among::<F>(path.class, self.rules.classes))
    }

    /// Scatters the `active` paths at their events.
    #[inline(always)]
    pub fn scatter<F: Real>(
        &self,
        path: &Path<F>,
        event: &Event<F>,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Scattered<F> {
        await_nothing(registers);
        let (from, collisions) = (path.ray.direction, path.collisions().plus(1));
        let origin = from.mul_add(event.t, path.ray.origin);
        let phase = self.media.phase::<F>(event.medium, self.fade(path.collisions()), active);
        let choices = path.sampler.point(Purpose::LobeAndRoulette.at::<F>(path.depth));
        let numbers = path.sampler.point(Purpose::Direction.at::<F>(path.depth));
        let ((direction, density), ratio, promise) = match self.guide.is_known() {
            false => (phase.sample(from, choices.x, numbers), F::one(), None),
            true => F::outlined(
                #[inline(always)]
                || {
                    let bearing = self.guide.bearing((origin, Vec3::all(0.0)), F::one(), false);
                    let own = phase.sample(from, choices.x, bearing.rest(numbers)).0;
                    let direction = bearing.direction(numbers, own).1;
                    let density = phase.value(from, direction);
                    ((direction, density), bearing.ratio(direction, density), Some(bearing.promise))
                },
            ),
        };
        let (pdf, kind) = (SolidAnglePdf::new(density), F::Uint::from(INDIRECT | SHADOW | DIFFUSE));
        let mut kind = select(event.flags.has(WALKS), kind | UNTRACED, kind);
        if self.rules.connections != 0 {
            kind = kind | self.sharing(path, event, density);
        }
        let role = self.role_in::<F>(self.art.of_media, event.medium);
        let (audience, is_held) = (self.audience::<F>(role), self.is_held(path, role));
        let mut vantage = Vantage::fixed_for(origin, path.ray.time, audience);
        // Deep in a cloud, one light at infinity is as dim as another.
        let is_deep = event.flags.has(WALKS) & F::Mask::splat(self.lights.choice.finite == 0);
        let is_local = active
            & !is_deep
            & !(self.aims(path) & !event.flags.has(WALKS) & F::Mask::splat(self.has_few_lamps()));
        if self.rules.is_local && is_local.any() {
            vantage = select(
                is_local,
                Vantage::new(
                    origin,
                    path.ray.time,
                    self.lights.choice.way(origin, path.slot, audience),
                    ALL_SIDES.into(),
                ),
                vantage,
            );
        }
        let mut simplified = F::Uint::from(0);
        if self.rules.simplifies {
            // Within glass, light is left to connections. Collisions alone do not make it indirect.
            let follows_matt = class::is_among::<F>(
                path.class,
                1 << class::DIRECT_DIFFUSE | 1 << class::INDIRECT_DIFFUSE | 1 << class::CAUSTIC,
            );
            simplified = select(self.is_submerged(path), F::Uint::from(0), STRAIGHT.into())
                | select(follows_matt, F::Uint::from(LATE), 0.into());
        }
        let class = class::after_medium::<F>(path.class);
        let (kind, throughput) = (kind | simplified, self.arriving(path, event, active));
        let mut next = Path {
            ray: Ray { time: path.ray.time, kind, ..Ray::new(origin, direction, INDIRECT) },
            throughput,
            pdf,
            depth: path.depth.plus(1),
            class: class::with::<F>(class, vantage.outlook),

            cone_width: path.cone_spread.mul_add(event.t, path.cone_width),
            cone_spread: path.cone_spread.max(lobe_width(pdf)),
            slot: settled(path.slot, active),
            crossed: 0.into(),
            past: past(collisions, role),
            flown: F::zero(),
            optical_depth: F::zero(),
            ..*path
        };

        let scatters = active & !is_held & self.may_collide(path);
        let lit = scatters & class::is_among::<F>(next.class, self.rules.classes);
        let (mut shadow, mut casts, mut tries) =
            (Shadow::zeroed(), F::Mask::splat(false), F::Mask::splat(false));
        if !self.lights.is_empty() && lit.any() {
            let bits = path.sampler.bits(Purpose::Light.at::<F>(path.depth));
            let sample = self.lights.sample(&vantage, bits);
            let value = phase.value(from, sample.direction);
            let share = select(
                self.is_unshared(&sample),
                F::one(),
                mis_weight(sample.pdf, SolidAnglePdf::new(value)),
            );
            let scattered = throughput * (value * share * event.share);
            let mut worth = scattered * sample.pdf.per_steradian.recip();
            if self.lights.has_controls() {
                worth = worth * self.lights.control(sample.light, sample.direction)[1];
            }
            let label = self.label(&sample).sorted([class; 2], Rgb::all(0.0));
            if self.is_directed() {
                worth = worth * self.masked(&label, origin) * self.received(&label, role, class);
            }
            let (within, hope) = (
                Surroundings { nest: path.nest, media: path.media },
                self.hope(path, origin, &sample),
            );
            let luck: F = unit_float(combine(combine(bits[0], bits[1]), event.t.to_bits()));
            let offer = Offer {
                valid: lit & sample.valid & luck.lt(hope),
                sample,
                worth: worth * hope.recip(),
                label,
                kind: simplified,
            };
            (shadow, casts) = self.accept(
                &next,
                Start { origin, after: next.ray.after, within },
                &offer,
                registers,
            );
            if self.rules.teaches {
                shadow.tally = path.depth;
            } else if self.rules.learns {
                tries = self.tally(
                    path,
                    (&vantage, &offer.sample),
                    &mut shadow,
                    lit & is_local & hope.equals(1.0),
                );
            }
            let importance =
                (scattered.abs().max_component() * path.eta_squared * (4.0 * PI)).max(FAINT);
            let floor = shadow.weight.abs().max_component() * FAINT / importance;
            shadow.floor = select(event.flags.has(WALKS), floor, shadow.floor);
        }

        let worth = worth_of(&next);
        let hope = match promise {
            Some(promise) => promised([worth; 2], promise),
            None => worth,
        };
        let survival = survival_of(hope) * endurance::<F>(collisions);
        next.throughput = throughput * (survival * ratio).recip();
        let (settles, mut feature) =
            (active & !is_held & event.is_collision() & is_unsettled(path.slot), None);
        if self.rules.features && settles.any() {
            feature = Some(F::outlined(
                #[inline(always)]
                || self.feature_of_medium(path, event, settles, registers),
            ));
        }

        let awaits = select(active, awaited(registers), NONE.into());
        let done = active & awaits.equals(NONE);
        let collides = done & event.is_collision();
        let continues = collides & scatters & choices.y.lt(survival);
        let mut lesson = None;
        if self.rules.teaches {
            lesson = Some((
                Lesson::new((path, &next), Vec3::all(0.0), [density, ratio, worth]),
                collides & scatters,
            ));
        }
        Scattered {
            shadow,
            casts: casts & done,
            tries: tries & done,
            next,
            continues,
            ends: collides & !continues,
            holds: collides & is_held,
            feature: feature.map(|feature| (feature, settles & done)),
            lesson,
            launches: collides & scatters & kind.has(LAUNCHED),
            solves: collides & scatters & kind.has(SOLVED),
            awaits,
        }
    }
}

/// The chance that a walk of so many steps survives for its length alone.
#[inline(always)]
pub(crate) fn endurance<F: Real>(steps: F::Uint) -> F {
    let length = F::from_int(steps);
    select(length.gt(LONG_WALK), (F::from(2.0) / length).complement(), F::one())
}
