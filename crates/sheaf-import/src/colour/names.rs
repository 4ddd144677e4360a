//! The names of colour spaces.
//!
//! Invariant: no name has two meanings, once case and punctuation are dropped.

use sheaf_scene::Encoding::{self, Gamma, Linear, Srgb};
use sheaf_scene::Primaries;

use super::{ColourSpace, Tag};

const fn space(primaries: Primaries, encoding: Encoding) -> Tag {
    Tag::Space(ColourSpace { primaries, encoding })
}

/// Each tag's names, between commas, the usual one first.
const NAMES: &[(Tag, &str)] = &[
    (Tag::Data, "raw, data, none, identity, Non-Color, Non-Colour Data, Generic Data"),
    (Tag::Auto, "auto"),
    (
        space(Primaries::REC_709, Srgb),
        "srgb_texture, sRGB, srgb_tx, srgb_rec709, sRGB Encoded Rec.709 (sRGB), \
         Input - Generic - sRGB - Texture",
    ),
    (
        space(Primaries::REC_709, Linear),
        "lin_rec709, linear, lin_srgb, Linear Rec.709, Linear Rec.709 (sRGB), Linear BT.709, \
         Linear - sRGB, scene-linear Rec.709-sRGB",
    ),
    (
        space(Primaries::REC_709, Gamma(1.8)),
        "g18_rec709, g18, gamma18, g18_rec709_tx, Gamma 1.8 Encoded Rec.709, \
         Gamma 1.8 Rec.709 - Texture",
    ),
    (
        space(Primaries::REC_709, Gamma(2.2)),
        "g22_rec709, g22, gamma22, g22_rec709_tx, Gamma 2.2 Encoded Rec.709, Gamma 2.2 Rec.709, \
         Gamma 2.2 Rec.709 - Texture",
    ),
    (
        space(Primaries::REC_709, Gamma(2.4)),
        "g24_rec709, g24, gamma24, g24_rec709_tx, rec709_display, Rec.1886, Rec.1886 Rec.709, \
         Gamma 2.4 Encoded Rec.709, Gamma 2.4 Rec.709 - Texture",
    ),
    (space(Primaries::AP1, Linear), "acescg, lin_ap1, ACES - ACEScg, Linear ACEScg"),
    (
        space(Primaries::AP1, Gamma(2.2)),
        "g22_ap1, g22_ap1_tx, Gamma 2.2 Encoded AP1, Gamma 2.2 AP1 - Texture",
    ),
    (space(Primaries::AP1, Gamma(1.8)), "g18_ap1"),
    (space(Primaries::AP1, Srgb), "srgb_ap1, sRGB Encoded AP1, sRGB Encoded AP1 - Texture"),
    (space(Primaries::AP0, Linear), "ACES2065-1, lin_ap0, ACES - ACES2065-1, Linear ACES"),
    (
        space(Primaries::P3, Srgb),
        "srgb_displayp3, srgb_p3d65, Display P3, sRGB Encoded P3-D65, \
         sRGB Encoded P3-D65 - Texture",
    ),
    (
        space(Primaries::P3, Linear),
        "lin_displayp3, lin_p3d65, Linear P3-D65, Linear Display P3, Linear DCI-P3 D65",
    ),
    (
        // Adobe RGB (1998), section 4.3.1.2: its "2.2" is 563 / 256.
        space(Primaries::ADOBE, Gamma(563.0 / 256.0)),
        "adobergb, g22_adobergb, Gamma 2.2 Encoded AdobeRGB, Adobe RGB (1998)",
    ),
    (space(Primaries::ADOBE, Linear), "lin_adobergb, Linear AdobeRGB"),
    (space(Primaries::REC_2020, Linear), "lin_rec2020, rec2020, Linear Rec.2020, Linear BT.2020"),
    (space(Primaries::REC_2020, Gamma(2.4)), "g24_rec2020"),
    (
        space(Primaries::XYZ, Linear),
        "lin_ciexyzd65, CIE-XYZ-D65, Linear CIE-XYZ D65, CIE XYZ-D65 - Scene-referred",
    ),
];

pub(super) fn all() -> impl Iterator<Item = &'static str> {
    NAMES.iter().filter_map(|(_, names)| names.split(',').next())
}

pub(super) fn primaries() -> impl Iterator<Item = Primaries> {
    NAMES.iter().filter_map(|(tag, _)| match tag {
        Tag::Space(space) => Some(space.primaries),
        _ => None,
    })
}

pub(super) fn find(name: &str) -> Option<Tag> {
    let name = plain(name);
    // The ACES 1 configs put a family first, and interop IDs end in the state of the image.
    let short = name.strip_prefix("utility").unwrap_or(&name);
    let stems = ["", "scene", "display"].into_iter().filter_map(|state| short.strip_suffix(state));
    let exactly = |name: &str| {
        NAMES.iter().find(|(_, names)| names.split(',').any(|known| plain(known) == name))
    };
    stems.filter_map(exactly).next().map(|&(tag, _)| tag)
}

fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
}

#[cfg(test)]
mod tests {
    use sheaf_scene::Rgb;

    use super::*;

    #[test]
    fn every_name_has_one_meaning() {
        for (tag, names) in NAMES {
            names.split(',').for_each(|name| assert_eq!(find(name), Some(*tag), "{name}"));
        }
        for name in ["", "scene", "display", "ACEScct", "lin_ap2"] {
            assert_eq!(find(name), None, "{name}");
        }
    }

    /// The figures are from OpenColorIO 2.6 and its ACES 2.0 studio config.
    #[test]
    fn conversions_match_open_color_io() {
        for (name, expected) in [
            ("Non-Color", [0.7, 0.4, 0.2]),
            ("lin_rec709_scene", [0.7, 0.4, 0.2]),
            ("Utility - sRGB - Texture", [0.44799, 0.13287, 0.03310]),
            ("srgb_rec709_display", [0.44799, 0.13287, 0.03310]),
            ("g18_rec709", [0.52623, 0.19218, 0.05519]),
            ("g22_rec709", [0.45626, 0.13321, 0.02899]),
            ("g24_rec709_tx", [0.42485, 0.11090, 0.02101]),
            ("acescg", [0.92817, 0.36303, 0.16220]),
            ("g22_ap1", [0.69271, 0.09223, 0.00529]),
            ("srgb_ap1", [0.67847, 0.09287, 0.01028]),
            ("ACES2065-1", [1.23402, 0.33630, 0.16172]),
            ("srgb_p3d65_scene", [0.51887, 0.11962, 0.01711]),
            ("lin_displayp3", [0.76748, 0.38738, 0.17445]),
            ("g22_adobergb_scene", [0.58509, 0.13330, 0.02455]),
            ("lin_adobergb", [0.81951, 0.40000, 0.19141]),
            ("lin_rec2020", [0.91272, 0.36430, 0.17081]),
            ("lin_ciexyzd65_scene", [1.55400, 0.08023, 0.16874]),
        ] {
            let colour = find(name).unwrap().to_rec709(Rgb::new(0.7, 0.4, 0.2));
            assert!(colour.abs_diff_eq(expected.into(), 2e-5), "{name}: {colour}");
        }
    }
}
