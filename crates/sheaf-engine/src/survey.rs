//! First looks at the scene: to set the film's scale and the lights' shares, and to find what is in view.
//!
//! Invariant: the look on which pixels depend covers the whole frame whatever the crop, and waits
//! for every page.

use glam::DVec3;
use sheaf_geometry::{Awaited, Tracer, World};
use sheaf_kernel::camera::Camera;
use sheaf_kernel::ray::{CAMERA, Cursor, Hit, INDIRECT, NONE, Ray};
use sheaf_math::hash::{combine, mix, unit_float};
use sheaf_math::{Isa, Real, Task, Vec2, warp};
use sheaf_scene::{Result, Settings};
use sheaf_shading::widen;

/// Camera rays along each side of the frame, for measuring lamps.
const GRID: u32 = 15;
/// The most along each side of the region, for scouting.
const SCOUTS: u32 = 96;
/// The most lamps that are measured.
const LAMPS: usize = 256;
/// The most pages that are pinned at once.
const PINS: usize = 2;

/// The distance from which the `lamps` typically light what the camera sees: were they all that far
/// away, the median point in view would be as bright. NaN without lamps.
pub fn lamp_distance(
    (world, isa): (&World, Isa),
    camera: &Camera,
    [width, height]: [u32; 2],
    lamps: impl Iterator<Item = DVec3> + Clone,
) -> Result<f64> {
    let stride = lamps.clone().count().div_ceil(LAMPS).max(1);
    let lamps: Vec<_> = lamps.step_by(stride).collect();
    if lamps.is_empty() {
        return Ok(f64::NAN);
    }
    let rays = grid(camera, [0, 0, width, height], [GRID; 2]);
    let landed =
        rays.iter().zip(trace((world, isa), &rays, true)?).filter(|(_, hit)| !hit.missed());
    let points =
        landed.map(|(ray, hit)| widen(ray.origin) + widen(ray.direction) * f64::from(hit.at.t));
    let falloff = |point: DVec3| lamps.iter().map(|l| l.distance_squared(point).recip()).sum();
    let mut falloffs: Vec<f64> = points.map(falloff).collect();
    falloffs.sort_unstable_by(f64::total_cmp);
    let median = falloffs.get(falloffs.len() / 2).copied();
    Ok((lamps.len() as f64 / median.unwrap_or_else(|| falloff(widen(camera.optics.origin)))).sqrt())
}

/// Expands the parts that a few camera rays and their bounces reach, so that the first iteration
/// already has tight bounds and entry points for most of what it meets. It reads no page.
pub fn scout((world, isa): (&World, Isa), camera: &Camera, settings: &Settings) -> Result<()> {
    if !world.can_wait() {
        return Ok(());
    }
    let region @ [x0, y0, x1, y1] = settings.region();
    let mut rays = grid(camera, region, [x1 - x0, y1 - y0].map(|side| side.min(SCOUTS)));
    for depth in 0..=settings.max_depth.min(2) {
        let bounce = |(number, (ray, hit)): (u32, (&Ray, Hit))| {
            let distance = if hit.awaits == NONE {
                (!hit.missed()).then_some(hit.at.t)?
            } else {
                hit.awaits_at
            };
            let random = |purpose: u32| unit_float(combine(mix(number), 2 * depth + purpose));
            let direction = warp::square_to_sphere(Vec2::new(random(0), random(1)));
            let origin = ray.direction.mul_add(0.999 * distance, ray.origin);
            Some(Ray { time: ray.time, ..Ray::new(origin, direction, INDIRECT) })
        };
        rays = (0..)
            .zip(rays.iter().zip(trace((world, isa), &rays, false)?))
            .filter_map(bounce)
            .collect();
    }
    Ok(())
}

/// Camera rays, evenly over a region.
fn grid(camera: &Camera, [x0, y0, x1, y1]: [u32; 4], [across, down]: [u32; 2]) -> Vec<Ray> {
    let along =
        |step: u32, steps: u32, size: u32| (step as f32 + 0.5) / steps as f32 * size as f32 - 0.5;
    let aim = |number: u32| {
        let (x, y) =
            (along(number % across, across, x1 - x0), along(number / across, down, y1 - y0));
        let ray = camera.generate(
            Vec2::new(x0 as f32 + x, y0 as f32 + y),
            Vec2::all(0.5),
            Vec2::all(0.5),
        );
        let (ray, time) = (camera.moved(ray, 0.5), 0.5);
        let endless = Ray::new(ray.origin, ray.direction, CAMERA);
        Ray { time, after: Cursor { t: ray.range[0], ..endless.after }, ..endless }
    };
    (0..across * down).map(aim).collect()
}

/// The rays' hits, once every part that they wait for is expanded and, if it `reads`, every page read.
pub fn trace((world, isa): (&World, Isa), rays: &[Ray], reads: bool) -> Result<Vec<Hit>> {
    let (mut tracer, mut hits, mut pins) = (Tracer::default(), Vec::new(), Vec::new());
    loop {
        isa.run(Step { tracer: &mut tracer, world, rays, hits: &mut hits });
        pins.clear();
        let mut parts = Vec::new();
        for awaited in hits.iter().filter_map(Awaited::of) {
            match awaited {
                Awaited::Part(part) => parts.push(part),
                Awaited::Page(page) if reads && pins.len() < PINS => {
                    pins.push(world.store().pin(page)?)
                }
                Awaited::Page(_) => {}
            }
        }
        if parts.is_empty() && pins.is_empty() {
            return Ok(hits);
        }
        parts.sort_unstable();
        parts.dedup();
        world.expand_each(&parts)?;
    }
}

/// Traces the rays or, if they have hits, resumes them.
struct Step<'a> {
    tracer: &'a mut Tracer,
    world: &'a World,
    rays: &'a [Ray],
    hits: &'a mut Vec<Hit>,
}

impl Task for Step<'_> {
    type Output = ();

    #[inline(always)]
    fn run<F: Real>(self) {
        let Self { tracer, world, rays, hits } = self;
        let _lease = world.store().lease();
        if hits.is_empty() {
            hits.resize(rays.len(), Hit::MISS);
            tracer.trace::<F, _>(world, rays, false, hits);
        } else {
            tracer.resume::<F, _>(world, rays, hits);
        }
        hits.iter_mut().for_each(|hit| world.detach(hit));
    }
}
