//! Light that goes under a surface and comes out elsewhere (Burley et al. 2018, section 4.4).
//!
//! A path dives, and becomes a [`Walk`] or a [`Probe`]. Where that comes to the surface, the path is
//! shaded again, as light that [emerges](EMERGES). The two ends count as one diffuse event.
//!
//! Invariant: what lies under a surface is even, and is what its point of entry says. Only surfaces
//! of its own kind, skin or snow, bound it.

mod diffusion;
mod walk;

use sheaf_kernel::closure::{Subsurface, method};
use sheaf_kernel::ray::{CAMERA, Cursor, EMERGES, INDIRECT, Ray};
use sheaf_kernel::shader::{Material, SKIN, SNOW};
use sheaf_kernel::surface::{Facet, SurfacePoint};
use sheaf_math::{Lanes, Mask, Real, Rgb, Uint, Vec3, select};

pub use self::diffusion::{Probe, Scan};
pub use self::walk::{Clearing, Flesh, Strode, Walk};
use crate::{Integrator, Path, Surroundings};

/// What is under a surface meets every surface that the camera or scattered rays can enter.
const KIND: u32 = CAMERA | INDIRECT;
/// Beside [`SKIN`] or [`SNOW`] in a state: the path dived into a back, so backs count as fronts.
const INVERTED: u32 = 1;
/// The least distance under a surface, over the rounding error of its points.
const SHORTEST: f32 = 64.0;

/// Paths that go under a surface.
pub struct Dive<F: Real> {
    /// The paths, each with the first ray of its walk or its probe.
    pub path: Path<F>,
    /// The medium, in the lanes of `walks`.
    pub flesh: Flesh<F>,
    /// The lanes that walk.
    pub walks: F::Mask,
    /// The profile, in the lanes of `probes`.
    pub scan: Scan<F>,
    /// The lanes that diffuse.
    pub probes: F::Mask,
}

/// What became of walks or probes at the ends of their rays. They end in lanes that are in neither
/// `passes` nor `goes_on`.
pub struct Met<F: Real> {
    /// The lanes whose rays have to be traced again.
    pub passes: F::Mask,
    /// Those of them that pass a surface at which glass or a medium begins or ends.
    pub crosses: F::Mask,
    /// The lanes that are ready for their next step.
    pub goes_on: F::Mask,
    /// The lanes in which light comes out at the hit.
    pub emerges: F::Mask,
    /// What that light is worth at the pixel.
    pub weight: Rgb<F>,
    /// The true normal on the side that it comes out at.
    pub outward: Vec3<F>,
}

impl<F: Real> Met<F> {
    /// The path that dived, once it has come out. It is to be shaded at the hit, at a distance of zero.
    #[inline(always)]
    pub fn emerged(&self, entry: &Path<F>) -> Path<F> {
        let ray = Ray {
            time: entry.ray.time,
            ..Ray::new(entry.ray.origin, -self.outward, KIND | EMERGES)
        };
        Path { ray, throughput: self.weight, crossed: 0.into(), ..*entry }
    }
}

impl Integrator<'_> {
    /// Takes the `active` paths under the `front` or the back of a point.
    #[inline(always)]
    pub(crate) fn dive<F: Real>(
        &self,
        path: &Path<F>,
        (at, point, front): (Cursor<F>, &SurfacePoint<F>, F::Mask),
        below: &Subsurface<F>,
        active: F::Mask,
    ) -> Dive<F> {
        let below = &Subsurface {
            distance: below.distance.max(Rgb::all((point.error * SHORTEST).max(1e-18))),
            ..*below
        };
        let is_snow = below.method.equals(method::SNOW);
        let probes = active
            & if self.rules.diffuses { !is_snow } else { below.method.equals(method::DIFFUSION) };
        let state = select(is_snow, F::Uint::from(SNOW), SKIN.into())
            | select(front, F::Uint::from(0), INVERTED.into());
        let mut dive = Dive {
            path: *path,
            flesh: bytemuck::Zeroable::zeroed(),
            walks: active & !probes,
            scan: bytemuck::Zeroable::zeroed(),
            probes,
        };
        if dive.walks.any() {
            let up = select(front, point.geometric_normal, -point.geometric_normal);
            (dive.path.ray, dive.flesh) = self.set_out(path, (at, point, up), below, state);
        }
        if probes.any() {
            let (ray, scan) = diffusion::set_out(path, point, below, state);
            (dive.path.ray, dive.scan) = (select(probes, ray, dive.path.ray), scan);
            dive.path.throughput = select(probes, path.throughput * below.colour, path.throughput);
        }
        dive
    }

    /// The path of a walk once that has crossed a `facet` along `direction`, and what that does to its weight.
    /// Radiance is greater in glass, and no less of it comes out for that.
    pub fn carry(&self, path: &Path, facet: &Facet, direction: Vec3) -> (Path, f32) {
        let Surroundings { nest, media } =
            self.behind(Surroundings { nest: path.nest, media: path.media }, facet, direction);
        let [before, after] =
            [path.nest, nest].map(|nest| nest.filling(self.shaders.interiors).1.ior);
        let denser = (after / before).squared();
        (Path { nest, media, eta_squared: path.eta_squared * denser, ..*path }, denser.recip())
    }

    /// The lanes in which a facet bounds what has this `state`, its true normal on the outside, and the
    /// lanes in which it bounds glass or a medium.
    #[inline(always)]
    fn bound<F: Real>(
        &self,
        facet: &Facet<F>,
        point: &SurfacePoint<F>,
        state: F::Uint,
    ) -> (F::Mask, Vec3<F>, F::Mask) {
        let Material { flags, sides, .. } =
            Material::<F>::gather_alike(self.shaders.materials, facet.material);
        (
            flags.has(state & (SKIN | SNOW)),
            select(state.has(INVERTED), -point.geometric_normal, point.geometric_normal),
            !(flags >> 16 | sides).equals(0),
        )
    }
}

/// The channel on which `u` falls when `shares`, which sum to one, are laid end to end.
#[inline(always)]
fn channel<F: Real>(values: Rgb<F>, shares: Rgb<F>, u: F) -> F {
    select(u.lt(shares.r), values.r, select(u.lt(shares.r + shares.g), values.g, values.b))
}
