//! The kernels that keep the books: a counting sort of the slots, and what leaves for the host.

use core::sync::atomic::Ordering::Relaxed;

use sheaf_trace::PART;

use crate::thread::Thread;
use crate::{Job, Key, Launch, Queue, STRIPS};

/// The neighbouring slots that share their counters, so that the sort keeps them together.
const RUN: usize = 1024;

#[inline(always)]
fn counter(key: Key, slot: usize) -> usize {
    key.queue() * STRIPS + slot / RUN % STRIPS
}

/// Counts a `slot` in its queue, once it has been woken if what it waits for has come.
pub fn count(Job { wave, geometry, .. }: &Job, _: Launch, slot: u32) {
    let slot = slot as usize;
    let mut key = wave.keys[slot].get();
    if key.queue() == Queue::Waiting as usize {
        match wave.awaits[slot].get() {
            awaits if geometry.has(awaits) => key = key.woken(),
            part @ PART.. => _ = wave.demands[(part - PART) as usize].fetch_add(1, Relaxed),
            page => _ = wave.demands[geometry.roots.len() + page as usize].fetch_add(1, Relaxed),
        }
        wave.keys[slot].set(key);
    }
    if key.queue() != Queue::Free as usize {
        wave.lives[key.account()].store(1, Relaxed);
    }
    wave.ranks[slot].set(wave.counters[counter(key, slot)].fetch_add(1, Relaxed));
}

/// Puts a `slot` in the order, once the counters have become starts.
pub fn place(Job { wave, .. }: &Job, _: Launch, slot: u32) {
    let start = wave.counters[counter(wave.keys[slot as usize].get(), slot as usize)].load(Relaxed);
    wave.order[(start + wave.ranks[slot as usize].get()) as usize].set(slot);
}

/// Takes a record out of its slot, for the processor.
pub fn collect(job: &Job, launch: Launch, index: u32) {
    job.wave.handed[index as usize].set(Thread::new(job, launch, index).record);
}

/// Takes one word out of the finished accounts.
pub fn drain(Job { wave, scales, .. }: &Job, _: Launch, index: u32) {
    let (index, words) = (index as usize, scales.words());
    let sum = &wave.sums[wave.finished[index / words] as usize * words + index % words];
    wave.drained[index].set(sum.load(Relaxed));
    sum.store(0, Relaxed);
}
