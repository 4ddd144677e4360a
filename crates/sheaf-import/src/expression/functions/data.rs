//! Look-ups of images, point clouds, regions and primvars.
//!
//! Invariant: a missing file gives zero here, and fails the load later, together with any others.

use std::path::PathBuf;

use sheaf_scene::{Channel, CloudId, Input, Interpolation, Region, RegionShape, Texture, Wrap};

use super::Call;
use crate::colour::Tag;
use crate::expression::{Operand, Outcome, fault, nearest};
use crate::file::File;
use crate::formulas::Term;
use crate::per_face::is_ptex;
use crate::ply;

const WRAPS: [(&str, Wrap); 4] = [
    ("repeat", Wrap::Repeat),
    ("clamp", Wrap::Clamp),
    ("black", Wrap::Black),
    ("mirror", Wrap::Mirror),
];

functions! { |call|
    texture(; ...) => image(call, Channel::Colour)?;
    map(; ...) => image(call, Channel::Colour)?;
    alpha(; ...) => image(call, Channel::Alpha)?;
    pointcloud(; ...) => match call.arguments.clone()[..] {
        [ref file, ref attribute, ref at, ref radius] => {
            cloud(call, file, Some(&attribute.text()?), at.term()?, radius.term()?)?
        }
        _ => return fault(&call.span, "expected pointcloud(file, attribute, p, radius)"),
    };
    pointweight(; ...) => match call.arguments.clone()[..] {
        [ref file, ref at, ref radius] => cloud(call, file, None, at.term()?, radius.term()?)?,
        _ => return fault(&call.span, "expected pointweight(file, p, radius)"),
    };
    region(; ...) => match call.arguments.clone()[..] {
        [ref name] => region(call, name, call.host.graph.input(Input::Position))?,
        [ref name, ref at] => region(call, name, at.term()?)?,
        _ => return fault(&call.span, "expected region(name, p = P)"),
    };
    primvar(; ...) => {
        let (name, fallback) = match &call.arguments[..] {
            [name] => (name.text()?, 0.0.into()),
            [name, fallback] => (name.text()?, fallback.term()?.value),
            _ => return fault(&call.span, "expected primvar(name, fallback = 0)"),
        };
        let name = name.strip_prefix("primvars:").unwrap_or(&name).into();
        call.host.graph.node(Texture::Primvar { name, is_direction: false, fallback })
    };
}

/// The value `at` a point of the shot's region with this `name`. A light's regions have the same shapes.
fn region<'s>(call: &Call<'_, 's, '_>, name: &Operand, at: Term<'s>) -> Outcome<Term<'s>> {
    let (text, regions) = (name.text()?, &call.host.context.regions);
    let Some(&Region { shape, space, softness, values: [outside, inside] }) = regions.get(&*text)
    else {
        let known: std::collections::BTreeSet<_> = regions.keys().map(String::as_str).collect();
        return fault(&name.span, format!("there is no [regions.{text}]{}", nearest(&text, known)));
    };
    let local = (at - space.inverse().translation.as_vec3()).transform(space.matrix3.as_mat3());
    let fade = |distance: Term<'s>| 1.0 - distance.smoothstep(1.0 - softness, 1.0);
    let amount = match shape {
        RegionShape::Box => {
            let [x, y, z] = fade(local.abs()).parts();
            x * y * z
        }
        RegionShape::Sphere => fade(local.length()),
        RegionShape::Cylinder => {
            fade((local * glam::Vec3::new(1.0, 0.0, 1.0)).length()) * fade(local.part(1).abs())
        }
    };
    Ok(at.graph.of(outside).lerp(inside, amount))
}

