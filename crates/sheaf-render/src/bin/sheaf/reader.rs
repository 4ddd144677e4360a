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

/// The passes that are asked for; or else the whole frame.
pub fn passes(given: &SceneArguments, options: &Options) -> Result<Vec<Option<String>>> {
    let names = if given.passes.is_empty() {
        Scene::passes(&given.files, options)?
    } else {
        given.passes.clone()
    };
    Ok(if names.is_empty() { vec![None] } else { names.into_iter().map(Some).collect() })
}

/// For each pass and then each frame, lets `plan` look at the scene and the pass's name, and then gives `work` that plan and the
/// render. A frame that gets no plan is not built.
pub fn each_render<T>(
    (given, options): (&SceneArguments, Options),
    warnings: &mut Warnings,
    mut plan: impl FnMut(&Scene, Option<&str>) -> Result<Option<T>>,
    mut work: impl FnMut(T, &mut Render, &mut Warnings) -> Result,
) -> Result {
    let passes = passes(given, &options)?;
    crate::log::expect(passes.len() * given.frames().len().max(1));
    passes.iter().try_for_each(|pass| {
        each_frame(
            (given, pass.iter().fold(options.clone(), Options::pass)),
            warnings,
            |scene| plan(scene, pass.as_deref()),
            &mut work,
        )
    })
}

fn each_frame<T>(
    (given, options): (&SceneArguments, Options),
    warnings: &mut Warnings,
    mut plan: impl FnMut(&Scene) -> Result<Option<T>>,
    mut work: impl FnMut(T, &mut Render, &mut Warnings) -> Result,
) -> Result {
    let frames = given.frames();
    if frames.len() < 2 {
        // Nothing need be kept for a next frame.
        let options = frames.iter().fold(options, |options, &frame| options.frame(frame.into()));
        let scene = Scene::load(&given.files, &options)?;
        let Some(plan) = plan(&scene)? else { return Ok(()) };
        warnings.print(scene.diagnostics());
        let mut render = Render::new(scene)?;
        warnings.print(&render.diagnostics());
        return work(plan, &mut render, warnings);
    }
    let mut sequence = Sequence::new(&given.files, &options);
    for &frame in frames {
        let scene = sequence.load(frame.into())?;
        let Some(plan) = plan(&scene)? else { continue };
        warnings.print(scene.diagnostics());
        let render = sequence.build(scene)?;
        warnings.print(&render.diagnostics());
        work(plan, render, warnings)?;
    }
    Ok(())
}
