//! Direct light on a Lambertian floor, from each kind of light and emitter.

use std::f64::consts::PI;

use glam::{DAffine3, DMat3, DVec3};
use sheaf_scene::{DomeImage, DomeLayout, Interpolation, LightKind, Material, Rgb, Visibility};

use crate::build::*;
use crate::{Render, render};

fn lit_by(kind: LightKind) -> Render {
    let mut scene = floor();
    light(&mut scene, kind);
    render(&scene)
}

/// A panel that faces the floor from close by, so that both ways of finding it matter.
pub fn panel() -> DAffine3 {
    shift(0.4, 0.2, 0.9) * DAffine3::from_rotation_y(0.3) * stretch(1.0, 0.6, 1.0) * upside_down()
}

#[test]
fn a_point_light_falls_with_the_square_of_distance() {
    let mut scene = floor();
    light(&mut scene, LightKind::Point { position: DVec3::new(3.0, 0.0, 4.0) }).colour =
        Rgb::new(1.0, 2.0, 3.0);
    render(&scene).assert_colour(DVec3::new(1.0, 2.0, 3.0) * FLOOR / PI * 0.8 / 25.0, "point");
    lit_by(LightKind::Point { position: DVec3::NEG_Z }).assert_grey(0.0, "below the floor");
}

#[test]
fn a_spot_light_fades_between_its_angles() {
    let cos = |degrees: f64| degrees.to_radians().cos();
    for off_axis in [0.0, 19.0, 30.0, 41.0] {
        let direction = DMat3::from_rotation_x(f64::to_radians(off_axis)) * DVec3::NEG_Z;
        let spot = LightKind::Spot {
            position: 2.0 * DVec3::Z,
            direction,
            inner_angle: 20.0,
            outer_angle: 40.0,
        };
        let x = ((cos(off_axis) - cos(40.0)) / (cos(20.0) - cos(40.0))).clamp(0.0, 1.0);
        lit_by(spot).assert_grey(FLOOR / PI / 4.0 * x * x * (3.0 - 2.0 * x), "spot");
    }
}

#[test]
fn a_distant_light_gives_its_irradiance_whatever_its_size() {
    for angle in [0.0, 0.5, 60.0] {
        let sun = LightKind::Distant { direction: DVec3::new(0.6, 0.0, -0.8), angle };
        lit_by(sun).assert_grey(FLOOR / PI * 0.8, "distant");
    }
}

#[test]
fn domes_light_the_floor_and_add_up() {
    lit_by(DOME).assert_grey(FLOOR, "plain");
    // Columns alternate about the vertical, so they count equally, however they are interpolated.
    let mut scene = floor();
    let image = image(&mut scene, [16, 8], |x, _| if x % 4 == 0 { 9.0 } else { 1.0 });
    let orientation = DMat3::from_rotation_x(PI / 2.0);
    light(
        &mut scene,
        LightKind::Dome {
            image: Some(DomeImage { image, layout: DomeLayout::LatLong, orientation }),
        },
    );
    render(&scene).assert_grey(3.0 * FLOOR, "mapped");
    light(&mut scene, DOME);
    render(&scene).assert_grey(4.0 * FLOOR, "both");
}

#[test]
fn disks_rectangles_and_spheres_give_their_form_factors() {
    let off_axis = 0.8 * (1.0f64 / 2.5).powi(2);
    for (what, shape, transform, expected) in [
        ("disk", disk(2.0), shift(0.0, 0.0, 1.0) * upside_down(), FLOOR * 4.0 / 5.0),
        ("rectangle", mesh(square()), panel(), under_square(panel())),
        ("sphere", sphere(1.0), shift(1.5, 0.0, 2.0), FLOOR * off_axis),
        (
            "scaled sphere",
            sphere(0.25),
            shift(1.5, 0.0, 2.0) * stretch(4.0, -4.0, 4.0),
            FLOOR * off_axis,
        ),
        ("speck", sphere(1e-3), shift(1.5, 0.0, 2.0), FLOOR * off_axis * 1e-6),
        // Seen along its axis, a spheroid fills a cone with sin² = a² / (a² + h² - c²).
        (
            "spheroid",
            sphere(1.0),
            shift(0.0, 0.0, 1.0) * stretch(2.0, 2.0, 0.5),
            FLOOR * 4.0 / 4.75,
        ),
    ] {
        let mut scene = floor();
        add(&mut scene, shape, lamp(), transform);
        render(&scene).assert_grey(expected, what);
    }
}

#[test]
fn lights_of_different_kinds_add_up() {
    let mut scene = floor();
    add(&mut scene, mesh(square()), glowing(diffuse(0.0), 3.0), panel());
    light(&mut scene, DOME);
    light(&mut scene, LightKind::Point { position: 0.5 * DVec3::Z });
    // The panel hides its part of the dome.
    render(&scene).assert_grey(FLOOR + 2.0 * under_square(panel()) + FLOOR / PI * 4.0, "sum");
}

