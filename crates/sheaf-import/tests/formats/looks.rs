//! A shot's materials: expressions, surface models and layers.

use sheaf_scene::{
    Channel, Diagnostics, Material, Math, OpenPbr, Rgb, Scene, Surface, Texture, Tiles, Value, Wrap,
};

use crate::{Folder, assert_mentions};

fn load(text: &str) -> sheaf_scene::Result<Scene> {
    Folder::with(&[("a.toml", text)]).load(&["a.toml"], &[])
}

fn named<'a>(scene: &'a Scene, name: &str) -> &'a Material {
    scene.materials.iter().find(|material| &*material.name == name).unwrap()
}

pub fn open_pbr(material: &Material) -> &OpenPbr {
    let Surface::OpenPbr(surface) = &material.surface else { panic!("{material:?}") };
    surface
}

#[test]
fn every_open_pbr_parameter_is_a_key_and_is_in_the_schema() {
    let schema: serde_json::Value = serde_json::from_str(&sheaf_import::shot_schema()).unwrap();
    let mut text =
        "[materials.a]\ntype = 'open_pbr'\nthin_walled = true\npriority = 3\n".to_owned();
    for parameter in OpenPbr::PARAMETERS {
        text += &format!("{} = '1 / 8'\n", parameter.name);
        for table in ["Material", "Layer", "Override"] {
            let key = &schema["$defs"][table]["properties"][parameter.name];
            assert_mentions(key["description"].as_str().unwrap(), &[parameter.description]);
        }
    }
    let material = &load(&text).unwrap().materials[0];
    assert!(open_pbr(material).values().all(|(_, value)| value == 0.125.into()));
    assert!(open_pbr(material).thin_walled && material.priority == Some(3));
}

#[test]
fn other_models_take_their_own_names() {
    let scene = load(
        "[materials]\n\
         a = { type = 'disney', base_color = 0.25, metallic = 1, roughness = 0.5, spec_trans = 0.5 }\n\
         b = { type = 'standard_surface', base_weight = 0.5, coat_weight = 1, coat_ior = 2, emission = 3 }",
    )
    .unwrap();
    let [a, b] = ["a", "b"].map(|name| open_pbr(named(&scene, name)));
    assert_eq!(
        [a.base_color, a.base_metalness, a.transmission_weight],
        [0.25, 1.0, 0.5].map(Value::from)
    );
    assert_eq!([b.base_weight, b.coat_weight, b.coat_ior], [0.5, 1.0, 2.0].map(Value::from));
    assert_eq!(named(&scene, "b").emission.as_ref().unwrap().radiance, Rgb::splat(3.0));
}

#[test]
fn glass_nests_once_anything_has_a_priority() {
    let text = "[materials]\na.type = 'glass'\nb = { type = 'glass', colour = 0.5, depth = 2 }\n";
    let scene = load(text).unwrap();
    assert_eq!((named(&scene, "a").priority, named(&scene, "b").priority), (None, Some(0)));
    assert_eq!(open_pbr(named(&scene, "b")).transmission_depth, 2.0.into());
    let scene = load(&format!("{text}c = {{ type = 'glass', priority = -2 }}")).unwrap();
    assert_eq!((named(&scene, "a").priority, named(&scene, "c").priority), (Some(0), Some(-2)));
}

#[test]
fn layers_blend_only_what_they_change() {
    let scene = load(
        "materials.paint = { type = 'open_pbr', base_color = 0.5, coat_weight = 1 }\n\
         materials.steel = { type = 'metal', colour = 1, emission = 8, opacity = 0 }\n\
         [materials.a]\nbase = 'paint'\nspecular_roughness = 1\n\
         layers = [{ material = 'steel', mask = 0.25 }, { fuzz_weight = '$value + 1', mask = 0.5 }]",
    )
    .unwrap();
    let (material, a) = (named(&scene, "a"), open_pbr(named(&scene, "a")));
    let found = [a.base_color, a.base_metalness, a.coat_weight, a.fuzz_weight, material.opacity];
    assert_eq!(found, [0.625, 0.25, 0.75, 0.5, 0.75].map(Value::from));
    assert_eq!(material.emission.as_ref().unwrap().radiance, Rgb::splat(2.0));
}

#[test]
fn many_layers_are_one_chain() {
    let layer = "[[materials.a.layers]]\nbase_color = 'v'\nmask = 'u'\n";
    let scene = load(&layer.repeat(64)).unwrap();
    let (surface, mut links) = (open_pbr(&scene.materials[0]), 0);
    let mut value = surface.base_color;
    while let Some(&Texture::Math(Math::Lerp, [below, ..])) = value.texture().map(|id| &scene[id]) {
        (value, links) = (below, links + 1);
    }
    assert_eq!((links, value), (64, 0.5.into()));
    assert_eq!(surface.values().filter(|(_, value)| value.texture().is_some()).count(), 1);
    assert_mentions(load(&layer.repeat(65)).unwrap_err(), &["a.toml:193", "limit of 64 layers"]);
}

