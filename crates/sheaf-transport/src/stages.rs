//! What the stages of a path's life have in common: its start, its limits, and the programs that it runs.

use sheaf_kernel::closure::Closure;
use sheaf_kernel::interior::{Nest, SHADOWLESS};
use sheaf_kernel::ray::{CAMERA, Cursor, GLANCE, Ray};
use sheaf_kernel::shader::given::{OUTER_INDEX, VIEW};
use sheaf_kernel::shader::{Material, REGISTERS};
use sheaf_kernel::surface::SurfacePoint;
use sheaf_math::hash::{combine, mix};
use sheaf_math::sampler::Sampler;
use sheaf_math::{Lanes, Real, Rgb, SolidAnglePdf, Uint, Vec2, Vec3, select};

use crate::path::{Purpose, past};
use crate::{Integrator, Path, Seed, class};

/// Textures are filtered over this much of a ray's cone. The samples of a pixel, or of a lobe,
/// already average over the rest, and filtering by the whole would blur twice.
const SHARPNESS: f32 = 0.25;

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
            true if self.rules.is_frozen => 0.5.into(),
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
            past: past(0.into(), sheaf_kernel::art::CAMERA.into()),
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

    /// Runs a surface's program for a ray whose cone has this width, and that comes from `wo` in a
    /// space with the index `outer_ior`.
    #[inline(always)]
    pub fn closures<F: Real>(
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
        if self.rules.counts_collisions { path.depth } else { path.depth.minus(path.collisions()) }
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

/// The spread of the cone of a ray that was sampled with this density.
#[inline(always)]
pub(crate) fn lobe_width<F: Real>(pdf: SolidAnglePdf<F>) -> F {
    // A sample stands for one over its density in solid angle (Nguyen 2007, chapter 20). A lobe has
    // no edges to keep sharp, as a pixel has, so its filter can be twice as wide.
    F::from(2.0) / pdf.per_steradian.max(1.0).sqrt()
}

/// How much of a camera ray a path is worth.
#[inline(always)]
pub(crate) fn worth_of<F: Real>(path: &Path<F>) -> F {
    path.throughput.abs().max_component() * path.eta_squared
}

/// The chance that a path of this `worth` survives roulette. It is spared down to a quarter of a camera ray, and survivors
/// return to that.
#[inline(always)]
pub(crate) fn survival_of<F: Real>(worth: F) -> F {
    const WORTH: f32 = 0.25;
    (worth * (1.0 / WORTH)).min(1.0)
}
