//! Curves and particles, against their control points in `f64`.

use std::sync::Arc;

use glam::{DAffine3, DVec3};
use sheaf_kernel::ray::{Cursor, Ray};
use sheaf_scene::{Asset, Basis, Camera, Form, Groom, Projection, Scene, Shape, Strands};
use sheaf_testkit::Random;

use crate::scenes::{empty, in_cube, shift, solid};
use crate::{Trace, enumerate, facet, narrow, ray, trace, widen, world};

fn scene_of(form: &Form, strands: &Strands) -> Scene {
    let (mut scene, pieces) = (empty(), vec![Asset::ready("groom", strands.clone())]);
    let segments =
        strands.counts.iter().map(|&count| form.basis.segments(count as usize) as u64).sum();
    let shape = scene.add_shape(Shape::Groom(Arc::new(Groom {
        form: form.clone().into(),
        pieces,
        segments,
    })));
    scene.objects.push(solid(DAffine3::IDENTITY, shape));
    scene
}

/// So many strands of so many `points`, where `point` gives the numbers of each.
fn grown(
    form: &Form,
    count: usize,
    points: impl Fn(usize) -> usize,
    mut point: impl FnMut(usize, usize) -> Vec<f64>,
) -> Strands {
    let mut strands = Strands::default();
    for strand in 0..count {
        let numbers: Vec<_> = (0..points(strand))
            .flat_map(|at| point(strand, at))
            .map(|number| number as f32)
            .collect();
        strands.push(form, [&numbers, &[]]);
    }
    strands
}

/// Wandering strands of several lengths that taper, and that drift if they have several poses.
fn tangle(form: &Form, random: &mut Random) -> Strands {
    let (mut place, mut heading) = (DVec3::ZERO, DVec3::ZERO);
    grown(
        form,
        150,
        |strand| form.basis.points(if form.basis == Basis::Point { 1 } else { 1 + strand % 7 }),
        |_, at| {
            (place, heading) = if at == 0 {
                (in_cube(random), in_cube(random))
            } else {
                (place + 0.12 * heading, heading + 0.4 * in_cube(random))
            };
            let poses = (0..form.poses).flat_map(|pose| {
                (place + 0.1 * (pose * pose) as f64 * heading.cross(DVec3::Z)).to_array()
            });
            poses.chain([0.06 / (1.0 + 0.1 * at as f64)]).collect()
        },
    )
}

/// Balls at close steps along all strands, at a `time`.
fn balls(form: &Form, strands: &Strands, time: f32) -> Vec<(DVec3, f64)> {
    let (size, pose, mut balls) = (form.point_size(), time * (form.poses - 1) as f32, Vec::new());
    for [points, _] in strands.each(form) {
        for segment in 0..form.basis.segments(points.len() / size) {
            for s in (0..=48).map(|step| step as f32 / 48.0) {
                let number = |number: usize| {
                    f64::from(
                        form.cubic(&points[segment * form.basis.stride() * size..], number).at(s),
                    )
                };
                let [from, to] = [pose.floor(), pose.ceil()].map(|pose| {
                    DVec3::from([0, 1, 2].map(|axis| number(3 * pose as usize + axis)))
                });
                balls.push((from.lerp(to, pose.fract().into()), number(form.radius())));
            }
        }
    }
    balls
}

/// Where a ray of unit direction first enters a ball, if all are so much `wider`.
fn entrance(balls: &[(DVec3, f64)], ray: &Ray, wider: f64) -> f64 {
    let enters = |&(centre, radius): &(DVec3, f64)| {
        let (offset, direction) = (centre - widen(ray.origin), widen(ray.direction));
        offset.dot(direction)
            - ((radius + wider).powi(2) - offset.cross(direction).length_squared()).sqrt()
    };
    balls.iter().map(enters).filter(|&t| t > 0.0).fold(f64::INFINITY, f64::min)
}

