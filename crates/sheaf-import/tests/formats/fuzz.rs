//! Damaged files give an error or a sound result, never a panic.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use sheaf_scene::{Mesh, Pixels};

use crate::{Folder, obj, ply, shot, surface, usd};

const WORDS: &[&str] = &[
    "",
    " ",
    "\n",
    "\r",
    "-",
    "0",
    "9",
    "nan",
    "1e39",
    "4294967295",
    "/",
    "\\",
    "é",
    "\"",
    "#",
    ".",
];

/// `seed` with a few runs of bytes replaced.
fn damaged(seed: impl Into<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let seed = seed.into();
    let word =
        prop_oneof![select(WORDS).prop_map(Vec::from), any::<u8>().prop_map(|byte| vec![byte])];
    prop::collection::vec((any::<Index>(), 0..3usize, word), 1..3).prop_map(move |edits| {
        let mut bytes = seed.clone();
        for (at, length, word) in edits {
            let start = at.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + length), word);
        }
        bytes
    })
}

fn is_sound(mesh: &Mesh) -> bool {
    let count = mesh.positions.len();
    [mesh.normals.len(), mesh.uvs.len()].iter().all(|&length| length == 0 || length == count)
        && mesh.triangles.as_flattened().iter().all(|&index| (index as usize) < count)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn usd_files(bytes in damaged(usd::sample())) {
        let folder = Folder::with(&[]);
        folder.write("m.usda", bytes);
        match folder.load(&["m.usda"], &["shutter=0.5"]) {
            Ok(scene) => prop_assert!(usd::meshes(&scene).iter().all(|mesh| is_sound(mesh))),
            Err(error) => prop_assert!(!error.to_string().contains("corrupt"), "{error}"),
        }
    }

    #[test]
    fn ply_files(bytes in prop_oneof![damaged(ply::text()), damaged(ply::binary(true))]) {
        prop_assert!(ply::parse(bytes).map_or_else(|e| e.to_string().contains("m.ply"), |m| is_sound(&m)));
    }

    #[test]
    fn obj_files(model in damaged(obj::MODEL), library in damaged(obj::LIBRARY), in_model: bool) {
        let folder = Folder::with(&[("a.obj", obj::MODEL), ("my lib.mtl", obj::LIBRARY), ("tex/é wood.png", "")]);
        if in_model { folder.write("a.obj", model) } else { folder.write("my lib.mtl", library) };
        if let Ok(scene) = folder.load(&["a.obj"], &[]) {
            prop_assert!((0..scene.objects.len()).all(|index| is_sound(&surface(&scene, index).0)));
        }
    }

    #[test]
    fn float_maps(bytes in damaged([&b"PF\n2 1\n-1.0\n"[..], &[0x7f; 24]].concat())) {
        let folder = Folder::with(&[]);
        if let Ok(image) = sheaf_import::read_image(&folder.write("a.pfm", bytes), &folder.diagnostics) {
            let Pixels::Floats(pixels) = image.pixels else { panic!() };
            prop_assert_eq!(pixels.len() as u32, image.width * image.height);
            prop_assert!(pixels.as_flattened().iter().all(|value| value.is_finite()));
        }
    }

    #[test]
    fn shot_files(bytes in damaged(shot::example())) {
        let folder = Folder::with(&[]);
        folder.write("a.toml", bytes);
        match folder.load(&["a.toml"], &[]) {
            Ok(scene) => prop_assert!(scene.objects.iter().all(|object| object.transform.is_finite())),
            Err(error) => prop_assert!(error.to_string().contains("a.toml:") && !error.is_usage()),
        }
    }
}
