//! Where a light is, and which way it is turned.
//!
//! Invariant: by default it shines down, with its +X along the world's.

use glam::{DMat3, DVec3};
use sheaf_scene::{Result, Up};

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
        let given = can_roll.then(|| self.stack.get(&self.keys.up)).flatten();
        Ok(turned(self.direction()?, given.map(|up| up.0.into()), self.up))
    }
}

/// The rotation that takes -Z to a unit `direction`, and +Y towards `up`, or else the `world`'s.
pub(super) fn turned(direction: DVec3, up: Option<DVec3>, world: Up) -> DMat3 {
    let ups = [up.unwrap_or(world.from_y().y_axis), -world.from_y().z_axis];
    let side =
        ups.iter().find_map(|&up| direction.cross(up).try_normalize()).unwrap_or(DVec3::NEG_X);
    DMat3::from_cols(side, side.cross(direction), -direction)
}
