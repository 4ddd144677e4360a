//! The production surface: the parameters of OpenPBR 1.1, under its names and with its defaults.
//!
//! Invariant: each parameter is declared once, here. Emission and opacity belong to the
//! [`Material`](crate::Material).

use crate::{Rgb, Value};

/// What a parameter's three channels mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// One number: their mean.
    Number,
    /// A colour, which changes with the colour space.
    Colour,
    /// A number for each channel.
    Vector,
}

/// A parameter of [`OpenPbr`].
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    /// Its name in the specification.
    pub name: &'static str,
    /// What its channels mean.
    pub meaning: Meaning,
    /// A sentence about it.
    pub description: &'static str,
}

/// How light travels under a surface.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SubsurfaceMethod {
    /// A random walk in the medium that has the surface's colour, with reflection inside.
    #[default]
    Walk,
    /// Normalized diffusion, which is cheaper and knows nothing of thickness.
    Diffusion,
    /// A walk behind a boundary that reflects nothing. The colour is the albedo of one collision, and
    /// the radius the mean free path.
    Snow,
}

macro_rules! parameters {
    ($(#[doc = $doc:literal] $name:ident: $meaning:ident = $default:expr,)*) => {
        /// Fuzz over a coat over a base, which is a blend of metal, glass and glossy diffuse.
        #[derive(Clone, Debug, PartialEq)]
        pub struct OpenPbr {
            $(#[doc = $doc] pub $name: Value,)*
            /// A sheet with no inside, which light crosses without bending.
            pub thin_walled: bool,
            /// How light travels under the surface, if not as the settings say.
            pub subsurface_method: Option<SubsurfaceMethod>,
            /// The base's normal in the world, if it is not the surface's.
            pub normal: Option<Value>,
            /// The direction in the world along which the base's highlights stretch, if not along u.
            pub tangent: Option<Value>,
            /// The coat's normal in the world, if it is not the surface's.
            pub coat_normal: Option<Value>,
            /// The direction in the world along which the coat's highlights stretch, if not along u.
            pub coat_tangent: Option<Value>,
        }

        impl Default for OpenPbr {
            fn default() -> Self {
                Self {
                    $($name: $default.into(),)*
                    thin_walled: false,
                    subsurface_method: None,
                    normal: None,
                    tangent: None,
                    coat_normal: None,
                    coat_tangent: None,
                }
            }
        }

        impl OpenPbr {
            /// All but the thin walls, the normals and the tangents.
            pub const PARAMETERS: &[Parameter] = &[$(Parameter {
                name: stringify!($name),
                meaning: Meaning::$meaning,
                description: $doc.trim_ascii(),
            }),*];

            /// Each of [`Self::PARAMETERS`], with its value.
            pub fn values(&self) -> impl Iterator<Item = (&'static Parameter, Value)> + use<> {
                Self::PARAMETERS.iter().zip([$(self.$name),*])
            }

            /// The same, to change.
            pub fn values_mut(&mut self) -> impl Iterator<Item = (&'static Parameter, &mut Value)> {
                Self::PARAMETERS.iter().zip([$(&mut self.$name),*])
            }
        }
    };
}

parameters! {
    /// Scales the reflectance of the diffuse base and of the metal.
    base_weight: Number = 1.0,
    /// The colour of the diffuse base, and of the metal at normal incidence.
    base_color: Colour = 0.8,
    /// 0 is Lambertian, and 1 is as flat as dust.
    base_diffuse_roughness: Number = 0.0,
    /// The share of the base that is metal.
    base_metalness: Number = 0.0,
    /// Scales the base's specular reflectance.
    specular_weight: Number = 1.0,
    /// Tints a dielectric's reflection, and a metal's edges.
    specular_color: Colour = 1.0,
    /// Its square is the GGX alpha.
    specular_roughness: Number = 0.3,
    /// The dielectric base's index of refraction.
    specular_ior: Number = 1.5,
    /// Stretches highlights along the tangent.
    specular_roughness_anisotropy: Number = 0.0,
    /// The share of the dielectric base that is clear.
    transmission_weight: Number = 0.0,
    /// What is left of white after `transmission_depth`; at a depth of 0, a tint at the surface.
    transmission_color: Colour = 1.0,
    /// A length in the world.
    transmission_depth: Number = 0.0,
    /// The scattering inside, over `transmission_depth`.
    transmission_scatter: Colour = 0.0,
    /// From -1, backwards, to 1, forwards.
    transmission_scatter_anisotropy: Number = 0.0,
    /// Scales dispersion.
    transmission_dispersion_scale: Number = 0.0,
    /// Lower disperses more.
    transmission_dispersion_abbe_number: Number = 20.0,
    /// The share of the opaque base that scatters under the surface.
    subsurface_weight: Number = 0.0,
    /// The colour of that share.
    subsurface_color: Colour = 0.8,
    /// The mean free path, a length in the world.
    subsurface_radius: Number = 1.0,
    /// Multiplies the radius in each channel.
    subsurface_radius_scale: Vector = Rgb::new(1.0, 0.5, 0.25),
    /// From -1, backwards, to 1, forwards.
    subsurface_scatter_anisotropy: Number = 0.0,
    /// The coverage of fine fibres.
    fuzz_weight: Number = 0.0,
    /// Their colour.
    fuzz_color: Colour = 1.0,
    /// 0 is a sheen at the rim, and 1 is dust.
    fuzz_roughness: Number = 0.5,
    /// The coverage of a clear layer.
    coat_weight: Number = 0.0,
    /// What is left of white on the way in and out of it, at normal incidence.
    coat_color: Colour = 1.0,
    /// Its square is the GGX alpha.
    coat_roughness: Number = 0.0,
    /// Stretches the coat's highlights along its tangent.
    coat_roughness_anisotropy: Number = 0.0,
    /// The coat's index of refraction.
    coat_ior: Number = 1.6,
    /// 1 darkens the base as a real coat does, and 0 undoes that.
    coat_darkening: Number = 1.0,
    /// The coverage of an iridescent film.
    thin_film_weight: Number = 0.0,
    /// In micrometres.
    thin_film_thickness: Number = 0.5,
    /// The film's index of refraction.
    thin_film_ior: Number = 1.4,
}

impl OpenPbr {
    /// The parameter of this name.
    pub fn value_mut(&mut self, name: &str) -> Option<&mut Value> {
        self.values_mut().find(|(parameter, _)| parameter.name == name).map(|(_, value)| value)
    }

    /// The normals and tangents that are given.
    pub fn directions(&self) -> impl Iterator<Item = Value> + use<> {
        [self.normal, self.tangent, self.coat_normal, self.coat_tangent].into_iter().flatten()
    }
}
