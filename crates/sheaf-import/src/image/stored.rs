//! From the numbers in an image file to what they mean.
//!
//! Invariant: data keeps its values. Colours become Rec. 709, and bytes stay bytes unless their
//! primaries have to change.

use glam::Vec3;
use sheaf_scene::{Encoding, Image, Pixels, Primaries};

use super::Fault;
use crate::colour::{ColourSpace, Tag};

/// What an infinite texel becomes at least: the largest half, which is what overflowed.
const HALF_MAX: f32 = 65_504.0;

/// The warning for a file of inks.
pub const CMYK: &str = "CMYK becomes RGB without the file's profile, so its colours are rough";

/// An image as its file has it.
pub struct Stored {
    pub size: [usize; 2],
    pub samples: Samples,
    pub has_alpha: bool,
    /// It has one channel, apart from alpha.
    pub is_grey: bool,
    pub declared: Declared,
}

/// RGBA, in rows from the top.
pub enum Samples {
    Bytes(Vec<[u8; 4]>),
    /// Wider integers, over their largest value.
    Fractions(Vec<[f32; 4]>),
    Floats(Vec<[f32; 4]>),
}

/// What a file says about its colour space.
pub enum Declared {
    Nothing,
    /// A PNG's gamma, which is so often wrong that only [`Tag::Auto`] believes it.
    Hint(Tag),
    Known(Tag),
    /// A name that means nothing here.
    Unknown(String),
}

impl Stored {
    /// Opaque RGB, in no declared space.
    pub fn new(size: [usize; 2], samples: Samples) -> Self {
        Self { size, samples, has_alpha: false, is_grey: false, declared: Declared::Nothing }
    }

    pub fn interpret(self, tag: Tag, warn: &dyn Fn(&str)) -> Result<Image, Fault> {
        let mut space = self.space(tag, warn);
        if self.is_grey {
            space.primaries = Primaries::REC_709;
        }
        let pixels = match self.samples {
            Samples::Bytes(bytes) if space.primaries == Primaries::REC_709 => {
                Pixels::Bytes(bytes, space.encoding)
            }
            Samples::Bytes(bytes) => {
                let widen = |pixel: &[u8; 4]| pixel.map(|byte| f32::from(byte) / 255.0);
                to_rec709(bytes.iter().map(widen).collect(), space, warn)?
            }
            Samples::Fractions(pixels) | Samples::Floats(pixels) => to_rec709(pixels, space, warn)?,
        };
        // As in pbrt-v4 (`MIPMap::CreateFromFile`), so that a mask saved as RGBA reads its colour.
        let has_alpha = self.has_alpha
            && match &pixels {
                Pixels::Bytes(pixels, _) => pixels.iter().any(|pixel| pixel[3] != u8::MAX),
                Pixels::Floats(pixels) => pixels.iter().any(|pixel| pixel[3] != 1.0),
            };
        let [width, height] = self.size.map(|side| side as u32);
        Ok(Image { width, height, has_alpha, pixels })
    }

    /// The space to convert from. Data is left as it is, as linear Rec. 709 would be.
    fn space(&self, tag: Tag, warn: &dyn Fn(&str)) -> ColourSpace {
        let is_srgb = match (tag, &self.declared) {
            (Tag::Data, _) => false,
            (Tag::Space(space), declared) => {
                if matches!(declared, Declared::Known(Tag::Space(own)) if *own != space) {
                    warn("the scene gives another colour space than the file, and is followed");
                }
                return space;
            }
            (_, Declared::Known(own)) | (Tag::Auto, Declared::Hint(own)) => {
                return if let Tag::Space(space) = *own { space } else { ColourSpace::LINEAR };
            }
            (_, Declared::Unknown(name)) => {
                warn(&format!("the colour space \"{name}\" is unknown, and is not converted"));
                false
            }
            (Tag::Colour, _) => !matches!(self.samples, Samples::Floats(_)),
            // The UsdPreviewSurface specification, `sourceColorSpace`.
            (Tag::Auto, _) => matches!(self.samples, Samples::Bytes(_)) && !self.is_grey,
        };
        if is_srgb { ColourSpace::SRGB } else { ColourSpace::LINEAR }
    }
}

fn to_rec709(
    mut pixels: Vec<[f32; 4]>,
    space: ColourSpace,
    warn: &dyn Fn(&str),
) -> Result<Pixels, Fault> {
    repair(&mut pixels, warn);
    if space.encoding != Encoding::Linear || space.primaries != Primaries::REC_709 {
        let matrix = space.primaries.matrix_to(Primaries::REC_709);
        if !matrix.is_finite() {
            return Err("its chromaticities are degenerate".into());
        }
        for pixel in &mut pixels {
            *pixel = (matrix * space.linear(Vec3::from_slice(pixel))).extend(pixel[3]).to_array();
        }
        // The conversion can overflow.
        repair(&mut pixels, warn);
    }
    Ok(Pixels::Floats(pixels))
}

/// Makes texels finite. An overflowed sun stays the brightest thing in its sky.
fn repair(pixels: &mut [[f32; 4]], warn: &dyn Fn(&str)) {
    let count = pixels.iter().filter(|pixel| !pixel.iter().all(|value| value.is_finite())).count();
    if count == 0 {
        return;
    }
    let values = pixels.as_flattened_mut();
    let brightest = values.iter().copied().filter(|v| v.is_finite()).fold(HALF_MAX, f32::max);
    for (index, value) in values.iter_mut().enumerate().filter(|(_, value)| !value.is_finite()) {
        let most = if index % 4 == 3 { 1.0 } else { brightest };
        *value = if *value > 0.0 { most } else { 0.0 };
    }
    warn(&format!("{count} texels are not finite: infinity becomes {brightest}, the rest 0"));
}
