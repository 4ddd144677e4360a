//! What is particular to paths among hairs.
//!
//! Invariant: no two vertices of a path draw the same random numbers, although they may be at the same depth.

use sheaf_kernel::closure::{Lobes, Scatter};
use sheaf_kernel::light::Vantage;
use sheaf_math::hash::{mix, unit_float};
use sheaf_math::{Real, Uint, Vec2, select};

use crate::direct::Offer;
use crate::path::Purpose;
use crate::shade::Visit;
use crate::spray::Spray;
use crate::{Integrator, Path};

/// The events of a path up to which those at hairs count towards its limit. White fur needs hundreds more.
const COUNTED: u32 = 8;
/// The most chance of going on from a hair. It ends paths that nothing dims and that cannot get out, since their events do not count.
pub(crate) const SURVIVAL: f32 = 1.0 - 1.0 / 4096.0;
/// The response to a light, per steradian and over the albedo, below which its sample meets roulette.
const FAINT: f32 = 0.03;
/// The density, per steradian, above which a light is small.
const SMALL: f32 = 1.0;
/// The albedo up to which hair is dark, the share of rays that are then steered, and the width of their spray.
const DARK: f32 = 0.65;
const STEERED: f32 = 0.16;
const AIM: f32 = 0.4;
/// What the worth of a ray off dark hair is multiplied by if it leads away from the light, and what each unit of the spray's density adds.
const PROMISE: [f32; 2] = [0.4, 7.0];

/// Where a path meets a fibre that its surface only stands for, as a ribbon does: anywhere, from -1 to 1.
#[inline(always)]
pub(crate) fn offset<F: Real>(path: &Path<F>) -> F {
    unit_float::<F>(mix(path.sampler.hash(Purpose::Direction.at::<F>(path.depth))))
        .mul_add(2.0, -1.0)
}

impl Integrator<'_> {
    /// Turns some of the rays that are `scatter`ed off hairs of this `albedo` towards a small light, and returns what roulette is
    /// to multiply the worth of each by. A dark groom's brightest paths turn once, and then leave by a few forward lobes, which luck
    /// seldom finds. In a white one they are too long to gain.
    ///
    /// A ray keeps the density of the hair's own lobes, which is what light samples are weighed against.
    #[inline(always)]
    pub(crate) fn steer<F: Real>(
        &self,
        &Visit { path, bsdf, .. }: &Visit<F>,
        (vantage, albedo): (&Vantage<F>, F),
        (for_light, u): ([F::Uint; 2], Vec2<F>),
        scatter: &mut Scatter<F>,
    ) -> F {
        let light = self.sample_outlined(vantage, for_light);
        let steers = scatter.valid
            & light.valid
            & (light.exclusive | (light.pdf.per_steradian / light.chance).gt(SMALL));
        let (spray, darkness) = (
            Spray { axis: light.direction, width: AIM.into() },
            (albedo.complement() / (1.0 - DARK)).clamp(0.0, 1.0),
        );
        let share = darkness * STEERED;
        let direction = select(
            path.sampler.point(Purpose::Fibre.at::<F>(path.depth)).x.lt(share),
            spray.sample(u),
            scatter.direction,
        );
        let (Lobes { value, pdf }, nearness) =
            (bsdf.evaluate(direction).specular, spray.density(direction));
        let weight = value * pdf.per_steradian.lerp(nearness, share).recip();
        (scatter.direction, scatter.weight, scatter.pdf) = (
            select(steers, direction, scatter.direction),
            select(steers, weight, scatter.weight),
            select(steers, pdf, scatter.pdf),
        );
        select(steers, F::one().lerp(nearness.mul_add(PROMISE[1], PROMISE[0]), darkness), F::one())
    }

    /// Takes back the event of a path that has just left a hair, if that does not count.
    #[inline(always)]
    pub(crate) fn excuse<F: Real>(&self, path: &mut Path<F>) {
        if !self.rules.counts_collisions {
            let is_free = !self.events(path).below(COUNTED + 1);
            path.depth = select(is_free, path.depth.minus(1), path.depth);
            path.sampler.sequence =
                select(is_free, mix(path.sampler.sequence.plus(1)), path.sampler.sequence);
        }
    }
}

/// Plays roulette with the light sample of a path at a hair of this `albedo`. Most of those lie far from any lobe, and a shadow
/// ray among hairs is dear.
#[inline(always)]
pub(crate) fn thin_out<F: Real>(offer: &mut Offer<F>, path: &Path<F>, albedo: F) {
    let response = offer.worth.abs().max_component() * offer.sample.pdf.per_steradian;
    let survival = (response / (albedo * FAINT)).min(1.0);
    let luck = path.sampler.point(Purpose::Fibre.at::<F>(path.depth)).y;
    (offer.worth, offer.valid) = (offer.worth * survival.recip(), offer.valid & luck.lt(survival));
}
