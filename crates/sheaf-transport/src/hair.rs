//! What is particular to paths among hairs.
//!
//! Invariant: no two vertices of a path draw the same random numbers, although they may be at the same depth.

use sheaf_math::hash::{mix, unit_float};
use sheaf_math::{Real, Uint, select};

use crate::path::Purpose;
use crate::{Integrator, Path};

/// The events of a path up to which those at hairs count towards its limit. White fur needs hundreds more.
const COUNTED: u32 = 8;

/// Where a path meets a fibre that its surface only stands for, as a ribbon does: anywhere, from -1 to 1.
#[inline(always)]
pub(crate) fn offset<F: Real>(path: &Path<F>) -> F {
    unit_float::<F>(mix(path.sampler.hash(Purpose::Direction.at::<F>(path.depth))))
        .mul_add(2.0, -1.0)
}

impl Integrator<'_> {
    /// Takes back the event of a path that has just left a hair, if that does not count.
    #[inline(always)]
    pub(crate) fn excuse<F: Real>(&self, path: &mut Path<F>) {
        if !self.rules.counts_collisions {
            let is_free = !self.events(path).below(COUNTED + 1);
            path.depth = select(is_free, path.depth.minus(1), path.depth);
            path.sampler.sequence =
                select(is_free, mix(path.sampler.sequence.plus(1)), path.sampler.sequence);
        }
    }
}
