//! Between the colour and the distance that artists give a surface, and the medium under it.
//!
//! Invariant: a deep slab of the medium, behind a smooth boundary of index [`IOR`], returns the colour's
//! share of the even light that enters it, to within 0.005; and all of it if the colour is white.

use sheaf_math::transcendental::polynomial;
use sheaf_math::{Real, Rgb};

/// The index that decides how much light is reflected inside (Burley et al. 2018, section 4.4.2).
pub const IOR: f32 = 1.4;

/// The colour is `(1 - k) (1 - A k) / (1 + B k)`, where `k²` is one less the albedo. The form is van de
/// Hulst's, and the constants are fitted to simulated slabs.
pub const FIT: [f32; 2] = [0.49, 3.54];

/// The coefficients of [`stretch`], from the constant up.
pub const STRETCH: [f32; 5] = [4.012, -15.21, 32.34, -34.68, 13.91];

/// The colour of a medium that scatters evenly with this albedo.
#[inline(always)]
pub fn colour_of<F: Real>(albedo: F) -> F {
    let k = albedo.complement().safe_sqrt();
    k.complement() * (k * FIT[0]).complement() / k.mul_add(FIT[1], 1.0)
}

/// The reverse.
#[inline(always)]
pub fn albedo_of<F: Real>(colour: F) -> F {
    let b = colour.mul_add(FIT[1], 1.0 + FIT[0]);
    let k = colour.complement() * 2.0
        / (b + (b.squared() - colour.complement() * (4.0 * FIT[0])).sqrt());
    k.squared().complement().max(0.0)
}

/// The mean free path of such a medium, over the distance at which normalized diffusion looks like it
/// (Burley et al. 2018, section 4.4.2).
#[inline(always)]
pub fn stretch<F: Real>(colour: F) -> F {
    polynomial(colour, STRETCH)
}

/// The extinction and the albedo of the medium that has a colour and a distance. With `anisotropy` it
/// scatters more, so as to look the same when it is deep.
#[inline(always)]
pub fn medium_of<F: Real>(colour: Rgb<F>, distance: Rgb<F>, anisotropy: F) -> [Rgb<F>; 2] {
    let Rgb { r, g, b } = colour;
    let even = Rgb::all(1.0) / (distance * Rgb::new(stretch(r), stretch(g), stretch(b)));
    let albedo = Rgb::new(albedo_of(r), albedo_of(g), albedo_of(b));
    let scattering = even * albedo * anisotropy.complement().recip();
    let extinction = scattering + even * (Rgb::all(1.0) - albedo);
    [extinction, scattering / extinction]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_and_albedo_are_each_the_reverse_of_the_other() {
        assert_eq!([albedo_of(1.0), colour_of(1.0), colour_of(0.0)], [1.0, 1.0, 0.0]);
        for colour in (0..20).map(|step| step as f32 / 20.0) {
            assert!((colour_of(albedo_of(colour)) - colour).abs() < 1e-4, "{colour}");
        }
    }

    #[test]
    fn the_stretch_is_the_papers() {
        assert!((stretch(0.0f32) - 4.012).abs() < 1e-5 && (stretch(1.0f32) - 0.372).abs() < 1e-4);
    }
}
