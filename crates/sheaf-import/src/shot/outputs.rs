//! The `[outputs]`, `[categories]` and `[passes.NAME]` tables.
//!
//! Invariant: no two layers have one name, and every name can stand in a channel's, or a file's.

use std::collections::HashSet;

use sheaf_scene::{self as scene, Output, Result, Scene, limits, suggestion};

use super::art::{selection, set};
use super::key::{Array, Key, Patterns, table, words};
use super::stack::{ANY, Bounds, Stack};
use super::textures::{Parameter, Role, Textures};
use super::{Named, Shot, entries, settings};
use crate::Context;
use crate::casting::Selection;

const OVERSCAN: Bounds = Bounds(0.0..=4096.0, "0 to 4096");
const SAMPLES: Bounds = Bounds(1.0..=4096.0, "1 to 4096");
/// The longest name, in bytes. With a class and a channel after it, OpenEXR still has room for it.
const NAME: usize = 200;
/// The category of the lights that are in no other.
const DEFAULT: &str = "default";

words!(Layer => Output {
    Classes,
    Categories,
    CategoryClasses, Features, Samples, Error, Time, PathLength, Traversal, Faults, Depth,
    Position,
    Normal,
    Uv,
    Cryptomatte,
    Deep,
    DeepMattes
});
words!(Compression => scene::Compression { None, Rle, Zips, Zip, Piz, Pxr24, B44, Dwaa, Dwab });

table! {
    /// What is written beside the picture, and how.
    Outputs {
        /// Layers and files, by name.
        layers: Vec<Layer>,
        /// Flat mattes: a name, and the objects that are in it.
        mattes: Named<Patterns>,
        /// Layers that each show an expression or a texture, by name.
        values: Named<Parameter>,
        /// The most samples a pixel of mattes and of the layers that are not light.
        spp: u32,
        /// Colours and mattes have 16 bits.
        half: bool,
        /// `false` puts all layers in one part.
        multipart: bool,
        /// How the file is packed. Layers of data are never packed with loss.
        compression: Compression,
        /// The pixels that are rendered beyond each side of the frame.
        overscan: u32,
    }
}

table! {
    /// A render of its own.
    Pass {
        /// What the camera sees as a hole. It still lights and shadows the rest.
        holdout: Patterns,
        /// Instead of that: all else is held out, the sky included.
        only: Patterns,
        /// Instead of those: the picture is what a plate of these surfaces has to be multiplied by.
        shadow_catcher: Patterns,
        /// What is not there at all.
        exclude: Patterns,
        /// The only lights, and other things that glow, which shine.
        lights: Patterns,
        /// Width and height in pixels.
        resolution: Array<u32, 2>,
        /// Samples a pixel.
        spp: u32,
        /// The most scattering events on a path.
        max_depth: u32,
        /// Those in media.
        max_volume_depth: u32,
        /// In place of the `layers` of `[outputs]`.
        layers: Vec<Layer>,
        /// `false` renders it only if it is asked for.
        enabled: bool,
    }
}

/// The entries of a `section`, in the order written.
fn in_order<T>(section: &Key<Named<T>>) -> Vec<(&str, &Key<T>, &T)> {
    let mut all: Vec<_> = entries(section).collect();
    all.sort_by_key(|(_, key, _)| key.order());
    all
}

/// Refuses a `name` that is empty or long, or that has one of some `forbidden` characters.
fn check_name<T>(stack: &Stack, key: &Key<T>, name: &str, forbidden: &[char]) -> Result<()> {
    match name.chars().find(|letter| letter.is_control() || forbidden.contains(letter)) {
        Some(letter) => Err(stack.error(key, format!("this name cannot have {letter:?} in it"))),
        None if !(1..=NAME).contains(&name.len()) => {
            Err(stack.error(key, format!("expected a name of 1 to {NAME} bytes")))
        }
        None => Ok(()),
    }
}

/// The names of the passes of `shot`, in order, and whether each is enabled.
pub fn passes(stack: &Stack, shot: &Shot) -> Result<Vec<(String, bool)>> {
    let mut seen = HashSet::new();
    let pass = |(name, table, keys): (&str, _, &Pass)| {
        check_name(stack, table, name, &['/', '\\', '#', ':', ','])?;
        if [".deep", ".mattes"].iter().any(|ending| name.to_lowercase().ends_with(ending)) {
            return Err(stack.error(table, "this name ends as those of deep files do"));
        }
        match seen.insert(name.to_lowercase()) {
            true => Ok((name.to_owned(), stack.or(&keys.enabled, true))),
            false => Err(stack.error(
                table,
                "two passes differ only in letter case, so their files may have one name",
            )),
        }
    };
    in_order(&shot.passes).into_iter().map(pass).collect()
}

