//! Things that move while the shutter is open, as keys at even steps from time 0 to time 1.
//!
//! Invariant: traversal, shading and light sampling all interpolate here, so they agree to the bit.
//! A number that is the same in two keys keeps that very value between them.

use sheaf_math::{Affine, Lanes, Real, Uint, Vec3, record};

record! {
    /// A run of keys in a table.
    pub struct Track<F> {
        /// The first.
        pub first: F::Uint,
        /// How many: at least two, or none for what is still.
        pub count: F::Uint,
    }
}

impl Track {
    /// No motion.
    pub const STILL: Self = Self { first: 0, count: 0 };
}

impl<F: Real> Track<F> {
    /// The transform at `time`.
    #[inline(always)]
    pub fn at(&self, keys: &[Affine], time: F) -> Affine<F> {
        let (step, share) = locate(self.count, time);
        let a = Affine::<F>::gather(keys, self.first.plus(step));
        let b = Affine::<F>::gather(keys, self.first.plus(step).plus(1));
        Affine {
            x: between(a.x, b.x, share),
            y: between(a.y, b.y, share),
            z: between(a.z, b.z, share),
            translation: between(a.translation, b.translation, share),
        }
    }
}

/// The last of `count` keys before `time`, and how far it is from there to the next.
#[inline(always)]
pub fn locate<F: Real>(count: F::Uint, time: F) -> (F::Uint, F) {
    let steps = F::from_int(count) - 1.0;
    let step = (time * steps).floor().min(steps - 1.0).max(0.0);
    (step.to_int(), time.mul_add(steps, -step))
}

/// The place this `share` of the way from `a` to `b`.
#[inline(always)]
pub fn between<F: Real>(a: Vec3<F>, b: Vec3<F>, share: F) -> Vec3<F> {
    (b - a).mul_add(share, a)
}

/// The origin and direction that `transform` maps to the given ones, and the lanes in which there
/// are such. In the others the transform is singular, and its object is absent.
#[inline(always)]
pub fn unmapped<F: Real>(
    transform: &Affine<F>,
    origin: Vec3<F>,
    direction: Vec3<F>,
) -> ([Vec3<F>; 2], F::Mask) {
    let normals = transform.normal_map();
    let origin = normals.transposed_vector(origin - transform.translation);
    let direction = normals.transposed_vector(direction);
    let size = normals.x.abs().sum() + normals.y.abs().sum() + normals.z.abs().sum();
    ([origin, direction], size.lt(1e15))
}
