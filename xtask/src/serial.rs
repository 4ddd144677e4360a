//! Measures how much of a render one thread does while the others wait, whatever cores the machine has.
//!
//! It starts more threads than there are cores, and asks Linux again and again how many could run. A thread that waits for a lock
//! or for a serial section cannot. Since the holder of a lock may have to wait for a core, locks look worse than they are.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::{shell, table};

const POLL: Duration = Duration::from_millis(4);

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(required = true)]
    scenes: Vec<PathBuf>,
    #[arg(long, default_value_t = 16)]
    threads: usize,
    /// More arguments for `sheaf render`
    #[arg(last = true)]
    render: Vec<OsString>,
}

/// The threads of a process that are running, or waiting only for a core.
fn runnable(process: u32) -> usize {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let states = threads.filter_map(|thread| fs::read_to_string(thread.path().join("stat")).ok());
    states
        .filter(|state| state.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('R')))
        .count()
}

pub fn run(Arguments { scenes, threads, render }: &Arguments) -> Result<()> {
    let (folder, cores) =
        (shell::fresh_folder("serial")?, std::thread::available_parallelism()?.get());
    table::heading(&format!(
        "Scene | CPU time | Serial, in all | The longest serial section | Speed on {threads} cores, by Amdahl's law"
    ));
    for scene in scenes {
        let mut command = Command::new(shell::sheaf()?);
        command
            .arg("render")
            .arg(scene)
            .args(render)
            .args(["--threads", &threads.to_string(), "-o"])
            .arg(folder.join("a.exr"));
        let (mut child, mut last) = (command.stdout(Stdio::null()).spawn()?, Instant::now());
        // Seconds of one core, but for the time that there would be with a core for each thread.
        let (mut work, mut serial, mut section, mut longest, mut ideal) =
            (0.0, 0.0, 0.0, 0.0f64, 0.0);
        let status = loop {
            std::thread::sleep(POLL);
            if let Some(status) = child.try_wait()? {
                break status;
            }
            let (ready, now) = (runnable(child.id()).clamp(1, *threads), Instant::now());
            let done =
                (now - std::mem::replace(&mut last, now)).as_secs_f64() * ready.min(cores) as f64;
            (work, ideal) = (work + done, ideal + done / ready as f64);
            (serial, section) =
                if ready == 1 { (serial + done, section + done) } else { (serial, 0.0) };
            longest = longest.max(section);
        };
        ensure!(status.success(), "{command:?} failed: {status}");
        let [serial, longest] = [serial, longest].map(|seconds| 100.0 * seconds / work);
        println!(
            "| `{}` | {work:.0} s | {serial:.2}% | **{longest:.2}%** | {:.1}× |",
            shell::name_of(scene),
            work / ideal
        );
    }
    Ok(())
}
