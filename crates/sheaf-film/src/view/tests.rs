//! Views against OpenColorIO 2.6.0.

use std::fs;

use super::*;

/// In linear Rec. 709.
const COLOURS: [[f32; 3]; 8] = [
    [0.18, 0.18, 0.18],
    [0.01, 0.01, 0.01],
    [4.0, 4.0, 4.0],
    [0.6, 0.3, 0.1],
    [0.05, 0.3, 0.08],
    [0.3, 0.5, 1.5],
    [12.0, 3.0, 0.5],
    [1.0, 0.0, 0.0],
];
/// Through the ACES 2.0 CG config.
const ACES: [[f32; 3]; 8] = [
    [0.3492, 0.3492, 0.3492],
    [0.0092, 0.0092, 0.0092],
    [0.8999, 0.8999, 0.8999],
    [0.6199, 0.4593, 0.2840],
    [0.1616, 0.4552, 0.2287],
    [0.4980, 0.5741, 0.8132],
    [1.0000, 0.8841, 0.8085],
    [0.7699, 0.0920, 0.0426],
];
/// Through the config of Blender 5.0.
const AGX: [[f32; 3]; 8] = [
    [0.4613, 0.4613, 0.4614],
    [0.0725, 0.0725, 0.0725],
    [0.9137, 0.9137, 0.9137],
    [0.7134, 0.5544, 0.3836],
    [0.2768, 0.5561, 0.3074],
    [0.6117, 0.6871, 0.8388],
    [0.9997, 0.8834, 0.8172],
    [0.8580, 0.2241, 0.1292],
];

const CONFIG: &str = "ocio_profile_version: 2
search_path: luts
roles: {default: linear, scene_linear: linear}
displays:
  Wall:
    - !<View> {name: Half, colorspace: half}
    - !<View> {name: Table, colorspace: table}
    - !<View> {name: Loop, colorspace: loop}
colorspaces:
  - !<ColorSpace> {name: linear}
  - !<ColorSpace> {name: half, from_scene_reference: !<CDLTransform> {slope: [0.5, 0.5, 0.5]}}
  - !<ColorSpace> {name: table, from_scene_reference: !<FileTransform> {src: a.cube}}
  - !<ColorSpace> {name: loop, from_scene_reference: !<ColorSpaceTransform> {src: linear, dst: loop}}
";

/// The largest difference from `expected`, in steps of a byte, in either working space.
fn error(view: &View, expected: [[f32; 3]; 8]) -> f32 {
    let errors = [WorkingSpace::Rec709, WorkingSpace::AcesCg].map(|space| {
        let diagnostics = Diagnostics::default();
        let viewer = Viewer::new(space, view, &diagnostics).unwrap();
        assert_eq!(diagnostics.take(), []);
        assert_eq!(viewer.bytes(&[[f32::MAX; 4], [0.0; 4]]), [[255; 3], [0; 3]]);
        let matrix = Primaries::REC_709.matrix_to(space.primaries());
        let pixels = COLOURS.map(|colour| (matrix * Vec3::from(colour)).extend(0.0).to_array());
        let pairs = viewer.signal(&pixels).into_iter().zip(expected);
        pairs.map(|(a, b)| (Vec3::from(a) - Vec3::from(b)).abs().max_element()).fold(0.0, f32::max)
    });
    255.0 * errors[0].max(errors[1])
}

#[test]
fn built_in_views_match_their_references() {
    let srgb = COLOURS.map(|colour| colour.map(|value| Encoding::Srgb.encode(value.min(1.0))));
    // Blender's table has a point every 0.45 stops, and is interpolated between them.
    for (view, expected, most) in
        [(View::Srgb, srgb, 0.01), (View::Aces, ACES, 0.1), (View::Agx, AGX, 3.0)]
    {
        let error = error(&view, expected);
        assert!(error < most, "{view:?}: {error}");
    }
}

fn open(folder: &tempfile::TempDir, text: &str, names: [&str; 2]) -> Result<(Viewer, String)> {
    let config = folder.path().join("é.ocio");
    fs::write(&config, text).unwrap();
    let [display, view] = names.map(|name| (!name.is_empty()).then(|| name.to_owned()));
    let diagnostics = Diagnostics::default();
    let viewer =
        Viewer::new(WorkingSpace::Rec709, &View::Ocio { config, display, view }, &diagnostics)?;
    Ok((viewer, diagnostics.take().iter().map(ToString::to_string).collect()))
}

#[test]
fn a_config_gives_its_first_view_or_the_one_named() {
    let folder = tempfile::tempdir().unwrap();
    let pixel = [[0.4, 0.8, 1.0, 1.0]];
    for text in [CONFIG.to_owned(), format!("\u{feff}{}", CONFIG.replace('\n', "\r\n"))] {
        let (viewer, notes) = open(&folder, &text, ["", ""]).unwrap();
        assert_eq!(viewer.bytes(&pixel), [[51, 102, 128]]);
        assert!(notes.contains("taken to be the working space") && !viewer.is_srgb(), "{notes}");
    }
    let table = folder.path().join("luts/a.cube");
    fs::create_dir(table.parent().unwrap()).unwrap();
    fs::write(&table, "LUT_1D_SIZE 2\n1 1 1\n0 0 0\n").unwrap();
    let (viewer, _) = open(&folder, &format!("\u{feff}{CONFIG}"), ["wall", "TABLE"]).unwrap();
    assert_eq!(viewer.bytes(&pixel), [[153, 51, 0]]);
    assert_eq!(viewer.files(), [table]);
}

#[test]
fn bad_configs_and_names_are_errors() {
    let folder = tempfile::tempdir().unwrap();
    for (text, names, cause) in [
        (CONFIG, ["Wal", ""], r#"displays "Wall"; did you mean "Wall"?"#),
        (CONFIG, ["", "Tabel"], r#"views "Half", "Table", "Loop"; did you mean "Table"?"#),
        (CONFIG, ["", "Table"], "a.cube"),
        (CONFIG, ["", "Loop"], ""),
        (&CONFIG.replace(", scene_linear: linear", ""), ["", ""], "scene_linear"),
        (&CONFIG[..CONFIG.len() / 3], ["", ""], ""),
        ("", ["", ""], ""),
    ] {
        let error = open(&folder, text, names).unwrap_err().to_string();
        assert!(error.contains("é.ocio: ") && error.contains(cause), "{error}");
    }
}
