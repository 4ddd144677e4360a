//! The three strategies that US patent 9,916,677 claims. They connect a collision `x` to a light by way of
//! another, `y`, and a window `s`.
//!
//! A link probes from `x` for `s`, and samples a light there. It follows that light's refracted ray in,
//! through any reflections, to `y`. Last, it looks from `x` to `y`.
//!
//! Invariant: a link uses one strategy, and is divided by the mean of the densities of them all.

use sheaf_kernel::closure::fresnel::reflect;
use sheaf_kernel::medium::Phase;
use sheaf_kernel::ray::{Cursor, NONE, Ray};
use sheaf_kernel::shader::REGISTERS;
use sheaf_kernel::surface::Facet;
use sheaf_math::bytemuck::Zeroable;
use sheaf_math::hash::{combine, mix, unit_float};
use sheaf_math::{Mask, Real, Rgb, Uint, Vec2, Vec3, select};

use super::placing::{self, Fan};
use super::{
    Audit, KIND, Link, Linked, blur, blurred, density_in, either, refract_in, share, strategy,
};
use crate::direct::Offer;
use crate::media::exponential;
use crate::path::Purpose;
use crate::spray::Spray;
use crate::{Event, Integrator, Path, Shadow, class};

/// How often each strategy is used, beside the others.
const SHARES: [(u32, f32); 3] =
    [(strategy::INWARD, 2.0), (strategy::OUTWARD, 2.0), (strategy::RELOCATION, 1.0)];
/// The chance of a link, over the root of the density of the light's samples; and the most that it is.
const EAGERNESS: [f32; 2] = [1.0 / 96.0, 0.5];
/// The chance of one for a nearby light that is dark or broad from the collision, as it may not be from the window.
const DOUBT: f32 = 1.0 / 32.0;
/// The chance that a probe stops at the back of a window, and at the front; and that it passes anything else.
/// It has to pass some, because a collision need not see the window through which light leaves the next.
const CHANCES: [f32; 3] = [0.95, 0.5, 0.5];

/// The mean cosine of a phase function.
#[inline(always)]
fn mean_cosine<F: Real>(phase: &Phase<F>) -> F {
    phase.anisotropy[0].lerp(phase.anisotropy[1], phase.second_share)
}

