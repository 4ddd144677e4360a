//! Modifiers, linking, regions and the cucoloris.

use crate::Folder;
use crate::shot::{Layers, add, assert_alike, assert_near, render, scaled};

const LAYERS: &str = "categories.key = 'key'
outputs = { layers = ['categories', 'classes', 'position'], mattes = { floor = 'floor', left = 'left' } }\n";

/// The pixels of a `channel` that show nothing but a `matte`.
fn on(layers: &Layers, matte: &str, channel: &str) -> Vec<f32> {
    let pixels = layers[channel].iter().zip(&layers[&format!("{matte}.A")]);
    pixels.filter(|(_, share)| **share > 0.9999).map(|(pixel, _)| *pixel).collect()
}

fn total(pixels: &[f32]) -> f32 {
    pixels.iter().sum()
}

#[test]
fn a_modifier_of_a_half_halves_the_light_that_it_names_and_no_other() {
    // The lamp is so wide that both light samples and scattered rays find it.
    let [plain, dimmed] = [1.0, 0.5].map(|scale| {
        render(&format!(
            "{LAYERS}modifiers.note = {{ from = 'key', to = 'floor', scale = {scale} }}"
        ))
    });
    assert_alike(&on(&dimmed, "floor", "key.R"), &scaled(&on(&plain, "floor", "key.R"), 0.5), 1e-4);
    assert_alike(&on(&dimmed, "left", "key.R"), &on(&plain, "left", "key.R"), 1e-4);
    assert_alike(&dimmed["default.R"], &plain["default.R"], 1e-4);
}

#[test]
fn a_modifier_keeps_to_its_classes() {
    let [plain, dull] = [1.0, 0.5].map(|scale| {
        render(&format!("{LAYERS}modifiers.note = {{ to = 'left', scale = {scale}, classes = ['direct_specular'] }}"))
    });
    assert_near(dull.mean("direct_specular.G"), 0.5 * plain.mean("direct_specular.G"), 0.03);
    assert_near(dull.mean("direct_diffuse.R"), plain.mean("direct_diffuse.R"), 0.005);
}

#[test]
fn a_modifier_scales_what_one_object_reflects_onto_another() {
    let [plain, dimmed] = [1.0, 0.5].map(|scale| {
        let note = format!("modifiers.note = {{ from = 'floor', to = '!floor', scale = {scale} }}");
        render(&format!("{LAYERS}{note}\nsettings = {{ max_depth = 2, spp = 128 }}"))
    });
    let bounced = |layers| total(&on(layers, "left", "indirect_diffuse.R"));
    assert!(
        (0.5..0.62).contains(&(bounced(&dimmed) / bounced(&plain))),
        "the other ball adds a little"
    );
    assert_near(dimmed.mean("direct_diffuse.R"), plain.mean("direct_diffuse.R"), 0.005);
}

#[test]
fn an_exclusive_light_reaches_its_objects_alone() {
    let [plain, linked] = ["", "lights.key.exclusive = 'left'"]
        .map(|note| render(&format!("{LAYERS}{note}\nsettings.spp = 128")));
    assert_eq!(total(&on(&linked, "floor", "key.R")), 0.0);
    assert_near(total(&on(&linked, "left", "key.R")), total(&on(&plain, "left", "key.R")), 0.03);
    assert_near(linked.mean("default.R"), plain.mean("default.R"), 0.01);
}

#[test]
fn a_light_passes_what_casts_no_shadow_from_it() {
    let hidden = "overrides.left.visibility.camera = false\noverrides.right.visibility.camera = false\nsettings.spp = 128\n";
    let unshadowed = render(&format!(
        "categories.key = 'key'\noutputs.layers = ['categories']\n{hidden}lights.key.shadowless = ['left', 'right']"
    ));
    let [shadowed, bare] =
        [hidden, "objects.left.enabled = false\nobjects.right.enabled = false\nsettings.spp = 128"]
            .map(|text| {
                render(&format!("categories.key = 'key'\noutputs.layers = ['categories']\n{text}"))
            });
    assert!(shadowed.mean("key.R") < 0.97 * bare.mean("key.R"));
    assert_near(unshadowed.mean("key.R"), bare.mean("key.R"), 0.01);
    assert_near(unshadowed.mean("default.R"), shadowed.mean("default.R"), 0.01);
}

