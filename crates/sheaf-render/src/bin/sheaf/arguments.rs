//! The grammar of the command line.
//!
//! Invariant: a value that is wrong for every scene is refused here, as wrong usage.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, Parser, value_parser};
use sheaf_film::Format;
use sheaf_render::Options;
use sheaf_scene::{Settings, limits};
use sheaf_store::Size;

use crate::frames::Frames;

const OUTPUTS: [&str; 13] = [
    "classes",
    "categories",
    "category_classes",
    "features",
    "samples",
    "error",
    "depth",
    "position",
    "normal",
    "uv",
    "cryptomatte",
    "deep",
    "deep_mattes",
];

/// A production path tracer.
#[derive(Parser)]
#[command(name = "sheaf", version)]
pub enum Command {
    /// Render a scene to an image
    Render(RenderArguments),
    /// Load and build a scene, and list its cameras and its faults without rendering
    Check(SceneArguments),
    /// Measure the error between two images, and draw where they differ
    Diff(DiffArguments),
    /// Denoise images that have their features, each with its neighbouring frames
    Denoise(DenoiseArguments),
    /// Extract a flat matte from a deep matte, by name
    Matte(MatteArguments),
}

#[derive(Args)]
pub struct SceneArguments {
    /// Shot files (.toml), USD, glTF or pbrt-v4 scenes, or meshes; later ones override earlier ones
    #[arg(value_name = "SCENE", required = true)]
    pub files: Vec<PathBuf>,
    /// The camera: its path, or a part of that [default: the scene's choice]
    #[arg(long, value_name = "NAME")]
    camera: Option<String>,
    /// Frames, such as 7, 1-24, 1-24x2 or 1,5,9-12 [default: the first]
    #[arg(long, value_name = "FRAMES", value_parser = Frames::parse, allow_hyphen_values = true)]
    pub frames: Option<Frames>,
    /// Passes of the shot, between commas [default: all, or the whole frame if it has none]
    #[arg(long = "pass", value_name = "NAMES", value_delimiter = ',')]
    pub passes: Vec<String>,
    /// Layers and deep files, between commas, in place of the shot's
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = OUTPUTS, ignore_case = true)]
    outputs: Vec<String>,
    /// The most memory to use, such as 4G or 512M [default: follows the machine and its cgroup]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,
    /// Any setting of a shot file; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    set: Vec<String>,
}

#[derive(Args)]
pub struct RenderArguments {
    /// The image: .exr (linear) or .png; #### stands for the frame [default: the scene's choice, or SCENE.exr, in this folder]
    #[arg(short, long, value_name = "FILE", value_parser = image_name())]
    pub output: Option<PathBuf>,
    /// Samples a pixel: a budget for the frame, which goes where the noise is
    #[arg(long, value_name = "N", value_parser = count(limits::SAMPLES))]
    spp: Option<u32>,
    /// The size of the frame, in pixels
    #[arg(long, value_name = "WxH", value_parser = resolution)]
    res: Option<[u32; 2]>,
    /// Chooses the noise
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Stop at the last iteration that is expected to fit in this time a frame, such as 90s or 1h30m
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub time: Option<Duration>,
    /// Render only these pixels, counted from the top left, without X1 and Y1
    #[arg(long, value_name = "X0,Y0,X1,Y1", value_parser = crop)]
    crop: Option<[u32; 4]>,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = count(limits::THREADS))]
    threads: Option<u32>,
    /// Rays in a batch [default: follows the scene]
    #[arg(long, value_name = "N", value_parser = count(limits::BATCH))]
    batch: Option<u32>,
    /// Turn off whatever is biased, adaptive sampling and denoising
    #[arg(long)]
    reference: bool,
    /// Leave the picture as it was sampled
    #[arg(long)]
    no_denoise: bool,
    /// Write statistics as JSON, after every iteration
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
    #[command(flatten)]
    pub scene: SceneArguments,
}

