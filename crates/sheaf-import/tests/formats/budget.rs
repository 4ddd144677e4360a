//! The budget, the cache and the dicing camera, and the keys by which assets are found again.

use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use sheaf_import::{Memory, Request};
use sheaf_scene::{Asset, Diagnostics, Mesh, Scene, Shape};

use crate::shapes::{STRIP, shape, stage};
use crate::{Folder, assert_mentions, gltf};

fn mesh(scene: &Scene, index: usize) -> &Asset<Mesh> {
    let Shape::Mesh(mesh) = shape(scene, index) else { panic!() };
    mesh
}

#[test]
fn sizes_have_binary_units_and_the_command_line_comes_first() {
    let shot = "memory = '1.5GiB'\ncache = { folder = 'kept', size = '512M' }\n\
        dicing = { pixels = 1, off_screen = 3 }\ndebug = { pool = 4096, direct_io = true }";
    let folder = Folder::with(&[("a.toml", shot)]);
    let settings = folder.load(&["a.toml"], &[]).unwrap().settings;
    assert_eq!(
        [settings.memory, settings.cache.size, settings.debug.pool],
        [3 << 29, 1 << 29, 4096].map(Some)
    );
    assert_eq!(
        (settings.cache.folder, settings.debug.direct_io),
        (Some(folder.path("kept")), true)
    );
    assert_eq!(
        (settings.dicing.pixels, settings.dicing.off_screen, settings.dicing.camera),
        (1.0, 3.0, None)
    );
    for change in ["memory=4G", "settings.memory=4g"] {
        assert_eq!(folder.load(&["a.toml"], &[change]).unwrap().settings.memory, Some(4 << 30));
    }
    for (change, cause) in
        [("memory=lots", "a size"), ("memory=-1", "a size"), ("memory=0", "more than 0")]
    {
        assert_mentions(folder.load(&["a.toml"], &[change]).unwrap_err(), &[change, cause]);
    }
    let (paths, request) =
        ([folder.path("a.toml")], Request { memory: Some(7), ..Request::default() });
    let scene =
        sheaf_import::load_frame(&paths, &[], request, &mut Memory::default(), &folder.diagnostics);
    assert_eq!(scene.unwrap().settings.memory, Some(7));
}

#[test]
fn the_dicing_camera_may_be_moved_named_or_held() {
    let camera = |name: &str, samples: &str| {
        let order = "token[] xformOpOrder = [\"xformOp:translate\"]";
        format!(
            "def Camera \"{name}\" {{\n{order}\ndouble3 xformOp:translate.timeSamples = {{ {samples} }}\n}}\n"
        )
    };
    let cameras = camera("Shot", "1: (1, 0, 0), 9: (9, 0, 0)") + &camera("Wide", "1: (50, 0, 0)");
    let folder = Folder::with(&[("a.usda", &format!("#usda 1.0\n{cameras}"))]);
    for (change, x) in [
        ("dicing.camera.position=[7, 0, 0]", 7.0),
        ("dicing.camera.name=Wide", 50.0),
        ("dicing.frame=5", 5.0),
    ] {
        let scene = folder.load(&["a.usda"], &["frame=2", change]).unwrap();
        let places = [scene.camera, scene.settings.dicing.camera]
            .map(|it| it.unwrap().transform.translation.x);
        assert_eq!(places, [2.0, x]);
    }
    assert_mentions(
        folder.load(&["a.usda"], &["dicing.camera.name=Wid"]).unwrap_err(),
        &["\"Wide\""],
    );
}

#[test]
fn spooled_meshes_are_the_same_and_leave_no_file() {
    let pbrt = r#"Shape "trianglemesh" "point3 P" [0 0 0 1 0 0 0 1 0]"#;
    let usd = stage("uniform token subdivisionScheme = \"none\"");
    let shot = "include = ['a.obj', 'a.pbrt', 'a.usda', 'a.glb']\ncache.folder = 'kept'";
    let folder =
        Folder::with(&[("a.obj", STRIP), ("a.pbrt", pbrt), ("a.usda", &usd), ("a.toml", shot)]);
    folder.write("a.glb", gltf::Gltf::triangle().binary());
    let held = folder.load(&["a.toml"], &["memory=1G"]).unwrap();
    assert!(!folder.path("kept").exists());
    let spooled = folder.load(&["a.toml"], &["memory=1"]).unwrap();
    assert_eq!(folder.path("kept").read_dir().unwrap().count(), 0);
    let load = |scene, index| mesh(scene, index).load(&Diagnostics::default()).unwrap();
    for index in 0..4 {
        assert_eq!(load(&held, index), load(&spooled, index));
        assert_eq!(mesh(&held, index).key().unwrap(), mesh(&spooled, index).key().unwrap());
        assert!(mesh(&held, index).weight() > 0);
    }
    assert!(Arc::ptr_eq(&load(&held, 0), &load(&held, 0)));
    assert!(!Arc::ptr_eq(&load(&spooled, 0), &load(&spooled, 0)));
}

#[test]
fn keys_follow_files() {
    let shot = "include = ['a.ply', 'a.obj']\nlights.sky = { type = 'dome', file = 'a.pfm' }";
    let folder =
        Folder::with(&[("a.ply", &crate::ply::text()), ("a.obj", STRIP), ("a.toml", shot)]);
    folder.write("a.pfm", [&b"Pf\n1 1\n-1\n"[..], &[0; 4]].concat());
    let load = || folder.load(&["a.toml"], &[]).unwrap();
    let keys = |scene: &Scene| {
        [mesh(scene, 0).key(), mesh(scene, 1).key(), scene.images[0].key()]
            .map(|it| it.unwrap().to_owned())
    };
    let before = load();
    assert_eq!(keys(&before), keys(&load()));
    for name in ["a.ply", "a.pfm"] {
        let file = File::options().write(true).open(folder.path(name)).unwrap();
        file.set_modified(SystemTime::now() + Duration::from_secs(5)).unwrap();
    }
    folder.write("a.obj", STRIP.replace("v 3", "v 4"));
    assert!(keys(&before).iter().zip(keys(&load())).all(|(old, new)| *old != new));
    assert_mentions(mesh(&before, 0).load(&folder.diagnostics).unwrap_err(), &["a.ply", "changed"]);
}

#[test]
fn a_large_ply_file_comes_in_pieces_unless_it_is_diced() {
    let folder = Folder::with(&[]);
    let header = "ply\nformat binary_little_endian 1.0\nelement vertex 1\nproperty float x\n\
        property float y\nproperty float z\nelement face 1200000\n\
        property list uchar int vertex_indices\nend_header\n";
    // Nothing past the header is read.
    File::options()
        .write(true)
        .open(folder.write("a.ply", header))
        .unwrap()
        .set_len(1 << 24)
        .unwrap();
    let load = |changes: &[&str]| shape(&folder.load(&["a.ply"], changes).unwrap(), 0).clone();
    assert!(
        matches!(load(&[]), Shape::Pieces(pieces) if pieces.len() == 5 && pieces[0].key() != pieces[1].key())
    );
    assert!(matches!(load(&["overrides.a.displacement=1"]), Shape::Mesh(_)));
    assert!(matches!(load(&["overrides.a.subdivision=loop"]), Shape::Subdivision { .. }));
}
