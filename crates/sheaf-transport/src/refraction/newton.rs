//! Newton's method for the direction in which a vertex sees a light through a window.
//!
//! Invariant: the solver is a function of the vertex and the point on the light. So a path that finds the
//! light by luck can be audited: it shares that light only if the solver finds the path's own direction.

use core::f32::consts::PI;

use sheaf_kernel::closure::{Bsdf, Part, Site};
use sheaf_kernel::ray::{Cursor, EMERGES, NONE, Ray};
use sheaf_kernel::shader::{
    CUT_OUT, EMITS, INTANGIBLE, Material, REGISTERS, await_nothing, awaited,
};
use sheaf_kernel::surface::Facet;
use sheaf_math::bytemuck::Zeroable;
use sheaf_math::{Frame, Lanes, Mask, Real, Rgb, Uint, Vec3, record, select};

use super::{KIND, Link, Linked, Pane, are_alike, either, refract_in, refracted, share};
use crate::direct::Offer;
use crate::path::Purpose;
use crate::{Event, Integrator, Path, Shadow, Surroundings, class};

/// The most rays that the solver traces.
const RAYS: u32 = 6;
/// The angle by which derivatives are taken.
const NUDGE: f32 = 1.0 / 1024.0;
/// The angle of a step below which the solver is done, and the most that a step turns.
const STEP: [f32; 2] = [1e-3, 0.5];
/// The angle within which a path's direction is the solver's.
const SAME: f32 = 4e-3;
/// The chance that it is tried from a collision that scatters evenly.
const EAGERNESS: f32 = 0.5;

record! {
    /// How a path came to a window that it has left.
    pub struct Audit<F> {
        /// The vertex before.
        pub(super) from: Vec3<F>,
        /// The direction from there, and its density.
        pub(super) direction: Vec3<F>,
        pub(super) density: F,
        pub(super) within: Surroundings<F>,
    }
}

impl<F: Real> Link<F> {
    /// The unit direction to its target from a point.
    #[inline(always)]
    fn bearing(&self, from: Vec3<F>) -> Vec3<F> {
        select(self.is_far.equals(0), (self.target - from).rescaled().normalized(), self.target)
    }

    /// The same link, about to solve for a `target`: a point or, if it is `far`, a direction. Its density
    /// counts its rays.
    #[inline(always)]
    pub(super) fn towards(self, target: Vec3<F>, far: F::Mask) -> Self {
        let aimed =
            Self { target, is_far: select(far, 1.into(), 0.into()), density: F::zero(), ..self };
        Self { ray: Ray { direction: aimed.bearing(self.ray.origin), ..self.ray }, ..aimed }
    }
}

/// A step of the solver.
struct Step<F: Real> {
    /// The lanes that have found a direction, and those that have a better one to try.
    found: F::Mask,
    goes_on: F::Mask,
    /// The solid angle by which a ray misses the target, over that by which its direction is off.
    spread: F,
}

