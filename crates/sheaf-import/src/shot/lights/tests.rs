use std::fs;

use glam::{DAffine3, DMat3};
use sheaf_scene::{Content, Diagnostics, DomeImage, Group, Material, Object, Quadric, Shape};

use super::*;

/// 10 candela downwards, falling to none upwards.
const IES: &str = "TILT=NONE\n1 -1 1 2 1 1 2 0 0 0\n1 1 1\n0 180\n0\n10 0";

/// Applies the shot `text` to `scene`, and gives its diagnostics too.
fn apply(text: &str, mut scene: Scene) -> Result<(Scene, String)> {
    let folder = tempfile::tempdir().unwrap();
    let pbrt =
        "LightSource \"distant\"\nAreaLightSource \"diffuse\"\nShape \"disk\"\nShape \"sphere\"";
    for (name, text) in [("a.toml", text), ("a.ies", IES), ("a.hdr", ""), ("a.pbrt", pbrt)] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let diagnostics = Diagnostics::default();
    let mut context = Context::new(&diagnostics);
    let outcome = crate::shot::load(&[folder.path().join("a.toml")], &[], &mut scene, &mut context);
    context.finish(outcome)?;
    Ok((scene, diagnostics.take().iter().map(ToString::to_string).collect()))
}

#[track_caller]
fn clean(text: &str, scene: Scene) -> Scene {
    let (scene, notes) = apply(text, scene).unwrap();
    assert_eq!(notes, "");
    scene
}

#[track_caller]
fn lit(keys: &str, up: Up) -> Scene {
    clean(&format!("lights.a = {{ {keys} }}"), Scene { up, ..Scene::default() })
}

fn emission<'a>(scene: &'a Scene, object: &Object) -> &'a Emission {
    let Content::Surface { material, .. } = object.content else { panic!("{object:?}") };
    scene[material].emission.as_ref().unwrap()
}

fn map(light: &scene::Light) -> &DomeImage {
    let LightKind::Dome { image: Some(map) } = &light.kind else { panic!("{light:?}") };
    map
}

#[test]
fn a_sky_is_a_dome_centred_under_its_sun() {
    let (sin, cos) = 30f64.to_radians().sin_cos();
    for (keys, up, towards) in [
        ("elevation = 30, azimuth = 90", Up::Y, [cos, sin, 0.0]),
        ("elevation = 30, azimuth = 0", Up::Z, [0.0, cos, sin]),
        ("direction = [1, 2, -2]", Up::Z, [-1.0 / 3.0, -2.0 / 3.0, 2.0 / 3.0]),
        ("direction = [0, -9, -1], elevation = 30", Up::Y, [0.0, sin, cos]),
    ] {
        let scene = lit(&format!("type = 'sky', {keys}"), up);
        let (sky, towards, up) = (map(&scene.lights[0]), DVec3::from(towards), up.from_y().y_axis);
        let LightKind::Distant { direction, angle: 0.53 } = scene.lights[1].kind else { panic!() };
        assert!(direction.abs_diff_eq(-towards, 1e-12), "{keys}: {direction}");
        assert!(sky.orientation.y_axis.abs_diff_eq(up, 1e-12));
        assert!(sky.orientation.z_axis.abs_diff_eq(-towards.reject_from(up).normalize(), 1e-12));
    }
}

#[test]
fn a_sky_shares_its_controls_and_is_keyed_by_what_it_shows() {
    let sky = |keys: &str| lit(&format!("type = 'sky', {keys}"), Up::Y);
    let plain = sky("azimuth = 10");
    let changed = sky("exposure = 1, sun_intensity = 4, specular = 0, visibility.camera = false");
    for (index, gain) in [2.0, 8.0].into_iter().enumerate() {
        let light = &changed.lights[index];
        assert_eq!(light.colour, plain.lights[index].colour * gain);
        assert_eq!(
            light.controls,
            LightControls { camera: 0.0, specular: 0.0, ..Default::default() }
        );
    }
    let dusk = sky("elevation = -4");
    assert_eq!(dusk.lights.len(), 1);
    assert_eq!(plain.images[0].key(), changed.images[0].key());
    assert_ne!(plain.images[0].key(), dusk.images[0].key());
}

#[test]
fn defaults_follow_the_up_axis() {
    let down = LightKind::Distant { direction: DVec3::NEG_Z, angle: 0.0 };
    assert_eq!(lit("type = 'distant'", Up::Z).lights[0].kind, down);
    let dome = lit("type = 'dome', file = 'a.hdr', rotate = [0, 0, 90]", Up::Z);
    let turned = DMat3::from_cols(DVec3::Y, DVec3::Z, DVec3::X);
    assert!(map(&dome.lights[0]).orientation.abs_diff_eq(turned, 1e-12));
    let wall = lit("type = 'rect', direction = [1, 0, 0]", Up::Z).objects[0].transform.matrix3;
    assert_eq!((wall.y_axis, wall.z_axis), (DVec3::X, DVec3::NEG_Z));
}

