//! The `[lights.NAME]` tables.
//!
//! Invariant: a table with a `type` makes a light, and one without changes those of included files.
//! Whatever a table leaves to a default follows the scene's up axis.

mod aim;
mod cucoloris;
mod distant;
mod edit;
mod lamp;
#[cfg(test)]
mod tests;

use glam::DVec3;
use sheaf_scene::{
    self as scene, Emission, LightControls, LightKind, Result, Rgb, Scene, Surface, Up,
};

pub use self::cucoloris::cucoloris;
pub use self::edit::edit;
use super::key::{Key, Patterns, Spread, Vector, table, words};
use super::objects::{Visibility, visibility};
use super::primitives::Piece;
use super::stack::{Bounds, NOT_NEGATIVE, Stack};
use super::{Shot, entries};
use crate::Context;
use crate::file::File;
use crate::spectrum::Spectrum;

const KELVIN: Bounds = Bounds(500.0..=100_000.0, "500 to 100000 kelvin");
const MULTIPLIER: Bounds = Bounds(0.0..=f32::MAX as f64, "0 or more");

words!(LightType { Point, Spot, Distant, Dome, Sky, Rect, Disk, Sphere, Cylinder });
words!(Normalise { Peak, Mean, None });

table! {
    /// A light or, with no `type`, changes to the included lights whose names match a pattern with `*` and `?`.
    Light {
        /// Its kind.
        r#type: LightType,
        /// `false` leaves it out.
        enabled: bool,
        /// Its colour.
        colour: Spread<3>,
        /// Multiplies the colour by that of a black body at this many kelvin, of luminance 1.
        temperature: f64,
        /// Radiant intensity for a point or spot, irradiance for a distant light, a factor for a sky, else radiance.
        intensity: f64,
        /// Stops: each doubles the intensity.
        exposure: f64,
        /// Multiplies what diffuse lobes receive from it.
        diffuse: f64,
        /// Multiplies what specular and glossy lobes receive from it.
        specular: f64,
        /// Area lights: the rays that can meet it. Distant, dome, sky: only `camera`.
        visibility: Visibility,
        /// The only objects that it lights.
        exclusive: Patterns,
        /// The objects that cast no shadow from it.
        shadowless: Patterns,
        /// The names of the `[regions]` that multiply it where it arrives.
        regions: Patterns,
        /// An image that does so.
        cucoloris: cucoloris::Cucoloris,
        /// Where it is.
        position: Vector,
        /// The point that it shines at.
        target: Vector,
        /// The direction in which it shines, instead of a target; by default, down.
        direction: Vector,
        /// The direction of a rect's height, and of an IES file's 90-degree plane.
        up: Vector,
        /// Spot: the whole angle of the cone. Distant, sky: the diameter of the sun's disc.
        angle: f64,
        /// Area lights: the whole angle of the cone that it shines within.
        spread: f64,
        /// The share of a spot's `angle`, or of a `spread`, over which the light fades.
        softness: f64,
        /// Point, spot, area lights: an IES file that multiplies it, with its nadir along the aim.
        ies: String,
        /// What the IES file is divided by: its `peak`, its `mean` over the sphere, or `none` to keep candela.
        ies_normalise: Normalise,
        /// Widens the IES file's beam by this factor, about its nadir or, if negative, its zenith.
        ies_angle_scale: f64,
        /// Dome: a latitude-longitude image. Rect, disk, sphere, cylinder: an image that multiplies it.
        file: String,
        /// The colour space of the image, in place of what the file says.
        colour_space: String,
        /// Dome: turns the image by these degrees about X, then Y, then Z.
        rotate: Vector,
        /// Sky: the sun's degrees above the horizon.
        elevation: f64,
        /// Sky: the sun's bearing in degrees, from -Z (+Y if Z is up) towards +X.
        azimuth: f64,
        /// Sky: 1 for air with no haze, 2 for a very clear day, 6 for a hazy one.
        turbidity: f64,
        /// Sky: the viewer's metres above sea level.
        altitude: f64,
        /// Sky: the colour of the ground.
        ground: Spread<3>,
        /// Sky: multiplies the sun alone.
        sun_intensity: f64,
        /// Rect: width and height.
        size: Spread<2>,
        /// Disk, sphere, cylinder: the radius.
        radius: f64,
        /// Cylinder: the length, along its aim.
        length: f64,
        /// Distant, sky: the share of the sun's light that is in a halo around it.
        halo: f64,
        /// The diameter of that, where it has fallen to a quarter.
        halo_angle: f64,
        /// Its colour. What it gains of a colour, the disc loses.
        halo_tint: Spread<3>,
        /// Rect, disk: shines from the back too.
        two_sided: bool,
    }
}

