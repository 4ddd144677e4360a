//! Displacement, in each format that has it.

use glam::Vec3;
use sheaf_scene::{Along, Content, Displacement, Rate, Scene, Scheme, Shape, Texture};

use crate::shapes::{STRIP, cage, shape, stage};
use crate::{Folder, assert_mentions, surface};

fn of(scene: &Scene, index: usize) -> Option<Displacement> {
    let Content::Surface { material, .. } = scene.objects[index].content else { panic!() };
    scene[material].displacement.clone()
}

fn height(height: f32) -> Option<Displacement> {
    Some(Displacement::new(height.into(), Along::Normal))
}

#[test]
fn a_shot_gives_a_value_or_a_table() {
    let shot = "objects.a = { type = 'sphere', material = 'm' }\nmaterials.m.displacement = 0.75";
    let folder = Folder::with(&[("a.toml", shot), ("h.png", "")]);
    let load = |changes: &[&str]| folder.load(&["a.toml"], changes);
    let read = |changes: &[&str]| of(&load(changes).unwrap(), 0);
    assert_eq!(read(&[]), height(0.75));
    assert_eq!(read(&["materials.m.displacement={ midlevel = 0.5, scale = 2 }"]), height(0.5));
    assert_eq!(read(&["overrides.a.displacement.scale=4"]), height(3.0));
    assert_eq!(read(&["overrides.a.displacement=$value + 1"]), height(1.75));
    assert_eq!(read(&["overrides.a.displacement=0"]), None);
    assert_eq!(
        read(&["materials.n={}", "materials.m.layers=[{ material = 'n', mask = 0.5 }]"]),
        height(0.375)
    );

    let table = "{ vector = [1, 0, 0], space = 'object', bound = 2, pixels = 4, detail = false }";
    let vector = read(&[&format!("materials.m.displacement={table}"), "working_space=acescg"]);
    let (bound, rate) = (Some(2.0), Some(Rate::Pixels(4.0)));
    assert_eq!(
        vector,
        Some(Displacement {
            offset: Vec3::X.into(),
            along: Along::Axes,
            bound,
            rate,
            detail: false
        })
    );

    let scene =
        load(&["materials.m.displacement={ file = 'h.png', pixels = 1 }", "allow_missing=true"])
            .unwrap();
    assert_eq!(of(&scene, 0).unwrap().rate, Some(Rate::Pixels(1.0)));
    folder.write("b.toml", "[materials.m.displacement]\nfile = 'h.png'\nrepeat = 2");
    let scene = folder.load(&["a.toml", "b.toml"], &[]).unwrap();
    assert!(matches!(
        scene[of(&scene, 0).unwrap().offset.texture().unwrap()],
        Texture::Image { .. }
    ));
    let ball = surface(&scene, 0).0;
    assert!(ball.positions.iter().all(|&at| (Vec3::from(at).length() - 0.5).abs() < 1e-6));

    assert_mentions(load(&["materials.m.displacement.scael=2"]).unwrap_err(), &["\"scale\""]);
    assert_mentions(
        load(&["materials.n.displacement.scale=2"]).unwrap_err(),
        &["`height` or `vector`"],
    );
    assert_mentions(load(&["materials.m.displacement.space=object"]).unwrap_err(), &["no effect"]);
}

#[test]
fn usd_terminals_are_read_apart_from_the_surface() {
    let look = r#"
        uniform token subdivisionScheme = "bilinear"
        rel material:binding = </M/L>
        def Material "L" {
            token outputs:mtlx:surface.connect = </M/L/S.outputs:out>
            token outputs:displacement.connect = </M/L/P.outputs:displacement>
            def Shader "S" { uniform token info:id = "ND_open_pbr_surface_surfaceshader" }
            def Shader "P" {
                uniform token info:id = "UsdPreviewSurface"
                float inputs:displacement = 0.25
            }
            def Shader "D" {
                uniform token info:id = "ND_displacement_vector3"
                vector3f inputs:displacement = (1, 2, 3)
                float inputs:scale = 2
            }
        }"#;
    let load =
        |look: &str| Folder::with(&[("a.usda", &stage(look))]).load(&["a.usda"], &[]).unwrap();
    assert_eq!(
        (of(&load(look), 0), cage(&load(look), 0).rules.scheme),
        (height(0.25), Scheme::Bilinear)
    );
    let flat = load(&look.replace("0.25", "0"));
    assert!(of(&flat, 0).is_none() && matches!(shape(&flat, 0), Shape::Mesh(_)));
    let terminal =
        "token outputs:mtlx:displacement.connect = </M/L/D.outputs:out>\ndef Shader \"S\"";
    let vector = of(&load(&look.replace("def Shader \"S\"", terminal)), 0);
    assert_eq!(vector, Some(Displacement::new(Vec3::new(2.0, 4.0, 6.0).into(), Along::Tangents)));
}

#[test]
fn materialx_mixes_displacement() {
    let document = r#"<materialx version="1.39">
        <open_pbr_surface name="s" type="surfaceshader"/>
        <displacement name="d" type="displacementshader">
            <input name="displacement" type="float" value="2"/><input name="scale" type="float" value="3"/>
        </displacement>
        <mix name="x" type="displacementshader">
            <input name="fg" type="displacementshader" nodename="d"/><input name="mix" type="float" value="0.5"/>
        </mix>
        <surfacematerial name="m" type="material">
            <input name="surfaceshader" type="surfaceshader" nodename="s"/>
            <input name="displacementshader" type="displacementshader" nodename="x"/>
        </surfacematerial></materialx>"#;
    let shot = "objects.a = { type = 'rect', material = 'm' }\nmaterials.m.file = 'a.mtlx'";
    let folder = Folder::with(&[("a.mtlx", document), ("a.toml", shot)]);
    assert_eq!(of(&folder.load(&["a.toml"], &[]).unwrap(), 0), height(3.0));
    assert!(!folder.notes().contains("mtlx"));
}

#[test]
fn pbrt_measures_edges_in_the_world_and_mtl_has_disp() {
    let text = r#"Option "displacementedgescale" 3 WorldBegin
        Texture "h" "float" "constant" "float value" 0.5
        Shape "plymesh" "string filename" "a.ply"
        Scale 4 4 4
        Shape "plymesh" "string filename" "a.ply" "texture displacement" "h" "float edgelength" 2"#;
    let folder = Folder::with(&[
        ("a.pbrt", text),
        ("a.ply", &crate::ply::text()),
        ("a.obj", &format!("mtllib a.mtl\nusemtl m\n{STRIP}")),
        ("a.mtl", "newmtl m\ndisp -mm -1 2 h.png"),
        ("h.png", ""),
    ]);
    let scene = folder.load(&["a.pbrt", "a.obj"], &[]).unwrap();
    let expected =
        Displacement { rate: Some(Rate::Length(1.5)), detail: false, ..height(0.5).unwrap() };
    assert_eq!([of(&scene, 0), of(&scene, 1)], [None, Some(expected)]);
    let node = &scene[of(&scene, 2).unwrap().offset.texture().unwrap()];
    assert!(matches!(*node, Texture::Mix { a, b, .. } if [a, b] == [(-1.0).into(), 1.0.into()]));
}
