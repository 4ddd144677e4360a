//! Autodesk's Standard Surface 1.0.1, as MaterialX's `standard_surface.mtlx` defines it.
//!
//! Invariant: the coat changes the base's colour only as `coat_affect_color` asks.

use std::f32::consts::TAU;

use sheaf_scene::{Meaning, OpenPbr, Rgb, Value};

use super::layers::{fuzz_roughness, sparing_metal, stretched, through_coat, turned_tangent};
use super::{Declaration, Given, Look, colour, direction, number};
use crate::formulas::{LUMINANCES, Term};

pub(super) const PARAMETERS: &[Declaration] = &[
    number("base", 1.0),
    colour("base_color", 0.8),
    number("diffuse_roughness", 0.0),
    number("metalness", 0.0),
    number("specular", 1.0),
    colour("specular_color", 1.0),
    number("specular_roughness", 0.2),
    number("specular_IOR", 1.5),
    number("specular_anisotropy", 0.0),
    number("specular_rotation", 0.0),
    number("transmission", 0.0),
    colour("transmission_color", 1.0),
    number("transmission_depth", 0.0),
    colour("transmission_scatter", 0.0),
    number("transmission_scatter_anisotropy", 0.0),
    number("transmission_dispersion", 0.0),
    number("transmission_extra_roughness", 0.0),
    number("subsurface", 0.0),
    colour("subsurface_color", 1.0),
    ("subsurface_radius", Meaning::Vector, Some(Rgb::ONE)),
    number("subsurface_scale", 1.0),
    number("subsurface_anisotropy", 0.0),
    number("sheen", 0.0),
    colour("sheen_color", 1.0),
    number("sheen_roughness", 0.3),
    number("coat", 0.0),
    colour("coat_color", 1.0),
    number("coat_roughness", 0.1),
    number("coat_anisotropy", 0.0),
    number("coat_rotation", 0.0),
    number("coat_IOR", 1.5),
    direction("coat_normal"),
    number("coat_affect_color", 0.0),
    number("coat_affect_roughness", 0.0),
    number("thin_film_thickness", 0.0),
    number("thin_film_IOR", 1.5),
    number("emission", 0.0),
    colour("emission_color", 1.0),
    ("opacity", Meaning::Vector, Some(Rgb::ONE)),
    number("thin_walled", 0.0),
    direction("normal"),
    direction("tangent"),
];

pub(super) fn look<'g>(given: &Given<'_, 'g>) -> Look<'g> {
    let (metalness, abbe) = (given.get("metalness"), given.get("transmission_dispersion"));
    let [specular_roughness, specular_roughness_anisotropy] =
        stretched(roughness(given), given.get("specular_anisotropy"));
    let [coat_roughness, coat_roughness_anisotropy] =
        stretched(given.get("coat_roughness"), given.get("coat_anisotropy"));
    // MaterialX turns clockwise.
    let tangent = |normal, turns| {
        turned_tangent(given.optional("tangent"), given.optional(normal), given.get(turns) * -TAU)
    };
    let nanometres = given.get("thin_film_thickness");
    let surface = OpenPbr {
        base_weight: given.value("base"),
        base_color: deepened(given, "base_color"),
        base_diffuse_roughness: given.value("diffuse_roughness"),
        base_metalness: metalness.value,
        specular_weight: sparing_metal(given.get("specular"), metalness),
        specular_color: given.value("specular_color"),
        specular_roughness,
        specular_ior: given.value("specular_IOR"),
        specular_roughness_anisotropy,
        transmission_weight: given.value("transmission"),
        transmission_color: given.value("transmission_color"),
        transmission_depth: given.value("transmission_depth"),
        transmission_scatter: given.value("transmission_scatter"),
        transmission_scatter_anisotropy: given.value("transmission_scatter_anisotropy"),
        transmission_dispersion_scale: abbe.greater(0.0).value,
        transmission_dispersion_abbe_number: abbe.greater(0.0).choose(abbe, 20.0).value,
        subsurface_weight: given.value("subsurface"),
        subsurface_color: deepened(given, "subsurface_color"),
        subsurface_radius: given.value("subsurface_scale"),
        subsurface_radius_scale: given.value("subsurface_radius"),
        subsurface_scatter_anisotropy: given.value("subsurface_anisotropy"),
        fuzz_weight: (given.get("sheen") * (1.0 - metalness)).value,
        fuzz_color: given.value("sheen_color"),
        fuzz_roughness: fuzz_roughness(given.get("sheen_roughness")),
        coat_weight: given.value("coat"),
        coat_color: given.value("coat_color"),
        coat_roughness,
        coat_roughness_anisotropy,
        coat_ior: given.value("coat_IOR"),
        coat_darkening: 0.0.into(),
        thin_film_weight: nanometres.greater(0.0).value,
        thin_film_thickness: (nanometres / 1000.0).value,
        thin_film_ior: given.value("thin_film_IOR"),
        thin_walled: given.choice("thin_walled") != 0,
        subsurface_method: None,
        normal: given.optional("normal").map(Value::from),
        tangent: tangent("normal", "specular_rotation"),
        coat_normal: given.optional("coat_normal").map(Value::from),
        coat_tangent: tangent("coat_normal", "coat_rotation"),
    };
    Look {
        radiance: through_coat(&surface, given.get("emission_color") * given.get("emission")),
        two_sided: surface.thin_walled,
        opacity: opacity(given),
        surface,
    }
}

/// The colour `name`, as the coat saturates it.
fn deepened(given: &Given, name: &str) -> Value {
    let extra = given.get("coat").saturate() * given.get("coat_affect_color");
    if extra.is(0.0) { given.value(name) } else { given.get(name).power(extra + 1.0).value }
}

fn roughness<'g>(given: &Given<'_, 'g>) -> Term<'g> {
    let extra = given.get("transmission_extra_roughness") * given.get("transmission");
    if !extra.is(0.0) {
        given.warn("transmission_extra_roughness roughens the reflection too");
    }
    let coat = given.get("coat_affect_roughness") * given.get("coat") * given.get("coat_roughness");
    (given.get("specular_roughness") + extra).lerp(1.0, coat)
}

fn opacity<'g>(given: &Given<'_, 'g>) -> Term<'g> {
    let opacity = given.get("opacity");
    match opacity.constant() {
        Some(grey) if grey.min_element() == grey.max_element() => return opacity,
        Some(_) => given.warn("a coloured opacity is taken as its luminance"),
        None => {}
    }
    opacity.dot(LUMINANCES)
}
