//! `sheaf merge`.
//!
//! A part holds only sums. Mattes, motion and the image's header need the scene, so that is loaded again as the first part's
//! command loaded it.

use std::ffi::OsString;
use std::path::{self, PathBuf};

use clap::Parser;
use serde::{Deserialize, Serialize};
use sheaf_render::{Options, Render, Scene, farm};

use crate::arguments::{Command, MergeArguments};
use crate::reader::Warnings;
use crate::watch::Watch;
use crate::{Result, outputs, render, say};

/// The command that has rendered a part.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    folder: OsString,
    words: Vec<OsString>,
    /// Which of its passes and frames that was.
    pass: Option<String>,
    frame: Option<f64>,
}

impl Origin {
    pub fn of_this_command(pass: Option<String>, frame: Option<f64>) -> Result<Self> {
        Ok(Self {
            folder: std::env::current_dir()?.into(),
            words: std::env::args_os().collect(),
            pass,
            frame,
        })
    }
}

pub fn run(arguments: &MergeArguments) -> Result {
    Watch::start()?;
    let named = Vec::from_iter([&*arguments.output].into_iter().chain(arguments.stats.as_deref()));
    outputs::check(&named, arguments.parts.iter().map(PathBuf::as_path))?;
    let origin = serde_json::from_value(farm::origin(&arguments.parts)?).ok();
    let command =
        origin.as_ref().and_then(|origin: &Origin| Command::try_parse_from(&origin.words).ok());
    let (Some(Origin { folder, pass, frame, .. }), Some(Command::Render(given))) =
        (origin, command)
    else {
        return Err(format!(
            "{}: it does not say how its scene is loaded",
            arguments.parts[0].display()
        )
        .into());
    };

    let parts = arguments.parts.iter().map(path::absolute).collect::<std::io::Result<Vec<_>>>()?;
    let (image, stats) = (
        path::absolute(&arguments.output)?,
        arguments.stats.as_ref().map(path::absolute).transpose()?,
    );
    let folder = arguments.from.clone().unwrap_or(folder.into());
    std::env::set_current_dir(&folder).map_err(|cause| {
        format!(
            "{}: the scene is loaded from this folder, unless --from names another: {cause}",
            folder.display()
        )
    })?;
    let mut options = pass
        .into_iter()
        .fold(given.options().temporal(false).device(sheaf_render::Device::Cpu), Options::pass);
    options = frame.into_iter().fold(options, Options::frame);
    options = arguments.threads.into_iter().fold(options, Options::threads);
    options = arguments.memory.into_iter().fold(options, |options, size| options.memory(size.0));
    let scene = Scene::load(&given.scene.files, &options)?;
    let written = scene.written(&image);
    outputs::check(
        &Vec::from_iter(written.iter().chain(&stats).map(PathBuf::as_path)),
        scene.files(),
    )?;
    written.iter().chain(&stats).for_each(|path| sheaf_film::sweep(path));

    let mut render = Render::new(scene)?;
    farm::merge(&mut render, &parts)?;
    render::write_image(&render, &image)?;
    render::write_statistics(&render, stats.as_deref())?;
    Warnings::default().print(&render.diagnostics());
    let [width, height] = render.size();
    say(format_args!(
        "{}: {width}x{height}, {} spp from {} parts",
        arguments.output.display(),
        render.spp_done(),
        parts.len()
    ));
    Ok(())
}
