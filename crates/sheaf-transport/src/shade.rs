//! What happens to a path at a surface.
//!
//! Invariant: a lane that awaits a page is in no mask, so nothing has come of its hit.

use sheaf_kernel::closure::{Bsdf, Closure, Part, Scatter, Site};
use sheaf_kernel::interior::{Crossing, Nest};
use sheaf_kernel::light::Vantage;
use sheaf_kernel::ray::{Cursor, DIFFUSE, GLANCE, INDIRECT, NONE, Ray, SHADOW};
use sheaf_kernel::shader::{
    CAUSTIC, CUT_OUT, GLAZED, Material, REGISTERS, SKIN, SNOW, await_nothing, awaited,
};
use sheaf_kernel::surface::{Facet, SMOOTH, SurfacePoint, TUBE};
use sheaf_math::bytemuck::Zeroable;
use sheaf_math::hash::{combine, unit_float};
use sheaf_math::{Lanes, Mask, Real, Rgb, SolidAnglePdf, Uint, select};

use crate::departure::{Departure, Start};
use crate::features::{self, Feature, is_unsettled, settled};
use crate::guide::promised;
use crate::meeting::Meeting;
use crate::path::Purpose;
use crate::refraction::{self, Exit};
use crate::simplify::{Gleam, straightened};
use crate::stages::{lobe_width, survival_of, worth_of};
use crate::surroundings::{change, changed};
use crate::{
    Audit, Dive, Integrator, Label, Lesson, Path, Photon, Shadow, Surroundings, class, hair,
    photons,
};

/// What became of paths at their hits.
pub struct Shaded<F: Real> {
    /// Light for the pixel, in the lanes of `emits`.
    pub emitted: Rgb<F>,
    /// Its label.
    pub label: Label<F>,
    /// The lanes that found light.
    pub emits: F::Mask,
    /// The lanes in which a camera ray stopped.
    pub covers: F::Mask,
    /// What that adds to alpha. Media dim a ray, so with them alpha is [counted otherwise](Integrator::uncovered).
    pub alpha: F,
    /// The lanes that cast a [shadow ray](Records::shadow).
    pub casts: F::Mask,
    /// The lanes whose samples are [tallied](Shadow::tally), whether or not they cast anything.
    pub tries: F::Mask,
    /// The lanes whose paths [go on](Records::next).
    pub continues: F::Mask,
    /// The lanes that also send a [glance](Integrator::glance) past a surface that casts no shadow.
    pub glances: F::Mask,
    /// The media that a glance goes on in.
    pub media_of_glance: Nest<F>,
    /// The lanes that [solve](Integrator::aim_from_surface) for a way out to a light.
    pub solves: F::Mask,
    /// Unless it is [`NONE`], a page of texels that the hit has to wait for.
    pub awaits: F::Uint,
}

/// The records that hits give. They are large, so they stay in one place, which shading fills.
pub struct Records<F: Real> {
    /// The paths' next segments.
    pub next: Path<F>,
    /// Their shadow rays.
    pub shadow: Shadow<F>,
    /// The paths that go on under the surface instead.
    pub dive: Option<Dive<F>>,
    /// What an [audit](Integrator::audit) needs, and the lanes of [`Shaded::continues`] that need one first.
    pub audit: Option<(Audit<F>, F::Mask)>,
    /// The same for shadow rays, which wait as paths until they are [released](Integrator::release).
    pub held: Option<(Path<F>, Audit<F>, F::Mask)>,
    /// The light of the photons that they have gathered, and the lanes that have any.
    pub caustic: Option<(Rgb<F>, Label<F>, F::Mask)>,
    /// What they add to the features, and the lanes that add anything.
    pub feature: Option<(Feature<F>, F::Mask)>,
    /// What the guide can learn from them, and the lanes that have scattered.
    pub lesson: Option<(Lesson<F>, F::Mask)>,
    /// Photons, and the lanes in which they have landed.
    pub photon: Option<(Photon<F>, F::Mask)>,
}

