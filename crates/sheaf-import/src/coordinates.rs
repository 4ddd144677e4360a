//! Textures on meshes that have no texture coordinates.
//!
//! Invariant: no mesh is read for this. Its reader has said what it lacks, or its header does.

use std::collections::BTreeMap;

use sheaf_scene::{Content, Input, Scene, Shape, Texture};

use crate::shapes::Faces;
use crate::{Context, ply, reach};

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
pub fn check(scene: &Scene, context: &Context) {
    if context.mapped.is_empty() {
        return;
    }
    // A node that names a Ptex file has coordinates too, which it never reads.
    let reads =
        reach::of_materials(scene, |node| are_read(std::slice::from_ref(node)).then_some(()));
    let mut textured = BTreeMap::new();
    for object in scene.placed_objects() {
        if let Content::Surface { shape, material, .. } = object.content
            && context.mapped.contains(&material)
            && reads[material.0 as usize].is_some()
        {
            textured.entry(shape).or_insert(material);
        }
    }
    for (shape, material) in textured {
        let name = match &scene[shape] {
            Shape::Mesh(mesh) | Shape::Loop { cage: mesh, .. } => mesh.name(),
            Shape::Subdivision { cage, .. } => cage.name(),
            Shape::Pieces(_) | Shape::Quadric(_) | Shape::Groom(_) => continue,
        };
        let origin = context.origins.of(context.origins.unrefined(shape));
        if origin.lacks_uvs || matches!(&origin.faces, Faces::Ply(path) if ply::lacks_uvs(path)) {
            let effect = format!("material \"{}\" repeats on every triangle", scene[material].name);
            let message = format!("the mesh has no texture coordinates, so {effect}");
            context.diagnostics.warn(name, message);
        }
    }
}
