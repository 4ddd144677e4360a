//! Which of a volume's grids a medium reads, and as what.
//!
//! Invariant: a name that is not there is never passed over in silence, and the message lists those
//! that are.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use sheaf_scene::{Diagnostics, Error, Input, Medium, Result, Scene, Texture, Value, Volume};

/// What simulators call a velocity.
const VELOCITIES: [&str; 3] = ["velocity", "vel", "v"];

/// Places in [`Volume::grids`].
#[derive(Default)]
pub struct Roles {
    pub density: Option<usize>,
    pub velocity: Option<usize>,
    /// Those that graphs read, by the names that they use.
    pub primvars: Vec<(Arc<str>, usize)>,
    /// The graphs depend on where the volume is in the world.
    pub is_rooted: bool,
}

impl Roles {
    pub fn new(
        scene: &Scene,
        volume: &Volume,
        medium: &Medium,
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let grids = || volume.grids.iter().map(|(grid, _)| grid);
        let find = |name: &str| {
            grids()
                .position(|grid| *grid.name == *name)
                .or_else(|| grids().position(|grid| grid.name.eq_ignore_ascii_case(name)))
        };
        let lack = |name: &str| {
            let names: Vec<_> = grids().map(|grid| format!("\"{}\"", grid.name)).collect();
            let present = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            format!(
                "medium \"{}\" reads the grid \"{name}\", and the volume has {present}",
                medium.name
            )
        };
        let named = |name: &Arc<str>, channels: Option<usize>| {
            let found = find(name).ok_or_else(|| Error::at(&volume.name, lack(name)))?;
            match channels.filter(|&wanted| volume.grids[found].0.channels != wanted) {
                None => Ok(found),
                Some(1) => Err(Error::at(
                    &volume.name,
                    format!("the grid \"{name}\" holds vectors, and a density is a number"),
                )),
                Some(_) => Err(Error::at(
                    &volume.name,
                    format!("the grid \"{name}\" holds numbers, and a velocity is a vector"),
                )),
            }
        };
        medium.required_grids.iter().try_for_each(|name| named(name, None).map(drop))?;

        let density = match &medium.density_grid {
            Some(name) => Some(named(name, Some(1))?),
            None if volume.grids.is_empty() => None,
            None => {
                let first = grids().position(|grid| grid.channels == 1);
                let usual = find("density").filter(|&at| volume.grids[at].0.channels == 1);
                if let (None, Some(first), 2..) = (usual, first, volume.grids.len()) {
                    let message =
                        format!("{}; \"{}\" is used", lack("density"), volume.grids[first].0.name);
                    diagnostics.warn(&volume.name, message);
                }
                Some(usual.or(first).ok_or_else(|| Error::at(&volume.name, lack("density")))?)
            }
        };
        let velocity = match &medium.velocity_grid {
            Some(name) => Some(named(name, Some(3))?),
            None => {
                VELOCITIES.into_iter().filter_map(find).find(|&at| volume.grids[at].0.channels == 3)
            }
        };
        if let Some(at) = density
            .filter(|&at| grids().filter(|grid| grid.name == volume.grids[at].0.name).count() > 1)
        {
            diagnostics.warn(
                &volume.name,
                format!("of the grids named \"{}\", the first is used", volume.grids[at].0.name),
            );
        }
        let blurs = volume.shutter[0] < volume.shutter[1] && medium.velocity_scale != 0.0;

        let (names, is_rooted) = inputs(scene, medium);
        let read = |name: Arc<str>| {
            let found = find(&name);
            if found.is_none() {
                diagnostics.warn(&volume.name, format!("{}, so a fallback is used", lack(&name)));
            }
            Some((name, found?))
        };
        Ok(Self {
            density,
            velocity: velocity.filter(|_| blurs),
            primvars: names.into_iter().filter_map(read).collect(),
            is_rooted,
        })
    }
}

/// The primvars that a medium's graphs read, and whether they read a place in the world.
fn inputs(scene: &Scene, medium: &Medium) -> (BTreeSet<Arc<str>>, bool) {
    let (mut names, mut is_rooted) = (BTreeSet::new(), false);
    let (mut pending, mut seen) = (medium.values().to_vec(), HashSet::new());
    while let Some(value) = pending.pop() {
        let Some(texture) =
            Value::texture(value).filter(|&id| seen.insert(id)).map(|id| &scene[id])
        else {
            continue;
        };
        pending.extend(texture.inputs());
        match texture {
            Texture::Primvar { name, .. } => drop(names.insert(name.clone())),
            Texture::Math(..)
            | Texture::Component(..)
            | Texture::Combine(_)
            | Texture::Product(..)
            | Texture::Mix { .. } => {}
            Texture::Input(Input::ObjectPosition)
            | Texture::Noise { .. }
            | Texture::Lookup { .. } => {}
            _ => is_rooted = true,
        }
    }
    (names, is_rooted)
}
