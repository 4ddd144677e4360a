//! Finds the pixels that a rare bright sample has given far more variance than their neighbours have (Burley et al. 2018,
//! section 5.1.2), and brings them down to those.
//!
//! Invariant: the light that they lose is given back over a wide area, as far as that leaves no smudge.

use crate::guides::Light;
use crate::plane::{Colours, Grid, Plane};

/// How many times its neighbours' variance a pixel may have.
const LIMIT: f32 = 15.0;
/// How far what is taken away is spread, twice over.
const SPREAD: f32 = 13.0;
/// The most that one gives back, over the light around it. That brightens the middle of its area by 4%.
const RETURNED: f32 = 30.0;

/// Some `light` without its fireflies, and what to multiply it by once it has been filtered.
pub fn tame(grid: Grid, known: &Plane, Light { mean, variance }: Light) -> (Light, Colours) {
    let ring = |plane: &Plane, at: usize| {
        [-1, 0, 1]
            .map(|y| plane[at.wrapping_add_signed(grid.step([-1, y]))..][..3].iter().sum::<f32>())
            .iter()
            .sum::<f32>()
            - plane[at]
    };
    let others = |plane: &Plane| grid.plane(|at| ring(plane, at) / ring(known, at).max(1.0));
    let grey = |planes: &Colours| grid.plane(|at| planes[0][at] + planes[1][at] + planes[2][at]);
    let (noise, around) = (grey(&variance), mean.each_ref().map(others));
    let (usual, own, theirs) = (others(&noise), grey(&mean), grey(&around));
    let kept = grid.plane(|at| {
        // A small highlight stands out too, but both halves agree on it.
        let (most, excess) = (LIMIT * usual[at], (own[at] - theirs[at]).max(0.0).powi(2) / 3.0);
        let is_firefly =
            noise[at].min(excess) > most && noise[at] > 0.3 * excess && theirs[at] > 0.0;
        if is_firefly { (most / noise[at].min(excess)).sqrt() } else { 1.0 }
    });
    let lost =
        grid.colours(|channel, at| (1.0 - kept[at]) * (mean[channel][at] - around[channel][at]));
    let mean = grid.colours(|channel, at| mean[channel][at] - lost[channel][at]);
    let gains = [0, 1, 2].map(|channel| {
        let returned = grid.plane(|at| lost[channel][at].min(RETURNED * around[channel][at]));
        let [lost, all] = [&returned, &mean[channel]]
            .map(|plane| grid.blurred(&grid.blurred(plane, SPREAD), SPREAD));
        grid.plane(|at| 1.0 + (lost[at] / all[at].max(f32::MIN_POSITIVE)).clamp(0.0, 1.0))
    });
    (
        Light {
            mean,
            variance: grid.colours(|channel, at| variance[channel][at] * kept[at].powi(2)),
        },
        gains,
    )
}
