//! `--frames` and `--camera`, on a USD stage.

use crate::Folder;

/// A still floor, a cube that crosses it, and two cameras above.
const STAGE: &str = r#"#usda 1.0
(
    startTimeCode = 1
    endTimeCode = 3
)
def Plane "floor" {
    double width = 8
    double length = 8
}
def Cube "cube" {
    double3 xformOp:translate.timeSamples = { 1: (-2, 0, 1), 3: (2, 0, 1) }
    uniform token[] xformOpOrder = ["xformOp:translate"]
}
def Camera "wide" {
    double3 xformOp:translate = (0, 0, 20)
    uniform token[] xformOpOrder = ["xformOp:translate"]
}
def Camera "close" {
    double3 xformOp:translate = (0, 0, 9)
    uniform token[] xformOpOrder = ["xformOp:translate"]
}
"#;

const RENDER: &str = "render stage.usda --res 16x12 --spp 2";

pub fn staged() -> Folder {
    let folder = Folder::new();
    folder.write("stage.usda", STAGE);
    folder
}

#[test]
fn a_frame_of_a_range_is_the_frame_rendered_alone() {
    let folder = staged();
    let printed = folder.sheaf(
        &format!(
            "{RENDER} --frames 1-3 --stats ##.json --set shutter=0.5 --set denoise.temporal=false"
        ),
        0,
    );
    assert_eq!(printed.stderr.matches("a neutral dome").count(), 1);
    let images = ["stage.0001.exr", "stage.0002.exr", "stage.0003.exr"];
    assert_eq!(
        Vec::from_iter(folder.names().into_iter().filter(|name| name.ends_with(".exr"))),
        images
    );
    assert_eq!(folder.json("03.json")["frame"], 3.0);

    folder.sheaf(&format!("{RENDER} --frames 2 -o alone.exr --set shutter=0.5"), 0);
    folder.sheaf(&format!("{RENDER} --frames 2 -o sharp.exr"), 0);
    assert_eq!(folder.image("alone.exr"), folder.image(images[1]));
    assert_ne!(folder.image("alone.exr"), folder.image("sharp.exr"));
}

#[test]
fn each_frame_of_a_still_scene_has_its_own_noise() {
    let folder = Folder::new();
    folder.sheaf("render scene.pbrt --frames 1,2 -o #.exr --set denoise.temporal=false", 0);
    folder.sheaf("render scene.pbrt --set frame=2 -o alone#.exr", 0);
    assert_ne!(folder.image("1.exr"), folder.image("2.exr"));
    assert_eq!(folder.image("alone2.exr"), folder.image("2.exr"));
    // With no frame, a `#` is only a character.
    folder.sheaf("render scene.pbrt -o take#2.exr", 0);
    assert!(folder.path("take#2.exr").exists());
}

#[test]
fn frames_cannot_replace_one_another() {
    let folder = staged();
    folder.refuses(&format!("{RENDER} --frames 1-2 -o one.exr"), 2, "no ####");
    assert_eq!(folder.names(), ["scene.pbrt", "stage.usda"]);
    let printed = folder.sheaf(&format!("{RENDER} --frames 9"), 0);
    assert!(printed.stderr.contains("runs from 1 to 3"), "{}", printed.stderr);
}

#[test]
fn cameras_are_listed_and_chosen_by_name() {
    let folder = staged();
    let printed = folder.sheaf("check stage.usda", 0);
    assert_eq!(
        ["camera", "frames"].map(|name| printed.row(name)),
        ["/wide", "1-3 (only 1 is checked without --frames)"]
    );
    assert!(printed.stdout.contains("/close"));
    for name in ["wide", "close"] {
        folder.sheaf(&format!("{RENDER} --camera {name} -o {name}.exr"), 0);
    }
    assert_ne!(folder.image("wide.exr"), folder.image("close.exr"));
    folder.refuses(&format!("{RENDER} --camera clsoe"), 1, "did you mean \"close\"");
}

#[test]
fn a_missing_texture_fails_the_check_and_hides_nothing_else() {
    let folder = staged();
    folder.write("shot.toml", "include = 'stage.usda'\nmaterials.wood.colour.file = 'oak.png'");
    let printed = folder.sheaf("check shot.toml", 1);
    assert!(
        printed.stderr.contains("1 file is missing") && printed.stderr.contains("a neutral dome")
    );
    assert_eq!(printed.row("camera"), "/wide");
}

#[test]
fn a_frame_whose_lights_are_off_is_dark() {
    let folder = staged();
    let rig = r#"def Xform "rig" {
        token visibility.timeSamples = { 1: "inherited", 2: "invisible" }
        def DomeLight "sky" {}
    }"#;
    folder.write("stage.usda", &format!("{STAGE}{rig}"));
    folder.sheaf(&format!("{RENDER} --frames 1-2 -o #.exr"), 0);
    assert_eq!(["1.exr", "2.exr"].map(|name| folder.image(name).linear(0)[0] > 0.0), [true, false]);
}

#[test]
fn a_shot_can_edit_a_mesh_light_that_is_off_at_some_frames() {
    let folder = staged();
    let panel = r#"def Plane "panel" (prepend apiSchemas = ["MeshLightAPI"]) {
        token visibility.timeSamples = { 1: "inherited", 2: "invisible" }
        double width = 99
        double length = 99
        double3 xformOp:translate = (0, 0, 5)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }"#;
    folder.write("stage.usda", &format!("{STAGE}{panel}"));
    folder.sheaf(&format!("{RENDER} --frames 1-2 -o #.exr --set lights.panel.intensity=3"), 0);
    assert_eq!(["1.exr", "2.exr"].map(|name| folder.image(name).linear(0)[0].round()), [3.0, 0.0]);
}

#[test]
fn a_shot_takes_a_material_from_a_materialx_document() {
    let folder = staged();
    folder.write(
        "glow.mtlx",
        r#"<materialx version="1.39">
        <open_pbr_surface name="shader" type="surfaceshader">
            <input name="emission_luminance" type="float" value="5" />
        </open_pbr_surface>
        <surfacematerial name="glow" type="material">
            <input name="surfaceshader" type="surfaceshader" nodename="shader" />
        </surfacematerial>
    </materialx>"#,
    );
    folder.write("shot.toml", "materials.glow.file = 'glow.mtlx'\noverrides.'*'.material = 'glow'");
    folder.sheaf(&format!("{RENDER} shot.toml --camera close --set max_depth=0 -o a.exr"), 0);
    assert_eq!(folder.image("a.exr").linear(0)[0].round(), 5.0);
}
