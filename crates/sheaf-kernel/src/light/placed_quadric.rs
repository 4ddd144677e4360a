//! Emitting quadrics.
//!
//! Invariant: how a quadric is sampled depends only on it and the shading point. A round, whole
//! sphere seen from outside is sampled by its cone, and anything else by its own area.

use core::f32::consts::TAU;

use sheaf_math::{Affine, Frame, Mask, Real, Rgb, Vec2, Vec3, record, select, warp};

use super::{Draw, Entry, Sight};
use crate::quadric::{Quadric, whole_sphere_uv};
use crate::surface::SurfacePoint;

record! {
    /// A quadric with an emitting material.
    pub struct PlacedQuadric<F> {
        /// Its shape.
        pub quadric: Quadric<F>,
        /// From its own space to the anchor's.
        pub transform: Affine<F>,
        /// -1 if the transform mirrors, else 1.
        pub handedness: F,
        /// -1 if front and back are swapped, else 1.
        pub facing: F,
        /// Its radius in the world if it is a round, whole sphere, else 0.
        pub sphere_radius: F,
        /// Its material.
        pub material: F::Uint,
        /// What goes into its points' `error`.
        pub error: F,
    }
}

/// The cone that a sphere fills.
struct Cone<F: Real> {
    /// There is one.
    exists: F::Mask,
    axis: Vec3<F>,
    /// The sine, and the squared cosine, of its half angle.
    sin: F,
    cos_squared: F,
    /// One less the cosine.
    height: F,
}

impl<F: Real> PlacedQuadric<F> {
    /// Where `key` has it, in the lanes in which it `moves`.
    #[inline(always)]
    pub(super) fn at(self, key: &Affine<F>, moves: F::Mask) -> Self {
        let handedness = F::one().times_sign(key.x.cross(key.y).dot(key.z));
        select(moves, Self { transform: *key, handedness, ..self }, self)
    }

    #[inline(always)]
    fn cone(&self, from: Vec3<F>) -> Cone<F> {
        let (offset, radius) = (self.transform.translation - from, self.sphere_radius);
        let distance = offset.length();
        let sin = radius / distance;
        let cos_squared = (-sin).mul_add(sin, 1.0);
        // A point of the sphere itself must not pass for one outside it.
        let outside = distance.gt(radius.mul_add(1.0 + 8.0 * f32::EPSILON, self.error));
        let height = sin.squared() / (cos_squared.safe_sqrt() + 1.0);
        Cone { exists: radius.gt(0.0) & outside, axis: offset / distance, sin, cos_squared, height }
    }

    /// The point of the sphere that a uniform direction in the cone meets first.
    #[inline(always)]
    fn cone_uv(&self, cone: &Cone<F>, u: Vec2<F>) -> Vec2<F> {
        // By the law of sines in the triangle of the centre, the eye and the point. Nothing is
        // subtracted from the distance, so the cone may be as narrow as it likes.
        let ray = warp::cap(u, cone.height);
        let aside = Vec2::new(ray.x, ray.y) / cone.sin;
        let incidence = aside.dot(aside).complement().safe_sqrt();
        let along = aside.dot(aside).mul_add(cone.sin, ray.z * incidence);
        let aside = aside * (cone.cos_squared / cone.sin.mul_add(incidence, ray.z));
        let outward = Frame::about(cone.axis).to_world(Vec3::new(aside.x, aside.y, -along));
        whole_sphere_uv(self.transform.transposed_vector(outward).rescaled())
    }

    #[inline(always)]
    pub(super) fn draw(&self, entry: &Entry<F>, from: Vec3<F>, u: Vec2<F>) -> Draw<F> {
        let cone = self.cone(from);
        let mut uv = u;
        if cone.exists.any() {
            uv = self.cone_uv(&cone, u);
        }
        if !cone.exists.all() {
            uv = select(cone.exists, uv, self.quadric.uniform_uv(u));
        }
        let (patch, map) = (self.quadric.patch(uv), &self.transform);
        let (x, y, z) = (map.y.cross(map.z), map.z.cross(map.x), map.x.cross(map.y));
        let normal = Affine { x, y, z, ..*map }.vector(patch.normal).rescaled().normalized();
        let normal = normal * (self.handedness * self.facing);
        let point = SurfacePoint {
            position: map.point(patch.position),
            error: self.error,
            geometric_normal: normal,
            normal,
            dpdu: map.vector(patch.dpdu),
            dpdv: map.vector(patch.dpdv),
            uv,
        };
        let sight = Sight::new(from, point.position);
        Draw {
            direction: sight.direction,
            density: self.density(entry, from, &sight, normal),
            radiance: Rgb::all(0.0),
            point,
            per_area: self.per_area(entry, normal),
            local: patch.position,
            material: self.material,
        }
    }

    /// The density, by area, of the point that has this normal.
    #[inline(always)]
    fn per_area(&self, entry: &Entry<F>, normal: Vec3<F>) -> F {
        // By Nanson's formula, M stretches areas by |det M| / |Mᵀ n|, where n is the new normal.
        entry.per_area * self.transform.transposed_vector(normal).length()
    }

    /// The density, per steradian, of the point that has this normal.
    #[inline(always)]
    pub(super) fn density(
        &self,
        entry: &Entry<F>,
        from: Vec3<F>,
        sight: &Sight<F>,
        normal: Vec3<F>,
    ) -> F {
        let by_area = sight.density(self.per_area(entry, normal), normal, entry.flags);
        let cone = self.cone(from);
        let near_side = (sight.direction.dot(normal) * self.facing).lt(0.0);
        let by_cone = select(near_side & by_area.gt(0.0), (cone.height * TAU).recip(), F::zero());
        select(cone.exists, by_cone, by_area)
    }
}
