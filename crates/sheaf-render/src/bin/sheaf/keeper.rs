//! Writes the checkpoints and the snapshots of one frame, for any thread.
//!
//! Invariant: a checkpoint that cannot be written gets a warning, and the render goes on. No snapshot replaces the finished image.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde_json::json;
use sheaf_render::{Error, Monitor, farm};
use sheaf_store::lock;

use crate::{log, say, warn};

/// When a signal follows a checkpoint this closely, and that took longer, a second one would be too late to be worth it.
const MOMENT: Duration = Duration::from_secs(1);

pub struct Keeper {
    monitor: Monitor,
    checkpoint: Option<PathBuf>,
    every: Duration,
    state: Mutex<State>,
    /// Where a snapshot may go. Whoever writes the image holds the lock.
    image: Mutex<Option<PathBuf>>,
}

struct State {
    /// The revision that the checkpoint has.
    saved: u64,
    /// When the last attempt ended, and how long it took.
    ended: Instant,
    took: Duration,
    has_warned: bool,
}

impl Keeper {
    pub fn new(
        monitor: Monitor,
        image: Option<PathBuf>,
        checkpoint: Option<PathBuf>,
        every: Duration,
    ) -> Self {
        let state =
            State { saved: 0, ended: Instant::now(), took: Duration::ZERO, has_warned: false };
        Self { monitor, checkpoint, every, state: Mutex::new(state), image: Mutex::new(image) }
    }

    /// Writes a checkpoint if there is anything new, and it `is_wanted`. Returns whether it has.
    fn try_save(&self, is_wanted: impl FnOnce(&State) -> bool) -> Result<bool, Error> {
        let (state, began) = (&mut *lock(&self.state), Instant::now());
        let revision = farm::revision(&self.monitor);
        let Some(path) =
            self.checkpoint.as_ref().filter(|_| revision != state.saved && is_wanted(state))
        else {
            return Ok(false);
        };
        let outcome = self.monitor.save(path);
        (state.ended, state.took) = (Instant::now(), began.elapsed());
        outcome?;
        state.saved = revision;
        log::event(
            "checkpoint",
            json!({ "file": path.display().to_string(), "seconds": state.took.as_secs_f64() }),
        );
        Ok(true)
    }

    fn save_if(&self, is_wanted: impl FnOnce(&State) -> bool) -> bool {
        self.try_save(is_wanted).unwrap_or_else(|error| {
            if !std::mem::replace(&mut lock(&self.state).has_warned, true) {
                warn([format!(
                    "{error}; the render goes on, but what it does from here may be lost"
                )]);
            }
            false
        })
    }

    pub fn save(&self) {
        self.save_if(|_| true);
    }

    /// Fails unless the checkpoint has all the work.
    pub fn ensure_saved(&self) -> Result<(), Error> {
        self.try_save(|_| true).map(drop)
    }

    /// However short the timer is, most of the time is left for rendering.
    pub fn save_if_due(&self) {
        self.save_if(|state| state.ended.elapsed() >= self.every.max(2 * state.took));
    }

    pub fn save_at_last(&self) {
        self.save_if(|state| state.took < MOMENT || state.ended.elapsed() > MOMENT);
        if let Some(path) = self.checkpoint.as_ref().filter(|path| path.exists()) {
            say(format_args!("interrupted: `--resume` goes on from {}", path.display()));
        }
    }

    /// Writes a checkpoint, and the picture as it is; unless that is being written anyway.
    pub fn snapshot(&self) {
        self.save();
        let Ok(image) = self.image.try_lock() else { return };
        let Some(path) = &*image else { return };
        match self.monitor.picture().and_then(|picture| picture.write(path)) {
            Ok(()) => {
                say(format_args!("{}: a snapshot has been written", path.display()));
                log::event("snapshot", json!({ "image": path.display().to_string() }));
            }
            Err(error) => warn([error]),
        }
    }

    /// Lets `write` have the image to itself; and for good, if that `is_last`.
    pub fn write_image<T>(&self, is_last: bool, write: impl FnOnce() -> T) -> T {
        let mut image = lock(&self.image);
        image.take_if(|_| is_last);
        write()
    }
}
