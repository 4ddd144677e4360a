//! Denoises each frame of a range again, once its neighbours have been rendered.
//!
//! Invariant: until then its image is whole, and has been denoised by itself.

use std::path::PathBuf;

use sheaf_render::{Frame, Render};

use crate::Result;
use crate::signals::Signals;

struct Kept {
    /// Its place in the list of frames.
    place: usize,
    frame: Frame,
    image: PathBuf,
}

/// The last frames of a pass.
pub struct Neighbours<'a> {
    /// All frames, in the order in which each pass renders them.
    frames: &'a [i32],
    done: usize,
    kept: Vec<Kept>,
}

impl<'a> Neighbours<'a> {
    pub fn new(frames: &'a [i32]) -> Self {
        Self { frames, done: 0, kept: Vec::new() }
    }

    /// Takes the next finished `render`, which has been written to `image`.
    pub fn add(&mut self, render: &Render, image: PathBuf, signals: &Signals) -> Result {
        let Some(frame) = render.frame()? else { return Ok(()) };
        let place = self.done % self.frames.len();
        self.done += 1;
        self.kept.push(Kept { place, frame, image });

        let is_last = place + 1 == self.frames.len();
        for own in
            self.kept.iter().filter(|own| own.place + 1 == place || (is_last && own.place == place))
        {
            let beside = |step: i64| {
                let is_it = |other: &&Kept| {
                    other.place.abs_diff(own.place) == 1
                        && i64::from(self.frames[other.place])
                            == i64::from(self.frames[own.place]) + step
                };
                self.kept.iter().find(is_it).map(|other| &other.frame)
            };
            if beside(-1).or(beside(1)).is_some() {
                signals.put_off(|| {
                    render.rewrite(&own.frame, [beside(-1), beside(1)], &own.image)
                })??;
            }
        }
        self.kept.retain(|own| !is_last && own.place + 1 >= place);
        Ok(())
    }
}
