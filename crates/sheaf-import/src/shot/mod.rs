//! Shot files: TOML that includes scenes and adds to them or overrides them.
//!
//! Invariant: the shot files are merged first. They say how the other formats are read, and are
//! applied after them all, so they have the last word. Each table is declared beside the code that reads it, and
//! `docs/shot.schema.json` is generated from those declarations.

mod art;
mod camera;
mod colour;
mod gltf;
mod inspection;
mod key;
mod lights;
mod materials;
mod media;
mod named;
mod noise;
mod objects;
mod outputs;
pub mod overrides;
mod paging;
mod parameters;
mod primitives;
mod request;
pub mod rig;
mod settings;
mod short;
mod stack;
mod subdivision;
mod summary;
mod textures;
mod usd;
mod wording;

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use sheaf_scene::{Result, Scene};

use self::key::{Bytes, Key, Patterns, Strings, table};
use self::stack::{Layer, Stack};
use crate::Context;
use crate::assets::Spool;
use crate::source::{Source, format_of};

/// Tables with names of the author's choosing.
type Named<T> = BTreeMap<String, Key<T>>;

table! {
    /// A Sheaf shot file. The world is right-handed with Y up, angles are in degrees, and colours are linear Rec. 709.
    Shot {
        /// Scenes, models and other shot files, which this file overrides.
        include: Strings,
        /// Starts of paths as scenes write them, and the folder that stands for each.
        remap: Named<String>,
        /// How to read USD stages.
        usd: usd::Usd,
        /// How to render.
        settings: settings::Settings,
        /// Where samples go.
        sampling: noise::Sampling,
        /// How the picture is denoised.
        denoise: noise::Denoise,
        /// The most memory that the render may hold, such as "4G"; by default it follows the machine.
        memory: Bytes,
        /// The disk cache.
        cache: paging::Cache,
        /// How finely surfaces are diced.
        dicing: paging::Dicing,
        /// Ways of finding out what a render does.
        diagnostics: inspection::Diagnostics,
        /// Switches for tests and benchmarks.
        debug: settings::Debug,
        /// How glTF files are read.
        gltf: gltf::Gltf,
        /// The camera, or changes to an included one.
        camera: camera::Camera,
        /// Lights, by name.
        lights: Named<lights::Light>,
        /// Materials, by name.
        materials: Named<materials::Table>,
        /// Smoke, fog, fire and water, by name.
        media: Named<media::Medium>,
        /// A medium that fills the scene.
        atmosphere: media::Atmosphere,
        /// Objects in the world, by name.
        objects: Named<objects::Object>,
        /// Sets of objects to instance, by name.
        groups: Named<objects::Group>,
        /// Changes to the objects whose names match a pattern with `*` and `?`.
        overrides: Named<overrides::Table>,
        /// Changes to the light between groups of objects and lights, by name.
        modifiers: Named<art::Modifier>,
        /// Soft shapes that lights and expressions use, by name.
        regions: Named<art::Region>,
        /// Emission categories: a name, and the lights that are in it.
        categories: Named<Patterns>,
        /// What the light of each category is multiplied by; or, if there are none, that of the lights that match.
        mix: Named<f32>,
        /// Moves of the lights whose names match a pattern.
        moves: Named<rig::Move>,
        /// What is written beside the picture, and how.
        outputs: outputs::Outputs,
        /// Renders of parts of the frame, by name.
        passes: Named<outputs::Pass>,
    }
}

impl Shot {
    /// The keys above. Any other key of a `--set` argument is a setting.
    const SECTIONS: [&str; 27] = [
        "include",
        "remap",
        "usd",
        "settings",
        "sampling",
        "denoise",
        "memory",
        "cache",
        "dicing",
        "diagnostics",
        "debug",
        "gltf",
        "camera",
        "lights",
        "materials",
        "media",
        "atmosphere",
        "objects",
        "groups",
        "overrides",
        "modifiers",
        "regions",
        "categories",
        "mix",
        "moves",
        "outputs",
        "passes",
    ];
}

/// The JSON Schema of a shot file.
pub fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Shot).as_value())
}

/// The entries of a section of named tables.
fn entries<T>(section: &Key<Named<T>>) -> impl Iterator<Item = (&str, &Key<T>, &T)> {
    let all = section.peek().into_iter().flatten();
    all.filter_map(|(name, key)| Some((name.as_str(), key, key.peek()?)))
}

/// Stacks the shot files among `paths`, and `arguments`. Also returns the files of other formats, each with the place that names it.
fn stack(
    paths: &[PathBuf],
    arguments: &[String],
    context: &mut Context,
) -> Result<(Stack, Vec<(PathBuf, String)>)> {
    // A slip in an argument shows before a large scene is read.
    let arguments: Vec<_> =
        arguments.iter().map(|text| Layer::from_argument(text)).collect::<Result<_>>()?;
    arguments.iter().rev().for_each(|layer| request::remap_includes(layer, context));
    let mut loader =
        Loader { context, stack: Stack::default(), seen: HashSet::new(), scenes: Vec::new() };
    for path in paths {
        loader.include(path, &path.display(), false)?;
    }
    for layer in arguments {
        loader.push(layer)?;
    }
    Ok((loader.stack, loader.scenes))
}

