//! Readers of scene, mesh and image files.
//!
//! Invariant: a reader only appends to the scene, so any files can be loaded together.
//!
//! Internal to Sheaf: this interface may change in any release.

pub mod context;
pub mod image;
mod pbrt;
pub mod ply;
mod polygon;
pub mod source;
mod spectrum;

use std::path::{Path, PathBuf};

use glam::DAffine3;
use sheaf_scene::{Diagnostics, Error, Material, Object, Result, Scene, Shape, Surface};

pub use self::context::Context;
pub use self::image::read_image;

/// Reads `paths` into one scene, then applies `overrides`, each a `KEY=VALUE` of a shot file.
pub fn load(paths: &[PathBuf], overrides: &[String], diagnostics: &Diagnostics) -> Result<Scene> {
    if let Some(first) = overrides.first() {
        return Err(Error::at(first, "unknown key"));
    }
    let mut context = Context::new(diagnostics);
    let mut scene = Scene::default();
    let outcome = paths.iter().try_for_each(|path| {
        context.enter(path, path.display())?;
        read(path, &mut scene, &mut context)?;
        context.leave();
        Ok(())
    });
    context.finish(outcome)?;
    scene.settings.validate()?;
    Ok(scene)
}

/// Appends the file `path`, which the caller has entered, to `scene`.
fn read(path: &Path, scene: &mut Scene, context: &mut Context) -> Result<()> {
    match source::format_of(path).as_str() {
        "pbrt" => pbrt::read(path, scene, context),
        "ply" => {
            let shape = scene.add_shape(Shape::Mesh(ply::asset(path)));
            let material = scene.add_material(Material::new("neutral", Surface::diffuse(0.5)));
            let name = path.display().to_string();
            scene.objects.push(Object::surface(name, DAffine3::IDENTITY, shape, material));
            Ok(())
        }
        _ => Err(Error::at(path.display(), "not a scene: expected .toml, .pbrt, .obj or .ply")),
    }
}
