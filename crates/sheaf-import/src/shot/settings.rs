//! The `[settings]` and `[debug]` tables.
//!
//! Invariant: a key changes only its own setting, except that a crop keeps its share of the frame.

use sheaf_scene::{self as scene, FilterKind, Result};

use super::Shot;
use super::colour::WorkingSpace;
use super::key::{Array, Bytes, Key, Spread, table, words};
use super::stack::{ANY, POSITIVE, Stack};
use crate::context::join;

table! {
    /// How to render.
    Settings {
        /// Width and height in pixels.
        resolution: Array<u32, 2>,
        /// Render only the pixels `[x0, y0, x1, y1]`, from the top left, without `x1` and `y1`.
        crop: Array<u32, 4>,
        /// Samples a pixel.
        spp: u32,
        /// Chooses the noise.
        seed: u32,
        /// The most scattering events on a path: 0 shows only emitters, 1 adds direct light.
        max_depth: u32,
        /// The most scattering events in media on a path; by default there is no limit.
        max_volume_depth: u32,
        /// How light travels under the surfaces of materials that do not say.
        subsurface_method: SubsurfaceMethod,
        /// The frame to render; by default, the first of the scene's animation.
        frame: f64,
        /// When the shutter opens and closes, in frames from the frame. One number is the length of a centred shutter.
        shutter: Spread<2>,
        /// Frames a second, for glTF animation.
        fps: f64,
        /// The axis that is up in the world; by default, that of the first USD or glTF file included, or y.
        up: Up,
        /// The metres in a unit of the world; by default, as in the first USD or glTF file included, or 1.
        metres_per_unit: f64,
        /// The pixel filter.
        filter: Filter,
        /// Multiplies the picture.
        gain: f32,
        /// The linear space of the render and of its EXR. Colours in this file stay Rec. 709.
        working_space: WorkingSpace,
        /// How a PNG shows the picture: `srgb`, `aces` or `agx`; or, with `ocio`, one of its views.
        view: String,
        /// An OpenColorIO config, for the view.
        ocio: String,
        /// One of the displays of `ocio`.
        display: String,
        /// Renders without the images that cannot be found.
        allow_missing: bool,
        /// The most that one contribution may add to a channel of one sample.
        clamp: f32,
        /// Turns off whatever is biased.
        reference: bool,
        /// The image's name. The command line drops its folder, and writes in the current one.
        output: String,
        /// What traces the picture's samples.
        device: Device,
        /// Worker threads.
        threads: u32,
        /// Rays in a batch.
        batch: u32,
        /// The same as the `memory` above all tables.
        memory: Bytes,
    }
}

words!(Device => scene::Device { Cpu, Cuda });
words!(Up { Y, Z });
words!(FilterType { Box, Triangle, Gaussian, Mitchell, Lanczos });

table! {
    /// A pixel filter.
    Filter {
        /// Its profile. Giving it discards the filter of an included scene.
        r#type: FilterType,
        /// Its reach in pixels.
        radius: Spread<2>,
        /// Gaussian: the standard deviation in pixels.
        sigma: f32,
        /// Mitchell: the parameter B.
        b: f32,
        /// Mitchell: the parameter C.
        c: f32,
        /// Lanczos: the width of the window.
        tau: f32,
    }
}

words!(SubsurfaceMethod => scene::SubsurfaceMethod { Walk, Diffusion, Snow });
words!(Connection { Inward, Outward, Relocation, Newton });

/// Whether the engine chooses the connections, or a list of them.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(
    untagged,
    expecting = "expected false, or a list of \"inward\", \"outward\", \"relocation\" and \"newton\""
)]
pub enum Connections {
    Automatic(bool),
    Only(Vec<Connection>),
}

words!(Simd => scene::Simd { Portable, Avx2, Avx512 });
words!(Class => scene::PathClass {
    LightSource,
    DirectDiffuse,
    IndirectDiffuse,
    DirectSpecular,
    IndirectSpecular,
    Caustic,
    Volumetric,
});