#[test]
fn only_the_front_emits_unless_both_sides_do() {
    let mirrored = |x, z| panel() * stretch(x, 1.0, z);
    for (transform, flipped, faces_floor) in [
        (mirrored(1.0, 1.0), true, false),
        (mirrored(-1.0, 1.0), false, true),
        (mirrored(1.0, -1.0), false, false),
        (mirrored(1.0, -1.0), true, true),
    ] {
        for two_sided in [false, true] {
            let (mut scene, mut lamp) = (floor(), lamp());
            lamp.emission.as_mut().unwrap().two_sided = two_sided;
            let object = add(&mut scene, mesh(square()), lamp, transform);
            if flipped {
                flip(object);
            }
            let expected = if faces_floor || two_sided { under_square(panel()) } else { 0.0 };
            render(&scene).assert_grey(expected, &format!("{transform}, {flipped}, {two_sided}"));
        }
    }
}

#[test]
fn each_instance_of_an_emitter_gives_its_own_light() {
    let mut scene = floor();
    let members = [
        shift(0.3, 0.5, 0.0) * stretch(0.2, 0.4, 1.0),
        shift(1.2, 0.6, 0.0) * stretch(0.6, 0.5, 1.0),
    ];
    add(&mut scene, sphere(0.1), diffuse(0.0), shift(0.0, 0.0, -0.5));
    add(&mut scene, mesh(square()), glowing(diffuse(0.0), 5.0), members[0]);
    add(&mut scene, mesh(square()), lamp(), members[1]);
    let inner = [DAffine3::IDENTITY, stretch(-0.3, 2.0, 1.0)];
    instance(&mut scene, 1, &inner);
    let outer = [upside_down(), stretch(2.0, 0.5, -1.0)].map(|turn| shift(0.0, 0.0, 0.6) * turn);
    instance(&mut scene, 1, &outer);

    let placings = outer.into_iter().flat_map(|outer| inner.map(|inner| outer * inner));
    let expected =
        placings.map(|at| 5.0 * under_square(at * members[0]) + under_square(at * members[1]));
    let render = render(&scene);
    assert_eq!(render.statistics.lights, 16);
    render.assert_grey(expected.sum(), "instances");
}

#[test]
fn textures_and_cut_outs_shape_an_emitter() {
    let quarter =
        |x: f64, y: f64| under_square(panel() * shift(x, y, 0.0) * stretch(0.5, 0.5, 1.0));
    let (even, odd) =
        (quarter(-0.5, -0.5) + quarter(0.5, 0.5), quarter(0.5, -0.5) + quarter(-0.5, 0.5));
    let mut scene = floor();
    let board = checker(&mut scene, 2.0, 0.9, 0.2);
    let top_left = image(&mut scene, [2, 2], |x, y| f32::from(x + y == 0));
    let top_left = image_texture(&mut scene, top_left, Interpolation::Nearest);
    for (what, material, expected) in [
        ("checker", glowing(diffuse(0.0), board), 0.9 * even + 0.2 * odd),
        ("image", glowing(diffuse(0.0), top_left), quarter(-0.5, 0.5)),
        ("veiled", Material { opacity: 0.3.into(), ..lamp() }, 0.3 * (even + odd)),
        ("cut out", Material { opacity: board, ..lamp() }, 0.9 * even + 0.2 * odd),
    ] {
        let mut scene = scene.clone();
        add(&mut scene, mesh(square()), material, panel());
        render(&scene).assert_grey(expected, what);
    }
}

#[test]
fn an_emitter_lights_the_floor_whichever_rays_see_it() {
    for mask in 0..8 {
        let visibility =
            Visibility { camera: mask & 1 != 0, indirect: mask & 2 != 0, shadow: mask & 4 != 0 };
        let mut scene = floor();
        add(&mut scene, mesh(square()), lamp(), panel()).visibility = visibility;
        // From above, the camera meets the panel's black back, if it can.
        scene.camera = Some(overhead(if visibility.camera { 0.05 } else { 3.0 }, 1e-3));
        render(&scene).assert_grey(under_square(panel()), &format!("{visibility:?}"));
    }
}

#[test]
fn direct_light_is_blocked_by_what_casts_shadows_and_nothing_else() {
    for mask in 0..4 {
        let visibility =
            Visibility { camera: true, indirect: mask & 1 != 0, shadow: mask & 2 != 0 };
        for (opacity, under_dome) in [(1.0, true), (1.0, false), (0.4, true)] {
            let mut scene = floor();
            let open = if under_dome {
                light(&mut scene, DOME);
                FLOOR
            } else {
                add(&mut scene, mesh(square()), lamp(), panel());
                under_square(panel())
            };
            // Two lids, of which the second never casts a shadow.
            let lid = |height| shift(0.0, 0.0, height) * stretch(1e4, 1e4, 1.0);
            add(&mut scene, disk(1.0), veil(opacity), lid(0.1)).visibility = visibility;
            add(&mut scene, mesh(square()), veil(1.0), lid(0.15)).visibility.shadow = false;
            let through = if visibility.shadow { 1.0 - f64::from(opacity) } else { 1.0 };
            let what = format!("{visibility:?}, opacity {opacity}, dome {under_dome}");
            render(&scene).mean(0).assert_on_scale(open * through, open, &what);
        }
    }
}

#[test]
fn a_groups_visibility_narrows_that_of_its_members() {
    let mut scene = floor();
    light(&mut scene, DOME);
    add(&mut scene, disk(1e4), veil(1.0), shift(0.0, 0.0, 0.1)).visibility.indirect = false;
    instance(&mut scene, 1, &[shift(1.0, 0.0, 0.0)]);
    scene.objects[1].visibility.shadow = false;
    render(&scene).assert_grey(FLOOR, "no ray sees it");
}
