//! The weighted sum of a surface's closures.
//!
//! Invariant: a closure is picked in proportion to its estimated albedo, and a sample is weighed by
//! every lobe of its group, which is the balance heuristic among them.

use sheaf_math::{Mask, Real, Vec2, Vec3, select};

use super::part::Part;
use super::scattering::{Response, Scatter, fraction, rescale};
use super::site::Site;
use super::{Closure, Subsurface};

/// How a point on a surface scatters light towards one viewer.
pub struct Bsdf<'a, F: Real = f32> {
    site: &'a Site<'a, F>,
    /// Most surfaces have one closure, so the first is kept ready.
    first: &'a Part<'a, F>,
    /// The others are read again when needed, which keeps this type small.
    rest: &'a [Closure],
    /// The sum of the estimated albedos, if there are several closures.
    albedo: F,
    wants_light: F::Mask,
}

impl<'a, F: Real> Bsdf<'a, F> {
    /// The sum of `closures`, of which [`Part::first`] has read the `first`. Both that and the site
    /// are large, so they stay where they were made.
    #[inline(always)]
    pub fn new(closures: &'a [Closure], first: &'a Part<'a, F>, site: &'a Site<'a, F>) -> Self {
        let (rest, mut wants_light) = (closures.get(1..).unwrap_or_default(), first.wants_light());
        let mut albedo = if rest.is_empty() { F::one() } else { first.albedo() };
        for closure in rest {
            let part = Part::new(closure, site);
            albedo += part.albedo();
            wants_light |= part.wants_light();
        }
        Self { site, first, rest, albedo, wants_light }
    }

    /// The share of light that smooth glass among `closures` lets through, where that goes [straight](Site::straight).
    #[inline(always)]
    pub fn straight(closures: &'a [Closure], site: &Site<'a, F>) -> sheaf_math::Rgb<F> {
        let mut sum = sheaf_math::Rgb::all(0.0);
        for closure in closures {
            if closure.is_glazed() {
                sum += Part::new(closure, site).straight(site);
            }
        }
        sum
    }

    /// Whether some lobe is neither delta nor black, so that sampling a light can be of use.
    #[inline(always)]
    pub fn wants_light(&self) -> F::Mask {
        self.wants_light
    }

    /// About the share of light that it scatters.
    #[inline(always)]
    pub fn colour(&self) -> sheaf_math::Rgb<F> {
        let mut sum = self.first.colour(self.site);
        for closure in self.rest {
            sum += Part::new(closure, self.site).colour(self.site);
        }
        sum
    }

    /// About the share of its samples that are diffuse.
    #[inline(always)]
    pub fn matt(&self) -> F {
        let mut sum = self.first.matt();
        for closure in self.rest {
            sum += Part::new(closure, self.site).matt();
        }
        fraction(sum, if self.rest.is_empty() { self.first.albedo() } else { self.albedo })
            .clamp(0.0, 1.0)
    }

    /// The response to light from the unit direction `wi`.
    #[inline(always)]
    pub fn evaluate(&self, wi: Vec3<F>) -> Response<F> {
        if self.rest.is_empty() {
            return self.first.evaluate(self.site, wi);
        }
        F::outlined(
            #[inline(always)]
            || {
                let mut sum = self.share_of(self.first, wi);
                for closure in self.rest {
                    sum = sum.plus(self.share_of(&Part::new(closure, self.site), wi));
                }
                sum
            },
        )
    }

    #[inline(always)]
    fn share_of(&self, part: &Part<F>, wi: Vec3<F>) -> Response<F> {
        part.evaluate(self.site, wi).scaled(F::one(), fraction(part.albedo(), self.albedo))
    }

    /// Chooses a lobe by `pick` and a direction by `u`, each from 0 up to but not including 1.
    #[inline(always)]
    pub fn sample(&self, pick: F, u: Vec2<F>) -> Scatter<F> {
        if self.rest.is_empty() {
            return self.first.sample(self.site, pick, u);
        }
        F::outlined(
            #[inline(always)]
            || self.sample_sum(pick * self.albedo, u),
        )
    }

    /// What lies under the closure that `pick` chooses, for a sample that [dives](Scatter::dives).
    #[inline(always)]
    pub fn subsurface(&self, pick: F) -> Subsurface<F> {
        let (mut found, mut start) = (self.first.subsurface(self.site), self.first.albedo());
        for closure in self.rest {
            let part = Part::new(closure, self.site);
            found = select((pick * self.albedo).ge(start), part.subsurface(self.site), found);
            start += part.albedo();
        }
        found
    }

    /// Lays the albedos end to end, and samples the closure on which `target` falls.
    #[inline(always)]
    fn sample_sum(&self, target: F, u: Vec2<F>) -> Scatter<F> {
        let mut start = self.first.albedo();
        let mut scatter = self.sample_part(self.first, start, target, u);
        scatter.valid &= target.lt(start);
        for closure in self.rest {
            let part = Part::new(closure, self.site);
            let albedo = part.albedo();
            let chosen = target.ge(start) & target.lt(start + albedo);
            if chosen.any() {
                scatter = self.sample_part(&part, albedo, target - start, u).or(chosen, scatter);
            }
            start += albedo;
        }
        if scatter.needs_weighing() {
            scatter = scatter.weighed_by(self.evaluate(scatter.direction));
        }
        scatter
    }

    /// `offset` is how far into the part's `albedo` the target fell.
    #[inline(always)]
    fn sample_part(&self, part: &Part<F>, albedo: F, offset: F, u: Vec2<F>) -> Scatter<F> {
        let scatter = part.sample(self.site, rescale(offset, albedo), u);
        Scatter { weight: scatter.weight * fraction(self.albedo, albedo), ..scatter }
    }
}
