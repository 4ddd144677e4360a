//! Connections to a light through a refractive boundary, a *window*.
//!
//! A path that scatters at `y`, refracts out at `s` and meets a small light is found only by luck. Newton's
//! method looks for `s` from `y`. Where it fails, and `y` follows a collision at `x` with nothing between,
//! the claimed strategies build the path from `x`. `docs/refraction.md` has the derivation.
//!
//! Invariant: a path belongs to at most one of the two, and shares its light with that one by the power
//! heuristic. Its ray says which it may belong to, and carries the density that stands for its own side.

mod audit;
#[cfg(feature = "claimed-connections")]
mod claims;
mod exit;
mod newton;
#[cfg(feature = "claimed-connections")]
mod placing;

use sheaf_kernel::closure::{Boundary, Bsdf, Closure, Part, Response, Site, Window};
use sheaf_kernel::interior::Crossing;
use sheaf_kernel::light::{LightSample, Vantage};
use sheaf_kernel::medium::Medium;
use sheaf_kernel::ray::{
    CONNECTED, Cursor, INDIRECT, LAUNCHED, NONE, RIVAL, Ray, SHADOW, SOLVED, STRAIGHT, SUNKEN,
};
use sheaf_kernel::shader::{CUT_OUT, Material, REGISTERS, await_nothing, awaited};
use sheaf_kernel::surface::{Facet, SHEER, SurfacePoint};
use sheaf_math::bytemuck::Zeroable;
use sheaf_math::{Lanes, Mask, Real, Rgb, SolidAnglePdf, Uint, Vec3, record, select};

pub use self::audit::Audit;
pub(crate) use self::exit::{Exit, as_refracted};
use crate::departure::Start;
use crate::direct::{Offer, mis_weight};
use crate::path::Purpose;
use crate::{Event, Integrator, Path, Shadow, Surroundings};

/// The bits of [`Rules::connections`](crate::Rules::connections).
pub mod strategy {
    /// Claim 1 of US patent 9,916,677: a vertex on the refracted ray of light.
    pub const INWARD: u32 = 1;
    /// Claim 8: that vertex, by the phase function.
    pub const OUTWARD: u32 = 2;
    /// Claim 15: that vertex, by moving the walk's own.
    pub const RELOCATION: u32 = 4;
    /// Newton's method.
    pub const NEWTON: u32 = 8;
    /// Those of the first three that this build has.
    pub const CLAIMED: u32 =
        if cfg!(feature = "claimed-connections") { INWARD | OUTWARD | RELOCATION } else { 0 };
}

/// A connection's rays stop where a scattered ray would stop or pass a surface.
const KIND: u32 = INDIRECT | SHADOW;
/// How well the claimed strategies find a path, beside a walk that could aim at the light.
const EFFICIENCY: f32 = 0.25;
/// The mean free paths between two collisions below which the walk is the better at finding the second.
const CLOSE: f32 = 0.125;
/// The density, per steradian, of a narrow lobe; and the width of facets that can have none.
const NARROW: f32 = 8.0;
const FROSTED: f32 = 0.3;
/// The share of shadow rays that are traced although glass is nearly sure to block them.
const HOPE: f32 = 1.0 / 16.0;

record! {
    /// A connection that is being made.
    pub struct Link<F> {
        /// Its next ray, with a unit direction.
        pub ray: Ray<F>,
        /// The caller's number for the path that it serves.
        pub number: F::Uint,
        /// What it is in.
        within: Surroundings<F>,
        cone_width: F,
        /// The collisions and the windows that it has added to the path.
        collisions: F::Uint,
        windows: F::Uint,
        /// What it has multiplied the light by.
        weight: Rgb<F>,
        /// For the solver, a point on the light or the direction to it. Else the way to the window from the last vertex.
        target: Vec3<F>,
        /// Unless it is zero, the light is infinitely far away.
        is_far: F::Uint,
        /// The density of its probe; then that of the light's sample, as it competes with the path's own ray.
        density: F,
        /// For the solver, the solid angle outside for each within. Before that is known it is zero or, once the ray has been drawn from
        /// about a rough window's root, the density of that.
        spread: F,
        /// The density of the window's lobe, on the way that is built or audited; infinite if it is smooth.
        lobe: F,
        noise: F::Uint,
    }
}

