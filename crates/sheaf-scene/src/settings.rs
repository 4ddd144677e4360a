//! Render settings.

use std::path::PathBuf;

use crate::{
    Camera, Denoiser, Denoising, Error, Inspection, Output, Outputs, Result, Sampling, View,
    WorkingSpace, limits,
};

/// How to render a scene.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Width and height of the frame, in pixels.
    pub resolution: [u32; 2],
    /// Render only the pixels `[x0, y0, x1, y1]`, from the top left, without `x1` and `y1`.
    pub crop: Option<[u32; 4]>,
    /// Samples a pixel.
    pub spp: u32,
    /// Chooses the noise.
    pub seed: u32,
    /// The frame, if one was asked for or the scene is animated. Each has its own noise.
    pub frame: Option<f64>,
    /// The most scattering events on a path: 0 shows only emitters, 1 adds direct light.
    pub max_depth: u32,
    /// How events in media are limited.
    pub volume_depth: VolumeDepth,
    /// That of the materials that name none.
    pub subsurface_method: crate::SubsurfaceMethod,
    /// The pixel filter.
    pub filter: Filter,
    /// Multiplies the picture.
    pub gain: f32,
    /// The space of the picture, and of the colours of a scene that has been loaded.
    pub working_space: WorkingSpace,
    /// How the picture is shown in a PNG.
    pub view: View,
    /// The most that one contribution may add to a channel of one sample.
    pub clamp: Option<f32>,
    /// Turns off whatever is biased.
    pub reference: bool,
    /// Where samples go.
    pub sampling: Sampling,
    /// How the picture is denoised.
    pub denoising: Denoising,
    /// The image that the scene asks for.
    pub output: Option<PathBuf>,
    /// What is written beside it.
    pub outputs: Outputs,
    /// What traces the picture's samples.
    pub device: Device,
    /// The scene is the [plate](crate::Scene::plate) of another, with which it shares any card.
    pub is_plate: bool,
    /// Worker threads; by default, one for each core. Never changes a pixel.
    pub threads: Option<u32>,
    /// Rays in a batch; by default it follows the scene. Never changes a pixel.
    pub batch: Option<u32>,
    /// The most bytes that the process may hold; by default it follows the machine. Never changes
    /// a pixel.
    pub memory: Option<u64>,
    /// The disk cache. Never changes a pixel.
    pub cache: CacheSettings,
    /// How finely surfaces are diced.
    pub dicing: Dicing,
    /// Someone is watching: iterations are short, and nothing is learned after the first, so that any sample can be traced again.
    pub is_interactive: bool,
    /// Override shaders and profiling.
    pub inspection: Inspection,
    /// If the frame is split among machines: which part this is, counted from 0, and how many there are.
    pub part: Option<[u32; 2]>,
    /// Switches for tests and benchmarks.
    pub debug: DebugSettings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            resolution: [1280, 720],
            crop: None,
            spp: 64,
            seed: 0,
            frame: None,
            max_depth: 64,
            volume_depth: VolumeDepth::Unlimited,
            subsurface_method: crate::SubsurfaceMethod::Walk,
            filter: Filter { kind: FilterKind::Gaussian { sigma: 0.5 }, radius: [1.5; 2] },
            gain: 1.0,
            working_space: WorkingSpace::default(),
            view: View::default(),
            clamp: None,
            reference: false,
            sampling: Sampling::default(),
            denoising: Denoising::default(),
            output: None,
            outputs: Outputs::default(),
            device: Device::Cpu,
            is_plate: false,
            threads: None,
            batch: None,
            memory: None,
            cache: CacheSettings::default(),
            dicing: Dicing::default(),
            is_interactive: false,
            inspection: Inspection::default(),
            part: None,
            debug: DebugSettings::default(),
        }
    }
}

impl Settings {
    /// The pixels to render, as `[x0, y0, x1, y1]`.
    pub fn region(&self) -> [u32; 4] {
        self.crop.unwrap_or([0, 0, self.resolution[0], self.resolution[1]])
    }

    /// Whether paths are simplified.
    pub fn simplifies(&self) -> bool {
        !self.reference && self.debug.lighting.simplification
    }

    /// Whether a card traces the picture's samples.
    pub fn uses_card(&self) -> bool {
        self.device != Device::Cpu || self.debug.emulated_card.is_some()
    }

    /// Whether samples go where the noise is.
    pub fn adapts(&self) -> bool {
        !self.reference && self.sampling.is_adaptive && !self.inspection.is_unlit()
    }

    /// Whether the picture is denoised.
    pub fn denoises(&self) -> bool {
        !self.reference && self.denoising.is_enabled && !self.inspection.is_unlit()
    }

