//! The lane traits that kernels are generic over.
//!
//! `f32` is the one-lane [`Real`], for the portable path, the GPU and tests. The wide types cannot
//! be named outside this module: generic code receives one from [`Isa::run`], which is the proof
//! that the processor has its instructions.
//!
//! An instruction set reaches generic code only by inlining, so every function and closure that
//! touches lanes is `#[inline(always)]`. [`Real::outlined`] starts a new function that keeps it.

#![allow(unsafe_code, reason = "SIMD intrinsics, and the transposes built on them")]

#[cfg(target_arch = "x86_64")]
#[macro_use]
mod operators;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod isa;
mod record;
mod scalar;
#[cfg(test)]
mod tests;

use core::ops::{
    Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, Div, Mul, MulAssign, Neg,
    Not, Shl, Shr, Sub,
};

pub use isa::{Isa, Task};
pub use record::{Lanes, select};

/// The most lanes that any [`Real`] has.
pub const MAX_WIDTH: usize = 16;

/// A truth value in each lane.
pub trait Mask:
    Copy
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + BitAndAssign
    + BitOrAssign
{
    /// Lane `i` is bit `i`. Bits past the width are ignored.
    fn from_bits(bits: u32) -> Self;
    /// Bit `i` is lane `i`.
    fn bits(self) -> u32;

    /// The same in every lane.
    #[inline(always)]
    fn splat(value: bool) -> Self {
        Self::from_bits(if value { !0 } else { 0 })
    }

    /// The first `count` lanes.
    #[inline(always)]
    fn first(count: usize) -> Self {
        Self::from_bits((1 << count.min(MAX_WIDTH)) - 1)
    }

    /// Whether some lane is set.
    #[inline(always)]
    fn any(self) -> bool {
        self.bits() != 0
    }

    /// Whether every lane is set.
    #[inline(always)]
    fn all(self) -> bool {
        !(!self).any()
    }

    /// The numbers of the lanes that are set.
    #[inline(always)]
    fn lanes(self) -> impl Iterator<Item = usize> {
        let mut bits = self.bits();
        core::iter::from_fn(move || {
            let lane = (bits != 0).then_some(bits.trailing_zeros() as usize);
            bits &= bits.wrapping_sub(1);
            lane
        })
    }

    /// How many lanes are set.
    #[inline(always)]
    fn count(self) -> usize {
        self.bits().count_ones() as usize
    }
}

/// A `u32` in each lane. Arithmetic wraps, and shifts are by less than 32.
pub trait Uint:
    Lanes<Plain = u32>
    + From<u32>
    + BitAnd<Output = Self>
    + BitAnd<u32, Output = Self>
    + BitOr<Output = Self>
    + BitOr<u32, Output = Self>
    + BitXor<Output = Self>
    + BitXor<u32, Output = Self>
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// What comparisons give.
    type Mask: Mask;

    /// 0, 1, 2 and so on.
    fn iota() -> Self;
    /// The sum.
    fn plus(self, other: impl Into<Self>) -> Self;
    /// The difference.
    fn minus(self, other: impl Into<Self>) -> Self;
    /// The low half of the product.
    fn times(self, other: impl Into<Self>) -> Self;
    /// The lesser.
    fn least(self, other: impl Into<Self>) -> Self;
    /// The greater.
    fn greatest(self, other: impl Into<Self>) -> Self;
    /// `self == other`.
    fn equals(self, other: impl Into<Self>) -> Self::Mask;
    /// `self < other`.
    fn below(self, other: impl Into<Self>) -> Self::Mask;
    /// `yes` where the mask is set, else `no`. [`select`] does this for any record.
    fn blend(mask: Self::Mask, yes: Self, no: Self) -> Self;
    /// Bit 0 becomes bit 31.
    fn reversed(self) -> Self;
    /// The least of all lanes.
    fn reduce_least(self) -> u32;
    /// Moves the lanes under the mask to the front, in order. The others become arbitrary.
    fn compress(self, mask: Self::Mask) -> Self;
    /// Widens a byte for each lane, from the start of `bytes`, which must hold enough.
    fn widen_u8(bytes: &[u8]) -> Self;
    /// Widens a `u16` for each lane, from the start of `halves`, which must hold enough.
    fn widen_u16(halves: &[u16]) -> Self;
    /// `table[self & 15]`, by a shuffle.
    fn lookup(self, table: &[u32; 16]) -> Self;

    /// Whether any of these bits is set.
    #[inline(always)]
    fn has(self, bits: impl Into<Self>) -> Self::Mask {
        !(self & bits.into()).equals(0)
    }

    /// The word at `base + self` for each lane.
    ///
    /// # Safety
    /// Each must be readable, and each lane below 2^31.
    #[doc(hidden)]
    unsafe fn read_words(self, base: *const u32) -> Self;

    /// Transposes words `at..at + 4` of a row for each lane.
    ///
    /// # Safety
    /// Those words must be readable.
    #[doc(hidden)]
    unsafe fn read_quads(rows: &[*const u32; MAX_WIDTH], at: usize) -> [Self; 4];

    /// The reverse of `read_quads`.
    ///
    /// # Safety
    /// Those words must be writable.
    #[doc(hidden)]
    unsafe fn write_quads(quads: [Self; 4], rows: &[*mut u32; MAX_WIDTH], at: usize);
}

