//! What is known of a scene's textures before any material is compiled.
//!
//! Invariant: each texture and shared surface is visited once, and without recursion.

use std::collections::HashSet;
use std::sync::Arc;

use glam::Vec3;
use sheaf_kernel::noise::{MAX_OCTAVES, MEAN_MAGNITUDE};
use sheaf_scene::{
    Channel, Coat, Diagnostics, Error, Input, Material, Math, Metal, Noise, Relief, Result, Scene,
    Surface, Texture, TextureId, Tiles, Value,
};

use super::images::{Entry, ImagePool};

/// The textures among a texture's inputs.
pub fn inputs(texture: &Texture) -> Vec<TextureId> {
    texture.inputs().into_iter().filter_map(Value::texture).collect()
}

/// For each texture, how many colours are held at once while it is evaluated, if the inputs that
/// need most go first (Sethi and Ullman 1970).
pub fn needs(scene: &Scene) -> Result<Vec<u32>> {
    let mut needs = Vec::<u32>::with_capacity(scene.textures.len());
    for (index, texture) in scene.textures.iter().enumerate() {
        let below = inputs(texture).into_iter().map(|id| needs.get(id.0 as usize).copied());
        let mut below = below.collect::<Option<Vec<_>>>().ok_or_else(|| {
            Error::at(format_args!("texture {index}"), "it reads a texture that is not before it")
        })?;
        below.sort_unstable();
        needs.push(below.iter().rev().zip(0..).map(|(need, held)| need + held).fold(1, u32::max));
    }
    Ok(needs)
}

/// Names the materials whose emission or opacity asks for the view, which they cannot have.
pub fn report_flattened_views(scene: &Scene, diagnostics: &Diagnostics) {
    let mut views = Vec::with_capacity(scene.textures.len());
    for texture in &scene.textures {
        let inherited = inputs(texture).iter().any(|id| views[id.0 as usize]);
        views.push(inherited || *texture == Texture::Input(Input::View));
    }
    for material in &scene.materials {
        let values =
            material.emission.iter().map(|emission| emission.pattern).chain([material.opacity]);
        if values.filter_map(Value::texture).any(|id| views[id.0 as usize]) {
            let message =
                "emission and opacity cannot depend on the view: they are seen from the front";
            diagnostics.warn(&material.name, message);
        }
    }
}

/// For each image, and each per-face texture, whether a material reads it.
pub fn used_images(scene: &Scene, diagnostics: &Diagnostics) -> [Vec<bool>; 2] {
    let mut users = vec![None; scene.textures.len()];
    let mut seen = HashSet::new();
    for material in &scene.materials {
        for id in unseen_values(material, &mut seen).into_iter().filter_map(Value::texture) {
            users[id.0 as usize].get_or_insert(&material.name);
        }
    }
    for medium in &scene.media {
        for id in medium.values().into_iter().filter_map(Value::texture) {
            users[id.0 as usize].get_or_insert(&medium.name);
        }
    }
    let [mut used, mut ptexes] = [scene.images.len(), scene.ptexes.len()].map(|n| vec![false; n]);
    for (index, texture) in scene.textures.iter().enumerate().rev() {
        let Some(user) = users[index] else { continue };
        for id in inputs(texture) {
            users[id.0 as usize].get_or_insert(user);
        }
        match *texture {
            Texture::Image { image, .. } => used[image.0 as usize] = true,
            Texture::Lookup { ref tiles, .. } => {
                tiles.images().iter().for_each(|image| used[image.0 as usize] = true)
            }
            Texture::Ptex { ptex, .. } => ptexes[ptex.0 as usize] = true,
            Texture::Fbm { octaves, .. } | Texture::Marble { octaves, .. }
                if octaves > MAX_OCTAVES =>
            {
                diagnostics.warn(user, format_args!("noise is limited to {MAX_OCTAVES} octaves"));
            }
            _ => {}
        }
    }
    [used, ptexes]
}

/// All the parameters of `material`.
pub fn values(material: &Material) -> Vec<Value> {
    unseen_values(material, &mut HashSet::new())
}

/// The same, but for those of shared surfaces that have been `seen`.
fn unseen_values(material: &Material, seen: &mut HashSet<*const Surface>) -> Vec<Value> {
    let (mut values, mut pending) = (vec![material.opacity], vec![&material.surface]);
    values.extend(material.emission.as_ref().map(|emission| emission.pattern));
    values.extend(material.displacement.as_ref().map(|displacement| displacement.offset));
    while let Some(surface) = pending.pop() {
        let parts = own_values(surface, &mut values).iter();
        pending.extend(parts.filter(|part| seen.insert(Arc::as_ptr(part))).map(Arc::as_ref));
    }
    values
}

