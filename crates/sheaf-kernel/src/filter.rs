//! Filter importance sampling (Ernst, Stamminger and Greiner 2006): a sample belongs to one pixel,
//! and lands about its centre with the density of the filter's magnitude.
//!
//! Invariant: each offset is a rising, continuous function of one random number, so the sampler's
//! strata survive.

use sheaf_math::{Lanes, Real, Vec2, record};

record! {
    /// One straight piece of an inverse distribution.
    pub struct Span<F> {
        /// Its nearer end, as a fraction of the radius.
        pub start: F,
        /// Its length, negated where the filter is negative.
        pub signed_length: F,
    }
}

/// An even filter along one axis.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Profile<'a> {
    /// Its reach, in pixels.
    pub radius: f32,
    /// From the centre outwards; none for a box. Of `n` spans, those from `i` on hold
    /// `(1 - i / n)^2` of the magnitude. Equal shares would smear the last over the whole tail,
    /// whereas these are exact for a filter that falls to zero linearly.
    pub spans: &'a [Span],
}

crate::view!(Profile { spans; radius });

impl Profile<'_> {
    /// An offset in pixels, and a number with the sign of the filter there.
    #[inline(always)]
    fn sample<F: Real>(&self, u: F) -> (F, F) {
        let centred = u.mul_add(2.0, -1.0);
        if self.spans.is_empty() {
            return (centred * self.radius, F::one());
        }
        let count = self.spans.len() as f32;
        let place = centred.abs().complement().sqrt().complement() * count;
        let index = place.floor().min(count - 1.0);
        let span = Span::<F>::gather(self.spans, index.to_int());
        let distance = span.signed_length.abs().mul_add(place - index, span.start);
        ((distance * self.radius).times_sign(centred), span.signed_length)
    }
}

/// A separable pixel filter.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Filter<'a> {
    /// Along a row.
    pub x: Profile<'a>,
    /// Along a column.
    pub y: Profile<'a>,
}

crate::view!(Filter { x, y });

impl Filter<'_> {
    /// An offset from the pixel's centre, and a weight: 1, or -1 where the filter is negative.
    #[inline(always)]
    pub fn sample<F: Real>(&self, u: Vec2<F>) -> (Vec2<F>, F) {
        let (x, x_sign) = self.x.sample(u.x);
        let (y, y_sign) = self.y.sample(u.y);
        (Vec2::new(x, y), F::one().times_sign(x_sign).times_sign(y_sign))
    }
}
