//! A path's life: it starts at the camera, and is shaded at each hit until it ends.

use sheaf_kernel::closure::{Bsdf, Part, Scatter, Site};
use sheaf_kernel::interior::{Crossing, Nest, SHADOWLESS};
use sheaf_kernel::ray::{CAMERA, Cursor, DIFFUSE, GLANCE, INDIRECT, NONE, Ray, SHADOW};
use sheaf_kernel::shader::given::{OUTER_INDEX, VIEW};
use sheaf_kernel::shader::{CLEAR, CUT_OUT, Material, REGISTERS, await_nothing, awaited};
use sheaf_kernel::surface::{Facet, SMOOTH};
use sheaf_math::bytemuck::Zeroable;
use sheaf_math::hash::{combine, mix, unit_float};
use sheaf_math::sampler::Sampler;
use sheaf_math::{Lanes, Mask, Real, Rgb, SolidAnglePdf, Uint, Vec2, select};

use crate::departure::{Departure, Start};
use crate::meeting::Meeting;
use crate::path::Purpose;
use crate::{Integrator, Path, Seed, Shadow, class};

/// Textures are filtered over this much of a ray's cone. The samples of a pixel, or of a lobe,
/// already average over the rest, and filtering by the whole would blur twice.
const SHARPNESS: f32 = 0.25;

/// What became of paths at their hits.
pub struct Shaded<F: Real> {
    /// Light for the pixel, in the lanes of `emits`.
    pub emitted: Rgb<F>,
    /// The lanes that found light.
    pub emits: F::Mask,
    /// The lanes in which a camera ray stopped, so that the path's throughput adds to alpha.
    pub covers: F::Mask,
    /// A shadow ray, in the lanes of `casts`.
    pub shadow: Shadow<F>,
    /// The lanes that sampled a light.
    pub casts: F::Mask,
    /// The path's next segment, in the lanes of `continues`.
    pub next: Path<F>,
    /// The lanes whose paths go on.
    pub continues: F::Mask,
    /// The lanes that also send a [glance](Path::glance) past a surface that casts no shadow.
    pub glances: F::Mask,
    /// Unless it is [`NONE`], a page of texels that the hit has to wait for. No mask has that lane.
    pub awaits: F::Uint,
}