#[test]
fn usd_light_linking_makes_a_light_exclusive() {
    let folder = Folder::new();
    let stage = r#"#usda 1.0
def Sphere "a" { double3 xformOp:translate = (-2, 0, 0)
    uniform token[] xformOpOrder = ["xformOp:translate"] }
def Sphere "b" { double3 xformOp:translate = (2, 0, 0)
    uniform token[] xformOpOrder = ["xformOp:translate"] }
def DistantLight "sun" { float inputs:intensity = 1
    rel collection:lightLink:excludes = </b> }"#;
    folder.write("a.usda", stage);
    folder.write("a.toml", "include = ['a.usda']\ncamera.position = [0, 0, 9]\nsettings.max_depth = 1\noutputs.mattes = { a = '/a', b = '/b' }");
    folder.sheaf("render a.toml -o a.exr --res 32x16 --spp 4", 0);
    let layers = folder.layers("a.exr");
    assert!(total(&on(&layers, "a", "R")) > 0.0 && !on(&layers, "b", "R").is_empty());
    assert_eq!(total(&on(&layers, "b", "R")), 0.0);
}

#[test]
fn a_region_is_the_same_in_a_light_and_in_an_expression() {
    for shape in ["box", "sphere", "cylinder"] {
        let region = format!(
            "regions.pool = {{ type = '{shape}', size = [3, 1, 4], rotate = [0, 30, 0], translate = [0.3, 0.1, 0] }}
            objects = {{ left.enabled = false, right.enabled = false }}
            lights.fill.enabled = false
            lights.key.enabled = false
            settings.spp = 64
            [lights.sun]
            type = 'distant'
            intensity = 3.1415927\n"
        );
        let lit = render(&format!("{region}regions = 'pool'"));
        let painted = render(&format!(
            "{region}[overrides.floor]\nmaterial = 'paint'\n[materials.paint]\ncolour = '0.5 * region(\"pool\")'"
        ));
        assert!(
            lit["R"].contains(&0.0) && lit["R"].iter().any(|&pixel| (pixel - 0.5).abs() < 1e-3)
        );
        assert!(lit["R"].iter().zip(&painted["R"]).all(|(a, b)| (a - b).abs() < 2e-3), "{shape}");
    }
}

#[test]
fn a_cucoloris_lands_as_it_reads_from_its_frame() {
    let folder = Folder::with_shot(
        "objects = { left.enabled = false, right.enabled = false }
        lights.fill.enabled = false
        lights.key.enabled = false
        camera = { position = [0, 5, 0], target = [0, 0, 0], up = [0, 0, -1], orthographic = 4 }
        [lights.sun]
        type = 'distant'
        intensity = 3.1415927
        cucoloris = { file = 'leaves.exr', size = 4, up = [0, 0, -1], wrap = 'black' }",
    );
    exr::prelude::write_rgb_file(folder.path("leaves.exr"), 64, 64, |x, y| {
        (f32::from(x < 32), f32::from(y < 32), 0.25f32)
    })
    .unwrap();
    folder.sheaf("render shot.toml -o out.exr --res 8x8", 0);
    let layers = folder.layers("out.exr");
    for (pixel, expected) in [(9, [0.5, 0.5]), (14, [0.0, 0.5]), (49, [0.5, 0.0]), (54, [0.0, 0.0])]
    {
        let found = ["R", "G", "B"].map(|channel| layers[channel][pixel]);
        assert!(
            add(&found, &[-expected[0], -expected[1], -0.125])
                .iter()
                .all(|error| error.abs() < 1e-3),
            "{found:?} at {pixel}"
        );
    }
}

#[test]
fn what_names_nothing_is_reported_before_rendering() {
    let folder = Folder::with_shot("modifiers.note = { to = 'flor', scale = 2 }");
    let printed = folder.sheaf("check shot.toml", 0).stderr;
    assert!(printed.contains("matches \"flor\"") && printed.contains("floor"), "{printed}");
    Folder::with_shot("lights.key.regions = 'pool'").refuses(
        "check shot.toml",
        1,
        "no [regions.pool]",
    );
}

