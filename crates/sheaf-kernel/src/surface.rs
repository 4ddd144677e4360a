//! The geometry at a shading point.

use sheaf_math::{Vec2, Vec3, record};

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
