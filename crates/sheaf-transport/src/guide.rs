//! Path guiding: some diffuse rays, and some that leave collisions, go where pilots have found the picture's light.
//!
//! Space is cut into **districts**, apart for each side that a surface can face and for media. A district has a few **beacons**:
//! lobes that point at a place, so that they turn as a point moves (after Ruppert, Herholz and Lensch 2020).
//!
//! Invariant: a guided ray keeps the density of its own lobes, which is what all other ways of finding light are weighed against.
//! Only its throughput knows of the guide.

use core::f32::consts::FRAC_1_PI;

use sheaf_kernel::closure::{Bsdf, Lobes, Scatter};
use sheaf_kernel::kd;
use sheaf_kernel::light::{RECEIVERS, receiver};
use sheaf_math::transcendental::sin_cos_turns;
use sheaf_math::{Frame, Lanes, Mask, Real, Uint, Vec2, Vec3, record, select};

use crate::Path;

/// The sides that have districts of their own.
pub const SIDES: usize = RECEIVERS;
/// The beacons of a district.
pub const BEACONS: usize = 4;
/// The least width of a beacon.
const NARROWEST: f32 = 1e-5;

record! {
    /// A lobe of the spherical Cauchy distribution (Kato and McCullagh 2020), whose long tail forgives a poor fit.
    pub struct Beacon<F> {
        /// From a point, it lies along this, less the point times `nearness`.
        pub aim: Vec3<F>,
        /// One over its distance from the middle of its district, where that vector has unit length.
        pub nearness: F,
        /// There, about the median of its rays' [separations](Self::density). With 1 it is even.
        pub width: F,
        /// The share of diffuse rays that it takes.
        pub chance: F,
    }
}

impl<F: Real> Beacon<F> {
    /// Its unit axis and its width, as seen from a `place`.
    #[inline(always)]
    pub fn from(&self, place: Vec3<F>) -> (Vec3<F>, F) {
        let mut along = place.mul_add(-self.nearness, self.aim);
        along.z = select(along.dot(along).gt(1e-12), along.z, F::one());
        let inverse = along.dot(along).recip();
        (along * inverse.sqrt(), (self.width * inverse).clamp(NARROWEST, 1.0))
    }

    /// The density per steradian of a unit `direction`, in a lobe with this `axis` and `width`; and its separation from that: the
    /// squared sine of half the angle.
    #[inline(always)]
    pub fn density((axis, width): (Vec3<F>, F), direction: Vec3<F>) -> (F, F) {
        let separation = (direction - axis).dot(direction - axis) * 0.25;
        (
            width * (0.25 * FRAC_1_PI) / width.complement().mul_add(separation, width).squared(),
            separation,
        )
    }

    /// A direction with that density.
    #[inline(always)]
    fn sample((axis, width): (Vec3<F>, F), u: Vec2<F>) -> Vec3<F> {
        let separation = width * u.x / width.mul_add(u.x, u.x.complement());
        let (across, (sin, cos)) =
            ((separation * separation.complement()).safe_sqrt() * 2.0, sin_cos_turns(u.y));
        Frame::about(axis)
            .to_world(Vec3::new(across * cos, across * sin, separation.mul_add(-2.0, 1.0)))
            .normalized()
    }
}

record! {
    /// What has been learned of some places.
    pub struct District<F> {
        /// Their chances sum to well under one.
        pub beacons: [Beacon<F>; BEACONS],
        /// The light that a path of unit throughput goes on to find from there, over the brightness of its pixel.
        pub promise: F,
    }
}

record! {
    /// A pilot's turn at one vertex.
    pub struct Lesson<F> {
        /// Where that is.
        pub place: Vec3<F>,
        /// The side whose districts it is among.
        pub side: F::Uint,
        /// The way that it went.
        pub direction: Vec3<F>,
        /// The density of that among the rays that could be guided, were none; or zero if this could not.
        pub own: F,
        /// Its density as it was guided, over that without the guide.
        pub ratio: F,
        /// What the path was worth as it arrived.
        pub worth: F,
        /// [`Path::slot`].
        pub slot: F::Uint,
        /// [`Path::depth`].
        pub depth: F::Uint,
    }
}

