//! The production surface: OpenPBR 1.1 as a sum of lobes.
//!
//! Invariant: each layer hands on exactly the light that it does not reflect towards this viewer
//! (the specification's albedo scaling), so a white surface loses nothing, and none gains.

mod coat;
mod film;
mod fuzz;
mod glass;
mod reflectance;
mod rough_diffuse;
mod scatter;

use sheaf_math::{Frame, Mask, Real, Rgb, Vec2, Vec3, select};

use super::fresnel;
use super::ggx::Ggx;
use super::layers::{ABSENT, Facets, Layers};
use super::quadrature::Rule;
use super::site::Site;
use super::subsurface::Subsurface;
use coat::Coat;
use fuzz::Fuzz;
use glass::{Glass, Pane};
use reflectance::Reflectance;

/// A floor on estimated reflectances, since tilted facets may scatter where level ones do not.
const LEAST_ALBEDO: f32 = 0.01;

// The lobes, in the order in which a sample passes them.
const DIFFUSE: usize = 0;
const TRANSLUCENT: usize = 1;
/// The reflection off all the base's facets, but for those of solid glass.
const GLOSS: usize = 2;
/// Solid glass, or the light through a pane.
const CLEAR: usize = 3;
const COAT: usize = 4;
const FUZZ: usize = 5;
const SUBSURFACE: usize = 6;
const LOBES: usize = 7;

/// How much each lobe gives one viewer. What is cheap to read again stays in the registers.
#[derive(Clone, Copy)]
pub(super) struct OpenPbr<'a, F: Real> {
    layers: &'a Layers,
    facets: Ggx<F>,
    /// The factors on the lobes. These two are on the reflectances of the facets in [`GLOSS`].
    dielectric: Rgb<F>,
    metal: Rgb<F>,
    /// What every facet reflects besides, whatever its cosine.
    even: Rgb<F>,
    diffuse: Rgb<F>,
    clear: Rgb<F>,
    coat: F,
    fuzz: F,
    /// Each lobe's estimated albedo, by which it is picked.
    albedos: [F; LOBES],
    pub albedo: F,
    pub wants_light: F::Mask,
}

/// The facets that `description` describes, within the widths that the tables cover. In the lanes of `clear` they are those of glass.
#[inline(always)]
pub(super) fn facets<F: Real>(
    description: &Facets,
    site: &Site<F>,
    wo: Vec3<F>,
    clear: F::Mask,
) -> Ggx<F> {
    let Vec2 { x, y } = site.alpha(description.alpha, clear);
    let along = x.clamp(0.0, core::f32::consts::SQRT_2);
    let alpha = Vec2::new(along, y.clamp(0.0, along));
    let excess = (alpha.dot(alpha) * 0.5).max(1.0);
    let within = if excess.gt(1.0).any() { alpha / excess.sqrt() } else { alpha };
    Ggx::new(within, wo)
}

impl<'a, F: Real> OpenPbr<'a, F> {
    /// `frame` is the base's, and `wo` the viewer in it.
    #[inline(always)]
    pub fn new(layers: &'a Layers, site: &Site<F>, frame: &Frame<F>, wo: Vec3<F>) -> Self {
        let (black, zero) = (Rgb::all(0.0), F::zero());
        let mut surface = Self {
            layers,
            facets: facets(
                &layers.facets,
                site,
                wo,
                (site.unit(layers.glass.share) + site.unit(layers.pane.share)).gt(0.0),
            ),
            dielectric: black,
            metal: black,
            even: black,
            diffuse: black,
            clear: black,
            coat: zero,
            fuzz: zero,
            albedos: [zero; LOBES],
            albedo: zero,
            wants_light: F::Mask::splat(false),
        };
        let mut base = surface.share_base(site);
        let mut rough = [F::Mask::splat(true); LOBES];
        rough[SUBSURFACE] = F::Mask::splat(false);
        (rough[GLOSS], rough[CLEAR]) = (!surface.facets.smooth, surface.is_frosted(site));
        if surface.is_covered() {
            rough[COAT] = surface.cover(site, frame, &mut base);
        }
        for (lobe, albedo) in base.into_iter().enumerate() {
            surface.albedos[lobe] = albedo.mean();
        }
        if layers.subsurface.share != ABSENT {
            // A thin part lets light through whatever its colour is.
            let colour = site.tint(layers.subsurface.colour).max(Rgb::all(LEAST_ALBEDO));
            surface.albedos[SUBSURFACE] = (surface.sunk(site) * colour).mean();
        }
        if layers.metal.share != ABSENT {
            let least = surface.metal.mean() * site.unit(layers.metal.weight) * LEAST_ALBEDO;
            surface.albedos[GLOSS] = surface.albedos[GLOSS].max(least);
        }
        for (albedo, rough) in surface.albedos.into_iter().zip(rough) {
            surface.albedo += albedo;
            surface.wants_light |= albedo.gt(0.0) & rough;
        }
        surface
    }

