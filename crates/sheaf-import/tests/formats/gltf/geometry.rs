//! Containers, accessors, primitives and nodes.

use glam::{DVec3, Vec3};
use serde_json::json;

use super::{Gltf, assert_near, points, primvar, surfaces};
use crate::{Folder, areas, assert_mentions, surface};

#[test]
fn every_container_gives_the_same_mesh() {
    let (gltf, folder) = (Gltf::triangle(), Folder::with(&[]));
    folder.write("a.GLB", gltf.binary());
    folder.write("b.gltf", format!("\u{feff}{}\r\n", gltf.embedded()));
    folder.write("c.gltf", gltf.text(Some("d%C3%A9p%C3%B4t/my%20data.bin")));
    folder.write("d.gltf", gltf.text(Some("dépôt\\my data.bin")));
    let data = folder.write("dépôt/my data.bin", &gltf.buffer);
    for name in ["a.GLB", "b.gltf", "c.gltf", "d.gltf"] {
        let scene = folder.load(&[name], &[]).unwrap();
        assert_eq!(points(&scene), [DVec3::ZERO, DVec3::X, DVec3::Y]);
        assert_eq!(scene.files.contains(&data), name > "c");
    }
}

#[test]
fn interleaved_integers_are_normalised_only_if_they_say_so() {
    let mut gltf = Gltf::triangle();
    // Three shorts and a gap, then three signed bytes and a gap.
    let vertex = |x: i16| [&x.to_le_bytes()[..], &[2, 0, 3, 0, 9, 9], &[0, 0, 128, 9]].concat();
    let position = gltf.accessor::<3>(5122, 3, &[-300, 0, 300].map(vertex).concat());
    gltf.json["bufferViews"][1]["byteStride"] = 12.into();
    let normal = json!({ "bufferView": 1, "byteOffset": 8, "componentType": 5120, "normalized": true, "count": 3, "type": "VEC3" });
    let (normal, colour) = (gltf.push("accessors", normal), gltf.bytes(&[[255, 0, 51, 102]; 3]));
    gltf.json["accessors"][colour]["normalized"] = true.into();
    gltf.primitive()["attributes"] =
        json!({ "POSITION": position, "NORMAL": normal, "COLOR_0": colour });
    let (mesh, _) = surface(&gltf.load(&[]), 0);
    assert_eq!(mesh.positions, [[-300., 2., 3.], [0., 2., 3.], [300., 2., 3.]]);
    assert_eq!(mesh.normals, [[0., 0., -1.]; 3]);
    assert_eq!(primvar(&mesh, "COLOR_0"), [[1., 0., 0.2]; 3]);
    assert_eq!(primvar(&mesh, "COLOR_0_ALPHA"), [[0.4; 3]; 3]);
}

#[test]
fn sparse_values_replace_stored_ones_or_zeros() {
    let mut gltf = Gltf::triangle();
    let (indices, values) = (gltf.view(&[2]), gltf.floats(&[[4., 5., 6.]]) + 1);
    gltf.json["accessors"][0]["sparse"] = json!({
        "count": 1, "indices": { "bufferView": indices, "componentType": 5121 }, "values": { "bufferView": values },
    });
    assert_eq!(points(&gltf.load(&[]))[1..], [DVec3::X, DVec3::new(4., 5., 6.)]);
    gltf.json["accessors"][0]["bufferView"].take();
    assert_eq!(points(&gltf.load(&[]))[1..], [DVec3::ZERO, DVec3::new(4., 5., 6.)]);
}

#[test]
fn strips_and_fans_face_one_way_and_lines_are_reported() {
    let mut gltf = Gltf::triangle();
    gltf.attribute("POSITION", &[[0., 0., 0.], [2., 0., 0.], [2., 1., 0.], [0., 1., 0.]]);
    for (mode, indices) in [(4, &[0, 1, 2, 0, 2, 3][..]), (5, &[0, 1, 3, 2, 2]), (6, &[0, 1, 2, 3])]
    {
        gltf.primitive()["indices"] = gltf.bytes(indices.as_chunks::<1>().0).into();
        gltf.primitive()["mode"] = mode.into();
        let (mesh, _) = surface(&gltf.load(&[]), 0);
        assert_eq!((areas(&mesh), mesh.normals.len()), (vec![Vec3::Z; 2], 0), "mode {mode}");
    }
    gltf.primitive()["mode"] = 1.into();
    let (scene, notes) = gltf.try_load(&[]).unwrap();
    assert!(scene.objects.is_empty());
    assert_mentions(notes, &["meshes[0].primitives[0]: points and lines are left out"]);
}

