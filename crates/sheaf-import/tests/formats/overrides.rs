//! Object modifiers.

use sheaf_scene::{Content, Material, Object, Rgb, Scene, Surface, Value};

use crate::looks::open_pbr;
use crate::{Folder, assert_mentions};

/// Three chairs, each with a leg, a seat and a scattering of two studs; and a light.
const STAGE: &str = r#"#usda 1.0
class Xform "Chair" {
    def Sphere "leg" {}
    def Sphere "seat" {}
    def PointInstancer "studs" {
        rel prototypes = </Chair/studs/stud>
        int[] protoIndices = [0, 0]
        point3f[] positions = [(0, 0, 0), (1, 0, 0)]
        def Xform "stud" { def Sphere "head" {} }
    }
}
def Xform "root" {
    def "chair" (instanceable = true
        references = </Chair>) {}
    def "chair_2" (instanceable = true
        references = </Chair>) {}
    def "chair_3" (instanceable = true
        references = </Chair>) {}
    def RectLight "lamp" {}
}
"#;

fn load(overrides: &str) -> (Scene, String) {
    let text = format!("include = 'set.usda'\n[overrides]\n{overrides}");
    let folder = Folder::with(&[("set.usda", STAGE), ("a.toml", &text)]);
    (folder.load(&["a.toml"], &[]).unwrap(), folder.notes())
}

fn materials<'a>(scene: &'a Scene, objects: &[Object]) -> Vec<&'a Material> {
    let within = |object: &Object| match object.content {
        Content::Volume { .. } => unreachable!("these scenes have no volumes"),
        Content::Surface { material, .. } => vec![&scene[material]],
        Content::Group(group) => materials(scene, &scene[group].objects),
    };
    objects.iter().flat_map(within).collect()
}

/// For each chair, a letter for each surface: `x` if it is cut out.
fn marks(scene: &Scene) -> String {
    let chairs = scene.objects.iter().filter(|object| object.name.contains("chair"));
    let mark = |material: &&Material| if material.opacity == 1.0.into() { '.' } else { 'x' };
    let row = |chair| materials(scene, std::slice::from_ref(chair)).iter().map(mark).collect();
    chairs.map(row).collect::<Vec<String>>().join(" ")
}

#[test]
fn a_path_changes_only_the_instances_that_it_names() {
    for (pattern, expected, groups) in [
        ("/root/chair", "xxxx .... ....", 4),
        ("root/chair/leg", "x... .... ....", 3),
        ("/root/chair_2/seat", ".... .x.. ....", 3),
        ("/root/chair_?/leg", ".... x... x...", 3),
        ("*/leg", "x... x... x...", 2),
        ("/root/chair_3/studs/1", ".... .... ...x", 4),
        ("/root/chair/studs/stud", "..xx .... ....", 4),
        ("/root/chair_2/studs/stud/head", ".... ..xx ....", 4),
        ("*", "xxxx xxxx xxxx", 2),
    ] {
        let (scene, _) = load(&format!("'{pattern}'.opacity = '$value / 2'"));
        assert_eq!((&*marks(&scene), scene.groups.len()), (expected, groups), "{pattern}");
        let all = materials(&scene, &scene.objects);
        assert!(
            all.iter().all(|it| [0.5, 1.0].map(Value::from).contains(&it.opacity)),
            "{pattern}"
        );
    }
}

#[test]
fn objects_are_removed_unless_a_later_override_restores_them() {
    let (scene, _) = load("'*chair*'.enabled = false\n'*_2/studs'.enabled = true");
    assert_eq!(marks(&scene), "..");
    assert_eq!(marks(&load("'root/chair/leg'.enabled = false").0), "... .... ....");
}

#[test]
fn lights_keep_their_materials() {
    let (scene, _) = load("'*' = { material = 'm', emission = 0, base_color = 1 }\n[materials.m]");
    let all = materials(&scene, &scene.objects);
    let lights: Vec<_> = all.iter().filter(|it| it.surface == Surface::Intangible).collect();
    assert!(lights.len() == 1 && lights[0].emission.is_some());
    assert_eq!(open_pbr(all[0]).base_color, 1.0.into());
}

#[test]
fn a_pattern_that_matches_nothing_gets_the_nearest_path() {
    let (_, notes) = load("'/root/chair_3/lge'.enabled = false");
    assert_mentions(notes, &["a.toml:3: no object matches", "mean \"/root/chair_3/leg\"?"]);
}

#[test]
fn parameters_change_in_the_order_written_and_in_copies() {
    let text = "materials.m = { colour = 0.5, emission = 2 }\n[objects]\n\
        a = { type = 'box', material = 'm' }\nab = { type = 'box', material = 'm' }\n\
        ac = { type = 'box', material = 'm' }\nb = { type = 'box', material = 'm' }\n[overrides]\n\
        'a?'.base_color = '$value / 2'\n'a*' = { base_color = '$value + .125', emission_intensity = 3 }";
    let folder = Folder::with(&[("a.toml", text)]);
    let scene = folder.load(&["a.toml"], &["overrides.'a?'.base_metalness=1"]).unwrap();
    let [a, ab, ac, b] = materials(&scene, &scene.objects)[..] else { panic!() };
    assert!(std::ptr::eq(ab, ac) && b.surface == Surface::diffuse(0.5));
    assert_eq!([a, ab].map(|it| open_pbr(it).base_color), [0.625, 0.375].map(Value::from));
    assert_eq!([a, ab].map(|it| open_pbr(it).specular_weight), [0.0, 1.0].map(Value::from));
    assert_eq!([a, b].map(|it| it.emission.as_ref().unwrap().radiance), [6.0, 2.0].map(Rgb::splat));
    assert_eq!(folder.notes(), "");
}

#[test]
fn pbrt_surfaces_become_the_nearest_open_pbr() {
    let pbrt = "WorldBegin\nMaterial \"conductor\" \"rgb eta\" [1 1 1] \"rgb k\" [2 2 2] \
        \"float uroughness\" 0.1 \"float vroughness\" 0.7 \"bool remaproughness\" false\n\
        Shape \"sphere\"\nMaterial \"dielectric\" \"float eta\" 1.25\nShape \"sphere\"";
    let folder = Folder::with(&[("a.pbrt", pbrt)]);
    let scene = folder.load(&["a.pbrt"], &["overrides.'*'.coat_weight=1"]).unwrap();
    let [metal, glass] = materials(&scene, &scene.objects)[..] else { panic!() };
    let (metal, clear) = (open_pbr(metal), open_pbr(glass));
    for (found, expected) in [
        (metal.base_color, 0.5),
        (metal.specular_roughness, 0.5f32.sqrt()),
        (metal.specular_roughness_anisotropy, 6.0 / 7.0),
        (clear.specular_ior, 1.25),
        (clear.transmission_weight, 1.0),
    ] {
        assert!(found.constant().unwrap().abs_diff_eq(Rgb::splat(expected), 1e-4), "{found:?}");
    }
    assert_eq!(glass.priority, None);
    assert_mentions(folder.notes(), &["approximated by OpenPBR"]);
}
