//! Textures on meshes that have no texture coordinates.
//!
//! Invariant: no mesh file is read for this. It is checked when the renderer asks for it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use sheaf_scene::{Asset, Content, Diagnostics, Input, Mesh, Scene, Shape, Texture};

use crate::Context;

/// Whether any of `textures` reads a mesh's own coordinates.
pub fn are_read(textures: &[Texture]) -> bool {
    textures.iter().any(|texture| {
        matches!(
            texture,
            Texture::Image { .. } | Texture::Checker { .. } | Texture::Input(Input::Uv)
        )
    })
}

/// Warns of each placed mesh whose material, after all overrides, needs coordinates that it lacks.
pub fn check(scene: &mut Scene, context: &Context) {
    let mut textured = BTreeMap::new();
    for object in scene.placed_objects() {
        if let Content::Surface { shape, material, .. } = object.content
            && context.mapped.contains(&material)
        {
            textured.entry(shape).or_insert(material);
        }
    }
    for (shape, material) in textured {
        let material = scene[material].name.clone();
        let (Shape::Mesh(asset) | Shape::Loop { cage: asset, .. }) =
            &mut scene.shapes[shape.0 as usize]
        else {
            continue;
        };
        let inner = asset.clone();
        let load = move |diagnostics: &Diagnostics| {
            inner.load(diagnostics).inspect(|mesh: &Arc<Mesh>| {
                if mesh.uvs.is_empty() {
                    let effect = format!("material \"{material}\" repeats on every triangle");
                    let message = format!("the mesh has no texture coordinates, so {effect}");
                    diagnostics.warn(inner.name(), message);
                }
            })
        };
        // Only a mesh that waits in a file has a key, or is named by that file alone.
        if asset.key().is_some() || context.files.contains(Path::new(asset.name())) {
            let checked =
                Asset::lazy(asset.name(), move |notes| load(notes).map(Arc::unwrap_or_clone));
            *asset = asset.key().into_iter().fold(checked, Asset::keyed);
        } else {
            // A fault is reported when the mesh is loaded for rendering.
            let _ = load(context.diagnostics);
        }
    }
}
