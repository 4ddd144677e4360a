//! Work units: a tile and a range of samples, numbered within their iteration.
//!
//! Invariant: a unit's light joins the film all at once, when its last record has ended. The film
//! therefore always holds whole units, whatever is still in flight.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use sheaf_film::{Cells, Film, FixedPoint, Layers, Samples, TILE, TILE_PIXELS, TileSums};
use sheaf_transport::Seed;

use crate::lock;

use crate::sort::spread;

/// Samples a pixel in a unit. With a tile's pixels, they fill a worker's stream several times.
const UNIT_SAMPLES: u32 = 16;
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
    samples: Range<u32>,
    count: usize,
    accounts: Vec<OnceLock<Account>>,
    issue: Mutex<Issue>,
    completed: AtomicUsize,
    abandoned: AtomicBool,
    /// Paths move between workers, so that several may add to one account.
    shared: bool,
    progress: &'a (dyn Fn(u64) + Sync),
}

struct Issue {
    next_unit: usize,
    /// Accounts not in use, with the most recently used last.
    free: Vec<u32>,
}

impl<'a> Units<'a> {
    /// At most `open` are in flight. They are `shared` if their paths can move between workers.
    pub fn new(
        film: &'a Film,
        samples: Range<u32>,
        (open, shared): (usize, bool),
        progress: &'a (dyn Fn(u64) + Sync),
    ) -> Self {
        let count = film.tiles().len() * samples.len().div_ceil(UNIT_SAMPLES as usize);
        let accounts = count.min(open);
        Self {
            issue: Mutex::new(Issue { next_unit: 0, free: (0..accounts as u32).rev().collect() }),
            accounts: (0..accounts).map(|_| OnceLock::new()).collect(),
            completed: AtomicUsize::new(0),
            abandoned: AtomicBool::new(false),
            fixed_point: film.fixed_point(),
            cells: film.layers.as_ref().map_or(Cells::default(), Layers::cells),
            film,
            samples,
            count,
            shared,
            progress,
        }
    }

    /// A unit's tile and samples. Tiles are in Z-order, and the units of one are adjacent.
    fn extent(&self, unit: usize) -> (usize, Range<u32>) {
        let per_tile = self.count / self.film.tiles().len();
        let first = self.samples.start + (unit % per_tile) as u32 * UNIT_SAMPLES;
        (unit / per_tile, first..self.samples.end.min(first + UNIT_SAMPLES))
    }

    /// Opens the next unit, if there is one and an account is free, and replaces `seeds` with its
    /// camera samples, in Z-order.
    pub fn open(&self, seeds: &mut Vec<Seed>) -> bool {
        let mut issue = lock(&self.issue);
        let unit = issue.next_unit;
        let wanted = unit < self.count;
        let Some(number) = issue.free.pop_if(|_| wanted) else { return false };
        issue.next_unit += 1;
        drop(issue);

        let (tile, samples) = self.extent(unit);
        let mut pixels: Vec<_> = self.film.tiles()[tile].pixels().collect();
        pixels.sort_unstable_by_key(|&(_, [x, y])| {
            spread::<2>(x % TILE) | spread::<2>(y % TILE) << 1
        });
        seeds.clear();
        for (at, pixel) in pixels {
            let slot = number << CELL_BITS | (at as u32) << 1;
            seeds.extend(samples.clone().map(|sample| Seed {
                pixel,
                sample,
                slot: slot | sample & 1,
            }));
        }
        let account = self.accounts[number as usize].get_or_init(|| Account {
            cells: Box::new([const { [const { AtomicI64::new(0) }; 4] }; 2 * TILE_PIXELS]),
            negative: Box::new([const { AtomicU32::new(0) }; 2 * TILE_PIXELS]),
            layers: (0..3 * TILE_PIXELS * self.cells.count()).map(|_| AtomicI64::new(0)).collect(),
            unit: AtomicUsize::new(0),
            live: AtomicI64::new(0),
        });
        account.unit.store(unit, Ordering::Relaxed);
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
        ((slot & ((1 << STRATUM) - 1)) >> CELL_BITS) as usize
    }

    /// A slot whose light is in this `stratum`.
    #[inline(always)]
    pub fn in_stratum(slot: u32, stratum: usize) -> u32 {
        slot & ((1 << STRATUM) - 1) | (stratum as u32) << STRATUM
    }

    /// The column and the row of a slot's pixel.
    pub fn pixel_of(&self, slot: u32) -> [u32; 2] {
        let tile = self.extent(self.account(Self::account_of(slot)).unit.load(Ordering::Relaxed)).0;
        let ([x, y], at) = (self.film.tiles()[tile].origin, (slot >> 1) % TILE_PIXELS as u32);
        [x + at % TILE, y + at / TILE]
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

    /// The same for the cell of its stratum, if there is deep colour.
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
        let (tile, samples) = self.extent(account.unit.load(Ordering::Relaxed));
        let odd = samples.end / 2 - samples.start / 2;
        let mut counts = Samples::from([samples.len() as u32 - odd, odd]);
        for (count, cell) in counts.negative.as_flattened_mut().iter_mut().zip(&*account.negative) {
            *count = cell.load(Ordering::Relaxed);
            cell.store(0, Ordering::Relaxed);
        }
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
        lock(&self.issue).free.push(number as u32);
        self.completed.fetch_add(1, Ordering::Release);
        (self.progress)((self.film.tiles()[tile].pixels().count() * samples.len()) as u64);
    }

    /// Whether a worker with nothing in hand may yet get something.
    pub fn expect_more(&self) -> bool {
        let done = match self.shared {
            true => self.completed.load(Ordering::Acquire),
            false => lock(&self.issue).next_unit,
        };
        done < self.count
    }

    pub fn is_abandoned(&self) -> bool {
        self.abandoned.load(Ordering::Relaxed)
    }

    /// Tells the workers to stop, and to leave their units unfinished.
    pub fn abandon(&self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }
}
