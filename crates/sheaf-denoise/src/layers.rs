//! Shares a denoised picture out among layers that added up to the noisy one.
//!
//! Each layer is smoothed over the pixels that differ from its own by no more than the noise that was removed, and then
//! takes a share of whatever their sum still lacks, in proportion to how much it varies there.
//!
//! Invariant: the layers add up to the denoised picture.

use std::ops::Range;

use rayon::prelude::*;
use sheaf_math::Real;

use crate::plane::{self, falloff};

/// The rows around those that are shared out which are read as well.
pub const LAYER_REACH: usize = 4;

/// The colour of each layer of each pixel in some `rows` of a `denoised` picture of this `width`. `layers` has the noisy
/// ones for all its rows, pixel by pixel.
pub fn share_out(
    denoised: &[[f32; 4]],
    width: usize,
    layers: &[[f32; 3]],
    rows: Range<usize>,
) -> Vec<[f32; 3]> {
    let (count, height) = (layers.len() / denoised.len(), denoised.len() / width);
    let of = |at: usize| layers[at * count..][..count].as_flattened();
    let removed: Vec<_> = (0..denoised.len())
        .into_par_iter()
        .map(|at| distance(&sum(of(at)), &denoised[at][..3]))
        .collect();
    let around = |at, reach| plane::around([width, height], at, reach);

    let mut shared = vec![[0.0; 3]; rows.len() * width * count];
    shared.par_chunks_mut(count).zip(rows.start * width..rows.end * width).for_each_init(
        Vec::new,
        |spreads, (shared, at)| {
            // Noise is taken to be in proportion to the light.
            let square = |at: usize| distance(&denoised[at][..3], &[0.0; 3]) + f32::MIN_POSITIVE;
            let known = around(at, 2).filter(|&near| removed[near].is_finite());
            let noise = known.clone().map(|near| removed[near]).sum::<f32>()
                * (square(at) / known.clone().map(square).sum::<f32>())
                + f32::MIN_POSITIVE;
            let (values, mut total) = (shared.as_flattened_mut(), f32::MIN_POSITIVE);
            for near in around(at, LAYER_REACH).filter(|&near| removed[near].is_finite()) {
                let unlike = if removed[at].is_finite() {
                    distance(of(at), of(near)) / (4.0 * noise + removed[at] + removed[near])
                } else {
                    0.0
                };
                let weight =
                    falloff(unlike + distance(&denoised[at][..3], &denoised[near][..3]) / noise);
                if weight > 0.0 {
                    values.iter_mut().zip(of(near)).for_each(|(sum, value)| *sum += weight * value);
                    total += weight;
                }
            }
            values.iter_mut().for_each(|value| *value /= total);

            let count = known.clone().count().max(1) as f32;
            let spread = |layer: usize, channel: usize| {
                let values = known.clone().map(|near| of(near)[3 * layer + channel]);
                let mean = values.clone().sum::<f32>() / count;
                values.map(|value| (value - mean).squared()).sum::<f32>()
            };
            for (channel, &total) in denoised[at][..3].iter().enumerate() {
                spreads.clear();
                spreads.extend((0..shared.len()).map(|layer| spread(layer, channel)));
                make_up(shared, channel, total, spreads);
            }
        },
    );
    shared
}

/// Brings the sum of a `channel` of some `layers` to a `total`. Their `spreads` say who gives or takes, but none changes its sign by that.
fn make_up(layers: &mut [[f32; 3]], channel: usize, total: f32, spreads: &[f32]) {
    let lack = |layers: &[[f32; 3]]| total - layers.iter().map(|layer| layer[channel]).sum::<f32>();
    let (first, all) = (lack(layers), spreads.iter().sum::<f32>());
    if all.is_normal() {
        for (layer, spread) in layers.iter_mut().zip(spreads) {
            layer[channel] = (layer[channel] + first * (spread / all)).max(layer[channel].min(0.0));
        }
    }
    let (rest, all) = (lack(layers), layers.iter().map(|layer| layer[channel].abs()).sum::<f32>());
    let even = (layers.len() as f32).recip();
    for layer in layers {
        layer[channel] += rest * if all > 0.0 { layer[channel].abs() / all } else { even };
    }
}

/// The sum of the colours among some `values`.
fn sum(values: &[f32]) -> [f32; 3] {
    [0, 1, 2].map(|channel| values[channel..].iter().step_by(3).sum())
}

/// The squared distance between two lists. It is summed in four parts, which makes for vectors.
fn distance(one: &[f32], other: &[f32]) -> f32 {
    let (mut sums, (ones, rest), (others, more)) =
        ([0.0; 4], one.as_chunks::<4>(), other.as_chunks::<4>());
    for (one, other) in ones.iter().zip(others) {
        (0..4).for_each(|at| sums[at] += (one[at] - other[at]).squared());
    }
    sums.into_iter().chain(rest.iter().zip(more).map(|(one, other)| (one - other).squared())).sum()
}
