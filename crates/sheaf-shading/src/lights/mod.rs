//! Builds the tables that lights are sampled from.
//!
//! Invariant: emitter `i` is light `i`, and the scene's lights follow, whether or not they give any
//! light. The tables do not depend on the number of threads.

mod choice;
mod distribution;
mod dome;
mod emitter;
mod extras;
mod source;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use glam::{DVec3, Vec3};
use sheaf_kernel::light::{self as kernel, Entry, Extra, flag};
use sheaf_math::Affine;
use sheaf_scene::{Asset, Diagnostics, Error, LightKind, Result, Scene, limits};

pub use emitter::{Emitter, EmitterShape};

/// Where the scene is, and how large.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Setting {
    /// The kernels' positions are the world's less this.
    pub anchor: DVec3,
    /// The typical distance from the lamps to what they light in view, at which lights are compared.
    pub lamp_distance: f64,
}

/// A scene's lights, ready for sampling.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lights {
    starts: Vec<u32>,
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
    factors: Vec<f32>,
    level: f64,
    has_points: bool,
}

/// How strong a light is.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Strength {
    /// Its intensity averaged over all directions or, if it is at infinity, its irradiance.
    output: f64,
    /// Its greatest radiance; zero if it has no size.
    peak: f64,
}

impl Lights {
    /// About the memory that the tables of a scene with so many `emitters` keep, and what more building
    /// them takes.
    pub fn needs(scene: &Scene, emitters: u64) -> [u64; 2] {
        let images = scene.lights.iter().filter_map(|light| match &light.kind {
            LightKind::Dome { image: Some(map) } => Some(&scene[map.image]),
            _ => None,
        });
        let texels = images.clone().map(Asset::pixels).sum::<u64>()
            * (size_of::<kernel::Texel>() + size_of::<u32>()) as u64;
        let emitters = emitters.min(limits::EMITTERS as u64);
        let lasting = size_of::<kernel::Triangle>() + size_of::<Entry>() + size_of::<u32>();
        let passing = size_of::<Emitter>() + 2 * size_of::<Strength>();
        [
            texels + emitters * lasting as u64,
            images.map(Asset::weight).max().unwrap_or(0) + emitters * passing as u64,
        ]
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
        for emitter in emitters {
            let controls = *by_material.entry(emitter.material).or_insert_with(|| {
                let material = scene.materials.get(emitter.material as usize)?;
                lights.add_controls(&material.emission.as_ref()?.controls)
            });
            let strength = lights.add_emitter(emitter, diagnostics);
            strengths.push(lights.control(strength, controls));
        }
        for light in &scene.lights {
            let strength = lights.add_source(light, scene, setting.anchor, diagnostics)?;
            let controls = lights.add_controls(&light.controls);
            strengths.push(lights.control(strength, controls));
        }
        lights.maps.keep(lights.domes.len());
        if !lights.extras.is_empty() {
            lights.extras.resize(count, bytemuck::Zeroable::zeroed());
        }

        // From here on, each output is an irradiance.
        let distance_squared = setting.lamp_distance * setting.lamp_distance;
        let distance_squared = if distance_squared.is_normal() { distance_squared } else { 1.0 };
        for (strength, entry) in strengths.iter_mut().zip(&lights.entries) {
            if !is_infinite(entry) {
                strength.output /= distance_squared;
            }
        }
        lights.starts = choice::assign(&mut lights.entries, &strengths);
        lights.level = level(&strengths, emitters.len());
        Ok(lights)
    }

    /// What the kernels read.
    pub fn view(&self) -> kernel::Lights<'_> {
        kernel::Lights {
            choice: kernel::Choice { starts: &self.starts },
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
            size_of_val(view.choice.starts),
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

    /// Numbers a light whose record is at `slot` in the table of its kind.
    fn add_entry(&mut self, flags: u32, slot: usize, per_area: f32) {
        let entry = Entry { flags, slot: slot as u32, probability: 0.0, per_area };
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

/// The typical irradiance, raised by up to 2^10 to leave room for the brightest thing in view.
fn level(strengths: &[Strength], emitter_count: usize) -> f64 {
    let sum = |some: &[Strength]| some.iter().map(|strength| strength.output).sum::<f64>();
    let peak = |some: &[Strength]| some.iter().map(|strength| strength.peak).fold(0.0, f64::max);
    let (emitters, others) = strengths.split_at(emitter_count);
    // However large surfaces are, they can do no more than fill the hemisphere.
    let typical = sum(emitters).min(std::f64::consts::PI * peak(emitters)) + sum(others);
    let level = typical.max(peak(strengths).min(typical * f64::from(1 << 20)) / 1024.0);
    if level > 0.0 { level } else { 1.0 }
}

/// The colour with zero for each channel that is negative or not finite, if it has any.
fn repaired(colour: Vec3) -> Option<Vec3> {
    let sound = colour.cmpge(Vec3::ZERO) & colour.cmplt(Vec3::INFINITY);
    (!sound.all()).then(|| Vec3::select(sound, colour, Vec3::ZERO))
}

fn mean(colour: Vec3) -> f64 {
    colour.as_dvec3().element_sum() / 3.0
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
