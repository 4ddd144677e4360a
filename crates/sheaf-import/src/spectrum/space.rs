//! RGB colour spaces.
//!
//! Invariant: a Rec. 709 colour passes through with its bits unchanged.

use glam::{DMat3, DVec3};
use sheaf_scene::Rgb;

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
    /// From linear RGB to CIE XYZ. The primaries are those of pbrt-v4's `util/colorspace.cpp`.
    pub(super) fn to_xyz(self) -> DMat3 {
        const D65: [f64; 2] = [0.3127, 0.3290];
        let [r, g, b, white] = match self {
            Self::Rec709 => [[0.64, 0.33], [0.3, 0.6], [0.15, 0.06], D65],
            Self::P3 => [[0.68, 0.32], [0.265, 0.69], [0.15, 0.06], D65],
            Self::Rec2020 => [[0.708, 0.292], [0.17, 0.797], [0.131, 0.046], D65],
            Self::Aces => [[0.7347, 0.2653], [0.0, 1.0], [0.0001, -0.077], [0.32168, 0.33767]],
        }
        .map(|[x, y]| DVec3::new(x / y, 1.0, (1.0 - x - y) / y));
        let primaries = DMat3::from_cols(r, g, b);
        primaries * DMat3::from_diagonal(primaries.inverse() * white)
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
