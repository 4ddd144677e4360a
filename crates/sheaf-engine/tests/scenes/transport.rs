//! Light that scatters more than once, or passes through things.

use std::f64::consts::PI;

use glam::{DAffine3, DVec3};
use sheaf_scene::{
    Interpolation, LightKind, Material, PathClass, Roughness, Scene, Shape, Surface, Texture,
};

use crate::build::*;
use crate::lights::panel;
use crate::{Estimate, render};

pub const ALBEDO: DVec3 = DVec3::new(0.2, 0.5, 0.8);
/// The reflectance of glass at normal incidence.
pub const FRESNEL: f64 = 0.04;
/// What crosses both faces of a pane, after any number of reflections between them.
pub const PANE: f64 = (1.0 - FRESNEL) / (1.0 + FRESNEL);

/// The inside of a shape that emits 1 and reflects [`ALBEDO`].
pub fn furnace(shape: Shape, transform: DAffine3, max_depth: u32) -> Scene {
    let mut scene = stage(perspective(DVec3::new(0.1, 0.2, -0.1), DVec3::ONE, 100.0));
    (scene.settings.max_depth, scene.settings.spp) = (max_depth, 16);
    flip(add(&mut scene, shape, glowing(diffuse(ALBEDO.as_vec3()), 1.0), transform));
    scene
}

fn glass(alpha: f32) -> Material {
    material(Surface::Dielectric { ior: 1.5.into(), roughness: Roughness::alpha(alpha) })
}

#[test]
fn a_furnace_sums_the_series_up_to_the_depth() {
    let skewed = DAffine3::from_rotation_x(0.5) * stretch(-1.0, 2.0, 0.7);
    for (what, shape, transform) in [
        ("sphere", sphere(1.0), DAffine3::IDENTITY),
        ("ellipsoid", sphere(1.0), skewed),
        ("cube", mesh(cube()), DAffine3::IDENTITY),
        ("box", mesh(cube()), skewed),
    ] {
        for depth in [0, 1, 2, 3, 5, 100] {
            let series = (0..=depth).map(|events| ALBEDO.powf(events.into())).sum();
            let render = render(&furnace(shape.clone(), transform, depth));
            render.assert_colour(series, &format!("{what} at depth {depth}"));
            assert!(render.channel(3).all(|alpha| alpha == 1.0));
        }
    }
}

#[test]
fn what_absorbs_nothing_vanishes_in_a_furnace() {
    let both_ways = Surface::Translucent { reflectance: 0.4.into(), transmittance: 0.6.into() };
    let tilted = DAffine3::from_rotation_x(0.9);
    for (what, shape, material, transform) in [
        ("glass slab", mesh(cube()), glass(0.0), tilted * stretch(2.0, 2.0, 0.2)),
        ("glass sphere", sphere(1.0), glass(0.0), DAffine3::IDENTITY),
        ("mirrored glass sphere", sphere(1.0), glass(0.0), stretch(-1.0, 1.0, 1.0)),
        ("thin pane", disk(2.0), material(Surface::ThinDielectric { ior: 1.5.into() }), tilted),
        ("paper lantern", sphere(1.0), material(both_ways), DAffine3::IDENTITY),
        ("white gauze", mesh(cube()), Material { opacity: 0.5.into(), ..diffuse(1.0) }, tilted),
    ] {
        for has_walls in [false, true] {
            let mut scene = stage(overhead(3.0, 0.7));
            (scene.settings.max_depth, scene.settings.spp) = (1000, 16);
            add(&mut scene, shape.clone(), material.clone(), transform);
            if has_walls {
                flip(add(&mut scene, mesh(cube()), lamp(), stretch(4.0, 4.0, 4.0)));
            } else {
                light(&mut scene, DOME);
            }
            render(&scene).assert_grey(1.0, &format!("{what}, walls {has_walls}"));
        }
    }
}

#[test]
fn a_slab_transmits_by_fresnel_and_radiance_is_denser_inside_it() {
    let mut scene = probe();
    add(&mut scene, mesh(cube()), glass(0.0), shift(0.3, 0.0, -2.0));
    add(&mut scene, disk(1.0), lamp(), shift(0.0, 0.0, -4.0));
    render(&scene).assert_grey(PANE, "all orders");
    scene.settings.max_depth = 2;
    render(&scene).assert_grey((1.0 - FRESNEL).powi(2), "straight through");
    scene.settings.max_depth = 1;
    render(&scene).assert_grey(0.0, "stopped inside");

    let mut scene = probe();
    add(&mut scene, sphere(1.0), glass(0.0), DAffine3::IDENTITY);
    light(&mut scene, DOME);
    render(&scene).assert_grey(1.5 * 1.5, "inside");
}

