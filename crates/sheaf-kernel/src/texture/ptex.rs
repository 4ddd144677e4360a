//! Lookups in per-face textures.
//!
//! Invariant: a lookup reads one face. Its neighbours are in the border of each of its levels.

use core::sync::atomic::Ordering::Relaxed;

use sheaf_math::{Lanes, Mask, Real, Uint, Vec2, record, select};

use super::texel::{blend, texel_words};
use super::{Filter, Images, TILE, TILE_LOG2};

/// In [`Face::kind`]: its own texels are all alike.
pub const CONSTANT: u32 = 1;
/// In [`Face::kind`]: so are those around it, and it has no levels.
pub const UNIFORM: u32 = 2;

record! {
    /// A per-face texture.
    pub struct Ptex<F> {
        /// How many faces it has.
        pub count: F,
        /// Where they start in [`Images::faces`].
        pub first_face: F::Uint,
        /// Where their means start in [`Images::means`].
        pub first_mean: F::Uint,
        /// Where its levels start in [`Images::face_levels`].
        pub first_level: F::Uint,
        /// As [`Image::format`](super::Image::format).
        pub format: F::Uint,
    }
}

record! {
    /// A face. Those of one size, in one texture, are a family and share their levels' records.
    pub struct Face<F> {
        /// [`CONSTANT`] and [`UNIFORM`]; the base-2 logarithms of its width and height, in bits 4
        /// to 7 and 8 to 11; and above those, its finest level's place among its texture's.
        pub kind: F::Uint,
        /// Its number in its family.
        pub member: F,
    }
}

record! {
    /// A level of each face of a family, in tiles of at most [`TILE`] texels a side. Tiles, and the
    /// texels in each, are in rows from `v = 0`. A tile has a border of one texel all round.
    pub struct FaceLevel<F> {
        /// Its size. Each side is half of that before it, but at least 1.
        pub size: Vec2<F>,
        /// The page of the first face's first tile. The others follow.
        pub page: F::Uint,
        /// How many faces share a page: a power of two, and 1 if each has several tiles.
        pub sharing: F,
    }
}

impl Images<'_> {
    /// The texture `index` at `uv` on the `face` of about this number, for a filter of this `width`
    /// along u and v; NaN if there is no such face. Where one texel would cover the face, or two
    /// for a trilinear filter, it is the face's mean, and no page is read.
    #[inline(always)]
    pub fn read_ptex<F: Real>(
        &self,
        (index, face): (F::Uint, F),
        [uv, width]: [Vec2<F>; 2],
        (filter, alpha): (Filter, bool),
        active: F::Mask,
        awaits: &mut F::Uint,
    ) -> [F; 3] {
        let ptex = Ptex::<F>::gather_alike(self.ptexes, index);
        let number = (face + 0.5).floor();
        let exists = number.ge(0.0) & number.lt(ptex.count);
        for lane in (active & !exists & number.is_finite()).lanes() {
            if let Some(flag) = self.strays.get(index.lane(lane) as usize)
                && flag.load(Relaxed) == 0
            {
                flag.store(1, Relaxed);
            }
        }
        let number = select(exists, number, F::zero()).to_int();
        let face = Face::<F>::gather_alike(self.faces, ptex.first_face.plus(number));
        let mean = ptex.first_mean.plus(texel_words::<F>(number, ptex.format));
        let mean = self.texel::<F>(self.means, mean, ptex.format, alpha, active);

        let logs = [face.kind >> 4 & 15, face.kind >> 8 & 15];
        let size =
            Vec2::new(F::from_bits(logs[0].plus(127) << 23), F::from_bits(logs[1].plus(127) << 23));
        let coarsest = logs[0].greatest(logs[1]);
        let last = coarsest.plus(u32::from(filter == Filter::Trilinear));
        let (level, share, smooth) = filter.levels(width * size, last);
        let (mut result, mut wanted) = (mean, active & exists & !face.kind.has(UNIFORM));
        for step in 0..2 {
            if !wanted.any() {
                break;
            }
            let (level, mut value) = (level.plus(step), mean);
            let paged = wanted & (level.below(coarsest) | (smooth & level.equals(coarsest)));
            if paged.any() {
                let level = ptex.first_level.plus(face.kind >> 12).plus(level);
                let level = FaceLevel::<F>::gather_alike(self.face_levels, level);
                let (x, y) =
                    (Taps::new(uv.x, level.size.x, smooth), Taps::new(uv.y, level.size.y, smooth));
                let paged = paged & !(face.kind.has(CONSTANT) & x.is_inside & y.is_inside);
                let (start, stride) =
                    self.find_tile((&level, face.member), [&x, &y], ptex.format, paged, awaits);
                let mut corners = [mean; 4];
                for corner in 0..if (paged & smooth).any() { 4 } else { 1 } {
                    let place = y.place.plus(corner >> 1).times(stride).plus(x.place);
                    let word = start.plus(texel_words::<F>(place.plus(corner & 1), ptex.format));
                    corners[corner as usize] =
                        self.texel::<F>(self.texels, word, ptex.format, alpha, paged);
                }
                let [a, b, c, d] = corners;
                let blended = blend(blend(a, b, x.share), blend(c, d, x.share), y.share);
                value = select(paged, select(smooth, blended, a), mean);
            }
            result =
                if step == 0 { value } else { select(wanted, blend(result, value, share), result) };
            wanted &= share.gt(0.0);
        }
        select(exists, result, [F::from(f32::NAN); 3])
    }

    /// The first word of the tile that holds the taps, and the texels in each of its rows.
    #[inline(always)]
    fn find_tile<F: Real>(
        &self,
        (level, member): (&FaceLevel<F>, F),
        [x, y]: [&Taps<F>; 2],
        format: F::Uint,
        active: F::Mask,
        awaits: &mut F::Uint,
    ) -> (F::Uint, F::Uint) {
        let (width, height) = (level.size.x.to_int(), level.size.y.to_int());
        let (columns, rows) =
            (width.plus(TILE - 1) >> TILE_LOG2, height.plus(TILE - 1) >> TILE_LOG2);
        let group = (member / level.sharing).floor();
        let tile = group.to_int().times(rows).plus(y.tile).times(columns).plus(x.tile);
        let start = self.locate::<F>(level.page.plus(tile), active, awaits);
        let stride = width.least(TILE).plus(2);
        let earlier = (member - group * level.sharing).to_int();
        let skipped = earlier.times(stride).times(height.least(TILE).plus(2));
        let skipped = Uint::blend(active, skipped, F::Uint::from(0));
        (start.plus(texel_words::<F>(skipped, format)), stride)
    }
}

/// The two texels along one axis that a coordinate lies between, or the one that it lies in.
struct Taps<F: Real> {
    tile: F::Uint,
    /// The place of the first in that tile, whose border counts.
    place: F::Uint,
    /// The share of the second.
    share: F,
    /// Neither belongs to a neighbour.
    is_inside: F::Mask,
}

impl<F: Real> Taps<F> {
    #[inline(always)]
    fn new(at: F, size: F, smooth: F::Mask) -> Self {
        let x = select(smooth, at.mul_add(size, -0.5).max(-1.0), (at * size).max(0.0)).min(size);
        let first = x.floor().min(size - 1.0);
        let tile = first.max(0.0).to_int() >> TILE_LOG2;
        Self {
            tile,
            place: (first + 1.0).to_int().minus(tile << TILE_LOG2),
            share: x - first,
            is_inside: !smooth | (first.ge(0.0) & first.lt(size - 1.0)),
        }
    }
}
