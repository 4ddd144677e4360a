//! A light's `cucoloris` table.
//!
//! Invariant: what it leaves unsaid of its frame is the light's own, and the image reads as it would to someone standing there.

use glam::{DAffine3, DMat3, DVec3};
use sheaf_scene::{self as scene, Result, Scene, Wrap, suggestion};

use super::aim::turned;
use super::{Light, Reader};
use crate::Context;
use crate::colour::Tag;
use crate::shot::key::{Key, Spread, Vector, table, words};
use crate::shot::stack::{Bounds, FRACTION, POSITIVE, Stack};

const ANGLE: Bounds = Bounds(1e-6..=179.0, "an angle between 0 and 179");

words!(Beyond { Repeat, Clamp, Black, Mirror });

table! {
    /// An image that is projected sharply, and multiplies a light where that arrives.
    Cucoloris {
        /// The image.
        file: String,
        /// Its colour space, in place of what the file says.
        colour_space: String,
        /// Where it is thrown from; by default, the light's position.
        position: Vector,
        /// The point that it is thrown at.
        target: Vector,
        /// The direction in which it is thrown, instead of a target; by default, the light's.
        direction: Vector,
        /// The direction of its top.
        up: Vector,
        /// Its width and height, in parallel rays.
        size: Spread<2>,
        /// Instead of a size: the angles across its width and its height, in rays from its position.
        angle: Spread<2>,
        /// What lies beyond its edges.
        wrap: Beyond,
        /// How much of its effect it has.
        strength: f64,
    }
}

/// The cucoloris of a light, if it has one and its image is there.
pub fn cucoloris(
    stack: &Stack,
    (name, table, light): (&str, &Key<Light>, &Light),
    scene: &mut Scene,
    context: &mut Context,
) -> Result<Option<scene::Cucoloris>> {
    let Some(keys) = light.cucoloris.peek() else { return Ok(None) };
    stack.required(&light.cucoloris, "file", &keys.file)?;
    let (reader, vector) = (Reader { stack, name, table, keys: light, up: scene.up }, |key| {
        stack.get(key).map(|it: &Vector| DVec3::from(it.0))
    });
    let position =
        vector(&keys.position).or(light.position.peek().map(|it| it.0.into())).unwrap_or_default();
    let (key, origin) = if keys.target.order() > keys.direction.order() {
        (&keys.target, position)
    } else {
        (&keys.direction, DVec3::ZERO)
    };
    let sun = scene.lights.iter().find_map(|it| match it.kind {
        scene::LightKind::Distant { direction, .. } if *it.name == *name => Some(direction),
        _ => None,
    });
    let direction = match (vector(key), sun) {
        (Some(point), _) => (point - origin)
            .try_normalize()
            .ok_or_else(|| stack.error(key, "this gives no direction"))?,
        (None, Some(sun)) => sun.normalize(),
        (None, None) if light.r#type.peek().is_some() => reader.direction()?,
        (None, None) => return Err(stack.lacks(&light.cucoloris, "target` or `direction")),
    };
    let is_perspective = keys.angle.order() > keys.size.order();
    let [across, up] = match (is_perspective, keys.size.peek()) {
        (true, _) => {
            stack.numbers(&keys.angle, 1.0, &ANGLE)?.map(|angle| (angle / 2.0).to_radians().tan())
        }
        (false, Some(_)) => stack.numbers(&keys.size, 1.0, &POSITIVE)?.map(|size| size / 2.0),
        (false, None) => return Err(stack.lacks(&light.cucoloris, "size` or `angle")),
    };
    let axes = turned(direction, vector(&keys.up), scene.up)
        * DMat3::from_diagonal(DVec3::new(across, up, 1.0));
    let wrap = match stack.or(&keys.wrap, Beyond::Repeat) {
        Beyond::Repeat => Wrap::Repeat,
        Beyond::Clamp => Wrap::Clamp,
        Beyond::Black => Wrap::Black,
        Beyond::Mirror => Wrap::Mirror,
    };
    let unknown = |name: &str| {
        stack.error(
            &keys.colour_space,
            format!("unknown colour space{}", suggestion(name, Tag::names())),
        )
    };
    let tag = stack
        .get(&keys.colour_space)
        .map_or(Ok(Tag::Colour), |name| Tag::named(name).ok_or_else(|| unknown(name)))?;
    let (space, strength) = (
        DAffine3::from_mat3_translation(axes, position).inverse(),
        stack.number(&keys.strength, 1.0, &FRACTION)? as f32,
    );
    Ok(reader.file(&keys.file, context).map(|file| scene::Cucoloris {
        image: context.image_of(scene, file, tag),
        space,
        is_perspective,
        wrap,
        strength,
    }))
}
