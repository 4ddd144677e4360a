//! Connections across refractive boundaries, against brute force and against answers that are known.

use std::f64::consts::{FRAC_PI_4, PI};

use glam::{DAffine3, DVec3, Vec3};
use sheaf_scene::{
    Connections, LightKind, Material, Medium, Mesh, Metal, OpenPbr, Phase, Relief, Rgb, Roughness,
    Scene, Shape, SubsurfaceMethod, Surface,
};

use crate::build::*;
use crate::media::{billows, place};
use crate::subsurface::flesh;
use crate::{Estimate, Render, assert_agree, render};

const NONE: Connections =
    Connections { inward: false, outward: false, relocation: false, newton: false };
const CLAIMED: Connections =
    Connections { inward: true, outward: true, relocation: true, newton: false };
const NEWTON: Connections = Connections { newton: true, ..NONE };
const ALL: Connections = Connections { newton: true, ..CLAIMED };

/// A disc of this radius in degrees, to one side, whose irradiance is one.
fn sun(scene: &mut Scene, radius: f64) {
    light(scene, LightKind::Distant { direction: DVec3::NEG_X, angle: 2.0 * radius });
}

/// A murky `shape` that fills the view, in the dark.
fn murky(shape: Shape, surface: Material, medium: Medium) -> Scene {
    let mut scene = stage(overhead(3.0, 1.0));
    (scene.settings.reference, scene.settings.max_depth, scene.settings.spp) = (true, 1000, 256);
    let medium = Some(scene.add_medium(medium));
    add(&mut scene, shape, Material { medium, ..surface }, DAffine3::IDENTITY);
    scene
}

fn murk(extinction: impl Into<sheaf_scene::Value>, g: f32) -> Medium {
    Medium { phase: Phase::lobe(g), ..Medium::new("murk", extinction, 0.9) }
}

fn with(connections: Connections, scene: &Scene) -> Render {
    let mut scene = scene.clone();
    scene.settings.debug.connections = Some(connections);
    render(&scene)
}

/// The mean of a picture whose pixels differ, with the error that its half-buffers show.
fn mean(render: &Render, channel: usize) -> Estimate {
    let variance: f64 = render.variances.iter().map(|pixel| f64::from(pixel[channel])).sum();
    Estimate {
        mean: render.mean(channel).mean,
        error: variance.sqrt() / render.variances.len() as f64,
    }
}

/// The connections give the walk's own mean, to within about a hundredth.
#[track_caller]
fn assert_unbiased(scene: &Scene, all: &[Connections], what: &str) {
    let mut longer = scene.clone();
    longer.settings.spp *= 3;
    let plain = with(NONE, &longer);
    for &connections in all {
        let connected = with(connections, scene);
        assert_eq!(
            connected.statistics.counts.errand_rays > 0,
            connections.newton || cfg!(feature = "claimed-connections"),
            "{what}"
        );
        for channel in [0, 2] {
            let (a, b) = (mean(&connected, channel), mean(&plain, channel));
            assert_agree(a, b, &format!("{what}, {connections:?}"));
            assert!(
                a.error.hypot(b.error) < 0.015 * b.mean,
                "{what}, {connections:?}: {a:?} and {b:?} are too noisy to judge"
            );
        }
    }
}

#[test]
fn each_strategy_meets_the_reference_values() {
    let each = [
        Connections { inward: true, ..NONE },
        Connections { outward: true, ..NONE },
        Connections { relocation: true, ..NONE },
        NEWTON,
    ];
    // From an independent brute-force program: a thousand times the mean over the disc, and its error.
    for (extinction, g, expected, error) in [(1.0, 0.0, 51.101, 0.013), (3.0, 0.8, 33.211, 0.014)] {
        for shape in [sphere(1.0), mesh(ball(64))] {
            let mut scene = murky(shape, glass(1.4), murk(extinction, g));
            sun(&mut scene, 30.0);
            for connections in each {
                scene.settings.spp = if connections.relocation { 512 } else { 192 };
                let (found, scale) = (mean(&with(connections, &scene), 0), FRAC_PI_4 / 1000.0);
                assert!(
                    (found.mean - expected * scale).abs() < 4.0 * found.error.hypot(error * scale),
                    "{connections:?}: {found:?} for {expected}"
                );
                assert!(found.error < 0.01 * found.mean, "{connections:?}: {found:?}");
            }
        }
    }
}

