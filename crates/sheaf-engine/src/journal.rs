//! The picture's film, with all that it takes to go on from there.
//!
//! Invariant: a unit joins the film and is marked done under one [entry](Journal::enter). Whoever [holds](Journal::hold) the
//! journal therefore sees whole units and knows which they are, though the workers are never stopped and no ray is lost.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use sheaf_film::records::{put, require, take};
use sheaf_film::{Film, Picture};
use sheaf_store::lock;

use crate::faults::Faults;
use crate::quotas::Quotas;
use crate::roster::Roster;
use crate::sampling::Alpha;
use crate::statistics::{Counts, Iteration, Stages};

/// What a render has done, beside its sums. A field that a checkpoint lacks has its default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// The finished iterations.
    pub iterations: Vec<Iteration>,
    /// Their work.
    pub counts: Counts,
    /// The quanta of light that they added to the film, and that the clamp removed.
    pub light: [f64; 2],
    /// The samples a pixel from which the strata of deep colour were found, if there is any.
    pub strata_spp: Option<u32>,
    /// The faults of shading.
    pub faults: Faults,
}

impl History {
    /// The samples a pixel after each iteration.
    pub fn totals(&self) -> Vec<u32> {
        self.iterations.iter().map(|iteration| iteration.total_spp).collect()
    }
}

/// An iteration that has begun.
#[derive(Clone, Serialize, Deserialize)]
pub struct Open {
    /// The samples a pixel that it adds, and their shares.
    pub spp: u32,
    pub quotas: Arc<Quotas>,
    /// Those of the frame's that one set of photons is serving. The earlier ones are in the film.
    pub round: Range<u32>,
    pub roster: Arc<Roster>,
}

#[derive(Default)]
struct Position {
    alpha: Option<Arc<Alpha>>,
    open: Option<Open>,
}

/// A film that any thread may save or look at while it is being filled.
pub struct Journal {
    pub(crate) film: Film,
    position: RwLock<Position>,
    pub(crate) history: Mutex<History>,
    /// The time that this process has spent, but for the workers' on the picture's samples.
    pub(crate) stages: Mutex<Stages>,
    entries: AtomicU64,
}

/// A journal to which nothing is added for as long as this is kept.
pub struct Held<'a> {
    journal: &'a Journal,
    position: RwLockWriteGuard<'a, Position>,
}

impl Journal {
    pub(crate) fn new(film: Film, history: History) -> Self {
        let (position, stages, entries) = Default::default();
        Self { film, position, history: Mutex::new(history), stages, entries }
    }

    /// The sums so far.
    pub fn film(&self) -> &Film {
        &self.film
    }

    /// Lets a unit join the film.
    pub(crate) fn enter(&self) -> impl Sized {
        let position = self.position();
        self.entries.fetch_add(1, Relaxed);
        position
    }

    fn position(&self) -> RwLockReadGuard<'_, Position> {
        self.position.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Holds back the units that complete.
    pub fn hold(&self) -> Held<'_> {
        Held {
            journal: self,
            position: self.position.write().unwrap_or_else(PoisonError::into_inner),
        }
    }

    /// A number that starts at 0, and grows whenever there is something new to save.
    pub fn revision(&self) -> u64 {
        self.entries.load(Relaxed)
    }

    pub(crate) fn open(&self) -> Option<Open> {
        self.position().open.clone()
    }

    pub(crate) fn alpha(&self) -> Option<Arc<Alpha>> {
        self.position().alpha.clone()
    }

    pub(crate) fn set_alpha(&self, alpha: Option<Arc<Alpha>>) {
        self.hold().position.alpha = alpha;
    }

    /// Starts a round.
    pub(crate) fn begin(&self, open: Open) {
        self.hold().position.open = Some(open);
    }

    /// Ends an iteration, and has `note` add it to the history.
    pub(crate) fn end(&self, note: impl FnOnce(&mut History)) {
        let mut held = self.hold();
        held.position.open = None;
        note(&mut lock(&self.history));
        self.entries.fetch_add(1, Relaxed);
    }

    /// Does some `work`, and puts its time down to a `stage`.
    pub fn timing<T>(&self, stage: fn(&mut Stages) -> &mut f64, work: impl FnOnce() -> T) -> T {
        let (started, result) = (Instant::now(), work());
        *stage(&mut lock(&self.stages)) += started.elapsed().as_secs_f64();
        result
    }

    /// The picture so far, as it was sampled.
    pub fn picture(&self) -> Picture {
        let (mut picture, alpha) = (self.film.picture(), self.alpha());
        picture
            .pixels
            .iter_mut()
            .zip(alpha.iter().flat_map(|alpha| &alpha.pixels))
            .for_each(|(pixel, &alpha)| pixel[3] = alpha);
        picture
    }

    /// Adds what [`Held::save`] has written to its film, and takes on the rest.
    pub(crate) fn load(&mut self, from: &mut dyn Read, pixels: u64) -> io::Result<()> {
        let (alpha, open): (Option<Arc<Alpha>>, Option<Open>) = take(from)?;
        require(alpha.iter().all(|alpha| alpha.pixels.len() as u64 == pixels))?;
        require(open.iter().all(|open| open.quotas.fit(pixels) && open.roster.fits(&self.film)))?;
        self.position = RwLock::new(Position { alpha, open });
        self.film.load(from)
    }
}

impl Held<'_> {
    /// What the render has done.
    pub fn history(&self) -> History {
        lock(&self.journal.history).clone()
    }

    /// Writes all else: the consistent alpha and the iteration that has begun, and then the film.
    pub fn save(&self, to: &mut dyn Write) -> io::Result<()> {
        put(to, &(&self.position.alpha, &self.position.open))?;
        self.journal.film.save(to)
    }
}
