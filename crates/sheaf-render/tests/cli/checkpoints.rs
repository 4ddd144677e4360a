//! Checkpoints and `--resume`, without signals.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sheaf_render::{Options, Render, Scene};

use crate::frames::staged;
use crate::layers::EVERYTHING;
use crate::shot::{SET, assert_near};
use crate::{Folder, SCENE};

/// It stops after its first iteration.
const BEGIN: &str = "render shot.toml -o a.exr --spp 48 --time 1ns";
const RESUME: &str = "render shot.toml -o a.exr --spp 48 --resume";

#[test]
fn a_resumed_render_has_every_layer_of_an_uninterrupted_one() {
    let passes =
        "passes.all = {}\npasses.hole.holdout = 'left'\npasses.plate.shadow_catcher = 'floor'";
    let folder = Folder::with_shot(&format!("{EVERYTHING}{passes}"));
    let outputs = "--outputs classes,features,cryptomatte,deep";
    folder.sheaf(&format!("render shot.toml -o whole.exr --spp 48 {outputs}"), 0);
    folder.sheaf(&format!("{BEGIN} {outputs} --threads 1"), 0);
    let printed =
        folder.sheaf(&format!("{RESUME} {outputs} --threads 3 --memory 1G --log json"), 0);
    assert_eq!(printed.events("iteration").len(), 3);
    for pass in ["all", "hole", "plate"] {
        let [whole, resumed] =
            ["whole", "a"].map(|name| folder.layers(&format!("{name}.{pass}.exr")).channels);
        assert!(format!("{whole:?}") == format!("{resumed:?}"), "{pass}");
    }
    let [whole, resumed] =
        ["whole", "a"].map(|name| fs::read(folder.path(&format!("{name}.all.deep.exr"))).unwrap());
    // The attributes of a header come in any order.
    assert!(whole.len() == resumed.len() && whole.len() > 4000 && whole[2000..] == resumed[2000..]);
}

#[test]
fn a_checkpoint_from_within_an_iteration_loses_and_repeats_nothing() {
    let folder = Folder::with_shot(EVERYTHING);
    let start = || {
        Render::new(
            Scene::load(&[folder.path("shot.toml")], &Options::new().spp(48).threads(2)).unwrap(),
        )
        .unwrap()
    };
    let (mut whole, units) = (start(), AtomicU64::new(0));
    let monitor = whole.monitor();
    while whole
        .iterate(|_| monitor.save(folder.path(&units.fetch_add(1, Relaxed).to_string())).unwrap())
    {
    }
    assert!(units.load(Relaxed) > 20);
    for unit in (0..units.into_inner()).step_by(5) {
        let mut resumed = start();
        assert!(resumed.resume(folder.path(&unit.to_string())).unwrap());
        while resumed.iterate(|_| ()) {}
        assert!(resumed.picture().pixels() == whole.picture().pixels(), "{unit}");
    }
}

#[test]
fn a_finished_render_can_be_given_more_samples() {
    let folder = Folder::with_shot("");
    folder.sheaf("render shot.toml -o a.exr --spp 21", 0);
    let printed = folder.sheaf(&format!("{RESUME} --log json"), 0);
    assert_eq!(printed.events("started")[0]["resumed_spp"], 21.0);
    assert_eq!(folder.digest(RESUME), folder.digest("render shot.toml -o b.exr --spp 48"));
}

#[test]
fn a_changed_scene_is_refused_with_what_has_changed() {
    let folder = Folder::new();
    let shot = "include = ['scene.pbrt']\nlights.sun = { type = 'distant', intensity = 2 }\n";
    folder.write("shot.toml", shot);
    folder.sheaf(BEGIN, 0);
    for (flags, change) in [
        ("--seed 3", "the seed was 0, and is 3"),
        ("--res 8x8", "the resolution was 24x20, and is 8x8"),
        ("--crop 0,0,8,8", "the crop is new"),
        ("--outputs classes", "was features, and is classes and features"),
        ("--set lights.sun.intensity=2.5", "lights.sun.intensity was 2, and is 2.5"),
        ("--set max_depth=1", "settings.max_depth is new"),
    ] {
        folder.refuses(&format!("{RESUME} {flags}"), 1, change);
    }
    folder.write("scene.pbrt", &SCENE.replace("0.25", "0.75"));
    folder.refuses(RESUME, 1, "the file scene.pbrt has changed");

    // None of this changes a sample.
    fs::create_dir(folder.path("moved")).unwrap();
    folder.write("moved/scene.pbrt", SCENE);
    folder.write(
        "moved/shot.toml",
        &format!("\u{feff}# A note\n{}settings.threads = 1\n", shot.replace('2', "2.0"))
            .replace('\n', "\r\n"),
    );
    let printed = folder.sheaf("render moved/shot.toml -o a.exr --set spp=48 --resume --outputs depth --set outputs.half=true", 0);
    assert!(printed.stderr.contains("resumed with 16.0 spp"), "{}", printed.stderr);
}

