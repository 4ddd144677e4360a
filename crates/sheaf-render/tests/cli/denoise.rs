//! Denoising, in a render and from files.

use sheaf_scene::PathClass;

use crate::Folder;
use crate::noise::{USUAL, error};
use crate::shot::{Layers, assert_alike, assert_near};

/// A camera that slides a pixel and a half a frame, and a card that moves the other way.
const STAGE: &str = r#"#usda 1.0
( upAxis = "Y"
  metersPerUnit = 1 )
def Camera "slider" {
    token projection = "orthographic"
    float horizontalAperture = 48
    float verticalAperture = 32
    double3 xformOp:translate.timeSamples = { 0: (0, 0.5, 5), 10: (1.5, 0.5, 5) }
    uniform token[] xformOpOrder = ["xformOp:translate"]
}
def Mesh "card" {
    int[] faceVertexCounts = [4]
    int[] faceVertexIndices = [0, 1, 2, 3]
    point3f[] points.timeSamples = {
        1: [(-1, 0, 1), (1, 0, 1), (1, 1, 1), (-1, 1, 1)],
        2: [(-1, 0.1, 1), (1, 0.1, 1), (1, 1.1, 1), (-1, 1.1, 1)],
        3: [(-1, 0.4, 1), (1, 0.4, 1), (1, 1.4, 1), (-1, 1.4, 1)],
    }
    uniform token subdivisionScheme = "none"
}"#;

fn moving() -> Folder {
    let folder = Folder::new();
    folder.write("stage.usda", STAGE);
    folder.write(
        "shot.toml",
        "include = ['stage.usda']
        settings = { resolution = [48, 32], spp = 8, max_depth = 2 }
        lights.key = { type = 'sphere', position = [-2, 2, 4], radius = 1.5, intensity = 5 }
        lights.fill = { type = 'dome', intensity = 0.3 }
        objects.wall = { type = 'rect', size = 40, rotate = [90, 0, 0], translate = [0, 0, -1] }",
    );
    folder
}

#[track_caller]
fn assert_classes_add_up(layers: &Layers) {
    assert_alike(
        &layers.sum(PathClass::NAMES.map(|class| format!("{class}.G"))),
        &layers["G"],
        1e-5,
    );
}

#[test]
fn a_picture_is_denoised_unless_that_is_turned_off_and_its_layers_add_up() {
    let folder = Folder::with_shot(USUAL);
    folder.sheaf(
        "render shot.toml -o truth.exr --spp 1024 --seed 9 --no-denoise --outputs classes",
        0,
    );
    folder.sheaf("render shot.toml -o out.exr --outputs classes", 0);
    folder.sheaf("render shot.toml -o raw.exr --outputs classes,features --no-denoise", 0);
    let [truth, out, raw] = ["truth.exr", "out.exr", "raw.exr"].map(|name| folder.layers(name));
    assert!(
        out["noisy.G"] == raw["G"] && out["A"] == raw["A"] && !raw.channels.contains_key("noisy.G")
    );
    for channel in ["G", "direct_diffuse.G", "indirect_diffuse.G"] {
        let [after, before] = [&out, &raw].map(|layers| error(&layers[channel], &truth[channel]));
        assert!(after < 0.6 * before, "{channel}: {after} from {before}");
    }
    assert_near(out.mean("G"), truth.mean("G"), 0.01);
    assert_classes_add_up(&out);

    for layout in ["", "--set outputs.multipart=false"] {
        folder.sheaf(
            &format!(
                "render shot.toml -o raw.exr --outputs classes,features --no-denoise {layout}"
            ),
            0,
        );
        folder.sheaf("denoise raw.exr -o later.exr", 0);
        let later = folder.layers("later.exr");
        assert!(
            later["G"] == out["G"]
                && later["noisy.G"] == raw["G"]
                && later["feature_albedo.R"] == raw["feature_albedo.R"]
        );
        assert_classes_add_up(&later);
    }
}

#[test]
fn motion_leads_to_the_frames_on_either_side_and_changes_no_pixel() {
    let folder = moving();
    folder.sheaf("render shot.toml -o out.exr --frames 2 --outputs features", 0);
    folder.sheaf("render shot.toml -o plain.exr --frames 2", 0);
    let (layers, wall, card) = (folder.layers("out.exr"), 47, 15 * 48 + 22);
    assert!(layers["G"] == folder.layers("plain.exr")["G"]);
    for (pixel, channel, expected) in [
        (wall, "forward.X", -1.5),
        (wall, "backward.X", 1.5),
        (wall, "forward.Y", 0.0),
        (wall, "forward.Z", 6.0),
        (card, "forward.X", -1.5),
        (card, "forward.Y", -3.0),
        (card, "backward.Y", 1.0),
        (card, "centre.Z", 4.0),
    ] {
        let found = layers[&format!("feature_{channel}")][pixel];
        assert!((found - expected).abs() < 1e-3, "{channel} at {pixel}: {found}");
    }
}

#[test]
fn a_range_borrows_from_its_neighbours_as_sheaf_denoise_does() {
    let folder = moving();
    folder.sheaf("render shot.toml -o out.#.exr --frames 1-3 --outputs features,classes", 0);
    folder.sheaf("render shot.toml -o alone.#.exr --frames 1-3 --set denoise.temporal=false", 0);
    folder.sheaf("render shot.toml -o truth.exr --frames 2 --spp 1024 --no-denoise", 0);
    let [out, alone, truth] =
        ["out.2.exr", "alone.2.exr", "truth.exr"].map(|name| folder.layers(name));
    assert!(error(&out["G"], &truth["G"]) < 0.9 * error(&alone["G"], &truth["G"]));
    assert_classes_add_up(&out);

    let printed = folder.sheaf("denoise out.#.exr -o again.#.exr --frames 1-3", 0).stderr;
    assert!(
        printed.contains("out.0.exr: it is missing")
            && printed.contains("again.2.exr: denoised from 3 frames"),
        "{printed}"
    );
    for frame in 1..=3 {
        assert!(
            folder.layers(&format!("again.{frame}.exr"))["G"]
                == folder.layers(&format!("out.{frame}.exr"))["G"]
        );
    }
    folder.sheaf("denoise out.2.exr -o single.exr", 0);
    assert!(folder.layers("single.exr")["G"] == alone["G"]);
}

#[test]
fn what_cannot_be_denoised_is_named() {
    let folder = Folder::with_shot("");
    folder.sheaf("render shot.toml -o plain.exr", 0);
    folder.sheaf("render shot.toml -o a.exr --outputs features", 0);
    folder.sheaf("render shot.toml -o small.exr --outputs features --res 12x8", 0);
    folder.refuses(
        "denoise plain.exr -o out.exr",
        1,
        "plain.exr: the layer feature_diffuse is missing",
    );
    folder.refuses("denoise a.exr --next small.exr -o out.exr", 1, "small.exr: its size is 12x8");
    folder.refuses("denoise shot.toml -o out.exr", 1, "cannot be read as a flat EXR");
    folder.refuses("denoise a.exr -o a.exr", 1, "is an input");
    folder.refuses("denoise a.#.exr -o out.exr", 2, "--frames");

    let output = folder
        .command("render shot.toml -o out.exr --set reference=false --set denoise.denoiser=oidn")
        .env("SHEAF_OIDN", folder.path("absent.so"))
        .output()
        .unwrap();
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8(output.stderr)
                .unwrap()
                .contains("conda-forge's `openimagedenoise`")
    );
    assert!(!folder.path("out.exr").exists());
}
