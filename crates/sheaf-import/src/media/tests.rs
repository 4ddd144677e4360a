use glam::DVec3;
use sheaf_scene::{Content, Diagnostics, Medium, Phase, Result, Rgb, Scene, Volume, VolumeDepth};

use crate::vdb::tests::file_of;

/// Loads the first of `files`, beside the others and `smoke.0003.vdb`.
fn load(files: &[(&str, &str)], overrides: &[&str]) -> Result<(Scene, Vec<String>)> {
    let (folder, diagnostics) = (tempfile::tempdir().unwrap(), Diagnostics::default());
    let grids = file_of(&[
        ("density", 1, &|_| [1.0; 3]),
        ("heat", 1, &|_| [2.0; 3]),
        ("vel", 3, &|_| [3.0; 3]),
    ]);
    std::fs::write(folder.path().join("smoke.0003.vdb"), grids).unwrap();
    for (name, text) in files.iter().filter(|(_, text)| !text.is_empty()) {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let overrides: Vec<_> = overrides.iter().map(ToString::to_string).collect();
    let scene = crate::load(&[folder.path().join(files[0].0)], &overrides, &diagnostics)?;
    Ok((scene, diagnostics.take().into_iter().map(|note| note.message).collect()))
}

fn shot(text: &str) -> Result<Scene> {
    load(&[("shot.toml", text)], &[]).map(|(scene, _)| scene)
}

fn volume(scene: &Scene) -> (&Volume, &Medium) {
    let Content::Volume { volume, medium } = scene.objects[0].content else { panic!() };
    (&scene[volume], &scene[medium])
}

fn names(volume: &Volume) -> Vec<&str> {
    volume.grids.iter().map(|(grid, _)| &*grid.name).collect()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, words: &str) {
    let error = outcome.err().expect("it is refused").to_string();
    assert!(error.contains(words), "{error}");
}

#[test]
fn a_bare_file_is_a_volume_that_overrides_reach() {
    let file = [("smoke.0003.vdb", "")];
    let (scene, _) = load(&file, &["shutter=0.5", "fps=25"]).unwrap();
    let (grids, medium) = volume(&scene);
    assert_eq!((names(grids), grids.shutter), (vec!["density", "heat", "vel"], [-0.01, 0.01]));
    assert_eq!((medium.extinction, medium.albedo, scene.lights.len()), (1.0.into(), 0.9.into(), 1));

    let (scene, _) = load(&file, &["media.hot.emission=2", "overrides.smoke.medium=hot"]).unwrap();
    assert_eq!((&*volume(&scene).1.name, scene.lights.len()), ("hot", 0));
    assert!(load(&file, &["overrides.smoke.enabled=false"]).unwrap().0.objects.is_empty());
}

#[test]
fn a_shot_gives_a_sequence_of_grids_its_look() {
    let text = "settings = { frame = 3, max_volume_depth = 7 }
        objects.a = { file = 'smoke.####.vdb', medium = 'fire' }
        [media.fire]
        density = 2
        absorption = [1, 3, 0]
        scattering = [3, 1, 0]
        anisotropy = [0.8, -0.2]
        second_lobe = 0.25
        temperature_grid = 'heat'";
    let scene = shot(text).unwrap();
    let (_, medium) = volume(&scene);
    assert_eq!(medium.extinction, Rgb::new(8.0, 8.0, 0.0).into());
    assert_eq!(medium.albedo, Rgb::new(0.75, 0.25, 0.0).into());
    assert_eq!(medium.phase, Phase { anisotropy: [0.8, -0.2], second_share: 0.25 });
    assert!(medium.required_grids == ["heat".into()] && !medium.emits_by_density);
    assert_eq!((scene.frame, scene.settings.volume_depth), (Some(3.0), VolumeDepth::Limited(7)));
    assert_refused(shot(&text.replace("frame = 3", "frame = 4")), "smoke.0004.vdb");
}

#[test]
fn a_surface_around_a_medium_is_unseen_unless_it_has_a_material() {
    let scene = shot(
        "media.fog = {}
        materials.glass.type = 'glass'
        materials.tank = { type = 'glass', medium = 'fog' }
        objects.a = { type = 'box', medium = 'fog' }
        objects.b = { type = 'box', medium = 'fog', material = 'glass' }
        objects.c = { type = 'box', material = 'tank' }
        objects.d = { type = 'box', material = 'glass' }",
    )
    .unwrap();
    let looks = scene.objects.iter().map(|object| match object.content {
        Content::Surface { material, .. } => {
            (scene[material].opacity == 1.0.into(), scene[material].medium.is_some())
        }
        _ => panic!(),
    });
    assert_eq!(
        looks.collect::<Vec<_>>(),
        [(false, true), (true, true), (true, true), (true, false)]
    );
}

#[test]
fn mistakes_in_a_shot_are_named() {
    for (text, words) in [
        ("media.fog.density = -1", "0 or more"),
        ("media.fog.colour = 2", "0 to 1"),
        ("media.fog.anisotropy = 1", "-0.99 to 0.99"),
        ("media.fog = { colour = 1, absorption = 1 }", "`colour` has no effect"),
        ("media.fog.second_lobe = 0.5", "`second_lobe` has no effect"),
        ("atmosphere.height = 2", "needs the key `medium`"),
        ("media.fog = {}\natmosphere.medium = 'fogg'", "no [media.fogg]"),
    ] {
        assert_refused(shot(text), words);
    }
}

const STAGE: &str = r#"#usda 1.0
def Volume "V" (prepend apiSchemas = ["MaterialBindingAPI"]) {
    rel field:density = </V/A>
    def OpenVDBAsset "A" {
        asset filePath = @smoke.0003.vdb@
        token fieldName = "heat"
        double3 xformOp:translate = (1, 2, 3)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
    double3 xformOp:translate = (10, 0, 0)
    uniform token[] xformOpOrder = ["xformOp:translate"]
    # BINDING
}
def Material "M" {
    token outputs:mtlx:volume.connect = </M/S.outputs:out>
    def Shader "S" {
        uniform token info:id = "ND_volume"
        token inputs:vdf.connect = </M/D.outputs:out>
    }
    def Shader "D" {
        uniform token info:id = "ND_anisotropic_vdf"
        vector3f inputs:absorption = (1, 1, 1)
        vector3f inputs:scattering = (3, 1, 0)
        float inputs:anisotropy = 0.5
    }
}"#;

#[test]
fn a_usd_field_has_the_name_of_its_relationship_and_its_own_place() {
    let (scene, _) = load(&[("a.usda", STAGE)], &[]).unwrap();
    let (grids, _) = volume(&scene);
    assert_eq!(
        (names(grids), grids.grids[0].1.translation),
        (vec!["density"], DVec3::new(1.0, 2.0, 3.0))
    );
    assert_eq!(scene.objects[0].transform.translation, DVec3::X * 10.0);
    assert!(grids.grids[0].0.grid.key().is_some_and(|key| key.contains("grid 1")));

    let misnamed = STAGE.replace("heat", "smoke");
    assert_refused(
        load(&[("a.usda", &misnamed)], &[]),
        r#"no grid "smoke"; the file has "density", "heat", "vel""#,
    );
}

#[test]
fn a_usd_volume_takes_a_materialx_shader() {
    let (scene, _) =
        load(&[("a.usda", &STAGE.replace("# BINDING", "rel material:binding = </M>"))], &[])
            .unwrap();
    let (_, medium) = volume(&scene);
    assert_eq!((medium.albedo, medium.phase), (Rgb::new(0.75, 0.5, 0.0).into(), Phase::lobe(0.5)));
}

#[test]
fn mistakes_in_pbrt_media_are_named() {
    for (text, words) in [
        (r#""string type" "fog""#, r#"no medium "fog""#),
        (r#""string type" "uniformgrid""#, "density\" is missing"),
        (
            r#""string type" "uniformgrid" "integer nx" 3 "float density" [1 2]"#,
            "2 values, and nx, ny and nz call for 3",
        ),
        (r#""string type" "uniformgrid" "integer nx" 99999 "integer ny" 99999"#, "voxels"),
        (
            r#""string type" "rgbgrid" "rgb sigma_s" [1 1 1] "rgb Le" [1 1 1]"#,
            "needs \"rgb sigma_a",
        ),
        (
            r#""string type" "nanovdb" "string filename" "smoke.0003.vdb" "string gridname" "d""#,
            "the file has \"density",
        ),
        (r#""string type" "cloud" MakeNamedMedium "m" "string type" "cloud""#, "defined twice"),
        (r#""string type" "cloud" MediumInterface "n" "" Shape "sphere""#, r#"no medium "n""#),
    ] {
        assert_refused(load(&[("a.pbrt", &format!("MakeNamedMedium \"m\" {text}"))], &[]), words);
    }
}

#[test]
fn the_edge_of_a_medium_cannot_be_hidden_from_some_rays() {
    let text =
        "media.fog = {}\nobjects.a = { type = 'box', medium = 'fog', visibility.camera = false }";
    let (scene, notes) = load(&[("shot.toml", text)], &[]).unwrap();
    assert!(
        scene.objects[0].visibility.camera && notes[0].contains("`visibility` is ignored"),
        "{notes:?}"
    );
}
