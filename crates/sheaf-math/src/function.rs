//! The arithmetic of shader graphs.
//!
//! Invariant: importers, the compiler and the interpreter all call [`Math::apply`], so folding a
//! constant never changes a bit.

use crate::transcendental::{acos, atan2, exp, ln, pow, sin_cos};
use crate::{Real, select};

/// A function of up to three numbers, `a`, `b` and `c`, and of nothing else.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Math {
    /// `a + b`.
    Add,
    /// `a - b`.
    Subtract,
    /// `a b`.
    Multiply,
    /// `a / b`, or zero where `b` is.
    Divide,
    /// `a b + c`.
    MultiplyAdd,
    /// `a` where `c` is 0, and `b` where it is 1.
    Lerp,
    /// The mean of the three.
    Mean,
    /// The lesser of `a` and `b`.
    Min,
    /// The greater of `a` and `b`.
    Max,
    /// `a`, limited to `b..=c`.
    Clamp,
    /// The magnitude of `a`.
    Abs,
    /// `a`, rounded down.
    Floor,
    /// The square root of `a`, or zero if it is negative.
    Sqrt,
    /// `a` to the power `b`, or zero unless `a` is positive.
    Power,
    /// `a` to the power `b` wherever that is a real number, and elsewhere zero.
    SignedPower,
    /// e to the power `a`.
    Exp,
    /// The natural logarithm of `a`, or of the least normal number if that is more.
    Log,
    /// The sine of `a` radians.
    Sin,
    /// The cosine of `a` radians.
    Cos,
    /// The angle whose cosine is `a`, limited to -1 to 1.
    Acos,
    /// The angle of `(b, a)`, from -pi to pi.
    Atan2,
    /// 1 where `a < b`, else 0.
    Less,
    /// 1 where `a == b`, else 0.
    Equal,
    /// `a` where `c` is 0, and `b` wherever it is not.
    Select,
    /// `a`, or `b` where `a` is not a number.
    OrElse,
}

impl Math {
    /// How many of the three it reads.
    pub const fn arguments(self) -> usize {
        match self {
            Self::Abs | Self::Floor | Self::Sqrt | Self::Exp | Self::Log => 1,
            Self::Sin | Self::Cos | Self::Acos => 1,
            Self::MultiplyAdd | Self::Lerp | Self::Mean | Self::Clamp | Self::Select => 3,
            _ => 2,
        }
    }

    /// Its value.
    #[inline(always)]
    pub fn apply<F: Real>(self, a: F, b: F, c: F) -> F {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => select(b.equals(0.0), F::zero(), a / b),
            Self::MultiplyAdd => a.mul_add(b, c),
            Self::Lerp => a.lerp(b, c),
            // About `a`, so that a grey keeps its very value.
            Self::Mean => ((b - a) + (c - a)).mul_add(1.0 / 3.0, a),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Clamp => a.clamp(b, c),
            Self::Abs => a.abs(),
            Self::Floor => a.floor(),
            Self::Sqrt => a.safe_sqrt(),
            Self::Power => pow(a, b),
            Self::SignedPower => signed_power(a, b),
            Self::Exp => exp(a),
            Self::Log => ln(a.max(f32::MIN_POSITIVE)),
            Self::Sin => sin_cos(a).0,
            Self::Cos => sin_cos(a).1,
            Self::Acos => acos(a.clamp(-1.0, 1.0)),
            Self::Atan2 => atan2(a, b),
            Self::Less => select(a.lt(b), F::one(), F::zero()),
            Self::Equal => select(a.equals(b), F::one(), F::zero()),
            Self::Select => select(c.equals(0.0), a, b),
            Self::OrElse => select(a.equals(a), a, b),
        }
    }
}

#[inline(always)]
fn signed_power<F: Real>(base: F, exponent: F) -> F {
    let (magnitude, half) = (pow(base.abs(), exponent), exponent * 0.5);
    let signed = select(half.floor().equals(half), magnitude, magnitude.times_sign(base));
    let is_real = base.ge(0.0) | exponent.floor().equals(exponent);
    select(exponent.equals(0.0), F::one(), select(is_real, signed, F::zero()))
}
