//! Cache points (Burley et al. 2018, section 4.1.1): what is known of the lights at some places.
//!
//! A point holds a *cut* through the light tree. Its entries are the lights that matter there, and the
//! subtrees that hold all the others. It has seven distributions over those, and a list of the entries that are
//! so near that they are weighed anew at each shading point.
//!
//! Invariant: a cut holds every leaf once.

use sheaf_math::hash::{mix, unit_float};
use sheaf_math::{Lanes, Mask, Real, Uint, Vec3, record, select};

use super::choice::Run;
use super::distribution::{GRAIN, TOTAL, fraction, pick, search, whole, width};
use super::{Cluster, Vantage, way};
use crate::kd;

/// The distributions of a point: for the planes that face +X, -X, +Y, -Y, +Z and -Z, and for all sides.
pub const RECEIVERS: usize = 7;
/// The most entries in its list of near ones.
pub const NEAR: usize = 6;

record! {
    /// A cache point.
    pub struct Point<F> {
        /// Where it is.
        pub centre: Vec3<F>,
        /// The square of the distance up to which it is used.
        pub range: F,
        /// Where its part of [`Cache::table`] starts.
        pub table: F::Uint,
        /// The entries of its cut.
        pub entries: F::Uint,
        /// Where its part of [`Cache::near`] starts, and its length.
        pub near: [F::Uint; 2],
    }
}

record! {
    /// An entry that is near its point.
    pub struct Near<F> {
        /// Its lights, dimmed by what has been learned of their visibility.
        pub cluster: Cluster<F>,
        /// Its place in the cut.
        pub entry: F::Uint,
    }
}

/// The cache points.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Cache<'a> {
    /// Those of the first half-buffer, and then those of the second.
    pub points: &'a [Point],
    /// Where the second's start.
    pub second: u32,
    /// A [k-d tree](kd) over each set.
    pub splits: &'a [u32],
    /// For each point, eight rows of two words more than it has entries. The first has each entry's first leaf, and the
    /// end of the last. Each other is a distribution: where each entry's interval starts, their end, and their total light.
    pub table: &'a [u32],
    /// The near entries.
    pub near: &'a [Near],
}

crate::view!(Cache { points, splits, table, near; second });

/// The distribution at a shading point: a blend of three of a cache point's, and of its near entries.
struct Blend<F: Real> {
    point: Point<F>,
    /// Where the three start in the table, and then the near entries.
    sources: [F::Uint; 3 + NEAR],
    weights: [F; 3 + NEAR],
    total: F,
}

/// The bits of a [`tally`] that hold its leaf. The three above them hold its receiver.
pub const TALLY_LEAF: u32 = (1 << 28) - 1;
/// Beside a tally: its sample has arrived. It then stands beside the plain tally, and not in its place.
pub const ARRIVED: u32 = 1 << 31;

/// What cache points need to know of a sample of this `leaf`.
#[inline(always)]
pub fn tally<F: Real>(vantage: &Vantage<F>, leaf: F::Uint) -> F::Uint {
    receiver(vantage.normal()) << TALLY_LEAF.count_ones() | leaf
}

/// The distribution that serves a `normal` best.
#[inline(always)]
pub fn receiver<F: Real>(normal: Vec3<F>) -> F::Uint {
    let (most, mut best) = (normal.abs().max_component(), F::Uint::from(RECEIVERS as u32 - 1));
    for (axis, part) in (0..).zip(normal.to_array()) {
        best =
            select(part.abs().equals(most) & most.gt(0.0), part.to_bits() >> 31 | (2 * axis), best);
    }
    best
}

