//! The geometry at a shading point.
//!
//! Invariant: there is no ray epsilon. A point carries a bound on its own rounding error, and rays
//! leave from just beyond it, so no picture depends on the scene's scale.

use sheaf_math::{Affine, Frame, Mask, Real, Uint, Vec2, Vec3, record, select};

/// A bound on the relative error of the short chains of operations here: eight roundings.
pub const ROUNDING: f32 = 4.0 * f32::EPSILON;

record! {
    /// A point on a surface. Vectors are in the world, and the position is relative to the anchor.
    pub struct SurfacePoint<F> {
        /// Where it is.
        pub position: Vec3<F>,
        /// A bound on the distance from `position` to the surface as traversal sees it.
        pub error: F,
        /// The unit normal of the true surface, on its front.
        pub geometric_normal: Vec3<F>,
        /// The unit shading normal, on the same side.
        pub normal: Vec3<F>,
        /// The change of position with u. It is finite and not zero.
        pub dpdu: Vec3<F>,
        /// The change of position with v. It is finite and not zero.
        pub dpdv: Vec3<F>,
        /// Texture coordinates.
        pub uv: Vec2<F>,
    }
}

impl<F: Real> SurfacePoint<F> {
    /// The nearest point that is surely on the side of the surface that `direction` points to.
    #[inline(always)]
    pub fn beside(&self, direction: Vec3<F>) -> Vec3<F> {
        let offset = self.error.times_sign(self.geometric_normal.dot(direction));
        self.geometric_normal.mul_add(offset, self.position)
    }
}

/// In [`Facet::flags`]: front and back are swapped.
pub const FLIPPED: u32 = 1 << 3;
/// In [`Facet::flags`]: `normals` are given.
pub const SMOOTH: u32 = 1 << 4;
/// In [`Facet::flags`]: it is the side of a round curve, whose axis its first edge follows.
pub const TUBE: u32 = 1 << 5;
/// In [`Facet::flags`]: it casts no shadow, and shadow rays see it only to learn where a medium ends.
pub const SHEER: u32 = 1 << 7;

record! {
    /// All that shading needs about a hit, copied out of its page, in object space. A quadric
    /// appears as its tangent plane, so lanes need not agree on the kind of shape or the page.
    pub struct Facet<F> {
        /// The first corner.
        pub corner: Vec3<F>,
        /// From it to the other two.
        pub edges: [Vec3<F>; 2],
        /// How far along each edge the hit lies.
        pub weights: Vec2<F>,
        /// A length whose rounding error `corner` carries in every direction.
        pub curvature_radius: F,
        /// The three corners' normals.
        pub normals: [Vec3<F>; 3],
        /// The material.
        pub material: F::Uint,
        /// The light that it is, if the material emits.
        pub light: F::Uint,
        /// The kinds of ray that see it, [`FLIPPED`] and [`SMOOTH`].
        pub flags: F::Uint,
        /// The three corners' texture coordinates.
        pub uvs: [Vec2<F>; 3],
        /// A length in the world whose rounding error nested transforms add.
        pub nesting_reach: F,
        /// [`Cursor::instance`](crate::ray::Cursor::instance).
        pub instance: F::Uint,
        /// To the anchor's space.
        pub transform: Affine<F>,
    }
}

impl<F: Real> Facet<F> {
    /// The shading point. Normals go by the inverse transpose, so a mirrored object keeps its front.
    #[inline(always)]
    pub fn point(&self) -> SurfacePoint<F> {
        let (m, [e1, e2], Vec2 { x: u, y: v }) = (&self.transform, self.edges, self.weights);
        let position = m.point(e2.mul_add(v, e1 * u) + self.corner);

        let normal_map = m.normal_map();

        let mut plane = e1.rescaled().accurate_cross(e2.rescaled());
        // A sliver's normal can round to nothing.
        plane.z = select(plane.dot(plane).gt(0.0), plane.z, F::one());
        plane = plane.rescaled();
        let [n0, n1, n2] = self.normals;
        let smooth = self.flags.has(SMOOTH);
        let reversed = (smooth & plane.dot(n0 + n1 + n2).lt(0.0)) ^ self.flags.has(FLIPPED);
        let mapped = normal_map.vector(select(reversed, -plane, plane));
        let geometric_normal = mapped.rescaled().normalized();

        let mut normal = geometric_normal;
        if smooth.any() {
            let blend = n2.mul_add(v, n1.mul_add(u, n0 * (u + v).complement()));
            let blend = normal_map.vector(blend).rescaled().normalized();
            let side = blend.dot(geometric_normal);
            normal = select(smooth & side.is_finite(), blend.times_sign(side), normal);
        }

        // Errors arise in finding the point, in mapping it to the world, and in mapping a ray from
        // there back again. Only their parts along the normal matter.
        let reach = e2.abs().mul_add(v, e1.abs().mul_add(u, self.corner.abs()));
        let reach = reach + self.curvature_radius;
        let returned = normal_map.abs().transposed_vector(position.abs() + m.translation.abs());
        let error = geometric_normal.abs().dot(m.abs().point(reach))
            + plane.abs().dot(returned) / mapped.dot(geometric_normal)
            + self.nesting_reach;

        let [uv0, uv1, uv2] = self.uvs;
        let (d1, d2) = (uv1 - uv0, uv2 - uv0);
        let [dpdu, dpdv] = tangents([m.vector(e1), m.vector(e2)], [d1, d2], geometric_normal);
        let uv = d2.mul_add(v, d1.mul_add(u, uv0));
        SurfacePoint { position, error: error * ROUNDING, geometric_normal, normal, dpdu, dpdv, uv }
    }

