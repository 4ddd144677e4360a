//! Caustics by photons (Burley et al. 2018, section 4.3.1).
//!
//! A photon is a path that starts at a light, goes on only by the specular lobes of marked surfaces, and is left
//! wherever it lands after at least one of those. Camera paths gather the photons near each hit. A photon chooses no lights, so
//! the outlook of its path holds the role of its own.
//!
//! Invariant: a ray that leaves such a hit, and goes a way that photons come, finds none of the light that they carry.

mod guide;
mod throw;

use core::f32::consts::PI;

use sheaf_kernel::closure::Scatter;
use sheaf_kernel::kd;
use sheaf_kernel::light::LightSample;
use sheaf_kernel::ray::{GATHERED, GLANCE, INDIRECT, Ray, SPENT, STRAIGHT};

use sheaf_math::hash::unit_float;
use sheaf_math::{Lanes, MAX_WIDTH, Mask, Real, Rgb, Uint, Vec3, record, select};

pub use self::guide::Turn;
pub use self::throw::Target;
use crate::path::{Purpose, past};
use crate::shade::Visit;
use crate::simplify::widens;
use crate::{Integrator, Label, Path, Records, class};

/// The photons in a cell of their k-d tree.
pub const BUCKET: u32 = 12;
/// The most marked surfaces that a photon bounces off.
const BOUNCES: u32 = 16;
/// The density, per steradian, above which a light at infinity throws photons. Scattered rays find the others well enough.
const CONCENTRATED: f32 = 1.0;
/// The least cosine between the normals of a photon's surface and of one that gathers it.
const ALIKE: f32 = 0.7;

record! {
    /// Light that has landed.
    pub struct Photon<F> {
        /// Where.
        pub position: Vec3<F>,
        /// The true normal there.
        normal: Vec3<F>,
        /// The unit direction that it has come from.
        direction: Vec3<F>,
        /// Its power, were it the only one thrown.
        pub power: Rgb<F>,
        /// The marked surfaces that it has bounced off.
        pub bounces: F::Uint,
        /// Its number among those thrown. The lowest bit is its half-buffer.
        pub number: F::Uint,
        /// The role of its light and, in the upper half, that of the last surface that has done more than refract it.
        roles: F::Uint,
    }
}

/// The photons of one round, and how they are thrown.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Photons<'a> {
    /// Those of the first half-buffer, and then those of the second.
    pub landed: &'a [Photon],
    /// Where the second's start.
    pub second: u32,
    /// A [k-d tree](kd) over each set.
    pub splits: &'a [u32],
    /// How many were thrown for each.
    pub thrown: f32,
    /// The radius within which they are gathered, in pixels.
    pub radius: f32,
    /// What they are thrown at.
    pub target: Target,
    /// Which are thrown most often; empty if all are alike.
    pub guide: &'a [Turn],
}

sheaf_kernel::view!(Photons { landed, splits, guide; second, thrown, radius, target });

impl Photons<'_> {
    /// The sum of a `half`'s photons within `radius` of a point that have bounced at `most` so often and are `wanted`, and the direction and
    /// the roles of one of them, which `luck` picks in proportion to its power.
    #[inline(always)]
    fn sum(
        &self,
        half: u32,
        [position, normal]: [Vec3; 2],
        (radius, most): (f32, u32),
        (mut luck, wanted): (f32, Option<u32>),
    ) -> (Rgb, Vec3, u32) {
        let set = if half == 0 { 0..self.second } else { self.second..self.landed.len() as u32 };
        let (mut sum, mut picked, inverse) =
            (Rgb::all(0.0), (normal, 0), (radius * radius).recip());
        kd::near(self.splits, set, BUCKET, (position, radius), |cell| {
            for photon in self.landed.get(cell).unwrap_or_default() {
                let offset = photon.position - position;
                let weight = 1.0 - offset.dot(offset) * inverse;
                if weight > 0.0
                    && Real::abs(photon.normal.dot(normal)) > ALIKE
                    && photon.bounces <= most
                    && wanted.is_none_or(|roles| roles == photon.roles)
                {
                    sum += photon.power * weight;
                    let chance = Real::abs(photon.power.sum() * weight / sum.sum());
                    (picked, luck) = if luck < chance {
                        ((photon.direction, photon.roles), luck / chance)
                    } else {
                        (picked, (luck - chance) / (1.0 - chance))
                    };
                }
            }
        });
        // Epanechnikov's kernel.
        (sum * (inverse * 2.0 / (PI * self.thrown)), picked.0, picked.1)
    }
}

