//! Cuts a shot into tasks: one for each frame of each pass, or for each part of that; then those that merge, and those that denoise.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Args, CommandFactory};
use sheaf_film::Format;
use sheaf_render::{Options, Scene, farm};

use super::{Step, text};
use crate::arguments::{Command, RenderArguments, SubmitArguments};
use crate::files::{self, Files};
use crate::reader::{self, Warnings};
use crate::{Result, warn};

/// The most tasks of a step.
const TASKS: usize = 100_000;
/// The arguments that differ from task to task. A task gets the others as they were given.
const OWN: [&str; 7] =
    ["files", "frames", "passes", "output", "stats", "resume", "checkpoint_folder"];

pub struct Shot<'a> {
    arguments: &'a SubmitArguments,
    passes: Vec<Pass>,
}

struct Pass {
    name: Option<String>,
    pattern: PathBuf,
    /// Each frame, if it is asked for by number, and its files.
    frames: Vec<(Option<i32>, Files)>,
    /// A later step denoises them with their neighbours.
    borrows: bool,
    needs_gpu: bool,
}

impl<'a> Shot<'a> {
    /// Reads the first frame of each pass, so that a mistake shows before it has waited in a queue.
    pub fn load(arguments: &'a SubmitArguments) -> Result<Self> {
        let (render, given, mut warnings) =
            (&arguments.render, &arguments.render.scene, Warnings::default());
        let options =
            arguments.split.into_iter().fold(render.options().temporal(false), |options, parts| {
                farm::part(options, [0, parts])
            });
        let options = given
            .frames()
            .iter()
            .take(1)
            .fold(options, |options, &frame| options.frame(frame.into()));
        let names = reader::passes(given, &options)?;
        if names.len() * given.frames().len().max(1) * arguments.split.unwrap_or(1) as usize > TASKS
        {
            return Err(format!("the shot is over the limit of {TASKS} tasks").into());
        }
        let load = |name: Option<String>| {
            let options = name.iter().fold(options.clone(), Options::pass);
            let scene = Scene::load(&given.files, &options)?;
            warnings.print(scene.diagnostics());
            if given.frames().len() > 1
                && farm::lends_camera(&scene)
                && scene.frame_range().is_some()
            {
                return Err(
                    "the scene has no camera, so each task would make up another: give it one"
                        .into(),
                );
            }
            let pattern = files::pattern(render, &scene);
            let of = |frame: Option<f64>| {
                Files::new(render, (&scene, &pattern), name.as_deref(), (frame, [false; 2]))
            };
            let mut frames = Vec::from_iter(
                given.frames().iter().map(|&frame| (Some(frame), of(Some(frame.into())))),
            );
            frames.extend(frames.is_empty().then(|| (None, of(scene.frame()))));
            frames[0].1.check_with(&scene, &[])?;
            let mut borrows = farm::borrows(&scene)
                && given
                    .frames
                    .as_ref()
                    .is_some_and(|frames| frames.has_neighbours() || frames.parts_neighbours());
            if borrows && Format::of(&pattern) == Ok(Format::Png) {
                warn([format!(
                    "{}: a PNG cannot keep features, so each frame is denoised by itself",
                    pattern.display()
                )]);
                borrows = false;
            }
            Ok(Pass { name, pattern, frames, borrows, needs_gpu: farm::needs_gpu(&scene) })
        };
        Ok(Self { arguments, passes: names.into_iter().map(load).collect::<Result<_>>()? })
    }

    /// Its first image.
    pub fn image(&self) -> &Path {
        &self.passes[0].frames[0].1.image
    }

