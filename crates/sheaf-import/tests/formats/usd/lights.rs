//! The units of UsdLux, and the corrections for Blender.

use std::f64::consts::PI;

use sheaf_scene::{Emission, Light, LightKind, Surface};

use super::*;
use crate::{areas, assert_mentions};

const BLENDER: &str = "doc = \"Blender v5.0.1\"\nmetersPerUnit = 1\nupAxis = \"Z\"";
const NORMALIZED: &str = "bool inputs:normalize = 1\n";
const PIXEL: &[u8] = b"PF\n1 1\n-1\n\0\0\0\0\0\0\0\0\0\0\0\0";

fn lit(metadata: &str, kind: &str, body: &str) -> (Scene, String) {
    let stage = layer(metadata, &format!("def {kind} \"L\" {{\n{body}\n}}"));
    let folder = Folder::with(&[("a.usda", &stage)]);
    folder.write("sky.pfm", PIXEL);
    folder.write(
        "even.ies",
        "IESNA:LM-63-2002\nTILT=NONE\n1 -1 1 2 1 1 2 0 0 0\n1 1 1\n0 180\n0\n8 8\n",
    );
    (folder.load(&["a.usda"], &[]).unwrap(), folder.notes())
}

fn light(metadata: &str, kind: &str, body: &str) -> Light {
    lit(metadata, kind, body).0.lights.remove(0)
}

fn emission(metadata: &str, kind: &str, body: &str) -> Emission {
    let (scene, _) = lit(metadata, kind, body);
    material_of(&scene, &scene.objects[0]).emission.clone().unwrap()
}

fn scaled(by: &str) -> String {
    format!("float3 xformOp:scale = ({by})\ntoken[] xformOpOrder = [\"xformOp:scale\"]\n")
}

#[test]
fn normalize_divides_by_the_area_in_the_world() {
    let cases = [
        ("RectLight", scaled("2, 3, 9") + "float inputs:width = 4", 24.0),
        ("DiskLight", scaled("2, 3, 9") + "float inputs:radius = 1", 6.0 * PI),
        ("SphereLight", scaled("2, 2, -2"), 4.0 * PI),
        ("CylinderLight", scaled("5, 2, 2") + "float inputs:length = 3", 30.0 * PI),
    ];
    for (kind, body, area) in cases {
        let body = body + "\nfloat inputs:intensity = 3\nfloat inputs:exposure = 2\n";
        assert_near(emission("", kind, &body).radiance, [12.0; 3]);
        assert_near(emission("", kind, &(body + NORMALIZED)).radiance, [12.0 / area; 3]);
    }
    // A prolate spheroid with semi-axes 1, 1 and 2 has an area of 21.478.
    let spheroid = emission("", "SphereLight", &(scaled("2, 4, 2") + NORMALIZED));
    assert!((spheroid.radiance.x * 21.478 - 1.0).abs() < 1e-3);
}

#[test]
fn a_rectangle_is_unseen_and_shines_along_minus_z_with_its_picture_upright() {
    let (scene, _) =
        lit("", "RectLight", "asset inputs:texture:file = @sky.pfm@\nfloat specular = 0.5");
    let object = &scene.objects[0];
    let (mesh, material) = (mesh_of(&scene, object), material_of(&scene, object));
    assert_near(object.transform.transform_vector3(areas(&mesh)[0].into()), [0.0, 0.0, -0.5]);
    let top_left = mesh.uvs.iter().position(|uv| *uv == [0.0, 1.0]).unwrap();
    assert_near(points(&scene, 0)[top_left], [0.5, 0.5, 0.0]);
    let emission = material.emission.as_ref().unwrap();
    assert!(emission.pattern.texture().is_some() && emission.controls.specular == 0.5);
    assert!(
        material.surface == Surface::Intangible
            && !object.visibility.camera
            && !object.visibility.shadow
    );
    assert!(
        lit("", "DiskLight", "bool karma:light:renderlightgeo = 1").0.objects[0].visibility.camera
    );
}

#[test]
fn a_point_is_as_intense_as_its_sphere() {
    let point = "bool treatAsPoint = 1\nfloat radius = 2\nfloat intensity = 8\n";
    assert_near(light("", "SphereLight", point).colour, [32.0 * PI; 3]);
    assert_near(light("", "SphereLight", &(point.to_owned() + NORMALIZED)).colour, [2.0; 3]);
}

#[test]
fn a_distant_light_is_a_radiance_unless_it_is_normalized() {
    let sun =
        |more: &str| light("", "DistantLight", &format!("float inputs:intensity = 2\n{more}"));
    assert_near(sun("float inputs:angle = 60").colour, [PI / 2.0; 3]);
    assert_near(sun("float inputs:angle = 0").colour, [2.0; 3]);
    assert_near(sun(NORMALIZED).colour, [2.0; 3]);
    let kind = LightKind::Distant { direction: DVec3::NEG_Z, angle: 0.53 };
    assert_eq!(light("", "DistantLight", "").kind, kind);
}

