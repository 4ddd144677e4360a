//! Readers of scene, mesh and image files.
//!
//! Invariant: a reader only appends to the scene, so any files can be loaded together.
//!
//! Internal to Sheaf: this interface may change in any release.

mod assets;
mod casting;
pub mod colour;
pub mod context;
mod coordinates;
mod defaults;
mod expression;
pub mod file;
pub mod formulas;
mod gltf;
mod groom;
pub mod ies;
pub mod image;
pub mod materialx;
mod media;
pub mod network;
mod obj;
mod pbrt;
mod per_face;
pub mod ply;
mod polygon;
pub mod ptex;
mod reach;
mod request;
mod shapes;
mod shot;
mod sky;
pub mod source;
mod spectrum;
pub mod surfaces;
mod term;
mod usd;
pub mod vdb;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::DAffine3;
use sheaf_scene::{
    Diagnostics, Emission, Error, Material, Object, Result, Rgb, Scene, Shape, Surface,
};

pub use self::context::Context;
pub use self::image::read_image;
pub use self::request::{Memory, Request};
pub use self::shot::rig::restate_move;
pub use self::shot::schema as shot_schema;
use self::source::{Source, format_of};

/// Reads `paths` into one scene, then applies `overrides`, each a `KEY=VALUE` of a shot file.
/// [`Error::is_usage`] tells a bad override from a bad file.
pub fn load(paths: &[PathBuf], overrides: &[String], diagnostics: &Diagnostics) -> Result<Scene> {
    load_frame(paths, overrides, Request::default(), &mut Memory::default(), diagnostics)
}

/// The same, as `request` asks. `memory` holds what the frames of a sequence share.
pub fn load_frame(
    paths: &[PathBuf],
    overrides: &[String],
    request: Request,
    memory: &mut Memory,
    diagnostics: &Diagnostics,
) -> Result<Scene> {
    let (mut context, mut scene) = (Context::new(diagnostics), Scene::default());
    (context.request, context.memory) = (request.clone(), std::mem::take(memory));
    let outcome = shot::load(paths, overrides, &mut scene, &mut context);
    *memory = std::mem::take(&mut context.memory);
    memory.wanted = context.files.iter().chain(&context.absent).cloned().collect();
    if let Some(shutter) =
        context.request.shutter.filter(|_| context.read_without_shutter && outcome.is_ok())
    {
        // A later file's camera has opened the shutter on what an earlier file read as still.
        diagnostics.take();
        drop((scene, context));
        let request = Request { shutter: Some(shutter), ..request };
        return load_frame(paths, overrides, request, &mut Memory::default(), diagnostics);
    }
    scene.settings.frame = context.request.frame;
    scene.files.extend(context.files.iter().cloned());
    if outcome.is_ok() {
        coordinates::check(&scene, &context);
        shapes::settle(&mut scene, &mut context.origins, &context.ptexes.triangular, diagnostics);
    }
    let decorative = std::mem::take(&mut context.decorative);
    let (casting, area_lights) =
        (std::mem::take(&mut context.casting), std::mem::take(&mut context.area_lights));
    context.finish(outcome)?;
    if scene.objects.is_empty() {
        diagnostics.warn("scene", "it is empty: there are no objects");
    }
    media::show_edges(&mut scene, diagnostics);
    defaults::light_if_dark(&mut scene, &decorative, diagnostics);
    scene.settings.validate()?;
    casting.resolve(&mut scene, &area_lights, diagnostics)?;
    if !request.is_interactive {
        shot::rig::amplify(&mut scene);
    }
    colour::working::convert(&mut scene, diagnostics);
    // These are numbers, and not colours.
    for (name, value) in casting.values {
        let emission = Some(Emission::new(Rgb::ONE, value, true));
        let material = scene.add_material(Material {
            emission,
            ..Material::new(name.clone(), Surface::Intangible)
        });
        scene.settings.outputs.values.push((name, material));
    }
    Ok(scene)
}

/// The passes of the shot files among `paths` and `overrides`, in order, and whether each is enabled. No other file is read.
pub fn passes(paths: &[PathBuf], overrides: &[String]) -> Result<Vec<(String, bool)>> {
    shot::passes(paths, overrides, &mut Context::new(&Diagnostics::default()))
}

/// Appends the file `path`, which the caller has entered, to `scene`. It is not a shot file.
fn read(path: &Path, scene: &mut Scene, context: &mut Context) -> Result<()> {
    match format_of(path).as_str() {
        "pbrt" => pbrt::read(path, scene, context),
        "gltf" | "glb" => gltf::read(path, scene, context),
        "usd" | "usda" | "usdc" | "usdz" => usd::read(path, scene, context),
        "obj" => obj::read(&Source::read(path, context.diagnostics)?, scene, context),
        "ply" if ply::holds_particles(path) => ply::read_particles(path, scene, context),
        "ply" => {
            let shape =
                context.origins.add(scene, Shape::Mesh(ply::asset(path)), ply::origin(path));
            let material = scene.add_material(defaults::material());
            scene.objects.push(Object::surface("", DAffine3::IDENTITY, shape, material));
            Ok(())
        }
        format if media::FORMATS.contains(&format) => media::read(path, scene, context),
        _ => Err(Error::at(
            path.display(),
            "not a scene: expected .toml, .usd, .pbrt, .gltf, .glb, .obj, .ply or .vdb",
        )),
    }
}

/// Reads a file as it is. The parts of a model are named under the model's own name.
fn include(path: &Path, scene: &mut Scene, context: &mut Context) -> Result<()> {
    let first = scene.objects.len();
    read(path, scene, context)?;
    if !matches!(format_of(path).as_str(), "pbrt" | "usd" | "usda" | "usdc" | "usdz") {
        let model = path.file_prefix().unwrap_or_default().to_string_lossy();
        for object in &mut scene.objects[first..] {
            object.name = child_name(&model, &object.name);
        }
    }
    Ok(())
}

/// Reads only the objects of a file that `place` names, and leaves the caller to place them.
fn read_objects(
    path: &Path,
    place: impl Display,
    scene: &mut Scene,
    context: &mut Context,
) -> Result<Vec<Object>> {
    let (objects, lights) = (scene.objects.len(), scene.lights.len());
    let (camera, settings) = (scene.camera.take(), scene.settings.clone());
    let camera_medium = scene.camera_medium;
    context.enter(path, &place)?;
    read(path, scene, context)?;
    context.leave();
    if scene.camera.is_some() || scene.lights.len() > lights {
        let message = "the camera, settings and lights of a placed file are ignored";
        context.diagnostics.warn(place, message);
    }
    scene.lights.truncate(lights);
    (scene.camera, scene.settings, scene.camera_medium) = (camera, settings, camera_medium);
    Ok(scene.objects.split_off(objects))
}

/// `parent/child`, or the one of them that is not empty.
fn child_name(parent: &str, child: &str) -> Arc<str> {
    let separator = if parent.is_empty() || child.is_empty() { "" } else { "/" };
    [parent, separator, child].concat().into()
}
