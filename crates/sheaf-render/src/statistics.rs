//! The statistics file.
//!
//! Invariant: within one [`VERSION`], a key outside `engine` keeps its meaning; keys may be added.

use std::time::Instant;

use cpu_time::ProcessTime;
use serde::Serialize;
use sheaf_engine::{Fault, Memory, Stages, Tables};

use crate::Render;

const VERSION: u32 = 1;
/// The rows of each table, by each of its measures; and those, the iterations and the warnings in an image's header.
const ROWS: usize = 100_000;
const BRIEF: usize = 16;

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
    faults: Vec<NamedFault<'a>>,
    stages: Stages,
    rays: Rays,
    batch_fill: Option<f64>,
    simd_use: Option<f64>,
    memory: Memory,
    #[serde(flatten)]
    tables: Tables<'a>,
    engine: sheaf_engine::Statistics,
}

#[derive(Serialize)]
struct NamedFault<'a> {
    object: &'a str,
    #[serde(flatten)]
    fault: &'a Fault,
}

#[derive(Serialize)]
struct Rays {
    camera: u64,
    scattered: u64,
    shadow: u64,
    errand: u64,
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

/// All of it.
pub(crate) fn json(render: &Render) -> String {
    report(render, ROWS, |report| serde_json::to_string_pretty(report))
}

/// What goes in an image's header.
pub(crate) fn brief(render: &Render) -> String {
    report(render, BRIEF, |report| serde_json::to_string(report))
}

fn report(
    render: &Render,
    rows: usize,
    print: impl FnOnce(&Report) -> serde_json::Result<String>,
) -> String {
    let Render { engine, settings, started, built, .. } = render;
    let (diagnostics, faults, mut stages) =
        (render.diagnostics(), engine.faults(), engine.stages());
    let memory =
        render.plate.iter().fold(engine.memory(), |memory, plate| memory.with(plate.memory()));
    render.plate.iter().for_each(|plate| stages.add(&plate.stages(), 1.0));
    let notes = diagnostics.iter().take(rows).map(|diagnostic| &diagnostic.0);
    let (film, mut work) = (engine.film(), engine.statistics());
    work.iterations.drain(..work.iterations.len().saturating_sub(rows));
    let (counts, share) =
        (work.counts, |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64));
    let report = Report {
        version: VERSION,
        sheaf: crate::checkpoint::RELEASE,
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
        mean_spp: crate::farm::samples_taken(render) as f64
            / render.size().map(f64::from).iter().product::<f64>(),
        denoised: render.denoises(),
        clamped_share: work.lighting.clamped_share,
        diagnostics: notes
            .map(|note| Note { place: &note.place, message: &note.message, count: note.count })
            .collect(),
        faults: faults
            .objects
            .iter()
            .take(rows)
            .map(|(object, fault)| NamedFault { object, fault })
            .collect(),
        stages,
        rays: Rays {
            camera: counts.camera_samples,
            scattered: counts.path_rays.saturating_sub(counts.camera_samples),
            shadow: counts.shadow_rays,
            errand: counts.errand_rays,
        },
        batch_fill: share(counts.step_paths, counts.step_room),
        simd_use: share(
            counts.shaded_hits + counts.tracking_steps,
            counts.shading_lanes + counts.tracking_lanes,
        ),
        memory,
        tables: engine.tables(rows),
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
    print(&report).expect("the report is plain data with string keys")
}
