//! The lights that can be picked up.

use glam::{DQuat, DVec3};
use serde::Serialize;
use sheaf_engine::Engine;
use sheaf_scene::{LightKind, Move, Scene};

/// The most that are listed.
const MOST: usize = 200;

/// A light, as it is now.
#[derive(Clone, Debug, Serialize)]
pub struct Lamp {
    pub name: String,
    /// Unless it is at infinity.
    pub position: Option<[f64; 3]>,
    /// Unless it shines every way.
    pub direction: Option<[f64; 3]>,
}

/// Those of a `scene`, which an `engine` has built.
pub fn list(scene: &Scene, engine: &Engine) -> Vec<Lamp> {
    let lights = scene.lights.iter().filter_map(|light| match light.kind {
        LightKind::Point { position } => Some((&*light.name, Some(position), None)),
        LightKind::Spot { position, direction, .. } => {
            Some((&*light.name, Some(position), Some(direction)))
        }
        LightKind::Distant { direction, .. } => Some((&*light.name, None, Some(direction))),
        LightKind::Halo { .. } | LightKind::Dome { .. } => None,
    });
    let surfaces = engine
        .lamps()
        .into_iter()
        .map(|(name, (position, direction))| (name, Some(position), direction));
    let named =
        lights.chain(surfaces).filter(|(name, ..)| !name.is_empty() && !name.contains(['*', '?']));
    let lamp = |(name, position, direction): (&str, Option<DVec3>, Option<DVec3>)| Lamp {
        name: name.into(),
        position: position.map(Into::into),
        direction: direction.map(|way| way.normalize().into()),
    };
    named.take(MOST).map(lamp).collect()
}

impl Lamp {
    /// Gives it another `position` or `direction`, and adds that to its entry among some `moves`.
    pub fn steer(
        &mut self,
        moves: &mut Vec<(String, Move)>,
        position: Option<DVec3>,
        direction: Option<DVec3>,
    ) {
        let place = self.position.map(DVec3::from);
        let at = moves.iter().position(|(name, _)| *name == self.name).unwrap_or_else(|| {
            moves.push((
                self.name.clone(),
                Move {
                    pivot: place.unwrap_or_default(),
                    turn: DQuat::IDENTITY,
                    shift: DVec3::ZERO,
                },
            ));
            moves.len() - 1
        });
        let own = &mut moves[at].1;
        if let Some((from, to)) =
            self.direction.map(DVec3::from).zip(direction.and_then(DVec3::try_normalize))
        {
            // It turns where it stands, wherever its pivot is.
            let (turn, middle) = (DQuat::from_rotation_arc(from, to), own.pivot + own.shift);
            own.shift +=
                place.map_or(DVec3::ZERO, |place| place + turn * (middle - place) - middle);
            (own.turn, self.direction) = ((turn * own.turn).normalize(), Some(to.into()));
        }
        if let Some((from, to)) = place.zip(position) {
            (own.shift, self.position) = (own.shift + to - from, Some(to.into()));
        }
    }
}