    /// Whether the picture borrows from the neighbouring frames, where it has any.
    pub fn borrows(&self) -> bool {
        self.denoises()
            && self.denoising.is_temporal
            && self.denoising.denoiser == Denoiser::BuiltIn
    }

    /// Its part, if that takes samples of its own in every pixel. The parts of a reference share out one machine's instead.
    pub fn independent_part(&self) -> Option<[u32; 2]> {
        self.part.filter(|_| !self.reference)
    }

    /// The samples a pixel that this machine shares out.
    pub fn own_spp(&self) -> u32 {
        let [part, parts] = self.independent_part().unwrap_or([0, 1]);
        self.spp / parts + u32::from(part < self.spp % parts)
    }

    /// Whether the film keeps what a denoiser needs.
    pub fn has_features(&self) -> bool {
        self.denoises() || self.outputs.has(Output::Features)
    }

    /// Refuses values that make no sense or pass a limit.
    pub fn validate(&self) -> Result<()> {
        let within = |name: &str, value: u32, least: u32, most: u32| {
            if (least..=most).contains(&value) {
                return Ok(());
            }
            Err(Error::at(name, format!("{value} is outside the limits of {least} to {most}")))
        };
        let positive = |name: &str, value: f32| {
            if value > 0.0 && value.is_finite() {
                return Ok(());
            }
            Err(Error::at(name, format!("{value} is not a positive number")))
        };
        let [width, height] = self.resolution;
        within("resolution", width, 1, limits::IMAGE_SIDE)?;
        within("resolution", height, 1, limits::IMAGE_SIDE)?;
        if u64::from(width) * u64::from(height) > limits::IMAGE_PIXELS {
            let limit = limits::IMAGE_PIXELS;
            let cause = format!("{width}x{height} is over the limit of {limit} pixels");
            return Err(Error::at("resolution", cause));
        }
        let [x0, y0, x1, y1] = self.region();
        if x0 >= x1 || y0 >= y1 || x1 > width || y1 > height {
            let cause = format!("{x0},{y0},{x1},{y1} is not a region of a {width}x{height} frame");
            return Err(Error::at("crop", cause));
        }
        within("spp", self.spp, 1, limits::SAMPLES)?;
        if let Some([part, parts]) = self.part {
            within("parts", parts, 1, limits::PARTS)?;
            within("part", part.wrapping_add(1), 1, parts)?;
            if !self.reference && self.spp < 2 * parts {
                return Err(Error::at(
                    "spp",
                    format!("{} is too few for {parts} parts, which need two each", self.spp),
                ));
            }
        }
        within("max_depth", self.max_depth, 0, limits::PATH_DEPTH)?;
        within("threads", self.threads.unwrap_or(1), 1, limits::THREADS)?;
        within("batch", self.batch.unwrap_or(1), 1, limits::BATCH)?;
        positive("filter radius", self.filter.radius[0])?;
        positive("filter radius", self.filter.radius[1])?;
        positive("gain", self.gain)?;
        positive("noise", self.sampling.noise.unwrap_or(1.0))?;
        positive("dicing.pixels", self.dicing.pixels)?;
        positive("dicing.off_screen", self.dicing.off_screen)?;
        positive("clamp", self.clamp.unwrap_or(1.0))
    }
}

/// What traces a picture's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    /// The processor's cores.
    Cpu,
    /// The first NVIDIA GPU.
    Cuda,
}

/// How the scattering events in media on a path are limited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VolumeDepth {
    /// Not at all.
    Unlimited,
    /// To so many.
    Limited(u32),
    /// They count towards [`Settings::max_depth`], as in pbrt.
    Shared,
}

/// Where what has been built is kept for later frames and runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CacheSettings {
    /// By default `SHEAF_CACHE`, or else `sheaf` in the user's cache folder.
    pub folder: Option<PathBuf>,
    /// The most bytes to keep. With 0, nothing outlives the render.
    pub size: Option<u64>,
}

/// How finely subdivision surfaces and displaced meshes are diced.
#[derive(Clone, Debug, PartialEq)]
pub struct Dicing {
    /// The longest edge of a displaced surface, in pixels.
    pub pixels: f32,
    /// How many times longer edges may be far outside the frame.
    pub off_screen: f32,
    /// The camera that they are measured by, if not the scene's.
    pub camera: Option<Camera>,
}

impl Default for Dicing {
    fn default() -> Self {
        Self { pixels: 2.0, off_screen: 8.0, camera: None }
    }
}

/// A separable pixel filter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Filter {
    /// Its profile.
    pub kind: FilterKind,
    /// Its reach in x and y, in pixels.
    pub radius: [f32; 2],
}

