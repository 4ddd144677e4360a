//! Filtered lookups in mip-mapped images and in checkerboards.
//!
//! Invariant: any coordinates and widths, NaN included, give a finite result.

use core::f32::consts::SQRT_2;
use core::sync::atomic::{AtomicBool, Ordering};

use sheaf_math::transcendental::{log2, polynomial};
use sheaf_math::{Lanes, Mask, Real, Uint, Vec2, record, select};

use crate::ray::NONE;

/// In [`Image::format`]: a texel is four `f32`s, and not four bytes.
pub const FLOATS: u32 = 1;
/// In [`Image::format`]: red, green and blue are equal, so only one need be decoded.
pub const GREY: u32 = 2;
/// In [`Image::format`]: its bytes are sRGB.
pub const SRGB: u32 = 4;
/// In [`Image::format`]: its bytes are decoded by a table. With neither, they are linear.
pub const TABULATED: u32 = 8;

/// A quick lookup takes one texel unless that is wider than this many filters. A filter is a
/// quarter of a pixel, so the samples of a pixel still cover several texels.
const MAGNIFIED: f32 = 2.0;
/// It takes a filter to be at most this many times longer than wide, so that a texture which is
/// stretched does not come out in steps.
const STRETCH: f32 = 2.0;

record! {
    /// A mip pyramid.
    pub struct Image<F> {
        /// The size of its finest level.
        pub size: Vec2<F>,
        /// The index of that level. The others follow, down to one texel.
        pub first_level: F::Uint,
        /// [`FLOATS`], [`GREY`], [`SRGB`] and [`TABULATED`], plus the start of its 256 entries in
        /// [`Images::decodings`].
        pub format: F::Uint,
    }
}

/// What lies outside the unit square.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// Copies of the image.
    Repeat,
    /// The nearest edge.
    Clamp,
    /// Zero.
    Black,
    /// Copies of the image, every other one mirrored.
    Mirror,
}

/// What lies between texel centres, and between levels.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    /// The nearest texel of the nearest level.
    Nearest,
    /// The same, but bilinear where the finest level is magnified.
    Quick,
    /// A blend of eight texels, which is continuous, and so has slopes.
    Trilinear,
}

/// How an image is read. All lanes read alike.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    /// What lies outside, along s and along t.
    pub wrap: [Wrap; 2],
    /// What lies between texel centres, and between levels.
    pub filter: Filter,
    /// Alpha in every channel, and not the colour.
    pub alpha: bool,
}

/// The images of a scene.
#[derive(Clone, Copy, Debug, Default)]
pub struct Images<'a> {
    /// The pyramids.
    pub images: &'a [Image],
    /// Where each of their levels starts in the pool, in texels of its own format. A level has rows
    /// from the top, and sides half as long as those before it, rounded down.
    pub levels: &'a [u32],
    /// The pool of texels. A texel of bytes has red lowest.
    pub texels: &'a [u32],
    /// Tables of the linear value of each byte.
    pub decodings: &'a [f32],
    /// Runs of indices of images: one for where there is no UDIM tile, then those from 1001 on.
    pub tiles: &'a [u32],
    /// Whether each level is in memory; empty if all are.
    pub resident: &'a [AtomicBool],
}

/// The two texels along one axis that a coordinate lies between.
struct Taps<F: Real> {
    index: [F::Uint; 2],
    inside: [F::Mask; 2],
    /// The share of the second.
    share: F,
}

impl<F: Real> Taps<F> {
    /// `at` has been through [`Wrap::reduce`].
    #[inline(always)]
    fn new(at: F, size: F, wrap: Wrap, smooth: F::Mask) -> Self {
        let x = at.mul_add(size, select(smooth, F::from(-0.5), F::zero()));
        let (first, last) = (x.floor(), size - 1.0);
        let (mut index, mut inside) = ([F::Uint::from(0); 2], [Mask::splat(true); 2]);
        for tap in 0..2 {
            let texel = first + tap as f32;
            let (before, after) = (texel.lt(0.0), texel.gt(last));
            let (low, high) = match wrap {
                Wrap::Repeat => (last, F::zero()),
                Wrap::Clamp | Wrap::Black | Wrap::Mirror => (F::zero(), last),
            };
            index[tap] = select(before, low, select(after, high, texel)).to_int();
            if wrap == Wrap::Black {
                inside[tap] = !(before | after);
            }
        }
        Self { index, inside, share: x - first }
    }
}

