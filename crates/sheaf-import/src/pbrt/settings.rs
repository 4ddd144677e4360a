//! What comes before `WorldBegin`: the film, filter, sampler and integrator.
//!
//! Invariant: a file with a header replaces every setting that pbrt has, with pbrt's default where
//! it is silent. A file without one never disturbs what an earlier file chose.

use std::sync::Arc;

use sheaf_scene::{Camera, Error, Filter, FilterKind, Result, Scene, Settings, VolumeDepth};

use super::camera;
use super::files::Files;
use super::lexer::{Fault, Token};
use super::motion::{Animated, Shutter};
use super::parameters::{Kind, Parameters, Place};
use crate::spectrum::ColourSpace;

/// The last statement of each kind.
pub(super) struct Header {
    pub is_present: bool,
    /// The name of the medium that the camera is in.
    pub camera_medium: Option<Arc<str>>,
    pub camera: Parameters,
    pub camera_to_world: Animated,
    pub film: Parameters,
    pub filter: Parameters,
    pub sampler: Parameters,
    pub integrator: Parameters,
    /// Multiplies every `edgelength`.
    pub edge_scale: f32,
    seed: Option<u32>,
}

impl Header {
    /// pbrt's defaults, for the file that starts at `place`.
    pub fn new(place: Place) -> Self {
        let default = |class| Parameters::empty(class, place.clone());
        Self {
            is_present: false,
            camera_medium: None,
            camera: default("perspective"),
            camera_to_world: Animated::default(),
            film: default("rgb"),
            filter: default("gaussian"),
            sampler: default("zsobol"),
            integrator: default("volpath"),
            edge_scale: 1.0,
            seed: None,
        }
    }

    /// Takes an `Option` statement.
    pub fn option(
        &mut self,
        name: &str,
        value: Token,
        place: &Place,
        files: &Files,
    ) -> Result<(), Fault> {
        // The parser wants a bare name, but the format's manual writes a type before it.
        let name = name.rsplit(' ').next().unwrap_or(name);
        match &*name.replace(['-', '_'], "").to_ascii_lowercase() {
            "seed" => self.seed = Some(value.integer()?.cast_unsigned()),
            "displacementedgescale" => match value.finite()? as f32 {
                scale if scale > 0.0 => self.edge_scale = scale,
                _ => return Err(value.fault("expected more than 0")),
            },
            "disablewavelengthjitter"
            | "msereferenceimage"
            | "msereferenceout"
            | "pixelstats"
            | "rendercoordsys"
            | "wavefront" => {}
            "disablepixeljitter" | "disabletexturefiltering" | "forcediffuse"
                if value.text == "false" => {}
            _ => files.warn(place, format_args!("the option \"{name}\" is ignored")),
        }
        Ok(())
    }

    /// Sets the scene's camera and settings.
    pub fn apply(self, shutter: Shutter, files: &mut Files, scene: &mut Scene) -> Result<()> {
        let settings = &mut scene.settings;
        if !self.is_present && *settings != Settings::default() {
            return Ok(());
        }
        self.read_film(shutter, files, settings)?;
        settings.filter = self.read_filter()?;
        self.read_sampler(settings)?;
        self.read_integrator(files, settings)?;
        settings.validate().map_err(|cause| Error::at(&self.film.place.file, cause))?;
        let diagonal = self.film.double("diagonal", 35.0)?;
        if self.is_present {
            let film = camera::Film { diagonal, resolution: settings.resolution };
            let (transform, motion) =
                shutter.follow(self.camera_to_world, &self.camera.place, files)?;
            scene.camera =
                Some(Camera { motion, ..camera::read(&self.camera, transform, film, files)? });
        }
        self.film.report_unused("film", files.diagnostics());
        self.filter.report_unused("filter", files.diagnostics());
        self.sampler.report_unused("sampler", files.diagnostics());
        self.integrator.report_unused("integrator", files.diagnostics());
        Ok(())
    }

    fn read_film(&self, shutter: Shutter, files: &Files, settings: &mut Settings) -> Result<()> {
        let film = &self.film;
        match &*film.class {
            "rgb" => {}
            "gbuffer" | "spectral" => {
                film.accept(&["coordinatesystem", "nbuckets", "lambdamin", "lambdamax"]);
                let message = format_args!("only the RGB of the {} film is written", film.class);
                files.warn(&film.place, message);
            }
            _ => return Err(film.unknown("film")),
        }
        film.accept(&["savefp16"]);
        settings.resolution = [film.count("xresolution", 1280)?, film.count("yresolution", 720)?];
        settings.crop = self.read_crop(settings.resolution, files)?;
        settings.output = film.string("filename")?.map(|name| name.replace('\\', "/").into());
        settings.clamp = film.array("maxcomponentvalue", Kind::Float)?.map(|[most]| most as f32);

        settings.gain = shutter.length() as f32 * film.float("iso", 100.0)? / 100.0;
        if let Some(sensor) = film.string("sensor")?.filter(|&sensor| sensor != "cie1931") {
            files.warn(&film.place, format_args!("the sensor {sensor} is replaced by cie1931"));
        }
        if film.space != ColourSpace::Rec709 {
            files.warn(&film.place, "the picture is in Rec. 709, not in the film's colour space");
        }
        if film.float("whitebalance", 0.0)? != 0.0 {
            files.warn(&film.place, "white balance is left out");
        }
        Ok(())
    }

