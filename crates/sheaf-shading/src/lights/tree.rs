//! Builds the light tree, by halving boxes.
//!
//! Invariant: lights at infinity come last, and share no subtree with the others.

use std::ops::Range;

use glam::Vec3;
use sheaf_kernel::light::Fork;

use super::bound::{Bound, Kind};

/// The depth from which lights are parted by number, so that none is far deeper.
const DEPTH: u32 = 40;
/// The lights of a subtree that is worth a thread.
const PARALLEL: usize = 1 << 14;
/// The spread of aims above which narrow beams are parted by where they point, and not by where they are.
const ASTRAY: f32 = 0.7;
/// The most radians by which the normals of a patch may differ from its axis.
const BENT: f32 = 0.6;
/// The least share of its box's greatest face that a patch covers.
const COVERED: f32 = 0.2;

/// A light, or a part of a dome.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Source {
    pub light: u32,
    /// As in a [`Leaf`](sheaf_kernel::light::Leaf).
    pub part: u32,
    pub share: f32,
    /// Its share of the fixed distribution.
    pub weight: f32,
    pub bound: Bound,
    /// If it is a triangle: its material, its area, and the most that may be one leaf with it.
    pub face: Option<(u32, f32, u16)>,
}

/// A subtree.
#[derive(Default)]
pub(super) struct Tree {
    pub forks: Vec<Fork>,
    /// The sources of each leaf, which are in order.
    pub leaves: Vec<u32>,
}

impl Tree {
    /// Adds the subtree over some `sources`, which it puts in order, and returns their bound.
    pub fn grow(&mut self, sources: &mut [Source], depth: u32) -> Bound {
        if let Some(bound) = patch(sources) {
            self.leaves.push(sources.len() as u32);
            return bound;
        }
        let (at, before, middle) = (self.forks.len(), self.leaves.len(), halve(sources, depth));
        let (is_large, (first, second)) = (sources.len() > PARALLEL, sources.split_at_mut(middle));
        self.forks.push(bytemuck::Zeroable::zeroed());
        let (bounds, leaves) = if is_large {
            let mut other = Self::default();
            let (a, b) =
                rayon::join(|| self.grow(first, depth + 1), || other.grow(second, depth + 1));
            let leaves = self.leaves.len() - before;
            self.forks.extend(other.forks);
            self.leaves.extend(other.leaves);
            ([a, b], leaves)
        } else {
            let (a, leaves) = (self.grow(first, depth + 1), self.leaves.len() - before);
            ([a, self.grow(second, depth + 1)], leaves)
        };
        self.forks[at] =
            Fork { branches: bounds.map(|bound| bound.cluster()), leaves: leaves as u32 };
        bounds[0].union(&bounds[1])
    }

    /// The sources of each leaf.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.leaves
            .iter()
            .scan(0, |end, &count| Some(std::mem::replace(end, *end + count as usize)..*end))
    }
}

/// The bound of `sources` if they can be one leaf: a single light, or a small and fairly flat piece of one surface.
fn patch(sources: &[Source]) -> Option<Bound> {
    let (first, rest) = sources.split_first()?;
    if rest.is_empty() {
        return Some(first.bound);
    }
    let (material, mut area, _) = first.face.filter(|face| sources.len() <= face.2.into())?;
    let mut corners = first.bound.corners;
    for source in rest {
        area += source.face.filter(|face| face.0 == material)?.1;
        corners =
            [corners[0].min(source.bound.corners[0]), corners[1].max(source.bound.corners[1])];
    }
    let size = corners[1] - corners[0];
    let join = || rest.iter().fold(first.bound, |bound, source| bound.union(&source.bound));
    (area >= COVERED * (size * Vec3::new(size.y, size.z, size.x)).max_element()).then(join).filter(
        |bound| {
            bound.outputs[0] == 0.0 || bound.beam.cone.spread <= first.bound.beam.cone.spread + BENT
        },
    )
}

/// Parts at least two `sources`, and returns how many come first.
fn halve(sources: &mut [Source], depth: u32) -> usize {
    let (first, mut last, mut is_mixed) = (sources[0].bound.kind, Kind::Finite, false);
    let [mut places, mut aims] = [[Vec3::INFINITY, Vec3::NEG_INFINITY]; 2];
    for Source { bound, .. } in &*sources {
        for ([low, high], point) in [(&mut places, bound.centre()), (&mut aims, bound.aim())] {
            (*low, *high) = (low.min(point), high.max(point));
        }
        (last, is_mixed) = (last.max(bound.kind), is_mixed || bound.kind != first);
    }
    let by_aim = (aims[1] - aims[0]).max_element() > ASTRAY;
    let [low, high] = if by_aim { aims } else { places };
    let axis = (high - low).max_position();
    let key =
        |source: &Source| if by_aim { source.bound.aim() } else { source.bound.centre() }[axis];
    let (middle, mut count) = (low[axis].midpoint(high[axis]), 0);
    for at in 0..sources.len() {
        let is_first =
            if is_mixed { sources[at].bound.kind < last } else { key(&sources[at]) < middle };
        if is_first {
            sources.swap(count, at);
            count += 1;
        }
    }
    if !is_mixed && (depth >= DEPTH || count == 0 || count == sources.len()) {
        count = sources.len() / 2;
        sources.select_nth_unstable_by(count, |a, b| key(a).total_cmp(&key(b)));
    }
    count
}