/// Appends the parameters of `surface` itself, and returns the surfaces within it.
fn own_values<'a>(surface: &'a Surface, values: &mut Vec<Value>) -> &'a [Arc<Surface>] {
    let of_coat = |coat: &Coat| [coat.ior, coat.roughness.u, coat.roughness.v, coat.optical_depth];
    match surface {
        Surface::OpenPbr(parameters) => {
            values
                .extend(parameters.values().map(|(_, value)| value).chain(parameters.directions()));
        }
        Surface::Intangible => {}
        Surface::Diffuse { reflectance, coat } => {
            values.push(*reflectance);
            values.extend(coat.iter().flat_map(of_coat));
        }
        Surface::Translucent { reflectance, transmittance } => {
            values.extend([reflectance, transmittance]);
        }
        Surface::Conductor { metal, roughness, coat } => {
            match metal {
                Metal::Index { eta, k } => values.extend([eta, k]),
                Metal::Reflectance(reflectance) => values.push(*reflectance),
            }
            values.extend([roughness.u, roughness.v]);
            values.extend(coat.iter().flat_map(of_coat));
        }
        Surface::Dielectric { ior, roughness } => values.extend([*ior, roughness.u, roughness.v]),
        Surface::ThinDielectric { ior } => values.push(*ior),
        Surface::Hair(hair) => values.extend(hair.values()),
        Surface::Mix { amount, surfaces } => {
            values.push(*amount);
            return surfaces;
        }
        Surface::Relief(Relief::Bump(value) | Relief::NormalMap(value), inner) => {
            values.push(*value);
            return std::slice::from_ref(inner);
        }
    }
    &[]
}

/// A rough mean of each texture that a material reads, as if its inputs were independent. Signed
/// noise counts by its positive part, which is the part that emits.
pub fn means(scene: &Scene, images: &ImagePool) -> Vec<Vec3> {
    let mut means = Vec::with_capacity(scene.textures.len());
    for texture in &scene.textures {
        let of = |value| match value {
            Value::Constant(colour) => colour,
            Value::Texture(id) => means[id.0 as usize],
        };
        let grey = |colour: Vec3| colour.element_sum() / 3.0;
        let texel = |entry: Entry, channel| match channel {
            Channel::Colour => entry.mean.truncate(),
            Channel::Mask if !entry.has_alpha => Vec3::splat(grey(entry.mean.truncate())),
            Channel::Mask | Channel::Alpha => Vec3::splat(entry.mean.w),
        };
        let mean = match *texture {
            Texture::Lookup { ref tiles, channel, .. } => texel(images.first_entry(tiles), channel),
            Texture::Ptex { ptex, channel, .. } => texel(images.ptex_entry(ptex), channel),
            Texture::Math(Math::Less | Math::Equal, _) | Texture::Input(_) => Vec3::splat(0.5),
            Texture::Primvar { .. } | Texture::NormalMap { .. } | Texture::Bump { .. } => {
                Vec3::splat(0.5)
            }
            Texture::Math(Math::Select, [a, b, _]) => of(a).midpoint(of(b)),
            Texture::Math(math, arguments) => {
                let [a, b, c] = arguments.map(of);
                [0, 1, 2].map(|at| math.apply(a[at], b[at], c[at])).into()
            }
            Texture::Component(value, channel) => Vec3::splat(of(value)[channel]),
            Texture::Combine(parts) => parts.map(|part| of(part).x).into(),
            Texture::Image { image, channel, scale, invert, .. } => {
                let mean = texel(images.first_entry(&Tiles::Single(image)), channel);
                if invert { (1.0 - mean * scale).max(Vec3::ZERO) } else { mean * scale }
            }
            Texture::PointCloud { .. } => Vec3::splat(0.5),
            Texture::Product(a, b) => of(a) * of(b),
            Texture::Mix { a, b, amount } => of(a).lerp(of(b), grey(of(amount))),
            Texture::DirectionMix { a, b, .. }
            | Texture::Checker { a, b, .. }
            | Texture::Checker3d { a, b, .. } => of(a).midpoint(of(b)),
            Texture::Bilinear { corners, .. } => corners.into_iter().map(of).sum::<Vec3>() / 4.0,
            // Half of the cells have a dot, which covers 0.38 of its cell.
            Texture::Dots { inside, outside, .. } => of(outside).lerp(of(inside), 0.19),
            Texture::Fbm { octaves, roughness, turbulent: true, .. } => {
                let octaves = 0..=octaves.min(MAX_OCTAVES) as i32;
                Vec3::splat(octaves.map(|octave| MEAN_MAGNITUDE * roughness.powi(octave)).sum())
            }
            Texture::Noise { kind: Noise::Perlin | Noise::Perlin3, .. } => {
                Vec3::splat(MEAN_MAGNITUDE / 2.0)
            }
            Texture::Noise { .. } => Vec3::splat(0.5),
            Texture::Fbm { .. } => Vec3::splat(MEAN_MAGNITUDE / 2.0),
            Texture::Windy { .. } => Vec3::splat(MEAN_MAGNITUDE * MEAN_MAGNITUDE / 2.0),
            Texture::Marble { .. } => Vec3::splat(0.8),
        };
        means.push(mean);
    }
    means
}
