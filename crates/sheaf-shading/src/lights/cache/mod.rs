//! Places the cache points (Burley et al. 2018, section 4.1.1), and fills them from the light samples of pilot paths.
//!
//! Invariant: the points follow from which samples there have been, and not from their order.

mod cut;

use std::collections::HashMap;

use glam::{I64Vec3, Vec3A};
use rayon::prelude::*;
use sheaf_kernel::kd::locate;
use sheaf_kernel::light::{self as kernel, Near, Point};
use sheaf_math::hash::combine;
use sheaf_math::{Isa, Lanes, Real, Task, Vec3};

pub(super) use self::cut::Cell;
use self::cut::{Builder, Cut};
use super::Lights;
use crate::kd;

/// The light samples of which one is a candidate for each set.
const SPARSITY: u32 = 128;
/// The radii of its cell up to which a point is used. Beyond that, the light tree is.
const RANGE: f32 = 4.0;
/// The most points of a set.
const POINTS: usize = 1 << 14;
/// The most entries of all cuts together.
const ENTRIES: usize = 5 << 18;

/// A light sample, as a cache point learns from it.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    /// Where it was taken.
    pub from: Vec3,
    /// Its [`tally`](sheaf_kernel::light::tally).
    pub tally: u32,
}

impl Trial {
    fn hash(&self) -> u32 {
        self.from.to_array().into_iter().fold(0, |hash, along| combine(hash, along.to_bits()))
    }
}

/// The cache points of both half-buffers, and all that they have learned from.
#[derive(Debug, Default)]
pub struct CachePoints {
    trials: Vec<Trial>,
    /// For each set, the places of its points.
    sites: [Vec<Vec3>; 2],
    /// The same, by the cells of a grid that is as fine as they may be close.
    taken: [HashMap<(u32, I64Vec3), Vec3A>; 2],
    points: Vec<Point>,
    splits: Vec<u32>,
    table: Vec<u32>,
    near: Vec<Near>,
}

impl CachePoints {
    /// Adds a point to each set at each of these `places`, unless one lies within the `radius` there.
    pub fn seed(&mut self, places: impl Iterator<Item = Vec3>, radius: impl Fn(Vec3) -> f32) {
        places.for_each(|place| (0..2).for_each(|set| self.place(set, place, radius(place))));
    }

    fn place(&mut self, set: usize, place: Vec3, radius: f32) {
        let (point, level) = (Vec3A::from(place.to_array()), radius.max(1e-30).to_bits() >> 23);
        let cell = (point / f32::from_bits(level << 23)).floor().as_i64vec3();
        let neighbour = |at: i64| {
            self.taken[set]
                .get(&(level, cell.wrapping_add(I64Vec3::new(at % 3, at / 3 % 3, at / 9) - 1)))
        };
        let is_free = neighbour(13).is_none()
            && (0..27).filter_map(neighbour).all(|other| other.distance(point) >= radius);
        if is_free && point.is_finite() && self.sites[set].len() < POINTS {
            self.taken[set].insert((level, cell), point);
            self.sites[set].push(place);
        }
    }

    /// Adds points at some of the new `trials`, no closer to others than the `radius` there, and fills all anew.
    pub fn learn(
        &mut self,
        (lights, isa): (&Lights, Isa),
        mut trials: Vec<Trial>,
        radius: impl Fn(Vec3) -> f32,
    ) {
        trials.par_sort_unstable_by_key(|trial| {
            bytemuck::cast::<_, u128>([
                trial.tally,
                trial.from.x.to_bits(),
                trial.from.y.to_bits(),
                trial.from.z.to_bits(),
            ])
        });
        let cast = trials.iter().filter(|trial| trial.tally & kernel::ARRIVED == 0);
        let mut candidates: Vec<_> = cast
            .map(|trial| (trial.hash(), trial.from))
            .filter(|(hash, _)| hash % SPARSITY < 2)
            .collect();
        candidates.sort_by_key(|&(hash, _)| hash);
        candidates
            .into_iter()
            .for_each(|(hash, place)| self.place((hash % SPARSITY) as usize, place, radius(place)));
        self.trials.extend(trials);
        (self.points, self.splits, self.table, self.near) = Default::default();
        if self.sites.iter().all(|sites| !sites.is_empty()) {
            (0..2).for_each(|set| self.fill(set, lights, isa));
        }
    }

