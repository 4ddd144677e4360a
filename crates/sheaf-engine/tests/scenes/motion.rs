//! Motion blur, against the share of the shutter for which something covers a point or lights it.

use std::f64::consts::{PI, TAU};

use glam::{DAffine3, DVec3, Vec3};
use sheaf_scene::{LightKind, Mesh, Motion, Pose, Scene};

use crate::build::*;
use crate::render;

fn slide(from: f64, to: f64, height: f64) -> Option<Motion> {
    Motion::new(vec![shift(from, 0.0, height), shift(to, 0.0, height)])
}

/// `mesh` in each of these places.
pub fn posed(mesh: Mesh, places: &[DAffine3]) -> Mesh {
    let pose = |place: &DAffine3| {
        let moved = |&point: &[f32; 3]| {
            place.transform_point3(Vec3::from(point).as_dvec3()).as_vec3().into()
        };
        Pose { positions: mesh.positions.iter().map(moved).collect(), normals: Vec::new() }
    };
    Mesh { poses: places.iter().map(pose).collect(), ..mesh }
}

/// Checks the alpha of the probe, in a world that rays cross together and in one that they walk.
#[track_caller]
fn assert_covers(mut scene: Scene, expected: f64, what: &str) {
    render(&scene).mean(3).assert_is(expected, what);
    for number in 0..40 {
        add(&mut scene, mesh(cube()), diffuse(0.5), shift(f64::from(number), 9.0, 0.0));
    }
    render(&scene).mean(3).assert_is(expected, what);
}

fn mean_over_time(at: impl Fn(f64) -> f64) -> f64 {
    (0..1000).map(|step| at((f64::from(step) + 0.5) / 1000.0)).sum::<f64>() / 1000.0
}

#[test]
fn whatever_moves_covers_a_point_for_its_share_of_the_shutter() {
    let mut object = probe();
    add(&mut object, mesh(square()), diffuse(0.5), DAffine3::IDENTITY).motion =
        slide(-3.0, 5.0, 0.0);
    assert_covers(object.clone(), 2.0 / 8.0, "a transform");

    instance(&mut object, 0, &[DAffine3::IDENTITY]);
    object.objects[0].motion = slide(0.0, -3.0, 0.0);
    assert_covers(object, 2.0 / 5.0, "an instance against its member");

    let mut deforming = probe();
    let places = [-3.0, 1.5, -6.5].map(|x| shift(x, 0.0, 0.0));
    add(&mut deforming, mesh(posed(square(), &places)), diffuse(0.5), DAffine3::IDENTITY);
    assert_covers(deforming, 1.0 / 4.5 + 1.0 / 8.0, "there and back by poses");

    let mut camera = probe();
    add(&mut camera, disk(1.0), diffuse(0.5), DAffine3::IDENTITY);
    let eye = camera.camera.as_mut().unwrap();
    eye.motion = slide(0.0, 3.0, 0.0).map(|motion| motion.map(|key| key * eye.transform));
    assert_covers(camera, 1.0 / 3.0, "the camera");
}

#[test]
fn a_blade_turns_and_does_not_shrink() {
    let mut scene = probe();
    let blade = |time: f64| {
        shift(-3.0, 0.0, 0.0) * DAffine3::from_rotation_z(2.0 * TAU * time) * shift(3.0, 0.0, 0.0)
    };
    add(&mut scene, mesh(square()), diffuse(0.5), DAffine3::IDENTITY).motion =
        Motion::sample(blade);
    assert_covers(scene, (1f64 / 3.0).asin() / PI, "two turns");
}

#[test]
fn an_object_is_absent_while_its_transform_is_singular() {
    let mut scene = probe();
    let keys = vec![stretch(0.0, 0.0, 0.0), stretch(0.0, 0.0, 0.0), stretch(1.0, 1.0, 1.0)];
    let object = add(&mut scene, mesh(square()), lamp(), stretch(0.0, 0.0, 0.0));
    object.motion = Motion::new(keys.into_iter().map(|key| shift(0.5, 0.0, 0.0) * key).collect());
    assert_covers(scene, 0.25, "growing from nothing");
}

#[test]
fn a_moving_lamp_gives_its_mean_light() {
    let swing = |time: f64| {
        shift(3.0 * time - 1.0, 0.0, 2.0) * DAffine3::from_rotation_y(time - 0.5) * upside_down()
    };
    let mut scene = floor();
    add(&mut scene, mesh(square()), lamp(), swing(0.5)).motion = Motion::sample(swing);
    let motion = scene.objects[1].motion.clone().unwrap();
    render(&scene)
        .assert_grey(mean_over_time(|time| under_square(motion.at(time))), "a swinging panel");

    // It has no area half way through.
    let places = [1.0, 0.0, 2.0].map(|width| shift(0.0, 0.0, 2.0) * stretch(width, -1.0, -1.0));
    let (mut scene, motion) = (floor(), Motion::new(places.into()).unwrap());
    add(&mut scene, mesh(posed(square(), &places)), lamp(), DAffine3::IDENTITY);
    render(&scene)
        .assert_grey(mean_over_time(|time| under_square(motion.at(time))), "a collapsing panel");

    // A sphere lights like a point at its centre: cos / d², here from a height of 2.
    let falloff = mean_over_time(|time| 2.0 / (4.0 + (4.0 * time - 1.0).powi(2)).powf(1.5));
    let mut scene = floor();
    add(&mut scene, sphere(0.5), lamp(), shift(0.0, 0.0, 2.0)).motion = slide(-1.0, 3.0, 2.0);
    render(&scene).assert_grey(FLOOR * 0.25 * falloff, "a sliding sphere");

    let swell = |time: f64| shift(0.0, 0.0, 2.0) * DAffine3::from_scale(DVec3::splat(1.0 + time));
    scene.objects[1].motion = Motion::sample(swell);
    render(&scene).assert_grey(FLOOR * 0.25 / 4.0 * 7.0 / 3.0, "a swelling sphere");

    let mut scene = floor();
    light(&mut scene, LightKind::Point { position: 2.0 * DVec3::Z }).motion = slide(-1.0, 3.0, 0.0);
    render(&scene).assert_grey(FLOOR / PI * falloff, "a point");
}

#[test]
fn a_shadow_falls_at_the_time_of_its_path() {
    let mut scene = floor();
    light(&mut scene, LightKind::Distant { direction: DVec3::NEG_Z, angle: 0.0 });
    add(&mut scene, mesh(square()), diffuse(0.0), DAffine3::IDENTITY).motion = slide(0.0, 4.0, 1.0);
    render(&scene).assert_grey(0.75 * FLOOR / PI, "a passing roof");
    // The camera keeps under the roof, so it never sees the sun.
    scene.objects[0].transform = stretch(9.0, 9.0, 1.0);
    let eye = scene.camera.as_mut().unwrap();
    eye.motion = slide(0.0, 4.0, 0.0).map(|motion| motion.map(|key| key * eye.transform));
    assert_eq!(render(&scene).mean(0).mean, 0.0);
}
