//! PNG, TGA, BMP, QOI and Radiance files, which `image` decodes.
//!
//! Invariant: a file's signature decides its format. Only TGA, which has none, goes by its name.

use std::io::Cursor;

use image::codecs::png::PngDecoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};

use super::stored::{Declared, Samples, Stored};
use super::{Fault, check_size};
use crate::colour::{ColourSpace, Tag};

pub fn decode(bytes: &[u8], extension: &str) -> Result<Stored, Fault> {
    let format = image::guess_format(bytes).ok().or(ImageFormat::from_extension(extension));
    match format.ok_or("it is in no known format")? {
        ImageFormat::Png => {
            let decoder = PngDecoder::with_limits(Cursor::new(bytes), Limits::default())?;
            // The two gammas that Hydra knows (`hio/stbImage.cpp`). An sRGB chunk gives the first.
            let declared = match decoder.gamma_value()? {
                Some(0.354..0.555) => Declared::Hint(Tag::Space(ColourSpace::SRGB)),
                Some(0.9..1.1) => Declared::Hint(Tag::Data),
                _ => Declared::Nothing,
            };
            samples(decoder, declared)
        }
        format => {
            let reader = ImageReader::with_format(Cursor::new(bytes), format);
            samples(reader.into_decoder()?, Declared::Nothing)
        }
    }
}

fn samples(decoder: impl ImageDecoder, declared: Declared) -> Result<Stored, Fault> {
    let size = <[u32; 2]>::from(decoder.dimensions()).map(|side| side as usize);
    check_size(size[0], size[1])?;
    let colour = decoder.color_type();
    let decoded = DynamicImage::from_decoder(decoder)?;
    let samples = match colour.bytes_per_pixel() / colour.channel_count() {
        // `image` takes grey to RGBA through floats, which takes longer than decoding it.
        1 if !colour.has_color() => {
            let widen =
                |pixel: &[u8]| [pixel[0], pixel[0], pixel[0], *pixel.get(1).unwrap_or(&u8::MAX)];
            Samples::Bytes(
                decoded.as_bytes().chunks_exact(colour.channel_count().into()).map(widen).collect(),
            )
        }
        1 => Samples::Bytes(decoded.into_rgba8().as_chunks().0.to_vec()),
        2 => {
            let fractions = |pixel: &[u16; 4]| pixel.map(|value| f32::from(value) / 65_535.0);
            Samples::Fractions(decoded.into_rgba16().as_chunks().0.iter().map(fractions).collect())
        }
        _ => Samples::Floats(decoded.into_rgba32f().as_chunks().0.to_vec()),
    };
    Ok(Stored {
        size,
        samples,
        has_alpha: colour.has_alpha(),
        is_grey: !colour.has_color(),
        declared,
    })
}
