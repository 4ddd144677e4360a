//! The formats of texels, and their linear values.

use sheaf_math::transcendental::polynomial;
use sheaf_math::{Lanes, Mask, Real, Uint, select};

use super::Images;

/// In a format: a texel is four `f32`s, and not four bytes.
pub const FLOATS: u32 = 1;
/// In a format: red, green and blue are equal, so only one need be decoded.
pub const GREY: u32 = 2;
/// In a format: its bytes are sRGB.
pub const SRGB: u32 = 4;
/// In a format: its bytes are decoded by a table. With neither, they are linear.
pub const TABULATED: u32 = 8;

/// The words in so many texels of `format`.
#[inline(always)]
pub(super) fn texel_words<F: Real>(texels: F::Uint, format: F::Uint) -> F::Uint {
    Uint::blend(format.has(FLOATS), texels << 2, texels)
}

impl Images<'_> {
    /// The colour, or the alpha three times, of the texel that starts at `index` in `words`.
    #[inline(always)]
    pub(super) fn texel<F: Real>(
        &self,
        words: &[u32],
        index: F::Uint,
        format: F::Uint,
        alpha: bool,
        active: F::Mask,
    ) -> [F; 3] {
        let floats = format.has(FLOATS);
        let mut result = [F::zero(); 3];
        if (active & !floats).any() {
            let word = F::Uint::gather(words, index);
            if alpha {
                result = [F::from_int(word >> 24) * (1.0 / 255.0); 3];
            } else {
                result = [self.decode(word & 0xff, format, active); 3];
                if (active & !format.has(GREY)).any() {
                    result[1] = self.decode(word >> 8 & 0xff, format, active);
                    result[2] = self.decode(word >> 16 & 0xff, format, active);
                }
            }
        }
        if (active & floats).any() {
            let quads = bytemuck::cast_slice(words.as_chunks::<4>().0);
            let [r, g, b, a] = <[F; 4]>::gather(quads, index >> 2);
            result = select(floats, if alpha { [a; 3] } else { [r, g, b] }, result);
        }
        result
    }

    /// The linear value of a byte. Arithmetic is several times quicker than a table.
    #[inline(always)]
    fn decode<F: Real>(&self, byte: F::Uint, format: F::Uint, active: F::Mask) -> F {
        let mut value = F::from_int(byte) * (1.0 / 255.0);
        if (active & format.has(SRGB)).any() {
            value = select(format.has(SRGB), srgb(value), value);
        }
        if (active & format.has(TABULATED)).any() {
            value = select(
                format.has(TABULATED),
                F::gather(self.decodings, format & !0xff | byte),
                value,
            );
        }
        value
    }
}

/// The sRGB curve: exact at both ends, and fitted by least squares to within 5e-7 at every byte.
#[inline(always)]
fn srgb<F: Real>(stored: F) -> F {
    const FIT: [f32; 10] = [
        0.9991574,
        0.96327716,
        0.48802918,
        -0.4609535,
        0.8194202,
        -1.3300382,
        1.5933133,
        -1.261193,
        0.5811872,
        -0.11732627,
    ];
    select(
        stored.le(0.04045),
        stored * (1.0 / 12.92),
        polynomial(stored, FIT).mul_add(stored - 1.0, 1.0),
    )
}

/// In this form equal ends give that very value, so the solid part of a mask is exactly 1.
#[inline(always)]
pub(super) fn blend<F: Real>(mut from: [F; 3], to: [F; 3], share: F) -> [F; 3] {
    for channel in 0..3 {
        from[channel] = (to[channel] - from[channel]).mul_add(share, from[channel]);
    }
    from
}
