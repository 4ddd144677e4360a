//! `sheaf render`.
//!
//! Invariant: once an iteration has ended, a whole image is on disk, whenever the process stops.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sheaf_render::{Render, Scene};

use crate::arguments::RenderArguments;
use crate::neighbours::Neighbours;
use crate::progress::{Pace, Progress};
use crate::reader::{Warnings, each_render};
use crate::signals::Signals;
use sheaf_import::file::{self, has_frame};

use crate::{Result, outputs, say, warn};

/// Where a frame's files go.
struct Files {
    image: PathBuf,
    stats: Option<PathBuf>,
}

pub fn run(arguments: &RenderArguments) -> Result {
    let mut started = Instant::now();
    let RenderArguments { scene: given, output, stats, time, .. } = arguments;
    let is_range = given.frames.as_ref().is_some_and(|frames| frames.0.len() > 1);
    if let Some(output) = output.as_ref().filter(|output| is_range && !has_frame(output)) {
        outputs::refuse_unnumbered(output);
    }
    if let Some(stats) = stats.as_ref().filter(|stats| is_range && !has_frame(stats)) {
        warn([format!(
            "{}: with no #### in its name, it holds only the last frame",
            stats.display()
        )]);
    }
    let named: Vec<_> = output.iter().chain(stats).map(PathBuf::as_path).collect();
    outputs::check(&named, given.files.iter().map(PathBuf::as_path))?;

    let plan = |scene: &Scene, pass: Option<&str>| {
        let image = output.clone().unwrap_or_else(|| {
            outputs::default_image(scene.output(), &given.files, given.frames.is_some())
        });
        let numbered = |path: &Path| file::numbered(&outputs::of_pass(path, pass), scene.frame());
        let files = Files { image: numbered(&image), stats: stats.as_deref().map(numbered) };
        // Only now are the image's name, and the files that the scene uses, all known.
        let written = scene.written(&files.image);
        let all: Vec<_> = written.iter().chain(&files.stats).map(PathBuf::as_path).collect();
        outputs::check(&all, scene.files()).map(|()| files)
    };
    let signals = Signals::catch()?;
    let mut neighbours = Neighbours::new(given.frames.as_ref().map_or(&[], |frames| &frames.0));
    let work = |files: Files, render: &mut Render, warnings: &mut Warnings| {
        finish(render, &files, (started, *time), &signals, warnings)?;
        neighbours.add(render, files.image, &signals)?;
        started = Instant::now();
        Ok(())
    };
    each_render((given, arguments.options()), &mut Warnings::default(), plan, work)
}

/// Renders a frame that was begun at `started`, and may take `time`.
fn finish(
    render: &mut Render,
    Files { image, stats }: &Files,
    (started, time): (Instant, Option<Duration>),
    signals: &Signals,
    warnings: &mut Warnings,
) -> Result {
    let affordable = |pace: Pace| {
        time.map_or(u32::MAX, |time| pace.samples_within(time.saturating_sub(started.elapsed())))
    };
    let progress = Progress::new(render.size(), render.spp());
    let (mut pace, mut lacks_outputs) = (Pace::default(), false);
    while let Some(samples) = render.next_iteration().filter(|&next| next <= affordable(pace)) {
        let began = Instant::now();
        render.try_iterate(|count| progress.add_camera_samples(count))?;
        let tracing = began.elapsed();
        // Denoising and layers take long, so until the end there is only the noisy picture.
        let is_last = render.next_iteration().is_none();
        signals.put_off(|| write(render, (image, is_last), stats.as_deref()))??;
        lacks_outputs = (render.has_outputs() || render.denoises()) && !is_last;
        pace = Pace { per_sample: tracing / samples, writing: began.elapsed() - tracing };
        let done = render.spp_done();
        progress.end_iteration(done, affordable(pace).min(render.spp() - done), pace);
    }
    drop(progress);
    if lacks_outputs {
        signals.put_off(|| write(render, (image, true), stats.as_deref()))??;
    }
    if render.has_outputs() && sheaf_film::Format::of(image) == Ok(sheaf_film::Format::Png) {
        warn([format!(
            "{}: a PNG has only the picture: write an .exr for the other outputs",
            image.display()
        )]);
    }

    warnings.print(&render.diagnostics());
    let [width, height] = render.size();
    let (name, spp, seconds) =
        (image.display(), render.spp_done(), started.elapsed().as_secs_f64());
    let stopped = match render.next_iteration() {
        Some(_) => " (stopped by --time)",
        None if spp < render.spp() => " (stopped at the noise level)",
        None => "",
    };
    say(format_args!("{name}: {width}x{height}, {spp} spp in {seconds:.1} s{stopped}"));
    Ok(())
}

/// The statistics go last, so that their clocks count the image.
fn write(render: &Render, (image, is_whole): (&Path, bool), stats: Option<&Path>) -> Result {
    if is_whole { render.write(image) } else { render.noisy_picture().write(image) }?;
    if let Some(path) = stats {
        sheaf_film::write_atomically(path, |file| writeln!(file, "{}", render.statistics()))?;
    }
    Ok(())
}
