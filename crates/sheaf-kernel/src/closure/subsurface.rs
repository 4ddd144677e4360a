//! What lies under a surface, for the light that a closure sends there.
//!
//! Invariant: a closure only says what is there. The integrator finds where the light comes out.

use sheaf_math::{Real, Rgb, Vec3, record};

use super::layers::SubsurfaceLayer;
use super::site::Site;

/// The values of [`Subsurface::method`].
pub mod method {
    /// A random walk in the medium that has the colour.
    pub const WALK: f32 = 0.0;
    /// Normalized diffusion.
    pub const DIFFUSION: f32 = 1.0;
    /// A random walk whose albedo is the colour, behind a boundary that reflects nothing.
    pub const SNOW: f32 = 2.0;
}

record! {
    /// What lies under a point of a surface.
    pub struct Subsurface<F> {
        /// The share of light that comes out of a deep slab of it.
        pub colour: Rgb<F>,
        /// How far each channel travels.
        pub distance: Rgb<F>,
        /// The mean cosine of a collision.
        pub anisotropy: F,
        /// See [`method`].
        pub method: F,
        /// The shading normal, on the viewer's side.
        pub normal: Vec3<F>,
    }
}

impl<F: Real> Subsurface<F> {
    #[inline(always)]
    pub(super) fn read(layer: &SubsurfaceLayer, site: &Site<F>, normal: Vec3<F>) -> Self {
        Self {
            colour: site.tint(layer.colour),
            distance: site.colour(layer.distance, [0.0, 1e15]),
            anisotropy: site.number(layer.anisotropy).clamp(-0.99, 0.99),
            method: site.number(layer.method),
            normal,
        }
    }
}
