//! Integrals against the CIE 1931 observer.
//!
//! Invariant: each channel is scaled so that D65 integrates to one.

use std::sync::LazyLock;

use glam::DVec3;
use sheaf_scene::Rgb;

use super::ColourSpace;

/// CIE standard illuminant D65, from 380 to 780 nm in steps of 10.
const D65: [f64; 41] = [
    50.0, 54.6, 82.8, 91.5, 93.4, 86.7, 104.9, 117.0, 117.8, 114.9, 115.9, 108.8, 109.4, 107.8,
    104.8, 107.7, 104.4, 104.0, 100.0, 96.3, 95.8, 88.7, 90.0, 89.6, 87.7, 83.3, 83.7, 80.0, 80.2,
    82.3, 78.3, 69.7, 71.6, 74.3, 61.6, 69.9, 75.1, 63.6, 46.4, 66.8, 63.4,
];

/// One nanometre of the visible range.
struct Band {
    nm: f64,
    daylight: f64,
    response: DVec3,
}

static BANDS: LazyLock<Vec<Band>> = LazyLock::new(|| {
    let from_xyz = ColourSpace::Rec709.to_xyz().inverse();
    let daylight: Vec<_> = (380..).step_by(10).zip(D65).map(|(nm, p)| [f64::from(nm), p]).collect();
    let band = |nm| Band {
        nm,
        daylight: super::interpolate(&daylight, nm),
        response: from_xyz * observer(nm),
    };
    let mut bands: Vec<_> = (380..=780).map(f64::from).map(band).collect();
    let white: DVec3 = bands.iter().map(|band| band.daylight * band.response).sum();
    for band in &mut bands {
        band.response /= white;
    }
    bands
});

/// The multi-lobe fit of Wyman, Sloan and Shirley 2013, "Simple Analytic Approximations to the
/// CIE XYZ Color Matching Functions".
fn observer(nm: f64) -> DVec3 {
    let lobe = |centre: f64, below: f64, above: f64| {
        let t = (nm - centre) * if nm < centre { below } else { above };
        (-0.5 * t * t).exp()
    };
    DVec3::new(
        0.362 * lobe(442.0, 0.0624, 0.0374) + 1.056 * lobe(599.8, 0.0264, 0.0323)
            - 0.065 * lobe(501.1, 0.0490, 0.0382),
        0.821 * lobe(568.8, 0.0213, 0.0247) + 0.286 * lobe(530.9, 0.0613, 0.0322),
        1.217 * lobe(437.0, 0.0845, 0.0278) + 0.681 * lobe(459.0, 0.0385, 0.0725),
    )
}

/// The colour of light with this power at each wavelength, in nanometres.
pub(crate) fn emission(power: impl Fn(f64) -> f64) -> DVec3 {
    BANDS.iter().map(|band| power(band.nm) * band.response).sum()
}

/// The colour, under D65, of a surface that reflects this fraction at each wavelength.
pub(super) fn reflectance(fraction: impl Fn(f64) -> f64) -> Rgb {
    let reflected = BANDS.iter().map(|band| fraction(band.nm) * band.daylight * band.response);
    reflected.sum::<DVec3>().as_vec3()
}
