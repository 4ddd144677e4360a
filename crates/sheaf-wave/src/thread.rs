//! What every stage does around the integrator: it takes its record, finds geometry, adds light and files what comes of it.

use core::sync::atomic::Ordering::Relaxed;

use bytemuck::Zeroable;
use sheaf_kernel::fixed::Fault;
use sheaf_kernel::ray::{EMERGES, Hit, NONE, Ray};
use sheaf_kernel::shader::REGISTERS;
use sheaf_kernel::surface::Facet;
use sheaf_math::Rgb;
use sheaf_trace::PART;
use sheaf_trace::walk::{trace_alone, untraced};
use sheaf_transport::sums::{Receipt, Sums, account_of};
use sheaf_transport::{Label, Path, Shadow, Waiter};

use crate::{Job, Key, Launch, Queue, Tally};

/// One record's turn at a stage. Its slot is free until something is filed in it.
pub struct Thread<'a> {
    job: &'a Job<'a>,
    own: usize,
    /// Where its next spare slot is in the order.
    spare: usize,
    account: usize,
    /// What was in its slot.
    pub record: Waiter,
}

/// Why a ray has no hit yet.
pub enum Delay {
    /// It needs this page or this part.
    Absent(u32),
    /// The hierarchy is too deep along it.
    Deep,
}

impl<'a> Thread<'a> {
    #[inline(always)]
    pub fn new(job: &'a Job<'a>, launch: Launch, index: u32) -> Self {
        let own = job.wave.order[(launch.first + index) as usize].get() as usize;
        let (account, spare) =
            (job.wave.keys[own].replace(Key::FREE).account(), launch.spare + index * launch.spares);
        Self { job, own, spare: spare as usize, account, record: job.wave.slots[own].get() }
    }

    /// A thread that starts a record of this `slot` of the film.
    #[inline(always)]
    pub fn starting(job: &'a Job<'a>, launch: Launch, index: u32, slot: u32) -> Self {
        let own = job.wave.order[(launch.first + index) as usize].get() as usize;
        Self { job, own, spare: 0, account: account_of(slot), record: Waiter::zeroed() }
    }

    /// One that has its next spare slot.
    #[inline(always)]
    pub fn fork(&mut self) -> Self {
        self.spare += 1;
        Self {
            own: self.job.wave.order[self.spare - 1].get() as usize,
            record: Waiter::zeroed(),
            ..*self
        }
    }

    /// Leaves a `record` for a `queue`.
    #[inline(always)]
    pub fn file(&self, queue: Queue, record: Waiter) {
        self.put(queue as u32, NONE, record);
    }

    /// The same, once what it `awaits` is there.
    #[inline(always)]
    pub fn park(&self, queue: Queue, awaits: u32, record: Waiter) {
        self.put(queue as u32, awaits, record);
    }

    /// Leaves its own record to try again, once what it `awaits` is there.
    #[inline(always)]
    pub fn retry(&self, queue: u32, awaits: u32) {
        self.put(queue, awaits, self.record.after(self.record.tries + 1));
    }

    /// Leaves a `record` for the processor.
    #[inline(always)]
    pub fn hand_over(&self, record: Waiter) {
        self.put(Queue::Handed as u32, NONE, record.after(0));
    }

    #[inline(never)]
    fn put(&self, mut queue: u32, mut awaits: u32, mut record: Waiter) {
        // Only the processor can keep several pages for one record, or knows of those past the card's table.
        if record.tries > Waiter::PATIENCE
            || (self.job.geometry.places.len()..PART as usize).contains(&(awaits as usize))
        {
            (queue, awaits, record) = (Queue::Handed as u32, NONE, record.after(0));
        }
        let wave = &self.job.wave;
        wave.slots[self.own].set(record);
        wave.keys[self.own].set(Key::new(queue, awaits != NONE, self.account));
        if awaits != NONE {
            wave.awaits[self.own].set(awaits);
        }
    }

    /// Leaves a `path` to be traced.
    #[inline(always)]
    pub fn send(&self, path: Path) {
        self.file(Queue::Ray, Waiter::of_path(path, untraced(&path.ray), 0));
    }

    /// Leaves a `shadow` ray to be traced.
    #[inline(always)]
    pub fn shine(&self, shadow: &Shadow) {
        self.file(Queue::Shadow, Waiter::of_shadow(shadow, untraced(&shadow.ray), 0));
    }

