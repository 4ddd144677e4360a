//! Clear objects within one another, looked through at right angles.

use glam::{DAffine3, DVec3};
use sheaf_scene::{Material, OpenPbr, Rgb, Roughness, Scene, Surface};

use crate::build::*;
use crate::render;

fn glass(ior: f32, priority: i32) -> Material {
    let surface = Surface::Dielectric { ior: ior.into(), roughness: Roughness::alpha(0.0) };
    Material { priority: Some(priority), ..material(surface) }
}

fn ink(colour: Rgb, priority: i32) -> Material {
    let surface = OpenPbr {
        transmission_weight: 1.0.into(),
        transmission_color: colour.into(),
        transmission_depth: 1.0.into(),
        specular_ior: 1.0.into(),
        ..OpenPbr::default()
    };
    Material { priority: Some(priority), ..material(surface.into()) }
}

/// A lamp at a depth of 10, under slabs between these depths.
fn under(slabs: impl IntoIterator<Item = (Material, [f64; 2])>) -> Scene {
    let mut scene = probe();
    add(&mut scene, mesh(square()), lamp(), shift(0.25, 0.0, -10.0));
    for (material, [top, bottom]) in slabs {
        let place =
            shift(0.25, 0.0, -top.midpoint(bottom)) * stretch(1.0, 1.0, (bottom - top) / 2.0);
        add(&mut scene, mesh(cube()), material, place);
    }
    scene
}

/// What crosses a pile of boundaries between these indices: their odds of reflection add (Stokes).
fn through(indices: &[f64]) -> f64 {
    let odds =
        indices.windows(2).map(|pair| (pair[0] - pair[1]).powi(2) / (4.0 * pair[0] * pair[1]));
    1.0 / (1.0 + odds.sum::<f64>())
}

#[test]
fn overlapping_glass_has_one_boundary_where_it_meets() {
    for priorities in [[0, 0], [1, 0], [0, 1]] {
        let scene = under([
            (glass(2.5, priorities[0]), [1.0, 3.0]),
            (glass(1.6, priorities[1]), [2.0, 4.0]),
        ]);
        render(&scene).assert_grey(through(&[1.0, 2.5, 1.6, 1.0]), "a glass and its liquid");
    }
    let inside =
        |ior, priority| under([(glass(2.5, 0), [1.0, 4.0]), (glass(ior, priority), [2.0, 3.0])]);
    render(&inside(1.0, 0)).assert_grey(through(&[1.0, 2.5, 1.0, 2.5, 1.0]), "a bubble");
    render(&inside(1.0, -1)).assert_grey(through(&[1.0, 2.5, 1.0]), "a bubble that is outranked");
    render(&inside(2.5, 1)).assert_grey(through(&[1.0, 2.5, 1.0]), "equal indices");
}

#[test]
fn the_interior_that_fills_a_space_absorbs_in_it() {
    let (red, blue) = (Rgb::new(0.9, 0.5, 0.4), Rgb::new(0.6, 0.7, 1.0));
    for (priority, depths) in [(1, [2.0, 0.5]), (-1, [1.0, 1.5])] {
        let scene = under([(ink(red, priority), [1.0, 3.0]), (ink(blue, 0), [2.0, 3.5])]);
        render(&scene)
            .assert_colour((red.powf(depths[0]) * blue.powf(depths[1])).as_dvec3(), "two inks");
    }
}

#[test]
fn shadow_rays_are_absorbed_as_scattered_rays_are() {
    let mut scene = under([(ink(Rgb::splat(0.5), 0), [9.0, 12.0])]);
    scene.materials[0] = diffuse(1.0);
    scene.settings.max_depth = 2;
    let position = DVec3::new(0.0, 0.0, -9.5);
    light(&mut scene, sheaf_scene::LightKind::Point { position });
    render(&scene).assert_grey(0.5 * 0.5f64.sqrt() / 0.25 / std::f64::consts::PI, "a lamp in ink");
}

#[test]
fn unmatched_entries_and_exits_lose_no_light() {
    for facing in [DAffine3::IDENTITY, upside_down()] {
        let mut scene = probe();
        light(&mut scene, DOME);
        for depth in 1..8 {
            let place = shift(0.25, 0.0, -f64::from(depth)) * facing;
            add(&mut scene, mesh(square()), glass(1.0, depth % 3), place);
        }
        render(&scene).assert_grey(1.0, "seven open sheets");
    }
}

#[test]
fn glass_that_casts_no_shadow_absorbs_no_direct_light() {
    for is_point in [true, false] {
        let mut scene = under([(ink(Rgb::splat(0.5), 0), [9.0, 12.0])]);
        (scene.materials[0], scene.objects[1].visibility.shadow) = (diffuse(FLOOR as f32), false);
        scene.objects[1].transform = stretch(99.0, 99.0, 1.0) * scene.objects[1].transform;
        scene.settings.max_depth = 2;
        let place = shift(0.0, 0.0, 1.0) * stretch(9.0, -9.0, -1.0);
        let lit = if is_point {
            light(&mut scene, sheaf_scene::LightKind::Point { position: DVec3::Z });
            FLOOR / std::f64::consts::PI / 121.0
        } else {
            add(&mut scene, mesh(square()), lamp(), place);
            under_square(shift(0.0, 0.0, 10.0) * place)
        };
        render(&scene).assert_grey(0.5 * lit, "a pool");
    }
}

#[test]
fn a_path_is_not_left_inside_what_it_has_passed() {
    let mut scene = under([(ink(Rgb::splat(0.5), 0), [1.0, 1.001])]);
    scene.objects[1].visibility.indirect = false;
    assert!(render(&scene).mean(0).mean > 0.999, "unseen by scattered rays");
    scene.objects[1].visibility.indirect = true;
    scene.materials[1].opacity = 0.5.into();
    assert!(render(&scene).mean(0).mean > 0.999, "a cut-out");
}

#[test]
fn what_is_partly_opaque_does_not_vanish_where_it_is_outranked() {
    let (transmission_weight, base_color) = (0.25.into(), 0.0.into());
    let label =
        OpenPbr { transmission_weight, base_color, specular_ior: 1.0.into(), ..OpenPbr::default() };
    let scene = under([(glass(1.0, 1), [1.0, 4.0]), (material(label.into()), [2.0, 3.0])]);
    render(&scene).assert_grey(0.25 * 0.25, "a label under water");
}