    /// Its albedo in each channel. Only the base's own lobes and a metal lend it their hue.
    #[inline(always)]
    pub fn colour(&self, site: &Site<F>) -> Rgb<F> {
        let Self { layers, albedos, .. } = self;
        let mut gloss = Rgb::all(albedos[GLOSS]);
        if layers.metal.share != ABSENT {
            let metal = Reflectance::new(layers, site).metal(self.facets.wo.z) * self.metal;
            gloss = metal + (albedos[GLOSS] - metal.mean()).max(0.0);
        }
        let under = self.diffuse * site.tint(layers.diffuse.colour)
            + self.sunk(site) * site.tint(layers.subsurface.colour);
        under + gloss + (albedos[CLEAR] + albedos[COAT] + albedos[FUZZ])
    }

    /// Whether it has a coat or fuzz.
    #[inline(always)]
    pub fn is_covered(&self) -> bool {
        self.layers.coat.share != ABSENT || self.layers.fuzz.share != ABSENT
    }

    /// The share of light that goes under the surface.
    #[inline(always)]
    fn sunk(&self, site: &Site<F>) -> Rgb<F> {
        self.diffuse * site.unit(self.layers.subsurface.share)
    }

    /// What lies there, under this `normal`.
    #[inline(always)]
    pub fn subsurface(&self, site: &Site<F>, normal: Vec3<F>) -> Subsurface<F> {
        Subsurface::read(&self.layers.subsurface, site, normal)
    }

    /// What its smooth glass passes and reflects, and whether it has nothing else.
    #[inline(always)]
    pub fn window(&self, site: &Site<F>) -> ([Rgb<F>; 2], F::Mask) {
        let [passed, reflected] = Glass::new(self.layers, site, &self.facets).outcomes();
        ([passed * self.clear, reflected * self.clear], self.albedos[CLEAR].ge(self.albedo))
    }

    /// What its glass passes where that is smooth, but for the change of radiance that bending brings.
    #[inline(always)]
    pub fn straight(&self, site: &Site<F>) -> Rgb<F> {
        let passed = match self.layers.glass.share {
            ABSENT => self.clear,
            _ => Glass::new(self.layers, site, &self.facets).passed() * self.clear,
        };
        select(self.is_frosted(site), Rgb::all(0.0), passed)
    }

    /// Where [`CLEAR`] is not a delta lobe.
    #[inline(always)]
    fn is_frosted(&self, site: &Site<F>) -> F::Mask {
        if self.layers.glass.share != ABSENT {
            !Glass::new(self.layers, site, &self.facets).is_smooth()
        } else if self.layers.pane.share != ABSENT {
            !Pane::new(self.layers, site, &self.facets).is_smooth()
        } else {
            F::Mask::splat(false)
        }
    }

    /// The share of the base that is solid glass.
    #[inline(always)]
    fn glass_share(&self, site: &Site<F>) -> F {
        site.unit(self.layers.metal.share).complement() * site.unit(self.layers.glass.share)
    }

    /// Shares light among the lobes of the bare base, and returns their albedos.
    #[inline(always)]
    fn share_base(&mut self, site: &Site<F>) -> [Rgb<F>; 4] {
        let (layers, mut albedos) = (self.layers, [Rgb::all(0.0); 4]);
        let metalness = site.unit(layers.metal.share);
        if layers.glass.share != ABSENT {
            let share = self.glass_share(site);
            let face = fresnel::dielectric(self.facets.wo.z, site.ior(layers.glass.ior)).reflected;
            let colour = site.tint(layers.glass.colour).max(Rgb::all(LEAST_ALBEDO));
            (self.clear, albedos[CLEAR]) =
                (Rgb::all(share), colour.lerp(Rgb::all(1.0), face) * share);
            if (metalness.le(0.0) & site.unit(layers.glass.share).ge(1.0)).all() {
                return albedos;
            }
        }
        let rule = site.tables().rule(&self.facets, layers.facets.is_anisotropic());
        let reflectance = Reflectance::new(layers, site);
        if metalness.gt(0.0).any() {
            let mut mean = Rgb::all(0.0);
            for at in 0..rule.count {
                mean = reflectance.metal(rule.cosines[at]).mul_add(rule.weights[at], mean);
            }
            self.metal = rule.gains(mean) * metalness;
            albedos[GLOSS] = self.metal * mean * rule.escaping;
        }
        if layers.ior != ABSENT && metalness.lt(1.0).any() {
            self.share_dielectric(&reflectance, &rule, metalness.complement(), &mut albedos);
        }
        albedos
    }