/// Appends the lights of `shot` to `scene`.
pub fn add(stack: &Stack, shot: &Shot, scene: &mut Scene, context: &mut Context) -> Result<()> {
    for (name, table, keys) in entries(&shot.lights) {
        let Some(&kind) = stack.get(&keys.r#type) else { continue };
        let (lights, objects) = (scene.lights.len(), scene.objects.len());
        Reader { stack, name, table, keys, up: scene.up }.add(kind, scene, context)?;
        if !stack.or(&keys.enabled, true) {
            scene.lights.truncate(lights);
            scene.objects.truncate(objects);
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    stack: &'a Stack,
    name: &'a str,
    table: &'a Key<Light>,
    keys: &'a Light,
    up: Up,
}

impl Reader<'_> {
    fn add(&self, kind: LightType, scene: &mut Scene, context: &mut Context) -> Result<()> {
        let mut controls = self.lobes(LightControls::default())?;
        match kind {
            LightType::Distant | LightType::Dome | LightType::Sky => {
                controls.camera = self.camera().unwrap_or(1.0);
            }
            _ => controls.shaping = self.shaping(kind, context)?.map(Into::into),
        }
        let colour = self.colour()?;
        let light = |kind: LightKind| scene::Light::new(self.name, colour, kind);
        let lights = match kind {
            LightType::Point => vec![light(LightKind::Point { position: self.position() })],
            LightType::Spot => vec![light(self.spot()?)],
            LightType::Distant => self.with_halo(light(self.distant()?))?,
            LightType::Dome => vec![light(self.dome(scene, context)?)],
            LightType::Sky => self.sky(colour, scene)?,
            LightType::Rect | LightType::Disk | LightType::Sphere | LightType::Cylinder => {
                let piece = self.surface(kind)?;
                let emission = Emission::new(
                    colour,
                    self.pattern(&piece, scene, context)?,
                    self.is_two_sided(kind),
                );
                self.add_surface(piece, Emission { controls, ..emission }, scene);
                context.area_lights.insert(scene::MaterialId(scene.materials.len() as u32 - 1));
                return Ok(());
            }
        };
        let controlled = |light| scene::Light { controls: controls.clone(), ..light };
        scene.lights.extend(lights.into_iter().map(controlled));
        Ok(())
    }

    /// An area light is a black object that emits, so it needs no path of its own in the renderer.
    fn add_surface(&self, (shape, transform): Piece, emission: Emission, scene: &mut Scene) {
        let (black, is_dark) = (
            scene::Material::new(self.name, Surface::diffuse(0.0)),
            emission.radiance == Rgb::ZERO,
        );
        let material = scene.add_material(scene::Material { emission: Some(emission), ..black });
        let mut object =
            scene::Object::surface(self.name, transform, scene.add_shape(shape), material);
        object.visibility = visibility(self.stack, &self.keys.visibility, object.visibility);
        if is_dark {
            object.visibility = scene::Visibility::NONE;
        }
        scene.objects.push(object);
    }

    fn colour(&self) -> Result<Rgb> {
        let Self { stack, keys, .. } = *self;
        let mut tint = DVec3::from(stack.numbers(&keys.colour, 1.0, &NOT_NEGATIVE)?);
        if keys.temperature.peek().is_some() {
            let kelvin = stack.number(&keys.temperature, 6500.0, &KELVIN)?;
            // Below about 1900 K a black body is redder than Rec. 709 can show.
            tint *= Spectrum::Blackbody(kelvin).emission().max(Rgb::ZERO).as_dvec3();
        }
        let intensity = stack.number(&keys.intensity, 1.0, &NOT_NEGATIVE)?;
        self.finite((tint * intensity * stack.or(&keys.exposure, 0.0).exp2()).as_vec3())
    }

    /// The file that `key` names, on disk or in a package, if it exists.
    fn file(&self, key: &Key<String>, context: &mut Context) -> Option<File> {
        let written = self.stack.get(key)?;
        let beside = File::Disk(self.stack.writer(key).path().into());
        context.find(&beside, written, self.stack.place(key))
    }

    fn finite(&self, colour: Rgb) -> Result<Rgb> {
        let finite = colour.is_finite().then_some(colour);
        finite.ok_or_else(|| self.stack.error(self.table, "too bright to represent"))
    }

    /// `current`, with the table's `diffuse` and `specular`.
    fn lobes(&self, current: LightControls) -> Result<LightControls> {
        let factor = |key, current: f32| {
            self.stack.number(key, current.into(), &MULTIPLIER).map(|factor: f64| factor as f32)
        };
        let diffuse = factor(&self.keys.diffuse, current.diffuse)?;
        let specular = factor(&self.keys.specular, current.specular)?;
        Ok(LightControls { diffuse, specular, ..current })
    }

    /// How much the camera sees of a light with no surface, if the table says.
    fn camera(&self) -> Option<f32> {
        self.stack.get(&self.keys.visibility.peek()?.camera).map(|&is_seen| is_seen.into())
    }
}
