//! What rounding must not do: open a crack, or let a ray hit the surface that it leaves.

use glam::{DAffine3, DVec3};
use sheaf_geometry::{Placing, World};
use sheaf_kernel::ray::{INDIRECT, Ray};
use sheaf_kernel::surface::SurfacePoint;
use sheaf_scene::{Diagnostics, Mesh, Quadric, Scene, Shape};
use sheaf_testkit::Random;

use crate::scenes::{self, add_mesh, in_cube, instance, shift, skew, solid};
use crate::{AT_ORIGIN, facet, narrow, place, ray, trace, widen, world};

/// Each vertex, and the middle and another point of each edge.
fn seams(mesh: &Mesh, random: &mut Random) -> Vec<DVec3> {
    let vertex = |at: u32| widen(mesh.positions[at as usize].into());
    let edges = mesh.triangles.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]);
    let along = |(a, b)| [0.0, 0.5, random.uniform()].map(|t| vertex(a).lerp(vertex(b), t.into()));
    edges.flat_map(along).collect()
}

fn assert_all_hit(world: &World, rays: &[Ray]) {
    for (ray, hit) in rays.iter().zip(trace(world, rays)) {
        assert!(!hit.missed(), "{ray:?} leaks");
    }
}

#[test]
fn rays_aimed_at_vertices_and_edges_do_not_leak() {
    let random = &mut Random::new(6);
    let scaled = |by| DAffine3::from_scale(DVec3::splat(by));
    let far = shift(900.0, -700.0, 300.0) * skew(random);
    let transforms = [DAffine3::IDENTITY, skew(random), scaled(1e-6), scaled(1e6), far];
    for (transform, side) in transforms.into_iter().flat_map(|at| [(at, 6), (at, 20)]) {
        let mesh = scenes::ball(side);
        let mut rays = Vec::new();
        for target in seams(&mesh, random) {
            for from in [DVec3::ZERO, 0.3 * in_cube(random)] {
                rays.push(ray(
                    transform.transform_point3(from),
                    transform.matrix3 * (target - from),
                ));
            }
        }
        let world = world(&scenes::of_mesh(mesh, transform));
        assert_eq!(world.is_tiny(), side == 6);
        assert_all_hit(&world, &rays);
    }
}

#[test]
fn rays_along_the_axes_do_not_leak_between_separate_faces() {
    // The six faces of a cube. Rays run exactly in the planes of the grid, and so of boxes' sides.
    let mut scene = scenes::empty();
    let along = |step: u32| f64::from(step) / 8.0 - 1.0;
    let turned =
        |axis: usize, [x, y, z]: [f64; 3]| DVec3::from([[z, x, y], [y, z, x], [x, y, z]][axis]);
    let mut rays = Vec::new();
    for (axis, side) in (0..3).flat_map(|axis| [(axis, -1.0), (axis, 1.0)]) {
        let face = scenes::grid(16, |x, y| turned(axis, [along(x), along(y), side]));
        let shape = add_mesh(&mut scene, face);
        scene.objects.push(solid(DAffine3::IDENTITY, shape));
        for (x, y) in (0..=32).flat_map(|x| (0..=32).map(move |y| (x, y))) {
            let [x, y] = [x, y].map(|half_steps| f64::from(half_steps) / 16.0 - 1.0);
            for zero in [0.0, -0.0] {
                rays.push(ray(turned(axis, [x, y, 0.0]), turned(axis, [zero, -zero, side])));
            }
            rays.push(ray(DVec3::ZERO, turned(axis, [x, y, side])));
        }
    }
    for (ray, hit) in rays.iter().zip(trace(&world(&scene), &rays)) {
        assert_eq!(hit.at.t, 1.0, "{ray:?}");
    }
}

/// Calls `test` with each placing of the unit-sized `members` of a scene, with where rays at them
/// landed, and with the transform from their space to the anchor's.
fn for_each_placing(
    scene: &Scene,
    target: impl Fn(&mut Random) -> [DVec3; 2],
    test: impl Fn(&World, &[SurfacePoint], DAffine3, &mut Random),
) {
    let random = &mut Random::new(7);
    for scale in [1e-6, 1e-3, 1.0, 1e3, 1e6] {
        // Far out, the anchor either stays behind or comes along.
        for (distance, anchored) in [(0.0, false), (1e3, false), (1e7, true)] {
            for levels in 0..3 {
                let (mut scene, mut whole) = (scene.clone(), DAffine3::IDENTITY);
                for _ in 0..levels {
                    let (members, transform) = (std::mem::take(&mut scene.objects), skew(random));
                    scene.objects = vec![instance(&mut scene, transform, members)];
                    whole = transform * whole;
                }
                let centre = widen(random.direction()) * distance * scale;
                let outer =
                    DAffine3::from_translation(centre) * DAffine3::from_scale(DVec3::splat(scale));
                scene
                    .objects
                    .iter_mut()
                    .for_each(|object| object.transform = outer * object.transform);
                let anchor = if anchored { centre } else { DVec3::ZERO };
                let placing = Placing { anchor, eye: centre, ..AT_ORIGIN };
                let world = place(&scene, &placing, &Diagnostics::default()).unwrap();
                let whole = DAffine3::from_translation(-anchor) * outer * whole;

                let aim = |_| {
                    let [from, to] = target(random).map(|point| whole.transform_point3(point));
                    ray(from, (to - from).normalize())
                };
                let hits = trace(&world, &(0..400).map(aim).collect::<Vec<_>>());
                assert!(hits.iter().all(|hit| !hit.missed()));
                let points: Vec<_> = hits.iter().map(|hit| facet(&world, hit).point()).collect();
                // An enormous offset would pass every test, so it is held to a few hundred roundings.
                let reach = (centre - anchor).length() + 10.0 * scale;
                assert!(points.iter().all(|point| f64::from(point.error) < 1e-4 * reach));
                test(&world, &points, whole, random);
            }
        }
    }
}

