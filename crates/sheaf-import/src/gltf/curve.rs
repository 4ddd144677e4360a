//! The samplers of animations: values between keys (glTF 2.0, appendix C).
//!
//! Invariant: before its first key and after its last, a curve holds still.

use glam::{DQuat, DVec4};
use gltf::json::animation::{Interpolation, Sampler};
use gltf::json::validation::Checked::Valid;
use sheaf_scene::{Error, Result};

use super::accessor::Array;
use super::document::Document;

/// One or more values that change with time.
pub struct Curve {
    /// Seconds; at least one, and none less than the one before.
    times: Vec<f32>,
    values: Array,
    interpolation: Interpolation,
    /// The values at each key: one, or one for each morph target.
    pub lanes: usize,
}

/// Where a time falls.
enum Span {
    /// At a key.
    At(usize),
    /// This fraction of the way from a key to the next.
    After(usize, f64),
}

impl Curve {
    /// The curve of `sampler`, which has `lanes` values of `width` numbers at each key.
    pub fn new(
        document: &Document,
        sampler: &Sampler,
        [lanes, width]: [usize; 2],
        place: &str,
    ) -> Result<Self> {
        let Valid(interpolation) = sampler.interpolation else {
            return Err(Error::at(place, "its interpolation is unknown"));
        };
        let times = document.array(sampler.input.value(), "times", 1..=1)?;
        let times: Vec<_> = times.iter().map(|[time]| time as f32).collect();
        if times.is_empty() || !times.is_sorted() || !times.iter().all(|time| time.is_finite()) {
            return Err(Error::at(place, "its times must be finite, and must rise"));
        }
        let values =
            document.array(sampler.output.value(), "the values of its channel", width..=width)?;
        let each = if interpolation == Interpolation::CubicSpline { 3 * lanes } else { lanes };
        let needed = times.len().saturating_mul(each);
        if values.count != needed {
            let cause = format!("it has {} values, and its keys need {needed}", values.count);
            return Err(Error::at(place, cause));
        }
        Ok(Self { times, values, interpolation, lanes })
    }

    /// The times of its first and last keys.
    pub fn range(&self) -> [f64; 2] {
        [self.times[0], self.times[self.times.len() - 1]].map(f64::from)
    }

    /// The value in `lane` at `time`.
    pub fn at(&self, time: f64, lane: usize) -> DVec4 {
        match self.span(time) {
            Span::At(key) => self.value(key, lane),
            Span::After(key, t) if self.interpolation == Interpolation::CubicSpline => {
                let part = |key: usize, part: usize| self.element(3 * key + part, lane);
                let duration = f64::from(self.times[key + 1]) - f64::from(self.times[key]);
                let (leaving, arriving) = (part(key, 2) * duration, part(key + 1, 0) * duration);
                // Hermite's basis, arranged so that a flat curve gives its very value.
                let (from, to, s) = (part(key, 1), part(key + 1, 1), 1.0 - t);
                from + (to - from) * (t * t * (3.0 - 2.0 * t))
                    + (leaving * s - arriving * t) * (s * t)
            }
            Span::After(key, t) => {
                let (from, to) = (self.value(key, lane), self.value(key + 1, lane));
                from + (to - from) * t
            }
        }
    }

    /// Its value at `time` as a rotation, which takes the shorter way between linear keys.
    pub fn rotation(&self, time: f64) -> DQuat {
        let unit = |value: DVec4| DQuat::from_vec4(value).normalize();
        match self.span(time) {
            Span::After(key, t) if self.interpolation == Interpolation::Linear => {
                let [from, to] = [key, key + 1].map(|key| unit(self.value(key, 0)));
                if from == to { from } else { from.slerp(to, t).normalize() }
            }
            _ => unit(self.at(time, 0)),
        }
    }

    fn span(&self, time: f64) -> Span {
        // Rounded as the keys were, so that a frame with a key on it finds that key.
        let rounded = time as f32;
        let next = self.times.partition_point(|&key| key <= rounded);
        let Some(key) = next.checked_sub(1) else { return Span::At(0) };
        let is_step = self.interpolation == Interpolation::Step;
        if is_step || next == self.times.len() || self.times[key] == rounded {
            return Span::At(key);
        }
        let [from, to] = [key, next].map(|key| f64::from(self.times[key]));
        Span::After(key, (time - from) / (to - from))
    }

    fn value(&self, key: usize, lane: usize) -> DVec4 {
        let is_cubic = self.interpolation == Interpolation::CubicSpline;
        self.element(if is_cubic { 3 * key + 1 } else { key }, lane)
    }

    fn element(&self, row: usize, lane: usize) -> DVec4 {
        self.values.get(row * self.lanes + lane).into()
    }
}
