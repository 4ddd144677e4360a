//! Takes paths under surfaces, until they come out as landings.
//!
//! Walks go in rounds of one step each, closed up so that vectors stay full. The last few stay with the
//! worker, and join those of its next step.

use bytemuck::Zeroable;
use sheaf_geometry::{Awaited, Slab, Sounder};
use sheaf_kernel::surface::Facet;

use sheaf_math::{Lanes, MAX_WIDTH, Mask, Real, Vec3, select};
use sheaf_transport::{Clearing, Dive, Met, Path, Probe, Walk};

use super::staging::Staging;
use super::{Shared, Worker};
use crate::batches::Landing;
use crate::buffer::Buffer;
use crate::columns::Columns;
use crate::depot::{Errand, Waiter};

/// The clearings that a worker remembers: one for each [number](Walk::ball_number).
const CLEARINGS: usize = 1 << 14;
/// So few walks are left for the next step, if that has other work.
const STRAGGLERS: usize = 128;
/// So many rays are worth tracing together.
const RAYS: usize = 192;

/// A worker's paths that are under a surface.
#[derive(Default)]
pub struct Divers {
    /// As they dived, by number.
    paths: Vec<Path>,
    /// How often each has been parked since it last got further.
    tries: Vec<u16>,
    free: Vec<u32>,
    walks: Buffer<Walk>,
    probes: Buffer<Probe>,
    striding: Columns,
    traced: Buffer<Walk>,
    passing: Buffer<Walk>,
    clearings: Vec<Clearing>,
    sounder: Sounder,
}

impl Divers {
    pub fn is_empty(&self) -> bool {
        self.walks.is_empty()
    }

    #[inline(always)]
    pub fn add<F: Real>(&mut self, dive: &Dive<F>) {
        let (mut numbers, lanes) = ([0; MAX_WIDTH], dive.walks | dive.probes);
        for lane in lanes.lanes() {
            numbers[lane] = self.enrol(0);
        }
        let number = F::Uint::load(&numbers);
        dive.path.scatter(&mut self.paths, number, lanes);
        self.walks.append(&Walk::new(&dive.path, dive.flesh, number), dive.walks);
        self.probes.append(
            &Probe { ray: dive.path.ray, weight: dive.path.throughput, scan: dive.scan, number },
            dive.probes,
        );
    }

    /// A number for a path.
    fn enrol(&mut self, tries: u16) -> u32 {
        let number = self.free.pop().unwrap_or_else(|| {
            self.paths.push(Path::zeroed());
            self.tries.push(0);
            self.paths.len() as u32 - 1
        });
        self.tries[number as usize] = tries;
        number
    }

    /// Takes back a walk or a probe that was parked.
    fn recall(&mut self, waiter: &Waiter) {
        let (flesh, scan, path) =
            (waiter.part(Errand::Walk), waiter.part(Errand::Probe), waiter.path);
        if flesh.is_some() || scan.is_some() {
            let number = self.enrol(waiter.tries);
            self.paths[number as usize] = path;
            flesh.into_iter().for_each(|flesh| self.walks.push(Walk::new(&path, flesh, number)));
            scan.into_iter().for_each(|scan| {
                self.probes.push(Probe { ray: path.ray, weight: path.throughput, scan, number })
            });
        }
    }
}

impl Worker {
    #[inline(always)]
    pub(super) fn go_under<F: Real>(&mut self, shared: &Shared) {
        let mut divers = std::mem::take(&mut self.divers);
        self.parking.errands.iter().for_each(|waiter| divers.recall(waiter));
        if !divers.probes.is_empty() {
            F::outlined(
                #[inline(always)]
                || self.scan::<F>(shared, &mut divers),
            );
        }
        divers.clearings.resize(CLEARINGS, Clearing::zeroed());
        divers.striding.reset::<Walk>(divers.walks.len());
        for walks in divers.walks.chunks(F::WIDTH) {
            divers.striding.push(&Walk::<F>::load(walks), F::Mask::first(walks.len()));
        }
        // A walk that was recalled has to use its pages now, so there is at least one round.
        let is_last = self.is_starved && self.survivors.is_empty() && self.landings.is_empty();
        let mut few = 0;
        while divers.striding.len() + divers.traced.len() > few && !shared.is_interrupted() {
            F::outlined(
                #[inline(always)]
                || self.stride::<F>(shared, &mut divers),
            );
            few = if is_last { 0 } else { STRAGGLERS.min(shared.plan.stream / 8) };
            // Rays are left to gather while there are more walks to get on with.
            if divers.traced.len() >= divers.striding.len().min(RAYS)
                || divers.striding.len() <= few
            {
                while !divers.traced.is_empty() {
                    F::outlined(
                        #[inline(always)]
                        || self.meet::<F>(shared, &mut divers),
                    );
                }
            }
        }
        divers.walks.clear();
        let left = divers.striding.rewind();
        for first in (0..left).step_by(F::WIDTH) {
            divers
                .walks
                .append(&divers.striding.get::<Walk<F>>(first), F::Mask::first(left - first));
        }
        self.divers = divers;
    }

