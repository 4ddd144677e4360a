//! Gathers the round segments of several rays, until they fill a vector.

use bytemuck::Zeroable;
use sheaf_math::{Lanes, MAX_WIDTH, Mask, Real};
use sheaf_trace::bundle::Bundle;
use sheaf_trace::records::Line;
use sheaf_trace::walk::{Candidate, Counters};

use super::Walker;
use super::queue::WALKERS;

/// The candidates that wait for a vector to fill. Their walkers stay at their cells meanwhile.
#[derive(Zeroable)]
pub struct Tubes {
    candidates: [Candidate; MAX_WIDTH],
    /// The walker and the primitive of each.
    numbers: [(usize, u32); MAX_WIDTH],
    pub len: usize,
}

impl Tubes {
    /// Adds the segment of a `primitive`, which is in this `lane` of the cell of the walker with this `number`.
    #[inline(always)]
    pub fn push(
        &mut self,
        (number, walker): (usize, &Walker),
        bundle: Bundle,
        (lane, primitive): (usize, u32),
    ) {
        self.candidates[self.len % MAX_WIDTH] = walker.candidate(bundle, lane);
        self.numbers[self.len % MAX_WIDTH] = (number, primitive);
        self.len += 1;
    }

    /// Tests them all.
    #[inline(always)]
    pub fn test<F: Real>(
        &mut self,
        lines: &[Line],
        walkers: &mut [Walker; WALKERS],
        counters: &mut Counters,
    ) {
        Candidate::<F>::load(&self.candidates).test(
            F::Mask::first(std::mem::take(&mut self.len)),
            counters,
            #[inline(always)]
            |lane, piercing| {
                let (walker, primitive) = self.numbers[lane % MAX_WIDTH];
                walkers[walker % WALKERS].pierce(lines, primitive, piercing);
            },
        );
    }
}
