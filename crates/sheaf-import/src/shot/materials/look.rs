//! Changes to a material's parameters, whether its own table, a layer or an override makes them.
//!
//! Invariant: a surface becomes OpenPBR only when one of OpenPBR's parameters changes, other than the colour of hair, and what is
//! not named stays as it was.

use std::sync::Arc;

use sheaf_scene::{
    Emission, Input, Material, OpenPbr, Relief, Result, Rgb, Scene, Surface, Texture, Value,
};

use super::convert;
use crate::shot::key::Key;
use crate::shot::parameters::Changes;
use crate::shot::stack::{ANY, FRACTION, NOT_NEGATIVE};
use crate::shot::textures::{Role, Textures};
use crate::surfaces::{Model, hair};

/// A material that is being changed.
#[derive(Clone)]
pub struct Look {
    pub material: Material,
    /// It has no specular reflection of its own, so metal and glass have to bring theirs.
    is_matt: bool,
}

impl Look {
    pub fn new(material: Material) -> Self {
        Self { material, is_matt: false }
    }

    /// Its surface, which becomes OpenPBR for the sake of `key`.
    pub fn open_pbr<T>(&mut self, textures: &mut Textures, key: &Key<T>) -> Result<&mut OpenPbr> {
        let Material { name, surface, .. } = &mut self.material;
        if !matches!(surface, Surface::OpenPbr(_)) {
            let stack = textures.stack;
            let Some((converted, is_exact)) = convert::to_open_pbr(surface, textures.scene) else {
                let cause = format!("material \"{name}\" has too many mixes to become OpenPBR");
                return Err(stack.error(key, cause));
            };
            if !is_exact {
                let message = "a surface of another kind is approximated by OpenPBR, to change it";
                let place = format_args!("{}: material \"{name}\"", stack.place(key));
                textures.context.diagnostics.warn(place, message);
            }
            *surface = converted.into();
        }
        let Surface::OpenPbr(surface) = surface else { unreachable!("it has just been converted") };
        self.is_matt |= surface.specular_weight == 0.0.into();
        Ok(surface)
    }

    /// Sets the parameters that `changes` gives, other than those of other models.
    pub fn change(&mut self, textures: &mut Textures, changes: &Changes) -> Result<()> {
        self.change_surface(textures, changes)?;
        self.change_emission(textures, changes)?;
        if let Some(key) = changes.get("opacity") {
            let opacity = &mut self.material.opacity;
            *opacity = textures.changed(key, Some(*opacity), &Role::OPACITY)?.unwrap_or(*opacity);
        }
        self.add_relief(textures, changes)
    }

    fn change_surface(&mut self, textures: &mut Textures, changes: &Changes) -> Result<()> {
        for name in OpenPbr::PARAMETERS.iter().map(|parameter| parameter.name) {
            let Some(key) = changes.get(name) else { continue };
            if let ("base_color", Surface::Hair(own)) = (name, &mut self.material.surface) {
                let before = hair::colour_of(textures.scene, own);
                let colour = textures.changed(key, Some(before), &Role::REFLECTANCE)?;
                hair::dye(textures.scene, own, colour.unwrap_or(before));
                continue;
            }
            let Some(slot) = self.open_pbr(textures, key)?.value_mut(name) else { continue };
            let role = Role::of(Model::OpenPbr, name);
            let value = textures.changed(key, Some(*slot), &role)?.unwrap_or(*slot);
            *slot = value;
            let shines = matches!(name, "base_metalness" | "transmission_weight");
            if shines && self.is_matt && !changes.contains_key("specular_weight") {
                let weight = &mut self.open_pbr(textures, key)?.specular_weight;
                *weight = textures.scene.lerp(*weight, 1.0, value);
            }
        }
        Ok(())
    }

    fn change_emission(&mut self, textures: &mut Textures, changes: &Changes) -> Result<()> {
        let [colour, intensity] = ["emission", "emission_intensity"].map(|name| changes.get(name));
        let is_lit = self.material.emission.is_some();
        let Some(key) = colour.or(intensity.filter(|_| is_lit)) else { return Ok(()) };
        let before = self.radiance(textures.scene);
        let mut read = |key: Option<&&Key<_>>, before, role| -> Result<Value> {
            let value = key.map(|key| textures.changed(key, Some(before), role)).transpose()?;
            Ok(value.flatten().unwrap_or(before))
        };
        let colour = read(colour, before, &Role::RADIANCE)?;
        let intensity = read(intensity, 1.0.into(), &const { Role::data(NOT_NEGATIVE) })?;
        match intensity.constant() {
            Some(intensity) => self.emit(intensity, colour),
            None => self.emit(Rgb::ONE, textures.scene.multiply(colour, intensity)),
        }
        if self.material.emission.as_ref().is_some_and(|emission| !emission.radiance.is_finite()) {
            return Err(textures.stack.error(key, "too bright to represent"));
        }
        Ok(())
    }

    /// All that it emits.
    pub fn radiance(&self, scene: &mut Scene) -> Value {
        let emission = self.material.emission.as_ref();
        emission.map_or(0.0.into(), |emission| scene.multiply(emission.pattern, emission.radiance))
    }

    /// Makes it emit `scale` times `pattern`, from the sides and with the controls that it had.
    pub fn emit(&mut self, scale: Rgb, pattern: Value) {
        let (radiance, pattern) = match pattern {
            Value::Constant(colour) => (colour * scale, 1.0.into()),
            Value::Texture(_) => (scale, pattern),
        };
        let before = self.material.emission.take().unwrap_or(Emission::new(Rgb::ZERO, 1.0, false));
        self.material.emission =
            (radiance != Rgb::ZERO).then_some(Emission { radiance, pattern, ..before });
    }

    /// A bump map perturbs the normal that a normal map gives.
    fn add_relief(&mut self, textures: &mut Textures, changes: &Changes) -> Result<()> {
        let absent = Key::default();
        let key = |name| changes.get(name).copied().unwrap_or(&absent);
        let mut reliefs = Vec::new();
        if let Some(bump) = textures.varying(key("bump"), &Role::data(ANY))? {
            let unit = textures.value(key("bump_height"), 0.01, &Role::data(ANY))?;
            reliefs.push(Relief::Bump(textures.add(Texture::Product(bump, unit))));
        }
        let normals = textures.varying(key("normal_map"), &Role::data(FRACTION))?;
        reliefs.extend(normals.map(Relief::NormalMap));
        match &mut self.material.surface {
            Surface::OpenPbr(surface) => {
                for relief in reliefs.iter().rev() {
                    let normal =
                        surface.normal.unwrap_or_else(|| textures.scene.input(Input::Normal));
                    surface.normal = Some(convert::perturbed(textures.scene, normal, relief));
                }
            }
            surface => {
                for relief in reliefs {
                    *surface = Surface::Relief(relief, Arc::new(surface.clone()));
                }
            }
        }
        Ok(())
    }
}
