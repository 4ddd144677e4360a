//! Volumes that emit, cut into cells that are each a light.
//!
//! Invariant: a sample stands for a short length of its direction, so that it has a radiance and a density for each
//! steradian, as any other has.

use bytemuck::Zeroable;
use sheaf_math::{Affine, Lanes, Real, Rgb, Uint, Vec3, record, select};

use super::{Draw, Entry, Lights, Sight};
use crate::ray::NONE;
use crate::surface::SurfacePoint;

record! {
    /// A cell of a volume.
    pub struct Ember<F> {
        /// From the unit cube to the anchor's space.
        pub place: Affine<F>,
        /// The volume.
        pub volume: F::Uint,
        /// The length that a sample stands for.
        pub length: F,
    }
}

record! {
    /// How a volume is cut into such cells.
    pub struct Hearth<F> {
        /// Its lower corner, in its own space.
        pub corner: Vec3<F>,
        /// The cells in a unit of that space.
        pub scale: Vec3<F>,
        /// The cells along each side; zero if it is no light.
        pub side: F,
        /// Where they start in [`Lights::hearth_lights`].
        pub first: F::Uint,
    }
}

impl<F: Real> Ember<F> {
    /// Its radiance is yet to be multiplied by the volume's emission.
    #[inline(always)]
    pub(super) fn draw(&self, entry: &Entry<F>, from: Vec3<F>, u: Vec3<F>) -> Draw<F> {
        let position = self.place.point(u);
        let sight = Sight::new(from, position);
        Draw {
            direction: sight.direction,
            density: entry.per_area * sight.distance_squared,
            radiance: Rgb::all(self.length),
            point: SurfacePoint { position, ..Zeroable::zeroed() },
            material: self.volume,
            ..Zeroable::zeroed()
        }
    }
}

impl Lights<'_> {
    /// The light at a `place` in a `volume`'s own space, or [`NONE`].
    #[inline(always)]
    pub fn ember_at<F: Real>(&self, volume: F::Uint, place: Vec3<F>) -> F::Uint {
        let hearth = Hearth::<F>::gather_alike(self.hearths, volume);
        let mut cell = F::zero();
        for along in ((place - hearth.corner) * hearth.scale).to_array() {
            cell = cell.mul_add(hearth.side, along.floor().min(hearth.side - 1.0).max(0.0));
        }
        select(
            hearth.side.gt(0.0),
            F::Uint::gather(self.hearth_lights, hearth.first.plus(cell.to_int())),
            NONE.into(),
        )
    }
}
