//! `sheaf render`.
//!
//! Invariant: once an iteration has ended, a checkpoint and a whole image are on disk, whenever the process stops.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use serde_json::json;
use sheaf_import::file::has_frame;
use sheaf_render::{Render, Scene, farm};

use crate::arguments::{Keeping, RenderArguments};
use crate::files::{self, Files};
use crate::frames::Frames;
use crate::keeper::Keeper;
use crate::merge::Origin;
use crate::neighbours::{Fate, Neighbours};
use crate::progress::{Pace, Progress};
use crate::reader::{Warnings, each_render};
use crate::watch::Watch;
use crate::{Result, log, outputs, refuse, say, warn};

/// A frame of a pass that is to be built.
struct Task {
    files: Files,
    pass: Option<String>,
    frame: Option<f64>,
    /// It is finished, but another frame needs it.
    only_lends: bool,
}

/// Refuses what is wrong whatever the scene is.
pub fn check(arguments: &RenderArguments) -> Result {
    let RenderArguments { scene: given, output, stats, .. } = arguments;
    let is_range = given.frames().len() > 1;
    if let Some(output) = output.as_ref().filter(|output| is_range && !has_frame(output)) {
        outputs::refuse_unnumbered(output);
    }
    if arguments.resume && arguments.checkpoints == Keeping::Off {
        refuse("--resume needs checkpoints");
    }
    if let Some(stats) = stats.as_ref().filter(|stats| is_range && !has_frame(stats)) {
        warn([format!(
            "{}: with no #### in its name, it holds only the last frame",
            stats.display()
        )]);
    }
    let named: Vec<_> = output.iter().chain(stats).map(PathBuf::as_path).collect();
    outputs::check(&named, given.files.iter().map(PathBuf::as_path))
}

pub fn run(arguments: &RenderArguments) -> Result {
    log::choose(arguments.log);
    let (started, watch, frames) =
        (Cell::new(Instant::now()), Watch::start()?, arguments.scene.frames());
    check(arguments)?;

    let is_disordered =
        Cell::new(arguments.scene.frames.as_ref().is_some_and(Frames::parts_neighbours));
    let neighbours = RefCell::new(Neighbours::new(frames));
    let plan = |scene: &Scene, pass: Option<&str>| {
        // Only now are the image's name, and the files that the scene uses, all known.
        let (pattern, mut neighbours) = (files::pattern(arguments, scene), neighbours.borrow_mut());
        let of = |frame, sides| Files::new(arguments, (scene, &pattern), pass, (frame, sides));
        let files = of(scene.frame(), neighbours.sides(0));
        files.check(scene)?;
        // Otherwise the frames that this command does not reach would stand in the way of resuming it.
        if !arguments.resume && neighbours.is_first() {
            frames
                .iter()
                .for_each(|&frame| of(Some(frame.into()), [false; 2]).drop_if_outdated(scene));
        }
        if farm::borrows(scene) && is_disordered.take() {
            warn([
                "--frames: a frame is denoised only with those neighbours that are beside it in the list",
            ]);
        }
        let is_finished =
            arguments.resume && arguments.part.is_none() && files.are_finished(Some(scene));
        let next = neighbours.next().filter(|_| farm::borrows(scene));
        if is_finished {
            say(format_args!("{}: finished already", files.image.display()));
            log::event(
                "skipped",
                json!({ "image": files.image.display().to_string(), "pass": pass, "frame": scene.frame() }),
            );
            let lends_camera =
                frames.len() > 1 && neighbours.is_first() && farm::lends_camera(scene);
            if !(lends_camera
                || neighbours.is_awaited()
                || next.is_some_and(|next| {
                    !of(Some(next.into()), neighbours.sides(1)).are_finished(None)
                }))
            {
                files.release();
                neighbours.skip();
                log::end_frame();
                started.set(Instant::now());
                return Ok(None);
            }
        }
        Ok(Some(Task {
            files,
            pass: pass.map(String::from),
            frame: scene.frame(),
            only_lends: is_finished,
        }))
    };
    let work = |mut task: Task, render: &mut Render, warnings: &mut Warnings| {
        let fate = if task.only_lends {
            task.files.checkpoint.iter().try_for_each(|path| render.resume(path).map(drop))?;
            while render.try_iterate(|_| ())? {}
            Fate::Lend
        } else {
            begin(arguments, &mut task, render)?;
            warnings.print(&render.diagnostics());
            let fate = finish(arguments, &task.files, render, (started.get(), &watch))?;
            warnings.print(&render.diagnostics());
            announce(arguments, &task.files, render, started.get());
            fate
        };
        neighbours.borrow_mut().add(render, task.files, fate)?;
        log::end_frame();
        started.set(Instant::now());
        Ok(())
    };
    each_render((&arguments.scene, arguments.own_options()), &mut Warnings::default(), plan, work)
}

