//! A list of records that lie word by word, as lanes do. Vectors come and go without a transpose,
//! and the lanes that are dropped are closed up.

use bytemuck::{cast_slice, cast_slice_mut};
use sheaf_math::{Lanes, MAX_WIDTH, Mask, Real, Uint};

/// Records of one kind, which is chosen when it is [reset](Self::reset).
#[derive(Default)]
pub struct Columns {
    words: Vec<u32>,
    /// From one column to the next.
    stride: usize,
    len: usize,
}

impl Columns {
    /// Empties it, and makes room for so many records of the kind `T`.
    pub fn reset<T>(&mut self, capacity: usize) {
        // An odd number of cache lines, so that the columns fall in different sets.
        self.stride = ((capacity.div_ceil(MAX_WIDTH) + 1) | 1) * MAX_WIDTH;
        self.words.resize(self.words.len().max(self.stride * size_of::<T>() / 4), 0);
        self.len = 0;
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Empties it, and returns how many records it had. They can still be read, in order, while no
    /// more are pushed than have been read.
    pub fn rewind(&mut self) -> usize {
        std::mem::take(&mut self.len)
    }

    /// Appends the lanes under the mask.
    #[inline(always)]
    pub fn push<L: Lanes>(&mut self, records: &L, mask: <L::Real as Real>::Mask) {
        let words: &[<L::Real as Real>::Uint] = cast_slice(std::slice::from_ref(records));
        let width = L::Real::WIDTH;
        let room = &mut self.words[self.len..self.len + (words.len() - 1) * self.stride + width];
        for (column, word) in words.iter().enumerate() {
            word.compress(mask).store(&mut room[column * self.stride..][..width]);
        }
        self.len += mask.count();
    }

    /// A vector of records, from `first` on. Lanes past the end hold anything.
    #[inline(always)]
    pub fn get<L: Lanes>(&self, first: usize) -> L {
        let mut records = L::zeroed();
        let words: &mut [<L::Real as Real>::Uint] =
            cast_slice_mut(std::slice::from_mut(&mut records));
        for (column, word) in words.iter_mut().enumerate() {
            *word = Lanes::load(&self.words[first + column * self.stride..][..L::Real::WIDTH]);
        }
        records
    }
}
