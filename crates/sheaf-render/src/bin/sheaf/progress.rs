//! How far a render has come, and how far it can go in its time.
//!
//! Invariant: clocks only choose the iteration to stop at, so they never change a pixel.

use std::time::Duration;

use indicatif::{FormattedDuration, ProgressBar, ProgressFinish, ProgressStyle};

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
    pub fn new([width, height]: [u32; 2], spp: u32) -> Self {
        let pixels = u64::from(width) * u64::from(height);
        let template = "{wide_bar} {percent:>3}%  {msg}  {elapsed_precise}, {eta_precise} left";
        let bar = ProgressBar::new(pixels * u64::from(spp))
            .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
            .with_message(format!("0/{spp} spp"))
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        Self { bar, pixels, spp }
    }

    pub fn add_camera_samples(&self, count: u64) {
        self.bar.inc(count);
    }

    /// Each pixel now has `done` samples, and `more` are expected to follow.
    pub fn end_iteration(&self, done: u32, more: u32, pace: Pace) {
        let samples = format!("{done}/{} spp", self.spp);
        if self.bar.is_hidden() {
            let [spent, left] = [self.bar.elapsed(), pace.per_sample * more].map(FormattedDuration);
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
