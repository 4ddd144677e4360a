//! The kernels of paths under surfaces. They trace their own rays.

use sheaf_kernel::ray::{Cursor, Hit};
use sheaf_math::Vec3;
use sheaf_transport::{Clearing, Errand, Met, Path, Probe, Waiter, Walk};

use crate::thread::{Delay, Thread};
use crate::{Job, Launch, Queue};

/// The steps of a walk in one launch. The threads whose walks are over wait for the others.
const STEPS: usize = 16;

/// Takes a walk some steps on. Each is traced, which ends as it would have if it need not have been.
pub fn walk(job: &Job, launch: Launch, index: u32) {
    let (thread, integrator) = (Thread::new(job, launch, index), &job.integrator);
    let (Waiter { mut path, mut tries, .. }, Some(flesh)) =
        (thread.record, thread.record.part(Errand::Walk))
    else {
        return;
    };
    let (mut walk, mut passes) = (Walk::new(&path, flesh, 0), false);
    let record = |walk: &Walk, path: &Path, tries| {
        Waiter::of_errand(Errand::Walk, walk.suspend(path), &walk.flesh, tries)
    };
    for step in 0.. {
        if !passes {
            if step >= STEPS {
                return thread.file(Queue::Walk, record(&walk, &path, 0));
            }
            let ((centre, radius), heights) = (walk.ball(), [f32::NEG_INFINITY, f32::INFINITY]);
            integrator.stride(
                &mut walk,
                &Clearing { centre, radius, normal: Vec3::new(0.0, 0.0, 1.0), heights },
                true,
            );
        }
        let goes_on = match thread.look(&walk.ray) {
            Err(delay) => {
                return put_off(&thread, Queue::Walk, delay, record(&walk, &path, tries + 1));
            }
            Ok(None) => {
                passes = false;
                integrator.walk_on(&mut walk, true)
            }
            Ok(Some((hit, facet))) => {
                let met = integrator.meet(&mut walk, (hit.at, &facet), true);
                if met.crosses {
                    let (carried, factor) = integrator.carry(&path, &facet, walk.ray.direction);
                    (path, walk.weight) = (carried, walk.weight * factor);
                }
                if met.emerges {
                    emerge(&thread, &met, &path, hit);
                }
                passes = met.passes;
                met.goes_on || passes
            }
        };
        if !goes_on {
            return;
        }
        tries = 0;
    }
}

/// Takes a chord past its next hit.
pub fn probe(job: &Job, launch: Launch, index: u32) {
    let mut thread = Thread::new(job, launch, index);
    let (path, Some(scan)) = (thread.record.path, thread.record.part(Errand::Probe)) else {
        return;
    };
    let mut probe = Probe { ray: path.ray, weight: path.throughput, scan, number: 0 };
    match thread.look(&probe.ray) {
        Err(delay) => {
            put_off(&thread, Queue::Probe, delay, thread.record.after(thread.record.tries + 1))
        }
        Ok(None) => {}
        Ok(Some((hit, facet))) => {
            let met = job.integrator.scan(&mut probe, (hit.at, &facet), true);
            if met.emerges {
                emerge(&thread.fork(), &met, &path, hit);
            }
            if met.passes {
                thread.file(
                    Queue::Probe,
                    Waiter::of_errand(Errand::Probe, Path { ray: probe.ray, ..path }, &scan, 0),
                );
            }
        }
    }
}

/// Leaves a `path` to be shaded where its light has come out.
#[inline(always)]
fn emerge(thread: &Thread, met: &Met<f32>, path: &Path, hit: Hit) {
    thread.land(met.emerged(path), Hit { at: Cursor { t: 0.0, ..hit.at }, ..hit });
}

#[inline(always)]
fn put_off(thread: &Thread, queue: Queue, delay: Delay, record: Waiter) {
    match delay {
        Delay::Absent(awaits) => thread.park(queue, awaits, record),
        Delay::Deep => thread.hand_over(record),
    }
}
