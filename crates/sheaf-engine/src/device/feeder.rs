//! The steps of a card: sort its slots, settle with the host, and launch a kernel over each queue.
//!
//! Invariant: a kernel is launched only over records for which there are spare slots, so none ever waits for one.

use std::ops::Range;
use std::time::Duration;

use rayon::Scope;
use sheaf_card::Shipment;
use sheaf_scene::Result;
use sheaf_store::lock;
use sheaf_transport::Waiter;
use sheaf_transport::sums::account_of;
use sheaf_wave::{Kernel, Launch, Queue, STRIPS, Tally};

use super::accounts::Accounts;
use super::buffers::Buffers;
use super::mirror::{Blocks, Tenancy};
use crate::depot::Depot;
use crate::faults::Fault;
use crate::statistics::Counts;
use crate::worker::Shared;

/// With no samples left to start, the processor is quicker with the last records, once they fill under this share of the slots.
const STRAGGLERS: usize = 1024;

pub struct Feeder<'a> {
    shared: &'a Shared<'a>,
    depot: &'a Depot<'a>,
    shipment: &'a Shipment<'a>,
    buffers: &'a Buffers,
    blocks: &'a Blocks,
    tenancy: &'a mut Tenancy,
    accounts: Accounts<'a>,
    counts: Counts,
    /// The quanta that the clamp has removed.
    removed: i128,
}

/// Where each queue starts in the order, and where the last ends.
struct Queues(Vec<u32>);

impl Queues {
    /// The hits of all programs count as one.
    fn of(&self, queue: Queue) -> Range<u32> {
        self.0[queue as usize]
            ..self.0[if queue == Queue::Hit { self.0.len() - 1 } else { queue as usize + 1 }]
    }

    /// All that are not free.
    fn occupied(&self) -> Range<u32> {
        self.of(Queue::Free).end..self.of(Queue::Hit).end
    }
}

/// A thread for each of some `places` in the order.
fn over(places: Range<u32>) -> Launch {
    Launch { count: places.len() as u32, first: places.start, ..Launch::default() }
}

