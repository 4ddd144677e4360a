//! Media as files describe them, against answers that are known.

use crate::Folder;

#[track_caller]
fn assert_mean(folder: &Folder, scene: &str, expected: [f32; 3]) {
    folder.sheaf(&format!("render {scene} -o out.exr --reference --spp 256"), 0);
    let image = folder.image("out.exr");
    let count = (image.width * image.height) as usize;
    for (channel, expected) in expected.into_iter().enumerate() {
        let mean = (0..count).map(|at| image.linear(at)[channel]).sum::<f32>() / count as f32;
        assert!(
            (mean / expected - 1.0).abs() < 0.03,
            "channel {channel}: {mean} is not {expected}"
        );
    }
}

/// A thin beam along z through (0.75, 0.25), at a sky of this brightness, through a ball of `medium`.
#[track_caller]
fn assert_pbrt(medium: &str, sky: f32, expected: [f32; 3]) {
    let folder = Folder::new();
    let text = format!(
        r#"LookAt 0.75 0.25 -5  0.75 0.25 0  0 1 0
        Camera "perspective" "float fov" 0.01
        Film "rgb" "integer xresolution" 16 "integer yresolution" 16
        WorldBegin
        LightSource "infinite" "rgb L" [{sky} {sky} {sky}]
        MakeNamedMedium "m" {medium}
        MediumInterface "m" ""
        Material "interface"
        Translate 0.75 0.25 0.5
        Shape "sphere" "float radius" 1"#
    );
    folder.write("a.pbrt", &text);
    assert_mean(&folder, "a.pbrt", expected);
}

fn beer(depths: [f32; 3]) -> [f32; 3] {
    depths.map(|depth| (-depth).exp())
}

const INK: &str = r#""rgb sigma_a" [0.2 0.4 0.6] "rgb sigma_s" [0 0 0]"#;

#[test]
fn pbrts_homogeneous_medium_emits_as_it_absorbs() {
    let medium = format!(r#""string type" "homogeneous" {INK} "float scale" 0.5"#);
    assert_pbrt(&medium, 1.0, beer([0.2, 0.4, 0.6]));
    let glowing = format!(r#"{medium} "rgb Le" [1 1 1] "float Lescale" 3"#);
    assert_pbrt(&glowing, 0.0, beer([0.2, 0.4, 0.6]).map(|left| 3.0 * (1.0 - left)));
}

#[test]
fn pbrts_grids_run_along_x_first_and_fade_to_their_sides() {
    // Between a side and the nearest centre, values fall to half: a quarter of a cell is lost in all.
    let size = r#""integer nx" 2 "integer ny" 2"#;
    let grey = format!(r#""string type" "uniformgrid" {size} "float density" [9 2 9 9] {INK}"#);
    assert_pbrt(&grey, 1.0, beer([0.3, 0.6, 0.9]));
    let colours = format!(
        r#""rgb sigma_a" [9 9 9  0.4 0.8 1.2  9 9 9  9 9 9] "rgb sigma_s" [{}]"#,
        "0 ".repeat(12)
    );
    assert_pbrt(
        &format!(r#""string type" "rgbgrid" {size} {colours}"#),
        1.0,
        beer([0.3, 0.6, 0.9]),
    );
}

#[test]
fn pbrts_cloud_is_solid_below_its_billows() {
    let medium = format!(r#""string type" "cloud" "float density" 0 {INK}"#);
    assert_pbrt(&medium, 1.0, beer([0.1, 0.2, 0.3]));
}

#[test]
fn pbrts_camera_is_in_the_medium_that_it_names() {
    let folder = Folder::new();
    let text = format!(
        r#"MakeNamedMedium "m" "string type" "homogeneous" {INK}
        MediumInterface "" "m"
        Camera "perspective"
        Film "rgb" "integer xresolution" 4 "integer yresolution" 4
        WorldBegin
        AreaLightSource "diffuse" "bool twosided" true
        MediumInterface "m"
        Material "diffuse" "rgb reflectance" [0 0 0]
        Shape "sphere" "float radius" 2"#
    );
    folder.write("a.pbrt", &text);
    assert_mean(&folder, "a.pbrt", beer([0.4, 0.8, 1.2]));
}

#[test]
fn an_expression_gives_a_box_its_density() {
    let folder = Folder::new();
    folder.write(
        "a.toml",
        "settings.resolution = [16, 16]
        camera = { position = [0.1, 0, 5], target = [0.1, 0, 0], fov = 0.01 }
        lights.sky.type = 'dome'
        media.ink = { density = '[1, 2, 3] * P[2] ^ 2', colour = 0 }
        objects.tank = { type = 'box', size = 2, medium = 'ink' }",
    );
    assert_mean(&folder, "a.toml", beer([1.0, 2.0, 3.0].map(|scale| scale * 2.0 / 3.0)));
}

#[test]
fn openpbr_glass_scatters_what_it_does_not_absorb() {
    let folder = Folder::new();
    let scene = |scatter: f32| {
        format!(
            "settings.resolution = [8, 8]
            camera = {{ position = [0, 0, 5], target = [0, 0, 0], fov = 0.01 }}
            lights.sky.type = 'dome'
            objects.ball = {{ type = 'sphere', material = 'murk' }}
            [materials.murk]
            type = 'open_pbr'
            specular_ior = 1.0001
            specular_roughness = 0
            transmission_weight = 1
            transmission_depth = 1
            transmission_color = {}
            transmission_scatter = {scatter}",
            (-1f32).exp()
        )
    };
    for (scatter, expected) in [(0.0, beer([1.0; 3])), (1.0, [1.0; 3])] {
        folder.write("a.toml", &scene(scatter));
        assert_mean(&folder, "a.toml", expected);
    }
}
