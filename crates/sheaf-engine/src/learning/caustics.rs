//! Throws photons: a few to learn where they are needed, and fresh ones for each round of the picture's samples.
//!
//! Invariant: the photons are put in order before anything reads them.

use glam::DVec3;
use rayon::prelude::*;
use sheaf_geometry::Library;
use sheaf_math::hash::combine;
use sheaf_math::transcendental::pow;
use sheaf_scene::{Content, Corners, Object, Result, Scene};
use sheaf_shading::{Trial, kd};
use sheaf_transport::{BUCKET, Integrator, Photon, Photons, Rules, Target, Turn};

use super::throws::{Sights, Throw, grow};
use super::{SIDE, stand_in};
use crate::crew::{Crew, Pass};
use crate::prepared::Prepared;
use crate::quotas::Quotas;

/// The samples a pixel that one set of photons serves.
pub const ROUND: u32 = 4;
/// The least and the most photons of a round, which otherwise has one for each of its samples.
const THROWN: [u64; 2] = [1 << 14, 1 << 20];
/// The rounds in which the guide is learned, each closing in on what the last has found; and the photons of each.
pub const LESSONS: (u32, u32) = (6, 1 << 14);
/// The area over which a photon is taken to be seen then, over that which it lights.
const BLUR: f64 = 8.0;
/// What one that lands without a bounce is worth then. It carries nothing, but its neighbours may: without it, a strip of water
/// beside the land would never be found.
const UNBOUNCED: f64 = 0.25;
/// The photons that a first round's sample would gather, were they spread evenly over the frame.
const GATHERED: f32 = 10.0;
/// The power of the number of rounds by which the radius shrinks (Knaus and Zwicker 2011, with alpha 2/3).
const SHRINKING: f32 = -1.0 / 6.0;

/// The box around the objects that have a surface which is marked for photons.
pub fn marked(scene: &Scene, library: &Library) -> Option<[DVec3; 2]> {
    let has_marks = |groups: &[bool], object: &Object| match object.content {
        Content::Surface { material, .. } => scene[material].throws_photons(&scene.settings),
        Content::Group(group) => groups[group.0 as usize],
        Content::Volume { .. } => false,
    };
    scene.materials.iter().find(|material| material.throws_photons(&scene.settings))?;
    // A group comes after those that it holds.
    let mut groups = Vec::new();
    scene.groups.iter().for_each(|group| {
        groups.push(group.objects.iter().any(|object| has_marks(&groups, object)))
    });
    scene
        .objects
        .iter()
        .filter(|object| has_marks(&groups, object))
        .filter_map(|object| library.hull(scene, object))
        .reduce(Corners::union)
}

fn thrown(pixels: u64) -> u32 {
    ((pixels * u64::from(ROUND)).clamp(THROWN[0], THROWN[1]) as u32)
        .next_multiple_of(2 * SIDE * SIDE)
}

/// The memory for the photons of a frame, if each lands twice.
pub fn bytes(pixels: u64) -> u64 {
    2 * u64::from(thrown(pixels)) * (size_of::<Photon>() as u64 + 4)
}

pub struct Caustics {
    target: Target,
    is_guided: bool,
    guide: Vec<Turn>,
    /// The photons that a round throws, and the radius of the first in pixels.
    thrown: u32,
    first_radius: f32,
    radius: f32,
    /// The round that was last thrown.
    round: Option<u32>,
    landed: Vec<Photon>,
    second: u32,
    splits: Vec<u32>,
}

impl Caustics {
    pub fn new(target: Target, pixels: u64, is_guided: bool) -> Self {
        let thrown = thrown(pixels);
        let radius = (GATHERED * pixels as f32 / (std::f32::consts::PI * (thrown / 2) as f32))
            .sqrt()
            .max(1.0);
        let (guide, landed, splits) = Default::default();
        Self {
            target,
            is_guided,
            guide,
            thrown,
            first_radius: radius,
            radius,
            round: None,
            landed,
            second: 0,
            splits,
        }
    }

