//! The bytecode: straight-line instructions over registers that hold one number for each lane.
//!
//! Invariant: an instruction reads all its inputs before it writes, so they may share registers
//! with its outputs.

use sheaf_math::transcendental::{atan2, pow};
use sheaf_math::{Real, select};

use crate::texture::{Lookup, square_wave};

/// The registers that instructions can name.
pub const OPERANDS: usize = 256;
/// Those, and one more for the page that a lane [awaits](super::awaited).
pub const REGISTERS: usize = OPERANDS + 1;
/// The most inputs of an instruction.
pub const MAX_INPUTS: usize = 6;
/// The most outputs of an instruction.
pub const MAX_OUTPUTS: usize = 4;

/// One step of a program.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    /// What it does.
    pub op: Op,
    /// The registers that it reads.
    pub inputs: [u8; MAX_INPUTS],
    /// The registers that it writes.
    pub outputs: [u8; MAX_OUTPUTS],
}

/// What an instruction does. Inputs are named in order.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The number with these bits.
    Literal(u32),
    /// This group of four of each lane's constants.
    Constants(u32),
    /// The point's position.
    Position,
    /// Its shading normal.
    Normal,
    /// Its geometric normal.
    GeometricNormal,
    /// The change of its position with u.
    Dpdu,
    /// The change of its position with v.
    Dpdv,
    /// Its texture coordinates.
    Uv,
    /// The footprint's width in u and in v.
    UvWidth,
    /// The footprint's width in a coordinate whose gradient in the world is `x, y, z`.
    Width,
    /// A function of `a, b, c`.
    Math(Math),
    /// The colour at `s, t`, filtered over `ds, dt`, of `image`.
    Image(Lookup),
    /// Noise at `x, y, z`, filtered over `width`, of so many `octaves` and this `roughness`.
    Fbm {
        /// Whether the octaves' magnitudes are summed.
        turbulent: bool,
    },
    /// Whether `s, t` lies in a polka dot.
    Dots,
    /// The colour of marble at `phase`.
    Marble,
    /// The steps in u and v over which to take a height's slope.
    BumpSteps,
    /// The normal `x, y, z`, tilted by a height of slopes `dh/du, dh/dv`.
    Bump,
    /// The normal `x, y, z`, replaced by `a, b, c` of its tangent space.
    NormalMap,
}

impl Op {
    /// How many registers it writes.
    pub const fn output_count(self) -> usize {
        match self {
            Self::Literal(_) | Self::Width | Self::Math(_) | Self::Fbm { .. } | Self::Dots => 1,
            Self::Uv | Self::UvWidth | Self::BumpSteps => 2,
            Self::Position | Self::Normal | Self::GeometricNormal | Self::Dpdu | Self::Dpdv => 3,
            Self::Image(_) | Self::Marble | Self::Bump | Self::NormalMap => 3,
            Self::Constants(_) => 4,
        }
    }
}

/// A function of up to three numbers and nothing else, which a compiler can therefore fold.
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
    /// The greater of `a` and `b`.
    Max,
    /// `a`, limited to `b..=c`.
    Clamp,
    /// The magnitude of `a`.
    Abs,
    /// The square root of `a`, or zero if it is negative.
    Sqrt,
    /// `a` to the power `b`, or zero unless `a` is positive.
    Power,
    /// The angle of `(b, a)`, from -pi to pi.
    Atan2,
    /// [`square_wave`] at `a`, filtered over `b`.
    SquareWave,
}

impl Math {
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
            Self::Max => a.max(b),
            Self::Clamp => a.clamp(b, c),
            Self::Abs => a.abs(),
            Self::Sqrt => a.safe_sqrt(),
            Self::Power => pow(a, b),
            Self::Atan2 => atan2(a, b),
            Self::SquareWave => square_wave(a, b),
        }
    }
}