impl<F: Real> Default for Records<F> {
    #[inline(always)]
    fn default() -> Self {
        Self {
            next: Path::zeroed(),
            shadow: Shadow::zeroed(),
            dive: None,
            audit: None,
            held: None,
            caustic: None,
            feature: None,
            lesson: None,
            photon: None,
        }
    }
}

impl<F: Real> Records<F> {
    /// Keeps only the lanes that are `done`, and audits only those that also `survive`.
    #[inline(always)]
    fn keep(&mut self, done: F::Mask, survives: F::Mask) {
        if let Some(dive) = &mut self.dive {
            (dive.walks, dive.probes) = (dive.walks & done, dive.probes & done);
        }
        if let Some((_, lanes)) = &mut self.audit {
            *lanes &= done & survives;
        }
        if let Some((.., lanes)) = &mut self.held {
            *lanes &= done;
        }
        if let Some((.., lanes)) = &mut self.caustic {
            *lanes &= done;
        }
        if let Some((_, lanes)) = &mut self.feature {
            *lanes &= done;
        }
        if let Some((_, lanes)) = &mut self.lesson {
            *lanes &= done;
        }
        if let Some((_, lanes)) = &mut self.photon {
            *lanes &= done;
        }
    }
}

/// Paths at surfaces whose programs have been run.
pub(crate) struct Visit<'a, F: Real> {
    pub path: &'a Path<F>,
    /// What is left of the path's own by there.
    pub throughput: Rgb<F>,
    pub departure: &'a Departure<'a, F>,
    pub bsdf: &'a Bsdf<'a, F>,
    /// The lanes in which the surface is marked for photons.
    pub is_marked: F::Mask,
    /// The surface's role.
    pub role: F::Uint,
}

