//! Which work units a pass has, and which of them are done.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use sheaf_film::{Film, TILE_PIXELS};

use crate::quotas::Quotas;

/// About the samples in a unit. They fill a worker's stream several times.
const UNIT_SAMPLES: usize = 16 * TILE_PIXELS;
/// The most that it has in one pixel, so that its sums cannot overflow.
const PIXEL_SAMPLES: usize = 256;

/// A checkpoint keeps it whole, so units may be cut otherwise in another release.
#[derive(Serialize, Deserialize)]
pub struct Roster {
    /// The first unit of each tile, and then how many there are.
    firsts: Vec<usize>,
    done: Vec<AtomicBool>,
}

impl Roster {
    /// The units that give a `film` its `quotas`.
    pub fn new(film: &Film, quotas: &Quotas) -> Self {
        let (mut firsts, mut units) = (vec![0], 0);
        for tile in film.tiles() {
            let counts = tile.pixels().map(|(_, pixel)| quotas.of(film.region(), pixel).len());
            let (total, most) =
                counts.fold((0, 0), |(total, most), count| (total + count, count.max(most)));
            units += total.div_ceil(UNIT_SAMPLES).max(most.div_ceil(PIXEL_SAMPLES));
            firsts.push(units);
        }
        Self { firsts, done: (0..units).map(|_| AtomicBool::new(false)).collect() }
    }

    /// Leaves all but this `part`'s turn of them to the other parts.
    pub fn deal(&self, [part, parts]: [u32; 2]) {
        (0..self.done.len())
            .filter(|unit| unit % parts as usize != part as usize)
            .for_each(|unit| self.complete(unit));
    }

    /// Whether it can be that of a `film`.
    pub fn fits(&self, film: &Film) -> bool {
        self.firsts.len() == film.tiles().len() + 1
            && self.firsts.is_sorted()
            && [self.firsts[0], self.firsts[film.tiles().len()]] == [0, self.done.len()]
    }

    /// A unit's tile; and which share of that tile's samples it is, of how many.
    pub fn place(&self, unit: usize) -> (usize, [u32; 2]) {
        let tile = self.firsts.partition_point(|&first| first <= unit) - 1;
        (tile, [unit, self.firsts[tile + 1]].map(|unit| (unit - self.firsts[tile]) as u32))
    }

    pub fn pending(&self) -> impl Iterator<Item = usize> {
        (0..self.done.len()).filter(|&unit| !self.done[unit].load(Relaxed))
    }

    pub fn complete(&self, unit: usize) {
        self.done[unit].store(true, Relaxed);
    }
}
