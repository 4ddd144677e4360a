//! Builds one cache point: a cut through the light tree, opened wherever most light may come from.
//!
//! Invariant: it visits only the nodes that it opens, and their branches. No entry has a weight of zero.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use sheaf_kernel::light::distribution::TOTAL;
use sheaf_kernel::light::{ARRIVED, Arrival, Cluster, NEAR, Near, RECEIVERS, TALLY_LEAF};
use sheaf_math::Vec3;
use sheaf_math::transcendental::pow;

use super::KNOBS;
use crate::lights::choice::Node;
use crate::lights::{Lights, distribution};

/// The least and the most entries of a cut, and the share of the light that may be left in its subtrees.
const ENTRIES: [usize; 2] = [4, 256];
const UNRESOLVED: f32 = 0.03;
/// The share of its weight that a near entry keeps in the distributions.
const BACKING: f32 = 1.0 / 16.0;
/// The normal of each distribution.
const NORMALS: [Vec3; RECEIVERS] = [
    Vec3::new(1.0, 0.0, 0.0),
    Vec3::new(-1.0, 0.0, 0.0),
    Vec3::new(0.0, 1.0, 0.0),
    Vec3::new(0.0, -1.0, 0.0),
    Vec3::new(0.0, 0.0, 1.0),
    Vec3::new(0.0, 0.0, -1.0),
    Vec3::new(0.0, 0.0, 0.0),
];

/// The place that a point serves.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub centre: Vec3,
    pub radius: f32,
}

impl Cell {
    /// The ball that holds most of a point's `site` and these `places`.
    pub fn around(site: Vec3, places: impl Iterator<Item = Vec3>) -> Self {
        let (count, sum, squares) = places.map(|place| place - site).fold(
            (1.0, Vec3::all(0.0), 0.0),
            |(count, sum, squares), offset| {
                (count + 1.0, sum + offset, squares + offset.dot(offset))
            },
        );
        let shift = sum / count;
        Self {
            centre: site + shift,
            radius: 1.4 * f32::max(squares / count - shift.dot(shift), 0.0).sqrt(),
        }
    }

    /// Six points at so many radii from its centre.
    pub fn rim(&self, radii: f32) -> [Vec3; 6] {
        std::array::from_fn(|side| NORMALS[side].mul_add(radii * self.radius, self.centre))
    }
}

/// A tally, and how much it counts.
type Evidence = (u32, f32);

struct Entry {
    node: Node,
    /// Its part of the evidence.
    evidence: Range<usize>,
    /// The share of its samples that may arrive.
    visibility: f32,
    /// What that multiplies its weight by.
    dimming: f32,
    arrival: Arrival,
    /// The share of that which each receiver takes.
    shares: [f32; RECEIVERS],
    /// The light that it gives the surfaces in the cell, and how much is to be gained by opening it.
    light: f32,
    urgency: f32,
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Entry {}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Entry {
    fn cmp(&self, other: &Self) -> Ordering {
        self.urgency.total_cmp(&other.urgency)
    }
}

/// A point that is being built.
struct Builder<'a> {
    lights: &'a Lights,
    cell: Cell,
    evidence: &'a mut [Evidence],
    /// The share of the cell's samples that each receiver took.
    usage: [f32; RECEIVERS],
}