impl Cache<'_> {
    /// The point of this `half`'s set in whose cell `from` lies, and the lanes in which it is near enough.
    #[inline(always)]
    pub(super) fn nearest<F: Real>(&self, from: Vec3<F>, half: F::Uint) -> (F::Uint, F::Mask) {
        let [none, second, all] = [0, self.second, self.points.len() as u32];
        let set =
            select(half.has(1), [F::Uint::from(second), all.into()], [none.into(), second.into()]);
        let number = kd::locate(self.splits, set, 1, from);
        let point = Point::<F>::gather(self.points, number);
        (number, (from - point.centre).dot(from - point.centre).le(point.range))
    }

    #[inline(always)]
    fn blend<F: Real>(&self, vantage: &Vantage<F>, active: F::Mask) -> Blend<F> {
        let (point, normal) = (
            Point::<F>::gather(
                self.points,
                select(active, vantage.way().minus(way::CACHED), 0.into()),
            ),
            vantage.normal(),
        );
        let mut blend = Blend {
            point,
            sources: [0.into(); 3 + NEAR],
            weights: [F::zero(); 3 + NEAR],
            total: F::zero(),
        };
        let is_even = normal.dot(normal).equals(0.0);
        for (axis, part) in normal.to_array().into_iter().enumerate() {
            let row = select(
                is_even,
                F::Uint::from(RECEIVERS as u32),
                (part.to_bits() >> 31).plus(2 * axis as u32 + 1),
            );
            let first = point.table.plus(row.times(point.entries.plus(2)));
            let total =
                F::from_bits(F::Uint::gather(self.table, first.plus(point.entries).plus(1)));
            (blend.sources[axis], blend.weights[axis]) =
                (first, total * select(is_even, F::from(f32::from(axis == 0)), part.abs()));
        }
        for slot in 0..NEAR {
            let is_listed = active & F::Uint::from(slot as u32).below(point.near[1]);
            if !is_listed.any() {
                break;
            }
            let near = Near::<F>::gather(self.near, point.near[0].plus(slot as u32));
            let arrival = near.cluster.arrival(vantage.from, F::zero());
            let weight = (arrival.amount * arrival.share(normal)).clamp(0.0, 1e30);
            (blend.sources[3 + slot], blend.weights[3 + slot]) =
                (near.entry, select(is_listed, weight, F::zero()));
        }
        for weight in blend.weights {
            blend.total += weight;
        }
        blend
    }

    /// The run of an `entry`, and its probability.
    #[inline(always)]
    fn run<F: Real>(&self, blend: &Blend<F>, entry: F::Uint) -> Run<F> {
        let mut sum = F::zero();
        for axis in 0..3 {
            if blend.weights[axis].gt(0.0).any() {
                sum = (width::<F>(self.pair::<F>(blend.sources[axis].plus(entry)))
                    * (1.0 / TOTAL as f32))
                    .mul_add(blend.weights[axis], sum);
            }
        }
        for slot in 3..3 + NEAR {
            sum += select(blend.sources[slot].equals(entry), blend.weights[slot], F::zero());
        }
        Run { ends: self.pair::<F>(blend.point.table.plus(entry)), chance: sum / blend.total }
    }

    #[inline(always)]
    fn pair<F: Real>(&self, at: F::Uint) -> [F::Uint; 2] {
        [F::Uint::gather(self.table, at), F::Uint::gather(self.table, at.plus(1))]
    }

    /// Chooses an entry by a 32-bit fraction, and gives what is left of that.
    #[inline(always)]
    pub(super) fn choose<F: Real>(
        &self,
        vantage: &Vantage<F>,
        active: F::Mask,
        bits: F::Uint,
        noise: F::Uint,
    ) -> (Run<F>, F) {
        let blend = self.blend(vantage, active);
        let (target, mut start) = (unit_float::<F>(bits) * blend.total, F::zero());
        let (mut source, mut is_near, mut offset, mut weight) =
            (blend.sources[0], F::Mask::splat(false), target, blend.total);
        for slot in 0..3 + NEAR {
            let is_reached = target.ge(start) & blend.weights[slot].gt(0.0);
            source = select(is_reached, blend.sources[slot], source);
            [offset, weight] =
                select(is_reached, [target - start, blend.weights[slot]], [offset, weight]);
            is_near |= is_reached & F::Mask::splat(slot >= 3);
            start += blend.weights[slot];
        }
        let u = ((unit_float::<F>(mix(noise)) * GRAIN).mul_add(blend.total, offset) / weight)
            .min(1f32.next_down());
        let (entry, rest) = pick::<F>(
            self.table,
            (source, select(active & !is_near, blend.point.entries, 1.into())),
            whole::<F>(),
            fraction(u, noise >> 8),
            noise,
        );
        (self.run(&blend, select(is_near, source, entry)), select(is_near, u, rest))
    }

    /// The entry that holds a `leaf`.
    #[inline(always)]
    pub(super) fn find<F: Real>(
        &self,
        vantage: &Vantage<F>,
        active: F::Mask,
        leaf: F::Uint,
    ) -> Run<F> {
        let blend = self.blend(vantage, active);
        let (at, _) = search::<F>(
            self.table,
            (blend.point.table, select(active, blend.point.entries, 1.into())),
            whole::<F>(),
            leaf,
        );
        self.run(&blend, at.minus(blend.point.table))
    }
}
