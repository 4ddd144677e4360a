//! Newton's method for the direction in which a vertex sees a light through a window.
//!
//! At a rough window, the direction is then drawn from a lobe about that.
//!
//! Invariant: the solver is a function of the vertex and the point on the light. So a path that finds the
//! light by luck can be audited: it shares that light only if the solver finds the path's own direction.

use core::f32::consts::PI;

use sheaf_kernel::closure::{Bsdf, Part, Site};
use sheaf_kernel::ray::{Cursor, EMERGES, NONE, Ray};
use sheaf_kernel::shader::{Material, REGISTERS, await_nothing, awaited};
use sheaf_kernel::surface::Facet;
use sheaf_math::bytemuck::Zeroable;
use sheaf_math::hash::{mix, unit_float};
use sheaf_math::{Frame, Lanes, Mask, Real, Rgb, Uint, Vec2, Vec3, select};

use super::{
    Link, Linked, Pane, are_alike, blur, blurred, density_in, either, refract_in, rival, share,
};
use crate::direct::Offer;
use crate::path::Purpose;
use crate::{Event, Integrator, Path, Shadow, class, spray};

/// The most rays that the solver traces.
const RAYS: u32 = 6;
/// The angle by which derivatives are taken.
const NUDGE: f32 = 1.0 / 1024.0;
/// The angle of a step below which the solver is done, and the most that a step turns.
const STEP: [f32; 2] = [1e-3, 0.5];
/// The widths of a rough window's lobe within which the solver answers for it.
const CORE: f32 = 6.0;
/// The chance that it is tried from a collision that scatters evenly.
const EAGERNESS: f32 = 0.5;

impl<F: Real> Link<F> {
    /// The unit direction to its target from a point.
    #[inline(always)]
    fn bearing(&self, from: Vec3<F>) -> Vec3<F> {
        select(self.is_far.equals(0), (self.target - from).rescaled().normalized(), self.target)
    }

    /// Its share of the light once it is solved, if a path goes its way with this `density`.
    #[inline(always)]
    fn share(&self, density: F) -> F {
        share(self.density, density_in::<F>(rival(density / self.spread)))
    }

    /// The same link, about to solve for a `target`: a point or, if it is `far`, a direction. Its density
    /// counts its rays.
    #[inline(always)]
    pub(super) fn towards(self, target: Vec3<F>, far: F::Mask) -> Self {
        let aimed = Self {
            target,
            is_far: select(far, 1.into(), 0.into()),
            density: F::zero(),
            spread: F::zero(),
            ..self
        };
        Self { ray: Ray { direction: aimed.bearing(self.ray.origin), ..self.ray }, ..aimed }
    }
}

/// A step of the solver.
pub(super) struct Step<F: Real> {
    /// The lanes that have found a direction, and those that have a better one to try.
    pub found: F::Mask,
    pub goes_on: F::Mask,
    /// The solid angle by which a ray misses the target, over that by which its direction is off.
    pub spread: F,
    /// The frame about the ray's direction, and the rows of the residual's derivative in that.
    frame: Frame<F>,
    slopes: [Vec2<F>; 2],
    /// The width of the lobe of directions that a rough window passes the light into.
    width: F,
}

impl<F: Real> Step<F> {
    /// The residual of a `direction` that is near the root.
    #[inline(always)]
    pub fn residual(&self, direction: Vec3<F>) -> Vec2<F> {
        let local = self.frame.to_local(direction);
        let turn = Vec2::new(local.x, local.y) / local.z.max(0.0);
        Vec2::new(self.slopes[0].dot(turn), self.slopes[1].dot(turn))
    }

    /// The turn that changes the residual by so much.
    #[inline(always)]
    fn turn(&self, Vec2 { x: p, y: q }: Vec2<F>) -> Vec3<F> {
        let [Vec2 { x: a, y: b }, Vec2 { x: c, y: d }] = self.slopes;
        self.frame.x.mul_add(d * p - b * q, self.frame.y * (a * q - c * p))
            * self.determinant().recip()
    }

