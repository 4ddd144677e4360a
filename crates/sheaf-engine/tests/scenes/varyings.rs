//! Primvars and an object's own space, as surfaces, cut-outs and lights see them.

use glam::{DAffine3, DVec3, Vec3};
use sheaf_scene::{Input, LightKind, Math, Mesh, Primvar, Scene, Texture, Value};

use crate::build::*;
use crate::render;

pub fn primvar(scene: &mut Scene, name: &str) -> Value {
    scene.node(Texture::Primvar { name: name.into(), is_direction: false, fallback: 0.125.into() })
}

/// A square whose primvar `paint` is its u, its v and a half.
fn painted() -> Mesh {
    let values = square().uvs.iter().map(|&[u, v]| [u, v, 0.5]).collect();
    Mesh {
        primvars: vec![Primvar { name: "paint".into(), values }],
        uv_name: Some("st".into()),
        ..square()
    }
}

#[test]
fn the_nearest_primvar_wins() {
    let expected = [
        ("paint", [0.25, 0.75, 0.5]),
        ("st", [0.25, 0.75, 0.0]),
        ("own", [0.3; 3]),
        ("outer", [0.7; 3]),
        ("none", [0.125; 3]),
    ];
    for (name, expected) in expected {
        let mut scene = probe();
        let value = primvar(&mut scene, name);
        let object =
            add(&mut scene, mesh(painted()), glowing(diffuse(0.0), value), shift(0.5, -0.5, 0.0));
        object.primvars = ["paint", "own"].map(|name| (name.into(), Vec3::splat(0.3))).into();
        instance(&mut scene, 0, &[DAffine3::IDENTITY]);
        scene.objects[0].primvars =
            ["own", "outer"].map(|name| (name.into(), Vec3::splat(0.7))).into();
        let got = DVec3::from([0, 1, 2].map(|channel| render(&scene).mean(channel).mean));
        assert!(got.abs_diff_eq(expected.into(), 1e-4), "{name}: {got}");
        let is_reported = render(&scene).notes.concat().contains("has the primvar");
        assert_eq!(is_reported, name == "none");
    }
}

#[test]
fn an_object_has_its_own_space_and_its_own_random_numbers() {
    let place = shift(-1.0, -0.5, 0.0) * stretch(4.0, 1.0, 3.0);
    let seen = |input, shape, places: &[DAffine3]| {
        let mut scene = probe();
        let value = scene.input(input);
        let value = scene.math(Math::Abs, [value]);
        add(&mut scene, shape, glowing(diffuse(0.0), value), place);
        instance(&mut scene, 0, places);
        let render = render(&scene);
        DVec3::from([0, 1, 2].map(|channel| render.mean(channel).mean))
    };
    let [here, away] = [DAffine3::IDENTITY, shift(50.0, 0.0, 0.0)];
    for shape in [mesh(square()), disk(1.0)] {
        let cases = [
            (Input::ObjectPosition, [0.25, 0.5, 0.0]),
            (Input::ObjectAxis(2), [0.0, 0.0, 3.0]),
            (Input::ObjectAxis(3), [1.0, 0.5, 0.0]),
        ];
        for (input, expected) in cases {
            assert!(
                seen(input, shape.clone(), &[here]).abs_diff_eq(expected.into(), 1e-4),
                "{input:?}"
            );
        }
    }
    let [alone, first, second] = [&[here][..], &[here, away], &[away, here]]
        .map(|places| seen(Input::Random, disk(1.0), places));
    assert!(
        alone.abs_diff_eq(first, 1e-5) && first.distance(second) > 0.01,
        "{alone} {first} {second}"
    );
}

#[test]
fn light_samples_read_the_varyings_that_hits_do() {
    let lit_part = shift(0.5, 0.0, 1.0) * stretch(0.5, -1.0, -1.0);
    for name in ["paint", "position"] {
        let mut scene = floor();
        let (value, middle) = match name {
            "paint" => (primvar(&mut scene, name), 0.5),
            _ => (scene.input(Input::ObjectPosition), 0.0),
        };
        let across = scene.component(value, 0);
        let right_half = scene.math(Math::Less, [middle.into(), across]);
        add(
            &mut scene,
            mesh(painted()),
            glowing(diffuse(0.0), right_half),
            shift(0.0, 0.0, 1.0) * upside_down(),
        );
        render(&scene).assert_grey(under_square(lit_part), name);
        // Light sampling alone.
        scene.objects[1].visibility.indirect = false;
        render(&scene).assert_grey(under_square(lit_part), name);
    }
}

#[test]
fn shadow_rays_read_the_primvars_of_cut_outs() {
    let mut scene = floor();
    light(&mut scene, LightKind::Distant { direction: DVec3::NEG_Z, angle: 0.0 });
    let paint = primvar(&mut scene, "paint");
    let opacity = scene.component(paint, 0);
    add(&mut scene, mesh(painted()), veil(opacity), shift(0.5, 0.0, 1.0));
    render(&scene).assert_grey(0.75 * FLOOR / std::f64::consts::PI, "a painted veil");
}