/// The profile of a pixel filter, as pbrt-v4 defines each.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant names its fields")]
pub enum FilterKind {
    /// Flat.
    Box,
    /// Falls linearly to zero at the radius.
    Triangle,
    /// A Gaussian of `sigma` pixels, less its value at the radius.
    Gaussian { sigma: f32 },
    /// Mitchell and Netravali's cubic with parameters `b` and `c`, stretched to the radius.
    Mitchell { b: f32, c: f32 },
    /// `sinc(x) sinc(x / tau)`.
    Lanczos { tau: f32 },
}

/// Switches for tests and benchmarks. `None` lets the engine choose. Only `class`, `trilinear`,
/// `tracking`, `lighting`, `connections` and `shells` change pixels.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DebugSettings {
    /// Gathers rays into large batches and sorts them.
    pub sort: Option<bool>,
    /// Crosses the top level in cone packets.
    pub cones: Option<bool>,
    /// Opens overlapping objects into entry points.
    pub entry_points: Option<bool>,
    /// The instruction set.
    pub simd: Option<Simd>,
    /// Pages everything, and starts each iteration with all of it absent, so that rays have to park.
    pub page_faults: bool,
    /// Pages everything through so many bytes, whatever the budget.
    pub pool: Option<u64>,
    /// Reads pages past the operating system's own cache.
    pub direct_io: bool,
    /// Blends eight texels in every linear texture lookup.
    pub trilinear: bool,
    /// Keeps only the light of one class of path.
    pub class: Option<PathClass>,
    /// How media are sampled.
    pub tracking: Tracking,
    /// How light is found.
    pub lighting: Lighting,
    /// The only ways of connecting through refractive boundaries, which are then tried for every light.
    pub connections: Option<Connections>,
    /// Whether walks under a surface cross empty shells in one step.
    pub shells: Option<bool>,
    /// Whether they go untraced where no surface is near.
    pub clearings: Option<bool>,
    /// Whether rays and time are put down to objects, materials, textures and lights.
    pub statistics: Option<bool>,
    /// Runs a GPU's kernels and scheduling on the processor, as if on a card with so many bytes.
    pub emulated_card: Option<u64>,
}

/// Ways of connecting a point to a light through a smooth refractive boundary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Connections {
    /// Places a vertex on the refracted ray of light, by distance and by angle.
    pub inward: bool,
    /// Places it there by the phase function.
    pub outward: bool,
    /// Moves the walk's own next vertex there.
    pub relocation: bool,
    /// Solves for the direction that refracts towards the light.
    pub newton: bool,
}

/// The techniques by which media are sampled. Each changes only the noise and the time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tracking {
    /// Bounds each volume by an octree, and not as a whole.
    pub octree: bool,
    /// Decomposition tracking, in a build that has it.
    pub decomposition: bool,
    /// Residual ratio tracking, and not plain ratio tracking.
    pub residual: bool,
    /// Takes a light sample on each stretch of thin media, beside those at collisions.
    pub equiangular: bool,
}

impl Default for Tracking {
    fn default() -> Self {
        Self { octree: true, decomposition: true, residual: true, equiangular: true }
    }
}

/// The techniques by which light is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lighting {
    /// Learns which lights matter where. By default the engine decides whether that is worth it.
    pub cache_points: Option<bool>,
    /// Chooses a light by where it is, and not by its power alone.
    pub light_tree: bool,
    /// Samples emitting surfaces and volumes, and does not leave them to chance.
    pub emitters: bool,
    /// Roughens what wide rays meet, takes them straight through glass, and clamps their light.
    pub simplification: bool,
    /// Sends photons where the camera sees them.
    pub photon_guiding: bool,
    /// Learns where scattered rays do best to go. By default the engine decides whether that is worth it.
    pub path_guiding: Option<bool>,
}

impl Default for Lighting {
    fn default() -> Self {
        Self {
            cache_points: None,
            light_tree: true,
            emitters: true,
            simplification: true,
            photon_guiding: true,
            path_guiding: None,
        }
    }
}

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Simd {
    /// One lane, on any processor.
    Portable,
    /// Eight lanes.
    Avx2,
    /// Sixteen lanes.
    Avx512,
}

/// The seven classes of path (Burley et al. 2018, section 5.3.6). Every path is in exactly one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathClass {
    /// A light seen from the camera.
    LightSource,
    /// One diffuse event.
    DirectDiffuse,
    /// A diffuse event, then more, the last of them not specular.
    IndirectDiffuse,
    /// One specular or glossy event.
    DirectSpecular,
    /// A specular or glossy event, then more.
    IndirectSpecular,
    /// A diffuse event, then more, the last of them specular or glossy.
    Caustic,
    /// An event in a volume first.
    Volumetric,
}

impl PathClass {
    /// What each is called, in order.
    pub const NAMES: [&str; 7] = [
        "light_source",
        "direct_diffuse",
        "indirect_diffuse",
        "direct_specular",
        "indirect_specular",
        "caustic",
        "volumetric",
    ];
}
