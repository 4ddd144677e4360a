//! The lights that can be picked up, and the shot file that keeps what has been done to them.

use std::collections::BTreeMap;

use glam::{DQuat, DVec3, EulerRot};
use serde::Serialize;
use sheaf_engine::Engine;
use sheaf_scene::{LightKind, Move, Scene};
use toml::{Table, Value};

/// The most that are listed.
const MOST: usize = 200;
/// The first line of a file that may be replaced.
pub const HEADING: &str = "# Saved by `sheaf view`, which replaces this file each time.";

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

/// The moves that have been made here, by the names of their lights.
#[derive(Clone, Default)]
pub struct Moves(BTreeMap<String, Move>);

impl Moves {
    /// Gives a `lamp` of a `scene` another `position` or `direction`.
    pub fn make(
        &mut self,
        scene: &Scene,
        lamp: &mut Lamp,
        position: Option<DVec3>,
        direction: Option<DVec3>,
    ) {
        let place = lamp.position.map(DVec3::from);
        let earlier = scene
            .rig
            .moves
            .iter()
            .find(|(name, _)| *name == lamp.name)
            .map(|&(_, earlier)| earlier);
        let own = self.0.entry(lamp.name.clone()).or_insert(earlier.unwrap_or(Move {
            pivot: place.unwrap_or_default(),
            turn: DQuat::IDENTITY,
            shift: DVec3::ZERO,
        }));
        if let Some((from, to)) =
            lamp.direction.map(DVec3::from).zip(direction.and_then(DVec3::try_normalize))
        {
            // It turns where it stands, wherever its pivot is.
            let (turn, middle) = (DQuat::from_rotation_arc(from, to), own.pivot + own.shift);
            own.shift +=
                place.map_or(DVec3::ZERO, |place| place + turn * (middle - place) - middle);
            (own.turn, lamp.direction) = ((turn * own.turn).normalize(), Some(to.into()));
        }
        if let Some((from, to)) = place.zip(position) {
            (own.shift, lamp.position) = (own.shift + to - from, Some(to.into()));
        }
    }

    /// What `--set` takes for them.
    pub fn argument(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| format!("moves={}", Value::from(table(self.0.iter()))))
    }
}

fn table<'a>(moves: impl Iterator<Item = (&'a String, &'a Move)>) -> Table {
    let keys = |own: &Move| {
        let (z, y, x) = own.turn.to_euler(EulerRot::ZYX);
        let vectors = [
            ("pivot", own.pivot),
            ("rotate", DVec3::new(x, y, z).map(f64::to_degrees)),
            ("translate", own.shift),
        ];
        Table::from_iter(vectors.map(|(key, vector)| {
            (
                key.into(),
                Vec::from(vector.to_array().map(|number| (number * 1e6).round() / 1e6 + 0.0))
                    .into(),
            )
        }))
    };
    moves.map(|(name, own)| (name.clone(), keys(own).into())).collect()
}

/// A shot file with the moves of a `scene`, and these `gains` for its categories. Unless those have been made up, it
/// keeps any that it had `earlier`.
pub fn shot_file(scene: &Scene, gains: &[f32], earlier: Option<Value>) -> String {
    let names = || scene.settings.outputs.categories.iter().map(|name| name.to_string());
    let made_up =
        Table::from_iter(names().zip(scene.rig.made_up.iter().map(|light| Value::from(&**light))));
    let mix = Table::from_iter(
        names().zip(gains.iter().map(|&gain| Value::from((f64::from(gain) * 1e4).round() / 1e4))),
    );
    let categories = earlier.filter(|_| made_up.is_empty()).unwrap_or(made_up.into());
    let moves = table(scene.rig.moves.iter().map(|(name, own)| (name, own)));
    let sections = [("categories", categories), ("mix", mix.into()), ("moves", moves.into())];
    let file = Table::from_iter(
        sections
            .into_iter()
            .filter(|(_, table)| table.as_table().is_some_and(|table| !table.is_empty()))
            .map(|(name, table)| (name.into(), table)),
    );
    format!("{HEADING}\n\n{file}")
}
