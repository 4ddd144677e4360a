//! The one mapping that holds all that kernels read, so that 32 bits can name any of it.
//!
//! Invariant: a range is written only while nothing leads to it: before it is published, or after
//! it has been withdrawn and every [`Lease`] from before then has ended. It is on huge pages where
//! the system has them, since incoherent rays otherwise spend much of their time on address
//! translation.
#![expect(unsafe_code, reason = "a mapping that threads fill while others read")]

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::{MmapOptions, MmapRaw};
use sheaf_scene::{Error, Result};

use crate::Size;
use crate::system;

/// Bytes in a cache line, the unit of places in the mapping.
pub const LINE: usize = 64;

/// Bytes in a huge page.
pub(crate) const HUGE: usize = 2 << 20;

pub(crate) struct Memory {
    mapping: MmapRaw,
    /// Where the first huge page starts in it.
    skipped: usize,
    len: usize,
}

impl Memory {
    /// Reserves addresses, which cost nothing until they are written.
    pub fn new(len: usize) -> Result<Self> {
        let mapping = MmapOptions::new().len(len + HUGE).no_reserve_swap().map_anon();
        let mapping = MmapRaw::from(mapping.map_err(|cause| {
            Error::at(
                "memory",
                format!("cannot reserve {} of addresses: {cause}", Size(len as u64)),
            )
        })?);
        system::prefer_huge_pages(&mapping);
        Ok(Self { skipped: mapping.as_ptr().align_offset(HUGE), mapping, len })
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the range is mapped, and is readable whether or not it has been written. By the
        // module's invariant, no part that a reader is led to changes while it reads.
        unsafe { std::slice::from_raw_parts(self.mapping.as_ptr().add(self.skipped), self.len) }
    }

    /// Writes a range that nothing leads to.
    pub fn write(&self, start: usize, bytes: &[u8]) {
        assert!(start + bytes.len() <= self.len);
        // SAFETY: the range is mapped, and by the module's invariant only the caller uses it.
        unsafe {
            let to = self.mapping.as_mut_ptr().add(self.skipped + start);
            std::ptr::copy(bytes.as_ptr(), to, bytes.len());
        }
    }

    /// Hands the memory of a range that nothing leads to back to the system.
    pub fn release(&self, range: Range<usize>) {
        // SAFETY: by the module's invariant nothing reads it.
        unsafe {
            system::discard(&self.mapping, self.skipped + range.start..self.skipped + range.end)
        }
    }
}

/// While it lasts, a page that was seen in the table stays as it is, even if it is evicted. It has
/// to be brief, and its holder must not wait for the store, which may be waiting for it.
pub struct Lease {
    pub(crate) _era: Arc<()>,
}

/// The end of the mapping, for the levels of the BVH above shapes, which are rebuilt as a whole.
pub struct Upper {
    pub(crate) memory: Arc<Memory>,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Upper {
    /// The line at which the next records will start.
    pub fn next_line(&self) -> usize {
        self.end / LINE
    }

    /// Appends whole lines.
    pub fn push<T: Pod>(&mut self, records: &[T]) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(records);
        if self.end + bytes.len() > self.memory.len {
            let room = Size((self.memory.len - self.start) as u64);
            return Err(Error::at(
                "memory",
                format!("the BVH over the objects does not fit in {room}"),
            ));
        }
        self.memory.write(self.end, bytes);
        self.end += bytes.len();
        Ok(())
    }

    /// Drops all the records. Nothing may lead to them any more.
    pub fn clear(&mut self) {
        self.memory.release(self.start..self.end.next_multiple_of(HUGE));
        self.end = self.start;
    }

    /// Where they are in the store's contents.
    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    /// The memory that they take.
    pub fn bytes(&self) -> usize {
        self.end - self.start
    }

    /// The rest of their last huge page.
    pub fn slack(&self) -> usize {
        self.end.next_multiple_of(HUGE) - self.end
    }
}
