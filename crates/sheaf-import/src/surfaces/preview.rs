//! UsdPreviewSurface 2.6.
//!
//! Invariant: what opacity lets through is neither bent nor blurred, and casts no shadow.

use sheaf_scene::{Input, Meaning, OpenPbr, Rgb, Texture, Value};

use super::layers::{add_clearcoat, ior_of, reflectance_of, strength_and_tint};
use super::{Declaration, Given, Look, colour, number};
use crate::formulas::Term;

pub(super) const PARAMETERS: &[Declaration] = &[
    colour("diffuseColor", 0.18),
    colour("emissiveColor", 0.0),
    number("useSpecularWorkflow", 0.0),
    colour("specularColor", 0.0),
    number("metallic", 0.0),
    number("roughness", 0.5),
    number("clearcoat", 0.0),
    number("clearcoatRoughness", 0.01),
    number("opacity", 1.0),
    number("opacityMode", 0.0),
    number("opacityThreshold", 0.0),
    number("ior", 1.5),
    ("normal", Meaning::Vector, Some(Rgb::Z)),
    number("displacement", 0.0),
];

/// The `opacityMode` in which opacity scales everything. In the other, highlights stay.
const PRESENCE: i32 = 1;

pub(super) fn look<'g>(given: &Given<'_, 'g>) -> Look<'g> {
    let normal = normal(given);
    let mut surface = OpenPbr {
        base_color: given.value("diffuseColor"),
        base_metalness: given.value("metallic"),
        specular_roughness: given.value("roughness"),
        specular_ior: given.value("ior"),
        normal,
        coat_normal: normal,
        ..OpenPbr::default()
    };
    if given.choice("useSpecularWorkflow") != 0 {
        let (reflectance, tint) = strength_and_tint(given.get("specularColor"));
        (surface.specular_ior, surface.specular_color) = (ior_of(reflectance).value, tint.value);
        surface.base_metalness = 0.0.into();
    }
    let (mut opacity, threshold) = (given.get("opacity"), given.get("opacityThreshold"));
    let mut radiance = given.get("emissiveColor");
    if !threshold.is(0.0) {
        opacity = threshold.greater(0.0).choose(1.0 - opacity.less(threshold), opacity);
    } else if !opacity.is(1.0) && given.choice("opacityMode") != PRESENCE {
        opacity = keep_highlights(&mut surface, opacity.saturate());
        radiance = radiance / opacity;
    }
    let [weight, roughness, ior] =
        ["clearcoat", "clearcoatRoughness", "ior"].map(|name| given.get(name));
    add_clearcoat(&mut surface, weight, roughness, ior);
    Look { surface, radiance, two_sided: true, opacity }
}

fn normal(given: &Given) -> Option<Value> {
    let local = given.get("normal");
    let is_flat = local.constant().is_some_and(|local| local.x == 0.0 && local.y == 0.0);
    (!is_flat).then(|| {
        let normal = given.graph.input(Input::Normal).value;
        given.graph.node(Texture::NormalMap { normal, local: local.value }).value
    })
}

/// The share of rays that must meet a surface of this `opacity` for its highlights to stay whole.
/// `surface` becomes shinier to match, so that both lobes are right at normal incidence.
fn keep_highlights<'g>(surface: &mut OpenPbr, opacity: Term<'g>) -> Term<'g> {
    let reflectance = reflectance_of(opacity.graph.of(surface.specular_ior));
    // The mean of Schlick's approximation over the hemisphere.
    let mean = reflectance.greater(0.0).choose(reflectance.lerp(1.0, 1.0 / 21.0), 0.0);
    let presence = mean.lerp(1.0, opacity);
    surface.specular_ior = ior_of(reflectance / presence).value;
    surface.base_weight = (opacity * (1.0 - reflectance) / (presence - reflectance)).value;
    surface.base_metalness = (opacity / presence * surface.base_metalness).value;
    presence
}
