//! What is learned between iterations: cache points, where photons are needed, and where rays do best to go.
//!
//! Invariant: it is learned from pilot paths alone, which cover the whole frame and add nothing to the picture. So it
//! does not depend on the crop, or on which of the picture's samples have been taken.

mod caustics;

mod paths;
mod throws;

use std::time::Instant;

use glam::DVec3;
use sheaf_film::{Film, FixedPoint};
use sheaf_kernel::light::ARRIVED;
use sheaf_math::Vec3;
use sheaf_math::hash::combine;
use sheaf_scene::{Result, Scene, Settings};
use sheaf_shading::{CachePoints, Trial};
use sheaf_transport::{Integrator, Rules};

use self::caustics::Caustics;
pub use self::caustics::marked;
pub use self::paths::Gain;
use self::paths::Guiding;
use crate::crew::{Crew, Pass};
use crate::prepared::Prepared;
use crate::quotas::Quotas;
use crate::statistics::Lighting;

/// The side of the film that stands in for the picture's in other passes.
pub const SIDE: u32 = 32;
/// The least and the most paths of the first pilot, which otherwise has one for each pixel.
const PILOT: [u64; 2] = [1 << 12, 1 << 17];
/// The paths that it takes to tell whether a scene is [open](OPEN).
const GLIMPSE: u64 = 1 << 11;
/// Later pilots double the paths so far, as long as the picture has this many times as many.
const THRIFT: u64 = 32;
/// The least and the most light samples after which learning stops. Between those, it is the pixels.
const TRIALS: [u64; 2] = [1 << 19, 3 << 19];
/// If all lights are at infinity, and more than this share of their samples arrives, nothing is worth learning.
const OPEN: f64 = 0.35;
/// The least distance between cache points, as a share of the frame's side.
const SPACING: f32 = 1.0 / 128.0;

pub struct Learning {
    resolution: [u32; 2],
    seed: u32,
    /// The part of a split frame that its photons are for, and how many there are.
    part: [u32; 2],
    /// The iterations that it has prepared.
    prepared: usize,
    /// Whether cache points are built, unless the first pilot has yet to say.
    caches: Option<bool>,
    /// The scene may not fit in memory, so that each pass over it is dear.
    is_large: bool,
    cache: CachePoints,
    caustics: Option<Caustics>,
    guiding: Guiding,
    report: Lighting,
}

impl Learning {
    /// About the most memory that it takes for a scene with so many `emitters`.
    pub fn bytes(scene: &Scene, emitters: u64) -> u64 {
        let pixels = pixels(scene.settings.resolution);
        let throws =
            scene.materials.iter().any(|material| material.throws_photons(&scene.settings));
        u64::from(emitters > 2 || scene.lights.len() > 2) * 40 * pixels.clamp(TRIALS[0], TRIALS[1])
            + u64::from(throws) * caustics::bytes(pixels)
    }

    /// The same for what it takes only for a while.
    pub fn passing_bytes(settings: &Settings) -> u64 {
        let is_tried =
            paths::is_worth_trying(pixels(settings.resolution) * u64::from(settings.spp));
        u64::from(settings.debug.lighting.path_guiding.unwrap_or(is_tried)) * paths::BYTES
    }

    pub fn new(settings: &Settings, prepared: &Prepared, is_large: bool) -> Self {
        let (lights, asked) = (&prepared.lights, settings.debug.lighting);
        let caches = match asked.cache_points {
            _ if settings.inspection.is_unlit() => Some(false),
            _ if !(lights.has_choice() && asked.light_tree) => Some(false),
            None if lights.are_all_far() => None,
            asked => Some(asked.unwrap_or(true)),
        };
        let caustics = prepared
            .target
            .filter(|_| !settings.inspection.is_unlit())
            .map(|target| Caustics::new(target, pixels(settings.resolution), asked.photon_guiding));
        // A pass over a scene that may not fit is too dear for a trial, and someone who is watching would wait for it.
        let is_hasty = is_large || settings.is_interactive;
        let guides = if settings.inspection.is_unlit() {
            Some(false)
        } else {
            asked.path_guiding.or(is_hasty.then_some(false))
        };
        Self {
            resolution: settings.resolution,
            seed: prepared.integrator().rules.seed,
            part: settings.independent_part().unwrap_or([0, 1]),
            prepared: 0,
            caches,
            is_large,
            cache: CachePoints::default(),
            caustics,
            guiding: Guiding::new(guides),
            report: Lighting::default(),
        }
    }

