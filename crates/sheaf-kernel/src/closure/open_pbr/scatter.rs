//! Evaluating and sampling the production surface, once its light has been shared out.
//!
//! Invariant: a lobe adds exactly zero in a lane where it has no albedo, so skipping it for a whole
//! vector changes no bit.

use bytemuck::Zeroable;
use sheaf_math::{Frame, Mask, Real, Rgb, Vec2, Vec3, select, warp};

use super::coat::Coat;
use super::fuzz::Fuzz;
use super::glass::{Glass, Pane};
use super::reflectance::{self, Reflectance};
use super::{
    CLEAR, COAT, DIFFUSE, FUZZ, GLOSS, LOBES, OpenPbr, SUBSURFACE, TRANSLUCENT, rough_diffuse,
};
use crate::closure::diffuse::lambert;
use crate::closure::fresnel::reflect;
use crate::closure::layers::ABSENT;
use crate::closure::scattering::{Lobes, Response, Scatter, fraction, rescale};
use crate::closure::site::Site;

impl<F: Real> OpenPbr<'_, F> {
    /// The response of the base to light from `wi`, which is in its frame.
    #[inline(always)]
    pub fn base(&self, site: &Site<F>, wi: Vec3<F>) -> Response<F> {
        F::outlined(
            #[inline(always)]
            || {
                let mut response = Response::<F>::zeroed();
                if self.layers.diffuse.colour[0] != ABSENT {
                    response.diffuse = self.diffuse(site, wi);
                }
                let glossy = self.has(GLOSS) & !self.facets.smooth & wi.z.gt(0.0);
                if glossy.any() {
                    let normal = self.facets.halfway(wi);
                    let colour = self.gloss(site, self.facets.wo.dot(normal));
                    let lobe = self.facets.reflection(wi, normal, colour);
                    response.specular = lobe.scaled(F::one(), self.albedos[GLOSS]).only(glossy);
                }
                if self.has(CLEAR).any() {
                    response.specular = response.specular.plus(self.clear(site, wi));
                }
                response.scaled(F::one(), fraction(F::one(), self.albedo))
            },
        )
    }

    /// What coat and fuzz reflect of light from `wi`, which is in the world.
    #[inline(always)]
    pub fn covers(&self, site: &Site<F>, frame: &Frame<F>, wi: Vec3<F>) -> Response<F> {
        F::outlined(
            #[inline(always)]
            || {
                let mut sum = Lobes::zeroed();
                if self.has(COAT).any() {
                    let lobe = Coat::new(&self.layers.coat, site, frame).evaluate(wi);
                    sum = lobe.scaled(self.coat, self.albedos[COAT]).only(self.has(COAT));
                }
                if self.has(FUZZ).any() {
                    let pdf = Fuzz::new(self.layers, site, frame).pdf(wi);
                    let lobe = Lobes::new(site.tint(self.layers.fuzz.colour) * pdf, pdf);
                    sum = sum.plus(lobe.scaled(self.fuzz, self.albedos[FUZZ]).only(self.has(FUZZ)));
                }
                Response::glossy(sum.scaled(F::one(), fraction(F::one(), self.albedo)))
            },
        )
    }

    /// A direction in the base's frame, and its cosine with the normal of the lobe that gave it.
    /// Only a delta lobe's sample has its weight yet.
    #[inline(always)]
    pub fn sample(&self, site: &Site<F>, frame: &Frame<F>, pick: F, u: Vec2<F>) -> (Scatter<F>, F) {
        F::outlined(
            #[inline(always)]
            || self.choose(site, frame, pick * self.albedo, u),
        )
    }

    /// Lays the albedos end to end, and samples the lobe on which `target` falls.
    #[inline(always)]
    fn choose(&self, site: &Site<F>, frame: &Frame<F>, target: F, u: Vec2<F>) -> (Scatter<F>, F) {
        let (mut chosen, mut starts, mut end) =
            ([F::Mask::splat(false); LOBES], self.albedos, F::zero());
        for lobe in 0..LOBES {
            (starts[lobe], end) = (end, end + self.albedos[lobe]);
            chosen[lobe] = target.ge(starts[lobe]) & target.lt(end);
        }
        let (diffuse, through) = (chosen[DIFFUSE] | chosen[TRANSLUCENT], chosen[TRANSLUCENT]);
        let mut scatter = Scatter { valid: diffuse, diffuse, ..unweighed(Vec3::zeroed()) };
        if diffuse.any() {
            let offset = select(through, target - starts[TRANSLUCENT], target);
            scatter.direction = self.sample_diffuse(site, through, offset, u);
        }
        let mut albedo = F::one();
        if chosen[GLOSS].any() {
            scatter = self.sample_gloss(site, u, chosen[GLOSS]).or(chosen[GLOSS], scatter);
            albedo = select(chosen[GLOSS], self.albedos[GLOSS], albedo);
        }
        if chosen[CLEAR].any() {
            let pick = rescale(target - starts[CLEAR], self.albedos[CLEAR]);
            scatter = self.sample_clear(site, pick, u).or(chosen[CLEAR], scatter);
            albedo = select(chosen[CLEAR], self.albedos[CLEAR], albedo);
        }
        if chosen[SUBSURFACE].any() {
            let (down, all) = (Vec3::new(F::zero(), F::zero(), -F::one()), F::Mask::splat(true));
            let sunk = Scatter {
                valid: all,
                dives: all,
                ..Scatter::reflection(down, self.sunk(site), F::zero(), all)
            };
            scatter = sunk.or(chosen[SUBSURFACE], scatter);
            albedo = select(chosen[SUBSURFACE], self.albedos[SUBSURFACE], albedo);
        }
        let mut cosine = scatter.direction.z;
        if chosen[COAT].any() {
            let coat = Coat::new(&self.layers.coat, site, frame);
            let local = coat.sample(u);
            let direction = frame.to_local(coat.frame.to_world(local.direction));
            let weight = local.weight * self.coat;
            scatter = Scatter { direction, weight, ..local }.or(chosen[COAT], scatter);
            cosine = select(chosen[COAT], local.direction.z, cosine);
            albedo = select(chosen[COAT], self.albedos[COAT], albedo);
        }
        if chosen[FUZZ].any() {
            let fuzz = Fuzz::new(self.layers, site, frame);
            let local = unweighed(fuzz.sample(u));
            let direction = frame.to_local(fuzz.frame.to_world(local.direction));
            scatter = Scatter { direction, ..local }.or(chosen[FUZZ], scatter);
            cosine = select(chosen[FUZZ], local.direction.z, cosine);
        }
        (Scatter { weight: scatter.weight * fraction(self.albedo, albedo), ..scatter }, cosine)
    }

    /// The part of its albedo that is diffuse.
    #[inline(always)]
    pub fn matt(&self) -> F {
        self.albedos[DIFFUSE] + self.albedos[TRANSLUCENT]
    }

    #[inline(always)]
    fn has(&self, lobe: usize) -> F::Mask {
        self.albedos[lobe].gt(0.0)
    }

    /// Diffuse reflection or transmission, with a density that is scaled by its albedo.
    #[inline(always)]
    fn diffuse(&self, site: &Site<F>, wi: Vec3<F>) -> Lobes<F> {
        let (layer, above) = (&self.layers.diffuse, wi.z.gt(0.0));
        let (colour, wi) = (site.tint(layer.colour), Vec3 { z: wi.z.abs(), ..wi });
        let mut lobe = if layer.roughness == ABSENT {
            lambert(colour, wi.z)
        } else {
            let (roughness, wo) = (site.unit(layer.roughness), self.facets.wo);
            let value = lambert(rough_diffuse::brdf(colour, roughness, wo, wi), wi.z).value;
            Lobes::new(value, rough_diffuse::pdf(roughness, wo, wi.z))
        };
        lobe.value = lobe.value * self.diffuse;
        if layer.transmitted[0] != ABSENT {
            let transmitted = site.tint(layer.transmitted);
            lobe.value = lobe.value * select(above, Rgb::all(1.0) - transmitted, transmitted);
        }
        let albedo = select(above, self.albedos[DIFFUSE], self.albedos[TRANSLUCENT]);
        lobe.scaled(F::one(), albedo).only(albedo.gt(0.0))
    }

    /// `offset` is how far into the lobe's albedo the target fell.
    #[inline(always)]
    fn sample_diffuse(&self, site: &Site<F>, through: F::Mask, offset: F, u: Vec2<F>) -> Vec3<F> {
        let roughness = self.layers.diffuse.roughness;
        let above = if roughness == ABSENT {
            warp::cosine_hemisphere(u)
        } else {
            let albedo = select(through, self.albedos[TRANSLUCENT], self.albedos[DIFFUSE]);
            rough_diffuse::sample(site.unit(roughness), self.facets.wo, rescale(offset, albedo), u)
        };
        Vec3 { z: select(through, -above.z, above.z), ..above }
    }

    /// What a facet with this cosine adds to [`GLOSS`].
    #[inline(always)]
    fn gloss(&self, site: &Site<F>, cosine: F) -> Rgb<F> {
        let (reflectance, mut sum) = (Reflectance::new(self.layers, site), self.even);
        if self.dielectric.sum().gt(0.0).any() {
            let mut face = reflectance.face(cosine);
            if let Some(kept) = reflectance.unabsorbed(self.facets.wo.z) {
                let thin = site.unit(self.layers.pane.share);
                face = face.lerp(reflectance::pane(face, kept)[0], thin);
            }
            sum += self.dielectric * face;
        }
        if self.metal.sum().gt(0.0).any() {
            sum += self.metal * reflectance.metal(cosine);
        }
        sum
    }

    #[inline(always)]
    fn sample_gloss(&self, site: &Site<F>, u: Vec2<F>, chosen: F::Mask) -> Scatter<F> {
        let (wo, smooth) = (self.facets.wo, self.facets.smooth);
        let weight = if (chosen & smooth).any() { self.gloss(site, wo.z) } else { Rgb::all(0.0) };
        Scatter::reflection(reflect(wo, self.facets.facet(u)), weight, F::zero(), smooth)
    }

    /// [`CLEAR`], with a density that is scaled by its albedo.
    #[inline(always)]
    fn clear(&self, site: &Site<F>, wi: Vec3<F>) -> Lobes<F> {
        let lobe = if self.layers.glass.share != ABSENT {
            Glass::new(self.layers, site, &self.facets).evaluate(wi)
        } else {
            Pane::new(self.layers, site, &self.facets).evaluate(wi)
        };
        let pdf = lobe.pdf.per_steradian * self.albedos[CLEAR];
        Lobes::new(lobe.value * self.clear, pdf).only(self.has(CLEAR))
    }

    #[inline(always)]
    fn sample_clear(&self, site: &Site<F>, pick: F, u: Vec2<F>) -> Scatter<F> {
        let scatter = if self.layers.glass.share != ABSENT {
            Glass::new(self.layers, site, &self.facets).sample(pick, u)
        } else {
            Pane::new(self.layers, site, &self.facets).sample(u)
        };
        Scatter { weight: scatter.weight * self.clear, ..scatter }
    }
}

/// A sample of a rough lobe.
#[inline(always)]
fn unweighed<F: Real>(direction: Vec3<F>) -> Scatter<F> {
    Scatter::reflection(direction, Rgb::all(0.0), F::zero(), F::Mask::splat(false))
}
