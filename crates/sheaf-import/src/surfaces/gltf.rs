//! glTF 2.0's material and its Khronos extensions, under the names of MaterialX's `gltf_pbr`.
//!
//! Invariant: glass has an inside only if it has a `thickness`.

use sheaf_scene::{Meaning, OpenPbr, Value};

use super::layers::{
    add_clearcoat, from_alphas, fuzz_roughness, ior_of, sparing_metal, strength_and_tint,
    turned_tangent,
};
use super::{Declaration, Given, Look, colour, direction, number};
use crate::formulas::Term;

pub(super) const PARAMETERS: &[Declaration] = &[
    colour("base_color", 1.0),
    number("metallic", 1.0),
    number("roughness", 1.0),
    direction("normal"),
    direction("tangent"),
    number("transmission", 0.0),
    number("specular", 1.0),
    colour("specular_color", 1.0),
    number("ior", 1.5),
    number("alpha", 1.0),
    number("alpha_mode", 0.0),
    number("alpha_cutoff", 0.5),
    number("iridescence", 0.0),
    number("iridescence_ior", 1.3),
    number("iridescence_thickness", 100.0),
    colour("sheen_color", 0.0),
    number("sheen_roughness", 0.0),
    number("clearcoat", 0.0),
    number("clearcoat_roughness", 0.0),
    direction("clearcoat_normal"),
    colour("emissive", 0.0),
    number("emissive_strength", 1.0),
    number("thickness", 0.0),
    ("attenuation_distance", Meaning::Number, None),
    colour("attenuation_color", 1.0),
    number("anisotropy_strength", 0.0),
    number("anisotropy_rotation", 0.0),
    number("dispersion", 0.0),
];

/// Values of `alpha_mode`. Any other blends.
const OPAQUE: i32 = 0;
const MASK: i32 = 1;

pub(super) fn look<'g>(given: &Given<'_, 'g>) -> Look<'g> {
    let (sheen, sheen_tint) = strength_and_tint(given.get("sheen_color"));
    let sheen_roughness = given.get("sheen_roughness");
    let [normal, tangent] = ["normal", "tangent"].map(|name| given.optional(name));
    let mut surface = OpenPbr {
        base_color: given.value("base_color"),
        base_metalness: given.value("metallic"),
        fuzz_weight: sheen.value,
        fuzz_color: sheen_tint.value,
        fuzz_roughness: fuzz_roughness(sheen_roughness * sheen_roughness),
        thin_film_weight: given.value("iridescence"),
        thin_film_thickness: (given.get("iridescence_thickness") / 1000.0).value,
        thin_film_ior: given.value("iridescence_ior"),
        normal: normal.map(Value::from),
        tangent: turned_tangent(tangent, normal, given.get("anisotropy_rotation")),
        coat_normal: given.optional("clearcoat_normal").map(Value::from),
        ..OpenPbr::default()
    };
    add_specular(given, &mut surface);
    add_transmission(given, &mut surface);
    let (weight, roughness) = (given.get("clearcoat"), given.get("clearcoat_roughness"));
    add_clearcoat(&mut surface, weight, roughness, given.graph.of(1.5));
    let radiance = given.get("emissive") * given.get("emissive_strength");
    Look { surface, radiance, two_sided: true, opacity: opacity(given) }
}

fn add_specular(given: &Given, surface: &mut OpenPbr) {
    let (metalness, ior) = (given.get("metallic"), given.get("ior"));
    let (strength, tint) = strength_and_tint(given.get("specular_color"));
    // An index of 0 stands for an infinite one: the colour is then the reflectance itself.
    let (ior, strength) =
        if ior.is(0.0) { (ior_of(strength), given.graph.of(1.0)) } else { (ior, strength) };
    surface.specular_ior = ior.value;
    surface.specular_weight = sparing_metal(given.get("specular") * strength, metalness);
    surface.specular_color = sparing_metal(tint, metalness);

    let (roughness, stretch) = (given.get("roughness"), given.get("anisotropy_strength"));
    surface.specular_roughness = roughness.value;
    if !stretch.is(0.0) {
        let alpha = roughness * roughness;
        [surface.specular_roughness, surface.specular_roughness_anisotropy] =
            from_alphas(alpha.lerp(1.0, stretch * stretch), alpha);
    }
}

fn add_transmission(given: &Given, surface: &mut OpenPbr) {
    if given.get("transmission").is(0.0) {
        return;
    }
    let [tint, thickness, colour] =
        ["base_color", "thickness", "attenuation_color"].map(|name| given.get(name));
    surface.transmission_weight = given.value("transmission");
    surface.transmission_color = tint.value;
    surface.thin_walled = thickness.is(0.0);
    if surface.thin_walled {
        return;
    }
    // Both are 20 over the Abbe number.
    surface.transmission_dispersion_scale = given.value("dispersion");
    let is_endless = |distance: &Term| distance.constant().is_some_and(|far| !far.is_finite());
    let distance = given.optional("attenuation_distance");
    let Some(distance) = distance.filter(|far| !is_endless(far) && !colour.is(1.0)) else { return };
    (surface.transmission_color, surface.transmission_depth) = (colour.value, distance.value);
    if !tint.is(1.0) {
        given.warn("the base colour of glass that also absorbs is spread over its thickness");
        surface.transmission_color = (colour * tint.power(distance / thickness)).value;
    }
}

fn opacity<'g>(given: &Given<'_, 'g>) -> Term<'g> {
    match given.choice("alpha_mode") {
        OPAQUE => given.graph.of(1.0),
        MASK => 1.0 - given.get("alpha").less(given.get("alpha_cutoff")),
        _ => given.get("alpha"),
    }
}
