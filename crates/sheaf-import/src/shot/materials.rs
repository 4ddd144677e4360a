//! The `[materials.NAME]` tables.
//!
//! Invariant: roughness is the artists' kind, whose square is the GGX alpha.

use std::collections::HashMap;
use std::sync::Arc;

use sheaf_scene::{
    self as scene, Emission, MaterialId, Metal, Relief, Result, Rgb, Roughness, Scene, Surface,
    Texture, Value, limits,
};

use super::key::{Key, table, words};
use super::stack::{ANY, FRACTION, NOT_NEGATIVE, POSITIVE, Stack};
use super::textures::{Parameter, Role, Textures};
use super::{Shot, named};
use crate::{Context, defaults};

words!(MaterialType { Diffuse, Plastic, Metal, Glass, ThinGlass, Translucent, Mix });

table! {
    /// How a surface looks.
    Material {
        /// Its kind; by default, diffuse.
        r#type: MaterialType,
        /// Diffuse, plastic, metal: the fraction reflected. Translucent: that of the reflecting share.
        colour: Parameter,
        /// Plastic, metal, glass: 0 is polished and 1 is matt.
        roughness: Parameter,
        /// Plastic, glass, thin glass: the index of refraction.
        ior: Parameter,
        /// Diffuse, metal: a clear layer on top.
        coat: Coat,
        /// Translucent: the colour of the transmitting share.
        transmission: Parameter,
        /// Mix: the name of the first material.
        a: String,
        /// Mix: the name of the second material.
        b: String,
        /// Mix: the share of the second. Translucent: the share that transmits.
        amount: Parameter,
        /// The radiance that it emits.
        emission: Parameter,
        /// Multiplies `emission`.
        emission_intensity: f32,
        /// Emits from the back too.
        two_sided: bool,
        /// The fraction of rays that meet the surface at all.
        opacity: Parameter,
        /// A texture of heights along the normal, in units of `bump_height`.
        bump: Parameter,
        /// The height of a `bump` of 1, in the world.
        bump_height: f32,
        /// A tangent-space normal map, with green along v.
        normal_map: Parameter,
    }
}

table! {
    /// A clear layer, such as varnish.
    Coat {
        /// 0 is polished and 1 is matt.
        roughness: Parameter,
        /// The index of refraction.
        ior: Parameter,
    }
}

/// The materials of a shot, by name.
pub type Materials<'a> = HashMap<&'a str, MaterialId>;

/// Appends the materials of `shot` to `scene`.
pub fn add<'a>(
    stack: &Stack,
    shot: &'a Shot,
    scene: &mut Scene,
    context: &mut Context,
) -> Result<Materials<'a>> {
    let parts = |keys: &'a Material| match keys.r#type.peek() {
        Some(MaterialType::Mix) => vec![&keys.a, &keys.b],
        _ => Vec::new(),
    };
    let ordered = named::in_order(stack, &shot.materials, "mix", 0..=limits::SHOT_NESTING, parts)?;
    let mut built = Materials::new();
    let textures = &mut Textures { stack, scene, context };
    for (name, table, keys) in ordered {
        let first = textures.scene.textures.len();
        let surface = surface(textures, table, keys, &built)?;
        let material = scene::Material {
            priority: None,
            name: name.into(),
            surface: with_relief(textures, keys, surface)?,
            emission: emission(textures, keys)?,
            opacity: textures.value(&keys.opacity, 1.0, &Role::OPACITY)?,
        };
        let id = textures.scene.add_material(material);
        let (nodes, mapped) = (&textures.scene.textures[first..], &mut textures.context.mapped);
        let mut parts = parts(keys).into_iter().filter_map(|key| built.get(key.peek()?.as_str()));
        if nodes.iter().any(|node| matches!(node, Texture::Image { .. } | Texture::Checker { .. }))
            || parts.any(|part| mapped.contains(part))
        {
            mapped.insert(id);
        }
        built.insert(name, id);
    }
    Ok(built)
}

