//! The Disney BSDF (Burley 2012 and 2015), under the names of MaterialX's `disney_principled`.
//!
//! Invariant: `specular` gives the index of what is opaque, and `ior` that of what is clear.

use sheaf_scene::{Meaning, OpenPbr, Rgb};

use super::layers::{
    add_clearcoat, fuzz_roughness, ior_of, sparing_metal, strength_and_tint, stretched,
};
use super::{Declaration, Given, Look, colour, number};

pub(super) const PARAMETERS: &[Declaration] = &[
    colour("baseColor", 0.16),
    number("metallic", 0.0),
    number("roughness", 0.5),
    number("anisotropic", 0.0),
    number("specular", 0.5),
    number("specularTint", 0.0),
    number("sheen", 0.0),
    number("sheenTint", 0.5),
    number("clearcoat", 0.0),
    number("clearcoatGloss", 1.0),
    number("specTrans", 0.0),
    number("ior", 1.5),
    number("subsurface", 0.0),
    ("subsurfaceDistance", Meaning::Vector, Some(Rgb::ONE)),
];

pub(super) fn look<'g>(given: &Given<'_, 'g>) -> Look<'g> {
    let (graph, base) = (given.graph, given.get("baseColor"));
    let (metalness, clear) = (given.get("metallic"), given.get("specTrans"));
    let hue = strength_and_tint(base).1;
    let tint = |name| graph.of(1.0).lerp(hue, given.get(name));
    let [specular_roughness, specular_roughness_anisotropy] =
        stretched(given.get("roughness"), given.get("anisotropic") * 0.9);
    let mut surface = OpenPbr {
        base_color: base.value,
        base_metalness: metalness.value,
        specular_color: sparing_metal(tint("specularTint"), metalness),
        specular_roughness,
        specular_roughness_anisotropy,
        specular_ior: ior_of(given.get("specular") * 0.08).lerp(given.get("ior"), clear).value,
        transmission_weight: clear.value,
        // Once on the way in, and once on the way out.
        transmission_color: base.sqrt().value,
        subsurface_weight: given.value("subsurface"),
        subsurface_color: base.value,
        subsurface_radius_scale: given.value("subsurfaceDistance"),
        fuzz_weight: (given.get("sheen") * (1.0 - metalness) * (1.0 - clear)).value,
        fuzz_color: tint("sheenTint").value,
        fuzz_roughness: fuzz_roughness(graph.of(0.3)),
        ..OpenPbr::default()
    };
    let coat_alpha = graph.of(0.1).lerp(0.001, given.get("clearcoatGloss"));
    add_clearcoat(&mut surface, given.get("clearcoat") * 0.25, coat_alpha.sqrt(), graph.of(1.5));
    Look { surface, radiance: graph.of(0.0), two_sided: false, opacity: graph.of(1.0) }
}