/// All districts, or none.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Guide<'a> {
    /// Those of each side in turn, which has at least one.
    pub districts: &'a [District],
    /// A [k-d tree](kd) over those of each side.
    pub splits: &'a [u32],
    /// Where each side's start, and where the last's end.
    pub firsts: [u32; 16],
}

sheaf_kernel::view!(Guide { districts, splits; firsts });

/// The guide, as it applies at a vertex.
pub(crate) struct Bearing<F: Real> {
    axes: [Vec3<F>; BEACONS],
    widths: [F; BEACONS],
    chances: [F; BEACONS],
    /// The sum of those.
    share: F,
    /// What the path is worth to roulette, for each unit of the throughput with which it arrived.
    pub promise: F,
}

impl Guide<'_> {
    /// Whether there is anything to go by.
    #[inline(always)]
    pub fn is_known(&self) -> bool {
        !self.districts.is_empty()
    }

    /// At a `place` that faces along `normal`, which is zero in a medium. Of its rays, the share `matt` could be guided. Where it
    /// `is_opaque`, beacons below its horizon are not used.
    #[inline(always)]
    pub(crate) fn bearing<F: Real>(
        &self,
        (place, normal): (Vec3<F>, Vec3<F>),
        matt: F,
        is_opaque: bool,
    ) -> Bearing<F> {
        let side = receiver(normal);
        let ends = [side.lookup(&self.firsts), side.plus(1).lookup(&self.firsts)];
        let district =
            District::<F>::gather(self.districts, kd::locate(self.splits, ends, 1, place));
        let (axes, [widths, chances]) = (bytemuck::Zeroable::zeroed(), [[F::zero(); BEACONS]; 2]);
        let mut bearing =
            Bearing { axes, widths, chances, share: F::zero(), promise: district.promise };
        for (at, beacon) in district.beacons.iter().enumerate() {
            let ((axis, width), mut chance) = (beacon.from(place), beacon.chance * matt);
            if is_opaque {
                chance *= (axis.dot(normal) + width).mul_add(4.0, 0.5).clamp(0.0, 1.0);
            }
            (bearing.axes[at], bearing.widths[at], bearing.chances[at]) = (axis, width, chance);
            bearing.share += chance;
        }
        bearing
    }
}

impl<F: Real> Bearing<F> {
    /// What is left of the numbers `u` for the vertex's own lobes, where they have not chosen a beacon. The numbers that aim a ray
    /// also choose, so that the rays of each lobe stay stratified.
    #[inline(always)]
    pub fn rest(&self, u: Vec2<F>) -> Vec2<F> {
        within(u, [self.share, self.share.complement()])
    }

    /// The lanes in which `u` chooses a beacon; and there a direction, or elsewhere the vertex's `own`.
    #[inline(always)]
    pub fn direction(&self, u: Vec2<F>, own: Vec3<F>) -> (F::Mask, Vec3<F>) {
        let (mut axis, mut chosen, mut start) =
            (self.axes[0], [self.widths[0], F::zero(), self.chances[0]], F::zero());
        for at in 1..BEACONS {
            start += self.chances[at - 1];
            axis = select(u.x.lt(start), axis, self.axes[at]);
            chosen = select(u.x.lt(start), chosen, [self.widths[at], start, self.chances[at]]);
        }
        let ([width, span @ ..], is_guided) = (chosen, u.x.lt(self.share));
        (is_guided, select(is_guided, Beacon::sample((axis, width), within(u, span)), own))
    }

    /// The density of a `direction` with the guide, over the `own` that it has without.
    #[inline(always)]
    pub fn ratio(&self, direction: Vec3<F>, own: F) -> F {
        let mut sum = F::zero();
        for at in 0..BEACONS {
            sum = Beacon::density((self.axes[at], self.widths[at]), direction)
                .0
                .mul_add(self.chances[at], sum);
        }
        self.share.complement() + (sum / own).max(0.0)
    }