table! {
    /// Switches for tests and benchmarks.
    Debug {
        /// Gathers rays into large batches and sorts them.
        sort: bool,
        /// Crosses the top level in cone packets.
        cones: bool,
        /// Opens overlapping objects into entry points.
        entry_points: bool,
        /// The instruction set.
        simd: Simd,
        /// Pages everything, and starts each iteration with all of it absent.
        page_faults: bool,
        /// Pages everything through so many bytes, whatever the budget.
        pool: Bytes,
        /// Reads pages past the operating system's own cache.
        direct_io: bool,
        /// Blends eight texels in every linear texture lookup.
        trilinear: bool,
        /// Keeps only the light of one class of path.
        class: Class,
        /// False bounds each volume as a whole.
        octree: bool,
        /// False looks up the density at every tentative collision.
        decomposition: bool,
        /// False shadows by plain ratio tracking.
        residual: bool,
        /// False lights thin media from their collisions alone.
        equiangular: bool,
        /// False, or the only ways of connecting across refractive boundaries.
        refractive_connections: Connections,
        /// Whether walks under a surface cross empty shells in one step.
        shells: bool,
        /// False traces every step of those walks.
        clearings: bool,
        /// Whether cache points are learned.
        cache_points: bool,
        /// False chooses lights by their power alone.
        light_tree: bool,
        /// False leaves emitting surfaces and volumes to chance.
        emitters: bool,
        /// False turns off path simplification and the clamp on indirect light.
        simplification: bool,
        /// False throws photons evenly.
        photon_guiding: bool,
        /// Whether scattered rays are guided by what pilots have found.
        path_guiding: bool,
        /// Runs a GPU's kernels and scheduling on the processor, as if on a card with so many bytes.
        emulated_card: Bytes,
        /// False leaves the statistics' tables without rays and times.
        statistics: bool,
    }
}

/// Changes `settings` as `shot` says.
pub fn apply(stack: &Stack, shot: &Shot, settings: &mut scene::Settings) -> Result<()> {
    if let Some(keys) = shot.debug.peek() {
        debug(stack, keys, &mut settings.debug);
    }
    let Some(keys) = shot.settings.peek() else { return Ok(()) };
    frame(stack, keys, settings)?;
    set(stack, &keys.spp, settings, |s, spp| s.spp = spp)?;
    set(stack, &keys.seed, settings, |s, seed| s.seed = seed)?;
    set(stack, &keys.max_depth, settings, |s, depth| s.max_depth = depth)?;
    set(stack, &keys.max_volume_depth, settings, |s, depth| {
        s.volume_depth = scene::VolumeDepth::Limited(depth)
    })?;
    set(stack, &keys.subsurface_method, settings, |s, method| s.subsurface_method = method.into())?;
    set(stack, &keys.gain, settings, |s, gain| s.gain = gain)?;
    set(stack, &keys.clamp, settings, |s, clamp| s.clamp = Some(clamp))?;
    set(stack, &keys.reference, settings, |s, reference| s.reference = reference)?;
    set(stack, &keys.device, settings, |s, device| s.device = device.into())?;
    set(stack, &keys.threads, settings, |s, threads| s.threads = Some(threads))?;
    set(stack, &keys.batch, settings, |s, batch| s.batch = Some(batch))?;
    if let Some(written) = stack.get(&keys.output) {
        settings.output = Some(join(stack.writer(&keys.output).path(), written));
    }
    keys.filter.peek().map_or(Ok(()), |keys| filter(stack, keys, &mut settings.filter))
}

/// Applies `key`, having tried it on the defaults so that a bad value is blamed on its own line.
pub fn set<T: Copy>(
    stack: &Stack,
    key: &Key<T>,
    settings: &mut scene::Settings,
    change: impl Fn(&mut scene::Settings, T),
) -> Result<()> {
    let Some(&value) = stack.get(key) else { return Ok(()) };
    let mut trial = scene::Settings::default();
    change(&mut trial, value);
    trial.validate().map_err(|cause| stack.error(key, cause))?;
    change(settings, value);
    Ok(())
}

/// Applies the resolution and the crop.
fn frame(stack: &Stack, keys: &Settings, settings: &mut scene::Settings) -> Result<()> {
    // The resolution that the crop was written for.
    let mut original = settings.resolution;
    set(stack, &keys.resolution, settings, |s, Array(size)| s.resolution = size)?;
    if keys.crop.peek().is_some() {
        let mut known = stack.known_to(&keys.crop).rev();
        let written = known.find_map(|layer| layer.shot.settings.peek()?.resolution.peek());
        original = written.map_or(original, |size| size.0);
        let resolution = settings.resolution;
        set(stack, &keys.crop, settings, |s, Array(crop)| {
            (s.resolution, s.crop) = (original, Some(crop))
        })?;
        settings.resolution = resolution;
    }
    rescale_crop(original, settings);
    Ok(())
}

/// Applies another resolution.
pub fn resize(
    stack: &Stack,
    key: &Key<Array<u32, 2>>,
    settings: &mut scene::Settings,
) -> Result<()> {
    let original = settings.resolution;
    set(stack, key, settings, |s, Array(size)| s.resolution = size)
        .map(|()| rescale_crop(original, settings))
}

