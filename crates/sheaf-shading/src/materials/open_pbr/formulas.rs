//! The formulas of OpenPBR 1.1 that do not depend on the view, as graph nodes. Each names its
//! section of the specification.
//!
//! Invariant: none divides by zero or leaves its range, whatever a texture feeds it.

use sheaf_kernel::shader::Math;

use crate::materials::graph::{Graph, Wire};

/// The most that an index made from a reflectance is taken to reflect, in amplitude.
const BRIGHTEST: f32 = 0.98;
/// The same for a metal, in power.
const BRIGHTEST_METAL: f32 = 0.999_99;
/// In micrometres. A thinner film fades away, so that a map of thicknesses meets the bare base.
const THINNEST_FILM: f32 = 0.01;

fn ratio(graph: &mut Graph, a: Wire, b: Wire) -> Wire {
    graph.math(Math::Divide, [a, b])
}

fn squared(graph: &mut Graph, a: Wire) -> Wire {
    graph.multiply(a, a)
}

/// `(1 + a) / (1 - a)`: the index that reflects this amplitude at normal incidence.
fn index_of(graph: &mut Graph, amplitude: Wire) -> Wire {
    let (sum, difference) = (graph.affine(amplitude, 1.0, 1.0), graph.complement(amplitude));
    ratio(graph, sum, difference)
}

/// The inverse of [`index_of`].
fn amplitude_of(graph: &mut Graph, ior: Wire) -> Wire {
    let (difference, sum) = (graph.affine(ior, 1.0, -1.0), graph.affine(ior, 1.0, 1.0));
    ratio(graph, difference, sum)
}

/// The greater of an index and its inverse.
fn at_least_one(graph: &mut Graph, ior: Wire) -> Wire {
    let one = graph.literal(1.0);
    let inverse = ratio(graph, one, ior);
    graph.math(Math::Max, [ior, inverse])
}

/// The widths along the tangent and across it, whose root mean square is `alpha` ("Microfacet
/// model").
pub fn widths(graph: &mut Graph, alpha: Wire, anisotropy: Wire) -> [Wire; 2] {
    let narrowing = graph.complement(anisotropy);
    let square = squared(graph, narrowing);
    let mean_square = graph.affine(square, 0.5, 0.5);
    let mean = graph.math(Math::Sqrt, [mean_square]);
    let along = ratio(graph, alpha, mean);
    [along, graph.multiply(along, narrowing)]
}

/// The index that reflects `weight` times as much as `ior` at normal incidence ("Base Substrate").
pub fn modulated(graph: &mut Graph, ior: Wire, weight: Wire) -> Wire {
    if graph.constant(weight) == Some(1.0) {
        return ior;
    }
    let (amplitude, factor) = (amplitude_of(graph, ior), graph.math(Math::Sqrt, [weight]));
    let scaled = graph.multiply(amplitude, factor);
    let scaled = graph.clamp(scaled, -BRIGHTEST, BRIGHTEST);
    index_of(graph, scaled)
}

/// The base's index relative to a coat of this coverage and index. A ratio under 1 is inverted,
/// since light that came in through the coat is never totally reflected ("Total internal
/// reflection").
pub fn under_coat(graph: &mut Graph, ior: Wire, [share, coat]: [Wire; 2]) -> Wire {
    let relative = ratio(graph, ior, coat);
    let relative = at_least_one(graph, relative);
    graph.math(Math::Lerp, [ior, relative, share])
}

/// The base's roughness as it looks through a rough coat ("Roughening").
pub fn roughened(graph: &mut Graph, base: Wire, coat: Wire, share: Wire) -> Wire {
    let [below, above] = [base, coat].map(|roughness| {
        let alpha = squared(graph, roughness);
        squared(graph, alpha)
    });
    let two = graph.literal(2.0);
    let variance = graph.math(Math::MultiplyAdd, [above, two, below]);
    let variance = graph.clamp(variance, 0.0, 1.0);
    let alpha = graph.math(Math::Sqrt, [variance]);
    let seen = graph.math(Math::Sqrt, [alpha]);
    graph.math(Math::Lerp, [base, seen, share])
}

