//! Takes a stream's rays through the media, in rounds of one step each. The walks that go on are
//! closed up after each step, so every vector but a round's last is full.

use sheaf_kernel::ray::{Hit, NONE, UNTRACED};
use sheaf_kernel::shader::REGISTERS;
use sheaf_math::{Lanes, MAX_WIDTH, Mask, Real, Uint};
use sheaf_transport::{Beam, Event, Flight, Path, Shadow};

use super::sightings::stratify;
use super::{Shared, Worker};
use crate::columns::Columns;
use crate::crew::Pass;
use crate::depot::Waiter;
use crate::trail::Mark;

/// Events are left to gather until there are so many, or the flights are over.
const EVENTS: usize = 512;

/// A worker's storage for tracking.
#[derive(Default)]
pub struct Tracker {
    /// Flights, or else beams.
    walks: Columns,
    events: Columns,
    glows: Columns,
    /// The numbers of the paths that did not reach their hits.
    pub gone: Vec<u32>,
}

/// The distances of up to a vector of `hits`, and the lanes in which those are final and not blocked.
#[inline(always)]
fn distances<F: Real>(hits: &[Hit]) -> (F, F::Mask) {
    let hit = Hit::<F>::load(hits);
    (hit.at.t, hit.awaits.equals(NONE) & hit.at.t.gt(0.0) & F::Mask::first(hits.len()))
}

impl Worker {
    /// Takes each path of the stream that has been traced up to its hit, and each walker as far as
    /// it need not be traced, unless they collide.
    #[inline(always)]
    pub(super) fn fly<F: Real>(&mut self, shared: &Shared, registers: &mut [F; REGISTERS]) {
        let (integrator, count) = (&shared.integrator, self.paths.len());
        self.tracker.walks.reset::<Flight>(count);
        self.tracker.events.reset::<Event>(count + EVENTS + self.parking.events.len());
        self.tracker.glows.reset::<Event>(2 * count + EVENTS);
        for first in (0..count).step_by(F::WIDTH) {
            let (hit, active) = distances::<F>(&self.hits[first..count]);
            let number = F::Uint::iota().plus(first as u32);
            let (flight, flies) =
                integrator.take_off(&Path::<F>::load(&self.paths[first..]), (number, hit), active);
            self.tracker.walks.push(&flight, flies);
        }
        let recalled = std::mem::take(&mut self.parking.events);
        for (number, event) in (count as u32..).zip(recalled.iter().filter_map(Waiter::event)) {
            self.tracker.events.push(&Event::<F>::splat(event.numbered(number)), F::Mask::first(1));
        }
        // Their paths are in the stream only for as long as the events take.
        for waiter in &recalled {
            self.paths.push(waiter.path);
        }
        loop {
            F::outlined(
                #[inline(always)]
                || self.fly_round(shared, count, registers),
            );
            let is_over = self.tracker.walks.len() == 0;
            if is_over || self.tracker.events.len().max(self.tracker.glows.len()) >= EVENTS {
                F::outlined(
                    #[inline(always)]
                    || self.scatter(shared, (count, &recalled), registers),
                );
            }
            if is_over {
                break;
            }
        }
        self.paths.truncate(count);
    }

    /// One step of each flight of the stream's `count` paths.
    #[inline(always)]
    fn fly_round<F: Real>(
        &mut self,
        shared: &Shared,
        count: usize,
        registers: &mut [F; REGISTERS],
    ) {
        let walks = self.count_round::<F>();
        for first in (0..walks).step_by(F::WIDTH) {
            let mut flight: Flight<F> = self.tracker.walks.get(first);
            let flown =
                shared.integrator.fly(&mut flight, F::Mask::first(walks - first), registers);
            self.counts.flight_lookups += flown.looks.count() as u64;
            self.tracker.walks.push(&flight, flown.flies);
            self.tracker.events.push(&flown.event, flown.collides | flown.stops);
            if flown.glows.any() {
                self.tracker.glows.push(
                    &flown.event.glowing(flown.glow, [NONE.into(), flown.glowing]),
                    flown.glows,
                );
            }
            if flown.flames.any() {
                self.tracker.glows.push(
                    &flown.event.glowing(flown.flame, [flown.ember, flown.event.medium]),
                    flown.flames,
                );
            }
            let gone = &mut self.tracker.gone;
            let mut filled = gone.len();
            gone.resize(filled + MAX_WIDTH, 0);
            flight.number.append(gone, &mut filled, flown.collides | flown.dies);
            gone.truncate(filled);
            for lane in flown.dies.lanes() {
                self.ledger.count(self.paths[flight.number.lane(lane) as usize].slot, -1);
            }
            for lane in (flown.arrives | flown.waits).lanes() {
                self.land(shared, (&flight.lane(lane), count), flown.awaits.lane(lane));
            }
        }
    }

