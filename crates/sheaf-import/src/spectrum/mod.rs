//! Spectra, reduced to linear Rec. 709.
//!
//! Invariant: a flat reflectance is grey and D65 is white, exactly, whatever the error of the fit
//! to the observer. Results are not clamped: a colour outside the gamut has a negative channel.

pub(crate) mod blackbody;
mod cie;
mod named;
mod space;

use glam::DVec3;
use sheaf_scene::Rgb;

pub(crate) use cie::emission as radiance;
pub(crate) use named::{copper, named};
pub(crate) use space::{ColourSpace, luminance};

/// A quantity that varies with wavelength.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Spectrum {
    /// A colour in a space.
    Colour(Rgb, ColourSpace),
    /// A glass, known only by its mean index of refraction.
    Glass(f32),
    /// Planck's law at a temperature in kelvin, with a peak of one.
    Blackbody(f64),
    /// `[nanometres, value]` at rising wavelengths; linear between them and zero outside.
    Samples(Vec<[f64; 2]>),
}

impl Spectrum {
    /// A colour in the working space.
    pub(crate) fn rec709(colour: Rgb) -> Self {
        Self::Colour(colour, ColourSpace::Rec709)
    }

    /// Reads wavelengths and values in turn, or says what is wrong with them.
    pub(crate) fn interleaved(numbers: &[f64]) -> Result<Self, &'static str> {
        let (samples, []) = numbers.as_chunks() else {
            return Err("has a wavelength without a value");
        };
        if samples.len() < 2 {
            return Err("has fewer than two samples");
        }
        if !numbers.iter().all(|&number| (number as f32).is_finite()) {
            return Err("has a number that is not finite");
        }
        if !samples.is_sorted_by(|[a, _], [b, _]| a < b) {
            return Err("has wavelengths that do not rise");
        }
        Ok(Self::Samples(samples.to_vec()))
    }

    /// The colour of a surface that reflects this much, under D65.
    pub(crate) fn reflectance(&self) -> Rgb {
        match self {
            Self::Colour(colour, space) => space.reflectance(*colour),
            Self::Glass(index) => Rgb::splat(*index),
            Self::Blackbody(kelvin) => cie::reflectance(|nm| planck(nm, *kelvin)),
            Self::Samples(samples) => cie::reflectance(|nm| interpolate(samples, nm)),
        }
    }

    /// The colour of a light. As in pbrt (`SpectrumToPhotometric`), a colour keeps its strength,
    /// and any other spectrum is scaled to a luminance of one.
    pub(crate) fn emission(&self) -> Rgb {
        let colour = match self {
            Self::Colour(colour, space) => return space.emission(*colour),
            Self::Glass(_) => cie::emission(|_| 1.0),
            Self::Blackbody(kelvin) => cie::emission(|nm| planck(nm, *kelvin)),
            Self::Samples(samples) => cie::emission(|nm| interpolate(samples, nm)),
        };
        let strength = colour.dot(space::LUMINANCE);
        if strength > 0.0 { (colour / strength).as_vec3() } else { Rgb::ZERO }
    }

    /// Whether it is the same at every wavelength that it covers.
    pub(crate) fn is_flat(&self) -> bool {
        match self {
            Self::Colour(colour, _) => colour.min_element() == colour.max_element(),
            Self::Glass(_) | Self::Blackbody(_) => false,
            Self::Samples(samples) => samples.iter().all(|[_, value]| *value == samples[0][1]),
        }
    }
}

/// The `eta` and `k` of each channel for a metal with this complex index of refraction.
///
/// Reflectance is far from linear in the index, so reducing each spectrum alone shifts the hue.
/// Instead `eta` is reduced alone, and `k` is solved for the metal's true colour at normal
/// incidence (Gulbrandsen 2014, "Artist Friendly Metallic Fresnel").
pub(crate) fn conductor(eta: &Spectrum, k: &Spectrum) -> [Rgb; 2] {
    let (Spectrum::Samples(etas), Spectrum::Samples(ks)) = (eta, k) else {
        return [eta, k].map(|part| part.reflectance().max(Rgb::ZERO));
    };
    let colour = cie::reflectance(|nm| {
        let (n, k) = (interpolate(etas, nm).max(0.0), interpolate(ks, nm));
        ((n - 1.0).powi(2) + k * k) / ((n + 1.0).powi(2) + k * k)
    });
    // Gold's red is just above one in Rec. 709.
    let r = colour.as_dvec3().clamp(DVec3::ZERO, DVec3::splat(0.999));
    let least = (1.0 - r.map(f64::sqrt)) / (1.0 + r.map(f64::sqrt));
    let n = eta.reflectance().as_dvec3().max(least).min(least.recip());
    let k_squared = 4.0 * n * r / (1.0 - r) - (n - 1.0) * (n - 1.0);
    [n.as_vec3(), k_squared.max(DVec3::ZERO).map(f64::sqrt).as_vec3()]
}

