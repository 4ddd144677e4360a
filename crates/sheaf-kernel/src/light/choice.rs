//! The choice of one light among all.
//!
//! Invariant: a light is chosen with the probability in its [`Entry`](super::Entry), wherever the
//! shading point is.

use sheaf_math::Real;

use super::distribution::pick;

/// A fixed distribution over the lights.
#[derive(Clone, Copy, Debug, Default)]
pub struct Choice<'a> {
    /// Where each light's interval starts; empty if nothing gives light.
    pub starts: &'a [u32],
}

impl Choice<'_> {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// A light, and what is left of the fraction `bits`.
    #[inline(always)]
    pub(super) fn choose<F: Real>(&self, bits: F::Uint, noise: F::Uint) -> (F::Uint, F) {
        pick(self.starts, 0.into(), self.starts.len() as u32, bits, noise)
    }
}
