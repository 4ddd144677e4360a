//! The `[modifiers.NAME]` and `[regions.NAME]` tables, and the keys of lights that direct them.
//!
//! Invariant: patterns are only noted here. They are [resolved](crate::casting) once the scene is whole.

use std::collections::HashMap;

use glam::{DAffine3, DMat3, DVec3};
use sheaf_scene::{self as scene, Mask, Result, Scene, SetId, limits, suggestion};

use super::key::{Key, Patterns, Spread, Vector, table, words};
use super::objects::rotation;
use super::settings::Class;
use super::stack::{Bounds, FRACTION, POSITIVE, Stack};
use super::{Shot, entries};
use crate::Context;
use crate::casting::{Scope, Selection};

/// What light may be multiplied by.
const FACTOR: Bounds = Bounds(0.0..=1e6, "0 to 1000000");

table! {
    /// Scales or tints the light that goes straight from some objects or lights to some objects.
    Modifier {
        /// What the light leaves; by default, everything.
        from: Patterns,
        /// What it reaches; by default, everything.
        to: Patterns,
        /// What multiplies it: a number or a colour.
        scale: Spread<3>,
        /// The only classes of path that it applies to.
        classes: Vec<Class>,
        /// `false` leaves it out.
        enabled: bool,
    }
}

words!(RegionType { Box, Sphere, Cylinder });

table! {
    /// A soft shape, for a light's `regions` and for `region("NAME")` in an expression.
    Region {
        /// Its shape. A cylinder's axis is Y.
        r#type: RegionType,
        /// Its whole length along X, Y and Z.
        size: Spread<3>,
        /// Turns it about X, then Y, then Z.
        rotate: Vector,
        /// Where its centre is.
        translate: Vector,
        /// The share of the way from its edge to its centre over which it fades.
        softness: f64,
        /// Its value within: a number or a colour.
        inside: Spread<3>,
        /// Its value elsewhere.
        outside: Spread<3>,
    }
}

/// What `key` selects, if it is present. A pattern that starts with `!` takes away, from everything if it comes first.
pub fn selection(stack: &Stack, key: &Key<Patterns>) -> Result<Option<Selection>> {
    let Some(Patterns(patterns)) = stack.get(key) else { return Ok(None) };
    if patterns.iter().any(|text| text.chars().count() > limits::PATTERN_LENGTH) {
        return Err(stack.error(
            key,
            format!("a pattern is past the limit of {} characters", limits::PATTERN_LENGTH),
        ));
    }
    let steps: Vec<_> = patterns
        .iter()
        .map(|text| {
            text.strip_prefix('!').map_or((text.clone(), true), |rest| (rest.into(), false))
        })
        .collect();
    Ok(Some(Selection {
        is_full: steps.first().is_some_and(|step| !step.1),
        steps,
        scope: Scope::All,
    }))
}

/// The set that `key` selects, if it is present.
pub fn set(stack: &Stack, key: &Key<Patterns>, context: &mut Context) -> Result<Option<SetId>> {
    Ok(selection(stack, key)?
        .map(|selection| context.casting.set(selection, Some(stack.place(key)))))
}

/// The regions of `shot`, by name.
pub fn regions(stack: &Stack, shot: &Shot) -> Result<HashMap<String, scene::Region>> {
    let region = |(name, _, keys): (&str, _, &Region)| {
        let shape = match stack.or(&keys.r#type, RegionType::Sphere) {
            RegionType::Box => scene::RegionShape::Box,
            RegionType::Sphere => scene::RegionShape::Sphere,
            RegionType::Cylinder => scene::RegionShape::Cylinder,
        };
        let axes = rotation(stack, &keys.rotate)
            * DMat3::from_diagonal(DVec3::from(stack.numbers(&keys.size, 1.0, &POSITIVE)?) / 2.0);
        let space = DAffine3::from_mat3_translation(
            axes,
            stack.get(&keys.translate).map_or(DVec3::ZERO, |to| to.0.into()),
        )
        .inverse();
        // Giving one side's value alone leaves the other side as it was.
        let outside = if keys.inside.peek().is_some() { 1.0 } else { 0.0 };
        let values = [
            stack.numbers(&keys.outside, outside, &FACTOR)?,
            stack.numbers(&keys.inside, 1.0, &FACTOR)?,
        ]
        .map(|value| DVec3::from(value).as_vec3());
        Ok((
            name.to_owned(),
            scene::Region {
                shape,
                space,
                softness: stack.number(&keys.softness, 0.5, &FRACTION)? as f32,
                values,
            },
        ))
    };
    entries(&shot.regions).map(region).collect()
}

/// Adds the modifiers of `shot` to `scene`, and what its lights ask for.
pub fn add(stack: &Stack, shot: &Shot, scene: &mut Scene, context: &mut Context) -> Result<()> {
    for (_, table, keys) in entries(&shot.modifiers) {
        stack.required(table, "scale", &keys.scale)?;
        let factor = DVec3::from(stack.numbers(&keys.scale, 1.0, &FACTOR)?).as_vec3();
        let classes = stack
            .get(&keys.classes)
            .map_or(!0, |classes| classes.iter().fold(0, |bits, &class| bits | 1 << class as u32));
        if classes & !1 == 0 {
            return Err(stack.error(
                &keys.classes,
                "expected a class whose light has scattered: the modifier would change nothing",
            ));
        }
        let ends =
            [(selection(stack, &keys.from)?, &keys.from), (selection(stack, &keys.to)?, &keys.to)];
        if stack.or(&keys.enabled, true) {
            let [from, to] = ends.map(|(own, key)| {
                context.casting.set(
                    own.unwrap_or(Selection::default().inverse()),
                    key.peek().map(|_| stack.place(key)),
                )
            });
            scene.art.modifiers.push(scene::Modifier {
                from,
                to,
                factor,
                classes,
                includes_reflections: true,
            });
        }
    }
    for (name, table, keys) in entries(&shot.lights) {
        let mut masks = Vec::from_iter(
            super::lights::cucoloris(stack, (name, table, keys), scene, context)?
                .map(Mask::Cucoloris),
        );
        for region in stack.get(&keys.regions).iter().flat_map(|names| &names.0) {
            let mut known: Vec<_> = context.regions.keys().map(String::as_str).collect();
            known.sort_unstable();
            let fault = || {
                stack.error(
                    &keys.regions,
                    format!("there is no [regions.{region}]{}", suggestion(region, known.clone())),
                )
            };
            masks.push(Mask::Region(*context.regions.get(region).ok_or_else(fault)?));
        }
        let (lit, shadowless) =
            (selection(stack, &keys.exclusive)?, set(stack, &keys.shadowless, context)?);
        if masks.is_empty() && lit.is_none() && shadowless.is_none() {
            continue;
        }
        let scope = if keys.r#type.peek().is_some() { Scope::OwnLight } else { Scope::Lights };
        let light = context.casting.set(Selection { scope, ..Selection::light(name) }, None);
        scene.art.masks.extend(masks.into_iter().map(|mask| (light, mask)));
        scene.art.shadowless.extend(shadowless.map(|surfaces| [light, surfaces]));
        scene.art.modifiers.extend(lit.map(|lit| {
            scene::Modifier::unlinking(
                light,
                context.casting.set(lit.inverse(), Some(stack.place(&keys.exclusive))),
            )
        }));
    }
    Ok(())
}
