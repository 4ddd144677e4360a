//! The grammar of the command line.
//!
//! Invariant: a value that is wrong for every scene is refused here, as wrong usage.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, Parser, ValueEnum, value_parser};
use sheaf_film::Format;
use sheaf_render::{Options, farm};
use sheaf_scene::{Settings, limits};
use sheaf_store::Size;

use crate::frames::Frames;
use crate::log::Style;

const OUTPUTS: [&str; 17] = [
    "classes",
    "categories",
    "category_classes",
    "features",
    "samples",
    "error",
    "time",
    "path_length",
    "traversal",
    "faults",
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
    /// Join the parts of a frame that was split among machines
    Merge(MergeArguments),
    /// Send a shot to Slurm, and write an Open Job Description template for other farms
    Submit(SubmitArguments),
    /// Watch and steer a render in a browser, or look at an EXR or at statistics
    View(ViewArguments),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages, sheaf.1 and one for each command
    Man {
        /// Where they go
        folder: PathBuf,
    },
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
    pub outputs: Vec<String>,
    /// The most memory to use, such as 4G or 512M [default: follows the machine and its cgroup]
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<Size>,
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
    pub threads: Option<u32>,
    /// What traces the samples [default: cpu]
    #[arg(long, value_enum, ignore_case = true)]
    pub device: Option<Device>,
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
    /// Go on from the checkpoint, or start afresh if there is none; with --frames, skip those that are finished
    #[arg(long)]
    pub resume: bool,
    /// What becomes of checkpoints
    #[arg(long, value_name = "WHAT", default_value = "keep", ignore_case = true)]
    pub checkpoints: Keeping,
    /// Also write a checkpoint this often within an iteration
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = humantime::parse_duration)]
    pub checkpoint_every: Duration,
    /// Where checkpoints and parts go [default: beside the image]
    #[arg(long, value_name = "FOLDER")]
    pub checkpoint_folder: Option<PathBuf>,
    /// Render one part of the frame, such as 2/8, for `sheaf merge`
    #[arg(long, value_name = "K/N", value_parser = part, conflicts_with_all = ["checkpoints", "export"])]
    pub part: Option<[u32; 2]>,
    /// Write these beside the image, as NAME.meshes.obj and so on
    #[arg(long, value_name = "NAMES", value_delimiter = ',', ignore_case = true)]
    pub export: Vec<Export>,
    /// How progress is told
    #[arg(long, value_name = "STYLE", default_value = "auto", ignore_case = true)]
    pub log: Style,
    #[command(flatten)]
    pub scene: SceneArguments,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Keeping {
    /// The last one stays, so that --spp can be raised later
    Keep,
    /// Only a note that the frame is finished stays
    UntilDone,
    /// None are written
    Off,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Export {
    /// The meshes, as they are diced and displaced
    Meshes,
    /// The boxes of the BVH
    Boxes,
    /// The cache points
    CachePoints,
}

#[derive(Args)]
#[command(mut_arg("files", |files| files.help("A scene, as for `sheaf render`; or one .exr, or one .json of statistics")))]
pub struct ViewArguments {
    /// Only print the page's address
    #[arg(long)]
    pub no_open: bool,
    /// The port on this machine's loopback [default: any that is free]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
    /// The shot file that a mix of the lights is saved as [default: SCENE.mix.toml, in this folder]
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// Write the statistics of an .exr or a .json as one page, and serve nothing
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Samples a pixel, up to 16,384
    #[arg(long, value_name = "N", value_parser = count(limits::SAMPLES))]
    spp: Option<u32>,
    /// The size of the frame, in pixels
    #[arg(long, value_name = "WxH", value_parser = resolution)]
    res: Option<[u32; 2]>,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = count(limits::THREADS))]
    threads: Option<u32>,
    /// Turn off whatever is biased
    #[arg(long)]
    reference: bool,
    #[command(flatten)]
    pub scene: SceneArguments,
}