impl<'a> Feeder<'a> {
    pub fn new(
        (shared, depot): (&'a Shared<'a>, &'a Depot<'a>),
        (shipment, buffers): (&'a Shipment<'a>, &'a Buffers),
        (blocks, tenancy): (&'a Blocks, &'a mut Tenancy),
    ) -> Self {
        let accounts = Accounts::new(shared.units, buffers);
        Self {
            shared,
            depot,
            shipment,
            buffers,
            blocks,
            tenancy,
            accounts,
            counts: Counts::default(),
            removed: 0,
        }
    }

    /// Its work, and the quanta that it has kept and that the clamp has removed.
    pub fn into_work(self) -> (Counts, [i128; 2]) {
        (
            Counts { card_pages: std::mem::take(&mut self.tenancy.loads), ..self.counts },
            [self.accounts.light, self.removed],
        )
    }

    /// Steps until the units are done or given up.
    pub fn run(&mut self, scope: &Scope<'a>) -> Result<()> {
        let units = self.shared.units;
        self.tenancy.catch_up(self.blocks, &self.shared.prepared.world)?;
        while units.expect_more() && !units.is_abandoned() && !self.shared.is_interrupted() {
            // The kernels of the last step are still running.
            self.accounts.open();
            if self.accounts.is_empty() || !self.step(scope)? {
                std::thread::sleep(Duration::from_micros(200));
            }
        }
        Ok(())
    }

    /// Returns whether anything has got further. All that is read from the card comes before the stages, so as not to wait for them.
    fn step(&mut self, scope: &Scope<'a>) -> Result<bool> {
        let (queues, world) = (self.sort()?, &self.shared.prepared.world);
        let (occupied, mut free) = (queues.occupied(), queues.of(Queue::Free));
        self.note_tallies()?;
        self.accounts.close(
            self.shipment,
            &self.buffers.lives.read(self.buffers.accounts)?,
            scope,
        )?;
        let demands = (!queues.of(Queue::Waiting).is_empty())
            .then(|| self.tenancy.demands(self.blocks, world))
            .transpose()?;
        if !self.accounts.has_seeds() && occupied.len() < self.buffers.size / STRAGGLERS {
            return self.hand_over(occupied);
        }
        let mut has_moved = self.hand_over(queues.of(Queue::Handed))?;

        let started =
            self.accounts.sow((self.buffers.size / 3).saturating_sub(occupied.len()))? as u32;
        self.shipment.launch(Kernel::Start, over(free.start..free.start + started))?;
        free.start += started;
        self.counts.camera_samples += u64::from(started);
        let (mut advanced, mut stuck) = (started, 0..0);
        for (queue, kernel, spares) in Queue::STAGES {
            let places = queues.of(queue);
            let count = (free.len() as u32)
                .checked_div(spares)
                .map_or(places.len() as u32, |most| most.min(places.len() as u32));
            self.shipment
                .launch(kernel, Launch { count, first: places.start, spare: free.start, spares })?;
            (free.start, advanced) = (free.start + count * spares, advanced + count);
            self.count(queue, count.into());
            stuck = if count == 0 && !places.is_empty() { places } else { stuck };
        }
        // Paths that have split may fill every slot.
        if advanced == 0 {
            has_moved |= self.hand_over(stuck)?;
        }
        if let Some(demands) = demands {
            has_moved |= self.tenancy.serve(self.blocks, (world, self.depot), &demands)?;
        }
        self.counts.card_steps += 1;
        Ok(has_moved || advanced > 0)
    }

    /// Orders the slots by their queues.
    fn sort(&self) -> Result<Queues> {
        let (Buffers { counters, lives, size, queues, .. }, mut total) = (self.buffers, 0);
        [counters, lives].into_iter().try_for_each(|block| block.clear(block.count::<u8>()))?;
        self.shipment.launch(Kernel::Count, over(0..*size as u32))?;
        let mut starts = counters.read::<u32>(queues * STRIPS)?;
        starts.iter_mut().for_each(|count| (*count, total) = (total, total + *count));
        counters.write(0, &starts)?;
        self.shipment.launch(Kernel::Place, over(0..*size as u32))?;
        Ok(Queues(starts.into_iter().step_by(STRIPS).chain([total]).collect()))
    }

    /// Gives the workers the records at some `places`, as far as they have room. Returns whether they have got any.
    fn hand_over(&mut self, mut places: Range<u32>) -> Result<bool> {
        let (handed, first) = (&self.buffers.handed, places.start);
        while !places.is_empty() && !self.depot.is_full() {
            let count = places.len().min(handed.count::<Waiter>());
            self.shipment
                .launch(Kernel::Collect, over(places.start..places.start + count as u32))?;
            let records = handed.read::<Waiter>(count)?;
            for record in &records {
                let slot = if record.is_shadow() { record.shadow().slot } else { record.path.slot };
                self.shared.units.settle(account_of(slot), 1);
            }
            self.depot.deliver(&records);
            places.start += count as u32;
        }
        self.counts.handed_records += u64::from(places.start - first);
        Ok(places.start > first)
    }

    fn count(&mut self, queue: Queue, records: u64) {
        match queue {
            Queue::Ray => self.counts.path_rays += records,
            Queue::Shadow => self.counts.shadow_rays += records,
            Queue::Hit => self.counts.shaded_hits += records,
            _ => {}
        }
    }

    /// Notes the tallies of the last step, whose accounts are still open.
    fn note_tallies(&mut self) -> Result<()> {
        let (tallies, spoiled) =
            (self.buffers.tallies.take::<i64>(Tally::ALL)?, &self.buffers.spoiled);
        let nans = tallies[Tally::Nans as usize] as usize;
        let [paths, shadows, errands] = [Tally::ParkedPaths, Tally::ParkedShadows, Tally::Errands]
            .map(|tally| tallies[tally as usize] as u64);
        self.counts.path_rays -= paths;
        self.counts.shadow_rays -= shadows;
        self.counts.parked_rays += paths + shadows;
        self.counts.errand_rays += errands;
        self.counts.nan_samples += nans as u64;
        self.counts.saturated_samples += tallies[Tally::Saturations as usize] as u64;
        self.removed += i128::from(tallies[Tally::Removed as usize]);
        if let Some(journal) = self.shared.journal.filter(|_| nans > 0) {
            for slot in spoiled.read::<u32>(nans.min(spoiled.count::<u32>()))? {
                let fault = Fault {
                    material: String::new(),
                    count: 1,
                    pixel: self.shared.units.pixel_of(slot),
                    is_seen: true,
                };
                lock(&journal.history).faults.add("", fault);
            }
        }
        Ok(())
    }
}
