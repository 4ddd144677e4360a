//! Filtered lookups in mip-mapped images and in checkerboards.
//!
//! Invariant: any coordinates and widths, NaN included, give a finite result.

use core::sync::atomic::{AtomicBool, Ordering};

use sheaf_math::transcendental::log2;
use sheaf_math::{Lanes, Mask, Real, Uint, Vec2, record, select};

use crate::ray::NONE;

/// In [`Image::format`]: a texel is four `f32`s, and not four bytes.
pub const FLOATS: u32 = 1;
/// In [`Image::format`]: red, green and blue are equal, so only one need be decoded.
pub const GREY: u32 = 2;

record! {
    /// A mip pyramid.
    pub struct Image<F> {
        /// The size of its finest level.
        pub size: Vec2<F>,
        /// The index of that level. The others follow, down to one texel.
        pub first_level: F::Uint,
        /// [`FLOATS`] and [`GREY`], plus the start of its 256 entries in [`Images::decodings`].
        pub format: F::Uint,
    }
}

record! {
    /// One level of a pyramid: rows from the top.
    pub struct Level<F> {
        /// Its width and height.
        pub size: Vec2<F>,
        /// Where it starts in the pool, in texels of its own format.
        pub start: F::Uint,
        /// How many levels follow it.
        pub coarser: F::Uint,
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

/// How an image is read. All lanes read alike.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    /// What lies outside, along s and along t.
    pub wrap: [Wrap; 2],
    /// The nearest texel of the nearest level, and not a trilinear blend.
    pub nearest: bool,
    /// Alpha in every channel, and not the colour.
    pub alpha: bool,
}

/// The images of a scene.
#[derive(Clone, Copy, Debug, Default)]
pub struct Images<'a> {
    /// The pyramids.
    pub images: &'a [Image],
    /// Their levels.
    pub levels: &'a [Level],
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
    fn new(at: F, size: F, wrap: Wrap, nearest: bool) -> Self {
        let x = if nearest { at * size } else { at.mul_add(size, -0.5) };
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
        let image = Image::<F>::gather(self.images, index);
        let at = Vec2::new(lookup.wrap[0].reduce(st.x), lookup.wrap[1].reduce(st.y.complement()));
        let coarsest = F::from_int(Level::<F>::gather(self.levels, image.first_level).coarser);
        let level = log2((width * image.size).max_component()).clamp(0.0, coarsest);
        let level = if lookup.nearest { (level + 0.5).floor() } else { level };
        let share = level - level.floor();
        let finer = image.first_level.plus(level.to_int());

        let (mut result, mut wanted) = ([F::zero(); 3], active);
        for step in 0..2 {
            if !wanted.any() {
                break;
            }
            let level = Level::<F>::gather(self.levels, finer.plus(step));
            let mut value = self.read_level(&level, image.format, at, lookup, wanted);
            if !self.resident.is_empty() {
                let absent = wanted & self.absent::<F>(finer.plus(step));
                *awaits = Uint::blend(absent & awaits.equals(NONE), finer.plus(step), *awaits);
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

    #[inline(always)]
    fn read_level<F: Real>(
        &self,
        level: &Level<F>,
        format: F::Uint,
        at: Vec2<F>,
        lookup: Lookup,
        active: F::Mask,
    ) -> [F; 3] {
        let x = Taps::new(at.x, level.size.x, lookup.wrap[0], lookup.nearest);
        let y = Taps::new(at.y, level.size.y, lookup.wrap[1], lookup.nearest);
        let mut corners = [[F::zero(); 3]; 4];
        for (corner, value) in corners.iter_mut().enumerate() {
            let (i, j) = (corner & 1, corner >> 1);
            let index = y.index[j].times(level.size.x.to_int()).plus(x.index[i]).plus(level.start);
            let texel = self.texel::<F>(index, format, lookup.alpha, active);
            *value = select(x.inside[i] & y.inside[j], texel, *value);
            if lookup.nearest {
                return *value;
            }
        }
        let [a, b, c, d] = corners;
        blend(blend(a, b, x.share), blend(c, d, x.share), y.share)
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
            let table = format & !0xff;
            if alpha {
                result = [F::from_int(word >> 24) * (1.0 / 255.0); 3];
            } else {
                result = [F::gather(self.decodings, table | (word & 0xff)); 3];
                if (active & !format.has(GREY)).any() {
                    result[1] = F::gather(self.decodings, table | (word >> 8 & 0xff));
                    result[2] = F::gather(self.decodings, table | (word >> 16 & 0xff));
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
