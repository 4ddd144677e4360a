//! Work units: a tile and a share of each of its pixels' samples, numbered within their iteration.
//!
//! Invariant: a unit's light joins the film all at once, when its last record has ended. The film
//! therefore always holds whole units, whatever is still in flight.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use sheaf_film::{Cells, Film, Layers, Samples, TILE, TILE_PIXELS, TileSums};
use sheaf_store::lock;
use sheaf_transport::Seed;
use sheaf_transport::sums::{HALF_BITS, STRATUM, Scales, Sums, account_of};

use crate::journal::Journal;
use crate::quotas::{Quotas, part};
use crate::roster::Roster;
use crate::sort::spread;

/// The sums of a unit in flight.
struct Account {
    words: Box<[AtomicI64]>,
    unit: AtomicUsize,
    /// That unit's tile.
    tile: AtomicUsize,
    /// Its records that have yet to end.
    live: AtomicI64,
}

/// The memory that a unit in flight takes.
pub const UNIT_BYTES: u64 = 8 * Scales::NEGATIVES.end as u64 + 64;

/// The units of one iteration.
pub struct Units<'a> {
    film: &'a Film,
    scales: Scales,
    quotas: &'a Quotas,
    roster: &'a Roster,
    /// Those that were not done at the start.
    pending: Vec<usize>,
    /// If the film is the picture's.
    journal: Option<&'a Journal>,
    accounts: Vec<OnceLock<Account>>,
    issue: Mutex<Issue>,
    completed: AtomicUsize,
    abandoned: AtomicBool,
    /// Paths move between workers, so that several may add to one account.
    shared: bool,
    progress: &'a (dyn Fn(u64) + Sync),
}

struct Issue {
    /// The next place in `pending`.
    next: usize,
    /// Accounts not in use, with the most recently used last.
    free: Vec<u32>,
}

impl<'a> Units<'a> {
    /// At most `open` are in flight. They are `shared` if their paths can move between workers.
    pub fn new(
        (film, quotas): (&'a Film, &'a Quotas),
        (roster, journal): (&'a Roster, Option<&'a Journal>),
        (open, shared): (usize, bool),
        progress: &'a (dyn Fn(u64) + Sync),
    ) -> Self {
        let pending = Vec::from_iter(roster.pending());
        let accounts = pending.len().min(open);
        Self {
            issue: Mutex::new(Issue { next: 0, free: (0..accounts as u32).rev().collect() }),
            accounts: (0..accounts).map(|_| OnceLock::new()).collect(),
            completed: AtomicUsize::new(0),
            abandoned: AtomicBool::new(false),
            scales: Scales {
                fixed_point: film.fixed_point(),
                cells: film.layers.as_ref().map_or(Cells::default(), Layers::cells),
                distance: film.distance,
            },
            film,
            quotas,
            roster,
            pending,
            journal,
            shared,
            progress,
        }
    }

    /// A unit's tile; and the place in that, the column and the row, and the samples of each of its pixels. Tiles are in
    /// Z-order, and the units of one are adjacent.
    fn extent(&self, unit: usize) -> (usize, impl Iterator<Item = (usize, [u32; 2], Range<u32>)>) {
        let (tile, [share, whole]) = self.roster.place(unit);
        let samples = move |(at, pixel)| {
            (
                at,
                pixel,
                part(&self.quotas.of(self.film.region(), pixel), &(share..share + 1), whole),
            )
        };
        (tile, self.film.tiles()[tile].pixels().map(samples))
    }

    /// Opens the next unit, if there is one and an account is free, and replaces `seeds` with its
    /// camera samples, in Z-order.
    pub fn open(&self, seeds: &mut Vec<Seed>) -> bool {
        let mut issue = lock(&self.issue);
        let Some(&unit) = self.pending.get(issue.next) else { return false };
        let Some(number) = issue.free.pop() else { return false };
        issue.next += 1;
        drop(issue);

        let (tile, samples) = self.extent(unit);
        let mut pixels: Vec<_> = samples.collect();
        pixels.sort_unstable_by_key(|&(_, [x, y], _)| {
            spread::<2>(x % TILE) | spread::<2>(y % TILE) << 1
        });
        seeds.clear();
        for (at, pixel, samples) in pixels {
            let slot = number << HALF_BITS | (at as u32) << 1;
            seeds.extend(samples.map(|sample| Seed { pixel, sample, slot: slot | sample & 1 }));
        }
        let account = self.accounts[number as usize].get_or_init(|| Account {
            words: (0..self.scales.words()).map(|_| AtomicI64::new(0)).collect(),
            unit: AtomicUsize::new(0),
            tile: AtomicUsize::new(0),
            live: AtomicI64::new(0),
        });
        account.unit.store(unit, Ordering::Relaxed);
        account.tile.store(tile, Ordering::Relaxed);
        account.live.store(seeds.len() as i64, Ordering::Release);
        true
    }

