//! A first look at the scene, from which the film's scale and the lights' shares are set.
//!
//! Invariant: it covers the whole frame whatever the crop, and sees every page.

use glam::DVec3;
use sheaf_geometry::{Tracer, World};
use sheaf_kernel::camera::Camera;
use sheaf_kernel::ray::{CAMERA, Cursor, Hit, NONE, Ray};
use sheaf_math::Vec2;
use sheaf_shading::widen;

/// Camera rays along each side of the frame.
const GRID: u32 = 15;
/// The most lamps that are measured.
const LAMPS: usize = 256;

/// The distance from which the `lamps` typically light what the camera sees: were they all that far
/// away, the median point in view would be as bright. NaN without lamps.
pub fn lamp_distance(
    world: &World,
    camera: &Camera,
    resolution: [u32; 2],
    lamps: impl Iterator<Item = DVec3> + Clone,
) -> f64 {
    let stride = lamps.clone().count().div_ceil(LAMPS).max(1);
    let lamps: Vec<_> = lamps.step_by(stride).collect();
    let falloff = |point: DVec3| lamps.iter().map(|l| l.distance_squared(point).recip()).sum();
    let mut falloffs: Vec<f64> = points_in_view(world, camera, resolution).map(falloff).collect();
    falloffs.sort_unstable_by(f64::total_cmp);
    let median = falloffs.get(falloffs.len() / 2).copied();
    (lamps.len() as f64 / median.unwrap_or_else(|| falloff(widen(camera.optics.origin)))).sqrt()
}

fn points_in_view(
    world: &World,
    camera: &Camera,
    [width, height]: [u32; 2],
) -> impl Iterator<Item = DVec3> {
    let along = |step: u32, size: u32| (step as f32 + 0.5) / GRID as f32 * size as f32 - 0.5;
    let aim = |number: u32| {
        let pixel = Vec2::new(along(number % GRID, width), along(number / GRID, height));
        let ray = camera.generate(pixel, Vec2::all(0.5), Vec2::all(0.5));
        let (ray, time) = (camera.moved(ray, 0.5), 0.5);
        let endless = Ray::new(ray.origin, ray.direction, CAMERA);
        Ray { time, after: Cursor { t: ray.range[0], ..endless.after }, ..endless }
    };
    let rays: Vec<Ray> = (0..GRID * GRID).map(aim).collect();
    let (mut tracer, mut hits) = (Tracer::default(), vec![Hit::MISS; rays.len()]);
    loop {
        tracer.trace::<f32, _>(world, &rays, false, &mut hits);
        let mut absent = hits.iter().map(|hit| hit.awaits).filter(|&page| page != NONE).peekable();
        match world.residency() {
            Some(pages) if absent.peek().is_some() => absent.for_each(|page| pages.admit(page)),
            _ => break,
        }
    }
    let landed = rays.into_iter().zip(hits).filter(|(_, hit)| !hit.missed());
    landed.map(|(ray, hit)| widen(ray.origin) + widen(ray.direction) * f64::from(hit.at.t))
}
