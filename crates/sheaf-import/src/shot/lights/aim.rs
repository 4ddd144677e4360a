//! Where a light is, and which way it is turned.
//!
//! Invariant: by default it shines down, with its +X along the world's.

use glam::{DMat3, DVec3};
use sheaf_scene::Result;

use super::Reader;

impl Reader<'_> {
    pub(super) fn position(&self) -> DVec3 {
        self.stack.get(&self.keys.position).map_or(DVec3::ZERO, |position| position.0.into())
    }

    /// The later of `target` and `direction` decides.
    pub(super) fn direction(&self) -> Result<DVec3> {
        let Self { stack, keys, .. } = *self;
        let (key, origin) = if keys.target.order() > keys.direction.order() {
            (&keys.target, self.position())
        } else {
            (&keys.direction, DVec3::ZERO)
        };
        let down = self.up.from_y() * DVec3::NEG_Y;
        let direction = stack.get(key).map_or(down, |point| DVec3::from(point.0) - origin);
        direction.try_normalize().ok_or_else(|| stack.error(key, "this gives no direction"))
    }

    /// The rotation that takes -Z to its direction, and +Y towards up: the key of that name if it
    /// `can_roll`, and otherwise the scene's. A light that shines along that has +Y to the back.
    pub(super) fn frame(&self, can_roll: bool) -> Result<DMat3> {
        let (direction, world) = (self.direction()?, self.up.from_y());
        let given = can_roll.then(|| self.stack.get(&self.keys.up)).flatten();
        let ups = [given.map_or(world.y_axis, |up| up.0.into()), -world.z_axis];
        let side = ups.iter().find_map(|&up| direction.cross(up).try_normalize());
        let side = side.unwrap_or(DVec3::NEG_X);
        Ok(DMat3::from_cols(side, side.cross(direction), -direction))
    }
}
