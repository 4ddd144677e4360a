//! The colour of a temperature, as UsdLux defines it.
//!
//! Invariant: its luminance is 1. It is not the black body of `spectrum`: stages are lit to match
//! `UsdLuxBlackbodyTemperatureAsRgb`, whose 6500 K is slightly pink.

use sheaf_scene::Rgb;

/// Every 500 K from 1000 K to 10000 K, from OpenUSD's `usdLux/blackbody.cpp`.
const COLOURS: [[f32; 3]; 19] = [
    [1.0, 0.027490, 0.0],
    [1.0, 0.149664, 0.0],
    [1.0, 0.256644, 0.008095],
    [1.0, 0.372033, 0.067450],
    [1.0, 0.476725, 0.153601],
    [1.0, 0.570376, 0.259196],
    [1.0, 0.653480, 0.377155],
    [1.0, 0.726878, 0.501606],
    [1.0, 0.791543, 0.628050],
    [1.0, 0.848462, 0.753228],
    [1.0, 0.898581, 0.874905],
    [1.0, 0.942771, 0.991642],
    [0.906947, 0.890456, 1.0],
    [0.828247, 0.841838, 1.0],
    [0.765791, 0.801896, 1.0],
    [0.715255, 0.768579, 1.0],
    [0.673683, 0.740423, 1.0],
    [0.638992, 0.716359, 1.0],
    [0.609681, 0.695588, 1.0],
];

const LUMINANCE: Rgb = Rgb::new(0.2126, 0.7152, 0.0722);

/// A Catmull-Rom spline through the table, whose ends repeat.
pub fn colour(kelvin: f64) -> Rgb {
    let last = COLOURS.len() - 1;
    let place = ((kelvin as f32 - 1000.0) / 500.0).clamp(0.0, last as f32);
    let knot =
        |offset| Rgb::from(COLOURS[(place as usize).saturating_add_signed(offset).min(last)]);
    let ([a, b, c, d], t) = ([-1, 0, 1, 2].map(knot), place.fract());
    let bend = 2.0 * a - 5.0 * b + 4.0 * c - d + t * (3.0 * (b - c) + d - a);
    let colour = b + 0.5 * t * (c - a + t * bend);
    (colour / colour.dot(LUMINANCE)).max(Rgb::ZERO)
}
