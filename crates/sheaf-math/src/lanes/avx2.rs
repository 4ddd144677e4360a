//! Eight lanes, on AVX2.

use core::arch::x86_64::*;

use bytemuck::{cast, cast_slice, pod_read_unaligned};

use super::{MAX_WIDTH, Mask, Real, Uint};

lane_types!(
    __m256,
    __m256i,
    _mm256_set1_epi32,
    _mm256_sllv_epi32,
    _mm256_srlv_epi32,
    ["avx2", "fma", "bmi1", "bmi2", "lzcnt", "popcnt"]
);

/// All ones or all zeros in each lane.
#[derive(Clone, Copy)]
pub struct Bools(__m256);

operator!(Floats, f32: Add::add = _mm256_add_ps);
operator!(Floats, f32: Sub::sub = _mm256_sub_ps);
operator!(Floats, f32: Mul::mul = _mm256_mul_ps);
operator!(Floats, f32: Div::div = _mm256_div_ps);
operator!(Ints, u32: BitAnd::bitand = _mm256_and_si256);
operator!(Ints, u32: BitOr::bitor = _mm256_or_si256);
operator!(Ints, u32: BitXor::bitxor = _mm256_xor_si256);
operator!(Bools: BitAnd::bitand = _mm256_and_ps);
operator!(Bools: BitOr::bitor = _mm256_or_ps);
operator!(Bools: BitXor::bitxor = _mm256_xor_ps);

impl core::ops::Not for Bools {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self(cast([u32::MAX; 8]))
    }
}

impl Mask for Bools {
    #[inline(always)]
    fn from_bits(bits: u32) -> Self {
        let lanes: Ints = cast([1u32, 2, 4, 8, 16, 32, 64, 128]);
        (lanes & bits).equals(lanes)
    }
    #[inline(always)]
    fn bits(self) -> u32 {
        simd!(_mm256_movemask_ps(self.0)) as u32
    }
}

/// For each mask, the lanes that it sets, in order.
static COMPRESSIONS: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut mask = 0;
    while mask < 256 {
        let (mut rest, mut count) = (mask, 0);
        while rest != 0 {
            table[mask][count] = usize::trailing_zeros(rest) as u8;
            (rest, count) = (rest & (rest - 1), count + 1);
        }
        mask += 1;
    }
    table
};

#[inline(always)]
fn transpose(rows: [Ints; 4]) -> [Ints; 4] {
    transpose_blocks!(
        rows,
        _mm256_unpacklo_epi32,
        _mm256_unpackhi_epi32,
        _mm256_unpacklo_epi64,
        _mm256_unpackhi_epi64
    )
}

impl Uint for Ints {
    type Mask = Bools;

