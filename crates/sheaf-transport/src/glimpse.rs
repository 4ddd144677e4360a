//! Where camera rays stop, for the passes that need no light (Burley et al. 2018, section 5.3.7).
//!
//! Invariant: a ray stops where [shading](Integrator::shade) would stop it, but no surface's program is run.

use sheaf_kernel::ray::{Cursor, NONE};
use sheaf_kernel::shader::{Material, REGISTERS, await_nothing, awaited};
use sheaf_kernel::surface::{Facet, SurfacePoint};
use sheaf_math::{Lanes, Real, Uint, select};

use crate::meeting::Meeting;
use crate::{Integrator, Path};

/// What became of camera rays at their hits.
pub struct Glimpsed<F: Real> {
    /// The rays, behind their hits, in the lanes of `passes`.
    pub next: Path<F>,
    /// The lanes that go on.
    pub passes: F::Mask,
    /// As [`Shaded::covers`](crate::Shaded::covers).
    pub covers: F::Mask,
    /// Those of them that are not held out.
    pub shows: F::Mask,
    /// As [`Shaded::alpha`](crate::Shaded::alpha).
    pub alpha: F,
    /// As [`Shaded::awaits`](crate::Shaded::awaits).
    pub awaits: F::Uint,
}

impl Integrator<'_> {
    /// Stops the `active` camera rays at the `point` of a `facet` that they hit `at`, or lets them pass.
    #[inline(always)]
    pub fn glimpse<F: Real>(
        &self,
        path: &Path<F>,
        (at, facet, point): (Cursor<F>, &Facet<F>, &SurfacePoint<F>),
        active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Glimpsed<F> {
        await_nothing(registers);
        let front = point.geometric_normal.dot(path.ray.direction).lt(0.0);
        let material = Material::<F>::gather(self.shaders.materials, facet.material);
        let crossing = self.crossing(path.nest, (facet, &material), front);
        let slips = self.slips(path, (at, point, &material), [front, active], registers);
        let meeting = Meeting::new(path, (facet, &material), crossing.is_false, active & !slips);
        let throughput =
            path.throughput * self.transmittance(path.nest, at.t - path.ray.after.t)[0];
        let enters = meeting.crosses | (slips & !front);
        let next =
            self.pass((path, throughput), (at, &meeting), (&material, &crossing), [front, enters]);

        let is_held = self.is_held(path, self.role_in::<F>(self.art.of_materials, facet.material));
        let awaits = select(active, awaited(registers), NONE.into());
        let done = active & awaits.equals(NONE);
        let covers = done & meeting.stops;
        Glimpsed {
            next,
            passes: done & !covers,
            covers,
            shows: covers & !is_held,
            alpha: self.cover(path, is_held),
            awaits,
        }
    }

    /// What a camera ray adds to alpha as it stops at a surface, which in some lanes `is_held` out.
    #[inline(always)]
    pub(crate) fn cover<F: Real>(&self, path: &Path<F>, is_held: F::Mask) -> F {
        let (alpha, _) = self.uncovered(path);
        if self.rules.media_cover {
            select(is_held, -alpha, F::zero())
        } else {
            select(is_held, F::zero(), alpha)
        }
    }
}
