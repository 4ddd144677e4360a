//! The `[lights.NAME]` tables.
//!
//! Invariant: an area light is a black object that emits, so it needs no path of its own in the
//! renderer.

use glam::{DAffine3, DMat3, DVec3};
use sheaf_scene::{
    self as scene, DomeImage, DomeLayout, Emission, LightKind, Result, Rgb, Scene, Surface,
};

use super::key::{Key, Spread, Vector, table, words};
use super::objects::{Visibility, rotation, visibility};
use super::primitives::{self, Piece};
use super::stack::{Bounds, FRACTION, NOT_NEGATIVE, POSITIVE, Stack};
use super::{Shot, entries};
use crate::Context;
use crate::spectrum::Spectrum;

const CONE: Bounds = Bounds(1e-6..=360.0, "an angle between 0 and 360");
const KELVIN: Bounds = Bounds(500.0..=100_000.0, "500 to 100000 kelvin");
const DISC: Bounds = Bounds(0.0..=180.0, "an angle of 0 to 180");
/// How far a flat light is in front of its position, over its size, so that a ceiling in the same
/// plane does not hide it.
const CLEARANCE: f64 = 1e-4;

words!(LightType { Point, Spot, Distant, Dome, Rect, Disk, Sphere });

table! {
    /// A light.
    Light {
        /// Its kind.
        r#type: LightType,
        /// `false` leaves it out.
        enabled: bool,
        /// Its colour.
        colour: Spread<3>,
        /// Multiplies the colour by that of a black body at this many kelvin, of luminance 1.
        temperature: f64,
        /// Radiant intensity for a point or spot, irradiance for a distant light, else radiance.
        intensity: f64,
        /// Stops: each doubles the intensity.
        exposure: f64,
        /// Where it is.
        position: Vector,
        /// The point that it shines at.
        target: Vector,
        /// The direction in which it shines, instead of a target; by default, down.
        direction: Vector,
        /// Rect: the direction of its height.
        up: Vector,
        /// Spot: the whole angle of the cone. Distant: the diameter of the disc.
        angle: f64,
        /// Spot: the share of the cone's angle over which the light fades.
        softness: f64,
        /// Dome: a latitude-longitude image.
        file: String,
        /// Dome: turns the image by these degrees about X, then Y, then Z.
        rotate: Vector,
        /// Rect: width and height.
        size: Spread<2>,
        /// Disk, sphere: the radius.
        radius: f64,
        /// Rect, disk: shines from the back too.
        two_sided: bool,
        /// Rect, disk, sphere: the rays that can meet it.
        visibility: Visibility,
    }
}

/// What a table describes.
enum Form {
    Analytic(LightKind),
    Area(Piece),
}

/// Appends the lights of `shot` to `scene`.
pub fn add(stack: &Stack, shot: &Shot, scene: &mut Scene, context: &mut Context) -> Result<()> {
    for (name, table, keys) in entries(&shot.lights) {
        let reader = Reader { stack, table, keys };
        let kind = *stack.required(table, "type", &keys.r#type)?;
        let colour = reader.colour()?;
        let enabled = stack.or(&keys.enabled, true);
        match reader.form(name, kind, scene, context)? {
            Form::Analytic(kind) => {
                scene.lights.extend(enabled.then(|| scene::Light::new(name, colour, kind)));
            }
            Form::Area((shape, transform)) => {
                let two_sided = kind != LightType::Sphere && stack.or(&keys.two_sided, false);
                let emission = Some(Emission::new(colour, 1.0, two_sided));
                let black = scene::Material::new(name, Surface::diffuse(0.0));
                let material = scene.add_material(scene::Material { emission, ..black });
                let mut object =
                    scene::Object::surface(name, transform, scene.add_shape(shape), material);
                object.visibility = visibility(stack, &keys.visibility, object.visibility);
                scene.objects.extend(enabled.then_some(object));
            }
        }
    }
    Ok(())
}

struct Reader<'a> {
    stack: &'a Stack,
    table: &'a Key<Light>,
    keys: &'a Light,
}

