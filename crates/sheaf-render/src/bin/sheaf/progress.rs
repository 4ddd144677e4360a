//! How far a render has come, and how far it can go in its time.
//!
//! Invariant: clocks only choose the iteration to stop at, so they never change a pixel.

use std::time::Duration;

use indicatif::{
    FormattedDuration, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle,
};
use serde_json::json;

use crate::log::{self, Style};
use crate::say;

/// What the last iteration cost. Before the first, everything is free, so that one always runs.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    /// Tracing one sample in every pixel.
    pub per_sample: Duration,
    /// Writing the files.
    pub writing: Duration,
}

impl Pace {
    /// The samples a pixel that can be traced, and written, in `time`.
    pub fn samples_within(self, time: Duration) -> u32 {
        if self.per_sample.is_zero() {
            return u32::MAX;
        }
        time.saturating_sub(self.writing).div_duration_f64(self.per_sample) as u32
    }
}

/// A bar on a terminal; elsewhere, a line for each iteration.
pub struct Progress {
    bar: ProgressBar,
    pixels: u64,
    spp: u32,
}

impl Progress {
    /// For so many `pixels`, which have `done` of their `spp` and have `taken` so many samples in all.
    pub fn new(pixels: u64, [done, spp]: [u32; 2], taken: u64) -> Self {
        let target = if log::style() == Style::Auto {
            ProgressDrawTarget::stderr()
        } else {
            ProgressDrawTarget::hidden()
        };
        let template = "{wide_bar} {percent:>3}%  {msg}  {elapsed_precise}, {eta_precise} left";
        let bar = ProgressBar::with_draw_target(Some(pixels * u64::from(spp)), target)
            .with_position(taken)
            .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
            .with_message(format!("{done}/{spp} spp"))
            .with_finish(ProgressFinish::AndClear);
        bar.reset_eta();
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        Self { bar, pixels, spp }
    }

    pub fn add_camera_samples(&self, count: u64) {
        self.bar.inc(count);
        log::advance(self.bar.position() as f64 / self.bar.length().unwrap_or(1).max(1) as f64);
    }

    /// Each pixel now has `done` samples, and `more` are expected to follow.
    pub fn end_iteration(&self, done: u32, more: u32, pace: Pace) {
        let left = pace.per_sample * more;
        log::event(
            "iteration",
            json!({ "spp_done": done, "spp": self.spp, "seconds_left": left.as_secs_f64() }),
        );
        let samples = format!("{done}/{} spp", self.spp);
        if self.bar.is_hidden() {
            let [spent, left] = [self.bar.elapsed(), left].map(FormattedDuration);
            say(format_args!("{samples}  {spent}, {left} left"));
        }
        self.bar.set_length(self.pixels * u64::from(done + more));
        self.bar.set_message(samples);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_pays_for_writing_and_never_stops_the_first_iteration() {
        let pace = Pace { per_sample: Duration::from_secs(2), writing: Duration::from_secs(3) };
        let within = |seconds| pace.samples_within(Duration::from_secs(seconds));
        assert_eq!([0, 4, 5, 34, 35].map(within), [0, 0, 1, 15, 16]);
        assert_eq!(Pace::default().samples_within(Duration::ZERO), u32::MAX);
    }
}
