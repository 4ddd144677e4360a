use glam::DVec3;
use sheaf_scene::{Content, LightKind, Projection, Rgb, Scene, Surface};

use crate::{Folder, areas, assert_mentions, surface};

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs");

/// The first example in the manual.
pub fn example() -> String {
    let manual = std::fs::read_to_string(format!("{DOCS}/shot-file.md")).unwrap();
    manual.split("```").find_map(|block| block.strip_prefix("toml")).unwrap().into()
}

fn load(text: &str) -> sheaf_scene::Result<Scene> {
    Folder::with(&[("a.toml", text)]).load(&["a.toml"], &[])
}

#[test]
fn the_committed_schema_is_current() {
    let (path, schema) = (format!("{DOCS}/shot.schema.json"), sheaf_import::shot_schema());
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(&path, &schema).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(committed.lines().eq(schema.lines()), "run this test with UPDATE_SCHEMA=1");
}

#[test]
fn the_example_loads_cleanly_however_it_was_saved() {
    let folder =
        Folder::with(&[("é.TOML", &format!("\u{feff}{}", example().replace('\n', "\r\n")))]);
    let (scene, plain) = (folder.load(&["é.TOML"], &[]).unwrap(), load(&example()).unwrap());
    assert_eq!((folder.notes(), scene.objects.len()), (String::new(), 3));
    assert_eq!((scene.objects, scene.materials), (plain.objects, plain.materials));
}

#[test]
fn things_face_the_way_the_manual_says() {
    let scene = load(
        "camera.position = [0, 0, 5]\n\
         objects.box = { type = 'box', size = [2, 4, 6], scale = 2, rotate = [90, 90, 0], translate = [1, 0, 0] }\n\
         lights.panel = { type = 'rect', size = [2, 3], position = [4, 0, 0], target = [0, 0, 0] }\n\
         lights.spot = { type = 'spot', angle = 40, softness = 0.5, intensity = 3, exposure = 1 }\n\
         lights.warm = { type = 'point', temperature = 2700 }",
    )
    .unwrap();
    let camera = scene.camera.as_ref().unwrap();
    assert_eq!((camera.transform.x_axis, camera.transform.z_axis), (DVec3::X, DVec3::NEG_Z));
    assert_eq!(camera.focus_distance, 5.0);
    let cube = surface(&scene, 0).0;
    let corners = cube.triangles.iter().map(|t| glam::Vec3::from(cube.positions[t[0] as usize]));
    assert_eq!(areas(&cube).iter().zip(corners).map(|(n, p)| n.dot(p)).sum::<f32>() / 3.0, 48.0);
    assert!(
        scene.objects[0].transform.transform_point3(DVec3::Y).abs_diff_eq(DVec3::X * 3.0, 1e-12)
    );
    let (panel, transform) = (surface(&scene, 1).0, scene.objects[1].transform);
    let front = areas(&panel).iter().sum::<glam::Vec3>().as_dvec3();
    assert_eq!(transform.transform_vector3(front), DVec3::X * -6.0);
    assert_eq!(transform.transform_point3(glam::Vec3::from(panel.positions[2]).into()).y, 1.5);
    let (position, direction) = (DVec3::ZERO, DVec3::NEG_Y);
    assert_eq!(
        scene.lights[0].kind,
        LightKind::Spot { position, direction, inner_angle: 10.0, outer_angle: 20.0 }
    );
    assert_eq!(scene.lights[0].colour, Rgb::splat(6.0));
    assert!(scene.lights[1].colour.x > 1.0 && scene.lights[1].colour.z < 0.5);
}

#[test]
fn later_layers_win_key_by_key_and_paths_stay_with_their_file() {
    let base = "settings = { spp = 8, seed = 3, resolution = [100, 100], crop = [10, 20, 30, 41] }\n\
        lights.sky = { type = 'dome', file = 'sky.hdr' }\nlights.key = { type = 'spot', angle = 9 }";
    let top = "include = 'set\\base.toml'\nsettings.spp = 16\nlights.sky.intensity = 2\nlights.key.type = 'point'";
    let folder = Folder::with(&[("set/base.toml", base), ("set/sky.hdr", ""), ("a.toml", top)]);
    let scene = folder
        .load(&["a.toml"], &["resolution=[200, 50]", "debug.simd=avx2", "output=a b.png"])
        .unwrap();
    let settings = scene.settings;
    assert_eq!((settings.spp, settings.seed, settings.crop), (16, 3, Some([20, 10, 60, 21])));
    assert_eq!(
        (settings.debug.simd, settings.output),
        (Some(sheaf_scene::Simd::Avx2), Some("a b.png".into()))
    );
    assert_eq!(scene.lights[1].colour, Rgb::splat(2.0));
    assert_mentions(folder.notes(), &["base.toml:3: `angle` has no effect"]);
}

