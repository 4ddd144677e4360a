//! Normalized diffusion (Burley 2015), sampled by chords along three axes (King et al. 2013).
//!
//! Invariant: light comes out at every surface that a camera ray's chord crosses, weighed against every axis and
//! channel that could have found it.

use sheaf_kernel::closure::Subsurface;
use sheaf_kernel::ray::{Cursor, Ray};
use sheaf_kernel::surface::{Facet, SurfacePoint};
use sheaf_math::hash::{combine, unit_float};
use sheaf_math::transcendental::sin_cos_turns;
use sheaf_math::{Frame, Mask, Real, Rgb, Uint, Vec3, record, select};

use super::{KIND, Met, channel};
use crate::media::{exponential, left_after};
use crate::path::Purpose;
use crate::stages::survival_of;
use crate::{Integrator, Path};

/// The radius within which light comes out, over the longest distance. A thousandth lies beyond.
const REACH: f32 = 20.0;
/// The chance of a chord along each tangent, and along the normal.
const AXES: [f32; 3] = [0.25, 0.25, 0.5];
/// In [`Scan::state`]: light comes out once at most, and not at the far side. A thin or folded part gives back
/// more than it takes, which must not compound from one bounce to the next.
const ONCE: u32 = 1 << 1;

record! {
    /// The profile around a point of entry.
    pub struct Scan<F> {
        /// One over each channel's distance.
        rates: Rgb<F>,
        entry: Vec3<F>,
        normal: Vec3<F>,
        state: F::Uint,
    }
}

record! {
    /// A chord, on which light may come out.
    pub struct Probe<F> {
        /// The rest of it.
        pub ray: Ray<F>,
        /// What the whole profile is worth at the pixel.
        pub weight: Rgb<F>,
        /// The profile.
        pub scan: Scan<F>,
        /// The caller's number for its path.
        pub number: F::Uint,
    }
}

/// A chord near a point, and the profile there.
#[inline(always)]
pub(super) fn set_out<F: Real>(
    path: &Path<F>,
    point: &SurfacePoint<F>,
    below: &Subsurface<F>,
    state: F::Uint,
) -> (Ray<F>, Scan<F>) {
    let (u, choices) = (
        path.sampler.point(Purpose::Entry.at::<F>(path.depth)),
        path.sampler.point(Purpose::Walk.at::<F>(path.depth)),
    );
    let distance = channel(below.distance, Rgb::all(1.0 / 3.0), choices.y);
    // A quarter of the profile falls off over the distance, and the rest over three times that.
    let radius = distance
        * select(u.x.lt(0.25), F::one(), 3.0.into())
        * exponential(select(u.x.lt(0.25), u.x * 4.0, (u.x - 0.25) / 0.75));
    let Frame { x, y, z } = Frame::about(below.normal);
    let [first, second, axis] = select(
        choices.x.lt(AXES[0]),
        [y, z, x],
        select(choices.x.lt(AXES[0] + AXES[1]), [z, x, y], [x, y, z]),
    );
    let (half, (sin, cos)) = (
        ((below.distance.max_component() * REACH).squared() - radius.squared()).safe_sqrt(),
        sin_cos_turns(u.y),
    );
    let origin = axis
        .mul_add(half, first.mul_add(radius * cos, second.mul_add(radius * sin, point.position)));
    let ray = Ray { t_max: half * 2.0, time: path.ray.time, ..Ray::new(origin, -axis, KIND) };
    (
        ray,
        Scan {
            rates: Rgb::all(1.0) / below.distance,
            entry: point.position,
            normal: below.normal,
            state: select(path.depth.equals(0), state, state | ONCE),
        },
    )
}

/// The share of light that comes out at a radius, for each unit of area, times 8 pi.
#[inline(always)]
fn profile<F: Real>(rates: Rgb<F>, radius: F) -> Rgb<F> {
    let (radius, slow) =
        (radius.max(F::from(1e-6) / rates.max_component()), left_after(rates * (radius / 3.0)));
    (slow * slow * slow + slow) * rates * radius.recip()
}

impl Integrator<'_> {
    /// Takes the `active` probes past the facets that they have hit.
    #[inline(always)]
    pub fn scan<F: Real>(
        &self,
        probe: &mut Probe<F>,
        (at, facet): (Cursor<F>, &Facet<F>),
        active: F::Mask,
    ) -> Met<F> {
        let (point, Scan { rates, entry, normal, state }) = (facet.point(), probe.scan);
        let (is_own, outward, _) = self.bound(facet, &point, state);
        let (offset, Frame { x, y, z }, mut density) =
            (point.position - entry, Frame::about(normal), F::zero());
        for (axis, chance) in [x, y, z].into_iter().zip(AXES) {
            density = profile(rates, offset.cross(axis).length())
                .mean()
                .mul_add(outward.dot(axis).abs() * chance, density);
        }
        let weight = probe.weight * profile(rates, offset.length()) * density.recip();
        let survival = survival_of(weight.abs().max_component());
        let luck: F = unit_float(combine(at.t.to_bits(), probe.ray.origin.sum().to_bits()));
        probe.ray.after = at;
        let is_own = active & is_own & !(state.has(ONCE) & outward.dot(normal).lt(-0.5));
        let emerges = is_own & weight.sum().is_finite() & luck.lt(survival);
        Met {
            passes: active & !(emerges & state.has(ONCE)),
            crosses: F::Mask::splat(false),
            goes_on: F::Mask::splat(false),
            emerges,
            weight: weight * survival.recip(),
            outward,
        }
    }
}
