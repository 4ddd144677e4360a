//! The error between two images.
//!
//! Invariant: every figure is taken on linear RGB, in `f64`, with the second image as the reference.
//! Alpha plays no part.

use sheaf_denoise::relative_squared_error;
use sheaf_scene::{Encoding, Error, Image, Result};

use crate::Picture;

/// How an image differs from a reference.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// The mean luminance of the image, and of the reference.
    pub mean_luminance: [f64; 2],
    /// The root of the mean squared difference of a channel.
    pub rmse: f64,
    /// The mean of `(image - reference)² / (reference² + 0.01)`.
    pub relative_mse: f64,
    /// The first of the largest differences; `None` if the colours are identical.
    pub largest: Option<Difference>,
    /// Red where the image is brighter, blue where it is darker, and white where they agree.
    pub picture: Picture,
}

/// A channel of a pixel at which two images differ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    /// From the top left.
    pub pixel: [u32; 2],
    /// 0 for red, 1 for green, 2 for blue.
    pub channel: usize,
    /// The image less the reference.
    pub amount: f64,
}

impl Comparison {
    /// The image's mean luminance over the reference's; 1 if both are black.
    pub fn luminance_ratio(&self) -> f64 {
        let [image, reference] = self.mean_luminance;
        if image == reference { 1.0 } else { image / reference }
    }
}

/// Measures `image` against `reference`, which must be of the same size.
pub fn compare(image: &Image, reference: &Image) -> Result<Comparison> {
    let Image { width, height, .. } = *image;
    if [width, height] != [reference.width, reference.height] {
        let other = format!("{}x{}", reference.width, reference.height);
        return Err(Error::new(format!("the sizes differ: {width}x{height} and {other}")));
    }
    let mut picture = Picture::black([width, height], [0, 0, width, height]);
    let count = picture.pixels.len();
    let mean_luminance = [image, reference].map(|image| {
        (0..count).map(|index| luminance(colour(image, index))).sum::<f64>() / count as f64
    });
    // Keeps noise in deep shadow from drowning the picture, at any exposure.
    let floor = 0.05 * (mean_luminance[0].abs() + mean_luminance[1].abs()) + f64::MIN_POSITIVE;

    let (mut squared, mut relative, mut largest) = (0.0, 0.0, None::<Difference>);
    for (index, drawn) in picture.pixels.iter_mut().enumerate() {
        let (a, b) = (colour(image, index), colour(reference, index));
        for channel in 0..3 {
            let amount = a[channel] - b[channel];
            squared += amount * amount;
            relative += relative_squared_error(amount * amount, b[channel]);
            if amount.abs() > largest.map_or(0.0, |largest| largest.amount.abs()) {
                let pixel = [index as u32 % width, index as u32 / width];
                largest = Some(Difference { pixel, channel, amount });
            }
        }
        let (a, b) = (luminance(a), luminance(b));
        let local = (0.5 * (a.abs() + b.abs())).max(floor);
        *drawn = diverging(((a - b) / (FULL_COLOUR * local)) as f32);
    }
    let values = 3.0 * count as f64;
    let (rmse, relative_mse) = ((squared / values).sqrt(), relative / values);
    Ok(Comparison { mean_luminance, rmse, relative_mse, largest, picture })
}

/// The relative difference in luminance that is drawn at full strength.
const FULL_COLOUR: f64 = 0.5;

fn colour(image: &Image, index: usize) -> [f64; 3] {
    let [r, g, b, _] = image.linear(index);
    [r, g, b].map(f64::from)
}

/// ITU-R BT.709.
fn luminance([r, g, b]: [f64; 3]) -> f64 {
    0.2126 * r + 0.7152 * g + 0.0722 * b
}

/// Blue at -1, white at 0 and red at 1, in even steps of sRGB.
fn diverging(t: f32) -> [f32; 4] {
    let end = if t > 0.0 { [0.70, 0.05, 0.10] } else { [0.05, 0.30, 0.70] };
    let [r, g, b] = end.map(|end| Encoding::Srgb.decode(1.0 + (end - 1.0) * t.abs().min(1.0)));
    [r, g, b, 1.0]
}

#[cfg(test)]
mod tests {
    use sheaf_scene::Pixels;

    use super::*;

    fn image(width: u32, colours: &[[f32; 3]]) -> Image {
        let pixels = Pixels::Floats(colours.iter().map(|&[r, g, b]| [r, g, b, 1.0]).collect());
        Image { width, height: colours.len() as u32 / width, has_alpha: false, pixels }
    }

    #[test]
    fn figures_and_colours_follow_the_differences() {
        let changed = image(2, &[[1.0; 3], [0.0, 1.0, 1.0], [1.0, 3.0, 1.0], [1.0; 3]]);
        let found = compare(&changed, &image(2, &[[1.0; 3]; 4])).unwrap();
        assert!((found.luminance_ratio() - (4.0 - 0.2126 + 2.0 * 0.7152) / 4.0).abs() < 1e-12);
        assert!((found.rmse.powi(2) - 5.0 / 12.0).abs() < 1e-12);
        assert!((found.relative_mse - 5.0 / 12.0 / 1.01).abs() < 1e-12);
        assert_eq!(found.largest, Some(Difference { pixel: [0, 1], channel: 1, amount: 2.0 }));
        let [same, darker, brighter, _] = found.picture.pixels[..] else { panic!("four pixels") };
        assert_eq!(same, [1.0; 4]);
        assert!(darker[2] > darker[0] && brighter[0] > brighter[2]);
    }

    #[test]
    fn black_agrees_with_black_and_sizes_must_match() {
        let black = image(2, &[[0.0; 3]; 2]);
        let found = compare(&black, &black).unwrap();
        assert_eq!((found.luminance_ratio(), found.rmse, found.largest), (1.0, 0.0, None));
        assert_eq!(found.picture.pixels, [[1.0; 4]; 2]);
        let refusal = compare(&black, &image(1, &[[0.0; 3]; 2])).unwrap_err();
        assert_eq!(refusal.to_string(), "the sizes differ: 2x1 and 1x2");
    }
}
