//! Lights that are not surfaces.
//!
//! Invariant: every record is finite. Angles go through our own sine, so that the tables are the
//! same on every platform.

use std::f64::consts::PI;

use glam::{DAffine3, DVec3, Vec3};
use sheaf_kernel::light::{Distant, Lamp, flag};
use sheaf_math::Affine;
use sheaf_math::transcendental::{ln, sin_cos_turns};
use sheaf_scene::{Diagnostics, Error, Light, LightKind, Result, Scene};

use super::{Lights, Strength, mean, narrow, scaled, vetted};

/// The least diameter, in degrees, of a disc whose edge a float's directions can resolve.
const NARROWEST: f64 = 0.001;

impl Lights {
    pub(super) fn add_source(
        &mut self,
        light: &Light,
        scene: &Scene,
        anchor: DVec3,
        diagnostics: &Diagnostics,
    ) -> Result<Strength> {
        let (colour, fault) = vetted(light.colour);
        fault.inspect(|fault| diagnostics.warn(&light.name, fault));
        let place = |position: DVec3| {
            let position = position - anchor;
            let fault = || Error::at(&light.name, "the light's position is out of range");
            position.as_vec3().is_finite().then_some(position).ok_or_else(fault)
        };
        let aim = |direction: DVec3| {
            let fault = || Error::at(&light.name, "the light's direction is zero or not finite");
            direction.try_normalize().ok_or_else(fault)
        };
        let strength = match light.kind {
            LightKind::Point { position } => {
                self.add_lamp(colour, place(position)?, DVec3::Z, [2.0; 2])
            }
            LightKind::Spot { position, direction, inner_angle, outer_angle } => {
                let edges = [inner_angle.min(outer_angle), outer_angle].map(versine);
                self.add_lamp(colour, place(position)?, aim(direction)?, edges)
            }
            LightKind::Distant { direction, angle } if angle >= NARROWEST => {
                // A disc of radiance L gives pi L sin² of its half angle, up to the horizon.
                let above = f64::from(versine((angle / 2.0).min(90.0)));
                let per_irradiance = (PI * above * (2.0 - above)).recip();
                let peak =
                    self.add_cap(colour, per_irradiance, -aim(direction)?, versine(angle / 2.0));
                Strength { output: mean(colour), peak }
            }
            LightKind::Distant { direction, angle } => {
                if angle != 0.0 {
                    let message =
                        format!("a distant light's angle under {NARROWEST} degrees is taken as 0");
                    diagnostics.warn(&light.name, message);
                }
                self.add_cap(colour, 1.0, -aim(direction)?, 0.0);
                Strength { output: mean(colour), peak: 0.0 }
            }
            LightKind::Halo { direction, angle } => {
                // It ends at the horizon of a surface that faces it, whose irradiance is this integral.
                let fall = versine((angle / 2.0).clamp(NARROWEST, 90.0)).recip();
                let irradiance = 2.0 * PI * f64::from((1.0 - ln(1.0 + fall) / fall) / fall);
                let peak = self.add_cap(colour, irradiance.recip(), -aim(direction)?, 1.0);
                self.distants.last_mut().expect("it has been added").fall = fall;
                Strength { output: mean(colour), peak }
            }
            LightKind::Dome { image: None } => Strength {
                output: PI * mean(colour),
                peak: self.add_cap(colour, 1.0, DVec3::Y, 2.0),
            },
            LightKind::Dome { image: Some(ref map) } => {
                let (dome, strength) = self.maps.recall_or_add(
                    self.domes.len(),
                    (&scene[map.image], map),
                    colour,
                    diagnostics,
                )?;
                self.add_entry(flag::DOME, self.domes.len(), 0.0);
                self.domes.push(dome);
                strength
            }
        };
        if let Some(motion) = &light.motion {
            let (position, axis) = match light.kind {
                LightKind::Point { position } => (position, DVec3::Z),
                LightKind::Spot { position, direction, .. } => (position, direction),
                _ => {
                    diagnostics
                        .warn(&light.name, "a light at infinity is not blurred by its motion");
                    return Ok(strength);
                }
            };
            let key = |moved: &DAffine3| {
                let z = narrow(aim(moved.transform_vector3(axis))?);
                Ok(Affine {
                    z,
                    translation: narrow(place(moved.transform_point3(position))?),
                    ..Affine::IDENTITY
                })
            };
            self.set_track(&motion.keys().iter().map(key).collect::<Result<Vec<_>>>()?, 0.0);
        }
        Ok(strength)
    }

    fn add_lamp(
        &mut self,
        colour: Vec3,
        position: DVec3,
        axis: DVec3,
        [inner, outer]: [f32; 2],
    ) -> Strength {
        self.add_entry(flag::LAMP | flag::EXCLUSIVE, self.lamps.len(), 0.0);
        let (position, axis, intensity) =
            (narrow(position), narrow(axis), colour.to_array().into());
        self.lamps.push(Lamp { position, intensity, axis, inner, outer });
        // A smoothstep's mean is a half, so this is the share of the sphere that is lit.
        Strength { output: mean(colour) * f64::from(inner + outer) / 4.0, peak: 0.0 }
    }

    /// Adds a cap whose radiance is `colour * factor`, and gives its greatest channel.
    fn add_cap(&mut self, colour: Vec3, factor: f64, axis: DVec3, height: f32) -> f64 {
        let reach = if height > 0.0 { 0 } else { flag::EXCLUSIVE };
        self.add_entry(flag::DISTANT | reach, self.distants.len(), 0.0);
        let radiance = scaled(colour, DVec3::splat(factor));
        self.distants.push(Distant { axis: narrow(axis), height, radiance, fall: 0.0 });
        radiance.max_component().into()
    }
}

/// `1 - cos` of an angle, which is limited to 0 to 180 degrees. A NaN gives 0.
pub(super) fn versine(degrees: f64) -> f32 {
    let turns = sheaf_math::Real::clamp((degrees / 720.0) as f32, 0.0, 0.25);
    let (sin, _) = sin_cos_turns(turns);
    2.0 * sin * sin
}
