//! The records that pass between stages.

use core::mem::offset_of;

use sheaf_kernel::interior::Nest;
use sheaf_kernel::ray::Ray;
use sheaf_math::sampler::Sampler;
use sheaf_math::{Real, Rgb, SolidAnglePdf, Uint, record};

use crate::Label;
use crate::art::ROLE;

/// The most collisions that a path counts. Any more count as events at surfaces, and so end it.
const COLLISIONS: u32 = u32::MAX >> ROLE;

record! {
    /// A camera sample that has yet to start.
    pub struct Seed<F> {
        /// The pixel's column and row.
        pub pixel: [F::Uint; 2],
        /// Its number in the pixel. The lowest bit is its half-buffer.
        pub sample: F::Uint,
        /// Where its light goes. The lowest bit is its half-buffer, and two others are the integrator's. It only passes the rest on.
        pub slot: F::Uint,
    }
}

record! {
    /// A path, between two vertices.
    pub struct Path<F> {
        /// Its next segment, with a unit direction.
        pub ray: Ray<F>,
        /// What light found by the ray is worth at the pixel.
        pub throughput: Rgb<F>,
        /// The density of the ray's direction; infinite where lights cannot be sampled instead,
        /// and zero once the ray has passed something that only casts shadows.
        pub pdf: SolidAnglePdf<F>,
        /// Its random numbers.
        pub sampler: Sampler<F>,
        /// [`Seed::slot`].
        pub slot: F::Uint,
        /// Its scattering events so far.
        pub depth: F::Uint,
        /// Its [`class`](crate::class), and above that the outlook of its last vertex.
        pub class: F::Uint,

        /// What refraction has taken from the throughput, and will give back on the way out.
        pub eta_squared: F,
        /// The width of the ray's cone at its origin.
        pub cone_width: F,
        /// How fast that grows with distance.
        pub cone_spread: F,
        /// The clear objects that its ray is in.
        pub nest: Nest<F>,
        /// The media that it has entered through surfaces.
        pub media: Nest<F>,
        /// The media that it entered and, in the upper half, left at the surface that it last passed.
        pub crossed: F::Uint,
        /// Its [collisions](Self::collisions), and above those the [role](Self::role) of its last vertex.
        pub past: F::Uint,
        /// The distance up to which its ray has been through the media.
        pub flown: F,
        /// The optical depth from there to its next tentative collision; zero until that is drawn.
        pub optical_depth: F,
    }
}

impl<F: Real> Path<F> {
    /// Those of its events that were in media.
    #[inline(always)]
    pub(crate) fn collisions(&self) -> F::Uint {
        self.past & COLLISIONS
    }

    /// The [role](sheaf_kernel::art::Role) of its last vertex.
    #[inline(always)]
    pub(crate) fn role(&self) -> F::Uint {
        self.past >> (32 - ROLE)
    }
}

/// The [`Path::past`] of so many `collisions`, and a `role`.
#[inline(always)]
pub(crate) fn past<U: Uint>(collisions: U, role: U) -> U {
    role << (32 - ROLE) | collisions.least(COLLISIONS)
}

// Traversal reads a ray at the start of each kind of record.
const _: () =
    assert!(size_of::<Path>() == 128 && offset_of!(Path, ray) + offset_of!(Shadow, ray) == 0);

record! {
    /// Light that reaches a pixel unless something is in its way.
    pub struct Shadow<F> {
        /// The way to the light.
        pub ray: Ray<F>,
        /// What gets through the hits up to the ray's cursor.
        pub weight: Rgb<F>,
        /// [`Seed::slot`].
        pub slot: F::Uint,
        /// In a pilot, its [`tally`](sheaf_kernel::light::tally); or else its light. Either may be `NONE`.
        pub tally: F::Uint,
        /// The layers that its light belongs in.
        pub label: Label<F>,
        /// As [`Path::nest`].
        pub nest: Nest<F>,
        /// As [`Path::media`].
        pub media: Nest<F>,
        /// As [`Path::flown`].
        pub flown: F,
        /// The weight below which it meets roulette.
        pub floor: F,
        /// Its random numbers; and in the lowest five bits, its path's collisions, as far as they fit.
        pub noise: F::Uint,
    }
}

/// What a pair of random numbers is for.
#[derive(Clone, Copy)]
#[cfg_attr(
    not(feature = "claimed-connections"),
    expect(dead_code, reason = "the others keep their numbers")
)]
pub(crate) enum Purpose {
    Filter,
    Lens,
    Light,
    Direction,
    LobeAndRoulette,
    CutOut,
    Time,
    Flight,
    Tracking,
    Transmittance,
    Entry,
    Walk,
    Attempt,
    Probe,
    Placing,
    Beyond,
    Solution,
    Solving,
    Gathering,
    Fibre,
    Exit,
}

impl Purpose {
    /// The sampler's dimension at a vertex. Room is left so that new purposes move no old one.
    #[inline(always)]
    pub(crate) fn at<F: Real>(self, depth: F::Uint) -> F::Uint {
        (depth << 6).plus(self as u32)
    }
}
