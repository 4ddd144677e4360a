//! A shadow ray's life, once it has been cast.
//!
//! Invariant: at each hit it pays for what glass has absorbed since the last.

use sheaf_kernel::ray::{Cursor, INDIRECT, NONE, Ray, SHADOW, STRAIGHT};
use sheaf_kernel::shader::{GLAZED, INTANGIBLE, Material, REGISTERS, await_nothing, awaited};
use sheaf_kernel::surface::{Facet, SHEER};
use sheaf_math::{Lanes, Mask, Real, Rgb, Uint, select};

use crate::surroundings::{change, changed};
use crate::{Integrator, Shadow, Surroundings};

/// What became of shadow rays at the surfaces that they may pass.
pub struct Attenuated<F: Real> {
    /// The rays, behind their hits.
    pub shadow: Shadow<F>,
    /// The lanes that still carry light.
    pub lit: F::Mask,
    /// As [`Shaded::awaits`](crate::Shaded::awaits).
    pub awaits: F::Uint,
}

impl Integrator<'_> {
    /// Takes the `active` shadow rays through the cut-outs, the edges of media and the glass that they hit at `at`.
    #[inline(always)]
    pub fn attenuate<F: Real>(
        &self,
        shadow: &Shadow<F>,
        (at, facet): (Cursor<F>, &Facet<F>),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Attenuated<F> {
        await_nothing(registers);
        let material = Material::<F>::gather(self.shaders.materials, facet.material);
        let (point, is_direct) = (facet.point(), shadow.ray.kind.has(SHADOW));
        let mut is_sheer =
            (is_direct & facet.flags.has(SHEER)) | (!is_direct & material.flags.has(INTANGIBLE));
        if self.is_directed() {
            is_sheer |= is_direct
                & self.art.passes::<F>([
                    shadow.label.source(),
                    self.role_in::<F>(self.art.of_materials, facet.material),
                ]);
        }
        let opacity = select(
            is_sheer,
            F::zero(),
            self.shaders.opacity(&material, &point, active & !is_sheer, registers),
        );
        let (mut through, entering) = (
            Rgb::all(opacity.complement()),
            point.geometric_normal.dot(shadow.ray.direction).lt(0.0),
        );
        let mut within = Surroundings {
            nest: shadow.nest,
            media: changed(shadow.media, change(shadow.media, &material, entering)),
        };
        let is_glazed = active
            & opacity.gt(0.0)
            & shadow.ray.kind.has(STRAIGHT)
            & material.flags.has(GLAZED)
            & facet.flags.has(INDIRECT);
        if is_glazed.any() {
            F::outlined(
                #[inline(always)]
                || {
                    let (crossing, wo) = (
                        self.crossing(shadow.nest, (facet, &material), entering),
                        -shadow.ray.direction.rescaled().normalized(),
                    );
                    let passed = self.through_glass(
                        (&material, &point),
                        (wo, crossing.outer_ior),
                        is_glazed & !crossing.is_false,
                        registers,
                    );
                    through = select(
                        is_glazed,
                        select(crossing.is_false, Rgb::all(1.0), passed).mul_add(opacity, through),
                        through,
                    );
                    let media = self
                        .media_beyond(
                            Surroundings { media: shadow.media, ..within },
                            crossing.beyond,
                            &material,
                            entering,
                        )
                        .1;
                    within =
                        select(is_glazed, Surroundings { nest: crossing.beyond, media }, within);
                },
            );
        }
        if (active & shadow.nest.is_inside()).any() {
            through = through * self.unabsorbed(shadow, at.t);
        }
        let shadow = Shadow {
            ray: Ray { after: at, ..shadow.ray },
            weight: shadow.weight * through,
            floor: shadow.floor * through.max_component(),
            nest: within.nest,
            media: within.media,
            flown: at.t,
            ..*shadow
        };
        let awaits = select(active, awaited(registers), NONE.into());
        Attenuated { shadow, lit: active & awaits.equals(NONE) & through.sum().gt(0.0), awaits }
    }

    /// The light of a shadow ray that nothing has blocked.
    #[inline(always)]
    pub fn arrive(&self, shadow: &Shadow) -> Rgb {
        // Light from infinity can only have come into an open shell, whose depth means nothing.
        match shadow.nest.is_inside() && shadow.ray.t_max.is_finite() {
            true => shadow.weight * self.unabsorbed(shadow, shadow.ray.t_max),
            false => shadow.weight,
        }
    }

    /// What the glass that a shadow ray is in leaves of its light, from its last hit up to `t`.
    #[inline(always)]
    fn unabsorbed<F: Real>(&self, shadow: &Shadow<F>, t: F) -> Rgb<F> {
        self.transmittance(shadow.nest, (t - shadow.ray.after.t) * shadow.ray.direction.length())[1]
    }
}