    /// The integrator, with all that has been learned.
    pub fn integrator<'a>(&'a self, prepared: &'a Prepared) -> Integrator<'a> {
        let mut integrator = prepared.integrator();
        integrator.lights.choice.cache = self.cache.view();
        integrator.rules.is_local &= integrator.lights.choice.is_local();
        if let Some(caustics) = &self.caustics {
            integrator.photons = caustics.view();
        }
        integrator.guide = self.guiding.view();
        integrator
    }

    /// Prepares those iterations that it has not, given the samples a pixel that the picture has after each. What it learns follows
    /// from these `totals` alone, so they are all that a checkpoint has to keep of it.
    pub fn catch_up(&mut self, crew: &Crew, prepared: &mut Prepared, totals: &[u32]) -> Result<()> {
        while let Some(&total) = totals.get(self.prepared) {
            self.prepare(crew, prepared, total)?;
            self.prepared += 1;
        }
        Ok(())
    }

    /// The places of the cache points, from the anchor.
    pub fn cache_points(&self) -> impl Iterator<Item = Vec3> {
        self.cache.view().points.iter().map(|point| point.centre)
    }

    /// The memory that it holds now.
    pub fn held(&self) -> u64 {
        self.cache.bytes()
            + self.guiding.held()
            + self
                .caustics
                .as_ref()
                .map_or(0, |caustics| size_of_val(caustics.view().landed) as u64)
    }

    /// Runs the pilots that are due before an iteration, after which the picture will have `total` samples a pixel.
    fn prepare(&mut self, crew: &Crew, prepared: &mut Prepared, total: u32) -> Result<()> {
        let (started, pixels) = (Instant::now(), pixels(self.resolution));
        let first = pixels.clamp(PILOT[0], PILOT[1]) >> if self.is_large { 2 } else { 0 };
        if self.prepared == 0 && (self.caches != Some(false) || self.caustics.is_some()) {
            // A few paths say whether more are needed. They pass through hair, whose shadows follow from luck more than from place.
            let is_glimpse = self.caches.is_none() && (self.is_large || self.caustics.is_none());
            let mut trials =
                self.pilot(crew, prepared, if is_glimpse { GLIMPSE } else { first }, is_glimpse)?;
            let arrived = trials.iter().filter(|trial| trial.tally & ARRIVED != 0).count();

            let is_open =
                self.caches.is_none() && arrived as f64 >= OPEN * (trials.len() - arrived) as f64;
            if is_open {
                self.guiding.give_up();
            }
            if !*self.caches.get_or_insert(!is_open) {
                prepared.lights.join_parts(is_open);
                prepared.lights.link(&prepared.art);
            }
            if let Some(caustics) = &mut self.caustics {
                self.report.photons += caustics.learn(crew, prepared, &trials)?;
            }
            if self.caches == Some(true) {
                if is_glimpse {
                    trials = self.pilot(crew, prepared, first - GLIMPSE.min(first / 2), false)?;
                }
                self.cache.seed(prepared.seeds.iter().copied(), spacing(prepared, pixels));
                self.learn(crew, prepared, trials);
            }
        } else if self.prepared == 0 {
            prepared.lights.join_parts(false);
            prepared.lights.link(&prepared.art);
        }
        let due = if self.is_large {
            2 * first
        } else {
            (pixels * u64::from(total) / THRIFT).max(2 * first)
        };
        while self.caches == Some(true)
            && self.cache.trials() > 0
            && 2 * self.report.pilot_paths <= due
        {
            let (known, most) = (self.cache.trials() as u64, pixels.clamp(TRIALS[0], TRIALS[1]));
            let room = self.report.pilot_paths * most.saturating_sub(known) / known;
            if room < self.report.pilot_paths / 2 {
                self.cache.settle();
                break;
            }
            // A few rounds, each on what the last has found, and then few and long ones.
            let growth = if self.is_large { due } else { 3 * self.report.pilot_paths };
            let paths = (due - self.report.pilot_paths).min(growth).min(room);
            let trials = self.pilot(crew, prepared, paths, false)?;
            self.learn(crew, prepared, trials);
        }
        let mut guiding = std::mem::take(&mut self.guiding);
        let integrator = self.integrator(prepared);
        let outcome = guiding.prepare(crew, (prepared, integrator), self.resolution, total);
        self.guiding = guiding;
        self.report.learning_seconds += started.elapsed().as_secs_f64();
        outcome
    }

