//! Emitting triangles.
//!
//! Invariant: samples are uniform by area.

use sheaf_math::{Affine, Real, Rgb, Vec2, Vec3, record, warp};

use super::{Draw, Entry, Sight};
use crate::surface::{SurfacePoint, tangents};

record! {
    /// A triangle with an emitting material.
    pub struct Triangle<F> {
        corner: Vec3<F>,
        edges: [Vec3<F>; 2],
        normal: Vec3<F>,
        corner_uv: Vec2<F>,
        uv_edges: [Vec2<F>; 2],
        material: F::Uint,
        error: F,
    }
}

impl Triangle {
    /// From its corners, its front's unit normal, and what goes into its points' `error`.
    pub fn new(
        [a, b, c]: [Vec3; 3],
        normal: Vec3,
        uvs: [Vec2; 3],
        material: u32,
        error: f32,
    ) -> Self {
        let (corner_uv, uv_edges) = (uvs[0], [uvs[1] - uvs[0], uvs[2] - uvs[0]]);
        Self { corner: a, edges: [b - a, c - a], normal, corner_uv, uv_edges, material, error }
    }
}

impl<F: Real> Triangle<F> {
    /// Where `key` has it.
    #[inline(always)]
    pub(super) fn at(self, key: &Affine<F>) -> Self {
        let normal = key.x.rescaled().accurate_cross(key.y.rescaled()).rescaled().normalized();
        let normal = normal.times_sign(normal.dot(key.z));
        Self { corner: key.translation, edges: [key.x, key.y], normal, ..self }
    }

    /// The numbers that [`Self::draw`] turns into this `position`.
    #[inline(always)]
    pub(super) fn numbers(&self, position: Vec3<F>) -> Vec2<F> {
        let ([e1, e2], offset) = (self.edges, position - self.corner);
        let (by_first, by_second) = (e2.cross(self.normal), e1.cross(self.normal));
        let weights = Vec2::new(
            offset.dot(by_first) / e1.dot(by_first),
            offset.dot(by_second) / e2.dot(by_second),
        );
        weights + weights.x.min(weights.y)
    }

    #[inline(always)]
    pub(super) fn draw(&self, entry: &Entry<F>, from: Vec3<F>, u: Vec2<F>) -> Draw<F> {
        let ([e1, e2], [t1, t2], normal) = (self.edges, self.uv_edges, self.normal);
        let weights = warp::triangle(u);
        let position = e2.mul_add(weights.y, e1 * weights.x) + self.corner;
        let uv = t2.mul_add(weights.y, t1.mul_add(weights.x, self.corner_uv));
        let [dpdu, dpdv] = tangents(self.edges, self.uv_edges, normal);

        let (sight, error) = (Sight::new(from, position), self.error);
        Draw {
            direction: sight.direction,
            density: sight.density(entry.per_area, normal, entry.flags),
            radiance: Rgb::all(0.0),
            point: SurfacePoint {
                position,
                error,
                geometric_normal: normal,
                normal,
                dpdu,
                dpdv,
                uv,
            },
            per_area: entry.per_area,
            local: Vec3::new(weights.x, weights.y, F::zero()),
            material: self.material,
        }
    }
}