/// A file, then no coordinates, a vector of them, or u and v; then any options.
fn image<'s>(call: &mut Call<'_, 's, '_>, channel: Channel) -> Outcome<Term<'s>> {
    let (graph, arguments) = (call.host.graph, call.arguments.clone());
    let Some((file, rest)) = arguments.split_first() else {
        return fault(&call.span, "expected the name of an image");
    };
    let written = path(call, file)?;
    let numbers: Vec<_> = rest.iter().map_while(|argument| argument.term().ok()).collect();
    let at = match numbers[..] {
        [] => graph.input(Input::Uv),
        [uv] => uv,
        [u, v] => graph.combine([u, v, graph.of(0.0)]),
        _ => return fault(&rest[2].span, "after u and v come only options, such as \"raw\""),
    };
    let expression = call.host.expression;
    let (mut tag, mut wrap, mut interpolation) =
        (expression.tag, Wrap::Repeat, Interpolation::Linear);
    for option in &rest[numbers.len()..] {
        let word = option.text()?;
        match (WRAPS.iter().find(|(name, _)| **name == *word), Tag::named(&word)) {
            (Some(&(_, named)), _) => wrap = named,
            (_, Some(named)) => tag = named,
            _ if &*word == "nearest" => interpolation = Interpolation::Nearest,
            _ => {
                let words = Tag::names().chain(WRAPS.map(|(name, _)| name)).chain(["nearest"]);
                let hint = nearest(&word, words);
                return fault(&option.span, format!("unknown colour space or option{hint}"));
            }
        }
    }
    let context = &mut *call.host.context;
    if is_ptex(&written) {
        if let Some(first) = rest.first().filter(|_| !numbers.is_empty()) {
            return fault(&first.span, "a Ptex file takes no coordinates");
        }
        let found = context.find(expression.beside, &written, expression.place);
        let texel =
            found.map(|file| context.per_face(&mut graph.scene(), file, tag, channel, 0.0.into()));
        return Ok(graph.of(texel.unwrap_or(0.0.into())));
    }
    let tiles =
        context.tiles(&mut graph.scene(), expression.beside, &written, tag, expression.place);
    Ok(tiles.map_or(graph.of(0.0), |tiles| {
        graph.node(Texture::Lookup { tiles, at: at.value, wrap: [wrap; 2], interpolation, channel })
    }))
}

/// The mean of `attribute` near `at` or, without one, the weight of the points there.
fn cloud<'s>(
    call: &mut Call<'_, 's, '_>,
    file: &Operand,
    attribute: Option<&str>,
    at: Term<'s>,
    reach: Term,
) -> Outcome<Term<'s>> {
    let radius = call.fixed(reach, "the radius")?;
    if radius < f32::MIN_POSITIVE {
        return call.fault(reach, "the radius has to be more than 0");
    }
    let (written, expression) = (path(call, file)?, call.host.expression);
    let path = match call.host.context.find(expression.beside, &written, expression.place) {
        None => return Ok(at.graph.of(0.0)),
        Some(found) => match (found.format() == "ply", found) {
            (true, File::Disk(path)) => path,
            _ => return fault(&file.span, "a point cloud is a .ply file on disk"),
        },
    };
    let cloud = cloud_of(call, path, attribute.unwrap_or("P"));
    let weight = attribute.is_none();
    Ok(at.graph.node(Texture::PointCloud { cloud, at: at.value, radius, weight }))
}

/// Adds a cloud to the scene, once.
fn cloud_of(call: &Call, path: PathBuf, attribute: &str) -> CloudId {
    let (asset, mut scene) = (ply::cloud(path, attribute), call.host.graph.scene());
    let known = scene.clouds.iter().position(|cloud| cloud.name() == asset.name());
    known.map_or_else(|| scene.add_cloud(asset), |index| CloudId(index as u32))
}

/// The path that `file` gives. Two or more `#` in its name are so many digits of the frame.
fn path(call: &mut Call, file: &Operand) -> Outcome<String> {
    let written = file.text()?;
    let name = written.rfind(['/', '\\']).unwrap_or(0);
    let Some(start) = written[name..].find("##") else { return Ok(written.to_string()) };
    let (before, marked) = written.split_at(name + start);
    let after = marked.trim_start_matches('#');
    let (frame, width) = (call.host.frame().floor() as i64, (marked.len() - after.len()).min(32));
    Ok(format!("{before}{frame:0width$}{after}"))
}
