//! The scattering at a point that no flight has led to.
//!
//! Invariant: on average it is what flights through that point would find.

use sheaf_kernel::interior::Nest;
use sheaf_kernel::medium::{Course, flag};
use sheaf_kernel::ray::{INDIRECT, NONE, Ray};
use sheaf_kernel::shader::{REGISTERS, await_nothing, awaited};
use sheaf_math::hash::mix;
use sheaf_math::{Mask, Real, Rgb, Uint, select};

use super::Lottery;
use crate::Integrator;

impl Integrator<'_> {
    /// One of the media at the end of each `active` ray, after so many `collisions`; an estimate of the
    /// scattering of them all; and any page that is needed for that.
    #[inline(always)]
    pub(crate) fn scattering_at<F: Real>(
        &self,
        ray: &Ray<F>,
        (media, collisions): (Nest<F>, F::Uint),
        noise: F::Uint,
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> (F::Uint, Rgb<F>, F::Uint) {
        let Ray { origin, direction, time, t_max: t, .. } = *ray;
        let course = Course {
            origin,
            direction,
            time,
            t,
            media,
            region: 0.into(),
            kind: INDIRECT.into(),
            fade: self.fade(collisions),
        };
        let mut lottery = Lottery::new(noise);
        self.media.survey(
            &course,
            active,
            #[inline(always)]
            |part, inside| {
                lottery.add(part, part.bounds[1] * part.extinction.max_component(), inside)
            },
        );
        let Lottery { ref part, rate, total, .. } = lottery;
        let (is_there, mut scattering, mut awaits) =
            (active & rate.gt(0.0), part.scattering, F::Uint::from(NONE));
        let looks = is_there & !part.flags.has(flag::UNIFORM);
        if looks.any() {
            await_nothing(registers);
            let found = self.media.coefficients(
                &self.shaders,
                (part, direction.mul_add(t, origin), t, time),
                (mix(noise.plus(1)), true),
                looks,
                registers,
            );
            (scattering, awaits) =
                (select(looks, found[1], scattering), select(looks, awaited(registers), awaits));
        }
        (part.medium, select(is_there, scattering * (total / rate), Rgb::all(0.0)), awaits)
    }
}
