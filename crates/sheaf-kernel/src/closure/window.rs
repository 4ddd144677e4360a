//! Refracting surfaces, as light that is aimed through them needs to know them.
//!
//! Invariant: what a window passes and reflects is what sampling its closure gives, on average.

use sheaf_math::{Real, Rgb, Vec3, select};

use super::dielectric::Dielectric;
use super::layers::ABSENT;
use super::site::Site;
use super::{Closure, Model, open_pbr};

/// What a surface does to directions. Only the viewer's side matters to it, and not the direction.
#[derive(Clone, Copy)]
pub struct Boundary<F: Real> {
    /// The shading normal, on the viewer's side.
    pub normal: Vec3<F>,
    /// The far side's index over the viewer's.
    pub eta: F,
    /// The width of its facets, which is zero where its lobes are delta lobes.
    pub alpha: F,
}

/// What a smooth one does to the light that reaches one viewer.
#[derive(Clone, Copy)]
pub struct Window<F: Real> {
    /// The share of radiance that comes through.
    pub passed: Rgb<F>,
    /// The share that its clear part reflects.
    pub reflected: Rgb<F>,
    /// It has no other part.
    pub is_pure: F::Mask,
    /// The normal that it uses, which at a grazing view is not the [`Boundary`]'s.
    pub normal: Vec3<F>,
}

impl Closure {
    /// Whether it has glass, solid or thin.
    pub fn is_glazed(&self) -> bool {
        match &self.model {
            Model::OpenPbr(layers) if layers.pane.share != ABSENT => true,
            model => self.refracts() || matches!(model, Model::ThinDielectric { .. }),
        }
    }

    /// Whether light from behind can reach the viewer, other than from under the surface.
    pub fn transmits(&self) -> bool {
        match &self.model {
            Model::OpenPbr(layers) if layers.diffuse.transmitted[0] != ABSENT => true,
            model => {
                self.is_glazed()
                    || matches!(model, Model::DiffuseTransmission { .. } | Model::Hair(_))
            }
        }
    }

    /// Whether it is a fibre.
    pub fn is_hair(&self) -> bool {
        matches!(self.model, Model::Hair(_))
    }

    /// Whether it is the boundary of a clear solid.
    pub fn refracts(&self) -> bool {
        match &self.model {
            Model::Dielectric { .. } => true,
            Model::OpenPbr(layers) => layers.glass.share != ABSENT,
            _ => false,
        }
    }
}

impl<F: Real> Boundary<F> {
    /// That of a surface with one closure, which refracts.
    #[inline(always)]
    pub fn of(closures: &[Closure], site: &Site<F>) -> Option<Self> {
        let ([closure], straight) = (closures, Vec3::new(F::zero(), F::zero(), F::one())) else {
            return None;
        };
        let (ior, alpha) = match &closure.model {
            &Model::Dielectric { ior, alpha } => (ior, site.pair(alpha)),
            Model::OpenPbr(layers) if closure.refracts() => (
                layers.glass.ior,
                open_pbr::facets(&layers.facets, site, straight, sheaf_math::Mask::splat(true))
                    .alpha,
            ),
            _ => return None,
        };
        let eta = site.eta(ior, alpha);
        let facets = Dielectric::new(eta, alpha, straight).facets;
        Some(Self {
            normal: site.normal(closure.normal),
            eta,
            alpha: select(facets.smooth, F::zero(), facets.mean_square().sqrt()),
        })
    }

    /// The lanes in which its lobes are delta lobes.
    #[inline(always)]
    pub fn is_smooth(&self) -> F::Mask {
        self.alpha.equals(0.0)
    }
}
