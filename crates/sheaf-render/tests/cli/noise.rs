//! Adaptive sampling, masks and features.

use crate::Folder;
use crate::shot::{Layers, add, assert_alike, assert_near, render};

/// The set with all that is on by default.
pub const USUAL: &str = "settings = { reference = false, max_depth = 3, resolution = [48, 32] }\n";

/// The relative mean squared error of some `pixels`.
pub fn error(pixels: &[f32], reference: &[f32]) -> f32 {
    pixels
        .iter()
        .zip(reference)
        .map(|(own, truth)| (own - truth).powi(2) / (truth * truth + 0.01))
        .sum::<f32>()
        / pixels.len() as f32
}

fn with(text: &str, flags: &str) -> (Layers, serde_json::Value) {
    let folder = Folder::with_shot(&format!("{USUAL}{text}"));
    folder.sheaf(&format!("render shot.toml -o out.exr --stats out.json {flags}"), 0);
    (folder.layers("out.exr"), folder.json("out.json"))
}

#[test]
fn the_budget_goes_where_the_noise_is_and_the_error_is_as_estimated() {
    let (sky, flags) = ("objects.floor.size = 2.5\n", "--no-denoise --outputs samples,error");
    let (truth, _) = with(sky, "--no-denoise --spp 1024 --seed 9");
    let (adaptive, statistics) = with(sky, &format!("{flags} --spp 64"));
    let (even, _) = with(sky, &format!("{flags} --spp 64 --set sampling.adaptive=false"));
    assert!(even["samples.Y"].iter().all(|&count| count == 64.0));
    assert!(
        (58.0..=64.0).contains(&adaptive.mean("samples.Y")) && adaptive["samples.Y"][0] == 16.0
    );
    assert_near(statistics["mean_spp"].as_f64().unwrap() as f32, adaptive.mean("samples.Y"), 1e-5);
    assert!(error(&adaptive["G"], &truth["G"]) < 0.6 * error(&even["G"], &truth["G"]));
    assert_near(adaptive.mean("G"), truth.mean("G"), 0.003);

    let mse = |name: &str| {
        adaptive[name].iter().zip(&truth[name]).map(|(a, b)| (a - b).powi(2)).sum::<f32>()
            / (48.0 * 32.0)
    };
    assert_near(adaptive.mean("error.G"), mse("G"), 0.4);
    assert_near(
        statistics["estimated_mse"].as_f64().unwrap() as f32,
        (mse("R") + mse("G") + mse("B")) / 3.0,
        0.4,
    );
    assert!(
        with(sky, "--reference --spp 40 --outputs samples").0["samples.Y"]
            .iter()
            .all(|&count| count == 40.0)
    );
}

#[test]
fn no_schedule_changes_a_denoised_pixel() {
    let [one, other] = ["--threads 1", "--threads 3 --batch 100 --set debug.simd=portable"]
        .map(|flags| with("", &format!("--spp 48 --outputs features,classes {flags}")).0);
    assert!(one.channels == other.channels);
}

#[test]
fn a_noise_level_ends_the_render() {
    let [rough, fine] = [0.04, 0.02].map(|level| {
        let (_, statistics) = with(&format!("sampling.noise = {level}"), "--spp 4096 --no-denoise");
        assert!(statistics["mean_relative_variance"].as_f64().unwrap().sqrt() <= level);
        statistics["spp_done"].as_u64().unwrap()
    });
    assert!(rough < fine && fine < 512, "{rough} and {fine}");
}

#[test]
fn holdouts_give_up_their_samples_but_keep_their_dust_and_their_alpha() {
    let specks = (0..8).map(|at| {
        format!(
            "objects.speck{at} = {{ type = 'sphere', radius = 0.012, translate = [{}, 1.3, 0] }}\n",
            at as f32 * 0.37 - 1.3
        )
    });
    let folder = Folder::with_shot(&format!("{USUAL}{}passes = {{ dust = {{ only = 'speck*' }}, rest = {{ holdout = 'speck*', spp = 24 }} }}", String::from_iter(specks)).replace("max_depth = 3,", "max_depth = 3, spp = 256,"));
    folder.sheaf("render shot.toml -o out.exr --no-denoise --outputs samples", 0);
    folder.sheaf(
        "render shot.toml -o even.exr --no-denoise --pass dust --set sampling.adaptive=false",
        0,
    );
    let [dust, rest, even] =
        ["out.dust.exr", "out.rest.exr", "even.dust.exr"].map(|name| folder.layers(name));
    assert!(dust.mean("samples.Y") < 64.0 && even["A"].iter().all(|&alpha| alpha < 0.1));
    assert!(even["A"].iter().filter(|&&alpha| alpha > 0.0).count() >= 8);
    assert_alike(&dust["A"], &even["A"], 1e-5);
    assert_alike(&dust["G"], &even["G"], 1e-5);
    // The floor reaches the horizon, which is in view.
    assert!(add(&dust["A"], &rest["A"])[48 * 4..].iter().all(|alpha| (alpha - 1.0).abs() < 1e-6));
}