#[test]
fn temperatures_are_those_of_usd() {
    // From usd-core's `UsdLux.BlackbodyTemperatureAsRgb`.
    for (kelvin, expected) in [
        (500, [4.305504, 0.118358, 0.000000]),
        (1200, [3.825340, 0.261242, 0.000000]),
        (3210, [1.675671, 0.866955, 0.328339]),
        (6500, [1.043333, 0.983624, 1.034613]),
        (9900, [0.873905, 0.994653, 1.424269]),
    ] {
        let body = format!(
            "bool inputs:enableColorTemperature = 1\nfloat inputs:colorTemperature = {kelvin}"
        );
        assert_near(light("", "DomeLight", &body).colour, expected);
    }
}

#[test]
fn a_domes_pole_and_centre() {
    let texture = "asset inputs:texture:file = @sky.pfm@\n";
    let turned = |by| scaled(by).replace("scale", "rotateXYZ");
    let cases = [
        ("upAxis = \"Z\"", "DomeLight", "", DVec3::Y, DVec3::Z),
        ("upAxis = \"Z\"", "DomeLight_1", "", DVec3::Z, DVec3::NEG_Y),
        ("upAxis = \"Z\"", "DomeLight_1", "token poleAxis = \"Y\"", DVec3::Y, DVec3::Z),
        (BLENDER, "DomeLight", &turned("0, -0, 0"), DVec3::Z, DVec3::X),
        (BLENDER, "DomeLight", &turned("90, 0, 0"), DVec3::Z, DVec3::NEG_Y),
    ];
    for (metadata, kind, more, pole, centre) in cases {
        let light = light(metadata, kind, &format!("{texture}{more}"));
        let LightKind::Dome { image: Some(image) } = light.kind else { panic!() };
        assert_near(image.orientation * DVec3::Y, pole.into());
        assert_near(image.orientation * DVec3::NEG_Z, centre.into());
        assert!(image.orientation.determinant() > 0.0);
    }
}

#[test]
fn shaping_has_a_cone_a_focus_and_a_profile() {
    let body = "float inputs:shaping:cone:angle = 60\nfloat inputs:shaping:cone:softness = 0.25
        float inputs:shaping:focus = 3\nasset inputs:shaping:ies:file = @even.ies@\n";
    let plain = emission("", "DiskLight", body);
    let shaping = plain.controls.shaping.unwrap();
    assert_eq!((shaping.cone, shaping.focus, shaping.falls_by_cosine), ([45.0, 60.0], 3.0, false));
    assert_eq!((shaping.profile.as_ref().unwrap().factors[0], plain.radiance.x), (8.0, 1.0));
    let normalized = body.to_owned() + "bool inputs:shaping:ies:normalize = 1";
    assert_near(emission("", "DiskLight", &normalized).radiance, [0.125; 3]);
    let blenders = emission(BLENDER, "DiskLight", body).controls.shaping.clone().unwrap();
    assert!(blenders.falls_by_cosine && (blenders.cone[0].to_radians().cos() - 0.625).abs() < 1e-9);
    assert_eq!(emission("", "SphereLight", "").controls.shaping, None);
}

#[test]
fn a_mesh_can_be_a_light() {
    let body = r#"def Mesh "M" (apiSchemas = ["MeshLightAPI"]) { TRIANGLE
        color3f inputs:color = (1, 2, 3)
        bool inputs:normalize = 1 }"#;
    let scene = read(body, &[]);
    let material = material_of(&scene, &scene.objects[0]);
    assert_near(material.emission.as_ref().unwrap().radiance, [2.0, 4.0, 6.0]);
    assert!(scene.objects[0].visibility.camera && material.surface != Surface::Intangible);
}

#[test]
fn blenders_lamps_are_corrected_and_that_is_said_once() {
    let body = "float inputs:intensity = 0.75\nfloat inputs:angle = 30
        bool inputs:enableColorTemperature = 1\nbool inputs:normalize = 1\n";
    let (scene, notes) = lit(BLENDER, "DistantLight", body);
    assert_eq!(scene.lights[0].colour, Vec3::splat(3.0));
    assert!(matches!(scene.lights[0].kind, LightKind::Distant { angle: 60.0, .. }));
    assert_mentions(&notes, &["suns are 4 times", "stay white"]);
    assert!(notes.matches("Blender").count() == 1 && !notes.contains("shutter"), "{notes}");
    let centimetres = BLENDER.replace("Unit = 1", "Unit = 0.01");
    assert_near(
        emission(&centimetres, "RectLight", &(scaled("100, 100, 100") + body)).radiance,
        [0.75; 3],
    );
}
