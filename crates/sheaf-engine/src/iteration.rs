//! A frame's iterations (Burley et al. 2018, section 3.1), and going on with those of a checkpoint.
//!
//! Invariant: an iteration that is resumed keeps its length, its quotas and its units, whatever the settings are by then.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Instant;

use sheaf_math::hash::combine;
use sheaf_scene::Result;
use sheaf_store::lock;
use sheaf_transport::Integrator;

use crate::crew::Pass;
use crate::journal::Open;
use crate::quotas::Quotas;
use crate::roster::Roster;
use crate::{Engine, History, Iteration};

/// The most samples a pixel in one iteration.
const LONGEST: u32 = 256;
/// The same in an interactive render, where a tile then has one unit, and so each pixel the first of its samples. That also learns
/// once and for all, as if it were to have this many.
const INTERACTIVE: u32 = 16;

impl Engine {
    fn last(&self) -> Option<Iteration> {
        lock(&self.journal.history).iterations.last().copied()
    }

    /// The samples a pixel that have been shared out.
    pub fn samples_done(&self) -> u32 {
        self.last().map_or(0, |last| last.total_spp)
    }

    /// The samples a pixel that the next iteration will add; `None` at the end.
    pub fn next_iteration(&self) -> Option<u32> {
        let lacking = self.last().map_or(u32::MAX, |last| self.sampling.lacking(&last));
        let doublings = lock(&self.journal.history).iterations.len().min(LONGEST.ilog2() as usize);
        let left = self.settings.own_spp().saturating_sub(self.samples_done());
        let fresh = (self.stride << doublings)
            .min(if self.settings.is_interactive { INTERACTIVE } else { LONGEST })
            .min(left)
            .min(lacking);
        Some(self.journal.open().map_or(fresh, |open| open.spp)).filter(|&samples| samples > 0)
    }

    /// Runs the next iteration. Workers call `progress` with the number of camera samples that they have just completed. After an
    /// error, such as a full disk, the render must not go on. After an [interruption](Self::interrupt_on), the next call goes on with it.
    pub fn iterate(&mut self, progress: &(dyn Fn(u64) + Sync)) -> Result<()> {
        self.unless_interrupted(|engine| engine.run_iteration(progress)).map(drop)
    }

    fn run_iteration(&mut self, progress: &(dyn Fn(u64) + Sync)) -> Result<()> {
        let Some(spp) = self.next_iteration() else { return Ok(()) };
        let (started, first, before, journal) =
            (Instant::now(), self.samples_done(), self.stages(), self.journal.clone());
        // Tighter bounds save a part of an iteration, so they are not worth a long wait.
        if self
            .last()
            .is_some_and(|last| last.wall_seconds > 2.0 * self.prepared.world.linking_seconds())
        {
            let tighten = || self.prepared.world.tighten(self.pixels * u64::from(spp));
            journal.timing(|stages| &mut stages.linking, || self.crew.pool.install(tighten))?;
        }
        self.look()?;
        self.learn(Some(first + spp))?;

        let mut resumed = journal.open();
        let quotas = match &resumed {
            Some(open) => open.quotas.clone(),
            None => Arc::new(self.share_out(first..first + spp)?),
        };
        let mut done = resumed.as_ref().map_or(first, |open| open.round.start);
        while done < first + spp {
            let served = journal.timing(
                |stages| &mut stages.learning,
                || self.learning.throw(&self.crew, &self.prepared, done),
            )?;
            let round = resumed
                .as_ref()
                .map_or(done..done.saturating_add(served).min(first + spp), |open| {
                    open.round.clone()
                });
            let own = quotas.part(round.start - first..round.end - first, spp);
            let roster =
                resumed.take().map_or_else(|| Arc::new(self.roster(&own)), |open| open.roster);
            done = round.end;
            journal.begin(Open { spp, quotas: quotas.clone(), round, roster: roster.clone() });
            self.sample((&own, &roster), progress)?;
        }

        let mut iteration = Iteration { spp, total_spp: first + spp, ..self.estimate() };
        (iteration.wall_seconds, iteration.stages) =
            (started.elapsed().as_secs_f64(), self.stages());
        iteration.stages.add(&before, -1.0);
        let work = self.work();
        journal.end(|history| {
            history.iterations.push(iteration);
            (history.counts, history.light) = work;
        });
        Ok(())
    }

    /// Traces the passes of camera rays, unless that has been done.
    pub fn look(&mut self) -> Result<()> {
        let look = || {
            if let Some(directory) = &self.directory {
                (self.prepared.sightings, self.directory) =
                    (Some(directory.look(&self.crew, &self.prepared)?), None);
            }
            self.sampling.trace_alpha((&self.crew, &self.prepared), &self.settings)
        };
        self.journal.timing(|stages| &mut stages.mattes, look)?;
        self.journal.set_alpha(self.sampling.alpha.clone());
        Ok(())
    }

