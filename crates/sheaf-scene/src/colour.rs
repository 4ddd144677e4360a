//! The primaries of RGB colour spaces, and the matrices between them.
//!
//! Invariant: each set of primaries is written once, here, and a conversion between equal ones is
//! exactly the identity.

use glam::{DMat3, DVec3, Mat3};

/// The CIE 1931 chromaticities of an RGB space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Primaries {
    /// Those of red, green and blue.
    pub rgb: [[f64; 2]; 3],
    /// That of equal parts of the three.
    pub white: [f64; 2],
}

const D65: [f64; 2] = [0.3127, 0.3290];
const ACES_WHITE: [f64; 2] = [0.32168, 0.33767];

/// From XYZ to the cone responses of the Bradford transform (Lam 1985), by rows.
const BRADFORD: [[f64; 3]; 3] =
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]];

impl Primaries {
    /// ITU-R BT.709, and sRGB.
    pub const REC_709: Self = Self { rgb: [[0.64, 0.33], [0.3, 0.6], [0.15, 0.06]], white: D65 };
    /// Display P3 (SMPTE EG 432-1).
    pub const P3: Self = Self { rgb: [[0.68, 0.32], [0.265, 0.69], [0.15, 0.06]], white: D65 };
    /// Adobe RGB (1998).
    pub const ADOBE: Self = Self { rgb: [[0.64, 0.33], [0.21, 0.71], [0.15, 0.06]], white: D65 };
    /// ITU-R BT.2020.
    pub const REC_2020: Self =
        Self { rgb: [[0.708, 0.292], [0.17, 0.797], [0.131, 0.046]], white: D65 };
    /// ACES2065-1 (SMPTE ST 2065-1).
    pub const AP0: Self =
        Self { rgb: [[0.7347, 0.2653], [0.0, 1.0], [0.0001, -0.077]], white: ACES_WHITE };
    /// ACEScg (Academy S-2014-004).
    pub const AP1: Self =
        Self { rgb: [[0.713, 0.293], [0.165, 0.83], [0.128, 0.044]], white: ACES_WHITE };
    /// CIE XYZ itself, whose values are absolute: its white is never adapted.
    pub const XYZ: Self = Self { rgb: [[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]], white: [1.0 / 3.0; 2] };

    /// From linear RGB to CIE XYZ (SMPTE RP 177).
    pub fn to_xyz(self) -> DMat3 {
        let [r, g, b] = self.rgb.map(|[x, y]| DVec3::new(x, y, 1.0 - x - y));
        let primaries = DMat3::from_cols(r, g, b);
        primaries * DMat3::from_diagonal(primaries.inverse() * self.white_xyz())
    }

    /// From linear RGB in these primaries to `target`'s. White stays white, by Bradford's
    /// adaptation.
    pub fn matrix_to(self, target: Self) -> Mat3 {
        if self == target {
            return Mat3::IDENTITY;
        }
        let adaptation = if self.rgb == Self::XYZ.rgb || target.rgb == Self::XYZ.rgb {
            DMat3::IDENTITY
        } else {
            let cones = DMat3::from_cols_array_2d(&BRADFORD).transpose();
            let gains = (cones * target.white_xyz()) / (cones * self.white_xyz());
            cones.inverse() * DMat3::from_diagonal(gains) * cones
        };
        (target.to_xyz().inverse() * adaptation * self.to_xyz()).as_mat3()
    }

    /// Whether they are `other`, to the precision with which files state them.
    pub fn is_near(self, other: Self) -> bool {
        let numbers = |of: Self| of.rgb.into_iter().chain([of.white]).flatten();
        numbers(self).zip(numbers(other)).all(|(a, b)| (a - b).abs() < 1e-4)
    }

    fn white_xyz(self) -> DVec3 {
        let [x, y] = self.white;
        DVec3::new(x, y, 1.0 - x - y) / y
    }
}

/// The linear space in which light is multiplied, and in which the picture comes out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WorkingSpace {
    /// Linear Rec. 709.
    #[default]
    Rec709,
    /// ACEScg.
    AcesCg,
}

impl WorkingSpace {
    /// Its primaries.
    pub fn primaries(self) -> Primaries {
        match self {
            Self::Rec709 => Primaries::REC_709,
            Self::AcesCg => Primaries::AP1,
        }
    }

    /// Its ID in the Color Interop Forum's list.
    pub fn interop_id(self) -> &'static str {
        match self {
            Self::Rec709 => "lin_rec709_scene",
            Self::AcesCg => "lin_ap1_scene",
        }
    }
}

/// How linear light becomes the values that a display is sent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum View {
    /// Clipped, with the sRGB curve.
    #[default]
    Srgb,
    /// The ACES output transform for an sRGB display.
    Aces,
    /// AgX, for an sRGB display.
    Agx,
    /// A view of an OpenColorIO config.
    Ocio {
        /// The config's file.
        config: std::path::PathBuf,
        /// By default, the config's first.
        display: Option<String>,
        /// By default, the display's first.
        view: Option<String>,
    },
}
