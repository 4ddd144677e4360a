//! A path's life: it starts at the camera, and is shaded at each hit until it ends.

use sheaf_kernel::closure::{Bsdf, Closure, Part, Scatter, Site};
use sheaf_kernel::interior::{Nest, SHADOWLESS};
use sheaf_kernel::ray::{CAMERA, Cursor, DIFFUSE, GLANCE, INDIRECT, NONE, Ray, SHADOW, STRAIGHT};
use sheaf_kernel::shader::given::{OUTER_INDEX, VIEW};
use sheaf_kernel::shader::{CAUSTIC, CUT_OUT, GLAZED, Material, REGISTERS, await_nothing, awaited};
use sheaf_kernel::surface::{Facet, SMOOTH, SurfacePoint};
use sheaf_math::bytemuck::Zeroable;
use sheaf_math::hash::{combine, mix, unit_float};
use sheaf_math::sampler::Sampler;
use sheaf_math::{Lanes, Mask, Real, Rgb, SolidAnglePdf, Uint, Vec2, Vec3, select};

use crate::departure::{Departure, Start};
use crate::meeting::Meeting;
use crate::path::Purpose;
use crate::simplify::{Gleam, straightened, widens};
use crate::surroundings::{change, changed};
use crate::{Audit, Dive, Integrator, Path, Seed, Shadow, Surroundings, class};
use crate::{Photon, photons, refraction};

/// Textures are filtered over this much of a ray's cone. The samples of a pixel, or of a lobe,
/// already average over the rest, and filtering by the whole would blur twice.
const SHARPNESS: f32 = 0.25;

/// What became of paths at their hits.
pub struct Shaded<F: Real> {
    /// Light for the pixel, in the lanes of `emits`.
    pub emitted: Rgb<F>,
    /// The lanes that found light.
    pub emits: F::Mask,
    /// The lanes in which a camera ray stopped, so that the path's throughput adds to alpha. Media
    /// dim that, so with them alpha is [counted otherwise](Integrator::uncovered).
    pub covers: F::Mask,
    /// A shadow ray, in the lanes of `casts`.
    pub shadow: Shadow<F>,
    /// The lanes that sampled a light.
    pub casts: F::Mask,
    /// The lanes whose samples are [tallied](Shadow::tally), whether or not they cast anything.
    pub tries: F::Mask,
    /// The path's next segment, in the lanes of `continues`.
    pub next: Path<F>,
    /// The lanes whose paths go on.
    pub continues: F::Mask,
    /// The lanes that also send a [glance](Integrator::glance) past a surface that casts no shadow.
    pub glances: F::Mask,
    /// The media that a glance goes on in.
    pub media_of_glance: Nest<F>,
    /// The lanes that [solve](Integrator::aim_from_surface) for a way out to a light.
    pub solves: F::Mask,
    /// Unless it is [`NONE`], a page of texels that the hit has to wait for. No mask has that lane.
    pub awaits: F::Uint,
}

/// What few hits give. It is large, so it stays in one place: shading only fills it, and the caller empties it.
pub struct Asides<F: Real> {
    /// The paths that go on under the surface, and not as [`Shaded::next`].
    pub dive: Option<Dive<F>>,
    /// What an [audit](Integrator::audit) needs, and the lanes of [`Shaded::continues`] that need one first.
    pub audit: Option<(Audit<F>, F::Mask)>,
    /// The same for shadow rays, which wait as paths until they are [released](Integrator::release).
    pub held: Option<(Path<F>, Audit<F>, F::Mask)>,
    /// Photons, and the lanes in which they have landed.
    pub photon: Option<(Photon<F>, F::Mask)>,
}

impl<F: Real> Default for Asides<F> {
    #[inline(always)]
    fn default() -> Self {
        Self { dive: None, audit: None, held: None, photon: None }
    }
}

