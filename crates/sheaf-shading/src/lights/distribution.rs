//! Turns weights into the whole-number intervals that the kernels search, and into alias tables.
//!
//! Invariant: an item has some width exactly when its weight is positive.

use sheaf_kernel::light::distribution::{Alias, TOTAL};

/// Writes where each item's interval starts, and returns their sum. Weights are finite, and at least one is positive.
pub(super) fn fill(starts: &mut [u32], weights: &[f64]) -> f64 {
    let total: f64 = weights.iter().sum();
    let reserved = weights.iter().filter(|&&weight| weight > 0.0).count() as u32;
    let (mut sum, mut used, scale) = (0.0, 0, f64::from(TOTAL - reserved) / total);
    for (start, &weight) in starts.iter_mut().zip(weights) {
        *start = (sum * scale) as u32 + used;
        sum += weight;
        used += u32::from(weight > 0.0);
    }
    total
}

/// The exact probability that an item is picked.
pub(super) fn probability(starts: &[u32], item: usize) -> f64 {
    f64::from(starts.get(item + 1).unwrap_or(&TOTAL) - starts[item]) / f64::from(TOTAL)
}

/// Appends the alias table (Vose 1991) for `items`, each with a positive weight.
pub(super) fn alias(table: &mut Vec<Alias>, items: impl Iterator<Item = (u32, f64)> + Clone) {
    let (count, total) =
        items.clone().fold((0.0, 0.0), |(count, total), (_, weight)| (count + 1.0, total + weight));
    let (first, mut left): (_, Vec<f64>) =
        (table.len(), items.clone().map(|(_, weight)| weight * count / total).collect());
    table.extend(items.zip(&left).map(|((own, _), &density)| Alias {
        threshold: 1.0,
        own,
        other: own,
        density: density as f32,
    }));
    let rows = &mut table[first..];
    let (mut short, mut long): (Vec<_>, Vec<_>) = (0..rows.len()).partition(|&row| left[row] < 1.0);
    while let (Some(row), Some(&donor)) = (short.pop(), long.last()) {
        (rows[row].threshold, rows[row].other) = (left[row] as f32, rows[donor].own);
        left[donor] -= 1.0 - left[row];
        short.extend(long.pop_if(|_| left[donor] < 1.0));
    }
}
