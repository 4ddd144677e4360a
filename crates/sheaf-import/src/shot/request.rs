//! The keys that say how scene files are read, which therefore apply before any is.

use std::cmp::Reverse;

use sheaf_scene::{Result, Up};

use super::key::Spread;
use super::stack::{Layer, POSITIVE, Stack};
use super::{Shot, entries};
use crate::context::{Context, join};
use crate::request::Request;

/// The longest that a shutter may be open, in frames.
const LONGEST_SHUTTER: f64 = 1000.0;

/// Fills in what `request` leaves open.
pub fn apply(stack: &Stack, shot: &Shot, request: &mut Request) -> Result<()> {
    request.names_assets = shot.outputs.peek().is_some() || shot.passes.peek().is_some();
    if let Some(keys) = shot.gltf.peek() {
        request.gltf = keys.choices(stack)?;
    }
    super::usd::apply(stack, &shot.usd, &mut request.usd)?;
    if let Some(keys) = shot.camera.peek() {
        let name = stack.get(&keys.name).cloned();
        request.camera = request.camera.take().or(name);
    }
    let Some(keys) = shot.settings.peek() else { return Ok(()) };
    request.frame = request.frame.or(stack.get(&keys.frame).copied());
    request.fps = stack.number(&keys.fps, request.fps, &POSITIVE)?;
    if keys.up.peek().is_some() || keys.metres_per_unit.peek().is_some() {
        let up = if stack.get(&keys.up) == Some(&super::settings::Up::Z) { Up::Z } else { Up::Y };
        request.world = Some((up, stack.number(&keys.metres_per_unit, 1.0, &POSITIVE)?));
    }
    if let Some(&Spread([open, close])) = stack.get(&keys.shutter) {
        // One number, which stands for both, is the length of a centred shutter.
        let [open, close] = if open == close { [-0.5 * open, 0.5 * open] } else { [open, close] };
        if !(0.0..=LONGEST_SHUTTER).contains(&(close - open)) {
            let cause =
                format!("expected a shutter that is open for 0 to {LONGEST_SHUTTER} frames");
            return Err(stack.error(&keys.shutter, cause));
        }
        request.shutter = request.shutter.filter(|_| request.keeps_shutter).or(Some([open, close]));
    }
    Ok(())
}

/// Tells `context` how to look for files, now that the stack is whole.
pub fn apply_paths(stack: &Stack, shot: &Shot, context: &mut Context) {
    let allow_missing = shot.settings.peek().and_then(|keys| stack.get(&keys.allow_missing));
    context.allow_missing = allow_missing == Some(&true);
    context.search.remap.clear();
    let mut rules: Vec<_> = entries(&shot.remap).collect();
    rules.sort_by_key(|(_, key, _)| Reverse(key.order()));
    for (from, key, to) in rules {
        stack.get(key);
        context.search.remap.add(from, join(stack.writer(key).path(), to));
    }
}

/// Adds the rules of `layer` alone, for the includes that are needed to make the stack.
pub fn remap_includes(layer: &Layer, context: &mut Context) {
    for (from, _, to) in entries(&layer.shot.remap) {
        context.search.remap.add(from, join(layer.path(), to));
    }
}

/// Warns of the rules that have matched no path, in this frame or one before.
pub fn report_unused_rules(stack: &Stack, shot: &Shot, context: &mut Context) {
    for (from, key, _) in entries(&shot.remap) {
        let question = format!("[remap] {from}");
        if context.search.remap.has_used(from) {
            context.memory.keep(question, ());
        } else if context.memory.recall::<()>(&question).is_none() {
            context.diagnostics.warn(stack.place(key), format!("no path starts with \"{from}\""));
        }
    }
}
