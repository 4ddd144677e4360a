//! Times renders against each other.
//!
//! They run at the same time, and their CPU times are compared. Pinned to one core, they then share
//! whatever else slows the machine.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell;

/// Benchmarks measure the light transport alone, unless their own settings, which follow these, say otherwise.
pub const UNASSISTED: [&str; 2] = ["--set=denoise.enabled=false", "--set=sampling.adaptive=false"];

/// What one render took.
pub struct Timing {
    pub load_seconds: f64,
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    pub digest: Value,
    /// The whole of its statistics.
    pub statistics: Value,
    pub image: PathBuf,
}

/// Runs `sheaf render` with each list of arguments, all at once. Render `N` writes `folder/N.exr`.
pub fn together(folder: &Path, renders: &[Vec<OsString>]) -> Result<Vec<Timing>> {
    std::thread::scope(|scope| {
        let start = |(number, arguments)| scope.spawn(move || render(folder, number, arguments));
        let running: Vec<_> = renders.iter().map(Vec::as_slice).enumerate().map(start).collect();
        running.into_iter().map(|each| each.join().expect("it does not panic")).collect()
    })
}

fn render(folder: &Path, number: usize, arguments: &[OsString]) -> Result<Timing> {
    let [image, file] = ["exr", "json"].map(|kind| folder.join(format!("{number}.{kind}")));
    let mut command = Command::new(shell::sheaf()?);
    let output = command
        .arg("render")
        .args(UNASSISTED)
        .args(arguments)
        .arg("-o")
        .arg(&image)
        .arg("--stats")
        .arg(&file)
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let statistics: Value = serde_json::from_slice(&std::fs::read(&file)?)?;
    let seconds = |clock: &'static str, phase| statistics[clock][phase].as_f64().context(clock);
    Ok(Timing {
        load_seconds: seconds("cpu_seconds", "load")?,
        cpu_seconds: seconds("cpu_seconds", "render")?,
        wall_seconds: seconds("wall_seconds", "render")?,
        digest: statistics["digest"].clone(),
        statistics,
        image,
    })
}

/// The median of some ratios, and their range.
pub fn summary(mut ratios: Vec<f64>) -> String {
    ratios.sort_by(f64::total_cmp);
    let [least, median, most] = [0, ratios.len() / 2, ratios.len() - 1].map(|at| ratios[at]);
    if ratios.len() == 1 {
        format!("{median:.2}")
    } else {
        format!("{median:.2} ({least:.2} to {most:.2})")
    }
}
