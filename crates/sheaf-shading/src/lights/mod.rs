//! Builds the tables that lights are sampled from.
//!
//! Invariant: emitter `i` is light `i`, and the scene's lights follow, whether or not they give any
//! light. The cells of volumes come last. The tables do not depend on the number of threads.

mod bound;
mod cache;
mod choice;
mod distribution;
mod dome;
mod embers;
mod emitter;
mod extras;
mod outline;
mod patterns;
mod source;
mod strength;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::HashMap;

use glam::{DVec3, Vec3};
use sheaf_kernel::light::distribution::Alias;
use sheaf_kernel::light::{self as kernel, Entry, Extra, flag};
use sheaf_kernel::ray::NONE;
use sheaf_math::{Affine, Isa};
use sheaf_scene::{Asset, Diagnostics, Error, LightKind, Result, Scene, limits};

pub use self::cache::{CachePoints, Trial};
use self::choice::Choice;
pub use self::emitter::{Emitter, EmitterShape};
use self::extras::Known;
pub(crate) use self::strength::vetted;
use self::strength::{Strength, levels, mean, repaired};
use crate::{Materials, Media};

/// What is left of the chance of a dome of one colour, under an open sky.
const OPEN_DOME: f32 = 0.125;

/// The memory for each pixel of a dome's image.
const TEXEL_BYTES: u64 = (size_of::<kernel::Texel>() + size_of::<u32>()) as u64;

/// Where the scene is, and how large.
#[derive(Clone, Copy, Debug)]
pub struct Setting<'a> {
    /// The kernels' positions are the world's less this.
    pub anchor: DVec3,
    /// The typical distance from the lamps to what they light in view, at which lights are compared.
    pub lamp_distance: f64,
    /// What it takes to measure patterns and volumes. Without it, each pattern counts as even, and no volume is a light.
    pub programs: Option<(&'a Materials, &'a Media, Isa)>,
}

/// A scene's lights, ready for sampling.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lights {
    choice: Choice,
    /// If all are at infinity, what that would be built from without cutting domes of one colour.
    whole: Option<Vec<tree::Source>>,
    entries: Vec<Entry>,
    escapes: Vec<u32>,
    triangles: Vec<kernel::Triangle>,
    quadrics: Vec<kernel::PlacedQuadric>,
    lamps: Vec<kernel::Lamp>,
    distants: Vec<kernel::Distant>,
    domes: Vec<kernel::Dome>,
    maps: dome::Maps,
    extras: Vec<Extra>,
    maps_and_keys: Vec<Affine>,
    controls: Vec<kernel::Controls>,
    /// One for each of the controls.
    shapes: Vec<extras::Shape>,
    factors: Vec<f32>,
    patterns: Vec<Alias>,
    embers: Vec<kernel::Ember>,
    hearths: Vec<kernel::Hearth>,
    hearth_lights: Vec<u32>,
    typical: f64,
    level: f64,
    has_points: bool,
}

impl Lights {
    /// About the memory that the tables of a scene with so many `emitters` keep, and what more building
    /// them takes.
    pub fn needs(scene: &Scene, emitters: u64) -> [u64; 2] {
        let images = scene.lights.iter().filter_map(|light| match &light.kind {
            LightKind::Dome { image: Some(map) } => Some(&scene[map.image]),
            _ => None,
        });
        let texels = images.clone().map(Asset::pixels).sum::<u64>() * TEXEL_BYTES;
        let emitters = emitters.min(limits::EMITTERS as u64);
        let lasting = size_of::<kernel::Triangle>()
            + size_of::<Entry>()
            + size_of::<kernel::Fork>()
            + size_of::<kernel::Leaf>()
            + 3 * size_of::<u32>();
        let passing =
            size_of::<Emitter>() + 3 * size_of::<Strength>() + 2 * size_of::<tree::Source>();
        [
            texels + emitters * lasting as u64,
            images.map(Asset::weight).max().unwrap_or(0) + emitters * passing as u64,
        ]
    }