/// Resumes a `render`, if that is asked for.
fn begin(
    arguments: &RenderArguments,
    Task { files, pass, frame, .. }: &mut Task,
    render: &mut Render,
) -> Result {
    files.sweep();
    if arguments.checkpoints == Keeping::Off {
        files.forgo_checkpoint();
    }
    if arguments.part.is_some() {
        let asked = frame.filter(|_| arguments.scene.frames.is_some());
        farm::remember(
            render,
            serde_json::to_value(Origin::of_this_command(pass.clone(), asked)?)?,
        );
    }
    let mut resumed = None;
    if let Some(path) = &files.checkpoint {
        if arguments.resume && render.resume(path)? {
            let spp = *resumed.insert(farm::samples_taken(render) as f64 / pixels(render) as f64);
            say(format_args!("{}: resumed with {spp:.1} spp", path.display()));
        }
        farm::reopen(path)?;
    }
    log::event(
        "started",
        json!({ "image": files.image.display().to_string(), "pass": pass, "frame": frame, "spp": render.spp(), "resumed_spp": resumed }),
    );
    Ok(())
}

fn pixels(render: &Render) -> u64 {
    render.size().map(u64::from).iter().product()
}

/// Renders a frame that was begun at `started`, and writes its files.
fn finish(
    arguments: &RenderArguments,
    files: &Files,
    render: &mut Render,
    (started, watch): (Instant, &Watch),
) -> Result<Fate> {
    let image = arguments.part.is_none().then_some(&*files.image);
    let keeper = Arc::new(Keeper::new(
        render.monitor(),
        image.map(Path::to_owned),
        files.checkpoint.clone(),
        arguments.checkpoint_every,
    ));
    watch.over(&keeper);
    let affordable = |pace: Pace| {
        arguments
            .time
            .map_or(u32::MAX, |time| pace.samples_within(time.saturating_sub(started.elapsed())))
    };
    let progress = Progress::new(
        pixels(render) / farm::sharers(render),
        [render.spp_done(), render.spp()],
        farm::samples_taken(render),
    );
    let mut pace = Pace::default();
    while let Some(samples) = render.next_iteration().filter(|&next| next <= affordable(pace)) {
        let began = Instant::now();
        render.try_iterate(|count| progress.add_camera_samples(count))?;
        let tracing = began.elapsed();
        keeper.save();
        // Denoising and layers take long, so until the end there is only the noisy picture.
        if render.next_iteration().is_some() {
            keeper.write_image(false, || {
                image.map_or(Ok(()), |path| render.noisy_picture().write(path))
            })?;
            write_statistics(render, files.stats.as_deref())?;
        }
        pace = Pace { per_sample: tracing / samples, writing: began.elapsed() - tracing };
        let done = render.spp_done();
        progress.end_iteration(done, affordable(pace).min(render.spp().saturating_sub(done)), pace);
    }
    drop(progress);

    keeper.write_image(true, || image.map_or(Ok(()), |path| write_image(render, path)))?;
    files.exports.iter().try_for_each(|(what, path)| farm::export(render, *what, path))?;
    write_statistics(render, files.stats.as_deref())?;
    Ok(match (keeper.ensure_saved(), image) {
        // A part is nothing but its checkpoint, and is as finished as its time allows.
        (saved, None) => saved.and_then(|()| files.finish()).map(|()| Fate::Lend)?,
        (Ok(()), _) if render.next_iteration().is_none() => Fate::Finish,
        _ => Fate::Rewrite,
    })
}

/// Writes the finished image of a `render`.
pub fn write_image(render: &Render, path: &Path) -> std::result::Result<(), sheaf_render::Error> {
    if render.has_outputs() && sheaf_film::Format::of(path) == Ok(sheaf_film::Format::Png) {
        warn([format!(
            "{}: a PNG has only the picture: write an .exr for the other outputs",
            path.display()
        )]);
    }
    render.write(path)
}

/// They go after the image, so that their clocks count that.
pub fn write_statistics(render: &Render, path: Option<&Path>) -> Result {
    Ok(path.map_or(Ok(()), |path| {
        sheaf_film::write_atomically(path, |file| writeln!(file, "{}", render.statistics()))
    })?)
}

fn announce(arguments: &RenderArguments, files: &Files, render: &Render, started: Instant) {
    let result = files
        .checkpoint
        .as_ref()
        .filter(|_| arguments.part.is_some())
        .unwrap_or(&files.image)
        .display();
    let ([width, height], spp, seconds) =
        (render.size(), render.spp_done(), started.elapsed().as_secs_f64());
    let stopped = match render.next_iteration() {
        Some(_) => " (stopped by --time)",
        None if spp < render.spp() => " (stopped at the noise level)",
        None => "",
    };
    say(format_args!("{result}: {width}x{height}, {spp} spp in {seconds:.1} s{stopped}"));
    log::event(
        "finished",
        json!({ "file": result.to_string(), "spp_done": spp, "seconds": seconds }),
    );
}
