//! Layers of light, mattes and data.

use sheaf_scene::PathClass;

use crate::Folder;
use crate::shot::{assert_alike, assert_near, render};

/// Hair, fog, skin and a ball of glass that casts photons.
pub const EVERYTHING: &str = r#"
settings = { max_depth = 6, reference = false }
categories.key = "key"
outputs.layers = ["classes", "categories", "category_classes"]
materials.skin = { type = "open_pbr", subsurface_weight = 1, subsurface_radius = 0.1 }
materials.glass = { type = "glass", caustics = true }
materials.fur = { type = "hair", melanin = 0.2 }
media.fog = { density = 1 }
objects.left.material = "skin"
objects.right.material = "glass"
objects.lock = { type = "cylinder", radius = 0.2, translate = [0, 0.5, 1], material = "fur" }
objects.puff = { type = "sphere", translate = [-1.5, 0.6, 0], medium = "fog" }
"#;

#[test]
fn classes_categories_and_their_product_each_add_up_to_the_picture() {
    let layers = render(&format!(
        "lights.fill.visibility.camera = true\nobjects.floor.size = 5\n{EVERYTHING}"
    ));
    let (classes, categories) =
        (PathClass::NAMES.map(String::from), ["key", "default"].map(String::from));
    let product: Vec<_> = categories
        .iter()
        .flat_map(|own| classes.iter().map(move |class| format!("{own}_{class}")))
        .collect();
    for names in [&classes[..], &categories, &product] {
        for channel in ["R", "G", "B"] {
            assert_alike(
                &layers.sum(names.iter().map(|name| format!("{name}.{channel}"))),
                &layers[channel],
                1e-5,
            );
        }
    }
    for class in classes {
        assert!(layers.mean(&format!("{class}.R")) > 0.0, "{class}");
    }
}

#[test]
fn a_category_is_its_light_alone_and_a_class_is_its_paths_alone() {
    let settings = "settings = { spp = 128, max_depth = 4 }\n";
    let all = render(&format!(
        "{settings}categories.key = 'key'\noutputs.layers = ['categories', 'classes']"
    ));
    assert_near(
        all.mean("key.R"),
        render(&format!("{settings}lights.fill.enabled = false")).mean("R"),
        0.01,
    );
    for class in ["direct_diffuse", "indirect_diffuse", "direct_specular"] {
        assert_near(
            all.mean(&format!("{class}.R")),
            render(&format!("{settings}debug.class = '{class}'")).mean("R"),
            0.05,
        );
    }
}

#[test]
fn outputs_leave_the_picture_alone_and_threads_leave_them_alone() {
    let asked = "outputs.layers = ['category_classes', 'depth', 'normal', 'cryptomatte', 'deep']";
    let [one, three] = [1, 3].map(|threads| {
        render(&format!("{asked}\nsettings = {{ threads = {threads}, max_depth = 4 }}"))
    });
    assert!(one.channels == three.channels && one.channels.len() > 60);
    assert_alike(&one["R"], &render("settings.max_depth = 4")["R"], 1e-5);
}

#[test]
fn data_layers_are_those_of_the_surface() {
    let layers = render(
        "camera = { position = [0, 5, 0], target = [0, 0, 0], up = [0, 0, -1], orthographic = 4 }
        objects = { left.enabled = false, right.enabled = false }
        lights.key.enabled = false
        outputs = { layers = ['depth', 'position', 'normal', 'uv'], values = { twice = '2 * P[0]', less = -3 }, multipart = false }",
    );
    for pixel in 0..24 * 16 {
        let x = (pixel % 24) as f32 / 4.0 - 2.875;
        for (channel, expected, tolerance) in [
            ("depth.Z", 5.0, 1e-3),
            ("position.X", x, 0.126),
            ("normal.Y", 1.0, 1e-4),
            ("uv.U", 0.5 + x / 40.0, 1e-3),
            ("twice.R", 2.0 * x, 0.02),
            ("less.G", -3.0, 1e-5),
        ] {
            assert!(
                (layers[channel][pixel] - expected).abs() < tolerance,
                "{channel}: {} at {pixel}",
                layers[channel][pixel]
            );
        }
    }
}

#[test]
fn flat_deep_and_crypto_mattes_agree_through_a_lens_whatever_the_name() {
    let name = "a \"boule\" 玉";
    let folder = Folder::with_shot(&format!(
        "camera = {{ lens_radius = 0.3, focus_distance = 3 }}
        objects.Hero = {{ type = 'box', translate = [0, 0.5, -1] }}
        objects.'{name}' = {{ type = 'sphere', radius = 0.3, translate = [0, 0.5, 1] }}
        outputs = {{ layers = ['cryptomatte', 'deep_mattes'], mattes = {{ ball = '{name}' }} }}"
    ));
    folder.sheaf("render shot.toml -o out.exr", 0);
    let layers = folder.layers("out.exr");
    let key = layers.notes.iter().find(|(_, text)| *text == "CryptoObject").unwrap().0;
    let manifest: serde_json::Value =
        serde_json::from_str(&layers.notes[&key.replace("/name", "/manifest")]).unwrap();
    // This is what Cycles writes for that name.
    assert_eq!(manifest["Hero"], "d3fcd9ab");
    let id = u32::from_str_radix(manifest[name].as_str().unwrap(), 16).unwrap();
    let decoded = |pixel: usize| {
        let ranks = (0..3).flat_map(|layer| {
            ["rg", "ba"].map(|pair| {
                [&pair[..1], &pair[1..]]
                    .map(|it| layers[&format!("CryptoObject{layer:02}.{it}")][pixel])
            })
        });
        ranks.filter(|rank| rank[0].to_bits() == id).map(|rank| rank[1]).sum::<f32>()
    };
    assert_alike(&Vec::from_iter((0..24 * 16).map(decoded)), &layers["ball.A"], 1e-5);
    assert!(layers["ball.A"].iter().filter(|share| (0.1..0.9).contains(*share)).count() > 10);

    folder.sheaf("matte out.mattes.exr --mesh *boule* -o ball.exr", 0);
    assert_alike(&folder.layers("ball.exr")["A"], &layers["ball.A"], 1e-5);
    folder.refuses("matte out.mattes.exr --mesh Here -o ball.exr", 1, "Hero");
    folder.refuses("matte out.exr", 1, "not a deep matte");
}

#[test]
fn overscan_surrounds_the_same_frame() {
    let [plain, wide] = [0, 3].map(|margin| render(&format!("outputs = {{ layers = ['uv'], overscan = {margin} }}\ncamera.position = [0, 3, 1]\nobjects = {{ left.enabled = false, right.enabled = false }}")));
    let inner: Vec<_> =
        wide["uv.U"].chunks(30).skip(3).take(16).flat_map(|row| row[3..27].to_vec()).collect();
    assert_alike(&inner, &plain["uv.U"], 2e-3);
}

#[test]
fn outputs_that_clash_are_refused() {
    for (text, cause) in [
        ("categories = { warm = 'key', all = '*' }", "is in two categories"),
        ("categories.warm = 'key'\noutputs.mattes.warm = 'left'", "two outputs are named \"warm\""),
        ("outputs.values.depth = 'P'", "two outputs are named \"depth\""),
        (
            "outputs = { layers = ['depth'], compression = 'b44', multipart = false }",
            "layers of data",
        ),
    ] {
        Folder::with_shot(text).refuses("check shot.toml", 1, cause);
    }
}
