//! Builds one cache point: a cut through the light tree, opened wherever most light may come from.
//!
//! Invariant: it visits only the nodes that it opens, and their branches. No entry has a weight of zero.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use sheaf_kernel::light::distribution::TOTAL;
use sheaf_kernel::light::{ARRIVED, Arrival, Cluster, NEAR, Near, RECEIVERS, TALLY_LEAF};
use sheaf_math::{Lanes, MAX_WIDTH, Real, Task, Vec3};

use crate::lights::choice::Node;
use crate::lights::{Lights, distribution};

/// The least and the most entries of a cut.
const ENTRIES: [usize; 2] = [4, 256];
/// The share of the light that may be left in its subtrees.
const UNRESOLVED: f64 = 0.03;
/// The entries that it may have without evidence, and the tallies that earn it one more. A finer cut costs more than it gains.
const FINENESS: [usize; 2] = [32, 16];
/// How many of its neighbours' tallies one of a cell's own counts as, and how many the visibility of a node's parent does.
const OWN: u32 = 4;
const PRIOR: f32 = 8.0;
/// The least visibility, since a light that no sample has reached may yet be seen from a corner of the cell.
const FAINTEST: f32 = 0.01;
/// The radii of the cell within which an entry is near, and the share of its weight that it then keeps in the distributions.
const NEARNESS: f32 = 2.0;
const BACKING: f32 = 0.125;
/// Along each axis, the normal of each distribution, with room for a vector.
const NORMALS: [[f32; RECEIVERS + MAX_WIDTH]; 3] = {
    let (mut normals, mut axis) = ([[0.0; RECEIVERS + MAX_WIDTH]; 3], 0);
    while axis < 3 {
        (normals[axis][2 * axis], normals[axis][2 * axis + 1]) = (1.0, -1.0);
        axis += 1;
    }
    normals
};

/// The place that a point serves.
#[derive(Clone, Copy)]
pub struct Cell {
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
        std::array::from_fn(|side| {
            Vec3::from(NORMALS.map(|normals| normals[side]))
                .mul_add(radii * self.radius, self.centre)
        })
    }
}

/// A tally's leaf, above a bit for whether it is the cell's own, above one for whether it has arrived.
type Evidence = u32;

struct Entry {
    node: Node,
    /// Its part of the evidence.
    evidence: Range<usize>,
    /// The share of its samples that may arrive.
    visibility: f32,
    /// What that multiplies its weight by.
    dimming: f32,
    /// The most that it gives the cell, so dimmed.
    amount: f32,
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

/// A point's part of the cache's tables.
pub(super) struct Cut {
    pub cell: Cell,
    pub table: Vec<u32>,
    pub near: Vec<Near>,
}

/// A point that is being built.
pub(super) struct Builder<'a> {
    lights: &'a Lights,
    cell: Cell,
    evidence: &'a mut [Evidence],
    /// How many of the cell's samples each receiver took.
    usage: [f32; RECEIVERS],
    /// The most entries.
    most: usize,
}

impl<'a> Builder<'a> {
    /// For a `cell` with its `own` tallies and its `neighbours`', with at `most` so many entries. `spare` is storage.
    pub fn new<'b>(
        lights: &'a Lights,
        cell: Cell,
        (own, neighbours): (&[u32], impl Iterator<Item = &'b [u32]>),
        most: usize,
        spare: &'a mut Vec<Evidence>,
    ) -> Self {
        let evidence = |tally: &u32| (tally & TALLY_LEAF) << 2 | u32::from(tally & ARRIVED != 0);
        spare.clear();
        spare.extend(own.iter().map(|tally| evidence(tally) | 2));
        neighbours.for_each(|tallies| spare.extend(tallies.iter().map(evidence)));
        let mut usage = [0.25; RECEIVERS];
        own.iter().for_each(|tally| {
            usage[((tally & !ARRIVED) >> TALLY_LEAF.count_ones()) as usize] += 1.0
        });
        let most =
            (FINENESS[0] + spare.len() / FINENESS[1]).min(most).clamp(ENTRIES[0], ENTRIES[1]);
        Self { lights, cell, evidence: spare, usage, most }
    }

    /// Moves the evidence of the leaves before `leaf` to the front of a `range`, and returns where the rest starts.
    #[inline(always)]
    fn part(&mut self, range: Range<usize>, leaf: u32) -> usize {
        let (start, evidence, mut middle) = (range.start, &mut self.evidence[range], 0);
        for at in 0..evidence.len() {
            let is_before = evidence[at] >> 2 < leaf;
            evidence.swap(middle, at);
            middle += usize::from(is_before);
        }
        start + middle
    }

