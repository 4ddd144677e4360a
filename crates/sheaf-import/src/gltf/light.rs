//! The lights of `KHR_lights_punctual`.
//!
//! Invariant: all lights of a file are scaled alike, so their balance is the author's.

use std::collections::HashMap;
use std::f64::consts::{FRAC_PI_4, PI};
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use sheaf_scene::{Light, LightKind, Profile, Result, Rgb, Shaping};

use super::rig::rigid;
use super::{Reader, json};

/// What Blender multiplies its watts by: the efficacy of light of 555 nm.
const LUMENS_PER_WATT: f64 = 683.0;
/// Lux or candelas. A file with no brighter light would be black, and was lit in a viewer that
/// shows 1 as white.
const DIMMEST: f64 = 20.0;
/// Points of a spot's profile between its two angles, and the most over all angles.
const FALLOFF_POINTS: f64 = 16.0;
const MOST_POINTS: f64 = 8192.0;

impl Reader<'_, '_> {
    /// Adds `lights`, each a node and its light.
    pub(super) fn add_lights(&mut self, lights: &[(usize, usize)]) -> Result<()> {
        if lights.is_empty() {
            return Ok(());
        }
        let (document, divisor, mut profiles) =
            (self.document, self.lumens_per_watt(), HashMap::new());
        for &(node, index) in lights {
            let json = document.get(&document.root.extensions.punctual.lights, "lights", index)?;
            let frame = rigid(self.rig.transforms[node]);
            let (position, direction) = (frame.translation, -frame.matrix3.z_axis);
            let mut light = light(json, position, direction, divisor, self.rig.scale())
                .map_err(|cause| document.error("lights", index, cause))?;
            light.name = document.tree.paths[node].clone();
            // A point has no use for axes, and may have none.
            let is_point = matches!(light.kind, LightKind::Point { .. });
            let place = |it: DAffine3| {
                if is_point { DAffine3::from_translation(it.translation) } else { rigid(it) }
            };
            let now = place(self.rig.transforms[node]);
            light.motion =
                self.rig.motion(node, place).map(|motion| motion.map(|key| key * now.inverse()));
            if !self.is_sound(node, now, light.motion.as_ref()) {
                continue;
            }
            if let LightKind::Spot { .. } = light.kind {
                let profile =
                    profiles.entry(index).or_insert_with(|| falloff(angles(json)).map(Arc::new));
                document.spend(profile.as_ref().map_or(0, |profile| profile.factors.len()))?;
                light.controls.shaping = profile.clone().map(|profile| {
                    Arc::new(Shaping { profile: Some(profile), ..Shaping::even(frame.matrix3) })
                });
            }
            if let LightKind::Distant { .. } = light.kind {
                let turns =
                    |key: &DAffine3| !key.transform_vector3(direction).abs_diff_eq(direction, 1e-6);
                if light.motion.take().is_some_and(|motion| motion.keys().iter().any(turns)) {
                    self.warn(node, "the turning of a directional light is not blurred");
                }
            } else if json.range.is_some() {
                self.warn(node, "the range of a light is ignored: it falls by the inverse square");
            }
            self.scene.lights.push(light);
        }
        Ok(())
    }

    fn lumens_per_watt(&self) -> f64 {
        if let Some((given, _)) = self.context.request.gltf.lumens_per_watt {
            return given;
        }
        let lights = &self.document.root.extensions.punctual.lights;
        if self.document.is_from_blender() || lights.iter().any(|light| intensity(light) >= DIMMEST)
        {
            return LUMENS_PER_WATT;
        }
        let message = format!(
            "no light reaches {DIMMEST} lux or candelas, so none is divided by {LUMENS_PER_WATT}; \
             gltf.lumens_per_watt decides otherwise"
        );
        self.context.diagnostics.warn(&self.document.name, message);
        1.0
    }
}

fn intensity(light: &json::Light) -> f64 {
    light.intensity.unwrap_or(1.0)
}

/// A spot's inner and outer angles, in radians.
fn angles(light: &json::Light) -> [f64; 2] {
    [light.spot.inner_cone_angle, light.spot.outer_cone_angle.unwrap_or(FRAC_PI_4)]
}

/// A light with no name, in a world with `metre` units in a metre. A spot has a hard edge.
fn light(
    json: &json::Light,
    position: DVec3,
    direction: DVec3,
    lumens_per_watt: f64,
    metre: f64,
) -> Result<Light, &'static str> {
    let (kind, area) = match (json.r#type.as_str(), angles(json)) {
        ("directional", _) => (LightKind::Distant { direction, angle: 0.0 }, 1.0),
        ("point", _) => (LightKind::Point { position }, metre * metre),
        ("spot", [inner, outer])
            if 0.0 <= inner && inner <= outer && 0.0 < outer && outer <= PI =>
        {
            let edge = outer.to_degrees();
            (
                LightKind::Spot { position, direction, inner_angle: edge, outer_angle: edge },
                metre * metre,
            )
        }
        ("spot", _) => return Err("its cone angles must rise from 0, and stay within pi"),
        _ => return Err("its type must be directional, point or spot"),
    };
    let colour =
        json.color.map_or(Rgb::ONE, Rgb::from) * (intensity(json) * area / lumens_per_watt) as f32;
    if !colour.is_finite() || colour.min_element() < 0.0 {
        return Err("its colour and intensity must be finite, and not negative");
    }
    Ok(Light::new("", colour, kind))
}

/// The extension's falloff: the square of a ramp in the cosine. A spot's own smoothstep would give
/// half as much light again between the angles. `None` for a hard edge.
fn falloff([inner, outer]: [f64; 2]) -> Option<Profile> {
    let width = inner.cos() - outer.cos();
    if width <= 0.0 {
        return None;
    }
    let steps = (FALLOFF_POINTS * PI / (outer - inner)).min(MOST_POINTS).ceil();
    let ramp = |step: usize| ((PI * step as f64 / steps).cos() - outer.cos()) / width;
    let row: Vec<_> =
        (0..=steps as usize).map(|step| ramp(step).clamp(0.0, 1.0).powi(2) as f32).collect();
    Some(Profile { columns: row.len(), factors: row.repeat(2) })
}