/// What became of links at the ends of their rays. They fail in lanes that are in neither mask, unless they wait.
pub struct Linked<F: Real> {
    /// The lanes that have another ray to trace in the same stage.
    pub goes_on: F::Mask,
    /// The lanes that have completed the stage.
    pub done: F::Mask,
    /// Where a stage finds the window, the shadow ray from there.
    pub shadow: Shadow<F>,
    /// Unless it is [`NONE`], a page without which the whole connection has to be started again.
    pub awaits: F::Uint,
}

impl<F: Real> Linked<F> {
    #[inline(always)]
    fn new(goes_on: F::Mask, (shadow, done): (Shadow<F>, F::Mask), awaits: F::Uint) -> Self {
        let is_ready = awaits.equals(NONE);
        Self { goes_on: goes_on & is_ready, done: done & is_ready, shadow, awaits }
    }
}

/// The [`RIVAL`] bits of a ray's kind for this `density`: its exponent, and four bits more.
#[inline(always)]
fn rival<F: Real>(density: F) -> F::Uint {
    density.min(1e38).to_bits().plus(1 << 18) << 1 & RIVAL
}

/// The density that such a kind holds.
#[inline(always)]
pub(crate) fn density_in<F: Real>(kind: F::Uint) -> F {
    F::from_bits((kind & RIVAL) >> 1).max(f32::MIN_POSITIVE)
}

/// The density of a light's `sample`, which is `own` unless the light has no size, once a window's `lobe` has blurred it.
#[inline(always)]
fn blurred<F: Real>(sample: &LightSample<F>, own: F, lobe: F) -> F {
    let [light, lobe] = [select(sample.exclusive, F::zero(), own.recip()), lobe.recip()];
    light.mul_add(light, lobe.squared()).sqrt().recip()
}

/// The lanes in which light passes a rough window by a lobe so narrow that luck is a poor way to find it.
#[inline(always)]
fn narrow<F: Real>(response: &Response<F>) -> F::Mask {
    response.specular.pdf.per_steradian.gt(NARROW) & response.diffuse.value.sum().equals(0.0)
}

/// The share that a connection takes of a light that it samples with the density `own`, where the path's
/// ray would have the density `other`.
#[inline(always)]
fn share<F: Real>(own: F, other: F) -> F {
    mis_weight(SolidAnglePdf::new(own), SolidAnglePdf::new(other))
}

/// The lanes in which a surface may be a window: it is whole, and blocks shadow rays.
#[inline(always)]
pub(crate) fn admits<F: Real>(
    facet: &Facet<F>,
    material: &Material<F>,
    crossing: &Crossing<F>,
) -> F::Mask {
    (facet.flags & (KIND | SHEER)).equals(KIND) & !material.flags.has(CUT_OUT) & !crossing.is_false
}

/// The lanes in which a boundary is one: it is not too rough, and leads to no denser medium.
#[inline(always)]
fn opens<F: Real>(boundary: &Boundary<F>) -> F::Mask {
    boundary.alpha.lt(FROSTED) & boundary.eta.le(1.0)
}

#[inline(always)]
fn are_alike<F: Real>(a: Vec3<F>, b: Vec3<F>) -> F::Mask {
    (a - b).dot(a - b).lt(1e-10)
}

/// A surface that a link has hit, seen from behind. Its program has been run.
struct Pane<'a, F: Real> {
    point: SurfacePoint<F>,
    closures: &'a [Closure],
    role: F::Uint,
    boundary: Boundary<F>,
    /// The lanes in which it is a window.
    is_open: F::Mask,
    beyond: Surroundings<F>,
    awaits: F::Uint,
}

