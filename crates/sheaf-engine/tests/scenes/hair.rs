//! Grooms and particles.

use std::sync::Arc;

use glam::{DAffine3, DVec3, Vec3};
use sheaf_import::formulas::build;
use sheaf_import::surfaces::hair::Controls;
use sheaf_scene::{
    ALONG, Asset, Basis, Form, Groom, LightKind, Material, Scene, Shape, Strands, Texture, Value,
};
use sheaf_testkit::Random;

use crate::build::*;
use crate::{assert_agree, render};

fn groom(form: Form, all: impl Iterator<Item = [Vec<f32>; 2]>) -> Shape {
    let mut strands = Strands::default();
    all.for_each(|[points, values]| strands.push(&form, [&points, &values]));
    let segments =
        strands.counts.iter().map(|&count| form.basis.segments(count as usize) as u64).sum();
    Shape::Groom(Arc::new(Groom {
        form: form.into(),
        pieces: vec![Asset::ready("groom", strands)],
        segments,
    }))
}

/// A cube from -1 to 1 of so many wavy hairs, which run along X and fill a twentieth of it.
fn tuft(count: usize, poses: usize) -> Shape {
    let (mut random, radius) =
        (Random::new(1), (0.2 / (count as f32 * std::f32::consts::PI)).sqrt());
    let strand = |_| {
        let [y, z, lean, rise] = [(); 4].map(|()| 2.0 * random.uniform() - 1.0);
        let point = |at: usize| {
            let x = at as f32 / 3.0 - 4.0 / 3.0;
            (0..poses)
                .flat_map(move |pose| {
                    [x, y + 0.05 * lean * x * x + 0.1 * pose as f32, z + 0.05 * rise * x]
                })
                .chain([radius])
        };
        [(0..9).flat_map(point).collect(), Vec::new()]
    };
    groom(Form { poses, ..Form::new(Basis::BSpline) }, (0..count).map(strand))
}

fn hair(scene: &mut Scene, controls: Controls, colour: impl Into<Value>) -> Material {
    material(build(scene, |graph| controls.surface(graph, colour.into(), 0.0.into())))
}

fn primvar(scene: &mut Scene, name: &str) -> Value {
    scene
        .add_texture(Texture::Primvar {
            name: name.into(),
            is_direction: false,
            fallback: 0.0.into(),
        })
        .into()
}

#[test]
fn white_fur_vanishes_in_a_furnace_however_deep_it_is() {
    let mut scene = stage(overhead(3.0, 0.8));
    (scene.settings.spp, scene.settings.max_depth) = (8, 9);
    let white = hair(&mut scene, Controls::default(), 1.0);
    add(&mut scene, tuft(16_000, 1), white, DAffine3::IDENTITY);
    light(&mut scene, DOME);
    let render = render(&scene);
    render.assert_grey(1.0, "white fur");
    assert!(render.statistics.counts.path_rays > 15 * render.statistics.counts.camera_samples);
}

#[test]
fn a_dense_groom_shows_the_colour_that_it_is_given() {
    for (azimuthal, colour) in [(0.3, [0.8, 0.45, 0.15]), (0.7, [0.05, 0.3, 0.65])] {
        let mut scene = stage(overhead(3.0, 0.4));
        scene.settings.spp = 4;
        let dyed = hair(
            &mut scene,
            Controls { azimuthal_roughness: azimuthal.into(), ..Controls::default() },
            Vec3::from(colour),
        );
        add(&mut scene, tuft(60_000, 1), dyed, DAffine3::IDENTITY);
        // Light wanders far in pale hair, so the groom is wide and deep.
        let places = (0..75).map(|at| {
            shift(f64::from(at % 5 * 2 - 4), f64::from(at / 5 % 5 * 2 - 4), f64::from(at / 25 * -2))
        });
        instance(&mut scene, 0, &places.collect::<Vec<_>>());
        light(&mut scene, DOME);
        let render = render(&scene);
        let found = [0, 1, 2].map(|channel| render.mean(channel).mean as f32);
        assert!(Vec3::from(found).abs_diff_eq(colour.into(), 0.05), "{found:?} for {colour:?}");
    }
}

#[test]
fn a_curve_shades_and_shadows_as_a_cylinder_does() {
    let line = groom(
        Form::new(Basis::BSpline),
        [[(0..12).flat_map(|at| [0.0, 0.0, at as f32 - 5.5, 0.2]).collect(), Vec::new()]]
            .into_iter(),
    );
    let cylinder = Shape::Quadric(sheaf_scene::Quadric::Cylinder {
        radius: 0.2,
        z_min: -4.5,
        z_max: 4.5,
        sweep: std::f32::consts::TAU,
    });
    let [curve, exact] = [line, cylinder].map(|shape| {
        let mut scene = stage(overhead(3.0, 0.6));
        add(&mut scene, mesh(square()), diffuse(0.8), stretch(3.0, 3.0, 1.0));
        add(
            &mut scene,
            shape,
            diffuse(0.6),
            shift(0.0, 0.0, 0.3) * DAffine3::from_rotation_y(std::f64::consts::FRAC_PI_2),
        );
        light(&mut scene, LightKind::Point { position: DVec3::new(0.3, 0.9, 1.5) });
        render(&scene)
    });
    let differences = curve.channel(0).zip(exact.channel(0)).map(|(a, b)| (a - b).abs());
    assert!(differences.sum::<f64>() < 0.01 * exact.channel(0).sum::<f64>());
}

