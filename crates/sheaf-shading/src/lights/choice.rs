//! How often each light is chosen.
//!
//! Invariant: a light can be chosen exactly when it gives some light.

use sheaf_kernel::light::Entry;

use super::{Strength, distribution, is_infinite};

/// The least share of the lights at infinity, and of the others, if there are both. Power says
/// nothing of shadows: the sun may not reach a room at all.
const GROUP_FLOOR: f64 = 0.25;
/// The part of a group's share that is spread evenly, since a weak light may be close by.
const EVEN_SHARE: f64 = 0.1;

/// Sets each entry's probability from its irradiance, and gives the table to choose by.
pub(super) fn assign(entries: &mut [Entry], strengths: &[Strength]) -> Vec<u32> {
    let group = |entry| usize::from(is_infinite(entry));
    let (mut totals, mut counts) = ([0.0; 2], [0.0; 2]);
    for (entry, strength) in entries.iter().zip(strengths) {
        totals[group(entry)] += strength.output;
        counts[group(entry)] += f64::from(strength.output > 0.0);
    }
    if counts == [0.0; 2] {
        return Vec::new();
    }
    let shares =
        totals.map(|total| (total / (totals[0] + totals[1])).clamp(GROUP_FLOOR, 1.0 - GROUP_FLOOR));
    let weight = |(entry, strength): (_, &Strength)| {
        let group = group(entry);
        let by_power = (1.0 - EVEN_SHARE) * strength.output / totals[group];
        if strength.output > 0.0 {
            shares[group] * (by_power + EVEN_SHARE / counts[group])
        } else {
            0.0
        }
    };
    let weights: Vec<f64> = entries.iter().zip(strengths).map(weight).collect();
    let mut starts = vec![0; entries.len()];
    distribution::fill(&mut starts, &weights);
    for (light, entry) in entries.iter_mut().enumerate() {
        entry.probability = distribution::probability(&starts, light) as f32;
    }
    starts
}
