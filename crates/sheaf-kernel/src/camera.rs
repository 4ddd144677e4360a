//! Camera rays: perspective and orthographic, through a pinhole or a thin lens.
//!
//! Invariant: all rays through one point of the frame meet on the plane of focus. Positions are
//! relative to the scene's anchor, and directions do not depend on the scene's scale.

use sheaf_math::transcendental::sin_cos_turns;
use sheaf_math::{Affine, Lanes, Real, Vec2, Vec3, record, warp};

use crate::filter::Filter;
use crate::motion::Track;

record! {
    /// A ray that leaves the camera.
    pub struct CameraRay<F> {
        /// Relative to the anchor.
        pub origin: Vec3<F>,
        /// Of unit length.
        pub direction: Vec3<F>,
        /// The filter's weight: 1, or -1 in a negative lobe.
        pub weight: F,
        /// The least and greatest distance that it sees.
        pub range: [F; 2],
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
    /// The corners of the aperture; zero for a disc.
    pub blades: f32,
    /// Turns from the first radius to the first corner.
    pub rotation: f32,
    /// The least and greatest depth that it sees.
    pub clip: [f32; 2],
}

/// A camera.
#[repr(C)]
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
    /// If it moves: the keys of a map of rays, taken relative to [`Optics::origin`].
    pub keys: &'a [Affine],
}

crate::view!(Camera { filter, keys; optics, spread, width });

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
            let shift = combine(optics.lens, self.aperture(lens_u));
            origin += shift;
            direction = shift.mul_add(F::from(-optics.vergence), direction);
        }
        let length = direction.length();
        let range = [length * optics.clip[0], length * optics.clip[1]];
        CameraRay { origin, direction: direction.normalized(), weight, range }
    }

    /// A uniform point of the aperture, within the unit disc.
    #[inline(always)]
    fn aperture<F: Real>(&self, u: Vec2<F>) -> Vec2<F> {
        let Optics { blades, rotation, .. } = self.optics;
        if blades == 0.0 {
            return warp::disk(u);
        }
        let around = u.x * blades;
        let side = around.floor();
        let (y0, x0) = sin_cos_turns(side.mul_add(blades.recip(), rotation));
        let (y1, x1) = sin_cos_turns((side + 1.0).mul_add(blades.recip(), rotation));
        Vec2::new(x0, y0).lerp(Vec2::new(x1, y1), around - side) * u.y.sqrt()
    }

    /// A [generated](Self::generate) ray, as it leaves at `time`.
    #[inline(always)]
    pub fn moved<F: Real>(&self, ray: CameraRay<F>, time: F) -> CameraRay<F> {
        if self.keys.is_empty() {
            return ray;
        }
        let key = Track::<F>::splat(Track { first: 0, count: self.keys.len() as u32 })
            .at(self.keys, time);
        let origin = key.point(ray.origin - Vec3::splat(self.optics.origin));
        CameraRay { origin, direction: key.vector(ray.direction).normalized(), ..ray }
    }

    /// How far along its axis a `position` is, as it stands at the frame.
    #[inline(always)]
    pub fn depth(&self, position: Vec3) -> f32 {
        let Optics { origin, direction, steps: [across, down], .. } = self.optics;
        let normal = across.rescaled().cross(down.rescaled());
        (position - origin).dot(normal) / direction.dot(normal)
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
