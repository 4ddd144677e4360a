//! Learns which photons the camera sees (Burley et al. 2018, section 4.3.1).
//!
//! A photon is worth its power times the density of the pilot's vertices where it lands. That density is blurred over
//! the area that the photon stands for. So even if none lands in view, those that come nearest show where to throw the next.

use sheaf_kernel::light::ARRIVED;
use sheaf_kernel::light::distribution::TOTAL;
use sheaf_math::Vec3;
use sheaf_math::hash::combine;
use sheaf_shading::Trial;
use sheaf_transport::Turn;

use super::caustics::LESSONS;

/// The vertices that stand for all, and the neighbours of one that its own blur reaches.
const SIGHTS: (usize, usize) = (512, 3);
/// The sums that are kept apart, so that they can be added at once.
const SUMS: usize = 8;
/// The least chance of a half.
const LEAST: f64 = 1.0 / 48.0;
/// The least share of its worth in each half, at which the numbers that pick one light are left whole.
const ALIKE: f64 = 0.2;
/// A box is halved if it has so many photons, and this share of their worth.
const ENOUGH: (usize, f64) = (24, 1.0 / 1024.0);
/// The most halvings along one axis, after which a float has few bits left.
const DEPTH: usize = 18;

/// Where camera paths have been.
pub struct Sights {
    /// The coordinates of a few at a time, and the squares of their blurs.
    groups: Vec<[[f32; SUMS]; 4]>,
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
        places.sort_by_cached_key(|&place| {
            let bits = place.to_array().map(f32::to_bits);
            (bits.into_iter().fold(0u32, combine), bits)
        });
        places.truncate(SIGHTS.0);
        places.first()?;
        let rank = |mut values: Vec<f32>, at: usize| {
            *values.select_nth_unstable_by(at.min(places.len() - 1), f32::total_cmp).1
        };
        let sight = |&place: &Vec3| {
            [
                place.x,
                place.y,
                place.z,
                rank(
                    places.iter().map(|&other| (other - place).dot(other - place)).collect(),
                    SIGHTS.1,
                ),
            ]
        };
        let sights: Vec<_> = places.iter().map(sight).collect();
        let group = |some: &[[f32; 4]]| {
            [0, 1, 2, 3].map(|word| std::array::from_fn(|at| some[at % some.len()][word]))
        };
        let focus = [0, 1, 2]
            .map(|axis| rank(sights.iter().map(|sight| sight[axis]).collect(), sights.len() / 2));
        Some(Self { groups: sights.chunks(SUMS).map(group).collect(), focus })
    }

    /// About how many there are on a unit of area, over this `area` around a `place`, but for a constant factor.
    pub fn density(&self, place: Vec3, area: f32) -> f64 {
        let mut sums = [0.0; SUMS];
        for [x, y, z, blurs] in &self.groups {
            for (at, sum) in sums.iter_mut().enumerate() {
                let (offset, blur) =
                    ([x[at] - place.x, y[at] - place.y, z[at] - place.z], blurs[at] + area);
                let inverse =
                    (offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2] + blur)
                        .recip();
                *sum += blur * inverse * inverse;
            }
        }
        sums.into_iter().map(f64::from).sum::<f64>().max(0.0)
    }
}

/// A photon that has been thrown to be learned from.
#[derive(Clone, Copy)]
pub struct Throw {
    /// Its guided numbers, and their density.
    pub numbers: [f32; 3],
    pub density: f32,
    pub worth: f64,
}

/// The guide for such `photons`. The first of their numbers has picked a light by intervals with these `starts`.
pub fn grow(mut photons: Vec<Throw>, starts: &[u32]) -> Vec<Turn> {
    let mut grower = Grower { turns: Vec::new(), starts, least: ENOUGH.1 * worth(&photons) };
    grower.halve(&mut photons, [[0.0; 3], [1.0; 3]], 0);
    grower.turns
}

fn worth(photons: &[Throw]) -> f64 {
    photons.iter().map(|photon| photon.worth).sum()
}

struct Grower<'a> {
    turns: Vec<Turn>,
    starts: &'a [u32],
    /// The need below which a box is not halved.
    least: f64,
}

impl Grower<'_> {
    /// Adds the turns of a box. Returns its own, or else zero, and its need of photons.
    fn halve(
        &mut self,
        photons: &mut [Throw],
        [low, high]: [[f32; 3]; 2],
        depth: usize,
    ) -> (u32, f64) {
        // The noise is least if a box gets photons by the root of its mean squared worth. So a large one with a corner in view gets many.
        let volume: f64 = (0..3).map(|axis| f64::from(high[axis] - low[axis])).product();
        let squares: f64 =
            photons.iter().map(|it| it.worth * it.worth * f64::from(it.density)).sum();
        let need = (volume * squares * f64::from(LESSONS.1)).sqrt();
        if photons.len() < ENOUGH.0
            || !(need > self.least && need.is_finite())
            || depth >= 3 * DEPTH
        {
            return (0, need);
        }
        let (axis, at) = ((depth + 1) % 3, self.turns.len());
        let (middle, mut count) = (low[axis].midpoint(high[axis]), 0);
        for photon in 0..photons.len() {
            let is_lower = photons[photon].numbers[axis] < middle;
            photons.swap(count, photon);
            count += usize::from(is_lower);
        }
        if axis == 0
            && self.is_one_light([low[0], high[0]])
            && (ALIKE..1.0 - ALIKE).contains(&(worth(&photons[..count]) / worth(photons)))
        {
            return self.halve(photons, [low, high], depth + 1);
        }
        let ((lower, upper), mut corners) = (photons.split_at_mut(count), [[low, high]; 2]);
        (corners[0][1][axis], corners[1][0][axis]) = (middle, middle);
        self.turns.push(Turn { axis: axis as u32, chance: 0.5, halves: [0; 2] });
        let [lower, upper] =
            [self.halve(lower, corners[0], depth + 1), self.halve(upper, corners[1], depth + 1)];
        let need = lower.1 + upper.1;
        self.turns[at] = Turn {
            axis: axis as u32,
            chance: (lower.1 / need).clamp(LEAST, 1.0 - LEAST) as f32,
            halves: [lower.0, upper.0],
        };
        (at as u32, need)
    }

    fn is_one_light(&self, ends: [f32; 2]) -> bool {
        let [low, high] = ends.map(|end| (f64::from(end) * f64::from(TOTAL)) as u32);
        self.starts.partition_point(|&start| start <= low)
            >= self.starts.partition_point(|&start| start < high)
    }
}
