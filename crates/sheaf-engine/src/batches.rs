//! Sorted batches (Burley et al. 2018, sections 3.2 and 6.2).
//!
//! Scattered rays collect in a bin for each half-axis, and their hits in one more. A full bin goes
//! on a stack, so the newest batch runs first and few are pending. The worker that takes one sorts
//! it and puts it back, and then any worker may take chunks of it. No worker ever waits for a stage
//! to end.

use std::sync::{Arc, Mutex};

use sheaf_geometry::World;
use sheaf_kernel::ray::Hit;
use sheaf_store::lock;
use sheaf_transport::Path;

use crate::buffer::Buffer;

use crate::sort::{Sorter, half_axis, ray_keys};

/// A path that has been traced, and has yet to be shaded.
#[derive(Clone, Copy)]
pub struct Landing {
    pub path: Path,
    pub hit: Hit,
}

enum Records {
    Rays(Vec<Path>),
    Hits(Vec<Landing>),
}

/// A batch, and the order to take its records in.
struct Sorted {
    records: Records,
    order: Vec<u32>,
}

enum Ready {
    Unsorted(Records),
    Sorted { batch: Arc<Sorted>, taken: usize },
}

/// Where one kind of record collects.
struct Bins<T, const N: usize> {
    open: [Mutex<Vec<T>>; N],
    /// The storage of spent batches. Fresh memory would cost a page fault every 40 rays.
    spent: Mutex<Vec<Vec<T>>>,
}

impl<T, const N: usize> Bins<T, N> {
    fn new() -> Self {
        Self { open: std::array::from_fn(|_| Mutex::default()), spent: Mutex::default() }
    }

    /// Moves `records` into a bin, and empties that if it then holds at least `size`.
    fn add(&self, bin: usize, records: &mut Vec<T>, size: usize) -> Option<Vec<T>> {
        let mut bin = lock(&self.open[bin]);
        bin.append(records);
        let next = || lock(&self.spent).pop().unwrap_or_default();
        (bin.len() >= size).then(|| std::mem::replace(&mut *bin, next()))
    }

    /// The fullest bin's number of records, and which it is.
    fn fullest(&self) -> (usize, usize) {
        self.open.iter().map(|bin| lock(bin).len()).zip(0..).max().unwrap_or_default()
    }

    fn recycle(&self, mut records: Vec<T>) {
        records.clear();
        lock(&self.spent).push(records);
    }
}

pub struct Batches {
    size: usize,
    chunk: usize,
    rays: Bins<Path, 6>,
    hits: Bins<Landing, 1>,
    stack: Mutex<Vec<Ready>>,
}

/// A worker's own storage for dealing with batches.
#[derive(Default)]
pub struct Scratch {
    by_axis: [Vec<Path>; 6],
    sorter: Sorter,
}

impl Batches {
    /// Batches of `size` records, taken `chunk` at a time.
    pub fn new(size: usize, chunk: usize) -> Self {
        Self { size, chunk, rays: Bins::new(), hits: Bins::new(), stack: Mutex::default() }
    }

    /// Adds paths to their bins.
    pub fn submit_rays(&self, paths: &[Path], scratch: &mut Scratch) {
        for path in paths {
            scratch.by_axis[half_axis(&path.ray)].push(*path);
        }
        for (axis, paths) in scratch.by_axis.iter_mut().enumerate() {
            self.push(self.rays.add(axis, paths, self.size).map(Records::Rays));
        }
    }

    /// Moves hits into their bin.
    pub fn submit_hits(&self, landings: &mut Vec<Landing>) {
        self.push(self.hits.add(0, landings, self.size).map(Records::Hits));
    }

    fn push(&self, batch: Option<Records>) {
        if let Some(records) = batch {
            lock(&self.stack).push(Ready::Unsorted(records));
        }
    }

    /// Appends the next chunk of the newest batch to `paths` or to `landings`, and returns whether
    /// there was one. Hits come by shape and face, whatever their instance.
    pub fn take(
        &self,
        (paths, landings): (&mut Buffer<Path>, &mut Vec<Landing>),
        Scratch { sorter, .. }: &mut Scratch,
    ) -> bool {
        let mut stack = lock(&self.stack);
        let (batch, start) = match stack.pop() {
            None => return false,
            Some(Ready::Sorted { batch, taken }) => (batch, taken),
            Some(Ready::Unsorted(records)) => {
                drop(stack);
                let order = match &records {
                    Records::Rays(all) => sorter.order(ray_keys(all)).collect(),
                    Records::Hits(all) => {
                        sorter.order(all.iter().map(|each| World::locality(&each.hit))).collect()
                    }
                };
                stack = lock(&self.stack);
                (Arc::new(Sorted { records, order }), 0)
            }
        };
        let end = batch.order.len().min(start + self.chunk);
        if end < batch.order.len() {
            stack.push(Ready::Sorted { batch: batch.clone(), taken: end });
        }
        drop(stack);
        let chunk = batch.order[start..end].iter().map(|&at| at as usize);
        match &batch.records {
            Records::Rays(all) => chunk.for_each(|at| paths.push(all[at])),
            Records::Hits(all) => landings.extend(chunk.map(|at| all[at])),
        }
        match Arc::into_inner(batch).map(|last| last.records) {
            Some(Records::Rays(all)) => self.rays.recycle(all),
            Some(Records::Hits(all)) => self.hits.recycle(all),
            None => {}
        }
        true
    }

    /// When camera rays have run out, closes the fullest bin. Returns about how many it held.
    pub fn flush(&self) -> usize {
        let ((rays, axis), (hits, _)) = (self.rays.fullest(), self.hits.fullest());
        self.push(if rays > hits {
            self.rays.add(axis, &mut Vec::new(), 1).map(Records::Rays)
        } else {
            self.hits.add(0, &mut Vec::new(), 1).map(Records::Hits)
        });
        rays.max(hits)
    }
}
