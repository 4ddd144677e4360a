//! Loads and builds the passes and the frames that a command was asked for.
//!
//! Invariant: each warning is printed once, as early as it is known.

use std::collections::HashSet;

use sheaf_render::{Diagnostic, Options, Render, Scene, Sequence};

use crate::Result;
use crate::arguments::SceneArguments;

/// The warnings that have been printed.
#[derive(Default)]
pub struct Warnings(HashSet<String>);

impl Warnings {
    pub fn print(&mut self, diagnostics: &[Diagnostic]) {
        crate::warn(
            diagnostics.iter().map(ToString::to_string).filter(|line| self.0.insert(line.clone())),
        );
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

/// For each pass and then each frame, lets `plan` look at the scene and the pass's name, and then gives `work` that plan and the render.
pub fn each_render<T>(
    (given, options): (&SceneArguments, Options),
    warnings: &mut Warnings,
    mut plan: impl FnMut(&Scene, Option<&str>) -> Result<T>,
    mut work: impl FnMut(T, &mut Render, &mut Warnings) -> Result,
) -> Result {
    let passes = if given.passes.is_empty() {
        Scene::passes(&given.files, &options)?
    } else {
        given.passes.clone()
    };
    if passes.is_empty() {
        return each_frame((given, options), warnings, |scene| plan(scene, None), work);
    }
    passes.iter().try_for_each(|pass| {
        each_frame(
            (given, options.clone().pass(pass)),
            warnings,
            |scene| plan(scene, Some(pass)),
            &mut work,
        )
    })
}

fn each_frame<T>(
    (given, options): (&SceneArguments, Options),
    warnings: &mut Warnings,
    mut plan: impl FnMut(&Scene) -> Result<T>,
    mut work: impl FnMut(T, &mut Render, &mut Warnings) -> Result,
) -> Result {
    let frames = given.frames.as_ref().map_or(&[][..], |frames| &frames.0);
    if frames.len() < 2 {
        // Nothing need be kept for a next frame.
        let options = frames.iter().fold(options, |options, &frame| options.frame(frame.into()));
        let scene = Scene::load(&given.files, &options)?;
        let plan = plan(&scene)?;
        warnings.print(scene.diagnostics());
        let mut render = Render::new(scene)?;
        warnings.print(&render.diagnostics());
        return work(plan, &mut render, warnings);
    }
    let mut sequence = Sequence::new(&given.files, &options);
    for &frame in frames {
        let scene = sequence.load(frame.into())?;
        let plan = plan(&scene)?;
        warnings.print(scene.diagnostics());
        let render = sequence.build(scene)?;
        warnings.print(&render.diagnostics());
        work(plan, render, warnings)?;
    }
    Ok(())
}
