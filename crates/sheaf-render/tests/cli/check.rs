//! `sheaf check`.

use crate::{Folder, SCENE, TRIANGLE};

#[test]
fn a_sound_scene_is_summarised_and_nothing_is_written() {
    let folder = Folder::new();
    let printed = folder.sheaf("check scene.pbrt", 0);
    assert_eq!(["image", "triangles"].map(|name| printed.row(name)), ["24x20, 8 spp", "2"]);
    assert_eq!(folder.names(), ["scene.pbrt"]);
}

#[test]
fn a_fault_inside_a_mesh_file_is_found() {
    let folder = Folder::new();
    folder.write("cut.ply", TRIANGLE.strip_suffix(" 1 2\n").unwrap());
    folder.write("uses.pbrt", &format!(r#"{SCENE} Shape "plymesh" "string filename" "cut.ply""#));
    folder.refuses("check uses.pbrt", 1, "cut.ply");
    folder.refuses("render uses.pbrt", 1, "cut.ply");
    assert!(!folder.path("wish.exr").exists());
}
