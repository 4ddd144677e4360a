//! The bytecode: straight-line instructions over registers that hold one number for each lane.
//!
//! Invariant: an instruction reads all its inputs before it writes, so they may share registers
//! with its outputs.

use sheaf_math::Math;

use crate::lattice::Lattice;
use crate::texture::{Filter, Lookup};

/// The registers that instructions can name.
pub const OPERANDS: usize = 256;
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
    /// Three [given](super::given) registers, from this one on.
    Given(u16),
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
    /// The colour at `u, v` on `face`, filtered over `du, dv`, of `ptex`; NaN if it has no such face.
    Ptex {
        /// What lies between texel centres, and between levels.
        filter: Filter,
        /// Alpha in every channel, and not the colour.
        alpha: bool,
    },
    /// The place within its UDIM tile of `s, t`, and that tile's image, for the `count` tiles
    /// from `first` on.
    Tile,
    /// Noise at `x, y, z`, filtered over `width`, of so many `octaves` and this `roughness`.
    Fbm {
        /// Whether the octaves' magnitudes are summed.
        turbulent: bool,
    },
    /// Noise on a lattice at `x, y, z`, with this `jitter`.
    Lattice(Lattice),
    /// [`square_wave`](crate::texture::square_wave) at `x`, filtered over `width`.
    SquareWave,
    /// Whether `s, t` lies in a polka dot.
    Dots,
    /// The mean and the weight of the points near `x, y, z`, in cells of this `grid`.
    PointCloud,
    /// The colour of marble at `phase`.
    Marble,
    /// The steps in u and v over which to take a height's slope.
    BumpSteps,
    /// The normal `x, y, z`, tilted by a height of slopes `dh/du, dh/dv`.
    Bump,
    /// The normal `x, y, z`, replaced by `a, b, c` of its tangent space.
    NormalMap,
    /// `a, b, c` as they are. It notes a [fault](super::faulted) where one of them is not finite.
    Vet,
}

impl Op {
    /// How many registers it writes.
    pub const fn output_count(self) -> usize {
        match self {
            Self::Literal(_) | Self::Width | Self::Math(_) | Self::Fbm { .. } | Self::Dots => 1,
            Self::SquareWave => 1,
            Self::Uv | Self::UvWidth | Self::BumpSteps => 2,
            Self::Position | Self::Normal | Self::GeometricNormal | Self::Dpdu | Self::Dpdv => 3,
            Self::Given(_) | Self::Lattice(_) | Self::Tile | Self::Vet => 3,
            Self::Image(_) | Self::Ptex { .. } | Self::Marble | Self::Bump | Self::NormalMap => 3,
            Self::Constants(_) | Self::PointCloud => 4,
        }
    }
}