    /// Shares out what meets the dielectric, other than solid glass.
    #[inline(always)]
    fn share_dielectric(
        &mut self,
        reflectance: &Reflectance<F>,
        rule: &Rule<F>,
        share: F,
        albedos: &mut [Rgb<F>; 4],
    ) {
        let (layers, site, white) = (self.layers, reflectance.site, Rgb::all(1.0));
        let share = share * site.unit(layers.glass.share).complement();
        let (thin, kept) = (site.unit(layers.pane.share), reflectance.unabsorbed(self.facets.wo.z));
        let (mut face, mut pane) = (Rgb::all(0.0), Rgb::all(0.0));
        for at in 0..rule.count {
            let reflected = reflectance.face(rule.cosines[at]);
            face = reflected.mul_add(rule.weights[at], face);
            if let Some(kept) = kept {
                pane = reflectance::pane(reflected, kept)[0].mul_add(rule.weights[at], pane);
            }
        }
        let mean = face.lerp(pane, thin);
        let gain = rule.gains(mean);
        let (tinted, escaping) = (site.tint(layers.tint) * gain * share, gain * rule.escaping);
        let unresolved = reflectance.unresolved(rule);
        (self.dielectric, self.even) =
            (tinted * unresolved.complement(), tinted * mean * unresolved);
        albedos[GLOSS] += tinted * mean * rule.escaping;

        let entering = (white - face * escaping).max(Rgb::all(0.0));
        self.diffuse = entering * (share * thin.complement());
        let scattered = self.diffuse * site.tint(layers.diffuse.colour);
        let transmitted = site.tint(layers.diffuse.transmitted);
        albedos[DIFFUSE] = scattered * (white - transmitted);
        albedos[TRANSLUCENT] = scattered * transmitted;
        if let Some(kept) = kept {
            let entering = (white - pane * escaping).max(Rgb::all(0.0));
            self.clear = entering * reflectance::pane(face, kept)[1] * (share * thin);
            albedos[CLEAR] = self.clear;
        }
    }

    /// Lays coat and fuzz over a base with these albedos. Returns where the coat is rough.
    #[inline(always)]
    fn cover(&mut self, site: &Site<F>, frame: &Frame<F>, base: &mut [Rgb<F>; 4]) -> F::Mask {
        // From within, glass is bare: light pays for the covers on its way in.
        let within = !site.is_front() & F::Mask::splat(self.layers.glass.share != ABSENT);
        let mut covered = select(within, self.glass_share(site).complement(), F::one());
        let (mut passed, mut rough) = (Rgb::all(1.0), F::Mask::splat(false));
        if self.layers.fuzz.share != ABSENT {
            let fuzz = Fuzz::new(self.layers, site, frame);
            let caught = fuzz.albedo() * site.unit(self.layers.fuzz.share);
            self.fuzz = covered * caught;
            self.albedos[FUZZ] = site.tint(self.layers.fuzz.colour).mean() * self.fuzz;
            (passed, covered) = (Rgb::all(caught.complement()), covered * caught.complement());
        }
        if self.layers.coat.share != ABSENT {
            let coat = Coat::new(&self.layers.coat, site, frame);
            let mut below = base[0] + base[1] + base[2] + base[3];
            if self.layers.subsurface.share != ABSENT {
                below += self.sunk(site) * site.tint(self.layers.subsurface.colour);
            }
            let effect = coat.over(&self.layers.coat, site, below);
            (self.coat, self.albedos[COAT]) = (effect.factor * covered, effect.albedo * covered);
            (passed, rough) = (passed * effect.passed, !coat.facets.smooth);
        }
        let cleared = select(within, Rgb::all(1.0), passed);
        (self.dielectric, self.metal) = (self.dielectric * passed, self.metal * passed);
        (self.even, self.diffuse) = (self.even * passed, self.diffuse * passed);
        self.clear = self.clear * cleared;
        *base = [base[0] * passed, base[1] * passed, base[2] * passed, base[CLEAR] * cleared];
        rough
    }
}
