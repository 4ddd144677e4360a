//! Passes, holdouts and shadow catchers.

use crate::Folder;
use crate::shot::{add, assert_alike, assert_near, render};

#[test]
fn complementary_holdouts_add_up_to_the_frame() {
    let settings = "settings.max_depth = 4\ndebug.cache_points = true\n";
    let folder = Folder::with_shot(&format!(
        "{settings}passes = {{ hero.only = 'left', rest.holdout = 'left' }}"
    ));
    folder.sheaf("render shot.toml -o out.exr", 0);
    let ([hero, rest], whole) =
        (["hero", "rest"].map(|pass| folder.layers(&format!("out.{pass}.exr"))), render(settings));
    assert!((0.02..0.2).contains(&hero.mean("A")));
    assert_alike(&add(&hero["R"], &rest["R"]), &whole["R"], 1e-4);
    assert_alike(&add(&hero["A"], &rest["A"]), &whole["A"], 1e-5);
}

#[test]
fn a_pass_has_its_own_objects_lights_and_settings() {
    let folder = Folder::with_shot(
        "passes.bare = { exclude = 'left', lights = 'key', resolution = [12, 8], spp = 256, max_depth = 3 }
        passes.spare.enabled = false",
    );
    folder.sheaf("render shot.toml -o <pass>_a.exr", 0);
    let expected = render(
        "objects.left.enabled = false\nlights.fill.enabled = false\nsettings = { resolution = [12, 8], spp = 256, max_depth = 3 }",
    );
    assert_eq!(folder.layers("bare_a.exr")["R"].len(), 96);
    assert_near(folder.layers("bare_a.exr").mean("R"), expected.mean("R"), 0.01);
    assert!(!folder.path("spare_a.exr").exists());
    folder.sheaf("render shot.toml --pass spare -o <pass>_a.exr", 0);
    assert!(folder.path("spare_a.exr").exists());
    folder.refuses("render shot.toml --pass bear -o a.exr", 2, "no [passes.bear]");
}

#[test]
fn a_plate_times_its_shadows_is_the_floor_of_the_frame() {
    let settings = "settings = { spp = 128, max_depth = 3 }\noverrides.left.visibility.camera = false\noverrides.right.visibility.camera = false\n";
    let folder = Folder::with_shot(&format!("{settings}passes.shadows.shadow_catcher = 'floor'"));
    folder.sheaf("render shot.toml -o out.exr", 0);
    let shadows = folder.layers("out.shadows.exr");
    let plate = render(
        "settings = { spp = 128, max_depth = 3 }\nobjects = { left.enabled = false, right.enabled = false }",
    );
    let product =
        shadows["G"].iter().zip(&plate["G"]).map(|(a, b)| a * b).sum::<f32>() / (24.0 * 16.0);
    assert_near(product, render(settings).mean("G"), 0.01);
    assert!(shadows["G"].iter().any(|&share| share < 0.4) && (shadows["G"][0] - 1.0).abs() < 0.05);
}
