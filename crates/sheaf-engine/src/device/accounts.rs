//! The units that a card has in flight.
//!
//! Invariant: the card keeps a stake in a unit, of as many records as that has samples, until it has none of its records left and its
//! sums have been added. So a unit ends once, whichever device is last.

use std::collections::VecDeque;

use rayon::Scope;
use sheaf_card::Shipment;
use sheaf_scene::Result;
use sheaf_transport::Seed;
use sheaf_transport::sums::{Scales, account_of};
use sheaf_wave::{Kernel, Launch};

use super::buffers::Buffers;
use crate::units::Units;

/// The card's part in one account.
#[derive(Clone, Copy, Default)]
struct Stake {
    /// Zero unless it is open.
    samples: usize,
    /// Those that have yet to start.
    unstarted: usize,
}

pub struct Accounts<'a> {
    units: &'a Units<'a>,
    buffers: &'a Buffers,
    stakes: Vec<Stake>,
    seeds: VecDeque<Seed>,
    /// The quanta of all the light that it has added.
    pub light: i128,
}

impl<'a> Accounts<'a> {
    pub fn new(units: &'a Units<'a>, buffers: &'a Buffers) -> Self {
        Self {
            units,
            buffers,
            stakes: vec![Stake::default(); units.accounts()],
            seeds: VecDeque::new(),
            light: 0,
        }
    }

    /// Whether none is open.
    pub fn is_empty(&self) -> bool {
        self.stakes.iter().all(|stake| stake.samples == 0)
    }

    pub fn has_seeds(&self) -> bool {
        !self.seeds.is_empty()
    }

    /// Opens units, until it has the seeds for a step.
    pub fn open(&mut self) {
        let mut seeds = Vec::new();
        while self.seeds.len() < self.buffers.seeds.count::<Seed>() && self.units.open(&mut seeds) {
            if let Some(first) = seeds.first() {
                self.stakes[account_of(first.slot)] =
                    Stake { samples: seeds.len(), unstarted: seeds.len() };
            }
            self.seeds.extend(&seeds);
        }
    }

    /// Sends up to so many seeds to the card, and returns how many.
    pub fn sow(&mut self, most: usize) -> Result<usize> {
        let seeds = Vec::from_iter(
            self.seeds.drain(..most.min(self.seeds.len()).min(self.buffers.seeds.count::<Seed>())),
        );
        seeds.iter().for_each(|seed| self.stakes[account_of(seed.slot)].unstarted -= 1);
        self.buffers.seeds.write(0, &seeds).map(|()| seeds.len())
    }

    /// Takes the sums of the accounts that have no `lives` left, and has the threads of a `scope` add them to the film.
    pub fn close(&mut self, shipment: &Shipment, lives: &[u32], scope: &Scope<'a>) -> Result<()> {
        let (units, buffers, words) = (self.units, self.buffers, self.units.scales().words());
        let is_over = |&number: &u32| {
            matches!(
                (self.stakes[number as usize], lives[number as usize]),
                (Stake { samples: 1.., unstarted: 0 }, 0)
            )
        };
        let finished = Vec::from_iter((0..self.stakes.len() as u32).filter(is_over));
        for numbers in finished.chunks(buffers.finished.count::<u32>()) {
            buffers.finished.write(0, numbers)?;
            shipment.launch(
                Kernel::Drain,
                Launch { count: (numbers.len() * words) as u32, ..Launch::default() },
            )?;
            for (&number, sums) in numbers
                .iter()
                .zip(buffers.drained.read::<i64>(numbers.len() * words)?.chunks(words))
            {
                self.light += sums[Scales::COLOURS]
                    .chunks(4)
                    .flat_map(|half| &half[..3])
                    .map(|&sum| i128::from(sum))
                    .sum::<i128>();
                let (stake, sums) =
                    (std::mem::take(&mut self.stakes[number as usize]), sums.to_vec());
                scope.spawn(move |_| {
                    units.merge(number as usize, &sums);
                    units.settle(number as usize, -(stake.samples as i64));
                });
            }
        }
        Ok(())
    }
}
