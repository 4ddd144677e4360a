//! One lane: the definition that the wide types must match, bit for bit.

#[cfg(target_arch = "nvptx64")]
use core::f32::math as rounded;

use super::{Lanes, MAX_WIDTH, Mask, Real, Uint};

#[cfg(not(target_arch = "nvptx64"))]
#[expect(non_camel_case_types, reason = "it stands in for a module")]
type rounded = f32;

impl Mask for bool {
    #[inline(always)]
    fn from_bits(bits: u32) -> Self {
        bits & 1 == 1
    }
    #[inline(always)]
    fn bits(self) -> u32 {
        self.into()
    }
}

impl Lanes for u32 {
    type Real = f32;
    type Plain = u32;
}

impl Lanes for f32 {
    type Real = f32;
    type Plain = f32;
}

impl Uint for u32 {
    type Mask = bool;

    #[inline(always)]
    fn iota() -> Self {
        0
    }
    #[inline(always)]
    fn plus(self, other: impl Into<Self>) -> Self {
        self.wrapping_add(other.into())
    }
    #[inline(always)]
    fn minus(self, other: impl Into<Self>) -> Self {
        self.wrapping_sub(other.into())
    }
    #[inline(always)]
    fn times(self, other: impl Into<Self>) -> Self {
        self.wrapping_mul(other.into())
    }
    #[inline(always)]
    fn least(self, other: impl Into<Self>) -> Self {
        self.min(other.into())
    }
    #[inline(always)]
    fn greatest(self, other: impl Into<Self>) -> Self {
        self.max(other.into())
    }
    #[inline(always)]
    fn equals(self, other: impl Into<Self>) -> bool {
        self == other.into()
    }
    #[inline(always)]
    fn below(self, other: impl Into<Self>) -> bool {
        self < other.into()
    }
    #[inline(always)]
    fn blend(mask: bool, yes: Self, no: Self) -> Self {
        core::hint::select_unpredictable(mask, yes, no)
    }
    #[inline(always)]
    fn reversed(self) -> Self {
        self.reverse_bits()
    }
    #[inline(always)]
    fn reduce_least(self) -> u32 {
        self
    }
    #[inline(always)]
    fn compress(self, _: bool) -> Self {
        self
    }
    #[inline(always)]
    fn widen_u8(bytes: &[u8]) -> Self {
        bytes[0].into()
    }
    #[inline(always)]
    fn widen_u16(halves: &[u16]) -> Self {
        halves[0].into()
    }
    #[inline(always)]
    fn lookup(self, table: &[u32; 16]) -> Self {
        table[self as usize & 15]
    }
    #[inline(always)]
    unsafe fn read_words(self, base: *const u32) -> Self {
        // SAFETY: the caller's promise.
        unsafe { base.add(self as usize).read() }
    }
    #[inline(always)]
    unsafe fn read_quads(rows: &[*const u32; MAX_WIDTH], at: usize) -> [Self; 4] {
        // SAFETY: the caller's promise.
        unsafe { rows[0].add(at).cast::<[u32; 4]>().read() }
    }
    #[inline(always)]
    unsafe fn write_quads(quads: [Self; 4], rows: &[*mut u32; MAX_WIDTH], at: usize) {
        // SAFETY: the caller's promise.
        unsafe { rows[0].add(at).cast::<[u32; 4]>().write(quads) }
    }
}

impl Real for f32 {
    const WIDTH: usize = 1;
    type Mask = bool;
    type Uint = u32;

    #[inline(never)]
    fn outlined<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
    #[inline(always)]
    fn mul_add(self, factor: impl Into<Self>, term: impl Into<Self>) -> Self {
        rounded::mul_add(self, factor.into(), term.into())
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        rounded::sqrt(self)
    }
    #[inline(always)]
    fn floor(self) -> Self {
        rounded::floor(self)
    }
    #[inline(always)]
    fn min(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        if self < other { self } else { other }
    }
    #[inline(always)]
    fn max(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        if self > other { self } else { other }
    }
    #[inline(always)]
    fn lt(self, other: impl Into<Self>) -> bool {
        self < other.into()
    }
    #[inline(always)]
    fn le(self, other: impl Into<Self>) -> bool {
        self <= other.into()
    }
    #[inline(always)]
    fn equals(self, other: impl Into<Self>) -> bool {
        self == other.into()
    }
    #[inline(always)]
    fn from_int(int: u32) -> Self {
        int as i32 as f32
    }
    #[inline(always)]
    fn to_int(self) -> u32 {
        if Real::abs(self) < 2_147_483_648.0 { self as i32 as u32 } else { i32::MIN as u32 }
    }
}
