//! The conversions that several models need.
//!
//! Invariant: a feature that is constantly off leaves the other parameters as they were.

use sheaf_scene::{Input, OpenPbr, Texture, Value};

use crate::formulas::Term;

/// The most that a dielectric reflects at normal incidence: its index is then about 80.
const GREATEST_REFLECTANCE: f32 = 0.95;

/// The reflectance at normal incidence of a dielectric of index `ior`.
pub fn reflectance_of(ior: Term) -> Term {
    let root = (ior - 1.0) / (ior + 1.0);
    root * root
}

/// The reverse.
pub fn ior_of(reflectance: Term) -> Term {
    let root = reflectance.min(GREATEST_REFLECTANCE).sqrt();
    (1.0 + root) / (1.0 - root)
}

/// The greatest channel of `colour`, and `colour` over that, which for black is white.
pub fn strength_and_tint(colour: Term) -> (Term, Term) {
    let strength = colour.greatest();
    (strength, strength.greater(0.0).choose(colour / strength, 1.0))
}

/// `value` on a dielectric, and 1 on a metal, which OpenPBR's specular parameters would affect.
pub fn sparing_metal(value: Term, metalness: Term) -> Value {
    value.lerp(1.0, metalness).value
}

/// The roughness and anisotropy of the GGX alphas `along` and `across` the tangent. OpenPBR
/// defines `1 - anisotropy` as their ratio, and `roughness^4` as the mean of their squares.
pub fn from_alphas(along: Term, across: Term) -> [Value; 2] {
    let roughness = (along.mul_add(along, across * across) * 0.5).power(0.25);
    [roughness.value, ((along - across) / along).value]
}

/// The same, where the alphas' ratio is `1 - anisotropy` and their product `roughness^4` (Burley
/// 2012).
pub fn stretched(roughness: Term, anisotropy: Term) -> [Value; 2] {
    if anisotropy.is(0.0) {
        return [roughness.value, anisotropy.value];
    }
    let (alpha, aspect) = (roughness * roughness, (1.0 - anisotropy.clamp(0.0, 0.98)).sqrt());
    from_alphas((alpha / aspect).min(1.0), alpha * aspect)
}

/// `tangent`, or else the direction of u, turned anticlockwise by `radians` about the normal.
/// Without a `tangent`, the turn is from u towards v, so it is mirrored with the texture.
pub fn turned_tangent(tangent: Option<Term>, normal: Option<Term>, radians: Term) -> Option<Value> {
    if radians.is(0.0) {
        return tangent.map(Value::from);
    }
    let graph = radians.graph;
    let normal = normal.unwrap_or_else(|| graph.input(Input::Normal)).normalize();
    let local = || graph.combine([radians.cos(), radians.sin(), graph.of(0.0)]).value;
    Some(match tangent {
        Some(tangent) => tangent.rotated(normal, radians).value,
        None => graph.node(Texture::NormalMap { normal: normal.value, local: local() }).value,
    })
}

/// The fuzz that looks like a sheen of this `roughness` (Conty and Kulla 2017), by MaterialX's
/// translation of Standard Surface.
pub fn fuzz_roughness(roughness: Term) -> Value {
    roughness.power(0.4).value
}

/// Adds a coat that, unlike OpenPBR's own, neither darkens the base nor weakens its highlight.
pub fn add_clearcoat(surface: &mut OpenPbr, weight: Term, roughness: Term, ior: Term) {
    (surface.coat_weight, surface.coat_roughness) = (weight.value, roughness.value);
    (surface.coat_ior, surface.coat_darkening) = (ior.value, 0.0.into());
    // OpenPBR divides the base's index by the coat's. Undoing that in glass would bend rays more.
    if surface.transmission_weight == 0.0.into() {
        let [one, base] = [1.0.into(), surface.specular_ior].map(|value| weight.graph.of(value));
        surface.specular_ior = (base / one.lerp(1.0 / ior, weight)).value;
    }
}

/// What is left of `radiance` above the coat.
pub fn through_coat<'g>(surface: &OpenPbr, radiance: Term<'g>) -> Term<'g> {
    radiance * radiance.graph.of(1.0).lerp(surface.coat_color, surface.coat_weight)
}
