//! `sheaf diff`.
//!
//! Invariant: it measures and does not judge, so images that differ are no failure.

use sheaf_film::Difference;
use sheaf_scene::Diagnostics;

use crate::arguments::DiffArguments;
use crate::{Result, outputs, print_table, warn};

pub fn run(DiffArguments { image, reference, output }: &DiffArguments) -> Result {
    let paths = [image.as_path(), reference.as_path()];
    outputs::check(output.as_deref().as_slice(), paths)?;
    let log = Diagnostics::default();
    let [a, b] = paths.map(|path| sheaf_import::read_image(path, &log));
    warn(log.take());
    let comparison = sheaf_film::compare(&a?, &b?)
        .map_err(|cause| format!("{} and {}: {cause}", image.display(), reference.display()))?;
    if let Some(output) = output {
        comparison.picture.write(output)?;
    }
    let describe = |Difference { pixel: [x, y], channel, amount }| {
        format!("{} in {} at {x},{y}", figure(amount), ["R", "G", "B"][channel])
    };
    print_table(&[
        ("mean luminance A", figure(comparison.mean_luminance[0])),
        ("mean luminance B", figure(comparison.mean_luminance[1])),
        ("ratio A/B", figure(comparison.luminance_ratio())),
        ("RMSE", figure(comparison.rmse)),
        ("relative MSE", figure(comparison.relative_mse)),
        ("largest A-B", comparison.largest.map_or(figure(0.0), describe)),
    ])
}

/// Five significant digits or more, at any exposure.
fn figure(value: f64) -> String {
    if value == 0.0 || (0.01..1e4).contains(&value.abs()) {
        format!("{value:.6}")
    } else {
        format!("{value:.4e}")
    }
}