    /// Appends the points of a set.
    fn fill(&mut self, set: usize, lights: &Lights, isa: Isa) {
        let (first, count) = (self.splits.len() as u32, self.sites[set].len());
        kd::arrange(&mut self.sites[set], 1, &mut self.splits, |&site| site);
        let (splits, all) = (&self.splits[..], [first, first + count as u32]);
        let homes: Vec<u32> = self
            .trials
            .par_chunks(4096)
            .flat_map_iter(|trials| isa.run(Homes { splits, all, trials }))
            .collect();

        // The trials of each cell lie together, in the order that they had.
        let mut starts = vec![0; count + 1];
        homes.iter().for_each(|&home| starts[(home - first) as usize + 1] += 1);
        (0..count).for_each(|cell| starts[cell + 1] += starts[cell]);
        let (mut ends, mut order) = (starts.clone(), vec![0; homes.len()]);
        for (trial, home) in (0u32..).zip(homes) {
            order[ends[(home - first) as usize]] = trial;
            ends[(home - first) as usize] += 1;
        }
        let own = |cell: usize| {
            order[starts[cell]..starts[cell + 1]].iter().map(|&trial| &self.trials[trial as usize])
        };
        let tallies: Vec<u32> =
            order.iter().map(|&trial| self.trials[trial as usize].tally).collect();

        let most = ENTRIES / (self.sites[0].len() + self.sites[1].len());
        let cut = |spare: &mut Vec<_>, number: usize| {
            let cell = Cell::around(self.sites[set][number], own(number).map(|trial| trial.from));
            let mut neighbours = cell
                .rim(1.5)
                .map(|place| (locate(splits, all, 1, place) - first) as usize)
                .to_vec();
            neighbours.sort_unstable();
            neighbours.dedup();
            let of = |cell: usize| &tallies[starts[cell]..starts[cell + 1]];
            isa.run(Builder::new(
                lights,
                cell,
                (of(number), neighbours.into_iter().filter(|&other| other != number).map(of)),
                most,
                spare,
            ))
        };
        // A part at a time, so that the cuts are not all in memory twice.
        for part in (0..count).step_by(1024) {
            for Cut { cell, table, near } in (part..count.min(part + 1024))
                .into_par_iter()
                .map_init(Vec::new, cut)
                .collect::<Vec<_>>()
            {
                self.points.push(Point {
                    centre: cell.centre,
                    range: if lights.choice.finite > 1 {
                        (RANGE * cell.radius).powi(2)
                    } else {
                        f32::INFINITY
                    },
                    table: self.table.len() as u32,
                    entries: (table.len() / (1 + kernel::RECEIVERS) - 2) as u32,
                    near: [self.near.len() as u32, near.len() as u32],
                });
                self.table.extend(table);
                self.near.extend(near);
            }
        }
    }

    /// What kernels read.
    pub fn view(&self) -> kernel::Cache<'_> {
        let Self { points, splits, table, near, .. } = self;
        kernel::Cache { points, second: self.sites[0].len() as u32, splits, table, near }
    }

    /// The trials that it has learned from.
    pub fn trials(&self) -> usize {
        self.trials.len()
    }

    /// Forgets those, once there will be no more.
    pub fn settle(&mut self) {
        (self.trials, self.taken) = Default::default();
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> u64 {
        (size_of_val(&self.trials[..])
            + size_of_val(&self.points[..])
            + size_of_val(&self.near[..])
            + 4 * (self.table.len() + self.splits.len())) as u64
    }
}

/// Finds the cells of some trials.
struct Homes<'a> {
    splits: &'a [u32],
    all: [u32; 2],
    trials: &'a [Trial],
}

impl Task for Homes<'_> {
    type Output = Vec<u32>;

    #[inline(always)]
    fn run<F: Real>(self) -> Vec<u32> {
        let (places, mut homes): (Vec<[f32; 4]>, _) = (
            self.trials.iter().map(|Trial { from, .. }| [from.x, from.y, from.z, 0.0]).collect(),
            vec![0; self.trials.len()],
        );
        for (places, homes) in places.chunks(F::WIDTH).zip(homes.chunks_mut(F::WIDTH)) {
            let [x, y, z, _] = <[F; 4]>::load(places);
            locate(self.splits, [self.all[0].into(), self.all[1].into()], 1, Vec3::new(x, y, z))
                .store(homes);
        }
        homes
    }
}
