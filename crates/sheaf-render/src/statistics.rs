//! The statistics file.
//!
//! Invariant: within one [`VERSION`], a key outside `engine` keeps its meaning; keys may be added.

use std::time::Instant;

use cpu_time::ProcessTime;
use serde::Serialize;

use crate::Render;

const VERSION: u32 = 1;

/// A reading of both clocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    cpu: ProcessTime,
    wall: Instant,
}

impl Moment {
    pub(crate) fn now() -> Self {
        Self { cpu: ProcessTime::now(), wall: Instant::now() }
    }
}

#[derive(Serialize)]
struct Report<'a> {
    version: u32,
    sheaf: &'static str,
    resolution: [u32; 2],
    region: [u32; 4],
    seed: u32,
    frame: Option<f64>,
    reference: bool,
    spp: u32,
    spp_done: u32,
    digest: String,
    mean_spp: f64,
    denoised: bool,
    estimated_mse: Option<f64>,
    mean_relative_variance: Option<f64>,
    clamped_share: f64,
    cpu_seconds: Phases,
    wall_seconds: Phases,
    diagnostics: Vec<Note<'a>>,
    engine: sheaf_engine::Statistics,
}

#[derive(Serialize)]
struct Phases {
    load: f64,
    render: f64,
}

#[derive(Serialize)]
struct Note<'a> {
    place: &'a str,
    message: &'a str,
    count: usize,
}

pub(crate) fn json(render: &Render) -> String {
    let Render { engine, settings, started, built, .. } = render;
    let diagnostics = render.diagnostics();
    let notes = diagnostics.iter().map(|diagnostic| &diagnostic.0);
    let (film, work) = (engine.film(), engine.statistics());
    let report = Report {
        version: VERSION,
        sheaf: env!("CARGO_PKG_VERSION"),
        resolution: settings.resolution,
        region: settings.region(),
        seed: settings.seed,
        frame: settings.frame,
        reference: settings.reference,
        spp: render.spp(),
        spp_done: render.spp_done(),
        digest: engine.pool().install(|| film.digest()),
        mean_relative_variance: work.iterations.last().and_then(|last| last.relative_variance),
        estimated_mse: work.iterations.last().and_then(|last| last.variance),
        mean_spp: work.counts.camera_samples as f64
            / render.size().map(f64::from).iter().product::<f64>(),
        denoised: render.denoises(),
        clamped_share: work.lighting.clamped_share,
        diagnostics: notes
            .map(|note| Note { place: &note.place, message: &note.message, count: note.count })
            .collect(),
        engine: work,
        // The clocks are read last, so that they count the work above.
        cpu_seconds: Phases {
            load: built.cpu.duration_since(started.cpu).as_secs_f64(),
            render: built.cpu.elapsed().as_secs_f64(),
        },
        wall_seconds: Phases {
            load: built.wall.duration_since(started.wall).as_secs_f64(),
            render: built.wall.elapsed().as_secs_f64(),
        },
    };
    serde_json::to_string_pretty(&report).expect("the report is plain data with string keys")
}
