//! How a worker observes itself, for the [profile](crate::profile) and for the layers of costs.
//!
//! Invariant: nothing here changes a pixel of the picture.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use sheaf_kernel::ray::{Cursor, Hit, NONE};
use sheaf_kernel::shader::{Material, Program, REGISTERS, Shaders, Span, faulted};
use sheaf_kernel::surface::Facet;
use sheaf_math::hash::mix;
use sheaf_math::{Lanes, Mask, Real, Uint};
use sheaf_shading::Run;
use sheaf_store::lock;
use sheaf_transport::{Integrator, Path};

use super::{Shared, Worker};
use crate::crew::Pass;
use crate::faults::Fault;
use crate::profile::{Charge, Deed};
use crate::statistics::Stages;

/// A worker observes every step at first, so that a short render has its tables. Each time that its steps double from twice so many
/// on, it observes half as often, down to one step in so many.
const FIRST_STEPS: u32 = 64;
const STEPS: u32 = 32;
/// In those, it times the program of one vector in so many. A profile of all nodes observes everything.
const VECTORS: u32 = 8;

/// The seconds that reading the clock takes.
static TICK: LazyLock<f32> = LazyLock::new(|| {
    (0..64).map(|_| Instant::now().elapsed().as_secs_f32()).fold(f32::MAX, f32::min)
});

fn busy() -> Duration {
    ThreadTime::now().as_duration()
}

#[derive(Default)]
pub struct Probe {
    pub stages: Stages,
    /// When the present stage began.
    since: Option<Instant>,
    /// The thread's CPU time then, if this step's time is put down to anything. That clock is slower to read, but it stands still while
    /// another process has the core.
    busy: Option<Duration>,
    steps: u32,
    vectors: u32,
    /// The steps that this one stands for, or 0 if it is not observed.
    weight: u32,
    charges: Vec<Charge>,
    /// The cell of the costs, if the film keeps those.
    cell: Option<usize>,
    /// The tests of nodes and leaves for each of the rays that were last traced, if so.
    tests: Vec<u64>,
    /// The slot of each path that has met a fault, and the object or else `NONE`; and whether that was its first hit.
    pub faults: Vec<(u32, u32, bool)>,
}

impl Probe {
    /// Starts a shift.
    pub fn start(&mut self, shared: &Shared) {
        (self.since, self.cell) = (Some(Instant::now()), shared.units.cells().of_costs());
    }

    /// Starts a step that has work.
    pub fn step(&mut self, shared: &Shared) {
        self.weight = 0;
        if shared.pass == Pass::Film && shared.prepared.profile.is_kept {
            self.steps = self.steps.wrapping_add(1);
            let rarity = if shared.prepared.profile.is_deep {
                1
            } else {
                1 << (self.steps / FIRST_STEPS).clamp(1, STEPS).ilog2()
            };
            self.weight = rarity * u32::from(mix(self.steps).is_multiple_of(rarity));
        }
        self.busy = (self.weight > 0 || self.cell.is_some()).then(busy);
    }

    /// Puts the time since the last lap down to a `stage`, and returns the part of it that the thread was busy, if that is known.
    #[inline]
    pub fn lap(&mut self, stage: fn(&mut Stages) -> &mut f64) -> f32 {
        let now = Instant::now();
        let seconds = self.since.replace(now).map_or(0.0, |since| (now - since).as_secs_f64());
        *stage(&mut self.stages) += seconds;
        self.busy.as_mut().map_or(0.0, |since| {
            let now = busy();
            now.saturating_sub(std::mem::replace(since, now)).as_secs_f32()
        })
    }

    /// Notes a `deed` that has taken so many `seconds`, if the step is observed.
    #[inline(always)]
    pub fn charge(&mut self, deed: Deed, seconds: f32) {
        if self.weight > 0 {
            self.charges.push(Charge {
                deed,
                weight: self.weight,
                seconds: seconds * self.weight as f32,
            });
        }
    }

    /// Adds some `seconds`, `segments` and `tests` to the pixel of a `slot`, if costs are kept.
    fn cost(&self, shared: &Shared, slot: u32, seconds: f32, [segments, tests]: [u64; 2]) {
        if let Some(cell) = self.cell {
            shared
                .units
                .sums(slot)
                .add_to_cell(cell, [(seconds * 1e9) as i64, segments as i64, tests as i64]);
        }
    }

    /// Adds a segment to the pixel of each of some `paths`.
    #[inline]
    pub fn lengthen(&self, shared: &Shared, paths: &[Path]) {
        paths
            .iter()
            .take_while(|_| self.cell.is_some())
            .for_each(|path| self.cost(shared, path.slot, 0.0, [1, 0]));
    }

