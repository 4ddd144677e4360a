//! What a material returns: a list of closures whose parameters lie in shader registers.
//!
//! Invariant: the list is the same for every lane, so that choosing code never diverges.

use super::layers::Layers;

/// The place of a number among a shader's registers.
pub type Register = u16;

/// The most closures that one material may return.
pub const MAX_CLOSURES: usize = 16;

/// One way of scattering light. A surface scatters as the weighted sum of its closures.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Closure {
    /// Its share, from 0 to 1.
    pub weight: Register,
    /// Its unit shading normal, on the surface's front.
    pub normal: [Register; 3],
    /// Its model.
    pub model: Model,
}

/// A scattering model. Each limits its parameters to the range in which they make sense.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant names its fields")]
pub enum Model {
    /// Lambertian `reflectance`.
    Diffuse { reflectance: [Register; 3] },
    /// Lambertian `transmittance`.
    DiffuseTransmission { transmittance: [Register; 3] },
    /// GGX of width `alpha` along u and v, on a metal of index `eta + i k`.
    Conductor { eta: [Register; 3], k: [Register; 3], alpha: [Register; 2] },
    /// GGX of width `alpha`, reflecting and refracting. `ior` is the back's over the front's.
    Dielectric { ior: Register, alpha: [Register; 2] },
    /// Both faces of a smooth pane of index `ior`.
    ThinDielectric { ior: Register },
    /// Lambertian `reflectance` under a `coat`.
    CoatedDiffuse { reflectance: [Register; 3], coat: Coat },
    /// A conductor, whose index is relative to air, under a `coat`.
    CoatedConductor { eta: [Register; 3], k: [Register; 3], alpha: [Register; 2], coat: Coat },
    /// The production surface.
    OpenPbr(Layers),
    /// A fibre along u, which scatters to all sides.
    Hair(Fibre),
}

/// A hair. Its three lobes are those of light that is reflected, that crosses it once, and that does so twice.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fibre {
    /// The absorption along one radius.
    pub absorption: [Register; 3],
    /// Its index of refraction.
    pub ior: Register,
    /// The angle of its scales, in radians. They turn a reflection towards its tip.
    pub tilt: Register,
    /// The variance of each lobe along it.
    pub variances: [Register; 3],
    /// The logistic scale of each around it.
    pub scales: [Register; 3],
    /// What multiplies each. Longer paths take the last.
    pub tints: [[Register; 3]; 3],
}

/// A clear layer.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Coat {
    /// Its index of refraction.
    pub ior: Register,
    /// Its GGX width along u and v.
    pub alpha: [Register; 2],
    /// Light that crosses it once, at right angles, keeps `exp(-optical_depth)`.
    pub optical_depth: Register,
}
