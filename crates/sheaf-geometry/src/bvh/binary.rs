//! The binary tree: binned SAH (Wald 2007), built in parallel.

use std::ops::Range;

use glam::Vec3A;
use rayon::prelude::*;

use super::wide::Costs;
use crate::bounds::Bounds;

const BINS: usize = 16;
/// Items worth sharing with another thread.
const PARALLEL: usize = 4096;
/// Below this depth, only an adversary's input goes on splitting unevenly, so it is halved instead.
const DEEP: usize = 64;

/// Something to be enclosed.
#[derive(Clone, Copy)]
pub struct Item {
    pub bounds: Bounds,
    pub index: u32,
}

/// What fits in a leaf.
pub trait Packing: Sync {
    /// About how many items fill one. It costs the same to test whether full or not.
    const USUAL: usize;
    fn fits(&self, items: &[Item]) -> bool;
}

/// A leaf for every item.
struct OneEach;

impl Packing for OneEach {
    const USUAL: usize = 1;

    fn fits(&self, items: &[Item]) -> bool {
        items.len() == 1
    }
}

pub struct Tree {
    pub bounds: Bounds,
    /// Its part of the reordered items.
    pub items: Range<usize>,
    /// `None` in a leaf.
    pub(super) fork: Option<Box<Fork>>,
}

pub(super) struct Fork {
    pub halves: [Tree; 2],
    pub costs: Costs,
}

impl Tree {
    /// Builds over `items`, of which there is at least one, and puts them in leaf order.
    pub fn build<P: Packing>(items: &mut [Item], packing: &P) -> Self {
        let all = Cluster::of(items);
        Builder { packing, large_area: all.bounds.area() / 64.0 }.build(items, all, 0, 0)
    }

    /// Builds with a leaf for each of `boxes`, and returns their numbers in leaf order.
    pub fn over(boxes: impl Iterator<Item = Bounds>) -> (Self, Vec<usize>) {
        let mut items: Vec<_> =
            boxes.zip(0..).map(|(bounds, index)| Item { bounds, index }).collect();
        (Self::build(&mut items, &OneEach), items.iter().map(|item| item.index as usize).collect())
    }

    /// Halves `items` again and again, in their own order.
    pub fn balanced(items: Range<usize>, bounds: &impl Fn(usize) -> Bounds) -> Self {
        let middle = items.start.midpoint(items.end);
        match items.len() {
            1 => Self { bounds: bounds(items.start), items, fork: None },
            _ => Self::join(
                [items.start..middle, middle..items.end].map(|half| Self::balanced(half, bounds)),
            ),
        }
    }

    /// The same forks, with a tree from `graft` in place of the leaf that starts at each item.
    pub fn grafted(&self, graft: &impl Fn(usize) -> Self) -> Self {
        match self.halves() {
            Some(halves) => Self::join(halves.each_ref().map(|half| half.grafted(graft))),
            None => graft(self.items.start),
        }
    }

    fn join(halves: [Self; 2]) -> Self {
        let (bounds, items) =
            (halves[0].bounds.union(halves[1].bounds), halves[0].items.start..halves[1].items.end);
        Self {
            bounds,
            items,
            fork: Some(Box::new(Fork { costs: Costs::of(&halves, bounds), halves })),
        }
    }

    /// `None` in a leaf.
    pub fn halves(&self) -> Option<&[Self; 2]> {
        self.fork.as_ref().map(|fork| &fork.halves)
    }

    /// Each leaf's items, in order.
    pub fn leaves(&self) -> Vec<Range<usize>> {
        let (mut leaves, mut stack) = (Vec::new(), vec![self]);
        while let Some(tree) = stack.pop() {
            match &tree.fork {
                Some(fork) => stack.extend(fork.halves.iter().rev()),
                None => leaves.push(tree.items.clone()),
            }
        }
        leaves
    }

    /// Calls `visit` with each leaf that touches `bounds`, until it returns `false`.
    pub fn touching(&self, bounds: Bounds, visit: &mut impl FnMut(Range<usize>) -> bool) -> bool {
        match &self.fork {
            _ if self.bounds.intersection(bounds).is_empty() => true,
            Some(fork) => fork.halves.iter().all(|half| half.touching(bounds, visit)),
            None => visit(self.items.clone()),
        }
    }
}

#[derive(Clone, Copy)]
struct Cluster {
    bounds: Bounds,
    centres: Bounds,
}

impl Cluster {
    const EMPTY: Self = Self { bounds: Bounds::EMPTY, centres: Bounds::EMPTY };

    fn of(items: &[Item]) -> Self {
        items.iter().fold(Self::EMPTY, Self::with)
    }

    fn with(self, item: &Item) -> Self {
        let centres = self.centres.union(Bounds::point(item.bounds.centre()));
        Self { bounds: self.bounds.union(item.bounds), centres }
    }
}

/// Equal slices of a cluster's centres, along each axis.
#[derive(Clone, Copy)]
struct Grid {
    origin: Vec3A,
    scale: Vec3A,
}