#[test]
fn arguments_override_a_pbrt_scene_without_mirroring_it() {
    let text = "LookAt 0 0 5 0 0 0 0 1 0\nCamera \"perspective\"\nWorldBegin\nShape \"sphere\"";
    let folder = Folder::with(&[("a.pbrt", text)]);
    let scene =
        folder.load(&["a.pbrt"], &["spp=4", "camera.fov=20", "camera.target=[0,0,1]"]).unwrap();
    let camera = scene.camera.unwrap();
    assert_eq!((scene.settings.spp, camera.projection), (4, Projection::Perspective { fov: 20.0 }));
    assert!(camera.transform.x_axis.abs_diff_eq(DVec3::NEG_X, 1e-12));
    for bad in [
        "spp",
        "spp=0",
        "spp=many",
        "sp=4",
        "debug.sort=3",
        "lights.typo.intensity=2",
        "crop=[0,0,9999,1]",
    ] {
        let error = folder.load(&["a.pbrt"], &[bad]).unwrap_err();
        assert!(error.is_usage() && error.to_string().contains(bad), "{error}");
    }
}

#[test]
fn overrides_reach_into_groups_and_the_last_wins() {
    let scene = load(
        "materials = { red = {}, blue = {} }\ngroups.leaf.objects.blade.type = 'disk'\n\
         groups.tree.objects = { a.group = 'leaf', b.group = 'leaf', c.group = 'leaf' }\n\
         objects.oak.group = 'tree'\n\
         overrides.'tree/b'.material = 'blue'\noverrides.'tree/?'.material = 'red'\noverrides.'*/c'.material = 'blue'\n\
         overrides.oak.visibility.camera = false",
    )
    .unwrap();
    let Content::Group(tree) = scene.objects[0].content else { panic!() };
    let paint = scene[tree].objects.iter().map(|object| {
        let Content::Group(leaf) = object.content else { panic!() };
        let Content::Surface { material, .. } = scene[leaf].objects[0].content else { panic!() };
        assert!(leaf < tree);
        &*scene[material].name
    });
    assert_eq!(paint.collect::<Vec<_>>(), ["red", "red", "blue"]);
    assert!(!scene.objects[0].visibility.camera);
}

