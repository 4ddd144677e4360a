//! The lights of `KHR_lights_punctual`.
//!
//! Invariant: all lights of a file are scaled alike, so their balance is the author's.

use std::f64::consts::{FRAC_PI_4, PI};

use glam::DAffine3;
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
        let divisor = self.lumens_per_watt();
        if self.is_lit_for_a_viewer() {
            let names = lights.iter().map(|&(node, _)| self.document.tree.paths[node].clone());
            self.context.decorative.lights.extend(names);
        }
        lights.iter().try_for_each(|&(node, index)| self.add_light(node, index, divisor))
    }

    fn add_light(&mut self, node: usize, index: usize, lumens_per_watt: f64) -> Result<()> {
        let document = self.document;
        let json = document.get(&document.root.extensions.punctual.lights, "lights", index)?;
        // A point has no use for axes, and may have none.
        let place = |it: DAffine3| match json.r#type.as_str() {
            "point" => DAffine3::from_translation(it.translation),
            _ => rigid(it),
        };
        let frame = place(self.rig.transforms[node]);
        let (colour, kind) = source(json, frame, lumens_per_watt, self.rig.scale())
            .map_err(|cause| document.error("lights", index, cause))?;
        let motion = self.rig.motion(node, place);
        if !self.is_sound(node, frame, motion.as_ref()) {
            return Ok(());
        }
        let aims_alike = |key: &DAffine3| key.z_axis.abs_diff_eq(frame.z_axis, 1e-6);
        let turns = motion.as_ref().is_some_and(|motion| !motion.keys().iter().all(aims_alike));
        let mut light = Light::new(document.tree.paths[node].clone(), colour, kind);
        light.motion = motion.map(|motion| motion.map(|key| key * frame.inverse()));
        match light.kind {
            LightKind::Distant { .. } if !turns => light.motion = None,
            LightKind::Spot { inner_angle, outer_angle, .. } if inner_angle >= outer_angle => {}
            // A profile cannot turn during the shutter.
            LightKind::Spot { .. } if turns => {
                self.warn(node, "the falloff of a spot that turns is a smoothstep of equal power");
            }
            LightKind::Spot { position, .. } => {
                let profile = falloff(angles(json));
                document.spend(profile.factors.len())?;
                let shaping =
                    Shaping { profile: Some(profile.into()), ..Shaping::even(frame.matrix3) };
                (light.kind, light.controls.shaping) =
                    (LightKind::Point { position }, Some(shaping.into()));
            }
            _ => {}
        }
        if json.range.is_some() {
            self.warn(node, "the range of a light is ignored");
        }
        self.scene.lights.push(light);
        Ok(())
    }

    /// Whether the lights only add to a viewer's own sky, in its units.
    fn is_lit_for_a_viewer(&self) -> bool {
        let lights = &self.document.root.extensions.punctual.lights;
        self.context.request.gltf.lumens_per_watt.is_none()
            && !self.document.is_from_blender()
            && lights.iter().all(|light| intensity(light) < DIMMEST)
    }

    fn lumens_per_watt(&self) -> f64 {
        if let Some((given, _)) = self.context.request.gltf.lumens_per_watt {
            return given;
        }
        if !self.is_lit_for_a_viewer() {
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

/// The colour and kind of a light at `frame`, in a world with `metre` units in a metre.
fn source(
    json: &json::Light,
    frame: DAffine3,
    lumens_per_watt: f64,
    metre: f64,
) -> Result<(Rgb, LightKind), &'static str> {
    let (position, direction, [inner, outer]) = (frame.translation, -frame.z_axis, angles(json));
    let (kind, area) = match json.r#type.as_str() {
        "directional" => (LightKind::Distant { direction, angle: 0.0 }, 1.0),
        "point" => (LightKind::Point { position }, metre * metre),
        "spot" if (0.0..=outer).contains(&inner) && outer <= PI => {
            // A squared ramp's mean is a third and a smoothstep's a half, so the latter gives the
            // same light over two thirds of the width.
            let edge = (inner.cos() + (outer.cos() - inner.cos()) / 1.5).acos();
            let [inner_angle, outer_angle] = [inner, edge.clamp(inner, outer)].map(f64::to_degrees);
            (LightKind::Spot { position, direction, inner_angle, outer_angle }, metre * metre)
        }
        "spot" => return Err("its cone angles must rise from 0, and stay within pi"),
        _ => return Err("its type must be directional, point or spot"),
    };
    let colour =
        json.color.map_or(Rgb::ONE, Rgb::from) * (intensity(json) * area / lumens_per_watt) as f32;
    if !colour.is_finite() || colour.min_element() < 0.0 {
        return Err("its colour and intensity must be finite, and not negative");
    }
    Ok((colour, kind))
}

/// The extension's falloff between two angles that differ: the square of a ramp in the cosine.
fn falloff([inner, outer]: [f64; 2]) -> Profile {
    let width = (inner.cos() - outer.cos()).max(f64::MIN_POSITIVE);
    let steps = (FALLOFF_POINTS * PI / (outer - inner)).min(MOST_POINTS).ceil();
    let ramp = |step: usize| ((PI * step as f64 / steps).cos() - outer.cos()) / width;
    let row: Vec<_> =
        (0..=steps as usize).map(|step| ramp(step).clamp(0.0, 1.0).powi(2) as f32).collect();
    Profile { columns: row.len(), factors: row.repeat(2) }
}
