//! What `sheaf view` does without a browser, the shot files that it saves, and the manual. `tests/page` has the rest.

use std::fs;

use crate::Folder;

#[test]
fn what_cannot_be_viewed_is_named() {
    let folder = Folder::new();
    folder.write("other.json", r#"{"version": 1}"#);
    folder.write("torn.exr", "v/1");
    folder.refuses("view absent.toml --no-open", 1, "absent.toml");
    folder.refuses("view other.json --no-open", 1, "not Sheaf's statistics");
    folder.refuses("view torn.exr --no-open", 1, "torn.exr");
    folder.refuses("view scene.pbrt --html page.html", 1, "no statistics");
    folder.refuses("view scene.pbrt other.json --no-open", 2, "by themselves");
}

#[test]
fn a_mix_and_a_move_render_as_if_the_lights_had_been_written_so() {
    let folder = Folder::new();
    let shot = |light: &str, more: &str| {
        format!(
            "settings = {{ resolution = [16, 16], spp = 64, reference = true }}
            camera.position = [0, 3, 3]
            objects.floor = {{ type = 'rect', size = 4 }}
            
            lights.key = {{ {light} }}
            {more}"
        )
    };
    for kind in ["spot", "disk"] {
        let changes = "mix.key = 2\nmoves.key = { pivot = [1, 1, 0], rotate = [0, 0, 45], translate = [-2, 0, 0] }";
        folder.write("a.toml", &shot(&format!("type = '{kind}', position = [1, 1, 0]"), changes));
        folder.write(
            "b.toml",
            &shot(
                &format!(
                    "type = '{kind}', position = [-1, 1, 0], target = [0, 0, 0], intensity = 2"
                ),
                "",
            ),
        );
        folder.sheaf("render a.toml", 0);
        folder.sheaf("render b.toml", 0);
        let diff = folder.sheaf("diff a.exr b.exr", 0);
        let [ratio, error] =
            ["ratio A/B", "relative MSE"].map(|row| diff.row(row).parse::<f64>().unwrap());
        assert!((ratio - 1.0).abs() < 0.01 && error < 1e-3, "{kind}: {}", diff.stdout);
    }
    folder.refuses("render b.toml --set mix.kye=2", 2, "key");
    folder.refuses(
        "render b.toml --set categories.main=key --set mix.key=2",
        2,
        "no such category",
    );
    assert!(
        folder.sheaf("check b.toml --set moves.kye.rotate=[1,0,0]", 0).stderr.contains("no light")
    );
}

#[test]
fn completions_and_manual_pages_know_the_flags() {
    let folder = Folder::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(folder.sheaf(&format!("completions {shell}"), 0).stdout.contains("no-open"));
    }
    folder.sheaf("man .", 0);
    assert!(fs::read_to_string(folder.path("sheaf.1")).unwrap().contains("sheaf\\-render(1)"));
    assert!(fs::read_to_string(folder.path("sheaf-render.1")).unwrap().contains("\\-\\-spp"));
    folder.sheaf("man new/man1", 0);
    folder.refuses("man sheaf.1", 1, "sheaf.1");
}
