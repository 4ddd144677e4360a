//! Entry points that run the integrator's stages on NVIDIA GPUs, one lane to a thread.
//!
//! Invariant: there is no arithmetic here. An entry point finds its thread's records and calls the
//! code that the CPU runs.
//!
//! # Safety
//! Every pointer that an entry point takes is to `count` records in the device's memory, and those
//! that it writes overlap nothing else.

#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::arch::nvptx;

use sheaf_kernel::ray::{Cursor, EMERGES};
use sheaf_kernel::shader::REGISTERS;
use sheaf_kernel::surface::Facet;
use sheaf_math::Rgb;
use sheaf_transport::{
    Attenuated, Audit, Beam, Clearing, Dimmed, Event, Flight, Flown, Integrator, Label, Link,
    Linked, Met, Path, Probe, Records, Scattered, Seed, Shaded, Shadow, Strode, Walk,
};

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: ending the launch is always allowed.
    unsafe { nvptx::trap() }
}

/// Where a ray stopped.
#[repr(C)]
pub struct Hit {
    at: Cursor,
    facet: Facet,
}

/// If this thread's index is below `count`, turns that record of `inputs` into that of `outputs`.
///
/// # Safety
/// As for an entry point.
#[inline(always)]
unsafe fn each<I, O>(inputs: *const I, outputs: *mut O, count: u32, stage: impl FnOnce(&I) -> O) {
    // SAFETY: these only read special registers.
    let index = unsafe { nvptx::_block_idx_x() * nvptx::_block_dim_x() + nvptx::_thread_idx_x() };
    if (index as u32) < count {
        // SAFETY: both records exist, and no other thread has this index.
        unsafe { outputs.add(index as usize).write(stage(&*inputs.add(index as usize))) }
    }
}

/// [`Integrator::start`].
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn start(
    integrator: &Integrator<'_>,
    seeds: *const Seed,
    paths: *mut Path,
    count: u32,
) {
    // SAFETY: the caller's promise.
    unsafe { each(seeds, paths, count, |seed| integrator.start(seed)) }
}

/// [`Integrator::shade`], for hits whose materials share `program`.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn shade(
    integrator: &Integrator<'_>,
    program: u32,
    hits: *const (Path, Hit),
    results: *mut (Shaded<f32>, Records<f32>),
    count: u32,
) {
    let stage = |(path, hit): &(Path, Hit)| {
        let (mut records, emerges) = (Records::default(), path.ray.kind & EMERGES != 0);
        let shaded = integrator.shade(
            (program, emerges),
            path,
            (hit.at, &hit.facet),
            true,
            (&mut [0.0; REGISTERS], &mut records),
        );
        (shaded, records)
    };
    // SAFETY: the caller's promise.
    unsafe { each(hits, results, count, stage) }
}

/// [`Integrator::throw`], for photons with these numbers and slots.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn throw(
    integrator: &Integrator<'_>,
    seeds: *const [u32; 2],
    results: *mut (Path, bool),
    count: u32,
) {
    let stage = |&[number, slot]: &[u32; 2]| integrator.throw(number, slot, &mut [0.0; REGISTERS]);
    // SAFETY: the caller's promise.
    unsafe { each(seeds, results, count, stage) }
}

/// [`Integrator::escape`].
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn escape(
    integrator: &Integrator<'_>,
    paths: *const Path,
    which: u32,
    results: *mut (Rgb, Label, bool),
    count: u32,
) {
    // SAFETY: the caller's promise.
    unsafe { each(paths, results, count, |path| integrator.escape(path, which)) }
}

/// [`Integrator::attenuate`].
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn attenuate(
    integrator: &Integrator<'_>,
    hits: *const (Shadow, Hit),
    results: *mut Attenuated<f32>,
    count: u32,
) {
    let stage = |(shadow, hit): &(Shadow, Hit)| {
        integrator.attenuate(shadow, (hit.at, &hit.facet), true, &mut [0.0; REGISTERS])
    };
    // SAFETY: the caller's promise.
    unsafe { each(hits, results, count, stage) }
}

