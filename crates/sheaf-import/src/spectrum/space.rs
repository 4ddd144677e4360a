//! The RGB colour spaces of pbrt-v4, which converts between them without adapting the white.
//!
//! Invariant: a Rec. 709 colour passes through with its bits unchanged.

use glam::{DMat3, DVec3};
use sheaf_scene::{Primaries, Rgb};

/// The luminance of each Rec. 709 primary.
pub(super) const LUMINANCE: DVec3 = DVec3::new(0.2126, 0.7152, 0.0722);

/// The luminance of a Rec. 709 colour.
pub(crate) fn luminance(colour: Rgb) -> f32 {
    colour.as_dvec3().dot(LUMINANCE) as f32
}

/// Primaries and a white point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ColourSpace {
    /// Those of sRGB.
    #[default]
    Rec709,
    /// P3 with a D65 white.
    P3,
    /// ITU-R BT.2020.
    Rec2020,
    /// ACES2065-1.
    Aces,
}

impl ColourSpace {
    /// From linear RGB to CIE XYZ.
    pub(super) fn to_xyz(self) -> DMat3 {
        match self {
            Self::Rec709 => Primaries::REC_709,
            Self::P3 => Primaries::P3,
            Self::Rec2020 => Primaries::REC_2020,
            Self::Aces => Primaries::AP0,
        }
        .to_xyz()
    }

    /// The same light in Rec. 709.
    pub(crate) fn emission(self, colour: Rgb) -> Rgb {
        if self == Self::Rec709 {
            return colour;
        }
        (Self::Rec709.to_xyz().inverse() * self.to_xyz() * colour.as_dvec3()).as_vec3()
    }

    /// The same surface in Rec. 709: white stays white.
    pub(crate) fn reflectance(self, colour: Rgb) -> Rgb {
        self.emission(colour) / self.emission(Rgb::ONE)
    }
}
