//! What a scene gets when its files do not say.
//!
//! Invariant: a model on its own renders as a grey object in white light, never as black.

use std::collections::HashSet;

use sheaf_scene::{
    Content, Diagnostics, Light, LightKind, Material, MaterialId, Object, Rgb, Scene, Surface,
};

/// The reflectance of a surface that is given none.
pub const GREY: f32 = 0.5;
/// The index of refraction of glass, and of a coat, that is given none.
pub const IOR: f32 = 1.5;

/// The material of an object that has none.
pub fn material() -> Material {
    Material::new("neutral", Surface::diffuse(GREY))
}

/// Adds a white dome to a scene that has no light and places no emitter but `decorative` ones.
pub fn light_if_dark(
    scene: &mut Scene,
    decorative: &HashSet<MaterialId>,
    diagnostics: &Diagnostics,
) {
    let emits = |objects: &[Object], groups: &[bool]| {
        objects.iter().any(|object| match object.content {
            Content::Surface { material, .. } => {
                scene[material].emission.is_some() && !decorative.contains(&material)
            }
            Content::Group(group) => groups[group.0 as usize],
        })
    };
    let mut groups = Vec::new();
    for group in &scene.groups {
        groups.push(emits(&group.objects, &groups));
    }
    if scene.lights.is_empty() && !emits(&scene.objects, &groups) {
        diagnostics.warn("scene", "there is no light, so a neutral dome is added");
        let kind = LightKind::Dome { image: None };
        scene.lights.push(Light::new("neutral dome", Rgb::ONE, kind));
    }
}
