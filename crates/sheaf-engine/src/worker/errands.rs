//! What errands share: they trace rays of their own within a step, and sort out what those find.

use bytemuck::Pod;
use sheaf_geometry::Awaited;
use sheaf_kernel::ray::Hit;

use super::parking::is_ready;
use super::{Shared, Worker};
use sheaf_math::Real;

/// The numbers of some rays, by what they have found.
#[derive(Default)]
pub struct Outcomes {
    pub missed: Vec<u32>,
    /// Their hits are ready to be fetched.
    pub met: Vec<u32>,
    pub waiting: Vec<(usize, Awaited)>,
}

impl Worker {
    /// Traces `records` into the worker's hits. The outcomes have to be given back.
    #[inline(always)]
    pub(super) fn send<F: Real, R: Pod>(&mut self, shared: &Shared, records: &[R]) -> Outcomes {
        self.hits.resize(records.len(), Hit::MISS);
        self.tracer.trace::<F, _>(&shared.prepared.world, records, false, &mut self.hits);
        self.counts.errand_rays += records.len() as u64;
        self.sort_out(shared)
    }

    /// The outcomes of the worker's hits.
    pub(super) fn sort_out(&mut self, shared: &Shared) -> Outcomes {
        let (mut outcomes, world) = (std::mem::take(&mut self.outcomes), &shared.prepared.world);
        let Outcomes { missed, met, waiting } = &mut outcomes;
        missed.clear();
        met.clear();
        waiting.clear();
        for (at, hit) in self.hits.iter_mut().enumerate() {
            match Awaited::of(hit) {
                Some(awaited) => waiting.push((at, awaited)),
                None if hit.missed() => missed.push(at as u32),
                None if !world.can_wait() || is_ready(world, hit) => met.push(at as u32),
                None => waiting.push((at, Awaited::Page(hit.page))),
            }
        }
        outcomes
    }
}
