//! Light under surfaces, against answers that are known.

use glam::{DAffine3, DVec3};
use sheaf_scene::{
    LightKind, Material, Mesh, OpenPbr, Rgb, Roughness, Scene,
    SubsurfaceMethod::{self, *},
    Surface,
};

use crate::build::*;
use crate::{assert_agree, render};

/// With no reflection outside, so that all light enters.
pub fn flesh(method: SubsurfaceMethod, colour: Rgb, distance: Rgb) -> OpenPbr {
    OpenPbr {
        specular_weight: 0.0.into(),
        subsurface_weight: 1.0.into(),
        subsurface_color: colour.into(),
        subsurface_radius_scale: distance.into(),
        subsurface_method: Some(method),
        ..OpenPbr::default()
    }
}

fn of(surface: OpenPbr) -> Material {
    material(surface.into())
}

fn slab(surface: OpenPbr) -> Scene {
    let mut scene = stage(overhead(3.0, 0.1));
    light(&mut scene, DOME);
    add(&mut scene, mesh(cube()), of(surface), shift(0.1, 0.0, 0.0));
    scene
}

#[test]
fn a_thick_slab_returns_the_artists_colour() {
    let distance = Rgb::new(1.0, 0.5, 0.25) * 2e-3;
    for colour in [Rgb::new(0.95, 0.5, 0.05), Rgb::new(0.2, 0.65, 0.8)] {
        for (method, reference) in [(Walk, true), (Walk, false), (Diffusion, false)] {
            let mut scene = slab(flesh(method, colour, distance));
            scene.settings.reference = reference;
            let render = render(&scene);
            for channel in 0..3 {
                let found = render.mean(channel);
                assert!(
                    (found.mean - f64::from(colour[channel])).abs() < 0.02,
                    "{method:?}, {reference}: {found:?} for {colour}"
                );
            }
            render.mean(3).assert_is(1.0, "alpha");
        }
    }
}

#[test]
fn a_white_sphere_vanishes_in_a_furnace() {
    let white = |method, distance: f32| flesh(method, Rgb::ONE, Rgb::new(1.0, 0.7, 0.5) * distance);
    let layered = OpenPbr {
        specular_weight: 1.0.into(),
        coat_weight: 0.5.into(),
        subsurface_weight: 0.7.into(),
        base_color: 1.0.into(),
        subsurface_scatter_anisotropy: 0.6.into(),
        ..white(Walk, 1.0)
    };
    for (number, surface) in [white(Walk, 0.5), white(Snow, 0.1), white(Diffusion, 0.05), layered]
        .into_iter()
        .enumerate()
    {
        let mut scene = stage(overhead(3.0, 0.7));
        scene.settings.reference = number % 2 == 0;
        light(&mut scene, DOME);
        add(
            &mut scene,
            if number == 1 { mesh(Mesh { normals: Vec::new(), ..ball(12) }) } else { sphere(1.0) },
            of(surface),
            DAffine3::IDENTITY,
        );
        let mean = render(&scene).mean(1);
        assert!(
            (mean.mean - 1.0).abs() < 0.002 + 4.0 * mean.error && mean.error < 0.005,
            "{number}: {mean:?}"
        );
    }
}

#[test]
fn deep_snow_reflects_what_van_de_hulst_says() {
    // His fit to the spherical albedo of a half space, which is good to 0.002.
    let exact = |albedo: f64| {
        let k = (1.0 - albedo).sqrt();
        (1.0 - k) * (1.0 - 0.139 * k) / (1.0 + 1.17 * k)
    };
    let albedo = DVec3::new(0.999, 0.99, 0.8);
    let steps = [true, false].map(|shells| {
        let mut scene = slab(flesh(Snow, albedo.as_vec3(), Rgb::splat(2e-3)));
        scene.settings.debug.shells = Some(shells);
        let render = render(&scene);
        for channel in 0..3 {
            let found = render.mean(channel);
            assert!(
                (found.mean - exact(albedo[channel])).abs() < 0.002 + 4.0 * found.error,
                "{shells}: {found:?} for {albedo}"
            );
        }
        render.statistics.counts.subsurface_steps
    });
    assert!(2 * steps[0] < steps[1], "{steps:?}");
}

/// Snow in these boxes, lit from below one end and seen from above.
fn drift(boxes: &[DAffine3]) -> Scene {
    let mut scene = stage(overhead(3.0, 0.2));
    scene.settings.spp = 128;
    light(&mut scene, LightKind::Point { position: DVec3::new(1.0, 0.0, -2.0) });
    for &place in boxes {
        add(&mut scene, mesh(cube()), of(flesh(Snow, Rgb::splat(0.99), Rgb::splat(0.3))), place);
    }
    scene
}

