//! The insides of clear objects, and which of them a path is in (Schmidt and Budge 2002, "Simple
//! Nested Dielectrics in Ray Traced Images").
//!
//! Invariant: of the interiors that a path has entered and not left, the one of highest priority
//! fills the space, and of equals the last entered. Any crossings in any order are allowed: an exit
//! with no entry changes nothing, and a fifth entry forgets the first.

use sheaf_math::transcendental::exp;
use sheaf_math::{Lanes, Mask, Real, Rgb, Uint, record, select};

/// How many interiors a scene may have, with the vacuum.
pub const INTERIORS: usize = 1 << 15;
/// Beside the number of an interior: its object casts no shadow, and so absorbs no direct light.
pub const SHADOWLESS: u32 = 1 << 15;

record! {
    /// What a clear object is made of.
    pub struct Interior<F> {
        /// The higher fills the space that two share.
        pub priority: F,
        /// Its index of refraction.
        pub ior: F,
        /// The share of light that it absorbs, per unit of length.
        pub absorption: Rgb<F>,
        /// The number of the medium that it holds, or zero.
        pub medium: F::Uint,
    }
}

impl Interior {
    /// The first of every table.
    pub const VACUUM: Self = Self {
        priority: f32::NEG_INFINITY,
        ior: 1.0,
        absorption: Rgb::new(0.0, 0.0, 0.0),
        medium: 0,
    };
}

impl<F: Real> Interior<F> {
    /// What is left of light after this `distance`.
    #[inline(always)]
    pub fn transmittance(&self, distance: F) -> Rgb<F> {
        let depth = self.absorption * -distance;
        select(
            depth.sum().lt(0.0),
            Rgb::new(exp(depth.r), exp(depth.g), exp(depth.b)),
            Rgb::all(1.0),
        )
    }
}

record! {
    /// The numbers of up to four interiors, or media, in 16 bits each: the last entered first, and then zeros.
    pub struct Nest<F> {
        pairs: [F::Uint; 2],
    }
}

/// What it means for a path to cross the surface of an interior.
pub struct Crossing<F: Real> {
    /// What it is in on the far side.
    pub beyond: Nest<F>,
    /// The index of what lies around the interior there.
    pub outer_ior: F,
    /// Something else fills the space on both sides, so the surface is not there.
    pub is_false: F::Mask,
}

impl<F: Real> Nest<F> {
    /// The lanes that are in anything.
    #[inline(always)]
    pub fn is_inside(&self) -> F::Mask {
        !self.pairs[0].equals(0)
    }

    /// All four.
    #[inline(always)]
    pub fn numbers(&self) -> [F::Uint; 4] {
        let [new, old] = self.pairs;
        [new & 0xffff, new >> 16, old & 0xffff, old >> 16]
    }

    #[inline(always)]
    fn of([a, b, c, d]: [F::Uint; 4]) -> Self {
        Self { pairs: [a | b << 16, c | d << 16] }
    }

    /// The lanes that are in `own`.
    #[inline(always)]
    pub fn has(&self, own: F::Uint) -> F::Mask {
        let [a, b, c, d] = self.numbers();
        a.equals(own) | b.equals(own) | c.equals(own) | d.equals(own)
    }

    /// The same after entering `own`, unless that is zero.
    #[inline(always)]
    pub fn with(&self, own: F::Uint) -> Self {
        let [a, b, c, _] = self.numbers();
        select(own.equals(0), *self, Self::of([own, a, b, c]))
    }

    /// The same after leaving `own` once.
    #[inline(always)]
    pub fn without(&self, own: F::Uint) -> Self {
        let numbers @ [_, b, c, d] = self.numbers();
        let (mut rest, mut found) = (numbers, F::Mask::splat(false));
        for (kept, next) in rest.iter_mut().zip([b, c, d, 0.into()]) {
            found |= kept.equals(own);
            *kept = select(found, next, *kept);
        }
        Self::of(rest)
    }

    /// The number of the interior that fills the space, and that interior.
    #[inline(always)]
    pub fn filling(&self, table: &[Interior]) -> (F::Uint, Interior<F>) {
        let (mut number, mut filling) = (F::Uint::from(0), Interior::<F>::splat(Interior::VACUUM));
        for own in self.numbers() {
            if own.equals(0).all() {
                break;
            }
            let interior = Interior::<F>::gather(table, own & !SHADOWLESS);
            let wins = interior.priority.gt(filling.priority);
            (number, filling) = (select(wins, own, number), select(wins, interior, filling));
        }
        (number, filling)
    }

    /// A crossing into the interior with the number `own`, or out of it. Zero is no interior.
    #[inline(always)]
    pub fn cross(&self, table: &[Interior], own: F::Uint, entering: F::Mask) -> Crossing<F> {
        let around = select(entering, *self, self.without(own));
        let outer = around.filling(table).1;
        let outranked = Interior::<F>::gather(table, own & !SHADOWLESS).priority.lt(outer.priority);
        let superseded = !entering & self.has(own) & !self.filling(table).0.equals(own);
        let nests = !own.equals(0);
        Crossing {
            beyond: select(entering, self.with(own), around),
            outer_ior: select(nests, outer.ior, F::one()),
            is_false: nests & (outranked | superseded),
        }
    }
}
