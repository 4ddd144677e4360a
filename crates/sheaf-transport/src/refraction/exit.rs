//! What a path's own ray, and its light sample, share with connections as they leave through a window.
//!
//! At a smooth window only the ray can find a light. At a rough one the light sample can too, and a
//! connection competes with both where the window's lobe is [narrow](super::narrow).
//!
//! Invariant: a light of no size is given a small one here, so that what no connection finds of it is not lost.

use core::f32::consts::TAU;

use sheaf_kernel::closure::{Boundary, Bsdf, Closure, Part, Scatter, Site};
use sheaf_kernel::ray::{
    CONNECTED, GLANCE, INDIRECT, REFRACTED, RIVAL, Ray, SHADOW, SOLVED, STRAIGHT, SUNKEN,
};
use sheaf_kernel::surface::SurfacePoint;
use sheaf_math::bytemuck::Zeroable;
use sheaf_math::{Mask, Real, Rgb, SolidAnglePdf, Uint, select};

use super::{Audit, are_alike, blurred, density_in, narrow, opens, share};
use crate::direct::Offer;
use crate::{Integrator, Path, Shadow, Surroundings, class};

/// The angle, in radians, within which a refracted ray finds a light of no size.
pub(super) const RADIUS: f32 = 1.0 / 64.0;

/// What hits have to do with connections.
pub(crate) struct Exit<F: Real> {
    /// The lanes that [solve](Integrator::aim_from_surface) for a way out to a light.
    pub solves: F::Mask,
    /// The lanes whose next rays need an [audit](Integrator::audit).
    pub audits: F::Mask,
    /// The lanes whose next rays may find a light of no size.
    pub glints: F::Mask,
    /// The lanes at a rough window.
    pub frosted: F::Mask,
}

impl<F: Real> Audit<F> {
    /// That of a path which is at a window.
    #[inline(always)]
    pub(crate) fn of(path: &Path<F>) -> Self {
        let within = Surroundings { nest: path.nest, media: path.media };
        Self {
            from: path.ray.origin,
            direction: path.ray.direction,
            density: path.pdf.per_steradian,
            within,
        }
    }
}