impl Builder<'_> {
    /// Moves the evidence of the leaves before `leaf` to the front of a `range`, and returns where the rest starts.
    fn part(&mut self, range: Range<usize>, leaf: u32) -> usize {
        let mut middle = range.start;
        for at in range {
            let is_before = self.evidence[at].0 & TALLY_LEAF < leaf;
            self.evidence.swap(middle, at);
            middle += usize::from(is_before);
        }
        middle
    }

    /// The entry of a node, whose parent has the visibility `prior`.
    fn entry(&self, node: Node, evidence: Range<usize>, prior: f32) -> Entry {
        let mut counts = [0.0; 2];
        self.evidence[evidence.clone()]
            .iter()
            .for_each(|&(tally, weight)| counts[usize::from(tally & ARRIVED != 0)] += weight);
        let visibility = ((counts[1] + KNOBS[4] * prior) / (counts[0] + KNOBS[4])).min(1.0);
        let (is_leaf, dimming) =
            (node.leaves[1] - node.leaves[0] == 1, pow(visibility.max(KNOBS[6]), KNOBS[5]));
        let shaped = if is_leaf {
            self.lights.shaped(node.leaves[0], &node.cluster, &self.cell.rim(0.7))
        } else {
            None
        };
        let mut arrival =
            shaped.unwrap_or(node.cluster).arrival(self.cell.centre, KNOBS[2] * self.cell.radius);
        arrival.amount = sheaf_math::Real::clamp(arrival.amount, 1e-30, 1e30);
        let shares = NORMALS.map(|normal| arrival.share(normal));
        let light = arrival.amount
            * dimming
            * shares.iter().zip(self.usage).map(|(share, usage)| share * usage).sum::<f32>();
        let width = if arrival.size[0] > 0.0 { arrival.size[1] } else { 1.0 };
        Entry {
            node,
            evidence,
            visibility,
            dimming,
            arrival,
            shares,
            light,
            urgency: if is_leaf { -1.0 } else { light * (width + 0.25) },
        }
    }

    /// The entries, in the order of their leaves.
    fn open(&mut self, most: usize) -> Vec<Entry> {
        let (mut entries, mut start, choice) =
            (BinaryHeap::with_capacity(most + 1), 0, &self.lights.choice);
        // The light of the subtrees, and of the leaves.
        let mut sums = [0.0; 2];
        let count = |sums: &mut [f64; 2], entry: &Entry, sign: f64| {
            sums[usize::from(entry.urgency < 0.0)] += sign * f64::from(entry.light)
        };
        for &root in &choice.roots {
            let end = self.part(start..self.evidence.len(), root.leaves[1]);
            entries.push(self.entry(root, std::mem::replace(&mut start, end)..end, 0.5));
        }
        entries.iter().for_each(|entry| count(&mut sums, entry, 1.0));
        while entries.len() < most
            && (entries.len() < ENTRIES[0] || sums[0] > f64::from(UNRESOLVED) * (sums[0] + sums[1]))
        {
            let Some([first, second]) =
                entries.peek().and_then(|entry| choice.branches(&entry.node))
            else {
                break;
            };
            let Some(parent) = entries.pop() else { break };
            let middle = self.part(parent.evidence.clone(), second.leaves[0]);
            count(&mut sums, &parent, -1.0);
            for (node, evidence) in
                [(first, parent.evidence.start..middle), (second, middle..parent.evidence.end)]
            {
                let entry = self.entry(node, evidence, parent.visibility);
                count(&mut sums, &entry, 1.0);
                entries.push(entry);
            }
        }
        let mut entries = entries.into_vec();
        entries.sort_unstable_by_key(|entry| entry.node.leaves[0]);
        entries
    }
}

/// A point's part of the cache's tables.
pub(super) struct Cut {
    pub cell: Cell,
    pub table: Vec<u32>,
    pub near: Vec<Near>,
}

impl Cut {
    /// For a `cell` with its `own` tallies and its `neighbours`', with at `most` so many entries. `spare` is storage.
    pub fn new<'a>(
        lights: &Lights,
        cell: Cell,
        (own, neighbours): (&[u32], impl Iterator<Item = &'a [u32]>),
        most: usize,
        spare: &mut Vec<Evidence>,
    ) -> Self {
        spare.clear();
        spare.extend(own.iter().map(|&tally| (tally, 1.0)));
        neighbours.for_each(|tallies| spare.extend(tallies.iter().map(|&tally| (tally, KNOBS[3]))));
        let mut usage = [0.25; RECEIVERS];
        own.iter().for_each(|tally| {
            usage[(tally >> TALLY_LEAF.count_ones()) as usize % 8 % RECEIVERS] += 1.0
        });
        // A cut that is much finer than its evidence costs more than it gains.
        let most = (KNOBS[8] as usize + spare.len() / KNOBS[7] as usize)
            .min(most)
            .clamp(ENTRIES[0], ENTRIES[1]);
        let entries = Builder { lights, cell, evidence: spare, usage }.open(most);

        let is_near = |entry: &Entry| {
            let Cluster { centre, radius, .. } = entry.node.cluster;
            (0.0..2.0 * cell.radius).contains(&radius)
                && (centre - cell.centre).length() < KNOBS[9] * cell.radius
        };
        let mut nearest: Vec<_> = (0..entries.len()).filter(|&at| is_near(&entries[at])).collect();
        nearest.sort_unstable_by(|&a, &b| entries[b].light.total_cmp(&entries[a].light));
        nearest.truncate(NEAR);
        let near = |&at: &usize| {
            let Entry { node: Node { cluster, .. }, dimming, .. } = entries[at];
            Near {
                cluster: Cluster {
                    beam: cluster.beam * dimming,
                    even: cluster.even * dimming,
                    ..cluster
                },
                entry: at as u32,
            }
        };

        let mut amounts: Vec<_> =
            entries.iter().map(|entry| entry.arrival.amount * entry.dimming).collect();
        nearest.iter().for_each(|&at| amounts[at] *= BACKING);
        let (row, mut weights) = (entries.len() + 2, Vec::with_capacity(entries.len()));
        let mut table: Vec<u32> = entries
            .iter()
            .map(|entry| entry.node.leaves[0])
            .chain([lights.choice.leaves.len() as u32, 0])
            .collect();
        table.resize(row * (1 + RECEIVERS), TOTAL);
        for (receiver, starts) in table.chunks_mut(row).skip(1).enumerate() {
            weights.clear();
            weights.extend(
                entries
                    .iter()
                    .zip(&amounts)
                    .map(|(entry, &amount)| f64::from(amount) * f64::from(entry.shares[receiver])),
            );
            distribution::fill(&mut starts[..entries.len()], &weights);
            starts[row - 1] = (weights.iter().sum::<f64>() as f32).max(1e-30).to_bits();
        }
        Self { cell, table, near: nearest.iter().map(near).collect() }
    }
}