    binary_methods!(
        plus = _mm256_add_epi32,
        minus = _mm256_sub_epi32,
        times = _mm256_mullo_epi32,
        least = _mm256_min_epu32,
        greatest = _mm256_max_epu32
    );
    #[inline(always)]
    fn iota() -> Self {
        cast([0u32, 1, 2, 3, 4, 5, 6, 7])
    }
    #[inline(always)]
    fn equals(self, other: impl Into<Self>) -> Bools {
        Bools(cast(simd!(_mm256_cmpeq_epi32(self.0, other.into().0))))
    }
    #[inline(always)]
    fn below(self, other: impl Into<Self>) -> Bools {
        !self.greatest(other).equals(self)
    }
    #[inline(always)]
    fn blend(mask: Bools, yes: Self, no: Self) -> Self {
        cast(simd!(_mm256_blendv_ps(cast(no), cast(yes), mask.0)))
    }
    #[inline(always)]
    fn reversed(self) -> Self {
        reverse_bits!(self, _mm256_shuffle_epi8, _mm256_broadcastsi128_si256)
    }
    #[inline(always)]
    fn reduce_least(self) -> u32 {
        simd! {
            let [low, high]: [__m128i; 2] = cast(self);
            let four = _mm_min_epu32(low, high);
            let two = _mm_min_epu32(four, _mm_shuffle_epi32::<0b1110>(four));
            _mm_cvtsi128_si32(_mm_min_epu32(two, _mm_shuffle_epi32::<1>(two))) as u32
        }
    }
    #[inline(always)]
    fn compress(self, mask: Bools) -> Self {
        let order = Self::widen_u8(&COMPRESSIONS[mask.bits() as usize & 255]);
        Self(simd!(_mm256_permutevar8x32_epi32(self.0, order.0)))
    }
    #[inline(always)]
    fn widen_u8(bytes: &[u8]) -> Self {
        Self(simd!(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(pod_read_unaligned(&bytes[..8])))))
    }
    #[inline(always)]
    fn widen_u16(halves: &[u16]) -> Self {
        Self(simd!(_mm256_cvtepu16_epi32(pod_read_unaligned(cast_slice(&halves[..8])))))
    }
    #[inline(always)]
    fn lookup(self, table: &[u32; 16]) -> Self {
        let [low, high]: [__m256; 2] = cast(*table);
        simd! {
            let low = _mm256_permutevar8x32_ps(low, self.0);
            let high = _mm256_permutevar8x32_ps(high, self.0);
            cast(_mm256_blendv_ps(low, high, cast(self << 28)))
        }
    }
    #[inline(always)]
    unsafe fn read_words(self, base: *const u32) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { _mm256_i32gather_epi32::<4>(base.cast(), self.0) })
    }
    #[inline(always)]
    unsafe fn read_quads(rows: &[*const u32; MAX_WIDTH], at: usize) -> [Self; 4] {
        let mut blocks = [Self::from(0); 4];
        for (i, block) in blocks.iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            *block = Self(unsafe {
                _mm256_loadu2_m128i(rows[i + 4].add(at).cast(), rows[i].add(at).cast())
            });
        }
        transpose(blocks)
    }
    #[inline(always)]
    unsafe fn write_quads(quads: [Self; 4], rows: &[*mut u32; MAX_WIDTH], at: usize) {
        for (i, &Self(all)) in transpose(quads).iter().enumerate() {
            // SAFETY: the caller's promise.
            unsafe {
                _mm256_storeu2_m128i(rows[i + 4].add(at).cast(), rows[i].add(at).cast(), all)
            };
        }
    }
}

impl Real for Floats {
    const WIDTH: usize = 8;
    type Mask = Bools;
    type Uint = Ints;

    binary_methods!(min = _mm256_min_ps, max = _mm256_max_ps);
    #[inline(always)]
    fn outlined<R>(body: impl FnOnce() -> R) -> R {
        simd!(with_features(body))
    }
    #[inline(always)]
    fn mul_add(self, factor: impl Into<Self>, term: impl Into<Self>) -> Self {
        Self(simd!(_mm256_fmadd_ps(self.0, factor.into().0, term.into().0)))
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(simd!(_mm256_sqrt_ps(self.0)))
    }
    #[inline(always)]
    fn floor(self) -> Self {
        Self(simd!(_mm256_floor_ps(self.0)))
    }
    #[inline(always)]
    fn lt(self, other: impl Into<Self>) -> Bools {
        Bools(simd!(_mm256_cmp_ps::<_CMP_LT_OQ>(self.0, other.into().0)))
    }
    #[inline(always)]
    fn le(self, other: impl Into<Self>) -> Bools {
        Bools(simd!(_mm256_cmp_ps::<_CMP_LE_OQ>(self.0, other.into().0)))
    }
    #[inline(always)]
    fn equals(self, other: impl Into<Self>) -> Bools {
        Bools(simd!(_mm256_cmp_ps::<_CMP_EQ_OQ>(self.0, other.into().0)))
    }
    #[inline(always)]
    fn from_int(int: Ints) -> Self {
        Self(simd!(_mm256_cvtepi32_ps(int.0)))
    }
    #[inline(always)]
    fn to_int(self) -> Ints {
        Ints(simd!(_mm256_cvttps_epi32(self.0)))
    }
}
