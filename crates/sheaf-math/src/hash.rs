//! Integer hashes, from which all randomness comes.

use crate::{Real, Uint};

/// A bijection in which every input bit affects every output bit (Wellons's `lowbias32`).
#[inline(always)]
pub fn mix<U: Uint>(x: U) -> U {
    let x = (x ^ x >> 16).times(0x7feb_352d);
    let x = (x ^ x >> 15).times(0x846c_a68b);
    x ^ x >> 16
}

/// Extends a hash with a value. For a given hash, different values give different results.
#[inline(always)]
pub fn combine<U: Uint>(hash: U, value: impl Into<U>) -> U {
    mix(hash.plus(value.into().plus(1).times(0x9e37_79b9)))
}

/// The top 24 bits, as a number from 0 up to but not including 1.
#[inline(always)]
pub fn unit_float<F: Real>(bits: F::Uint) -> F {
    F::from_int(bits >> 8) * (1.0 / (1 << 24) as f32)
}
