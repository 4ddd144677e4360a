//! The kernels of paths among surfaces.

use sheaf_kernel::ray::{EMERGES, NONE};
use sheaf_kernel::shader::{REGISTERS, faulted};
use sheaf_transport::{Errand, Records, Waiter};

use crate::thread::Thread;
use crate::{Job, Launch, Queue, Tally};

/// Starts a camera sample.
pub fn start(job: &Job, launch: Launch, index: u32) {
    let seed = &job.wave.seeds[index as usize];
    let (thread, path) =
        (Thread::starting(job, launch, index, seed.slot), job.integrator.start(seed));
    if path.throughput.r < 0.0 {
        thread.sums(seed.slot).count_negative();
    }
    if job.integrator.rules.media_cover {
        thread.sums(seed.slot).add_alpha(path.throughput.r);
    }
    thread.send(path);
}

/// Traces a path, as far as the pages that are there allow.
pub fn trace(job: &Job, launch: Launch, index: u32) {
    let thread = Thread::new(job, launch, index);
    let Waiter { path, hit, .. } = thread.record;
    match thread.trace(&path.ray, hit) {
        None => thread.hand_over(thread.record),
        Some(hit) if hit.awaits != NONE => {
            thread.count(Tally::ParkedPaths, 1);
            thread.park(Queue::Ray, hit.awaits, Waiter::of_path(path, hit, 0))
        }
        Some(hit) if job.integrator.has_media() && hit.at.t > 0.0 => {
            thread.file(Queue::Flight, Waiter::of_path(path, hit, 0))
        }
        Some(hit) => thread.land(path, hit),
    }
}

/// Ends a path that has hit nothing.
pub fn escape(job: &Job, launch: Launch, index: u32) {
    let (thread, integrator) = (Thread::new(job, launch, index), &job.integrator);
    let path = &thread.record.path;
    for which in 0..integrator.lights.infinite_count() {
        if let (light, label, true) = integrator.escape(path, which) {
            thread.add_light((path.slot, path.ray.kind), light, label);
        }
    }
    if integrator.rules.media_cover
        && let (weight, true) = integrator.uncovered(path)
    {
        thread.sums(path.slot).add_alpha(-weight);
    }
}

/// Shades a hit.
pub fn shade(job: &Job, launch: Launch, index: u32) {
    let (mut thread, mut registers, mut records) =
        (Thread::new(job, launch, index), [0.0; REGISTERS], Records::default());
    let Waiter { path, hit, .. } = thread.record;
    let facet = match thread.facet(&mut registers) {
        Ok(facet) => facet,
        Err(page) => return thread.retry(thread.queue_of(&path, &hit), page),
    };
    let program = (job.programs[hit.object as usize], path.ray.kind & EMERGES != 0);
    let shaded = job.integrator.shade(
        program,
        &path,
        (hit.at, &facet),
        true,
        (&mut registers, &mut records),
    );
    if shaded.awaits != NONE {
        return thread.retry(thread.queue_of(&path, &hit), shaded.awaits);
    }
    // The processor makes connections through glass, and says which object is to blame for a fault.
    let connects = shaded.solves
        || matches!(records.audit, Some((_, true)))
        || matches!(records.held, Some((.., true)));
    if connects || faulted(&registers) != NONE {
        return thread.hand_over(thread.record);
    }

    if shaded.emits {
        thread.add_light((path.slot, path.ray.kind), shaded.emitted, shaded.label);
    }
    if let Some((light, label, true)) = records.caustic {
        thread.add_light((path.slot, path.ray.kind), light, label);
    }
    if let Some((feature, true)) = &records.feature {
        thread.sums(path.slot).add_feature(job.scales.quantize(feature));
    }
    if shaded.covers {
        thread.sums(path.slot).add_alpha(shaded.alpha);
    }
    if shaded.casts {
        thread.fork().cast(&records.shadow);
    }
    if shaded.glances {
        thread.fork().send(job.integrator.glance(&path, hit.at, shaded.media_of_glance));
    }
    match &records.dive {
        Some(dive) if dive.walks => {
            thread.file(Queue::Walk, Waiter::of_errand(Errand::Walk, dive.path, &dive.flesh, 0))
        }
        Some(dive) if dive.probes => {
            thread.file(Queue::Probe, Waiter::of_errand(Errand::Probe, dive.path, &dive.scan, 0))
        }
        _ if shaded.continues => thread.send(records.next),
        _ => {}
    }
}
