//! Owen-scrambled Sobol points (Burley 2020, "Practical Hash-based Owen Scrambling").
//!
//! Invariant: a random number depends only on its address, never on the order of asking. Each
//! dimension is its own shuffled copy of the first two Sobol dimensions, so in any aligned run of
//! 2^k samples it has one point in every dyadic box of area 2^-k.

use crate::hash::{combine, mix, unit_float};
use crate::{Real, Uint, Vec2, record};

record! {
    /// The random numbers of one sample.
    pub struct Sampler<F> {
        /// Tells sequences apart: a hash of the seed, the pixel and the half-buffer.
        pub sequence: F::Uint,
        /// The sample's place in its sequence.
        pub index: F::Uint,
    }
}

impl<F: Real> Sampler<F> {
    /// Two coordinates, as 32-bit fractions.
    #[inline(always)]
    pub fn bits(self, dimension: F::Uint) -> [F::Uint; 2] {
        let seed = combine(self.sequence, dimension);
        // Shuffling the index keeps aligned runs together, and makes dimensions independent.
        let index = scramble(self.index.reversed(), seed).reversed();
        let (first, second) = (mix(seed ^ 0x68bc_21eb), mix(seed ^ 0x02e5_be93));
        [scramble(index, first).reversed(), scramble(pascal(index), second).reversed()]
    }

    /// A point in the unit square, without its upper edges.
    #[inline(always)]
    pub fn point(self, dimension: F::Uint) -> Vec2<F> {
        let [x, y] = self.bits(dimension);
        Vec2::new(unit_float(x), unit_float(y))
    }

    /// An unstratified hash of the address.
    #[inline(always)]
    pub fn hash(self, dimension: F::Uint) -> F::Uint {
        combine(combine(self.sequence, dimension), self.index)
    }
}

/// A random bijection in which each bit depends only on those below it: Owen scrambling of digits
/// stored in reverse. The constants are from Vegdahl 2021, "Building a Better LK Hash".
#[inline(always)]
fn scramble<U: Uint>(x: U, seed: U) -> U {
    let x = (x ^ x.times(0x3d20_adea)).plus(seed).times(seed >> 16 | 1);
    let x = x ^ x.times(0x0552_6c56);
    x ^ x.times(0x53a2_2864)
}

/// The reversed digits of Sobol's second dimension. Its matrix is Pascal's triangle modulo 2, so by
/// Lucas's theorem digit `j` is the parity of the index's bits whose positions contain `j`'s bits.
#[inline(always)]
fn pascal<U: Uint>(x: U) -> U {
    let x = x ^ (x >> 1 & 0x5555_5555);
    let x = x ^ (x >> 2 & 0x3333_3333);
    let x = x ^ (x >> 4 & 0x0f0f_0f0f);
    let x = x ^ (x >> 8 & 0x00ff_00ff);
    x ^ x >> 16
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_aligned_run_is_stratified_in_every_way() {
        for (sequence, dimension, start) in [(0, 0, 0), (7, 3, 256), (mix(5), 900, 1 << 19)] {
            for x_bits in 0..=8 {
                let boxes: HashSet<_> = (start..start + 256)
                    .map(|index| Sampler::<f32> { sequence, index }.bits(dimension))
                    .map(|[x, y]| (u64::from(x) >> (32 - x_bits), u64::from(y) >> (24 + x_bits)))
                    .collect();
                assert_eq!(boxes.len(), 256);
            }
        }
    }

    /// If two dimensions were correlated, the mean of this product would not be 1/4.
    #[test]
    fn dimensions_are_independent() {
        for dimension in 1..40 {
            let product = |index| {
                let sampler = Sampler::<f32> { sequence: 11, index };
                f64::from(sampler.point(0).x * sampler.point(dimension).x)
            };
            let mean = (0..1 << 14).map(product).sum::<f64>() / f64::from(1 << 14);
            let standard_error = 1.0 / 12.0 / 128.0;
            assert!((mean - 0.25).abs() < 5.0 * standard_error, "dimension {dimension}: {mean}");
        }
    }
}
