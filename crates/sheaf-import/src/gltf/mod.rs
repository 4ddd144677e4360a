//! glTF 2.0 files, `.gltf` and `.glb`.
//!
//! Invariant: no index, count or offset in a file is trusted. Each is checked before it is used,
//! and a fault is an error that names the file and the object.

mod accessor;
mod animation;
mod camera;
mod choices;
mod container;
mod curve;
mod deformation;
mod document;
mod extensions;
mod json;
mod light;
mod material;
mod mesh;
mod objects;
mod primitive;
mod rig;
mod tangents;
mod texture;
mod tree;

use std::path::Path;

use glam::DAffine3;
use sheaf_scene::{MaterialId, Motion, Result, Scene};

pub use self::choices::{Choices, Wish};
use self::document::Document;
use self::rig::Rig;
use crate::Context;

/// Appends one scene of the file `path`, at the frame that the context asks for.
pub fn read(path: &Path, scene: &mut Scene, context: &mut Context) -> Result<()> {
    context.request.gltf.is_used = true;
    let Some(document) = Document::open(path, context)? else { return Ok(()) };
    extensions::report(&document, context.diagnostics);
    let rig = Rig::new(&document, scene, context)?;
    let variants = document.root.extensions.materials.variants.iter().map(|variant| &variant.name);
    let variant = context.request.gltf.variant.as_mut().and_then(|wish| wish.among(variants));
    Reader { document: &document, rig, variant, shared: objects::Shared::default(), scene, context }
        .read()
}

/// The state of reading one file at one frame.
struct Reader<'a, 'b> {
    document: &'a Document,
    rig: Rig<'a>,
    /// The variant of the materials, if one is chosen.
    variant: Option<usize>,
    shared: objects::Shared,
    scene: &'a mut Scene,
    context: &'a mut Context<'b>,
}

impl Reader<'_, '_> {
    fn read(mut self) -> Result<()> {
        let Document { root, tree, .. } = self.document;
        let first_material = self.scene.materials.len() as u32;
        let (mut is_placed, mut is_visible) = (self.roots()?, vec![true; root.nodes.len()]);
        let (mut cameras, mut lights) = (Vec::new(), Vec::new());
        for &index in &tree.order {
            let (node, parent) = (&root.nodes[index], tree.parents[index]);
            is_placed[index] |= parent.is_some_and(|parent| is_placed[parent]);
            is_visible[index] =
                self.rig.is_visible(index) && parent.is_none_or(|parent| is_visible[parent]);
            if !is_placed[index] {
                continue;
            }
            cameras.extend(node.camera.map(|camera| (index, camera)));
            if is_visible[index] {
                lights.extend(node.extensions.punctual.light.map(|light| (index, light)));
                node.mesh.map_or(Ok(()), |mesh| self.add_mesh(index, mesh))?;
            }
        }
        // glTF has no sky. A file counts on its viewer's, even if some part of it glows.
        let materials = first_material..self.scene.materials.len() as u32;
        self.context.decorative.materials.extend(materials.map(MaterialId));
        self.add_lights(&lights)?;
        self.add_camera(&cameras)
    }

    /// For each node, whether the scene that is shown lists it.
    fn roots(&mut self) -> Result<Vec<bool>> {
        let document = self.document;
        let root = &document.root;
        let names = root.scenes.iter().map(|scene| &scene.name);
        let wished = self.context.request.gltf.scene.as_mut().and_then(|wish| wish.among(names));
        if root.scenes.is_empty() && root.scene.is_none() {
            self.context
                .diagnostics
                .warn(&document.name, "it has no scene, so all its nodes are shown");
            return Ok(vec![true; root.nodes.len()]);
        }
        let mut is_listed = vec![false; root.nodes.len()];
        for &node in
            &document.get(&root.scenes, "scenes", wished.or(root.scene).unwrap_or(0))?.nodes
        {
            document.get(&root.nodes, "nodes", node)?;
            is_listed[node] = true;
        }
        Ok(is_listed)
    }

    /// Whether something of `node` can be placed by `transform` and `motion`. If not, that is reported.
    fn is_sound(&self, node: usize, transform: DAffine3, motion: Option<&Motion>) -> bool {
        let keys = motion.map_or(&[][..], Motion::keys);
        let is_sound = keys.iter().chain([&transform]).all(DAffine3::is_finite);
        if !is_sound {
            self.warn(node, "its transform is not finite, or has no direction, so it is left out");
        }
        is_sound
    }

    fn warn(&self, node: usize, message: &str) {
        let place = format_args!("{}: {}", self.document.name, self.document.tree.paths[node]);
        self.context.diagnostics.warn(place, message);
    }
}