#[test]
fn shaders_read_what_strands_and_their_points_have_and_how_far_along_they_are() {
    let form = Form {
        at_points: vec![("unread".into(), 2), ("rise".into(), 1)],
        at_strands: vec![("tone".into(), 1)],
        ..Form::new(Basis::Linear)
    };
    let strand = |row: usize| {
        let point = |at: usize| {
            [
                at as f32 / 6.0 - 1.0,
                row as f32 / 16.0 - 31.0 / 32.0,
                0.0,
                1.0 / 32.0,
                7.0,
                8.0,
                1.0 - at as f32 / 12.0,
            ]
        };
        [(0..13).flat_map(point).collect(), vec![row as f32 / 31.0]]
    };
    let mut scene = stage(overhead(3.0, 1.0));
    let parts = [ALONG, "rise", "tone"].map(|name| primvar(&mut scene, name));
    let colour = scene.combine(parts);
    add(
        &mut scene,
        groom(form, (0..32).map(strand)),
        glowing(diffuse(0.0), colour),
        DAffine3::IDENTITY,
    );
    for (at, pixel) in render(&scene).picture.pixels.iter().enumerate() {
        let (along, row) = (((at % 32) as f32 + 0.5) / 32.0, 31 - at / 32);
        assert!(
            Vec3::from_slice(pixel)
                .abs_diff_eq(Vec3::new(along, 1.0 - along, row as f32 / 31.0), 5e-3),
            "{pixel:?} at {at}"
        );
    }
}

#[test]
fn glowing_particles_that_move_light_a_floor_as_spheres_do() {
    let centre = |at: usize| {
        Vec3::new(0.02 * at as f32 - 0.4, 0.3 * (at % 3) as f32, 0.5 + 0.1 * (at % 5) as f32)
    };
    let (radius, drift) = (|at: usize| 0.01 + 0.001 * at as f32, Vec3::new(0.3, 0.0, 0.0));
    let (mut particles, mut spheres) = (floor(), floor());
    let point = |at| {
        [
            [centre(at), centre(at) + drift]
                .iter()
                .flat_map(Vec3::to_array)
                .chain([radius(at)])
                .collect(),
            vec![at as f32],
        ]
    };
    let form = Form { poses: 2, at_strands: vec![("heat".into(), 1)], ..Form::new(Basis::Point) };
    let heat = primvar(&mut particles, "heat");
    add(
        &mut particles,
        groom(form, (0..40).map(point)),
        glowing(diffuse(0.0), heat),
        DAffine3::IDENTITY,
    );
    for at in 0..40 {
        let keys = [centre(at), centre(at) + drift].map(|it| DAffine3::from_translation(it.into()));
        add(&mut spheres, sphere(radius(at)), glowing(diffuse(0.0), at as f32), keys[0]).motion =
            sheaf_scene::Motion::new(keys.to_vec());
    }
    let [particles, spheres] = [particles, spheres].map(|scene| render(&scene));
    assert!(
        particles.statistics.lights == 40
            && particles.mean(0).error < 0.01 * particles.mean(0).mean
    );
    assert_agree(particles.mean(0), spheres.mean(0), "particles");
}

/// Instances of moving hair, among drops of water.
pub fn wet_fur() -> Scene {
    let mut scene = stage(perspective(DVec3::new(1.0, -6.0, 3.0), DVec3::ZERO, 45.0));
    (scene.settings.spp, scene.settings.max_depth) = (2, 6);
    let along = primvar(&mut scene, ALONG);
    let dyed = hair(&mut scene, Controls::default(), along);
    add(
        &mut scene,
        tuft(6000, 2),
        Material { opacity: 0.8.into(), ..dyed },
        stretch(1.0, 1.0, 0.5),
    );
    instance(
        &mut scene,
        0,
        &[shift(-1.0, 0.0, 0.0), shift(1.2, 0.0, 0.0) * DAffine3::from_rotation_z(1.0)],
    );
    let mut random = Random::new(5);
    let drop =
        |_| [(random.direction() * 2.0).to_array().into_iter().chain([0.02]).collect(), Vec::new()];
    add(
        &mut scene,
        groom(Form::new(Basis::Point), (0..20_000).map(drop)),
        glass(1.33),
        DAffine3::IDENTITY,
    );
    light(&mut scene, DOME);
    scene
}

#[test]
fn paging_and_scheduling_leave_the_pixels_of_grooms_alone() {
    let mut scene = wet_fur();
    let expected = render(&scene);
    for (threads, sort, pool, simd) in [
        (3, None, Some(0), None),
        (2, Some(true), Some(1 << 20), None),
        (1, None, None, Some(sheaf_scene::Simd::Portable)),
    ] {
        let settings = &mut scene.settings;
        (settings.threads, settings.debug.sort, settings.debug.pool, settings.debug.simd) =
            (Some(threads), sort, pool, simd);
        let other = render(&scene);
        assert_eq!(other.digest, expected.digest, "{threads} threads, pool {pool:?}");
        assert_eq!(
            other.statistics.counts.parked_rays > 0 && other.statistics.geometry_pages > 10,
            pool.is_some()
        );
    }
}