/// An `f32` in each lane. Comparisons with a NaN are false.
pub trait Real:
    Lanes<Real = Self, Plain = f32>
    + From<f32>
    + Add<Output = Self>
    + Add<f32, Output = Self>
    + Sub<Output = Self>
    + Sub<f32, Output = Self>
    + Mul<Output = Self>
    + Mul<f32, Output = Self>
    + Div<Output = Self>
    + Div<f32, Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + MulAssign
{
    /// The number of lanes.
    const WIDTH: usize;
    /// What comparisons give.
    type Mask: Mask;
    /// Integers of the same width.
    type Uint: Uint<Real = Self, Mask = Self::Mask>;

    /// Calls `body`, an `#[inline(always)]` closure, as a function of its own that has this type's
    /// instruction set. This keeps large kernels quick to compile.
    fn outlined<R>(body: impl FnOnce() -> R) -> R;

    /// `self * factor + term`, rounded once.
    fn mul_add(self, factor: impl Into<Self>, term: impl Into<Self>) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// Rounds down.
    fn floor(self) -> Self;
    /// `if self < other { self } else { other }`, so a NaN in `self` gives `other`.
    fn min(self, other: impl Into<Self>) -> Self;
    /// `if self > other { self } else { other }`, so a NaN in `self` gives `other`.
    fn max(self, other: impl Into<Self>) -> Self;
    /// `self < other`.
    fn lt(self, other: impl Into<Self>) -> Self::Mask;
    /// `self <= other`.
    fn le(self, other: impl Into<Self>) -> Self::Mask;
    /// `self == other`.
    fn equals(self, other: impl Into<Self>) -> Self::Mask;
    /// Converts integers, read as `i32`.
    fn from_int(int: Self::Uint) -> Self;
    /// Rounds towards zero, to an `i32`. What does not fit, NaN included, gives `i32::MIN`.
    fn to_int(self) -> Self::Uint;

    /// The representation. A computed NaN's differs between devices.
    #[inline(always)]
    fn to_bits(self) -> Self::Uint {
        bytemuck::cast(self)
    }

    /// The value with this representation.
    #[inline(always)]
    fn from_bits(bits: Self::Uint) -> Self {
        bytemuck::cast(bits)
    }

    /// 0.
    #[inline(always)]
    fn zero() -> Self {
        0.0.into()
    }

    /// 1.
    #[inline(always)]
    fn one() -> Self {
        1.0.into()
    }

    /// `self > other`.
    #[inline(always)]
    fn gt(self, other: impl Into<Self>) -> Self::Mask {
        other.into().lt(self)
    }

    /// `self >= other`.
    #[inline(always)]
    fn ge(self, other: impl Into<Self>) -> Self::Mask {
        other.into().le(self)
    }

    /// Neither infinite nor NaN.
    #[inline(always)]
    fn is_finite(self) -> Self::Mask {
        self.abs().lt(f32::INFINITY)
    }

    /// The magnitude.
    #[inline(always)]
    fn abs(self) -> Self {
        Self::from_bits(self.to_bits() & !SIGN)
    }

    /// Negated where the sign bit of `sign` is set.
    #[inline(always)]
    fn times_sign(self, sign: Self) -> Self {
        Self::from_bits(self.to_bits() ^ (sign.to_bits() & SIGN))
    }

    /// Limited to `low..=high`. A NaN gives `low`.
    #[inline(always)]
    fn clamp(self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
        self.max(low).min(high)
    }

    /// `1 / self`.
    #[inline(always)]
    fn recip(self) -> Self {
        Self::one() / self
    }

    /// `1 - self`.
    #[inline(always)]
    fn complement(self) -> Self {
        Self::one() - self
    }

    /// `self * self`.
    #[inline(always)]
    fn squared(self) -> Self {
        self * self
    }

    /// The square root of a value that rounding may have made negative.
    #[inline(always)]
    fn safe_sqrt(self) -> Self {
        self.max(0.0).sqrt()
    }

    /// `self` at 0 and `other` at 1.
    #[inline(always)]
    fn lerp(self, other: Self, amount: Self) -> Self {
        other.mul_add(amount, self * amount.complement())
    }
}

const SIGN: u32 = 1 << 31;