    /// Learns all that is due by the finished iterations, and by one that is to bring the samples a pixel to a `next` total.
    pub(crate) fn learn(&mut self, next: Option<u32>) -> Result<()> {
        let totals = match self.settings.is_interactive {
            true => vec![INTERACTIVE],
            false => Vec::from_iter(lock(&self.journal.history).totals().into_iter().chain(next)),
        };
        // What is half learned cannot be taken up again, and only an interactive render may learn otherwise than it would have.
        if !self.settings.is_interactive {
            return self.firmly(|engine| engine.catch_up(&totals));
        }
        self.catch_up(&totals)
    }

    fn catch_up(&mut self, totals: &[u32]) -> Result<()> {
        self.journal.timing(
            |stages| &mut stages.learning,
            || self.learning.catch_up(&self.crew, &mut self.prepared, totals),
        )
    }

    fn share_out(&self, samples: std::ops::Range<u32>) -> Result<Quotas> {
        let share = |at_once| {
            self.sampling.quotas(self.film(), samples, |pixels| self.job(pixels, at_once))
        };
        self.journal
            .timing(|stages| &mut stages.sharing, || self.with_room(share))
            .map_err(|cause| self.unreadable(&cause))
    }

    /// This machine's units of some `quotas`.
    fn roster(&self, quotas: &Quotas) -> Roster {
        let roster = Roster::new(self.film(), quotas);
        self.settings
            .part
            .into_iter()
            .filter(|_| self.settings.reference)
            .for_each(|part| roster.deal(part));
        roster
    }

    /// That of the picture's samples.
    pub(crate) fn integrator(&self) -> Integrator<'_> {
        let mut integrator = if self.prepared.unlit.is_some() {
            self.prepared.onlooker()
        } else {
            self.learning.integrator(&self.prepared)
        };
        if let Some([part @ (1..), _]) = self.settings.independent_part() {
            integrator.rules.seed = combine(integrator.rules.seed ^ 0x7061_7274, part);
        }
        integrator
    }

    fn sample(
        &mut self,
        (quotas, roster): (&Quotas, &Roster),
        progress: &(dyn Fn(u64) + Sync),
    ) -> Result<()> {
        let integrator = self.integrator();
        self.crew.run_units(
            (&self.prepared, integrator),
            (self.film(), quotas),
            (roster, Some(&self.journal)),
            Pass::Film,
            progress,
        )?;
        self.crew.is_fresh = false;
        Ok(())
    }

    /// An iteration that has only the film's errors.
    fn estimate(&self) -> Iteration {
        let errors = || {
            self.crew
                .pool
                .install(|| (self.film().mean_relative_variance(), self.film().mean_variance()))
        };
        let (relative_variance, variance) =
            self.journal.timing(|stages| &mut stages.sharing, errors);
        Iteration { relative_variance, variance, ..Iteration::default() }
    }

    /// Goes on from a `history`, and from what was [saved](crate::Held::save) with that. It has yet to run, and nothing else has
    /// its journal.
    pub fn resume(&mut self, history: History, from: &mut dyn Read) -> io::Result<()> {
        let journal = Arc::get_mut(&mut self.journal)
            .ok_or_else(|| io::Error::other("the render is being monitored already"))?;
        let _claim = self.prepared.world.store().make_room(self.crew.budget.lasting);
        journal.load(from, self.pixels)?;
        (self.sampling.alpha, self.earlier) = (journal.alpha(), (history.counts, history.light));
        self.directory
            .iter_mut()
            .zip(history.strata_spp)
            .for_each(|(directory, spp)| directory.hold_to(spp));
        *lock(&journal.history) = history;
        self.prepared.profile.is_partial = true;
        Ok(())
    }

    /// Adds another part of the frame to those that it has, if any. They then count as one iteration.
    pub fn join(&mut self, mut history: History, from: &mut dyn Read) -> io::Result<()> {
        let known = lock(&self.journal.history).clone();
        let [ours, theirs] = [&known, &history]
            .map(|history| history.iterations.last().map_or(0, |last| last.total_spp));
        let spp = if self.settings.reference { theirs } else { ours + theirs };
        let mut joined = Iteration { spp, total_spp: spp, ..Iteration::default() };
        for iteration in known.iterations.iter().chain(&history.iterations) {
            joined.wall_seconds += iteration.wall_seconds;
            joined.stages.add(&iteration.stages, 1.0);
        }
        history.counts.add(&known.counts, 1);
        history.light = [0, 1].map(|which| history.light[which] + known.light[which]);
        history.faults.join(known.faults);
        self.resume(history, from)?;
        let Iteration { relative_variance, variance, .. } = self.estimate();
        self.journal.end(|history| {
            history.iterations = vec![Iteration { relative_variance, variance, ..joined }]
        });
        Ok(())
    }
}
