//! Voxels, in bricks of 8 by 8 by 8 that lie in pages.
//!
//! A grid's root table leads to nodes of 8 by 8 by 8 entries. An entry has the number of a brick
//! in its upper 24 bits, and in the rest the exponent that the brick's 16-bit voxels share. With an
//! exponent of zero, they are all zero and there is no brick.
//!
//! Invariant: a voxel whose page is absent reads as anything, and its lane names that page.

use sheaf_math::hash::unit_float;
use sheaf_math::{Affine, Lanes, Mask, Real, Uint, Vec3, record, select};

use super::Media;
use crate::texture::Images;

/// The voxels along each side of a node.
pub const NODE_SIDE: i32 = 64;
/// The words in a brick.
pub const BRICK_WORDS: u32 = 256;
/// The bricks in a page.
pub const PAGE_BRICKS: u32 = 64;

record! {
    /// A grid, as one volume sees it.
    pub struct Field<F> {
        /// From the volume's space to the grid's, where voxels' centres are whole numbers from zero.
        pub map: Affine<F>,
        /// Its last voxel. The outermost ones hold its background.
        pub last: Vec3<F>,
        /// How far apart neighbours along x and y are in its root table.
        pub strides: [F::Uint; 2],
        /// Where that starts in [`Media::bricks`]. With [`NONE`](crate::ray::NONE) it has no voxels,
        /// and its value is what `map` gives.
        pub root: F::Uint,
        /// How far on the table of each further channel is; zero if there is only one.
        pub channel_stride: F::Uint,
        /// The page of its first brick.
        pub first_page: F::Uint,
    }
}

/// A grid, and what reading it takes.
pub(super) struct Reader<'a, F: Real> {
    pub media: &'a Media<'a>,
    pub images: &'a Images<'a>,
    pub field: Field<F>,
    pub active: F::Mask,
}

impl<F: Real> Reader<'_, F> {
    /// One of the eight voxels around a point, chosen by the bits of `noise` with its weight in
    /// linear interpolation. Tracking is linear in each look-up, so one voxel gives the same picture
    /// as eight (Hofmann and Evans 2021, "Efficient Unbiased Volume Path Tracing on the GPU").
    #[inline(always)]
    pub fn near(&self, point: Vec3<F>, noise: F::Uint, channel: u32, awaits: &mut F::Uint) -> F {
        let jitter = Vec3::new(ten_bits(noise), ten_bits(noise << 10), ten_bits(noise << 20));
        self.voxel(self.field.map.point(point) + jitter, channel, awaits)
    }

    /// The blend of the eight.
    #[inline(always)]
    pub fn linear(&self, point: Vec3<F>, channel: u32, awaits: &mut F::Uint) -> F {
        let at = self.field.map.point(point);
        let low = Vec3::new(at.x.floor(), at.y.floor(), at.z.floor());
        let mut sum = F::zero();
        for corner in 0..8u32 {
            let step = Vec3::<F>::splat(Vec3::new(
                (corner >> 2) as f32,
                (corner >> 1 & 1) as f32,
                (corner & 1) as f32,
            ));
            let shares = Vec3::all(1.0) - (at - low - step).abs();
            sum = self
                .voxel(low + step, channel, awaits)
                .mul_add(shares.x * shares.y * shares.z, sum);
        }
        sum
    }

    /// The voxel whose coordinates are those of `at`, rounded down.
    #[inline(always)]
    fn voxel(&self, at: Vec3<F>, channel: u32, awaits: &mut F::Uint) -> F {
        let (field, bricks) = (&self.field, self.media.bricks);
        let at = at.max(Vec3::all(0.0)).min(field.last);
        let [x, y, z] = [at.x.to_int(), at.y.to_int(), at.z.to_int()];
        let root =
            (x >> 6).times(field.strides[0]).plus((y >> 6).times(field.strides[1])).plus(z >> 6);
        let node = F::Uint::gather(
            bricks,
            root.plus(field.root).plus(field.channel_stride.times(channel)),
        );
        let entry = F::Uint::gather(bricks, node.plus((x & 56) << 3 | y & 56 | z >> 3 & 7));
        let (brick, stored) = (entry >> 8, self.active & entry.has(0xff));
        if !stored.any() {
            return F::zero();
        }
        let page = self.images.locate::<F>(
            field.first_page.plus(brick >> PAGE_BRICKS.ilog2()),
            stored,
            awaits,
        );
        let word = (brick & (PAGE_BRICKS - 1)) << BRICK_WORDS.ilog2()
            | (x & 7) << 5
            | (y & 7) << 2
            | z >> 1 & 3;
        let pair = F::Uint::gather(self.images.texels, select(stored, page.plus(word), 0.into()));
        F::from_int(select(z.has(1), pair & 0xffff_0000, pair << 16))
            * F::from_bits((entry & 0xff) << 23)
    }
}

/// The top ten bits, as the middle of one of so many steps from 0 to 1.
#[inline(always)]
fn ten_bits<F: Real>(bits: F::Uint) -> F {
    unit_float(bits & 0xffc0_0000 | 0x0020_0000)
}