#[derive(Args)]
pub struct MergeArguments {
    /// All the files that `sheaf render --part` has written for one frame
    #[arg(value_name = "PART", required = true)]
    pub parts: Vec<PathBuf>,
    /// The image: .exr or .png
    #[arg(short, long, value_name = "FILE", value_parser = image_name())]
    pub output: PathBuf,
    /// Write statistics as JSON
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
    /// The folder from which the parts' command is to find the scene [default: the one that it ran in]
    #[arg(long, value_name = "FOLDER")]
    pub from: Option<PathBuf>,
    /// Worker threads [default: as for the first part]
    #[arg(long, value_name = "N", value_parser = count(limits::THREADS))]
    pub threads: Option<u32>,
    /// The most memory to use [default: as for the first part]
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<Size>,
}

#[derive(Args)]
#[command(mut_arg("part", |part| part.hide(true)))]
pub struct SubmitArguments {
    /// Split each frame among so many tasks
    #[arg(long, value_name = "N", value_parser = count(limits::PARTS), conflicts_with_all = ["checkpoints", "export"])]
    pub split: Option<u32>,
    /// The folder for scripts, logs and checkpoints. A job that is sent to its old folder resumes [default: a new one beside the image]
    #[arg(long, value_name = "FOLDER")]
    pub job: Option<PathBuf>,
    /// An argument for sbatch, such as --sbatch=--partition=farm; may be repeated
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true)]
    pub sbatch: Vec<String>,
    /// Only write the scripts and the template
    #[arg(long, conflicts_with = "sbatch")]
    pub no_slurm: bool,
    /// Where the farm's machines have Sheaf [default: where this one is]
    #[arg(long, value_name = "FILE")]
    pub program: Option<PathBuf>,
    #[command(flatten)]
    pub render: RenderArguments,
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
    #[arg(short, long, value_name = "FILE", required_unless_present = "in_place")]
    pub output: Option<PathBuf>,
    /// Replace FILE itself
    #[arg(long, conflicts_with = "output")]
    pub in_place: bool,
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
    /// The frames that are asked for, if any are.
    pub fn frames(&self) -> &[i32] {
        self.frames.as_ref().map_or(&[], |frames| &frames.0)
    }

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

impl ViewArguments {
    /// Those of its first frame and its first pass.
    pub fn options(&self) -> Options {
        let mut options =
            self.scene.passes.iter().take(1).fold(self.scene.options(), Options::pass);
        options = self
            .scene
            .frames()
            .iter()
            .take(1)
            .fold(options, |options, &frame| options.frame(frame.into()));
        options = self.spp.into_iter().fold(options, Options::spp);
        options = self.res.into_iter().fold(options, |options, [w, h]| options.resolution(w, h));
        options = self.threads.into_iter().fold(options, Options::threads);
        if self.reference { options.reference(true) } else { options }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Device {
    /// The processor's cores
    Cpu,
    /// The first NVIDIA GPU
    Cuda,
}

impl RenderArguments {
    /// Those of its own part, if it has one.
    pub fn own_options(&self) -> Options {
        self.part.into_iter().fold(self.options(), farm::part)
    }

    /// Those of the whole frame.
    pub fn options(&self) -> Options {
        let mut options = self.scene.options();
        options = self.spp.into_iter().fold(options, Options::spp);
        options = self.res.into_iter().fold(options, |options, [w, h]| options.resolution(w, h));
        options = self.seed.into_iter().fold(options, Options::seed);
        options = self.crop.into_iter().fold(options, Options::crop);
        options = self.threads.into_iter().fold(options, Options::threads);
        options = match self.device {
            None => options,
            Some(Device::Cpu) => options.device(sheaf_render::Device::Cpu),
            Some(Device::Cuda) => options.device(sheaf_render::Device::Cuda),
        };
        options = self.batch.into_iter().fold(options, Options::batch);
        options = if self.no_denoise { options.denoise(false) } else { options };
        options = options.temporal(self.scene.frames.as_ref().is_some_and(Frames::has_neighbours));
        if self.reference { options.reference(true) } else { options }
    }
}

fn part(text: &str) -> Result<[u32; 2], String> {
    match numbers(text, &['/']) {
        Some([part, parts]) if (1..=parts).contains(&part) && parts <= limits::PARTS => {
            Ok([part - 1, parts])
        }
        _ => Err(format!(
            "expected a part from 1 and the number of parts, up to {}, such as 2/8",
            limits::PARTS
        )),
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
