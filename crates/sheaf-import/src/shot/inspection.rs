//! The `[diagnostics]` table.

use sheaf_scene::{self as scene, Inspection, Material, Scene, Surface};

use super::Shot;
use super::key::{table, words};
use super::stack::Stack;
use crate::defaults::GREY;

words!(Shader => scene::Shader { Clay, Normals, Wireframe });

table! {
    /// Ways of finding out what a render does.
    Diagnostics {
        /// Takes the place of every material.
        shader: Shader,
        /// Times every node of every material, for the statistics.
        profile: bool,
    }
}

/// Changes `scene` as `shot` says. It has all its materials.
pub fn apply(stack: &Stack, shot: &Shot, scene: &mut Scene) {
    let Some(keys) = shot.diagnostics.peek() else { return };
    let inspection = Inspection {
        shader: stack.get(&keys.shader).map(|&shader| shader.into()),
        profiles: stack.or(&keys.profile, false),
    };
    scene.settings.inspection = inspection;
    if inspection.shader.is_some() {
        scene.materials.iter_mut().for_each(make_clay);
    }
    if inspection.is_unlit() {
        (scene.settings.gain, scene.atmosphere, scene.camera_medium) = (1.0, None, None);
    }
}

/// Keeps a surface's shape, holes and glow. Lights, and the edges of media, stay as they are.
fn make_clay(material: &mut Material) {
    let is_light = material.emission.is_some() && material.surface == Surface::diffuse(0.0);
    if !(is_light || material.surface == Surface::Intangible || material.opacity == 0.0.into()) {
        (material.surface, material.priority, material.caustics) =
            (Surface::diffuse(GREY), None, false);
        (material.medium, material.outer_medium) = (None, None);
    }
}
