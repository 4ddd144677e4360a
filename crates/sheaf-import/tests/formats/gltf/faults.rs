//! Damaged and unsupported files.

use glam::Vec3;
use serde_json::{Value as Json, json};
use sheaf_scene::{Diagnostics, Shape};

use super::{Gltf, assert_near, primvar, surfaces};
use crate::{Folder, assert_mentions};

/// A file with something of most kinds.
fn busy() -> Gltf {
    let mut gltf = super::animation::skinned();
    gltf.primitive()["indices"] = gltf.bytes(&[[0], [1], [2]]).into();
    gltf.primitive()["targets"] = json!([{ "POSITION": 0 }]);
    gltf.json["meshes"][0]["weights"] = json!([0.5]);
    gltf.attribute("TEXCOORD_1", &[[0., 0.], [1., 0.], [0., 1.]]);
    gltf.paint(
        json!({ "alphaMode": "MASK", "normalTexture": { "index": 0, "texCoord": 1, "scale": 1 } }),
    );
    gltf.json["accessors"][0]["sparse"] = json!({
        "count": 1, "indices": { "bufferView": gltf.view(&[1]), "componentType": 5121 }, "values": { "bufferView": 1, "byteOffset": 4 },
    });
    gltf.json["bufferViews"][0]["byteStride"] = 12.into();
    gltf.json["cameras"] = json!([{ "type": "perspective", "perspective": { "yfov": 1, "znear": 1, "aspectRatio": 1 } }]);
    let light = json!({ "type": "spot", "spot": { "innerConeAngle": 0.5, "outerConeAngle": 1 } });
    gltf.json["extensions"] = json!({ "KHR_lights_punctual": { "lights": [light] } });
    let extensions = json!({
        "KHR_lights_punctual": { "light": 0 },
        "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": 0 } },
    });
    gltf.push(
        "nodes",
        json!({ "mesh": 0, "camera": 0, "scale": [1, 1, 1], "extensions": extensions }),
    );
    gltf.json["scenes"][0]["nodes"] = json!([0, 1, 3]);
    gltf
}

#[test]
fn a_fault_names_the_file_the_object_and_the_cause() {
    for (pointer, value, cause) in [
        ("/asset/version", json!("1.0"), "it needs glTF 1.0"),
        ("/nodes/1/children/0", json!(1), "nodes[1]: it is in, or under, a cycle"),
        ("/nodes/1/children", json!([2, 2]), "nodes[2]: it is a child of both"),
        ("/nodes/1/children/0", json!(9), "nodes[1]: its child 9 is out of range"),
        ("/nodes/0/mesh", json!(1), "meshes[1]: the index is out of range"),
        ("/scenes/0/nodes/0", json!(9), "nodes[9]: the index is out of range"),
        ("/accessors/0/count", json!(4), "accessors[0]: it runs past the end"),
        ("/accessors/0/count", json!(2), "POSITION has 2 values for 3 vertices"),
        ("/accessors/0/count", json!(u64::MAX), "accessors[0]: its count is past the limit"),
        ("/accessors/0/type", json!("VEC2"), "a Vec2 cannot hold POSITION"),
        (
            "/accessors/0",
            json!({ "count": 1 << 28, "type": "VEC3", "componentType": 5126 }),
            "no buffer view",
        ),
        ("/bufferViews/0/byteOffset", json!(u64::MAX), "bufferViews[0]: it runs past the end"),
        ("/bufferViews/0/byteStride", json!(4), "longer than its stride"),
        ("/skins/0/joints", json!([1]), "the joint 1 is out of range"),
        (
            "/animations/0/samplers/0/interpolation",
            json!("CUBICSPLINE"),
            "it has 2 values, and its keys need 6",
        ),
        (
            "/materials/0/normalTexture/scale",
            json!("big"),
            "materials[0].normalTexture.scale: invalid type",
        ),
        ("/cameras/0/perspective/yfov", json!(45), "cameras[0]: its yfov"),
        ("/extensions/KHR_lights_punctual/lights/0/type", json!("area"), "lights[0]: its type"),
    ] {
        let mut gltf = busy();
        *gltf.json.pointer_mut(pointer).expect(pointer) = value;
        assert_mentions(gltf.try_load(&[]).expect_err(pointer), &["a.glb: ", cause]);
    }
    let mut gltf = Gltf::triangle();
    gltf.primitive()["indices"] = gltf.bytes(&[[0], [1], [3]]).into();
    assert_mentions(gltf.try_load(&[]).unwrap_err(), &["primitives[0]: an index is out of range"]);
}

#[test]
fn an_unknown_extension_is_an_error_only_if_it_is_required() {
    let mut gltf = Gltf::triangle();
    gltf.json["extensionsUsed"] =
        json!(["KHR_draco_mesh_compression", "KHR_xmp_json_ld", "KHR_materials_ior"]);
    assert!(
        gltf.try_load(&[])
            .unwrap()
            .1
            .ends_with("a.glb: the extension KHR_draco_mesh_compression is ignored")
    );
    gltf.json["extensionsRequired"] = gltf.json["extensionsUsed"].clone();
    assert_mentions(
        gltf.try_load(&[]).unwrap_err(),
        &["requires the extension KHR_draco", "without mesh compression"],
    );
}

