//! Filtered lookups in mip-mapped images, per-face textures and checkerboards.
//!
//! Invariant: any coordinates and widths, NaN included, give a finite result.

mod checker;
mod pages;
mod ptex;
mod texel;

use core::f32::consts::SQRT_2;
use core::sync::atomic::{AtomicU8, AtomicU32};

use sheaf_math::transcendental::log2;
use sheaf_math::{Lanes, Mask, Real, Uint, Vec2, record, select};

use crate::ray::NONE;
pub use checker::square_wave;
pub use pages::{FRONT_MARK, LINE_WORDS, MARK, SHRUNK};
pub use ptex::{CONSTANT, Face, FaceLevel, Ptex, UNIFORM};
pub use texel::{FLOATS, GREY, SRGB, TABULATED};
use texel::{blend, texel_words};

/// The texels along a side of a tile, without its border.
pub const TILE: u32 = 1 << TILE_LOG2;
const TILE_LOG2: u32 = 6;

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

record! {
    /// A level of a pyramid, in tiles of [`TILE`] texels a side, or fewer at its right and bottom.
    ///
    /// Tiles, and the texels in each, are in rows from the top. A tile has one more column and row
    /// from those that follow it, round the level's edges, so a blend of four reads one page.
    pub struct Level<F> {
        /// Its size: half of that before it, rounded down.
        pub size: Vec2<F>,
        /// The page of its first tile. Each of the others has the next.
        pub page: F::Uint,
        /// The texels before it in that page, which the smallest levels share.
        pub offset: F::Uint,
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

impl Filter {
    /// The level for a footprint that has `covered` so many of the finest texels along each axis;
    /// the share of the next; and the lanes that blend four texels of a level.
    #[inline(always)]
    fn levels<F: Real>(self, covered: Vec2<F>, coarsest: F::Uint) -> (F::Uint, F, F::Mask) {
        let covered = covered.max(Vec2::all(0.0));
        let mut texels = covered.max_component();
        if self == Self::Trilinear {
            let place = log2(texels).clamp(0.0, F::from_int(coarsest));
            return (place.to_int(), place - place.floor(), Mask::splat(true));
        }
        let mut smooth = Mask::splat(false);
        if self == Self::Quick {
            texels = texels.min(covered.x.min(covered.y) * STRETCH);
            smooth = (texels * MAGNIFIED).lt(1.0);
        }
        // The exponent of a float is its logarithm, rounded down.
        let level = ((texels * SQRT_2).max(1.0).to_bits() >> 23).minus(127).least(coarsest);
        (level, F::zero(), smooth)
    }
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
    /// Its coordinates come from texels, so they mean nothing in a lane that awaits a page.
    pub dependent: bool,
}

/// The images of a scene.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Images<'a> {
    /// The pyramids.
    pub images: &'a [Image],
    /// Their levels.
    pub levels: &'a [Level],
    /// Tables of the linear value of each byte.
    pub decodings: &'a [f32],
    /// Runs of indices of images: one for where there is no UDIM tile, then those from 1001 on.
    pub tiles: &'a [u32],
    /// The per-face textures.
    pub ptexes: &'a [Ptex],
    /// Their faces.
    pub faces: &'a [Face],
    /// The levels of those.
    pub face_levels: &'a [FaceLevel],
    /// Each face's mean, as a texel of its texture's format.
    pub means: &'a [u32],
    /// For each per-face texture, what becomes 1 when it is asked for a face that it lacks.
    pub strays: &'a [AtomicU8],
    /// The memory that pages lie in. A texel of bytes has red lowest.
    pub texels: &'a [u32],
    /// The line of `texels` at which each page starts, or 0 if it is absent.
    pub places: &'a [AtomicU32],
    /// For each page, what is raised to [`MARK`] when it is read.
    pub marks: &'a [AtomicU8],
    /// A count, then so many absent pages that lookups have met, as far as there is room. A page
    /// may be there twice. It may be empty; if threads share it, the count may pass its end.
    pub wanted: &'a [AtomicU32],
}

crate::view!(Images {
    images,
    levels,
    decodings,
    tiles,
    ptexes,
    faces,
    face_levels,
    means,
    strays,
    texels,
    places,
    marks,
    wanted
});

/// The two texels along one axis that a coordinate lies between.
struct Taps<F: Real> {
    first: F::Uint,
    /// How far past the first the second is in their tile: 0 or 1.
    step: F::Uint,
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
        let step = if wrap == Wrap::Repeat { 1.into() } else { index[1].minus(index[0]) };
        Self { first: index[0], step, inside, share: x - first }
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
    /// along s and t. The level read is that in which the longer side covers one texel. A page
    /// that is absent is named in the lanes of `awaits` that name nothing yet.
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
        let coarsest = (image.size.max_component().to_bits() >> 23).minus(127);
        let (level, share, smooth) = lookup.filter.levels(width * image.size, coarsest);
        let mut result = [F::zero(); 3];
        let mut wanted = if lookup.dependent { active & awaits.equals(NONE) } else { active };
        for step in 0..2 {
            if !wanted.any() {
                break;
            }
            let level = Level::gather_alike(self.levels, image.first_level.plus(level).plus(step));
            let value =
                self.read_level((&level, image.format), at, (lookup, smooth), wanted, awaits);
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

    /// One texel or, in the `smooth` lanes, a blend of four.
    #[inline(always)]
    fn read_level<F: Real>(
        &self,
        (level, format): (&Level<F>, F::Uint),
        at: Vec2<F>,
        (lookup, smooth): (Lookup, F::Mask),
        active: F::Mask,
        awaits: &mut F::Uint,
    ) -> [F; 3] {
        let (x, y) = (
            Taps::new(at.x, level.size.x, lookup.wrap[0], smooth),
            Taps::new(at.y, level.size.y, lookup.wrap[1], smooth),
        );
        let width = level.size.x.to_int();
        let above = (y.first >> TILE_LOG2).times(width.plus(TILE - 1) >> TILE_LOG2);
        let page = level.page.plus(above).plus(x.first >> TILE_LOG2);
        let start = self.locate::<F>(page, active, awaits);
        let stride = width.minus(x.first & !(TILE - 1)).least(TILE).plus(1);
        let first = (y.first & (TILE - 1)).times(stride).plus(x.first & (TILE - 1));
        let mut corners = [[F::zero(); 3]; 4];
        for corner in 0..4 {
            let (i, j) = (corner & 1, corner >> 1);
            let index =
                first.plus(x.step.times(i as u32)).plus(y.step.times(stride).times(j as u32));
            let index = start.plus(texel_words::<F>(index.plus(level.offset), format));
            let texel = self.texel::<F>(self.texels, index, format, lookup.alpha, active);
            corners[corner] = select(x.inside[i] & y.inside[j], texel, corners[corner]);
            if !(active & smooth).any() {
                return corners[0];
            }
        }
        let [a, b, c, d] = corners;
        select(smooth, blend(blend(a, b, x.share), blend(c, d, x.share), y.share), a)
    }
}