#[test]
fn the_jacobian_has_its_index_and_its_shading_normal() {
    // They lean towards the light: the errors of a sideways tilt cancel.
    let mut tilted = ball(32);
    tilted.normals.iter_mut().for_each(|normal| {
        *normal = (Vec3::from(*normal) + Vec3::new(0.4, 0.0, 0.1)).normalize().into()
    });
    let mut scene = murky(mesh(tilted), glass(1.4), murk(3.0, 0.5));
    scene.settings.spp = 512;
    sun(&mut scene, 15.0);
    assert_unbiased(&scene, &[CLAIMED, NEWTON], "tilted normals");
}

#[test]
fn light_reflects_inside_a_cube_of_tinted_glass() {
    let clear = OpenPbr {
        transmission_weight: 1.0.into(),
        specular_roughness: 0.0.into(),
        transmission_color: Rgb::new(0.9, 0.8, 0.6).into(),
        transmission_depth: 1.0.into(),
        ..OpenPbr::default()
    };
    let mut scene = murky(mesh(cube()), material(clear.into()), murk(Rgb::new(0.8, 1.0, 1.5), 0.3));
    (scene.objects[0].transform, scene.settings.spp) =
        (DAffine3::from_rotation_z(0.6) * DAffine3::from_rotation_y(0.4), 768);
    sun(&mut scene, 15.0);
    assert_unbiased(&scene, &[ALL], "a cube");
}

#[test]
fn they_work_in_uneven_media_under_a_near_lamp_and_a_depth_limit() {
    let mut scene = murky(sphere(1.0), glass(1.4), murk(0.5, 0.0));
    (scene.settings.spp, scene.settings.max_depth, scene.settings.volume_depth) =
        (1024, 5, sheaf_scene::VolumeDepth::Shared);
    place(
        &mut scene,
        vec![billows(4)],
        murk(Rgb::new(4.0, 5.0, 6.0), 0.6),
        stretch(0.55, 0.55, 0.55),
    );
    add(&mut scene, sphere(0.6), lamp(), shift(2.2, 0.0, 0.5));
    light(&mut scene, DOME).colour *= 0.002;
    assert_unbiased(&scene, &[ALL, NEWTON], "a cloud in a ball");
}

#[test]
fn they_work_through_rough_glass() {
    let frosted = |alpha| {
        material(Surface::Dielectric { ior: 1.4.into(), roughness: Roughness::alpha(alpha) })
    };
    let production = OpenPbr {
        transmission_weight: 1.0.into(),
        specular_roughness: 0.25.into(),
        ..OpenPbr::default()
    };
    for (surface, radius, what) in [
        (frosted(0.02), 12.0, "a disc"),
        (frosted(0.2), 0.0, "a point"),
        (material(production.into()), 10.0, "OpenPBR"),
    ] {
        let mut scene = murky(sphere(1.0), surface, murk(2.0, 0.3));
        (scene.settings.spp, scene.settings.max_depth, scene.settings.volume_depth) =
            (512, 6, sheaf_scene::VolumeDepth::Shared);
        light(
            &mut scene,
            LightKind::Distant { direction: DVec3::new(-1.0, 0.0, 1.0), angle: 2.0 * radius },
        );
        assert_unbiased(&scene, &[CLAIMED, ALL], what);
    }
}

#[test]
fn through_slightly_rough_glass_they_beat_luck() {
    let mut scene = murky(
        sphere(1.0),
        material(Surface::Dielectric { ior: 1.4.into(), roughness: Roughness::alpha(0.01) }),
        murk(3.0, 0.0),
    );
    scene.settings.debug.class = Some(sheaf_scene::PathClass::IndirectSpecular);
    scene.objects[0].transform = stretch(3.0, 3.0, 2.0);
    sun(&mut scene, 1.0);
    let [on, off] = [render(&scene), with(NONE, &scene)].map(|render| mean(&render, 0).error);
    assert!(8.0 * on * on < off * off, "{on} and {off}");
}

#[test]
fn a_light_of_no_size_is_counted_once_whatever_finds_it() {
    let mut scene = pool();
    let metal = Surface::Conductor {
        metal: Metal::Reflectance(0.9.into()),
        roughness: Roughness::alpha(0.07),
        coat: None,
    };
    (scene.materials[0], scene.settings.spp) = (material(metal), 2048);
    light(&mut scene, LightKind::Distant { direction: DVec3::NEG_Z, angle: 0.0 });
    // GGX's peak, under light that spreads no further, and whose irradiance the surface has cut by 4%.
    let expected = 0.9 * 0.96 / (4.0 * PI * 0.07 * 0.07);
    with(NEWTON, &scene).assert_grey(expected, "by the solver");
    // The solver refuses a bump, so this is all luck. The light's size rounds the peak off by half a hundredth.
    let tilt = Relief::NormalMap(Rgb::new(0.5005, 0.5, 1.0).into());
    scene.materials[1].surface = Surface::Relief(tilt, scene.materials[1].surface.clone().into());
    with(NEWTON, &scene).assert_grey(0.995 * expected, "by luck");
}

