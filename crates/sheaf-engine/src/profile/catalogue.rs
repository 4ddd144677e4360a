//! What it takes to name a scene's materials, textures and lights, once that is gone.

use std::collections::HashMap;
use std::sync::Arc;

use sheaf_scene::{Scene, Texture, TextureId};
use sheaf_shading::Materials;

pub struct Catalogue {
    pub materials: Vec<Arc<str>>,
    /// The scene's images, and then its per-face textures.
    pub files: Vec<String>,
    /// Its lights that are not surfaces.
    pub lights: Vec<Arc<str>>,
    /// The textures whose time is told apart.
    pub nodes: HashMap<TextureId, Node>,
}

pub struct Node {
    /// What it does.
    pub kind: String,
    /// Those that it reads, by their places in [`Catalogue::files`].
    pub files: Vec<usize>,
}

impl Catalogue {
    pub fn new(scene: &Scene, materials: &Materials) -> Self {
        let mut nodes = HashMap::new();
        for id in materials.runs().iter().flatten().filter_map(|run| run.origin) {
            nodes.entry(id).or_insert_with(|| Node::new(scene, &scene[id]));
        }
        Self {
            materials: scene.materials.iter().map(|material| material.name.clone()).collect(),
            files: scene
                .images
                .iter()
                .map(|image| image.name())
                .chain(scene.ptexes.iter().map(|ptex| ptex.name()))
                .map(String::from)
                .collect(),
            lights: scene.lights.iter().map(|light| light.name.clone()).collect(),
            nodes,
        }
    }
}

impl Node {
    fn new(scene: &Scene, texture: &Texture) -> Self {
        let files = match texture {
            Texture::Image { image, .. } => vec![image.0 as usize],
            Texture::Lookup { tiles, .. } => {
                tiles.images().iter().map(|image| image.0 as usize).collect()
            }
            Texture::Ptex { ptex, .. } => vec![scene.images.len() + ptex.0 as usize],
            _ => Vec::new(),
        };
        let variant = |debug: String| {
            debug
                .split(|letter: char| !letter.is_alphanumeric())
                .next()
                .unwrap_or_default()
                .to_lowercase()
        };
        let kind = match texture {
            Texture::Image { .. } | Texture::Lookup { .. } => "image".into(),
            Texture::Math(math, _) => variant(format!("{math:?}")),
            Texture::Noise { kind, .. } => variant(format!("{kind:?}")) + " noise",
            Texture::Primvar { name, .. } => format!("primvar {name}"),
            other => variant(format!("{other:?}")),
        };
        Self { kind, files }
    }
}
