//! The tables that lights are chosen by.
//!
//! Invariant: a light can be chosen exactly when it gives some light.

use sheaf_kernel::light::distribution::{Alias, TOTAL};
use sheaf_kernel::light::{self as kernel, Cluster, Entry, Fork, Leaf, flag};
use sheaf_kernel::ray::NONE;

use super::bound::Kind;
use super::tree::{Source, Tree};
use super::{Strength, distribution, is_infinite};

/// The least share of the lights at infinity, and of the others, if there are both. Power says
/// nothing of shadows: the sun may not reach a room at all.
const GROUP_FLOOR: f64 = 0.25;
/// The part of a group's share that is spread evenly, since a weak light may be close by.
const EVEN_SHARE: f64 = 0.1;

/// A subtree, and the run of leaves under it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Node {
    pub cluster: Cluster,
    /// Its place among the forks, unless it is a leaf.
    pub fork: u32,
    pub leaves: [u32; 2],
}

/// What [`kernel::Choice`] borrows.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Choice {
    pub leaves: Vec<Leaf>,
    starts: Vec<u32>,
    guide: Vec<u32>,
    members: Vec<Alias>,
    parts: Vec<u32>,
    /// The tree over the lights that are not at infinity, and then that over the others.
    forks: Vec<Fork>,
    pub roots: Vec<Node>,
    pub finite: u32,
    /// Each leaf's share of the first audience's distribution.
    weights: Vec<f64>,
    audiences: u32,
    cached: u32,
}

/// Each light's share of the fixed distribution, from its irradiance.
pub(super) fn weights(entries: &[Entry], strengths: &[Strength]) -> Vec<f64> {
    let group = |entry| usize::from(is_infinite(entry));
    let (mut totals, mut counts) = ([0.0; 2], [0.0; 2]);
    for (entry, strength) in entries.iter().zip(strengths) {
        totals[group(entry)] += strength.output;
        counts[group(entry)] += f64::from(strength.output > 0.0);
    }
    let shares =
        totals.map(|total| (total / (totals[0] + totals[1])).clamp(GROUP_FLOOR, 1.0 - GROUP_FLOOR));
    let weight = |(entry, strength): (_, &Strength)| {
        let group = group(entry);
        let by_power = (1.0 - EVEN_SHARE) * strength.output / totals[group];
        if strength.output > 0.0 {
            shares[group] * (by_power + EVEN_SHARE / counts[group])
        } else {
            0.0
        }
    };
    entries.iter().zip(strengths).map(weight).collect()
}

impl Choice {
    /// Builds the tree, and tells each of the `entries` its leaf. The parts of a dome are in order.
    pub fn new(mut sources: Vec<Source>, entries: &mut [Entry]) -> Self {
        let (mut choice, mut tree) = (Self::default(), Tree::default());
        for source in sources.iter().filter(|source| source.part != NONE) {
            let entry = &mut entries[source.light as usize];
            (entry.flags, entry.leaf) =
                (entry.flags | flag::PARTED, choice.parts.len() as u32 - source.part);
            choice.parts.push(0);
        }
        sources.sort_by_key(|source| source.bound.kind);
        let finite = sources.partition_point(|source| source.bound.kind == Kind::Finite);
        for some in
            <[_; 2]>::from(sources.split_at_mut(finite)).into_iter().filter(|some| !some.is_empty())
        {
            let (fork, first) = (tree.forks.len() as u32, tree.leaves.len() as u32);
            let bound = tree.grow(some, 0);
            choice.roots.push(Node {
                cluster: bound.cluster(),
                fork,
                leaves: [first, tree.leaves.len() as u32],
            });
            choice.finite += if bound.kind == Kind::Finite { tree.leaves.len() as u32 } else { 0 };
        }
        choice.weights = tree.runs().map(|run| choice.add_leaf(&sources[run], entries)).collect();
        choice.add_audience(|_| true);
        Self { forks: tree.forks, ..choice }
    }