#[test]
fn a_damaged_checkpoint_gives_way_to_the_one_before() {
    let folder = Folder::with_shot("");
    let expected = folder.digest("render shot.toml -o whole.exr --spp 112");
    let (begin, resume) = (
        "render shot.toml -o a.exr --spp 112 --time 1ns --resume",
        "render shot.toml -o a.exr --spp 112 --resume",
    );
    (0..2).for_each(|_| drop(folder.sheaf(begin, 0)));
    let names = ["a.exr.checkpoint", "a.exr.checkpoint.previous"];
    let [last, before] = names.map(|name| fs::read(folder.path(name)).unwrap());
    let flipped = |at: usize| {
        Vec::from_iter(last.iter().enumerate().map(|(place, byte)| byte ^ u8::from(place == at)))
    };
    let places = [0, 41, 47, 60, last.len() / 2, last.len() - 1];
    for damaged in places
        .map(flipped)
        .into_iter()
        .chain([0, 30, 100, last.len() - 1].map(|length| last[..length].to_vec()))
    {
        names
            .iter()
            .zip([&damaged, &before])
            .for_each(|(name, bytes)| fs::write(folder.path(name), bytes).unwrap());
        let stderr = folder.sheaf(&format!("{resume} --stats s.json"), 0).stderr;
        assert!(
            stderr.contains("is damaged") && stderr.contains("resumed with 16.0 spp"),
            "{stderr}"
        );
        assert_eq!(folder.json("s.json")["digest"], *expected);
    }
    fs::write(folder.path(names[0]), flipped(60)).unwrap();
    assert!(folder.sheaf(resume, 0).stderr.contains("starts afresh"));
}

#[test]
fn a_later_format_is_refused_and_left_alone() {
    let folder = Folder::with_shot("");
    let header = [&2u32.to_le_bytes()[..], &2u64.to_le_bytes(), b"{}"].concat();
    let later = [&b"SHEAFCKP"[..], &[0; 32], &header, blake3::hash(&header).as_bytes()].concat();
    fs::write(folder.path("a.exr.checkpoint"), &later).unwrap();
    folder.refuses(RESUME, 1, "version 2");
    assert_eq!(fs::read(folder.path("a.exr.checkpoint")).unwrap(), later);
}

#[test]
fn checkpoints_of_every_format_version_resume() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checkpoints");
    let mut versions = 0;
    for version in fs::read_dir(fixtures).unwrap() {
        let folder = Folder::new();
        for file in fs::read_dir(version.unwrap().path()).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), folder.0.path().join(file.file_name())).unwrap();
        }
        let digest = fs::read_to_string(folder.path("finished.digest")).unwrap();
        assert_eq!(
            folder.digest("render shot.toml -o finished.exr --resume --spp 1"),
            digest.trim()
        );
        // This one ends the iteration that it was in. A convex surface under an even sky shows its own colour.
        let printed =
            folder.sheaf("render shot.toml -o interrupted.exr --resume --spp 1 --log json", 0);
        assert!(
            printed.events("started")[0]["resumed_spp"].as_f64().unwrap() > 16.0
                && printed.events("iteration").len() == 1
        );
        assert_near(folder.layers("interrupted.exr").mean("direct_diffuse.R"), 0.5, 0.01);
        versions += 1;
    }
    assert!(versions > 0);
}

