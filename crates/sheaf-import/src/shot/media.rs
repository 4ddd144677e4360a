//! `[media.NAME]` and `[atmosphere]`.
//!
//! Invariant: a grid that a key names has to be in every volume that the medium is given to.

use std::collections::HashMap;
use std::sync::Arc;

use sheaf_scene::{self as scene, MediumId, Phase, Result, Scene, Value};

use super::key::{Key, Spread, table};
use super::stack::{ANY, Bounds, FRACTION, NOT_NEGATIVE, POSITIVE, Stack};
use super::textures::{Parameter, Role, Textures};
use super::{Shot, entries, named};
use crate::spectrum::blackbody;
use crate::term::build;
use crate::{Context, media};

pub const ANISOTROPY: Bounds = Bounds(-0.99..=0.99, "-0.99 to 0.99");

table! {
    /// What fills a volume, a closed surface or the air.
    Medium {
        /// How much light a unit of length stops: a number or a colour. A volume's density multiplies it.
        density: Parameter,
        /// The share of that light which is scattered.
        colour: Parameter,
        /// In place of `colour`: the rate of absorption, which `density` multiplies.
        absorption: Parameter,
        /// In place of `colour`: the rate of scattering, which `density` multiplies.
        scattering: Parameter,
        /// The mean cosine of scattering, or that of each of two lobes.
        anisotropy: Spread<2>,
        /// The share of the second lobe.
        second_lobe: f32,
        /// The radiance that a unit of length adds.
        emission: Parameter,
        /// The grid that multiplies the emission, in place of the volume's density.
        emission_grid: String,
        /// In kelvin: makes the emission that of fire.
        temperature: Parameter,
        /// The grid that multiplies the temperature.
        temperature_grid: String,
        /// The grid that is the volume's density.
        density_grid: String,
        /// The grid that is its velocity.
        velocity_grid: String,
        /// Multiplies the velocity.
        velocity_scale: f32,
    }
}

table! {
    /// A medium that fills the scene.
    Atmosphere {
        /// The name of one of the `[media]`.
        medium: String,
        /// Where its top is; by default, just above the scene.
        height: f64,
        /// How far it reaches to each side of the origin; by default, just past the scene.
        reach: f64,
        /// False leaves it out.
        enabled: bool,
    }
}

/// The shot's media, by name.
pub type Media<'a> = HashMap<&'a str, MediumId>;

/// Adds the shot's media and its atmosphere to `scene`.
pub fn add<'a>(
    stack: &Stack,
    shot: &'a Shot,
    scene: &mut Scene,
    context: &mut Context,
) -> Result<Media<'a>> {
    let (mut textures, mut media) = (Textures::new(stack, scene, context), Media::new());
    for (name, _, keys) in entries(&shot.media) {
        let medium = keys.read(name, &mut textures)?;
        media.insert(name, textures.scene.add_medium(medium));
    }
    if let Some(keys) = shot.atmosphere.peek() {
        let medium = named::find(stack, &media, "media", &keys.medium)?;
        let medium = medium.ok_or_else(|| stack.lacks(&shot.atmosphere, "medium"))?;
        stack.number(&keys.reach, 1.0, &POSITIVE)?;
        let [height, reach] = [&keys.height, &keys.reach].map(|key| stack.get(key).copied());
        scene.atmosphere =
            stack.or(&keys.enabled, true).then_some(scene::Atmosphere { medium, height, reach });
    }
    Ok(media)
}

impl Medium {
    fn read(&self, name: &str, textures: &mut Textures) -> Result<scene::Medium> {
        let stack = textures.stack;
        let grid = |key: &Key<String>| stack.get(key).map(|name| Arc::from(name.as_str()));
        let [extinction, albedo] = self.rates(textures)?;
        let required_grids: Vec<_> =
            [&self.emission_grid, &self.temperature_grid].into_iter().filter_map(grid).collect();
        Ok(scene::Medium {
            phase: self.phase(stack)?,
            emission: self.emission(textures)?,
            emits_by_density: required_grids.is_empty(),
            density_grid: grid(&self.density_grid),
            velocity_grid: grid(&self.velocity_grid),
            velocity_scale: stack.number(&self.velocity_scale, 1.0, &ANY)?,
            required_grids,
            ..scene::Medium::new(name, extinction, albedo)
        })
    }

    /// The extinction and the albedo.
    fn rates(&self, textures: &mut Textures) -> Result<[Value; 2]> {
        let rate = Role::data(NOT_NEGATIVE);
        let density = textures.value(&self.density, 1.0, &rate)?;
        if self.colour.order() >= self.absorption.order().max(self.scattering.order()) {
            return Ok([density, textures.value(&self.colour, media::ALBEDO, &Role::REFLECTANCE)?]);
        }
        let absorption = textures.value(&self.absorption, 0.0, &rate)?;
        let scattering = textures.value(&self.scattering, 0.0, &rate)?;
        let [extinction, albedo] = media::from_rates(textures.scene, absorption, scattering);
        Ok([textures.scene.multiply(extinction, density), albedo])
    }

    fn phase(&self, stack: &Stack) -> Result<Phase> {
        let anisotropy = stack.numbers(&self.anisotropy, 0.0, &ANISOTROPY)?.map(|mean| mean as f32);
        if anisotropy[0] == anisotropy[1] {
            return Ok(Phase::lobe(anisotropy[0]));
        }
        Ok(Phase { anisotropy, second_share: stack.number(&self.second_lobe, 0.5, &FRACTION)? })
    }

    fn emission(&self, textures: &mut Textures) -> Result<Value> {
        let stack = textures.stack;
        let (amounts, heats) = (stack.get(&self.emission_grid), stack.get(&self.temperature_grid));
        let is_hot = heats.is_some() || self.temperature.peek().is_some();
        let emission = textures.value(
            &self.emission,
            f32::from(is_hot || amounts.is_some()),
            &Role::RADIANCE,
        )?;
        let kelvin = textures.value(&self.temperature, 1.0, &Role::data(NOT_NEGATIVE))?;
        Ok(build(textures.scene, |graph| {
            let grid = |name: Option<&String>| {
                name.map_or(graph.of(1.0), |name| media::grid(graph, name).max(0.0))
            };
            let glow = if is_hot {
                blackbody::fire((grid(heats) * kelvin).part(0))
            } else {
                graph.of(1.0)
            };
            (glow * grid(amounts) * emission).value
        }))
    }
}
