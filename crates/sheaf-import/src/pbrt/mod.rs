//! pbrt-v4 scenes.
//!
//! Invariant: a scene means what it means to pbrt-v4, quirks included, or a diagnostic says how it
//! differs. As in pbrt, names are resolved once the whole file is read, so textures, materials and
//! instances may be used before they are defined.

mod assemble;
mod camera;
mod curves;
mod directives;
mod files;
mod goniometric;
mod lexer;
mod light;
mod material;
mod medium;
mod motion;
mod parameters;
mod patch;
mod presets;
mod settings;
mod shape;
mod texture;
mod voxels;

#[cfg(test)]
mod tests;

use std::path::Path;

use sheaf_scene::{Result, Scene};

use crate::context::Context;

/// Appends the file's contents to `scene`. If the file has anything before `WorldBegin`, its camera
/// and settings replace the scene's.
pub(crate) fn read(path: &Path, scene: &mut Scene, context: &mut Context) -> Result<()> {
    let mut files = files::Files::new(path, context);
    let (header, world) = directives::parse(path, &mut files, scene)?;
    let shutter = motion::Shutter::of(&header.camera)?;
    if header.is_present {
        scene.camera_medium =
            world.media.find(header.camera_medium.as_ref(), &header.camera.place)?;
    }
    header.apply(shutter, &mut files, scene)?;
    world.assemble(shutter, &mut files, scene)
}
