//! Decoded images.

/// An image in memory: rows from the top, four channels, colours as the file stores them.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// Pixels in a row; at least 1.
    pub width: u32,
    /// Rows; at least 1.
    pub height: u32,
    /// Whether the file has an alpha channel. Without one, alpha is 1.
    pub has_alpha: bool,
    /// `width * height` of them.
    pub pixels: Pixels,
}

/// RGBA pixels. Grey images repeat their one channel.
#[derive(Clone, Debug, PartialEq)]
pub enum Pixels {
    /// Eight bits a channel. Alpha is always linear.
    Bytes(Vec<[u8; 4]>, Encoding),
    /// Linear and finite.
    Floats(Vec<[f32; 4]>),
}

/// How stored values relate to linear ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    /// They are the same.
    Linear,
    /// IEC 61966-2-1.
    Srgb,
    /// Linear is stored to this power.
    Gamma(f32),
}

impl Encoding {
    /// The linear value of a stored one in 0 to 1.
    pub fn decode(self, stored: f32) -> f32 {
        match self {
            Self::Linear => stored,
            Self::Srgb if stored <= 0.04045 => stored / 12.92,
            Self::Srgb => ((stored + 0.055) / 1.055).powf(2.4),
            Self::Gamma(gamma) => stored.powf(gamma),
        }
    }

    /// The stored value of a linear one in 0 to 1.
    pub fn encode(self, linear: f32) -> f32 {
        match self {
            Self::Linear => linear,
            Self::Srgb if linear <= 0.003_130_8 => linear * 12.92,
            Self::Srgb => 1.055 * linear.powf(1.0 / 2.4) - 0.055,
            Self::Gamma(gamma) => linear.powf(1.0 / gamma),
        }
    }
}

impl Image {
    /// The linear value of the pixel at `index`, counted along rows.
    pub fn linear(&self, index: usize) -> [f32; 4] {
        match &self.pixels {
            Pixels::Floats(pixels) => pixels[index],
            Pixels::Bytes(pixels, encoding) => {
                let [r, g, b, a] = pixels[index].map(|byte| f32::from(byte) / 255.0);
                [encoding.decode(r), encoding.decode(g), encoding.decode(b), a]
            }
        }
    }
}
