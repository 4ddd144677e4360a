//! `sheaf render`.
//!
//! Invariant: once an iteration has ended, a whole image is on disk, whenever the process stops.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use sheaf_render::{Render, Scene};

use crate::arguments::RenderArguments;
use crate::progress::{Pace, Progress};
use crate::signals::Signals;
use crate::{Result, outputs, say, warn};

pub fn run(arguments: &RenderArguments) -> Result {
    let started = Instant::now();
    let RenderArguments { scene: given, output, stats, time, .. } = arguments;
    let stats = stats.as_deref();
    let named: Vec<_> = output.as_deref().into_iter().chain(stats).collect();
    outputs::check(&named, given.files.iter().map(PathBuf::as_path))?;

    let scene = Scene::load(&given.files, &arguments.options())?;
    let image =
        output.clone().unwrap_or_else(|| outputs::default_image(scene.output(), &given.files));
    // Only now are the image's name, and the files that the scene uses, all known.
    let all: Vec<_> = [image.as_path()].into_iter().chain(stats).collect();
    outputs::check(&all, scene.files())?;
    let mut render = build(scene)?;
    let reported = render.diagnostics().len();

    let affordable = |pace: Pace| {
        time.map_or(u32::MAX, |time| pace.samples_within(time.saturating_sub(started.elapsed())))
    };
    let signals = Signals::catch()?;
    let progress = Progress::new(render.size(), render.spp());
    let mut pace = Pace::default();
    while let Some(samples) = render.next_iteration().filter(|&next| next <= affordable(pace)) {
        let began = Instant::now();
        render.iterate(|count| progress.add_camera_samples(count));
        let tracing = began.elapsed();
        signals.put_off(|| write(&render, &image, stats))??;
        pace = Pace { per_sample: tracing / samples, writing: began.elapsed() - tracing };
        let done = render.spp_done();
        progress.end_iteration(done, affordable(pace).min(render.spp() - done), pace);
    }
    drop(progress);

    warn(&render.diagnostics()[reported..]);
    let [width, height] = render.size();
    let (name, spp, seconds) =
        (image.display(), render.spp_done(), started.elapsed().as_secs_f64());
    let stopped = if spp < render.spp() { " (stopped by --time)" } else { "" };
    say(format_args!("{name}: {width}x{height}, {spp} spp in {seconds:.1} s{stopped}"));
    Ok(())
}

/// Builds a render, printing each diagnostic as early as it is known.
pub fn build(scene: Scene) -> Result<Render> {
    warn(scene.diagnostics());
    let reported = scene.diagnostics().len();
    let render = Render::new(scene)?;
    warn(&render.diagnostics()[reported..]);
    Ok(render)
}

/// The statistics go last, so that their clocks count the image.
fn write(render: &Render, image: &Path, stats: Option<&Path>) -> Result {
    render.picture().write(image)?;
    if let Some(path) = stats {
        sheaf_film::write_atomically(path, |file| writeln!(file, "{}", render.statistics()))?;
    }
    Ok(())
}
