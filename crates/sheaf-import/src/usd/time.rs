//! The frame and the shutter, in time codes.
//!
//! Invariant: the scene learns of a frame or a shutter only from a stage in which something moves.

use glam::DVec3;
use sheaf_scene::Scene;

use super::stage::{Attribute, Stage};
use crate::Context;

/// The most steps that a deforming mesh takes within the shutter.
const STEPS: usize = 16;

/// When a stage is read.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub frame: f64,
    /// When the shutter opens and closes, from the frame.
    pub shutter: Option<[f64; 2]>,
    /// Time codes in a second.
    pub rate: f64,
}

/// The first and last time code of `stage`, if it says.
pub fn range(stage: &Stage) -> Option<[f64; 2]> {
    let first = stage.number("startTimeCode")?;
    Some([first, stage.number("endTimeCode").unwrap_or(first)])
        .filter(|range| range.iter().all(|time| time.is_finite()))
}

impl Clock {
    /// What `context` will answer if `stage`, whose `own` shutter this is, turns out to move.
    pub fn foresee(stage: &Stage, own: Option<[f64; 2]>, context: &Context) -> Self {
        let mut trial = Context::new(context.diagnostics);
        trial.request = context.request.clone();
        let frame = trial.frame(&mut Scene::default(), range(stage));
        Self { frame, shutter: trial.shutter(own), rate: stage.rate() }
    }

    /// The same with `scale` times the blur.
    pub fn blurred(self, scale: f64) -> Self {
        let shutter = self.shutter.filter(|_| scale != 0.0 && scale.is_finite());
        Self { shutter: shutter.map(|ends| ends.map(|end| end * scale)), ..self }
    }

    /// The time at this `share` of the way through the shutter.
    pub fn at(self, share: f64) -> f64 {
        self.shutter.map_or(self.frame, |[open, close]| self.frame + open + (close - open) * share)
    }

    /// Times at even steps through the shutter: at least `fewest` steps, and if possible so many
    /// that one ends on each of `samples` within it. There are none for an instant.
    pub fn steps(self, fewest: usize, samples: &[f64]) -> Vec<f64> {
        if self.shutter.is_none() {
            return Vec::new();
        }
        let shares =
            samples.iter().map(|time| (time - self.at(0.0)) / (self.at(1.0) - self.at(0.0)));
        let inside: Vec<_> = shares.filter(|share| (0.0..1.0).contains(share)).collect();
        let fits = |&steps: &usize| {
            let mut places = inside.iter().map(|share| share * steps as f64);
            places.all(|place| (place - place.round()).abs() < 0.01)
        };
        let steps = (fewest.max(1)..STEPS).find(fits).unwrap_or(STEPS);
        (0..=steps).map(|step| self.at(step as f64 / steps as f64)).collect()
    }

    /// The times of the samples of `attribute` that have a say at the frame or within the shutter.
    pub fn samples(self, attribute: &Attribute) -> &[f64] {
        let (open, close) = (self.at(0.0), self.at(1.0));
        let (first, last) = (open.min(close).min(self.frame), open.max(close).max(self.frame));
        let times = attribute.times();
        let from = times.partition_point(|&time| time <= first).saturating_sub(1);
        let to = times.partition_point(|&time| time < last) + 1;
        &times[from..to.clamp(from, times.len())]
    }

    /// The time of the last sample of `attribute` that is not after the frame.
    pub fn held(self, attribute: &Attribute) -> f64 {
        attribute.bracket(self.frame).map_or(self.frame, |[before, _]| before)
    }

    /// The seconds from one time code to another.
    pub fn seconds(self, from: f64, to: f64) -> f64 {
        (to - from) / self.rate
    }
}

/// How far the point `index` goes in so many `seconds`. Either list of rates may be empty.
pub fn travel(velocities: &[DVec3], accelerations: &[DVec3], index: usize, seconds: f64) -> DVec3 {
    let rate = |rates: &[DVec3]| rates.get(index).copied().unwrap_or_default();
    (rate(velocities) + 0.5 * seconds * rate(accelerations)) * seconds
}