#[test]
fn a_matte_pass_spends_its_samples_on_the_edges_of_the_matte() {
    let folder = Folder::with_shot(&format!(
        "{USUAL}passes.matte = {{ only = 'left', max_depth = 0, spp = 64 }}"
    ));
    folder.sheaf("render shot.toml -o out.exr --outputs samples", 0);
    let matte = folder.layers("out.matte.exr");
    let mean = |alphas: std::ops::Range<f32>| {
        let counts: Vec<_> = matte["samples.Y"]
            .iter()
            .zip(&matte["A"])
            .filter(|(_, alpha)| alphas.contains(alpha))
            .map(|(count, _)| count)
            .collect();
        counts.iter().copied().sum::<f32>() / counts.len() as f32
    };
    assert!(mean(0.4..0.9) > 1.5 * mean(1.0..2.0), "{} and {}", mean(0.4..0.9), mean(1.0..2.0));
}

#[test]
fn a_mask_chooses_the_pixels() {
    let folder = Folder::with_shot("sampling.mask = 'strip.exr'");
    let is_in = |at: usize| (5..9).contains(&(at % 24)) || at == 100;
    exr::prelude::write_rgb_file(folder.path("strip.exr"), 24, 16, |x, y| {
        (0f32, f32::from(is_in(y * 24 + x)), 0f32)
    })
    .unwrap();
    folder.sheaf("render shot.toml -o out.exr", 0);
    let (strip, whole) = (folder.layers("out.exr"), render(""));
    for channel in ["R", "A"] {
        assert!(
            (0..24 * 16)
                .all(|at| strip[channel][at] == if is_in(at) { whole[channel][at] } else { 0.0 })
        );
    }
    folder.sheaf("render shot.toml -o out.exr --set reference=false --spp 64", 0);
    assert!(
        folder.layers("out.exr")["R"].iter().enumerate().all(|(at, &red)| (red > 0.0) == is_in(at))
    );
    folder.refuses(
        "render shot.toml -o out.exr --res 12x8",
        1,
        "the mask is 24x16, and the frame is 12x8",
    );
}

/// The features of the middle of a view straight down, from a height of 5, on some `objects`.
fn middle(objects: &str) -> impl Fn(&str) -> f32 + use<> {
    let layers = render(&format!(
        "settings = {{ max_depth = 8, spp = 256, resolution = [5, 5] }}
        camera = {{ position = [0, 5, 0], target = [0, 0, 0], up = [0, 0, -1], orthographic = 0.1 }}
        lights.key.enabled = false
        outputs.layers = ['features']
        materials.paint.colour = [0.6, 0.4, 0.2]
        objects.left.enabled = false
        objects.right.enabled = false
        objects.floor.material = 'paint'
        {objects}"
    ));
    assert_alike(
        &add(&layers["feature_diffuse.G"], &layers["feature_specular.G"]),
        &layers["G"],
        1e-5,
    );
    move |name| layers.mean(&format!("feature_{name}"))
}

#[test]
fn features_are_those_of_what_is_seen_beyond_glass_and_mirrors() {
    let floor = middle("");
    for (name, expected) in [
        ("albedo.R", 0.6),
        ("albedo.B", 0.2),
        ("normal.Y", 1.0),
        ("depth.Z", 5.0),
        ("diffuse.G", 0.4 * 0.3),
    ] {
        assert_near(floor(name), expected, 0.01);
    }
    assert!(
        floor("specular.G").abs() + floor("albedo_variance.R") < 1e-6
            && floor("diffuse_variance.G") > 0.0
    );

    let pane = middle(
        "materials.glass.type = 'glass'\nobjects.pane = { type = 'box', size = [1, 0.1, 1], translate = [0, 2, 0], material = 'glass' }",
    );
    assert_near(pane("albedo.R"), 0.6 * 0.96 / 1.04, 0.02);
    assert_near(pane("specular.G"), 0.3 * 0.08 / 1.04, 0.1);

    let mirror = middle(
        "materials.mirror = { type = 'metal', colour = 1, roughness = 0 }
        objects.mirror = { type = 'rect', rotate = [0, 0, -45], translate = [0, 2, 0], material = 'mirror' }
        objects.wall = { type = 'rect', rotate = [0, 0, 90], translate = [4, 2, 0], material = 'paint' }",
    );
    for (found, expected) in
        [(mirror("albedo.G"), 0.4), (-mirror("normal.X"), 1.0), (mirror("depth.Z"), 7.0)]
    {
        assert_near(found, expected, 0.02);
    }
}

#[test]
fn hair_gives_its_tangent_and_a_volume_its_gradient() {
    let folder = Folder::new();
    folder.write(
        "hair.usda",
        r#"#usda 1.0
        (metersPerUnit = 1)
        def BasisCurves "hair" {
            uniform token type = "linear"
            int[] curveVertexCounts = [2]
            point3f[] points = [(-3, 1, 0), (3, 1, 0)]
            float[] widths = [0.5] (interpolation = "constant")
        }"#,
    );
    let hair = middle(&format!(
        "objects.hair = {{ file = {:?}, material = 'fur' }}\nmaterials.fur.type = 'hair'",
        folder.path("hair.usda")
    ));
    assert_near(hair("normal.X").abs(), 1.0, 1e-3);

    let fog = middle(
        "media.fog = { density = '30 + 400 * P[0]', colour = 0.7 }\nobjects.fog = { type = 'box', translate = [0, 2, 0], medium = 'fog' }",
    );
    assert!(fog("normal.X") < -0.1 && fog("normal.Z").abs() < 0.01, "{}", fog("normal.X"));
    assert_near(fog("albedo.G"), 0.7, 0.03);
}