impl Wrap {
    /// A coordinate near the unit interval that reads the same texels.
    #[inline(always)]
    fn reduce<F: Real>(self, at: F) -> F {
        match self {
            Self::Repeat => (at - at.floor()).clamp(0.0, 1f32.next_down()),
            Self::Clamp => at.clamp(0.0, 1.0),
            Self::Mirror => ((at * 0.5 + 0.5).floor().mul_add(-2.0, at)).abs().clamp(0.0, 1.0),
            Self::Black => at.clamp(-1.0, 2.0),
        }
    }
}

impl Images<'_> {
    /// The image `index` at `st`, whose origin is the bottom left, for a filter of this `width`
    /// along s and t. The level read is that in which the longer side covers one texel. If it is
    /// absent, it reads as zero, and is named in the lanes of `awaits` that name nothing yet.
    #[inline(always)]
    pub fn read<F: Real>(
        &self,
        index: F::Uint,
        st: Vec2<F>,
        width: Vec2<F>,
        lookup: Lookup,
        active: F::Mask,
        awaits: &mut F::Uint,
    ) -> [F; 3] {
        let image = Image::<F>::gather_alike(self.images, index);
        let at = Vec2::new(lookup.wrap[0].reduce(st.x), lookup.wrap[1].reduce(st.y.complement()));
        let (covered, longest) =
            ((width * image.size).max(Vec2::all(0.0)), image.size.max_component());
        let mut texels = covered.max_component();
        if lookup.filter == Filter::Quick {
            texels = texels.min(covered.x.min(covered.y) * STRETCH);
        }
        let coarsest = (longest.to_bits() >> 23).minus(127);
        let (level, share) = if lookup.filter == Filter::Trilinear {
            let place = log2(texels).clamp(0.0, F::from_int(coarsest));
            (place.to_int(), place - place.floor())
        } else {
            // The exponent of a float is its logarithm, rounded down.
            (((texels * SQRT_2).max(1.0).to_bits() >> 23).minus(127).least(coarsest), F::zero())
        };
        let smooth = match lookup.filter {
            Filter::Quick => (texels * MAGNIFIED).lt(1.0),
            filter => Mask::splat(filter == Filter::Trilinear),
        };
        let (mut result, mut wanted) = ([F::zero(); 3], active);
        for step in 0..2 {
            if !wanted.any() {
                break;
            }
            let level = level.plus(step);
            let mut value = self.read_level((&image, level), at, (lookup, smooth), wanted);
            if !self.resident.is_empty() {
                let page = image.first_level.plus(level);
                let absent = wanted & self.absent::<F>(page);
                *awaits = Uint::blend(absent & awaits.equals(NONE), page, *awaits);
                value = select(absent, [F::zero(); 3], value);
            }
            result =
                if step == 0 { value } else { select(wanted, blend(result, value, share), result) };
            wanted &= share.gt(0.0);
        }
        result
    }

    /// The place of `st` within its UDIM tile, and the index of that tile's image, for the run of
    /// [`Self::tiles`] that starts at `first` and has `count` tiles.
    #[inline(always)]
    pub fn tile<F: Real>(&self, st: Vec2<F>, first: F, count: F) -> [F; 3] {
        let (column, row) = (st.x.floor(), st.y.floor());
        let number = row.mul_add(10.0, column);
        let exists = column.ge(0.0) & column.lt(10.0) & row.ge(0.0) & number.lt(count);
        let entry = first + select(exists, number + 1.0, F::zero());
        [st.x - column, st.y - row, F::from_int(F::Uint::gather(self.tiles, entry.to_int()))]
    }

    #[inline(always)]
    fn absent<F: Real>(&self, level: F::Uint) -> F::Mask {
        let mut bits = 0;
        for lane in 0..F::WIDTH {
            let flag = self.resident.get(level.lane(lane) as usize);
            bits |= u32::from(flag.is_some_and(|flag| !flag.load(Ordering::Relaxed))) << lane;
        }
        Mask::from_bits(bits)
    }

    /// One texel or, in the `smooth` lanes, a blend of four.
    #[inline(always)]
    fn read_level<F: Real>(
        &self,
        (image, level): (&Image<F>, F::Uint),
        at: Vec2<F>,
        (lookup, smooth): (Lookup, F::Mask),
        active: F::Mask,
    ) -> [F; 3] {
        let size = image.size * F::from_bits(F::Uint::from(127).minus(level) << 23);
        let size = Vec2::new(size.x.floor(), size.y.floor()).max(Vec2::all(1.0));
        let start = F::Uint::gather_alike(self.levels, image.first_level.plus(level));
        let (x, y) = (
            Taps::new(at.x, size.x, lookup.wrap[0], smooth),
            Taps::new(at.y, size.y, lookup.wrap[1], smooth),
        );
        let mut corners = [[F::zero(); 3]; 4];
        for corner in 0..4 {
            let (i, j) = (corner & 1, corner >> 1);
            let index = y.index[j].times(size.x.to_int()).plus(x.index[i]).plus(start);
            let texel = self.texel::<F>(index, image.format, lookup.alpha, active);
            corners[corner] = select(x.inside[i] & y.inside[j], texel, corners[corner]);
            if !(active & smooth).any() {
                return corners[0];
            }
        }
        let [a, b, c, d] = corners;
        select(smooth, blend(blend(a, b, x.share), blend(c, d, x.share), y.share), a)
    }

    #[inline(always)]
    fn texel<F: Real>(
        &self,
        index: F::Uint,
        format: F::Uint,
        alpha: bool,
        active: F::Mask,
    ) -> [F; 3] {
        let floats = format.has(FLOATS);
        let mut result = [F::zero(); 3];
        if (active & !floats).any() {
            let word = F::Uint::gather(self.texels, index);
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
            let quads = bytemuck::cast_slice(self.texels.as_chunks::<4>().0);
            let [r, g, b, a] = <[F; 4]>::gather(quads, index);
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
fn blend<F: Real>(mut from: [F; 3], to: [F; 3], share: F) -> [F; 3] {
    for channel in 0..3 {
        from[channel] = (to[channel] - from[channel]).mul_add(share, from[channel]);
    }
    from
}

/// The wave that is 1 from 0 to 1 and -1 from 1 to 2, under a tent filter of radius `1.5 * width`
/// (pbrt-v4's `Checkerboard`).
#[inline(always)]
pub fn square_wave<F: Real>(x: F, width: F) -> F {
    let x = (x * 0.5).floor().mul_add(-2.0, x).clamp(0.0, 2.0);
    let radius = (width * 1.5).clamp(0.0, 1e6);
    // A narrow tent meets one edge at most. The general form would lose all its digits there.
    let edge = (x - (x + 0.5).floor()).abs();
    let across = select(edge.lt(radius), (edge / radius).complement().squared(), F::zero());
    let narrow = select(x.lt(1.0), across.complement(), -across.complement());
    let ends = wave_integral(x + radius) + wave_integral(x - radius);
    let wide = wave_integral(x).mul_add(-2.0, ends) / radius.squared();
    select(radius.le(0.5), narrow, wide)
}

/// The periodic part of the square wave's second integral.
#[inline(always)]
fn wave_integral<F: Real>(x: F) -> F {
    let y = x * 0.5 - (x * 0.5).floor() - 0.5;
    y * y.abs().mul_add(-2.0, 1.0)
}
