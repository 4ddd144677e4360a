//! Path simplification (Burley et al. 2018, section 4.1.3): what wide rays meet is made easy to light.
//!
//! Surfaces are rougher to them, they cross smooth glass without bending, and the light that they find is clamped.
//!
//! Invariant: a scattered ray and the shadow ray of the same direction both go straight, or neither does; except
//! that a shadow ray to a light which no scattered ray can find always does.

use sheaf_kernel::closure::{Bsdf, Closure, Lobes, Scatter, Site};
use sheaf_kernel::light::LightSample;
use sheaf_kernel::ray::{LATE, STRAIGHT, SUNKEN};
use sheaf_kernel::shader::{CAUSTIC, GLAZED, Material, REGISTERS};
use sheaf_kernel::surface::SurfacePoint;
use sheaf_math::hash::mix;
use sheaf_math::{Mask, Real, Rgb, SolidAnglePdf, Uint, Vec2, Vec3, select};

use crate::shade::Visit;
use crate::spray::Spray;
use crate::stages::lobe_width;
use crate::{Integrator, Path};

/// The spread of a cone, in radians, from which a ray is wide.
const WIDE: f32 = 1.0 / 16.0;
/// The least width of facets, for each radian of that spread. A diffuse ray's is 2.
const ROUGHENING: f32 = 0.125;

/// The lanes in which a lobe that has this density makes a ray wide.
#[inline(always)]
pub(crate) fn widens<F: Real>(pdf: SolidAnglePdf<F>) -> F::Mask {
    lobe_width(pdf).gt(WIDE)
}

/// The mirror reflection off smooth glass, spread into a lobe so that lights can be sampled for it.
pub(crate) struct Gleam<F: Real> {
    pub lanes: F::Mask,
    spray: Spray<F>,
    weight: Rgb<F>,
    up: Vec3<F>,
}

impl<F: Real> Gleam<F> {
    /// Spreads the reflections of these `lanes`, by the numbers `u` that those have had no use for.
    #[inline(always)]
    pub fn new(
        &Visit { path, departure, .. }: &Visit<F>,
        (scatter, u): (&mut Scatter<F>, Vec2<F>),
        lanes: F::Mask,
    ) -> Self {
        let up = departure.up;
        let spray = Spray {
            axis: scatter.direction,
            width: path.cone_spread.max(WIDE) * (ROUGHENING / 2.0),
        };
        let direction = spray.sample(u);
        (scatter.direction, scatter.pdf) = (
            select(lanes, direction, scatter.direction),
            select(lanes, SolidAnglePdf::new(spray.density(direction)), scatter.pdf),
        );
        (scatter.delta, scatter.valid) =
            (scatter.delta & !lanes, scatter.valid & !(lanes & direction.dot(up).le(0.0)));
        Self { lanes, spray, weight: scatter.weight, up }
    }

    /// Its response to light from a unit direction.
    #[inline(always)]
    pub fn evaluate(&self, direction: Vec3<F>) -> Lobes<F> {
        let density = select(
            self.lanes & direction.dot(self.up).gt(0.0),
            self.spray.density(direction),
            F::zero(),
        );
        Lobes {
            value: select(self.lanes, self.weight * density, Rgb::all(0.0)),
            pdf: SolidAnglePdf::new(density),
        }
    }
}