    /// Ends a step, or a shift if it `is_last`. The accounts of the step's paths are still open.
    pub fn report(&mut self, shared: &Shared, is_last: bool) {
        let (world, profile) = (&shared.prepared.world, &shared.prepared.profile);
        if !self.charges.is_empty() {
            profile.take(&mut self.charges, !is_last);
        }
        if let Some(journal) = shared.journal.filter(|_| !self.faults.is_empty()) {
            let faults = &mut lock(&journal.history).faults;
            for &(slot, object, is_seen) in &self.faults {
                let material = (object != NONE).then(|| world.material(object));
                let [name, material] = material.map_or(["", ""], |material| {
                    [world.name(object), &profile.catalogue.materials[material as usize]]
                });
                faults.add(
                    name,
                    Fault {
                        material: material.into(),
                        count: 1,
                        pixel: shared.units.pixel_of(slot),
                        is_seen,
                    },
                );
            }
        }
        self.faults.clear();
    }
}

impl Worker {
    /// Ends a `stage` whose time the paths of the stream share evenly.
    pub(super) fn end_stage(&mut self, shared: &Shared, stage: fn(&mut Stages) -> &mut f64) {
        let each = self.probe.lap(stage) / self.paths.len() as f32;
        self.paths
            .iter()
            .take_while(|_| self.probe.cell.is_some())
            .for_each(|path| self.probe.cost(shared, path.slot, each, [0; 2]));
    }

    /// Ends the tracing of the paths, or of the shadow rays. Traversal interleaves rays, so if costs are kept, each is traced once more
    /// by itself, and has a share of the time by its tests.
    #[inline(always)]
    pub(super) fn end_tracing<F: Real>(&mut self, shared: &Shared, of_shadows: bool) {
        let seconds = self.probe.lap(if of_shadows {
            |stages| &mut stages.shadows
        } else {
            |stages| &mut stages.tracing
        });
        if of_shadows && self.probe.weight > 0 {
            for (shadow, hit) in self.shadows.iter().zip(&self.hits) {
                // A ray is traced again behind each cut-out, and counts once, where it ends.
                let weight = u32::from(hit.at.t == 0.0 || hit.missed()) * self.probe.weight;
                let seconds = seconds / self.shadows.len() as f32 * self.probe.weight as f32;
                self.probe.charges.push(Charge { deed: Deed::Cast(shadow.tally), weight, seconds });
            }
        }
        if self.probe.cell.is_none() {
            return;
        }
        let records: Vec<_> = match of_shadows {
            true => self.shadows.iter().map(|shadow| (shadow.ray, shadow.slot)).collect(),
            false => self.paths.iter().map(|path| (path.ray, path.slot)).collect(),
        };
        let counters = self.tracer.counters;
        self.probe.tests.clear();
        for (ray, _) in &records {
            self.tracer.counters = Default::default();
            self.tracer.trace::<F, _>(&shared.prepared.world, &[*ray], false, &mut [Hit::MISS]);
            self.probe.tests.push(self.tracer.counters.nodes + self.tracer.counters.leaves);
        }
        let each = seconds / self.probe.tests.iter().map(|tests| tests + 1).sum::<u64>() as f32;
        records.iter().zip(&self.probe.tests).for_each(|(&(_, slot), &tests)| {
            self.probe.cost(shared, slot, each * (tests + 1) as f32, [0, tests])
        });
        self.tracer.counters = counters;
        self.probe.lap(|stages| &mut stages.tracing);
    }

    /// Ends the shading of the paths with these `numbers`.
    pub(super) fn end_shading(&mut self, shared: &Shared, numbers: &[u32]) {
        let profile = &shared.prepared.profile;
        if shared.pass == Pass::Film && profile.is_curious() {
            numbers.iter().for_each(|&at| {
                profile.reach(self.hits[at as usize].object, || self.paths[at as usize].depth == 0)
            });
        }
        if self.probe.weight == 0 && self.probe.cell.is_none() {
            return;
        }
        let each = self.probe.lap(|stages| &mut stages.shading) / numbers.len() as f32;
        for &at in numbers {
            let (path, object) = (&self.paths[at as usize], self.hits[at as usize].object);
            self.probe
                .charge(if path.depth == 0 { Deed::Seen(object) } else { Deed::Hit(object) }, each);
            self.probe.cost(shared, path.slot, each, [0; 2]);
        }
        self.probe.lap(|stages| &mut stages.shading);
    }