impl Integrator<'_> {
    /// The lanes in which a path is behind a refractive boundary, as far as it knows.
    #[inline(always)]
    pub(crate) fn is_submerged<F: Real>(&self, path: &Path<F>) -> F::Mask {
        path.nest.is_inside() | path.eta_squared.gt(1.001)
    }

    /// The chance with which a shadow ray from a collision at `origin` is worth tracing. From within glass to a
    /// light outside it, one is blocked unless the glass is open.
    #[inline(always)]
    pub(crate) fn hope<F: Real>(
        &self,
        path: &Path<F>,
        origin: Vec3<F>,
        sample: &LightSample<F>,
    ) -> F {
        let [low, high] = self.rules.vessels;
        let (low, high) = (Vec3::<F>::splat(low.into()), Vec3::<F>::splat(high.into()));
        let is_within = (low - origin).max(origin - high).max_component().le(0.0);
        let is_beyond = sample.infinite
            | (low - sample.point.position)
                .max(sample.point.position - high)
                .max_component()
                .gt(0.0);
        select(self.is_submerged(path) & is_within & is_beyond, HOPE.into(), F::one())
    }

    /// The lanes in which Newton's method is tried from a path's next vertex.
    #[inline(always)]
    pub(crate) fn solves<F: Real>(&self, path: &Path<F>) -> F::Mask {
        self.is_submerged(path) & F::Mask::splat(self.rules.connections & strategy::NEWTON != 0)
    }

    /// What a ray that leaves a collision with this `density` adds to its kind.
    #[inline(always)]
    pub(crate) fn sharing<F: Real>(&self, path: &Path<F>, event: &Event<F>, density: F) -> F::Uint {
        let launches = self.is_submerged(path)
            & F::Mask::splat(self.rules.connections & !strategy::NEWTON != 0);
        let shared = select(self.solves(path), F::Uint::from(SOLVED), 0.into());
        let shared = select(
            path.ray.kind.has(LAUNCHED),
            shared | self.connected(event.medium, event.t, density),
            shared,
        );
        select(launches, shared | LAUNCHED, shared)
            | select(self.is_submerged(path), F::Uint::from(SUNKEN), 0.into())
    }

    /// The same, for one that the claimed strategies share, this `distance` after the collision before.
    #[inline(always)]
    fn connected<F: Real>(&self, medium: F::Uint, distance: F, density: F) -> F::Uint {
        let medium = Medium::<F>::gather_alike(self.media.media, medium);
        let closeness =
            (medium.tint.max_component() * medium.scale * distance / CLOSE).squared().min(1.0);
        rival(density / (closeness * EFFICIENCY)) | CONNECTED
    }

    /// A sample of the lights from a point, by the numbers that a path has for this `purpose`.
    #[inline(always)]
    fn sample_light<F: Real>(
        &self,
        path: &Path<F>,
        from: Vec3<F>,
        purpose: Purpose,
    ) -> LightSample<F> {
        let bits = path.sampler.bits(purpose.at::<F>(path.depth));
        self.sample_outlined(&Vantage::fixed(from, path.ray.time), bits)
    }

    /// The lanes in which a light's sample is worth connecting to.
    #[inline(always)]
    fn is_sharp<F: Real>(&self, sample: &LightSample<F>) -> F::Mask {
        sample.exclusive
            | (sample.valid & !sample.ember & sample.pdf.per_steradian.gt(self.rules.sharpness))
    }

    /// Runs the program of the facets that the `active` links have hit at the distance `t`.
    #[inline(always)]
    fn pane<F: Real>(
        &self,
        program: u32,
        link: &Link<F>,
        (t, facet): (F, &Facet<F>),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Pane<'_, F> {
        F::outlined(
            #[inline(always)]
            || {
                let (point, none) = (facet.point(), F::Mask::splat(false));
                let boundary = Boundary { normal: -point.normal, eta: F::one(), alpha: F::zero() };
                let shut = Pane {
                    point,
                    role: self.role_in::<F>(self.art.of_materials, facet.material),
                    closures: &[],
                    boundary,
                    is_open: none,
                    beyond: link.within,
                    awaits: NONE.into(),
                };
                if !self.shaders.refracts(program) {
                    return shut;
                }
                await_nothing(registers);
                let material = Material::<F>::gather(self.shaders.materials, facet.material);
                let (crossing, wo) = (
                    self.crossing(link.within.nest, (facet, &material), none),
                    -point.geometric_normal,
                );
                let closures = self.closures(
                    (program, &material),
                    (&point, link.cone_width + t),
                    (wo, crossing.outer_ior),
                    registers,
                );
                let boundary =
                    Boundary::of(closures, &Site::new(registers, self.tables, &point, wo))
                        .unwrap_or(boundary);
                let beyond = Surroundings {
                    nest: crossing.beyond,
                    media: self.media_beyond(link.within, crossing.beyond, &material, none).1,
                };
                let is_open = active & admits(facet, &material, &crossing) & opens(&boundary);
                Pane {
                    closures,
                    boundary,
                    is_open,
                    beyond,
                    awaits: select(active, awaited(registers), NONE.into()),
                    ..shut
                }
            },
        )
    }

    /// What a smooth pane does to the light that reaches a ray along `direction`, and the lanes in which that is
    /// what its boundary says. The registers have to be as its program left them.
    #[inline(always)]
    fn window<F: Real>(
        &self,
        pane: &Pane<F>,
        direction: Vec3<F>,
        registers: &[F; REGISTERS],
    ) -> (Window<F>, F::Mask) {
        let site = Site::new(registers, self.tables, &pane.point, -direction);
        let window = Part::first(pane.closures, &site).window(&site);
        let is_behind = pane.point.geometric_normal.dot(direction).gt(0.0)
            & pane.boundary.normal.dot(direction).lt(0.0);
        (
            window,
            pane.is_open
                & pane.boundary.is_smooth()
                & is_behind
                & are_alike(window.normal, pane.boundary.normal),
        )
    }

    /// What any pane passes to a ray along `direction` of light from `outer`, over the density of its lobe; that density;
    /// and the lanes in which a connection answers for the light. For a smooth one, the ray has to refract to `outer`.
    #[inline(always)]
    fn passage<F: Real>(
        &self,
        pane: &Pane<F>,
        [direction, outer]: [Vec3<F>; 2],
        registers: &[F; REGISTERS],
    ) -> (Rgb<F>, F, F::Mask) {
        let ((window, is_open), is_rough) =
            (self.window(pane, direction, registers), pane.is_open & !pane.boundary.is_smooth());
        if !is_rough.any() {
            return (window.passed, f32::INFINITY.into(), is_open);
        }
        F::outlined(
            #[inline(always)]
            || {
                let (site, plane) = (
                    Site::new(registers, self.tables, &pane.point, -direction),
                    pane.point.geometric_normal,
                );
                let response = Bsdf::new(pane.closures, &Part::first(pane.closures, &site), &site)
                    .evaluate(outer);
                let (lobe, crosses) = (
                    response.specular.pdf.per_steradian,
                    plane.dot(direction).min(plane.dot(outer)).gt(0.0),
                );
                (
                    select(is_rough, response.specular.value * lobe.recip(), window.passed),
                    select(is_rough, lobe, f32::INFINITY.into()),
                    is_open | (is_rough & crosses & narrow(&response)),
                )
            },
        )
    }

    /// The `active` lanes in which the solver, run `from` a vertex, is tried for a `sample` that is sharp at the window.
    #[inline(always)]
    fn is_tried<F: Real>(
        &self,
        sample: &LightSample<F>,
        from: (Vec3<F>, F),
        active: F::Mask,
    ) -> F::Mask {
        let density = self
            .lights
            .emitter_pdf(
                sample.light,
                &Vantage::fixed(from.0, from.1),
                &sample.point,
                active & sample.emitter,
            )
            .per_steradian;
        active
            & (!sample.emitter
                | density.gt(select(sample.exclusive, F::zero(), self.rules.sharpness.into())))
    }

    /// The shadow ray from a pane at `at` for an offer, whose worth is yet to be multiplied; and any page that is needed.
    #[inline(always)]
    fn look_out<F: Real>(
        &self,
        path: &Path<F>,
        (at, pane): (Cursor<F>, &Pane<F>),
        mut offer: Offer<F>,
        registers: &mut [F; REGISTERS],
    ) -> (Shadow<F>, F::Mask, F::Uint) {
        F::outlined(
            #[inline(always)]
            || {
                if self.lights.has_controls() {
                    offer.worth = offer.worth
                        * self.lights.control(offer.sample.light, offer.sample.direction)[2];
                }
                if self.is_directed() {
                    offer.worth = select(
                        pane.boundary.is_smooth(),
                        offer.worth,
                        offer.worth * self.masked(&offer.label, pane.point.position),
                    );
                }
                offer.label =
                    offer.label.through(select(pane.boundary.is_smooth(), 0.into(), pane.role));
                offer.kind = if self.rules.simplifies { STRAIGHT } else { 0 }.into();
                await_nothing(registers);
                let start = Start {
                    origin: pane.point.beside(pane.point.geometric_normal),
                    after: Cursor { t: F::zero(), ..at },
                    within: pane.beyond,
                };
                let (mut shadow, lit) = self.draft(path, start, &offer, registers);
                as_refracted(&mut shadow, pane.boundary.is_smooth());
                (shadow, lit, select(offer.valid, awaited(registers), NONE.into()))
            },
        )
    }

    /// Multiplies the weights of the `active` links by what is left of light along their rays, up to `t`.
    /// Returns any page that is needed for that.
    #[inline(always)]
    fn absorb<F: Real>(
        &self,
        link: &mut Link<F>,
        (path, t): (&Path<F>, F),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> F::Uint {
        let (ray, collisions) =
            (Ray { t_max: t, ..link.ray }, path.collisions().plus(link.collisions));
        let noise = sheaf_math::hash::combine(link.noise, ray.origin.sum().to_bits());
        let (left, awaits) =
            self.dim_at_once(&ray, (link.within.media, collisions), noise, active, registers);
        link.weight = select(
            active,
            link.weight * left * self.transmittance(link.within.nest, t)[0],
            link.weight,
        );
        awaits
    }

    /// The lanes in which a `path` has room for its own next vertex, and for all that a link adds.
    #[inline(always)]
    fn has_room<F: Real>(&self, path: &Path<F>, link: &Link<F>, is_in_medium: bool) -> F::Mask {
        let added = link.collisions.plus(link.windows).plus(u32::from(!is_in_medium));
        let last = Path {
            depth: path.depth.plus(added).minus(1),
            past: crate::path::past(path.collisions().plus(link.collisions), path.role()),
            ..*path
        };
        self.may_scatter(&last) & !F::Uint::from(self.rules.max_collisions).below(last.collisions())
    }
}

