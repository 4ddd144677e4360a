//! The types of voxels.
//!
//! Invariant: a value becomes the nearest `f32`, and a number fills all three channels.

use half::f16;

use super::bytes::{Bytes, Fault, field};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bool,
    Half,
    Float,
    Double,
    Int32,
    Int64,
}

impl Scalar {
    pub fn size(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::Half => 2,
            Self::Float | Self::Int32 => 4,
            Self::Double | Self::Int64 => 8,
        }
    }

    /// The one that `bytes` start with.
    pub fn decode(self, bytes: &[u8]) -> f32 {
        match self {
            Self::Bool => f32::from(bytes[0] != 0),
            Self::Half => f16::from_bits(field(bytes, 0)).to_f32(),
            Self::Float => field(bytes, 0),
            Self::Double => field::<f64>(bytes, 0) as f32,
            Self::Int32 => field::<i32>(bytes, 0) as f32,
            Self::Int64 => field::<i64>(bytes, 0) as f32,
        }
    }
}

/// A number, or a vector of three.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub scalar: Scalar,
    pub channels: usize,
}

impl Type {
    pub fn size(self) -> usize {
        self.scalar.size() * self.channels
    }

    /// The value that `bytes` start with.
    pub fn decode(self, bytes: &[u8]) -> [f32; 3] {
        let channel = |index: usize| self.scalar.decode(&bytes[index * self.scalar.size()..]);
        if self.channels == 1 { [channel(0); 3] } else { [0, 1, 2].map(channel) }
    }

    /// One channel of each of the values in `bytes`.
    pub fn channel(self, bytes: &[u8], channel: usize) -> impl Iterator<Item = f32> {
        let start = channel * self.scalar.size();
        bytes.chunks_exact(self.size()).map(move |value| self.scalar.decode(&value[start..]))
    }

    pub fn read(self, bytes: &mut Bytes) -> Result<[f32; 3], Fault> {
        let value = &mut [0; size_of::<[f64; 3]>()][..self.size()];
        bytes.fill(value).map(|()| self.decode(value))
    }
}
