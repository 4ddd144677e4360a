//! The map of which photons the camera sees: a tree that halves the cube of their first three random numbers.
//!
//! Invariant: no half has a chance of zero, so the map changes only the noise.

use sheaf_math::{Lanes, Mask, Real, Uint, Vec3, record, select};

record! {
    /// A box that is halved.
    pub struct Turn<F> {
        /// The axis along which.
        pub axis: F::Uint,
        /// The chance of the lower half.
        pub chance: F,
        /// The turn of each half, or zero if that is even.
        pub halves: [F::Uint; 2],
    }
}

/// Moves a point of the unit cube by the `turns`, and gives its density.
#[inline(always)]
pub(super) fn warp<F: Real>(turns: &[Turn], u: Vec3<F>) -> (Vec3<F>, F) {
    let (mut u, mut low, mut size) = (u.to_array(), [F::zero(); 3], [F::one(); 3]);
    let (mut at, mut active, mut density) =
        (F::Uint::from(0), F::Mask::splat(!turns.is_empty()), F::one());
    while active.any() {
        let Turn { axis, chance, halves } = Turn::<F>::gather(turns, at);
        let own = select(axis.equals(0), u[0], select(axis.equals(1), u[1], u[2]));
        let is_lower = own.lt(chance);
        let share = select(is_lower, chance, chance.complement());
        let rest = (select(is_lower, own, own - chance) / share).min(1f32.next_down());
        for along in 0..3 {
            let (halved, half) = (active & axis.equals(along as u32), size[along] * 0.5);
            [u[along], low[along], size[along]] = select(
                halved,
                [rest, select(is_lower, low[along], low[along] + half), half],
                [u[along], low[along], size[along]],
            );
        }
        (at, density) = (
            select(is_lower, halves[0], halves[1]),
            select(active, density * share * 2.0, density),
        );
        active &= !at.equals(0);
    }
    (Vec3::from(u) * Vec3::from(size) + Vec3::from(low), density)
}
