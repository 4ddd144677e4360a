//! Overrides of a material's parameters and displacement.
//!
//! Invariant: the material itself is left as it was, for its other users.

use std::collections::HashMap;

use sheaf_scene::{self as scene, Emission, Material, MaterialId, OpenPbr, Result, Rgb, Scene};

use super::is_light;
use super::tree::Change;
use crate::shot::materials::{Displacement, Look};
use crate::shot::parameters::Changes;
use crate::shot::stack::Stack;
use crate::shot::textures::{Known, Textures};
use crate::{Context, coordinates};

/// What is changed.
#[derive(Clone, Copy)]
pub enum Edit<'a> {
    Parameters(&'a Changes<'a>),
    Displacement(&'a Displacement),
    Caustics(bool),
}

impl Edit<'_> {
    fn make(self, look: &mut Look, textures: &mut Textures) -> Result<()> {
        match self {
            Self::Parameters(changes) => look.change(textures, changes),
            Self::Caustics(is_marked) => {
                look.material.caustics = is_marked;
                Ok(())
            }
            Self::Displacement(keys) => {
                let displacement = &mut look.material.displacement;
                keys.change(textures, displacement.take()).map(|changed| *displacement = changed)
            }
        }
    }
}

/// Makes an edit, in one copy of each material that it meets.
pub struct Modify<'a, 'b> {
    stack: &'a Stack,
    edit: Edit<'a>,
    context: &'a mut Context<'b>,
    known: Known,
    reads_coordinates: bool,
    copies: HashMap<MaterialId, MaterialId>,
}

impl<'a, 'b> Modify<'a, 'b> {
    /// Tries `edit` on a material of which nothing is known, so that its mistakes show
    /// whether or not anything matches.
    pub fn new(
        stack: &'a Stack,
        edit: Edit<'a>,
        scene: &mut Scene,
        context: &'a mut Context<'b>,
    ) -> Result<Self> {
        let (first, unknown) = (scene.textures.len(), scene.input(scene::Input::Random));
        let mut surface = OpenPbr::default();
        surface.values_mut().for_each(|(_, value)| *value = unknown);
        let emission = Some(Emission::new(Rgb::ONE, unknown, false));
        let trial = Material { emission, opacity: unknown, ..Material::new("", surface.into()) };
        let mut textures = Textures::new(stack, scene, context);
        edit.make(&mut Look::new(trial), &mut textures)?;
        let known = textures.known;
        let reads_coordinates = coordinates::are_read(&scene.textures[first..]);
        Ok(Self { stack, edit, context, known, reads_coordinates, copies: HashMap::new() })
    }

    fn copy(&mut self, scene: &mut Scene, original: MaterialId) -> Result<MaterialId> {
        let mut look = Look::new(scene[original].clone());
        let mut textures = Textures::new(self.stack, scene, self.context);
        textures.known = std::mem::take(&mut self.known);
        self.edit.make(&mut look, &mut textures)?;
        self.known = textures.known;
        if look.material == scene[original] {
            return Ok(original);
        }
        let copy = scene.add_material(look.material);
        if self.reads_coordinates || self.context.mapped.contains(&original) {
            self.context.mapped.insert(copy);
        }
        Ok(copy)
    }
}

impl Change for Modify<'_, '_> {
    fn surface(
        &mut self,
        scene: &mut Scene,
        material: &mut MaterialId,
        _: &mut bool,
    ) -> Result<()> {
        if !self.copies.contains_key(material) {
            let is_kept = is_light(scene, *material);
            let copy = if is_kept { *material } else { self.copy(scene, *material)? };
            self.copies.insert(*material, copy);
        }
        *material = self.copies[material];
        Ok(())
    }
}