impl Integrator<'_> {
    /// Starts paths at the camera.
    #[inline(always)]
    pub fn start<F: Real>(&self, seed: &Seed<F>) -> Path<F> {
        let [x, y] = seed.pixel;
        // Each half-buffer has a sequence of its own, so that their difference measures the error.
        let half = combine(F::Uint::from(mix(self.rules.seed)), seed.sample & 1);
        let sampler = Sampler { sequence: combine(half, y << 16 | x), index: seed.sample >> 1 };
        let depth = F::Uint::from(0);
        let filter = sampler.point(Purpose::Filter.at::<F>(depth));
        let lens = match self.camera.has_lens() {
            true => sampler.point(Purpose::Lens.at::<F>(depth)),
            false => Vec2::all(0.5),
        };
        let ray = self.camera.generate(Vec2::new(F::from_int(x), F::from_int(y)), filter, lens);
        let time = match self.rules.moves {
            true => sampler.point(Purpose::Time.at::<F>(depth)).x,
            false => F::zero(),
        };
        let ray = self.camera.moved(ray, time);
        let endless = Ray::new(ray.origin, ray.direction, CAMERA);
        let after = Cursor { t: ray.range[0], ..endless.after };
        Path {
            ray: Ray { time, after, t_max: ray.range[1], ..endless },
            nest: Nest::splat(self.around_camera.nest),
            media: Nest::splat(self.around_camera.media),
            crossed: 0.into(),
            collisions: 0.into(),
            flown: ray.range[0],
            optical_depth: F::zero(),
            throughput: Rgb::all(ray.weight),
            pdf: SolidAnglePdf::new(f32::INFINITY),
            sampler,
            slot: seed.slot,
            depth,
            class: class::LIGHT_SOURCE.into(),
            eta_squared: F::one(),
            cone_width: self.camera.width.into(),
            cone_spread: self.camera.spread.into(),
        }
    }

    /// Shades the `active` paths, which hit `facet` at `at`, and whose materials share `program`.
    /// Either all or none of them have light that `emerges` there.
    #[inline(always)]
    pub fn shade<F: Real>(
        &self,
        (program, emerges): (u32, bool),
        path: &Path<F>,
        (at, facet): (Cursor<F>, &Facet<F>),
        active: F::Mask,
        (registers, asides): (&mut [F; REGISTERS], &mut Asides<F>),
    ) -> Shaded<F> {
        await_nothing(registers);
        let (point, wo) = (facet.point(), -path.ray.direction);
        let front = point.geometric_normal.dot(path.ray.direction).lt(0.0);
        let material = Material::<F>::gather(self.shaders.materials, facet.material);
        let crossing = self.crossing(path.nest, (facet, &material), front);

        let arrives = F::Mask::splat(!emerges);
        let mut slips = active & arrives & material.flags.has(CUT_OUT);
        if slips.any() {
            let address = path.sampler.hash(Purpose::CutOut.at::<F>(path.depth));
            // A quadric is one primitive that a ray can cross twice, once from each side.
            let address = select(front, address, address.plus(1));
            let chance: F = unit_float(combine(combine(address, at.instance), at.primitive));
            slips &= chance.ge(self.shaders.opacity(&material, &point, slips, registers));
        }
        let meeting =
            Meeting::new(path, (facet, &material), crossing.is_false & arrives, active & !slips);

        let (mut throughput, mut worth) = (path.throughput, path.throughput);
        if (active & path.nest.is_inside()).any() {
            let [left, direct] = self.transmittance(path.nest, at.t - path.ray.after.t);
            (throughput, worth) =
                (throughput * left, worth * select(path.ray.kind.has(SHADOW), direct, left));
        }
        let emitter = (&point, &material, facet.light);
        let (mut emitted, mut emits) =
            self.emitted((path, worth), emitter, meeting.collects & arrives, registers);

        let cone_width = path.cone_spread.mul_add(at.t, path.cone_width);
        let closures = self.closures(
            (program, &material),
            (&point, cone_width),
            (wo, crossing.outer_ior),
            registers,
        );
        let mut site = Site::new(registers, self.tables, &point, wo);
        let near = Surroundings { nest: path.nest, media: self.media_before(path, &point, at.t) };
        let far = Surroundings {
            nest: crossing.beyond,
            media: self.media_beyond(near, crossing.beyond, &material, front).1,
        };
        let mut departure = Departure::new(&point, at, wo, [near, far]);
        if self.rules.rounds_meshes && facet.flags.has(SMOOTH).any() {
            departure.round(facet);
            site.horizon = departure.horizon;
        }
        if self.rules.simplifies {
            self.simplify(path, (&material, closures), &mut site);
        }
        let first =
            if emerges { Part::emerging(closures, &site) } else { Part::first(closures, &site) };
        let closures = if emerges { &[] } else { closures };
        let (bsdf, is_marked) =
            (Bsdf::new(closures, &first, &site), arrives & material.flags.has(CAUSTIC));
        let choices = path.sampler.point(Purpose::LobeAndRoulette.at::<F>(path.depth));
        let u = path.sampler.point(Purpose::Direction.at::<F>(path.depth));
        let mut scatter = bsdf.sample(choices.x, u);
        let mut scatters = meeting.stops & !path.ray.kind.has(GLANCE) & self.may_scatter(path);
        let (mut lit, dives) =
            (scatters & bsdf.wants_light(), scatters & scatter.valid & scatter.dives);

        let mut kind = F::Uint::from(0);
        if self.rules.gathers {
            kind = photons::gathered(path, &scatter, is_marked);
            if lit.any() {
                let caustic = F::outlined(
                    #[inline(always)]
                    || self.gather((path, throughput), (&point, &bsdf), is_marked, lit),
                );
                (emitted, emits) = (
                    select(emits, emitted + caustic, caustic),
                    emits | caustic.abs().sum().gt(0.0),
                );
            }
        }
        let (mut goes_straight, mut gleam) = (F::Mask::splat(false), None);
        if self.rules.simplifies {
            let is_mirrored =
                meeting.stops & site.straight & scatter.valid & scatter.delta & !scatter.dives;
            goes_straight = is_mirrored & departure.up.dot(scatter.direction).lt(0.0);
            let gleams = is_mirrored & scatters & !goes_straight;
            if gleams.any() {
                gleam = Some(F::outlined(
                    #[inline(always)]
                    || Gleam::new(path, (&mut scatter, departure.up), u, gleams),
                ));
                lit |= gleams;
            }
            let is_straight = (scatter.delta & path.ray.kind.has(STRAIGHT))
                | (!scatter.delta & widens(scatter.pdf));
            kind = kind | self.simplified(path, is_straight, !scatter.delta);
        }
        if dives.any() {
            let entry = Path {
                throughput: throughput * scatter.weight,
                cone_width,
                nest: near.nest,
                media: near.media,
                ..*path
            };
            asides.dive = Some(F::outlined(
                #[inline(always)]
                || self.dive(&entry, (at, &point, front), &bsdf.subsurface(choices.x), dives),
            ));
        }
        let vantage = self.vantage((path, closures), &departure, first.normal(), lit);
        let mut next = Path { cone_width, ..advance((path, throughput), &departure, &scatter) };
        (next.ray.kind, next.class) =
            (next.ray.kind | kind, class::with::<F>(next.class, vantage.outlook));
        if self.rules.throws {
            scatters =
                meeting.stops & is_marked & !scatter.diffuse & path.depth.below(photons::BOUNCES);
            let lands = meeting.stops
                & !path.depth.equals(0)
                & (bsdf.wants_light() | !material.flags.has(GLAZED | CAUSTIC));
            F::outlined(
                #[inline(always)]
                || {
                    asides.photon = Some((Self::land((path, throughput), &point), lands));
                    self.bounce(
                        (path, &mut next),
                        &scatter,
                        [point.geometric_normal, first.normal()],
                    );
                },
            );
        }
        let mut exit = None;
        if self.rules.connections != 0 {
            exit = Some(F::outlined(
                #[inline(always)]
                || {
                    let open = !front & refraction::admits(facet, &material, &crossing);
                    let exit = self.leave(
                        (path, &mut next),
                        (closures, &first, &site, &bsdf),
                        (&point, &scatter),
                        [scatters & !goes_straight, open],
                    );
                    asides.audit = exit.audits.any().then_some((Audit::of(path), exit.audits));
                    exit
                },
            ));
        }
        let contest = exit.as_ref().filter(|exit| (exit.glints | exit.frosted).any());
        let (mut shadow, mut casts, mut tries) = (Shadow::zeroed(), lit, F::Mask::splat(false));
        if lit.any() || contest.is_some() {
            let mut offer =
                self.offer((path, throughput), &vantage, (&bsdf, gleam.as_ref()), [lit, is_marked]);
            let (ordinary, mut contested) = (offer.valid, None);
            if let Some(exit) = contest {
                contested = Some(F::outlined(
                    #[inline(always)]
                    || self.contend((&next, exit), (&point, &bsdf), &mut offer),
                ));
            }
            (shadow, casts) =
                self.accept(path, departure.start(offer.sample.direction), &offer, registers);
            if self.rules.learns {
                tries = self.tally(path, (&vantage, &offer.sample), &mut shadow, lit);
            }
            if let Some((lanes, lobe)) = contested {
                refraction::as_refracted(&mut shadow, !ordinary);
                if (lanes & casts).any() {
                    let held = F::outlined(
                        #[inline(always)]
                        || self.hold(path, (&shadow, &offer), lobe),
                    );
                    asides.held = Some((held, Audit::of(path), lanes & casts));
                    casts &= !lanes;
                }
            }
        }

        let survival = survival(&next);
        next.throughput = next.throughput * survival.recip();
        let survives = scatters & scatter.valid & !scatter.dives & choices.y.lt(survival);
        let passes = (active & !meeting.stops) | goes_straight;
        if passes.any() {
            F::outlined(
                #[inline(always)]
                || {
                    let nest = select(
                        meeting.crosses | goes_straight | (slips & !front),
                        crossing.beyond,
                        path.nest,
                    );
                    let before = Surroundings { media: path.media, ..near };
                    let (crossed, media) = self.media_beyond(before, nest, &material, front);
                    let onward = Path {
                        crossed,
                        throughput,
                        ..meeting.onward(path, at, Surroundings { nest, media })
                    };
                    next = select(
                        passes,
                        select(goes_straight, straightened(&onward, &scatter, front), onward),
                        next,
                    );
                },
            );
        }
        let mut media_of_glance = path.media;
        if meeting.glances.any() {
            media_of_glance = changed(path.media, change(path.media, &material, front));
        }
        let awaits = select(active, awaited(registers), NONE.into());
        let done = awaits.equals(NONE);
        if let Some(dive) = &mut asides.dive {
            (dive.walks, dive.probes) = (dive.walks & done, dive.probes & done);
        }
        if let Some((_, lanes)) = &mut asides.audit {
            *lanes &= done & survives;
        }
        if let Some((.., lanes)) = &mut asides.held {
            *lanes &= done;
        }
        if let Some((_, lanes)) = &mut asides.photon {
            *lanes &= done;
        }
        Shaded {
            emitted,
            emits: done & emits,

            solves: exit.map_or(F::Mask::splat(false), |exit| done & exit.solves),

            covers: done
                & arrives
                & meeting.stops
                & path.depth.equals(0)
                & F::Mask::splat(!self.has_media()),
            media_of_glance,
            shadow,
            casts: done & casts,
            tries: done & tries,
            next,
            continues: done & (survives | passes),
            glances: done & meeting.glances,
            awaits,
        }
    }

    /// Runs a surface's program for a ray whose cone has this width, and that comes from `wo` in a
    /// space with the index `outer_ior`.
    #[inline(always)]
    pub(crate) fn closures<F: Real>(
        &self,
        (program, material): (u32, &Material<F>),
        (point, cone_width): (&SurfacePoint<F>, F),
        (wo, outer_ior): (Vec3<F>, F),
        registers: &mut [F; REGISTERS],
    ) -> &[Closure] {
        let width =
            if self.rules.ray_cones { cone_width } else { self.camera.footprint(point.position) };
        registers[VIEW..VIEW + 3].copy_from_slice(&wo.to_array());
        registers[OUTER_INDEX] = outer_ior;
        self.shaders.surface(program, material, point, width * SHARPNESS, registers)
    }

    /// Whether a path has room for another event.
    #[inline(always)]
    pub(crate) fn may_scatter<F: Real>(&self, path: &Path<F>) -> F::Mask {
        self.events(path).below(self.rules.max_depth)
    }

    /// Those of a path's events that count towards its limit.
    #[inline(always)]
    pub(crate) fn events<F: Real>(&self, path: &Path<F>) -> F::Uint {
        if self.rules.counts_collisions { path.depth } else { path.depth.minus(path.collisions) }
    }

    /// The ray that a `path` sends on from the hit `at` into `media`, only to find the light that a shadow ray would.
    pub fn glance(&self, path: &Path, at: Cursor, media: Nest) -> Path {
        let throughput =
            path.throughput * self.transmittance(path.nest, at.t - path.ray.after.t)[1];
        Path {
            ray: Ray { after: at, kind: path.ray.kind | GLANCE, ..path.ray },
            throughput,
            media,
            flown: at.t,
            ..*path
        }
    }

    /// What is left of light after this `distance` within `nest`, and what is left of light that
    /// shadow rays also look for.
    #[inline(always)]
    pub(crate) fn transmittance<F: Real>(&self, nest: Nest<F>, distance: F) -> [Rgb<F>; 2] {
        F::outlined(
            #[inline(always)]
            || {
                let (number, interior) = nest.filling(self.shaders.interiors);
                let left = interior.transmittance(distance);
                [left, select(number.has(SHADOWLESS), Rgb::all(1.0), left)]
            },
        )
    }
}

