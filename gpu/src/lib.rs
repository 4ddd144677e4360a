//! Entry points that run the wavefront's kernels on NVIDIA GPUs.
//!
//! Invariant: an entry point only finds its thread's number, and calls the code that the emulated card runs.

#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::arch::nvptx;

use sheaf_wave::{Job, Kernel, Launch};

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: ending the launch is always allowed.
    unsafe { nvptx::trap() }
}

macro_rules! entries {
    ($($variant:ident $module:ident $name:ident),+) => {$(
        /// The four numbers are those of a [`Launch`].
        #[unsafe(no_mangle)]
        pub extern "ptx-kernel" fn $name(job: &Job, count: u32, first: u32, spare: u32, spares: u32) {
            // SAFETY: these only read special registers.
            let index = unsafe { nvptx::_block_idx_x() * nvptx::_block_dim_x() + nvptx::_thread_idx_x() };
            Kernel::$variant.run(job, Launch { count, first, spare, spares }, index as u32);
        }
    )+};
}

sheaf_wave::kernels!(entries);