/// [`Integrator::take_off`], for paths with their numbers and the distances of their hits.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn take_off(
    integrator: &Integrator<'_>,
    inputs: *const (Path, u32, f32),
    results: *mut (Flight, bool),
    count: u32,
) {
    let stage =
        |(path, number, hit): &(Path, u32, f32)| integrator.take_off(path, (*number, *hit), true);
    // SAFETY: the caller's promise.
    unsafe { each(inputs, results, count, stage) }
}

/// [`Integrator::fly`].
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn fly(
    integrator: &Integrator<'_>,
    inputs: *const Flight,
    results: *mut (Flight, Flown<f32>),
    count: u32,
) {
    let stage = |&(mut flight): &Flight| {
        let flown = integrator.fly(&mut flight, true, &mut [0.0; REGISTERS]);
        (flight, flown)
    };
    // SAFETY: the caller's promise.
    unsafe { each(inputs, results, count, stage) }
}

/// [`Integrator::scatter`].
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn scatter(
    integrator: &Integrator<'_>,
    inputs: *const (Path, Event),
    results: *mut Scattered<f32>,
    count: u32,
) {
    let stage = |(path, event): &(Path, Event)| {
        integrator.scatter(path, event, true, &mut [0.0; REGISTERS])
    };
    // SAFETY: the caller's promise.
    unsafe { each(inputs, results, count, stage) }
}

/// [`Integrator::shine`], for rays with their numbers and the distances of their hits.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn shine(
    integrator: &Integrator<'_>,
    inputs: *const (Shadow, u32, f32),
    results: *mut (Beam, bool),
    count: u32,
) {
    let stage = |(shadow, number, hit): &(Shadow, u32, f32)| {
        integrator.shine(shadow, (*number, *hit), true)
    };
    // SAFETY: the caller's promise.
    unsafe { each(inputs, results, count, stage) }
}

/// [`Integrator::dim`].
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn dim(
    integrator: &Integrator<'_>,
    inputs: *const Beam,
    results: *mut (Beam, Dimmed<f32>),
    count: u32,
) {
    let stage = |&(mut beam): &Beam| {
        let dimmed = integrator.dim(&mut beam, true, &mut [0.0; REGISTERS]);
        (beam, dimmed)
    };
    // SAFETY: the caller's promise.
    unsafe { each(inputs, results, count, stage) }
}

/// [`Integrator::stride`].
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn stride(
    integrator: &Integrator<'_>,
    inputs: *const (Walk, Clearing),
    results: *mut (Walk, Strode<f32>),
    count: u32,
) {
    let stage = |&(mut walk, ref clearing): &(Walk, Clearing)| {
        let strode = integrator.stride(&mut walk, clearing, true);
        (walk, strode)
    };
    // SAFETY: the caller's promise.
    unsafe { each(inputs, results, count, stage) }
}

/// [`Integrator::meet`].
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn meet(
    integrator: &Integrator<'_>,
    inputs: *const (Walk, Hit),
    results: *mut (Walk, Met<f32>),
    count: u32,
) {
    let stage = |&(mut walk, ref hit): &(Walk, Hit)| {
        let met = integrator.meet(&mut walk, (hit.at, &hit.facet), true);
        (walk, met)
    };
    // SAFETY: the caller's promise.
    unsafe { each(inputs, results, count, stage) }
}

/// [`Integrator::scan`].
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn scan(
    integrator: &Integrator<'_>,
    inputs: *const (Probe, Hit),
    results: *mut (Probe, Met<f32>),
    count: u32,
) {
    let stage = |&(mut probe, ref hit): &(Probe, Hit)| {
        let met = integrator.scan(&mut probe, (hit.at, &hit.facet), true);
        (probe, met)
    };
    // SAFETY: the caller's promise.
    unsafe { each(inputs, results, count, stage) }
}

/// [`Integrator::audit_root`]: a step of the solver, for hits whose materials share `program`.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn audit_root(
    integrator: &Integrator<'_>,
    program: u32,
    inputs: *const (Link, Audit, Hit),
    results: *mut (Link, Linked<f32>),
    count: u32,
) {
    let stage = |&(mut link, ref audit, ref hit): &(Link, Audit, Hit)| {
        let linked = integrator.audit_root(
            program,
            (&mut link, audit),
            (hit.at, &hit.facet),
            true,
            &mut [0.0; REGISTERS],
        );
        (link, linked)
    };
    // SAFETY: the caller's promise.
    unsafe { each(inputs, results, count, stage) }
}
