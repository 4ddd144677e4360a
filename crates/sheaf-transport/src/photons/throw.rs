//! Starts photons at the lights, towards a ball around the marked surfaces.
//!
//! Invariant: of its three guided numbers, the first picks a photon's light. The other two pick its place on a plane if
//! that is at infinity, and else its direction.

use core::f32::consts::TAU;

use sheaf_kernel::interior::Nest;
use sheaf_kernel::light::Vantage;
use sheaf_kernel::light::distribution::fraction;
use sheaf_kernel::ray::Ray;
use sheaf_kernel::shader::{Material, REGISTERS, TWO_SIDED};
use sheaf_math::bytemuck::Zeroable;
use sheaf_math::hash::{combine, mix};
use sheaf_math::sampler::Sampler;
use sheaf_math::{Frame, Lanes, Mask, Real, SolidAnglePdf, Uint, Vec2, Vec3, select, warp};

use super::{carry, guide};
use crate::path::Purpose;
use crate::{Integrator, Path, Surroundings};

/// What photons are thrown at.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    /// The centre of the ball around the marked surfaces.
    pub centre: [f32; 3],
    /// Its radius.
    pub radius: f32,
    /// A point in view. The plane of a light at infinity passes through it, so that the light's size blurs the guide least there.
    pub focus: [f32; 3],
    /// The corners of a box around the scene.
    pub corners: [[f32; 3]; 2],
}

impl Integrator<'_> {
    #[inline(always)]
    fn photon_sampler<F: Real>(&self, number: F::Uint) -> Sampler<F> {
        Sampler {
            sequence: combine(F::Uint::from(mix(self.rules.seed)), number & 1),
            index: number >> 1,
        }
    }

    /// The guided numbers of the photon with this `number`, and their density.
    #[inline(always)]
    pub fn guided<F: Real>(&self, number: F::Uint) -> (Vec3<F>, F) {
        let (sampler, depth) = (self.photon_sampler::<F>(number), F::Uint::from(0));
        let Vec2 { x, y } = sampler.point(Purpose::Filter.at::<F>(depth));
        guide::warp(
            self.photons.guide,
            Vec3::new(sampler.point(Purpose::Lens.at::<F>(depth)).x, x, y),
        )
    }

    /// The photons with these numbers, and the lanes that carry any light. The lowest bit of a `slot` has to be
    /// that of its number. A photon's throughput starts at one, and its density holds its power.
    #[inline(always)]
    pub fn throw<F: Real>(
        &self,
        number: F::Uint,
        slot: F::Uint,
        registers: &mut [F; REGISTERS],
    ) -> (Path<F>, F::Mask) {
        let (Target { centre, radius, focus, corners }, (u, density)) =
            (self.photons.target, self.guided::<F>(number));
        let (sampler, depth) = (self.photon_sampler::<F>(number), F::Uint::from(0));
        let [noise, across] = sampler.bits(Purpose::Light.at::<F>(depth));
        let (bits, time) =
            ([fraction(u.x, noise), across], sampler.point(Purpose::Time.at::<F>(depth)).x);
        let time = if self.rules.moves { time } else { F::zero() };
        let mut sample = self.sample_outlined(&Vantage::fixed(Vec3::all(f32::NAN), time), bits);
        let (centre, focus) = (Vec3::<F>::splat(centre.into()), Vec3::<F>::splat(focus.into()));

        let (plane, half) = (Frame::about(sample.direction), (focus - centre).length() + radius);
        let on_plane =
            plane.to_world(Vec3::new(u.y - 0.5, u.z - 0.5, F::zero())).mul_add(half * 2.0, focus);
        let [low, high] =
            [Vec3::<F>::splat(corners[0].into()), Vec3::<F>::splat(corners[1].into())];
        let exits = ((low - on_plane) / sample.direction).max((high - on_plane) / sample.direction);
        let outside = sample.direction.mul_add(-(-exits).max_component(), on_plane);

        let offset = centre - sample.point.position;
        let (distance, sin_squared) =
            (offset.length(), F::from(radius * radius) / offset.dot(offset));
        let height = select(
            sin_squared.lt(1.0),
            sin_squared / (sin_squared.complement().safe_sqrt() + 1.0),
            2.0.into(),
        );
        let axis = select(
            distance.gt(0.0),
            offset * distance.recip(),
            Vec3::splat(Vec3::new(0.0, 0.0, 1.0)),
        );
        let direction = select(
            sample.infinite,
            -sample.direction,
            Frame::about(axis).to_world(warp::cap(Vec2::new(u.y, u.z), height)),
        );

        let (is_carried, mut extent) =
            (carry(&sample), half.squared() * 4.0 / sample.pdf.per_steradian);
        let is_lamp = is_carried & !sample.infinite & !sample.emitter;
        if is_lamp.any() {
            let lit = self.sample_outlined(
                &Vantage::fixed(direction.mul_add(distance + radius, sample.point.position), time),
                bits,
            );
            sample.radiance = select(is_lamp, lit.radiance, sample.radiance);
            extent = select(
                is_lamp,
                (distance + radius).squared() * height * TAU / sample.chance,
                extent,
            );
        }
        if sample.emitter.any() {
            let is_two_sided =
                Material::<F>::gather(self.shaders.materials, sample.material).flags.has(TWO_SIDED);
            let cosine = sample.point.geometric_normal.dot(direction);
            let shown = select(is_two_sided, cosine.abs(), cosine.max(0.0));
            extent = select(
                sample.emitter,
                shown * height * TAU / (sample.per_area * sample.chance),
                extent,
            );
        }
        let mut power = self.radiance(&sample, time, is_carried, registers) * (extent / density);
        if self.lights.has_controls() {
            power = power * self.lights.control(sample.light, -direction)[2];
        }
        let (origin, strength) = (
            select(sample.infinite, outside, sample.point.beside(direction)),
            power.abs().max_component(),
        );
        let path = Path {
            ray: Ray { time, ..Ray::new(origin, direction, self.photon_kind()) },
            throughput: power * strength.recip(),
            pdf: SolidAnglePdf::new(strength),
            sampler,
            slot,
            class: crate::class::with::<F>(
                0.into(),
                self.role_in::<F>(self.art.of_lights, sample.light),
            ),
            eta_squared: F::one(),
            media: Nest::splat(Surroundings::open(self.media.air).media),
            ..Path::zeroed()
        };
        (path, is_carried & strength.gt(0.0) & (strength + origin.sum()).is_finite())
    }
}
