//! Whole renders, against analytic answers and against each other.
//!
//! Invariant: a tolerance is five standard errors of the estimate at hand, plus rounding.

mod build;
mod caustics;
mod choosing;
mod classes;
mod controls;
mod device;
mod displacement;
mod frames;
mod guiding;
mod hair;
mod input;
mod lights;
mod media;
mod motion;
mod nesting;
mod paging;
mod refraction;
mod schedules;
mod sequences;
mod showcase;
mod simplification;
mod subsurface;
mod terminator;
mod transport;
mod varyings;

use glam::DVec3;
use sheaf_engine::{Engine, Statistics};
use sheaf_film::Picture;
use sheaf_scene::{Diagnostics, Scene};

/// What offsets from surfaces, and a few dozen roundings, may change a result by.
const ROUNDING: f64 = 1e-4;

/// A finished render.
struct Render {
    picture: Picture,
    variances: Vec<[f32; 3]>,
    digest: String,
    statistics: Statistics,
    notes: Vec<String>,
}

/// Renders a scene, none of whose samples may be lost or clipped.
fn render(scene: &Scene) -> Render {
    let render = render_unchecked(scene);
    let counts = render.statistics.counts;
    assert_eq!((counts.nan_samples, counts.saturated_samples), (0, 0));
    render
}

fn render_unchecked(scene: &Scene) -> Render {
    let diagnostics = Diagnostics::default();
    let mut engine = Engine::new(scene, &diagnostics).unwrap();
    while engine.next_iteration().is_some() {
        engine.iterate(&|_| {}).unwrap();
    }
    Render {
        picture: engine.film().picture(),
        variances: engine.film().variances(),
        digest: engine.film().digest(),
        statistics: engine.statistics(),
        notes: diagnostics.take().iter().map(ToString::to_string).collect(),
    }
}

impl Render {
    fn channel(&self, channel: usize) -> impl Iterator<Item = f64> {
        self.picture.pixels.iter().map(move |pixel| pixel[channel].into())
    }

    /// A channel's mean. Pixels are scrambled independently, so their spread gives its error.
    fn mean(&self, channel: usize) -> Estimate {
        Estimate::of(self.channel(channel))
    }

    /// Checks the colour that every pixel estimates.
    #[track_caller]
    fn assert_colour(&self, expected: DVec3, what: &str) {
        for (channel, expected) in expected.to_array().into_iter().enumerate() {
            self.mean(channel).assert_is(expected, what);
        }
    }

    #[track_caller]
    fn assert_grey(&self, expected: f64, what: &str) {
        self.assert_colour(DVec3::splat(expected), what);
    }
}

/// The mean of independent values, and its standard error.
#[derive(Clone, Copy, Debug)]
struct Estimate {
    mean: f64,
    error: f64,
}

impl Estimate {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.collect();
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self { mean, error: (squares / (count * (count - 1.0))).sqrt() }
    }

    #[track_caller]
    fn assert_is(self, expected: f64, what: &str) {
        self.assert_on_scale(expected, expected, what);
    }

    /// Also fails if the estimate is too noisy to show an error of a twentieth of `scale`.
    #[track_caller]
    fn assert_on_scale(self, expected: f64, scale: f64, what: &str) {
        let within = (self.mean - expected).abs() <= 5.0 * self.error + ROUNDING * scale;
        assert!(within, "{what}: {self:?} is not {expected}");
        assert!(self.error <= 0.01 * scale, "{what}: {self:?} is too noisy to judge");
    }
}

/// Two estimates of one mean are within their errors of each other.
#[track_caller]
fn assert_agree(a: Estimate, b: Estimate, what: &str) {
    assert!((a.mean - b.mean).abs() < 4.5 * a.error.hypot(b.error), "{what}: {a:?} is not {b:?}");
}
