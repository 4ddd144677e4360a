//! Lights that are infinitely far away: suns, domes and skies.
//!
//! Invariant: the top of a dome or a sky is the scene's up.

use glam::{DMat3, DVec3};
use sheaf_scene::{DomeImage, DomeLayout, Light, LightKind, Result, Rgb, Scene, suggestion};

use super::{MULTIPLIER, Reader};
use crate::Context;
use crate::colour::Tag;
use crate::shot::objects::rotation;
use crate::shot::stack::{Bounds, FRACTION, NOT_NEGATIVE};
use crate::sky::{SUN_DIAMETER, Sky};

const DISC: Bounds = Bounds(0.0..=180.0, "an angle of 0 to 180");
const HALO: Bounds = Bounds(0.01..=90.0, "an angle of 0.01 to 90");
const ELEVATION: Bounds = Bounds(-90.0..=90.0, "an angle of -90 to 90");
const TURBIDITY: Bounds = Bounds(1.0..=10.0, "1 to 10");
const ALTITUDE: Bounds = Bounds(0.0..=50_000.0, "0 to 50000 metres");

impl Reader<'_> {
    pub(super) fn distant(&self) -> Result<LightKind> {
        let angle = self.stack.number(&self.keys.angle, 0.0, &DISC)?;
        Ok(LightKind::Distant { direction: self.direction()?, angle })
    }

    /// A `sun`, and the halo that takes a share of its light.
    pub(super) fn with_halo(&self, sun: Light) -> Result<Vec<Light>> {
        let Self { stack, keys, .. } = *self;
        let (Some(_), LightKind::Distant { direction, .. }) = (keys.halo.peek(), &sun.kind) else {
            return Ok(vec![sun]);
        };
        let kind = LightKind::Halo {
            direction: *direction,
            angle: stack.number(&keys.halo_angle, 10.0, &HALO)?,
        };
        let tint = DVec3::from(stack.numbers(&keys.halo_tint, 1.0, &NOT_NEGATIVE)?);
        let share = (tint / tint.max_element().max(f64::MIN_POSITIVE)
            * stack.number(&keys.halo, 0.0, &FRACTION)?)
        .as_vec3();
        let halo = Light::new(format!("{}/halo", sun.name), sun.colour * share, kind);
        let disc = Light { colour: sun.colour - halo.colour, ..sun };
        Ok(if halo.colour == Rgb::ZERO {
            vec![disc]
        } else {
            [disc, halo].into_iter().filter(|light| light.colour != Rgb::ZERO).collect()
        })
    }

    pub(super) fn dome(&self, scene: &mut Scene, context: &mut Context) -> Result<LightKind> {
        let Self { stack, keys, .. } = *self;
        let orientation = rotation(stack, &keys.rotate) * self.up.from_y();
        if keys.file.peek().is_none() {
            if keys.rotate.peek().is_some() {
                let message = "`rotate` has no effect on a dome with no `file`";
                context.diagnostics.warn(stack.place(&keys.rotate), message);
            }
            return Ok(LightKind::Dome { image: None });
        }
        let tag = self.colour_space()?;
        let image = self.file(&keys.file, context).map(|file| DomeImage {
            image: context.image_of(scene, file, tag),
            layout: DomeLayout::LatLong,
            orientation,
        });
        Ok(LightKind::Dome { image })
    }

    pub(super) fn colour_space(&self) -> Result<Tag> {
        let key = &self.keys.colour_space;
        let Some(name) = self.stack.get(key) else { return Ok(Tag::Colour) };
        let cause = || format!("unknown colour space{}", suggestion(name, Tag::names()));
        Tag::named(name).ok_or_else(|| self.stack.error(key, cause()))
    }

    /// A dome and, unless it has set, a sun; both times `colour`.
    pub(super) fn sky(&self, colour: Rgb, scene: &mut Scene) -> Result<Vec<Light>> {
        let Self { stack, keys, name, .. } = *self;
        let [elevation, azimuth] = self.sun_angles()?;
        let sky = Sky {
            elevation: elevation as f32,
            turbidity: stack.number(&keys.turbidity, 2.0, &TURBIDITY)? as f32,
            altitude: stack.number(&keys.altitude, 0.0, &ALTITUDE)? as f32,
            ground: DVec3::from(stack.numbers(&keys.ground, 0.2, &FRACTION)?).as_vec3(),
        };
        let orientation = self.up.from_y() * DMat3::from_rotation_y(-azimuth.to_radians());
        let image = scene.add_image(sky.image(name));
        let image = Some(DomeImage { image, layout: DomeLayout::LatLong, orientation });
        let mut lights = vec![Light::new(format!("{name}/sky"), colour, LightKind::Dome { image })];

        let (rise, ahead) = elevation.to_radians().sin_cos();
        let direction = orientation * DVec3::new(0.0, -rise, ahead);
        let kind = LightKind::Distant {
            direction,
            angle: stack.number(&keys.angle, SUN_DIAMETER, &DISC)?,
        };
        let factor = stack.number(&keys.sun_intensity, 1.0, &MULTIPLIER)? as f32;
        let sun = self.finite(sky.sun() * colour * factor)?;
        let suns = self.with_halo(Light::new(format!("{name}/sun"), sun, kind))?;
        lights.extend(suns.into_iter().filter(|_| sun != Rgb::ZERO));
        Ok(lights)
    }

    /// The sun's elevation and azimuth. A key for either overrides an aim that came before it.
    fn sun_angles(&self) -> Result<[f64; 2]> {
        let Self { stack, keys, .. } = *self;
        let aimed = keys.direction.order().max(keys.target.order());
        let is_later = [&keys.elevation, &keys.azimuth].map(|key| key.order() > aimed);
        let [mut elevation, mut azimuth] = [45.0, 135.0];
        if aimed.is_some() && is_later != [true; 2] {
            let sun = self.up.from_y().transpose() * -self.direction()?;
            [elevation, azimuth] =
                [sun.y.atan2(sun.x.hypot(sun.z)), sun.x.atan2(-sun.z)].map(f64::to_degrees);
        }
        if is_later[0] {
            elevation = stack.number(&keys.elevation, elevation, &ELEVATION)?;
        }
        if is_later[1] {
            azimuth = stack.or(&keys.azimuth, azimuth);
        }
        Ok([elevation, azimuth])
    }
}