/// Gives a crop that was written for the `original` resolution the same share of the frame.
fn rescale_crop(original: [u32; 2], settings: &mut scene::Settings) {
    for (index, edge) in settings.crop.iter_mut().flatten().enumerate() {
        let scaled = u64::from(*edge) * u64::from(settings.resolution[index % 2]);
        let from = u64::from(original[index % 2].max(1));
        // Outwards, so that a crop never becomes empty.
        *edge = if index < 2 { scaled / from } else { scaled.div_ceil(from) } as u32;
    }
}

fn filter(stack: &Stack, keys: &Filter, filter: &mut scene::Filter) -> Result<()> {
    if let Some(profile) = stack.get(&keys.r#type) {
        // The defaults of pbrt-v4 (filters.cpp).
        let (kind, radius) = match profile {
            FilterType::Box => (FilterKind::Box, 0.5),
            FilterType::Triangle => (FilterKind::Triangle, 2.0),
            FilterType::Gaussian => (FilterKind::Gaussian { sigma: 0.5 }, 1.5),
            FilterType::Mitchell => (FilterKind::Mitchell { b: 1.0 / 3.0, c: 1.0 / 3.0 }, 2.0),
            FilterType::Lanczos => (FilterKind::Lanczos { tau: 3.0 }, 4.0),
        };
        *filter = scene::Filter { kind, radius: [radius; 2] };
    }
    if keys.radius.peek().is_some() {
        filter.radius = stack.numbers(&keys.radius, 1.0, &POSITIVE)?.map(|radius| radius as f32);
    }
    match &mut filter.kind {
        FilterKind::Box | FilterKind::Triangle => {}
        FilterKind::Gaussian { sigma } => *sigma = stack.number(&keys.sigma, *sigma, &POSITIVE)?,
        FilterKind::Lanczos { tau } => *tau = stack.number(&keys.tau, *tau, &POSITIVE)?,
        FilterKind::Mitchell { b, c } => {
            (*b, *c) = (stack.number(&keys.b, *b, &ANY)?, stack.number(&keys.c, *c, &ANY)?);
        }
    }
    Ok(())
}

fn debug(stack: &Stack, keys: &Debug, debug: &mut scene::DebugSettings) {
    debug.sort = stack.get(&keys.sort).copied();
    debug.cones = stack.get(&keys.cones).copied();
    debug.entry_points = stack.get(&keys.entry_points).copied();
    debug.trilinear = stack.or(&keys.trilinear, false);
    let [octree, decomposition, residual, equiangular] =
        [&keys.octree, &keys.decomposition, &keys.residual, &keys.equiangular]
            .map(|key| stack.or(key, true));
    debug.tracking = scene::Tracking { octree, decomposition, residual, equiangular };
    (debug.shells, debug.clearings) =
        (stack.get(&keys.shells).copied(), stack.get(&keys.clearings).copied());
    debug.connections = match stack.get(&keys.refractive_connections) {
        None | Some(Connections::Automatic(true)) => None,
        Some(Connections::Automatic(false)) => Some(scene::Connections::default()),
        Some(Connections::Only(list)) => {
            let [inward, outward, relocation, newton] = [
                Connection::Inward,
                Connection::Outward,
                Connection::Relocation,
                Connection::Newton,
            ]
            .map(|it| list.contains(&it));
            Some(scene::Connections { inward, outward, relocation, newton })
        }
    };
    let [light_tree, emitters, simplification, photon_guiding] =
        [&keys.light_tree, &keys.emitters, &keys.simplification, &keys.photon_guiding]
            .map(|key| stack.or(key, true));
    let [cache_points, path_guiding] =
        [&keys.cache_points, &keys.path_guiding].map(|key| stack.get(key).copied());
    debug.lighting = scene::Lighting {
        cache_points,
        light_tree,
        emitters,
        simplification,
        photon_guiding,
        path_guiding,
    };
    debug.statistics = stack.get(&keys.statistics).copied();
    debug.page_faults = stack.or(&keys.page_faults, false);
    debug.pool = stack.get(&keys.pool).map(|bytes| bytes.0);
    debug.emulated_card = stack.get(&keys.emulated_card).map(|bytes| bytes.0);
    debug.direct_io = stack.or(&keys.direct_io, false);
    debug.simd = stack.get(&keys.simd).map(|&simd| simd.into());
    debug.class = stack.get(&keys.class).map(|&class| class.into());
}
