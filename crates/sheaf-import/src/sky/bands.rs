//! Light in twelve bands of 30 nm, from 380 to 740 nm.
//!
//! Invariant: a band holds a multiple of the sunlight above the air, so that sunlight is 1 in all.

use std::ops::{Add, Div, Mul};
use std::sync::LazyLock;

use glam::{DVec3, Mat3, Vec4};
use sheaf_scene::Rgb;

use crate::spectrum;

const COUNT: usize = 12;
/// Nanometres.
const FIRST_CENTRE: f32 = 395.0;
const WIDTH: f32 = 30.0;

/// Sunlight above the air in W/m²/nm: ASTM G173, as Bruneton 2017 ("Precomputed Atmospheric
/// Scattering: a New Implementation") bins it.
const SUN: [f64; COUNT] =
    [1.296, 1.677, 1.989, 1.971, 1.872, 1.865, 1.828, 1.744, 1.644, 1.530, 1.444, 1.341];
/// Ozone's cross-section at 233 K in 1e-25 m²: the University of Bremen's, from the same work.
pub const OZONE: [f32; COUNT] =
    [0.008, 0.056, 0.252, 0.723, 1.740, 3.115, 4.445, 4.675, 3.206, 1.854, 0.966, 0.527];

/// Each band's share of the colour of sunlight, whose luminance is 1. A spectrum is taken to be
/// linear between the bands' centres.
static COLOURS: LazyLock<[Rgb; COUNT]> = LazyLock::new(|| {
    let colours: [DVec3; COUNT] = std::array::from_fn(|band| {
        spectrum::radiance(|nm| {
            let place = (nm - f64::from(FIRST_CENTRE)) / f64::from(WIDTH);
            SUN[band] * (1.0 - (place.clamp(0.0, (COUNT - 1) as f64) - band as f64).abs()).max(0.0)
        })
    });
    let luminance = spectrum::luminance(colours.iter().sum::<DVec3>().as_vec3());
    colours.map(|colour| colour.as_vec3() / luminance)
});

/// A number for each band.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bands(Vec4, Vec4, Vec4);

impl Bands {
    pub const ONE: Self = Self(Vec4::ONE, Vec4::ONE, Vec4::ONE);

    pub fn new(values: [f32; COUNT]) -> Self {
        let four = |at: usize| Vec4::from_slice(&values[at..]);
        Self(four(0), four(4), four(8))
    }

    /// `value` of each band's centre, in nanometres.
    pub fn of_wavelength(value: impl Fn(f32) -> f32) -> Self {
        Self::new(std::array::from_fn(|band| value(FIRST_CENTRE + WIDTH * band as f32)))
    }

    /// A reflectance of three steps that has `colour` in sunlight, as nearly as one can.
    pub fn reflectance(colour: Rgb) -> Self {
        let steps = [590.0..800.0, 490.0..590.0, 300.0..490.0];
        let steps = steps.map(|step| Self::of_wavelength(|nm| step.contains(&nm).into()));
        let [red, green, blue] = steps.map(|step| step.colour() / Self::ONE.colour());
        let heights = Mat3::from_cols(red, green, blue).inverse() * colour;
        let heights = heights.clamp(Rgb::ZERO, Rgb::ONE);
        steps[0] * heights.x + steps[1] * heights.y + steps[2] * heights.z
    }

    /// Its colour, where sunlight has a luminance of 1.
    pub fn colour(self) -> Rgb {
        let values = [self.0, self.1, self.2].map(<[f32; 4]>::from);
        values.as_flattened().iter().zip(*COLOURS).map(|(&value, colour)| colour * value).sum()
    }

    pub fn map(self, change: impl Fn(f32) -> f32) -> Self {
        Self(self.0.map(&change), self.1.map(&change), self.2.map(&change))
    }

    pub fn at_least(self, least: f32) -> Self {
        let least = Vec4::splat(least);
        Self(self.0.max(least), self.1.max(least), self.2.max(least))
    }
}

macro_rules! band_by_band {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for Bands {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0), self.1.$method(other.1), self.2.$method(other.2))
            }
        }
    )*};
}

band_by_band!(Add add, Mul mul, Div div);

impl Mul<f32> for Bands {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self(self.0 * factor, self.1 * factor, self.2 * factor)
    }
}