#[test]
fn every_basis_is_hit_within_a_pixel_of_its_true_surface_at_any_time() {
    const PIXEL: f64 = 0.002;
    for (basis, poses) in Basis::ALL.into_iter().flat_map(|basis| [(basis, 1), (basis, 3)]) {
        let (form, mut random) = (Form { poses, ..Form::new(basis) }, Random::new(poses as u32));
        let strands = tangle(&form, &mut random);
        let mut scene = scene_of(&form, &strands);
        (scene.camera, scene.settings.resolution) = (
            Some(Camera::new(shift(0.0, 0.0, -9.0), Projection::Orthographic { scale: 1.0 })),
            [1000; 2],
        );
        let (world, mut found) = (world(&scene), 0);
        for time in [0.0, 0.3, 0.9] {
            let aimed = |_| {
                let from = 5.0 * widen(random.direction());
                Ray { time, ..ray(from, (in_cube(&mut random) - from).normalize()) }
            };
            let (rays, balls): (Vec<_>, _) =
                ((0..120).map(aimed).collect(), balls(&form, &strands, time));
            for (ray, hit) in rays.iter().zip(trace(&world, &rays)) {
                let t = f64::from(hit.at.t);
                assert!(
                    (entrance(&balls, ray, PIXEL)..=entrance(&balls, ray, -PIXEL)).contains(&t),
                    "{basis:?}, {poses} poses: {t} for {ray:?}"
                );
                if !hit.missed() {
                    let mut facet = facet(&world, &hit);
                    world.view().fetch(&hit, Some(time), &mut facet);
                    let point = facet.point();
                    assert!(
                        (point.position - ray.direction * hit.at.t - ray.origin).length() < 4e-4,
                        "{basis:?}"
                    );
                    assert!(point.geometric_normal.dot(ray.direction) < 0.25, "{basis:?}");
                    found += 1;
                }
            }
        }
        assert!(found > 40, "{basis:?}: {found}");
    }
}

#[test]
fn a_ray_crosses_a_curve_once_wherever_its_links_and_runs_meet_and_a_particle_twice() {
    let mut random = Random::new(8);
    let slanted = |_| {
        let (x, slant) = (1.0 + 9.0 * f64::from(random.uniform()), 3.0 * in_cube(&mut random).x);
        ray([x - slant, 0.05 * in_cube(&mut random).x, -1.0], [slant, 0.0, 1.0])
    };
    let (form, rays) = (Form::new(Basis::BSpline), Vec::from_iter((0..500).map(slanted)));
    let straight = world(&scene_of(
        &form,
        &grown(&form, 1, |_| 14, |_, at| vec![at as f64 - 1.0, 0.0, 0.0, 0.1]),
    ));
    assert!(enumerate(&straight, &rays).iter().all(|hits| hits.len() == 1));
    // One that goes on from within it, in any direction but along it, meets nothing.
    let onward = rays.iter().zip(trace(&straight, &rays)).map(|(ray, hit)| {
        let point = facet(&straight, &hit).point();
        let direction = narrow(widen(ray.direction).normalize() * DVec3::new(-2.0, 1.0, 1.0));
        Ray {
            after: Cursor { t: 0.0, ..hit.at },
            ..Ray::new(point.beside(direction), direction, ray.kind)
        }
    });
    assert!(trace(&straight, &onward.collect::<Vec<_>>()).iter().all(|hit| hit.missed()));

    // A strand that folds back is met on both of its legs.
    let form = Form::new(Basis::Linear);
    let corners = [[0.0, 0.0], [4.0, 0.0], [0.0, 1.0]];
    let folded = world(&scene_of(
        &form,
        &grown(&form, 1, |_| 3, |_, at| vec![corners[at][0], 0.0, corners[at][1], 0.1]),
    ));
    assert_eq!(enumerate(&folded, &[ray([1.0, 0.0, -1.0], DVec3::Z)])[0].len(), 2);

    let form = Form::new(Basis::Point);
    let row =
        world(&scene_of(&form, &grown(&form, 40, |_| 1, |at, _| vec![at as f64, 0.0, 0.0, 0.25])));
    let hits = &enumerate(&row, &[ray([-1.0, 0.0, 0.0], DVec3::X)])[0];
    assert_eq!(hits.len(), 80);
    assert!(
        hits.iter().enumerate().all(|(at, hit)| (hit.at.t - 0.75 - 0.5 * at as f32).abs() < 1e-3)
    );
}

