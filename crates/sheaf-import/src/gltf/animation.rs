//! Which animations play, and what they drive.
//!
//! Invariant: each property of a node follows at most one curve.

use std::collections::HashMap;

use sheaf_scene::{Diagnostics, Result};

use super::curve::Curve;
use super::document::Document;
use super::json::Target;
use crate::Context;

/// What a channel changes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Property {
    Translation,
    Rotation,
    Scale,
    Weights,
    Visible,
}

/// The curves that play, by node and property.
pub type Curves = HashMap<(usize, Property), Curve>;

/// The curves of the animations that the shot asks for, or of the file's own choice.
pub fn choose(document: &Document, context: &mut Context) -> Result<Curves> {
    let animations = &document.root.animations;
    let names = || animations.iter().map(|animation| &animation.name);
    let wished = context.request.gltf.animations.as_mut().and_then(|wishes| {
        let found: Vec<_> = wishes.iter_mut().filter_map(|wish| wish.among(names())).collect();
        (wishes.is_empty() || !found.is_empty()).then_some(found)
    });
    let diagnostics = context.diagnostics;
    let mut curves = Curves::new();
    if let Some(wished) = wished {
        for index in wished {
            play(document, index, &mut curves, diagnostics)?;
        }
        return Ok(curves);
    }
    // Blender writes an animation for the action of each object, and these belong together. Those
    // that drive the same thing are alternatives, as all of any other file's are.
    for (index, animation) in animations.iter().enumerate() {
        let mut targets = animation.channels.iter().filter_map(|channel| target(&channel.target));
        if index == 0
            || (document.is_from_blender() && !targets.any(|key| curves.contains_key(&key)))
        {
            play(document, index, &mut curves, diagnostics)?;
        } else {
            let place =
                format!("{} \"{:.100}\"", document.place("animations", index), animation.name);
            diagnostics.warn(place, "it is not played; gltf.animation chooses which are");
        }
    }
    Ok(curves)
}

/// Adds the channels of an animation to `curves`, in place of any for the same property.
fn play(
    document: &Document,
    index: usize,
    curves: &mut Curves,
    diagnostics: &Diagnostics,
) -> Result<()> {
    let root = &document.root;
    let (animation, table) = (&root.animations[index], format!("animations[{index}].samplers"));
    let ignore = |why: &str| {
        diagnostics
            .warn(document.place("animations", index), format!("a channel {why} is ignored"));
    };
    for channel in &animation.channels {
        let Some((node, property)) = target(&channel.target) else {
            ignore("that drives no node's transform, weights or visibility");
            continue;
        };
        let Some(driven) = root.nodes.get(node) else {
            ignore("for a node that does not exist");
            continue;
        };
        let shape = match property {
            Property::Translation | Property::Scale => [1, 3],
            Property::Rotation => [1, 4],
            Property::Visible => [1, 1],
            Property::Weights => {
                let mesh = driven
                    .mesh
                    .map(|mesh| document.get(&root.meshes, "meshes", mesh))
                    .transpose()?;
                let primitives = mesh.map_or(&[][..], |mesh| &mesh.primitives);
                document.spend(primitives.len())?;
                [primitives.iter().map(|it| it.targets.len()).max().unwrap_or(0), 1]
            }
        };
        if shape[0] == 0 {
            ignore("of weights for a node with no morph targets");
            continue;
        }
        let sampler = document.get(&animation.samplers, &table, channel.sampler)?;
        let place = document.place(&table, channel.sampler);
        curves.insert((node, property), Curve::new(document, sampler, shape, &place)?);
    }
    Ok(())
}

/// The node and property of a channel, given directly or by `KHR_animation_pointer`.
fn target(target: &Target) -> Option<(usize, Property)> {
    let (node, path) = if target.path == "pointer" {
        let pointer = target.extensions.animation.pointer.strip_prefix("/nodes/")?;
        let (node, path) = pointer.split_once('/')?;
        (node.parse().ok()?, path)
    } else {
        (target.node?, target.path.as_str())
    };
    let property = match path {
        "translation" => Property::Translation,
        "rotation" => Property::Rotation,
        "scale" => Property::Scale,
        "weights" => Property::Weights,
        "extensions/KHR_node_visibility/visible" => Property::Visible,
        _ => return None,
    };
    Some((node, property))
}

/// The first and last whole frames that cover `curves`, if there are any.
pub fn frames(curves: &Curves, fps: f64) -> Option<[f64; 2]> {
    let ranges = curves.values().map(Curve::range);
    let [first, last] =
        ranges.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?.map(|time| time * fps);
    // A key that was on a frame has been rounded to `f32`, or to a few decimals.
    let slack = |frame: f64| 1e-3 + frame.abs() * f64::from(f32::EPSILON);
    let (first, last) = ((first + slack(first)).floor(), (last - slack(last)).ceil());
    Some([first, if last > first { last } else { first }])
}
