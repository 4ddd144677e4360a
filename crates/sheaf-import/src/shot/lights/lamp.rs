//! Lights that have a place: their surfaces, cones and measured distributions.
//!
//! Invariant: a cone only takes light away, so narrowing one leaves its centre as bright as it was.

use glam::{DAffine3, DMat3, DVec3};
use sheaf_scene::{
    Channel, Interpolation, LightKind, Mapping, Quadric, Result, Scene, Shape, Shaping, Space,
    Texture, Value, Wrap,
};

use super::{LightType, Normalise, Reader};
use crate::shot::key::Key;
use crate::shot::primitives::{self, Piece};
use crate::shot::stack::{Bounds, FRACTION, POSITIVE};
use crate::{Context, ies};

const CONE: Bounds = Bounds(1e-6..=360.0, "an angle between 0 and 360");
/// How far a flat light is in front of its position, over its size, so that a ceiling in the same
/// plane does not hide it.
const CLEARANCE: f64 = 1e-4;

impl Reader<'_> {
    pub(super) fn spot(&self) -> Result<LightKind> {
        let [inner_angle, outer_angle] = self.cone(&self.keys.angle)?;
        let (position, direction) = (self.position(), self.direction()?);
        Ok(LightKind::Spot { position, direction, inner_angle, outer_angle })
    }

    /// The shape of an area light, and its transform to the world.
    pub(super) fn surface(&self, kind: LightType) -> Result<Piece> {
        let Self { stack, keys, .. } = *self;
        let radius = || stack.number(&keys.radius, 0.5, &POSITIVE);
        // A flat primitive faces +Y, with its height along -Z.
        let facing = |frame: DMat3| DMat3::from_cols(-frame.x_axis, -frame.z_axis, -frame.y_axis);
        let ((shape, upright), axes, flat_size) = match kind {
            LightType::Rect => {
                let size = stack.numbers(&keys.size, 1.0, &POSITIVE)?;
                (primitives::rect(self.name, size), facing(self.frame(true)?), size[0].max(size[1]))
            }
            LightType::Disk => {
                (primitives::disk(radius()?), facing(self.frame(false)?), 2.0 * radius()?)
            }
            LightType::Cylinder => {
                let [tube, ..] =
                    primitives::cylinder(radius()?, stack.number(&keys.length, 1.0, &POSITIVE)?);
                (tube, facing(self.frame(false)?), 0.0)
            }
            _ => (primitives::sphere(radius()?), DMat3::IDENTITY, 0.0),
        };
        let position = self.position() + axes.y_axis * flat_size * CLEARANCE;
        Ok((shape, DAffine3::from_mat3_translation(axes, position) * upright))
    }

    /// What multiplies an area light across its surface.
    pub(super) fn pattern(
        &self,
        (shape, transform): &Piece,
        scene: &mut Scene,
        context: &mut Context,
    ) -> Result<Value> {
        if self.keys.file.peek().is_none() {
            return Ok(1.0.into());
        }
        let tag = self.colour_space()?;
        // A disk shows the middle of the picture, as a rect of its width would.
        let mapping = match *shape {
            Shape::Quadric(Quadric::Disk { radius, .. }) => {
                let square = DAffine3::from_translation(DVec3::splat(0.5))
                    * DAffine3::from_scale(DVec3::splat(0.5 / f64::from(radius)));
                Mapping::Planar(Space(square * transform.inverse()))
            }
            _ => Mapping::UV,
        };
        Ok(self.file(&self.keys.file, context).map_or(1.0.into(), |file| {
            let (image, wrap) = (context.image_of(scene, file, tag), Wrap::Clamp);
            let (interpolation, channel) = (Interpolation::Linear, Channel::Colour);
            scene
                .add_texture(Texture::Image {
                    image,
                    mapping,
                    wrap,
                    interpolation,
                    channel,
                    scale: 1.0,
                    invert: false,
                })
                .into()
        }))
    }

    /// The key counts as used only if light could leave the back.
    pub(super) fn is_two_sided(&self, kind: LightType) -> bool {
        let reaches_back = self.keys.spread.peek().is_none_or(|&spread| spread > 180.0);
        matches!(kind, LightType::Rect | LightType::Disk)
            && reaches_back
            && self.stack.or(&self.keys.two_sided, false)
    }

    /// What `spread` and `ies` ask for.
    pub(super) fn shaping(
        &self,
        kind: LightType,
        context: &mut Context,
    ) -> Result<Option<Shaping>> {
        let Self { stack, keys, .. } = *self;
        let has_spread =
            keys.spread.peek().is_some() && !matches!(kind, LightType::Point | LightType::Spot);
        let has_ies = keys.ies.peek().is_some();
        if !has_spread && !has_ies {
            return Ok(None);
        }
        let mut shaping = Shaping::even(self.frame(has_ies)?);
        if has_spread {
            (shaping.cone, shaping.falls_by_cosine) = (self.cone(&keys.spread)?, true);
        }
        if has_ies {
            let normalise = stack.or(&keys.ies_normalise, Normalise::Peak);
            let angle_scale = stack.or(&keys.ies_angle_scale, 0.0) as f32;
            if let Some(file) = self.file(&keys.ies, context) {
                let photometry = ies::read(&file, angle_scale, context.diagnostics)?;
                shaping.profile = Some(match normalise {
                    Normalise::Peak => photometry.scaled(photometry.peak.recip()),
                    Normalise::Mean => photometry.scaled(photometry.mean.recip()),
                    Normalise::None => photometry.profile,
                });
            }
        }
        Ok(Some(shaping))
    }

    /// The degrees from the axis at which a cone of the whole `angle` starts to fall, and ends.
    fn cone(&self, angle: &Key<f64>) -> Result<[f64; 2]> {
        let outer = self.stack.number(angle, 60.0, &CONE)? / 2.0;
        Ok([outer * (1.0 - self.stack.number(&self.keys.softness, 0.2, &FRACTION)?), outer])
    }
}