#[test]
fn a_dome_takes_a_colour_space() {
    let key = |keys: &str| {
        let scene = lit(&format!("type = 'dome', file = 'a.hdr'{keys}"), Up::Y);
        scene.images[0].key().unwrap().rsplit_once("a.hdr").unwrap().1.to_owned()
    };
    assert_ne!(key(""), key(", colour_space = 'ACEScg'"));
}

#[test]
fn an_ies_file_has_a_whole_frame_and_a_choice_of_unit() {
    for (unit, nadir) in [("peak", 1.0), ("mean", 2.0), ("none", 10.0)] {
        let scene = lit(&format!("type = 'point', ies = 'a.ies', ies_normalise = '{unit}'"), Up::Z);
        let shaping = scene.lights[0].controls.shaping.as_ref().unwrap();
        assert_eq!(shaping.frame, DMat3::IDENTITY);
        assert!((shaping.profile.as_ref().unwrap().factors[0] - nadir).abs() < 1e-5);
    }
    for kind in ["rect", "disk", "sphere"] {
        let keys =
            "ies = 'a.ies', direction = [0, 0, 1], up = [1, 0, 0], spread = 40, softness = 0.5";
        let scene = lit(&format!("type = '{kind}', diffuse = 0.5, {keys}"), Up::Y);
        let controls = &emission(&scene, &scene.objects[0]).controls;
        let shaping = controls.shaping.as_ref().unwrap();
        assert_eq!(shaping.frame, DMat3::from_cols(DVec3::Y, DVec3::X, DVec3::NEG_Z));
        assert_eq!((shaping.cone, controls.diffuse), ([10.0, 20.0], 0.5));
    }
}