/// Two balls of one smoke under an unseen dome.
const PUFFS: &str = "settings = { max_depth = 64, spp = 64 }
    lights = { key.enabled = false, fill.visibility.camera = false }
    media.smoke = { density = 10, colour = 0.95 }
    objects.floor.enabled = false
    objects.left.enabled = false
    objects.right.enabled = false
    objects.west = { type = 'sphere', translate = [-0.7, 0.5, 0], medium = 'smoke' }
    objects.east = { type = 'sphere', translate = [0.7, 0.5, 0], medium = 'smoke' }\n";

/// The sums of the left and the right half of a `channel`.
fn halves(channel: &[f32]) -> [f32; 2] {
    [0, 1].map(|side| channel.chunks(12).skip(side).step_by(2).flatten().sum())
}

#[test]
fn a_modifier_applies_once_to_a_medium_and_only_in_the_object_that_it_names() {
    let [plain, dimmed] = [1.0, 0.5].map(|scale| {
        halves(&render(&format!("{PUFFS}modifiers.note = {{ to = 'west', scale = {scale} }}"))["R"])
    });
    assert_near(dimmed[0], 0.5 * plain[0], 0.01);
    assert_near(dimmed[1], plain[1], 0.03);
}

#[test]
fn a_medium_is_in_its_matte_whether_it_scatters_or_absorbs() {
    for colour in [0.0, 0.5] {
        let layers = render(&format!(
            "{}outputs.mattes.west = 'west'",
            PUFFS.replace("0.95", &colour.to_string())
        ));
        let [matte, alpha] = ["west.A", "A"].map(|channel| halves(&layers[channel]));
        assert_near(matte[0], alpha[0], 0.02);
        assert!(matte[1] == 0.0 && alpha[1] > 0.0);
    }
}

#[test]
fn a_medium_may_cast_no_shadow() {
    let floor = |text: &str| {
        render(&format!(
            "objects.left.enabled = false\nobjects.right.enabled = false\nlights.fill.enabled = false\n{text}"
        ))
        .mean("R")
    };
    let cloud = "media.soot = { density = 4, colour = 0 }\nobjects.cloud = { type = 'sphere', translate = [-1.3, 2.6, 0.7], medium = 'soot' }\n";
    assert!(floor(cloud) < 0.9 * floor(""));
    assert_near(floor(&format!("{cloud}lights.key.shadowless = 'cloud'")), floor(""), 0.01);
}

/// A floor, or fog within the glass, that the sun reaches through a pane.
#[test]
fn controls_hold_at_the_lit_point_whichever_way_finds_light_through_glass() {
    let over = "objects.pane = { type = 'box', size = [8, 0.1, 8], translate = [0, 2, 0], material = 'glass' }";
    let within = "media.murk.density = 0.5\nobjects.floor.enabled = false
        objects.pane = { type = 'box', size = [8, 8, 8], translate = [0, -2, 0], material = 'glass', medium = 'murk' }";
    for (is_reference, caustics, pane) in
        [(false, false, over), (false, true, over), (true, false, over), (true, false, within)]
    {
        let mean = |(regions, scale): (&str, f32)| {
            let text = format!(
                "settings = {{ reference = {is_reference}, max_depth = 3, spp = 64 }}
                camera = {{ position = [0, 0.5, 0], target = [0, 0, 0], up = [0, 0, -1] }}
                objects.left.enabled = false
                objects.right.enabled = false
                {pane}
                materials.glass = {{ type = 'glass', caustics = {caustics} }}
                regions.low = {{ type = 'box', size = [99, 20, 99], translate = [0, -8.01, 0], softness = 0.001, inside = 0.5 }}
                lights.key.enabled = false
                lights.fill.enabled = false
                lights.sun = {{ type = 'distant', direction = [0, -1, 0], angle = 10, regions = [{regions}] }}
                modifiers.note = {{ from = 'sun', scale = {scale} }}"
            );
            render(&text).mean("R")
        };
        assert_near(mean(("'low'", 0.5)), 0.25 * mean(("", 1.0)), 0.08);
    }
}

#[test]
fn a_lights_name_is_no_pattern() {
    let lights = "lights.'key/fill' = { type = 'point', position = [0, 4, 0], intensity = 9 }\ncategories.own = 'key/fill'\noutputs.layers = ['categories']\nsettings.spp = 128\n";
    let [plain, linked] = ["", "lights.key.exclusive = 'left'"]
        .map(|note| render(&format!("{lights}{note}")).mean("own.R"));
    assert_near(linked, plain, 0.02);
}