/// Turns the `active` links, which have hit a pane at the distance `t`, towards their roots.
#[inline(always)]
fn step<F: Real>(link: &mut Link<F>, (t, facet, pane): (F, &Facet<F>, &Pane<F>)) -> Step<F> {
    let (Pane { point, boundary, .. }, v) = (pane, link.ray.direction);
    let (Frame { x, y, .. }, plane) = (Frame::about(v), point.geometric_normal);
    // Where the ray would hit the facet's plane if it were turned a little, each way.
    let mut offsets = [Vec3::all(0.0), x, y];
    for offset in &mut offsets[1..] {
        *offset = v.mul_add(-plane.dot(*offset) / plane.dot(v), *offset) * (t * NUDGE);
    }
    let (normals, mut wanted) = (facet.normals_near(boundary.normal, offsets), offsets);
    let (outer, to_target) = (link.bearing(point.position), link.target - point.position);
    for (wanted, normal) in wanted.iter_mut().zip(normals) {
        let outer =
            select(link.is_far.equals(0), (to_target - *wanted).rescaled().normalized(), outer);
        *wanted = refract_in(outer, normal, boundary.eta).0;
    }
    // The residual is the direction less the one that would refract to the target from its hit.
    let (along_x, along_y) = (
        x - (wanted[1] - wanted[0]) / F::from(NUDGE),
        y - (wanted[2] - wanted[0]) / F::from(NUDGE),
    );
    let [a, b, c, d] = [along_x.dot(x), along_y.dot(x), along_x.dot(y), along_y.dot(y)];
    let (determinant, [p, q]) = (a * d - b * c, [wanted[0].dot(x), wanted[0].dot(y)]);
    let turn = x.mul_add(d * p - b * q, y * (a * q - c * p)) * determinant.recip();
    let angle = turn.length();

    // A bump has no derivative here, and a wrong one would bias the light.
    let is_usable = pane.is_open
        & plane.dot(v).gt(0.0)
        & are_alike(boundary.normal, -point.normal)
        & angle.is_finite();
    let is_root = angle.lt(STEP[0]) & wanted[0].dot(v).gt(0.0);
    let goes_on = is_usable & !is_root & link.density.lt((RAYS - 1) as f32);
    link.ray.direction =
        select(goes_on, turn.mul_add((F::from(STEP[1]) / angle).min(1.0), v).normalized(), v);
    link.density += F::one();
    let spread = determinant.abs() * refract_in(outer, boundary.normal, boundary.eta).1;
    Step {
        found: is_usable & is_root & plane.dot(outer).gt(0.0) & spread.gt(0.0) & spread.is_finite(),
        goes_on,
        spread,
    }
}

