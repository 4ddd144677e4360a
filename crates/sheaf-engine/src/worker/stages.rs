//! One step of a stream: trace, group the hits, shade them a vector at a time, trace the shadows.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;
use sheaf_geometry::World;
use sheaf_kernel::interior::Nest;
use sheaf_kernel::light::ARRIVED;
use sheaf_kernel::ray::{EMERGES, Hit, NONE};
use sheaf_kernel::shader::REGISTERS;
use sheaf_kernel::surface::Facet;
use sheaf_math::{Lanes, Mask, Real, Rgb, Uint};
use sheaf_shading::Trial;
use sheaf_transport::{Label, Lesson, Path, Records, Shadow};

use super::parking::is_ready;
use super::sightings::stratify;
use super::staging::Staging;
use super::{Shared, Worker, path_of};
use crate::batches::Landing;
use crate::crew::Pass;
use crate::depot::Waiter;
use crate::profile::Deed;
use crate::trail::Mark;

impl Worker {
    /// Takes every path of the stream to its next vertex.
    #[inline(always)]
    pub(super) fn advance_paths<F: Real>(
        &mut self,
        shared: &Shared,
        registers: &mut [F; REGISTERS],
    ) {
        let world = &shared.prepared.world;
        self.hits.resize(self.hits.len().max(self.paths.len()), Hit::MISS);
        let split = if shared.plan.cones { self.coherent_from } else { self.paths.len() };
        let (scattered, coherent) = self.paths.split_at(split);
        self.tracer.trace::<F, _>(world, scattered, false, &mut self.hits);
        self.tracer.trace::<F, _>(world, coherent, true, &mut self.hits[split..]);
        self.counts.path_rays += self.paths.len() as u64;
        self.end_tracing::<F>(shared, false);

        let programs = shared.integrator.shaders.program_count() as u32;
        // Light that emerges is shaded apart from light that arrives.
        let kinds = 1 + u32::from(shared.prepared.has_subsurface);
        let [missed, waiting, leaving, gone] = [0, 1, 2, 3].map(|after| kinds * programs + after);
        let fresh = self.paths.len();
        self.probe.lengthen(shared, &self.walkers);
        self.join::<F>(world);
        (self.counts.steps, self.counts.step_room) = (
            self.counts.steps + 1,
            self.counts.step_room + shared.plan.stream.max(self.paths.len()) as u64,
        );
        self.counts.step_paths += self.paths.len() as u64;
        self.tracker.gone.clear();
        if shared.integrator.has_media() {
            F::outlined(
                #[inline(always)]
                || self.fly(shared, registers),
            );
            self.end_stage(shared, |stages| &mut stages.media);
        }
        self.group_hits::<F>(shared, fresh, [missed, waiting, leaving, gone]);
        let order = std::mem::take(&mut self.order);
        let mut rest = &order[..];
        while let Some(&first) = rest.first() {
            let group = self.groups[first as usize];
            let numbers;
            (numbers, rest) =
                rest.split_at(rest.partition_point(|&at| self.groups[at as usize] == group));
            let landing =
                |&at: &u32| Landing { path: self.paths[at as usize], hit: self.hits[at as usize] };
            if let Some(trail) = shared.trail.filter(|_| group <= missed) {
                numbers.iter().map(landing).for_each(|Landing { path, hit }| {
                    trail.note(shared.units, path.slot, Mark::of_hit(&path, &hit))
                });
            }
            if group == gone {
                // Its flight has dealt with it.
            } else if group == leaving {
                self.outgoing.extend(numbers.iter().map(landing));
            } else if group == waiting {
                for &at in numbers {
                    self.parking.add(self.path_waiter(at as usize));
                }
                self.counts.parked_rays += numbers.len() as u64;
            } else if group == missed {
                self.escape::<F>(shared, numbers);
                self.probe.lap(|stages| &mut stages.shading);
            } else if shared.pass.only_looks() || shared.prepared.unlit.is_some() {
                F::outlined(
                    #[inline(always)]
                    || self.sight(shared, numbers, registers),
                );
                self.end_shading(shared, numbers);
            } else {
                F::outlined(
                    #[inline(always)]
                    || {
                        self.shade(
                            shared,
                            (group % programs, group >= programs),
                            numbers,
                            registers,
                        )
                    },
                );
                self.end_shading(shared, numbers);
            }
        }
        self.order = order;
        self.probe.lap(|stages| &mut stages.shading);
    }