#[derive(Args)]
pub struct DiffArguments {
    /// The image to measure
    #[arg(value_name = "A")]
    pub image: PathBuf,
    /// The reference
    #[arg(value_name = "B")]
    pub reference: PathBuf,
    /// Draw the difference, as .png or .exr: red where A is brighter, blue where it is darker
    #[arg(short, long, value_name = "FILE", value_parser = image_name())]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct DenoiseArguments {
    /// An EXR that was rendered with `--outputs features`; #### stands for the frame
    #[arg(value_name = "FILE")]
    pub file: PathBuf,
    /// The denoised EXR, with all the same layers
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// Frames, such as 7 or 1-24. Each borrows from the files of the frame before and the frame after
    #[arg(long, value_name = "FRAMES", value_parser = Frames::parse, allow_hyphen_values = true)]
    pub frames: Option<Frames>,
    /// The frame before FILE, where its name has no ####
    #[arg(long, value_name = "FILE", conflicts_with = "frames")]
    pub previous: Option<PathBuf>,
    /// The frame after it
    #[arg(long, value_name = "FILE", conflicts_with = "frames")]
    pub next: Option<PathBuf>,
    /// Denoise each frame by itself
    #[arg(long, conflicts_with_all = ["previous", "next"])]
    pub no_temporal: bool,
    /// Use Intel Open Image Denoise, which takes each frame by itself
    #[arg(long, conflicts_with_all = ["previous", "next"])]
    pub oidn: bool,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = count(limits::THREADS))]
    pub threads: Option<u32>,
}

#[derive(Args)]
pub struct MatteArguments {
    /// A deep matte, which `--outputs deep_mattes` writes as NAME.mattes.exr
    #[arg(value_name = "FILE")]
    pub file: PathBuf,
    /// The flat matte: .exr or .png [default: list the names in FILE]
    #[arg(short, long, value_name = "FILE", value_parser = image_name())]
    pub output: Option<PathBuf>,
    /// Only these assets: a name, or a pattern with * and ?; may be repeated
    #[arg(long, value_name = "NAME", requires = "output")]
    pub element: Vec<String>,
    /// Only these materials
    #[arg(long, value_name = "NAME", requires = "output")]
    pub material: Vec<String>,
    /// Only these meshes
    #[arg(long, value_name = "NAME", requires = "output")]
    pub mesh: Vec<String>,
}

impl SceneArguments {
    pub fn options(&self) -> Options {
        let layers = (!self.outputs.is_empty())
            .then(|| format!("outputs.layers={:?}", self.outputs).to_lowercase());
        let options = self.set.iter().chain(&layers).fold(Options::new(), Options::set);
        self.memory
            .map(|size| size.0)
            .into_iter()
            .fold(self.camera.iter().fold(options, Options::camera), Options::memory)
    }
}

impl RenderArguments {
    pub fn options(&self) -> Options {
        let mut options = self.scene.options();
        options = self.spp.into_iter().fold(options, Options::spp);
        options = self.res.into_iter().fold(options, |options, [w, h]| options.resolution(w, h));
        options = self.seed.into_iter().fold(options, Options::seed);
        options = self.crop.into_iter().fold(options, Options::crop);
        options = self.threads.into_iter().fold(options, Options::threads);
        options = self.batch.into_iter().fold(options, Options::batch);
        options = if self.no_denoise { options.denoise(false) } else { options };
        options = options.temporal(self.scene.frames.as_ref().is_some_and(Frames::has_neighbours));
        if self.reference { options.reference(true) } else { options }
    }
}

fn count(most: u32) -> impl TypedValueParser<Value = u32> {
    value_parser!(u32).range(1..=i64::from(most))
}

fn image_name() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| Format::of(&path).map(|_| path))
}

fn assignment(text: &str) -> Result<String, &'static str> {
    text.contains('=').then(|| text.to_owned()).ok_or("expected a key, '=' and a value")
}

fn resolution(text: &str) -> Result<[u32; 2], String> {
    let resolution = numbers(text, &['x', 'X']).ok_or("expected a size such as 1920x1080")?;
    Settings { resolution, ..Settings::default() }.validate().map_err(|cause| cause.to_string())?;
    Ok(resolution)
}

fn crop(text: &str) -> Result<[u32; 4], &'static str> {
    numbers(text, &[','])
        .filter(|[x0, y0, x1, y1]| x0 < x1 && y0 < y1)
        .ok_or("expected four whole numbers of pixels, with X0 < X1 and Y0 < Y1")
}

fn numbers<const N: usize>(text: &str, separators: &[char]) -> Option<[u32; N]> {
    let numbers = text.split(separators).map(|number| number.trim().parse().ok());
    numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
}
