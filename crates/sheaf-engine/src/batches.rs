//! Sorted batches (Burley et al. 2018, sections 3.2 and 6.2).
//!
//! Scattered rays collect in a bin for each half-axis. A full bin goes on a stack, so the newest
//! batch runs first and few are pending. The worker that takes one sorts it and puts it back, and
//! then any worker may take chunks of it. No worker ever waits for a stage to end.

use std::sync::{Arc, Mutex};

use sheaf_transport::Path;

use crate::buffer::Buffer;
use crate::lock;
use crate::sort::{Sorter, half_axis, ray_keys};

/// A batch, and the order to take its paths in.
struct Sorted {
    paths: Vec<Path>,
    order: Vec<u32>,
}

enum Ready {
    Unsorted(Vec<Path>),
    Sorted { batch: Arc<Sorted>, taken: usize },
}

pub struct Batches {
    size: usize,
    chunk: usize,
    bins: [Mutex<Vec<Path>>; 6],
    stack: Mutex<Vec<Ready>>,
    /// The storage of spent batches. Fresh memory would cost a page fault every 40 rays.
    spent: Mutex<Vec<Vec<Path>>>,
}

/// A worker's own storage for dealing with batches.
#[derive(Default)]
pub struct Scratch {
    by_axis: [Vec<Path>; 6],
    sorter: Sorter,
}

impl Batches {
    /// Batches of `size` rays, taken `chunk` at a time.
    pub fn new(size: usize, chunk: usize) -> Self {
        let (bins, stack, spent) = Default::default();
        Self { size, chunk, bins, stack, spent }
    }

    /// Adds paths to their bins.
    pub fn submit(&self, paths: &[Path], scratch: &mut Scratch) {
        for path in paths {
            scratch.by_axis[half_axis(&path.ray)].push(*path);
        }
        for (bin, paths) in self.bins.iter().zip(&mut scratch.by_axis) {
            let mut bin = lock(bin);
            bin.append(paths);
            if bin.len() >= self.size {
                self.close(&mut bin);
            }
        }
    }

    fn close(&self, bin: &mut Vec<Path>) {
        let paths = std::mem::replace(bin, lock(&self.spent).pop().unwrap_or_default());
        lock(&self.stack).push(Ready::Unsorted(paths));
    }

    /// Appends the next chunk of the newest batch to `stream`, and returns whether there was one.
    pub fn take(&self, stream: &mut Buffer<Path>, scratch: &mut Scratch) -> bool {
        let mut stack = lock(&self.stack);
        let (batch, start) = match stack.pop() {
            None => return false,
            Some(Ready::Sorted { batch, taken }) => (batch, taken),
            Some(Ready::Unsorted(paths)) => {
                drop(stack);
                let order = scratch.sorter.order(ray_keys(&paths)).collect();
                stack = lock(&self.stack);
                (Arc::new(Sorted { paths, order }), 0)
            }
        };
        let end = batch.order.len().min(start + self.chunk);
        if end < batch.order.len() {
            stack.push(Ready::Sorted { batch: batch.clone(), taken: end });
        }
        drop(stack);
        batch.order[start..end].iter().for_each(|&at| stream.push(batch.paths[at as usize]));
        if let Some(Sorted { mut paths, .. }) = Arc::into_inner(batch) {
            paths.clear();
            lock(&self.spent).push(paths);
        }
        true
    }

    /// When camera rays have run out, closes the fullest bin. Returns its number of rays.
    pub fn flush(&self) -> usize {
        let fullest = self.bins.iter().max_by_key(|bin| lock(bin).len()).unwrap_or(&self.bins[0]);
        let mut bin = lock(fullest);
        let count = bin.len();
        if count > 0 {
            self.close(&mut bin);
        }
        count
    }
}
