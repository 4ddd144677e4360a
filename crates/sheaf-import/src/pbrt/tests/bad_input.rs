//! Mistakes get an error that names them, and nothing makes the reader panic.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use sheaf_scene::{Diagnostics, Shape, limits};

use super::{Folder, PLY, pfm};

/// Most of the format, with a space between tokens and `~` for a space within one.
const VALID: &str = r#"
    LookAt 0 0 5 0 0 0 0 1 0 Camera "perspective" "float~fov" 40 "float~lensradius" 0.1
    Film "rgb" "integer~xresolution" 64 "float~cropwindow" [ 0 1 0 0.5 ] PixelFilter "sinc"
    Sampler "stratified" "integer~xsamples" 2 Integrator "path" Option "seed" 1 WorldBegin
    LightSource "infinite" "string~filename" "a.pfm" "float~illuminance" 2
    LightSource "spot" "blackbody~I" 3000 "float~power" 1 "point3~to" [ 1 0 0 ]
    Texture "i" "float" "imagemap" "string~filename" "a.pfm" "string~mapping" "planar"
    Texture "c" "spectrum" "mix" "texture~amount" "i" "spectrum~tex1" [ 400 0 700 1 ]
    MakeNamedMaterial "m" "string~type" "coateddiffuse" "texture~reflectance" "c"
    MakeNamedMaterial "g" "string~type" "conductor"
        "spectrum~eta" [ 400 1 700 0.2 ] "spectrum~k" [ 400 2 700 4 ]
    Material "mix" "string~materials" [ "m" "g" ] Attribute "shape" "float~radius" 2
    ObjectBegin "o" Rotate 30 0 1 0 Shape "plymesh" "string~filename" "a.ply" ObjectEnd
    AttributeBegin Scale 1 2 -1 ReverseOrientation ObjectInstance "o" NamedMaterial "m"
    AreaLightSource "diffuse" "rgb~L" [ 1 2 3 ] "float~power" 5 "bool~twosided" true
    Shape "trianglemesh" "point3~P" [ 0 0 0 1 0 0 0 1 0 ] "integer~indices" [ 0 1 2 ]
    Shape "bilinearmesh" "point3~P" [ 0 0 0 1 0 0 0 1 0 1 1 0 ] AttributeEnd
    Shape "loopsubdiv" "point3~P" [ 0 0 0 1 0 0 0 1 0 ] "integer~levels" 2
    Shape "sphere" "float~zmin" 0 "texture~alpha" "i" Include "b.pbrt" Shape "disk""#;

const ODD: [&str; 14] = [
    "-1",
    "0",
    "1e38",
    "-1e38",
    "1e-45",
    "nan",
    "inf",
    "2147483647",
    "\"",
    "\"\"",
    "\"\\",
    "#",
    "é",
    "\"scene.pbrt\"",
];

fn tokens() -> Vec<String> {
    VALID.split_whitespace().map(|token| token.replace('~', " ")).collect()
}

fn any_token() -> impl Strategy<Value = String> {
    prop_oneof![select(tokens()), select(&ODD[..]).prop_map(str::to_owned)]
}

fn folder() -> Folder {
    Folder::new().with("a.pfm", pfm(2, 2, 1.0)).with("a.ply", PLY).with("b.pbrt", "Identity")
}

/// Each text gives an error that names a file, or a scene that keeps the description's promises.
fn fuzz(texts: impl Strategy<Value = Vec<u8>>) {
    let folder = folder();
    let config = Config { cases: 1000, rng_seed: RngSeed::Fixed(1), ..Config::default() };
    let check = |text| {
        match folder.read(text) {
            Err(error) => prop_assert!(error.to_string().contains(".pbrt"), "{error}"),
            Ok((scene, _)) => {
                prop_assert!(scene.objects.iter().all(|object| object.transform.is_finite()));
                prop_assert!(scene.lights.iter().all(|light| light.colour.is_finite()));
                for shape in &scene.shapes {
                    let (Shape::Mesh(mesh) | Shape::Loop { cage: mesh, .. }) = shape else {
                        continue;
                    };
                    let Ok(mesh) = mesh.load(&Diagnostics::default()) else { continue };
                    let last = mesh.triangles.as_flattened().iter().max();
                    prop_assert!(last.is_some_and(|&last| (last as usize) < mesh.positions.len()));
                }
            }
        }
        Ok(())
    };
    TestRunner::new(Config { failure_persistence: None, ..config }).run(&texts, check).unwrap();
}

#[test]
fn the_scene_to_be_mutated_is_valid() {
    assert_eq!(folder().clean(&tokens().join(" ")).objects.len(), 6);
}

