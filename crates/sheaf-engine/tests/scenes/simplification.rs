//! What simplified paths keep: the light behind glass, and that off mirrors.

use std::f64::consts::PI;

use glam::{DAffine3, DVec3};
use sheaf_scene::{LightKind, Material, Metal, OpenPbr, Rgb, Roughness, Scene, Surface};

use crate::build::*;
use crate::render;

/// What one face of glass of index 1.5 reflects at this cosine.
fn reflectance(cosine: f64) -> f64 {
    let inner = (1.25 + cosine * cosine).sqrt();
    (((cosine - inner) / (cosine + inner)).powi(2)
        + ((2.25 * cosine - inner) / (2.25 * cosine + inner)).powi(2))
        / 2.0
}

fn clear(change: impl FnOnce(&mut OpenPbr)) -> Material {
    let mut surface = OpenPbr {
        transmission_weight: 1.0.into(),
        specular_roughness: 0.05.into(),
        ..OpenPbr::default()
    };
    change(&mut surface);
    material(surface.into())
}

fn pane(scene: &mut Scene, material: Material) {
    add(scene, mesh(cube()), material, shift(0.1, 0.3, 1.0) * stretch(30.0, 30.0, 0.05));
}

#[test]
fn the_sun_shines_through_a_pane() {
    let tinted = clear(|it| {
        (it.transmission_color, it.transmission_depth) = (Rgb::splat(0.6).into(), 0.1.into())
    });
    for (cosine, angle) in [(1.0, 0.0), (0.5, 0.53)] {
        let (sun, face) = (
            LightKind::Distant {
                direction: -DVec3::new(f64::sqrt(1.0 - cosine * cosine), 0.0, cosine),
                angle,
            },
            reflectance(cosine),
        );
        let both = (1.0 - face).powi(2);
        for (material, share, what) in [
            (glass(1.5), both, "glass"),
            (clear(|_| {}), both, "OpenPBR"),
            (tinted.clone(), both * 0.6f64.powf(1.0 / cosine), "tinted"),
        ] {
            let mut scene = floor();
            pane(&mut scene, material);
            light(&mut scene, sun.clone());
            render(&scene).assert_grey(FLOOR / PI * cosine * share, what);
        }
        let mut scene = floor();
        add(
            &mut scene,
            mesh(square()),
            material(Surface::ThinDielectric { ior: 1.5.into() }),
            shift(0.1, 0.3, 1.0) * stretch(30.0, 30.0, 1.0),
        );
        light(&mut scene, sun);
        render(&scene)
            .assert_grey(FLOOR / PI * cosine * (1.0 - face) / (1.0 + face), "a thin pane");
    }
}

#[test]
fn its_shadows_stay_hard() {
    let mut scene = stage(overhead(0.5, 0.16));
    add(&mut scene, mesh(square()), diffuse(FLOOR as f32), DAffine3::IDENTITY);
    pane(&mut scene, glass(1.5));
    add(&mut scene, mesh(square()), diffuse(0.0), shift(-1.0, 0.0, 1.5));
    light(&mut scene, LightKind::Distant { direction: DVec3::NEG_Z, angle: 0.0 });
    scene.settings.max_depth = 1;
    let lit: Vec<_> = render(&scene)
        .channel(0)
        .take(32)
        .map(|value| (value / (FLOOR / PI * 0.9216) * 1000.0).round())
        .collect();
    assert!(
        lit == [[0.0; 16], [1000.0; 16]].concat() || lit == [[1000.0; 16], [0.0; 16]].concat(),
        "{lit:?}"
    );
}

#[test]
fn rays_and_shadow_rays_share_a_dome_behind_glass() {
    let even = |faces: i32| {
        (0..1000)
            .map(|at| (f64::from(at) + 0.5) / 1000.0)
            .map(|cosine| 0.002 * cosine * (1.0 - reflectance(cosine)).powi(faces))
            .sum::<f64>()
    };
    let under = |centre: f64, half: f64, material: Material| {
        let mut scene = floor();
        (scene.settings.spp, scene.camera) = (256, Some(overhead(0.005, 1e-4)));
        add(
            &mut scene,
            mesh(cube()),
            material,
            shift(0.1, 0.3, centre) * stretch(30.0, 30.0, half),
        );
        light(&mut scene, DOME);
        scene
    };
    render(&under(0.02, 0.01, glass(1.5))).assert_grey(FLOOR * even(2), "a pane");
    render(&under(0.02, 0.01, clear(|_| {}))).assert_grey(FLOOR * even(2), "an OpenPBR pane");
    // Bent rays would mostly be reflected back in.
    render(&under(0.0, 0.01, clear(|_| {}))).assert_grey(FLOOR * even(1), "water");
    let mut scene = under(0.02, 0.01, glass(1.5));
    scene.objects[1].visibility.shadow = false;
    render(&scene).assert_grey(FLOOR, "a pane that casts no shadow");
}

/// A floor that a point light reaches only by way of a wide ceiling.
fn under_a_ceiling(ceiling: Material) -> Scene {
    let mut scene = floor();
    (scene.settings.max_depth, scene.settings.spp) = (2, 1024);
    add(
        &mut scene,
        mesh(square()),
        ceiling,
        shift(0.1, 0.3, 1.0) * upside_down() * stretch(30.0, 30.0, 1.0),
    );
    light(
        &mut scene,
        LightKind::Spot {
            position: DVec3::Z * 0.1,
            direction: DVec3::Z,
            inner_angle: 80.0,
            outer_angle: 89.0,
        },
    );
    scene
}

#[test]
fn a_mirror_and_glass_still_reflect_a_lamp_onto_a_floor() {
    let mirror = material(Surface::Conductor {
        metal: Metal::Reflectance(1.0.into()),
        roughness: Roughness::alpha(0.0),
        coat: None,
    });
    for (ceiling, share) in [(mirror, 1.0), (glass(1.5), 0.04)] {
        let mut scene = under_a_ceiling(ceiling);
        // Roughness spreads the lamp's image, and takes a little of it away.
        let found = render(&scene).mean(0).mean / (FLOOR / PI * share / (1.9 * 1.9));
        assert!((0.75..1.1).contains(&found), "{share}: {found}");
        scene.settings.reference = true;
        assert_eq!(render(&scene).mean(0).mean, 0.0);
    }
}

#[test]
fn the_clamp_follows_the_exposure_and_says_what_it_took() {
    let mut scene = under_a_ceiling(diffuse(0.8));
    (scene.lights[0].kind, scene.lights[0].colour) = (
        LightKind::Spot {
            position: DVec3::Z * 0.5,
            direction: DVec3::Z,
            inner_angle: 4.0,
            outer_angle: 5.0,
        },
        Rgb::splat(1e4),
    );
    scene.settings.sampling.is_adaptive = false;
    let at = |gain: f32, reference: bool| {
        let mut scene = scene.clone();
        (scene.settings.gain, scene.settings.reference) = (gain, reference);
        let render = render(&scene);
        (render.mean(0).mean / f64::from(gain), render.statistics.lighting.clamped_share)
    };
    let [whole, dim, bright] = [at(1.0, true), at(1e-4, false), at(1.0, false)];
    assert_eq!((whole.1, dim.1), (0.0, 0.0));
    assert!((dim.0 / whole.0 - 1.0).abs() < 1e-3, "{dim:?} and {whole:?}");
    assert!(
        bright.1 > 0.5 && (bright.0 / whole.0 + bright.1 - 1.0).abs() < 1e-3,
        "{bright:?} and {whole:?}"
    );
}
