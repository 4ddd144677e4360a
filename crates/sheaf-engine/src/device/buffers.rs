//! The card's memory for records in flight.

use sheaf_card::{Block, Card, Packing};
use sheaf_film::FixedPoint;
use sheaf_scene::{Result, Settings};
use sheaf_transport::sums::Scales;
use sheaf_transport::{Seed, Waiter};
use sheaf_wave::{Key, STRIPS, Tally, Wave};

use crate::prepared::Prepared;

/// The records of a step, unless the settings say. Each has two spare slots.
const BATCH: usize = 1 << 20;
/// The fewest slots.
const FEWEST: usize = 64;
/// What a slot takes, with its share of the records on their way in and out.
const SLOT_BYTES: usize = size_of::<Waiter>() + 4 * size_of::<u32>() + 16;
/// The most seeds that are sent at once, the most records that are taken back, and about the most words of sums.
const TRANSFERS: [usize; 3] = [1 << 19, 1 << 14, 1 << 20];

/// A block for each table of a [`Wave`] that does not follow the pages.
pub struct Buffers {
    /// How many slots, queues and accounts there are.
    pub size: usize,
    pub queues: usize,
    pub accounts: usize,
    slots: Block,
    keys: Block,
    awaits: Block,
    ranks: Block,
    order: Block,
    sums: Block,
    pub counters: Block,
    pub lives: Block,
    pub seeds: Block,
    pub handed: Block,
    pub finished: Block,
    pub drained: Block,
    pub tallies: Block,
    pub spoiled: Block,
    pub strays: Block,
}

impl Buffers {
    /// The slots take up to a quarter of the `card`, and the accounts an eighth.
    pub fn new(
        card: &Card,
        prepared: &Prepared,
        settings: &Settings,
        queues: usize,
    ) -> Result<Self> {
        let (free, batch) =
            (card.free_bytes()? as usize, settings.batch.map_or(BATCH, |batch| batch as usize));
        let size = (3 * batch).min(free / 4 / SLOT_BYTES).max(FEWEST);
        let words = Scales {
            fixed_point: FixedPoint::ALPHA,
            cells: sheaf_film::cells(settings),
            distance: 1.0,
        }
        .words();
        // One long path holds its unit open.
        let accounts = (size / 128).min(free / 8 / (8 * words)).clamp(2, Key::ACCOUNTS);
        let drained = (TRANSFERS[2] / words).clamp(1, accounts.div_ceil(4));
        Ok(Self {
            size,
            queues,
            accounts,
            slots: card.allocate::<Waiter>(size)?,
            keys: card.allocate::<Key>(size)?,
            awaits: card.allocate::<u32>(size)?,
            ranks: card.allocate::<u32>(size)?,
            order: card.allocate::<u32>(size)?,
            sums: card.allocate::<i64>(accounts * words)?,
            counters: card.allocate::<u32>(queues * STRIPS)?,
            lives: card.allocate::<u32>(accounts)?,
            seeds: card.allocate::<Seed>((size / 3).min(TRANSFERS[0]))?,
            handed: card.allocate::<Waiter>((size / 32).min(TRANSFERS[1]))?,
            finished: card.allocate::<u32>(drained)?,
            drained: card.allocate::<i64>(drained * words)?,
            tallies: card.allocate::<i64>(Tally::ALL)?,
            spoiled: card.allocate::<u32>(size)?,
            strays: card.allocate::<u8>(prepared.materials.view().images.strays.len())?,
        })
    }

    /// Empties them of what an interrupted pass may have left, and makes them the tables of a `wave`.
    pub fn lend<'a>(&'a self, wave: &Wave, packing: &mut Packing<'_, 'a>) -> Result<()> {
        packing.lend(&wave.slots, &self.slots);
        packing.lend(&wave.keys, &self.keys);
        packing.lend(&wave.awaits, &self.awaits);
        packing.lend(&wave.ranks, &self.ranks);
        packing.lend(&wave.order, &self.order);
        packing.lend(&wave.sums, &self.sums);
        packing.lend(&wave.counters, &self.counters);
        packing.lend(&wave.lives, &self.lives);
        packing.lend(&wave.seeds, &self.seeds);
        packing.lend(&wave.handed, &self.handed);
        packing.lend(&wave.finished, &self.finished);
        packing.lend(&wave.drained, &self.drained);
        packing.lend(&wave.tallies, &self.tallies);
        packing.lend(&wave.spoiled, &self.spoiled);
        [&self.keys, &self.sums, &self.tallies]
            .into_iter()
            .try_for_each(|block| block.clear(block.count::<u8>()))
    }
}
