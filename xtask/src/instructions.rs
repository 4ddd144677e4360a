//! Counts the instructions of a small fixed render under Valgrind, which no other load on the machine changes.
//!
//! Invariant: only tracing counts. Starting, loading and writing cancel between two renders that differ in their samples.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell::{self, output, root};

/// The count that is held to, for a build with the `dev` profile.
const RECORD: &str = "xtask/instructions.txt";
/// The share by which it may rise. Once it has fallen as far, the record has to follow, or later losses would not show.
const MARGIN: f64 = 0.05;
const SPP: [u32; 2] = [4, 16];

/// Tiles, a mesh, quadrics, an expression, several lobes and lights, skin, and a medium.
const SCENE: &str = r#"
settings = { resolution = [48, 32], max_depth = 6, threads = 1 }
debug.simd = "avx2"
cache.size = 0
camera = { position = [0, 2, 5], target = [0, 0.6, 0], fov = 35 }
lights.sky = { type = "dome", intensity = 0.3 }
lights.key = { type = "sphere", radius = 0.2, position = [2, 3, 2], intensity = 80 }
media.mist = { density = 1.5, colour = 0.9 }
materials.ground.colour = "0.3 + 0.4 * noise(P * 2)"
materials.rock = { type = "open_pbr", displacement = { height = "0.2 * fbm(P * 3, 3)", edge_length = 0.04 } }
materials.skin = { type = "open_pbr", subsurface_weight = 1, subsurface_radius = 0.1 }
materials.glass = { type = "glass", roughness = 0.2, medium = "mist" }
objects.ground = { type = "rect", size = 20, material = "ground" }
objects.rock = { type = "sphere", radius = 0.7, translate = [0, 0.7, 0], material = "rock" }
objects.skin = { type = "sphere", radius = 0.4, translate = [-1.4, 0.4, 0.5], material = "skin" }
objects.glass = { type = "box", size = 0.8, translate = [1.4, 0.41, 0.5], material = "glass" }
"#;

#[derive(clap::Args)]
pub struct Arguments {
    /// Make this count the record
    #[arg(long)]
    accept: bool,
}

fn count(folder: &Path, spp: u32) -> Result<u64> {
    let mut valgrind = Command::new("valgrind");
    valgrind.current_dir(folder).args([
        "--quiet",
        "--tool=cachegrind",
        "--cache-sim=no",
        "--cachegrind-out-file=counts",
    ]);
    valgrind.arg(root().join("target/debug/sheaf")).args([
        "render",
        "scene.toml",
        "-o",
        "a.exr",
        "--checkpoints=off",
    ]);
    output(valgrind.args(crate::timing::UNASSISTED).arg(format!("--spp={spp}")))?;
    let counts = fs::read_to_string(folder.join("counts"))?;
    Ok(counts
        .lines()
        .find_map(|line| line.strip_prefix("summary:"))
        .context("Valgrind has given no summary")?
        .trim()
        .parse()?)
}

/// Fails if a `count` is too far from the `record`.
fn judge(count: u64, record: u64) -> Result<()> {
    let (change, remedy) =
        (count as f64 / record as f64 - 1.0, "`cargo xtask instructions --accept`");
    println!("{count} instructions: {:+.2}% from {RECORD}", 100.0 * change);
    ensure!(change <= MARGIN, "rendering has become slower; if that is worth it, run {remedy}");
    ensure!(change >= -MARGIN, "rendering has become faster; to keep that, run {remedy}");
    Ok(())
}

pub fn run(Arguments { accept }: &Arguments) -> Result<()> {
    // This is the binary that the tests run, so after those there is nothing to build.
    output(shell::cargo().args(["test", "--quiet", "--workspace", "--no-run"]))?;
    let (folder, record) = (shell::fresh_folder("instructions")?, root().join(RECORD));
    fs::write(folder.join("scene.toml"), SCENE)?;
    let count = count(&folder, SPP[1])?.saturating_sub(count(&folder, SPP[0])?);
    if *accept {
        fs::write(&record, format!("{count}\n"))?;
    }
    judge(count, fs::read_to_string(record).context(RECORD)?.trim().parse().context(RECORD)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_of_over_five_in_a_hundred_fails() {
        assert_eq!(
            [940, 960, 1049, 1051].map(|count| judge(count, 1000).is_ok()),
            [false, true, true, false]
        );
    }
}