/// What became of shadow rays at cut-outs.
pub struct Attenuated<F: Real> {
    /// The rays, behind their hits.
    pub shadow: Shadow<F>,
    /// The lanes that still carry light.
    pub lit: F::Mask,
    /// As [`Shaded::awaits`].
    pub awaits: F::Uint,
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
            nest: Nest::zeroed(),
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
    #[inline(always)]
    pub fn shade<F: Real>(
        &self,
        program: u32,
        path: &Path<F>,
        (at, facet): (Cursor<F>, &Facet<F>),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Shaded<F> {
        await_nothing(registers);
        let (point, wo) = (facet.point(), -path.ray.direction);
        let front = point.geometric_normal.dot(path.ray.direction).lt(0.0);
        let material = Material::<F>::gather(self.shaders.materials, facet.material);
        let crossing = self.crossing(path, (facet, &material), front);

        let mut slips = active & material.flags.has(CUT_OUT);
        if slips.any() {
            let address = path.sampler.hash(Purpose::CutOut.at::<F>(path.depth));
            // A quadric is one primitive that a ray can cross twice, once from each side.
            let address = select(front, address, address.plus(1));
            let chance: F = unit_float(combine(combine(address, at.instance), at.primitive));
            slips &= chance.ge(self.shaders.opacity(&material, &point, slips, registers));
        }
        let meeting = Meeting::new(path, (facet, &material), crossing.is_false, active & !slips);

        // A ray that goes on keeps its origin, so only one that ends here pays for its way.
        let (mut throughput, mut worth) = (path.throughput, path.throughput);
        if (active & path.nest.is_inside()).any() {
            let [left, direct] = self.transmittance(path.nest, at.t);
            (throughput, worth) =
                (throughput * left, worth * select(path.ray.kind.has(SHADOW), direct, left));
        }
        let emitter = (&point, &material, facet.light);
        let (emitted, emits) = self.emitted((path, worth), emitter, meeting.collects, registers);

        let cone_width = path.cone_spread.mul_add(at.t, path.cone_width);
        let width =
            if self.rules.ray_cones { cone_width } else { self.camera.footprint(point.position) };
        registers[VIEW..VIEW + 3].copy_from_slice(&wo.to_array());
        registers[OUTER_INDEX] = crossing.outer_ior;
        let closures =
            self.shaders.surface(program, &material, &point, width * SHARPNESS, registers);
        let mut site = Site::new(registers, self.tables, &point, wo);
        let mut departure = Departure::new(&point, at, wo, [path.nest, crossing.beyond]);
        if self.rules.rounds_meshes && facet.flags.has(SMOOTH).any() {
            departure.round(facet);
            site.horizon = departure.horizon;
        }
        let first = Part::first(closures, &site);
        let bsdf = Bsdf::new(closures, &first, &site);
        let scatters =
            meeting.stops & !path.ray.kind.has(GLANCE) & path.depth.below(self.rules.max_depth);

        let choices = path.sampler.point(Purpose::LobeAndRoulette.at::<F>(path.depth));
        let scatter =
            bsdf.sample(choices.x, path.sampler.point(Purpose::Direction.at::<F>(path.depth)));
        let lit = scatters & bsdf.wants_light();
        let (shadow, casts) = if lit.any() {
            let offer = self.offer((path, throughput), &departure, &bsdf, lit);
            self.accept(path, &departure, &offer, registers)
        } else {
            (Shadow::zeroed(), lit)
        };

        let mut next = Path { cone_width, ..advance((path, throughput), &departure, &scatter) };
        let survival = survival(&next);
        next.throughput = next.throughput * survival.recip();
        let survives = scatters & scatter.valid & choices.y.lt(survival);
        let passes = active & !meeting.stops;
        if passes.any() {
            let nest = select(meeting.crosses | (slips & !front), crossing.beyond, path.nest);
            next = select(passes, meeting.onward(path, at, nest), next);
        }
        let awaits = select(active, awaited(registers), NONE.into());
        let done = awaits.equals(NONE);
        Shaded {
            emitted,
            emits: done & emits,
            covers: done & meeting.stops & path.depth.equals(0),
            shadow,
            casts: done & casts,
            next,
            continues: done & (survives | passes),
            glances: done & meeting.glances,
            awaits,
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

    /// What it means for a path to cross a `facet` of this `material`.
    #[inline(always)]
    fn crossing<F: Real>(
        &self,
        path: &Path<F>,
        (facet, material): (&Facet<F>, &Material<F>),
        entering: F::Mask,
    ) -> Crossing<F> {
        let own = material.flags >> 16;
        if own.equals(0).all() {
            return Crossing {
                beyond: path.nest,
                outer_ior: F::one(),
                is_false: F::Mask::splat(false),
            };
        }
        F::outlined(
            #[inline(always)]
            || {
                // A path would never find its way out of what scattered rays cannot see.
                let nests = !own.equals(0) & facet.flags.has(INDIRECT);
                let own = select(facet.flags.has(SHADOW), own, own | SHADOWLESS);
                let crossing =
                    path.nest.cross(self.shaders.interiors, select(nests, own, 0.into()), entering);
                Crossing { is_false: crossing.is_false & material.flags.has(CLEAR), ..crossing }
            },
        )
    }

    /// Takes the `active` shadow rays through the cut-outs that they hit at `at`.
    #[inline(always)]
    pub fn attenuate<F: Real>(
        &self,
        shadow: &Shadow<F>,
        (at, facet): (Cursor<F>, &Facet<F>),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Attenuated<F> {
        await_nothing(registers);
        let material = Material::<F>::gather(self.shaders.materials, facet.material);
        let through =
            self.shaders.opacity(&material, &facet.point(), active, registers).complement();
        let ray = Ray { after: at, ..shadow.ray };
        let shadow = Shadow { ray, weight: shadow.weight * through, ..*shadow };
        let awaits = select(active, awaited(registers), NONE.into());
        Attenuated { shadow, lit: active & awaits.equals(NONE) & through.gt(0.0), awaits }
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
    // A sample stands for one over its density in solid angle (Nguyen 2007, chapter 20). A lobe has
    // no edges to keep sharp, as a pixel has, so its filter can be twice as wide.
    let lobe_width = F::from(2.0) / pdf.per_steradian.max(1.0).sqrt();
    let Start { origin, after, nest } = departure.start(scatter.direction);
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
        nest,
        throughput: throughput * scatter.weight,
        pdf,
        depth: path.depth.plus(1),
        class: class::after::<F>(path.class, scatter.diffuse),
        eta_squared: path.eta_squared * scatter.eta.squared(),
        cone_spread: path.cone_spread.max(lobe_width),
        ..*path
    }
}

/// The chance that a path survives roulette. A path is spared until it is worth less than this
/// much of a camera ray, and survivors return to that worth.
#[inline(always)]
fn survival<F: Real>(path: &Path<F>) -> F {
    const WORTH: f32 = 0.25;
    (path.throughput.abs().max_component() * path.eta_squared * (1.0 / WORTH)).min(1.0)
}
