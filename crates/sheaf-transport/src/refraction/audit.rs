//! Finds out whether light that has come through a window by another way is the solver's to share.
//!
//! Invariant: the solver is run just as it would be from the vertex before the window, for the same point on the light.

use sheaf_kernel::light::Vantage;
use sheaf_kernel::ray::{Cursor, GLANCE, NONE, REFRACTED, RIVAL, Ray, SOLVED};
use sheaf_kernel::shader::{CUT_OUT, EMITS, GLAZED, INTANGIBLE, Material, REGISTERS};
use sheaf_kernel::surface::Facet;
use sheaf_math::bytemuck::Zeroable;
use sheaf_math::{Lanes, Mask, Real, Uint, Vec3, record, select};

use super::exit::RADIUS;
use super::newton::step;
use super::{KIND, Link, Linked, rival};
use crate::{Integrator, Path, Shadow, Surroundings};

/// The angle within which a path's direction is the solver's.
const SAME: f32 = 4e-3;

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
    /// The same link, about to solve from the vertex of an `audit`, for a `target` that may be `far`.
    #[inline(always)]
    pub(super) fn auditing(self, audit: &Audit<F>, target: Vec3<F>, far: F::Mask) -> Self {
        let ray = Ray { time: self.ray.time, ..Ray::new(audit.from, audit.direction, KIND) };
        Self { ray, within: audit.within, ..self }.towards(target, far)
    }
}

impl Link {
    /// The path that it has audited, and found to share its light.
    pub fn audited(&self, path: &Path) -> Path {
        let kind = path.ray.kind & !RIVAL | REFRACTED | rival(self.density);
        Path { ray: Ray { kind, ..path.ray }, ..*path }
    }
}

impl Integrator<'_> {
    /// The links for the `active` paths, which have left a window. Also the lanes that have to
    /// [look for their light](Self::audit_light), and those that know it and are ready for [the solver](Self::audit_root).
    #[inline(always)]
    pub fn audit<F: Real>(
        &self,
        (path, audit): (&Path<F>, &Audit<F>),
        number: F::Uint,
        active: F::Mask,
    ) -> (Link<F>, [F::Mask; 2]) {
        let (link, ray) =
            (Link { lobe: path.pdf.per_steradian, ..Link::of(path, number) }, &path.ray);
        let (is_held, is_far) = (ray.kind.has(GLANCE), !ray.t_max.is_finite());
        let aimed =
            link.auditing(audit, select(is_far, ray.direction, ray.origin + ray.direction), is_far);
        (select(is_held, aimed, link), [active & !is_held, active & is_held & ray.kind.has(SOLVED)])
    }

    /// Takes the `active` links to their hits, or else to infinity. One that is done has found a light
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
                    &Vantage::fixed(audit.from, link.ray.time),
                    &point,
                    active & flags.has(EMITS),
                )
                .per_steradian;
            let blocks = !flags.has(CUT_OUT | INTANGIBLE | GLAZED);
            (done, target, link.ray.after) =
                (density.gt(self.rules.sharpness) & density.is_finite(), point.position, at);
            goes_on = active & !done & !blocks;
        } else {
            for which in 0..self.lights.infinite_count() {
                done |= self
                    .lights
                    .infinite(which, (&Vantage::fixed(audit.from, link.ray.time), target), active)
                    .pdf
                    .per_steradian
                    .gt(self.rules.sharpness);
            }
        }
        *link = select(
            active & done,
            link.auditing(audit, target, F::Mask::splat(hit.is_none())),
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
        let (step, is_smooth) = (step(link, (at.t, facet, &pane)), pane.boundary.is_smooth());
        let (residual, (density, is_drawn)) =
            (step.residual(audit.direction), step.density(audit.direction));
        let (was_smooth, was_glint) = (!link.lobe.is_finite(), link.lobe.equals(0.0));
        // A glint misses its light by no more within the glass than outside it.
        let is_found =
            (is_smooth & was_smooth & (link.ray.direction - audit.direction).length().lt(SAME))
                | (is_smooth & was_glint & residual.dot(residual).lt((1.5 * RADIUS).squared()))
                | (!is_smooth & !was_smooth & !was_glint & is_drawn);
        let spread = select(is_smooth, step.spread, density / link.lobe);
        link.density = select(step.found, audit.density / spread, link.density);
        Linked::new(step.goes_on, (Shadow::zeroed(), step.found & is_found), pane.awaits)
    }
}