    /// One step of each walk, unless that has to be traced.
    #[inline(always)]
    fn stride<F: Real>(&mut self, shared: &Shared, divers: &mut Divers) {
        let count = divers.striding.rewind();
        self.counts.subsurface_steps += count as u64;
        for first in (0..count).step_by(F::WIDTH) {
            let mut walk: Walk<F> = divers.striding.get(first);
            let (clearing, active) =
                self.clearings(shared, divers, &walk, F::Mask::first(count - first));
            let strode = shared.integrator.stride(&mut walk, &clearing, active);
            self.counts.shell_jumps += strode.jumps.count() as u64;
            divers.striding.push(&walk, strode.goes_on);
            if strode.traces.any() {
                divers.traced.append(&walk, strode.traces);
            }
            self.end::<F>(divers, walk.number, active & !strode.goes_on & !strode.traces);
        }
    }

    /// The clearings of the `active` walks, and the lanes that did not have to be parked for them.
    #[inline(always)]
    fn clearings<F: Real>(
        &mut self,
        shared: &Shared,
        divers: &mut Divers,
        walk: &Walk<F>,
        mut active: F::Mask,
    ) -> (Clearing<F>, F::Mask) {
        let (centre, radius) = walk.ball();
        let place = walk.ball_number();
        let mut known = Clearing::<F>::gather(&divers.clearings, place);
        let mut unknown = active
            & !((known.centre - centre).abs().sum().equals(0.0) & known.radius.equals(radius));
        while let Some(lane) = unknown.lanes().next() {
            let (own, reach) = (centre.lane(lane), radius.lane(lane));
            let alike = unknown
                & ((centre - Vec3::<F>::splat(own)).abs().sum().equals(0.0) & radius.equals(reach)
                    | F::Mask::from_bits(1 << lane));
            unknown &= !alike;
            self.counts.clearings += u64::from(shared.prepared.finds_clearings);
            let found = match shared.prepared.finds_clearings {
                true => F::outlined(
                    #[inline(always)]
                    || divers.sounder.sound::<F>(&shared.prepared.world, own, reach),
                ),
                false => Ok(Slab::FULL),
            };
            match found {
                Ok(Slab { normal, heights }) => {
                    let clearing = Clearing { centre: own, radius: reach, normal, heights };
                    (divers.clearings[place.lane(lane) as usize], known) =
                        (clearing, select(alike, Lanes::splat(clearing), known));
                }
                Err(awaited) => {
                    active &= !alike;
                    for lane in alike.lanes() {
                        self.park_walk(divers, &walk.lane(lane), awaited);
                    }
                }
            }
        }
        (known, active)
    }

    /// Traces the walks that need it, once.
    #[inline(always)]
    fn meet<F: Real>(&mut self, shared: &Shared, divers: &mut Divers) {
        let (traced, mut staging) = (std::mem::take(&mut divers.traced), Staging::zeroed());
        let outcomes = self.send::<F, _>(shared, &traced);
        outcomes
            .waiting
            .iter()
            .for_each(|&(at, awaited)| self.park_walk(divers, &traced[at], awaited));
        for numbers in outcomes.missed.chunks(F::WIDTH) {
            let (mut walk, active) =
                (Walk::<F>::gather(&traced, Lanes::load(numbers)), F::Mask::first(numbers.len()));
            let goes_on = shared.integrator.walk_on(&mut walk, active);
            divers.striding.push(&walk, goes_on);
            self.end::<F>(divers, walk.number, active & !goes_on);
        }
        for numbers in outcomes.met.chunks(F::WIDTH) {
            let (mut walk, active) =
                (Walk::<F>::gather(&traced, Lanes::load(numbers)), F::Mask::first(numbers.len()));
            let at = staging
                .fetch::<F>(&shared.prepared.world, &self.hits, numbers, |at| traced[at].ray.time);
            let met =
                shared.integrator.meet(&mut walk, (at, &Facet::load(&staging.facets)), active);
            divers.striding.push(&walk, met.goes_on);
            if met.crosses.any() {
                let mut factors = [1.0; MAX_WIDTH];
                for lane in met.crosses.lanes() {
                    let path = &mut divers.paths[walk.number.lane(lane) as usize];
                    (*path, factors[lane]) = shared.integrator.carry(
                        path,
                        &staging.facets[lane],
                        walk.ray.direction.lane(lane),
                    );
                }
                walk.weight = walk.weight * F::load(&factors);
            }
            if met.passes.any() {
                divers.passing.append(&walk, met.passes);
            }
            self.emerge(shared, divers, (&met, walk.number), numbers);
            self.end::<F>(divers, walk.number, active & !met.goes_on & !met.passes);
        }
        if shared.depot.is_some() {
            outcomes
                .missed
                .iter()
                .chain(&outcomes.met)
                .for_each(|&at| divers.tries[traced[at as usize].number as usize] = 0);
        }
        (self.outcomes, divers.traced) = (outcomes, std::mem::replace(&mut divers.passing, traced));
        divers.passing.clear();
    }

