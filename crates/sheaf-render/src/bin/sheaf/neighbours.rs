//! Denoises each frame of a range again, once its neighbours have been rendered.
//!
//! Invariant: until then its image is whole, and has been denoised by itself; and only then does it count as finished.

use sheaf_render::{Frame, Render};

use crate::files::Files;
use crate::{Result, warn};

struct Kept {
    frame: Frame,
    files: Files,
    fate: Fate,
}

/// What is left to do for a frame that has been rendered.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    /// To denoise it with its neighbours, and to note that it is finished.
    Finish,
    /// Only the first, since it lacks samples or its checkpoint does.
    Rewrite,
    /// Nothing: it is only here for its neighbours.
    Lend,
}

/// The last frames of a pass.
pub struct Neighbours<'a> {
    /// All frames, in the order in which each pass renders them.
    frames: &'a [i32],
    done: usize,
    /// Those just before the present one, as long as each is a neighbour of the next.
    kept: Vec<Kept>,
}

impl<'a> Neighbours<'a> {
    pub fn new(frames: &'a [i32]) -> Self {
        Self { frames, done: 0, kept: Vec::new() }
    }

    fn place(&self) -> usize {
        self.done % self.frames.len().max(1)
    }

    /// The frame that follows the present one in the list, if that is a neighbour of it.
    pub fn next(&self) -> Option<i32> {
        let (own, next) = (self.frames.get(self.place())?, self.frames.get(self.place() + 1)?);
        (own.abs_diff(*next) == 1).then_some(*next)
    }

    /// Whether the present frame is the first of its pass.
    pub fn is_first(&self) -> bool {
        self.place() == 0
    }

    /// Whether the list has the frame before and the frame after beside the one that is so many places `ahead` of the present one.
    pub fn sides(&self, ahead: usize) -> [bool; 2] {
        let place = self.place() + ahead;
        let beside = self
            .frames
            .get(place.saturating_sub(1)..self.frames.len().min(place + 2))
            .unwrap_or_default();
        [-1, 1].map(|step| {
            self.frames
                .get(place)
                .and_then(|own| own.checked_add(step))
                .is_some_and(|other| beside.contains(&other))
        })
    }

    /// Whether the frame before the present one is waiting for it.
    pub fn is_awaited(&self) -> bool {
        self.kept.last().is_some_and(|kept| kept.fate != Fate::Lend)
    }

    /// Passes over the present frame, which no other needs.
    pub fn skip(&mut self) {
        self.done += 1;
        self.kept.drain(..).for_each(|kept| kept.files.release());
    }

    /// Takes the `render` of the present frame, which has been written to its `files`.
    pub fn add(&mut self, render: &Render, files: Files, fate: Fate) -> Result {
        let Some(frame) = render.frame()? else {
            conclude(&files, fate);
            files.release();
            self.skip();
            return Ok(());
        };
        self.kept.push(Kept { frame, files, fate });
        let (place, last, goes_on) = (self.place(), self.kept.len() - 1, self.next().is_some());
        // A run of neighbours has each frame once, so it either rises or falls.
        let falls = last > 0 && self.frames[place] < self.frames[place - 1];
        for at in last.saturating_sub(1)..last + usize::from(!goes_on) {
            let own = &self.kept[at];
            let mut beside =
                [at.checked_sub(1), Some(at + 1)].map(|at| Some(&self.kept.get(at?)?.frame));
            beside.rotate_left(falls.into());
            if own.fate != Fate::Lend && beside.iter().any(Option::is_some) {
                render.rewrite(&own.frame, beside, &own.files.image)?;
            }
            conclude(&own.files, own.fate);
        }
        self.done += 1;
        let spent = if goes_on { last.saturating_sub(1) } else { last + 1 };
        self.kept.drain(..spent).for_each(|kept| kept.files.release());
        Ok(())
    }
}

fn conclude(files: &Files, fate: Fate) {
    warn((fate == Fate::Finish).then(|| files.finish()).and_then(|outcome| outcome.err()));
}
