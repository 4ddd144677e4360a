//! The registers past the operands, through which a stage and its programs speak.
//!
//! Invariant: programs write none of them but [`AWAITS`] and [`FAULT`].

use sheaf_math::{Real, Vec3, record};

use super::OPERANDS;
use crate::ray::NONE;

/// The most varyings that one material may read.
pub const MAX_VARYINGS: usize = 16;

/// The page that a lane [awaits](awaited).
pub(crate) const AWAITS: usize = OPERANDS;
/// The program in which it has [faulted].
pub(crate) const FAULT: usize = AWAITS + 1;
/// The unit vector towards the viewer.
pub const VIEW: usize = FAULT + 1;
/// The index of refraction around the material's own inside, and two unused.
pub const OUTER_INDEX: usize = VIEW + 3;
/// Where the [`Varying`]s start, nine registers each.
pub const VARYINGS: usize = OUTER_INDEX + 3;
/// All the registers.
pub const REGISTERS: usize = VARYINGS + 9 * MAX_VARYINGS;

record! {
    /// A value that the geometry holds, at a shading point. It is NaN where there is none.
    pub struct Varying<F> {
        /// The value.
        pub value: Vec3<F>,
        /// Its change with u, and with v.
        pub slopes: [Vec3<F>; 2],
    }
}

impl<F: Real> Varying<F> {
    /// Makes it what programs find in each lane's material's `slot`.
    #[inline(always)]
    pub fn give(&self, slot: usize, registers: &mut [F; REGISTERS]) {
        let start = VARYINGS + 9 * (slot % MAX_VARYINGS);
        registers[start..start + 9].copy_from_slice(bytemuck::cast_ref::<_, [F; 9]>(self));
    }
}

/// Starts a stage: no lane has met an absent page, or a fault, yet.
#[inline(always)]
pub fn await_nothing<F: Real>(registers: &mut [F; REGISTERS]) {
    registers[AWAITS] = F::from_bits(NONE.into());
    registers[FAULT] = F::from_bits(NONE.into());
}

/// The first absent page that each lane's programs have read since [`await_nothing`], or [`NONE`].
/// Such a lane's results are wrong, and it has to be run again.
#[inline(always)]
pub fn awaited<F: Real>(registers: &[F; REGISTERS]) -> F::Uint {
    registers[AWAITS].to_bits()
}

/// Where the constants start of the first program since [`await_nothing`] whose result in each lane was not finite; or [`NONE`].
#[inline(always)]
pub fn faulted<F: Real>(registers: &[F; REGISTERS]) -> F::Uint {
    registers[FAULT].to_bits()
}