    pub fn view(&self) -> Photons<'_> {
        let Self { target, ref guide, thrown, radius, ref landed, second, ref splits, .. } = *self;
        Photons { landed, second, splits, thrown: (thrown / 2) as f32, radius, target, guide }
    }

    /// Learns which photons land near the `trials` of a pilot, and returns how many that has taken.
    pub fn learn(&mut self, crew: &Crew, prepared: &Prepared, trials: &[Trial]) -> Result<u64> {
        let Some(sights) = crew.pool.install(|| Sights::new(trials)).filter(|_| self.is_guided)
        else {
            return Ok(0);
        };
        let centre = glam::Vec3::from(self.target.centre);
        self.target.focus = (centre
            + (glam::Vec3::from(sights.focus) - centre).clamp_length_max(self.target.radius))
        .into();

        for lesson in 0..LESSONS.0 {
            let mut integrator = self.thrower(prepared, !lesson);
            integrator.rules.learns = true;
            let landed = throw(crew, prepared, integrator, LESSONS.1)?;

            let worth = |photon: &Photon| {
                let power = f64::from(photon.power.abs().mean());
                let area = power / (f64::from(LESSONS.1) * prepared.lights.typical());
                let share = if photon.bounces > 0 { 1.0 } else { UNBOUNCED };
                share * power * sights.density(photon.position, (BLUR * area) as f32)
            };
            let worths: Vec<_> = crew.pool.install(|| landed.par_iter().map(worth).collect());
            let mut all: Vec<_> = (0..LESSONS.1)
                .map(|number| integrator.guided::<f32>(number))
                .map(|(numbers, density)| Throw {
                    numbers: numbers.to_array(),
                    density,
                    worth: 0.0,
                })
                .collect();
            landed
                .iter()
                .zip(worths)
                .for_each(|(photon, worth)| all[photon.number as usize].worth += worth);
            let guide = grow(all, prepared.lights.view().choice.starts);
            self.guide = if guide.is_empty() { std::mem::take(&mut self.guide) } else { guide };
        }
        Ok(u64::from(LESSONS.0 * LESSONS.1))
    }

    /// Replaces the photons with those of a `round`, and returns how many it has thrown.
    pub fn refresh(&mut self, crew: &Crew, prepared: &Prepared, round: u32) -> Result<u64> {
        if self.round.replace(round).is_some_and(|last| last == round) && !self.landed.is_empty() {
            return Ok(0);
        }
        (self.landed, self.splits, self.second) = Default::default();
        let _claim = prepared.world.store().make_room(bytes((self.thrown / ROUND).into()));
        self.landed = throw(crew, prepared, self.thrower(prepared, round), self.thrown)?;
        self.second = self.landed.partition_point(|photon| photon.number & 1 == 0) as u32;
        for set in <[_; 2]>::from(self.landed.split_at_mut(self.second as usize)) {
            crew.pool
                .install(|| kd::arrange(set, BUCKET, &mut self.splits, |photon| photon.position));
        }
        self.radius = self.first_radius * pow((round + 1) as f32, SHRINKING);
        Ok(self.thrown.into())
    }

    /// The integrator for the photons of a `round`.
    fn thrower<'a>(&'a self, prepared: &'a Prepared, round: u32) -> Integrator<'a> {
        let integrator = prepared.integrator();
        let seed = combine(integrator.rules.seed ^ 0x7068_6f74, round);
        let rules = Rules {
            seed,
            throws: true,
            features: false,
            gathers: false,
            is_local: false,
            ray_cones: false,
            classes: 0,
            connections: 0,
            ..integrator.rules
        };
        Integrator { photons: self.view(), rules, ..integrator }
    }
}

/// Where so many photons land, by half-buffer and then by number.
fn throw(
    crew: &Crew,
    prepared: &Prepared,
    integrator: Integrator,
    count: u32,
) -> Result<Vec<Photon>> {
    crew.run(
        (prepared, integrator),
        (&stand_in()?, &Quotas::Even(0..count / (SIDE * SIDE))),
        Pass::Photons,
    )?;
    let mut landed = crew.collect(|worker| &mut worker.photons);
    landed.retain(|photon| (photon.position.sum() + photon.power.sum()).is_finite());
    let key = |photon: &Photon| {
        (
            photon.number.rotate_right(1),
            photon.bounces,
            bytemuck::cast::<_, [u32; 6]>([photon.position.to_array(), photon.power.to_array()]),
        )
    };
    crew.pool.install(|| {
        landed.par_sort_unstable_by(|a, b| {
            a.number
                .rotate_right(1)
                .cmp(&b.number.rotate_right(1))
                .then_with(|| key(a).cmp(&key(b)))
        })
    });
    Ok(landed)
}