    /// Adds the landings, the walkers and the recalled paths to the stream.
    #[inline(always)]
    fn join<F: Real>(&mut self, world: &World) {
        self.hits.truncate(self.paths.len());
        for Landing { path, hit } in self.landings.drain(..) {
            self.paths.push(path);
            self.hits.push(hit);
        }
        self.walkers.iter().for_each(|path| self.paths.push(*path));
        self.walkers.clear();
        self.hits.resize(self.paths.len(), Hit::MISS);
        let mut waiters = std::mem::take(&mut self.parking.paths);
        self.resume::<F>(world, &waiters, self.paths.len());
        waiters.drain(..).for_each(|waiter| self.paths.push(waiter.path));
        self.parking.paths = waiters;
    }

    /// Orders the stream by program, keeping the order within each. If there are batches, the hits
    /// of its first `fresh` paths are leaving for one.
    #[inline(always)]
    fn group_hits<F: Real>(
        &mut self,
        shared: &Shared,
        fresh: usize,
        [missed, waiting, leaving, gone]: [u32; 4],
    ) {
        let world = &shared.prepared.world;

        let leavers = if shared.batches.is_some() && !self.straggling { fresh } else { 0 };
        self.groups.clear();
        let (leaving_hits, staying) = self.hits.split_at_mut(leavers);
        self.groups.extend(leaving_hits.iter_mut().map(|hit| {
            world.detach(hit);
            if hit.awaits != NONE {
                waiting
            } else if hit.missed() {
                missed
            } else {
                leaving
            }
        }));
        // Whether a ray has missed is not for a branch to guess.
        let programs = &shared.prepared.programs[..];
        let group = |hit: &Hit| {
            select_unpredictable(hit.missed(), missed, u32::gather(programs, hit.object))
        };
        if world.can_wait() {
            self.groups.extend(
                staying
                    .iter_mut()
                    .map(|hit| if is_ready(world, hit) { group(hit) } else { waiting }),
            );
        } else {
            self.groups.extend(staying.iter().map(group));
        }
        if shared.prepared.has_subsurface {
            for (group, path) in self.groups.iter_mut().zip(self.paths.iter()).skip(fresh) {
                *group +=
                    if *group < missed && path.ray.kind & EMERGES != 0 { missed / 2 } else { 0 };
            }
        }
        self.tracker.gone.iter().for_each(|&at| self.groups[at as usize] = gone);

        self.order.clear();
        if leaving as usize >= F::WIDTH {
            return self.order.extend(self.sorter.order(self.groups.iter().copied()));
        }
        // With so few groups, a pass of vectors for each is quicker than counting.
        let mut filled = 0;
        self.order.resize(self.groups.len() + F::WIDTH, 0);
        for group in 0..=gone {
            for (first, groups) in (0usize..).step_by(F::WIDTH).zip(self.groups.chunks(F::WIDTH)) {
                let members = F::Uint::load(groups).equals(group) & F::Mask::first(groups.len());
                F::Uint::iota().plus(first as u32).append(&mut self.order, &mut filled, members);
            }
            if filled == self.groups.len() {
                break;
            }
        }
        self.order.truncate(filled);
    }

    /// Traces on with the records that were recalled, and appends their hits to the first `fresh`.
    #[inline(always)]
    fn resume<F: Real>(&mut self, world: &World, waiters: &[Waiter], fresh: usize) {
        self.tries.clear();
        self.hits.truncate(fresh);
        if !waiters.is_empty() {
            self.tries.extend(waiters.iter().map(|waiter| waiter.tries));
            self.hits.extend(waiters.iter().map(|waiter| waiter.hit));
            self.tracer.resume::<F, _>(world, waiters, &mut self.hits[fresh..]);
        }
    }

    /// The tries of the record with this number among so many.
    pub(super) fn tries_of(&self, at: usize, count: usize) -> u16 {
        (at + self.tries.len()).checked_sub(count).map_or(0, |recalled| self.tries[recalled])
    }