impl Integrator<'_> {
    /// The lanes in which a path's ray is wide. The camera's own cone never makes it so.
    #[inline(always)]
    pub(crate) fn is_wide<F: Real>(&self, path: &Path<F>) -> F::Mask {
        path.cone_spread.gt(self.camera.spread.clamp(WIDE, 1.9))
    }

    /// Tells the `site` of a path's hit how to simplify its `closures`.
    #[inline(always)]
    pub(crate) fn simplify<F: Real>(
        &self,
        path: &Path<F>,
        (material, closures): (&Material<F>, &[Closure]),
        site: &mut Site<F>,
    ) {
        // Photons and connections have to meet the surface that the path does.
        let is_spared = material.flags.has(CAUSTIC)
            | (path.ray.kind.has(SUNKEN) & F::Mask::splat(closures.iter().any(Closure::refracts)));
        site.least_alpha =
            select(self.is_wide(path) & !is_spared, path.cone_spread * ROUGHENING, F::zero());
        site.straight = path.ray.kind.has(STRAIGHT) & material.flags.has(GLAZED);
    }

    /// What simplification adds to the kind of a ray that leaves a path's hit. It goes straight in those `lanes`, and in
    /// those of `if_wide` where the path is wide already.
    #[inline(always)]
    fn simplified<F: Real>(&self, path: &Path<F>, lanes: F::Mask, if_wide: F::Mask) -> F::Uint {
        // Leaving glass does not make the light of a collision in it any less direct.
        let (is_wide, is_sunken) = (self.is_wide(path), path.ray.kind.has(SUNKEN));
        let is_late = (is_wide & !is_sunken) | path.ray.kind.has(LATE);
        select(lanes | (if_wide & is_wide), F::Uint::from(STRAIGHT), 0.into())
            | select(is_late, F::Uint::from(LATE), 0.into())
    }

    /// The same for the ray that a path is `scatter`ed into.
    #[inline(always)]
    pub(crate) fn simplified_ray<F: Real>(&self, path: &Path<F>, scatter: &Scatter<F>) -> F::Uint {
        self.simplified(
            path,
            (scatter.delta & path.ray.kind.has(STRAIGHT)) | (!scatter.delta & widens(scatter.pdf)),
            !scatter.delta,
        )
    }

    /// The same for a shadow ray, towards which the surface's `glossy` lobes have this density. In the core of a sharp highlight,
    /// the little that is diffuse shares their fate.
    #[inline(always)]
    pub(crate) fn simplified_shadow<F: Real>(
        &self,
        path: &Path<F>,
        sample: &LightSample<F>,
        glossy: SolidAnglePdf<F>,
    ) -> F::Uint {
        self.simplified(path, sample.exclusive | widens(glossy), F::Mask::splat(true))
    }

    /// The share of light along the `active` straight rays that the glass at their points lets through.
    #[inline(always)]
    pub(crate) fn through_glass<F: Real>(
        &self,
        (material, point): (&Material<F>, &SurfacePoint<F>),
        (wo, outer_ior): (Vec3<F>, F),
        mut active: F::Mask,
        registers: &mut [F; REGISTERS],
    ) -> Rgb<F> {
        let mut passed = Rgb::all(0.0);
        while let Some(lane) = active.lanes().next() {
            let program = sheaf_math::Lanes::lane(&material.surface, lane);
            let closures = self.closures(
                (program, material),
                (point, self.camera.footprint(point.position)),
                (wo, outer_ior),
                registers,
            );
            let (mut site, alike) = (
                Site::new(registers, self.tables, point, wo),
                active & material.surface.equals(program),
            );
            site.straight = alike;
            (passed, active) =
                (select(alike, Bsdf::straight(closures, &site), passed), active & !alike);
        }
        passed
    }

    /// What is left of `light` that is [`LATE`] once it is clamped, if that is not all of it.
    #[inline(always)]
    pub fn clamped(&self, light: Rgb) -> Option<Rgb> {
        let most = light.abs().max_component();
        (most > self.rules.indirect_clamp).then(|| light * (self.rules.indirect_clamp / most))
    }
}

/// An `onward` path, once it has gone straight through the `front` or the back of glass that would have made it `scatter`.
#[inline(always)]
pub(crate) fn straightened<F: Real>(
    onward: &Path<F>,
    scatter: &Scatter<F>,
    front: F::Mask,
) -> Path<F> {
    let denser = scatter.eta.squared();
    let mut path = Path {
        throughput: onward.throughput * scatter.weight * denser,
        // It has lost no radiance to be given back, but has to know when it is out.
        eta_squared: select(front, onward.eta_squared, (onward.eta_squared / denser).max(1.0)),
        ..*onward
    };
    // It is at the same depth, and must not make the same choice at the next face.
    path.sampler.sequence = mix(path.sampler.sequence.plus(1));
    path
}
