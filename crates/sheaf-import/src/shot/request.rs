//! The keys that say how scene files are read, which therefore apply before any is.

use sheaf_scene::Result;

use super::Shot;
use super::key::Spread;
use super::stack::{POSITIVE, Stack};
use crate::request::Request;

/// The longest that a shutter may be open, in frames.
const LONGEST_SHUTTER: f64 = 1000.0;

/// Fills in what `request` leaves open.
pub fn apply(stack: &Stack, shot: &Shot, request: &mut Request) -> Result<()> {
    if let Some(keys) = shot.camera.peek() {
        request.camera = stack.get(&keys.name).cloned();
    }
    let Some(keys) = shot.settings.peek() else { return Ok(()) };
    request.frame = request.frame.or(stack.get(&keys.frame).copied());
    request.fps = stack.number(&keys.fps, request.fps, &POSITIVE)?;
    if let Some(&Spread([open, close])) = stack.get(&keys.shutter) {
        // One number, which stands for both, is the length of a centred shutter.
        let [open, close] = if open == close { [-0.5 * open, 0.5 * open] } else { [open, close] };
        if !(0.0..=LONGEST_SHUTTER).contains(&(close - open)) {
            let cause =
                format!("expected a shutter that is open for 0 to {LONGEST_SHUTTER} frames");
            return Err(stack.error(&keys.shutter, cause));
        }
        request.shutter = Some([open, close]);
    }
    Ok(())
}