impl Reader<'_> {
    fn colour(&self) -> Result<Rgb> {
        let Self { stack, table, keys } = *self;
        let mut tint = DVec3::from(stack.numbers(&keys.colour, 1.0, &NOT_NEGATIVE)?);
        if keys.temperature.peek().is_some() {
            let kelvin = stack.number(&keys.temperature, 6500.0, &KELVIN)?;
            // Below about 1900 K a black body is redder than Rec. 709 can show.
            tint *= Spectrum::Blackbody(kelvin).emission().max(Rgb::ZERO).as_dvec3();
        }
        let intensity = stack.number(&keys.intensity, 1.0, &NOT_NEGATIVE)?;
        let colour = (tint * intensity * stack.or(&keys.exposure, 0.0).exp2()).as_vec3();
        if colour.is_finite() {
            Ok(colour)
        } else {
            Err(stack.error(table, "too bright to represent"))
        }
    }

    fn form(
        &self,
        name: &str,
        kind: LightType,
        scene: &mut Scene,
        context: &mut Context,
    ) -> Result<Form> {
        let Self { stack, keys, .. } = *self;
        let radius = || stack.number(&keys.radius, 0.5, &POSITIVE);
        let placed = |(shape, upright): Piece, axes: DMat3, flat_size: f64| {
            let position = self.position() + axes.y_axis * flat_size * CLEARANCE;
            Form::Area((shape, DAffine3::from_mat3_translation(axes, position) * upright))
        };
        Ok(match kind {
            LightType::Point => Form::Analytic(LightKind::Point { position: self.position() }),
            LightType::Spot => {
                let outer_angle = stack.number(&keys.angle, 60.0, &CONE)? / 2.0;
                let inner_angle =
                    outer_angle * (1.0 - stack.number(&keys.softness, 0.2, &FRACTION)?);
                let (position, direction) = (self.position(), self.direction()?);
                Form::Analytic(LightKind::Spot { position, direction, inner_angle, outer_angle })
            }
            LightType::Distant => {
                let angle = stack.number(&keys.angle, 0.0, &DISC)?;
                Form::Analytic(LightKind::Distant { direction: self.direction()?, angle })
            }
            LightType::Dome => {
                let orientation = rotation(stack, &keys.rotate);
                if keys.rotate.peek().is_some() && keys.file.peek().is_none() {
                    let message = "`rotate` has no effect on a dome with no `file`";
                    context.diagnostics.warn(stack.place(&keys.rotate), message);
                }
                let image = stack.file(&keys.file, context).map(|path| DomeImage {
                    image: context.image(scene, path, true),
                    layout: DomeLayout::LatLong,
                    orientation,
                });
                Form::Analytic(LightKind::Dome { image })
            }
            LightType::Rect => {
                let up = stack.get(&keys.up).map_or(DVec3::Y, |up| up.0.into());
                let size = stack.numbers(&keys.size, 1.0, &POSITIVE)?;
                placed(
                    primitives::rect(name, size),
                    facing(self.direction()?, up),
                    size[0].max(size[1]),
                )
            }
            LightType::Disk => placed(
                primitives::disk(radius()?),
                facing(self.direction()?, DVec3::Y),
                2.0 * radius()?,
            ),
            LightType::Sphere => placed(primitives::sphere(radius()?), DMat3::IDENTITY, 0.0),
        })
    }

    fn position(&self) -> DVec3 {
        self.stack.get(&self.keys.position).map_or(DVec3::ZERO, |position| position.0.into())
    }

    /// The later of `target` and `direction` decides.
    fn direction(&self) -> Result<DVec3> {
        let Self { stack, keys, .. } = *self;
        let (key, origin) = if keys.target.order() > keys.direction.order() {
            (&keys.target, self.position())
        } else {
            (&keys.direction, DVec3::ZERO)
        };
        let direction = stack.get(key).map_or(DVec3::NEG_Y, |point| DVec3::from(point.0) - origin);
        direction.try_normalize().ok_or_else(|| stack.error(key, "this gives no direction"))
    }
}

/// The rotation that takes +Y to `direction` and -Z towards `up`. Where those are parallel, the
/// width stays along X if it can.
fn facing(direction: DVec3, up: DVec3) -> DMat3 {
    let side = [up, DVec3::NEG_Z].iter().find_map(|up| up.cross(direction).try_normalize());
    let side = side.unwrap_or(DVec3::X);
    DMat3::from_cols(side, direction, side.cross(direction))
}
