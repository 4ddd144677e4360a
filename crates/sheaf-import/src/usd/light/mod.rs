//! UsdLux.
//!
//! Invariant: `intensity` is a radiance, which `normalize` divides by the light's size. Sizes are
//! measured in the stage's units, so a stage looks the same in a world with others.

mod area;
mod controls;
mod temperature;

use std::f64::consts::PI;

use glam::{DAffine3, DMat3, DVec3};
use sheaf_scene::{
    DomeImage, DomeLayout, ImageId, Light, LightControls, LightKind, Result, Rgb, Tiles, Up,
};

use super::blender::Correction;
use super::stage::{Attribute, Prim};
use super::walk::PlacedLight;
use super::{Reader, transform};
use crate::colour::Tag;

/// A light prim at one time.
struct Lamp<'a> {
    placed: &'a PlacedLight,
    prim: &'a Prim,
    time: f64,
    /// To the world.
    transform: DAffine3,
    /// The same, without its scale.
    frame: DMat3,
    /// If Blender wrote it, the metres in its unit.
    blender: Option<f64>,
}

impl Lamp<'_> {
    /// The input `name`, or the attribute that it was before USD 21.02.
    fn input(&self, name: &str) -> Option<Attribute> {
        self.prim.attribute(&format!("inputs:{name}")).or_else(|| self.prim.attribute(name))
    }

    fn authored(&self, name: &str) -> Option<f64> {
        self.input(name)?.array(self.time).map(|[number]| number)
    }

    fn number(&self, name: &str, fallback: f64) -> f64 {
        self.authored(name).unwrap_or(fallback)
    }

    fn is_on(&self, name: &str) -> bool {
        self.number(name, 0.0) != 0.0
    }
}

impl Reader<'_, '_> {
    /// Adds a light, whose place is in the world.
    pub(super) fn add_light(&mut self, placed: &PlacedLight) -> Result<()> {
        let (prim, time) = (&placed.prim, self.clock.frame);
        let transform = placed.place.at(time);
        let Some(frame) = transform::frame(transform.matrix3) else { return Ok(()) };
        let lamp = Lamp { placed, prim, time, transform, frame, blender: self.blender_unit(prim) };
        self.report_ignored(&lamp);
        self.link(&lamp);
        match prim.kind() {
            "DistantLight" => self.add_distant(&lamp),
            "DomeLight" | "DomeLight_1" => self.add_dome(&lamp),
            "SphereLight" | "RectLight" | "DiskLight" | "CylinderLight" => self.add_area(&lamp),
            // A portal only guides the sampling of a dome.
            "PortalLight" => Ok(()),
            kind if kind.ends_with("Light") || kind.ends_with("Light_1") => {
                self.warn(prim, format!("lights of type {kind} are left out"));
                Ok(())
            }
            _ => self.add_mesh_light(&lamp),
        }
    }

    /// The product of colour, temperature, exposure and intensity, whose fallback is given.
    fn radiance(&mut self, lamp: &Lamp, intensity: f64) -> Result<Rgb> {
        let mut colour = self.light_colour(lamp, "color").unwrap_or(Rgb::ONE);
        if lamp.is_on("enableColorTemperature") {
            let kelvin = lamp.authored("colorTemperature");
            let stays_white = lamp.blender.is_some() && kelvin.is_none();
            if !self.corrections.make(Correction::Temperature, stays_white) {
                colour *= temperature::colour(kelvin.unwrap_or(6500.0));
            }
        }
        let strength = lamp.number("intensity", intensity) * lamp.number("exposure", 0.0).exp2();
        if !(colour * strength as f32).is_finite() {
            self.warn(lamp.prim, "a light whose colour or strength is not a finite number is dark");
            return Ok(Rgb::ZERO);
        }
        if strength < 0.0 || colour.max_element() < 0.0 {
            self.warn(lamp.prim, "a light of negative intensity or colour is dark");
        }
        Ok(colour * strength.max(0.0) as f32)
    }

