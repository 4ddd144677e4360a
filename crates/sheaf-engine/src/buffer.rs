//! A list of records that vectors can be appended to.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use sheaf_math::{Lanes, MAX_WIDTH, Real};

/// Its storage stays initialised past its end, where a vector's idle lanes are written.
pub struct Buffer<T> {
    storage: Vec<T>,
    len: usize,
}

impl<T: Pod> Buffer<T> {
    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline(always)]
    fn make_room(&mut self) {
        if self.len + MAX_WIDTH > self.storage.len() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.storage.resize(2 * (self.len + MAX_WIDTH), T::zeroed());
    }

    #[inline(always)]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    #[inline(always)]
    pub fn push(&mut self, record: T) {
        self.make_room();
        self.storage[self.len] = record;
        self.len += 1;
    }

    /// Appends the lanes under the mask.
    #[inline(always)]
    pub fn append<L: Lanes<Plain = T>>(&mut self, records: &L, mask: <L::Real as Real>::Mask) {
        self.make_room();
        records.append(&mut self.storage, &mut self.len, mask);
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self { storage: Vec::new(), len: 0 }
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[..self.len]
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[..self.len]
    }
}
