//! pbrt-v4's named spectra, reduced to linear Rec. 709.
//!
//! The figures are integrals, at every nanometre, of the measurements in pbrt-v4's
//! `util/spectrum.cpp` against the tabulated CIE 1931 observer. They are reduced as sampled spectra
//! are, so naming a spectrum and listing its samples give the same colour.

use sheaf_scene::Rgb;

use super::Spectrum;

/// A name, then `eta` and `k` as [`super::conductor`] pairs them.
type Metal = (&'static str, [f32; 3], [f32; 3]);

const COPPER: Metal = ("Cu", [0.1045, 0.9782, 1.2047], [2.852, 2.6235, 2.3607]);

const METALS: [Metal; 7] = [
    ("Ag", [0.1285, 0.1235, 0.1509], [4.0943, 3.3276, 2.4087]),
    ("Al", [1.4074, 0.9267, 0.584], [7.6839, 6.5961, 5.3304]),
    ("Au", [0.0801, 0.4047, 1.5614], [17.8615, 2.3382, 1.7179]),
    COPPER,
    ("CuZn", [0.4184, 0.5199, 1.1231], [4.0637, 2.6586, 1.81]),
    ("MgO", [1.7337, 1.7409, 1.7535], [0.0, 0.0, 0.0]),
    ("TiO2", [2.8604, 2.9565, 3.1855], [0.0016, 0.0337, 0.0224]),
];

/// The index of refraction, weighted by luminance under D65.
const GLASSES: [(&str, f32); 7] = [
    ("BK7", 1.5184),
    ("BAF10", 1.6729),
    ("FK51A", 1.4877),
    ("LASF9", 1.8556),
    ("F5", 1.6769),
    ("F10", 1.7334),
    ("F11", 1.7909),
];

/// The colour at a luminance of one.
const ILLUMINANTS: [(&str, [f32; 3]); 16] = [
    ("stdillum-A", [1.845, 0.8261, 0.2334]),
    ("stdillum-D50", [1.0866, 0.9995, 0.7497]),
    ("stdillum-D65", [1.0, 1.0, 1.0]),
    ("stdillum-F1", [0.9543, 1.0193, 0.9437]),
    ("stdillum-F2", [1.3401, 0.943, 0.5629]),
    ("stdillum-F3", [1.5764, 0.8911, 0.3809]),
    ("stdillum-F4", [1.8063, 0.8342, 0.2671]),
    ("stdillum-F5", [0.9154, 1.0362, 0.8903]),
    ("stdillum-F6", [1.3161, 0.9578, 0.4865]),
    ("stdillum-F7", [1.0003, 1.0002, 0.9974]),
    ("stdillum-F8", [1.1767, 0.9757, 0.7201]),
    ("stdillum-F9", [1.3768, 0.9314, 0.5694]),
    ("stdillum-F10", [1.1776, 0.9756, 0.7184]),
    ("stdillum-F11", [1.4121, 0.9247, 0.5316]),
    ("stdillum-F12", [1.7684, 0.8451, 0.2708]),
    ("illum-acesD60", [1.0469, 0.9946, 0.9155]),
];

/// The spectrum that pbrt calls `name`.
pub(crate) fn named(name: &str) -> Option<Spectrum> {
    if let Some(glass) = name.strip_prefix("glass-") {
        let (_, index) = GLASSES.iter().find(|entry| entry.0 == glass)?;
        return Some(Spectrum::Glass(*index));
    }
    let colour = if let Some(metal) = name.strip_prefix("metal-") {
        let (metal, part) = metal.split_once('-')?;
        let (_, eta, k) = METALS.iter().find(|entry| entry.0 == metal)?;
        match part {
            "eta" => eta,
            "k" => k,
            _ => return None,
        }
    } else {
        &ILLUMINANTS.iter().find(|entry| entry.0 == name)?.1
    };
    Some(Spectrum::rec709(Rgb::from(*colour)))
}

/// The `eta` and `k` of pbrt's default metal.
pub(crate) fn copper() -> [Spectrum; 2] {
    [COPPER.1, COPPER.2].map(|part| Spectrum::rec709(part.into()))
}