impl Grid {
    fn over(centres: Bounds) -> Self {
        let scale = Vec3A::splat(BINS as f32) / (centres.max - centres.min);
        let scale = Vec3A::select(scale.is_finite_mask(), scale, Vec3A::ZERO);
        Self { origin: centres.min, scale }
    }

    fn bins(self, item: &Item) -> [usize; 3] {
        let place = (item.bounds.centre() - self.origin) * self.scale;
        place.to_array().map(|place| (place as u8 as usize).min(BINS - 1))
    }
}

#[derive(Clone, Copy)]
struct Bin {
    bounds: Bounds,
    count: usize,
}

impl Bin {
    const EMPTY: Self = Self { bounds: Bounds::EMPTY, count: 0 };

    fn union(self, other: Self) -> Self {
        Self { bounds: self.bounds.union(other.bounds), count: self.count + other.count }
    }
}

fn fill_bins(items: &[Item], grid: Grid) -> [[Bin; BINS]; 3] {
    let mut bins = [[Bin::EMPTY; BINS]; 3];
    if items.len() > 16 * PARALLEL {
        let parts: Vec<_> = items.par_chunks(4 * PARALLEL).map(|p| fill_bins(p, grid)).collect();
        for part in parts {
            for (bin, &more) in bins.as_flattened_mut().iter_mut().zip(part.as_flattened()) {
                *bin = bin.union(more);
            }
        }
        return bins;
    }
    for item in items {
        for (row, at) in bins.iter_mut().zip(grid.bins(item)) {
            row[at] = row[at].union(Bin { bounds: item.bounds, count: 1 });
        }
    }
    bins
}

/// Bins below `bin` on `axis` go first.
struct Split {
    axis: usize,
    bin: usize,
    cost: f32,
    /// The two halves' areas together.
    area: f32,
}

/// The cheapest split, if the centres differ at all. `per_leaf` items cost as much as one.
fn best_split(items: &[Item], grid: Grid, per_leaf: usize) -> Option<Split> {
    let mut best: Option<Split> = None;
    let cost = |bin: Bin| bin.bounds.area() * bin.count.div_ceil(per_leaf) as f32;
    for (axis, row) in fill_bins(items, grid).iter().enumerate() {
        let mut above = *row;
        for bin in (1..BINS - 1).rev() {
            above[bin] = above[bin].union(above[bin + 1]);
        }
        let mut below = Bin::EMPTY;
        for bin in (1..BINS).filter(|&bin| row[bin - 1].count > 0 && above[bin].count > 0) {
            below = below.union(row[bin - 1]);
            let cost = cost(below) + cost(above[bin]);
            if best.as_ref().is_none_or(|best| cost < best.cost) {
                let area = below.bounds.area() + above[bin].bounds.area();
                best = Some(Split { axis, bin, cost, area });
            }
        }
    }
    best
}

/// Moves the items of the first half to the front, and returns their number and both clusters.
fn partition(items: &mut [Item], grid: Grid, split: &Split) -> (usize, [Cluster; 2]) {
    let (mut first, mut clusters) = (0, [Cluster::EMPTY; 2]);
    for at in 0..items.len() {
        let later = grid.bins(&items[at])[split.axis] >= split.bin;
        clusters[usize::from(later)] = clusters[usize::from(later)].with(&items[at]);
        items.swap(first, at);
        first += usize::from(!later);
    }
    (first, clusters)
}

struct Builder<'a, P> {
    packing: &'a P,
    /// A leaf this large is met by so many rays that a tighter box is worth a half-empty leaf.
    large_area: f32,
}

impl<P: Packing> Builder<'_, P> {
    fn build(&self, items: &mut [Item], cluster: Cluster, start: usize, depth: usize) -> Tree {
        let (bounds, count) = (cluster.bounds, items.len());
        let leaf = Tree { bounds, items: start..start + count, fork: None };
        let fits = self.packing.fits(items);
        if fits && (count == 1 || bounds.area() <= self.large_area) {
            return leaf;
        }
        let grid = Grid::over(cluster.centres);
        let per_leaf = if count > P::USUAL { P::USUAL } else { 1 };
        let split = best_split(items, grid, per_leaf).filter(|_| depth < DEEP);
        let (middle, [first, second]) = match split {
            Some(split) if !fits || split.area < 0.7 * bounds.area() => {
                partition(items, grid, &split)
            }
            _ if fits => return leaf,
            _ => (count / 2, [&items[..count / 2], &items[count / 2..]].map(Cluster::of)),
        };
        let (low, high) = items.split_at_mut(middle);
        let mut low = || self.build(low, first, start, depth + 1);
        let mut high = || self.build(high, second, start + middle, depth + 1);
        let halves: [Tree; 2] =
            if count > PARALLEL { rayon::join(low, high) } else { (low(), high()) }.into();
        Tree::join(halves)
    }
}
