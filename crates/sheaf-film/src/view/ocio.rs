//! The views of OpenColorIO configs. Nothing else uses the `ocio` crate.
//!
//! Invariant: a bad config is an error that names it, and what the crate would print becomes a
//! diagnostic.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use glam::Vec3;
use ocio::config::logging::LogGuard;
use ocio::{Config, CpuProcessor, LoggingLevel, Processor, ViewType};
use sheaf_scene::{Diagnostics, Error, Result, WorkingSpace, suggestion};

/// Named in full, so that a later crate cannot change the picture.
const ACES_CONFIG: &str = "ocio://cg-config-v4.0.0_aces-v2.0_ocio-v2.5";
const ACES_VIEW: [&str; 2] = ["sRGB - Display", "ACES 2.0 - SDR 100 nits (Rec.709)"];
/// The role from which a config's views are applied.
const SCENE_LINEAR: &str = "scene_linear";

type Fault = Box<dyn std::error::Error>;

/// One view of one display.
pub struct Display {
    /// From the working space to the config's, if that is known; then the view.
    steps: Vec<CpuProcessor>,
    pub files: Vec<PathBuf>,
    pub is_srgb: bool,
}

impl Display {
    pub fn aces(space: WorkingSpace, diagnostics: &Diagnostics) -> Result<Self> {
        Self::new(Path::new(ACES_CONFIG), ACES_VIEW.map(Some), space, diagnostics)
    }

    /// `names` are those of the display and the view.
    pub fn new(
        config: &Path,
        names: [Option<&str>; 2],
        space: WorkingSpace,
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let warn = |message: &str| diagnostics.warn(config.display(), message);
        let log = LogGuard::with_level(LoggingLevel::Warning);
        let outcome = catch_unwind(AssertUnwindSafe(|| Self::read(config, names, space, &warn)));
        log.output().lines().for_each(warn);
        let outcome = outcome.unwrap_or_else(|_| Err("the config cannot be read".into()));
        outcome.map_err(|cause| Error::at(config.display(), cause))
    }

    fn read(
        path: &Path,
        [display, view]: [Option<&str>; 2],
        space: WorkingSpace,
        warn: &dyn Fn(&str),
    ) -> Result<Self, Fault> {
        let config = open(path)?;
        let displays = (0..config.num_displays_all()).map(|at| config.display_all(at)).collect();
        let display = choose("display", display, config.default_display(), displays)?;
        let views = [ViewType::DisplayDefined, ViewType::Shared].map(|kind| {
            let count = config.num_views_by_type(kind, &display);
            (0..count).map(|at| config.view_by_type(kind, &display, at)).collect::<Vec<_>>()
        });
        let view = choose("view", view, config.default_view(&display), views.concat())?;
        if !config.has_role(SCENE_LINEAR) {
            return Err(format!("it has no role `{SCENE_LINEAR}`, from which views start").into());
        }
        let shown = config.get_display_view_processor(SCENE_LINEAR, &display, &view)?;
        let entry = Config::get_processor_from_builtin_color_space(
            space.interop_id(),
            &config,
            SCENE_LINEAR,
        );
        if entry.is_err() {
            warn("`scene_linear` is taken to be the working space: `aces_interchange` would tell");
        }
        let steps: Vec<_> = entry.into_iter().chain([shown]).collect();
        let tables = steps.iter().flat_map(|step| step.processor_metadata().files());
        let locate = |name: &String| config.current_context().resolve_file_location(name).ok();
        Ok(Self {
            files: tables.filter_map(locate).map(PathBuf::from).collect(),
            steps: steps.iter().map(Processor::default_cpu_processor).collect(),
            is_srgb: display.to_lowercase().contains("srgb"),
        })
    }

    /// What the display is sent for `colours`.
    pub fn apply(&self, colours: impl Iterator<Item = Vec3>) -> Vec<[f32; 3]> {
        let mut colours: Vec<_> = colours.map(|colour| colour.to_array()).collect();
        self.steps.iter().for_each(|step| step.apply_rgb_slice(colours.as_flattened_mut()));
        colours
    }
}

impl fmt::Debug for Display {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Display").field("files", &self.files).finish_non_exhaustive()
    }
}

fn open(path: &Path) -> Result<Config, Fault> {
    let name = |path: &Path| path.to_str().map(str::to_owned).ok_or("its path is not Unicode");
    // The crate takes a byte-order mark for part of the first key.
    let text = fs::read_to_string(path).unwrap_or_default();
    let Some(text) = text.strip_prefix('\u{feff}') else {
        return Ok(Config::create_from_file(&name(path)?)?);
    };
    let mut config = Config::create_from_str(text)?;
    config.set_working_dir(&name(&std::path::absolute(path)?.with_file_name(""))?);
    Ok(config)
}

/// The one of `names` that is `wanted`, in any letter case, as OpenColorIO compares them.
fn choose(
    what: &str,
    wanted: Option<&str>,
    default: String,
    names: Vec<&str>,
) -> Result<String, Fault> {
    let wanted = wanted.unwrap_or(&default);
    match names.iter().find(|name| name.eq_ignore_ascii_case(wanted)) {
        Some(&name) => Ok(name.to_owned()),
        None if names.is_empty() => Err(format!("it has no {what}s").into()),
        None => {
            let (all, nearest) = (names.join("\", \""), suggestion(wanted, names));
            Err(format!("\"{wanted}\" is not one of the {what}s \"{all}\"{nearest}").into())
        }
    }
}
