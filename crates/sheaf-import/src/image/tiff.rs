//! TIFF files, `.tx` among them: the first image, which is the finest level of a texture. They are
//! read without `image`, which refuses halves, grey floats, and grey with alpha.
//!
//! Invariant: as in OpenEXR, colours are not divided by alpha.

use std::io::Cursor;

use tiff::ColorType;
use tiff::decoder::{ChunkType, Decoder, DecodingResult, Limits};
use tiff::tags::Tag;

use super::stored::{CMYK, Declared, Samples, Stored};
use super::{Fault, check_size};

/// Where the samples of a pixel are, and what they are.
#[derive(Clone, Copy)]
struct Layout {
    pixels: usize,
    /// Each channel is a whole image, and they follow one another.
    is_planar: bool,
    /// The channels before alpha: 1 for grey, 3 for RGB, 4 for CMYK.
    colours: usize,
    has_alpha: bool,
}

pub fn decode(bytes: &[u8], warn: &dyn Fn(&str)) -> Result<Stored, Fault> {
    // The size is checked below, against our own limit.
    let mut limits = Limits::default();
    (limits.decoding_buffer_size, limits.intermediate_buffer_size) = (1 << 33, bytes.len());
    let mut decoder = Decoder::new(Cursor::new(bytes))?.with_limits(limits);
    let size = <[u32; 2]>::from(decoder.dimensions()?).map(|side| side as usize);
    check_size(size[0], size[1])?;
    let kind = decoder.colortype()?;
    let (colours, has_alpha) = match kind {
        _ if ![8, 16, 32, 64].contains(&kind.bit_depth()) => return Err(unsupported(kind)),
        ColorType::Gray(_) => (1, false),
        ColorType::GrayA(_) | ColorType::Multiband { num_samples: 2, .. } => (1, true),
        ColorType::RGB(_) | ColorType::Multiband { num_samples: 3, .. } => (3, false),
        ColorType::RGBA(_) | ColorType::Multiband { num_samples: 4, .. } => (3, true),
        ColorType::CMYK(_) => (4, false),
        ColorType::CMYKA(_) => (4, true),
        _ => return Err(unsupported(kind)),
    };
    check_arrangement(&mut decoder, kind)?;
    if colours == 4 {
        warn(CMYK);
    }
    let mut values = DecodingResult::U8(Vec::new());
    let is_planar = decoder.read_image_to_buffer(&mut values)?.planes > 1;
    let layout = Layout { pixels: size[0] * size[1], is_planar, colours, has_alpha };
    let samples = match values {
        DecodingResult::U8(values) => {
            let byte = |value: f32| (value * 255.0 + 0.5) as u8;
            let pixels = layout.rgba(&values, |value| f32::from(value) / 255.0)?;
            Samples::Bytes(pixels.map(|pixel| pixel.map(byte)).collect())
        }
        DecodingResult::U16(values) => {
            Samples::Fractions(layout.rgba(&values, |value| f32::from(value) / 65_535.0)?.collect())
        }
        DecodingResult::U32(values) => Samples::Fractions(
            layout.rgba(&values, |value| value as f32 / u32::MAX as f32)?.collect(),
        ),
        DecodingResult::F16(values) => Samples::Floats(layout.rgba(&values, f32::from)?.collect()),
        DecodingResult::F32(values) => Samples::Floats(layout.rgba(&values, f32::from)?.collect()),
        DecodingResult::F64(values) => {
            Samples::Floats(layout.rgba(&values, |value| value as f32)?.collect())
        }
        _ => return Err("signed and 64-bit integer samples are not supported".into()),
    };
    Ok(Stored { size, samples, has_alpha, is_grey: colours == 1, declared: Declared::Nothing })
}

/// Refuses two arrangements that `tiff` 0.11 gets wrong. It pads the last row of tiles only in the
/// first plane, and it drops extra channels before it undoes a predictor.
fn check_arrangement(decoder: &mut Decoder<Cursor<&[u8]>>, kind: ColorType) -> Result<(), Fault> {
    let mut number = |tag| decoder.find_tag_unsigned::<u16>(tag).map(|found| found.unwrap_or(1));
    let is_planar = number(Tag::PlanarConfiguration)? == 2;
    let (channels, is_predicted) = (number(Tag::SamplesPerPixel)?, number(Tag::Predictor)? != 1);
    let is_ragged = decoder.get_chunk_type() == ChunkType::Tile
        && !decoder.dimensions()?.1.is_multiple_of(decoder.chunk_dimensions().1);
    if is_planar && channels > 1 && is_ragged {
        return Err("tiles of separate planes are not supported: save it interleaved".into());
    }
    if !is_planar && is_predicted && channels > kind.num_samples() {
        return Err("extra channels are not supported with a predictor: save it without".into());
    }
    Ok(())
}

fn unsupported(kind: ColorType) -> Fault {
    format!("TIFF pixels of the kind {kind:?} are not supported: save it as RGB or grey").into()
}

impl Layout {
    /// The pixels of `values`, each of which `widen` makes a float with white at 1.
    fn rgba<T: Copy>(
        self,
        values: &[T],
        widen: impl Fn(T) -> f32,
    ) -> Result<impl Iterator<Item = [f32; 4]>, Fault> {
        let channels = values.len() / self.pixels;
        if channels < self.colours + usize::from(self.has_alpha) {
            return Err("some of its channels are missing".into());
        }
        let (step, stride) = if self.is_planar { (1, self.pixels) } else { (channels, 1) };
        Ok((0..self.pixels).map(move |pixel| {
            let sample = |channel: usize| widen(values[pixel * step + channel * stride]);
            let [r, g, b] = [0, 1, 2].map(|channel| match self.colours {
                1 => sample(0),
                3 => sample(channel),
                _ => (1.0 - sample(channel)) * (1.0 - sample(3)),
            });
            [r, g, b, if self.has_alpha { sample(self.colours) } else { 1.0 }]
        }))
    }
}