    /// Whether [`Self::note_blocker`] has anything to do in this step.
    #[inline(always)]
    pub(super) fn notes_blockers(&self, shared: &Shared) -> bool {
        self.probe.weight > 0 || (shared.pass == Pass::Film && shared.prepared.profile.is_curious())
    }

    /// Notes that the shadow ray with this number has met an object.
    #[inline(always)]
    pub(super) fn note_blocker(&mut self, shared: &Shared, at: usize) {
        if shared.pass == Pass::Film && shared.prepared.profile.is_curious() {
            shared.prepared.profile.reach(self.hits[at].object, || false);
        }
        self.probe.charge(Deed::Shadowed(self.hits[at].object), 0.0);
    }

    /// Notes the faults of these `lanes`, which have just shaded the hits with these `numbers`.
    #[inline(always)]
    pub(super) fn note_faults<F: Real>(
        &mut self,
        shared: &Shared,
        numbers: &[u32],
        lanes: F::Mask,
        registers: &[F; REGISTERS],
    ) {
        let programs = faulted(registers);
        for lane in (lanes & !programs.equals(NONE)).lanes() {
            self.note_fault(shared, numbers[lane] as usize, programs.lane(lane));
        }
    }

    /// A light's program runs at the hit that samples it, whose object is not to blame.
    #[cold]
    fn note_fault(&mut self, shared: &Shared, at: usize, constants: u32) {
        let (path, object) = (&self.paths[at], self.hits[at].object);
        let own =
            &shared.integrator.shaders.materials[shared.prepared.world.material(object) as usize];
        let programs = [
            (own.surface_constants, true),
            (own.emission_constants, own.emission_constants > 0),
            (own.opacity_constants, own.opacity_constants > 0),
        ];
        if programs.contains(&(constants, true)) {
            self.probe.faults.push((path.slot, object, path.depth == 0));
        }
    }

    /// The vectors that the next one stands for in the timing of nodes, or 0.
    #[inline(always)]
    pub(super) fn node_weight(&mut self, shared: &Shared) -> u32 {
        if self.probe.weight == 0 || shared.prepared.profile.is_deep {
            return self.probe.weight.min(1);
        }
        self.probe.vectors = self.probe.vectors.wrapping_add(1);
        VECTORS * u32::from(mix(self.probe.vectors).is_multiple_of(VECTORS))
    }

    /// Runs the surface program of a vector of hits beforehand, a texture at a time, and charges each to the first lane's material.
    /// The vector stands for so many as its `weight`.
    #[inline(always)]
    pub(super) fn time_nodes<F: Real>(
        &mut self,
        shared: &Shared,
        (path, at, facet): (&Path<F>, Cursor<F>, &Facet<F>),
        weight: u32,
        registers: &mut [F; REGISTERS],
    ) {
        let (number, shaders) = (facet.material.lane(0), shared.integrator.shaders);
        let Span { start: first, end } =
            shaders.programs[shaders.materials[number as usize].surface as usize].code;
        let (runs, whole) = (
            &shared.prepared.materials.runs()[number as usize][..],
            [Run { count: end - first, origin: None }],
        );
        let material = Material {
            surface: 0.into(),
            ..Material::<F>::gather(shaders.materials, facet.material)
        };
        let (point, width, mut code) = (
            facet.point(),
            path.cone_spread.mul_add(at.t, path.cone_width),
            Span { start: first, end: first },
        );
        let (was_busy, began, first_charge) = (busy(), Instant::now(), self.probe.charges.len());
        for run in if runs.is_empty() { &whole } else { runs } {
            code = Span { start: code.end, end: code.end + run.count };
            let programs = &[Program { code, ..Program::default() }];
            let (integrator, started) = (
                Integrator { shaders: Shaders { programs, ..shaders }, ..shared.integrator },
                Instant::now(),
            );
            integrator.closures(
                (0, &material),
                (&point, width),
                (-path.ray.direction, F::one()),
                registers,
            );
            let seconds = (started.elapsed().as_secs_f32() - *TICK).max(0.0);
            self.probe.charge(Deed::Node(number, run.origin), seconds * weight as f32);
        }
        let (passed, spent) = (began.elapsed(), busy().saturating_sub(was_busy));
        let share = spent.div_duration_f32(passed).min(1.0);
        self.probe.charges[first_charge..].iter_mut().for_each(|charge| charge.seconds *= share);
        // That was no part of the material's own time.
        self.probe.busy.iter_mut().for_each(|since| *since += spent);
    }
}
