//! The texture statements of MTL files: options, then a file.
//!
//! Invariant: whatever follows the last option is the file's name, spaces included.

use std::path::Path;
use std::sync::{Arc, Mutex};

use glam::{DVec3, Vec2, Vec3};
use sheaf_scene::{
    Asset, Channel, Diagnostics, Image, Interpolation, Mapping, Result, Scene, Texture, Value, Wrap,
};

use super::statement::Statement;
use crate::Context;
use crate::colour::Tag;

/// What a map's texels mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Colour,
    Data,
    Opacity,
    /// A height, of this much for a texel of 1.
    Height(f32),
    /// The same, where the surface moves. `-mm` gives lengths instead.
    Displacement(f32),
}

/// The texture of `statement` in the library `beside`, unless its file is missing, and its usage:
/// a height that proves to be a normal map becomes data.
pub fn texture(
    mut statement: Statement,
    beside: &Path,
    usage: Usage,
    scene: &mut Scene,
    context: &mut Context,
) -> Result<Option<(Value, Usage)>> {
    let (mut repeat, mut offset) = (Vec2::ONE, Vec2::ZERO);
    let (mut range, mut has_range) = (Vec2::Y, false);
    let mut strength = 1.0;
    let mut wrap = Wrap::Repeat;
    let mut channel = if usage == Usage::Opacity { Channel::Mask } else { Channel::Colour };
    let place = statement.place();
    let s = &mut statement;
    while let Some(option) = s.peek().filter(|word| word.starts_with('-')) {
        s.word();
        let ignore = || context.diagnostics.warn(&place, format!("MTL `{option}` is ignored"));
        match option {
            "-s" => repeat = numbers(s, Vec2::ONE)?,
            "-o" => offset = numbers(s, Vec2::ZERO)?,
            "-mm" => (range, has_range) = (numbers(s, range)?, true),
            "-bm" => strength = numbers(s, Vec2::ONE)?.x,
            "-clamp" => wrap = if s.word() == Some("on") { Wrap::Clamp } else { Wrap::Repeat },
            "-imfchan" => match s.word() {
                Some("m") => channel = Channel::Mask,
                Some("l") => channel = Channel::Colour,
                _ => ignore(),
            },
            "-t" => {
                numbers(s, Vec2::ZERO)?;
                ignore();
            }
            "-blendu" | "-blendv" | "-boost" | "-cc" | "-colorspace" | "-texres" | "-type" => {
                s.word();
                ignore();
            }
            _ => return Err(s.error(option, "not an option of a texture")),
        }
    }
    if s.name().is_empty() {
        context.diagnostics.warn(&place, "a texture that names no file is ignored");
        return Ok(None);
    }
    let Some(file) = context.find(&beside.into(), s.name(), &place) else { return Ok(None) };
    let tag = if usage == Usage::Colour { Tag::Colour } else { Tag::Data };
    let image = context.image_of(scene, file, tag);
    let is_normals = matches!(usage, Usage::Height(_))
        && is_normal_map(&mut scene.images[image.0 as usize], context);
    let usage = if is_normals { Usage::Data } else { usage };
    let scale = match usage {
        Usage::Displacement(_) if has_range => strength,
        Usage::Height(unit) | Usage::Displacement(unit) => unit * strength,
        _ => 1.0,
    };
    let mapping = Mapping::Uv { scale: repeat, offset };
    let interpolation = Interpolation::Linear;
    let texture =
        Texture::Image { image, mapping, wrap, interpolation, channel, scale, invert: false };
    let mut amount = scene.add_texture(texture).into();
    if range != Vec2::Y {
        // `-mm base gain` gives `base + gain * texel`.
        let (a, b) = (range.x.into(), (range.x + range.y).into());
        amount = scene.add_texture(Texture::Mix { a, b, amount }).into();
    }
    if is_normals {
        context.diagnostics.warn(&place, "a bump map that holds normals is read as a normal map");
        if strength != 1.0 {
            let (a, b) = (Vec3::new(0.5, 0.5, 1.0).into(), amount);
            amount = scene.add_texture(Texture::Mix { a, b, amount: strength.into() }).into();
        }
    }
    Ok(Some((amount, usage)))
}

/// Whether the bump map `asset` holds normals. If there is room, the pixels that tell are handed on
/// to whoever loads it next, so that the file is decoded once.
fn is_normal_map(asset: &mut Asset<Image>, context: &mut Context) -> bool {
    let key = asset.key().unwrap_or_default().to_owned();
    let question = format!("{key}, holds normals");
    if let Some(answer) = context.memory.recall(&question) {
        return answer;
    }
    // A fault is reported when it is read for rendering.
    let image = asset.load(context.diagnostics).ok();
    let answer = image.as_deref().is_some_and(holds_normals);
    context.memory.keep(question, answer);
    if context.spool.admits(asset.weight()) {
        let (file, first, weight) = (asset.clone(), Mutex::new(image), asset.weight());
        let load = move |diagnostics: &Diagnostics| {
            let first = first.lock().ok().and_then(|mut first| first.take());
            first.map_or_else(|| file.load(diagnostics), Ok).map(Arc::unwrap_or_clone)
        };
        *asset = Asset::lazy(asset.name().to_owned(), load).keyed(key).weighing(weight);
    }
    answer
}

/// Whether nearly all texels are unit vectors, whose mean is near +Z. Black ones do not count,
/// since a baker leaves them between charts.
fn holds_normals(image: &Image) -> bool {
    let normals = || {
        let indices = 0..image.width as usize * image.height as usize;
        let texels = indices.map(|index| Vec3::from_slice(&image.linear(index)).as_dvec3());
        texels.filter(|&texel| texel != DVec3::ZERO).map(|texel| texel * 2.0 - 1.0)
    };
    // Compression changes lengths, but a pale photograph must not pass: the further the mean leans,
    // the more exact they must be. Grey leans by 54.7 degrees.
    let tolerance = match normals().sum::<DVec3>().normalize_or_zero().z.acos().to_degrees() {
        ..15.0 => 0.15,
        15.0..50.0 => 0.01,
        _ => return false,
    };
    let units = normals().filter(|normal| (normal.length() - 1.0).abs() < tolerance);
    units.count() as u64 * 10 > normals().count() as u64 * 9
}

/// Reads one to three numbers, and returns the first two.
fn numbers(statement: &mut Statement, default: Vec2) -> Result<Vec2> {
    let mut values = default.extend(0.0);
    for index in 0..3 {
        if index > 0 && statement.peek().is_none_or(|word| word.parse::<f32>().is_err()) {
            break;
        }
        values[index] = statement.number()?;
    }
    if !values.is_finite() {
        return Err(statement.error(statement.keyword, "an option is not a finite number"));
    }
    Ok(values.truncate())
}
