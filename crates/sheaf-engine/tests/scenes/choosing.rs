//! Scenes of many lights, and of lights that are uneven: whatever chooses among them gives the same mean, with less noise.

use std::f64::consts::PI;
use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3};
use sheaf_scene::{
    Interpolation, LightKind, Lighting, Medium, Profile, Quadric, Rgb, Scene, Shape, Shaping, Simd,
};
use sheaf_testkit::Random;

use crate::build::*;
use crate::media::{billows, place};
use crate::{Render, assert_agree, render};

fn with(scene: &Scene, change: impl FnOnce(&mut Lighting)) -> Render {
    let mut scene = scene.clone();
    change(&mut scene.settings.debug.lighting);
    render(&scene)
}

#[track_caller]
fn assert_quieter(better: &Render, worse: &Render, factor: f64, what: &str) {
    let (a, b) = (better.mean(0), worse.mean(0));
    assert_agree(a, b, what);
    assert!(factor * a.error * a.error < b.error * b.error, "{what}: {a:?} and {b:?}");
}

/// Lamps over a floor, of which a wall hides all but those of positive x. Returns what the others give.
fn lamps(scene: &mut Scene, count: u32, shaping: impl Fn(DVec3) -> Option<(Shaping, f64)>) -> f64 {
    let (mut random, mut sum) = (Random::new(5), 0.0);
    add(
        scene,
        mesh(square()),
        diffuse(0.0),
        shift(-0.05, 0.0, 0.0) * DAffine3::from_rotation_y(PI / 2.0) * stretch(50.0, 50.0, 1.0),
    );
    for _ in 0..count {
        let ([x, y], [z, strength]) =
            (random.point().to_array().map(f64::from), random.point().to_array().map(f64::from));
        let (position, strength) = (
            DVec3::new((8.0 * x - 7.0).round() + 0.5 * x - 0.8, 8.0 * y - 4.0, 1.0 + 2.0 * z),
            0.1 + strength,
        );
        let (lamp, shaped) = (light(scene, LightKind::Point { position }), shaping(position));
        let factor = shaped.as_ref().map_or(1.0, |shaped| shaped.1);
        (lamp.colour, lamp.controls.shaping) =
            (Rgb::splat(strength as f32), shaped.map(|shaped| shaped.0.into()));
        sum += if position.x > -0.05 {
            factor * strength * position.z / position.length().powi(3)
        } else {
            0.0
        };
    }
    FLOOR / PI * sum
}

#[test]
fn cache_points_learn_which_lamps_are_hidden() {
    let mut scene = floor();
    scene.settings.spp = 256;
    let expected = lamps(&mut scene, 2000, |_| None);
    let [cached, by_tree, by_power] = [
        render(&scene),
        with(&scene, |it| it.cache_points = Some(false)),
        with(&scene, |it| it.light_tree = false),
    ];
    [&cached, &by_tree, &by_power].iter().for_each(|render| render.assert_grey(expected, "lamps"));
    assert_quieter(&cached, &by_tree, 4.0, "cache points");
    assert!(
        cached.statistics.lighting.cache_points > 1 && by_tree.statistics.lighting.pilot_paths == 0
    );
}

#[test]
fn a_profile_counts_in_the_choice() {
    // A beam that is 5 degrees to each side, and a trickle elsewhere.
    let factors = (0..2 * 73).map(|at| if at % 73 < 3 { 1.0 } else { 1e-4 }).collect();
    let profile = Some(Arc::new(Profile { columns: 73, factors }));
    let mut scene = floor();
    scene.settings.spp = 256;
    let expected = lamps(&mut scene, 1000, |position| {
        let is_aimed = (position.y * 1000.0) as i64 % 16 == 0;
        let z = if is_aimed { position.normalize() } else { DVec3::NEG_Z };
        let (x, y) = z.any_orthonormal_pair();
        Some((
            Shaping { profile: profile.clone(), ..Shaping::even(DMat3::from_cols(x, y, z)) },
            if is_aimed { 1.0 } else { 1e-4 },
        ))
    });
    let cached = render(&scene);
    cached.assert_grey(expected, "beams");
    assert_quieter(&cached, &with(&scene, |it| it.light_tree = false), 20.0, "beams");
}

#[test]
fn a_skylight_needs_no_portal() {
    let (mut scene, hole) = (floor(), shift(0.5, 0.3, 1.0) * stretch(0.15, 0.15, 1.0));
    for (x, y) in [(100.15, 0.0), (-100.15, 0.0), (0.0, 100.15), (0.0, -100.15)] {
        add(
            &mut scene,
            mesh(square()),
            diffuse(0.0),
            shift(0.5 + x, 0.3 + y, 1.0) * stretch(100.0, 100.0, 1.0),
        );
    }
    light(&mut scene, DOME);
    // What passes under the roof's edge is kept out too.
    add(
        &mut scene,
        Shape::Quadric(Quadric::Cylinder {
            radius: 50.0,
            z_min: -1.0,
            z_max: 2.0,
            sweep: std::f32::consts::TAU,
        }),
        diffuse(0.0),
        DAffine3::IDENTITY,
    );
    scene.settings.spp = 256;
    let cached = render(&scene);
    cached.assert_grey(under_square(hole), "a skylight");
    assert_quieter(&cached, &with(&scene, |it| it.cache_points = Some(false)), 3.0, "a skylight");
}

