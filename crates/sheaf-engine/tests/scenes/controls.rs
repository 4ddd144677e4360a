//! What a lighter can ask of a light, and of the camera.

use std::f64::consts::PI;
use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3};
use sheaf_scene::{
    LightControls, LightKind, Material, Metal, Profile, Rgb, Roughness, Scene, Shaping, Surface,
    Visibility,
};

use crate::build::*;
use crate::render;

fn panel(scene: &mut Scene, controls: LightControls, transform: DAffine3) {
    let mut material = glowing(material(Surface::Intangible), 1.0);
    material.emission.as_mut().unwrap().controls = controls;
    let visibility = Visibility { camera: false, indirect: true, shadow: false };
    add(scene, mesh(square()), material, transform).visibility = visibility;
}

fn metal(alpha: f32) -> Material {
    material(Surface::Conductor {
        metal: Metal::Reflectance(0.9.into()),
        roughness: Roughness::alpha(alpha),
        coat: None,
    })
}

#[test]
fn shares_scale_what_each_kind_of_lobe_receives() {
    let controls = LightControls { camera: 0.0, diffuse: 0.5, specular: 3.0, shaping: None };
    for (surface, share) in [(diffuse(0.5), 0.5), (metal(0.0), 3.0), (metal(0.4), 3.0)] {
        for is_dome in [false, true] {
            let lit = |controls: LightControls| {
                let mut scene = floor();
                scene.materials[0] = surface.clone();
                match is_dome {
                    true => light(&mut scene, DOME).controls = controls,
                    false => panel(&mut scene, controls, shift(0.0, 0.0, 1.0) * upside_down()),
                }
                render(&scene).mean(1)
            };
            lit(controls.clone()).assert_is(share * lit(LightControls::default()).mean, "a share");
        }
    }
    let mut sky = probe();
    light(&mut sky, DOME).controls.camera = 0.25;
    render(&sky).assert_grey(0.25, "the camera's share");
}

#[test]
fn an_intangible_light_hides_nothing_behind_it() {
    let places = [1.0, 2.0].map(|height| shift(0.0, 0.0, height) * upside_down());
    let mut scene = floor();
    light(&mut scene, DOME);
    places.iter().for_each(|&place| panel(&mut scene, LightControls::default(), place));
    render(&scene)
        .assert_grey(FLOOR + places.map(under_square).iter().sum::<f64>(), "two panels and a dome");
    // One that casts a shadow hides the other, and its own share of the dome.
    scene.objects[1].visibility.shadow = true;
    render(&scene).assert_grey(FLOOR, "a panel that casts a shadow");
}

#[test]
fn shaping_is_the_same_to_both_strategies() {
    // Under a ceiling without end, the floor gets the integral of shaping times 2 cos sin.
    let smooth = |x: f64| x.clamp(0.0, 1.0).powi(2) * (3.0 - 2.0 * x.clamp(0.0, 1.0));
    let coned = Shaping { cone: [20.0, 40.0], ..Shaping::even(DMat3::IDENTITY) };
    let [inner, outer] = coned.cone.map(f64::to_radians);
    let cases: [(Shaping, &dyn Fn(f64) -> f64); 3] = [
        (coned.clone(), &|angle| smooth((outer - angle) / (outer - inner))),
        (Shaping { falls_by_cosine: true, ..coned.clone() }, &|angle| {
            smooth((angle.cos() - outer.cos()) / (inner.cos() - outer.cos()))
        }),
        (Shaping { cone: [40.0; 2], focus: 6.0, focus_tint: Rgb::splat(0.2), ..coned }, &|angle| {
            f64::from(angle < outer) * (0.2 + 0.8 * angle.cos().powi(6))
        }),
    ];
    for (shaping, factor) in cases {
        let mut scene = floor();
        let controls =
            LightControls { shaping: Some(Arc::new(shaping)), ..LightControls::default() };
        panel(&mut scene, controls, shift(0.0, 0.0, 1.0) * upside_down());
        let angles = (0..9000).map(|step| (f64::from(step) + 0.5) * PI / 18_000.0);
        let integral: f64 =
            angles.map(|angle| factor(angle) * (2.0 * angle).sin() * PI / 18_000.0).sum();
        render(&scene).assert_grey(FLOOR * integral, "a shaped panel");
    }
}

#[test]
fn a_profile_turns_with_the_whole_frame_of_its_light() {
    // The factor is the angle from the axis in right angles, plus the quarter turns from +X.
    let factors =
        [0.0, 1.0, 2.0, 3.0, 0.0].into_iter().flat_map(|turns| [turns, turns + 2.0]).collect();
    let profile = Some(Arc::new(Profile { columns: 2, factors }));
    for (turns, expected) in [(-0.5, 1.0), (-1.0, 1.5), (-2.5, 3.0)] {
        let shaping = Shaping {
            profile: profile.clone(),
            ..Shaping::even(DMat3::from_rotation_z(turns * PI / 2.0))
        };
        let mut scene = floor();
        light(&mut scene, LightKind::Point { position: DVec3::new(-10.0, 0.0, 10.0) })
            .controls
            .shaping = Some(Arc::new(shaping));
        render(&scene).assert_grey(expected * FLOOR / PI * 0.5f64.sqrt() / 200.0, "a profile");
    }
}

#[test]
fn a_camera_sees_only_the_depths_between_its_planes() {
    for (clip, expected) in [([0.0, 9.0], 0.25), ([1.5, 9.0], 1.0), ([1.5, 1.9], 0.0)] {
        let mut scene = stage(perspective(DVec3::new(0.0, -1e-6, 2.0), DVec3::ZERO, 60.0));
        scene.camera.as_mut().unwrap().clip = clip;
        for (height, radiance) in [(1.0, 0.25), (0.0, 1.0)] {
            add(
                &mut scene,
                mesh(square()),
                glowing(diffuse(0.0), radiance),
                shift(0.0, 0.0, height) * stretch(9.0, 9.0, 1.0),
            );
        }
        assert!(render(&scene).channel(0).all(|value| (value - expected).abs() < 1e-5), "{clip:?}");
    }
}

#[test]
fn an_aperture_has_its_blades_and_its_squeeze() {
    // Half way to the plane of focus, a disc of radius r covers the lens out to 2 r.
    let covered = |blades, squeeze, place: DAffine3, shape| {
        let mut scene = stage(overhead(2.0, 1e-4));
        let camera = scene.camera.as_mut().unwrap();
        (camera.lens_radius, camera.focus_distance) = (1.0, 2.0);
        (camera.aperture.blades, camera.aperture.squeeze) = (blades, squeeze);
        add(&mut scene, shape, diffuse(0.5), shift(0.0, 0.0, 1.0) * place);
        render(&scene).mean(3)
    };
    covered(4, 1.0, DAffine3::IDENTITY, disk(0.25)).assert_is(PI * 0.25 / 2.0, "a square");
    covered(0, 2.0, DAffine3::IDENTITY, disk(0.2)).assert_is(0.16 / 0.5, "an ellipse");
    // A triangle points up, so the part above its centre is one of two thirds of its height.
    covered(3, 1.0, shift(0.0, 1.0, 0.0), mesh(square())).assert_is(4.0 / 9.0, "a triangle");
}
