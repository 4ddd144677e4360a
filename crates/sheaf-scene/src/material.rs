//! Materials.

use std::collections::HashSet;
use std::sync::Arc;

use crate::{Displacement, LightControls, MediumId, OpenPbr, Rgb, Settings, Value};

/// Everything about how a surface looks.
#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    /// What messages call it.
    pub name: Arc<str>,
    /// How it scatters.
    pub surface: Surface,
    /// What it emits.
    pub emission: Option<Emission>,
    /// The fraction of rays that meet the surface at all. It scales emission too.
    pub opacity: Value,
    /// If it is given, what the surface encloses nests in other such materials: its index is
    /// relative to a vacuum, and where two overlap, the higher priority fills the space.
    pub priority: Option<i32>,
    /// How it moves the surface.
    pub displacement: Option<Displacement>,
    /// The medium behind it.
    pub medium: Option<MediumId>,
    /// One that lies before it, and ends at it.
    pub outer_medium: Option<MediumId>,
    /// Photons carry the light that it reflects and refracts.
    pub caustics: bool,
}

impl Material {
    /// An opaque material that emits nothing. Only the production surface nests.
    pub fn new(name: impl Into<Arc<str>>, surface: Surface) -> Self {
        let priority = matches!(surface, Surface::OpenPbr(_)).then_some(0);
        Self {
            name: name.into(),
            surface,
            emission: None,
            opacity: 1.0.into(),
            priority,
            displacement: None,
            medium: None,
            outer_medium: None,
            caustics: false,
        }
    }

    /// A surface that is only the edge of a medium.
    pub fn boundary(name: impl Into<Arc<str>>, medium: Option<MediumId>) -> Self {
        Self { opacity: 0.0.into(), medium, ..Self::new(name, Surface::diffuse(0.0)) }
    }

    /// Whether photons carry its light, under these `settings`.
    pub fn throws_photons(&self, settings: &Settings) -> bool {
        self.caustics && !settings.reference
    }

    /// Whether it has glass that wide rays cross without bending, under these `settings`.
    pub fn is_crossed_straight(&self, settings: &Settings) -> bool {
        settings.simplifies()
            && !self.caustics
            && self.has_part(|surface| match surface {
                Surface::Dielectric { .. } | Surface::ThinDielectric { .. } => true,
                Surface::OpenPbr(own) => own.transmission_weight != 0.0.into(),
                _ => false,
            })
    }

    /// Whether rays go on within what it encloses.
    pub fn has_inside(&self) -> bool {
        self.bounds_medium()
            || self.has_part(|surface| match surface {
                Surface::Dielectric { .. } => true,
                Surface::OpenPbr(own) => {
                    !own.thin_walled
                        && [own.transmission_weight, own.subsurface_weight] != [0.0.into(); 2]
                }
                _ => false,
            })
    }

    /// Whether its surface, or one that is mixed into that, `is_wanted`.
    fn has_part(&self, is_wanted: impl Fn(&Surface) -> bool) -> bool {
        let (mut pending, mut seen) = (vec![&self.surface], HashSet::new());
        while let Some(surface) = pending.pop() {
            match surface {
                _ if is_wanted(surface) => return true,
                Surface::Mix { surfaces, .. } => pending.extend(
                    surfaces.iter().filter(|part| seen.insert(Arc::as_ptr(part))).map(Arc::as_ref),
                ),
                Surface::Relief(_, inner) => pending.push(inner),
                _ => {}
            }
        }
        false
    }

    /// Whether a medium begins or ends at it, counting glass that scatters.
    pub fn bounds_medium(&self) -> bool {
        let is_murky = |surface: &OpenPbr| {
            let values = [
                surface.transmission_weight,
                surface.transmission_depth,
                surface.transmission_scatter,
            ];
            !surface.thin_walled && !values.contains(&0.0.into())
        };
        self.medium.or(self.outer_medium).is_some()
            || matches!(&self.surface, Surface::OpenPbr(surface) if is_murky(surface))
    }
}

/// Light that leaves a surface: equally in all directions, unless its controls shape it.
#[derive(Clone, Debug, PartialEq)]
pub struct Emission {
    /// Radiance.
    pub radiance: Rgb,
    /// Multiplies `radiance`.
    pub pattern: Value,
    /// Otherwise only the front emits.
    pub two_sided: bool,
    /// What else a lighter has asked of it.
    pub controls: LightControls,
}

impl Emission {
    /// `radiance` times `pattern`, with no controls.
    pub fn new(radiance: Rgb, pattern: impl Into<Value>, two_sided: bool) -> Self {
        Self { radiance, pattern: pattern.into(), two_sided, controls: LightControls::default() }
    }
}

