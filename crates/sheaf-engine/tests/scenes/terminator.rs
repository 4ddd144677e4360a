//! A coarse mesh with smooth normals, near the edge of its shadow.

use std::f64::consts::{PI, TAU};

use glam::DVec3;
use sheaf_scene::{LightKind, Mesh};

use crate::build::*;
use crate::render;

/// A tube of eight sides about Y, with a corner on top.
fn prism() -> Mesh {
    let around = |corner: u32| (TAU as f32 * (corner / 2) as f32 / 8.0).sin_cos();
    let normals: Vec<_> = (0..16).map(around).map(|(x, z)| [x, 0.0, z]).collect();
    let positions =
        (0..16).zip(&normals).map(|(corner, &[x, _, z])| [x, [-2.0, 2.0][corner % 2], z]);
    let side =
        |first: u32| [[0, 2, 1], [1, 2, 3]].map(|corners| corners.map(|step| (first + step) % 16));
    let triangles = (0..16).step_by(2).flat_map(side).collect();
    Mesh { positions: positions.collect(), normals, triangles, ..Mesh::default() }
}

#[test]
fn a_facet_that_faces_away_is_lit_as_far_as_its_normals_face_the_light() {
    // The sun is 82 degrees from the top, so the facet on the far side is 14.5 degrees under.
    let towards = DVec3::new(-82f64.to_radians().sin(), 0.0, 82f64.to_radians().cos());
    let share = 0.08;
    let normal = DVec3::Z.lerp(DVec3::new(1.0, 0.0, 1.0).normalize(), share).normalize();
    let mut scene = stage(overhead(3.0, 1e-4));
    light(&mut scene, LightKind::Distant { direction: -towards, angle: 0.0 });
    add(&mut scene, mesh(prism()), diffuse(1.0), shift(-share * 0.5f64.sqrt(), 0.3, 0.0));
    render(&scene).assert_grey(normal.dot(towards) / PI, "near the terminator");
    scene.settings.reference = true;
    assert_eq!(render(&scene).mean(0).mean, 0.0, "the true surface is in shadow");
}

#[test]
fn a_white_prism_still_vanishes_under_a_white_sky() {
    let mut scene = stage(overhead(3.0, 0.9));
    light(&mut scene, DOME);
    add(&mut scene, mesh(prism()), diffuse(1.0), stretch(1.0, 50.0, 1.0));
    let rounded = render(&scene).mean(0).mean;
    scene.settings.reference = true;
    let faceted = render(&scene).mean(0).mean;
    assert!((rounded - 1.0).abs() < 0.005 && faceted < 0.99, "{rounded}, and {faceted} unrounded");
}

#[test]
fn a_smoothed_cube_lifts_no_ray_through_the_ceiling() {
    let mut scene = stage(overhead(1.1, 0.9));
    light(&mut scene, DOME);
    add(
        &mut scene,
        mesh(Mesh { normals: cube().positions, ..cube() }),
        diffuse(1.0),
        stretch(1.0, 1.0, 1.0),
    );
    add(&mut scene, mesh(cube()), diffuse(0.0), stretch(3.0, 3.0, 1.2));
    assert_eq!(render(&scene).mean(0).mean, 0.0);
}
