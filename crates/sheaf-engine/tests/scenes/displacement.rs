//! Displaced and subdivided surfaces, against analytic answers.

use glam::{DAffine3, DVec3};
use sheaf_scene::{
    Along, Asset, Cage, Displacement, Interpolation, LightKind, Material, Polygons, Rate, Shape,
};

use crate::build::*;
use crate::render;

#[test]
fn a_ramp_of_heights_is_lit_as_a_slope() {
    for detail in [false, true] {
        let mut scene = stage(overhead(3.0, 0.4));
        scene.settings.max_depth = 1;
        // It rises by 1 over the square's width of 2.
        let ramp = image(&mut scene, [64, 1], |x, _| (x as f32 + 0.5) / 64.0);
        let ramp = image_texture(&mut scene, ramp, Interpolation::Linear);
        let displacement = Displacement {
            detail,
            rate: Some(Rate::Length(0.05)),
            ..Displacement::new(ramp, Along::Normal)
        };
        let material = Material { displacement: Some(displacement), ..diffuse(FLOOR as f32) };
        add(&mut scene, mesh(square()), material, DAffine3::IDENTITY);
        let direction = DVec3::new(0.6, 0.0, -0.8);
        light(&mut scene, LightKind::Distant { direction, angle: 0.0 });
        let cosine = -direction.dot(DVec3::new(-0.5, 0.0, 1.0).normalize());
        render(&scene)
            .assert_grey(FLOOR * cosine / std::f64::consts::PI, &format!("detail {detail}"));
    }
}

#[test]
fn a_subdivided_torus_covers_what_its_splines_enclose() {
    // Four sections, each a square whose corners lie on the diagonals of the tube.
    let point = |at: u32| {
        let (radius, z) = [(3.0, -1.0), (3.0, 1.0), (1.0, 1.0), (1.0, -1.0)][at as usize % 4];
        let [x, y] = [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]][at as usize / 4];
        [radius * x, radius * y, z]
    };
    let face = |at: u32| {
        let next = at - at % 4 + (at + 1) % 4;
        [at, (at + 4) % 16, (next + 4) % 16, next]
    };
    let faces = Polygons { sizes: vec![4; 16], corners: (0..16).flat_map(face).collect() };
    let cage = Asset::ready(
        "torus",
        Cage { positions: (0..16).map(point).collect(), faces, ..Cage::default() },
    );
    let mut scene = stage(overhead(3.0, 2.0));
    (scene.settings.resolution, scene.settings.spp, scene.settings.dicing.pixels) =
        ([128, 128], 16, 0.1);
    add(&mut scene, Shape::Subdivision { cage, rate: None }, diffuse(0.5), DAffine3::IDENTITY);
    light(&mut scene, DOME);
    // The cubic B-spline of that square reaches 11/12 of the way to its sides, and that of the unit
    // diamond encloses 61/45.
    let area = 61.0 / 45.0 * ((2.0f64 + 11.0 / 12.0).powi(2) - (2.0f64 - 11.0 / 12.0).powi(2));
    let covered = 16.0 * render(&scene).mean(3).mean;
    assert!((covered / area - 1.0).abs() < 2e-3, "{covered} is not {area}");
}
