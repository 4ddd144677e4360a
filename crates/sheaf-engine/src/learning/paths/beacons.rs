//! Fits a district's beacons to its examples, by expectation maximisation.
//!
//! The vertices' own lobes are one more part of the mixture, which cannot move. So beacons take only what those find badly.
//!
//! A beacon's distance comes from how its rays turn across the district, and not from where they end. So it may stand in a doorway,
//! or behind a mirror.

use bytemuck::Zeroable;
use sheaf_math::{Real, Task, Vec3};
use sheaf_transport::{BEACONS, Beacon, District};

use super::lessons::Example;

const STEPS: usize = 8;
/// The width with which a beacon starts.
const FIRST_WIDTH: f32 = 0.03;
/// The least width of one that rests on a single example. It falls as they grow in number.
const DOUBT: f32 = 0.1;
/// The most that all may take, since some light may not have been found yet.
const MOST: f32 = 0.75;
/// The examples on which a beacon has to rest to get half its share.
const TRUST: f32 = 3.0;
/// The greatest promise.
const PROMISE: f32 = 64.0;

/// The district of some examples. It is a task only so that it has the processor's fused multiply-add.
pub struct Fit<'a>(pub &'a [Example]);

/// An example that a beacon could have led to, relative to the middle of them all, with its share of their light.
struct Ray {
    place: Vec3,
    direction: Vec3,
    own: f32,
    share: f32,
}

impl Task for Fit<'_> {
    type Output = District;

    #[inline(always)]
    fn run<F: Real>(self) -> District {
        let sum =
            |value: fn(&Example) -> f32| self.0.iter().map(|it| value(it) * it.weight).sum::<f32>();
        let promise = Real::clamp(sum(|it| it.light) / sum(|it| it.worth), 0.0, PROMISE);
        let lit = || self.0.iter().filter(|it| it.own > 0.0 && it.light > 0.0);
        let total: f32 = lit().map(|it| it.light * it.weight).sum();
        if !total.is_normal() {
            return District { promise, ..District::zeroed() };
        }
        let middle = lit().fold(Vec3::all(0.0), |sum, it| sum + it.place) / lit().count() as f32;
        let ray = |it: &Example| Ray {
            place: it.place - middle,
            direction: it.direction,
            own: it.own,
            share: it.light * it.weight / total,
        };
        let rays = Vec::from_iter(lit().map(ray));
        let mut beacons = sow(&rays);
        let mut counts = [0.0; BEACONS];
        for _ in 0..STEPS {
            for (at, moments) in expect(&beacons, &rays).iter().enumerate() {
                (beacons[at], counts[at]) = (moments.beacon(&beacons[at]), moments.count());
            }
        }
        let all: f32 = beacons.iter().map(|beacon| beacon.chance).sum();
        for (beacon, count) in beacons.iter_mut().zip(counts) {
            beacon.chance *= (MOST / all).min(1.0) * count / (count + TRUST);
            beacon.aim += middle * beacon.nearness;
        }
        District { beacons, promise }
    }
}

/// Points each beacon in turn along the ray that the others explain worst.
#[inline(always)]
fn sow(rays: &[Ray]) -> [Beacon; BEACONS] {
    let (mut beacons, mut densities) =
        ([Beacon::zeroed(); BEACONS], Vec::from_iter(rays.iter().map(|ray| ray.own.max(0.1))));
    for beacon in &mut beacons {
        let surprises =
            rays.iter().zip(&densities).map(|(ray, density)| (ray.share / density, ray.direction));
        let aim =
            surprises.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(Vec3::all(0.0), |worst| worst.1);
        *beacon = Beacon { aim, nearness: 0.0, width: FIRST_WIDTH, chance: 0.5 / BEACONS as f32 };
        for (ray, density) in rays.iter().zip(&mut densities) {
            *density += Beacon::density((aim, FIRST_WIDTH), ray.direction).0;
        }
    }
    beacons
}

/// Shares the `rays` out among the `beacons`.
#[inline(always)]
fn expect(beacons: &[Beacon; BEACONS], rays: &[Ray]) -> [Moments; BEACONS] {
    let (mut moments, left) =
        ([Moments::zeroed(); BEACONS], 1.0 - beacons.iter().map(|it| it.chance).sum::<f32>());
    for ray in rays {
        let (mut parts, mut total) = ([[0.0; 3]; BEACONS], left.max(1.0 - MOST) * ray.own);
        for (beacon, part) in beacons.iter().zip(&mut parts) {
            let lobe = beacon.from(ray.place);
            let (density, separation) = Beacon::density(lobe, ray.direction);
            *part = [density * beacon.chance, separation, lobe.1];
            total += part[0];
        }
        for ((moments, beacon), [density, separation, width]) in
            moments.iter_mut().zip(beacons).zip(parts)
        {
            let share = ray.share * density / total;
            // A ray in the tail pulls at the lobe less than one in its core.
            let pull = share / (width + (1.0 - width) * separation);
            moments.shares = [moments.shares[0] + share, moments.shares[1] + share * share];
            moments.pull += pull;
            moments.separation += pull * separation;
            moments.direction += ray.direction * pull;
            moments.place += ray.place * pull;
            moments.product += pull * ray.direction.dot(ray.place);
            moments.spread += pull * across(ray.place, beacon.aim);
        }
    }
    moments
}

/// The square of how far a `place` lies to the side of an `aim`, which has about unit length.
#[inline(always)]
fn across(place: Vec3, aim: Vec3) -> f32 {
    place.cross(aim).dot(place.cross(aim))
}

/// Sums over the rays of one beacon.
#[derive(Clone, Copy, Zeroable)]
struct Moments {
    /// Its share of each, and the square of that.
    shares: [f32; 2],
    /// What the rest are weighed by.
    pull: f32,
    separation: f32,
    direction: Vec3,
    place: Vec3,
    product: f32,
    spread: f32,
}

impl Moments {
    /// The equal rays that they are worth.
    #[inline(always)]
    fn count(&self) -> f32 {
        Real::clamp(self.shares[0] * self.shares[0] / self.shares[1], 1.0, 1e6)
    }

    /// The beacon that fits them better than the `last`.
    #[inline(always)]
    fn beacon(&self, last: &Beacon) -> Beacon {
        let (direction, place, count) =
            (self.direction / self.pull, self.place / self.pull, self.count());
        let axis = direction.normalized();
        if !(axis.sum().is_finite() && self.shares[1].is_normal()) {
            return Beacon { chance: 0.0, ..*last };
        }
        // A regression of the direction on the place, held back where there are few rays. No beacon stands among them.
        let spread = self.spread / self.pull - across(place, last.aim);
        let turning = (direction.dot(place) - self.product / self.pull) / spread * (count - 1.0)
            / (count + 1.0);
        let nearness = if spread > 1e-3 * self.spread / self.pull {
            Real::clamp(turning, 0.0, 0.7 / spread.sqrt())
        } else {
            0.0
        };
        let width = (last.width * 2.0 * self.separation / self.shares[0])
            .clamp(DOUBT / (count * count.sqrt()), 1.0);
        Beacon { aim: axis + place * nearness, nearness, width, chance: self.shares[0] }
    }
}
