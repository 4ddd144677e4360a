//! What one facet of the base reflects.
//!
//! Invariant: every reflectance lies from 0 to 1, and that of a white metal is 1 at every angle.

use sheaf_math::transcendental::pow;
use sheaf_math::{Mask, Real, Rgb, select};

use super::film::Film;
use crate::closure::fresnel::{self, GRAZING};
use crate::closure::layers::{ABSENT, Layers};
use crate::closure::quadrature::Rule;
use crate::closure::scattering::fraction;
use crate::closure::site::Site;

/// The cosine of about 82 degrees, at which a metal's edges have their tint.
const EDGE: f32 = 1.0 / 7.0;
/// `(1 - EDGE)^5`.
const EDGE_RISE: f32 = 7776.0 / 16807.0;

/// The spread of a film's phase, in radians, at which a rule starts to fail, and has failed.
const RESOLVED_PHASES: [f32; 2] = [0.9, 1.7];

/// The materials of the base's facets.
pub(super) struct Reflectance<'a, F: Real> {
    layers: &'a Layers,
    pub site: &'a Site<'a, F>,
    pub ior: F,
}

impl<'a, F: Real> Reflectance<'a, F> {
    #[inline(always)]
    pub fn new(layers: &'a Layers, site: &'a Site<'a, F>) -> Self {
        Self { layers, site, ior: site.ior(layers.ior) }
    }

    /// How far `rule` fails to resolve the dielectric's reflectance, from 0 to 1: it cannot follow
    /// the edge of total reflection, or many fringes of a film. A wrong albedo would gain or lose
    /// light, so to that extent every facet is given the reflectance that the rule found.
    #[inline(always)]
    pub fn unresolved(&self, rule: &Rule<F>) -> F {
        let (film, mut unresolved) = (&self.layers.film, F::zero());
        if film.share != ABSENT {
            let [least, most] = RESOLVED_PHASES;
            let excess = (Film::phase_spread(film, self.site, rule) - least) / (most - least);
            unresolved = excess.clamp(0.0, 1.0) * (self.site.unit(film.share) * 8.0).min(1.0);
        }
        select(self.ior.lt(1.0), F::one(), unresolved)
    }

    /// One face of the dielectric, from outside.
    #[inline(always)]
    pub fn face(&self, cosine: F) -> Rgb<F> {
        self.filmed(fresnel::dielectric(cosine, self.ior).reflected, cosine)
    }

    /// A face that reflects `bare` without its film, for light with this cosine outside.
    #[inline(always)]
    pub fn filmed(&self, bare: F, cosine: F) -> Rgb<F> {
        let share = self.site.unit(self.layers.film.share);
        if !share.gt(0.0).any() {
            return Rgb::all(bare);
        }
        Rgb::all(bare).lerp(Film::on_dielectric(&self.layers.film, self.site, cosine), share)
    }

    /// Schlick's curve, tinted at the edge: the F82-tint model (Kutz et al. 2021).
    #[inline(always)]
    pub fn metal(&self, cosine: F) -> Rgb<F> {
        let (Self { layers, site, .. }, white) = (self, Rgb::all(1.0));
        let (colour, cosine) = (site.tint(layers.metal.colour), cosine.clamp(0.0, 1.0));
        let rise = cosine.complement().squared().squared() * cosine.complement();
        let dip =
            (white - colour).mul_add(EDGE_RISE.into(), colour) * (white - site.tint(layers.tint));
        let depth = cosine * cosine.complement() * rise * (1.0 / (EDGE * (1.0 - EDGE) * EDGE_RISE));
        let mut reflected = (white - colour).mul_add(rise, colour) - dip * depth;
        reflected = reflected.max(Rgb::all(0.0));
        let share = site.unit(layers.film.share);
        if share.gt(0.0).any() {
            reflected = reflected.lerp(Film::on_metal(&layers.film, site, cosine), share);
        }
        (reflected * site.number(layers.metal.weight).clamp(0.0, 1e6)).min(white)
    }

    /// What one crossing of the pane leaves of light with this cosine outside, if there is a pane.
    #[inline(always)]
    pub fn unabsorbed(&self, cosine: F) -> Option<Rgb<F>> {
        let pane = &self.layers.pane;
        if pane.share == ABSENT {
            return None;
        }
        let within = fresnel::dielectric(cosine, self.site.ior(pane.ior).max(1.0)).cosine;
        let (Rgb { r, g, b }, path) = (self.site.tint(pane.colour), within.max(GRAZING).recip());
        Some(Rgb::new(pow(r, path), pow(g, path), pow(b, path)).min(Rgb::all(1.0)))
    }
}

/// Sums the bounces between two faces, when a crossing leaves `kept`. Gives the share reflected,
/// and the share of the rest that comes through.
#[inline(always)]
pub(super) fn pane<F: Real>(face: Rgb<F>, kept: Rgb<F>) -> [Rgb<F>; 2] {
    let [r, g, b] = [ladder(face.r, kept.r), ladder(face.g, kept.g), ladder(face.b, kept.b)];
    [Rgb::new(r[0], g[0], b[0]), Rgb::new(r[1], g[1], b[1])]
}

#[inline(always)]
fn ladder<F: Real>(face: F, kept: F) -> [F; 2] {
    let (entering, echo) = (face.complement().max(0.0), face * kept);
    let through = fraction(entering.squared() * kept, echo.complement() * (echo + 1.0));
    // `through / (1 - reflected)`, without the factors that vanish at grazing angles.
    let unechoed = (echo * kept).complement();
    let share = select(unechoed.gt(1e-6), (entering * kept / unechoed).min(1.0), F::one());
    [echo.mul_add(through, face).min(1.0), share]
}
