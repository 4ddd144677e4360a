//! What clear materials enclose.
//!
//! Invariant: an interior is the same throughout, so a parameter that varies counts by its mean.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use glam::Vec3;
use sheaf_kernel::interior::{INTERIORS, Interior};
use sheaf_kernel::shader::CLEAR;
use sheaf_math::Math;
use sheaf_scene::{Diagnostics, Error, Material, Result, Scene, Surface, Value};

use super::media::{Murk, Recipes};

/// The table of distinct interiors, and each material's flags for its own. `means` has each texture's.
pub fn gather(
    scene: &Scene,
    means: &[Vec3],
    media: &mut Recipes,
    diagnostics: &Diagnostics,
) -> Result<(Vec<Interior>, Vec<u32>)> {
    let (mut table, mut known) = (vec![Interior::VACUUM], HashMap::new());
    let mut place = |(at, material): (usize, &Material)| {
        let role = scene.art.of_materials.get(at).copied().unwrap_or(0);
        let Some(interior) = interior((material, role), means, media, diagnostics) else {
            return Ok(0);
        };
        let place = *known.entry(bytemuck::cast::<_, [u32; 6]>(interior)).or_insert_with(|| {
            table.push(interior);
            table.len() - 1
        });
        let refusal = || {
            Error::at(
                &material.name,
                format!("the scene is over the limit of {INTERIORS} kinds of glass"),
            )
        };
        (place < INTERIORS)
            .then_some((place as u32) << 16 | if is_clear(&material.surface) { CLEAR } else { 0 })
            .ok_or_else(refusal)
    };
    let places = scene.materials.iter().enumerate().map(&mut place).collect::<Result<_>>()?;
    if table.len() == 1 {
        table.clear();
    }
    Ok((table, places))
}

/// Whether a surface is glass all over, with no label or metal on it.
fn is_clear(mut surface: &Surface) -> bool {
    while let Surface::Relief(_, inner) = surface {
        surface = inner;
    }
    match surface {
        Surface::OpenPbr(own) => {
            [own.transmission_weight, own.base_metalness] == [1.0, 0.0].map(Value::from)
        }
        _ => matches!(surface, Surface::Dielectric { .. }),
    }
}

/// That of the first clear surface within a material that nests.
fn interior(
    (material, role): (&Material, u32),
    means: &[Vec3],
    media: &mut Recipes,
    diagnostics: &Diagnostics,
) -> Option<Interior> {
    let priority = material.priority? as f32;
    let mean = |value: Value| match value {
        Value::Constant(colour) => colour,
        Value::Texture(id) => means[id.0 as usize],
    };
    let number = |value| {
        let [r, g, b] = mean(value).to_array();
        Math::Mean.apply(r, g, b)
    };
    let (mut pending, mut seen) = (vec![&material.surface], HashSet::new());
    let (ior, murk) = loop {
        match pending.pop()? {
            Surface::Dielectric { ior, .. } => break (*ior, Murk::default()),
            Surface::OpenPbr(surface)
                if !surface.thin_walled && surface.transmission_weight != 0.0.into() =>
            {
                let (colour, depth, scatter) = (
                    surface.transmission_color,
                    surface.transmission_depth,
                    surface.transmission_scatter,
                );
                if depth != 0.0.into()
                    && [colour, depth, scatter].iter().any(|it| it.texture().is_some())
                {
                    let message =
                        "the colour inside a clear object does not vary: its mean is used";
                    diagnostics.warn(&material.name, message);
                }
                // Beer's law, for `colour` to be left after `depth`. What is scattered is part of that,
                // unless it is more (OpenPBR 1.1, "Translucent base").
                let per_depth = |amount: f32| {
                    Math::Clamp.apply(Math::Divide.apply(amount, number(depth), 0.0), 0.0, 1e30)
                };
                let scattering = mean(scatter).map(per_depth);
                let absorption = mean(colour)
                    .map(|left| per_depth(-Math::Log.apply(left, 0.0, 0.0)))
                    - scattering;
                let absorption = absorption - absorption.min_element().min(0.0);
                let anisotropy = number(surface.transmission_scatter_anisotropy);
                break (surface.specular_ior, Murk { absorption, scattering, anisotropy });
            }
            Surface::Mix { surfaces, .. } => {
                pending.extend(
                    surfaces
                        .iter()
                        .rev()
                        .filter(|part| seen.insert(Arc::as_ptr(part)))
                        .map(Arc::as_ref),
                );
            }
            Surface::Relief(_, inner) => pending.push(inner),
            _ => {}
        }
    };
    let (medium, absorption) = media.within_glass(material.medium, murk, role);
    Some(Interior {
        priority,
        ior: Math::Clamp.apply(number(ior), 0.01, 100.0),
        absorption: absorption.to_array().into(),
        medium,
    })
}
