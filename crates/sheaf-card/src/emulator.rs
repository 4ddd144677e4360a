//! A card whose memory is the heap's, and whose threads run one after another.
//!
//! Invariant: its blocks are copies, and its threads run in no tidy order. So what a scheduler forgets to bring up to date, or assumes
//! of the order, changes the picture. A pointer to the host would still work here; `xtask/driver` finds those.

use std::alloc::{Layout, alloc, dealloc};
use std::ptr::{copy_nonoverlapping, with_exposed_provenance_mut, write_bytes};
use std::sync::Mutex;

use sheaf_scene::Result;
use sheaf_store::lock;
use sheaf_wave::{Job, Kernel, Launch};

use crate::{Driver, no_room};

/// A prime above any number of threads, so that its multiples reach each of them once.
const STRIDE: u64 = 4_294_967_311;

pub struct Emulator {
    /// Whatever uses its memory holds this.
    free: Mutex<u64>,
}

impl Emulator {
    pub fn new(bytes: u64) -> Self {
        Self { free: Mutex::new(bytes) }
    }
}

fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, 256).expect("it fitted in the card")
}

fn pointer(address: u64) -> *mut u8 {
    with_exposed_provenance_mut(address as usize)
}

impl Driver for Emulator {
    fn name(&self) -> &str {
        "an emulated card"
    }

    fn free_bytes(&self) -> Result<u64> {
        Ok(*lock(&self.free))
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        let mut free = lock(&self.free);
        let left = free.checked_sub(bytes as u64).ok_or_else(|| no_room(bytes))?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc(layout(bytes)) };
        if start.is_null() {
            return Err(no_room(bytes));
        }
        *free = left;
        Ok(start.expose_provenance() as u64)
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        let mut free = lock(&self.free);
        *free += bytes as u64;
        // SAFETY: the caller's promise.
        unsafe { dealloc(pointer(address), layout(bytes)) }
    }

    unsafe fn clear(&self, address: u64, bytes: usize) -> Result<()> {
        let _turn = lock(&self.free);
        // SAFETY: the caller's promise.
        unsafe { write_bytes(pointer(address), 0, bytes) };
        Ok(())
    }

    unsafe fn write(&self, address: u64, from: *const u8, bytes: usize) -> Result<()> {
        let _turn = lock(&self.free);
        // SAFETY: the caller's promise.
        unsafe { copy_nonoverlapping(from, pointer(address), bytes) };
        Ok(())
    }

    unsafe fn read(&self, address: u64, to: &mut [u8]) -> Result<()> {
        let _turn = lock(&self.free);
        // SAFETY: the caller's promise.
        unsafe { copy_nonoverlapping(pointer(address), to.as_mut_ptr(), to.len()) };
        Ok(())
    }

    unsafe fn launch(&self, kernel: Kernel, job: u64, launch: Launch) -> Result<()> {
        let _turn = lock(&self.free);
        // SAFETY: the caller's promise, and nothing else uses the card meanwhile.
        let (job, count) = (unsafe { &*pointer(job).cast::<Job>() }, u64::from(launch.count));
        (0..count).for_each(|turn| {
            kernel.run(job, launch, ((turn + 1) * (STRIDE % count) % count) as u32)
        });
        Ok(())
    }
}
