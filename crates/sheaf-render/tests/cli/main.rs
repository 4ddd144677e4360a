//! The `sheaf` command, run as a user runs it, on tiny scenes.

mod art;
mod check;
mod checkpoints;
mod denoise;
mod device;
mod diagnostics;
mod dicing;
mod diff;
mod farm;
mod frames;
mod layers;
mod media;
#[cfg(target_os = "linux")]
mod memory;
mod noise;
mod outputs;
mod passes;
mod render;
mod shot;
#[cfg(unix)]
mod signals;
mod statistics;
mod view;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use sheaf_scene::{Diagnostics, Image};
use tempfile::TempDir;

/// A grey square that fills the middle of the frame, under an even blue dome.
const SCENE: &str = r#"
LookAt 0 0 -2  0 0 0  0 1 0
Camera "perspective" "float fov" 90
Film "rgb" "integer xresolution" 24 "integer yresolution" 20 "string filename" "far/away/wish.exr"
Sampler "zsobol" "integer pixelsamples" 8
WorldBegin
LightSource "infinite" "rgb L" [0.25 0.5 1]
Material "diffuse" "rgb reflectance" [0.5 0.5 0.5]
Shape "trianglemesh" "point3 P" [-1 -1 0  1 -1 0  1 1 0  -1 1 0] "integer indices" [0 1 2  0 2 3]
"#;

const TRIANGLE: &str = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\n\
    property float y\nproperty float z\nelement face 1\nproperty list uchar int vertex_indices\n\
    end_header\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n";

/// A working folder that starts with [`SCENE`] in `scene.pbrt`.
struct Folder(TempDir);

struct Printed {
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("scene.pbrt", SCENE);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn image(&self, name: &str) -> Image {
        sheaf_import::read_image(&self.path(name), &Diagnostics::default()).unwrap()
    }

    fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sheaf"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        command
    }

    /// Runs `sheaf` with the words of `line`, and demands the exit status `status`.
    #[track_caller]
    fn sheaf(&self, line: &str, status: i32) -> Printed {
        let output = self.command(line).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|s| String::from_utf8(s).unwrap());
        assert_eq!(output.status.code(), Some(status), "sheaf {line}\n{stderr}");
        Printed { stdout, stderr }
    }

    /// The digest of what `sheaf` renders with the words of `line`.
    #[track_caller]
    fn digest(&self, line: &str) -> String {
        self.sheaf(&format!("{line} --stats digest.json"), 0);
        self.json("digest.json")["digest"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn refuses(&self, line: &str, status: i32, cause: &str) {
        let Printed { stderr, .. } = self.sheaf(line, status);
        assert!(stderr.contains("error: ") && stderr.contains(cause), "sheaf {line}\n{stderr}");
    }
}

impl Printed {
    /// The JSON events on standard output that have this `name`.
    fn events(&self, name: &str) -> Vec<serde_json::Value> {
        let all = self
            .stdout
            .lines()
            .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        all.filter(|event| event["event"] == name).collect()
    }

    /// The value in the row `name` of a table on standard output.
    #[track_caller]
    fn row(&self, name: &str) -> &str {
        let value = self.stdout.lines().find_map(|line| line.strip_prefix(name));
        value.unwrap_or_else(|| panic!("no {name} in\n{}", self.stdout)).trim()
    }
}
