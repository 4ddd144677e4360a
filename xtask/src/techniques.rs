//! What each technique gains: renders scenes with one `debug.*` switch thrown at a time.
//!
//! Invariant: every variant of a scene has the same digest, or the command fails.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::timing::{self, Timing};
use crate::{shell, table};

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
    folder: &'a Path,
    scene: &'a Path,
    arguments: &'a Arguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let folder = &shell::fresh_folder("techniques")?;
    let benches =
        Vec::from_iter(arguments.scenes.iter().map(|scene| Bench { folder, scene, arguments }));
    if let Some(threads) = arguments.threads {
        table::heading(&format!("Scene | {threads} threads | {threads} processes"));
        return benches.iter().try_for_each(|bench| bench.scaling(threads));
    }
    table::heading_of("Switch", &arguments.scenes);
    for switch in SWITCHES.into_iter().filter(|switch| switch.contains(&arguments.only)) {
        let cells =
            benches.iter().map(|bench| bench.speed_with(switch)).collect::<Result<Vec<_>>>()?;
        println!("| `{switch}` | {} |", cells.join(" | "));
    }
    Ok(())
}

impl Bench<'_> {
    /// The speed with a `switch`, over the default's.
    fn speed_with(&self, switch: &str) -> Result<String> {
        let ratio = |_| {
            let timings = self.together(&[(1, None), (1, Some(switch))])?;
            ensure!(timings[0].digest == timings[1].digest, "{switch} changed pixels");
            Ok(timings[0].cpu_seconds / timings[1].cpu_seconds)
        };
        (0..self.arguments.repeats).map(ratio).collect::<Result<_>>().map(timing::summary)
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
        println!(
            "| `{}` | {} | {} |",
            shell::name_of(self.scene),
            timing::summary(by_threads),
            timing::summary(by_processes)
        );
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
        timing::together(self.folder, &renders.iter().map(arguments).collect::<Vec<_>>())
    }
}