#[test]
fn snow_that_overlaps_looks_like_its_union() {
    let whole = render(&drift(&[stretch(1.0, 1.0, 0.6)])).mean(0);
    let [upper, lower] =
        [(0.2, 1.0), (-0.2, 0.9999)].map(|(z, side)| shift(0.0, 0.0, z) * stretch(side, side, 0.4));
    assert_agree(render(&drift(&[upper, lower])).mean(0), whole, "two slabs");
    assert_agree(
        render(&drift(&[stretch(1.0, 1.0, 0.6), stretch(0.5, 0.5, 0.3)])).mean(0),
        whole,
        "a core",
    );
    assert!(whole.error < 0.02 * whole.mean, "{whole:?}");
}

#[test]
fn an_open_sheet_of_snow_is_deep_from_either_side() {
    let surface = flesh(Snow, Rgb::splat(0.99), Rgb::splat(0.005));
    let closed = render(&slab(surface.clone())).mean(0);
    for turn in [DAffine3::IDENTITY, upside_down()] {
        let mut scene = slab(surface.clone());
        scene.objects.clear();
        add(&mut scene, mesh(square()), of(surface.clone()), turn);
        assert_agree(render(&scene).mean(0), closed, "a sheet");
    }
}

#[test]
fn a_probe_keeps_the_light_that_leaves_by_an_open_rim() {
    // Without it, a walk that goes round the rim would take the sheet's front for another object, and stay in.
    let mut scene = stage(overhead(3.0, 0.2));
    scene.settings.spp = 16;
    light(&mut scene, DOME);
    add(
        &mut scene,
        mesh(square()),
        of(flesh(Snow, Rgb::splat(0.99), Rgb::splat(0.1))),
        stretch(1.0, 0.2, 1.0),
    );
    let open = render(&scene).mean(0).mean;
    assert!(open > 0.6, "{open}");
}

#[test]
fn steps_that_are_not_traced_change_no_pixel() {
    let mut scene = stage(perspective(DVec3::new(0.0, -4.0, 1.0), DVec3::ZERO, 40.0));
    (scene.settings.resolution, scene.settings.spp, scene.settings.reference) = ([160; 2], 1, true);
    light(&mut scene, DOME);
    let skin = of(flesh(Walk, Rgb::new(0.9, 0.6, 0.4), Rgb::splat(0.02)));
    add(&mut scene, mesh(ball(20)), skin.clone(), stretch(1.0, 0.7, 0.8));
    add(&mut scene, sphere(0.5), skin.clone(), shift(0.9, -0.3, 0.0));
    add(
        &mut scene,
        mesh(cube()),
        skin,
        shift(-0.8, 0.0, 0.0) * DAffine3::from_rotation_y(0.5) * stretch(0.4, 0.9, 0.2),
    );
    instance(&mut scene, 1, &[DAffine3::from_rotation_z(0.3), shift(0.0, 0.0, 0.9)]);
    let quick = render(&scene);
    scene.settings.debug.clearings = Some(false);
    let plain = render(&scene);
    assert_eq!(quick.digest, plain.digest);
    assert!(3 * quick.statistics.counts.errand_rays < 2 * plain.statistics.counts.errand_rays);
}

#[test]
fn a_lump_that_is_buried_in_open_ground_is_unseen() {
    let surface = flesh(Snow, Rgb::splat(0.99), Rgb::splat(0.05));
    let mut scene = slab(surface.clone());
    scene.objects.clear();
    add(
        &mut scene,
        mesh(square()),
        of(surface.clone()),
        shift(0.1, 0.0, 0.0) * stretch(20.0, 20.0, 1.0),
    );
    let bare = render(&scene).mean(0);
    add(&mut scene, sphere(0.2), of(surface), shift(0.0, 0.0, -0.25));
    scene.settings.seed = 1;
    assert_agree(render(&scene).mean(0), bare, "a lump");
}

#[test]
fn snow_that_is_half_in_ice_vanishes_in_a_furnace() {
    let mut scene = slab(flesh(Snow, Rgb::ONE, Rgb::splat(0.1)));
    scene.objects[0].transform = stretch(0.5, 0.5, 0.1);
    let ice = Surface::Dielectric { ior: 1.31.into(), roughness: Roughness::alpha(0.0) };
    add(
        &mut scene,
        sphere(1.0),
        Material { priority: Some(0), ..material(ice) },
        shift(0.0, 0.0, -1.0),
    );
    scene.settings.debug.lighting.simplification = false;
    render(&scene).assert_grey(1.0, "snow on ice");
}
