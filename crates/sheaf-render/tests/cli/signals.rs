//! Renders that are killed, interrupted, or asked for a snapshot.

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::Folder;

/// Adaptive sampling, cache points among three lamps, photons, and a displaced floor that is always being paged.
const DEMANDING: &str = r#"
settings = { resolution = [48, 32], spp = 112, reference = false, max_depth = 4 }
debug = { page_faults = true, cache_points = true }
cache.folder = "cache"
lights.rim = { type = "point", position = [2, 2, -1], intensity = 3 }
materials.glass = { type = "glass", caustics = true }
materials.ground.displacement = { height = "0.05 * noise(P * 3)", edge_length = 0.05 }
objects.floor = { size = 5, material = "ground" }
objects.right.material = "glass"
"#;

struct Running {
    child: Child,
    events: Lines<BufReader<ChildStdout>>,
}

impl Running {
    fn start(folder: &Folder, line: &str) -> Self {
        let mut child = folder
            .command(&format!("{line} --log json"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self { events: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    /// The next event with this `name` that `is_wanted`, unless the render ends first.
    fn until(&mut self, name: &str, is_wanted: impl Fn(&Value) -> bool) -> Option<Value> {
        let mut events =
            self.events.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        events.find(|event| event["event"] == name && is_wanted(event))
    }

    fn signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", self.child.id())])
                .status()
                .unwrap()
                .success()
        );
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[test]
fn twenty_kills_end_with_the_uninterrupted_digest() {
    let folder = Folder::with_shot(DEMANDING);
    let expected = folder.digest("render shot.toml -o whole.exr");
    let engine = &folder.json("digest.json")["engine"];
    for count in [
        &engine["lighting"]["cache_points"],
        &engine["lighting"]["photons"],
        &engine["counts"]["parked_rays"],
    ] {
        assert!(count.as_u64().unwrap() > 0, "{engine}");
    }

    let mut state = 2026u64;
    let mut random = |below: u64| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) % below
    };
    let (mut kills, mut within_iterations) = (0, 0);
    loop {
        let flags = format!(
            "--resume --checkpoint-every 0s --stats a.json --threads {} --set debug.pool={}M",
            1 + random(3),
            1 << random(4)
        );
        let mut running = Running::start(&folder, &format!("render shot.toml -o a.exr {flags}"));
        let spp =
            running.until("started", |_| true).unwrap()["resumed_spp"].as_f64().unwrap_or(0.0);
        within_iterations +=
            u32::from([0.0, 16.0, 48.0, 112.0].iter().all(|end| (spp - end).abs() > 2.0));
        if kills < 20 {
            let percent = spp / 1.12 + random(16) as f64;
            running.until("progress", |event| event["percent"].as_f64().unwrap() >= percent);
            std::thread::sleep(Duration::from_micros(random(30_000)));
            running.child.kill().unwrap();
        }
        let status = running.child.wait().unwrap();
        if status.signal() == Some(9) {
            kills += 1;
            continue;
        }
        assert!(status.success());
        assert_eq!(folder.json("a.json")["digest"], *expected);
        assert!(folder.image("a.exr") == folder.image("whole.exr"));
        if kills == 20 {
            break;
        }
        fs::remove_file(folder.path("a.exr.checkpoint")).unwrap();
    }
    assert!(within_iterations > 0);
    assert!(folder.names().iter().all(|name| !name.starts_with('.')), "{:?}", folder.names());
}

#[test]
fn sigterm_and_sigint_save_the_work_of_an_unfinished_iteration() {
    for (name, number) in [("TERM", 15), ("INT", 2)] {
        let (folder, line) = (
            Folder::with_shot(""),
            "render shot.toml -o a.exr --res 128x128 --spp 1000000 --threads 1",
        );
        let mut running = Running::start(&folder, line);
        let done = running
            .until("iteration", |event| event["spp_done"].as_u64() > Some(400))
            .unwrap()["spp_done"]
            .as_f64()
            .unwrap();
        running.signal(name);
        assert!(running.until("interrupted", |_| true).is_some());
        assert_eq!(running.child.wait().unwrap().signal(), Some(number));

        let printed =
            folder.sheaf("render shot.toml -o a.exr --res 128x128 --spp 1 --resume --log json", 0);
        assert!(printed.events("started")[0]["resumed_spp"].as_f64().unwrap() >= done);
        let spp = &printed.events("finished")[0]["spp_done"];
        assert_eq!(
            folder.digest("render shot.toml -o a.exr --res 128x128 --spp 1 --resume"),
            folder.digest(&format!("render shot.toml -o b.exr --res 128x128 --spp {spp}"))
        );
    }
}

#[test]
fn sigusr1_writes_a_snapshot_and_the_render_goes_on() {
    let folder = Folder::with_shot("");
    let mut running = Running::start(
        &folder,
        "render shot.toml -o a.exr --res 256x256 --spp 1000000 --threads 1",
    );
    running.until("iteration", |event| event["spp_done"].as_u64() > Some(100)).unwrap();
    fs::remove_file(folder.path("a.exr")).unwrap();
    running.signal("USR1");
    let event = running
        .events
        .by_ref()
        .map(Result::unwrap)
        .find(|line| line.contains("snapshot") || line.contains("iteration"));
    assert!(event.is_some() && folder.layers("a.exr").mean("R") > 0.0);
    assert!(running.until("iteration", |_| true).is_some());
}