    /// The entry of a node, whose parent has the visibility `prior`.
    #[inline(always)]
    fn entry<F: Real>(&self, node: Node, evidence: Range<usize>, prior: f32) -> Entry {
        let (mut all, mut arrived) = (0, 0);
        for &evidence in &self.evidence[evidence.clone()] {
            let weight = 1 + (OWN - 1) * (evidence >> 1 & 1);
            (all, arrived) = (all + weight, arrived + weight * (evidence & 1));
        }
        let visibility =
            ((arrived as f32 + PRIOR * prior) / ((all - arrived) as f32 + PRIOR)).min(1.0);
        let (is_leaf, root) =
            (node.leaves[1] - node.leaves[0] == 1, visibility.max(FAINTEST).sqrt());
        // The variance is least with the root of the visibility, but then more samples are wasted.
        let dimming = root * root.sqrt();
        let shaped = if is_leaf {
            self.lights.shaped(node.leaves[0], &node.cluster, &self.cell)
        } else {
            None
        };
        let mut arrival =
            shaped.unwrap_or(node.cluster).arrival(self.cell.centre, self.cell.radius);
        arrival.amount = Real::clamp(
            if self.lights.choice.is_cached(&node) { arrival.amount } else { 0.0 },
            1e-30,
            1e30,
        );
        let wide = Arrival::<F> {
            direction: Lanes::splat(arrival.direction),
            size: Lanes::splat(arrival.size),
            amount: F::zero(),
        };
        let (mut shares, mut taken) = ([0.0; RECEIVERS], 0.0);
        for first in (0..RECEIVERS).step_by(F::WIDTH) {
            let along = |axis: usize| F::load(&NORMALS[axis][first..]);
            let share = wide.share(Vec3::new(along(0), along(1), along(2)));
            for (lane, (own, usage)) in
                shares.iter_mut().zip(self.usage).skip(first).take(F::WIDTH).enumerate()
            {
                *own = share.lane(lane);
                taken += *own * usage;
            }
        }
        // A subtree's estimate spreads its narrow beams over all their aims, so one that is aimed here gives far more.
        let Cluster { spread, edge, beam, .. } = node.cluster;
        let doubt = if beam > 0.0 && !is_leaf {
            f32::max(0.5 * (1.0 - spread) / (1.0 - edge), 1.0)
        } else {
            1.0
        };
        let (light, width) = (
            arrival.amount * dimming * taken * doubt,
            if arrival.size[0] > 0.0 { arrival.size[1] } else { 1.0 },
        );
        Entry {
            node,
            evidence,
            visibility,
            dimming,
            amount: arrival.amount * dimming,
            shares,
            light,
            urgency: if is_leaf { -1.0 } else { light * (width + 0.25) },
        }
    }

    /// The entries, in the order of their leaves.
    #[inline(always)]
    fn open<F: Real>(&mut self) -> Vec<Entry> {
        let (mut entries, choice) = (BinaryHeap::with_capacity(self.most + 1), &self.lights.choice);
        // The light of the subtrees, and of the leaves.
        let (mut sums, mut nodes) =
            ([0.0; 2], [choice.roots.first().copied(), choice.roots.get(1).copied()]);
        let (mut evidence, mut prior) = (0..self.evidence.len(), 0.5);
        loop {
            let middle = self.part(evidence.clone(), nodes[0].map_or(0, |first| first.leaves[1]));
            for (node, evidence) in
                nodes.into_iter().flatten().zip([evidence.start..middle, middle..evidence.end])
            {
                let entry = self.entry::<F>(node, evidence, prior);
                sums[usize::from(entry.urgency < 0.0)] += f64::from(entry.light);
                entries.push(entry);
            }
            let goes_on = entries.len() < ENTRIES[0]
                || (entries.len() < self.most && sums[0] > UNRESOLVED * (sums[0] + sums[1]));
            let Some(branches) =
                entries.peek().filter(|_| goes_on).and_then(|entry| choice.branches(&entry.node))
            else {
                break;
            };
            let Some(parent) = entries.pop() else { break };
            (nodes, evidence, prior, sums[0]) = (
                branches.map(Some),
                parent.evidence,
                parent.visibility,
                sums[0] - f64::from(parent.light),
            );
        }
        let mut entries = entries.into_vec();
        entries.sort_unstable_by_key(|entry| entry.node.leaves[0]);
        entries
    }

    /// The brightest of the `entries` that are near, which then keep little of their amounts.
    fn near(&self, entries: &mut [Entry]) -> Vec<Near> {
        let Cell { centre, radius } = self.cell;
        let is_near = |Cluster { centre: own, radius: size, .. }: Cluster| {
            (0.0..2.0 * radius).contains(&size) && (own - centre).length() < NEARNESS * radius
        };
        let mut nearest: Vec<_> = (0..entries.len())
            .filter(|&at| {
                is_near(entries[at].node.cluster) && self.lights.choice.is_cached(&entries[at].node)
            })
            .collect();
        nearest.sort_unstable_by(|&a, &b| entries[b].light.total_cmp(&entries[a].light));
        let take = |at: usize| {
            let Entry { node: Node { cluster, .. }, dimming, .. } = entries[at];
            entries[at].amount *= BACKING;
            Near {
                cluster: Cluster {
                    beam: cluster.beam * dimming,
                    even: cluster.even * dimming,
                    ..cluster
                },
                entry: at as u32,
            }
        };
        nearest.into_iter().take(NEAR).map(take).collect()
    }

    /// The rows of the point's table.
    fn table(&self, entries: &[Entry]) -> Vec<u32> {
        let (row, mut weights) = (entries.len() + 2, Vec::with_capacity(entries.len()));
        let mut table = vec![TOTAL; row * (1 + RECEIVERS)];
        table.iter_mut().zip(entries).for_each(|(first, entry)| *first = entry.node.leaves[0]);
        table[entries.len()] = self.lights.choice.leaves.len() as u32;
        for (receiver, starts) in table.chunks_mut(row).skip(1).enumerate() {
            weights.clear();
            weights.extend(
                entries
                    .iter()
                    .map(|entry| f64::from(entry.amount) * f64::from(entry.shares[receiver])),
            );
            starts[row - 1] = (distribution::fill(&mut starts[..entries.len()], &weights) as f32)
                .max(1e-30)
                .to_bits();
        }
        table
    }
}

impl Task for Builder<'_> {
    type Output = Cut;

    #[inline(always)]
    fn run<F: Real>(mut self) -> Cut {
        let mut entries = self.open::<F>();
        let near = self.near(&mut entries);
        Cut { cell: self.cell, table: self.table(&entries), near }
    }
}
