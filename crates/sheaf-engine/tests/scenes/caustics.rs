//! Photons against analytic answers, and against paths that find a wide light by themselves.

use std::f64::consts::PI;

use glam::{DAffine3, DVec3};
use sheaf_scene::{LightKind, Material, Metal, Roughness, Scene, Surface};

use crate::build::*;
use crate::{Render, render};

fn marked(material: Material) -> Material {
    Material { caustics: true, ..material }
}

/// A close look at a floor under water of index 1.5, whose surface is 1 above it, and reaches `half` to each side.
pub fn sea(half: f64) -> Scene {
    let mut scene = stage(overhead(0.5, 0.02));
    (scene.settings.max_depth, scene.settings.spp) = (2, 16);
    add(
        &mut scene,
        mesh(square()),
        diffuse(FLOOR as f32),
        shift(0.25, 0.0, 0.0) * stretch(half, half, 1.0),
    );
    add(
        &mut scene,
        mesh(square()),
        marked(glass(1.5)),
        shift(0.3 * half, 0.1, 1.0) * stretch(half, half, 1.0),
    );
    scene
}

/// Neighbouring pixels share photons, so their spread says too little of the error.
#[track_caller]
fn assert_near(found: f64, expected: f64, what: &str) {
    assert!((found / expected - 1.0).abs() < 0.02, "{what}: {found} for {expected}");
}

#[test]
fn every_kind_of_light_reaches_the_floor_once() {
    // A narrow cone spreads over 2 in air, and over 1 / 1.5 in water.
    let (lit, spread) = (FLOOR / PI * 0.96, (2.0 + 1.0 / 1.5f64).powi(2));
    for (kind, expected, what) in [
        (LightKind::Distant { direction: DVec3::NEG_Z, angle: 0.0 }, lit, "a sharp sun"),
        (LightKind::Distant { direction: DVec3::NEG_Z, angle: 0.5 }, lit, "a sun"),
        (LightKind::Point { position: DVec3::Z * 3.0 }, lit / spread, "a point"),
        (
            LightKind::Spot {
                position: DVec3::Z * 3.0,
                direction: DVec3::NEG_Z,
                inner_angle: 20.0,
                outer_angle: 30.0,
            },
            lit / spread,
            "a spot",
        ),
    ] {
        let mut scene = sea(3.0);
        light(&mut scene, kind);
        assert_near(render(&scene).mean(0).mean, expected, what);
    }
    for (shape, area, what) in
        [(mesh(square()), 4e-4, "a panel"), (sphere(1.0), PI * 1e-4, "a bulb")]
    {
        let mut scene = sea(3.0);
        scene.settings.spp = 32;
        add(
            &mut scene,
            shape,
            lamp(),
            shift(0.0, 0.0, 3.0) * upside_down() * stretch(0.01, 0.01, 0.01),
        );
        assert_near(render(&scene).mean(0).mean, lit * area / spread, what);
    }
}

#[test]
fn they_pass_a_window_and_come_off_a_mirror() {
    let mut scene = sea(3.0);
    scene.settings.max_depth = 3;
    add(
        &mut scene,
        mesh(square()),
        material(Surface::ThinDielectric { ior: 1.5.into() }),
        shift(0.1, 0.0, 2.0),
    );
    scene.materials[0] = diffuse(0.05);
    light(&mut scene, LightKind::Distant { direction: DVec3::NEG_Z, angle: 0.0 });
    assert_near(render(&scene).mean(0).mean, 0.05 / PI * 0.96 * 0.96 / 1.04, "a window over water");

    let mut scene = sea(3.0);
    scene.materials[1] = marked(material(Surface::Conductor {
        metal: Metal::Reflectance(1.0.into()),
        roughness: Roughness::alpha(0.0),
        coat: None,
    }));
    light(&mut scene, LightKind::Point { position: DVec3::Z * 0.6 });
    assert_near(render(&scene).mean(0).mean, FLOOR / PI * (1.0 / 0.36 + 1.0 / 1.96), "a mirror");
}

#[test]
fn under_a_wide_light_they_give_the_reference() {
    let mut scene = stage(overhead(0.15, 0.9));
    add(&mut scene, mesh(square()), diffuse(FLOOR as f32), stretch(3.0, 3.0, 1.0));
    add(&mut scene, sphere(0.6), marked(glass(1.5)), shift(0.2, 0.0, 0.9));
    light(&mut scene, LightKind::Distant { direction: DVec3::new(-0.2, 0.0, -1.0), angle: 30.0 });
    light(&mut scene, DOME).colour *= 0.05;
    scene.settings.spp = 96;
    let photons = render(&scene);
    (scene.settings.reference, scene.settings.spp) = (true, 2048);
    let reference = render(&scene);
    assert!(photons.statistics.lighting.photons > 0 && reference.statistics.lighting.photons == 0);
    let ring = |render: &Render, ring: u32| {
        let is_in = |at: u32| {
            (f64::from(at % 32) - 15.5).hypot(f64::from(at / 32) - 15.5) as u32 / 5 == ring
        };
        (0..)
            .zip(render.channel(0))
            .filter(|&(at, _)| is_in(at))
            .map(|(_, value)| value)
            .sum::<f64>()
    };
    (0..4).for_each(|at| {
        assert_near(ring(&photons, at), ring(&reference, at), &format!("ring {at}"))
    });
}

#[test]
fn the_guide_finds_every_part_of_a_close_up_in_a_wide_sea() {
    let mut scene = sea(200.0);
    scene.camera = Some(overhead(0.5, 0.5));
    scene.objects[0].transform = DAffine3::from_rotation_y(0.1) * scene.objects[0].transform;
    light(&mut scene, LightKind::Distant { direction: DVec3::NEG_Z, angle: 0.0 });
    let expected = FLOOR / PI * 0.96 * 0.1f64.cos();
    let worst =
        render(&scene).channel(0).map(|value| (value / expected - 1.0).abs()).fold(0.0, f64::max);
    assert!(worst < 0.6, "{worst}");
    scene.settings.debug.lighting.photon_guiding = false;
    assert!(render(&scene).channel(0).filter(|&value| value == 0.0).count() > 900);
}

#[test]
fn it_finds_a_creek_that_runs_into_the_land() {
    let mut scene = sea(200.0);
    scene.camera = Some(overhead(0.5, 0.5));
    // All but a square metre of one quarter is dry, where no photon bounces.
    for (x, y) in [(100.6, 100.0), (100.0, 100.6)] {
        add(
            &mut scene,
            mesh(square()),
            diffuse(0.0),
            shift(x, y, 1.2) * stretch(100.0, 100.0, 1.0),
        );
    }
    light(&mut scene, LightKind::Distant { direction: DVec3::NEG_Z, angle: 0.0 });
    let worst = render(&scene)
        .channel(0)
        .map(|value| (value / (FLOOR / PI * 0.96) - 1.0).abs())
        .fold(0.0, f64::max);
    assert!(worst < 0.6, "{worst}");
}
