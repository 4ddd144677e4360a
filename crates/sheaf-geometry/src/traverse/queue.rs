//! The walkers that wait for one kind of step.
//!
//! A loop that sorted walkers into queues one by one would store to addresses that are known only
//! when each step is done, and processors that do not speculate past such stores, as is usual in
//! virtual machines, would then run the steps one after another. So steps only note their outcomes,
//! and [`Queue::extend_where`] sorts afterwards.

use sheaf_math::{Lanes, MAX_WIDTH, Mask, Real, Uint};

/// Rays under way at once: enough to cover a trip to memory, few enough to stay in the first cache.
pub const WALKERS: usize = 32;

/// A number for each place in a queue.
pub type Outcomes = [u32; WALKERS];

#[derive(Clone, Copy)]
pub struct Queue {
    numbers: [u32; WALKERS + MAX_WIDTH],
    pub len: usize,
}

impl Queue {
    pub const EMPTY: Self = Self { numbers: [0; WALKERS + MAX_WIDTH], len: 0 };

    #[inline(always)]
    pub fn push(&mut self, walker: usize) {
        self.numbers[self.len % WALKERS] = walker as u32;
        self.len += 1;
    }

    #[inline(always)]
    pub fn pop(&mut self) -> usize {
        self.len -= 1;
        self.get(self.len)
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> usize {
        self.numbers[at % WALKERS] as usize % WALKERS
    }

    /// Adds those of `other`'s walkers whose outcome is `wanted`.
    #[inline(always)]
    pub fn extend_where<F: Real>(&mut self, other: &Self, outcomes: &Outcomes, wanted: u32) {
        for at in (0..if F::WIDTH == 1 { other.len } else { WALKERS }).step_by(F::WIDTH) {
            let present = F::Uint::iota().plus(at as u32).below(other.len as u32);
            let chosen = present & F::Uint::load(&outcomes[at..]).equals(wanted);
            let numbers = F::Uint::load(&other.numbers[at..]).compress(chosen);
            numbers.store(&mut self.numbers[self.len..self.len + F::WIDTH]);
            self.len += chosen.count();
        }
    }
}
