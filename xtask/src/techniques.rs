//! What each technique gains: renders scenes with one `debug.*` switch thrown at a time.
//!
//! Invariant: every variant of a scene has the same digest, or the command fails.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell;

/// A name, and what it adds to the command line.
const VARIANTS: [(&str, &[&str]); 9] = [
    ("default", &[]),
    ("sort on", &["--set", "debug.sort=true"]),
    ("sort off", &["--set", "debug.sort=false"]),
    ("cones on", &["--set", "debug.cones=true"]),
    ("cones off", &["--set", "debug.cones=false"]),
    ("entry points off", &["--set", "debug.entry_points=false"]),
    ("avx2", &["--set", "debug.simd=avx2"]),
    ("portable", &["--set", "debug.simd=portable"]),
    ("two threads", &[]),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// The scenes
    #[arg(required = true)]
    scenes: Vec<PathBuf>,
    /// Runs of each variant, taken in turn; the fastest counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// Only the variants whose names contain this, beside the default
    #[arg(long, default_value = "")]
    only: String,
    /// More arguments for `sheaf render`, such as --spp and --res
    #[arg(last = true)]
    render: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (sheaf, folder) = (shell::sheaf()?, shell::fresh_folder("techniques")?);
    let wanted = |name: &str| name == "default" || name.contains(&arguments.only);
    let variants: Vec<_> = VARIANTS.into_iter().filter(|(name, _)| wanted(name)).collect();
    for scene in &arguments.scenes {
        let (mut speeds, mut first_digest) = (vec![0f64; variants.len()], None);
        for _ in 0..arguments.repeats {
            for ((name, switches), best) in variants.iter().zip(&mut speeds) {
                let mut command = Command::new(&sheaf);
                let threads = if *name == "two threads" { "2" } else { "1" };
                command.arg("render").arg(scene).args(["--threads", threads]);
                let (speed, digest) =
                    measure(command.args(*switches).args(&arguments.render), &folder)?;
                ensure!(
                    *first_digest.get_or_insert(digest.clone()) == digest,
                    "{name} changed pixels"
                );
                *best = best.max(speed);
            }
        }
        println!("{}", scene.display());
        for ((name, _), speed) in variants.iter().zip(&speeds) {
            println!("  {name:18}{:8.0} k samples/s {:6.2} x", speed / 1e3, speed / speeds[0]);
        }
    }
    Ok(())
}

/// The camera samples a second, by the clock, and the digest.
fn measure(render: &mut Command, folder: &Path) -> Result<(f64, Value)> {
    let file = folder.join("statistics.json");
    shell::output(render.arg("-o").arg(folder.join("image.exr")).arg("--stats").arg(&file))?;
    let statistics: Value = serde_json::from_slice(&std::fs::read(&file)?)?;
    let number = |path| statistics.pointer(path).and_then(Value::as_f64).context(path);
    let speed = number("/engine/counts/camera_samples")? / number("/wall_seconds/render")?;
    Ok((speed, statistics["digest"].clone()))
}