/// Applies the outputs and the categories of `shot` to `scene`, and the pass that is asked for.
pub fn apply(stack: &Stack, shot: &Shot, scene: &mut Scene, context: &mut Context) -> Result<()> {
    let none = Outputs::default();
    let keys = shot.outputs.peek().unwrap_or(&none);
    let outputs = &mut scene.settings.outputs;
    choose_layers(stack, &keys.layers, outputs);
    (outputs.is_half, outputs.is_multipart) =
        (stack.or(&keys.half, false), stack.or(&keys.multipart, true));
    (outputs.spp, outputs.overscan) = (
        stack.number(&keys.spp, outputs.spp, &SAMPLES)?,
        stack.number(&keys.overscan, 0, &OVERSCAN)?,
    );
    outputs.compression = stack.or(&keys.compression, Compression::Zip).into();

    for (name, key, _) in in_order(&shot.categories) {
        if name == DEFAULT {
            return Err(
                stack.error(key, "\"default\" is the category of the lights that are in no other")
            );
        }
        scene.art.categories.extend(set(stack, key, context)?);
        context.casting.categories.push(stack.place(key));
        outputs.categories.insert(outputs.categories.len() - 1, name.into());
    }
    for (name, key, _) in in_order(&keys.mattes) {
        scene.art.mattes.extend(set(stack, key, context)?);
        outputs.mattes.push(name.into());
    }
    for (name, key, _) in in_order(&keys.values) {
        let value = Textures::new(stack, scene, context).value(key, 0.0, &Role::data(ANY))?;
        context.casting.values.push((name.into(), value));
    }
    pass(stack, shot, keys, scene, context)?;
    if shot.denoise.peek().is_some_and(|keys| stack.or(&keys.later, false))
        && scene.art.plate.is_none()
    {
        scene.settings.outputs.layers.insert(Output::Features);
    }
    check(stack, shot, keys, &scene.settings.outputs)
}

fn choose_layers(stack: &Stack, key: &Key<Vec<Layer>>, outputs: &mut scene::Outputs) {
    if let Some(layers) = stack.get(key) {
        outputs.layers = layers.iter().map(|&layer| layer.into()).collect();
    }
}

/// The names of layers that a shot cannot give.
fn reserved() -> HashSet<String> {
    let cryptomattes = ["Object", "Material", "Asset"]
        .into_iter()
        .flat_map(|kind| (0..3).map(move |layer| format!("Crypto{kind}{layer:02}")));
    let usual = ["rgba", "depth", "position", "normal", "uv", DEFAULT]
        .into_iter()
        .chain(scene::PathClass::NAMES)
        .map(String::from);
    let mut names: HashSet<_> = usual
        .chain(cryptomattes)
        .chain(scene::PathClass::NAMES.map(|class| format!("{DEFAULT}_{class}")))
        .collect();
    names.extend(["noisy", "samples", "error"].map(String::from));
    names
}

/// Whether it is one of those, or may be.
pub fn is_reserved(name: &str) -> bool {
    reserved().contains(name)
        || name == "faults"
        || Output::COSTS.iter().any(|(_, own)| *own == name)
}