    /// Traces the probes to their ends.
    #[inline(always)]
    fn scan<F: Real>(&mut self, shared: &Shared, divers: &mut Divers) {
        let (mut probes, mut staging) = (Buffer::default(), Staging::zeroed());
        while !divers.probes.is_empty() {
            std::mem::swap(&mut probes, &mut divers.probes);
            divers.probes.clear();
            let outcomes = self.send::<F, Probe>(shared, &probes);
            for &(at, awaited) in &outcomes.waiting {
                let Probe { ray, scan, number, .. } = probes[at];
                let path = Path { ray, ..divers.paths[number as usize] };
                self.park_diver(divers, number, awaited, |tries| {
                    Waiter::of_errand(Errand::Probe, path, &scan, tries)
                });
            }
            outcomes
                .missed
                .iter()
                .for_each(|&at| self.end::<f32>(divers, probes[at as usize].number, true));
            for numbers in outcomes.met.chunks(F::WIDTH) {
                let mut probe = Probe::<F>::gather(&probes, Lanes::load(numbers));
                let at = staging.fetch::<F>(&shared.prepared.world, &self.hits, numbers, |at| {
                    probes[at].ray.time
                });
                let met = shared.integrator.scan(
                    &mut probe,
                    (at, &Facet::load(&staging.facets)),
                    F::Mask::first(numbers.len()),
                );
                divers.probes.append(&probe, met.passes);
                self.emerge(shared, divers, (&met, probe.number), numbers);
                self.end::<F>(divers, probe.number, F::Mask::first(numbers.len()) & !met.passes);
            }
            self.outcomes = outcomes;
        }
    }

    /// Makes landings of the hits with these `numbers` at which light comes out. Each is a path of its own.
    #[inline(always)]
    fn emerge<F: Real>(
        &mut self,
        shared: &Shared,
        divers: &Divers,
        (met, number): (&Met<F>, F::Uint),
        numbers: &[u32],
    ) {
        let mut paths = [Path::zeroed(); MAX_WIDTH];
        met.emerged(&Path::gather(&divers.paths, number)).store(&mut paths);
        for lane in met.emerges.lanes() {
            let mut hit = self.hits[numbers[lane] as usize];
            hit.at.t = 0.0;
            if shared.prepared.world.can_wait() {
                shared.prepared.world.detach(&mut hit);
            }
            self.landings.push(Landing { path: paths[lane], hit });
            self.ledger.count(paths[lane].slot, 1);
        }
    }

    /// Ends the paths with these numbers, in the lanes of `ends`.
    #[inline(always)]
    fn end<F: Real>(&mut self, divers: &mut Divers, number: F::Uint, ends: F::Mask) {
        for lane in ends.lanes() {
            self.ledger.count(divers.paths[number.lane(lane) as usize].slot, -1);
            divers.free.push(number.lane(lane));
        }
    }

    #[cold]
    fn park_walk(&mut self, divers: &mut Divers, walk: &Walk, awaited: Awaited) {
        let path = walk.suspend(&divers.paths[walk.number as usize]);
        self.park_diver(divers, walk.number, awaited, |tries| {
            Waiter::of_errand(Errand::Walk, path, &walk.flesh, tries)
        });
    }

    fn park_diver(
        &mut self,
        divers: &mut Divers,
        number: u32,
        awaited: Awaited,
        waiter: impl FnOnce(u16) -> Waiter,
    ) {
        self.parking.add_errand(awaited, waiter(divers.tries[number as usize]));
        divers.free.push(number);
        self.counts.parked_errands += 1;
    }
}
