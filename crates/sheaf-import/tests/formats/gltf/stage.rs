//! Cameras and lights.

use std::f64::consts::{FRAC_1_SQRT_2 as HALF, FRAC_PI_2, PI};

use glam::DVec3;
use serde_json::{Value as Json, json};
use sheaf_scene::{LightKind, Projection, Rgb};

use super::{Gltf, assert_near};
use crate::assert_mentions;

/// A file with `light` on a scaled node at (1, 2, 3) that looks down.
fn lit(light: Json) -> Gltf {
    let mut gltf = Gltf::triangle();
    gltf.json["extensions"] = json!({ "KHR_lights_punctual": { "lights": [light] } });
    gltf.json["nodes"][0] = json!({
        "name": "Key", "translation": [1, 2, 3], "rotation": [-HALF, 0, 0, HALF], "scale": [2, 3, 4],
        "extensions": { "KHR_lights_punctual": { "light": 0 } },
    });
    gltf
}

#[test]
fn photometric_lights_are_divided_by_683() {
    let gltf = lit(json!({ "type": "directional", "intensity": 1366, "color": [1, 0.5, 2] }));
    let light = &gltf.load(&[]).lights[0];
    let LightKind::Distant { direction, angle: 0.0 } = light.kind else { panic!() };
    assert_near(direction, [0., -1., 0.]);
    assert_eq!((&*light.name, light.colour), ("Key", Rgb::new(2., 1., 4.)));
    assert_eq!(gltf.load(&["gltf.lumens_per_watt=1366"]).lights[0].colour.x, 1.);
}

#[test]
fn dim_lights_are_taken_as_they_are_unless_blender_wrote_them() {
    let mut gltf = lit(json!({ "type": "point", "intensity": 6.83, "range": 5 }));
    let (scene, notes) = gltf.try_load(&[]).unwrap();
    assert_eq!(scene.lights[0].kind, LightKind::Point { position: DVec3::new(1., 2., 3.) });
    assert_eq!(scene.lights[0].colour.x, 6.83);
    assert_mentions(notes, &["none is divided by 683", "Key: the range of a light is ignored"]);
    gltf.json["asset"]["generator"] = "Khronos glTF Blender I/O".into();
    assert_eq!(gltf.try_load(&[]).unwrap().0.lights[0].colour.x, 0.01);
}

#[test]
fn a_spot_falls_as_the_extension_says() {
    for (inner, outer) in [(0.0_f64, 0.8_f64), (0.18, 0.3), (0.04, 0.05)] {
        let spot = json!({ "innerConeAngle": inner, "outerConeAngle": outer });
        let light =
            &lit(json!({ "type": "spot", "intensity": 683, "spot": spot })).load(&[]).lights[0];
        assert_eq!(light.kind, LightKind::Point { position: DVec3::new(1., 2., 3.) });
        let shaping = light.controls.shaping.as_ref().unwrap();
        assert_near(-shaping.frame.z_axis, [0., -1., 0.]);
        let profile = shaping.profile.as_ref().unwrap();
        for angle in (0..1000).map(|step| outer * f64::from(step) / 1000.) {
            let place = angle / PI * (profile.columns - 1) as f64;
            let [a, b] = [0, 1].map(|next| f64::from(profile.factors[place as usize + next]));
            let want = ((angle.cos() - outer.cos()) / (inner.cos() - outer.cos())).min(1.).powi(2);
            assert!(
                (a + (b - a) * place.fract() - want).abs() < 0.03,
                "{inner} to {outer}, at {angle}"
            );
        }
    }
}

#[test]
fn a_turning_spot_keeps_its_power() {
    let mut gltf =
        lit(json!({ "type": "spot", "intensity": 683, "spot": { "outerConeAngle": FRAC_PI_2 } }));
    gltf.animate((0, "rotation"), "LINEAR", &[0., 1.], &[[0., 0., 0., 1.], [0., 1., 0., 0.]]);
    let (scene, notes) = gltf.try_load(&["frame=6", "shutter=1"]).unwrap();
    let LightKind::Spot { inner_angle: 0.0, outer_angle, .. } = scene.lights[0].kind else {
        panic!()
    };
    // Over the cosine, the extension's falloff integrates to a third.
    assert!(((1. - outer_angle.to_radians().cos()) / 2. - 1. / 3.).abs() < 1e-9);
    assert!(scene.lights[0].motion.is_some() && notes.contains("a smoothstep of equal power"));
}

#[test]
fn cameras_look_along_minus_z_and_shape_the_frame() {
    let mut gltf = Gltf::triangle();
    gltf.json["cameras"] = json!([
        { "type": "perspective", "perspective": { "yfov": FRAC_PI_2, "aspectRatio": 2, "znear": 0.5 } },
        { "type": "orthographic", "orthographic": { "xmag": 3, "ymag": 6, "znear": 0, "zfar": 9 } },
    ]);
    gltf.json["nodes"] = json!([
        { "name": "Wide", "camera": 0, "scale": [5, 5, 5], "translation": [0, 0, 4], "children": [1] },
        { "name": "Plan", "camera": 1 },
    ]);
    let scene = gltf.load(&[]);
    let camera = scene.camera.unwrap();
    assert_eq!(scene.cameras, ["Wide", "Wide/Plan"]);
    assert_near(camera.transform.transform_point3(DVec3::ONE), [1., 1., 3.]);
    assert!(
        matches!(camera.projection, Projection::Perspective { fov } if (fov - 90.).abs() < 1e-5)
    );
    assert_eq!((scene.settings.resolution, camera.clip), ([1280, 640], [0.5, f64::INFINITY]));
    assert_eq!(camera.window.bounds(1.), [-2., 2., -2., 2.]);

    let scene = gltf.load(&["camera.name=Plan", "resolution=[8,8]"]);
    let camera = scene.camera.unwrap();
    assert_eq!(
        (camera.projection, camera.clip),
        (Projection::Orthographic { scale: 6. }, [0., 9.])
    );
    assert_eq!(
        (scene.settings.resolution, camera.window.bounds(0.5)),
        ([8, 8], [-0.5, 0.5, -1., 1.])
    );
}

#[test]
fn only_photometric_lights_keep_the_dome_away() {
    let has_dome = |gltf: Gltf| {
        let (scene, _) = gltf.try_load(&[]).unwrap();
        scene.lights.iter().any(|light| matches!(light.kind, LightKind::Dome { .. }))
    };
    let mut glowing = Gltf::triangle();
    glowing.paint(json!({ "emissiveFactor": [1, 1, 1] }));
    let [dim, bright] =
        [2, 2000].map(|lux| lit(json!({ "type": "directional", "intensity": lux })));
    assert_eq!([glowing, dim, bright].map(has_dome), [true, true, false]);
}
