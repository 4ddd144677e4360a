//! The settings for the working space and the view.
//!
//! Invariant: with `ocio`, `view` is a name in that config; without it, one of the built-in views.

use sheaf_scene::{self as scene, Result, View, suggestion};

use super::Shot;
use super::key::words;
use super::stack::Stack;
use crate::Context;

words!(WorkingSpace { Rec709, Acescg });

const VIEWS: [(&str, View); 3] = [("srgb", View::Srgb), ("aces", View::Aces), ("agx", View::Agx)];
/// The start of the name of a config that is built into OpenColorIO.
const BUILT_IN: &str = "ocio://";

/// Changes `settings` as `shot` says.
pub fn apply(
    stack: &Stack,
    shot: &Shot,
    settings: &mut scene::Settings,
    context: &mut Context,
) -> Result<()> {
    let Some(keys) = shot.settings.peek() else { return Ok(()) };
    match stack.get(&keys.working_space) {
        Some(WorkingSpace::Rec709) => settings.working_space = scene::WorkingSpace::Rec709,
        Some(WorkingSpace::Acescg) => settings.working_space = scene::WorkingSpace::AcesCg,
        None => {}
    }
    let view = stack.get(&keys.view);
    if let Some(written) = stack.get(&keys.ocio) {
        let (display, view) = (stack.get(&keys.display).cloned(), view.cloned());
        let is_built_in = written.starts_with(BUILT_IN);
        let config =
            if is_built_in { Some(written.into()) } else { stack.file(&keys.ocio, context) };
        // A missing file fails the load later, together with any others.
        settings.view = config.map_or(View::Srgb, |config| View::Ocio { config, display, view });
    } else if let Some(wanted) = view {
        let found = VIEWS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        settings.view = found.map(|(_, view)| view).ok_or_else(|| {
            let nearest = suggestion(wanted, VIEWS.map(|(name, _)| name));
            stack.error(&keys.view, format!("without `ocio`, a view is srgb, aces or agx{nearest}"))
        })?;
    }
    Ok(())
}
