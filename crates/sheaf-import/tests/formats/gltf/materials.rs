//! Materials, judged by what their graphs give at one point.

use std::f32::consts::FRAC_PI_2;

use glam::Vec3;
use serde_json::{Value as Json, json};
use sheaf_scene::{
    Channel, Diagnostics, Encoding, Input, Interpolation, OpenPbr, Scene, Surface, Texture, Value,
    Wrap,
};

use super::{Gltf, assert_near, primvar};
use crate::{assert_mentions, surface};

/// `value` at the first vertex of the first object, where u runs along X and v along Y.
fn evaluate(scene: &Scene, value: Value) -> Vec3 {
    let Value::Texture(id) = value else { return value.constant().unwrap() };
    let of = |value: &Value| evaluate(scene, *value);
    match &scene[id] {
        Texture::Math(math, arguments) => {
            let [a, b, c] = arguments.each_ref().map(of);
            [0, 1, 2].map(|at| math.apply(a[at], b[at], c[at])).into()
        }
        Texture::Component(whole, at) => Vec3::splat(of(whole)[*at]),
        Texture::Combine(parts) => parts.map(|part| of(&part).x).into(),
        Texture::Input(Input::Normal) => Vec3::Z,
        Texture::Input(Input::Uv) => glam::Vec2::from(surface(scene, 0).0.uvs[0]).extend(0.),
        Texture::NormalMap { local, .. } => of(local).normalize(),
        Texture::Primvar { name, .. } => primvar(&surface(scene, 0).0, name)[0].into(),
        Texture::Lookup { tiles, channel, .. } => {
            let [r, g, b, a] =
                scene[tiles.images()[0]].load(&Diagnostics::default()).unwrap().linear(0);
            if *channel == Channel::Alpha { Vec3::splat(a) } else { Vec3::new(r, g, b) }
        }
        other => panic!("{other:?}"),
    }
}

fn painted(material: Json) -> Gltf {
    let mut gltf = Gltf::triangle();
    gltf.attribute("TEXCOORD_0", &[[1., 0.], [0., 0.], [0., 1.]]);
    gltf.paint(material);
    gltf
}

fn open_pbr(scene: &Scene) -> &OpenPbr {
    let Surface::OpenPbr(parameters) = &surface(scene, 0).1.surface else { panic!() };
    parameters
}

/// The green of the test's pixel as a number, and the whole pixel as a colour.
const GREEN: f64 = 128. / 255.;
fn colour() -> [f64; 3] {
    [1., GREEN as f32, 0.2].map(|stored| Encoding::Srgb.decode(stored).into())
}

#[test]
fn the_base_multiplies_factor_texture_and_vertex_colour() {
    let map = json!({ "index": 0 });
    let mut gltf =
        painted(json!({ "alphaMode": "BLEND", "occlusionTexture": map, "pbrMetallicRoughness": {
            "baseColorFactor": [0.5, 1, 1, 0.5], "baseColorTexture": map,
            "roughnessFactor": 0.5, "metallicRoughnessTexture": map,
        }}));
    gltf.attribute("COLOR_0", &[[1., 0.5, 1., 0.5]; 3]);
    let scene = gltf.load(&[]);
    let (base, [r, g, b]) = (open_pbr(&scene), colour());
    assert_near(evaluate(&scene, base.base_color), [r / 2., g / 2., b]);
    assert_near(evaluate(&scene, base.specular_roughness), [GREEN / 2.; 3]);
    assert_near(evaluate(&scene, base.base_metalness), [0.2; 3]);
    for (mode, cutoff, opacity) in
        [("BLEND", 0., 0.1), ("OPAQUE", 1., 1.), ("MASK", 0.09, 1.), ("MASK", 0.11, 0.)]
    {
        gltf.json["materials"][0]["alphaMode"] = mode.into();
        gltf.json["materials"][0]["alphaCutoff"] = cutoff.into();
        let scene = gltf.load(&[]);
        assert_near(evaluate(&scene, surface(&scene, 0).1.opacity), [opacity; 3]);
    }
}