impl Integrator<'_> {
    /// The chance of each strategy, and the lanes that use the second and the third.
    #[inline(always)]
    fn strategies<F: Real>(&self, path: &Path<F>) -> ([f32; 3], [F::Mask; 2]) {
        let shares =
            SHARES.map(|(bit, share)| if self.rules.connections & bit == 0 { 0.0 } else { share });
        let (shares, u) = (
            shares.map(|share| share / (shares[0] + shares[1] + shares[2])),
            path.sampler.point(Purpose::Attempt.at::<F>(path.depth)).y,
        );
        let relocates = u.complement().le(shares[2]);
        (shares, [!relocates & u.ge(shares[0]), relocates])
    }

    /// The probes from the `active` collisions, and the lanes that make one.
    #[inline(always)]
    pub fn probe<F: Real>(
        &self,
        path: &Path<F>,
        event: &Event<F>,
        number: F::Uint,
        active: F::Mask,
    ) -> (Link<F>, F::Mask) {
        let (along, origin) =
            (path.ray.direction, path.ray.direction.mul_add(event.t, path.ray.origin));
        let (pilot, weight) =
            (self.sample_light(path, origin, Purpose::Beyond), self.reaching(path, event, active));
        let root = pilot.pdf.per_steradian.sqrt();
        // A light as broad as the last case is tried for only when the settings insist.
        let eager = select(
            pilot.exclusive,
            EAGERNESS[1].into(),
            (root * EAGERNESS[0]).min(EAGERNESS[1]).max(root.recip()),
        );
        let chance =
            select(self.is_sharp(&pilot), eager, select(pilot.infinite, F::zero(), DOUBT.into()));
        let chance = (chance * weight.abs().max_component() * path.eta_squared).min(1.0);
        let tries = active & path.sampler.point(Purpose::Attempt.at::<F>(path.depth)).x.lt(chance);

        let phase = self.media.phase::<F>(event.medium, self.fade(path.collisions()), active);
        let fan = Fan::new(along, pilot.direction, mean_cosine(&phase));
        let (choice, u) = (
            path.sampler.point(Purpose::LobeAndRoulette.at::<F>(path.depth)).x,
            path.sampler.point(Purpose::Direction.at::<F>(path.depth)),
        );
        let own = fan.sample(choice, path.sampler.point(Purpose::Probe.at::<F>(path.depth)));
        let direction = select(self.strategies(path).1[1], phase.sample(along, choice, u).0, own);
        let link = Link {
            collisions: 2.into(),
            weight: weight * chance.recip(),
            density: fan.density(direction),
            ..Link::new(path, event.t, [origin, direction], number)
        };
        (link, tries & self.has_room(path, &link, true))
    }

    /// Takes the `active` probes to their hits. One that is done has stopped at a window, and has the ray of
    /// light from there, as far as the new vertex.
    #[inline(always)]
    pub fn place<F: Real>(
        &self,
        program: u32,
        (link, path, event): (&mut Link<F>, &Path<F>, &Event<F>),
        (at, facet): (Cursor<F>, &Facet<F>),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Linked<F> {
        let (pane, probe) =
            (self.pane(program, link, (at.t, facet), active, registers), link.ray.direction);
        let (plane, luck) =
            (pane.point.geometric_normal, unit_float::<F>(combine(link.noise, at.t.to_bits())));
        let stopping = select(
            pane.is_open,
            select(plane.dot(probe).gt(0.0), F::from(CHANCES[0]), CHANCES[1].into()),
            F::zero(),
        );
        let passing = select(pane.is_open, stopping.complement(), CHANCES[2].into());
        let (stops, passes) = (active & luck.lt(stopping), active & luck.ge(passing.complement()));
        let passed = Link {
            ray: Ray { after: at, ..link.ray },
            weight: link.weight * passing.recip(),
            ..*link
        };
        if !stops.any() {
            *link = passed;
            return Linked::new(passes, (Shadow::zeroed(), stops), pane.awaits);
        }

        let sample = self.sample_light(path, pane.point.beside(plane), Purpose::Beyond);
        let (mut outward, mut spread) =
            refract_in(sample.direction, pane.boundary.normal, pane.boundary.eta);
        let (faces, is_rough) =
            (plane.dot(sample.direction).gt(0.0) & spread.gt(0.0), !pane.boundary.is_smooth());
        if (stops & is_rough).any() {
            let spray =
                Spray { axis: outward, width: blur(&pane.boundary, outward, sample.direction) };
            let drawn = spray.sample(Vec2::new(
                unit_float(mix(link.noise.plus(1))),
                unit_float(mix(link.noise.plus(2))),
            ));
            (outward, spread) =
                (select(is_rough, drawn, outward), select(is_rough, spray.density(drawn), spread));
        }
        let (through, lobe, is_open) = self.passage(&pane, [outward, sample.direction], registers);
        let spread = select(is_rough, spread / lobe, spread);
        let (along, phase) = (
            path.ray.direction,
            self.media.phase::<F>(event.medium, self.fade(path.collisions()), active),
        );
        let light =
            placing::Ray::new([probe * at.t, outward, along], event.rate, mean_cosine(&phase));
        let (shares, [goes_outward, relocates]) = self.strategies(path);
        let (u, depth) = (
            path.sampler.point(Purpose::Placing.at::<F>(path.depth)),
            exponential(path.sampler.point(Purpose::Flight.at::<F>(path.depth.plus(1))).x),
        );
        let t = select(
            relocates,
            light.relocated(depth),
            select(goes_outward, light.outward(u), light.inward(u)),
        );

        // Both the density and the light are for each unit of the window's area, of solid angle outside, and of distance.
        let [inward, by_phase, relocated] = light.densities(t);
        let mixture = inward
            .mul_add(shares[0], by_phase * shares[1])
            .mul_add(link.density, relocated * phase.value(along, probe) * shares[2]);
        let density = mixture * stopping * plane.dot(probe).abs() / at.t.squared();
        let worth = through * (plane.dot(outward) / (spread * density * sample.pdf.per_steradian));

        let valid = stops
            & is_open
            & faces
            & sample.valid
            & self.is_sharp(&sample)
            & worth.sum().is_finite();
        let (shadow, lit, awaits) = self.look_out(
            path,
            (at, &pane),
            Offer { label: self.label(&sample), sample, worth, valid, kind: 0.into() },
            registers,
        );

        let ray = Ray {
            t_max: t,
            time: link.ray.time,
            after: Cursor { t: F::zero(), ..at },
            ..Ray::new(pane.point.beside(-plane), -outward, KIND)
        };
        let density = blurred(&sample, sample.pdf.per_steradian, lobe);
        *link = select(stops, Link { ray, density, lobe, ..*link }, passed);
        Linked::new(passes, (shadow, lit), either::<F>(pane.awaits, awaits))
    }

    /// Reflects the `active` rays of light at their hits, if those are windows.
    #[inline(always)]
    pub fn rebound<F: Real>(
        &self,
        program: u32,
        (link, path): (&mut Link<F>, &Path<F>),
        (at, facet): (Cursor<F>, &Facet<F>),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Linked<F> {
        let (pane, before) =
            (self.pane(program, link, (at.t, facet), active, registers), link.ray.direction);
        let (plane, after) = (pane.point.geometric_normal, reflect(-before, pane.boundary.normal));
        let (window, is_open) = self.window(&pane, -after, registers);
        let (survival, luck) = (
            window.reflected.max_component().sqrt().min(1.0),
            unit_float::<F>(combine(link.noise, at.t.to_bits())),
        );
        link.windows = link.windows.plus(1);
        let goes_on = is_open
            & window.is_pure
            & plane.dot(before).gt(0.0)
            & luck.lt(survival)
            & self.has_room(path, link, true);
        let awaits = either::<F>(pane.awaits, self.absorb(link, (path, at.t), goes_on, registers));

        // A shading normal changes how wide a beam is.
        link.weight =
            link.weight * window.reflected * (-plane.dot(after) / (plane.dot(before) * survival));
        let ray = Ray::new(pane.point.beside(-plane), after, KIND);
        link.ray = Ray {
            t_max: link.ray.t_max - at.t,
            time: link.ray.time,
            after: Cursor { t: F::zero(), ..at },
            ..ray
        };
        Linked::new(
            goes_on & link.weight.abs().sum().gt(0.0),
            (Shadow::zeroed(), F::Mask::splat(false)),
            awaits,
        )
    }

    /// Takes the `active` rays of light to their ends. One that is done has the ray to there from the collision.
    #[inline(always)]
    pub fn look_across<F: Real>(
        &self,
        (link, path, event): (&mut Link<F>, &Path<F>, &Event<F>),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Linked<F> {
        let awaits = self.absorb(link, (path, link.ray.t_max), active, registers);
        let origin = path.ray.direction.mul_add(event.t, path.ray.origin);
        let across: Vec3<F> = link.ray.direction.mul_add(link.ray.t_max, link.ray.origin) - origin;
        let length = across.length();
        (link.target, link.collisions) = (-link.ray.direction, 1.into());
        link.ray = Ray {
            t_max: length,
            time: link.ray.time,
            ..Ray::new(origin, across * length.recip(), KIND)
        };
        let done = active & length.gt(0.0) & length.is_finite() & link.weight.abs().sum().gt(0.0);
        Linked::new(F::Mask::splat(false), (Shadow::zeroed(), done), awaits)
    }

    /// The `shadow` rays of the `active` links whose collisions see their new vertices, with their whole weights.
    #[inline(always)]
    pub fn join_across<F: Real>(
        &self,
        (link, path, event): (&mut Link<F>, &Path<F>, &Event<F>),
        shadow: Shadow<F>,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Linked<F> {
        let (ray, collisions) = (link.ray, path.collisions().plus(1));
        let (medium, scattering, awaits) = self.scattering_at(
            &ray,
            (link.within.media, collisions),
            mix(link.noise),
            active,
            registers,
        );
        let active = active & scattering.sum().gt(0.0);
        let awaits = either::<F>(
            awaits,
            self.absorb(link, (path, ray.t_max), active & awaits.equals(NONE), registers),
        );
        let first = self
            .media
            .phase::<F>(event.medium, self.fade(path.collisions()), active)
            .value(path.ray.direction, ray.direction);
        let second = self
            .media
            .phase::<F>(medium, self.fade(collisions), active)
            .value(ray.direction, link.target);
        let share = share(link.density, density_in::<F>(self.connected(medium, ray.t_max, second)));
        let mut weight: Rgb<F> = shadow.weight
            * link.weight
            * scattering
            * (first * second * share / ray.t_max.squared());
        let class = class::after::<F>(
            class::after_medium::<F>(class::after_medium::<F>(path.class)),
            F::Mask::splat(false),
        );
        let label = shadow.label.sorted([class; 2], Rgb::all(0.0));
        if self.is_directed() {
            let [near, far] = [
                self.role_in::<F>(self.art.of_media, event.medium),
                self.role_in::<F>(self.art.of_media, medium),
            ];
            let here = class::after_medium::<F>(path.class);
            let between = self.between_media::<F>([far, near], class::after_medium::<F>(here));
            weight = weight
                * self.masked(&label, ray.direction.mul_add(ray.t_max, ray.origin))
                * self.received(&label, far, class)
                * between
                * self.between_media::<F>([near, path.role()], here);
        }
        let lit =
            active & weight.sum().is_finite() & class::is_among::<F>(class, self.rules.classes);
        Linked::new(
            F::Mask::splat(false),
            self.finish(path, Shadow { weight, label, ..shadow }, lit),
            awaits,
        )
    }

    /// Readies the `active` links, which have found the light of their `shadow` rays, for the [audit](Self::audit_root)
    /// that says whether it is the solver's to find. Returns the lanes in which it may be.
    #[inline(always)]
    pub fn contest<F: Real>(
        &self,
        (link, path): (&mut Link<F>, &Path<F>),
        shadow: &Shadow<F>,
        active: F::Mask,
    ) -> (Audit<F>, F::Mask) {
        let (from, time) =
            (link.ray.direction.mul_add(link.ray.t_max, link.ray.origin), link.ray.time);
        let audit = Audit { from, direction: link.target, density: F::one(), within: link.within };
        let sample = self.sample_light(path, shadow.ray.origin, Purpose::Beyond);
        let is_tried = self.is_tried(&sample, (from, time), active);
        *link = link.auditing(
            &audit,
            select(sample.infinite, sample.direction, sample.point.position),
            sample.infinite,
        );
        (audit, active & self.solves(path) & link.windows.equals(1) & is_tried)
    }
}
