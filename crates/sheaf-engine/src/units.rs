//! Work units: a tile and a share of each of its pixels' samples, numbered within their iteration.
//!
//! Invariant: a unit's light joins the film all at once, when its last record has ended. The film
//! therefore always holds whole units, whatever is still in flight.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use sheaf_film::{Cells, Film, FixedPoint, Layers, Samples, TILE, TILE_PIXELS, TileSums};
use sheaf_store::lock;
use sheaf_transport::{SETTLING, Seed};

use crate::journal::Journal;

use crate::quotas::{Quotas, part};
use crate::roster::Roster;
use crate::sort::spread;

/// A path's slot is its account's number, and in this many low bits its pixel and half-buffer.
const CELL_BITS: u32 = (2 * TILE_PIXELS).ilog2();

/// Its bits from this one on hold its [stratum](sheaf_film::Sightings::stratum).
const STRATUM: u32 = 28;

/// The sums of a unit in flight.
struct Account {
    cells: Box<[[AtomicI64; 4]; 2 * TILE_PIXELS]>,
    /// The samples of each cell that have a negative weight.
    negative: Box<[AtomicU32; 2 * TILE_PIXELS]>,
    /// The three channels of each cell of the film's layers, for each pixel.
    layers: Box<[AtomicI64]>,
    unit: AtomicUsize,
    /// That unit's tile.
    tile: AtomicUsize,
    /// Its records that have yet to end.
    live: AtomicI64,
}

/// The memory that a unit in flight takes.
pub const UNIT_BYTES: u64 = 2 * TILE_PIXELS as u64 * (4 * 8 + 4) + 64;

