//! What each technique gains: renders scenes with one `debug.*` switch thrown at a time.
//!
//! A variant runs at the same time as the default, and their CPU times are compared. Pinned to one
//! core, the two then share whatever else slows the machine.
//!
//! Invariant: every variant of a scene has the same digest, or the command fails.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell;

const SWITCHES: [&str; 7] = [
    "debug.sort=true",
    "debug.sort=false",
    "debug.cones=true",
    "debug.cones=false",
    "debug.entry_points=false",
    "debug.simd=avx2",
    "debug.simd=portable",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// The scenes
    #[arg(required = true)]
    scenes: Vec<PathBuf>,
    /// Runs of each variant; the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// Only the switches that contain this
    #[arg(long, default_value = "")]
    only: String,
    /// Instead, compare this many threads, and as many separate processes, with one thread
    #[arg(long, value_parser = clap::value_parser!(u32).range(2..))]
    threads: Option<u32>,
    /// More arguments for `sheaf render`, such as --spp and --res
    #[arg(last = true)]
    render: Vec<String>,
}

/// What one render took.
struct Timing {
    cpu_seconds: f64,
    wall_seconds: f64,
    digest: Value,
}

struct Bench<'a> {
    sheaf: PathBuf,
    folder: PathBuf,
    scene: &'a Path,
    arguments: &'a Arguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    for scene in &arguments.scenes {
        let (sheaf, folder) = (shell::sheaf()?, shell::fresh_folder("techniques")?);
        let bench = Bench { sheaf, folder, scene, arguments };
        println!("{}", scene.display());
        match arguments.threads {
            Some(threads) => bench.scaling(threads)?,
            None => bench.switches()?,
        }
    }
    Ok(())
}

impl Bench<'_> {
    fn switches(&self) -> Result<()> {
        for switch in SWITCHES.into_iter().filter(|switch| switch.contains(&self.arguments.only)) {
            let ratio = |_| {
                let timings = self.together(&[(1, None), (1, Some(switch))])?;
                ensure!(timings[0].digest == timings[1].digest, "{switch} changed pixels");
                Ok(timings[0].cpu_seconds / timings[1].cpu_seconds)
            };
            report(switch, (0..self.arguments.repeats).map(ratio).collect::<Result<_>>()?);
        }
        Ok(())
    }

    /// Separate processes share nothing but the machine, so they show what it has to give.
    fn scaling(&self, threads: u32) -> Result<()> {
        let (mut by_threads, mut by_processes) = (Vec::new(), Vec::new());
        for _ in 0..self.arguments.repeats {
            let many = self.together(&[(threads, None)])?.remove(0);
            let one = self.together(&[(1, None)])?.remove(0);
            let apart = self.together(&vec![(1, None); threads as usize])?;
            ensure!(one.digest == many.digest, "threads changed pixels");
            by_threads.push(one.wall_seconds / many.wall_seconds);
            by_processes.push(apart.iter().map(|each| one.wall_seconds / each.wall_seconds).sum());
        }
        report(&format!("{threads} threads"), by_threads);
        report(&format!("{threads} processes"), by_processes);
        Ok(())
    }

    /// Runs renders at the same time, each with its number of threads and its switch.
    fn together(&self, renders: &[(u32, Option<&str>)]) -> Result<Vec<Timing>> {
        std::thread::scope(|scope| {
            let start = |(number, &(threads, switch))| {
                scope.spawn(move || self.render(number, threads, switch))
            };
            let running: Vec<_> = renders.iter().enumerate().map(start).collect();
            running.into_iter().map(|each| each.join().expect("it does not panic")).collect()
        })
    }

    fn render(&self, number: usize, threads: u32, switch: Option<&str>) -> Result<Timing> {
        let [image, file] =
            ["exr", "json"].map(|kind| self.folder.join(format!("{number}.{kind}")));
        let mut command = Command::new(&self.sheaf);
        command.arg("render").arg(self.scene).args(["--threads", &threads.to_string()]);
        command.args(&self.arguments.render).args(switch.iter().flat_map(|set| ["--set", set]));
        let output = command.arg("-o").arg(image).arg("--stats").arg(&file).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let statistics: Value = serde_json::from_slice(&std::fs::read(&file)?)?;
        let seconds = |clock: &'static str| statistics[clock]["render"].as_f64().context(clock);
        Ok(Timing {
            cpu_seconds: seconds("cpu_seconds")?,
            wall_seconds: seconds("wall_seconds")?,
            digest: statistics["digest"].clone(),
        })
    }
}

/// Prints the median and the range of speeds, relative to the default's.
fn report(name: &str, mut speeds: Vec<f64>) {
    speeds.sort_by(f64::total_cmp);
    let [least, median, most] = [0, speeds.len() / 2, speeds.len() - 1].map(|at| speeds[at]);
    println!("  {name:26}{median:5.2} x  ({least:.2} to {most:.2})");
}
