//! OpenPBR 1.1, with the parameters that belong to the material and not to its surface.
//!
//! Invariant: a luminance of one nit is a radiance of 1, as in Cycles and MaterialX.

use sheaf_scene::{OpenPbr, Value};

use super::layers::through_coat;
use super::{Declaration, Given, Look, colour, direction, number};

const OTHERS: &[Declaration] = &[
    number("emission_luminance", 0.0),
    colour("emission_color", 1.0),
    number("geometry_opacity", 1.0),
    number("geometry_thin_walled", 0.0),
    direction("geometry_normal"),
    direction("geometry_tangent"),
    direction("geometry_coat_normal"),
    direction("geometry_coat_tangent"),
];

pub(super) fn declarations() -> Vec<Declaration> {
    let own = OpenPbr::default().values();
    own.map(|(parameter, default)| (parameter.name, parameter.meaning, default.constant()))
        .chain(OTHERS.iter().copied())
        .collect()
}

pub(super) fn look<'g>(given: &Given<'_, 'g>) -> Look<'g> {
    let direction = |name| given.optional(name).map(Value::from);
    let mut surface = OpenPbr {
        thin_walled: given.choice("geometry_thin_walled") != 0,
        normal: direction("geometry_normal"),
        tangent: direction("geometry_tangent"),
        coat_normal: direction("geometry_coat_normal"),
        coat_tangent: direction("geometry_coat_tangent"),
        ..OpenPbr::default()
    };
    for (parameter, value) in surface.values_mut() {
        *value = given.value(parameter.name);
    }
    let radiance = given.get("emission_color") * given.get("emission_luminance");
    Look {
        radiance: through_coat(&surface, radiance),
        two_sided: surface.thin_walled,
        opacity: given.get("geometry_opacity"),
        surface,
    }
}