#[test]
fn keys_that_cannot_act_are_refused() {
    for (keys, cause) in [
        ("type = 'point', spread = 10", "`spread` has no effect"),
        ("type = 'point', up = [1, 0, 0]", "`up` has no effect"),
        ("type = 'rect', spread = 90, two_sided = true", "`two_sided` has no effect"),
        ("type = 'dome', visibility.shadow = false", "`shadow` has no effect"),
        ("type = 'dome', file = 'a.hdr', colour_space = 'acesgc'", "did you mean"),
        ("type = 'sky', elevation = 91", "-90 to 90"),
        ("type = 'sky', intensity = 3e38", "too bright"),
        ("type = 'spot', diffuse = -1", "0 or more"),
        ("type = 'spot', ies = 'b.ies'", "b.ies does not exist"),
    ] {
        let error = apply(&format!("lights.a = {{ {keys} }}"), Scene::default()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

/// What a USD stage might give: a sun, two panels of one material, a screen, and two lamps.
fn stage() -> Scene {
    let mut scene = Scene::default();
    let sun = LightKind::Distant { direction: DVec3::NEG_Y, angle: 0.0 };
    scene.lights.push(scene::Light::new("/rig/sun", Rgb::ONE, sun));
    let shape = scene.add_shape(Shape::Quadric(Quadric::disk(1.0)));
    let [light, screen] = [Surface::Intangible, Surface::diffuse(0.5)].map(|surface| {
        let emission = Some(Emission::new(Rgb::ONE, 1.0, false));
        scene.add_material(Material { emission, ..Material::new("", surface) })
    });
    let object = |name: &str, material| Object::surface(name, DAffine3::IDENTITY, shape, material);
    let lamp =
        scene.add_group(Group { objects: vec![object("bulb", light), object("shade", screen)] });
    scene.objects =
        vec![object("/rig/key", light), object("/fill", light), object("/rig/tv", screen)];
    scene
        .objects
        .extend(["/lamp1", "/lamp2"].map(|name| Object::instance(name, DAffine3::IDENTITY, lamp)));
    scene
}

/// The red of each light, then of each surface in the world.
fn reds(scene: &Scene) -> Vec<f32> {
    let surfaces = scene.objects.iter().flat_map(|object| match object.content {
        Content::Volume { .. } => unreachable!("these scenes have no volumes"),
        Content::Group(group) => &scene[group].objects[..],
        Content::Surface { .. } => std::slice::from_ref(object),
    });
    let lights = scene.lights.iter().map(|light| light.colour.x);
    lights.chain(surfaces.map(|object| emission(scene, object).radiance.x)).collect()
}

#[test]
fn a_pattern_changes_only_the_lights_that_it_matches() {
    for (text, expected) in [
        ("rig.intensity = 2", &[2.0, 2.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0][..]),
        (
            "'/rig/k?y'.exposure = 2\n'*'.colour = [2, 0, 0]",
            &[2.0, 8.0, 2.0, 1.0, 2.0, 1.0, 2.0, 1.0],
        ),
        ("lamp2.intensity = 3", &[1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 3.0, 1.0]),
        ("bulb.intensity = 3\nlamp1.enabled = false", &[1.0, 1.0, 1.0, 1.0, 1.0, 3.0, 1.0]),
        (
            "own = { type = 'point', intensity = 5 }\n'*'.enabled = false\nfill.exposure = 1",
            &[5.0, 1.0, 1.0, 1.0],
        ),
    ] {
        let scene = clean(&format!("[lights]\n{text}"), stage());
        assert_eq!(reds(&scene), expected, "{text}");
        assert!(scene.groups.len() <= 2);
    }
}

#[test]
fn a_pattern_sets_controls_and_visibility() {
    let text = "lights.rig = { specular = 0.5, diffuse = 0.5, visibility.camera = false }\n\
        lights.'*'.diffuse = 2";
    let scene = clean(text, stage());
    let controls = LightControls { diffuse: 2.0, specular: 0.5, ..Default::default() };
    assert_eq!(emission(&scene, &scene.objects[0]).controls, controls);
    assert_eq!(scene.lights[0].controls, LightControls { camera: 0.0, ..controls });
    assert_eq!([0, 1, 2].map(|at| scene.objects[at].visibility.camera), [false, true, true]);
}

#[test]
fn a_pattern_reaches_pbrts_area_lights() {
    let text = "include = 'a.pbrt'\n[lights]\n'a.pbrt:3'.intensity = 2\n'*'.intensity = 3";
    assert_eq!(reds(&clean(text, Scene::default())), [3.0, 6.0, 3.0]);
}

#[test]
fn a_pattern_that_matches_nothing_names_the_nearest_light() {
    let (_, note) = apply("lights.'rig/kye*'.visibility.shadow = false", stage()).unwrap();
    assert!(note.ends_with("matches \"rig/kye*\"; did you mean \"/rig/key\"?"), "{note}");
    let error = apply("lights.fil.intensity = 2", stage()).unwrap_err().to_string();
    assert!(error.contains("`type`") && error.contains("did you mean \"/fill\""), "{error}");
}

#[test]
fn a_halo_takes_its_light_from_the_disc() {
    for sun in ["type = 'distant', colour = [3, 2, 1]", "type = 'sky'"] {
        let whole = lit(sun, Up::Y).lights.pop().unwrap().colour;
        let scene =
            lit(&format!("{sun}, halo = 0.5, halo_angle = 7, halo_tint = [1, 2, 4]"), Up::Y);
        let [.., disc, halo] = &scene.lights[..] else { panic!("{:?}", scene.lights) };
        assert!(matches!(halo.kind, LightKind::Halo { angle: 7.0, .. }));
        assert_eq!(halo.colour, whole * Rgb::new(0.125, 0.25, 0.5));
        assert!((disc.colour + halo.colour).abs_diff_eq(whole, 1e-6));
    }
}

#[test]
fn a_cylinder_lies_along_its_aim_and_takes_an_image() {
    let scene = lit(
        "type = 'cylinder', length = 4, radius = 0.1, direction = [1, 0, 0], file = 'a.hdr'",
        Up::Y,
    );
    let Shape::Quadric(Quadric::Cylinder { z_max: 2.0, .. }) = scene.shapes[0] else {
        panic!("{:?}", scene.shapes)
    };
    assert!((scene.objects[0].transform.matrix3.z_axis.x.abs() - 1.0).abs() < 1e-12);
    assert!(emission(&scene, &scene.objects[0]).pattern.texture().is_some());
}

#[test]
fn an_area_light_with_no_power_casts_no_shadow() {
    assert_eq!(
        lit("type = 'rect', intensity = 0", Up::Y).objects[0].visibility,
        sheaf_scene::Visibility::NONE
    );
}

#[test]
fn a_disk_shows_its_image_flat() {
    let scene = lit("type = 'disk', radius = 2, position = [1, 5, 0], file = 'a.hdr'", Up::Y);
    let sheaf_scene::Texture::Image { mapping: sheaf_scene::Mapping::Planar(space), .. } =
        scene.textures[0]
    else {
        panic!()
    };
    let rim = (space.0 * scene.objects[0].transform).transform_point3(2.0 * DVec3::X);
    assert!(rim.truncate().abs_diff_eq([1.0, 0.5].into(), 1e-9));
}