fn surface(
    textures: &mut Textures,
    table: &Key<Material>,
    keys: &Material,
    built: &Materials,
) -> Result<Surface> {
    let stack = textures.stack;
    let varnish = |textures: &mut Textures| {
        keys.coat.peek().map(|keys| coat(textures, &keys.ior, &keys.roughness, 0.0)).transpose()
    };
    Ok(match stack.or(&keys.r#type, MaterialType::Diffuse) {
        MaterialType::Diffuse => Surface::Diffuse {
            reflectance: textures.value(&keys.colour, defaults::GREY, &Role::REFLECTANCE)?,
            coat: varnish(textures)?,
        },
        MaterialType::Plastic => Surface::Diffuse {
            reflectance: textures.value(&keys.colour, defaults::GREY, &Role::REFLECTANCE)?,
            coat: Some(coat(textures, &keys.ior, &keys.roughness, 0.2)?),
        },
        MaterialType::Metal => Surface::Conductor {
            metal: Metal::Reflectance(textures.value(&keys.colour, 0.9, &Role::REFLECTANCE)?),
            roughness: roughness(textures, &keys.roughness, 0.2)?,
            coat: varnish(textures)?,
        },
        MaterialType::Glass => Surface::Dielectric {
            ior: ior(textures, &keys.ior)?,
            roughness: roughness(textures, &keys.roughness, 0.0)?,
        },
        MaterialType::ThinGlass => Surface::ThinDielectric { ior: ior(textures, &keys.ior)? },
        // A blend, so that no colours or textures can give out more light than arrives.
        MaterialType::Translucent => {
            let front = Surface::diffuse(textures.value(&keys.colour, 0.5, &Role::REFLECTANCE)?);
            let transmittance = textures.value(&keys.transmission, 0.5, &Role::REFLECTANCE)?;
            let back = Surface::Translucent { reflectance: 0.0.into(), transmittance };
            let amount = textures.value(&keys.amount, 0.5, &Role::data(FRACTION))?;
            Surface::Mix { amount, surfaces: [front, back].map(Arc::new) }
        }
        MaterialType::Mix => {
            let part = |name: &str, key| -> Result<_> {
                let id = named::find(stack, built, "materials", key)?;
                let part = &textures.scene[id.ok_or_else(|| stack.lacks(table, name))?];
                if part.emission.is_some() || part.opacity != 1.0.into() {
                    let message = "a mix does not take the emission or opacity of its parts";
                    textures.context.diagnostics.warn(stack.place(key), message);
                }
                Ok(Arc::new(part.surface.clone()))
            };
            let surfaces = [part("a", &keys.a)?, part("b", &keys.b)?];
            Surface::Mix {
                amount: textures.value(&keys.amount, 0.5, &Role::data(FRACTION))?,
                surfaces,
            }
        }
    })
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

/// A bump map perturbs the normal that a normal map gives.
fn with_relief(textures: &mut Textures, keys: &Material, mut surface: Surface) -> Result<Surface> {
    if let Some(bump) = textures.varying(&keys.bump, &Role::data(ANY))? {
        let unit = textures.stack.or(&keys.bump_height, 0.01);
        let height = textures.add(Texture::Product(bump, unit.into()));
        surface = Surface::Relief(Relief::Bump(height), Arc::new(surface));
    }
    if let Some(normals) = textures.varying(&keys.normal_map, &Role::data(FRACTION))? {
        surface = Surface::Relief(Relief::NormalMap(normals), Arc::new(surface));
    }
    Ok(surface)
}

fn emission(textures: &mut Textures, keys: &Material) -> Result<Option<Emission>> {
    let stack = textures.stack;
    let Some(value) = textures.optional(&keys.emission, &Role::RADIANCE)? else { return Ok(None) };
    let intensity = stack.number(&keys.emission_intensity, 1.0, &NOT_NEGATIVE)?;
    let two_sided = stack.or(&keys.two_sided, false);
    let (radiance, pattern) = match value {
        Value::Constant(colour) => (colour * intensity, 1.0.into()),
        Value::Texture(_) => (Rgb::splat(intensity), value),
    };
    if !radiance.is_finite() {
        return Err(stack.error(&keys.emission, "too bright to represent"));
    }
    Ok((radiance != Rgb::ZERO).then_some(Emission::new(radiance, pattern, two_sided)))
}
