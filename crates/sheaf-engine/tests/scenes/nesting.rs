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