/// The lanes in which photons carry the light of a `sample`.
#[inline(always)]
pub(crate) fn carry<F: Real>(sample: &LightSample<F>) -> F::Mask {
    (!sample.infinite & !sample.ember)
        | sample.exclusive
        | (sample.infinite & carry_far(sample.pdf.per_steradian / sample.chance))
}

/// The same for a direction that a light at infinity, once chosen, gives with this density.
#[inline(always)]
pub(crate) fn carry_far<F: Real>(density: F) -> F::Mask {
    density.gt(CONCENTRATED)
}

/// What a ray that has been `scatter`ed adds to its kind.
#[inline(always)]
pub(crate) fn gathered<F: Real>(
    &Visit { path, is_marked, .. }: &Visit<F>,
    scatter: &Scatter<F>,
) -> F::Uint {
    let (follows, none) = (is_marked & !scatter.diffuse, F::Uint::from(0));
    let spent = select(path.ray.kind.has(GATHERED), (GATHERED | SPENT).into(), none);
    select(follows, spent, select(!scatter.delta & widens(scatter.pdf), GATHERED.into(), none))
}

impl Integrator<'_> {
    /// The caustic light that the `active` paths gain at their hits, its label, and the lanes that have any.
    #[inline(always)]
    pub(crate) fn gather<F: Real>(
        &self,
        &Visit { path, throughput, departure, bsdf, is_marked, role }: &Visit<F>,
        active: F::Mask,
    ) -> (Rgb<F>, Label<F>, F::Mask) {
        let point = departure.point;
        let (radius, luck) = (
            self.camera.footprint(point.position) * self.photons.radius,
            unit_float::<F>(path.sampler.hash(Purpose::Gathering.at::<F>(path.depth))),
        );
        let (most, place) = (
            F::Uint::from(self.rules.max_depth).minus(self.events(path)).minus(1),
            [point.position, point.geometric_normal],
        );
        let (mut sums, mut directions) =
            ([Rgb::all(0.0); MAX_WIDTH], [Vec3::new(0.0, 0.0, 1.0); MAX_WIDTH]);
        let mut roles = [0; MAX_WIDTH];
        for lane in active.lanes() {
            let sum = |wanted| {
                self.photons.sum(
                    path.slot.lane(lane) & 1,
                    place.lane(lane),
                    (radius.lane(lane), most.lane(lane)),
                    (luck.lane(lane), wanted),
                )
            };
            (sums[lane], directions[lane], roles[lane]) = sum(None);
            if self.is_directed() && sums[lane].sum() > 0.0 {
                // The photons that are like the one picked stand for all, so that a layer has the colour of its own lights.
                let own = sum(Some(roles[lane])).0;
                sums[lane] = own * (sums[lane].sum() / own.sum());
            }
        }
        let (sum, direction, roles) =
            (Rgb::<F>::load(&sums), Vec3::<F>::load(&directions), F::Uint::load(&roles));
        let (is_lit, mut label) = (sum.abs().sum().gt(0.0), Label::new(roles & 0xffff, 0.into()));
        if !is_lit.any() {
            return (sum, label, is_lit);
        }
        let (response, mut parts) = (bsdf.evaluate(direction), [Rgb::all(0.0); 2]);
        for (lobes, is_diffuse) in [(response.diffuse, true), (response.specular, false)] {
            let class = class::after::<F>(
                class::after::<F>(path.class, F::Mask::splat(is_diffuse)),
                F::Mask::splat(false),
            );
            let gathers = F::Mask::splat(is_diffuse) | (!is_marked & widens(lobes.pdf));
            parts[usize::from(!is_diffuse)] = select(
                gathers & class::is_among::<F>(class, self.rules.classes),
                lobes.value,
                Rgb::all(0.0),
            );
        }
        if self.sorts() {
            // The factor from its light to a surface that reflects it has been applied.
            let sender = roles >> 16;
            let mut sent = Label::new(select(sender.equals(0), roles & 0xffff, 0.into()), 0.into())
                .through(sender);
            self.by_lobes((path, role, point.position), (&mut sent, true), &mut parts);
            label = label.sorted(sent.classes(), sent.diffuse);
        }
        // A photon's power is for each unit of area, and so has its cosine already.
        let light = (parts[0] + parts[1])
            * sum
            * throughput
            * point.geometric_normal.dot(direction).abs().max(0.02).recip();
        (self.limited(light), label, is_lit)
    }

    /// Lands the photons of the `lanes` that take light, and makes their next segments of what a camera path's would be at
    /// this shading `normal`. Returns the lanes that may go on.
    #[inline(always)]
    pub(crate) fn bounce<F: Real>(
        &self,
        &Visit { path, throughput, departure, is_marked, role, .. }: &Visit<F>,
        (scatter, normal): (&Scatter<F>, Vec3<F>),
        lanes: F::Mask,
        Records { next, photon, .. }: &mut Records<F>,
    ) -> F::Mask {
        let (position, plane) = (departure.point.position, departure.point.geometric_normal);
        let (power, number) =
            (throughput * path.pdf.per_steradian, path.sampler.index << 1 | path.slot & 1);
        let (source, sender) = (class::outlook::<F>(path.class), path.role());
        let lands = lanes & (!path.depth.equals(0) | F::Mask::splat(self.rules.learns));
        *photon = Some((
            Photon {
                position,
                normal: plane,
                direction: -path.ray.direction,
                power,
                bounces: path.depth,
                number,
                roles: sender << 16 | source,
            },
            lands,
        ));

        // Power is not radiance: refraction does not change it, and a shading normal does (Veach 1997, chapter 5).
        let (before, after) = (path.ray.direction, scatter.direction);
        let lean = (normal.dot(before) * plane.dot(after)
            / (plane.dot(before) * normal.dot(after)))
        .abs()
        .min(4.0);
        *next = Path {
            ray: Ray { kind: self.photon_kind().into(), ..next.ray },
            throughput: next.throughput * (scatter.eta.squared() * lean),
            class: class::with::<F>(next.class & 7, source),
            pdf: path.pdf,
            eta_squared: F::one(),
            cone_spread: path.cone_spread,
            ..*next
        };
        if self.art.is_used() {
            let class = F::Uint::from(class::CAUSTIC);
            let is_crossed = scatter.delta & departure.up.dot(after).lt(0.0);
            let factor = select(
                sender.equals(0),
                self.art.factor::<F>([source, role], class, false),
                self.art.factor::<F>([sender, role], class, true),
            );
            let stencil =
                select(sender.equals(0), self.art.stencilled(source, position), Rgb::all(1.0));
            next.throughput =
                select(is_crossed, next.throughput, next.throughput * factor * stencil);
            next.past = past(0.into(), select(is_crossed, sender, role));
        }
        is_marked & !scatter.diffuse & path.depth.below(BOUNCES)
    }

    /// A photon meets what a scattered ray would, but never scatters in a medium.
    #[inline(always)]
    fn photon_kind(&self) -> u32 {
        INDIRECT | GLANCE | if self.rules.simplifies { STRAIGHT } else { 0 }
    }
}