    /// The light samples of about so many pilot `paths`.
    fn pilot(
        &mut self,
        crew: &Crew,
        prepared: &Prepared,
        paths: u64,
        is_bald: bool,
    ) -> Result<Vec<Trial>> {
        let (mut integrator, samples) = (
            self.integrator(prepared),
            (paths.div_ceil(u64::from(SIDE * SIDE)) as u32).next_multiple_of(2),
        );
        let seed = combine(self.seed ^ 0x7069_6c6f, self.report.pilot_paths as u32);
        integrator.rules = Rules { is_local: true, ..piloting(integrator.rules, seed) };
        integrator.guide = Default::default();
        crew.run(
            (prepared, integrator),
            (&stand_in()?, &Quotas::Even(0..samples)),
            Pass::Pilot { size: self.resolution, is_bald },
        )?;
        self.report.pilot_paths += u64::from(samples * SIDE * SIDE);
        Ok(crew.collect(|worker| &mut worker.trials))
    }

    fn learn(&mut self, crew: &Crew, prepared: &Prepared, trials: Vec<Trial>) {
        let _claim = prepared.world.store().make_room(40 * trials.len() as u64);
        crew.pool.install(|| {
            self.cache.learn(
                (&prepared.lights, crew.plan.isa),
                trials,
                spacing(prepared, pixels(self.resolution)),
            )
        });
        self.report.cache_points = self.cache.view().points.len() as u64;
        self.report.cache_bytes = self.report.cache_bytes.max(self.cache.bytes());
    }

    /// Throws fresh photons, if there are any, for the samples from `first` on. Returns how many samples they serve.
    pub fn throw(&mut self, crew: &Crew, prepared: &Prepared, first: u32) -> Result<u32> {
        let Some(caustics) = &mut self.caustics else { return Ok(u32::MAX) };
        let served = if self.is_large { 4 * caustics::ROUND } else { caustics::ROUND };
        self.report.photons +=
            caustics.refresh(crew, prepared, first / served * self.part[1] + self.part[0])?;
        Ok(served)
    }

    pub fn report(&self) -> Lighting {
        let (guiding_paths, guiding_gain) = (self.guiding.paths, self.guiding.gain);
        Lighting {
            guiding_paths,
            guiding_gain,
            districts: self.guiding.view().districts.len() as u64,
            ..self.report
        }
    }
}

/// The `rules` of pilots that have this `seed`.
fn piloting(rules: Rules, seed: u32) -> Rules {
    let classes = sheaf_transport::class::ALL;
    Rules { seed, learns: true, gathers: false, features: false, connections: 0, classes, ..rules }
}

fn pixels([width, height]: [u32; 2]) -> u64 {
    u64::from(width) * u64::from(height)
}

/// A film that nobody looks at.
fn stand_in() -> Result<Film> {
    Film::new([SIDE; 2], [0, 0, SIDE, SIDE], FixedPoint::for_level(1.0), 1.0)
}

/// The least distance between cache points at a place.
fn spacing(prepared: &Prepared, pixels: u64) -> impl Fn(Vec3) -> f32 {
    let (camera, width) =
        (prepared.integrator().camera, ((pixels as f32).sqrt() * SPACING).max(2.0));
    move |place| camera.footprint(place) * width
}

/// The places of the first cache points: the middles of some of the objects' `boxes`.
pub fn seeds(boxes: impl Iterator<Item = [DVec3; 2]>, count: usize, anchor: DVec3) -> Vec<Vec3> {
    boxes
        .step_by(count / 64 + 1)
        .map(|[low, high]| (low.midpoint(high) - anchor).as_vec3().to_array().into())
        .collect()
}