#[test]
fn each_extension_reads_its_own_channel() {
    let map = json!({ "index": 0 });
    let scene = painted(json!({ "pbrMetallicRoughness": { "metallicFactor": 0 }, "extensions": {
        "KHR_materials_clearcoat": {
            "clearcoatFactor": 0.5, "clearcoatTexture": map, "clearcoatRoughnessFactor": 1, "clearcoatRoughnessTexture": map,
        },
        "KHR_materials_sheen": { "sheenColorFactor": [1, 1, 1], "sheenColorTexture": map },
        "KHR_materials_specular": { "specularTexture": map },
        "KHR_materials_iridescence": { "iridescenceFactor": 1, "iridescenceIor": 2, "iridescenceThicknessTexture": map },
        "KHR_materials_transmission": { "transmissionFactor": 0.75, "transmissionTexture": map },
        "KHR_materials_volume": { "thicknessFactor": 1, "attenuationDistance": 3, "attenuationColor": [1, 0.5, 0] },
        "KHR_materials_ior": { "ior": 1.25 },
        "KHR_materials_dispersion": { "dispersion": 0.5 },
    }})).load(&[]);
    let it = open_pbr(&scene);
    for (value, want) in [
        (it.coat_weight, 0.5),
        (it.coat_roughness, GREEN),
        (it.specular_weight, 0.4),
        (it.thin_film_ior, 2.),
        (it.thin_film_thickness, 0.1 + 0.3 * GREEN),
        (it.transmission_weight, 0.75),
        (it.transmission_depth, 3.),
        (it.specular_ior, 1.25),
        (it.transmission_dispersion_scale, 0.5),
    ] {
        assert_near(evaluate(&scene, value), [want; 3]);
    }
    assert_near(evaluate(&scene, it.fuzz_color), colour());
    assert_near(evaluate(&scene, it.transmission_color), [1., 0.5, 0.]);
    assert!(!it.thin_walled);
}

#[test]
fn diffuse_transmission_is_a_thin_wall_that_scatters_forwards() {
    let extension =
        json!({ "diffuseTransmissionFactor": 0.5, "diffuseTransmissionColorFactor": [1, 0, 0] });
    let scene =
        painted(json!({ "extensions": { "KHR_materials_diffuse_transmission": extension } }))
            .load(&[]);
    let it = open_pbr(&scene);
    let values = [it.subsurface_weight, it.subsurface_color, it.subsurface_scatter_anisotropy];
    assert_eq!((values, it.thin_walled), ([0.5.into(), Vec3::X.into(), 1.0.into()], true));
}

#[test]
fn specular_glossiness_recovers_any_blend_of_metal() {
    let base = Vec3::new(0.9, 0.6, 0.3);
    for metallic in [0., 0.3, 1.] {
        let specular = Vec3::splat(0.04).lerp(base, metallic);
        let diffuse = (base * 0.96 * (1. - metallic) / (1. - specular.x)).extend(1.).to_array();
        let old = json!({ "diffuseFactor": diffuse, "specularFactor": specular.to_array(), "glossinessFactor": 0.75 });
        let scene =
            painted(json!({ "extensions": { "KHR_materials_pbrSpecularGlossiness": old } }))
                .load(&[]);
        let it = open_pbr(&scene);
        assert_near(evaluate(&scene, it.base_color), [0.9, 0.6, 0.3]);
        assert_near(evaluate(&scene, it.base_metalness), [metallic.into(); 3]);
        assert_eq!(it.specular_roughness, 0.25.into());
    }
}

#[test]
fn emission_has_the_sides_of_its_material() {
    let strength = json!({ "KHR_materials_emissive_strength": { "emissiveStrength": 4 } });
    let scene = painted(json!({ "emissiveFactor": [1, 0.5, 0], "extensions": strength })).load(&[]);
    let emission = surface(&scene, 0).1.emission.as_ref().unwrap();
    assert_eq!((emission.radiance, emission.two_sided), (Vec3::new(4., 2., 0.), false));

    let base = json!({ "baseColorFactor": [0, 1, 0, 1] });
    let unlit = json!({ "doubleSided": true, "pbrMetallicRoughness": base, "extensions": { "KHR_materials_unlit": {} } });
    let scene = painted(unlit).load(&[]);
    let material = surface(&scene, 0).1;
    let emission = material.emission.as_ref().unwrap();
    assert_eq!((emission.radiance, emission.two_sided), (Vec3::Y, true));
    assert_eq!(material.surface, Surface::diffuse(0.));
}