/// The share of diffuse light from the base that a coat sends back ("Darkening"), from d'Eon's fit
/// to the mean of Fresnel's reflectance, which is quoted there.
pub fn returned(graph: &mut Graph, ior: Wire) -> Wire {
    let index = at_least_one(graph, ior);
    let index = graph.clamp(index, 1.0, 4.0);
    let (upper, slope) =
        (graph.affine(index, 10893.0, -1438.2), graph.affine(index, -774.4, 10212.0));
    let one = graph.literal(1.0);
    let lower = graph.math(Math::MultiplyAdd, [slope, index, one]);
    let quotient = ratio(graph, upper, lower);
    let from_thinner = graph.math(Math::Log, [quotient]);
    let (entering, square) = (graph.complement(from_thinner), squared(graph, index));
    let leaving = ratio(graph, entering, square);
    let (from_denser, is_thinner) = (graph.complement(leaving), graph.math(Math::Less, [ior, one]));
    graph.math(Math::Select, [from_denser, from_thinner, is_thinner])
}

/// How diffuse the light is from a base with facets of this roughness, a dielectric of this index
/// and this share of metal ("Darkening").
pub fn base_roughness(
    graph: &mut Graph,
    (roughness, dielectric): (Wire, Option<Wire>),
    metal: Option<Wire>,
) -> Wire {
    let Some(ior) = dielectric else { return roughness };
    let (amplitude, one) = (amplitude_of(graph, ior), graph.literal(1.0));
    let reflected = squared(graph, amplitude);
    let glossy = graph.math(Math::Lerp, [one, roughness, reflected]);
    metal.map_or(glossy, |share| graph.math(Math::Lerp, [glossy, roughness, share]))
}

/// A film's coverage, which falls to nothing with its thickness.
pub fn faded(graph: &mut Graph, share: Wire, thickness: Wire) -> Wire {
    let presence = graph.affine(thickness, 1.0 / THINNEST_FILM, 0.0);
    let presence = graph.clamp(presence, 0.0, 1.0);
    graph.multiply(share, presence)
}

/// The complex index of a metal with this reflectance and edge tint ("Thin-film iridescence", after
/// Gulbrandsen 2014, "Artist Friendly Metallic Fresnel").
pub fn metal_index(graph: &mut Graph, reflectance: Wire, tint: Wire) -> [Wire; 2] {
    let reflected = graph.clamp(reflectance, 0.0, BRIGHTEST_METAL);
    let (amplitude, negated) =
        (graph.math(Math::Sqrt, [reflected]), graph.affine(reflected, -1.0, 0.0));
    let (greatest, least) = (index_of(graph, amplitude), index_of(graph, negated));
    let eta = graph.math(Math::Lerp, [greatest, least, tint]);
    // Gulbrandsen's `((eta + 1)^2 r - (eta - 1)^2) / (1 - r)`, by its two roots in eta.
    let one = graph.literal(1.0);
    let inverse = ratio(graph, one, greatest);
    let factors = [[greatest, eta], [eta, inverse]].map(|pair| graph.math(Math::Subtract, pair));
    let square = graph.math(Math::Multiply, factors);
    [eta, graph.math(Math::Sqrt, [square])]
}

/// `normal` at unit length and on the same side as `surface`, or that if it has no direction.
pub fn settled(graph: &mut Graph, normal: [Wire; 3], surface: [Wire; 3]) -> [Wire; 3] {
    let [zero, tiny, huge] = [0.0, 1e-30, 1e30].map(|number| graph.literal(number));
    let (square, facing) = (graph.dot(normal, normal), graph.dot(normal, surface));
    let bounds = [[tiny, square], [square, huge]].map(|pair| graph.math(Math::Less, pair));
    let (is_usable, is_behind) =
        (graph.math(Math::Multiply, bounds), graph.math(Math::Less, [facing, zero]));
    let (sign, length) = (graph.affine(is_behind, -2.0, 1.0), graph.math(Math::Sqrt, [square]));
    let scale = ratio(graph, sign, length);
    [0, 1, 2].map(|axis| {
        let unit = graph.multiply(normal[axis], scale);
        graph.math(Math::Select, [surface[axis], unit, is_usable])
    })
}
