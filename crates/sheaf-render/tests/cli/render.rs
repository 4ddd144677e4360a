//! `sheaf render`: its flags, pictures and statistics.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use sheaf_render::{Options, Render, Scene};
use sheaf_scene::Pixels;

use crate::{Folder, SCENE};

#[test]
fn the_dome_shows_where_alpha_is_zero_in_both_formats() {
    let folder = Folder::new();
    assert_eq!(folder.sheaf("render scene.pbrt -o été.exr", 0).stdout, "");
    let exr = folder.image("été.exr");
    assert_eq!([exr.width, exr.height], [24, 20]);
    let corner = exr.linear(0);
    assert!(
        corner.iter().zip([0.25, 0.5, 1.0, 0.0]).all(|(a, b)| (a - b).abs() < 1e-4),
        "{corner:?}"
    );
    assert!((exr.linear(10 * 24 + 12)[3] - 1.0).abs() < 1e-4);

    folder.sheaf("render scene.pbrt -o a.PNG", 0);
    let Pixels::Bytes(png, _) = folder.image("a.PNG").pixels else { panic!("not 8 bits") };
    assert_eq!(png[0], [137, 188, 255, 255]);
}

#[test]
fn flags_reach_the_statistics_and_only_some_change_the_digest() {
    let folder = Folder::new();
    let statistics = |flags: &str| {
        folder.sheaf(&format!("render scene.pbrt --stats s.json {flags}"), 0);
        folder.json("s.json")
    };
    let found = statistics("--spp 21 --res 18x17 --seed 7 --reference");
    let expected = serde_json::json!({
        "version": 1, "resolution": [18, 17], "region": [0, 0, 18, 17], "seed": 7,
        "reference": true, "spp": 21, "spp_done": 21,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&found[key], value, "{key}");
    }
    for clock in ["cpu_seconds", "wall_seconds"] {
        assert!(["load", "render"].iter().all(|phase| found[clock][phase].as_f64().unwrap() > 0.0));
    }
    let digest = |flags| statistics(flags)["digest"].as_str().unwrap().to_owned();
    let plain = digest("--threads 1");
    assert_eq!(digest("--threads 3 --batch 100"), plain);
    assert_ne!(digest("--seed 1"), plain);
}

#[test]
fn flags_override_set_which_overrides_the_scene() {
    let folder = Folder::new();
    folder.sheaf("render scene.pbrt --stats s.json --seed 5 --set seed=6 --set spp=3", 0);
    let found = folder.json("s.json");
    assert_eq!([&found["seed"], &found["spp_done"]], [5, 3]);
    folder.refuses("render scene.pbrt --set nonsense=1", 2, "nonsense");
}

#[test]
fn a_crop_holds_the_pixels_of_the_whole_frame() {
    let folder = Folder::new();
    let picture = |options: Options| {
        let scene = Scene::load(&[folder.path("scene.pbrt")], &options.denoise(false)).unwrap();
        let mut render = Render::new(scene).unwrap();
        while render.iterate(|_| ()) {}
        render.picture()
    };
    let (whole, part) = (picture(Options::new()), picture(Options::new().crop([9, 7, 19, 18])));
    assert_eq!(part.size(), [10, 11]);
    let expected: Vec<_> = (7..18).map(|y| &whole.pixels()[24 * y..][9..19]).collect();
    assert_eq!(part.pixels(), expected.concat());

    folder.sheaf("render scene.pbrt --crop 9,7,19,18 --no-denoise -o part.png", 0);
    part.write(folder.path("library.png")).unwrap();
    assert_eq!(folder.image("part.png"), folder.image("library.png"));
    folder.refuses("render scene.pbrt --crop 0,0,25,20", 1, "24x20");
}

#[test]
fn a_time_limit_stops_early_but_always_gives_a_picture() {
    let folder = Folder::new();
    let printed = folder.sheaf("render scene.pbrt --spp 4096 --time 1ns --stats s.json", 0);
    assert!(printed.stderr.contains("stopped by --time"), "{}", printed.stderr);
    assert!((1..=16).contains(&folder.json("s.json")["spp_done"].as_u64().unwrap()));
    assert_eq!(folder.image("wish.exr").width, 24);

    folder.sheaf("render scene.pbrt --spp 40 --time 1h --stats s.json", 0);
    assert_eq!(folder.json("s.json")["spp_done"], 40);
}

#[test]
fn a_render_killed_after_an_iteration_leaves_whole_files() {
    let folder = Folder::new();
    let mut command = folder.command("render scene.pbrt --spp 1000000 --stats s.json");
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
    let line = log.find(|line| line.contains("/1000000 spp"));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(line.unwrap().ends_with(" left"));
    assert!((1..1_000_000).contains(&folder.json("s.json")["spp_done"].as_u64().unwrap()));
    assert_eq!(folder.image("wish.exr").width, 24);
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_no_temporary_file() {
    use std::os::unix::process::ExitStatusExt;

    let folder = Folder::new();
    // With one pixel, most of the time goes on writing.
    for signal in [2, 15].repeat(10) {
        let mut command = folder
            .command("render scene.pbrt --res 1x1 --spp 1048576 --stats s.json --checkpoints off");
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        log.find(|line| line.contains(" spp")).unwrap();
        let kill = format!("kill -{signal} {}", child.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(folder.names(), ["s.json", "scene.pbrt", "wish.exr"]);
    }
}

#[test]
fn a_diagnostic_is_printed_once_and_kept_in_the_statistics() {
    let folder = Folder::new();
    folder.write("odd.pbrt", &format!("{SCENE} \"float wobble\" 1"));
    let printed = folder.sheaf("render odd.pbrt --spp 40 --stats s.json", 0);
    let lines: Vec<_> = printed.stderr.lines().filter(|line| line.contains("wobble")).collect();
    assert!(matches!(lines[..], [line] if line.starts_with("warning: odd.pbrt:")), "{lines:?}");
    assert!(folder.json("s.json")["diagnostics"].to_string().contains("wobble"));
}

#[test]
fn wrong_usage_exits_with_two() {
    let folder = Folder::new();
    folder.refuses("render", 2, "SCENE");
    for flag in [
        "--spp 0",
        "--spp 2000000",
        "--res 640",
        "--res 0x10",
        "--res 60000x60000",
        "--crop 4,0,4,8",
        "--time soon",
        "--threads 0",
        "--set spp",
        "--output a.jpg",
        "--bogus",
    ] {
        folder.refuses(&format!("render scene.pbrt {flag}"), 2, flag.split(' ').next().unwrap());
    }
    assert_eq!(folder.names(), ["scene.pbrt"]);
}