/// How a surface scatters. Both sides behave alike, except that a dielectric is entered from the
/// front.
#[derive(Clone, Debug, PartialEq)]
pub enum Surface {
    /// The production surface.
    OpenPbr(Box<OpenPbr>),
    /// The surface of a light: scattered rays collect its emission and go on. To the camera it is
    /// black and opaque.
    Intangible,
    /// Lambertian, with an optional coat.
    Diffuse {
        /// The fraction reflected.
        reflectance: Value,
        /// The layer on top.
        coat: Option<Coat>,
    },
    /// Lambertian on both sides.
    Translucent {
        /// The fraction reflected.
        reflectance: Value,
        /// The fraction transmitted.
        transmittance: Value,
    },
    /// Metal, with an optional coat.
    Conductor {
        /// Its colour, as it would be in air.
        metal: Metal,
        /// Its microfacets.
        roughness: Roughness,
        /// The layer on top.
        coat: Option<Coat>,
    },
    /// The boundary of glass or water.
    Dielectric {
        /// The index of refraction behind, over the one in front.
        ior: Value,
        /// Its microfacets.
        roughness: Roughness,
    },
    /// A smooth pane with both of its faces.
    ThinDielectric {
        /// Its index of refraction.
        ior: Value,
    },
    /// A fibre along u.
    Hair(Box<Hair>),
    /// A blend of two surfaces.
    Mix {
        /// The share of the second.
        amount: Value,
        /// The two, shared so that blends of blends stay small.
        surfaces: [Arc<Surface>; 2],
    },
    /// A surface with a perturbed normal.
    Relief(Relief, Arc<Surface>),
}

impl Surface {
    /// A bare Lambertian surface.
    pub fn diffuse(reflectance: impl Into<Value>) -> Self {
        Self::Diffuse { reflectance: reflectance.into(), coat: None }
    }
}

impl From<OpenPbr> for Surface {
    fn from(parameters: OpenPbr) -> Self {
        Self::OpenPbr(Box::new(parameters))
    }
}

/// The hair model of Chiang et al. 2016. Its lobes are those of light that is reflected, that crosses a fibre once,
/// and that does so twice.
#[derive(Clone, Debug, PartialEq)]
pub struct Hair {
    /// The absorption along one radius.
    pub absorption: Value,
    /// A dense groom has the colour `exp(-depth * sqrt(absorption))`. Only changes of colour read this.
    pub depth: Value,
    /// The index of refraction.
    pub ior: Value,
    /// The angle of the cuticle's scales, in radians.
    pub tilt: Value,
    /// The variance of each lobe along the fibre.
    pub variances: [Value; 3],
    /// The logistic scale of each around it.
    pub scales: [Value; 3],
    /// What multiplies each.
    pub tints: [Value; 3],
}

impl Hair {
    /// All that shading reads.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        [[self.absorption, self.ior, self.tilt], self.variances, self.scales, self.tints]
            .into_iter()
            .flatten()
    }
}

/// A way to perturb the shading normal.
#[derive(Clone, Debug, PartialEq)]
pub enum Relief {
    /// A height along the normal, in world units.
    Bump(Value),
    /// A tangent-space normal, stored as `(n + 1) / 2`, with +X along u and +Y along v.
    NormalMap(Value),
}

/// The colour of a metal.
#[derive(Clone, Debug, PartialEq)]
pub enum Metal {
    /// A complex index of refraction.
    Index {
        /// The real part.
        eta: Value,
        /// The imaginary part.
        k: Value,
    },
    /// Its reflectance at normal incidence.
    Reflectance(Value),
}

/// The width of a GGX distribution: alpha is the roughness raised to `exponent`.
#[derive(Clone, Debug, PartialEq)]
pub struct Roughness {
    /// Along u.
    pub u: Value,
    /// Along v.
    pub v: Value,
    /// 2 for artists' roughness, 1 for alpha itself, 0.5 for pbrt's remapping.
    pub exponent: f32,
}

impl Roughness {
    /// The same alpha in every direction.
    pub fn alpha(alpha: f32) -> Self {
        Self { u: alpha.into(), v: alpha.into(), exponent: 1.0 }
    }
}

/// A clear layer, such as varnish.
#[derive(Clone, Debug, PartialEq)]
pub struct Coat {
    /// Its index of refraction.
    pub ior: Value,
    /// Its microfacets.
    pub roughness: Roughness,
    /// Light that crosses it once, at right angles, keeps `exp(-optical_depth)`.
    pub optical_depth: Value,
}
