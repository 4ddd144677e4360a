//! Frames in parts, and the scripts of `sheaf submit`. `.ci/farm` runs those through Slurm and Open Job Description.

use std::fs;

use crate::Folder;
use crate::layers::EVERYTHING;
use crate::shot::{assert_alike, assert_near};

const PARTS: &str = "a.exr.1of3.part a.exr.2of3.part a.exr.3of3.part";

fn render_parts(folder: &Folder, flags: &str) {
    (1..=3).for_each(|part| {
        drop(folder.sheaf(
            &format!("render shot.toml -o a.exr --part {part}/3 --threads {part} {flags}"),
            0,
        ))
    });
}

#[test]
fn the_parts_of_a_reference_merge_to_one_machines_pixels() {
    let folder =
        Folder::with_shot(&format!("{EVERYTHING}debug.cache_points = true\npasses.own.spp = 70"));
    let flags = "--reference --res 40x20 --frames 3 --outputs classes,cryptomatte,depth --set filter.type=mitchell";
    folder.sheaf(&format!("render shot.toml -o whole.exr --stats whole.json {flags}"), 0);
    render_parts(&folder, flags);
    assert_eq!(
        folder.json("whole.own.json")["digest"],
        folder.digest(&format!("merge {} -o a.exr", PARTS.replace(".exr", ".own.exr")))
    );
    assert!(folder.layers("a.exr").channels == folder.layers("whole.own.exr").channels);
}

#[test]
fn other_parts_each_cover_the_frame_with_noise_of_their_own() {
    let folder = Folder::with_shot(
        "settings = { reference = false, resolution = [48, 32] }\nsampling.adaptive = false",
    );
    folder.sheaf("render shot.toml -o truth.exr --spp 2048 --seed 9", 0);
    folder.sheaf("render shot.toml -o third.exr --spp 16", 0);
    render_parts(&folder, "--spp 48 --outputs samples,classes");
    folder.sheaf(&format!("merge {PARTS} -o a.exr --stats s.json"), 0);
    let [truth, third, merged] =
        ["truth.exr", "third.exr", "a.exr"].map(|name| folder.layers(name));
    assert!(
        merged["samples.Y"].iter().all(|&samples| samples == 48.0)
            && folder.json("s.json")["spp_done"] == 48
    );
    assert_near(merged.mean("R"), truth.mean("R"), 0.01);
    let error = |pixels| crate::noise::error(pixels, &truth["noisy.R"]);
    assert!(
        error(&merged["noisy.R"]) < 0.45 * error(&third["noisy.R"])
            && error(&merged["R"]) < error(&merged["noisy.R"])
    );
    assert_alike(
        &merged.sum(sheaf_scene::PathClass::NAMES.map(|class| format!("{class}.R"))),
        &merged["R"],
        1e-4,
    );
}

#[test]
fn parts_that_are_missing_repeated_or_foreign_are_refused() {
    let folder = Folder::with_shot("");
    render_parts(&folder, "");
    for (name, flags) in [
        ("seed", "--part 3/3 --seed 1"),
        ("spp", "--part 3/3 --spp 32"),
        ("count", "--part 3/4"),
        ("whole", ""),
    ] {
        folder.sheaf(&format!("render shot.toml -o {name}.exr {flags}"), 0);
    }
    let bytes = fs::read(folder.path("a.exr.3of3.part")).unwrap();
    fs::write(folder.path("cut.part"), &bytes[..bytes.len() - 9]).unwrap();
    fs::write(folder.path("unsigned.part"), [&bytes[..8], &[0; 32], &bytes[40..]].concat())
        .unwrap();
    for (last, cause) in [
        ("", "part 3 of 3 is missing"),
        ("./a.exr.2of3.part", "part 2 of 3 is repeated"),
        ("seed.exr.3of3.part", "the seed was 0, and is 1"),
        ("spp.exr.3of3.part", "the same samples a pixel"),
        ("count.exr.3of4.part", "one of 4 parts"),
        ("whole.exr.checkpoint", "not a part"),
        ("whole.exr", "cannot be read as a part"),
        ("absent.part", "no such file"),
        ("cut.part", "damaged"),
        ("unsigned.part", "unfinished"),
    ] {
        folder.refuses(&format!("merge a.exr.1of3.part a.exr.2of3.part {last} -o a.exr"), 1, cause);
    }
    folder.refuses(
        &format!("merge {PARTS} -o a.exr --from nowhere"),
        1,
        "the scene is loaded from this folder",
    );
    folder.write("shot.toml", "include = ['set.toml']\nlights.key.intensity = 11");
    folder.refuses(&format!("merge {PARTS} -o a.exr"), 1, "lights.key.intensity was 10, and is 11");
    assert!(!folder.path("a.exr").exists());
    folder.refuses("render shot.toml --part 4/3", 2, "such as 2/8");
    folder.refuses("render shot.toml --part 1/9 --set reference=false", 1, "too few for 9 parts");
}

