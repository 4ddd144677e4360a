//! The coefficients of a medium at a point.
//!
//! Invariant: extinction passes its bounds only where a program gives it, whose bounds are sampled.

use bytemuck::Zeroable;
use sheaf_math::hash::mix;
use sheaf_math::{Affine, Lanes, Mask, Real, Rgb, Uint, Vec3, select};

use super::grid::Reader;
use super::{Contents, Detail, Field, Media, Part, fetch, flag};
use crate::ray::NONE;
use crate::shader::given::{AWAITS, Varying};
use crate::shader::{REGISTERS, Shaders, awaited};
use crate::surface::SurfacePoint;

/// A point in a volume.
#[derive(Clone, Copy)]
pub struct Site<F: Real> {
    /// Where it is, relative to the anchor.
    pub position: Vec3<F>,
    /// Where it is in the volume's space, once any velocity has been undone.
    pub cell: Vec3<F>,
    /// The volume.
    pub volume: F::Uint,
    /// Its medium.
    pub medium: F::Uint,
    /// The [`flag`]s of both.
    pub flags: F::Uint,
    /// Its density there.
    pub density: F,
}

/// The extinction, the scattering and the emission at a point.
pub type Coefficients<F> = [Rgb<F>; 3];

impl Media<'_> {
    /// The coefficients of the `active` parts at the distance `t` along their ray, which is at
    /// `position`. Unless it is `whole`, only the extinction is right. As in a program, a lane that
    /// meets an absent page [awaits](awaited) it.
    #[inline(always)]
    pub fn coefficients<F: Real>(
        &self,
        shaders: &Shaders,
        (part, position, t, time): (&Part<F>, Vec3<F>, F, F),
        (noise, whole): (F::Uint, bool),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Coefficients<F> {
        let (mut awaits, mut cell) = (awaited(registers), part.ray[1].mul_add(t, part.ray[0]));
        let drifts = active & part.flags.has(flag::DRIFTS);
        if drifts.any() {
            let drift = F::outlined(
                #[inline(always)]
                || self.drift(shaders, (part.volume, cell, time), mix(noise), drifts, &mut awaits),
            );
            cell = select(drifts, cell - drift, cell);
        }
        let density = self.density(shaders, (part.density, cell), noise, active, &mut awaits);
        registers[AWAITS] = F::from_bits(awaits);
        let amount = (density * part.scale).max(part.bounds[0]).min(part.bounds[1]);
        let plain = [part.extinction * amount, part.scattering * amount, Rgb::all(0.0)];
        let wanted = flag::PROGRAMS[0] | flag::PROGRAMS[1] | if whole { flag::EMITS } else { 0 };
        let special = active & part.flags.has(wanted);
        if !special.any() {
            return plain;
        }
        let (volume, medium) = (part.volume, part.medium);
        let colours =
            part.flags.has(flag::PROGRAMS[1]) & (part.loss.gt(0.0) | F::Mask::splat(whole));
        let flags = select(colours, part.flags, part.flags & !flag::PROGRAMS[1]);
        let flags = if whole { flags } else { flags & !flag::PROGRAMS[2] };
        let site = Site { position, cell, volume, medium, flags, density };
        let [factor, albedo, emission] = self.evaluate(shaders, &site, special, registers);
        let most = Rgb::all(part.bounds[1] * self.excess);
        let amount =
            select(flags.has(flag::PROGRAMS[0]), (factor * density).min(most), Rgb::all(amount));
        let extinction = part.extinction * amount;
        let scattering = select(colours, extinction * albedo, part.scattering * amount);
        let lost = select(colours, part.loss, F::zero());
        let reduced = [
            scattering.mul_add(-lost, extinction),
            scattering.mul_add(-lost, scattering),
            emission,
        ];
        select(special, reduced, plain)
    }

    /// An estimate of the density in a `field` at a point, which is 1 where there is no such field.
    #[inline(always)]
    pub fn density<F: Real>(
        &self,
        shaders: &Shaders,
        (field, cell): (F::Uint, Vec3<F>),
        noise: F::Uint,
        active: F::Mask,
        awaits: &mut F::Uint,
    ) -> F {
        let active = active & !field.equals(NONE);
        if !active.any() {
            return F::one();
        }
        let reader = Reader {
            media: self,
            images: &shaders.images,
            field: fetch(self.fields, field, active),
            active,
        };
        select(active, reader.near(cell, noise, 0, awaits), F::one())
    }

    /// How far what is at a point at `time` has come since the moment of its grids.
    #[inline(always)]
    fn drift<F: Real>(
        &self,
        shaders: &Shaders,
        (volume, cell, time): (F::Uint, Vec3<F>, F),
        noise: F::Uint,
        active: F::Mask,
        awaits: &mut F::Uint,
    ) -> Vec3<F> {
        let contents: Contents<F> = fetch(self.contents, volume, active);
        let field = fetch(self.fields, contents.velocity, active);
        let reader = Reader { media: self, images: &shaders.images, field, active };
        let mut velocity = [F::zero(); 3];
        for (channel, speed) in (0..).zip(&mut velocity) {
            *speed = reader.near(cell, noise, channel, awaits);
        }
        fetch::<Affine<F>>(self.maps, contents.drift, active).vector(velocity.into())
            * (time - contents.moment)
    }

    /// The extinction and the albedo that programs give at a site, and the emission there.
    #[inline(always)]
    pub fn evaluate<F: Real>(
        &self,
        shaders: &Shaders,
        site: &Site<F>,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> [Rgb<F>; 3] {
        F::outlined(
            #[inline(always)]
            || {
                let detail: Detail<F> = fetch(self.details, site.medium, active);
                let reads = active
                    & site.flags.has(flag::PROGRAMS[0] | flag::PROGRAMS[1] | flag::PROGRAMS[2]);
                self.give_fields(shaders, site, reads, registers);
                let [x, y, z] = [Affine::IDENTITY.x, Affine::IDENTITY.y, Affine::IDENTITY.z];
                let plain = SurfacePoint {
                    geometric_normal: z,
                    normal: z,
                    dpdu: x,
                    dpdv: y,
                    ..Zeroable::zeroed()
                };
                let point =
                    SurfacePoint { position: site.position, ..SurfacePoint::<F>::splat(plain) };
                let mut values = [Rgb::all(1.0), Rgb::all(0.0), detail.emission];
                for (which, value) in values.iter_mut().enumerate() {
                    let runs = active & site.flags.has(flag::PROGRAMS[which]);
                    let colour = shaders.colour(
                        detail.programs[which],
                        detail.constants[which],
                        &point,
                        runs,
                        registers,
                    );
                    *value = select(
                        runs,
                        colour.max(Rgb::all(0.0)).min(Rgb::all([1e30, 1.0, 1e30][which])),
                        *value,
                    );
                }
                values[2] =
                    values[2] * select(site.flags.has(flag::BY_DENSITY), site.density, F::one());
                values
            },
        )
    }

    /// Gives programs the values of a volume's fields, as their varyings.
    #[inline(always)]
    fn give_fields<F: Real>(
        &self,
        shaders: &Shaders,
        site: &Site<F>,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) {
        let (contents, mut awaits) =
            (fetch::<Contents<F>>(self.contents, site.volume, active), awaited(registers));
        for slot in 0u32.. {
            let active = active & F::Uint::from(slot).below(contents.fields);
            if !active.any() {
                break;
            }
            let field: Field<F> = fetch(self.fields, contents.first_field.plus(slot), active);
            let (mut value, mut active) =
                (field.map.point(site.cell).to_array(), active & !field.root.equals(NONE));
            for channel in 0..3 {
                if !active.any() {
                    break;
                }
                let reader = Reader { media: self, images: &shaders.images, field, active };
                let found = reader.linear(site.cell, channel as u32, &mut awaits);
                for later in &mut value[channel..] {
                    *later = select(active, found, *later);
                }
                active &= !field.channel_stride.equals(0);
            }
            Varying { value: value.into(), ..Varying::zeroed() }.give(slot as usize, registers);
        }
        registers[AWAITS] = F::from_bits(awaits);
    }

    /// The absorption and the emission of the `active` parts that are uniform, and zero elsewhere.
    #[inline(always)]
    pub fn closed_form<F: Real>(&self, part: &Part<F>, active: F::Mask) -> Option<[Rgb<F>; 2]> {
        let active = active & part.flags.has(flag::ABSORBS);
        if !active.any() {
            return None;
        }
        let detail: Detail<F> = fetch(self.details, part.medium, active);
        Some(select(active, [detail.absorption, detail.emission], Zeroable::zeroed()))
    }
}
