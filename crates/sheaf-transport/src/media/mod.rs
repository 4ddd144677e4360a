//! Transport in media (Burley et al. 2018, section 4.5).
//!
//! A path's ray makes a [`Flight`] through the media up to its hit, and a shadow ray is dimmed as a
//! [`Beam`]. Both advance by steps, each to a tentative collision or to where a bound changes, so
//! that a caller can fill the lanes of those that end with others.
//!
//! Invariant: a step's random numbers are a hash of the state that it starts from, and a step that
//! meets an absent page changes nothing. So a walk that is suspended goes on with the same bits.

mod beam;
mod equiangular;
mod flight;
#[cfg(feature = "claimed-connections")]
mod spot;
mod vertex;

use bytemuck::Zeroable;
use sheaf_kernel::interior::Nest;
use sheaf_kernel::medium::{Medium, Part, flag};
use sheaf_math::hash::{mix, unit_float};
use sheaf_math::transcendental::{exp, ln};
use sheaf_math::{Lanes, Mask, Math, Real, Rgb, Uint, select};

pub use self::beam::{Beam, Dimmed};
pub use self::flight::{Flight, Flown};
pub(crate) use self::vertex::endurance;
pub use self::vertex::{Event, Scattered};
use crate::{Integrator, Path};

/// The collisions between which anisotropy fades (Burley et al. 2018, section 4.5.2).
const FADING: [f32; 2] = [5.0, 20.0];

impl Integrator<'_> {
    /// Where [media cover](crate::Rules::media_cover), a camera ray's weight is added to alpha as it starts. This is what a path that
    /// escapes takes back, and the lanes in which it does.
    #[inline(always)]
    pub fn uncovered<F: Real>(&self, path: &Path<F>) -> (F, F::Mask) {
        let Rgb { r, g, b } = path.throughput;
        (Math::Mean.apply(r, g, b), path.depth.equals(0))
    }

    /// The share of anisotropy that is gone after so many collisions.
    #[inline(always)]
    pub(crate) fn fade<F: Real>(&self, collisions: F::Uint) -> F {
        match self.rules.similarity {
            true => {
                ((F::from_int(collisions) - FADING[0]) / (FADING[1] - FADING[0])).clamp(0.0, 1.0)
            }
            false => F::zero(),
        }
    }

    /// Those of `media` that a ray is in, where it is `endless` and hits nothing. Their surfaces
    /// cannot be closed, so most uniform ones are left out. Also the lanes that keep such a one.
    #[inline(always)]
    fn around<F: Real>(&self, media: Nest<F>, endless: F::Mask) -> (Nest<F>, F::Mask) {
        let (mut kept, mut is_immersed) = (media, F::Mask::splat(false));
        for number in media.numbers() {
            if number.equals(0).all() {
                break;
            }
            let flags = Medium::<F>::gather_alike(self.media.media, number).flags;
            let is_open = endless & flags.has(flag::UNIFORM) & !flags.has(flag::ENDLESS);
            is_immersed |= flags.has(flag::UNIFORM) & !is_open;
            kept = select(is_open, kept.without(number), kept);
        }
        (kept, is_immersed)
    }
}

/// One of the media at a point, chosen in proportion to its rate of tentative collisions. Their
/// Poisson processes add, so a collision needs a look-up in only the one that caused it.
struct Lottery<F: Real> {
    part: Part<F>,
    /// Its own rate.
    rate: F,
    /// That of them all.
    total: F,
    noise: F::Uint,
}

impl<F: Real> Lottery<F> {
    #[inline(always)]
    fn new(noise: F::Uint) -> Self {
        Self { part: Part::zeroed(), rate: F::zero(), total: F::zero(), noise }
    }

    #[inline(always)]
    fn add(&mut self, part: &Part<F>, rate: F, inside: F::Mask) {
        let rate = select(inside, rate, F::zero());
        let rivals = self.total.gt(0.0);
        self.total += rate;
        if !rivals.any() {
            (self.part, self.rate) = (*part, rate);
            return;
        }
        self.noise = select(rivals & inside, mix(self.noise.plus(3)), self.noise);
        let wins = !rivals | (unit_float::<F>(self.noise) * self.total).lt(rate);
        (self.part, self.rate) = (select(wins, *part, self.part), select(wins, rate, self.rate));
    }
}

/// An optical depth from the exponential distribution, which is never zero.
#[inline(always)]
pub(crate) fn exponential<F: Real>(u: F) -> F {
    (-ln(u.complement())).max(f32::MIN_POSITIVE)
}

/// Beer's law. A depth that is not a number is none times an endless length.
#[inline(always)]
pub(crate) fn left_after<F: Real>(depth: Rgb<F>) -> Rgb<F> {
    let depth = depth.max(Rgb::all(0.0));
    Rgb::new(exp(-depth.r), exp(-depth.g), exp(-depth.b))
}
