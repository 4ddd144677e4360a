//! The choice of one leaf of the light tree: a light, a patch of emitting triangles, or a part of a dome.
//!
//! Leaves are numbered in the tree's order, with those at infinity last, so a subtree is a run of them. Each
//! way of choosing narrows the leaves to a run, and a fixed distribution then picks within that.
//!
//! An **audience** is the points that the same lights are linked to. Each has a fixed distribution of its own, and the first has all lights.
//!
//! Invariant: every way gives each leaf of its audience some probability.

use sheaf_math::hash::{mix, unit_float};
use sheaf_math::{Lanes, Mask, Real, Uint, Vec3, record, select};

use super::distribution::{Alias, GRAIN, TOTAL, fraction, place, search, width, within};
use super::{Cache, Cluster, Vantage, way};

/// The least chance of either branch of a fork.
const LEAST: f32 = 1.0 / 4096.0;

record! {
    /// A leaf of the light tree.
    pub struct Leaf<F> {
        /// Its light or, if it has several, their first row in [`Choice::members`].
        pub first: F::Uint,
        /// How many it has.
        pub count: F::Uint,
        /// Which part of a dome it is, or [`NONE`](crate::ray::NONE).
        pub part: F::Uint,
        /// The share of the dome's own distribution that is in that part; else one.
        pub share: F,
    }
}

record! {
    /// An inner node. Those of its first branch follow it, and then those of its second.
    pub struct Fork<F> {
        /// Its branches.
        pub branches: [Cluster<F>; 2],
        /// The leaves of the first.
        pub leaves: F::Uint,
    }
}

/// What lights are chosen by.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Choice<'a> {
    /// The leaves; empty if nothing gives light.
    pub leaves: &'a [Leaf],
    /// For each audience: where each leaf's interval starts in its fixed distribution, and where the last ends.
    pub starts: &'a [u32],
    /// For each audience: the leaf at each of a power of two of even steps through that, and the last.
    pub guide: &'a [u32],
    /// How many audiences there are.
    pub audiences: u32,
    /// The one that cache points serve.
    pub cached: u32,
    /// The alias tables of the leaves that have several lights.
    pub members: &'a [Alias],
    /// The leaf of each part of each dome.
    pub parts: &'a [u32],
    /// The tree over the leaves that are not at infinity.
    pub forks: &'a [Fork],
    /// How many of those there are.
    pub finite: u32,
    /// What has been learned.
    pub cache: Cache<'a>,
}

crate::view!(Choice {
    leaves, starts, guide, members, parts, forks, cache; audiences, cached, finite
});

/// A run of leaves, and the probability with which it has been chosen.
pub(super) struct Run<F: Real> {
    pub ends: [F::Uint; 2],
    pub chance: F,
}

impl<F: Real> Run<F> {
    #[inline(always)]
    fn or(self, mask: F::Mask, other: Self) -> Self {
        Self {
            ends: select(mask, self.ends, other.ends),
            chance: select(mask, self.chance, other.chance),
        }
    }
}

