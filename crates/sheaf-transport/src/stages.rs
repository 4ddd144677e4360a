//! A path's life: it starts at the camera, and is shaded at each hit until it ends.

use sheaf_kernel::closure::{Bsdf, Scatter};
use sheaf_kernel::ray::{CAMERA, Cursor, GLANCE, INDIRECT, NONE, Ray, SHADOW};
use sheaf_kernel::shader::given::VIEW;
use sheaf_kernel::shader::{CUT_OUT, Material, REGISTERS, await_nothing, awaited};
use sheaf_kernel::surface::{Facet, SurfacePoint};
use sheaf_math::bytemuck::Zeroable;
use sheaf_math::hash::{combine, mix, unit_float};
use sheaf_math::sampler::Sampler;
use sheaf_math::{Lanes, Mask, Real, Rgb, SolidAnglePdf, Uint, Vec2, select};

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
        Path {
            ray: Ray::new(ray.origin, ray.direction, CAMERA),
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
        let point = facet.point();
        let material = Material::<F>::gather(self.shaders.materials, facet.material);

        // A ray that slips through a cut-out goes on as it was, from behind this hit.
        let mut passes = active & material.flags.has(CUT_OUT);
        if passes.any() {
            let address = path.sampler.hash(Purpose::CutOut.at::<F>(path.depth));
            // A quadric is one primitive that a ray can cross twice, once from each side.
            let front = point.geometric_normal.dot(path.ray.direction).lt(0.0);
            let address = select(front, address, address.plus(1));
            let chance: F = unit_float(combine(combine(address, at.instance), at.primitive));
            passes &= chance.ge(self.shaders.opacity(&material, &point, passes, registers));
        }
        // So does one that meets what only casts shadows, but it then finds no direct light.
        let seen = facet.flags.has(path.ray.kind & (CAMERA | INDIRECT));
        let (stops, glancing) = (active & !passes & seen, path.ray.kind.has(GLANCE));
        let shadowed = active & !passes & !seen & !glancing;
        let glances = stops & path.ray.kind.has(SHADOW) & !facet.flags.has(SHADOW);
        let (emitted, emits) =
            self.emitted(path, (&point, &material, facet.light), stops, registers);

        let cone_width = path.cone_spread.mul_add(at.t, path.cone_width);
        let width =
            if self.rules.ray_cones { cone_width } else { self.camera.footprint(point.position) };
        registers[VIEW..VIEW + 3].copy_from_slice(&(-path.ray.direction).to_array());
        let closures =
            self.shaders.surface(program, &material, &point, width * SHARPNESS, registers);
        let bsdf = Bsdf::new(closures, registers, &self.tables, &point, -path.ray.direction);
        let scatters = stops & !glancing & path.depth.below(self.rules.max_depth);
        let leaving = Cursor { t: F::zero(), ..at };
        let choices = path.sampler.point(Purpose::LobeAndRoulette.at::<F>(path.depth));
        let scatter =
            bsdf.sample(choices.x, path.sampler.point(Purpose::Direction.at::<F>(path.depth)));

        let (mut shadow, mut casts) = (Shadow::zeroed(), scatters & bsdf.wants_light());
        if casts.any() {
            let offer = self.offer(path, &point, &bsdf, casts);
            (shadow, casts) = self.accept(path, (&point, leaving), &offer, registers);
        }

        let mut next = Path { cone_width, ..advance(path, (&point, leaving), &scatter) };
        let survival = survival(&next);
        next.throughput = next.throughput * survival.recip();
        let survives = scatters & scatter.valid & choices.y.lt(survival);
        if (passes | shadowed).any() {
            let kind = select(shadowed, INDIRECT.into(), path.ray.kind);
            let pdf = select(shadowed, SolidAnglePdf::new(0.0), path.pdf);
            let onward = Path { ray: Ray { after: at, kind, ..path.ray }, pdf, ..*path };
            next = select(passes | shadowed, onward, next);
        }

        let awaits = select(active, awaited(registers), NONE.into());
        let done = awaits.equals(NONE);
        Shaded {
            emitted,
            emits: done & emits,
            covers: done & stops & path.depth.equals(0),
            shadow,
            casts: done & casts,
            next,
            continues: done & (survives | passes | shadowed),
            glances: done & glances,
            awaits,
        }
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

/// The path after a scattering event, before roulette.
#[inline(always)]
fn advance<F: Real>(
    path: &Path<F>,
    (point, leaving): (&SurfacePoint<F>, Cursor<F>),
    scatter: &Scatter<F>,
) -> Path<F> {
    let pdf = select(scatter.delta, SolidAnglePdf::new(f32::INFINITY), scatter.pdf);
    // A sample stands for one over its density in solid angle (Nguyen 2007, chapter 20).
    let lobe_width = pdf.per_steradian.max(1.0).sqrt().recip();
    Path {
        ray: Ray {
            time: path.ray.time,
            after: leaving,
            // Where it shares direct light with a shadow ray, it must meet the same blockers.
            kind: select(scatter.delta, INDIRECT.into(), (INDIRECT | SHADOW).into()),
            ..Ray::new(point.beside(scatter.direction), scatter.direction, INDIRECT)
        },
        throughput: path.throughput * scatter.weight,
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
