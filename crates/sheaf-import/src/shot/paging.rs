//! The key `memory`, and the `[cache]` and `[dicing]` tables.
//!
//! Invariant: what the command line has asked for comes before any shot file.

use std::path::PathBuf;

use sheaf_scene::{Diagnostics, Result, Scene, Settings};

use super::key::{Bytes, table};
use super::stack::{POSITIVE, Stack};
use super::{Shot, camera};
use crate::assets::Spool;
use crate::context::join;
use crate::{Context, Request};

table! {
    /// The disk cache, which keeps what has been built for later frames and runs.
    Cache {
        /// Where it is; by default `SHEAF_CACHE`, or else `sheaf` in the user's cache folder.
        folder: String,
        /// The most to keep, such as "32G". With 0, nothing outlives the render.
        size: Bytes,
    }
}

table! {
    /// How finely subdivision surfaces and displaced meshes are diced.
    Dicing {
        /// The longest edge of a displaced surface, in pixels.
        pixels: f32,
        /// How many times longer edges may be far outside the frame.
        off_screen: f32,
        /// The camera that edges are measured by, as changes to the scene's.
        camera: camera::Camera,
        /// The frame at which an animated camera is held for this.
        frame: f64,
    }
}

/// Fills in what has to be known of the budget before any scene is read.
pub fn request(stack: &Stack, shot: &Shot, request: &mut Request) -> Result<()> {
    let keys = [Some(&shot.memory), shot.settings.peek().map(|keys| &keys.memory)];
    let given = keys.into_iter().flatten().filter_map(|key| Some((key, stack.get(key)?.0)));
    if let Some((key, bytes)) = given.max_by_key(|(key, _)| key.order()) {
        if bytes == 0 {
            return Err(stack.error(key, "expected more than 0"));
        }
        request.memory.get_or_insert(bytes);
    }
    if let Some(keys) = shot.cache.peek()
        && let Some(written) = stack.get(&keys.folder)
    {
        request.cache.get_or_insert(join(stack.writer(&keys.folder).path(), written));
    }
    Ok(())
}

/// Changes `settings` as `shot` and `request` say, but for the dicing camera.
pub fn apply(stack: &Stack, shot: &Shot, request: &Request, settings: &mut Settings) -> Result<()> {
    (settings.memory, settings.cache.folder) = (request.memory, request.cache.clone());
    settings.cache.size = shot.cache.peek().and_then(|keys| Some(stack.get(&keys.size)?.0));
    if let Some(keys) = shot.dicing.peek() {
        let dicing = &mut settings.dicing;
        dicing.pixels = stack.number(&keys.pixels, dicing.pixels, &POSITIVE)?;
        dicing.off_screen = stack.number(&keys.off_screen, dicing.off_screen, &POSITIVE)?;
    }
    Ok(())
}

/// Sets the dicing camera, once `scene` has its own. `files` are those that it was read from.
pub fn dicing_camera(
    stack: &Stack,
    shot: &Shot,
    files: &[(PathBuf, String)],
    scene: &mut Scene,
    context: &mut Context,
) -> Result<()> {
    let Some(keys) = shot.dicing.peek() else { return Ok(()) };
    let name = keys.camera.peek().and_then(|camera| stack.get(&camera.name));
    let frame = stack.get(&keys.frame).copied();
    let mut view = Scene { camera: scene.camera.clone(), up: scene.up, ..Scene::default() };
    if name.is_some() || frame.is_some() {
        // The files are read again for this view alone. What they have to say has been said.
        let unheard = Diagnostics::default();
        let mut again = Context::new(&unheard);
        again.request = context.request.clone();
        again.request.camera = name.cloned().or(again.request.camera);
        again.request.frame = frame.or(again.request.frame);
        again.spool = Spool::new(&again.request, &unheard);
        again.search.remap = context.search.remap.clone();
        view.camera = None;
        std::mem::swap(&mut again.memory, &mut context.memory);
        let read = files.iter().try_for_each(|(path, _)| crate::read(path, &mut view, &mut again));
        std::mem::swap(&mut again.memory, &mut context.memory);
        read?;
        again.check_camera(&view).map_err(|cause| stack.error(&shot.dicing, cause))?;
        view.up = scene.up;
        if name.is_none() {
            camera::apply(stack, &shot.camera, &mut view, &unheard)?;
        }
    } else if keys.camera.peek().is_none() {
        return Ok(());
    }
    camera::apply(stack, &keys.camera, &mut view, context.diagnostics)?;
    scene.settings.dicing.camera = view.camera;
    Ok(())
}