fn interpolate(samples: &[[f64; 2]], nm: f64) -> f64 {
    let after = samples.partition_point(|sample| sample[0] < nm);
    match (samples[..after].last(), samples.get(after)) {
        (_, Some(&[at, value])) if at == nm => value,
        (Some([x0, y0]), Some([x1, y1])) => y0 + (y1 - y0) * (nm - x0) / (x1 - x0),
        _ => 0.0,
    }
}

/// Planck's law over its value at the peak, which Wien's law places.
fn planck(nm: f64, kelvin: f64) -> f64 {
    const SECOND_RADIATION_CONSTANT: f64 = 1.438_777e7;
    const WIEN: f64 = 2.897_772e6;
    if kelvin <= 0.0 {
        return 0.0;
    }
    let law = |nm_kelvin: f64| {
        1.0 / (nm_kelvin.powi(5) * (SECOND_RADIATION_CONSTANT / nm_kelvin).exp_m1())
    };
    law(nm * kelvin.max(1.0)) / law(WIEN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_near(found: Rgb, expected: impl Into<Rgb>, tolerance: f32) {
        let expected = expected.into();
        assert!(found.abs_diff_eq(expected, tolerance), "{found} is not {expected}");
    }

    #[test]
    fn a_flat_reflectance_is_grey() {
        let flat = Spectrum::interleaved(&[300.0, 0.4, 900.0, 0.4]).unwrap();
        assert_near(flat.reflectance(), [0.4; 3], 1e-6);
    }

    /// The expected colours are integrals against the tabulated observer, not its fit.
    #[test]
    fn colours_agree_with_the_tabulated_observer() {
        let ramp = Spectrum::interleaved(&[400.0, 0.0, 700.0, 1.0]).unwrap();
        assert_near(ramp.reflectance(), [0.8052, 0.4770, 0.1362], 0.01);
        assert_near(Spectrum::Blackbody(6500.0).emission(), [1.0432, 0.9836, 1.0352], 0.01);
        assert_near(Spectrum::Blackbody(2700.0).emission(), [1.9348, 0.8036, 0.1918], 0.03);
    }

    /// The CIE defines illuminant A as a black body at 2856 K.
    #[test]
    fn illuminant_a_is_a_black_body() {
        let a = named("stdillum-A").unwrap().emission();
        assert_near(Spectrum::Blackbody(2856.0).emission(), a, 0.03);
        assert!((luminance(a) - 1.0).abs() < 1e-3);
    }

    #[test]
    fn a_light_has_unit_luminance_whatever_its_samples_scale() {
        let light = Spectrum::interleaved(&[400.0, 30.0, 700.0, 90.0]).unwrap();
        assert!((luminance(light.emission()) - 1.0).abs() < 1e-6);
        assert_eq!(Spectrum::Blackbody(0.0).emission(), Rgb::ZERO);
    }

    #[test]
    fn sampled_gold_has_the_colour_of_named_gold() {
        let head_on =
            |[n, k]: [Rgb; 2]| ((n - 1.0) * (n - 1.0) + k * k) / ((n + 1.0) * (n + 1.0) + k * k);
        let nm = [360.0, 440.0, 480.0, 500.0, 520.0, 540.0, 560.0, 600.0, 640.0, 700.0, 830.0];
        let eta = [1.73, 1.57, 1.19, 0.851, 0.572, 0.398, 0.317, 0.22, 0.175, 0.16, 0.19];
        let k = [1.85, 1.91, 1.80, 1.887, 2.184, 2.555, 2.837, 3.0, 3.09, 3.96, 5.4];
        let [eta, k] = [eta, k].map(|values| {
            Spectrum::Samples(nm.into_iter().zip(values).map(<[f64; 2]>::from).collect())
        });
        let [named_eta, named_k] = ["metal-Au-eta", "metal-Au-k"].map(|name| named(name).unwrap());
        let expected = [0.999, 0.7825, 0.3434];
        assert_near(head_on(conductor(&named_eta, &named_k)), expected, 1e-3);
        assert_near(head_on(conductor(&eta, &k)), expected, 0.01);
    }

    /// The first column of the matrix in ITU-R BT.2407.
    #[test]
    fn wide_colours_convert() {
        assert_near(ColourSpace::Rec2020.emission(Rgb::X), [1.6605, -0.1246, -0.0182], 1e-4);
        assert_near(ColourSpace::Aces.reflectance(Rgb::ONE), Rgb::ONE, 1e-6);
    }

    #[test]
    fn bad_samples_are_refused() {
        for numbers in [&[400.0, 1.0, 500.0][..], &[500.0, 1.0, 400.0, 1.0], &[500.0, 1.0]] {
            assert!(Spectrum::interleaved(numbers).is_err(), "{numbers:?}");
        }
    }
}