#[test]
fn v_runs_up_in_every_set_and_the_bitangent_takes_the_sign() {
    let mut gltf = Gltf::triangle();
    gltf.attribute("TEXCOORD_0", &[[0.5, 0.25]; 3]);
    gltf.attribute("TEXCOORD_1", &[[0.25, 1.]; 3]);
    gltf.attribute("_HEAT", &[[7.]; 3]);
    gltf.attribute("NORMAL", &[[0., 0., 1.]; 3]);
    gltf.attribute("TANGENT", &[[1., 0., 0., -1.]; 3]);
    let (mesh, _) = surface(&gltf.load(&[]), 0);
    assert_eq!(mesh.uvs[0], [0.5, 0.75]);
    let firsts =
        ["TEXCOORD_1", "_HEAT", "TANGENT", "BITANGENT"].map(|name| primvar(&mesh, name)[0]);
    assert_eq!(firsts, [[0.25, 0., 0.], [7.; 3], [1., 0., 0.], [0., -1., 0.]]);
}

#[test]
fn nodes_compose_in_double_precision_and_share_their_mesh() {
    let mut gltf = Gltf::triangle();
    gltf.json["nodes"] = json!([
        { "name": "Set", "translation": [1e9 + 0.25, 0, 0], "rotation": [0, 0, 1, 0], "children": [1, 2, 3, 4] },
        { "name": "Prop", "mesh": 0, "scale": [-2, 1, 1] },
        { "name": "Prop", "mesh": 0, "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 5, 1] },
        { "mesh": 0 },
        { "extensions": { "KHR_node_visibility": { "visible": false } }, "children": [5] },
        { "mesh": 0, "extensions": { "KHR_node_visibility": { "visible": true } } },
        { "name": "In no scene", "mesh": 0 },
    ]);
    let scene = gltf.load(&[]);
    let names: Vec<_> = scene.objects.iter().map(|object| &*object.name).collect();
    assert_eq!(names, ["a/Set/Prop", "a/Set/Prop#2", "a/Set/node3"]);
    assert_eq!((scene.shapes.len(), scene.materials.len()), (1, 1));
    assert_near(points(&scene)[1], [1e9 + 2.25, 0., 0.]);
    assert_near(points(&scene)[5], [1e9 + 0.25, -1., 5.]);
}

#[test]
fn a_very_deep_tree_is_read_with_short_names() {
    let mut gltf = Gltf::triangle();
    let chain = (1..=10_000).map(|child| json!({ "children": [child], "translation": [1, 0, 0] }));
    gltf.json["nodes"] = chain.chain([json!({ "name": "Tip", "mesh": 0 })]).collect();
    let scene = gltf.load(&[]);
    assert_eq!(points(&scene)[0], DVec3::X * 1e4);
    assert!(scene.objects[0].name.len() < 1100 && scene.objects[0].name.ends_with("/Tip"));
}

#[test]
fn instances_apply_before_their_node() {
    let mut gltf = Gltf::triangle();
    let attributes = json!({
        "TRANSLATION": gltf.floats(&[[0., 0., 1.], [0., 0., 2.]]),
        "ROTATION": gltf.floats(&[[0., 0., 0., 1.], [0., 0., 1., 0.]]),
        "SCALE": gltf.floats(&[[1.; 3], [3.; 3]]),
        "_ID": gltf.floats(&[[5.], [6.]]),
    });
    gltf.json["nodes"][0]["extensions"] =
        json!({ "EXT_mesh_gpu_instancing": { "attributes": attributes } });
    gltf.json["nodes"][0]["scale"] = json!([10, 10, 10]);
    let scene = gltf.load(&[]);
    assert_eq!((surfaces(&scene, &scene.objects).len(), scene.shapes.len()), (2, 1));
    assert_near(points(&scene)[4], [-30., 0., 20.]);
    assert_eq!(scene.groups[0].objects[1].primvars, [("_ID".into(), Vec3::splat(6.))]);
}

#[test]
fn the_shot_chooses_a_scene_by_name_or_index() {
    let mut gltf = Gltf::triangle();
    gltf.json["scenes"] = json!([{ "name": "Stage", "nodes": [0] }, { "name": "Empty" }]);
    gltf.json["scene"] = 1.into();
    let counts =
        [&[][..], &["gltf.scene=Stage"], &["gltf.scene=0"]].map(|set| gltf.load(set).objects.len());
    assert_eq!(counts, [0, 1, 1]);
    assert_mentions(gltf.try_load(&["gltf.scene=Stag"]).unwrap_err(), &["did you mean \"Stage\""]);
}