    /// Its steps, whose `checkpoints` go in this folder if there are any.
    pub fn steps(&self, checkpoints: Option<&PathBuf>) -> Result<Vec<Step>> {
        let (SubmitArguments { render, split, .. }, common) = (self.arguments, common()?);
        let flag = |name: &str, path: &Path| text(path).map(|path| format!("--{name}={path}"));
        let threads = render.threads.map(|threads| format!("--threads={threads}"));
        let [mut renders, mut merges, mut denoises] = [const { Vec::new() }; 3];
        for Pass { name, pattern, frames, borrows, .. } in &self.passes {
            let numbers = HashSet::<_>::from_iter(frames.iter().filter_map(|(frame, _)| *frame));
            for (frame, Files { image, stats, .. }) in frames {
                let mut own = common.clone();
                own.extend(
                    checkpoints
                        .map(|folder| flag("checkpoint-folder", folder))
                        .transpose()?
                        .into_iter()
                        .flat_map(|folder| [folder, "--resume".into()]),
                );
                own.extend(
                    [flag("output", pattern)?]
                        .into_iter()
                        .chain(name.as_ref().map(|name| format!("--pass={name}"))),
                );
                own.extend(
                    frame
                        .map(|frame| format!("--frames={frame}"))
                        .into_iter()
                        .chain(borrows.then(|| "--set=denoise.later=true".into())),
                );

                let parts = split.map_or(vec![None], |parts| {
                    (0..parts).map(|part| Some([part, parts])).collect()
                });
                for part in &parts {
                    let which = part.map(|[part, parts]| format!("--part={}/{parts}", part + 1));
                    let named = |stats: &PathBuf| {
                        part.map_or(stats.clone(), |[part, parts]| {
                            stats.with_extension(format!("{}of{parts}.json", part + 1))
                        })
                    };
                    let stats = render
                        .stats
                        .as_ref()
                        .map(|stats| flag("stats", &named(stats)))
                        .transpose()?;
                    renders.push(command(
                        "render",
                        own.iter().cloned().chain(which).chain(stats),
                        &render.scene.files,
                    )?);
                }
                if split.is_some() {
                    let files = Vec::from_iter(parts.iter().map(|&part| {
                        files::checkpoint(image, checkpoints.map(PathBuf::as_path), part)
                    }));
                    let stats = stats.as_deref().map(|stats| flag("stats", stats)).transpose()?;
                    merges.push(command(
                        "merge",
                        [flag("output", image)?].into_iter().chain(stats),
                        &files,
                    )?);
                }
                let beside = |(side, step): (&str, i32)| {
                    let other = (*frame)?
                        .checked_add(step)
                        .filter(|other| *borrows && numbers.contains(other))?;
                    Some(flag(side, &files::of_frame(pattern, name.as_deref(), Some(other.into()))))
                };
                let neighbours = [("previous", -1), ("next", 1)]
                    .into_iter()
                    .filter_map(beside)
                    .collect::<Result<Vec<_>>>()?;
                if !neighbours.is_empty() {
                    denoises.push(command(
                        "denoise",
                        neighbours.into_iter().chain(["--in-place".into()]).chain(threads.clone()),
                        std::slice::from_ref(image),
                    )?);
                }
            }
        }
        // Merging refuses a frame that lacks a part, and still delivers the others.
        let steps =
            [("render", false, renders), ("merge", true, merges), ("denoise", false, denoises)];
        Ok(steps
            .into_iter()
            .filter(|step| !step.2.is_empty())
            .map(|(name, survives_failure, tasks)| Step {
                name,
                survives_failure,
                needs_gpu: name == "render" && self.passes.iter().any(|pass| pass.needs_gpu),
                tasks,
            })
            .collect())
    }
}

/// The arguments of a subcommand with this `name`. No name of its `files` can be taken for a flag.
fn command(
    name: &str,
    flags: impl Iterator<Item = String>,
    files: &[PathBuf],
) -> Result<Vec<String>> {
    [name.into()]
        .into_iter()
        .chain(flags)
        .chain(["--".into()])
        .map(Ok)
        .chain(files.iter().map(|file| text(file)))
        .collect()
}

/// The flags of `sheaf render` that this command was given, but for those that are each task's [own](OWN).
fn common() -> Result<Vec<String>> {
    let (matches, mut words) = (Command::command().get_matches(), Vec::new());
    let (_, matches) = matches.subcommand().expect("this is one");
    for argument in RenderArguments::augment_args(clap::Command::new("render")).get_arguments() {
        let (id, long) = (argument.get_id().as_str(), argument.get_long().unwrap_or_default());
        if OWN.contains(&id) || matches.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        for value in matches.get_raw(id).into_iter().flatten() {
            words.push(if argument.get_action().takes_values() {
                format!("--{long}={}", text(value.as_ref())?)
            } else {
                format!("--{long}")
            });
        }
    }
    Ok(words)
}