impl<F: Real> Link<F> {
    /// One that only stands for the path with this `number`.
    #[inline(always)]
    pub fn of(path: &Path<F>, number: F::Uint) -> Self {
        Self { ray: path.ray, ..Self::new(path, F::zero(), [path.ray.origin; 2], number) }
    }

    /// One that leaves a vertex at the distance `t` along a path's ray.
    #[inline(always)]
    fn new(path: &Path<F>, t: F, [origin, direction]: [Vec3<F>; 2], number: F::Uint) -> Self {
        Self {
            ray: Ray { time: path.ray.time, ..Ray::new(origin, direction, KIND) },
            number,
            within: Surroundings { nest: path.nest, media: path.media },
            cone_width: path.cone_spread.mul_add(t, path.cone_width),
            windows: 1.into(),
            weight: Rgb::all(1.0),
            noise: path.sampler.hash(Purpose::Attempt.at::<F>(path.depth)),
            ..Self::zeroed()
        }
    }
}

/// The direction within a boundary in which to go, so as to leave it along `outer`; and the solid angle
/// outside over that within.
#[inline(always)]
fn refract_in<F: Real>(outer: Vec3<F>, inward_normal: Vec3<F>, eta: F) -> (Vec3<F>, F) {
    use sheaf_kernel::closure::fresnel::{dielectric, refract};
    let (normal, ior) = (-inward_normal, eta.recip());
    let split = dielectric(outer.dot(normal), ior);
    (-refract(outer, normal, ior, split), ior.squared() * split.cosine / outer.dot(normal))
}

/// The angle by which the facets of a `boundary` spread the direction `inner`, which refracts to `outer`.
#[inline(always)]
fn blur<F: Real>(boundary: &Boundary<F>, inner: Vec3<F>, outer: Vec3<F>) -> F {
    // That is the difference across the plane of incidence. Within it, it is up to a third more.
    outer.mul_add(-boundary.eta, inner).length() * boundary.alpha * 1.15
}

/// The first of two pages that is not [`NONE`].
#[inline(always)]
fn either<F: Real>(first: F::Uint, second: F::Uint) -> F::Uint {
    select(first.equals(NONE), second, first)
}