#[test]
fn the_extensions_example_of_a_transform_shows_the_lower_left_quarter() {
    let transform =
        json!({ "offset": [0, 1], "rotation": FRAC_PI_2, "scale": [0.5, 0.5], "texCoord": 1 });
    let map = json!({ "index": 0, "extensions": { "KHR_texture_transform": transform } });
    for (uv, want) in
        [([0., 0.], [0., 0., 0.]), ([1., 0.], [0., 0.5, 0.]), ([0., 1.], [0.5, 0., 0.])]
    {
        let mut gltf = painted(json!({ "pbrMetallicRoughness": { "baseColorTexture": map } }));
        gltf.attribute("TEXCOORD_1", &[uv; 3]);
        gltf.json["samplers"] = json!([{ "wrapS": 33071, "wrapT": 33648, "magFilter": 9728 }]);
        gltf.json["textures"][0]["sampler"] = 0.into();
        let scene = gltf.load(&[]);
        let Texture::Lookup { at, wrap, interpolation, .. } =
            scene[open_pbr(&scene).base_color.texture().unwrap()]
        else {
            panic!()
        };
        assert_near(evaluate(&scene, at), want);
        assert_eq!((wrap, interpolation), ([Wrap::Clamp, Wrap::Mirror], Interpolation::Nearest));
    }
}

#[test]
fn normal_maps_use_given_tangents_or_those_of_their_own_coordinates() {
    let mut gltf = painted(json!({ "normalTexture": { "index": 0, "scale": 2 } }));
    let [x, y, z] = glam::DVec3::new(2., 4. * GREEN - 2., -0.6).normalize().into();
    let normal = |gltf: &Gltf| {
        let scene = gltf.load(&[]);
        (evaluate(&scene, open_pbr(&scene).normal.unwrap()), surface(&scene, 0).0.primvars.len())
    };
    assert_near(normal(&gltf).0, [x, y, z]);
    assert_eq!(normal(&gltf).1, 0);
    // u runs along Y, and the image's top is towards X: a mirror.
    gltf.attribute("TEXCOORD_1", &[[0., 1.], [0., 0.], [1., 1.]]);
    gltf.json["materials"][0]["normalTexture"]["texCoord"] = 1.into();
    assert_near(normal(&gltf).0, [y, x, z]);
    gltf.attribute("NORMAL", &[[0., 0., 1.]; 3]);
    gltf.attribute("TANGENT", &[[0., -1., 0., 1.]; 3]);
    assert_near(normal(&gltf).0, [y, -x, z]);
}

#[test]
fn anisotropy_turns_from_the_tangent_towards_the_bitangent() {
    let anisotropy = json!({ "anisotropyStrength": 0.5, "anisotropyRotation": FRAC_PI_2 });
    let mut gltf = painted(json!({ "extensions": { "KHR_materials_anisotropy": anisotropy } }));
    gltf.json["materials"][0]["pbrMetallicRoughness"] = json!({ "roughnessFactor": 0.5 });
    gltf.attribute("NORMAL", &[[0., 0., 1.]; 3]);
    for sign in [1., -1.] {
        gltf.attribute("TANGENT", &[[1., 0., 0., sign]; 3]);
        let scene = gltf.load(&[]);
        assert_near(evaluate(&scene, open_pbr(&scene).tangent.unwrap()), [0., sign.into(), 0.]);
    }
}

#[test]
fn the_shot_chooses_a_variant() {
    let mut gltf = painted(json!({ "name": "Plain" }));
    gltf.push("materials", json!({ "name": "Velvet" }));
    gltf.json["extensions"] = json!({ "KHR_materials_variants": { "variants": [{ "name": "Sober" }, { "name": "Peacock" }] } });
    gltf.primitive()["extensions"] =
        json!({ "KHR_materials_variants": { "mappings": [{ "material": 1, "variants": [1] }] } });
    for (set, name) in
        [("spp=1", "Plain"), ("gltf.variant=Sober", "Plain"), ("gltf.variant=Peacock", "Velvet")]
    {
        assert_eq!(&*surface(&gltf.load(&[set]), 0).1.name, name);
    }
    let error = gltf.try_load(&["gltf.variant=peacok"]).unwrap_err();
    assert_mentions(error, &["the variant \"peacok\"; did you mean \"Peacock\"?"]);
}
