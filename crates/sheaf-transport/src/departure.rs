//! Where rays leave a surface, and what they are then inside.
//!
//! A coarse mesh with smooth normals shadows itself along its facets, where the normals still face
//! the light. So rays that skim a convex face start from the smooth surface above it instead.
//!
//! Invariant: shadow rays and scattered rays of one direction leave alike.

use sheaf_kernel::ray::{Cursor, NONE};
use sheaf_kernel::surface::{Facet, SurfacePoint};
use sheaf_math::{Mask, Real, Vec3, select};

use crate::Surroundings;

/// The cosines with the face below which a ray is lifted in full, and above which not at all.
const SKIMMING: [f32; 2] = [0.05, 0.25];

/// A point that rays leave.
pub(crate) struct Departure<'a, F: Real> {
    pub point: &'a SurfacePoint<F>,
    at: Cursor<F>,
    /// The normal of the true surface, on the viewer's side.
    pub up: Vec3<F>,
    /// That of the smooth surface, where it stands above the true one.
    pub horizon: Vec3<F>,
    /// How far above.
    lift: F,
    /// The lanes in which it is the side of a round curve.
    pub is_tube: F::Mask,
    /// What rays are inside on the viewer's side, and on the other.
    sides: [Surroundings<F>; 2],
}

/// The start of a ray.
pub(crate) struct Start<F: Real> {
    pub origin: Vec3<F>,
    pub after: Cursor<F>,
    pub within: Surroundings<F>,
}

impl<'a, F: Real> Departure<'a, F> {
    /// The hit `at`, seen from the direction `wo`.
    #[inline(always)]
    pub fn new(
        point: &'a SurfacePoint<F>,
        at: Cursor<F>,
        wo: Vec3<F>,
        sides: [Surroundings<F>; 2],
    ) -> Self {
        let up = point.geometric_normal.times_sign(point.geometric_normal.dot(wo));
        Self {
            point,
            at: Cursor { t: F::zero(), ..at },
            up,
            horizon: up,
            lift: F::zero(),
            is_tube: F::Mask::splat(false),
            sides,
        }
    }

    /// Takes the smooth surface over `facet` into account.
    #[inline(always)]
    pub fn round(&mut self, facet: &Facet<F>) {
        let smooth = self.point.normal.times_sign(self.point.normal.dot(self.up));
        self.lift = facet.bulge(self.up);
        self.horizon = select(self.lift.gt(0.0), smooth, self.up);
    }

    /// The point just off the surface, on the viewer's side.
    #[inline(always)]
    pub fn near_side(&self) -> Vec3<F> {
        self.up.mul_add(self.point.error, self.point.position)
    }

    /// The start of a ray along a unit direction.
    #[inline(always)]
    pub fn start(&self, direction: Vec3<F>) -> Start<F> {
        let (cosine, error) = (self.up.dot(direction), self.point.error);
        let (mut above, mut height, mut after) = (cosine.gt(0.0), error, self.at);
        if self.lift.gt(0.0).any() {
            let share = (F::from(SKIMMING[1]) - cosine) * (SKIMMING[1] - SKIMMING[0]).recip();
            height = self.lift.mul_add(share.clamp(0.0, 1.0), error);
            // A ray that dips under its own face's plane may come down on that face.
            let dips = !above & self.horizon.dot(direction).gt(0.0);
            after.instance = select(dips, NONE.into(), after.instance);
            above |= dips;
        }
        // A ray that goes into a curve passes through the segments there. One that leaves it may meet them again.
        after.instance = select(self.is_tube & above, NONE.into(), after.instance);
        let origin = self.up.mul_add(select(above, height, -error), self.point.position);
        Start { origin, after, within: select(above, self.sides[0], self.sides[1]) }
    }
}
