//! The sums of a work unit, and how what its paths find is added to them.
//!
//! Invariant: all becomes integers before it is added, so neither the order nor the device can change a sum.

use core::ops::Range;
use core::sync::atomic::{AtomicI64, Ordering::Relaxed};

use sheaf_kernel::art::Art;
use sheaf_kernel::cells::{Cells, FEATURE_QUANTA, TILE_PIXELS};
use sheaf_kernel::fixed::{Fault, FixedPoint, quantize_alpha};
use sheaf_kernel::ray::LATE;
use sheaf_math::{Real, Rgb, Vec3, select};

use crate::features::{SETTLING, diffuse_share};
use crate::{Feature, Integrator, Label};

/// A slot is the number of its unit's account, and in this many low bits its pixel and half-buffer.
pub const HALF_BITS: u32 = HALVES.ilog2();
/// Its bits from this one on hold its stratum.
pub const STRATUM: u32 = 28;

const HALVES: usize = 2 * TILE_PIXELS;

/// The account that a `slot` is in.
#[inline(always)]
pub fn account_of(slot: u32) -> usize {
    ((slot & ((1 << SETTLING) - 1)) >> HALF_BITS) as usize
}

/// What a film counts, and in what.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Scales {
    /// That of light.
    pub fixed_point: FixedPoint,
    /// The cells of its layers.
    pub cells: Cells,
    /// The length that depths are counted in.
    pub distance: f32,
}

impl Scales {
    /// The words of an account that have the four channels of each half of each pixel.
    pub const COLOURS: Range<usize> = 0..4 * HALVES;
    /// Those that count the samples of each with a negative weight. The rest have the three channels of each cell of each pixel.
    pub const NEGATIVES: Range<usize> = 4 * HALVES..5 * HALVES;

    /// The words of an account.
    #[inline(always)]
    pub fn words(&self) -> usize {
        Self::NEGATIVES.end + 3 * TILE_PIXELS * self.cells.count()
    }

    /// The quanta of a `feature`'s albedo, normal and depth, as signed words.
    #[inline(always)]
    pub fn quantize<F: Real>(&self, feature: &Feature<F>) -> [F::Uint; 7] {
        let Feature { albedo: Rgb { r, g, b }, normal: Vec3 { x, y, z }, distance } = *feature;
        let mut quanta = [F::Uint::from(0); 7];
        for (quanta, value) in
            quanta.iter_mut().zip([r, g, b, x, y, z, distance * self.distance.recip()])
        {
            let scaled = select(value.is_finite(), value, F::zero()).mul_add(FEATURE_QUANTA, 0.5);
            *quanta = scaled.clamp(-2e9, 2e9).floor().to_int();
        }
        quanta
    }
}

/// What has become of some light.
pub struct Receipt {
    /// What was added.
    pub quanta: [i64; 3],
    /// The quanta of all channels that the clamp removed.
    pub removed: i64,
    /// What was wrong with it.
    pub fault: Fault,
}

/// The sums of one slot.
#[derive(Clone, Copy)]
pub struct Sums<'a> {
    /// The slot.
    pub slot: u32,
    /// Its whole account.
    pub words: &'a [AtomicI64],
    /// The film's.
    pub scales: &'a Scales,
    /// Other threads may be adding to the account.
    pub is_shared: bool,
}

