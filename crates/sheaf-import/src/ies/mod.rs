//! IES photometric files: LM-63, in its editions of 1986 to 2019.
//!
//! Invariant: the luminaire's nadir, or the axis of a type A or B beam, is -Z, along which a UsdLux
//! light shines. Type C's horizontal angles turn from +X through +Y.

mod parse;
mod table;
#[cfg(test)]
mod tests;

use std::f64::consts::PI;
use std::sync::Arc;

use sheaf_scene::{Diagnostics, Error, Profile, Result};

use self::table::{System, Table};
use crate::file::File;
use crate::source::Source;

/// The fewest and the most steps from pole to pole. The fewest keep the end of a table sharp.
const POLAR_STEPS: [usize; 2] = [360, 3600];
/// The most points in a profile.
const POINTS: usize = 1 << 20;
/// Steps across the narrowest gap in a table whose angles fall on no even grid.
const OVERSAMPLING: f64 = 4.0;

/// How a luminaire's intensity varies with direction.
#[derive(Clone, Debug)]
pub struct Photometry {
    /// Candela.
    pub profile: Arc<Profile>,
    /// The mean of `profile` over the sphere, which is its lumens over 4π; more than 0.
    pub mean: f32,
    /// The greatest value of `profile`; more than 0.
    pub peak: f32,
}

impl Photometry {
    /// The profile times `factor`.
    pub fn scaled(&self, factor: f32) -> Arc<Profile> {
        let factors = self.profile.factors.iter().map(|value| value * factor).collect();
        Arc::new(Profile { columns: self.profile.columns, factors })
    }
}

/// Reads `file`. `angle_scale` is UsdLux's `shaping:ies:angleScale`, and 0 changes nothing.
pub fn read(file: &File, angle_scale: f32, diagnostics: &Diagnostics) -> Result<Photometry> {
    let refuse = |cause| Err(Error::at(file.name(), cause));
    if !angle_scale.is_finite() {
        return refuse("its angle scale is not a finite number");
    }
    // Only the labels can be other than ASCII. A byte-order mark overrides this encoding.
    let bytes = file.bytes()?;
    let text = encoding_rs::WINDOWS_1252.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    let table = parse::table(&Source::new(file.name(), text), diagnostics)?;

    let scale = AngleScale::new(angle_scale);
    let [polar_steps, turn_steps] = steps(&table, scale);
    let profile = tabulate(polar_steps, turn_steps, |polar, turn| {
        table.candela(scale.to_file(polar), turn) as f32
    });
    let (mean, peak) = (mean(&profile), profile.factors.iter().copied().fold(0.0, f32::max));
    if !mean.is_normal() {
        return refuse("it gives no light in any direction");
    }
    Ok(Photometry { profile: Arc::new(profile), mean, peak })
}

/// The profile that is `factor` of the degrees from -Z, and the degrees from +X towards +Y.
pub(crate) fn tabulate(
    polar_steps: usize,
    turn_steps: usize,
    factor: impl Fn(f64, f64) -> f32,
) -> Profile {
    let mut factors = Vec::with_capacity((polar_steps + 1) * (turn_steps + 1));
    for row in 0..turn_steps {
        let turn = 360.0 * row as f64 / turn_steps as f64;
        let polar = |column: usize| 180.0 * column as f64 / polar_steps as f64;
        factors.extend((0..=polar_steps).map(|column| factor(polar(column), turn)));
    }
    factors.extend_from_within(..=polar_steps);
    Profile { columns: polar_steps + 1, factors }
}

/// The mean of `profile` over the sphere.
pub(crate) fn mean(profile: &Profile) -> f32 {
    let step = PI / (profile.columns - 1) as f64;
    // The integral, against the sine, of the hat function about each column.
    let weight = |column: usize| match column {
        _ if column == 0 || column == profile.columns - 1 => 1.0 - step.sin() / step,
        _ => 2.0 * (column as f64 * step).sin() * (1.0 - step.cos()) / step,
    };
    let weights: Vec<_> = (0..profile.columns).map(weight).collect();
    let rows = &profile.factors[profile.columns..];
    let sum: f64 = rows.iter().zip(weights.iter().cycle()).map(|(&f, w)| f64::from(f) * w).sum();
    (sum / 2.0 / (rows.len() / profile.columns) as f64) as f32
}

/// A stretch of the polar angle about one pole, as UsdLuxShapingAPI defines it.
#[derive(Clone, Copy)]
struct AngleScale {
    pole: f64,
    factor: f64,
}

impl AngleScale {
    fn new(scale: f32) -> Self {
        let pole = if scale < 0.0 { 180.0 } else { 0.0 };
        Self { pole, factor: if scale == 0.0 { 1.0 } else { scale.abs().into() } }
    }

    fn to_file(self, polar: f64) -> f64 {
        (polar - self.pole) / self.factor + self.pole
    }

    fn to_light(self, polar: f64) -> f64 {
        (polar - self.pole) * self.factor + self.pole
    }
}

/// The steps from pole to pole, and around the axis, that keep the detail of `table`.
fn steps(table: &Table, scale: AngleScale) -> [usize; 2] {
    let [fewest, most] = POLAR_STEPS;
    if table.system != System::C {
        // Its lines cross those of the profile at every angle.
        let gap = narrowest_gap(&table.vertical).min(narrowest_gap(&table.horizontal));
        let polar = ((180.0 * OVERSAMPLING / (gap * scale.factor)) as usize).clamp(fewest, most);
        return [polar, (POINTS / polar).min(360) / 4 * 4];
    }
    let vertical: Vec<_> = table.vertical.iter().map(|&angle| scale.to_light(angle)).collect();
    let polar = even_steps(&vertical, 180.0, [fewest, most]);
    if table.horizontal.len() == 1 {
        return [polar, 1];
    }
    // In half a turn, so that mirrored angles fall on the grid too.
    [polar, 2 * even_steps(&table.horizontal, 180.0, [2, POINTS / polar / 2])]
}

/// The fewest even steps across `span` that meet all of `angles`, which makes resampling exact, or
/// else enough to resolve them.
fn even_steps(angles: &[f64], span: f64, [fewest, most]: [usize; 2]) -> usize {
    let meets_all = |&steps: &usize| {
        let places = angles.iter().map(|angle| angle / span * steps as f64);
        places.into_iter().all(|place| (place - place.round()).abs() < 1e-3)
    };
    let resolving = (span * OVERSAMPLING / narrowest_gap(angles)) as usize;
    (fewest..=most).find(meets_all).unwrap_or(resolving.max(POLAR_STEPS[0]).clamp(fewest, most))
}

fn narrowest_gap(angles: &[f64]) -> f64 {
    let gaps = angles.windows(2).map(|pair| pair[1] - pair[0]);
    gaps.filter(|&gap| gap > 0.0).fold(f64::INFINITY, f64::min)
}
