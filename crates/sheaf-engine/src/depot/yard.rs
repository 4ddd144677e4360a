//! Where parked records lie: lists that share one pool of slots.

use bytemuck::allocation::zeroed_slice_box;
use sheaf_transport::Waiter;

/// Slots that are allocated at once.
const CHUNK: usize = 2048;

/// Some of a yard's records, newest first.
#[derive(Clone, Copy, Default)]
pub struct List {
    head: u32,
    pub len: u32,
}

#[derive(Default)]
pub struct Yard {
    chunks: Vec<Box<[Waiter]>>,
    /// The slot after each in its list. They are kept apart, so that walking a list is quick.
    next: Vec<u32>,
    free: List,
}

impl Yard {
    /// The records in all its lists.
    pub fn len(&self) -> usize {
        self.next.len() - self.free.len as usize
    }

    pub fn push(&mut self, list: &mut List, waiter: &Waiter) {
        let slot = if self.free.len > 0 {
            let slot = self.free.head as usize;
            self.free = List { head: self.next[slot], len: self.free.len - 1 };
            slot
        } else {
            if self.next.len().is_multiple_of(CHUNK) {
                self.chunks.push(zeroed_slice_box(CHUNK));
            }
            self.next.push(0);
            self.next.len() - 1
        };
        self.chunks[slot / CHUNK][slot % CHUNK] = *waiter;
        self.next[slot] = list.head;
        *list = List { head: slot as u32, len: list.len + 1 };
    }

    pub fn pop(&mut self, list: &mut List) -> Option<&Waiter> {
        let slot = list.head as usize;
        *list = List { len: list.len.checked_sub(1)?, head: self.next[slot] };
        self.next[slot] = self.free.head;
        self.free = List { head: slot as u32, len: self.free.len + 1 };
        Some(&self.chunks[slot / CHUNK][slot % CHUNK])
    }
}
