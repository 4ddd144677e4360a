//! The types of material that are one kind of scattering each, and their mixes.
//!
//! Invariant: roughness is the artists' kind, whose square is the GGX alpha.

use std::sync::Arc;

use sheaf_scene::{self as scene, Metal, OpenPbr, Result, Roughness, Surface, Value};

use super::{Builder, Material, MaterialType, Table};
use crate::defaults;
use crate::formulas::build;
use crate::shot::key::{Key, table};
use crate::shot::media::ANISOTROPY;
use crate::shot::stack::{Bounds, FRACTION, NOT_NEGATIVE, POSITIVE};
use crate::shot::textures::{Parameter, Role, Textures};
use crate::surfaces::hair;

table! {
    /// A clear layer, such as varnish.
    Coat {
        /// 0 is polished and 1 is matt.
        roughness: Parameter,
        /// The index of refraction.
        ior: Parameter,
    }
}

impl Builder<'_, '_, '_> {
    /// A material of one of these types, before the keys that all types share.
    pub(super) fn classic(
        &mut self,
        kind: MaterialType,
        name: &str,
        table: &Key<Table>,
        keys: &Material,
    ) -> Result<scene::Material> {
        let textures = &mut self.textures;
        let varnish = |textures: &mut Textures| {
            keys.coat.peek().map(|keys| coat(textures, &keys.ior, &keys.roughness, 0.0)).transpose()
        };
        let surface = match kind {
            MaterialType::Mix => return self.mix(name, table, keys),
            MaterialType::Glass => return self.glass(name, keys),
            MaterialType::Snow => snow(textures, keys)?,
            MaterialType::Hair => fur(textures, keys)?,
            MaterialType::ThinGlass => Surface::ThinDielectric { ior: ior(textures, &keys.ior)? },
            MaterialType::Translucent => translucent(textures, keys)?,
            MaterialType::Metal => Surface::Conductor {
                metal: Metal::Reflectance(textures.value(&keys.colour, 0.9, &Role::REFLECTANCE)?),
                roughness: roughness(textures, &keys.roughness, 0.2)?,
                coat: varnish(textures)?,
            },
            _ => Surface::Diffuse {
                reflectance: textures.value(&keys.colour, defaults::GREY, &Role::REFLECTANCE)?,
                coat: match kind {
                    MaterialType::Plastic => Some(coat(textures, &keys.ior, &keys.roughness, 0.2)?),
                    _ => varnish(textures)?,
                },
            },
        };
        Ok(scene::Material::new(name, surface))
    }

    /// Only the production surface absorbs.
    fn glass(&mut self, name: &str, keys: &Material) -> Result<scene::Material> {
        let textures = &mut self.textures;
        let (ior, roughness) =
            (ior(textures, &keys.ior)?, roughness(textures, &keys.roughness, 0.0)?);
        if keys.colour.peek().is_none() {
            let clear = scene::Material::new(name, Surface::Dielectric { ior, roughness });
            return Ok(scene::Material { priority: self.nests_glass.then_some(0), ..clear });
        }
        let tinted = OpenPbr {
            transmission_weight: 1.0.into(),
            transmission_color: textures.value(&keys.colour, 1.0, &Role::REFLECTANCE)?,
            transmission_depth: textures.value(&keys.depth, 0.0, &Role::data(NOT_NEGATIVE))?,
            specular_ior: ior,
            specular_roughness: roughness.u,
            ..OpenPbr::default()
        };
        Ok(scene::Material::new(name, tinted.into()))
    }

    fn mix(&mut self, name: &str, table: &Key<Table>, keys: &Material) -> Result<scene::Material> {
        let stack = self.textures.stack;
        let part = |name: &str, key| -> Result<_> {
            let part = self.named(key)?.ok_or_else(|| stack.lacks(table, name))?;
            if part.emission.is_some() || part.opacity != 1.0.into() {
                let message = "a mix does not take the emission or opacity of its parts";
                self.textures.context.diagnostics.warn(stack.place(key), message);
            }
            Ok(part)
        };
        let parts = [part("a", &keys.a)?, part("b", &keys.b)?];
        let priority = parts[0].priority.max(parts[1].priority);
        let amount = self.textures.value(&keys.amount, 0.5, &Role::data(FRACTION))?;
        let both = parts.each_ref().map(|part| part.displacement.clone());
        let displacement = super::displacement::blend(&mut self.textures, table, both, amount);
        let surface = Surface::Mix { amount, surfaces: parts.map(|part| Arc::new(part.surface)) };
        Ok(scene::Material { priority, displacement, ..scene::Material::new(name, surface) })
    }
}

