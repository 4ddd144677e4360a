//! How the work is scheduled. Nothing here changes a pixel.

use sheaf_math::Isa;
use sheaf_scene::{Error, Result, Settings, Simd};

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
    /// The most units in flight. When all are, camera rays wait.
    pub open_units: usize,
    pub cones: bool,
}

impl Plan {
    pub fn new(settings: &Settings, isa: Isa, prepared: &Prepared) -> Self {
        let batch = settings.batch.map(|batch| batch as usize);
        let sorted = settings.debug.sort.unwrap_or(match batch {
            Some(batch) => batch > 16 * STREAM,
            // Sorting saves page loads. With all in memory it loses, even at 40 million triangles.
            None => prepared.world.residency().is_some(),
        });
        let sorted_batch = sorted.then(|| batch.unwrap_or(SORTED_BATCH));
        Self {
            isa,
            stream: batch
                .map_or(STREAM, |size| size.min(if sorted { STREAM } else { 16 * STREAM })),
            sorted_batch,
            // One ray left in a bin holds its unit open, so they are kept in proportion to the bins.
            open_units: sorted_batch.map_or(OPEN_UNITS, |size| (size / 256).max(64)),
            // Over a top level of one node, a cone has nothing to skip.
            cones: settings.debug.cones.unwrap_or(prepared.world.entry_points() > 16),
        }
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