    fn light_colour(&self, lamp: &Lamp, name: &str) -> Option<Rgb> {
        let input = lamp.input(name)?;
        if input.source().is_some() {
            self.warn(lamp.prim, "a connection to the colour of a light is ignored");
        }
        let colour = DVec3::from(input.array(lamp.time)?).as_vec3();
        let space = self.space_name(lamp.prim, &input);
        Some(space.map_or(colour, |space| self.colour_space(lamp.prim, &space).to_rec709(colour)))
    }

    fn light_texture(&mut self, lamp: &Lamp) -> Option<Tiles> {
        let input = lamp.input("texture:file")?;
        let (beside, written) = input.asset(lamp.time)?;
        let space = self.space_name(lamp.prim, &input);
        let tag = space.map_or(Tag::Colour, |space| self.colour_space(lamp.prim, &space));
        self.context.tiles(self.scene, &beside, &written, tag, lamp.prim.place())
    }

    fn push_light(&mut self, lamp: &Lamp, colour: Rgb, kind: LightKind, controls: LightControls) {
        let clock = self.clock.blurred(lamp.placed.state.blur);
        let motion =
            lamp.placed.place.motion(clock).filter(|_| matches!(kind, LightKind::Point { .. }));
        let motion = motion.map(|motion| motion.map(|key| key * lamp.transform.inverse()));
        self.scene.lights.push(Light {
            name: lamp.placed.name.clone(),
            colour,
            kind,
            motion,
            controls,
        });
    }

    fn add_distant(&mut self, lamp: &Lamp) -> Result<()> {
        let mut radiance = self.radiance(lamp, 50_000.0)?;
        let mut angle = lamp.number("angle", 0.53);
        if self.corrections.make(Correction::Sun, lamp.blender.is_some()) {
            (radiance, angle) = (4.0 * radiance, 2.0 * angle);
        }
        if angle > 180.0 {
            self.warn(lamp.prim, "a distant light is narrowed to 180 degrees");
        }
        let angle = if angle > 0.0 { angle.min(180.0) } else { 0.0 };
        // The size factor is the irradiance that a unit of radiance gives.
        let size = PI * (0.5 * angle).to_radians().sin().powi(2);
        let size = if angle == 0.0 || lamp.is_on("normalize") { 1.0 } else { size };
        let kind = LightKind::Distant { direction: -lamp.frame.z_axis, angle };
        self.push_light(lamp, radiance * size as f32, kind, lamp.controls(false));
        Ok(())
    }

    fn add_dome(&mut self, lamp: &Lamp) -> Result<()> {
        let radiance = self.radiance(lamp, 1.0)?;
        let image = self.light_texture(lamp).and_then(|tiles| tiles.images().pop());
        let image = image.map(|image| self.dome_image(lamp, image)).transpose()?;
        self.push_light(lamp, radiance, LightKind::Dome { image }, lamp.controls(true));
        Ok(())
    }

    fn dome_image(&mut self, lamp: &Lamp, image: ImageId) -> Result<DomeImage> {
        let format = lamp.input("texture:format").and_then(|input| input.texts(lamp.time)?.pop());
        if let Some(format) = format.filter(|format| !["automatic", "latlong"].contains(&&**format))
        {
            self.warn(lamp.prim, format!("the {format} map is read as latitude and longitude"));
        }
        let pole = match (lamp.prim.kind(), lamp.prim.text("poleAxis", lamp.time).as_deref()) {
            ("DomeLight", _) | (_, Some("Y")) => Up::Y,
            (_, Some("Z")) => Up::Z,
            _ => self.up,
        };
        let mut turn = pole.from_y();
        let own = self.local(lamp.prim)?.place.at(lamp.time).matrix3;
        let is_sideways = lamp.blender.is_some() && pole == Up::Y && own == DMat3::IDENTITY;
        if self.corrections.make(Correction::Dome, is_sideways) {
            turn = DMat3::from_rotation_z(0.5 * PI) * Up::Z.from_y();
        }
        // The centre of an OpenEXR map is +Z, and that of ours is -Z.
        let about_face = DMat3::from_diagonal(DVec3::new(-1.0, 1.0, -1.0));
        let orientation = lamp.frame * turn * about_face;
        Ok(DomeImage { image, layout: DomeLayout::LatLong, orientation })
    }
}
