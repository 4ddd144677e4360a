//! One render at a time, watched from outside.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{mebibytes, scene};
use crate::shell;

/// The setting that reads pages past the operating system's cache.
pub const DIRECT: &str = "debug.direct_io=true";

/// How often the image is looked for.
const POLL: Duration = Duration::from_millis(5);

#[derive(clap::Args)]
pub struct Options {
    /// The size of the frame
    #[arg(long, default_value = "960x540")]
    res: String,
    /// Samples a pixel
    #[arg(long, default_value_t = 16)]
    spp: u32,
    /// Renders of each kind that are compared. They take turns, and the quickest counts.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// More arguments for `sheaf render`
    #[arg(last = true)]
    render: Vec<String>,
}

/// Renders that share a cache, which starts empty and is removed at the end.
pub struct Bench<'a> {
    options: &'a Options,
    folder: PathBuf,
    /// A shot file that overrides each scene's camera.
    camera: Option<PathBuf>,
}

/// What a render took.
pub struct Run {
    /// From the start of the process to its end.
    pub seconds: f64,
    /// From its start until there was an image.
    pub first_image_seconds: f64,
    /// The largest resident set, in bytes.
    pub peak: f64,
    statistics: Value,
}

impl<'a> Bench<'a> {
    /// Pictures, logs and statistics go to `target/island/NAME-runs`.
    pub fn new(name: &str, options: &'a Options) -> Result<Self> {
        let folder = shell::fresh_folder(&format!("island/{name}-runs"))?;
        Ok(Self { options, folder, camera: None })
    }

    /// The same, seen from the air, so that rays reach nearly all of an island.
    pub fn aerial(name: &str, options: &'a Options) -> Result<Self> {
        let mut bench = Self::new(name, options)?;
        bench.camera = Some(scene::generator().join("aerial.toml"));
        Ok(bench)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn empty_cache(&self) -> Result<()> {
        let cache = self.folder.join("cache");
        if cache.exists() {
            fs::remove_dir_all(cache)?;
        }
        Ok(())
    }

    /// The quickest run of each of `count` kinds of render, with the largest peak of any of that kind.
    pub fn quickest(
        &self,
        count: usize,
        render: impl Fn(usize) -> Result<Run>,
    ) -> Result<Vec<Run>> {
        let mut best = (0..count).map(&render).collect::<Result<Vec<_>>>()?;
        for kind in (1..self.options.repeats).flat_map(|_| 0..count) {
            let (run, best) = (render(kind)?, &mut best[kind]);
            ensure!(
                run.agrees_with(best),
                "two equal renders differ: see {}",
                self.folder.display()
            );
            let peak = best.peak.max(run.peak);
            if run.seconds < best.seconds {
                *best = run;
            }
            best.peak = peak;
        }
        Ok(best)
    }

    /// Under a `budget`, pages are read past the operating system's cache.
    pub fn render(
        &self,
        name: &str,
        scene: &Path,
        budget: Option<f64>,
        settings: &[&str],
    ) -> Result<Run> {
        let name = name.replace(' ', "-");
        let file = |kind| self.folder.join(format!("{name}.{kind}"));
        let [image, report, log] = ["exr", "json", "log"].map(file);
        let mut command = Command::new(shell::sheaf()?);
        command.current_dir(&self.folder).arg("render").arg(scene).args(&self.camera);
        command.args(["--res", &self.options.res, "--spp", &self.options.spp.to_string()]);
        command.arg("-o").arg(&image).arg("--stats").arg(&report);
        command.args(["--set", "cache.folder=cache"]).args(crate::timing::UNASSISTED);
        if let Some(budget) = budget {
            command.args(["--memory", &budget.to_string(), "--set", DIRECT]);
        }
        command.args(settings.iter().flat_map(|setting| ["--set", setting]));
        let output = File::create(&log)?;
        command.args(&self.options.render).stdout(output.try_clone()?).stderr(output);

        let started = Instant::now();
        let child = command.spawn().with_context(|| format!("cannot start {command:?}"))?;
        let waiting = thread::spawn(move || (wait(child), started.elapsed().as_secs_f64()));
        while !image.exists() && !waiting.is_finished() {
            thread::sleep(POLL);
        }
        let first_image_seconds = started.elapsed().as_secs_f64();
        let (outcome, seconds) = waiting.join().expect("it does not panic");
        let (status, peak) = outcome?;
        ensure!(status.success(), "{command:?} failed: {status}\n{}", fs::read_to_string(log)?);
        eprintln!("{name}: {seconds:.1} s, {}", mebibytes(peak));
        let statistics = serde_json::from_slice(&fs::read(report)?)?;
        Ok(Run { seconds, first_image_seconds, peak, statistics })
    }
}

impl Drop for Bench<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.empty_cache() {
            eprintln!("warning: the cache in {} remains: {error}", self.folder.display());
        }
    }
}

impl Run {
    /// The statistic at a path such as `engine/paging/pages`.
    pub fn number(&self, path: &str) -> Result<f64> {
        let value = self.statistics.pointer(&format!("/{path}")).and_then(Value::as_f64);
        value.with_context(|| format!("the statistics have no {path}"))
    }

    pub fn agrees_with(&self, other: &Self) -> bool {
        self.statistics["digest"] == other.statistics["digest"]
    }
}

/// How `child` ended, and its largest resident set in bytes.
#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library does not give a child's use of resources")]
fn wait(child: Child) -> Result<(ExitStatus, f64)> {
    use std::os::unix::process::ExitStatusExt;

    // SAFETY: `rusage` holds only integers.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    // SAFETY: both pointers are to live values, and nothing else waits for this child.
    let waited = unsafe { libc::wait4(child.id().try_into()?, &mut status, 0, &mut usage) };
    ensure!(waited > 0, "cannot wait for sheaf: {}", std::io::Error::last_os_error());
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    Ok((ExitStatus::from_raw(status), usage.ru_maxrss as f64 * unit))
}

#[cfg(not(unix))]
fn wait(mut child: Child) -> Result<(ExitStatus, f64)> {
    child.kill()?;
    anyhow::bail!("peak memory is measured only on Unix")
}
