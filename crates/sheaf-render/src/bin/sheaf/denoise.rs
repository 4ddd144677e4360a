//! `sheaf denoise`.
//!
//! Invariant: it reads only features, so a file gives the same picture whether or not it has been denoised before.

use std::path::{Path, PathBuf};

use sheaf_denoise::Oidn;
use sheaf_film::{Format, Rendered};
use sheaf_import::file::{has_frame, numbered};

use crate::arguments::DenoiseArguments;
use crate::watch::Watch;
use crate::{Result, outputs, refuse, say, warn};

pub fn run(arguments: &DenoiseArguments) -> Result {
    let DenoiseArguments { file, output, frames, previous, next, .. } = arguments;
    let output = output.as_ref().unwrap_or(file);
    match frames {
        _ if Format::of(output) != Ok(Format::Exr) => {
            refuse(format!("{} does not end in .exr", output.display()))
        }
        None if has_frame(file) || has_frame(output) => {
            refuse("--frames has to say what #### stands for")
        }
        Some(_) if !has_frame(file) => {
            refuse(format!("{} has no #### for the frame number", file.display()))
        }
        Some(frames) if frames.0.len() > 1 && !has_frame(output) => {
            outputs::refuse_unnumbered(output)
        }
        _ => {}
    }
    let is_temporal = !(arguments.no_temporal || arguments.oidn);
    let named = |path: &Path, frame: f64| numbered(path, Some(frame));
    let of_frame = |frame: f64| {
        (
            named(file, frame),
            [-1.0, 1.0].map(|step| is_temporal.then(|| named(file, frame + step))),
            named(output, frame),
        )
    };
    let jobs: Vec<_> = match frames {
        Some(frames) => frames.0.iter().map(|&frame| of_frame(frame.into())).collect(),
        None => vec![(file.clone(), [previous.clone(), next.clone()], output.clone())],
    };
    let written: Vec<_> = jobs.iter().map(|job| job.2.as_path()).collect();
    outputs::check(
        &written,
        jobs.iter()
            .flat_map(|job| job.1.iter().flatten().chain([&job.0]))
            .map(PathBuf::as_path)
            .filter(|_| !arguments.in_place),
    )?;

    let oidn = arguments.oidn.then(Oidn::load).transpose()?;
    Watch::start()?;
    let pool = sheaf_engine::pool(arguments.threads.map_or(0, |threads| threads as usize))?;
    for (file, neighbours, output) in &jobs {
        let (image, count) = pool.install(|| denoise(file, neighbours, oidn.as_ref()))?;
        sheaf_film::sweep(output);
        pool.install(|| image.write(output))?;
        say(format_args!(
            "{}: denoised from {count} frame{}",
            output.display(),
            if count > 1 { "s" } else { "" }
        ));
    }
    Ok(())
}

/// The denoised `file`, and the frames that have gone into it.
fn denoise(
    file: &Path,
    neighbours: &[Option<PathBuf>; 2],
    oidn: Option<&Oidn>,
) -> sheaf_scene::Result<(Rendered, usize)> {
    let mut image = Rendered::read(file)?;
    let frame = image.frame()?;
    let neighbour = |path: &Option<PathBuf>| match path {
        Some(path) if !path.exists() => {
            warn([format!(
                "{}: it is missing, so {} is denoised from fewer frames",
                path.display(),
                file.display()
            )]);
            Ok(None)
        }
        Some(path) => Rendered::read(path)
            .and_then(|other| other.check_alike(&image).and_then(|()| other.frame()))
            .map(Some),
        None => Ok(None),
    };
    let neighbours = [neighbour(&neighbours[0])?, neighbour(&neighbours[1])?];
    let broken =
        frame.features.iter().filter(|pixel| pixel.samples != 0.0 && !pixel.is_known()).count();
    if broken > 0 {
        warn([format!(
            "{}: {broken} of its pixels are not numbers, and take after their neighbours",
            file.display()
        )]);
    }

    let mut pixels = vec![[0.0; 4]; frame.features.len()];
    match oidn {
        Some(oidn) => oidn
            .denoise(frame.size, &frame.features, &mut pixels)
            .map_err(sheaf_scene::Error::new)?,
        None => frame.denoise(
            neighbours.each_ref().map(Option::as_ref),
            rayon::current_num_threads(),
            &mut pixels,
        ),
    }
    image.replace(&pixels)?;
    Ok((image, 1 + neighbours.iter().flatten().count()))
}
