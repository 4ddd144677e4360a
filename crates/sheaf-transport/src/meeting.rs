//! Whether a ray stops at a surface that it has met, and what it may still find if it goes on.
//!
//! Invariant: a scattered ray and the shadow ray beside it share the direct light from a direction
//! exactly once. Behind what blocks the shadow ray, the scattered ray finds none of it, or, where
//! the blocker is only a false boundary within glass, all of it.

use sheaf_kernel::ray::{
    CAMERA, CONNECTED, Cursor, GLANCE, INDIRECT, LAUNCHED, REFRACTED, Ray, SHADOW, SOLVED, STRAIGHT,
};
use sheaf_kernel::shader::{GLAZED, INTANGIBLE, Material};
use sheaf_kernel::surface::{Facet, SHEER};
use sheaf_math::{Real, SolidAnglePdf, Uint, select};

use crate::{Path, Surroundings};

/// What rays do at the surfaces that they have met.
pub(crate) struct Meeting<F: Real> {
    /// The lanes that end or scatter here.
    pub stops: F::Mask,
    /// The lanes that collect the surface's emission.
    pub collects: F::Mask,
    /// The lanes that stop where their shadow ray would not.
    pub glances: F::Mask,
    /// The lanes that, if they go on, no longer share light with a shadow ray: that is blocked, or a glance does.
    parts: F::Mask,
    /// The lanes that go on through a false boundary.
    pub crosses: F::Mask,
}

impl<F: Real> Meeting<F> {
    /// For the lanes that have `met` the surface, and not slipped through a cut-out.
    #[inline(always)]
    pub fn new(
        path: &Path<F>,
        (facet, material): (&Facet<F>, &Material<F>),
        is_false: F::Mask,
        met: F::Mask,
    ) -> Self {
        let kind = path.ray.kind;
        let seen = met & facet.flags.has(kind & (CAMERA | INDIRECT));
        let is_passed = facet.flags.has(SHEER)
            | (seen & is_false & kind.has(STRAIGHT) & material.flags.has(GLAZED));
        let blocks = met & kind.has(SHADOW) & facet.flags.has(SHADOW) & !is_passed;
        let intangible = material.flags.has(INTANGIBLE) & !kind.has(CAMERA);
        // A glance is a shadow ray in all but name, so it ends where one would.
        let stops = (seen & !intangible & !is_false) | (blocks & kind.has(GLANCE));
        let glances = stops & kind.has(SHADOW) & !blocks;
        Self {
            stops,
            collects: seen,
            glances,
            parts: (blocks & !stops)
                | glances
                | (seen & is_false & kind.has(REFRACTED) & !kind.has(STRAIGHT)),
            crosses: seen & is_false,
        }
    }

    /// The path from behind the hit `at`, `within` what lies there, in the lanes that do not stop.
    #[inline(always)]
    pub fn onward(&self, path: &Path<F>, at: Cursor<F>, within: Surroundings<F>) -> Path<F> {
        let alone = select(self.crosses, F::from(f32::INFINITY), F::zero());
        let pdf = select(self.parts, SolidAnglePdf::new(alone), path.pdf);
        // A connection passes no surface, so it cannot find the way that this ray goes.
        let kind = select(self.parts, path.ray.kind & !(SHADOW | REFRACTED), path.ray.kind)
            & !(LAUNCHED | CONNECTED | SOLVED);
        Path {
            ray: Ray { after: at, kind, ..path.ray },
            pdf,
            flown: at.t,
            nest: within.nest,
            media: within.media,
            ..*path
        }
    }
}
