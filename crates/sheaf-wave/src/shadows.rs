//! The kernels of shadow rays.

use sheaf_kernel::ray::{Hit, NONE, UNTRACED};
use sheaf_kernel::shader::REGISTERS;
use sheaf_transport::{Shadow, Waiter};

use crate::thread::Thread;
use crate::{Job, Launch, Queue, Tally};

/// Takes a shadow ray through the media: up to its hit or, if it has not been traced, as far as it need not be.
pub fn dim(job: &Job, launch: Launch, index: u32) {
    let (thread, mut registers) = (Thread::new(job, launch, index), [0.0; REGISTERS]);
    let (mut shadow, Waiter { hit, tries, .. }) = (thread.record.shadow(), thread.record);
    let (mut beam, mut flies) = job.integrator.shine(&shadow, (0, hit.at.t), true);
    while flies {
        let dimmed = job.integrator.dim(&mut beam, true, &mut registers);
        if dimmed.waits {
            let before = shadow.flown;
            beam.land(&mut shadow);
            let tries = if shadow.flown == before { tries + 1 } else { 0 };
            return thread.park(Queue::Beam, dimmed.awaits, Waiter::of_shadow(&shadow, hit, tries));
        } else if dimmed.arrives {
            beam.land(&mut shadow);
        } else if !dimmed.flies {
            return;
        }
        flies = dimmed.flies;
    }
    if shadow.ray.kind & UNTRACED == 0 {
        return reach(job, &thread, &shadow, hit);
    }
    shadow.ray.kind &= !UNTRACED;
    thread.shine(&shadow);
}

/// Traces a shadow ray, as far as the pages that are there allow.
pub fn shine(job: &Job, launch: Launch, index: u32) {
    let thread = Thread::new(job, launch, index);
    let shadow = thread.record.shadow();
    let record = |hit| Waiter::of_shadow(&shadow, hit, 0);
    match thread.trace(&shadow.ray, thread.record.hit) {
        None => thread.hand_over(thread.record),
        Some(hit) if hit.at.t == 0.0 => {}
        Some(hit) if hit.awaits != NONE => {
            thread.count(Tally::ParkedShadows, 1);
            thread.park(Queue::Shadow, hit.awaits, record(hit));
        }
        Some(hit) if job.integrator.rules.has_boundaries => thread.file(Queue::Beam, record(hit)),
        Some(hit) => reach(job, &thread, &shadow, hit),
    }
}

/// Deals with a `shadow` ray that has come to its light, or to a `hit` that it may pass.
#[inline(always)]
fn reach(job: &Job, thread: &Thread, shadow: &Shadow, hit: Hit) {
    if hit.missed() {
        thread.add_light(
            (shadow.slot, shadow.ray.kind),
            job.integrator.arrive(shadow),
            shadow.label,
        );
    } else {
        thread.file(Queue::Blocked, Waiter::of_shadow(shadow, hit, 0));
    }
}

/// Takes a shadow ray through that.
pub fn attenuate(job: &Job, launch: Launch, index: u32) {
    let (thread, mut registers) = (Thread::new(job, launch, index), [0.0; REGISTERS]);
    let facet = match thread.facet(&mut registers) {
        Ok(facet) => facet,
        Err(page) => return thread.retry(Queue::Blocked as u32, page),
    };
    let behind = job.integrator.attenuate(
        &thread.record.shadow(),
        (thread.record.hit.at, &facet),
        true,
        &mut registers,
    );
    if behind.awaits != NONE {
        thread.retry(Queue::Blocked as u32, behind.awaits);
    } else if behind.lit {
        thread.shine(&behind.shadow);
    }
}