impl Sums<'_> {
    /// Adds the `light` that a ray of this `kind` has found, which has a `label`.
    #[inline(always)]
    pub fn add_light(
        self,
        integrator: &Integrator,
        (kind, mut light): (u32, Rgb),
        label: impl FnOnce() -> Label,
    ) -> Receipt {
        let (Scales { fixed_point, cells, .. }, mut removed) = (self.scales, 0);
        if kind & LATE != 0
            && let Some(kept) = integrator.clamped(light)
        {
            removed = fixed_point.quantize((light - kept).to_array()).0.iter().sum();
            light = kept;
        }
        let (quanta, fault) = fixed_point.quantize(light.to_array());
        self.add(4 * self.half(), quanta);
        if cells.count() > 0 {
            let label = label();
            if let Some([cell, ..]) = cells.of_features(self.half() & 1) {
                self.add_to_cell(cell, share(quanta, diffuse_share(self.slot, &label)));
            }
            if cells.sorted() > 0 {
                self.sort(&integrator.art, quanta, &label);
            }
        }
        Receipt { quanta, removed, fault }
    }

    /// Adds to its alpha.
    #[inline(always)]
    pub fn add_alpha(self, alpha: f32) {
        self.add(4 * self.half() + 3, [quantize_alpha(alpha)]);
    }

    /// Notes that a sample has a negative weight.
    #[inline(always)]
    pub fn count_negative(self) {
        self.add(Scales::NEGATIVES.start + self.half(), [1]);
    }

    /// Adds the [`words`](Scales::quantize) of a feature.
    #[inline(always)]
    pub fn add_feature(self, words: [u32; 7]) {
        let (half, mut quanta) = (self.half() & 1, [0; 6]);
        let Some([_, of_albedo, _, of_depth]) = self.scales.cells.of_features(half) else { return };
        for (quanta, word) in quanta.iter_mut().zip(words) {
            *quanta = i64::from(word.cast_signed());
        }
        self.add(self.cell(of_albedo), quanta);
        self.add(self.cell(of_depth) + half, [i64::from(words[6].cast_signed())]);
    }

    /// Adds `quanta` to a `cell` of its pixel.
    #[inline(always)]
    pub fn add_to_cell(self, cell: usize, quanta: [i64; 3]) {
        self.add(self.cell(cell), quanta);
    }

    /// Shares `quanta` out among the cells of the layers, so that none is lost.
    #[inline(never)]
    fn sort(self, art: &Art, quanta: [i64; 3], label: &Label) {
        let cells = self.scales.cells;
        if let Some(cell) = cells.of_stratum((self.slot >> STRATUM) as usize) {
            self.add_to_cell(cell, quanta);
        }
        let (category, mut rest) = (art.role::<f32>(label.source()).category, quanta);
        let [Some(diffuse), Some(other)] =
            label.classes().map(|class| cells.of_light(category, class))
        else {
            return;
        };
        match label.diffuse.to_array() {
            [1.0, 1.0, 1.0] => return self.add_to_cell(diffuse, quanta),
            shares if diffuse != other && shares != [0.0; 3] => {
                let part = share(quanta, label.diffuse);
                self.add_to_cell(diffuse, part);
                rest = [0, 1, 2].map(|at| quanta[at] - part[at]);
            }
            _ => {}
        }
        self.add_to_cell(other, rest);
    }

    /// Its place among the halves of the tile's pixels.
    #[inline(always)]
    fn half(self) -> usize {
        self.slot as usize % HALVES
    }

    /// The first word of a `cell` of its pixel.
    #[inline(always)]
    fn cell(self, cell: usize) -> usize {
        Scales::NEGATIVES.end + 3 * (self.half() / 2 * self.scales.cells.count() + cell)
    }

    #[inline(always)]
    fn add<const N: usize>(self, first: usize, quanta: [i64; N]) {
        for (sum, quanta) in self.words[first..first + N].iter().zip(quanta) {
            if self.is_shared {
                sum.fetch_add(quanta, Relaxed);
            } else {
                sum.store(sum.load(Relaxed).wrapping_add(quanta), Relaxed);
            }
        }
    }
}

/// These `shares` of some `quanta`.
#[inline(always)]
fn share([r, g, b]: [i64; 3], shares: Rgb) -> [i64; 3] {
    let of = |quanta: i64, share: f32| (quanta as f64 * f64::from(share)) as i64;
    [of(r, shares.r), of(g, shares.g), of(b, shares.b)]
}