    /// What its film counts.
    #[inline(always)]
    pub fn scales(&self) -> &Scales {
        &self.scales
    }

    /// How many units may be in flight.
    pub fn accounts(&self) -> usize {
        self.accounts.len()
    }

    /// A slot whose light is in this `stratum`.
    #[inline(always)]
    pub fn in_stratum(slot: u32, stratum: usize) -> u32 {
        slot & ((1 << STRATUM) - 1) | (stratum as u32) << STRATUM
    }

    /// The column and the row of a slot's pixel.
    pub fn pixel_of(&self, slot: u32) -> [u32; 2] {
        let tile = self.account(account_of(slot)).tile.load(Ordering::Relaxed);
        let ([x, y], at) = (self.film.tiles()[tile].origin, (slot >> 1) % TILE_PIXELS as u32);
        [x + at % TILE, y + at / TILE]
    }

    /// The cells of the film's layers.
    #[inline(always)]
    pub fn cells(&self) -> Cells {
        self.scales.cells
    }

    #[inline(always)]
    fn account(&self, number: usize) -> &Account {
        self.accounts[number].get().expect("a slot's account is open")
    }

    /// The sums of a `slot`.
    #[inline(always)]
    pub fn sums(&self, slot: u32) -> Sums<'_> {
        Sums {
            slot,
            words: &self.account(account_of(slot)).words,
            scales: &self.scales,
            is_shared: self.shared,
        }
    }

    /// Adds the `words` that another device has summed for the account with this `number`.
    pub fn merge(&self, number: usize, words: &[i64]) {
        for (sum, &more) in
            self.account(number).words.iter().zip(words).filter(|(_, more)| **more != 0)
        {
            sum.fetch_add(more, Ordering::Relaxed);
        }
    }

    /// Notes a change in an account's live records, all of whose light has been added. The last to
    /// end completes the unit.
    pub fn settle(&self, number: usize, change: i64) {
        let account = self.account(number);
        if account.live.fetch_add(change, Ordering::AcqRel) + change != 0 {
            return;
        }
        let mut words = account.words.iter().map(|word| {
            let quanta = word.load(Ordering::Relaxed);
            word.store(0, Ordering::Relaxed);
            quanta
        });
        let mut sums: TileSums = [[[0; 4]; 2]; TILE_PIXELS];
        for (sum, quanta) in sums.as_flattened_mut().as_flattened_mut().iter_mut().zip(&mut words) {
            *sum = quanta;
        }
        let unit = account.unit.load(Ordering::Relaxed);
        let (tile, samples) = self.extent(unit);
        let (mut counts, mut total) = (Samples::from([0; 2]), 0);
        for (at, _, samples) in samples {
            let odd = samples.end / 2 - samples.start / 2;
            (counts.each[at], total) =
                ([samples.len() as u32 - odd, odd], total + samples.len() as u64);
        }
        for (count, negative) in counts.negative.as_flattened_mut().iter_mut().zip(&mut words) {
            *count = negative as u32;
        }
        let entry = self.journal.map(Journal::enter);
        self.film.add(tile, &sums, counts);
        if let Some(layers) = &self.film.layers {
            layers.add(tile, words);
        }
        self.roster.complete(unit);
        drop(entry);
        lock(&self.issue).free.push(number as u32);
        self.completed.fetch_add(1, Ordering::Release);
        (self.progress)(total);
    }

    /// Whether a worker with nothing in hand may yet get something.
    pub fn expect_more(&self) -> bool {
        let done = match self.shared {
            true => self.completed.load(Ordering::Acquire),
            false => lock(&self.issue).next,
        };
        done < self.pending.len()
    }

    pub fn is_abandoned(&self) -> bool {
        self.abandoned.load(Ordering::Relaxed)
    }

    /// Tells the workers to stop, and to leave their units unfinished.
    pub fn abandon(&self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }
}