/// A floor under water of index 1.5, whose surface is 1 above it.
fn pool() -> Scene {
    let mut scene = floor();
    (scene.settings.max_depth, scene.settings.reference) = (2, true);
    add(
        &mut scene,
        mesh(cube()),
        Material { priority: Some(0), ..glass(1.5) },
        shift(0.3, 0.1, 0.0) * stretch(5.0, 5.0, 1.0),
    );
    scene
}

#[test]
fn a_point_light_reaches_the_floor_of_a_pool() {
    let mut scene = pool();
    light(&mut scene, LightKind::Point { position: DVec3::Z * 3.0 });
    // A narrow cone spreads over 2 in air, and over 1 / 1.5 in water.
    render(&scene).assert_grey(FLOOR / PI * 0.96 / (2.0 + 1.0 / 1.5f64).powi(2), "the floor");
    assert_eq!(with(NONE, &scene).mean(0).mean, 0.0);
}

#[test]
fn so_does_a_panel_through_a_curved_surface() {
    let mut scene = pool();
    scene.objects.pop();
    scene.settings.spp = 2048;
    add(
        &mut scene,
        sphere(2.0),
        Material { priority: Some(0), ..glass(1.4) },
        shift(0.4, 0.0, -0.8) * stretch(1.0, 1.3, 1.0),
    );
    add(
        &mut scene,
        mesh(square()),
        lamp(),
        shift(0.8, 0.3, 3.0)
            * DAffine3::from_rotation_y(0.5)
            * upside_down()
            * stretch(0.25, 0.25, 1.0),
    );
    assert_unbiased(&scene, &[NEWTON], "an iris");
    let [on, off] = [render(&scene), with(NONE, &scene)].map(|render| render.mean(0).error);
    assert!(2.0 * on * on < off * off, "{on} and {off}");
}

#[test]
fn they_are_not_tried_for_a_dome() {
    let mut scene = murky(sphere(1.0), glass(1.4), murk(3.0, 0.8));
    scene.settings.spp = 4;
    light(&mut scene, DOME);
    assert_eq!(render(&scene).statistics.counts.errand_rays, 0);
}

/// Adds murky glass around a pebble, skin and snow to a scene that is about 4 across.
pub fn add_translucency(scene: &mut Scene) {
    let medium = Some(scene.add_medium(murk(Rgb::new(3.0, 4.0, 5.0), 0.5)));
    let small = |x, y, size| shift(x, y, 0.6) * stretch(size, size, size);
    add(
        scene,
        mesh(Mesh { uvs: Vec::new(), ..ball(40) }),
        Material { medium, priority: Some(0), ..glass(1.4) },
        small(0.0, -0.6, 0.5),
    );
    add(scene, sphere(1.0), diffuse(0.7), small(0.1, -0.6, 0.2));
    for (method, x) in [
        (SubsurfaceMethod::Walk, -0.9),
        (SubsurfaceMethod::Diffusion, 0.9),
        (SubsurfaceMethod::Snow, -0.7),
        (SubsurfaceMethod::Snow, -0.4),
    ] {
        let surface = flesh(method, Rgb::new(0.98, 0.9, 0.8), Rgb::splat(0.02));
        add(scene, mesh(ball(40)), material(surface.into()), small(x, 0.5 * x + 0.3, 0.4));
    }
    sun(scene, 3.0);
}

#[test]
fn so_does_it_reach_skin_there() {
    let mut scene = pool();
    scene.materials[0] =
        material(flesh(SubsurfaceMethod::Diffusion, Rgb::splat(0.5), Rgb::splat(1e-3)).into());
    light(&mut scene, LightKind::Point { position: DVec3::Z * 3.0 });
    let found = render(&scene).mean(0).mean / (FLOOR / PI * 0.96 / (2.0 + 1.0 / 1.5f64).powi(2));
    assert!((found - 1.0).abs() < 0.01, "{found}");
}

#[test]
fn what_blocks_a_refracted_ray_blocks_a_connection() {
    for (shadow, indirect) in [(false, true), (true, false)] {
        let mut scene = pool();
        light(&mut scene, LightKind::Point { position: DVec3::Z * 3.0 });
        let blocker = add(&mut scene, mesh(square()), diffuse(0.0), shift(0.1, 0.0, 2.0));
        (blocker.visibility.shadow, blocker.visibility.indirect) = (shadow, indirect);
        assert_eq!(render(&scene).mean(0).mean == 0.0, indirect);
    }
}