    pub(super) fn path_waiter(&self, at: usize) -> Waiter {
        Waiter::of_path(self.paths[at], self.hits[at], self.tries_of(at, self.paths.len()))
    }

    /// A shadow ray that is parked may outlive its path, so it goes on the books.
    pub(super) fn shadow_waiter(&mut self, at: usize) -> Waiter {
        self.ledger.count(self.shadows[at].slot, 1);
        Waiter::of_shadow(&self.shadows[at], self.hits[at], self.tries_of(at, self.shadows.len()))
    }

    /// Ends the paths with these numbers, which hit nothing.
    #[inline(always)]
    fn escape<F: Real>(&mut self, shared: &Shared, numbers: &[u32]) {
        for &at in numbers {
            self.ledger.count(self.paths[at as usize].slot, -1);
        }
        if shared.integrator.lights.infinite_count() == 0 && !shared.integrator.rules.media_cover {
            return;
        }
        for numbers in numbers.chunks(F::WIDTH) {
            let mut path = Path::<F>::gather(&self.paths, Lanes::load(numbers));
            stratify(shared, &mut path, f32::INFINITY.into(), F::Mask::first(numbers.len()));
            for which in 0..shared.integrator.lights.infinite_count() {
                let (light, label, lit) = shared.integrator.escape(&path, which);
                self.add_light(
                    shared,
                    &path,
                    (&light, &label),
                    lit & F::Mask::first(numbers.len()),
                );
            }
            if shared.integrator.rules.media_cover {
                let (weight, is_seen) = shared.integrator.uncovered(&path);
                for lane in (is_seen & F::Mask::first(numbers.len())).lanes() {
                    self.ledger.add_alpha(shared.units, path.slot.lane(lane), -weight.lane(lane));
                }
            }
        }
    }

    /// Shades the hits with these numbers, which share a program.
    #[inline(always)]
    fn shade<F: Real>(
        &mut self,
        shared: &Shared,
        (program, emerges): (u32, bool),
        numbers: &[u32],
        registers: &mut [F; REGISTERS],
    ) {
        self.counts.shaded_hits += numbers.len() as u64;
        self.counts.shading_lanes += numbers.len().next_multiple_of(F::WIDTH) as u64;
        let (mut staging, mut records) = (Staging::zeroed(), Records::default());
        let mut facet = Facet::<F>::zeroed();
        for numbers in numbers.chunks(F::WIDTH) {
            let at = staging.fetch::<F>(&shared.prepared.world, &self.hits, numbers, |at| {
                self.paths[at].ray.time
            });
            if shared.prepared.varies[program as usize] {
                F::outlined(
                    #[inline(always)]
                    || staging.give_varyings(shared.prepared, &self.hits, numbers, registers),
                );
            }
            facet.reload(bytemuck::cast_slice(&staging.facets), size_of::<Facet>() / 4);
            let mut path = Path::<F>::gather(&self.paths, Lanes::load(numbers));
            let active = F::Mask::first(numbers.len());
            stratify(shared, &mut path, at.t, active);
            if let weight @ 1.. = self.node_weight(shared) {
                F::outlined(
                    #[inline(always)]
                    || self.time_nodes(shared, (&path, at, &facet), weight, registers),
                );
            }
            let shaded = shared.integrator.shade(
                (program, emerges),
                &path,
                (at, &facet),
                active,
                (registers, &mut records),
            );
            let (mut continues, mut lives) = (shaded.continues, shaded.continues);
            if let Some(dive) = &records.dive {
                lives |= dive.walks | dive.probes;
                F::outlined(
                    #[inline(always)]
                    || self.divers.add(dive),
                );
            }
            if let Some((audit, audits)) = &records.audit {
                continues &= !*audits;
                F::outlined(
                    #[inline(always)]
                    || self.connector.audits.append(&records.next, audit, *audits),
                );
            }
            if let Some((held, audit, lanes)) = &records.held {
                F::outlined(
                    #[inline(always)]
                    || self.connector.audits.append(held, audit, *lanes),
                );
                lanes.lanes().for_each(|lane| self.ledger.count(held.slot.lane(lane), 1));
            }
            if let Some((photon, lanes)) = &records.photon {
                self.photons.extend(lanes.lanes().map(|lane| photon.lane(lane)));
            }
            if let Some(lessons) = &records.lesson {
                self.note_lessons(shared, lessons);
            }
            for lane in shaded.solves.lanes() {
                let at = numbers[lane] as usize;
                self.connector.hits.push(self.paths[at], self.hits[at], 0);
            }
            self.survivors.append(&records.next, continues);
            if shaded.casts.any() {
                self.shadows.append(&records.shadow, shaded.casts);
            }
            self.note_trials(&records.shadow, shaded.tries);
            let slot = path.slot;
            self.add_light(shared, &path, (&shaded.emitted, &shaded.label), shaded.emits);
            if let Some((light, label, lanes)) = &records.caustic {
                self.add_light(shared, &path, (light, label), *lanes);
            }
            if let Some(features) = &records.feature {
                F::outlined(
                    #[inline(always)]
                    || self.ledger.add_features(shared.units, slot, features),
                );
            }
            for lane in shaded.covers.lanes() {
                self.ledger.add_alpha(shared.units, slot.lane(lane), shaded.alpha.lane(lane));
            }
            let waits = !shaded.awaits.equals(NONE);
            self.counts.shaded_hits -= waits.count() as u64;
            self.note_faults(shared, numbers, active & !waits, registers);
            for lane in (active & !lives & !waits).lanes() {
                self.ledger.count(slot.lane(lane), -1);
            }
            for lane in (shaded.glances | waits).lanes() {
                self.branch(
                    shared,
                    numbers[lane] as usize,
                    shaded.awaits.lane(lane),
                    shaded.media_of_glance.lane(lane),
                );
            }
        }
    }