    /// Guides the rays that a `bsdf` has `scatter`ed by the [rest](Self::rest) of `u`. Returns their [ratios](Self::ratio), which
    /// their weights have yet to be divided by.
    #[inline(always)]
    pub fn steer(&self, bsdf: &Bsdf<F>, u: Vec2<F>, scatter: &mut Scatter<F>) -> F {
        let (is_guided, direction) = self.direction(u, scatter.direction);
        if is_guided.any() {
            let Lobes { value, pdf } = bsdf.evaluate(direction).diffuse;
            *scatter = Scatter {
                direction,
                weight: select(is_guided, value * pdf.per_steradian.recip(), scatter.weight),
                pdf: select(is_guided, pdf, scatter.pdf),
                eta: select(is_guided, F::one(), scatter.eta),
                valid: (is_guided & pdf.per_steradian.gt(1e-12)) | (!is_guided & scatter.valid),
                delta: scatter.delta & !is_guided,
                diffuse: scatter.diffuse | is_guided,
                dives: scatter.dives & !is_guided,
            };
        }
        select(
            scatter.diffuse & !scatter.delta,
            self.ratio(direction, scatter.pdf.per_steradian),
            self.share.complement(),
        )
    }
}

/// The numbers `u`, with the first stretched out from the span that has this `start` and this `length`.
#[inline(always)]
fn within<F: Real>(u: Vec2<F>, [start, length]: [F; 2]) -> Vec2<F> {
    Vec2::new(((u.x - start) / length).clamp(0.0, 1f32.next_down()), u.y)
}

impl<F: Real> Lesson<F> {
    /// That of a `path` which was `worth` so much, and goes on as `next` from a point that faces along `normal`.
    #[inline(always)]
    pub(crate) fn new(
        (path, next): (&Path<F>, &Path<F>),
        normal: Vec3<F>,
        [own, ratio, worth]: [F; 3],
    ) -> Self {
        let (place, direction, side) = (next.ray.origin, next.ray.direction, receiver(normal));
        Self { place, side, direction, own, ratio, worth, slot: path.slot, depth: path.depth }
    }
}

/// What a path is worth to roulette, which has `arrived` with so much at a place of this `promise`, and `leaves` with so much before
/// it is guided (after Vorba and Křivánek 2016). A ray that is aimed at the light has little throughput, and must not die of that.
#[inline(always)]
pub(crate) fn promised<F: Real>([arrived, leaves]: [F; 2], promise: F) -> F {
    // A promise rests on few paths, so it has the benefit of the doubt.
    (arrived * promise * 2.0).max(leaves * 0.5)
}

#[cfg(test)]
mod tests {
    use sheaf_testkit::{ChiSquare, Random, bonferroni, integrate_sphere};

    use super::*;

    #[test]
    fn a_beacon_is_sampled_by_its_density_which_sums_to_one() {
        let (axis, widths) = (Vec3::new(0.48, -0.6, 0.64), [0.002, 0.05, 0.4, 1.0]);
        for width in widths {
            let density = |direction| Beacon::density((axis, width), direction).0;
            let sample = |random: &mut Random| {
                Some(Beacon::sample((axis, width), Vec2::new(random.uniform(), random.uniform())))
            };
            let p = ChiSquare::default().sphere(sample, density);
            assert!(p > bonferroni(widths.len()), "a width of {width}: p = {p}");
            assert!((integrate_sphere(density) - 1.0).abs() < 2e-3, "a width of {width}");
        }
    }

    #[test]
    fn it_points_at_one_place_from_all_others_and_narrows_with_distance() {
        let beacon =
            Beacon { aim: Vec3::new(0.0, 0.0, 1.0), nearness: 0.25, width: 0.1, chance: 1.0 };
        let (axis, width) = beacon.from(Vec3::new(8.0, 0.0, 4.0));
        assert!((axis - Vec3::new(-1.0, 0.0, 0.0)).length() < 1e-6 && (width - 0.025).abs() < 1e-7);
    }
}
