//! Entry points that run Sheaf's kernels on NVIDIA GPUs, one lane to a thread.
//!
//! Invariant: there is no arithmetic here. An entry point finds its thread's records and calls the
//! code that the CPU runs.

#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::arch::nvptx;

use sheaf_kernel::camera::{Camera, CameraRay};
use sheaf_math::Vec2;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: ending the launch is always allowed.
    unsafe { nvptx::trap() }
}

/// This thread's index in the launch, if it is below `count`.
fn thread(count: u32) -> Option<usize> {
    // SAFETY: these only read special registers.
    let index = unsafe { nvptx::_block_idx_x() * nvptx::_block_dim_x() + nvptx::_thread_idx_x() };
    ((index as u32) < count).then_some(index as usize)
}

/// Makes a camera ray from each pixel, filter sample and lens sample.
///
/// # Safety
/// `samples` and `rays` each hold `count` records.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn camera(
    camera: &Camera<'_>,
    samples: *const [Vec2; 3],
    rays: *mut CameraRay,
    count: u32,
) {
    let Some(at) = thread(count) else { return };
    // SAFETY: `at < count`, and no other thread has this index.
    let (&[pixel, filter_u, lens_u], ray) = unsafe { (&*samples.add(at), &mut *rays.add(at)) };
    *ray = camera.generate(pixel, filter_u, lens_u);
}
