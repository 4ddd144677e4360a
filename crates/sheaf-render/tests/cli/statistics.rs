//! The statistics' tables, and logs for machines.

use serde_json::Value;

use crate::Folder;

/// The right ball's colour takes dozens of noises, the rock has a hundred thousand triangles, and no ray reaches the cellar.
const PLANTED: &str = r#"
settings = { resolution = [96, 64], max_depth = 2 }
materials.slow.colour = "a = fbm(P * 5, 8) + fbm(P * 7, 8) + fbm(P * 9, 8) + fbm(P * 11, 8); a + fbm(P + a, 8) + fbm(P - a, 8) + fbm(P * a, 8)"
materials.rough.displacement = { height = "0.05 * noise(P * 9)", edge_length = 0.004 }
materials.print.colour.file = "print.png"
objects.right.material = "slow"
objects.rock = { type = "rect", size = 0.8, translate = [0, 0.1, 1.2], material = "rough" }
objects.poster = { type = "rect", size = 0.5, translate = [1.4, 0.1, 1], material = "print" }
objects.cellar = { type = "box", translate = [0, -5, 0] }
objects.speck = { type = "sphere", radius = 0.02, translate = [-1.5, 0.6, 0] }
objects.flag = { type = "rect", size = 0.3, translate = [-1.7, 3, 1], visibility.indirect = false }
"#;

fn planted(flags: &str) -> (Folder, Value) {
    let folder = Folder::with_shot(PLANTED);
    folder.sheaf("render scene.pbrt -o print.png", 0);
    folder.sheaf(&format!("render shot.toml -o a.exr --stats s.json {flags}"), 0);
    let statistics = folder.json("s.json");
    (folder, statistics)
}

fn row<'a>(table: &'a Value, name: &str) -> &'a Value {
    table
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["name"].as_str().unwrap().ends_with(name))
        .unwrap_or_else(|| panic!("no {name} in {table:#}"))
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_tables_point_to_a_slow_shader_a_heavy_mesh_and_a_hidden_object() {
    let (folder, found) = planted("--spp 64 --threads 1");
    assert_eq!(found["materials"][0]["name"], "slow", "{:#}", found["materials"]);
    assert_eq!(found["objects"][0]["name"], "rock");
    assert!(
        number(&found["objects"][0]["bytes"]) > 1e5
            && number(&found["objects"][0]["building_seconds"]) > 0.0
    );
    assert_eq!(
        Vec::from_iter(found["culling"].as_array().unwrap().iter().map(|row| &row["name"])),
        ["cellar"]
    );
    let print = row(&found["textures"], "print.png");
    assert!(
        ["bytes", "resident_bytes", "hits"].iter().all(|key| number(&print[key]) > 0.0),
        "{print}"
    );
    assert!(found["nodes"].as_array().unwrap().is_empty());

    let header: Value =
        serde_json::from_str(&folder.layers("a.exr").notes["sheaf/statistics"]).unwrap();
    assert_eq!(
        [&header["digest"], &header["objects"][0]["name"]],
        [&found["digest"], &found["objects"][0]["name"]]
    );
}

#[test]
fn a_resumed_render_has_not_seen_enough_to_suggest_culling() {
    let (folder, _) = planted("--spp 16");
    folder.sheaf("render shot.toml -o a.exr --spp 17 --resume --stats s.json", 0);
    assert_eq!(folder.json("s.json")["culling"], serde_json::json!([]));
}

#[test]
fn a_profile_names_the_node() {
    let (_, found) = planted("--set diagnostics.profile=true --threads 1");
    let top = &found["nodes"][0];
    assert!(
        top["material"] == "slow" && top["node"].as_str().unwrap().contains("noise"),
        "{:#}",
        found["nodes"]
    );
    assert!(number(&row(&found["textures"], "print.png")["seconds"]) > 0.0);
    assert_eq!(found["digest"], planted("--set debug.statistics=false").1["digest"]);
}

#[test]
fn a_short_render_counts_every_ray() {
    let folder = Folder::with_shot(
        "camera.target = [0, -1, 2]\nobjects.left.enabled = false\nobjects.right.enabled = false",
    );
    folder.sheaf("render shot.toml -o a.exr --stats s.json --spp 8", 0);
    let (found, samples) = (folder.json("s.json"), 24 * 16 * 8);
    assert_eq!(
        [&found["rays"]["camera"], &row(&found["objects"], "floor")["camera_hits"]],
        [samples; 2]
    );
    // Only the lamp can be in the way of a light sample.
    let lights @ [key, fill] = ["key", "fill"].map(|name| row(&found["lights"], name));
    assert!(key["samples"] == key["hits"] && number(&key["hits"]) > 0.0, "{key}");
    assert_eq!(
        number(&fill["samples"]) - number(&fill["hits"]),
        number(&row(&found["objects"], "key")["shadow_hits"])
    );
    assert_eq!(
        lights.iter().map(|light| number(&light["samples"])).sum::<f64>(),
        number(&found["rays"]["shadow"])
    );
    assert!(
        ["batch_fill", "simd_use"].iter().all(|key| (0.1..=1.0).contains(&number(&found[key])))
    );
    let stages: f64 = found["stages"].as_object().unwrap().values().map(number).sum();
    assert!(
        number(&found["stages"]["shading"]) > 0.0
            && stages <= number(&found["wall_seconds"]["render"])
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_memory_adds_up_to_the_resident_set() {
    let (folder, plain) = planted("--res 640x360 --spp 1 --outputs classes --threads 2");
    folder.sheaf("render shot.toml --res 640x360 --spp 1 --threads 2 --set passes.plate.shadow_catcher=floor --stats s.json", 0);
    for found in [plain, folder.json("s.plate.json")] {
        let memory = &found["memory"];
        assert!(
            (number(&memory["total"]) / number(&memory["resident"]) - 1.0).abs() < 0.15,
            "{memory:#}"
        );
    }
}

#[test]
fn progress_rises_to_a_hundred_over_all_passes_and_frames() {
    let folder = Folder::with_shot("passes = { a = {}, b = {} }");
    let printed = folder.sheaf("render shot.toml --frames 1-2 --spp 64 --log alfred", 0);
    let percent =
        |line: &str| line.strip_prefix("ALF_PROGRESS ")?.strip_suffix('%')?.parse::<u32>().ok();
    let all = Vec::from_iter(printed.stdout.lines().map(|line| percent(line).unwrap()));
    assert!(
        all.len() > 8 && all.is_sorted() && [all[0], all[all.len() - 1]] == [0, 100],
        "{all:?}"
    );
    assert!(!printed.stderr.contains(['\r', '\x1b']));
}

#[test]
fn events_tell_of_warnings_and_errors() {
    let folder = Folder::with_shot("materials.'\"idle\"'.colour = 1");
    let printed = folder.sheaf("render shot.toml --log json", 0);
    assert!(printed.events("warning")[0]["message"].as_str().unwrap().contains("idle"));
    assert_eq!(
        ["started", "iteration", "checkpoint", "finished"].map(|name| printed.events(name).len()),
        [1; 4]
    );
    assert!(
        folder.sheaf("render absent.toml --log json", 1).events("error")[0]["message"]
            .as_str()
            .unwrap()
            .contains("absent.toml")
    );
}