/// A ray from beside the point, at this cosine to its normal. It names no triangle to skip.
fn leaving(point: &SurfacePoint, cosine: f64, random: &mut Random) -> Ray {
    let normal = widen(point.geometric_normal);
    let tangent = widen(random.direction()).reject_from(normal).normalize();
    let direction = narrow(normal * cosine + tangent * (1.0 - cosine * cosine).sqrt());
    Ray::new(point.beside(direction), direction, INDIRECT)
}

#[test]
fn rays_that_leave_a_plane_hit_nothing_in_it() {
    // The plane z = x + 2y, whose points are exact, as a fine mesh, a coarse one and a moved copy.
    let mut scene = scenes::empty();
    let on_plane = |x: f64, y: f64| DVec3::new(x, y, x + 2.0 * y);
    let [fine, coarse] = [16, 1].map(|side| {
        let along = |step| 2.0 * f64::from(step) / f64::from(side) - 1.0;
        add_mesh(&mut scene, scenes::grid(side, |x, y| on_plane(along(x), along(y))))
    });
    let moved = DAffine3::from_translation(on_plane(0.125, -0.0625));
    scene.objects = vec![
        solid(DAffine3::IDENTITY, fine),
        solid(DAffine3::IDENTITY, coarse),
        solid(moved, fine),
    ];
    let target = |random: &mut Random| {
        let to = 0.8 * in_cube(random);
        let to = on_plane(to.x, to.y);
        [to + DVec3::new(-1.0, -2.0, 1.0) + 0.5 * in_cube(random), to]
    };
    for_each_placing(&scene, target, |world, points, whole, random| {
        for cosine in [1.0, 0.3, 1e-3, -1e-3, -0.3, -1.0] {
            let rays: Vec<_> = points.iter().map(|point| leaving(point, cosine, random)).collect();
            let returned = trace(world, &rays).iter().filter(|hit| !hit.missed()).count();
            assert_eq!(returned, 0, "cosine {cosine}, {whole}");
        }
    });
}

#[test]
fn rays_that_leave_a_small_face_do_not_hit_its_large_neighbour() {
    // A tilted plane whose points are exact, cut into a narrow strip between two very wide ones.
    let on_plane = |x: f64, y: f64| DVec3::new(x, y, 0.375 * x - 0.8125 * y);
    let along = |step: u32| [-1021.0, -0.015_625, 0.015_625, 1013.0][step as usize];
    let mesh = scenes::grid(3, |x, y| on_plane(along(x), along(y)));
    let (world, random) = (world(&scenes::of_mesh(mesh, DAffine3::IDENTITY)), &mut Random::new(9));
    let aim = |_| {
        let to = 0.02 * in_cube(random);
        ray(on_plane(to.x, to.y) + DVec3::Z, DVec3::NEG_Z)
    };
    let hits = trace(&world, &(0..4000).map(aim).collect::<Vec<_>>());
    let points: Vec<_> = hits.iter().map(|hit| facet(&world, hit).point()).collect();
    let returned = [1.0, 0.3, 0.03, -0.03, -0.3].map(|cosine| {
        let rays: Vec<_> = points.iter().map(|point| leaving(point, cosine, random)).collect();
        trace(&world, &rays).iter().filter(|hit| !hit.missed()).count()
    });
    assert_eq!(returned, [0; 5]);
}

#[test]
fn rays_that_leave_a_sphere_hit_only_its_far_side() {
    let mut scene = scenes::empty();
    let shape = scene.add_shape(Shape::Quadric(Quadric::sphere(1.0)));
    scene.objects.push(solid(DAffine3::IDENTITY, shape));
    let target = |random: &mut Random| [3.0 * widen(random.direction()), 0.5 * in_cube(random)];
    for_each_placing(&scene, target, |world, points, whole, random| {
        for cosine in [1.0, 0.3, 1e-3, -0.3, -1.0] {
            let rays: Vec<_> = points.iter().map(|point| leaving(point, cosine, random)).collect();
            for (ray, hit) in rays.iter().zip(trace(world, &rays)) {
                assert_eq!(hit.missed(), cosine > 0.0, "cosine {cosine}, {whole}");
                if !hit.missed() {
                    let normal = facet(world, &hit).point().geometric_normal;
                    assert!(normal.dot(ray.direction) > 0.0, "entered twice under {whole}");
                }
            }
        }
    });
}
