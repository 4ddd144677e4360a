//! Camera rays: perspective and orthographic, through a pinhole or a thin lens.
//!
//! Invariant: all rays through one point of the frame meet on the plane of focus. Positions are
//! relative to the scene's anchor, and directions do not depend on the scene's scale.

use sheaf_math::{Lanes, Real, Vec2, Vec3, record, warp};

use crate::filter::Filter;

record! {
    /// A ray that leaves the camera.
    pub struct CameraRay<F> {
        /// Relative to the anchor.
        pub origin: Vec3<F>,
        /// Of unit length.
        pub direction: Vec3<F>,
        /// The filter's weight: 1, or -1 in a negative lobe.
        pub weight: F,
    }
}

/// What a camera's rays are made from, in the world's axes.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Optics {
    /// The origin of the pinhole ray through the middle of the frame.
    pub origin: Vec3,
    /// That ray's direction, whose component along the camera's axis is 1.
    pub direction: Vec3,
    /// The column and row, in general fractional, of a pixel centred on that ray.
    pub middle: Vec2,
    /// What a column and a row add to the direction or, if orthographic, to the origin.
    pub steps: [Vec3; 2],
    /// Two radii of the lens.
    pub lens: [Vec3; 2],
    /// The reciprocal of the distance to the plane of focus. Zero for a pinhole.
    pub vergence: f32,
}

/// A camera.
#[derive(Clone, Copy, Debug)]
pub struct Camera<'a> {
    /// Where it is and how it projects.
    pub optics: Optics,
    /// The pixel filter.
    pub filter: Filter<'a>,
    /// The angle across a pixel on the axis, in radians. Zero if orthographic.
    pub spread: f32,
    /// The width of a pixel at a ray's origin. Zero in perspective.
    pub width: f32,
}

impl Camera<'_> {
    /// Whether [`generate`](Self::generate) reads `lens_u`.
    #[inline(always)]
    pub fn has_lens(&self) -> bool {
        self.optics.vergence > 0.0
    }

    /// A ray for the pixel in this column and row, counted from the top left.
    #[inline(always)]
    pub fn generate<F: Real>(
        &self,
        pixel: Vec2<F>,
        filter_u: Vec2<F>,
        lens_u: Vec2<F>,
    ) -> CameraRay<F> {
        let optics = &self.optics;
        let (offset, weight) = self.filter.sample(filter_u);
        let across = combine(optics.steps, pixel - Vec2::splat(optics.middle) + offset);
        let mut origin = Vec3::<F>::splat(optics.origin);
        let mut direction = Vec3::<F>::splat(optics.direction);
        if self.width > 0.0 {
            origin += across;
        } else {
            direction += across;
        }
        if self.has_lens() {
            let shift = combine(optics.lens, warp::disk(lens_u));
            origin += shift;
            direction = shift.mul_add(F::from(-optics.vergence), direction);
        }
        CameraRay { origin, direction: direction.normalized(), weight }
    }

    /// The width of one pixel at `position`, which need not be in view.
    #[inline(always)]
    pub fn footprint<F: Real>(&self, position: Vec3<F>) -> F {
        if self.width > 0.0 {
            return self.width.into();
        }
        (position - Vec3::splat(self.optics.origin)).length() * self.spread
    }
}

#[inline(always)]
fn combine<F: Real>(axes: [Vec3; 2], amounts: Vec2<F>) -> Vec3<F> {
    Vec3::<F>::splat(axes[1]).mul_add(amounts.y, Vec3::<F>::splat(axes[0]) * amounts.x)
}
