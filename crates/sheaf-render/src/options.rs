//! The caller's changes to a scene's settings.
//!
//! Invariant: whatever is not set here stays as the scene's files have it.

use sheaf_scene::{Move, Settings};

/// What traces a picture's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The processor's cores.
    Cpu,
    /// The first NVIDIA GPU.
    Cuda,
}

/// Settings that override those in a scene's files. [`Scene::load`](crate::Scene::load) checks them.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(crate) overrides: Vec<String>,
    pub(crate) frame: Option<f64>,
    pub(crate) camera: Option<String>,
    pub(crate) pass: Option<String>,
    spp: Option<u32>,
    resolution: Option<[u32; 2]>,
    seed: Option<u32>,
    crop: Option<[u32; 4]>,
    pub(crate) threads: Option<u32>,
    batch: Option<u32>,
    device: Option<Device>,
    pub(crate) memory: Option<u64>,
    reference: Option<bool>,
    denoise: Option<bool>,
    pub(crate) temporal: bool,
    pub(crate) is_interactive: bool,
    pub(crate) moves: Vec<(String, Move)>,
    pub(crate) part: Option<[u32; 2]>,
}

impl Options {
    /// No changes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Samples a pixel: a budget for the frame, unless sampling is even.
    pub fn spp(self, spp: u32) -> Self {
        Self { spp: Some(spp), ..self }
    }

    /// The size of the frame. A crop in the scene's files keeps its place in the picture.
    pub fn resolution(self, width: u32, height: u32) -> Self {
        Self { resolution: Some([width, height]), ..self }
    }

    /// The frame of an animation; by default, the first. Each frame has its own noise.
    pub fn frame(self, frame: f64) -> Self {
        Self { frame: Some(frame), ..self }
    }

    /// Which of the scene's cameras to use: its whole path, or a part of that.
    pub fn camera(self, name: impl Into<String>) -> Self {
        Self { camera: Some(name.into()), ..self }
    }

    /// One of the shot's [passes](crate::Scene::passes); by default, the whole frame.
    pub fn pass(self, name: impl Into<String>) -> Self {
        Self { pass: Some(name.into()), ..self }
    }

    /// Chooses the noise.
    pub fn seed(self, seed: u32) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Renders only the pixels `[x0, y0, x1, y1]`, from the top left, without `x1` and `y1`.
    pub fn crop(self, region: [u32; 4]) -> Self {
        Self { crop: Some(region), ..self }
    }

    /// Worker threads; by default, one for each core. Never changes a pixel.
    pub fn threads(self, threads: u32) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// What traces the picture's samples; by default, the processor.
    pub fn device(self, device: Device) -> Self {
        Self { device: Some(device), ..self }
    }

    /// Rays in a batch; by default it follows the scene. Never changes a pixel.
    pub fn batch(self, rays: u32) -> Self {
        Self { batch: Some(rays), ..self }
    }

    /// The most bytes that the whole process may hold; by default it follows the machine and its
    /// control group. Never changes a pixel.
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Whether to turn off whatever is biased.
    pub fn reference(self, reference: bool) -> Self {
        Self { reference: Some(reference), ..self }
    }

    /// Whether to denoise the picture; by default, unless it is a reference.
    pub fn denoise(self, denoise: bool) -> Self {
        Self { denoise: Some(denoise), ..self }
    }

    /// Whether a render is to give a [`Frame`](crate::Frame), to be denoised with its neighbours. An animated scene is then
    /// read twice, to find its motion.
    pub fn temporal(self, temporal: bool) -> Self {
        Self { temporal, ..self }
    }

    /// Any setting of a shot file, as `KEY=VALUE`. These apply in order, before the other options.
    pub fn set(mut self, assignment: impl Into<String>) -> Self {
        self.overrides.push(assignment.into());
        self
    }

    /// `settings` must be valid before, and may not be after.
    pub(crate) fn apply(&self, settings: &mut Settings) {
        let resolution = self.resolution.unwrap_or(settings.resolution);
        let inherited = settings.crop.map(|crop| rescale(crop, settings.resolution, resolution));
        settings.crop = self.crop.or(inherited);
        settings.resolution = resolution;
        settings.spp = self.spp.unwrap_or(settings.spp);
        settings.sampling.shot_spp = settings.sampling.shot_spp.filter(|_| self.spp.is_none());
        settings.seed = self.seed.unwrap_or(settings.seed);
        settings.threads = self.threads.or(settings.threads);
        settings.device = match self.device {
            None => settings.device,
            Some(Device::Cpu) => sheaf_scene::Device::Cpu,
            Some(Device::Cuda) => sheaf_scene::Device::Cuda,
        };
        settings.batch = self.batch.or(settings.batch);
        settings.memory = self.memory.or(settings.memory);
        settings.reference = self.reference.unwrap_or(settings.reference);
        settings.denoising.is_enabled = self.denoise.unwrap_or(settings.denoising.is_enabled);
        settings.part = self.part;
        settings.denoising.frames_to_keep =
            (self.temporal && self.part.is_none() && settings.borrows()).then_some(3);
    }
}

/// The smallest region of a frame of size `to` that covers `crop` of a frame of size `from`.
fn rescale(crop: [u32; 4], from: [u32; 2], to: [u32; 2]) -> [u32; 4] {
    let scaled = |i: usize| f64::from(crop[i]) * f64::from(to[i % 2]) / f64::from(from[i % 2]);
    [scaled(0).floor(), scaled(1).floor(), scaled(2).ceil(), scaled(3).ceil()].map(|x| x as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scenes_crop_follows_the_resolution_and_yields_to_the_callers() {
        let scene =
            Settings { resolution: [100, 50], crop: Some([15, 10, 51, 50]), ..Settings::default() };
        let applied = |options: Options| {
            let mut settings = scene.clone();
            options.apply(&mut settings);
            settings
        };
        assert_eq!(applied(Options::new()), scene);
        let small = Options::new().resolution(10, 10);
        assert_eq!(applied(small.clone()).crop, Some([1, 2, 6, 10]));
        assert_eq!(applied(small.crop([0, 1, 2, 3])).crop, Some([0, 1, 2, 3]));
    }
}
