//! Densities that carry their measure in their type, so that mixing two fails to compile.

use crate::{Real, record};

record! {
    /// A probability per unit area.
    pub struct AreaPdf<F> {
        /// The density.
        pub per_area: F,
    }
}

record! {
    /// A probability per steradian.
    pub struct SolidAnglePdf<F> {
        /// The density.
        pub per_steradian: F,
    }
}

impl<F: Real> AreaPdf<F> {
    /// The density seen from a distance. It is infinite where the surface is seen edge-on.
    #[inline(always)]
    pub fn to_solid_angle(self, distance_squared: F, cosine: F) -> SolidAnglePdf<F> {
        SolidAnglePdf::new(self.per_area * distance_squared / cosine.abs())
    }
}

impl<F: Real> SolidAnglePdf<F> {
    /// From a probability per steradian.
    #[inline(always)]
    pub fn new(per_steradian: impl Into<F>) -> Self {
        Self { per_steradian: per_steradian.into() }
    }
}