impl Choice<'_> {
    /// The best [`way`] of choosing at a point, for a sample of this `half` of the film and this `audience`.
    #[inline(always)]
    pub fn way<F: Real>(&self, from: Vec3<F>, half: F::Uint, audience: F::Uint) -> F::Uint {
        let unlearned = audience << 1 | if self.forks.is_empty() { way::FIXED } else { way::TREE };
        if self.cache.points.is_empty() {
            return unlearned;
        }
        F::outlined(
            #[inline(always)]
            || {
                let (point, is_near) = self.cache.nearest(from, half);
                select(is_near & audience.equals(self.cached), point.plus(way::CACHED), unlearned)
            },
        )
    }

    /// Whether it matters where a point is.
    #[inline(always)]
    pub fn is_local(&self) -> bool {
        !(self.forks.is_empty() && self.cache.points.is_empty())
    }

    /// A leaf, its probability, and what is left of the fraction `bits`.
    #[inline(always)]
    pub(super) fn choose<F: Real>(
        &self,
        vantage: &Vantage<F>,
        bits: F::Uint,
        noise: F::Uint,
    ) -> (F::Uint, F, F) {
        if self.leaves.len() <= 1 {
            return (0.into(), (self.leaves.len() as f32).into(), unit_float(bits));
        }
        F::outlined(
            #[inline(always)]
            || {
                let (mut run, mut rest, [descends, is_cached]) =
                    (self.all(), bits, self.ways(vantage));
                let (audience, steps) =
                    (self.audience(vantage), self.leaves.len().next_power_of_two() as u32);
                let (row, split) = (self.row::<F>(audience), self.split(vantage));
                let descends = descends & (bits >> 1).below(split);
                if descends.any() {
                    let mut u = place::<F>([0.into(), split], bits >> 1, noise);
                    let mut dither = noise;
                    let found = self.descend(
                        vantage,
                        descends,
                        #[inline(always)]
                        |chance, _, active| {
                            dither = dither.times(0x2c92_77b5).plus(0xac56_4b05);
                            let is_first = u.lt(chance);
                            let rest = unit_float::<F>(dither)
                                .mul_add(GRAIN, select(is_first, u, u - chance));
                            u = select(
                                active,
                                (rest / select(is_first, chance, chance.complement()))
                                    .min(1f32.next_down()),
                                u,
                            );
                            is_first
                        },
                    );
                    (run, rest) =
                        (found.or(descends, run), select(descends, fraction(u, noise), rest));
                }
                if is_cached.any() {
                    let (found, u) = self.cache.choose(vantage, is_cached, bits, noise);
                    (run, rest) =
                        (found.or(is_cached, run), select(is_cached, fraction(u, noise), rest));
                }
                let is_single = run.ends[1].minus(run.ends[0]).equals(1);
                if is_single.all() {
                    return (run.ends[0], run.chance, unit_float(rest));
                }
                let span = self.span::<F>(row, run.ends);
                let target = within::<F>(span, rest);
                let step =
                    (target >> (31 - steps.trailing_zeros())).plus(audience.times(steps + 1));
                let [first, last] =
                    [F::Uint::gather(self.guide, step), F::Uint::gather(self.guide, step.plus(1))];
                let (leaf, own) = search::<F>(
                    self.starts,
                    (first.plus(row), last.minus(first).plus(1)),
                    self.span::<F>(row, [first, last.plus(1)]),
                    target,
                );
                (
                    leaf.minus(row),
                    run.chance * (width::<F>(own) / width::<F>(span)),
                    select(is_single, unit_float(rest), place(own, target, mix(noise))),
                )
            },
        )
    }

    /// The probability of choosing a `leaf`, in the `active` lanes.
    #[inline(always)]
    pub(super) fn probability<F: Real>(
        &self,
        vantage: &Vantage<F>,
        leaf: F::Uint,
        active: F::Mask,
    ) -> F {
        if self.leaves.len() <= 1 {
            return F::one();
        }
        F::outlined(
            #[inline(always)]
            || {
                let (mut run, [descends, is_cached]) = (self.all(), self.ways(vantage));
                let (descends, is_cached) =
                    (active & descends & leaf.below(self.finite), active & is_cached);
                if descends.any() {
                    run = self
                        .descend(
                            vantage,
                            descends,
                            #[inline(always)]
                            |_, middle, _| leaf.below(middle),
                        )
                        .or(descends, run);
                }
                if is_cached.any() {
                    run = self.cache.find(vantage, is_cached, leaf).or(is_cached, run);
                }
                let row = self.row::<F>(self.audience(vantage));
                run.chance
                    * (width::<F>(self.span::<F>(row, [leaf, leaf.plus(1)]))
                        / width::<F>(self.span::<F>(row, run.ends)))
            },
        )
    }

    #[inline(always)]
    fn all<F: Real>(&self) -> Run<F> {
        Run { ends: [0.into(), (self.leaves.len() as u32).into()], chance: F::one() }
    }

    /// The lanes that choose by the tree, and by a cache point.
    #[inline(always)]
    fn ways<F: Real>(&self, vantage: &Vantage<F>) -> [F::Mask; 2] {
        let is_cached = !vantage.way().below(way::CACHED);
        [vantage.way().has(way::TREE) & !is_cached, is_cached]
    }

    #[inline(always)]
    fn audience<F: Real>(&self, vantage: &Vantage<F>) -> F::Uint {
        select(vantage.way().below(way::CACHED), vantage.way() >> 1, self.cached.into())
    }

    /// Where an `audience`'s part of [`Self::starts`] begins.
    #[inline(always)]
    fn row<F: Real>(&self, audience: F::Uint) -> F::Uint {
        audience.times(self.leaves.len() as u32 + 1)
    }

    /// Where the leaves at infinity start in a point's fixed distribution.
    #[inline(always)]
    fn split<F: Real>(&self, vantage: &Vantage<F>) -> F::Uint {
        F::Uint::gather_alike(self.starts, self.row::<F>(self.audience(vantage)).plus(self.finite))
    }

    /// The interval of a run in the fixed distribution that starts at `row`.
    #[inline(always)]
    fn span<F: Real>(&self, row: F::Uint, [first, end]: [F::Uint; 2]) -> [F::Uint; 2] {
        [
            F::Uint::gather_alike(self.starts, row.plus(first)),
            F::Uint::gather_alike(self.starts, row.plus(end)),
        ]
    }

    /// Goes down the tree in the `active` lanes. `decide` is given the chance of a fork's first branch,
    /// the leaf at which its second starts and the lanes that are at a fork. It returns those that take the first.
    #[inline(always)]
    fn descend<F: Real>(
        &self,
        vantage: &Vantage<F>,
        mut active: F::Mask,
        mut decide: impl FnMut(F, F::Uint, F::Mask) -> F::Mask,
    ) -> Run<F> {
        let (share, row) = (
            width::<F>([0.into(), self.split(vantage)]) / TOTAL as f32,
            self.row::<F>(self.audience(vantage)),
        );
        let (mut run, mut at) =
            (Run { ends: [0.into(), self.finite.into()], chance: share }, F::Uint::from(0));
        let normal = vantage.normal();
        while active.any() {
            let fork = Fork::<F>::gather(self.forks, at);
            let [a, b] = [
                fork.branches[0].arrival(vantage.from, F::zero()),
                fork.branches[1].arrival(vantage.from, F::zero()),
            ];
            let [a, b] = [a.amount * a.share(normal), b.amount * b.share(normal)];
            let (chance, middle) = (a / (a + b), run.ends[0].plus(fork.leaves));
            let mut chance =
                select(chance.is_finite(), chance.clamp(LEAST, 1.0 - LEAST), 0.5.into());
            if self.audiences > 1 {
                let ([start, end], between) =
                    (self.span::<F>(row, run.ends), F::Uint::gather(self.starts, row.plus(middle)));
                chance = select(
                    between.equals(start),
                    F::zero(),
                    select(between.equals(end), F::one(), chance),
                );
            }
            let is_first = decide(chance, middle, active);
            let ends = select(is_first, [run.ends[0], middle], [middle, run.ends[1]]);
            run = Run { ends, chance: run.chance * select(is_first, chance, chance.complement()) }
                .or(active, run);
            active &= !run.ends[1].minus(run.ends[0]).equals(1);
            at = select(active, at.plus(select(is_first, 1.into(), fork.leaves)), 0.into());
        }
        run
    }
}