    /// Leaves a new `shadow` ray, which crosses any media first.
    #[inline(always)]
    pub fn cast(&self, shadow: &Shadow) {
        match self.job.integrator.has_media() {
            true => self.file(Queue::Beam, Waiter::of_shadow(shadow, Hit::MISS, 0)),
            false => self.shine(shadow),
        }
    }

    /// The queue of a `path` that has come to its `hit`.
    #[inline(always)]
    pub fn queue_of(&self, path: &Path, hit: &Hit) -> u32 {
        let Some(program) = self.job.programs.get(hit.object as usize) else {
            return Queue::Missed as u32;
        };
        Queue::Hit as u32 + 2 * program + u32::from(path.ray.kind & EMERGES != 0)
    }

    /// Leaves a `path` there.
    #[inline(always)]
    pub fn land(&self, path: Path, hit: Hit) {
        self.put(self.queue_of(&path, &hit), NONE, Waiter::of_path(path, hit, 0));
    }

    /// Goes on with a `ray` from its `hit` so far; unless the hierarchy is too deep along it.
    #[inline(always)]
    pub fn trace(&self, ray: &Ray, hit: Hit) -> Option<Hit> {
        let world = &self.job.geometry;
        let mut hit = trace_alone(world, ray, &shifted(hit, world.shift))?;
        world.detach(&mut hit);
        Some(shifted(hit, world.shift.wrapping_neg()))
    }

    /// The whole of a `ray` at once, and the facet that it hits, if any.
    #[inline(always)]
    pub fn look(&self, ray: &Ray) -> Result<Option<(Hit, Facet)>, Delay> {
        self.count(Tally::Errands, 1);
        match self.trace(ray, untraced(ray)).ok_or(Delay::Deep)? {
            hit if hit.awaits != NONE => Err(Delay::Absent(hit.awaits)),
            hit if hit.missed() => Ok(None),
            hit => self
                .fetch(hit, ray.time)
                .map(|(_, facet)| Some((hit, facet)))
                .map_err(Delay::Absent),
        }
    }

    /// A `hit` as the card has it, and its facet at this `time`; or else the page that it needs.
    #[inline(never)]
    fn fetch(&self, hit: Hit, time: f32) -> Result<(Hit, Facet), u32> {
        let (world, mut facet) = (&self.job.geometry, Facet::zeroed());
        let mut hit = shifted(hit, world.shift);
        if !world.attach(&mut hit) {
            return Err(hit.page);
        }
        world.fetch(&hit, world.moves.then_some(time), &mut facet);
        Ok((hit, facet))
    }

    /// The facet of its record's hit, whose varyings go in `registers`; or else the page that it needs.
    #[inline(always)]
    pub fn facet(&self, registers: &mut [f32; REGISTERS]) -> Result<Facet, u32> {
        let (hit, facet) = self.fetch(self.record.hit, self.record.path.ray.time)?;
        for (slot, &wanted) in self.job.varyings.of(facet.material).iter().enumerate() {
            self.job.geometry.varying(wanted, &hit, &facet).give(slot, registers);
        }
        Ok(facet)
    }

    /// The sums of a `slot` of the film.
    #[inline(always)]
    pub fn sums(&self, slot: u32) -> Sums<'a> {
        let (Job { wave, scales, .. }, words) = (self.job, self.job.scales.words());
        Sums { slot, words: &wave.sums[self.account * words..][..words], scales, is_shared: true }
    }

    /// Adds `more` to a `tally`, and returns what that was.
    #[inline(always)]
    pub fn count(&self, tally: Tally, more: i64) -> i64 {
        self.job.wave.tallies[tally as usize].fetch_add(more, Relaxed)
    }

    /// Adds the `light` that a ray of this `kind` has found.
    #[inline(never)]
    pub fn add_light(&self, (slot, kind): (u32, u32), light: Rgb, label: Label) {
        let Receipt { removed, fault, .. } =
            self.sums(slot).add_light(&self.job.integrator, (kind, light), || label);

        if removed != 0 {
            self.count(Tally::Removed, removed);
        }
        match fault {
            Fault::None => {}
            Fault::Saturated => _ = self.count(Tally::Saturations, 1),
            Fault::Nan => {
                if let Some(entry) = self.job.wave.spoiled.get(self.count(Tally::Nans, 1) as usize)
                {
                    entry.set(slot);
                }
            }
        }
    }
}

/// A `hit` whose link has been moved `by` so much, unless that is counted from a page.
#[inline(always)]
fn shifted(hit: Hit, by: u32) -> Hit {
    if hit.page == NONE && !hit.missed() {
        Hit { leaf: hit.leaf.wrapping_add(by), ..hit }
    } else {
        hit
    }
}