#[test]
fn finished_frames_are_skipped_and_still_lend_to_their_neighbours() {
    for keeping in ["keep", "until-done"] {
        let (folder, range) = (
            staged(),
            format!(
                "render stage.usda --res 16x12 --spp 4 --frames 1-5 --log json --checkpoints {keeping}"
            ),
        );
        folder.sheaf(&format!("{range} -o #.exr"), 0);
        let images = || [1, 2, 3, 4, 5].map(|frame| folder.image(&format!("{frame}.exr")));
        let (expected, size) =
            (images(), folder.path("3.exr.checkpoint").metadata().unwrap().len());
        assert_eq!(size > 8000, keeping == "keep");

        fs::remove_file(folder.path("3.exr")).unwrap();
        let printed = folder.sheaf(&format!("{range} -o #.exr --resume"), 0);
        let frames = |event| {
            Vec::from_iter(
                printed.events(event).iter().map(|event| event["frame"].as_f64().unwrap()),
            )
        };
        assert_eq!([frames("started"), frames("skipped")], [vec![3.0], vec![1.0, 2.0, 4.0, 5.0]]);
        assert!(images() == expected);
        let printed =
            folder.sheaf(&format!("{range} -o #.exr --resume --set outputs.half=true"), 0);
        assert_eq!(printed.events("started").len(), 5);
    }
}

#[test]
fn a_frame_is_finished_once_it_has_had_the_neighbours_that_are_asked_for() {
    let (folder, line) = (staged(), "render stage.usda --res 16x12 --spp 4 --log json --frames");
    let started = |frames: &str| {
        folder.sheaf(&format!("{line} {frames} -o #.exr --resume"), 0).events("started").len()
    };
    folder.sheaf(&format!("{line} 1-3 -o whole#.exr"), 0);
    assert_eq!(["1-2", "1-3", "2", "3,2"].map(started), [2, 2, 0, 0]);
    folder.write("1.exr", "");
    assert_eq!(started("1-3"), 1);
    assert!(
        (1..=3).all(|frame| folder.image(&format!("{frame}.exr"))
            == folder.image(&format!("whole{frame}.exr")))
    );
}

#[test]
fn a_new_version_of_a_shot_can_be_resumed_past_the_frames_of_the_old_one() {
    let (folder, line) = (staged(), "render stage.usda --res 16x12 --spp 4 --frames 1-3 -o #.exr");
    folder.sheaf(line, 0);
    // It fails at the second frame.
    fs::remove_file(folder.path("2.exr"))
        .and_then(|()| fs::create_dir(folder.path("2.exr")))
        .unwrap();
    folder.sheaf(&format!("{line} --seed 1"), 1);
    fs::remove_dir(folder.path("2.exr")).unwrap();
    folder.sheaf(&format!("{line} --seed 1 --resume"), 0);
}

#[test]
fn a_checkpoint_that_cannot_be_written_is_refused_before_rendering() {
    let folder = Folder::new();
    folder.write("shot.toml", SET);
    folder.refuses("render shot.toml --checkpoint-folder nowhere", 1, "there is no folder nowhere");
    folder.refuses("render shot.toml --resume --checkpoints off", 2, "--resume needs");
    assert_eq!(folder.names(), ["scene.pbrt", "shot.toml"]);
}

/// A limit on the size of files stands in for a full disk.
#[cfg(unix)]
#[test]
fn a_full_disk_leaves_the_last_image_and_checkpoint() {
    let folder = Folder::with_shot("");
    folder.sheaf(BEGIN, 0);
    let contents = || {
        Vec::from_iter(
            folder.names().into_iter().map(|name| (fs::read(folder.path(&name)).unwrap(), name)),
        )
    };
    let (before, mut shell) = (contents(), std::process::Command::new("sh"));
    let output = shell
        .args(["-c", &format!("ulimit -f 2; exec \"$0\" {RESUME}"), env!("CARGO_BIN_EXE_sheaf")])
        .current_dir(&folder.0)
        .output()
        .unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(1)
            && stderr.contains("a.exr.checkpoint: cannot be written")
            && stderr.contains("error: a.exr: "),
        "{stderr}"
    );
    assert!(contents() == before);
    assert_eq!(folder.digest(RESUME), folder.digest("render shot.toml -o b.exr --spp 48"));
}
