//! Traversal against a test of every surface, in `f64`, that shares no code with it.

use std::f64::consts::TAU;

use glam::{DAffine3, DVec3};
use sheaf_kernel::ray::{Hit, Ray};
use sheaf_math::Isa;
use sheaf_scene::{Content, Diagnostics, Mesh, Object, Quadric, Scene, Shape};
use sheaf_testkit::Random;

use crate::scenes::{self, QUADRICS, SOLID, skew};
use crate::{Trace, enumerate, facet, promised, trace, widen, world};

/// How far rounding may move a ray: a hundred units in the last place of a coordinate near 8.
const SLACK: f64 = 1e-4;

#[derive(Debug)]
struct Crossing {
    instance: u32,
    t: f64,
    normal: DVec3,
}

/// The surfaces in depth-first order, each with the transform from the world to its own space.
fn flatten<'a>(
    scene: &'a Scene,
    objects: &[Object],
    outer: DAffine3,
) -> Vec<(DAffine3, &'a Shape)> {
    let surfaces = |object: &Object| match object.content {
        Content::Volume { .. } => unreachable!("these scenes have no volumes"),
        Content::Surface { shape, .. } => {
            vec![((outer * object.transform).inverse(), &scene[shape])]
        }
        Content::Group(group) => flatten(scene, &scene[group].objects, outer * object.transform),
    };
    objects.iter().flat_map(surfaces).collect()
}

/// Distances and normals, by Möller and Trumbore's test (1997).
fn cross_mesh(mesh: &Mesh, origin: DVec3, direction: DVec3) -> Vec<(f64, DVec3)> {
    let cross = |corners: &[u32; 3]| {
        let [a, b, c] = corners.map(|at| widen(mesh.positions[at as usize].into()));
        let (p, q) = (direction.cross(c - a), (origin - a).cross(b - a));
        let [t, u, v] =
            [q.dot(c - a), p.dot(origin - a), q.dot(direction)].map(|x| x / p.dot(b - a));
        let normal = (b - a).cross(c - a);
        (u >= 0.0 && v >= 0.0 && u + v <= 1.0 && normal != DVec3::ZERO).then_some((t, normal))
    };
    mesh.triangles.iter().filter_map(cross).collect()
}

/// Distances and normals, by the quadratic formula.
fn cross_quadric(quadric: Quadric, origin: DVec3, direction: DVec3) -> Vec<(f64, DVec3)> {
    let at = |t: f64| origin + t * direction;
    let swept = |t: f64, sweep: f32| at(t).y.atan2(at(t).x).rem_euclid(TAU) <= sweep.into();
    let round = |axes: DVec3, radius: f32, heights: [f32; 2], sweep: f32| {
        let (o, d) = (origin * axes, direction * axes);
        let (a, b, c) = (d.dot(d), o.dot(d), o.dot(o) - f64::from(radius).powi(2));
        let roots = [-1.0, 1.0].map(|sign| (sign * (b * b - a * c).sqrt() - b) / a);
        let kept =
            |&t: &f64| (heights[0]..=heights[1]).contains(&(at(t).z as f32)) && swept(t, sweep);
        roots.into_iter().filter(kept).map(|t| (t, at(t) * axes)).collect()
    };
    match quadric {
        Quadric::Sphere { radius, z_min, z_max, sweep } => {
            round(DVec3::ONE, radius, [z_min, z_max], sweep)
        }
        Quadric::Cylinder { radius, z_min, z_max, sweep } => {
            round(DVec3::new(1.0, 1.0, 0.0), radius, [z_min, z_max], sweep)
        }
        Quadric::Disk { radius, inner_radius, height, sweep } => {
            let t = (f64::from(height) - origin.z) / direction.z;
            let on_ring = (inner_radius..=radius).contains(&(at(t).truncate().length() as f32));
            (on_ring && swept(t, sweep)).then_some((t, DVec3::Z)).into_iter().collect()
        }
    }
}

