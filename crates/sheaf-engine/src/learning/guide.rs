//! Learns which photons the camera sees (Burley et al. 2018, section 4.3.1).
//!
//! A photon is worth its power times the density of the pilot's vertices where it lands. That density has long tails,
//! so even if no photon lands in view, those that come nearest show where to throw the next.

use sheaf_kernel::kd::locate;
use sheaf_kernel::light::ARRIVED;
use sheaf_math::Vec3;
use sheaf_math::hash::{combine, unit_float};
use sheaf_math::transcendental::exp2;
use sheaf_shading::{Trial, kd};
use sheaf_transport::Turn;

/// The vertices from which a density is taken.
const NEIGHBOURS: u32 = 16;
/// The photons that are worth most all count the same, so that no one decides.
const LEADERS: usize = 64;
/// What a scout is worth beside its photon.
const SCOUTING: f64 = 0.5;
/// The least chance of a half.
const LEAST: f64 = 1.0 / 48.0;
/// A box is halved if it has so many photons, and this share of their worth.
const ENOUGH: (usize, f64) = (24, 1.0 / 1024.0);
/// The most halvings along one axis, after which a float has few bits left.
const DEPTH: usize = 18;

/// Where camera paths have been.
pub struct Sights {
    places: Vec<Vec3>,
    splits: Vec<u32>,
    /// Their median along each axis.
    pub focus: [f32; 3],
}

impl Sights {
    pub fn new(trials: &[Trial]) -> Option<Self> {
        let mut places: Vec<_> = trials
            .iter()
            .filter(|trial| trial.tally & ARRIVED == 0)
            .map(|trial| trial.from)
            .collect();
        places.sort_unstable_by_key(|&place| bytemuck::cast::<_, [u32; 3]>(place));
        places.first()?;
        let median = |axis: usize| {
            *places
                .iter()
                .map(|place| place.to_array()[axis])
                .collect::<Vec<_>>()
                .select_nth_unstable_by(places.len() / 2, f32::total_cmp)
                .1
        };
        let (focus, mut splits) = ([0, 1, 2].map(median), Vec::new());
        kd::arrange(&mut places, NEIGHBOURS, &mut splits, |&place| place);
        Some(Self { places, splits, focus })
    }

    /// About how many there are on a unit of area at a `place`, but for a constant factor.
    pub fn density(&self, place: Vec3) -> f64 {
        let first = locate(&self.splits, [0, self.places.len() as u32], NEIGHBOURS, place) as usize;
        let cell = self.places[first..].iter().take(NEIGHBOURS as usize / 2);
        cell.map(|&other| f64::from((other - place).dot(other - place)))
            .sum::<f64>()
            .max(1e-60)
            .recip()
    }
}

/// The guide for photons that have these numbers and this worth. Boxes are halved along the `axes` in turn.
pub fn grow(mut photons: Vec<([f32; 3], f64)>, axes: &[usize]) -> Vec<Turn> {
    if photons.len() > LEADERS {
        let most = photons
            .iter()
            .map(|photon| photon.1)
            .collect::<Vec<_>>()
            .select_nth_unstable_by(LEADERS, |a, b| b.total_cmp(a))
            .1
            .to_owned();
        photons.iter_mut().for_each(|photon| photon.1 = photon.1.min(most));
        add_scouts(&mut photons);
    }
    let mut grower = Grower { turns: Vec::new(), axes, least: ENOUGH.1 * worth(&photons) };
    grower.halve(&mut photons, [[0.0; 3], [1.0; 3]], 0);
    grower.turns
}

/// Copies each photon to a random place around it, on any scale up to a few times that of them all. A part of the view that
/// few have reached is then tried, although what is known of it says nothing.
fn add_scouts(photons: &mut Vec<([f32; 3], f64)>) {
    let spread = |axis: usize| {
        let mut places: Vec<_> = photons.iter().map(|photon| (photon.0[axis], photon.1)).collect();
        places.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut sum, total) = (0.0, worth(photons));
        places.retain(|place| {
            sum += place.1;
            (0.1 * total..=0.9 * total).contains(&sum)
        });
        places.last().zip(places.first()).map_or(0.0, |(last, first)| last.0 - first.0)
    };
    let spreads = [0, 1, 2].map(spread);
    for number in 0..photons.len() {
        let random = |purpose: usize| unit_float::<f32>(combine(number as u32, purpose as u32));
        let (scale, (place, worth)) = (exp2(2.0 - 6.0 * random(3)), photons[number]);
        photons.push((
            [0, 1, 2].map(|axis| {
                (place[axis] + (random(axis) - 0.5) * spreads[axis] * scale).clamp(0.0, 1.0)
            }),
            worth * SCOUTING,
        ));
    }
}

fn worth(photons: &[([f32; 3], f64)]) -> f64 {
    photons.iter().map(|photon| photon.1).sum()
}

struct Grower<'a> {
    turns: Vec<Turn>,
    axes: &'a [usize],
    /// The worth below which a box is not halved.
    least: f64,
}

impl Grower<'_> {
    /// Adds the turns of a box, and returns its own or else zero.
    fn halve(
        &mut self,
        photons: &mut [([f32; 3], f64)],
        [low, high]: [[f32; 3]; 2],
        depth: usize,
    ) -> u32 {
        let (axis, total, at) =
            (self.axes[depth % self.axes.len()], worth(photons), self.turns.len());
        if photons.len() < ENOUGH.0
            || !(total > self.least && total.is_finite())
            || depth >= DEPTH * self.axes.len()
        {
            return 0;
        }
        let (middle, mut count) = (low[axis].midpoint(high[axis]), 0);
        for photon in 0..photons.len() {
            let is_lower = photons[photon].0[axis] < middle;
            photons.swap(count, photon);
            count += usize::from(is_lower);
        }
        let ((lower, upper), mut corners) = (photons.split_at_mut(count), [[low, high]; 2]);
        (corners[0][1][axis], corners[1][0][axis]) = (middle, middle);
        let chance = (worth(lower) / total).clamp(LEAST, 1.0 - LEAST) as f32;
        self.turns.push(Turn { axis: axis as u32, chance, halves: [0; 2] });
        self.turns[at].halves =
            [self.halve(lower, corners[0], depth + 1), self.halve(upper, corners[1], depth + 1)];
        at as u32
    }
}
