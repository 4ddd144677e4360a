//! Rays, and what traversal says about them.
//!
//! Invariant: the hits along a ray are totally ordered by `(t, instance, primitive)`. Traversal
//! returns the first one after the ray's cursor, whatever order it met them in.

use sheaf_math::{Lanes, Real, Uint, Vec2, Vec3, record};

/// Rays from the camera, as a bit of [`Ray::kind`] and of an object's visibility.
pub const CAMERA: u32 = 1;
/// Scattered rays.
pub const INDIRECT: u32 = 2;
/// Rays towards lights. Any opaque hit ends one, so it may not be the first.
pub const SHADOW: u32 = 4;
/// Those three, which are all that traversal reads.
pub const SEEN: u32 = CAMERA | INDIRECT | SHADOW;

/// Beside any kind: the ray comes from where a wide ray has scattered, so its light is indirect.
pub const LATE: u32 = 1 << 3;

/// Beside [`INDIRECT`] and [`SHADOW`]: the ray only looks for emission, and never scatters.
pub const GLANCE: u32 = 1 << 5;

/// Beside [`INDIRECT`]: the ray comes from a diffuse lobe.
pub const DIFFUSE: u32 = 1 << 6;
/// Beside [`INDIRECT`]: smooth glass has bent the ray since its last vertex, and its path notes where that was.
pub const BENT: u32 = 1 << 8;
/// Beside any kind: the ray has not been traced, and crosses media for as long as it need not be.
pub const UNTRACED: u32 = 1 << 10;
/// Beside [`INDIRECT`]: the ray leaves a collision that may connect to a light by way of another.
pub const LAUNCHED: u32 = 1 << 11;
/// Beside [`INDIRECT`]: the ray leaves that other, and shares what light it finds by one refraction.
pub const CONNECTED: u32 = 1 << 12;
/// Beside [`INDIRECT`]: the same, where a solver may find the ray's own direction.
pub const SOLVED: u32 = 1 << 13;
/// Beside [`INDIRECT`]: the ray has made that refraction, and shares the light that it finds.
pub const REFRACTED: u32 = 1 << 14;
/// Beside any kind: the ray stands for light that comes out from under the surface that it has hit.
pub const EMERGES: u32 = 1 << 15;

/// Beside [`INDIRECT`]: the ray has met only smooth surfaces since it scattered within glass.
pub const SUNKEN: u32 = 1 << 16;
/// Beside any kind: the ray is wide, and crosses smooth glass without bending.
pub const STRAIGHT: u32 = 1 << 17;
/// Beside [`INDIRECT`]: the ray leaves a point that has gathered photons.
pub const GATHERED: u32 = 1 << 18;
/// Beside that: it has since gone a way that photons come, so the light that they carry has been counted.
pub const SPENT: u32 = 1 << 19;
/// The bits that hold a density, beside [`CONNECTED`] or [`REFRACTED`].
pub const RIVAL: u32 = !0 << 20;

/// An index that names nothing.
pub const NONE: u32 = u32::MAX;

record! {
    /// A place in the order of hits.
    pub struct Cursor<F> {
        /// The distance, in lengths of the direction.
        pub t: F,
        /// The surface's number among all instances, from which its nested path follows.
        pub instance: F::Uint,
        /// The number in its shape of a triangle, a particle or a segment's first control point; for a quadric, 0.
        pub primitive: F::Uint,
    }
}

impl<F: Real> Cursor<F> {
    /// Whether this comes strictly before `other`.
    #[inline(always)]
    pub fn precedes(&self, other: &Self) -> F::Mask {
        let within = self.instance.equals(other.instance) & self.primitive.below(other.primitive);
        let lower = self.instance.below(other.instance) | within;
        self.t.lt(other.t) | (self.t.equals(other.t) & lower)
    }

    /// Whether this comes strictly after `first` and before `last`.
    #[inline(always)]
    pub fn is_between(&self, first: &Self, last: &Self) -> F::Mask {
        first.precedes(self) & self.precedes(last)
    }
}

record! {
    /// A ray, relative to the anchor.
    pub struct Ray<F> {
        /// Where it starts.
        pub origin: Vec3<F>,
        /// Only hits with `0 < t < t_max` count.
        pub t_max: F,
        /// Its direction, of any length.
        pub direction: Vec3<F>,
        /// Its moment in the shutter, from 0 to 1.
        pub time: F,
        /// Hits up to this one have been dealt with. On a new ray, it is the triangle that the ray
        /// leaves, at `t = 0`, which therefore needs no test.
        pub after: Cursor<F>,
        /// [`CAMERA`], [`INDIRECT`] or [`SHADOW`]. With the last two together, it stops at whatever
        /// either kind sees.
        pub kind: F::Uint,
    }
}

impl<F: Real> Ray<F> {
    /// An endless ray that leaves no surface.
    #[inline(always)]
    pub fn new(origin: Vec3<F>, direction: Vec3<F>, kind: u32) -> Self {
        let after = Cursor::splat(Cursor { t: 0.0, instance: NONE, primitive: NONE });
        let (t_max, time) = (f32::INFINITY.into(), F::zero());
        Self { origin, t_max, direction, time, after, kind: kind.into() }
    }
}

record! {
    /// The outcome of tracing a ray.
    pub struct Hit<F> {
        /// Where on the ray, and what.
        pub at: Cursor<F>,
        /// The weights of a triangle's second and third corners, or a quadric's coordinates.
        pub uv: Vec2<F>,
        /// The object of the world that the instance's path starts at.
        pub root: F::Uint,
        /// The object that the path ends at, which all its instances share; [`NONE`] for a miss.
        pub object: F::Uint,
        /// Unless it is [`NONE`], a page that is absent and might hold an earlier hit. The ray has
        /// to wait for it.
        pub awaits: F::Uint,
        /// The distance up to which the ray has been through everything, if it has to wait.
        pub awaits_at: F,
        /// The record that holds what was hit, as traversal names it.
        pub leaf: F::Uint,
        /// Unless it is [`NONE`], the page that `leaf` is counted from, wherever that now is.
        pub page: F::Uint,
    }
}

impl Hit {
    /// Nothing was hit.
    pub const MISS: Self = Self {
        at: Cursor { t: f32::INFINITY, instance: 0, primitive: 0 },
        uv: Vec2::new(0.0, 0.0),
        root: NONE,
        object: NONE,
        awaits: NONE,
        awaits_at: 0.0,
        leaf: 0,
        page: NONE,
    };
}

impl<F: Real> Hit<F> {
    /// Whether nothing was hit.
    #[inline(always)]
    pub fn missed(&self) -> F::Mask {
        self.object.equals(NONE)
    }
}