#[test]
fn token_soup_is_survived() {
    fuzz(vec(any_token(), 0..12).prop_map(|tokens| tokens.join(" ").into_bytes()));
}

#[test]
fn replaced_tokens_are_survived() {
    let valid = tokens();
    fuzz(vec((any::<Index>(), any_token()), 1..3).prop_map(|edits| {
        let mut tokens = valid.clone();
        for (at, token) in edits {
            *at.get_mut(&mut tokens) = token;
        }
        tokens.join("\n").into_bytes()
    }));
}

#[test]
fn damaged_and_cut_files_are_survived() {
    let valid = tokens().join(" ").into_bytes();
    fuzz(any::<(Index, u8, Index)>().prop_map(|(at, byte, end)| {
        let mut bytes = valid.clone();
        *at.get_mut(&mut bytes) = byte;
        bytes.truncate(end.index(2 * valid.len()));
        bytes
    }));
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let triangle = r#"Shape "trianglemesh" "point3 P" [0 0 0 1 0 0 0 1 0]"#;
    for (text, words) in [
        (r#"Shpae "disk""#, r#"Shpae "disk""#),
        ("Translate 1 2,5 3", "expected a number"),
        ("Translate 1 nan 3", "finite"),
        (r#"Shape "disk"#, "closing quote"),
        (r#"Shape "disk" "float radius" [1"#, "ends in the middle"),
        (r#"Shape "disk" "float radius" [1 2]"#, "needs 1"),
        (r#"Shape "disk" "flaot radius" 1"#, "unknown parameter type"),
        (&format!(r#"{triangle} "integer indices" [0 1 3]"#), "index 3 is out of range"),
        (&format!(r#"{triangle} "integer indices" [0 1 -1]"#), "index -1 is out of range"),
        (&format!(r#"{triangle} "integer indices" [0 1 2 0]"#), "not a multiple of 3"),
        (r#"Shape "loopsubdiv" "point3 P" [0 0 0 1 0 0 0 1 0] "integer levels" 99"#, "limit"),
        (r#"Material "matte""#, r#"no material "matte""#),
        (r#"NamedMaterial "x" Shape "disk""#, r#"no material "x""#),
        (r#"Texture "t" "float" "scale" "texture tex" "t""#, r#"no float texture "t""#),
        (r#"ObjectInstance "x""#, r#"no object "x""#),
        (r#"ObjectBegin "x" AttributeEnd"#, "still open"),
        ("AttributeBegin", "never closed"),
        (r#"Camera "perspective""#, "before WorldBegin"),
        ("LookAt 0 0 0 0 1 0 0 1 0", "up vector"),
        (r#"Include "scene.pbrt""#, "includes itself"),
        ("WorldEnd", "pbrt-v3"),
    ] {
        let error = Folder::new().read(format!("WorldBegin\n{text}")).unwrap_err().to_string();
        assert!(error.contains("scene.pbrt:2") && error.contains(words), "{text}: {error}");
    }
}

#[test]
fn all_missing_files_are_listed_together() {
    let text = r#"Include "a.pbrt" Shape "plymesh" "string filename" "b.ply"
        Texture "t" "spectrum" "imagemap" "string filename" "c.png"
        Material "conductor" "spectrum eta" "d.spd" "texture k" "t" "string normalmap" "e.png""#;
    let error = Folder::new().read(text).unwrap_err().to_string();
    for name in ["a.pbrt", "b.ply", "c.png", "d.spd", "e.png"] {
        assert!(error.contains(name), "{error}");
    }
}

#[test]
fn nesting_is_limited() {
    let folder = (0..=limits::INCLUDE_DEPTH).fold(Folder::new(), |folder, level| {
        folder.with(&format!("{level}.pbrt"), format!("Include \"{}.pbrt\"", level + 1))
    });
    let folder = folder.with(&format!("{}.pbrt", limits::INCLUDE_DEPTH + 1), "");
    assert!(folder.load(&["1.pbrt"]).is_ok());
    assert!(folder.load(&["0.pbrt"]).unwrap_err().to_string().contains("depth limit"));

    let mut text = String::from(r#"MakeNamedMaterial "0" "string type" "diffuse""#);
    for (inner, outer) in (0..100).zip(1..) {
        text += &format!(
            r#" MakeNamedMaterial "{outer}" "string type" "mix" "string materials" ["{inner}" "{inner}"]"#
        );
    }
    assert!(folder.read(text).unwrap_err().to_string().contains("mixes nest past the limit"));
}
