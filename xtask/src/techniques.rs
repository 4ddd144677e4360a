//! What each technique gains: renders scenes with one `debug.*` switch thrown at a time.
//!
//! Invariant: every variant of a scene has the same digest, or the command fails.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::shell;
use crate::timing::{self, Timing};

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

struct Bench<'a> {
    folder: PathBuf,
    scene: &'a Path,
    arguments: &'a Arguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    for scene in &arguments.scenes {
        let folder = shell::fresh_folder("techniques")?;
        let bench = Bench { folder, scene, arguments };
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
        let arguments = |&(threads, switch): &(u32, Option<&str>)| {
            let threads = threads.to_string();
            let own = ["--threads", &threads]
                .into_iter()
                .chain(switch.into_iter().flat_map(|set| ["--set", set]));
            let all = self.arguments.render.iter().map(String::as_str).chain(own);
            [self.scene.into()].into_iter().chain(all.map(OsString::from)).collect()
        };
        timing::together(&self.folder, &renders.iter().map(arguments).collect::<Vec<_>>())
    }
}

/// Prints speeds, relative to the default's.
fn report(name: &str, speeds: Vec<f64>) {
    println!("  {name:26}{}", timing::summary(speeds));
}
