//! The tables for what few lights have: motion, controls and varyings.
//!
//! Invariant: a scene that uses none of them has none of the tables.

use std::f32::consts::{PI, TAU};

use bytemuck::Zeroable;
use sheaf_kernel::light::{Controls, Extra, flag};
use sheaf_kernel::motion::Track;
use sheaf_math::transcendental::sin_cos;
use sheaf_math::{Affine, Frame, Rgb, Vec2, Vec3};
use sheaf_scene::{LightControls, Shaping};

use super::source::versine;
use super::{Lights, Strength, narrow, repaired};

/// Controls in the table, and what they do to a light's strength.
#[derive(Clone, Copy)]
pub(super) struct Controlled {
    index: u32,
    /// Their mean and their greatest factor, over all directions.
    mean: f64,
    peak: f64,
}

impl Lights {
    /// The extra of the light added last.
    fn extra(&mut self) -> &mut Extra {
        self.extras.resize(self.entries.len(), Extra::zeroed());
        self.extras.last_mut().expect("a light has been added")
    }

    fn add_run(&mut self, maps: &[Affine]) -> Track {
        self.maps_and_keys.extend_from_slice(maps);
        let count = maps.len() as u32;
        Track { first: self.maps_and_keys.len() as u32 - count, count }
    }

    /// Makes the light added last follow `keys`, under which its density is `per_area`.
    pub(super) fn set_track(&mut self, keys: &[Affine], per_area: f32) {
        self.extra().track = self.add_run(keys);
        let entry = self.entries.last_mut().expect("a light has been added");
        (entry.flags, entry.per_area) = (entry.flags | flag::MOVES, per_area);
    }

    /// Gives the light added last its varyings.
    pub(super) fn set_varyings(&mut self, maps: &[Affine]) {
        self.extra().varyings = self.add_run(maps);
    }

    /// Puts the light added last, which has this `strength`, under controls.
    pub(super) fn control(
        &mut self,
        strength: Strength,
        controlled: Option<Controlled>,
    ) -> Strength {
        let Some(Controlled { index, mean, peak }) = controlled else { return strength };
        self.extra().controls = index;
        Strength { output: strength.output * mean, peak: strength.peak * peak }
    }

    /// Adds controls, unless they change nothing.
    pub(super) fn add_controls(&mut self, controls: &LightControls) -> Option<Controlled> {
        if *controls == LightControls::default() {
            return None;
        }
        if self.controls.is_empty() {
            let neutral = self.record(&LightControls::default());
            self.controls.push(neutral);
        }
        let record = self.record(controls);
        self.controls.push(record);
        let [camera, diffuse, specular] = record.shares.map(f64::from);
        let (mean, peak) =
            if controls.shaping.is_some() { self.survey(&record) } else { (1.0, 1.0) };
        let (index, lit) = (self.controls.len() as u32 - 1, diffuse.max(specular));
        Some(Controlled { index, mean: mean * lit, peak: peak * lit.max(camera) })
    }

    fn record(&mut self, controls: &LightControls) -> Controls {
        let even = Shaping::even(glam::DMat3::IDENTITY);
        let shaping = controls.shaping.as_deref().unwrap_or(&even);
        let sound = |numbers: glam::Vec3| repaired(numbers).unwrap_or(numbers).to_array();
        let edge = |degrees: f64| match degrees {
            180.0.. => f32::INFINITY,
            _ if shaping.falls_by_cosine => versine(degrees),
            _ => degrees.to_radians() as f32,
        };
        let ([inner, outer], first_factor) = (shaping.cone, self.factors.len() as u32);
        let profile = shaping.profile.as_ref().map_or(Vec2::all(0.0), |profile| {
            self.factors.extend_from_slice(&profile.factors);
            Vec2::new(profile.columns as f32, (profile.factors.len() / profile.columns) as f32)
        });
        let [x, y, z] = [0, 1, 2].map(|axis| narrow(shaping.frame.col(axis)));
        Controls {
            shares: sound([controls.camera, controls.diffuse, controls.specular].into()),
            frame: Frame { x, y, z },
            cone: [edge(inner.min(outer)), edge(outer.min(180f64.next_down()))],
            by_cosine: shaping.falls_by_cosine.into(),
            focus: shaping.focus,
            focus_tint: Rgb::from(sound(shaping.focus_tint)),
            first_factor,
            profile,
        }
    }

    /// The mean of a shaping over the sphere, never quite zero, and its greatest value. The rings
    /// crowd about the axis, where narrow beams are.
    fn survey(&self, controls: &Controls) -> (f64, f64) {
        const RINGS: u16 = 96;
        const SPOKES: u16 = 8;
        let angle = |ring: f32| PI * (ring / f32::from(RINGS)).powi(2);
        let (mut mean, mut peak) = (0.0, 0f64);
        for (ring, spoke) in
            (0..RINGS * SPOKES).map(|at| (f32::from(at / SPOKES), f32::from(at % SPOKES)))
        {
            let ((sin, cos), (y, x)) =
                (sin_cos(angle(ring + 0.5)), sin_cos(TAU * spoke / f32::from(SPOKES)));
            let direction = controls.frame.to_world(Vec3::new(x * sin, y * sin, -cos));
            let factor = f64::from(controls.shaping(&self.factors, direction).max_component());
            mean += factor
                * f64::from(0.5 * sin * (angle(ring + 1.0) - angle(ring)) / f32::from(SPOKES));
            peak = peak.max(factor);
        }
        (mean.max(1e-6 * peak).max(1e-12), peak)
    }
}
