//! Turns weights into the whole-number intervals that the kernels search.
//!
//! Invariant: an item has some width exactly when its weight is positive.

use sheaf_kernel::light::distribution::TOTAL;

/// Writes where each item's interval starts. Weights are finite, and at least one is positive.
pub(super) fn fill(starts: &mut [u32], weights: &[f64]) {
    let total: f64 = weights.iter().sum();
    let reserved = weights.iter().filter(|&&weight| weight > 0.0).count() as u32;
    let (mut sum, mut used) = (0.0, 0);
    for (start, &weight) in starts.iter_mut().zip(weights) {
        *start = (sum / total * f64::from(TOTAL - reserved)) as u32 + used;
        sum += weight;
        used += u32::from(weight > 0.0);
    }
}

/// The exact probability that an item is picked.
pub(super) fn probability(starts: &[u32], item: usize) -> f64 {
    f64::from(starts.get(item + 1).unwrap_or(&TOTAL) - starts[item]) / f64::from(TOTAL)
}