/// The path after a scattering event that it reaches with this `throughput`, before roulette.
#[inline(always)]
fn advance<F: Real>(
    (path, throughput): (&Path<F>, Rgb<F>),
    departure: &Departure<F>,
    scatter: &Scatter<F>,
) -> Path<F> {
    let pdf = select(scatter.delta, SolidAnglePdf::new(f32::INFINITY), scatter.pdf);
    let Start { origin, after, within } = departure.start(scatter.direction);
    // Where it shares direct light with a shadow ray, it must meet the same blockers.
    let kind = select(scatter.delta, F::Uint::from(INDIRECT), (INDIRECT | SHADOW).into());
    let kind = select(scatter.diffuse, kind | DIFFUSE, kind);
    Path {
        ray: Ray {
            time: path.ray.time,
            after,
            kind,
            ..Ray::new(origin, scatter.direction, INDIRECT)
        },
        nest: within.nest,
        media: within.media,
        crossed: 0.into(),
        flown: F::zero(),
        optical_depth: F::zero(),
        throughput: throughput * scatter.weight,
        pdf,
        depth: path.depth.plus(1),
        class: class::after::<F>(path.class, scatter.diffuse),
        eta_squared: path.eta_squared * scatter.eta.squared(),
        cone_spread: path.cone_spread.max(lobe_width(pdf)),
        ..*path
    }
}

/// The spread of the cone of a ray that was sampled with this density.
#[inline(always)]
pub(crate) fn lobe_width<F: Real>(pdf: SolidAnglePdf<F>) -> F {
    // A sample stands for one over its density in solid angle (Nguyen 2007, chapter 20). A lobe has
    // no edges to keep sharp, as a pixel has, so its filter can be twice as wide.
    F::from(2.0) / pdf.per_steradian.max(1.0).sqrt()
}

/// The chance that a path survives roulette. A path is spared until it is worth less than this
/// much of a camera ray, and survivors return to that worth.
#[inline(always)]
pub(crate) fn survival<F: Real>(path: &Path<F>) -> F {
    survival_of(path.throughput.abs().max_component() * path.eta_squared)
}

/// The same, for one that is worth this much.
#[inline(always)]
pub(crate) fn survival_of<F: Real>(worth: F) -> F {
    const WORTH: f32 = 0.25;
    (worth * (1.0 / WORTH)).min(1.0)
}
