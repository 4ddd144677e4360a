//! How texels are stored: as their source has them, in four bytes or four floats.

use glam::Vec4;
use serde::{Deserialize, Serialize};
use sheaf_scene::{Encoding, Pixels};

/// A kind of texel.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Format {
    Floats,
    Linear,
    Srgb,
    Gamma(f32),
}

impl Format {
    pub fn of(pixels: &Pixels) -> Self {
        match *pixels {
            Pixels::Floats(_) => Self::Floats,
            Pixels::Bytes(_, Encoding::Linear) => Self::Linear,
            Pixels::Bytes(_, Encoding::Srgb) => Self::Srgb,
            Pixels::Bytes(_, Encoding::Gamma(gamma)) => Self::Gamma(gamma),
        }
    }

    /// The bytes in a texel.
    pub fn size(self) -> usize {
        if self == Self::Floats { 16 } else { 4 }
    }

    /// The linear value of each byte.
    pub fn table(self) -> [f32; 256] {
        let encoding = match self {
            Self::Floats | Self::Linear => Encoding::Linear,
            Self::Srgb => Encoding::Srgb,
            Self::Gamma(gamma) => Encoding::Gamma(gamma),
        };
        std::array::from_fn(|byte| encoding.decode(byte as f32 / 255.0))
    }
}

/// Pixels as they are stored.
pub fn stored(pixels: &Pixels) -> &[u8] {
    match pixels {
        Pixels::Floats(pixels) => bytemuck::cast_slice(pixels),
        Pixels::Bytes(pixels, _) => pixels.as_flattened(),
    }
}

/// Converts between stored texels and linear values.
pub struct Codec {
    pub format: Format,
    table: [f32; 256],
    /// The linear values halfway between those of the bytes.
    bounds: [f32; 255],
    /// The byte of each multiple of 1/4096.
    guesses: [u8; 4097],
}

impl Codec {
    pub fn new(format: Format) -> Self {
        let table = format.table();
        let bounds: [f32; 255] = std::array::from_fn(|i| table[i].midpoint(table[i + 1]));
        let guesses = std::array::from_fn(|step| {
            bounds.partition_point(|&bound| bound < step as f32 / 4096.0) as u8
        });
        Self { format, table, bounds, guesses }
    }

    /// The linear value of one of the `stored` texels.
    #[inline]
    pub fn linear(&self, stored: &[u8], index: usize) -> Vec4 {
        if self.format == Format::Floats {
            return Vec4::from_array(bytemuck::cast(stored.as_chunks::<16>().0[index]));
        }
        let [r, g, b, a] = stored.as_chunks().0[index].map(usize::from);
        Vec4::new(self.table[r], self.table[g], self.table[b], a as f32 / 255.0)
    }

    /// Appends the nearest texels in linear values, so that rounding favours neither side.
    pub fn encode(&self, linear: &[Vec4], stored: &mut Vec<u8>) {
        stored.reserve(linear.len() * self.format.size());
        for texel in linear.iter().map(Vec4::to_array) {
            if self.format == Format::Floats {
                stored.extend_from_slice(bytemuck::bytes_of(&texel));
            } else {
                let [r, g, b, a] = texel;
                stored.extend([self.byte(r), self.byte(g), self.byte(b), (a * 255.0 + 0.5) as u8]);
            }
        }
    }

    fn byte(&self, value: f32) -> u8 {
        let mut byte = self.guesses[((value * 4096.0) as usize).min(4096)];
        while self.bounds.get(usize::from(byte)).is_some_and(|&bound| bound < value) {
            byte += 1;
        }
        byte
    }
}

/// What the compiler and the kernels need to know of a texture's texels.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Outline {
    pub format: Format,
    pub has_alpha: bool,
    /// Red, green and blue are equal in every texel.
    pub is_grey: bool,
    pub mean: [f32; 4],
    /// The least and the greatest value of each channel.
    pub range: [[f32; 4]; 2],
}

impl Outline {
    /// That of no texels yet.
    pub fn new(format: Format, has_alpha: bool) -> Self {
        let range = [[f32::MAX; 4], [f32::MIN; 4]];
        Self { format, has_alpha, is_grey: true, mean: [0.0; 4], range }
    }

    /// Takes in more texels, but leaves the mean.
    pub fn include(&mut self, texels: &[Vec4]) {
        let [mut least, mut greatest] = self.range.map(Vec4::from);
        for &texel in texels {
            (least, greatest) = (least.min(texel), greatest.max(texel));
        }
        self.range = [least.into(), greatest.into()];
        self.is_grey = self.is_grey && texels.iter().all(|it| it.x == it.y && it.y == it.z);
    }
}