#[test]
fn files_that_are_missing_cut_or_remote_are_named() {
    let (mut gltf, folder) = (Gltf::triangle(), Folder::with(&[("cut.bin", "1234")]));
    gltf.json["images"] = json!([{ "uri": "wood.png" }]);
    for (uri, parts) in [
        ("gone.bin", &["2 files are missing", "gone.bin", "wood.png"][..]),
        ("cut.bin", &["cut.bin is cut short, to 4 of 36 bytes"]),
        ("https://example.invalid/a.bin", &["only local files are read"]),
        ("data:;base64,@@@@", &["buffers[0]: its base64 is bad"]),
    ] {
        folder.write("a.gltf", gltf.text(Some(uri)));
        assert_mentions(folder.load(&["a.gltf"], &[]).unwrap_err(), parts);
    }
}

#[test]
fn a_glb_cut_anywhere_is_an_error() {
    let (whole, folder) = (Gltf::triangle().binary(), Folder::with(&[]));
    // Its header may also claim the shorter length. Only the last chunk can be spared.
    for (length, is_claimed) in (0..whole.len() - 12).flat_map(|it| [(it, false), (it, true)]) {
        let mut bytes = whole[..if is_claimed { length.max(12) } else { length }].to_vec();
        if is_claimed {
            bytes[8..12].copy_from_slice(&(length as u32).to_le_bytes());
        }
        folder.write("a.glb", bytes);
        assert_mentions(folder.load(&["a.glb"], &[]).unwrap_err(), &["a.glb: "]);
    }
}

/// The pointer to each number in `json`.
fn numbers(json: &Json, pointer: &str) -> Vec<String> {
    let inside = |key: String, json| numbers(json, &format!("{pointer}/{key}"));
    match json {
        Json::Number(_) => vec![pointer.to_owned()],
        Json::Array(items) => {
            items.iter().enumerate().flat_map(|(at, it)| inside(at.to_string(), it)).collect()
        }
        Json::Object(items) => items.iter().flat_map(|(key, it)| inside(key.clone(), it)).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn no_wrong_number_gives_an_unsound_scene() {
    let (whole, mut outcomes) = (busy(), [0; 2]);
    let mut check = |gltf: Gltf| {
        let loaded = gltf.try_load(&["frame=6", "shutter=1"]);
        outcomes[usize::from(loaded.is_ok())] += 1;
        let Ok((scene, _)) = loaded.inspect_err(|error| assert_mentions(error, &["a.glb: "]))
        else {
            return;
        };
        for (_, transform, mesh) in surfaces(&scene, &scene.objects) {
            let count = mesh.positions.len();
            assert!(
                transform.is_finite()
                    && mesh.triangles.as_flattened().iter().all(|&it| (it as usize) < count)
            );
            assert!(mesh.primvars.iter().all(|it| it.values.len() == count));
            assert!(mesh.poses.iter().all(|it| it.positions.len() == count));
        }
    };
    for pointer in numbers(&whole.json, "") {
        for value in [json!(0), json!(2), json!(u64::MAX), json!(-1e300)] {
            let mut gltf = whole.clone();
            *gltf.json.pointer_mut(&pointer).unwrap() = value;
            check(gltf);
        }
    }
    for at in (0..whole.buffer.len()).step_by(4) {
        for value in [f32::NAN, f32::MAX] {
            let mut gltf = whole.clone();
            gltf.buffer[at..at + 4].copy_from_slice(&value.to_le_bytes());
            check(gltf);
        }
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}

#[test]
fn a_small_file_cannot_ask_for_endless_instances() {
    let mut gltf = Gltf::triangle();
    let zeros = gltf
        .push("accessors", json!({ "count": 1 << 20, "type": "SCALAR", "componentType": 5126 }));
    let attributes: Json = (0..1000).map(|index| (format!("_{index}"), zeros)).collect();
    gltf.json["nodes"][0]["extensions"] =
        json!({ "EXT_mesh_gpu_instancing": { "attributes": attributes } });
    assert_mentions(gltf.try_load(&[]).unwrap_err(), &["a.glb: it unpacks to more than the limit"]);
}

#[test]
fn tangents_skip_collapsed_triangles_and_give_up_on_a_huge_fan() {
    let mut gltf = Gltf::triangle();
    gltf.paint(json!({ "normalTexture": { "index": 0, "texCoord": 1 } }));
    gltf.primitive()["mode"] = 6.into();
    for (count, tangents) in [(10, 2), (2000, 0)] {
        let rim = (0..count).map(|at: i16| [1., f32::from(at.max(1)), 0.]);
        let positions: Vec<_> = [[0.; 3]].into_iter().chain(rim).collect();
        gltf.attribute("POSITION", &positions);
        gltf.attribute(
            "TEXCOORD_1",
            &positions.iter().map(|&[x, y, _]| [y, x]).collect::<Vec<_>>(),
        );
        let (scene, diagnostics) = (gltf.load(&[]), Diagnostics::default());
        let Shape::Mesh(asset) = &scene.shapes[0] else { panic!() };
        let mesh = asset.load(&diagnostics).unwrap();
        assert_eq!((mesh.triangles.len(), mesh.primvars.len()), (count as usize - 1, 1 + tangents));
        if tangents == 0 {
            assert_mentions(&diagnostics.take()[0], &["over 1024 triangles meet at a point"]);
        } else {
            let last = mesh.triangles.last().unwrap()[0] as usize;
            assert_near(Vec3::from(primvar(&mesh, "TANGENT")[last]), [0., 1., 0.]);
        }
    }
}