    /// Starts a round, and returns how many walks it has.
    #[inline(always)]
    fn count_round<F: Real>(&mut self) -> usize {
        let walks = self.tracker.walks.rewind();
        self.counts.tracking_steps += walks as u64;
        self.counts.tracking_lanes += walks.next_multiple_of(F::WIDTH) as u64;
        walks
    }

    /// Ends the flight of one of `count` paths, which has arrived or else `awaits` a page.
    #[inline(always)]
    fn land(&mut self, shared: &Shared, (flight, count): (&Flight, usize), awaits: u32) {
        let at = flight.number as usize;
        let before = self.paths[at].flown;
        flight.land(&mut self.paths[at]);
        if awaits != NONE {
            shared.prepared.world.detach(&mut self.hits[at]);
            let tries = if self.paths[at].flown == before { self.tries_of(at, count) } else { 0 };
            self.parking
                .add_for_texels(awaits, Waiter::of_path(self.paths[at], self.hits[at], tries));
            self.counts.parked_walks += 1;
        } else if self.paths[at].ray.kind & UNTRACED != 0 {
            self.paths[at].ray.kind &= !UNTRACED;
            self.survivors.push(self.paths[at]);
        } else {
            return;
        }
        self.tracker.gone.push(flight.number);
    }

    /// Deals with the events and the emission so far. The paths after the first `count` are those of
    /// the events that were `recalled`.
    #[inline(always)]
    fn scatter<F: Real>(
        &mut self,
        shared: &Shared,
        (count, recalled): (usize, &[Waiter]),
        registers: &mut [F; REGISTERS],
    ) {
        let glows = self.tracker.glows.rewind();
        for first in (0..glows).step_by(F::WIDTH) {
            let event: Event<F> = self.tracker.glows.get(first);
            let (mut path, active) =
                (Path::<F>::gather(&self.paths, event.number), F::Mask::first(glows - first));
            stratify(shared, &mut path, event.t, active);
            let (light, label, lit) = shared.integrator.glow(&path, &event, active);
            self.add_light(shared, &path, (&light, &label), lit);
        }

        let events = self.tracker.events.rewind();
        for first in (0..events).step_by(F::WIDTH) {
            let (event, active) =
                (self.tracker.events.get::<Event<F>>(first), F::Mask::first(events - first));
            let mut path = Path::<F>::gather(&self.paths, event.number);
            stratify(shared, &mut path, event.t, active);
            let scattered = shared.integrator.scatter(&path, &event, active, registers);
            if let Some(trail) = shared.trail {
                for lane in (scattered.continues | scattered.ends).lanes() {
                    trail.note(
                        shared.units,
                        path.slot.lane(lane),
                        Mark::of_collision(&path.lane(lane), event.t.lane(lane)),
                    );
                }
            }
            if let Some(features) = &scattered.feature {
                self.ledger.add_features(shared.units, path.slot, features);
            }
            // A connection from here is as diffuse as the path's own next ray.
            let arrived = std::mem::replace(&mut path.slot, scattered.next.slot);
            if matches!(shared.pass, Pass::Sightings | Pass::Motion) {
                (scattered.ends & !scattered.holds).lanes().for_each(|lane| {
                    self.sight_medium(shared, &path.lane(lane), &event.lane(lane))
                });
            }
            for lane in scattered.holds.lanes().filter(|_| shared.integrator.rules.media_cover) {
                self.ledger.add_alpha(
                    shared.units,
                    path.slot.lane(lane),
                    -path.throughput.r.lane(lane).signum(),
                );
            }
            let walks = scattered.continues & scattered.next.ray.kind.has(UNTRACED);
            for (list, mask) in
                [(&mut self.walkers, walks), (&mut self.survivors, scattered.continues & !walks)]
            {
                if mask.any() {
                    list.append(&scattered.next, mask);
                }
            }
            self.shadows.append(&scattered.shadow, scattered.casts);
            self.note_trials(&scattered.shadow, scattered.tries);
            if let Some(lessons) = &scattered.lesson {
                self.note_lessons(shared, lessons);
            }
            for (list, mask) in [
                (&mut self.connector.launches, scattered.launches),
                (&mut self.connector.collisions, scattered.solves),
            ] {
                if mask.any() {
                    list.append(&path, &event, mask);
                }
            }
            self.counts.collisions += (scattered.continues | scattered.ends).count() as u64;

            // A light sample on the way is a record of its own for as long as it is parked.
            let (waits, was_parked) =
                (!scattered.awaits.equals(NONE), active & !event.number.below(count as u32));
            for lane in (scattered.ends | (was_parked & !event.is_collision())).lanes() {
                self.ledger.count(path.slot.lane(lane), -1);
            }
            for lane in waits.lanes() {
                let event = event.lane(lane);
                let tries =
                    (event.number as usize).checked_sub(count).map_or(0, |at| recalled[at].tries);
                self.ledger.count(path.slot.lane(lane), i32::from(!event.is_collision()));
                self.parking.add_for_texels(
                    scattered.awaits.lane(lane),
                    Waiter::of_event(
                        Path { slot: arrived.lane(lane), ..path.lane(lane) },
                        &event,
                        tries,
                    ),
                );
                self.counts.parked_walks += 1;
            }
        }
    }