    /// Adds the `light` that the paths in these `lanes` have found.
    #[inline(always)]
    pub(super) fn add_light<F: Real>(
        &mut self,
        shared: &Shared,
        path: &Path<F>,
        (light, label): (&Rgb<F>, &Label<F>),
        lanes: F::Mask,
    ) {
        for lane in lanes.lanes() {
            self.ledger.add_light(
                shared,
                [path.slot.lane(lane), path.ray.kind.lane(lane), path.depth.lane(lane)],
                light.lane(lane),
                #[inline(always)]
                || label.lane(lane),
            );
        }
    }

    /// Keeps the light samples of these `lanes`, for cache points to learn from.
    #[inline(always)]
    pub(super) fn note_trials<F: Real>(&mut self, shadow: &Shadow<F>, lanes: F::Mask) {
        self.trials.extend(lanes.lanes().map(|lane| Trial {
            from: shadow.ray.origin.lane(lane),
            tally: shadow.tally.lane(lane),
        }));
    }

    /// Keeps the `lesson` of each of some `lanes`, with the number of its path in place of its slot.
    #[inline(always)]
    pub(super) fn note_lessons<F: Real>(
        &mut self,
        shared: &Shared,
        (lesson, lanes): &(Lesson<F>, F::Mask),
    ) {
        for lesson in lanes.lanes().map(|lane| lesson.lane(lane)) {
            self.lessons.push(Lesson { slot: path_of(shared.units, lesson.slot), ..lesson });
        }
    }

    /// The rare outcomes of shading: a hit waits for the page `awaits`, or else sends a glance into `media`.
    #[cold]
    pub(super) fn branch(&mut self, shared: &Shared, at: usize, awaits: u32, media: Nest) {
        let (path, hit) = (self.paths[at], self.hits[at]);
        if awaits == NONE {
            self.survivors.push(shared.integrator.glance(&path, hit.at, media));
            self.ledger.count(path.slot, 1);
        } else {
            shared.prepared.world.detach(&mut self.hits[at]);
            self.parking.add_for_texels(awaits, self.path_waiter(at));
            self.counts.parked_hits += 1;
        }
    }

