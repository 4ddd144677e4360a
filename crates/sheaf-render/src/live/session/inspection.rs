//! What a pixel shows, and by which paths.

use glam::{DVec3, Vec3};
use serde_json::{Value, json};
use sheaf_engine::Journey;
use sheaf_scene::{Error, Result};

use super::stage::Built;
use crate::live::darkroom::mix;
use crate::live::planes::{Source, Wanted};

/// The most paths that are described.
const PATHS: usize = 64;

impl Built {
    /// The paths that a `pixel` has, or else its first.
    fn replay(&mut self, pixel @ [x, y]: [u32; 2], gains: &[f32]) -> Result<Vec<Journey>> {
        let [width, height] = self.scene.settings.resolution;
        if x >= width || y >= height {
            return Err(Error::new("that pixel is outside the frame"));
        }
        let samples = self.render.engine.film().pixel(pixel).map_or(1, |(samples, _)| samples);
        self.render.engine.replay(pixel, samples, gains)
    }

    pub fn point_at(&mut self, pixel: [u32; 2]) -> Result<DVec3> {
        let paths = self.replay(pixel, &[])?;
        let first = paths.first().and_then(|path| path.vertices.get(1));
        first
            .map(|vertex| vertex.position.into())
            .ok_or_else(|| Error::new("that pixel shows nothing"))
    }

    /// The brightest come first. The value of the `pixel` of a `source`, mixed by these `gains`, is the sum of theirs, of the
    /// `others`, and of what `photons` have brought.
    pub fn inspect(&mut self, pixel: [u32; 2], gains: &[f32], source: &Source) -> Result<Value> {
        let mut paths = self.replay(pixel, gains)?;
        let brightness = |path: &Journey| DVec3::from(path.value).abs().element_sum();
        paths.sort_by(|a, b| brightness(b).total_cmp(&brightness(a)));
        let sum =
            |paths: &[Journey]| paths.iter().map(|path| DVec3::from(path.value)).sum::<DVec3>();
        let (samples, all) = (paths.len(), sum(&paths));
        let others = sum(&paths.split_off(PATHS.min(samples)));

        let has_photons = self
            .scene
            .materials
            .iter()
            .any(|material| material.throws_photons(&self.scene.settings));
        let is_sampled = self.render.engine.film().pixel(pixel).is_some();
        let planes = (has_photons && is_sampled)
            .then(|| source.planes(&Wanted::Categories, false))
            .transpose()
            .map_err(Error::new)?;
        let shown =
            planes.flatten().map(|planes| mix(planes.at(pixel.map(|place| place as usize)), gains));
        let value = shown.map_or(all, |value| Vec3::from(value).as_dvec3());
        Ok(json!({
            "pixel": pixel,
            "value": value.to_array(),
            "samples": samples,
            "paths": paths,
            "others": others.to_array(),
            "photons": has_photons.then(|| (value - all).to_array()),
        }))
    }
}