/// The units of one iteration.
pub struct Units<'a> {
    film: &'a Film,
    fixed_point: FixedPoint,
    cells: Cells,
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
            fixed_point: film.fixed_point(),
            cells: film.layers.as_ref().map_or(Cells::default(), Layers::cells),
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
            let slot = number << CELL_BITS | (at as u32) << 1;
            seeds.extend(samples.map(|sample| Seed { pixel, sample, slot: slot | sample & 1 }));
        }
        let account = self.accounts[number as usize].get_or_init(|| Account {
            cells: Box::new([const { [const { AtomicI64::new(0) }; 4] }; 2 * TILE_PIXELS]),
            negative: Box::new([const { AtomicU32::new(0) }; 2 * TILE_PIXELS]),
            layers: (0..3 * TILE_PIXELS * self.cells.count()).map(|_| AtomicI64::new(0)).collect(),
            unit: AtomicUsize::new(0),
            tile: AtomicUsize::new(0),
            live: AtomicI64::new(0),
        });
        account.unit.store(unit, Ordering::Relaxed);
        account.tile.store(tile, Ordering::Relaxed);
        account.live.store(seeds.len() as i64, Ordering::Release);
        true
    }

    /// The scale that light is counted in.
    #[inline(always)]
    pub fn fixed_point(&self) -> FixedPoint {
        self.fixed_point
    }

    /// The number of the account that a slot is in.
    #[inline(always)]
    pub fn account_of(slot: u32) -> usize {
        ((slot & ((1 << SETTLING) - 1)) >> CELL_BITS) as usize
    }

    /// A slot whose light is in this `stratum`.
    #[inline(always)]
    pub fn in_stratum(slot: u32, stratum: usize) -> u32 {
        slot & ((1 << STRATUM) - 1) | (stratum as u32) << STRATUM
    }

    /// The column and the row of a slot's pixel.
    pub fn pixel_of(&self, slot: u32) -> [u32; 2] {
        let tile = self.account(Self::account_of(slot)).tile.load(Ordering::Relaxed);
        let ([x, y], at) = (self.film.tiles()[tile].origin, (slot >> 1) % TILE_PIXELS as u32);
        [x + at % TILE, y + at / TILE]
    }

    /// The length that the film counts depths in.
    #[inline(always)]
    pub fn distance(&self) -> f32 {
        self.film.distance
    }

    /// The cells of the film's layers.
    #[inline(always)]
    pub fn cells(&self) -> Cells {
        self.cells
    }

    #[inline(always)]
    fn account(&self, number: usize) -> &Account {
        self.accounts[number].get().expect("a slot's account is open")
    }

    /// Adds quanta to the channels of a slot from `first` on.
    #[inline(always)]
    pub fn add<const N: usize>(&self, slot: u32, first: usize, quanta: [i64; N]) {
        let cell = &self.account(Self::account_of(slot)).cells[slot as usize % (2 * TILE_PIXELS)];
        self.add_to(&cell[first..], quanta);
    }

    /// Adds quanta to a `cell` of a slot's pixel.
    #[inline(always)]
    pub fn add_to_cell(&self, slot: u32, cell: usize, quanta: [i64; 3]) {
        let pixel = (slot >> 1) as usize % TILE_PIXELS;
        self.add_to(
            &self.account(Self::account_of(slot)).layers[3 * (pixel * self.cells.count() + cell)..],
            quanta,
        );
    }

    /// Adds the quanta of an albedo, a normal and a depth, as signed words, to the features of a slot.
    #[inline(always)]
    pub fn add_features(&self, slot: u32, words: [u32; 7]) {
        let (half, pixel) = (slot as usize & 1, (slot >> 1) as usize % TILE_PIXELS);
        let Some([_, of_albedo, _, of_depth]) = self.cells.of_features(half) else { return };
        let (sums, mut quanta) = (
            &self.account(Self::account_of(slot)).layers[3 * pixel * self.cells.count()..],
            [0; 6],
        );
        for (quanta, word) in quanta.iter_mut().zip(words) {
            *quanta = i64::from(word.cast_signed());
        }
        self.add_to(&sums[3 * of_albedo..], quanta);
        self.add_to(&sums[3 * of_depth + half..], [i64::from(words[6].cast_signed())]);
    }

    /// Adds quanta to the cell of a slot's stratum, if there is deep colour.
    #[inline(always)]
    pub fn add_to_stratum(&self, slot: u32, quanta: [i64; 3]) {
        if let Some(cell) = self.cells.of_stratum((slot >> STRATUM) as usize) {
            self.add_to_cell(slot, cell, quanta);
        }
    }

    #[inline(always)]
    fn add_to<const N: usize>(&self, sums: &[AtomicI64], quanta: [i64; N]) {
        for (sum, quanta) in sums.iter().zip(quanta) {
            if self.shared {
                sum.fetch_add(quanta, Ordering::Relaxed);
            } else {
                sum.store(sum.load(Ordering::Relaxed).wrapping_add(quanta), Ordering::Relaxed);
            }
        }
    }

    /// Notes that a sample of this slot has a negative weight.
    pub fn count_negative(&self, slot: u32) {
        let cells = &self.account(Self::account_of(slot)).negative;
        cells[slot as usize % cells.len()].fetch_add(1, Ordering::Relaxed);
    }

    /// Notes a change in an account's live records, all of whose light has been added. The last to
    /// end completes the unit.
    pub fn settle(&self, number: usize, change: i64) {
        let account = self.account(number);
        if account.live.fetch_add(change, Ordering::AcqRel) + change != 0 {
            return;
        }
        let mut sums: TileSums = [[[0; 4]; 2]; TILE_PIXELS];
        let cells = account.cells.as_flattened();
        for (sum, cell) in sums.as_flattened_mut().as_flattened_mut().iter_mut().zip(cells) {
            *sum = cell.load(Ordering::Relaxed);
            cell.store(0, Ordering::Relaxed);
        }
        let unit = account.unit.load(Ordering::Relaxed);
        let (tile, samples) = self.extent(unit);
        let (mut counts, mut total) = (Samples::from([0; 2]), 0);
        for (at, _, samples) in samples {
            let odd = samples.end / 2 - samples.start / 2;
            (counts.each[at], total) =
                ([samples.len() as u32 - odd, odd], total + samples.len() as u64);
        }
        for (count, cell) in counts.negative.as_flattened_mut().iter_mut().zip(&*account.negative) {
            *count = cell.load(Ordering::Relaxed);
            cell.store(0, Ordering::Relaxed);
        }
        let entry = self.journal.map(Journal::enter);
        self.film.add(tile, &sums, counts);
        if let Some(layers) = &self.film.layers {
            layers.add(
                tile,
                account.layers.iter().map(|sum| {
                    let quanta = sum.load(Ordering::Relaxed);
                    sum.store(0, Ordering::Relaxed);
                    quanta
                }),
            );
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