    /// Traces the shadow rays until each has arrived, been blocked or been parked.
    #[inline(always)]
    pub(super) fn finish_shadows<F: Real>(
        &mut self,
        shared: &Shared,
        registers: &mut [F; REGISTERS],
    ) {
        let world = &shared.prepared.world;
        if shared.integrator.has_media() {
            self.dim_untraced(shared, registers);
        }
        while !(self.shadows.is_empty() && self.parking.shadows.is_empty()) {
            self.hits.resize(self.hits.len().max(self.shadows.len()), Hit::MISS);
            self.tracer.trace::<F, _>(world, &self.shadows, false, &mut self.hits);
            self.counts.shadow_rays += self.shadows.len() as u64;
            self.end_tracing::<F>(shared, true);
            let mut waiters = std::mem::take(&mut self.parking.shadows);
            self.resume::<F>(world, &waiters, self.shadows.len());
            for shadow in waiters.drain(..).map(|waiter| waiter.shadow()) {
                self.shadows.push(shadow);
                self.ledger.count(shadow.slot, -1);
            }
            self.parking.shadows = waiters;
            if shared.integrator.rules.has_boundaries {
                self.dim(shared, registers);
            }

            self.order.clear();
            for place in 0..self.list_unblocked(shared) {
                let at = self.groups[place] as usize;
                let (shadow, hit) = (&self.shadows[at], &mut self.hits[at]);
                if hit.awaits == NONE && hit.missed() {
                    if let Some(trail) = shared.trail {
                        trail.note(
                            shared.units,
                            shadow.slot,
                            Mark::Source(shadow.tally, shadow.ray),
                        );
                    }
                    self.ledger.add_light(
                        shared,
                        [shadow.slot, shadow.ray.kind, shadow.tally],
                        shared.integrator.arrive(shadow),
                        || shadow.label,
                    );
                    self.probe.charge(Deed::Arrived(shadow.tally), 0.0);
                    if matches!(shared.pass, Pass::Pilot { .. }) && shadow.tally != NONE {
                        self.trials
                            .push(Trial { from: shadow.ray.origin, tally: shadow.tally | ARRIVED });
                    }
                } else if is_ready(world, hit) {
                    self.order.push(at as u32);
                    self.note_blocker(shared, at);
                } else {
                    let waiter = self.shadow_waiter(at);
                    self.parking.add(waiter);
                    self.counts.parked_rays += 1;
                }
            }
            self.onward_shadows.clear();
            if !self.order.is_empty() {
                F::outlined(
                    #[inline(always)]
                    || self.attenuate(shared, registers),
                );
            }
            std::mem::swap(&mut self.shadows, &mut self.onward_shadows);
        }
    }

    /// Puts the numbers of the shadow rays that have met nothing opaque at the start of `groups`, with no branch to guess wrongly, and
    /// returns how many they are.
    #[inline(always)]
    fn list_unblocked(&mut self, shared: &Shared) -> usize {
        let (all, mut count) = (self.shadows.len(), 0);
        for at in 0..if self.notes_blockers(shared) { all } else { 0 } {
            if self.hits[at].at.t == 0.0 {
                self.note_blocker(shared, at);
            }
        }
        self.groups.resize(self.groups.len().max(all), 0);
        for (at, hit) in (0..).zip(&self.hits[..all]) {
            self.groups[count] = at;
            count += usize::from(hit.at.t != 0.0);
        }
        count
    }

    /// Takes the shadow rays named in `order` through the surfaces that they hit.
    #[inline(always)]
    fn attenuate<F: Real>(&mut self, shared: &Shared, registers: &mut [F; REGISTERS]) {
        let (mut staging, order) = (Staging::zeroed(), std::mem::take(&mut self.order));
        for numbers in order.chunks(F::WIDTH) {
            let at = staging.fetch::<F>(&shared.prepared.world, &self.hits, numbers, |at| {
                self.shadows[at].ray.time
            });
            staging.give_varyings(shared.prepared, &self.hits, numbers, registers);
            let facet = Facet::<F>::load(&staging.facets);
            let shadow = Shadow::<F>::gather(&self.shadows, Lanes::load(numbers));
            let active = F::Mask::first(numbers.len());
            let behind = shared.integrator.attenuate(&shadow, (at, &facet), active, registers);
            self.onward_shadows.append(&behind.shadow, behind.lit);
            for lane in (!behind.awaits.equals(NONE)).lanes() {
                shared.prepared.world.detach(&mut self.hits[numbers[lane] as usize]);
                let waiter = self.shadow_waiter(numbers[lane] as usize);
                self.parking.add_for_texels(behind.awaits.lane(lane), waiter);
                self.counts.parked_hits += 1;
            }
        }
        self.order = order;
    }
}
