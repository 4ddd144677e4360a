//! Sixteen lanes, on AVX-512.

use core::arch::x86_64::*;

use bytemuck::{cast, cast_slice, pod_read_unaligned};

use super::{MAX_WIDTH, Mask, Real, Uint};

lane_types!(
    __m512,
    __m512i,
    _mm512_set1_epi32,
    _mm512_sllv_epi32,
    _mm512_srlv_epi32,
    ["avx512f", "avx512bw", "avx512dq", "avx512vl", "fma", "bmi1", "bmi2", "lzcnt", "popcnt"]
);

#[derive(Clone, Copy)]
pub struct Bools(__mmask16);

operator!(Floats, f32: Add::add = _mm512_add_ps);
operator!(Floats, f32: Sub::sub = _mm512_sub_ps);
operator!(Floats, f32: Mul::mul = _mm512_mul_ps);
operator!(Floats, f32: Div::div = _mm512_div_ps);
operator!(Ints, u32: BitAnd::bitand = _mm512_and_si512);
operator!(Ints, u32: BitOr::bitor = _mm512_or_si512);
operator!(Ints, u32: BitXor::bitxor = _mm512_xor_si512);
operator!(Bools: BitAnd::bitand = _kand_mask16);
operator!(Bools: BitOr::bitor = _kor_mask16);
operator!(Bools: BitXor::bitxor = _kxor_mask16);

impl core::ops::Not for Bools {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl Mask for Bools {
    #[inline(always)]
    fn from_bits(bits: u32) -> Self {
        Self(bits as u16)
    }
    #[inline(always)]
    fn bits(self) -> u32 {
        self.0.into()
    }
}

#[inline(always)]
fn transpose(rows: [Ints; 4]) -> [Ints; 4] {
    transpose_blocks!(
        rows,
        _mm512_unpacklo_epi32,
        _mm512_unpackhi_epi32,
        _mm512_unpacklo_epi64,
        _mm512_unpackhi_epi64
    )
}

impl Uint for Ints {
    type Mask = Bools;

    binary_methods!(
        plus = _mm512_add_epi32,
        minus = _mm512_sub_epi32,
        times = _mm512_mullo_epi32,
        least = _mm512_min_epu32,
        greatest = _mm512_max_epu32
    );
    #[inline(always)]
    fn iota() -> Self {
        cast([0u32, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15])
    }
    #[inline(always)]
    fn equals(self, other: impl Into<Self>) -> Bools {
        Bools(simd!(_mm512_cmpeq_epu32_mask(self.0, other.into().0)))
    }
    #[inline(always)]
    fn below(self, other: impl Into<Self>) -> Bools {
        Bools(simd!(_mm512_cmplt_epu32_mask(self.0, other.into().0)))
    }
    #[inline(always)]
    fn blend(mask: Bools, yes: Self, no: Self) -> Self {
        Self(simd!(_mm512_mask_blend_epi32(mask.0, no.0, yes.0)))
    }
    #[inline(always)]
    fn reversed(self) -> Self {
        reverse_bits!(self, _mm512_shuffle_epi8, _mm512_broadcast_i32x4)
    }
    #[inline(always)]
    fn reduce_least(self) -> u32 {
        simd!(_mm512_reduce_min_epu32(self.0))
    }
    #[inline(always)]
    fn compress(self, mask: Bools) -> Self {
        // Merging, since on Zen 4 the zeroing form waits for its destination register.
        Self(simd!(_mm512_mask_compress_epi32(self.0, mask.0, self.0)))
    }
    #[inline(always)]
    fn widen_u8(bytes: &[u8]) -> Self {
        Self(simd!(_mm512_cvtepu8_epi32(pod_read_unaligned(&bytes[..16]))))
    }
    #[inline(always)]
    fn widen_u16(halves: &[u16]) -> Self {
        Self(simd!(_mm512_cvtepu16_epi32(pod_read_unaligned(cast_slice(&halves[..16])))))
    }
    #[inline(always)]
    fn lookup(self, table: &[u32; 16]) -> Self {
        Self(simd!(_mm512_permutexvar_epi32(self.0, cast::<_, Self>(*table).0)))
    }
    #[inline(always)]
    unsafe fn read_words(self, base: *const u32) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { _mm512_i32gather_epi32::<4>(self.0, base.cast()) })
    }
    #[inline(always)]
    unsafe fn read_quads(rows: &[*const u32; MAX_WIDTH], at: usize) -> [Self; 4] {
        let mut blocks = [Self::from(0); 4];
        for (i, block) in blocks.iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            unsafe {
                let mut all = _mm512_castsi128_si512(_mm_loadu_si128(rows[i].add(at).cast()));
                all = _mm512_inserti32x4::<1>(all, _mm_loadu_si128(rows[i + 4].add(at).cast()));
                all = _mm512_inserti32x4::<2>(all, _mm_loadu_si128(rows[i + 8].add(at).cast()));
                all = _mm512_inserti32x4::<3>(all, _mm_loadu_si128(rows[i + 12].add(at).cast()));
                *block = Self(all);
            }
        }
        transpose(blocks)
    }
    #[inline(always)]
    unsafe fn write_quads(quads: [Self; 4], rows: &[*mut u32; MAX_WIDTH], at: usize) {
        for (i, &Self(all)) in transpose(quads).iter().enumerate() {
            // SAFETY: the caller's promise.
            unsafe {
                _mm_storeu_si128(rows[i].add(at).cast(), _mm512_castsi512_si128(all));
                _mm_storeu_si128(rows[i + 4].add(at).cast(), _mm512_extracti32x4_epi32::<1>(all));
                _mm_storeu_si128(rows[i + 8].add(at).cast(), _mm512_extracti32x4_epi32::<2>(all));
                _mm_storeu_si128(rows[i + 12].add(at).cast(), _mm512_extracti32x4_epi32::<3>(all));
            }
        }
    }
}

impl Real for Floats {
    const WIDTH: usize = 16;
    type Mask = Bools;
    type Uint = Ints;

    binary_methods!(min = _mm512_min_ps, max = _mm512_max_ps);
    #[inline(always)]
    fn outlined<R>(body: impl FnOnce() -> R) -> R {
        simd!(with_features(body))
    }
    #[inline(always)]
    fn mul_add(self, factor: impl Into<Self>, term: impl Into<Self>) -> Self {
        Self(simd!(_mm512_fmadd_ps(self.0, factor.into().0, term.into().0)))
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(simd!(_mm512_sqrt_ps(self.0)))
    }
    #[inline(always)]
    fn floor(self) -> Self {
        Self(simd!(_mm512_roundscale_ps::<{ _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC }>(self.0)))
    }
    #[inline(always)]
    fn lt(self, other: impl Into<Self>) -> Bools {
        Bools(simd!(_mm512_cmp_ps_mask::<_CMP_LT_OQ>(self.0, other.into().0)))
    }
    #[inline(always)]
    fn le(self, other: impl Into<Self>) -> Bools {
        Bools(simd!(_mm512_cmp_ps_mask::<_CMP_LE_OQ>(self.0, other.into().0)))
    }
    #[inline(always)]
    fn equals(self, other: impl Into<Self>) -> Bools {
        Bools(simd!(_mm512_cmp_ps_mask::<_CMP_EQ_OQ>(self.0, other.into().0)))
    }
    #[inline(always)]
    fn from_int(int: Ints) -> Self {
        Self(simd!(_mm512_cvtepi32_ps(int.0)))
    }
    #[inline(always)]
    fn to_int(self) -> Ints {
        Ints(simd!(_mm512_cvttps_epi32(self.0)))
    }
}