    #[inline(always)]
    fn determinant(&self) -> F {
        self.slopes[0].x * self.slopes[1].y - self.slopes[0].y * self.slopes[1].x
    }

    /// The density with which a `direction` is drawn about the root at a rough window, and the lanes in which it is kept.
    #[inline(always)]
    pub fn density(&self, direction: Vec3<F>) -> (F, F::Mask) {
        let (residual, cosine) = (self.residual(direction), direction.dot(self.frame.z));
        let density = spray::planar_density(residual, self.width) * self.determinant().abs()
            / (cosine.squared() * cosine);
        (
            density,
            residual.dot(residual).lt((self.width * CORE).squared())
                & density.gt(0.0)
                & density.is_finite(),
        )
    }
}

/// Turns links, which have hit a pane at the distance `t`, towards their roots.
#[inline(always)]
pub(super) fn step<F: Real>(
    link: &mut Link<F>,
    (t, facet, pane): (F, &Facet<F>, &Pane<F>),
) -> Step<F> {
    let (Pane { point, boundary, .. }, v) = (pane, link.ray.direction);
    let (frame @ Frame { x, y, .. }, plane) = (Frame::about(v), point.geometric_normal);
    // A rough window's root is only a guide, so it may ignore a bump.
    let normal = select(boundary.is_smooth(), boundary.normal, -point.normal);
    // Where the ray would hit the facet's plane if it were turned a little, each way.
    let mut offsets = [Vec3::all(0.0), x, y];
    for offset in &mut offsets[1..] {
        *offset = v.mul_add(-plane.dot(*offset) / plane.dot(v), *offset) * (t * NUDGE);
    }
    let (normals, mut wanted) = (facet.normals_near(normal, offsets), offsets);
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
    let (slopes, none) = (
        [Vec2::new(along_x.dot(x), along_y.dot(x)), Vec2::new(along_x.dot(y), along_y.dot(y))],
        F::Mask::splat(false),
    );
    let step = Step {
        found: none,
        goes_on: none,
        spread: F::zero(),
        frame,
        slopes,
        width: blur(boundary, wanted[0], outer),
    };
    let turn = step.turn(Vec2::new(wanted[0].dot(x), wanted[0].dot(y)));
    let angle = turn.length();

    // A bump has no derivative here, and a wrong one would bias the light.
    let is_usable = pane.is_open
        & link.spread.equals(0.0)
        & plane.dot(v).gt(0.0)
        & are_alike(normal, -point.normal)
        & angle.is_finite();
    let is_root = angle.lt(STEP[0]) & wanted[0].dot(v).gt(0.0);
    let goes_on = is_usable & !is_root & link.density.lt((RAYS - 1) as f32);
    link.ray.direction =
        select(goes_on, turn.mul_add((F::from(STEP[1]) / angle).min(1.0), v).normalized(), v);
    link.density += F::one();
    let spread = step.determinant().abs() * refract_in(outer, normal, boundary.eta).1;
    Step {
        found: is_usable & is_root & plane.dot(outer).gt(0.0) & spread.gt(0.0) & spread.is_finite(),
        goes_on,
        spread,
        ..step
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
        let phase = self.media.phase::<F>(event.medium, self.fade(path.collisions()), active);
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
        let (step, is_smooth) = (step(link, (at.t, facet, &pane)), pane.boundary.is_smooth());
        let found = (step.found & is_smooth) | (pane.is_open & !is_smooth & link.spread.gt(0.0));
        let (mut goes_on, sprays) = (step.goes_on, step.found & !is_smooth);
        if sprays.any() {
            let u =
                Vec2::new(unit_float(mix(link.noise.plus(1))), unit_float(mix(link.noise.plus(2))));
            let direction =
                (link.ray.direction + step.turn(spray::offset(u) * step.width)).normalized();
            let (density, is_kept) = step.density(direction);
            (link.ray.direction, link.spread) = (
                select(sprays, direction, link.ray.direction),
                select(sprays, density, link.spread),
            );
            goes_on |= sprays & is_kept;
        }
        if !found.any() {
            return Linked::new(goes_on, (Shadow::zeroed(), found), pane.awaits);
        }
        let path = &Path::<F>::gather(paths, link.number);
        let (from, exit) = (link.ray.origin, pane.point.beside(pane.point.geometric_normal));

        // A lamp or a far light is sampled again from the window. A point on an emitter stays, and only its density changes.
        let (first, mut sample) = (
            self.sample_light(path, from, Purpose::Solution),
            self.sample_light(path, exit, Purpose::Solution),
        );
        let mut own = sample.pdf.per_steradian;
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
                .emitter_pdf(
                    first.light,
                    &sheaf_kernel::light::Vantage::fixed(exit, path.ray.time),
                    &first.point,
                    emitter,
                )
                .per_steradian;
            moved.valid &= there.gt(0.0) & moved.pdf.per_steradian.gt(0.0);
            (sample, own) = (moved.or(emitter, sample), select(emitter, there, own));
        }
        let (passed, lobe, is_open) =
            self.passage(&pane, [link.ray.direction, sample.direction], registers);
        let spread = select(is_smooth, step.spread, link.spread / lobe);
        let valid = found
            & is_open
            & sample.valid
            & !sample.ember
            & (sample.exclusive | own.gt(self.rules.sharpness));
        let offer = Offer {
            kind: 0.into(),
            label: self.label(&sample),
            sample,
            worth: passed * (sample.pdf.per_steradian * spread).recip(),
            valid,
        };
        let (shadow, lit, awaits) = self.look_out(path, (at, &pane), offer, registers);
        let awaits = either::<F>(
            either::<F>(pane.awaits, awaits),
            self.absorb(link, (path, at.t), lit, registers),
        );
        [link.density, link.spread] =
            select(found, [blurred(&sample, own, lobe), spread], [link.density, link.spread]);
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
            .phase::<F>(event.medium, self.fade(path.collisions()), active)
            .value(path.ray.direction, link.ray.direction);
        let mut worth = self.arriving(path, event, active) * (value * link.share(value));
        let class = class::after::<F>(class::after_medium::<F>(path.class), F::Mask::splat(false));
        let label = shadow.label.sorted([class; 2], Rgb::all(0.0));
        if self.is_directed() {
            worth = worth
                * self.masked(&label, path.ray.direction.mul_add(event.t, path.ray.origin))
                * self.received(&label, self.role_in::<F>(self.art.of_media, event.medium), class);
        }
        self.finish(
            path,
            Shadow { weight: shadow.weight * link.weight * worth, label, ..shadow },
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
        let (mut response, mut parts) =
            (Bsdf::new(closures, &first, &site).evaluate(wi), [Rgb::all(0.0); 2]);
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
            let share = link.share(lobes.pdf.per_steradian);
            parts[usize::from(!is_diffuse)] = select(
                class::is_among::<F>(class, self.rules.classes),
                lobes.value * share,
                Rgb::all(0.0),
            );
        }
        let mut label = shadow.label;
        if self.sorts() {
            self.by_lobes(
                (path, self.role_in::<F>(self.art.of_materials, facet.material), point.position),
                (&mut label, true),
                &mut parts,
            );
        }
        let weight = shadow.weight
            * link.weight
            * (parts[0] + parts[1])
            * path.throughput
            * self.transmittance(path.nest, at.t - path.ray.after.t)[0];
        let is_above = (point.geometric_normal.dot(wi) * point.geometric_normal.dot(wo)).gt(0.0);
        let awaits = select(active, awaited(registers), NONE.into());
        Linked::new(
            F::Mask::splat(false),
            self.finish(path, Shadow { weight, label, ..shadow }, active & is_above),
            awaits,
        )
    }
}