#[test]
fn a_ribbon_is_flat_and_as_wide_as_it_says_across_its_normal() {
    let form = Form { is_ribbon: true, ..Form::new(Basis::Bezier) };
    let world = world(&scene_of(
        &form,
        &grown(&form, 1, |_| 7, |_, at| vec![at as f64, 0.0, 0.0, 0.5, 0.0, 0.6, 0.8]),
    ));
    let rays: Vec<_> = (0..100)
        .map(|at| {
            ray([0.03 + 0.059 * f64::from(at), 0.01 * f64::from(at) - 0.495, 3.0], DVec3::NEG_Z)
        })
        .collect();
    for (ray, hit) in rays.iter().zip(trace(&world, &rays)) {
        assert_eq!(hit.missed(), ray.origin.y.abs() > 0.4, "{ray:?}");
        if !hit.missed() {
            let point = facet(&world, &hit).point();
            assert!(
                widen(point.position)
                    .distance(widen(ray.origin).with_z(-0.75 * f64::from(ray.origin.y)))
                    < 2e-4
            );
            assert!(widen(point.normal).distance(DVec3::new(0.0, 0.6, 0.8)) < 1e-3);
            assert!(
                (point.uv.x - ray.origin.x / 6.0).abs()
                    + (point.uv.y - 0.5 - ray.origin.y / 0.8).abs()
                    < 1e-3
            );
        }
    }
}

#[test]
fn fine_hairs_in_a_wide_field_stay_where_they_are() {
    let (form, mut random) = (Form::new(Basis::Linear), Random::new(2));
    let roots: Vec<_> = (0..300)
        .map(|_| (in_cube(&mut random) * DVec3::new(200.0, 200.0, 0.0)).as_vec3().as_dvec3())
        .collect();
    let world = world(&scene_of(
        &form,
        &grown(
            &form,
            300,
            |_| 2,
            |strand, at| vec![roots[strand].x, roots[strand].y, 0.1 * at as f64, 2e-4],
        ),
    ));
    for (aside, is_hit) in [(1e-4, true), (-1e-4, true), (3e-4, false), (-3e-4, false)] {
        let rays: Vec<_> = roots
            .iter()
            .map(|root| Ray { t_max: 0.1, ..ray(root + DVec3::new(aside, -0.05, 0.05), DVec3::Y) })
            .collect();
        assert!(trace(&world, &rays).iter().all(|hit| hit.missed() != is_hit), "{aside}");
    }
}

#[test]
fn combed_fur_is_small_and_seldom_split_and_so_are_particles() {
    let (form, mut random, mut root) = (Form::new(Basis::BSpline), Random::new(3), DVec3::ZERO);
    let fur = grown(
        &form,
        20_000,
        |_| 12,
        |_, at| {
            root = if at == 0 { in_cube(&mut random).with_z(0.0) } else { root };
            let t = at as f64 / 11.0;
            (root + 0.3 * DVec3::new(t * t, t, t))
                .to_array()
                .into_iter()
                .chain([1e-3 * (1.2 - t)])
                .collect()
        },
    );
    let fur = world(&scene_of(&form, &fur));
    let (size, rays) = (
        fur.size(),
        Vec::from_iter((0..2000).map(|_| ray(in_cube(&mut random).with_z(1.0), DVec3::NEG_Z))),
    );
    assert!(size.segments == 180_000 && size.segment_bytes <= 24 * size.segments, "{size:?}");
    let counters = sheaf_math::Isa::best().run(Trace { world: &fur, rays: &rays, cones: false }).1;
    assert!(
        counters.segments > 1000 && counters.split_segments * 10 < counters.segments,
        "{counters:?}"
    );

    let form = Form::new(Basis::Point);
    let dust = grown(
        &form,
        50_000,
        |_| 1,
        |at, _| {
            in_cube(&mut random).to_array().into_iter().chain([1e-3 + 1e-8 * at as f64]).collect()
        },
    );
    let size = world(&scene_of(&form, &dust)).size();
    assert!(size.particles == 50_000 && size.particle_bytes <= 14 * size.particles, "{size:?}");
}