#[test]
fn a_spot_on_a_large_emitter_is_sampled_where_it_is() {
    let tube = Quadric::Cylinder { radius: 1.0, z_min: -1.0, z_max: 1.0, sweep: 5.0 };
    for (shape, what) in [
        (mesh(square()), "a square"),
        (mesh(sheet(64)), "a fine mesh"),
        (disk(1.0), "a disk"),
        (sphere(1.0), "a sphere"),
        (Shape::Quadric(tube), "a tube"),
    ] {
        let mut scene = floor();
        let spots =
            image(
                &mut scene,
                [64, 64],
                |x, y| if x % 21 == 7 && y % 27 == 9 { 500.0 } else { 0.01 },
            );
        let mut material =
            glowing(diffuse(0.0), image_texture(&mut scene, spots, Interpolation::Nearest));
        material.emission.as_mut().unwrap().two_sided = true;
        add(&mut scene, shape, material, shift(0.2, 0.0, 1.5) * DAffine3::from_rotation_x(0.8));
        let sampled = render(&scene);
        scene.settings.spp *= 16;
        assert_quieter(&sampled, &with(&scene, |it| it.emitters = false), 6.0, what);
    }
}

#[test]
fn a_flame_is_a_light() {
    for extinction in [0.0, 12.0] {
        let mut scene = floor();
        scene.settings.spp = 128;
        let flame = Medium {
            emission: 50.0.into(),
            emits_by_density: true,
            ..Medium::new("flame", extinction, 0.0)
        };
        place(&mut scene, vec![billows(4)], flame, shift(0.3, 0.0, 1.0) * stretch(0.15, 0.15, 0.2));
        let sampled = render(&scene);
        assert!(
            sampled.statistics.lights > 100 && sampled.mean(0).error < 0.01 * sampled.mean(0).mean
        );
        assert_quieter(&sampled, &with(&scene, |it| it.emitters = false), 4.0, "a flame");
    }
}

#[test]
fn a_halo_keeps_the_power_of_its_sun() {
    for (share, angle) in [(0.3, 1.0), (0.9, 12.0), (1.0, 60.0)] {
        let mut scene = floor();
        light(&mut scene, LightKind::Halo { direction: DVec3::NEG_Z, angle }).colour *= share;
        light(&mut scene, LightKind::Distant { direction: DVec3::NEG_Z, angle: 0.5 }).colour *=
            1.0 - share;
        let found = render(&scene).mean(0).mean / (FLOOR / PI);
        assert!((found - 1.0).abs() < 0.002, "{angle}: {found}");
    }
}

#[test]
fn lights_that_cannot_shine_are_left_out_and_named() {
    for (colour, is_panel) in [Rgb::ZERO, Rgb::new(-1.0, 1.0, 1.0), Rgb::new(1.0, f32::NAN, 1.0)]
        .into_iter()
        .flat_map(|colour| [(colour, false), (colour, true)])
    {
        let mut scene = floor();
        light(&mut scene, LightKind::Point { position: DVec3::Z });
        if is_panel {
            let mut panel = sheaf_scene::Material { name: "bad".into(), ..lamp() };
            panel.emission.as_mut().unwrap().radiance = colour;
            add(&mut scene, mesh(square()), panel, shift(0.0, 0.0, 2.0) * upside_down());
        } else {
            scene.lights.push(sheaf_scene::Light::new("bad", colour, DOME));
        }
        let render = render(&scene);
        render.assert_grey(FLOOR / PI, "the good one");
        assert!(
            matches!(&render.notes[..], [note] if note.starts_with("bad: ") && note.ends_with("left out")),
            "{:?}",
            render.notes
        );
    }
}

#[test]
fn learning_depends_on_neither_the_schedule_nor_the_crop() {
    let mut scene = stage(perspective(DVec3::new(3.0, -3.0, 3.0), DVec3::ZERO, 40.0));
    scene.settings.spp = 6;
    add(&mut scene, mesh(sheet(40)), diffuse(0.6), stretch(5.0, 5.0, 1.0));
    add(
        &mut scene,
        mesh(ball(24)),
        sheaf_scene::Material { caustics: true, ..glass(1.5) },
        shift(0.6, 0.0, 0.6) * stretch(0.4, 0.4, 0.4),
    );
    add(&mut scene, mesh(cube()), glass(1.5), shift(0.5, 1.0, 0.9) * stretch(0.5, 0.5, 0.02));
    let medium = Some(scene.add_medium(Medium::new("murk", 2.0, 0.9)));
    add(
        &mut scene,
        mesh(cube()),
        sheaf_scene::Material { medium, ..glass(1.4) },
        shift(0.9, -1.0, 0.61) * stretch(0.6, 0.6, 0.6),
    );
    lamps(&mut scene, 300, |_| None);
    light(&mut scene, DOME).colour *= 0.1;
    let whole = render(&scene);
    assert!(whole.statistics.lighting.cache_points > 20 && whole.statistics.lighting.photons > 0);
    for (threads, batch, simd, page_faults) in
        [(3, 77, Some(Simd::Portable), false), (2, 1 << 16, None, true)]
    {
        let mut scene = scene.clone();
        (scene.settings.threads, scene.settings.batch) = (Some(threads), Some(batch));
        (scene.settings.debug.simd, scene.settings.debug.page_faults) = (simd, page_faults);
        assert_eq!(render(&scene).digest, whole.digest, "{threads} threads");
    }
    scene.settings.crop = Some([0, 20, 32, 23]);
    assert_eq!(render(&scene).picture.pixels, whole.picture.pixels[20 * 32..23 * 32]);
}
