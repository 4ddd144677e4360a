//! What moves, against the same scene stopped at the ray's time.

use bytemuck::Zeroable;
use glam::{DAffine3, DVec3, Vec3};
use sheaf_kernel::ray::Ray;
use sheaf_kernel::surface::Facet;
use sheaf_scene::{Asset, Diagnostics, Mesh, Motion, Object, Pose, Scene, Shape};
use sheaf_testkit::Random;

use crate::scenes::{self, SOLID};
use crate::{narrow, ray, trace, widen, world};

fn objects(scene: &mut Scene) -> impl Iterator<Item = &mut Object> {
    scene.objects.iter_mut().chain(scene.groups.iter_mut().flat_map(|group| &mut group.objects))
}

fn change_meshes(scene: &mut Scene, change: impl Fn(&mut Mesh)) {
    for shape in &mut scene.shapes {
        if let Shape::Mesh(asset) = shape {
            let mut mesh = Mesh::clone(&asset.load(&Diagnostics::default()).unwrap());
            change(&mut mesh);
            *asset = Asset::ready("mesh", mesh);
        }
    }
}

/// Gives a mesh three poses, of a wave that runs through it.
fn ripple(mesh: &mut Mesh) {
    let pose = |phase: f32| {
        let moved =
            |&[x, y, z]: &[f32; 3]| [x + 0.2 * (3.0 * y + phase).sin(), y, z + 0.3 * phase.cos()];
        Pose { positions: mesh.positions.iter().map(moved).collect(), normals: Vec::new() }
    };
    mesh.poses = [0.0, 2.0, 3.0].map(pose).into();
}

fn tumble(transform: DAffine3, speed: f64) -> Option<Motion> {
    Motion::sample(|time| {
        transform * scenes::shift(0.4 * time, 0.0, 0.0) * DAffine3::from_rotation_y(speed * time)
    })
}

fn stopped(mut scene: Scene, time: f32) -> Scene {
    for object in objects(&mut scene) {
        object.transform =
            object.motion.take().map_or(object.transform, |motion| motion.at(time.into()));
    }
    change_meshes(&mut scene, |mesh| {
        let (poses, step) = (std::mem::take(&mut mesh.poses), usize::from(time > 0.5));
        for (vertex, position) in mesh.positions.iter_mut().enumerate() {
            let [from, to] = [step, step + 1].map(|pose| Vec3::from(poses[pose].positions[vertex]));
            *position = from.lerp(to, 2.0 * time - step as f32).into();
        }
    });
    scene
}

#[test]
fn a_ray_meets_the_scene_as_it_is_at_its_time() {
    for mut scene in [scenes::nested(SOLID), scenes::tiny(), scenes::overlapping_sets()] {
        for (number, object) in (0..).zip(objects(&mut scene)) {
            object.motion =
                tumble(object.transform, f64::from(number % 4)).filter(|_| number % 3 != 2);
        }
        change_meshes(&mut scene, ripple);
        let (times, moving) = ([0.0, 0.3, 0.5, 0.93], world(&scene));
        let timed = |(number, ray): (usize, Ray)| Ray { time: times[number % 4], ..ray };
        let rays: Vec<_> = scenes::rays().into_iter().enumerate().map(timed).collect();
        let (hits, mut met) = (trace(&moving, &rays), 0);
        for time in times {
            let expected = trace(&world(&stopped(scene.clone(), time)), &rays);
            for ((ray, hit), expected) in
                rays.iter().zip(&hits).zip(expected).filter(|((ray, _), _)| ray.time == time)
            {
                assert_eq!(hit.missed(), expected.missed(), "{ray:?}");
                if !hit.missed() {
                    let mut facet = Facet::zeroed();
                    moving.view().fetch(hit, Some(time), &mut facet);
                    let place = widen(ray.origin) + widen(ray.direction) * f64::from(expected.at.t);
                    assert!(widen(facet.point().position).distance(place) < 2e-3, "{ray:?}");
                    met += 1;
                }
            }
        }
        assert!(met > 100, "{met}");
    }
}

#[test]
fn a_ball_that_ripples_and_tumbles_neither_leaks_nor_stops_its_own_rays() {
    let (mut ball, mut random) = (scenes::ball(12), Random::new(7));
    ripple(&mut ball);
    let mut scene = scenes::of_mesh(ball, scenes::shift(30.0, 0.0, 0.0));
    scene.objects[0].motion = tumble(scene.objects[0].transform, 3.0);
    let world = world(&scene);
    let outward = |number: u16| Ray {
        time: f32::from(number) / 8000.0,
        ..ray(DVec3::new(30.2, 0.0, 0.0), scenes::in_cube(&mut random))
    };
    let rays: Vec<_> = (0..8000).map(outward).collect();
    let leaving = rays.iter().zip(trace(&world, &rays)).map(|(ray, hit)| {
        assert!(!hit.missed(), "{ray:?}");
        let mut facet = Facet::zeroed();
        world.view().fetch(&hit, Some(ray.time), &mut facet);
        let point = facet.point();
        let direction = narrow(
            widen(point.geometric_normal)
                * f64::from(point.geometric_normal.dot(ray.direction).signum()),
        );
        Ray { origin: point.beside(direction), direction, ..*ray }
    });
    let leaving: Vec<_> = leaving.collect();
    assert!(trace(&world, &leaving).iter().all(|hit| hit.at.t > 1e-3));
}