/// All the crossings ahead, by instance and then by distance.
fn crossings(surfaces: &[(DAffine3, &Shape)], origin: DVec3, direction: DVec3) -> Vec<Crossing> {
    let mut found = Vec::new();
    for (instance, (inward, shape)) in (0..).zip(surfaces) {
        let (origin, direction) = (inward.transform_point3(origin), inward.matrix3 * direction);
        let mut own = match shape {
            Shape::Pieces(_) | Shape::Subdivision { .. } | Shape::Groom(_) => unreachable!(),
            Shape::Mesh(mesh) => {
                cross_mesh(&mesh.load(&Diagnostics::default()).unwrap(), origin, direction)
            }
            Shape::Quadric(quadric) => cross_quadric(*quadric, origin, direction),
            Shape::Loop { .. } => unreachable!("no test scene is subdivided"),
        };
        own.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (t, normal) in own.into_iter().filter(|&(t, _)| t > 0.0) {
            let normal = (inward.matrix3.transpose() * normal).normalize();
            found.push(Crossing { instance, t, normal });
        }
    }
    found
}

/// Checks that resuming a ray finds each of its crossings once, in the right place and facing the
/// right way. Since the hits also come in order, the first is the nearest.
fn check(scene: &Scene) {
    let (world, rays) = (world(scene), scenes::rays());
    let surfaces = flatten(scene, &scene.objects, DAffine3::IDENTITY);
    assert_eq!(world.instances(), surfaces.len() as u64);
    let (mut total, mut borderline) = (0, 0);
    for (ray, mut hits) in rays.iter().zip(enumerate(&world, &rays)) {
        let (origin, direction) = (widen(ray.origin), widen(ray.direction));
        hits.sort_by_key(|hit| hit.at.instance);
        let same = |(hit, expected): (&Hit, &Crossing)| {
            let point = facet(&world, hit).point();
            let height =
                |place: DVec3| (place - origin - expected.t * direction).dot(expected.normal);
            let on_ray = origin + f64::from(hit.at.t) * direction;
            let aside = (widen(point.position) - origin).reject_from(direction);
            hit.at.instance == expected.instance
                && height(on_ray).abs().max(height(widen(point.position)).abs()) < 2.0 * SLACK
                && aside.length() < SLACK
                && widen(point.geometric_normal).dot(expected.normal) > 1.0 - SLACK
        };
        let agrees = |nudge: DVec3| {
            let expected = crossings(&surfaces, origin + SLACK * nudge, direction);
            hits.len() == expected.len() && hits.iter().zip(&expected).all(same)
        };
        total += hits.len();
        if !agrees(DVec3::ZERO) {
            // A ray within rounding of an edge may pass on either side.
            let excused = DVec3::AXES.into_iter().any(|axis| agrees(axis) || agrees(-axis));
            assert!(excused, "{ray:?}\n{hits:?}\n{:?}", crossings(&surfaces, origin, direction));
            borderline += 1;
        }
    }
    assert!(total > rays.len() / 2, "only {total} hits");
    assert!(borderline < rays.len() / 100, "{borderline} rays needed an excuse");
}

#[test]
fn triangle_soups() {
    let random = &mut Random::new(4);
    check(&scenes::of_mesh(scenes::soup(3000, random), DAffine3::IDENTITY));
    check(&scenes::of_mesh(scenes::soup(1000, random), skew(random)));
}

#[test]
fn meshes_with_shared_vertices() {
    check(&scenes::of_mesh(scenes::ball(40), DAffine3::IDENTITY));
    check(&scenes::of_mesh(scenes::ball(5), DAffine3::from_scale(DVec3::new(-2.0, 1.5, 1.0))));
}

#[test]
fn quadrics() {
    let (mut scene, random) = (scenes::empty(), &mut Random::new(5));
    for quadric in QUADRICS {
        let shape = scene.add_shape(Shape::Quadric(quadric));
        let places = [DAffine3::IDENTITY, skew(random), skew(random)];
        scene.objects.extend(places.map(|place| scenes::solid(place, shape)));
    }
    check(&scene);
}

#[test]
fn nested_and_mirrored_instances() {
    check(&scenes::nested(SOLID));
}

#[test]
fn a_tiny_world() {
    let scene = scenes::tiny();
    assert!(world(&scene).is_tiny());
    check(&scene);
}

