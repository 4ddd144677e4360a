//! Media, which absorb, scatter and emit light between surfaces.
//!
//! Invariant: coefficients are per unit of length in the world, and add where media overlap.

use std::sync::Arc;

use glam::{DAffine3, DVec3};

use crate::{MediumId, NamedGrid, Value, VolumeId};

/// What fills a volume, a closed surface or the air. In its graphs, a primvar is the grid of that
/// name.
#[derive(Clone, Debug, PartialEq)]
pub struct Medium {
    /// What messages call it.
    pub name: Arc<str>,
    /// The rate at which light is absorbed or scattered. A volume's density multiplies it.
    pub extinction: Value,
    /// The share of that which is scattered.
    pub albedo: Value,
    /// Where it is scattered to.
    pub phase: Phase,
    /// The radiance that a unit of length adds.
    pub emission: Value,
    /// A volume's density multiplies the emission too.
    pub emits_by_density: bool,
    /// The grid that is a volume's density; by default `density`, or else the first grid of numbers.
    pub density_grid: Option<Arc<str>>,
    /// The grid that is its velocity; by default the first that has one of the usual names.
    pub velocity_grid: Option<Arc<str>>,
    /// Multiplies the velocity, which is in the grid's units a second.
    pub velocity_scale: f32,
    /// Other grids that a volume has to have.
    pub required_grids: Vec<Arc<str>>,
    /// Where it fills surfaces: the volume that it is there, and that volume's place in the world.
    pub volume: Option<(VolumeId, DAffine3)>,
    /// It goes on for ever where a ray finds no way out of it. Otherwise it is not there.
    pub is_endless: bool,
}

impl Medium {
    /// One that scatters evenly and emits nothing.
    pub fn new(
        name: impl Into<Arc<str>>,
        extinction: impl Into<Value>,
        albedo: impl Into<Value>,
    ) -> Self {
        Self {
            name: name.into(),
            extinction: extinction.into(),
            albedo: albedo.into(),
            phase: Phase::default(),
            emission: 0.0.into(),
            emits_by_density: true,
            density_grid: None,
            velocity_grid: None,
            velocity_scale: 1.0,
            required_grids: Vec::new(),
            volume: None,
            is_endless: false,
        }
    }

    /// Its extinction, albedo and emission.
    pub fn values(&self) -> [Value; 3] {
        [self.extinction, self.albedo, self.emission]
    }
}

/// A blend of two Henyey-Greenstein lobes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Phase {
    /// The mean cosine of each: from -1, backwards, to 1, forwards.
    pub anisotropy: [f32; 2],
    /// The share of the second.
    pub second_share: f32,
}

impl Phase {
    /// One lobe.
    pub fn lobe(anisotropy: f32) -> Self {
        Self { anisotropy: [anisotropy; 2], second_share: 0.0 }
    }
}

/// Grids that belong together, or a plain box.
#[derive(Clone, Debug)]
pub struct Volume {
    /// What messages call it.
    pub name: Arc<str>,
    /// Each grid, with the transform from its space to the volume's.
    pub grids: Vec<(NamedGrid, DAffine3)>,
    /// The corners of a box outside which it is empty. Without grids, it has to have one.
    pub clip: Option<[DVec3; 2]>,
    /// When the shutter opens and closes, in seconds from the moment of its grids.
    pub shutter: [f64; 2],
}

/// A medium that fills the box around a scene, its camera and its lamps, but for clear solids.
/// Light from infinity has only that box to cross.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Atmosphere {
    /// What it is made of.
    pub medium: MediumId,
    /// Where its top is along the world's up axis, if not at the top of that box.
    pub height: Option<f64>,
    /// How far it reaches to each side of the origin, if not to the sides of that box.
    pub reach: Option<f64>,
}
