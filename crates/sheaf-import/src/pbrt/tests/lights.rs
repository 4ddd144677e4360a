//! Lights and their strengths.

use std::f32::consts::PI;

use glam::DVec3;
use sheaf_scene::{Diagnostics, LightKind, Rgb, Value, Visibility};

use super::{Folder, clean, material, noted, pfm};
use crate::spectrum::luminance;

#[track_caller]
fn assert_grey(colour: Rgb, expected: f32) {
    assert!((colour / expected).abs_diff_eq(Rgb::ONE, 1e-3), "{colour} is not {expected}");
}

#[test]
fn strengths_follow_pbrt() {
    let folder = Folder::new().with("sky.pfm", pfm(128, 128, 3.0));
    for (light, expected) in [
        (r#""point" "rgb I" [2 2 2] "float scale" 3"#, 6.0),
        (r#""point" "spectrum I" "stdillum-D65" "float power" 8"#, 2.0 / PI),
        (r#""spot" "float coneangle" 90 "float conedeltaangle" 90 "float power" 1"#, 1.0 / PI),
        (r#""distant" "rgb L" [2 2 2] "float illuminance" 5"#, 10.0),
        (r#""infinite" "float illuminance" 5"#, 5.0 / PI),
        // Twice what would give that illuminance.
        (r#""infinite" "string filename" "sky.pfm" "float illuminance" 5"#, 10.0 / (3.0 * PI)),
    ] {
        assert_grey(folder.clean(&format!("LightSource {light}")).lights[0].colour, expected);
    }
    let warm = clean(r#"LightSource "point" "blackbody I" 3000 "float scale" 7"#).lights[0].colour;
    assert!((luminance(warm) - 7.0).abs() < 1e-4 && warm.x > warm.y && warm.y > warm.z);
}

#[test]
fn lights_shine_from_from_to_to() {
    let scene = clean(
        r#"Translate 1 0 0 Scale 2 2 2
           LightSource "spot" "point3 from" [0 3 0] "point3 to" [0 0 0]
           LightSource "distant" "point3 from" [0 3 0] "point3 to" [0 0 0]"#,
    );
    let (position, direction) = (DVec3::new(1.0, 6.0, 0.0), DVec3::NEG_Y);
    let spot = LightKind::Spot { position, direction, inner_angle: 25.0, outer_angle: 30.0 };
    assert_eq!(scene.lights[0].kind, spot);
    assert_eq!(scene.lights[1].kind, LightKind::Distant { direction, angle: 0.0 });
}

#[test]
fn each_of_pbrts_primitives_gets_the_whole_power() {
    let square = r#""point3 P" [0 0 0 1 0 0 0 1 0 1 1 0]"#;
    let scene = clean(&format!(
        r#"AreaLightSource "diffuse" "float power" 10 "bool twosided" true
           Shape "sphere" "float radius" 2
           Scale 2 2 2
           Shape "bilinearmesh" {square}
           Shape "trianglemesh" {square} "integer indices" [0 1 3 0 3 2]"#
    ));
    for (index, area) in [16.0 * PI, 4.0, 2.0].into_iter().enumerate() {
        let emission = material(&scene, &scene.objects[index]).emission.as_ref().unwrap();
        assert_grey(emission.radiance, 10.0 / (2.0 * PI * area));
    }
}

#[test]
fn zero_alpha_hides_a_light_and_removes_anything_else() {
    let scene = clean(
        r#"Shape "disk" "float alpha" 0 AreaLightSource "diffuse" Shape "disk" "float alpha" 0"#,
    );
    let [light] = &scene.objects[..] else { panic!("{:?}", scene.objects) };
    assert_eq!(light.visibility, Visibility::NONE);
    assert_eq!(material(&scene, light).opacity, Value::from(1.0));
}

#[test]
fn an_interface_is_no_surface_and_no_light() {
    assert!(clean(r#"Material "interface" Shape "disk""#).shapes.is_empty());
    let lit = noted(r#"Material "interface" AreaLightSource "diffuse" Shape "disk""#, "interface");
    assert!(lit.objects.is_empty());
}

#[test]
fn an_environment_map_turns_and_must_be_square() {
    let folder = Folder::new().with("wide.pfm", pfm(2, 1, 1.0));
    let scene = folder.clean(
        r#"Scale 5 5 5 Rotate -90 1 0 0 LightSource "infinite" "string filename" "wide.pfm""#,
    );
    let LightKind::Dome { image: Some(map) } = &scene.lights[0].kind else { panic!() };
    assert!(map.orientation.z_axis.abs_diff_eq(DVec3::Y, 1e-12));
    let error = scene[map.image].load(&Diagnostics::default()).unwrap_err().to_string();
    assert!(error.contains("wide.pfm") && error.contains("square"), "{error}");
}

#[test]
fn a_goniometric_map_is_centred_on_y() {
    // PFM rows run upwards. The centre is 9, and the edge to its right is 3.
    let pixels = [0f32, 0.0, 0.0, 0.0, 9.0, 3.0, 0.0, 0.0, 0.0].map(f32::to_le_bytes).concat();
    let folder = Folder::new().with("a.pfm", [&b"Pf\n3 3\n-1\n"[..], &pixels].concat());
    let text = r#"LightSource "goniometric" "string filename" "a.pfm" "float power" 16"#;
    let light = &folder.clean(text).lights[0];
    assert_grey(light.colour, 3.0 / PI);
    let shaping = light.controls.shaping.as_ref().unwrap();
    assert_eq!((shaping.frame.x_axis, shaping.frame.z_axis), (DVec3::X, DVec3::Y));
    let profile = shaping.profile.as_ref().unwrap();
    let last = profile.columns - 1;
    assert_eq!([0, last / 2, last].map(|column| profile.factors[column]), [0.0, 3.0, 9.0]);
    assert!((crate::ies::mean(profile) / (12.0 / 9.0) - 1.0).abs() < 0.02);
    assert!(folder.with("a.pfm", pfm(2, 1, 1.0)).read(text).is_err());
}
