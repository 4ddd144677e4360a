//! The clear objects and the media that a ray is in, and how crossing a surface changes those.
//!
//! Invariant: a clear object's medium, or the air, is among a path's media only while it fills the
//! space. Any other medium is among them once for each entry that no exit has matched.

use bytemuck::Zeroable;
use sheaf_kernel::interior::{Crossing, Nest, SHADOWLESS};
use sheaf_kernel::ray::{INDIRECT, SHADOW};
use sheaf_kernel::shader::{CLEAR, Material};
use sheaf_kernel::surface::{Facet, SurfacePoint};
use sheaf_math::{Lanes, Mask, Real, Uint, Vec3, record, select};

use crate::{Integrator, Path};

record! {
    /// What a ray is in.
    pub struct Surroundings<F> {
        /// [`Path::nest`].
        pub nest: Nest<F>,
        /// [`Path::media`].
        pub media: Nest<F>,
    }
}

impl Surroundings {
    /// The open air, which is the medium with this number.
    pub fn open(air: u32) -> Self {
        Self { nest: Nest::zeroed(), media: Nest::zeroed().with(air) }
    }

    /// How many of `all` are in the same things, in whatever order they entered them.
    pub fn support(&self, all: &[Self]) -> usize {
        let sorted = |own: &Self| {
            [own.nest, own.media].map(|nest| {
                let mut numbers = nest.numbers();
                numbers.sort_unstable();
                numbers
            })
        };
        all.iter().filter(|other| sorted(other) == sorted(self)).count()
    }
}

/// The `media` after a `change`: that of its upper half is left, and that of its lower is entered.
#[inline(always)]
pub(crate) fn changed<F: Real>(media: Nest<F>, change: F::Uint) -> Nest<F> {
    media.without(change >> 16).with(change & 0xffff)
}

/// The change that crossing a surface of this `material` makes to `media`.
#[inline(always)]
pub(crate) fn change<F: Real>(
    media: Nest<F>,
    material: &Material<F>,
    entering: F::Mask,
) -> F::Uint {
    let (inner, outer) = (material.sides & 0xffff, material.sides >> 16);
    let (from, to) = (select(entering, outer, inner), select(entering, inner, outer));
    let to = select(!entering & media.has(to), 0.into(), to);
    select(media.has(from), from << 16, 0.into()) | to
}

impl Integrator<'_> {
    /// Whether the scene has any medium.
    #[inline(always)]
    pub fn has_media(&self) -> bool {
        !self.media.media.is_empty()
    }

    /// What a ray along `direction` is in after it has gone straight through a `facet`.
    pub fn behind(&self, before: Surroundings, facet: &Facet, direction: Vec3) -> Surroundings {
        let material = Material::<f32>::gather(self.shaders.materials, facet.material);
        let entering = facet.point().geometric_normal.dot(direction) < 0.0;
        let nest = self.crossing(before.nest, (facet, &material), entering).beyond;
        let (_, media) = self.media_beyond(before, nest, &material, entering);
        Surroundings { nest, media }
    }

    /// What it means for a path within `nest` to cross a `facet` of this `material`.
    #[inline(always)]
    pub(crate) fn crossing<F: Real>(
        &self,
        nest: Nest<F>,
        (facet, material): (&Facet<F>, &Material<F>),
        entering: F::Mask,
    ) -> Crossing<F> {
        let own = material.flags >> 16;
        if own.equals(0).all() {
            return Crossing { beyond: nest, outer_ior: F::one(), is_false: F::Mask::splat(false) };
        }
        F::outlined(
            #[inline(always)]
            || {
                // A path would never find its way out of what scattered rays cannot see.
                let nests = !own.equals(0) & facet.flags.has(INDIRECT);
                let own = select(facet.flags.has(SHADOW), own, own | SHADOWLESS);
                let crossing =
                    nest.cross(self.shaders.interiors, select(nests, own, 0.into()), entering);
                Crossing { is_false: crossing.is_false & material.flags.has(CLEAR), ..crossing }
            },
        )
    }

    /// The change of media at a surface of this `material`, behind which a path is within `nest`;
    /// and the media there.
    #[inline(always)]
    pub(crate) fn media_beyond<F: Real>(
        &self,
        before: Surroundings<F>,
        nest: Nest<F>,
        material: &Material<F>,
        entering: F::Mask,
    ) -> (F::Uint, Nest<F>) {
        if !self.has_media() {
            return (0.into(), before.media);
        }
        F::outlined(
            #[inline(always)]
            || {
                let (mut made, is_solid) =
                    (change(before.media, material, entering), !(material.flags >> 16).equals(0));
                if is_solid.any() {
                    made =
                        select(is_solid, self.filler(before.nest) << 16 | self.filler(nest), made);
                }
                (made, changed(before.media, made))
            },
        )
    }

    /// The medium of what fills `nest`.
    #[inline(always)]
    fn filler<F: Real>(&self, nest: Nest<F>) -> F::Uint {
        let (number, interior) = nest.filling(self.shaders.interiors);
        // Shadow rays never meet glass that casts no shadow and holds nothing, so the air stays in it.
        let is_unmet = number.has(SHADOWLESS) & interior.medium.equals(0);
        select(number.equals(0) | is_unmet, self.media.air.into(), interior.medium)
    }

    /// The media on the viewer's side of a `point` that a path has hit at the distance `t`. The edge
    /// of a medium that lies in the same place, as where a box of fog stands on a floor, counts as
    /// behind it.
    #[inline(always)]
    pub(crate) fn media_before<F: Real>(
        &self,
        path: &Path<F>,
        point: &SurfacePoint<F>,
        t: F,
    ) -> Nest<F> {
        if path.crossed.equals(0).all() {
            return path.media;
        }
        let gap = (t - path.ray.after.t) * point.geometric_normal.dot(path.ray.direction).abs();
        let undone = changed(path.media, path.crossed << 16 | path.crossed >> 16);
        select(gap.le(t.mul_add(4.0 * f32::EPSILON, point.error * 4.0)), undone, path.media)
    }
}
