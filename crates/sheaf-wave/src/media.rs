//! The kernels of paths among media.

use sheaf_kernel::ray::{Hit, NONE, UNTRACED};
use sheaf_kernel::shader::REGISTERS;
use sheaf_transport::{Event, Waiter};

use crate::thread::Thread;
use crate::{Job, Launch, Queue};

/// Takes a path up to its hit or to a collision; or, if it has not been traced, as far as it need not be.
pub fn fly(job: &Job, launch: Launch, index: u32) {
    let (mut thread, integrator, mut registers) =
        (Thread::new(job, launch, index), &job.integrator, [0.0; REGISTERS]);
    let Waiter { mut path, hit, tries, .. } = thread.record;
    let (mut flight, flies) = integrator.take_off(&path, (0, hit.at.t), true);
    if !flies {
        return thread.land(path, hit);
    }
    let flown = loop {
        let flown = integrator.fly(&mut flight, true, &mut registers);
        let glow = |event: Event| {
            if let (light, label, true) = integrator.glow(&path, &event, true) {
                thread.add_light((path.slot, path.ray.kind), light, label);
            }
        };
        if flown.glows {
            glow(flown.event.glowing(flown.glow, [NONE, flown.glowing]));
        }
        if flown.flames {
            glow(flown.event.glowing(flown.flame, [flown.ember, flown.event.medium]));
        }
        // A flight aims at one place at most.
        if flown.stops {
            thread.fork().file(Queue::Event, Waiter::of_event(path, &flown.event, 0));
        }
        if !flown.flies {
            break flown;
        }
    };
    if flown.collides {
        return thread.file(Queue::Event, Waiter::of_event(path, &flown.event, 0));
    }
    let before = path.flown;
    flight.land(&mut path);
    if flown.waits {
        let tries = if path.flown == before { tries + 1 } else { 0 };
        thread.park(Queue::Flight, flown.awaits, Waiter::of_path(path, hit, tries));
    } else if flown.arrives && path.ray.kind & UNTRACED != 0 {
        path.ray.kind &= !UNTRACED;
        thread.send(path);
    } else if flown.arrives {
        thread.land(path, hit);
    }
}

/// Scatters a path at an event.
pub fn scatter(job: &Job, launch: Launch, index: u32) {
    let mut thread = Thread::new(job, launch, index);
    let (path, Some(event)) = (thread.record.path, thread.record.event()) else { return };
    let scattered = job.integrator.scatter(&path, &event, true, &mut [0.0; REGISTERS]);
    if scattered.awaits != NONE {
        return thread.retry(Queue::Event as u32, scattered.awaits);
    }
    if scattered.launches || scattered.solves {
        return thread.hand_over(thread.record);
    }
    if let Some((feature, true)) = &scattered.feature {
        thread.sums(path.slot).add_feature(job.scales.quantize(feature));
    }
    if scattered.holds && job.integrator.rules.media_cover {
        thread.sums(path.slot).add_alpha(-path.throughput.r.signum());
    }
    if scattered.casts {
        thread.fork().cast(&scattered.shadow);
    }
    if scattered.continues && scattered.next.ray.kind & UNTRACED != 0 {
        thread.file(Queue::Flight, Waiter::of_path(scattered.next, Hit::MISS, 0));
    } else if scattered.continues {
        thread.send(scattered.next);
    }
}
