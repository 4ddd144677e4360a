//! How the work is scheduled. Nothing here changes a pixel.

use sheaf_math::Isa;
use sheaf_scene::{Error, Result, Settings, Simd};
use sheaf_store::Store;

use crate::budget::{Budget, Shares};
use crate::depot::Capacity;
use crate::prepared::Prepared;

/// Paths that a worker advances together. Their records then stay in its second-level cache.
const STREAM: usize = 1024;
/// Rays in a sorted batch, unless the settings say.
const SORTED_BATCH: usize = 1 << 20;
/// The most units in flight. Each has 18 KiB of sums.
const OPEN_UNITS: usize = 1 << 16;

pub struct Plan {
    pub isa: Isa,
    /// Paths in a worker's stream.
    pub stream: usize,
    /// Rays in a sorted batch, if there are such batches.
    pub sorted_batch: Option<usize>,
    /// Whether records gather at absent pages.
    gathers: bool,
    pub cones: bool,
}

impl Plan {
    pub fn new(settings: &Settings, isa: Isa, prepared: &Prepared) -> Self {
        let batch = settings.batch.map(|batch| batch as usize);
        let sorted = settings.debug.sort.unwrap_or(match batch {
            Some(batch) => batch > 16 * STREAM,
            // Queues already sort rays by page, and with all in memory sorting loses, even at 40
            // million triangles.
            None => false,
        });
        let sorted_batch =
            sorted.then(|| batch.unwrap_or(SORTED_BATCH).min(Budget::batch(prepared.room)));
        Self {
            isa,
            stream: batch
                .map_or(STREAM, |size| size.min(if sorted { STREAM } else { 16 * STREAM })),
            sorted_batch,
            gathers: settings.debug.sort != Some(false),
            // Over a top level of one node, a cone has nothing to skip.
            cones: settings.debug.cones.unwrap_or(prepared.world.entry_points() > 16),
        }
    }

    /// The most units in flight. When all are, camera rays wait.
    pub fn open_units(&self, shares: Shares, threads: usize) -> usize {
        // One ray left in a bin holds its unit open, so they are kept in proportion to the bins.
        let useful = self
            .sorted_batch
            .map_or(OPEN_UNITS, |size| (size / 256 + shares.waiters / 256).clamp(64, OPEN_UNITS));
        useful.min(shares.units).max(8 * threads)
    }

    /// The threads that only read pages. A disk needs several requests at once to reach its speed.
    pub fn readers(threads: usize) -> usize {
        (threads / 2).clamp(8, 32)
    }

    pub fn capacity(&self, shares: Shares, store: &Store) -> Capacity {
        // Pinned pages must leave most of the pool free to be replaced.
        let pages =
            if store.pages_everything() { 2 } else { (shares.waiters / 512).clamp(16, 512) };
        Capacity { records: shares.waiters, pages, gathers: self.gathers }
    }
}

pub fn instruction_set(settings: &Settings) -> Result<Isa> {
    let Some(simd) = settings.debug.simd else { return Ok(Isa::best()) };
    let (width, name) = match simd {
        Simd::Portable => (1, "portable code"),
        Simd::Avx2 => (8, "AVX2"),
        Simd::Avx512 => (16, "AVX-512"),
    };
    Isa::with_width(width)
        .ok_or_else(|| Error::at("debug.simd", format!("this processor cannot run {name}")))
}

/// The pixels that are rendered.
pub fn pixels(settings: &Settings) -> u64 {
    let [x0, y0, x1, y1] = settings.region();
    u64::from(x1 - x0) * u64::from(y1 - y0)
}