impl Integrator<'_> {
    /// Shades the `active` paths, which hit `facet` at `at`, and whose materials share `program`.
    /// Either all or none of them have light that `emerges` there.
    #[inline(always)]
    pub fn shade<F: Real>(
        &self,
        (program, emerges): (u32, bool),
        path: &Path<F>,
        (at, facet): (Cursor<F>, &Facet<F>),
        active: F::Mask,
        (registers, records): (&mut [F; REGISTERS], &mut Records<F>),
    ) -> Shaded<F> {
        await_nothing(registers);
        records.dive = None;
        records.audit = None;
        records.held = None;
        records.caustic = None;
        records.photon = None;
        records.feature = None;
        records.lesson = None;
        let (point, wo, arrives) = (facet.point(), -path.ray.direction, F::Mask::splat(!emerges));
        let front = point.geometric_normal.dot(path.ray.direction).lt(0.0);
        let material = Material::<F>::gather(self.shaders.materials, facet.material);
        let crossing = self.crossing(path.nest, (facet, &material), front);
        let slips = self.slips(path, (at, &point, &material), [front, active & arrives], registers);
        let meeting =
            Meeting::new(path, (facet, &material), crossing.is_false & arrives, active & !slips);

        let (mut throughput, mut worth) = (path.throughput, path.throughput);
        if (active & path.nest.is_inside()).any() {
            let [left, direct] = self.transmittance(path.nest, at.t - path.ray.after.t);
            (throughput, worth) =
                (throughput * left, worth * select(path.ray.kind.has(SHADOW), direct, left));
        }
        let role = self.role_in::<F>(self.art.of_materials, facet.material);
        let is_held = arrives & self.is_held(path, role);
        let (emitted, label, emits) = self.emitted(
            (path, worth),
            (&point, &material, [facet.light, role]),
            meeting.collects & arrives,
            registers,
        );

        // The surface, and a sample of it.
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
        departure.is_tube = facet.flags.has(TUBE);
        let is_hair = closures.iter().any(Closure::is_hair);
        if is_hair && !(departure.is_tube | !active).all() {
            site.offset = select(departure.is_tube, site.offset, hair::offset(path));
        }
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
        let bsdf = Bsdf::new(closures, &first, &site);
        let visit = Visit {
            path,
            throughput,
            departure: &departure,
            bsdf: &bsdf,
            is_marked: arrives & material.flags.has(CAUSTIC),
            role,
        };
        // Each of these is a long chain of multiplications, so they are quicker side by side.
        let for_light = path.sampler.bits(Purpose::Light.at::<F>(path.depth));
        let choices = path.sampler.point(Purpose::LobeAndRoulette.at::<F>(path.depth));
        // Light that emerges is at the depth of its entry, whose numbers a guide may have sifted.
        let purpose = if emerges { Purpose::Exit } else { Purpose::Direction };
        let numbers = path.sampler.point(purpose.at::<F>(path.depth));
        let (mut bearing, mut matt, mut rest) = (None, F::zero(), numbers);
        if self.guide.is_known() || self.rules.teaches {
            matt = F::outlined(
                #[inline(always)]
                || bsdf.matt(),
            );
        }
        if self.guide.is_known() && !is_hair {
            let is_opaque = !closures.iter().any(Closure::transmits);
            let own = bearing.insert(F::outlined(
                #[inline(always)]
                || self.guide.bearing((point.position, departure.up), matt, is_opaque),
            ));
            rest = own.rest(numbers);
        }
        let (mut scatter, mut ratio) = (bsdf.sample(choices.x, rest), F::one());
        if let Some(bearing) = &bearing {
            ratio = F::outlined(
                #[inline(always)]
                || bearing.steer(&bsdf, numbers, &mut scatter),
            );
            scatter.weight = scatter.weight * ratio.recip();
        }
        let mut scatters =
            meeting.stops & !is_held & !path.ray.kind.has(GLANCE) & self.may_scatter(path);
        let (lit, dives) =
            (scatters & bsdf.wants_light(), scatters & scatter.valid & scatter.dives);

        let (is_groomed, mut promise) =
            (is_hair && closures.len() == 1 && !(self.rules.learns || self.rules.throws), F::one());
        if is_groomed && !self.lights.is_empty() {
            let vantage = self.vantage(&visit, closures, first.normal(), lit);
            promise = F::outlined(
                #[inline(always)]
                || {
                    self.steer(
                        &visit,
                        (&vantage, first.albedo()),
                        (for_light, numbers),
                        &mut scatter,
                    )
                },
            );
        }

        // What photons and simplification make of that.
        let (mut kind, mut goes_straight, mut gleam) =
            (F::Uint::from(0), F::Mask::splat(false), None);
        if self.rules.gathers {
            let is_reached = facet.flags.has(INDIRECT);
            kind = select(is_reached, photons::gathered(&visit, &scatter), kind);
            if (lit & is_reached).any() {
                records.caustic = Some(F::outlined(
                    #[inline(always)]
                    || self.gather(&visit, lit & is_reached),
                ));
            }
        }
        if self.rules.simplifies {
            let is_mirrored =
                meeting.stops & site.straight & scatter.valid & scatter.delta & !scatter.dives;
            goes_straight = is_mirrored & departure.up.dot(scatter.direction).lt(0.0);
            let gleams = is_mirrored & scatters & !goes_straight;
            if gleams.any() {
                gleam = Some(F::outlined(
                    #[inline(always)]
                    || Gleam::new(&visit, (&mut scatter, rest), gleams),
                ));
            }
            kind = kind | self.simplified_ray(path, &scatter);
        }

        // The ways on, and the light sample.
        if dives.any() {
            records.dive = Some(F::outlined(
                #[inline(always)]
                || {
                    let entry = Path {
                        throughput: throughput * scatter.weight,
                        slot: settled(path.slot, dives),
                        cone_width,
                        nest: near.nest,
                        media: near.media,
                        ..*path
                    };
                    self.dive(&entry, (at, &point, front), &bsdf.subsurface(choices.x), dives)
                },
            ));
        }
        let samples = gleam.as_ref().map_or(lit, |gleam| lit | gleam.lanes);
        let vantage = self.vantage(&visit, closures, first.normal(), samples);
        records.next = advance(&visit, &scatter, (kind, &vantage), cone_width);
        if self.is_directed() {
            self.direct(
                (path, &mut records.next),
                role,
                scatter.delta & departure.up.dot(scatter.direction).lt(0.0),
            );
        }
        if self.rules.features && (meeting.stops & is_unsettled(path.slot)).any() {
            let lanes = meeting.stops & !is_held & is_unsettled(path.slot);
            let settles = lanes
                & (!(scatters & scatter.valid)
                    | bsdf.wants_light()
                    | material.flags.has(SKIN | SNOW));
            records.next.slot = select(settles, settled(path.slot, scatter.diffuse), path.slot);
            records.feature = Some(F::outlined(
                #[inline(always)]
                || {
                    let normal = select(
                        departure.is_tube | F::Mask::splat(is_hair),
                        point.dpdu.rescaled().normalized(),
                        first.normal(),
                    );
                    (features::of_surface(&visit, (at.t, normal), settles), lanes)
                },
            ));
        }
        if is_hair {
            self.excuse(&mut records.next);
        }
        if self.rules.throws {
            let takes_light = bsdf.wants_light() | !material.flags.has(GLAZED | CAUSTIC);
            scatters = meeting.stops
                & F::outlined(
                    #[inline(always)]
                    || {
                        self.bounce(
                            &visit,
                            (&scatter, first.normal()),
                            meeting.stops & takes_light,
                            records,
                        )
                    },
                );
        }
        let mut exit = None;
        if self.rules.connections != 0 {
            exit = Some(F::outlined(
                #[inline(always)]
                || {
                    let lanes = [
                        scatters & !goes_straight,
                        !front & refraction::admits(facet, &material, &crossing),
                    ];
                    let exit = self.leave(
                        (path, &mut records.next),
                        (closures, &first, &site, &bsdf),
                        (&point, &scatter),
                        lanes,
                    );
                    records.audit = exit.audits.any().then_some((Audit::of(path), exit.audits));
                    exit
                },
            ));
        }
        let contest = exit.as_ref().filter(|exit| (exit.glints | exit.frosted).any());
        let [mut casts, mut tries] = [F::Mask::splat(false); 2];
        if samples.any() || contest.is_some() {
            let mut offer = self.offer(&visit, (&vantage, for_light), gleam.as_ref(), samples);
            if is_groomed {
                F::outlined(
                    #[inline(always)]
                    || hair::thin_out(&mut offer, path, first.albedo()),
                );
            }
            let (ordinary, contested) = (
                offer.valid,
                contest.map(
                    #[inline(always)]
                    |exit: &Exit<F>| {
                        F::outlined(
                            #[inline(always)]
                            || self.contend((&records.next, exit), (&point, &bsdf), &mut offer),
                        )
                    },
                ),
            );
            (records.shadow, casts) =
                self.accept(path, departure.start(offer.sample.direction), &offer, registers);
            if self.rules.teaches {
                records.shadow.tally = path.depth;
            } else if self.rules.learns {
                tries = self.tally(path, (&vantage, &offer.sample), &mut records.shadow, lit);
            }
            if let Some((lanes, lobe)) = contested {
                refraction::as_refracted(&mut records.shadow, !ordinary);
                if (lanes & casts).any() {
                    let held = F::outlined(
                        #[inline(always)]
                        || self.hold(path, (&records.shadow, &offer), lobe),
                    );
                    (records.held, casts) =
                        (Some((held, Audit::of(path), lanes & casts)), casts & !lanes);
                }
            }
        }

        let mut hope = worth_of(&records.next) * promise;
        if bearing.is_some() || self.rules.teaches {
            let arrived = throughput.abs().max_component() * path.eta_squared;
            if let Some(bearing) = &bearing {
                hope = promised([arrived, hope * ratio], bearing.promise);
            }
            if self.rules.teaches {
                records.lesson = Some(F::outlined(
                    #[inline(always)]
                    || {
                        let is_matt = scatter.valid & scatter.diffuse & !scatter.delta;
                        let own =
                            select(is_matt, scatter.pdf.per_steradian / matt.max(1e-3), F::zero());
                        (
                            Lesson::new((path, &records.next), departure.up, [own, ratio, arrived]),
                            scatters & !goes_straight,
                        )
                    },
                ));
            }
        }
        let survival = survival_of(hope).min(if is_hair { hair::SURVIVAL } else { 1.0 });
        records.next.throughput = records.next.throughput * survival.recip();
        let survives = scatters & scatter.valid & !scatter.dives & choices.y.lt(survival);
        let passes = (active & !meeting.stops) | goes_straight;
        if passes.any() {
            F::outlined(
                #[inline(always)]
                || {
                    let enters = meeting.crosses | goes_straight | (slips & !front);
                    let onward = self.pass(
                        (path, throughput),
                        (at, &meeting),
                        (&material, &crossing),
                        [front, enters],
                    );
                    records.next = select(
                        passes,
                        select(goes_straight, straightened(&onward, &scatter, front), onward),
                        records.next,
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
        records.keep(done, survives);
        let covers = done & arrives & meeting.stops & path.depth.equals(0);
        Shaded {
            emitted,
            label,
            emits: done & emits,
            covers,
            alpha: if covers.any() { self.cover(path, is_held) } else { F::zero() },
            casts: done & casts,
            tries: done & tries,
            continues: done & (survives | passes),
            glances: done & meeting.glances,
            media_of_glance,
            solves: exit.map_or(F::Mask::splat(false), |exit| done & exit.solves),
            awaits,
        }
    }

    /// The `active` lanes in which a path slips through a cut-out, at its `front` or its back.
    #[inline(always)]
    pub(crate) fn slips<F: Real>(
        &self,
        path: &Path<F>,
        (at, point, material): (Cursor<F>, &SurfacePoint<F>, &Material<F>),
        [front, active]: [F::Mask; 2],
        registers: &mut [F; REGISTERS],
    ) -> F::Mask {
        let may_slip = active & material.flags.has(CUT_OUT);
        if !may_slip.any() {
            return may_slip;
        }
        let address = path.sampler.hash(Purpose::CutOut.at::<F>(path.depth));
        // A quadric is one primitive that a ray can cross twice, once from each side.
        let address = select(front, address, address.plus(1));
        let chance: F = unit_float(combine(combine(address, at.instance), at.primitive));
        may_slip & chance.ge(self.shaders.opacity(material, point, may_slip, registers))
    }

    /// The path from behind the hit `at`, which is on a `front` or a back. In some lanes it `changes` the glass that it is in.
    #[inline(always)]
    pub(crate) fn pass<F: Real>(
        &self,
        (path, throughput): (&Path<F>, Rgb<F>),
        (at, meeting): (Cursor<F>, &Meeting<F>),
        (material, crossing): (&Material<F>, &Crossing<F>),
        [front, changes]: [F::Mask; 2],
    ) -> Path<F> {
        let nest = select(changes, crossing.beyond, path.nest);
        let (crossed, media) = self.media_beyond(
            Surroundings { nest: path.nest, media: path.media },
            nest,
            material,
            front,
        );
        Path { crossed, throughput, ..meeting.onward(path, at, Surroundings { nest, media }) }
    }
}

/// The path after a scattering event, before roulette. Its ray has `more` in its kind, and leaves from a `vantage`.
#[inline(always)]
fn advance<F: Real>(
    &Visit { path, throughput, departure, .. }: &Visit<F>,
    scatter: &Scatter<F>,
    (more, vantage): (F::Uint, &Vantage<F>),
    cone_width: F,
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
            kind: kind | more,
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
        class: class::with::<F>(class::after::<F>(path.class, scatter.diffuse), vantage.outlook),
        cone_width,
        eta_squared: path.eta_squared * scatter.eta.squared(),
        cone_spread: path.cone_spread.max(lobe_width(pdf)),
        ..*path
    }
}