/// Adds layers between these heights, and returns what they let through.
fn add_veils(scene: &mut Scene, low: f64, high: f64) -> f64 {
    let wide = stretch(50.0, 50.0, 1.0);
    add(scene, mesh(square()), veil(0.2), shift(7.0, 0.0, low) * wide);
    // Two instances of one triangle, in one place.
    let first = scene.objects.len();
    add(scene, mesh(square()), veil(0.5), shift(7.0, 0.0, high) * wide);
    instance(scene, first, &[DAffine3::IDENTITY; 2]);
    add(scene, disk(50.0), veil(0.1), shift(0.0, 0.0, 0.5 * (low + high)));
    add(scene, disk(50.0), veil(0.0), shift(0.0, 0.0, low));
    0.8 * 0.5 * 0.5 * 0.9
}

#[test]
fn layers_of_cut_outs_multiply_and_cost_no_depth() {
    let mut scene = probe();
    scene.settings.max_depth = 0;
    light(&mut scene, DOME);
    let through = add_veils(&mut scene, -2.0, -1.0);
    let seen = render(&scene);
    seen.assert_grey(through, "dome");
    seen.mean(3).assert_is(1.0 - through, "alpha");

    let mut scene = floor();
    let through = add_veils(&mut scene, 0.1, 0.2);
    let mut by_point = scene.clone();
    light(&mut by_point, LightKind::Point { position: DVec3::Z });
    render(&by_point).assert_grey(through * FLOOR / PI, "point light");
    add(&mut scene, mesh(square()), lamp(), panel());
    render(&scene).assert_grey(through * under_square(panel()), "area light");
}

#[test]
fn the_two_sides_of_a_cut_out_sphere_stop_rays_independently() {
    let mut scene = probe();
    light(&mut scene, DOME);
    add(&mut scene, sphere(1.0), veil(0.5), shift(0.2, 0.0, -2.0));
    render(&scene).assert_grey(0.25, "seen");

    let mut scene = floor();
    light(&mut scene, DOME);
    add(&mut scene, sphere(0.9), veil(0.5), shift(0.0, 0.0, 1.0));
    render(&scene).assert_grey(FLOOR * (1.0 - 0.75 * 0.81), "casting a shadow");
}

#[test]
fn a_bounce_reads_coarser_texels_except_in_a_reference() {
    // A speck of floor under a sphere whose reflectance is the square of fine stripes. Interpolated,
    // they are a triangle wave, whose square has a mean of 1/3. Any coarser level is 1/2 all over.
    let mut scene = probe();
    let stripes = image(&mut scene, [512, 512], |x, _| (x % 2) as f32);
    let stripes = image_texture(&mut scene, stripes, Interpolation::Linear);
    let squared = scene.add_texture(Texture::Product(stripes, stripes));
    flip(add(&mut scene, sphere(4.0), glowing(diffuse(squared), 1.0), DAffine3::IDENTITY));
    add(&mut scene, disk(0.002), diffuse(FLOOR as f32), DAffine3::IDENTITY);
    (scene.settings.max_depth, scene.settings.debug.class) = (2, Some(PathClass::IndirectDiffuse));
    render(&scene).assert_grey(FLOOR / 4.0, "by the ray's cone");
    scene.settings.reference = true;
    render(&scene).assert_grey(FLOOR / 3.0, "by the camera's");
}

#[test]
fn the_clamp_limits_the_picture_except_in_a_reference() {
    let mut scene = probe();
    light(&mut scene, DOME).colour = [8.0, 4.0, 0.0].into();
    (scene.settings.gain, scene.settings.clamp) = (2.0, Some(3.0));
    render(&scene).assert_colour(DVec3::new(3.0, 1.5, 0.0), "clamped");
    scene.settings.reference = true;
    render(&scene).assert_colour(DVec3::new(16.0, 8.0, 0.0), "reference");
}

#[test]
fn the_half_buffers_predict_the_variance_between_seeds() {
    const SEEDS: u32 = 16;
    let mut scene = furnace(mesh(cube()), DAffine3::IDENTITY, 2);
    (scene.settings.resolution, scene.settings.spp) = ([64, 64], 8);
    let with_seed = |seed| {
        scene.settings.seed = seed;
        render(&scene)
    };
    let renders: Vec<_> = (0..SEEDS).map(with_seed).collect();
    let variances = |pixel: usize| {
        let values = Estimate::of(renders.iter().map(|it| it.picture.pixels[pixel][2].into()));
        let predicted = Estimate::of(renders.iter().map(|it| it.variances[pixel][2].into()));
        [predicted.mean, values.error.powi(2) * f64::from(SEEDS)]
    };
    let variances: Vec<_> = (0..64 * 64).map(variances).collect();
    let measured = Estimate::of(variances.iter().map(|[_, measured]| *measured)).mean;
    assert!(measured > 0.0);
    let excess = Estimate::of(variances.iter().map(|[predicted, measured]| predicted - measured));
    excess.assert_on_scale(0.0, measured, "predicted less measured");
}