/// The passes that those have, in order, and whether each is enabled. It reads no other file.
pub fn passes(
    paths: &[PathBuf],
    arguments: &[String],
    context: &mut Context,
) -> Result<Vec<(String, bool)>> {
    let (stack, _) = stack(paths, arguments, context)?;
    outputs::passes(&stack, &stack.merged()?.1)
}

/// Reads `paths` into `scene`, then applies the shot files among them, and `arguments`.
pub fn load(
    paths: &[PathBuf],
    arguments: &[String],
    scene: &mut Scene,
    context: &mut Context,
) -> Result<()> {
    let (stack, scenes) = stack(paths, arguments, context)?;
    stack.read(context.diagnostics, |shot, table| {
        request::apply(&stack, shot, &mut context.request)?;
        paging::request(&stack, shot, &mut context.request)?;
        context.spool = Spool::new(&context.request, context.diagnostics);
        request::apply_paths(&stack, shot, context);
        for (path, place) in &scenes {
            context.enter(path, place)?;
            crate::include(path, scene, context)?;
            context.leave();
        }
        context.check_camera(scene)?;
        // From here on, files are placed in a world that is settled.
        scene.up = context.request.world.get_or_insert((scene.up, 1.0)).0;
        settings::apply(&stack, shot, &mut scene.settings)?;
        noise::apply(&stack, shot, scene, context)?;
        paging::apply(&stack, shot, &context.request, &mut scene.settings)?;
        colour::apply(&stack, shot, &mut scene.settings, context)?;
        camera::apply(&stack, &shot.camera, scene, context.diagnostics)?;
        paging::dicing_camera(&stack, shot, &scenes, scene, context)?;
        context.regions = art::regions(&stack, shot)?;
        let media = media::add(&stack, shot, scene, context)?;
        let materials = materials::add(&stack, shot, &media, scene, context)?;
        objects::add(&stack, shot, (&materials, &media), scene, context)?;
        context.request.gltf.check(context.diagnostics)?;
        lights::edit(&stack, shot, scene, context)?;
        overrides::apply(&stack, shot, (&materials, &media), scene, context)?;
        named::report_unused(&stack, "materials", &shot.materials, context.diagnostics);
        named::report_unused(&stack, "media", &shot.media, context.diagnostics);
        named::report_unused(&stack, "groups", &shot.groups, context.diagnostics);
        // Last, so that an override of `*` does not put out the area lights.
        lights::add(&stack, shot, scene, context)?;
        rig::shift(&stack, shot, scene, context);
        art::add(&stack, shot, scene, context)?;
        outputs::apply(&stack, shot, scene, context)?;
        rig::balance(&stack, shot, scene, context)?;
        inspection::apply(&stack, shot, scene);
        scene.keys = summary::keys(table, context.request.pass.as_deref());
        let names =
            scenes.iter().map(|(path, _)| path.file_name().unwrap_or_default().to_string_lossy());
        scene.keys.insert(
            "the order of the scene's files".into(),
            summary::shortened(Vec::from_iter(names).join(", ")),
        );
        context.casting.groups = entries(&shot.groups).map(|(name, ..)| name.into()).collect();
        request::report_unused_rules(&stack, shot, context);
        Ok(())
    })
}

struct Loader<'a, 'b> {
    context: &'a mut Context<'b>,
    stack: Stack,
    seen: HashSet<PathBuf>,
    /// The files of other formats, each with the place that names it.
    scenes: Vec<(PathBuf, String)>,
}

impl Loader<'_, '_> {
    /// Stacks a shot file, or lists any other, unless it has been met: two shots may share one set.
    fn include(&mut self, path: &Path, place: &dyn Display, is_nested: bool) -> Result<()> {
        self.context.enter(path, place)?;
        if !self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.into())) {
            let message = format!("{} is already included, and is read once", path.display());
            self.context.diagnostics.warn(place, message);
        } else if format_of(path) == "toml" {
            let mut layer = Layer::new(Source::read(path, self.context.diagnostics)?, None)?;
            layer.is_included = is_nested;
            self.push(layer)?;
        } else {
            self.scenes.push((path.to_owned(), place.to_string()));
        }
        self.context.leave();
        Ok(())
    }

    /// Stacks what `layer` includes, then the layer.
    fn push(&mut self, layer: Layer) -> Result<()> {
        request::remap_includes(&layer, self.context);
        let include = &layer.shot.include;
        if let (Some(Strings(files)), Some(offset)) = (include.peek(), include.order()) {
            let place = layer.place(offset);
            for written in files {
                if let Some(path) = self.context.resolve(layer.path(), written, &place) {
                    self.include(&path, &place, true)?;
                }
            }
        }
        self.stack.push(layer);
        Ok(())
    }
}
