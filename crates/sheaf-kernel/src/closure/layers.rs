//! The parameters of the production surface, OpenPBR 1.1, in the form that its lobes read.
//!
//! Invariant: they are nothing but registers. One that is [`ABSENT`] reads as zero, and a layer
//! whose first register is absent costs nothing.

use bytemuck::{Pod, Zeroable};

use super::Register;

/// The register of a parameter that is not in use.
pub const ABSENT: Register = Register::MAX;

macro_rules! registers {
    ($($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$meta])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
        pub struct $name {
            $($(#[$doc])* pub $field: $type,)*
        }

        impl Default for $name {
            /// With every register absent.
            fn default() -> Self {
                bytemuck::cast([ABSENT; size_of::<Self>() / 2])
            }
        }
    )*};
}

registers! {
    /// Fuzz over a coat over a base, which blends metal, glass and glossy diffuse.
    Layers {
        /// The base's microfacets.
        facets: Facets,
        /// The index that gives the dielectric its reflectance from outside. Absent on pure metal.
        ior: Register,
        /// Tints that reflectance, and the metal's at 82 degrees.
        tint: [Register; 3],
        /// What lies under the opaque dielectric.
        diffuse: DiffuseLayer,
        /// What takes the rest of the light there, in a solid.
        subsurface: SubsurfaceLayer,
        /// The metal.
        metal: MetalLayer,
        /// The clear share of the dielectric, on a solid.
        glass: ClearLayer,
        /// The same on a thin wall. At most one of the two is present.
        pane: ClearLayer,
        /// The film on the base's facets.
        film: FilmLayer,
        /// The coat.
        coat: CoatLayer,
        /// The fuzz.
        fuzz: FuzzLayer,
    }

    /// GGX microfacets.
    Facets {
        /// The width along the tangent, and the lesser one across it: one register if isotropic.
        alpha: [Register; 2],
        /// A direction in the world. If it is absent, that of u.
        tangent: [Register; 3],
    }

    /// Diffuse scattering.
    DiffuseLayer {
        /// The share scattered.
        colour: [Register; 3],
        /// From Lambertian to dusty.
        roughness: Register,
        /// The share of what is scattered that goes through.
        transmitted: [Register; 3],
    }

    /// Scattering under the surface.
    SubsurfaceLayer {
        /// Its share of what the opaque dielectric lets in.
        share: Register,
        /// The share of that which comes out again.
        colour: [Register; 3],
        /// How far each channel travels.
        distance: [Register; 3],
        /// The mean cosine of a collision.
        anisotropy: Register,
        /// Its [`method`](super::method).
        method: Register,
    }

    /// Metal.
    MetalLayer {
        /// Its share of the base.
        share: Register,
        /// Its reflectance at normal incidence.
        colour: [Register; 3],
        /// Scales its reflectance at every angle.
        weight: Register,
    }

    /// A clear dielectric.
    ClearLayer {
        /// Its share of the dielectric base.
        share: Register,
        /// What one refraction leaves of white; for a pane, one crossing at right angles.
        colour: [Register; 3],
        /// The index that bends light: the back's over the front's.
        ior: Register,
    }

    /// A film about as thick as a wavelength.
    FilmLayer {
        /// Its coverage.
        share: Register,
        /// In micrometres.
        thickness: Register,
        /// The indices above it, in it, and of the dielectric under it.
        iors: [Register; 3],
        /// The real part of the index of the metal under it.
        eta: [Register; 3],
        /// The imaginary part.
        k: [Register; 3],
    }

    /// A clear, absorbing layer.
    CoatLayer {
        /// Its coverage.
        share: Register,
        /// Its index.
        ior: Register,
        /// Its microfacets.
        facets: Facets,
        /// Its unit normal, on the surface's front. If it is absent, it has the base's frame.
        normal: [Register; 3],
        /// Light that goes in and out at right angles keeps `exp(-optical_depth)`.
        optical_depth: [Register; 3],
        /// How much of the darkening by bounces under it is kept.
        darkening: Register,
        /// The share of diffuse light from the base that it sends back.
        returned: Register,
        /// How diffuse the light from the base is.
        base_roughness: Register,
    }

    /// Fine fibres.
    FuzzLayer {
        /// Their coverage.
        share: Register,
        /// Their colour.
        colour: [Register; 3],
        /// From a sheen at the rim to dust.
        roughness: Register,
    }
}

impl Layers {
    /// Every register, absent or not.
    pub fn registers_mut(&mut self) -> &mut [Register] {
        bytemuck::cast_slice_mut(core::slice::from_mut(self))
    }
}

impl Facets {
    /// Whether the two widths may differ.
    #[inline(always)]
    pub fn is_anisotropic(&self) -> bool {
        self.alpha[0] != self.alpha[1]
    }
}