impl Integrator<'_> {
    /// Links from the `active` collisions, and the lanes in which they are worth solving.
    #[inline(always)]
    pub fn aim_from_medium<F: Real>(
        &self,
        path: &Path<F>,
        event: &Event<F>,
        number: F::Uint,
        active: F::Mask,
    ) -> (Link<F>, F::Mask) {
        let origin = path.ray.direction.mul_add(event.t, path.ray.origin);
        let link = Link { collisions: 1.into(), ..Link::new(path, event.t, [origin; 2], number) };
        let (mut link, tries) = self.aim(path, link, active & self.has_room(path, &link, true));
        // Of a walk's many collisions, those that face the light are the likeliest to be tried.
        let phase = self.media.phase::<F>(event.medium, self.fade(path.collisions), active);
        let eager =
            (phase.value(path.ray.direction, link.ray.direction) * (4.0 * PI)).sqrt() * EAGERNESS;
        let chance =
            (eager.max(EAGERNESS / 2.0) * event.weight.abs().max_component() * path.eta_squared)
                .min(1.0);
        link.weight = Rgb::all(chance.recip());
        (link, tries & path.sampler.point(Purpose::Solving.at::<F>(path.depth)).x.lt(chance))
    }

    /// The same from hits.
    #[inline(always)]
    pub fn aim_from_surface<F: Real>(
        &self,
        path: &Path<F>,
        (at, facet): (Cursor<F>, &Facet<F>),
        number: F::Uint,
        active: F::Mask,
    ) -> (Link<F>, F::Mask) {
        let point = facet.point();
        let mut link = Link::new(path, at.t, [point.beside(-path.ray.direction); 2], number);
        link.within.media = self.media_before(path, &point, at.t);
        self.aim(path, link, active & self.has_room(path, &link, false))
    }

    #[inline(always)]
    fn aim<F: Real>(&self, path: &Path<F>, link: Link<F>, active: F::Mask) -> (Link<F>, F::Mask) {
        let sample = self.sample_light(path, link.ray.origin, Purpose::Solution);
        (
            link.towards(
                select(sample.infinite, sample.direction, sample.point.position),
                sample.infinite,
            ),
            active & self.is_sharp(&sample),
        )
    }

    /// Takes the `active` links, which serve these `paths`, a step on from their hits. One that is done
    /// has its direction and its weight.
    #[inline(always)]
    pub fn solve<F: Real>(
        &self,
        program: u32,
        (link, paths): (&mut Link<F>, &[Path]),
        (at, facet): (Cursor<F>, &Facet<F>),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Linked<F> {
        let pane = self.pane(program, link, (at.t, facet), active, registers);
        let Step { found, goes_on, spread } = step(link, (at.t, facet, &pane));
        if !found.any() {
            return Linked::new(goes_on, (Shadow::zeroed(), found), pane.awaits);
        }
        let (path, (window, is_open)) = (
            &Path::<F>::gather(paths, link.number),
            self.window(&pane, link.ray.direction, registers),
        );
        let (from, exit) = (link.ray.origin, pane.point.beside(pane.point.geometric_normal));

        // A lamp or a far light is sampled again from the window. A point on an emitter stays, and only its density changes.
        let (first, mut sample) = (
            self.sample_light(path, from, Purpose::Solution),
            self.sample_light(path, exit, Purpose::Solution),
        );
        let mut rival = sample.pdf.per_steradian;
        let emitter = found & first.emitter;
        if emitter.any() {
            let (direction, normal) = (link.bearing(exit), first.point.geometric_normal);
            let (before, after) = (link.target - from, link.target - exit);
            let stretch = (normal.dot(first.direction) * after.dot(after)
                / (normal.dot(direction) * before.dot(before)))
            .abs();
            let mut moved = sheaf_kernel::light::LightSample { direction, ..first };
            moved.pdf.per_steradian *= stretch;
            let there = self
                .lights
                .emitter_pdf(first.light, (exit, path.ray.time), &first.point, emitter)
                .per_steradian;
            moved.valid &= there.gt(0.0) & moved.pdf.per_steradian.gt(0.0);
            (sample, rival) = (moved.or(emitter, sample), select(emitter, there, rival));
        }
        let valid =
            found & is_open & sample.valid & (sample.exclusive | rival.gt(self.rules.sharpness));
        let offer = Offer {
            sample,
            worth: window.passed * (sample.pdf.per_steradian * spread).recip(),
            valid,
        };
        let (shadow, lit, awaits) = self.look_out(path, (at, &pane), offer, registers);
        let awaits = either::<F>(
            either::<F>(pane.awaits, awaits),
            self.absorb(link, (path, at.t), lit, registers),
        );
        link.density = select(
            found,
            select(sample.exclusive, f32::INFINITY.into(), rival * spread),
            link.density,
        );
        Linked::new(goes_on, (shadow, lit), awaits)
    }

    /// The `shadow` rays of the `active` links that have been solved from collisions, with their whole weights.
    #[inline(always)]
    pub fn join_medium<F: Real>(
        &self,
        path: &Path<F>,
        event: &Event<F>,
        (link, shadow): (&Link<F>, Shadow<F>),
        active: F::Mask,
    ) -> (Shadow<F>, F::Mask) {
        let value = self
            .media
            .phase::<F>(event.medium, self.fade(path.collisions), active)
            .value(path.ray.direction, link.ray.direction);
        let worth = self.reaching(path, event, active) * (value * share(link.density, value));
        let class = class::after::<F>(class::after_medium::<F>(path.class), F::Mask::splat(false));
        self.finish(
            path,
            Shadow { weight: shadow.weight * link.weight * worth, ..shadow },
            active & class::is_among::<F>(class, self.rules.classes),
        )
    }

    /// The same from hits whose materials share `program`.
    #[inline(always)]
    pub fn join_surface<F: Real>(
        &self,
        program: u32,
        (path, at, facet): (&Path<F>, Cursor<F>, &Facet<F>),
        (link, shadow): (&Link<F>, Shadow<F>),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Linked<F> {
        await_nothing(registers);
        let (point, wo, wi) = (facet.point(), -path.ray.direction, link.ray.direction);
        let material = Material::<F>::gather(self.shaders.materials, facet.material);
        let closures = self.closures(
            (program, &material),
            (&point, link.cone_width),
            (wo, F::one()),
            registers,
        );
        let site = Site::new(registers, self.tables, &point, wo);
        let first = Part::first(closures, &site);
        let (mut response, mut worth) =
            (Bsdf::new(closures, &first, &site).evaluate(wi), Rgb::all(0.0));
        let emerges = path.ray.kind.has(EMERGES);
        if emerges.any() {
            response = select(
                emerges,
                Bsdf::new(&[], &Part::emerging(closures, &site), &site).evaluate(wi),
                response,
            );
        }
        for (lobes, is_diffuse) in [(response.diffuse, true), (response.specular, false)] {
            let class = class::after::<F>(
                class::after::<F>(path.class, F::Mask::splat(is_diffuse)),
                F::Mask::splat(false),
            );
            let share = share(link.density, lobes.pdf.per_steradian);
            worth = select(
                class::is_among::<F>(class, self.rules.classes),
                lobes.value.mul_add(share, worth),
                worth,
            );
        }
        let weight = shadow.weight
            * link.weight
            * worth
            * path.throughput
            * self.transmittance(path.nest, at.t)[0];
        let is_above = (point.geometric_normal.dot(wi) * point.geometric_normal.dot(wo)).gt(0.0);
        let awaits = select(active, awaited(registers), NONE.into());
        Linked::new(
            F::Mask::splat(false),
            self.finish(path, Shadow { weight, ..shadow }, active & is_above),
            awaits,
        )
    }

    /// The links that look for what the rays of `paths` will find, now that those have left a window.
    #[inline(always)]
    pub fn audit<F: Real>(&self, path: &Path<F>, number: F::Uint) -> Link<F> {
        Link { ray: path.ray, ..Link::new(path, F::zero(), [path.ray.origin; 2], number) }
    }

    /// Takes the `active` such links to their hits, or else to infinity. One that is done has found a light
    /// that the solver is tried for, and is ready to try it.
    #[inline(always)]
    pub fn audit_light<F: Real>(
        &self,
        (link, audit): (&mut Link<F>, &Audit<F>),
        hit: Option<(Cursor<F>, &Facet<F>)>,
        active: F::Mask,
    ) -> Linked<F> {
        let (mut done, mut goes_on, mut target) =
            (F::Mask::splat(false), F::Mask::splat(false), link.ray.direction);
        if let Some((at, facet)) = hit {
            let (point, flags) = (
                facet.point(),
                Material::<F>::gather(self.shaders.materials, facet.material).flags,
            );
            let density = self
                .lights
                .emitter_pdf(
                    facet.light,
                    (audit.from, link.ray.time),
                    &point,
                    active & flags.has(EMITS),
                )
                .per_steradian;
            let blocks = !flags.has(CUT_OUT | INTANGIBLE);
            (done, target, link.ray.after) =
                (density.gt(self.rules.sharpness) & density.is_finite(), point.position, at);
            goes_on = active & !done & !blocks;
        } else {
            for which in 0..self.lights.infinite_count() {
                done |=
                    self.lights.infinite(which, target).1.per_steradian.gt(self.rules.sharpness);
            }
        }
        let ray = Ray { time: link.ray.time, ..Ray::new(audit.from, audit.direction, KIND) };
        *link = select(
            done,
            Link { ray, within: audit.within, ..*link }
                .towards(target, F::Mask::splat(hit.is_none())),
            *link,
        );
        Linked::new(goes_on, (Shadow::zeroed(), active & done), NONE.into())
    }

    /// Takes those a step on from their hits. One that is done has found the direction of its path.
    #[inline(always)]
    pub fn audit_root<F: Real>(
        &self,
        program: u32,
        (link, audit): (&mut Link<F>, &Audit<F>),
        (at, facet): (Cursor<F>, &Facet<F>),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Linked<F> {
        let pane = self.pane(program, link, (at.t, facet), active, registers);
        let Step { found, goes_on, spread } = step(link, (at.t, facet, &pane));
        link.density = select(found, audit.density / spread, link.density);
        Linked::new(
            goes_on,
            (Shadow::zeroed(), found & (link.ray.direction - audit.direction).length().lt(SAME)),
            pane.awaits,
        )
    }
}

impl Link {
    /// The path that it has audited, and found to share its light.
    pub fn audited(&self, path: &Path) -> Path {
        refracted(path, self.density)
    }
}