impl Integrator<'_> {
    /// Marks the `next` rays of the paths that `scatter` with what they share. In the `open` lanes the surface
    /// [may be](super::admits) a window, and is seen from behind.
    #[inline(always)]
    pub(crate) fn leave<F: Real>(
        &self,
        (path, next): (&Path<F>, &mut Path<F>),
        (closures, part, site, bsdf): (&[Closure], &Part<F>, &Site<F>, &Bsdf<F>),
        (point, scatter): (&SurfacePoint<F>, &Scatter<F>),
        [scatters, open]: [F::Mask; 2],
    ) -> Exit<F> {
        let (kind, none, plane) = (path.ray.kind, F::Mask::splat(false), point.geometric_normal);
        let goes_on = scatters & scatter.valid & !scatter.dives;
        let crosses = (plane.dot(scatter.direction) * plane.dot(path.ray.direction)).gt(0.0);
        // Unless the render is a reference, light on the surfaces under glass is left to simplification or to photons.
        let (serves, simplifies) = (
            F::Mask::splat(!self.rules.simplifies && !self.rules.gathers),
            F::Mask::splat(self.rules.simplifies),
        );
        let is_sunken = (scatter.delta & kind.has(SUNKEN))
            | (!scatter.delta & serves & self.is_submerged(next));
        let onward = select(simplifies & crosses, F::Uint::from(STRAIGHT), SUNKEN.into());
        next.ray.kind = select(is_sunken, next.ray.kind | onward, next.ray.kind);
        let glints =
            goes_on & scatter.delta & crosses & is_sunken & F::Mask::splat(self.lights.has_points);
        let mut exit = Exit { solves: none, audits: none, glints, frosted: none };
        if !closures.iter().any(Closure::refracts) {
            exit.solves = scatters & serves & bsdf.wants_light() & self.solves(path);
            next.ray.kind = select(
                exit.solves & !scatter.delta & !crosses,
                next.ray.kind | SOLVED,
                next.ray.kind,
            );
            return exit;
        }
        let shares = scatters & open & kind.has(CONNECTED | SOLVED);
        let Some(boundary) = (if shares.any() { Boundary::of(closures, site) } else { None })
        else {
            return exit;
        };
        let (shares, window) = (shares & opens(&boundary), part.window(site));
        let is_smooth = shares
            & boundary.is_smooth()
            & goes_on
            & scatter.delta
            & are_alike(window.normal, boundary.normal);
        let mut leaves = is_smooth & crosses;
        exit.frosted = shares & !boundary.is_smooth();
        if exit.frosted.any() {
            leaves |= exit.frosted
                & goes_on
                & crosses
                & narrow(&bsdf.evaluate(scatter.direction))
                & !scatter.diffuse;
        }
        let is_connected = kind.has(CONNECTED);
        let reflects = is_smooth & window.is_pure & !crosses;
        next.ray.kind = select(
            is_connected & reflects,
            next.ray.kind | kind & (RIVAL | CONNECTED),
            next.ray.kind,
        );
        next.ray.kind =
            select(is_connected & leaves, next.ray.kind | kind & RIVAL | REFRACTED, next.ray.kind);
        exit.glints &= !(is_connected & leaves);
        exit.audits = leaves & kind.has(SOLVED);
        exit
    }

    /// Adds an exit's glints to an `offer`. Returns the lanes in which a connection may have a share of that,
    /// and the density of the window's lobe there, which is zero for a glint.
    #[inline(always)]
    pub(crate) fn contend<F: Real>(
        &self,
        (next, exit): (&Path<F>, &Exit<F>),
        (point, bsdf): (&SurfacePoint<F>, &Bsdf<F>),
        offer: &mut Offer<F>,
    ) -> (F::Mask, F) {
        let (sample, plane) = (&offer.sample, point.geometric_normal);
        let (mut contested, mut lobe) = (F::Mask::splat(false), F::zero());
        if exit.frosted.any() {
            let response = bsdf.evaluate(sample.direction);
            contested = exit.frosted
                & offer.valid
                & plane.dot(sample.direction).gt(0.0)
                & narrow(&response)
                & self.is_sharp(sample);
            lobe = select(contested, response.specular.pdf.per_steradian, lobe);
        }
        let glints = exit.glints
            & !offer.valid
            & sample.valid
            & sample.exclusive
            & (sample.direction - next.ray.direction).length().lt(RADIUS)
            & (plane.dot(sample.direction) * plane.dot(next.ray.direction)).gt(0.0)
            & class::is_among::<F>(next.class, self.rules.classes);
        if glints.any() {
            let mut worth = next.throughput
                * (sample.pdf.per_steradian * (TAU * RADIUS * RADIUS / 2.0)).recip();
            if self.lights.has_controls() {
                worth = worth * self.lights.control(sample.light, sample.direction)[2];
            }
            if self.is_directed() {
                let label = offer.label.sorted([next.class; 2], Rgb::all(0.0));
                (worth, offer.label) = (
                    worth
                        * self.masked(&label, self.lit_point(next))
                        * self.received(&label, next.role(), next.class),
                    select(glints, label, offer.label),
                );
            }
            (offer.worth, offer.valid) = (select(glints, worth, offer.worth), offer.valid | glints);
        }
        (contested | (glints & exit.audits), lobe)
    }

    /// A `shadow` ray for a contested offer, as a path that can be [audited](Self::audit) and then
    /// [released](Self::release). It is a [`GLANCE`], whose density is that of the window's `lobe`, and whose
    /// cone's spread is the density of the light as that lobe blurs it. Its outlook holds its label.
    #[inline(always)]
    pub(crate) fn hold<F: Real>(
        &self,
        path: &Path<F>,
        (shadow, offer): (&Shadow<F>, &Offer<F>),
        lobe: F,
    ) -> Path<F> {
        let (kind, sample) = (path.ray.kind, &offer.sample);
        let claimed = select(kind.has(CONNECTED), kind & RIVAL | REFRACTED, 0.into());
        let solved = select(
            self.is_tried(sample, (path.ray.origin, path.ray.time), F::Mask::splat(true)),
            kind & SOLVED,
            0.into(),
        );
        Path {
            ray: Ray { kind: shadow.ray.kind | GLANCE | claimed | solved, ..shadow.ray },
            throughput: shadow.weight,
            pdf: SolidAnglePdf::new(lobe),
            class: class::with::<F>(path.class & 7, shadow.label.word()),
            nest: shadow.nest,
            media: shadow.media,
            cone_spread: blurred(
                sample,
                sample.pdf.per_steradian,
                select(lobe.gt(0.0), lobe, f32::INFINITY.into()),
            ),
            ..*path
        }
    }

    /// The shadow ray that an audited path stands for, unless it is a real one.
    pub fn release(&self, held: &Path) -> Option<Shadow> {
        let kind = held.ray.kind;
        kind.has(GLANCE).then(|| {
            let left = if kind.has(REFRACTED) {
                share(density_in::<f32>(kind), held.cone_spread)
            } else {
                1.0
            };
            let ray = Ray { kind: kind & !(GLANCE | SOLVED | REFRACTED | RIVAL), ..held.ray };
            self.finish(
                held,
                Shadow {
                    ray,
                    weight: held.throughput * left,
                    slot: held.slot,
                    label: crate::Label::from_word(class::outlook::<f32>(held.class)),
                    tally: sheaf_kernel::ray::NONE,
                    nest: held.nest,
                    media: held.media,
                    ..Shadow::zeroed()
                },
                true,
            )
            .0
        })
    }
}

/// A `shadow` ray that, in these lanes, stands for a refracted ray, and so is blocked by what blocks those.
#[inline(always)]
pub(crate) fn as_refracted<F: Real>(shadow: &mut Shadow<F>, lanes: F::Mask) {
    shadow.ray.kind = select(lanes, shadow.ray.kind & !SHADOW | INDIRECT, shadow.ray.kind);
}
