//! The light of a body whose temperature varies, as a formula in a graph.
//!
//! Invariant: from 550 K to 12,000 K it is within 2% of the brightest channel of Planck's law integrated
//! against the observer. Colour, and the logarithm of luminance, are nearly linear in 1/T.

use glam::DVec3;
use sheaf_scene::Rgb;

use super::{planck, radiance, space::LUMINANCE};
use crate::term::Term;

/// The temperatures between which it interpolates, from hot to cold.
const KNOTS: [f64; 16] = [
    1e5, 25000.0, 13000.0, 8500.0, 6500.0, 5200.0, 4100.0, 3300.0, 2500.0, 1900.0, 1400.0, 1050.0,
    800.0, 660.0, 550.0, 100.0,
];

/// The curve through `value` of the light at each knot.
fn curve(kelvin: Term, value: impl Fn(f64, DVec3) -> Rgb) -> Term {
    let (graph, coldness) = (kelvin.graph, 1.0 / kelvin.max(1.0));
    let knot =
        |at: f64| (graph.of(at.recip() as f32), graph.of(value(at, radiance(|nm| planck(nm, at)))));
    coldness.ramp(&KNOTS.map(knot), |_, low, high| coldness.linearstep(low, high))
}

/// Its colour at a luminance of one, without the negative channels.
fn colour(kelvin: Term) -> Term {
    curve(kelvin, |_, light| (light / light.dot(LUMINANCE)).max(DVec3::ZERO).as_vec3())
}

/// Planck's law with a peak of one, where a flat spectrum of one has a luminance of one.
pub(crate) fn with_unit_peak(kelvin: Term) -> Term {
    // The peak grows as the fifth power of the temperature.
    let flat = radiance(|_| 1.0).dot(LUMINANCE);
    let level = |at: f64, light: DVec3| {
        Rgb::splat(((light.dot(LUMINANCE) / flat).ln() + 5.0 * at.ln()) as f32)
    };
    colour(kelvin) * (curve(kelvin, level) - 5.0 * kelvin.max(1.0).ln()).exp()
}

/// Fire for pictures: Planck's colour, at a luminance of `(T / 1000 K)^4` after Stefan and Boltzmann.
/// That fades from 1000 K to nothing at 600 K, about where a body stops being seen to glow.
pub(crate) fn fire(kelvin: Term) -> Term {
    let square = (kelvin * 1e-3) * (kelvin * 1e-3);
    colour(kelvin) * (square * square * kelvin.smoothstep(600.0, 1000.0))
}

#[cfg(test)]
mod tests {
    use sheaf_scene::Scene;

    use super::*;
    use crate::term::formula;

    fn at(kelvin: f32, law: fn(Term) -> Term) -> DVec3 {
        let value = formula(&mut Scene::default(), [kelvin.into()], |[kelvin]| law(kelvin));
        value.constant().unwrap().as_dvec3()
    }

    #[test]
    fn the_formula_follows_the_integral() {
        for kelvin in (0..53).map(|step| 550.0 * 1.06f64.powi(step)) {
            let exact = radiance(|nm| planck(nm, kelvin)) / radiance(|_| 1.0).dot(LUMINANCE);
            let error = (at(kelvin as f32, with_unit_peak) - exact.max(DVec3::ZERO)).abs();
            assert!(
                error.max_element() < 0.02 * exact.max_element(),
                "{kelvin}: {error} of {exact}"
            );
        }
    }

    #[test]
    fn fire_is_dark_when_cold_and_grows_as_the_fourth_power() {
        assert_eq!([at(-5.0, fire), at(300.0, fire)], [DVec3::ZERO; 2]);
        assert!((at(3000.0, fire).dot(LUMINANCE) / 81.0 - 1.0).abs() < 1e-3);
    }
}