#[cfg(unix)]
#[test]
fn the_scripts_of_a_job_give_the_frames_of_one_machine_whatever_its_paths_are() {
    let (folder, odd) =
        (crate::frames::staged(), "-é 'a' \"b\" $(touch hit) `touch hit` {{x}} %j\nz");
    fs::copy(folder.path("stage.usda"), folder.path(&format!("{odd}.usda"))).unwrap();
    let flags = "--res 16x12 --spp 8 --frames 1-3 --threads 1 --outputs depth,samples";
    folder.sheaf(&format!("render stage.usda -o local.#.exr {flags}"), 0);
    let submit = |more: &str, tasks: &[(&str, usize)]| {
        let mut command = folder.command(&format!("submit --no-slurm {flags} {more}"));
        let output = command
            .args([
                format!("--output={odd}.#.exr"),
                format!("--job={odd}{more}"),
                "--".into(),
                format!("{odd}.usda"),
            ])
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let template = folder.json(&format!("{odd}{more}/template.json"));
        assert_eq!(template["steps"].as_array().unwrap().len(), tasks.len());
        for (&(name, count), step) in tasks.iter().zip(template["steps"].as_array().unwrap()) {
            let script = folder.path(&format!("{odd}{more}/{name}.sh"));
            let text = fs::read_to_string(&script).unwrap();
            assert!(
                step["script"]["embeddedFiles"][0]["data"] == *text
                    && !text.contains("{{")
                    && !text.contains("}}")
            );
            for task in 0..=count {
                let output = std::process::Command::new("sh")
                    .arg(&script)
                    .arg(task.to_string())
                    .output()
                    .unwrap();
                assert_eq!(
                    output.status.success(),
                    task < count,
                    "{}",
                    String::from_utf8_lossy(&output.stderr)
                );
            }
        }
    };
    submit("", &[("render", 3), ("denoise", 3)]);
    for frame in 1..=3 {
        assert!(
            folder.image(&format!("{odd}.{frame}.exr"))
                == folder.image(&format!("local.{frame}.exr")),
            "{frame}"
        );
    }
    submit("--split=2", &[("render", 6), ("merge", 3), ("denoise", 3)]);
    assert_near(
        folder.layers(&format!("{odd}.2.exr")).mean("R"),
        folder.layers("local.2.exr").mean("R"),
        0.02,
    );
    assert!(!folder.path("hit").exists());
}

#[test]
fn a_mistake_is_refused_before_anything_is_queued() {
    let folder = Folder::with_shot("");
    folder.refuses("submit shot.toml --no-slurm --set nonsense=1", 2, "nonsense");
    folder.refuses("submit shot.toml --no-slurm -o nowhere/a.exr", 1, "there is no folder nowhere");
    folder.refuses(
        "submit shot.toml --no-slurm --frames 1-99999 --split 2",
        1,
        "limit of 100000 tasks",
    );
    let output = folder.command("submit shot.toml").env("PATH", "").output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("sbatch cannot be run"));
    assert_eq!(folder.names(), ["scene.pbrt", "set.toml", "shot.toml"]);
}
