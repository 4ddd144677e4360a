//! What a scene gets when its files do not say.
//!
//! Invariant: a model on its own renders as a grey object in white light, never as black.

use std::collections::HashSet;
use std::sync::Arc;

use sheaf_scene::{
    Content, Diagnostics, Light, LightKind, Material, MaterialId, MediumId, Object, Rgb, Scene,
    Surface, Texture, Value,
};

/// The reflectance of a surface that is given none.
pub const GREY: f32 = 0.5;
/// The index of refraction of glass, and of a coat, that is given none.
pub const IOR: f32 = 1.5;

/// The primvar that colours a surface which has no material.
pub const COLOUR: &str = "displayColor";

/// The material of an object that has none.
pub fn material() -> Material {
    Material::new("neutral", Surface::diffuse(GREY))
}

/// The primvar `name` if it `is_there`, and else `fallback`.
pub fn shown(scene: &mut Scene, (name, is_there): (&str, bool), fallback: f32) -> Value {
    let fallback = fallback.into();
    if is_there {
        scene.node(Texture::Primvar { name: name.into(), is_direction: false, fallback })
    } else {
        fallback
    }
}

/// What gives light, but counts on a viewer's sky as well.
#[derive(Default)]
pub struct Decorative {
    pub materials: HashSet<MaterialId>,
    /// By name.
    pub lights: HashSet<Arc<str>>,
    /// A stage has lights of its own, though they may all be off at this frame.
    pub has_rig: bool,
}

/// Adds a white dome to a scene whose lights and emitters, if it has any, are all `decorative`.
pub fn light_if_dark(scene: &mut Scene, decorative: &Decorative, diagnostics: &Diagnostics) {
    let glows = |medium: MediumId| scene[medium].emission != 0.0.into();
    let emits = |objects: &[Object], groups: &[bool]| {
        objects.iter().any(|object| match object.content {
            Content::Surface { material, .. } => {
                let shines = scene[material].emission.is_some();
                (shines && !decorative.materials.contains(&material))
                    || scene[material].medium.is_some_and(glows)
            }
            Content::Volume { medium, .. } => glows(medium),
            Content::Group(group) => groups[group.0 as usize],
        })
    };
    let mut groups = Vec::new();
    for group in &scene.groups {
        groups.push(emits(&group.objects, &groups));
    }
    let is_unlit = scene.lights.iter().all(|light| decorative.lights.contains(&light.name));
    let may_be_lit_later = decorative.has_rig && scene.frame.is_some();
    let mut around = scene.atmosphere.map(|air| air.medium).into_iter().chain(scene.camera_medium);
    if is_unlit && !around.any(glows) && !may_be_lit_later && !emits(&scene.objects, &groups) {
        let lack = if scene.lights.is_empty() { "light" } else { "sky" };
        diagnostics.warn("scene", format!("there is no {lack}, so a neutral dome is added"));
        let kind = LightKind::Dome { image: None };
        scene.lights.push(Light::new("neutral dome", Rgb::ONE, kind));
    }
}
