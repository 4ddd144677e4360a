//! The tables for what few lights have: motion, controls and varyings.
//!
//! Invariant: a scene that uses none of them has none of the tables.

use std::collections::HashMap;
use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use bytemuck::Zeroable;
use sheaf_kernel::light::{Controls, Extra, flag};
use sheaf_kernel::motion::Track;
use sheaf_math::transcendental::sin_cos;
use sheaf_math::{Affine, Frame, Rgb, Vec2, Vec3};
use sheaf_scene::{LightControls, Profile, Shaping};

use super::bound::{Beam, Cone, between};
use super::source::versine;
use super::{Lights, Strength, narrow, repaired};

const UNSHAPED: Shape = Shape { is_shaped: false, mean: 1.0, peak: 1.0, beam: None, typical: 1.0 };

/// What the shaping of some controls does to a light.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Shape {
    pub is_shaped: bool,
    /// Its mean and its greatest factor, over all directions.
    mean: f64,
    peak: f64,
    /// Where most of its light goes, unless that is everywhere; and its typical factor there.
    pub beam: Option<Beam>,
    pub typical: f32,
}

/// The profiles that are in the table, and the shapings that have been surveyed, by the address of their profile.
#[derive(Default)]
pub(super) struct Known {
    profiles: HashMap<*const Profile, u32>,
    shapes: HashMap<(Option<*const Profile>, [u32; 7]), Shape>,
}

/// Controls in the table, and what they multiply a light's mean and its peak by.
#[derive(Clone, Copy)]
pub(super) struct Controlled {
    index: u32,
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
    pub(super) fn add_controls(
        &mut self,
        controls: &LightControls,
        known: &mut Known,
    ) -> Option<Controlled> {
        if *controls == LightControls::default() {
            return None;
        }
        if self.controls.is_empty() {
            let neutral = self.record(&LightControls::default(), known);
            self.controls.push(neutral);
            self.shapes.push(UNSHAPED);
        }
        let record = self.record(controls, known);
        self.controls.push(record);
        let [camera, diffuse, specular] = record.shares.map(f64::from);
        let mut shape = controls.shaping.as_ref().map_or(UNSHAPED, |shaping| {
            let Controls {
                cone: [inner, outer],
                by_cosine,
                focus,
                focus_tint: Rgb { r, g, b },
                ..
            } = record;
            let key = (
                shaping.profile.as_ref().map(Arc::as_ptr),
                [inner, outer, by_cosine as f32, focus, r, g, b].map(f32::to_bits),
            );
            *known.shapes.entry(key).or_insert_with(|| self.survey(&record))
        });
        if let Some(Beam { cone, .. }) = &mut shape.beam {
            cone.axis = record.frame.to_world(cone.axis.to_array().into()).to_array().into();
        }
        self.shapes.push(shape);
        let Shape { mean, peak, .. } = shape;
        let (index, lit) = (self.controls.len() as u32 - 1, diffuse.max(specular));
        Some(Controlled { index, mean: mean * lit, peak: peak * lit.max(camera) })
    }

    fn record(&mut self, controls: &LightControls, known: &mut Known) -> Controls {
        let even = Shaping::even(glam::DMat3::IDENTITY);
        let shaping = controls.shaping.as_deref().unwrap_or(&even);
        let sound = |numbers: glam::Vec3| repaired(numbers).unwrap_or(numbers).to_array();
        let edge = |degrees: f64| match degrees {
            180.0.. => f32::INFINITY,
            _ if shaping.falls_by_cosine => versine(degrees),
            _ => degrees.to_radians() as f32,
        };
        let ([inner, outer], mut first_factor) = (shaping.cone, 0);
        let profile = shaping.profile.as_ref().map_or(Vec2::all(0.0), |profile| {
            first_factor = *known.profiles.entry(Arc::as_ptr(profile)).or_insert_with(|| {
                self.factors.extend_from_slice(&profile.factors);
                (self.factors.len() - profile.factors.len()) as u32
            });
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

    /// The shape of some controls, in their own space. Its mean is never quite zero. The rings crowd about the
    /// axis, where narrow beams are.
    fn survey(&self, controls: &Controls) -> Shape {
        const RINGS: u16 = 96;
        const SPOKES: u16 = 24;
        let angle = |ring: f32| PI * (ring / f32::from(RINGS)).powi(2);
        let controls = Controls {
            frame: Frame { x: Affine::IDENTITY.x, y: Affine::IDENTITY.y, z: Affine::IDENTITY.z },
            ..*controls
        };
        let look = |at: u16| {
            let (ring, spoke) = (f32::from(at / SPOKES), f32::from(at % SPOKES));
            let ((sin, cos), (y, x)) =
                (sin_cos(angle(ring + 0.5)), sin_cos(TAU * spoke / f32::from(SPOKES)));
            let factor =
                controls.shaping(&self.factors, Vec3::new(x * sin, y * sin, -cos)).max_component();
            (
                glam::Vec3::new(x * sin, y * sin, -cos),
                factor,
                factor * 0.5 * sin * (angle(ring + 1.0) - angle(ring)) / f32::from(SPOKES),
            )
        };
        let looks: Vec<_> = (0..RINGS * SPOKES).map(look).collect();
        let peak = f64::from(looks.iter().map(|look| look.1).fold(0.0, f32::max));
        let mean = looks.iter().map(|look| f64::from(look.2)).sum::<f64>();

        // The beam is even out to a quarter of the light, and has nearly faded at four fifths. The rest may be anywhere.
        let axis = looks
            .iter()
            .map(|look| look.0 * look.2)
            .sum::<glam::Vec3>()
            .normalize_or(glam::Vec3::NEG_Z);
        let mut lights: Vec<_> =
            looks.iter().map(|look| (between(axis, look.0), f64::from(look.2))).collect();
        lights.sort_by(|a, b| a.0.total_cmp(&b.0));
        let holding = |share: f64| {
            let mut sum = 0.0;
            lights
                .iter()
                .find(|(_, light)| {
                    sum += light;
                    sum >= share * mean
                })
                .map_or(PI, |light| light.0)
        };
        let beam = Beam {
            cone: Cone { axis, spread: holding(0.25) },
            spill: 0.0,
            edge: 2.0 * (holding(0.8) - holding(0.25)),
        };
        let spilt = lights
            .iter()
            .filter(|light| light.0 > beam.cone.spread + beam.edge)
            .map(|light| light.1)
            .sum::<f64>();
        let beam = Beam { spill: (spilt / mean).max(0.0) as f32, ..beam };
        let (beam, mean) = (
            Some(beam).filter(|beam| beam.solid_angle() < 3.0 * PI),
            mean.max(1e-6 * peak).max(1e-12),
        );
        Shape {
            is_shaped: true,
            mean,
            peak,
            beam,
            typical: mean as f32 * beam.map_or(1.0, |beam| 2.0 * TAU / beam.solid_angle()),
        }
    }
}
