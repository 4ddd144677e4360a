//! A GPU's memory and launches, and a stand-in for one that runs on the processor.
//!
//! Invariant: a card does what it is asked in order, and its kernels reach no memory but its own [blocks](Block).
//!
//! Internal to Sheaf: this interface may change in any release.

#![expect(unsafe_code, reason = "foreign calls to a driver, and a stand-in for those")]

#[cfg(feature = "cuda")]
mod cuda;
mod emulator;
mod shipment;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::Pod;
use sheaf_scene::{Error, Result};
use sheaf_wave::{Kernel, Launch};

pub use self::shipment::{Packing, Shipment};

/// What a card has to offer. Any thread may call it.
trait Driver: Send + Sync {
    fn name(&self) -> &str;
    fn free_bytes(&self) -> Result<u64>;
    /// The address of so many `bytes`, which are more than none. It is a multiple of 256.
    fn allocate(&self, bytes: usize) -> Result<u64>;
    /// # Safety
    /// All of an allocation is named, and is not used again.
    unsafe fn free(&self, address: u64, bytes: usize);
    /// # Safety
    /// The range is within an allocation.
    unsafe fn clear(&self, address: u64, bytes: usize) -> Result<()>;
    /// # Safety
    /// The same, and as many bytes can be read `from` the host. They need not be initialised.
    unsafe fn write(&self, address: u64, from: *const u8, bytes: usize) -> Result<()>;
    /// # Safety
    /// The range is within an allocation.
    unsafe fn read(&self, address: u64, to: &mut [u8]) -> Result<()>;
    /// Starts a kernel, which may end after this has returned.
    ///
    /// # Safety
    /// There is a [`Job`](sheaf_wave::Job) at this address, all of whose tables are on the card.
    unsafe fn launch(&self, kernel: Kernel, job: u64, launch: Launch) -> Result<()>;
}

/// A device with a memory of its own.
#[derive(Clone)]
pub struct Card {
    driver: Arc<dyn Driver>,
    /// The most bytes that it may take, and those that it has taken.
    quota: u64,
    taken: Arc<AtomicU64>,
}

impl Card {
    fn new(driver: Arc<dyn Driver>) -> Self {
        Self { driver, quota: u64::MAX, taken: Arc::default() }
    }

    /// The first NVIDIA GPU, with the kernels loaded.
    pub fn cuda() -> Result<Self> {
        #[cfg(feature = "cuda")]
        return cuda::open().map(Self::new);
        #[cfg(not(feature = "cuda"))]
        Err(fault("this build has no GPU kernels, since it lacks the `cuda` feature"))
    }

    /// One with so many `bytes`, whose kernels run on the calling thread.
    pub fn emulated(bytes: u64) -> Self {
        Self::new(Arc::new(emulator::Emulator::new(bytes)))
    }

    /// The same, but that it offers only half of the memory that is free now.
    pub fn half(self) -> Result<Self> {
        Ok(Self { quota: self.free_bytes()? / 2, ..self })
    }

    /// What it is called.
    pub fn name(&self) -> &str {
        self.driver.name()
    }

    /// The memory that it has left.
    pub fn free_bytes(&self) -> Result<u64> {
        Ok(self.driver.free_bytes()?.min(self.quota.saturating_sub(self.taken.load(Relaxed))))
    }

    /// Room for so many records of the kind `T`, all of whose bytes are zero.
    pub fn allocate<T>(&self, count: usize) -> Result<Block> {
        let bytes = count * size_of::<T>();
        let block =
            Block { address: self.driver.allocate(bytes.max(1))?, bytes, card: self.clone() };
        self.taken.fetch_add(bytes as u64, Relaxed);
        block.clear(bytes).map(|()| block)
    }
}

/// Some of a card's memory.
pub struct Block {
    card: Card,
    address: u64,
    bytes: usize,
}

impl Block {
    /// How many records of the kind `T` it holds.
    pub fn count<T>(&self) -> usize {
        self.bytes / size_of::<T>()
    }

    /// Zeroes its first so many `bytes`.
    pub fn clear(&self, bytes: usize) -> Result<()> {
        assert!(bytes <= self.bytes);
        // SAFETY: that was the check.
        unsafe { self.card.driver.clear(self.address, bytes) }
    }

    /// Writes `records`, from the byte at this `offset` on.
    pub fn write<T>(&self, offset: usize, records: &[T]) -> Result<()> {
        assert!(offset + size_of_val(records) <= self.bytes);
        // SAFETY: that was the check, and the records are borrowed.
        unsafe {
            self.card.driver.write(
                self.address + offset as u64,
                records.as_ptr().cast(),
                size_of_val(records),
            )
        }
    }

    /// Its first so many records, once all kernels have ended.
    pub fn read<T: Pod>(&self, count: usize) -> Result<Vec<T>> {
        assert!(count <= self.count::<T>());
        let mut records = vec![T::zeroed(); count];
        // SAFETY: that was the check.
        unsafe { self.card.driver.read(self.address, bytemuck::cast_slice_mut(&mut records)) }
            .map(|()| records)
    }

    /// The same, and zeroes them.
    pub fn take<T: Pod>(&self, count: usize) -> Result<Vec<T>> {
        let records = self.read(count)?;
        self.clear(size_of_val(&*records)).map(|()| records)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.card.taken.fetch_sub(self.bytes as u64, Relaxed);
        // SAFETY: it is the whole allocation, and a shipment that leads to it borrows it.
        unsafe { self.card.driver.free(self.address, self.bytes.max(1)) }
    }
}

/// An error of the card's.
pub fn fault(cause: impl std::fmt::Display) -> Error {
    Error::at("device", cause)
}

/// That for so many `bytes` which do not fit.
fn no_room(bytes: usize) -> Error {
    let size = sheaf_store::Size(bytes as u64);
    fault(format!(
        "the card has no room for {size} more: free some of its memory, or use --device cpu"
    ))
}