#[test]
fn mistakes_show_their_file_line_and_text() {
    for (line, cause) in [
        ("settings.sp = 4", "unknown key `sp`"),
        ("settings.spp = = 4", "|"),
        ("settings.spp = 0", "limits"),
        ("camera.position = [1, 2, 3, 4]", "expected 3 numbers"),
        ("camera.position = [1, 2, nan]", "finite"),
        ("camera.position = [0, 1, 0]", "looks along"),
        ("lights.a = { type = 'point', radius = 1 }", "no effect"),
        ("lights.a.intensity = 1", "`type`"),
        ("materials.a.colour = [255, 0, 0]", "0 to 1"),
        ("materials.a.colour = { fil = 'x' }", "unknown key `fil`"),
        ("materials.a = { type = 'mix', a = 'a', b = 'a' }", "contains itself"),
        ("groups = { a.objects.x.group = 'b', b.objects.x.group = 'a' }", "itself: b > a > b"),
        ("materials.a.bump = 0.3", "no effect"),
        ("materials.a.normal_map = [0.5, 0.5, 1]", "no effect"),
        (r#"objects.a.file = "sub\chair.obj""#, "single quotes"),
        ("objects.a = { type = 'box', material = 'b' }", "no [materials.b]"),
    ] {
        assert_mentions(load(&format!("\n{line}\n")).unwrap_err(), &["a.toml:2", line, cause]);
    }
}

#[test]
fn one_error_lists_every_missing_file() {
    let text = "include = ['a.obj']\nmaterials.m.bump.file = 'b.png'\nobjects.o.file = 'c.ply'";
    assert_mentions(load(text).unwrap_err(), &["3 files", "a.obj", "b.png", "a.toml:3", "c.ply"]);
}

#[test]
fn includes_are_bounded() {
    assert_mentions(load("include = 'a.toml'").unwrap_err(), &["includes itself"]);
    let folder = Folder::with(&[("70.toml", "")]);
    for index in 0..70 {
        folder.write(
            &format!("{index}.toml"),
            format!("include = ['{0}.toml', '{0}.toml']", index + 1),
        );
    }
    assert!(folder.load(&["10.toml"], &[]).is_ok());
    assert_mentions(folder.load(&["0.toml"], &[]).unwrap_err(), &["depth limit of 64"]);
}

#[test]
fn a_chain_of_includes_that_doubles_is_refused() {
    let folder = Folder::with(&[("40.pbrt", "")]);
    for index in 0..40 {
        folder
            .write(&format!("{index}.pbrt"), format!("Include \"{}.pbrt\"\n", index + 1).repeat(2));
    }
    assert_mentions(folder.load(&["0.pbrt"], &[]).unwrap_err(), &["includes in all"]);
}

#[test]
fn subdividing_a_model_keeps_its_front() {
    let cage = "Shape \"loopsubdiv\" \"point3 P\" [0 0 0 1 0 0 0 1 0] \"integer indices\" [0 1 2]";
    let folder = Folder::with(&[
        ("mesh.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3"),
        ("cage.pbrt", &format!("WorldBegin\n{cage}")),
        ("a.toml", "objects.it.subdivide = 1"),
    ]);
    // A Loop surface faces its clockwise side, so only a mesh has to be turned.
    for (file, expected) in [("mesh.obj", true), ("cage.pbrt", false)] {
        folder.write("b.toml", format!("objects.it.file = '{file}'"));
        let scene = folder.load(&["a.toml", "b.toml"], &[]).unwrap();
        let groups = scene.groups.iter().flat_map(|group| &group.objects);
        let flips = scene.objects.iter().chain(groups).filter_map(|object| match object.content {
            Content::Volume { .. } => unreachable!("these scenes have no volumes"),
            Content::Surface { flipped, .. } => Some(flipped),
            Content::Group(_) => None,
        });
        assert_eq!(flips.collect::<Vec<_>>(), [expected], "{file}");
    }
}

#[test]
fn a_path_spoilt_by_an_escape_gets_a_hint() {
    assert_mentions(load(r#"include = "sub\table.obj""#).unwrap_err(), &["single quotes"]);
}

#[test]
fn groups_nest_to_the_documented_depth() {
    let chain = |levels| {
        let links = (1..levels).map(|i| format!("groups.g{i}.objects.x.group = 'g{}'\n", i - 1));
        load(&format!("groups.g0.objects.x.type = 'box'\n{}", links.collect::<String>()))
    };
    assert!(chain(16).is_ok());
    assert_mentions(chain(17).unwrap_err(), &["nesting limit of 16"]);
}

#[test]
fn what_has_no_effect_gets_a_warning() {
    let text = "include = 'library.toml'\nlights.sky.type = 'dome'\ncamera.position = [0, 0, 5]\n\
        objects.a = { type = 'box', material = 'used' }\n[materials.used]";
    let library = "[materials.spare]\n[groups.spare]";
    let folder = Folder::with(&[("a.toml", text), ("library.toml", library)]);
    folder.load(&["a.toml"], &["materials.spare.colour=0.1"]).unwrap();
    assert_eq!(folder.notes(), "");
    for (argument, note) in [
        ("materials.ww.colour=0.1", "colour=0.1: nothing uses [materials.ww]"),
        ("groups.g.objects.a.type=box", "nothing uses [groups.g]"),
        ("lights.sky.rotate=[0,90,0]", "`rotate` has no effect"),
        ("camera.focus_distance=2", "`focus_distance` has no effect"),
        ("objects.a.enabled=false", "no objects"),
    ] {
        folder.load(&["a.toml"], &[argument]).unwrap();
        assert_mentions(folder.notes(), &[note]);
    }
    folder.load(&["library.toml"], &[]).unwrap();
    assert_mentions(folder.notes(), &["library.toml:1: nothing uses", "library.toml:2", "empty"]);
}

#[test]
fn the_still_life_loads_cleanly() {
    let folder = Folder::with(&[]);
    folder.load(&[&format!("{DOCS}/../examples/still-life/still-life.toml")], &[]).unwrap();
    assert_eq!(folder.notes(), "");
}

#[test]
fn arguments_may_leave_out_a_zero() {
    let folder = Folder::with(&[("a.toml", "lights.k.type = 'point'")]);
    let scene = folder.load(&["a.toml"], &["lights.k.intensity=.5", "lights.k.colour=[.5, 1.,2]"]);
    assert_eq!(scene.unwrap().lights[0].colour, Rgb::new(0.25, 0.5, 1.0));
}

#[test]
fn translucency_shares_the_light_between_two_sides() {
    let text = "materials.a = { type = 'translucent', colour = 0.8, transmission = 0.9 }";
    let back = Surface::Translucent { reflectance: 0.0.into(), transmittance: 0.9.into() };
    let surfaces = [Surface::diffuse(0.8), back].map(Into::into);
    let expected = Surface::Mix { amount: 0.5.into(), surfaces };
    assert_eq!(load(text).unwrap().materials[0].surface, expected);
}

#[test]
fn flat_lights_stand_clear_of_their_plane() {
    for (keys, y) in [("'rect', size = [1, 2]", -2e-4), ("'disk'", -1e-4), ("'sphere'", 0.0)] {
        let scene = load(&format!("lights.a = {{ type = {keys} }}")).unwrap();
        assert_eq!(scene.objects[0].transform.translation, DVec3::Y * y);
    }
}

#[test]
fn a_texture_on_a_mesh_without_coordinates_is_reported() {
    let materials = "[materials]\nplain.colour.type = 'noise'\nsquares.colour.type = 'checker'\n\
        blend = { type = 'mix', a = 'plain', b = 'squares' }";
    let folder = Folder::with(&[
        (
            "a.toml",
            &format!("objects.a.group = 'g'\ngroups.g.objects.a.file = 'm.obj'\n{materials}"),
        ),
        ("m.obj", "mtllib m.mtl\nv 0 0 0\nusemtl wood\nf 1 1 1"),
        ("m.mtl", "newmtl wood\nmap_Kd t.png"),
        ("t.png", ""),
        ("m.ply", &crate::ply::text().replace("float s", "float other")),
    ]);
    let notes = |arguments: &[&str]| folder.load(&["a.toml"], arguments).map(|_| folder.notes());
    assert_mentions(notes(&[]).unwrap(), &["m.obj:4: the mesh has no texture", "\"wood\""]);
    assert_mentions(notes(&["objects.a.material=blend"]).unwrap(), &["\"blend\" repeats"]);
    assert!(!notes(&["objects.a.material=plain"]).unwrap().contains("coordinates"));

    folder.write("b.toml", "objects.a = { file = 'm.ply', material = 'squares' }");
    folder.load(&["a.toml", "b.toml"], &[]).unwrap();
    assert_mentions(folder.notes(), &["m.ply: the mesh has no texture coordinates"]);
}

#[test]
fn subsurface_methods_and_connections_are_read() {
    use sheaf_scene::{Connections, SubsurfaceMethod, Surface};
    let text = "settings.subsurface_method = 'diffusion'
        materials.drift = { type = 'snow', albedo = 0.99 }
        objects.a = { type = 'sphere', material = 'drift' }";
    let folder = Folder::with(&[("a.toml", text)]);
    let connections = |value: &str| {
        folder
            .load(&["a.toml"], &[&format!("debug.refractive_connections={value}")])
            .map(|scene| scene.settings.debug.connections)
    };
    assert_eq!(
        (connections("true").unwrap(), connections("false").unwrap()),
        (None, Some(Connections::default()))
    );
    assert_eq!(
        connections("['newton']").unwrap(),
        Some(Connections { newton: true, ..Connections::default() })
    );
    assert_mentions(connections("['newtn']").unwrap_err(), &["relocation"]);

    let scene = folder.load(&["a.toml"], &[]).unwrap();
    let Surface::OpenPbr(snow) = &scene.materials[0].surface else { panic!() };
    assert_eq!(
        (snow.subsurface_method, snow.subsurface_color),
        (Some(SubsurfaceMethod::Snow), 0.99.into())
    );
    assert_eq!(scene.settings.subsurface_method, SubsurfaceMethod::Diffusion);
}
