//! `--memory`, which only a process of its own can show.

use crate::Folder;

/// Two million displaced triangles, which take some 20 MB.
const SHOT: &str = r#"
[settings]
resolution = [96, 64]
spp = 2
max_depth = 2

[camera]
position = [0, 2, 2]
target = [0, 0, 0]

[lights.dome]
type = "dome"

[objects.ground]
type = "rect"
size = 2
material = "ground"

[materials.ground.displacement]
height = "0.2 * noise(P * 3)"
edge_length = 0.002
"#;

const RENDER: &str = "render shot.toml --threads 2 --set cache.folder=cache";

/// The least budget that a refusal names.
fn least(stderr: &str) -> &str {
    let named =
        stderr.split_once("the least that would do is ").unwrap_or_else(|| panic!("{stderr}"));
    named.1.split_whitespace().next().unwrap()
}

#[test]
fn a_budget_that_is_too_small_names_one_that_does_and_changes_no_pixel() {
    let folder = Folder::new();
    folder.write("shot.toml", SHOT);
    let refusal = folder.sheaf(&format!("{RENDER} --memory 1M"), 1).stderr;
    assert!(!folder.path("shot.exr").exists());

    folder.sheaf(&format!("{RENDER} --memory {} --stats least.json", least(&refusal)), 0);
    folder.sheaf(&format!("{RENDER} --stats ample.json"), 0);
    let [least, ample] = ["least.json", "ample.json"].map(|name| folder.json(name));
    assert_eq!(least["digest"], ample["digest"]);
    let paging = |key: &str| least["engine"]["paging"][key].as_f64().unwrap();
    assert!(
        paging("pages_reached") > 100.0 && paging("peak_resident") < 1.1 * paging("budget"),
        "{least}"
    );
    assert_eq!(ample["engine"]["paging"]["bytes_written"], 0);
}

#[test]
fn a_budget_needs_a_size() {
    Folder::new().refuses("render scene.pbrt --memory lots", 2, "such as 4G");
}

#[test]
fn the_least_budget_allows_for_domes_emitters_and_instances() {
    let folder = Folder::new();
    folder.sheaf("render scene.pbrt --res 1400x700 --spp 1 --set max_depth=0 -o sky.png", 0);
    let stones =
        (0..30_000).map(|at| format!("Identity Translate {at} 0 9 ObjectInstance \"stone\"\n"));
    let field = "WorldBegin ObjectBegin \"stone\" Shape \"sphere\" ObjectEnd\n".to_owned()
        + &stones.collect::<String>();
    let glowing = SHOT.replace("0.002", "0.008") + "[materials.ground]\nemission = 1";
    let dome =
        "[objects.ball]\ntype = 'sphere'\n[lights.sky]\ntype = 'dome'\nfile = 'sky.png'".to_owned();
    for (name, text) in [("field.pbrt", field), ("glowing.toml", glowing), ("dome.toml", dome)] {
        folder.write(name, &text);
        let render = |budget: &str| {
            let line = format!(
                "render {name} --res 8x8 --spp 1 --threads 2 --set cache.size=0 --stats s.json --memory {budget}"
            );
            folder.command(&line).output().unwrap()
        };
        let mut budget = "1M".to_owned();
        // How many triangles emit is known only once they have been diced.
        for _ in 0..if name == "glowing.toml" { 2 } else { 1 } {
            budget = least(&String::from_utf8(render(&budget).stderr).unwrap()).to_owned();
        }
        let output = render(&budget);
        assert!(output.status.success(), "{name}: {output:?}");
        let paging = &folder.json("s.json")["engine"]["paging"];
        assert!(
            paging["peak_resident"].as_f64().unwrap() < 1.1 * paging["budget"].as_f64().unwrap(),
            "{name}: {paging}"
        );
    }
}