    /// The memory of the tables of a `light`'s image, if it is a dome that has one.
    pub fn map_bytes(&self, light: usize) -> u64 {
        let Entry { flags, slot, .. } = self.entries[light];
        let dome = self.domes.get(slot as usize).filter(|_| flags & flag::DOME != 0);
        dome.map_or(0, |dome| u64::from(dome.width) * u64::from(dome.height) * TEXEL_BYTES)
    }

    /// Builds the tables, and reads the domes' images.
    pub fn build(
        scene: &Scene,
        diagnostics: &Diagnostics,
        emitters: &[Emitter],
        setting: &Setting,
    ) -> Result<Self> {
        Self::following(Self::default(), scene, diagnostics, emitters, setting)
    }

    /// The same, but the tables of domes that the `earlier` lights had are not built again.
    pub fn following(
        earlier: Self,
        scene: &Scene,
        diagnostics: &Diagnostics,
        emitters: &[Emitter],
        setting: &Setting,
    ) -> Result<Self> {
        if emitters.len() > limits::EMITTERS {
            let (count, limit) = (emitters.len(), limits::EMITTERS);
            return Err(Error::new(format_args!(
                "the scene has {count} emitting faces, and the limit is {limit}"
            )));
        }
        let count = emitters.len() + scene.lights.len();
        let mut lights =
            Self { entries: Vec::with_capacity(count), maps: earlier.maps, ..Self::default() };
        let mut strengths = Vec::with_capacity(count);
        let mut by_material = HashMap::new();
        let mut known = Known::default();
        for emitter in emitters {
            let controls = *by_material.entry(emitter.material).or_insert_with(|| {
                let material = scene.materials.get(emitter.material as usize)?;
                lights.add_controls(&material.emission.as_ref()?.controls, &mut known)
            });
            let strength = lights.add_emitter(emitter, diagnostics);
            strengths.push(lights.control(strength, controls));
        }
        for light in &scene.lights {
            let strength = lights.add_source(light, scene, setting.anchor, diagnostics)?;
            let controls = lights.add_controls(&light.controls, &mut known);
            strengths.push(lights.control(strength, controls));
        }
        lights.maps.keep(lights.domes.len());
        let samples_emitters = scene.settings.debug.lighting.emitters;
        if let Some((materials, media, isa)) = setting.programs {
            lights.measure(emitters, &mut strengths, (materials, isa))?;
            if samples_emitters {
                lights.add_embers(media.view(materials), (materials, isa), &mut strengths)?;
            }
        }
        if !lights.extras.is_empty() {
            lights.extras.resize(lights.entries.len(), bytemuck::Zeroable::zeroed());
        }

        let distance_squared = setting.lamp_distance * setting.lamp_distance;
        let distance_squared = if distance_squared.is_normal() { distance_squared } else { 1.0 };
        let lit = |(strength, entry): (&Strength, _)| Strength {
            output: strength.output / if is_infinite(entry) { 1.0 } else { distance_squared },
            ..*strength
        };
        let mut irradiances: Vec<_> = strengths.iter().zip(&lights.entries).map(lit).collect();
        [lights.typical, lights.level] = levels(&irradiances, emitters.len());
        if !samples_emitters {
            irradiances[..emitters.len()].iter_mut().for_each(|strength| strength.output = 0.0);
        }
        let outputs =
            strengths.iter().map(|strength| (strength.output / lights.typical).min(1e30) as f32);
        let sources =
            lights.sources(emitters, outputs, &choice::weights(&lights.entries, &irradiances));
        lights.whole = sources
            .iter()
            .all(|source| source.bound.kind != bound::Kind::Finite)
            .then(|| sources.clone());
        let has_even_dome = lights.distants.iter().any(|cap| cap.height >= 2.0);
        lights.choice = Choice::new(
            if has_even_dome { Self::with_parts(&sources) } else { sources },
            &mut lights.entries,
        );
        Ok(lights)
    }

