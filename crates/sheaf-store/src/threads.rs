//! Parallel work that may wait for memory.
//!
//! A thread of a pool that waits for a task's subtasks takes up other tasks meanwhile. If one of those
//! waited for a claim or a lock that the first holds, neither would end.
//!
//! Invariant: no task that is started here can be taken up within another.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The results of `work` on each thread of the current pool, given that thread's number.
pub fn on_each_thread<T: Send>(work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let all_have_begun = Barrier::new(rayon::current_num_threads());
    rayon::broadcast(|thread| {
        all_have_begun.wait();
        work(thread.index())
    })
}

/// The results of `work` on each number below `count`. Unlike with `par_iter`, it may claim memory.
pub fn each_within<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    if count < 2 {
        return (0..count).map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Relaxed)).filter(|&number| number < count);
    let shares =
        on_each_thread(|_| std::iter::from_fn(take).map(|it| (it, work(it))).collect::<Vec<_>>());
    let mut all: Vec<_> = shares.into_iter().flatten().collect();
    all.sort_unstable_by_key(|&(number, _)| number);
    all.into_iter().map(|(_, result)| result).collect()
}
