//! Traversal alone, on one thread: `cargo bench -p sheaf-geometry -- COMMAND`.

mod embree;
mod instances;

use std::error::Error;

use clap::Parser;
use cpu_time::ThreadTime;
use glam::DVec3;
use sheaf_geometry::{Counters, Library, Placing, Tracer, Workshop, World};
use sheaf_kernel::ray::{Hit, Ray};
use sheaf_math::{Isa, Real, Task};
use sheaf_scene::{Diagnostics, Scene};
use sheaf_store::Store;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each figure is the fastest of this many runs.
const REPEATS: usize = 3;

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Cargo passes this
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Trace the rays that an Embree program saved, and compare distances
    Rays(embree::Arguments),
    /// Trace a thousand overlapping instance sets, and the same geometry merged (the default)
    Instances,
}

fn main() -> Result<()> {
    match Arguments::parse().command.unwrap_or(Command::Instances) {
        Command::Rays(arguments) => embree::run(&arguments),
        Command::Instances => instances::run(),
    }
}

/// The scene's world, in its own coordinates, and all in memory.
fn build(scene: &Scene) -> Result<World> {
    let diagnostics = Diagnostics::default();
    let eye = scene.camera.as_ref().map_or(DVec3::ZERO, |camera| camera.transform.translation);
    let placing = Placing { anchor: DVec3::ZERO, eye, room: 1 << 40, samples: u64::MAX };
    let mut settings = scene.settings.clone();
    settings.cache.size = Some(0);
    let store = &Store::new(&settings, &diagnostics)?;
    let library = Library::build(
        scene,
        Workshop { store, dressings: &[], camera: scene.camera.as_ref() },
        &diagnostics,
    )?;
    let mut world = World::build(library, scene, &placing, &diagnostics)?;
    world.expand_each(&Vec::from_iter(0..world.parts()[0] as u32))?;
    world.tighten(placing.samples)?;
    Ok(world)
}

/// The columns that a [`Timing`] fills in a Markdown table.
const COLUMNS: &str = "Million rays a second | Nodes, leaves and entries a ray";

struct Timing {
    million_rays_a_second: f64,
    counters: Counters,
    hits: Vec<Hit>,
}

impl std::fmt::Display for Timing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Counters { nodes, leaves, entries, .. } = self.counters;
        let [nodes, leaves, entries] =
            [nodes, leaves, entries].map(|n| n as f64 / self.hits.len() as f64);
        let speed = self.million_rays_a_second;
        write!(f, "{speed:.2} | {nodes:.1}, {leaves:.1}, {entries:.1}")
    }
}

/// Traces the rays in their given order, a stream at a time.
fn time(isa: Isa, world: &World, rays: &[Ray]) -> Timing {
    let (mut hits, mut best, mut counters) =
        (vec![Hit::MISS; rays.len()], 0f64, Counters::default());
    for _ in 0..REPEATS {
        let start = ThreadTime::now();
        counters = isa.run(Trace { world, rays, hits: &mut hits });
        best = best.max(rays.len() as f64 / start.elapsed().as_secs_f64() / 1e6);
    }
    Timing { million_rays_a_second: best, counters, hits }
}

struct Trace<'a> {
    world: &'a World,
    rays: &'a [Ray],
    hits: &'a mut [Hit],
}

impl Task for Trace<'_> {
    type Output = Counters;

    #[inline(always)]
    fn run<F: Real>(self) -> Counters {
        let mut tracer = Tracer::default();
        for (rays, hits) in self.rays.chunks(1024).zip(self.hits.chunks_mut(1024)) {
            tracer.trace::<F, _>(self.world, rays, false, hits);
        }
        tracer.counters
    }
}