    /// What the kernels read.
    pub fn view(&self) -> kernel::Lights<'_> {
        kernel::Lights {
            choice: self.choice.view(),
            embers: &self.embers,
            hearths: &self.hearths,
            hearth_lights: &self.hearth_lights,
            patterns: &self.patterns,
            entries: &self.entries,
            escapes: &self.escapes,
            triangles: &self.triangles,
            quadrics: &self.quadrics,
            lamps: &self.lamps,
            distants: &self.distants,
            domes: &self.domes,
            maps: self.maps.view(),
            extras: &self.extras,
            maps_and_keys: &self.maps_and_keys,
            controls: &self.controls,
            factors: &self.factors,
            has_points: self.has_points,
        }
    }

    /// The number of lights, counting each emitter.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The size of the tables.
    pub fn bytes(&self) -> u64 {
        let view = self.view();
        let sizes = [
            self.choice.bytes(),
            size_of_val(view.patterns),
            size_of_val(view.embers),
            size_of_val(view.entries),
            size_of_val(view.escapes),
            size_of_val(view.triangles),
            size_of_val(view.quadrics),
            size_of_val(view.lamps),
            size_of_val(view.distants),
            size_of_val(view.domes),
            size_of_val(view.extras),
            size_of_val(view.maps_and_keys),
            size_of_val(view.factors),
            size_of_val(view.maps.texels),
            size_of_val(view.maps.columns),
            size_of_val(view.maps.rows),
        ];
        sizes.iter().sum::<usize>() as u64
    }

    /// The brightness from which the film's scale is set; 1 if nothing gives light.
    pub fn level(&self) -> f64 {
        self.level
    }

    /// The irradiance that the lights typically give what is in view, were nothing in their way.
    pub fn typical(&self) -> f64 {
        self.typical
    }

    /// Whether there is more than one leaf to choose from.
    pub fn has_choice(&self) -> bool {
        self.choice.leaves.len() > 1
    }

    /// Whether all the lights are at infinity.
    pub fn are_all_far(&self) -> bool {
        self.whole.is_some()
    }

    /// If they are, makes each dome of one colour one leaf, which is quicker where nothing is learned of its parts. Where that is
    /// because the scene `is_open`, scattered rays find such a dome well, so it leaves most samples to the other lights.
    pub fn join_parts(&mut self, is_open: bool) {
        if let Some(mut sources) = self.whole.clone() {
            let is_even = |source: &&mut tree::Source| {
                source.bound.kind == bound::Kind::Dome && source.part == NONE
            };
            sources
                .iter_mut()
                .filter(|source| is_open && is_even(source))
                .for_each(|source| source.weight *= OPEN_DOME);

            self.entries.iter_mut().for_each(|entry| entry.flags &= !flag::PARTED);
            self.choice = Choice::new(sources, &mut self.entries);
        }
    }

    /// Gives each audience of `art` a choice among the lights that are linked to it.
    pub fn link(&mut self, art: &crate::Art) {
        if self.view().choice.audiences == 1 {
            (1..art.audiences()).for_each(|audience| {
                self.choice.add_audience(|light| art.is_linked(light, audience))
            });
            self.choice.cache_for(art.chief_audience());
        }
    }

    /// Numbers a light whose record is at `slot` in the table of its kind.
    fn add_entry(&mut self, flags: u32, slot: usize, per_area: f32) {
        let entry = Entry { flags, slot: slot as u32, leaf: 0, probability: 0.0, per_area };
        if is_infinite(&entry) && flags & flag::EXCLUSIVE == 0 {
            self.escapes.push(self.entries.len() as u32);
        }
        self.has_points |= flags & flag::EXCLUSIVE != 0;
        self.entries.push(entry);
    }
}

fn is_infinite(entry: &Entry) -> bool {
    entry.flags & (flag::DISTANT | flag::DOME) != 0
}

/// A colour times a factor, kept finite.
fn scaled(colour: Vec3, factor: DVec3) -> sheaf_math::Rgb {
    (colour.as_dvec3() * factor).as_vec3().min(Vec3::MAX).to_array().into()
}

fn narrow(vector: DVec3) -> sheaf_math::Vec3 {
    vector.as_vec3().to_array().into()
}

/// The same vector in `f64`.
pub fn widen(vector: sheaf_math::Vec3) -> DVec3 {
    Vec3::from(vector.to_array()).as_dvec3()
}