    /// Dims the shadow rays that have not been traced, and drops those that roulette ends.
    #[inline(always)]
    pub(super) fn dim_untraced<F: Real>(
        &mut self,
        shared: &Shared,
        registers: &mut [F; REGISTERS],
    ) {
        self.tries.clear();
        for waiter in
            self.parking.shadows.extract_if(.., |waiter| waiter.path.ray.kind & UNTRACED != 0)
        {
            self.shadows.push(waiter.shadow());
            self.tries.push(waiter.tries);
            self.ledger.count(waiter.shadow().slot, -1);
        }
        self.hits.clear();
        self.hits.resize(self.shadows.len(), Hit::MISS);
        self.dim(shared, registers);
        self.onward_shadows.clear();
        for (shadow, _) in self.shadows.iter_mut().zip(&self.hits).filter(|(_, hit)| hit.at.t > 0.0)
        {
            shadow.ray.kind &= !UNTRACED;
            self.onward_shadows.push(*shadow);
        }
        std::mem::swap(&mut self.shadows, &mut self.onward_shadows);
    }

    /// Takes each shadow ray through the media up to its hit. One that goes dark or is parked is
    /// marked as blocked.
    #[inline(always)]
    pub(super) fn dim<F: Real>(&mut self, shared: &Shared, registers: &mut [F; REGISTERS]) {
        F::outlined(
            #[inline(always)]
            || {
                let count = self.shadows.len();
                self.tracker.walks.reset::<Beam>(count);
                for first in (0..count).step_by(F::WIDTH) {
                    let (hit, active) = distances::<F>(&self.hits[first..count]);
                    let number = F::Uint::iota().plus(first as u32);
                    let (beam, flies) = shared.integrator.shine(
                        &Shadow::<F>::load(&self.shadows[first..]),
                        (number, hit),
                        active,
                    );
                    self.tracker.walks.push(&beam, flies);
                }
                while self.tracker.walks.len() > 0 {
                    self.dim_round(shared, registers);
                }
            },
        );
    }

    #[inline(always)]
    fn dim_round<F: Real>(&mut self, shared: &Shared, registers: &mut [F; REGISTERS]) {
        let walks = self.count_round::<F>();
        for first in (0..walks).step_by(F::WIDTH) {
            let (mut beam, active) =
                (self.tracker.walks.get::<Beam<F>>(first), F::Mask::first(walks - first));
            let dimmed = shared.integrator.dim(&mut beam, active, registers);
            self.counts.shadow_lookups += dimmed.looks.count() as u64;
            self.tracker.walks.push(&beam, dimmed.flies);
            for lane in dimmed.arrives.lanes() {
                beam.lane(lane).land(&mut self.shadows[beam.number.lane(lane) as usize]);
            }
            for lane in dimmed.waits.lanes() {
                self.park_beam(shared, &beam.lane(lane), dimmed.awaits.lane(lane));
            }
            for lane in (active & !dimmed.flies & !dimmed.arrives).lanes() {
                self.hits[beam.number.lane(lane) as usize].at.t = 0.0;
            }
        }
    }

    #[cold]
    fn park_beam(&mut self, shared: &Shared, beam: &Beam, awaits: u32) {
        let at = beam.number as usize;
        let before = self.shadows[at].flown;
        beam.land(&mut self.shadows[at]);
        shared.prepared.world.detach(&mut self.hits[at]);
        let waiter = self.shadow_waiter(at);
        self.parking.add_for_texels(
            awaits,
            if self.shadows[at].flown == before { waiter } else { waiter.after(0) },
        );
        self.counts.parked_walks += 1;
    }
}