/// Refuses `outputs` that cannot be written.
fn check(stack: &Stack, shot: &Shot, keys: &Outputs, outputs: &scene::Outputs) -> Result<()> {
    if outputs.compression.is_lossy()
        && !outputs.is_multipart
        && (outputs.need_sightings()
            || outputs.has(Output::Features)
            || keys.values.peek().is_some())
    {
        return Err(stack.error(
            &keys.compression,
            "it would change the layers of data: choose one without loss, or `multipart = true`",
        ));
    }
    let mut names = reserved();
    let diagnostics = Output::COSTS.into_iter().chain([(Output::Faults, "faults")]);
    names.extend(
        diagnostics.filter(|&(output, _)| outputs.has(output)).map(|(_, name)| name.into()),
    );
    let mut claim = |name: String, fault: &dyn Fn(String) -> scene::Error| match names
        .replace(name.clone())
        .or(name.starts_with("feature_").then_some(name))
    {
        Some(name) => Err(fault(format!("two outputs are named \"{name}\""))),
        None => Ok(()),
    };
    fn each<T>(
        stack: &Stack,
        section: &Key<Named<T>>,
        mut visit: impl FnMut(&str, &dyn Fn(String) -> scene::Error) -> Result<()>,
    ) -> Result<()> {
        for (count, (name, key, _)) in in_order(section).into_iter().enumerate() {
            if count == limits::NAMED_OUTPUTS {
                return Err(stack.error(key, format!("past the limit of {count} of these")));
            }
            check_name(stack, key, name, &['.'])?;
            visit(name, &|cause| stack.error(key, cause))?;
        }
        Ok(())
    }
    each(stack, &shot.categories, |name, fault| {
        [name.into()]
            .into_iter()
            .chain(scene::PathClass::NAMES.map(|class| format!("{name}_{class}")))
            .try_for_each(|name| claim(name, fault))
    })?;
    each(stack, &keys.mattes, |name, fault| claim(name.into(), fault))?;
    each(stack, &keys.values, |name, fault| claim(name.into(), fault))
}

/// Applies the pass that is asked for, and checks the others.
fn pass(
    stack: &Stack,
    shot: &Shot,
    outputs: &Outputs,
    scene: &mut Scene,
    context: &mut Context,
) -> Result<()> {
    let (all, wanted) = (passes(stack, shot)?, context.request.pass.clone());
    if let Some(name) = wanted.as_ref().filter(|name| all.iter().all(|(own, _)| own != *name)) {
        return Err(scene::Error::usage(
            "pass",
            format!(
                "there is no [passes.{name}]{}",
                suggestion(name, all.iter().map(|(name, _)| name.as_str()))
            ),
        ));
    }
    for (name, _, keys) in entries(&shot.passes) {
        let mut settings = scene.settings.clone();
        settings::resize(stack, &keys.resolution, &mut settings)?;
        settings::set(stack, &keys.spp, &mut settings, |s, spp| {
            (s.sampling.shot_spp, s.spp) = (Some(s.spp), spp)
        })?;
        settings::set(stack, &keys.max_depth, &mut settings, |s, depth| s.max_depth = depth)?;
        settings::set(stack, &keys.max_volume_depth, &mut settings, |s, depth| {
            s.volume_depth = scene::VolumeDepth::Limited(depth)
        })?;
        choose_layers(stack, &keys.layers, &mut settings.outputs);
        if stack.is_argument(&outputs.layers) {
            choose_layers(stack, &outputs.layers, &mut settings.outputs);
        }
        let view = [&keys.holdout, &keys.only, &keys.shadow_catcher]
            .into_iter()
            .max_by_key(|key| key.order())
            .unwrap_or(&keys.holdout);
        let [seen, excluded, shining] = [
            selection(stack, view)?,
            selection(stack, &keys.exclude)?,
            selection(stack, &keys.lights)?,
        ];
        if wanted.as_deref() != Some(name) {
            continue;
        }
        let mut set = |selection: Option<Selection>, key| {
            selection.map(|selection| context.casting.set(selection, Some(stack.place(key))))
        };
        let is = |key: &Key<Patterns>| key.peek().is_some() && key.order() == view.order();
        scene.art.plate = set(seen.clone().filter(|_| is(&keys.shadow_catcher)), view);
        scene.art.held_out =
            set(if is(&keys.holdout) { seen } else { seen.map(Selection::inverse) }, view);
        (context.casting.excluded, context.casting.shining) =
            (set(excluded, &keys.exclude), set(shining, &keys.lights));
        if scene.art.plate.is_some() {
            // Its two renders have to take the same samples, for their noise to cancel.
            (
                settings.sampling.is_adaptive,
                settings.sampling.consistent_alpha,
                settings.denoising.is_temporal,
            ) = (false, Some(false), false);
            if !settings.outputs.is_plain() || !context.casting.values.is_empty() {
                context.diagnostics.warn(
                    stack.place(view),
                    "a shadow catcher has no layers, mattes or deep files",
                );
            }
            (
                settings.outputs.layers,
                settings.outputs.mattes,
                scene.art.mattes,
                context.casting.values,
            ) = Default::default();
        }
        scene.settings = settings;
    }
    Ok(())
}
