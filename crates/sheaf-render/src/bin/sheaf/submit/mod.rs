//! `sheaf submit`: a shot as steps of tasks, which a farm's own scheduler runs.
//!
//! Invariant: a task is one `sheaf` command, which may be killed and run again any number of times.

mod openjd;
mod script;
mod slurm;
mod steps;

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use sheaf_film::write_atomically;

use self::steps::Shot;
use crate::arguments::{Keeping, SubmitArguments};
use crate::{Result, print_table, refuse, render};

/// Tasks that may run at once, after those of the step before.
struct Step {
    name: &'static str,
    /// Whether it is of any use once a task of that step has failed.
    survives_failure: bool,
    /// Whether each task needs a GPU.
    needs_gpu: bool,
    /// The arguments of each task.
    tasks: Vec<Vec<String>>,
}

pub fn run(arguments: &SubmitArguments) -> Result {
    if arguments.render.part.is_some() {
        refuse("--split says how many parts a frame has, and each task gets its own --part");
    }
    render::check(&arguments.render)?;
    let shot = Shot::load(arguments)?;
    if !arguments.no_slurm {
        slurm::check()?;
    }
    let folder = make_folder(arguments, shot.image())?;
    let checkpoints =
        arguments.render.checkpoint_folder.clone().unwrap_or_else(|| folder.join("checkpoints"));
    let steps =
        shot.steps((arguments.render.checkpoints != Keeping::Off).then_some(&checkpoints))?;
    for inner in [&folder.join("logs"), &checkpoints] {
        fs::create_dir_all(inner).map_err(|cause| format!("{}: {cause}", inner.display()))?;
    }

    let program = arguments.program.clone().map_or_else(std::env::current_exe, Ok)?;
    let (program, home) = (text(&program)?, text(&std::env::current_dir()?)?);
    let scripts = Vec::from_iter(steps.iter().map(|step| script::of(step, &program, &home)));
    for (step, script) in steps.iter().zip(&scripts) {
        write_atomically(&folder.join(step.name).with_extension("sh"), |file| {
            file.write_all(script.as_bytes())
        })?;
    }
    let (name, template) = (name(shot.image()), folder.join("template.json"));
    write_atomically(&template, |file| {
        writeln!(file, "{:#}", openjd::template(&name, steps.iter().zip(&scripts)))
    })?;
    print_table(&[
        ("job", folder.display().to_string()),
        ("template", template.display().to_string()),
    ])?;
    if arguments.no_slurm { Ok(()) } else { slurm::submit(arguments, (&name, &folder), &steps) }
}

/// A `path` as it can stand in a template.
fn text(path: &Path) -> Result<String> {
    Ok(path
        .to_str()
        .ok_or_else(|| format!("{}: a job's paths have to be UTF-8", path.display()))?
        .into())
}

/// What a farm's lists call the job of an `image`.
fn name(image: &Path) -> String {
    let stem = image.file_prefix().unwrap_or_default().to_string_lossy();
    stem.chars()
        .take(64)
        .map(|letter| if letter.is_alphanumeric() || letter == '-' { letter } else { '_' })
        .collect()
}

/// The folder that is asked for; or else a new one, so that no task meets the checkpoints of an earlier version of the shot.
fn make_folder(arguments: &SubmitArguments, image: &Path) -> Result<PathBuf> {
    let make = || match &arguments.job {
        Some(folder) => fs::create_dir_all(folder).map(|()| folder.clone()),
        None => {
            let candidates = (1..)
                .map(|number: u64| image.with_file_name(format!("{}.job{number}", name(image))));
            let mut attempts = candidates.map(|folder| fs::create_dir(&folder).map(|()| folder));
            attempts
                .find(|attempt| {
                    !attempt
                        .as_ref()
                        .is_err_and(|cause| cause.kind() == io::ErrorKind::AlreadyExists)
                })
                .expect("numbers do not run out")
        }
    };
    let place = arguments.job.as_deref().unwrap_or(image).display();
    Ok(make()
        .and_then(path::absolute)
        .map_err(|cause| format!("{place}: the job's folder cannot be made: {cause}"))?)
}
