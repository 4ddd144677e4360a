//! What the graphs of materials lead to.
//!
//! Invariant: each node, and each surface that mixes share, is looked at once.

use std::collections::HashSet;
use std::sync::Arc;

use sheaf_scene::{Coat, Material, Metal, Relief, Scene, Surface, Texture, Value};

/// For each material, what `find` gives for one of the nodes that it reads, if any.
pub fn of_materials<T: Copy>(
    scene: &Scene,
    find: impl Fn(&Texture) -> Option<T>,
) -> Vec<Option<T>> {
    if !scene.textures.iter().any(|texture| find(texture).is_some()) {
        return vec![None; scene.materials.len()];
    }
    let among = |found: &[Option<T>], values: Vec<Value>| {
        values.into_iter().find_map(|value| found[value.texture()?.0 as usize])
    };
    let mut found = Vec::with_capacity(scene.textures.len());
    for texture in &scene.textures {
        found.push(find(texture).or_else(|| among(&found, texture.inputs())));
    }
    scene.materials.iter().map(|material| among(&found, values(material))).collect()
}

fn values(material: &Material) -> Vec<Value> {
    let mut all = vec![material.opacity];
    all.extend(material.emission.iter().map(|emission| emission.pattern));
    all.extend(material.displacement.iter().map(|displacement| displacement.offset));
    let of_coat = |coat: &Coat| [coat.ior, coat.roughness.u, coat.roughness.v, coat.optical_depth];
    let (mut pending, mut seen) = (vec![&material.surface], HashSet::new());
    while let Some(surface) = pending.pop() {
        let mut parts: &[Arc<Surface>] = &[];
        match surface {
            Surface::OpenPbr(it) => {
                all.extend(it.values().map(|(_, value)| value));
                all.extend(
                    [it.normal, it.coat_normal, it.tangent, it.coat_tangent].into_iter().flatten(),
                );
            }
            Surface::Intangible => {}
            Surface::Diffuse { reflectance, coat } => {
                all.extend(coat.iter().flat_map(of_coat).chain([*reflectance]));
            }
            Surface::Translucent { reflectance, transmittance } => {
                all.extend([reflectance, transmittance])
            }
            Surface::Conductor { metal, roughness, coat } => {
                all.extend(coat.iter().flat_map(of_coat).chain([roughness.u, roughness.v]));
                match *metal {
                    Metal::Index { eta, k } => all.extend([eta, k]),
                    Metal::Reflectance(colour) => all.push(colour),
                }
            }
            Surface::Dielectric { ior, roughness } => all.extend([*ior, roughness.u, roughness.v]),
            Surface::ThinDielectric { ior } => all.push(*ior),
            Surface::Hair(hair) => all.extend(hair.values()),
            Surface::Mix { amount, surfaces } => {
                all.push(*amount);
                parts = surfaces;
            }
            Surface::Relief(Relief::Bump(value) | Relief::NormalMap(value), inner) => {
                all.push(*value);
                parts = std::slice::from_ref(inner);
            }
        }
        pending
            .extend(parts.iter().filter(|part| seen.insert(Arc::as_ptr(part))).map(|part| &**part));
    }
    all
}
