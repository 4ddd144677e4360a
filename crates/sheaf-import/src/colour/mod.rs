//! What the numbers of a colour or an image mean.
//!
//! Invariant: readers convert every colour to linear Rec. 709, without clipping it, and never
//! convert data.

mod names;
pub(crate) mod working;

use glam::Mat3;
use sheaf_scene::{Encoding, Primaries, Rgb};

/// An RGB colour space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ColourSpace {
    /// Its primaries and white.
    pub primaries: Primaries,
    /// Its transfer curve.
    pub encoding: Encoding,
}

impl ColourSpace {
    /// That of the scene description.
    pub const LINEAR: Self = Self { primaries: Primaries::REC_709, encoding: Encoding::Linear };
    /// IEC 61966-2-1.
    pub const SRGB: Self = Self { primaries: Primaries::REC_709, encoding: Encoding::Srgb };

    /// The linear space with the primaries that a file states, which may be rounded.
    pub fn with_primaries(stated: Primaries) -> Self {
        let primaries = names::primaries().find(|known| known.is_near(stated)).unwrap_or(stated);
        Self { primaries, ..Self::LINEAR }
    }

    /// `colour` without the transfer curve. As in the ACES configs of OpenColorIO, a pure power
    /// lets negative values through.
    pub fn linear(self, colour: Rgb) -> Rgb {
        let is_power = matches!(self.encoding, Encoding::Gamma(_));
        colour
            .map(|value| if is_power && value < 0.0 { value } else { self.encoding.decode(value) })
    }
}

/// What a scene says about the numbers of a colour or an image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tag {
    /// They are not colours, and are never converted.
    Data,
    /// Colours, in the space that the file declares; else sRGB for integers, and linear Rec. 709
    /// for floats.
    Colour,
    /// `UsdUVTexture`'s "auto": as the file declares; else sRGB for 8-bit colour, and data otherwise.
    Auto,
    /// Colours in this space, whatever the file declares.
    Space(ColourSpace),
}

impl Tag {
    /// The tag that MaterialX, USD, the Color Interop Forum, Blender or an ACES config calls
    /// `name`. Letter case, spaces and punctuation do not matter.
    pub fn named(name: &str) -> Option<Self> {
        names::find(name)
    }

    /// The usual name of each tag, for suggestions.
    pub fn names() -> impl Iterator<Item = &'static str> {
        names::all()
    }

    /// A constant with this tag, in linear Rec. 709.
    pub fn to_rec709(self, colour: Rgb) -> Rgb {
        match self {
            Self::Space(space) => self.matrix_to_rec709() * space.linear(colour),
            _ => colour,
        }
    }

    /// From its primaries to those of Rec. 709, for values that are already linear.
    pub fn matrix_to_rec709(self) -> Mat3 {
        match self {
            Self::Space(space) => space.primaries.matrix_to(Primaries::REC_709),
            _ => Mat3::IDENTITY,
        }
    }
}