/// A blend, so that no colours or textures can give out more light than arrives.
fn translucent(textures: &mut Textures, keys: &Material) -> Result<Surface> {
    let front = Surface::diffuse(textures.value(&keys.colour, 0.5, &Role::REFLECTANCE)?);
    let transmittance = textures.value(&keys.transmission, 0.5, &Role::REFLECTANCE)?;
    let back = Surface::Translucent { reflectance: 0.0.into(), transmittance };
    let amount = textures.value(&keys.amount, 0.5, &Role::data(FRACTION))?;
    Ok(Surface::Mix { amount, surfaces: [front, back].map(Arc::new) })
}

fn ior(textures: &mut Textures, key: &Key<Parameter>) -> Result<Value> {
    textures.value(key, defaults::IOR, &Role::data(POSITIVE))
}

fn roughness(textures: &mut Textures, key: &Key<Parameter>, default: f32) -> Result<Roughness> {
    let value = textures.value(key, default, &Role::data(FRACTION))?;
    Ok(Roughness { u: value, v: value, exponent: 2.0 })
}

fn coat(
    textures: &mut Textures,
    ior_key: &Key<Parameter>,
    roughness_key: &Key<Parameter>,
    default_roughness: f32,
) -> Result<scene::Coat> {
    Ok(scene::Coat {
        ior: ior(textures, ior_key)?,
        roughness: roughness(textures, roughness_key, default_roughness)?,
        optical_depth: 0.0.into(),
    })
}

fn snow(textures: &mut Textures, keys: &Material) -> Result<Surface> {
    Ok(OpenPbr {
        subsurface_weight: 1.0.into(),
        subsurface_method: Some(scene::SubsurfaceMethod::Snow),
        subsurface_color: textures.value(&keys.albedo, 0.999, &Role::REFLECTANCE)?,
        subsurface_radius_scale: textures.value(
            &keys.distance,
            0.005,
            &Role::data(NOT_NEGATIVE),
        )?,
        subsurface_scatter_anisotropy: textures.value(
            &keys.anisotropy,
            0.0,
            &Role::data(ANISOTROPY),
        )?,
        specular_weight: 0.0.into(),
        ..OpenPbr::default()
    }
    .into())
}

fn fur(textures: &mut Textures, keys: &Material) -> Result<Surface> {
    let (share, angle) = (Role::data(FRACTION), Role::data(Bounds(-45.0..=45.0, "-45 to 45")));
    let roughness = textures.value(&keys.roughness, hair::ROUGHNESS, &share)?;
    let controls = hair::Controls {
        roughness,
        azimuthal_roughness: textures.value(&keys.azimuthal_roughness, hair::ROUGHNESS, &share)?,
        primary_roughness: textures
            .changed(&keys.primary_roughness, Some(roughness), &share)?
            .unwrap_or(roughness),
        ior: textures.value(&keys.ior, hair::IOR, &Role::data(Bounds(1.0..=100.0, "1 to 100")))?,
        cuticle_angle: textures.value(&keys.cuticle_angle, hair::CUTICLE, &angle)?,
    };
    let colour = textures.value(&keys.colour, 1.0, &Role::REFLECTANCE)?;
    let amount = textures.value(
        &keys.melanin,
        if keys.colour.peek().is_some() { 0.0 } else { 0.6 },
        &share,
    )?;
    let has_pigment = keys.colour.peek().is_none() || keys.melanin.peek().is_some();
    let redness =
        if has_pigment { textures.value(&keys.redness, 0.5, &share)? } else { 0.0.into() };
    Ok(build(textures.scene, |graph| {
        let pigment = hair::melanin(
            graph.of(amount),
            graph.of(redness),
            hair::MELANINS.map(|it| graph.of(it)),
        );
        controls.surface(graph, colour, pigment.value)
    }))
}