    /// `FilmBaseParameters` in film.cpp.
    fn read_crop(&self, resolution: [u32; 2], files: &Files) -> Result<Option<[u32; 4]>> {
        let film = &self.film;
        let [width, height] = resolution;
        let sides = [width, width, height, height];
        let [x0, x1, y0, y1] = if let Some(window) = film.array::<4>("cropwindow", Kind::Float)? {
            // In single precision, so that it rounds up to the pixel that pbrt does.
            let edge = |i: usize| (sides[i] as f32 * (window[i] as f32).clamp(0.0, 1.0)).ceil();
            std::array::from_fn(|i| edge(i) as u32)
        } else if let Some(bounds) = film.array::<4>("pixelbounds", Kind::Integer)? {
            let inside: [u32; 4] = std::array::from_fn(|i| (bounds[i] as u32).min(sides[i]));
            if inside.map(f64::from) != bounds {
                files.warn(&film.place, "the pixel bounds are cut to the frame");
            }
            inside
        } else {
            return Ok(None);
        };
        if x0 == x1 || y0 == y1 {
            return Err(film.error("the crop holds no pixels"));
        }
        let crop = [x0.min(x1), y0.min(y1), x0.max(x1), y0.max(y1)];
        Ok((crop != [0, 0, width, height]).then_some(crop))
    }

    fn read_filter(&self) -> Result<Filter> {
        let list = &self.filter;
        let width = |name: &str, default| match list.float(name, default)? {
            width if width > 0.0 => Ok(width),
            _ => Err(list.error(format_args!("\"float {name}\" must be positive"))),
        };
        let (kind, radius) = match &*list.class {
            "box" => (FilterKind::Box, 0.5),
            "triangle" => (FilterKind::Triangle, 2.0),
            "gaussian" => (FilterKind::Gaussian { sigma: width("sigma", 0.5)? }, 1.5),
            "mitchell" => {
                let (b, c) = (list.float("B", 1.0 / 3.0)?, list.float("C", 1.0 / 3.0)?);
                (FilterKind::Mitchell { b, c }, 2.0)
            }
            "sinc" => (FilterKind::Lanczos { tau: width("tau", 3.0)? }, 4.0),
            _ => return Err(list.unknown("filter")),
        };
        Ok(Filter { kind, radius: [width("xradius", radius)?, width("yradius", radius)?] })
    }

    fn read_sampler(&self, settings: &mut Settings) -> Result<()> {
        let list = &self.sampler;
        list.accept(&["randomization", "jitter"]);
        settings.spp = match &*list.class {
            "stratified" => list.count("xsamples", 4)?.saturating_mul(list.count("ysamples", 4)?),
            "independent" => list.count("pixelsamples", 4)?,
            _ => list.count("pixelsamples", 16)?,
        };
        let seed = list.array("seed", Kind::Integer)?.map(|[seed]| (seed as i32).cast_unsigned());
        settings.seed = seed.or(self.seed).unwrap_or(settings.seed);
        Ok(())
    }

    fn read_integrator(&self, files: &Files, settings: &mut Settings) -> Result<()> {
        let list = &self.integrator;
        settings.max_depth = list.count("maxdepth", 5)?;
        if self.is_present {
            settings.volume_depth = VolumeDepth::Shared;
        }
        match &*list.class {
            // These converge to one picture, whatever their tuning.
            "path" | "volpath" | "simplepath" | "simplevolpath" | "randomwalk" | "lightpath"
            | "bdpt" | "mlt" | "sppm" => {}
            "ambientocclusion" | "function" => {
                let class = &list.class;
                files.warn(
                    &list.place,
                    format_args!("path tracing replaces the {class} integrator"),
                );
            }
            _ => return Err(list.unknown("integrator")),
        }
        list.accept(&["lightsampler", "samplelights", "samplebsdf", "cossample", "maxdistance"]);
        list.accept(&["bootstrapsamples", "chains", "mutationsperpixel", "largestepprobability"]);
        list.accept(&["sigma", "photonsperiteration", "radius", "seed"]);
        if list.flag("regularize", false)? {
            files.warn(&list.place, "paths are not regularized");
        }
        Ok(())
    }
}
