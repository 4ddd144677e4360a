//! Where files go, and where they must not.

use std::fs;

use crate::{Folder, SCENE, TRIANGLE};

#[test]
fn the_default_image_is_the_scenes_wish_or_its_stem() {
    let folder = Folder::new();
    folder.write("model.ply", TRIANGLE);
    folder.sheaf("render scene.pbrt", 0);
    folder.sheaf("render model.ply --res 8x8 --spp 1", 0);
    assert_eq!(
        folder.names(),
        [
            "model.exr",
            "model.exr.checkpoint",
            "model.ply",
            "scene.pbrt",
            "wish.exr",
            "wish.exr.checkpoint"
        ]
    );
}

#[test]
fn outputs_are_checked_before_the_scene_is_read() {
    let folder = Folder::new();
    fs::create_dir(folder.path("folder.exr")).unwrap();
    folder.refuses("render absent.pbrt -o nowhere/a.exr", 1, "there is no folder nowhere");
    folder.refuses("render absent.pbrt --stats nowhere/s.json", 1, "there is no folder nowhere");
    folder.refuses("render absent.pbrt -o folder.exr", 1, "not an ordinary file");
    folder.refuses("render absent.pbrt -o a.exr --stats folder.exr/../a.exr", 1, "two outputs");
    folder.refuses("render absent.pbrt -o a.exr", 1, "absent.pbrt");
    assert_eq!(folder.names(), ["folder.exr", "scene.pbrt"]);
}

#[test]
fn no_input_is_ever_replaced() {
    let folder = Folder::new();
    folder.sheaf("render scene.pbrt --res 8x8", 0);
    folder.write("sky.pbrt", r#"LightSource "infinite" "string filename" "wish.exr""#);
    folder.write("lit.pbrt", &format!(r#"{SCENE} Include "sky.pbrt""#));
    let contents =
        || folder.names().iter().map(|name| fs::read(folder.path(name)).unwrap()).collect();
    let before: Vec<_> = contents();
    for line in [
        "render lit.pbrt",
        "render lit.pbrt -o ./wish.exr",
        "render lit.pbrt -o a.exr --stats lit.pbrt",
        "render lit.pbrt -o a.exr --stats sky.pbrt",
        "diff wish.exr wish.exr -o wish.exr",
    ] {
        folder.refuses(line, 1, "is an input");
    }
    assert_eq!(contents(), before);
}