    /// The shading normal at each of some small `offsets` from the hit, along its plane in the world.
    /// At the hit it is the unit vector `normal`, on either side.
    #[inline(always)]
    pub fn normals_near<const N: usize>(
        &self,
        normal: Vec3<F>,
        mut offsets: [Vec3<F>; N],
    ) -> [Vec3<F>; N] {
        let (m, [n0, n1, n2], Vec2 { x: u, y: v }) = (&self.transform, self.normals, self.weights);
        let (e1, e2, normal_map) =
            (m.vector(self.edges[0]), m.vector(self.edges[1]), m.normal_map());
        let across = e1.rescaled().cross(e2.rescaled()).rescaled();
        let (by_u, by_v) = (e2.rescaled().cross(across), across.cross(e1.rescaled()));
        for offset in &mut offsets {
            let (u, v) = (u + offset.dot(by_u) / e1.dot(by_u), v + offset.dot(by_v) / e2.dot(by_v));
            let blend = normal_map
                .vector((n2 - n0).mul_add(v, (n1 - n0).mul_add(u, n0)))
                .rescaled()
                .normalized();
            let side = blend.dot(normal);
            *offset =
                select(self.flags.has(SMOOTH) & side.is_finite(), blend.times_sign(side), normal);
        }
        offsets
    }

    /// How far along the unit vector `up` the smooth surface that the normals describe stands above
    /// the hit: the blend of its heights under the corners' tangent planes (Hanika 2021, "Hacking
    /// the Shadow Terminator"). It is zero on a flat or hollow face. A corner whose normal is more
    /// than 40 degrees off is a crease that was smoothed, and does not count.
    #[inline(always)]
    pub fn bulge(&self, up: Vec3<F>) -> F {
        let ([e1, e2], Vec2 { x: u, y: v }) = (self.edges, self.weights);
        let (inside, up) = (e2.mul_add(v, e1 * u), self.transform.transposed_vector(up));
        let corners = [(-inside, (u + v).complement()), (e1 - inside, u), (e2 - inside, v)];
        let mut height = F::zero();
        for (normal, (to_corner, weight)) in self.normals.into_iter().zip(corners) {
            let rise = normal.dot(to_corner) * normal.dot(up) / normal.dot(normal);
            let is_round = normal.dot(up).squared().gt(normal.dot(normal) * up.dot(up) * 0.587);
            height = select(is_round, rise.max(0.0), F::zero()).mul_add(weight, height);
        }
        select(self.flags.has(SMOOTH) & height.is_finite(), height, F::zero())
    }
}

/// The changes of position with u and v on a triangle, from two edges and their changes of `uv`.
/// Where the coordinates have collapsed, any two directions in its plane.
#[inline(always)]
pub(crate) fn tangents<F: Real>(
    [e1, e2]: [Vec3<F>; 2],
    [d1, d2]: [Vec2<F>; 2],
    normal: Vec3<F>,
) -> [Vec3<F>; 2] {
    let inverse = (d1.x * d2.y - d1.y * d2.x).recip();
    let dpdu = e1.mul_add(d2.y, e2 * -d1.y) * inverse;
    let dpdv = e2.mul_add(d1.x, e1 * -d2.x) * inverse;
    let (size_u, size_v) = (dpdu.dot(dpdu), dpdv.dot(dpdv));
    let sound = (size_u + size_v).is_finite() & size_u.min(size_v).gt(0.0);
    if sound.all() {
        return [dpdu, dpdv];
    }
    let frame = Frame::about(normal);
    select(sound, [dpdu, dpdv], [frame.x, frame.y])
}