#[test]
fn mistakes_come_with_the_nearest_name() {
    for (line, cause) in [
        ("materials.a.base_colour = 1", "key `base_colour`; did you mean \"base_color\"?"),
        ("materials.a.type = 'openpbr'", "word `openpbr`; did you mean \"open_pbr\"?"),
        ("overrides.a.enable = false", "did you mean \"enabled\"?"),
        ("overrides.a.opacity = 'valeu'", "did you mean \"value\"?"),
        ("materials.a.layers = [{ maks = 1 }]", "did you mean \"mask\"?"),
        ("materials = { a.base = 'zink', zinc = {} }", "did you mean \"zinc\"?"),
        ("materials.a.colour = { file = 'a', colour_space = 'acscg' }", "did you mean"),
        ("materials.a.colour = 'wood.png'", "{ file = 'wood.png' }"),
        ("materials.a.base_color = 1", "no effect"),
        ("materials.a.priority = 1", "no effect"),
        ("materials.a.layers = [{ opacity = 1, bump_height = 1 }]", "`bump_height` has no effect"),
        ("materials.a.layers = [{ material = 'a' }]", "contains itself"),
        ("materials.a = { type = 'open_pbr', coat_ior = 0 }", "more than 0"),
    ] {
        assert_mentions(load(line).unwrap_err(), &["a.toml:1", cause]);
    }
    let error = Folder::with(&[]).load(&[], &["materails.a.colour=1"]).unwrap_err();
    assert_mentions(error, &["did you mean \"materials\"?"]);
}

#[test]
fn errors_in_expressions_point_into_the_file() {
    for (value, place) in [
        ("'1 + bad'", "a.toml:2: column 15"),
        (r#""\u0031 +\t(\"é\" == bad)""#, "a.toml:2: column 31"),
        ("'''\na = 1;\n  a + bad'''", "a.toml:4: column 7"),
        ("\"\"\"\r\na = 1;\r\na + \\\r\n   bad\"\"\"", "a.toml:5: column 4"),
        ("{ expression_file = 'b.se' }", "b.se:2: column 3"),
    ] {
        let text = format!("[materials.a]\ncolour = {value}");
        let folder = Folder::with(&[("a.toml", &text), ("b.se", "\u{feff}# é\r\n1+bad")]);
        assert_mentions(folder.load(&["a.toml"], &[]).unwrap_err(), &[place, "`bad`", " ^^^"]);
    }
    let error = Folder::with(&[]).load(&[], &["materials.a.colour=u*bad"]).unwrap_err();
    assert!(error.is_usage());
    assert_mentions(error, &["column 3 of the expression"]);
}

#[test]
fn images_take_tiles_and_options() {
    let text = "[materials.a]\ncolour = { file = 't.<UDIM>.png', uv = 'st1' }\n\
        opacity = { expression_file = 'sub/e.se' }";
    let script = "alpha('f.###.png', u, v, 'mirror')";
    let files = ["t.1001.png", "t.1012.png", "sub/f.001.png"].map(|name| (name, ""));
    let folder = Folder::with(&[&files[..], &[("a.toml", text), ("sub/e.se", script)]].concat());
    let scene = folder.load(&["a.toml"], &[]).unwrap();
    let node = |value: Value| &scene[value.texture().unwrap()];
    let Surface::Diffuse { reflectance, .. } = scene.materials[0].surface else { panic!() };
    let Texture::Lookup { tiles: Tiles::Udim(tiles), at, .. } = node(reflectance) else { panic!() };
    assert_eq!([tiles[0].0, tiles[1].0], [1001, 1012]);
    assert!(matches!(node(*at), Texture::Primvar { name, .. } if &**name == "st1"));
    let opacity = node(scene.materials[0].opacity);
    assert!(matches!(
        opacity,
        Texture::Lookup { wrap: [Wrap::Mirror, _], channel: Channel::Alpha, .. }
    ));
}

#[test]
fn point_clouds_are_read_by_attribute() {
    let properties = "float x,float y,float z,uchar red,uchar green,uchar blue,float heat";
    let header: String = properties.split(',').map(|it| format!("property {it}\n")).collect();
    let body = "1 2 3 255 0 0 7\nnan 0 0 0 0 0 0\n";
    let ply = format!("ply\nformat ascii 1.0\nelement vertex 2\n{header}end_header\n{body}");
    let calls = ["Cd", "heat", "Cd", "haet"].map(|it| format!("pointcloud('c.ply', '{it}', P, 1)"));
    let text = format!("materials.a.colour = \"{}\"", calls.join(" + "));
    let folder = Folder::with(&[("a.toml", &text), ("c.ply", &ply)]);
    let (scene, notes) = (folder.load(&["a.toml"], &[]).unwrap(), Diagnostics::default());
    let [colour, heat, wrong] = &scene.clouds[..] else { panic!() };
    let (colour, heat) = (colour.load(&notes).unwrap(), heat.load(&notes).unwrap());
    assert_eq!((colour.len(), colour[0].position), (1, [1.0, 2.0, 3.0]));
    assert_eq!((colour[0].value, heat[0].value), ([1.0, 0.0, 0.0], [7.0; 3]));
    assert_mentions(&notes.take()[0], &["not finite"]);
    assert_mentions(wrong.load(&notes).unwrap_err(), &["c.ply", "did you mean \"heat\"?"]);
}