#[test]
fn overlapping_sets_of_instances() {
    check(&scenes::overlapping_sets());
}

#[test]
fn entry_points_change_no_hit() {
    let rays = scenes::rays();
    for mut scene in [scenes::overlapping_sets(), scenes::nested(SOLID)] {
        let [closed, opened] = [false, true].map(|opens| {
            scene.settings.debug.entry_points = Some(opens);
            world(&scene)
        });
        assert_eq!(closed.entry_points(), scene.objects.len());
        assert!(opened.entry_points() > closed.entry_points(), "{} objects", scene.objects.len());
        let [closed, opened] = [closed, opened].map(|world| {
            let bits =
                |(ray, hits): (&Ray, Vec<Hit>)| hits.iter().map(|hit| promised(ray, hit)).collect();
            rays.iter().zip(enumerate(&world, &rays)).map(bits).collect::<Vec<Vec<_>>>()
        });
        assert_eq!(closed, opened);
    }
}

#[test]
fn entry_points_change_no_hit_among_coplanar_faces_at_grazing_angles() {
    let (mut scene, random) = (scenes::empty(), &mut Random::new(12));
    let on_plane = |x: f64, y: f64| DVec3::new(x, y, 0.3 * x + 0.7 * y);
    for side in [37, 50] {
        let along = |step| 2.0 * f64::from(step) / f64::from(side) - 1.0;
        let grid = scenes::grid(side, |x, y| on_plane(along(x), along(y)));
        let shape = scenes::add_mesh(&mut scene, grid);
        scene.objects.push(scenes::solid(DAffine3::IDENTITY, shape));
    }
    let eye = on_plane(1.0, 3.0) + 5e-4 * DVec3::Z;
    let aim = |to: DVec3| crate::ray(eye, on_plane(to.x, to.y) - eye);
    let rays: Vec<_> = (0..20_000).map(|_| aim(0.9 * scenes::in_cube(random))).collect();
    let [closed, opened] = [false, true].map(|opens| {
        scene.settings.debug.entry_points = Some(opens);
        trace(&world(&scene), &rays)
    });
    assert!(closed.iter().all(|hit| !hit.missed()));
    assert!(closed == opened);
}

#[test]
fn entry_points_reach_through_four_levels_of_instances() {
    let random = &mut Random::new(11);
    for levels in 1..=6 {
        // A slanting ribbon fills little of its box, so opening it pays.
        let ribbon = |x, y| DVec3::splat(f64::from(x) / 6.0 - 2.0) + DVec3::X * f64::from(y) / 80.0;
        let mut scene = scenes::of_mesh(scenes::grid(24, ribbon), DAffine3::IDENTITY);
        let mut object = scene.objects.remove(0);
        for _ in 0..levels {
            let turn = glam::DQuat::from_scaled_axis(0.1 * widen(random.direction()));
            let place = DAffine3::from_rotation_translation(turn, 0.2 * scenes::in_cube(random));
            object = scenes::instance(&mut scene, place, vec![object]);
        }
        let copy = |y| Object { transform: scenes::shift(0.0, y, 0.0), ..object.clone() };
        scene.objects = [-0.2, 0.0, 0.2].map(copy).into();
        assert_eq!(world(&scene).entry_points() > 3, levels <= 4, "{levels} levels");
        let backdrop = scene.add_shape(Shape::Quadric(Quadric::sphere(7.5)));
        scene.objects.push(scenes::solid(DAffine3::IDENTITY, backdrop));
        check(&scene);
    }
}

#[test]
fn cones_carry_narrow_bundles_past_nodes() {
    let (world, rays) = (&world(&scenes::overlapping_sets()), &scenes::rays());
    assert!(trace(world, rays).iter().any(|hit| !hit.missed()));
    for isa in Isa::all() {
        let [single, packed] = [false, true].map(|cones| isa.run(Trace { world, rays, cones }).1);
        assert_eq!(single.cone_rays, 0);
        assert!((1..=rays.len() as u64 / 2).contains(&packed.cone_rays), "{packed:?}");
        assert!(packed.nodes < single.nodes, "{packed:?} against {single:?}");
    }
}