    /// Adds the fixed distribution of an audience, to which only some lights are linked. If none is, it has the first's.
    pub fn add_audience(&mut self, is_linked: impl Fn(u32) -> bool) {
        let (count, row) = (self.leaves.len(), self.starts.len());
        if count == 0 {
            return;
        }
        let own: Vec<_> = (0..)
            .zip(&self.weights)
            .map(|(leaf, &weight)| if is_linked(self.light(leaf)) { weight } else { 0.0 })
            .collect();
        self.starts.resize(row + count + 1, TOTAL);
        let last = own.iter().rposition(|&weight| weight > 0.0);
        let weights = last.map_or(&self.weights[..], |last| &own[..=last]);
        distribution::fill(&mut self.starts[row..][..weights.len()], weights);
        let (steps, mut leaf) = (count.next_power_of_two() as u32, 0);
        for target in (0..=steps).map(|step| (TOTAL / steps * step).min(TOTAL - 1)) {
            leaf +=
                self.starts[row + leaf + 1..].iter().take_while(|&&start| start <= target).count();
            self.guide.push(leaf as u32);
        }
        self.audiences += 1;
    }

    /// Has cache points serve this `audience`.
    pub fn cache_for(&mut self, audience: u32) {
        self.cached = audience;
    }

    /// Whether any light of a `node` is linked to that.
    pub fn is_cached(&self, node: &Node) -> bool {
        let [start, end] = node.leaves.map(|leaf| {
            self.starts[self.cached as usize * (self.leaves.len() + 1) + leaf as usize]
        });
        start < end
    }

    /// Returns the weight of the leaf.
    fn add_leaf(&mut self, sources: &[Source], entries: &mut [Entry]) -> f64 {
        let (number, Source { mut light, part, share, .. }) =
            (self.leaves.len() as u32, sources[0]);
        let power = |source: &Source| {
            f64::from(source.bound.outputs[0] + source.bound.outputs[1]).max(1e-300)
        };
        let total: f64 = sources.iter().map(power).sum();
        for source in sources {
            let entry = &mut entries[source.light as usize];
            entry.probability = (power(source) / total) as f32;
            *(if part == NONE {
                &mut entry.leaf
            } else {
                &mut self.parts[(entry.leaf + part) as usize]
            }) = number;
        }
        if sources.len() > 1 {
            light = self.members.len() as u32;
            distribution::alias(
                &mut self.members,
                sources.iter().map(|source| (source.light, power(source))),
            );
        }
        self.leaves.push(Leaf { first: light, count: sources.len() as u32, part, share });
        sources.iter().map(|source| f64::from(source.weight)).sum::<f64>().max(1e-100)
    }

    /// The two branches of a node, unless it is a leaf.
    pub fn branches(&self, Node { fork, leaves: [first, end], .. }: &Node) -> Option<[Node; 2]> {
        let Fork { branches, leaves } =
            *self.forks.get(*fork as usize).filter(|_| end - first > 1)?;
        Some([
            Node { cluster: branches[0], fork: fork + 1, leaves: [*first, first + leaves] },
            Node { cluster: branches[1], fork: fork + leaves, leaves: [first + leaves, *end] },
        ])
    }

    /// One of the lights of a leaf.
    pub fn light(&self, leaf: u32) -> u32 {
        let Leaf { first, count, .. } = self.leaves[leaf as usize];
        if count > 1 { self.members[first as usize].own } else { first }
    }

    pub fn view(&self) -> kernel::Choice<'_> {
        let Self { leaves, starts, guide, members, parts, forks, finite, .. } = self;
        let forks = &forks[..finite.saturating_sub(1) as usize];
        kernel::Choice {
            leaves,
            starts,
            guide,
            members,
            parts,
            forks,
            finite: *finite,
            audiences: self.audiences,
            cached: self.cached,
            cache: kernel::Cache::default(),
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.leaves[..])
            + size_of_val(&self.members[..])
            + size_of_val(&self.weights[..])
            + size_of_val(&self.forks[..])
            + 4 * (self.starts.len() + self.guide.len() + self.parts.len())
    }
}
