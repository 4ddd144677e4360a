//! Image files.
//!
//! Invariant: an image's size is checked before its pixels are allocated, and every texel that
//! comes out is finite.

mod jpeg;
mod openexr;
mod pfm;

use std::io::{BufRead, Cursor};
use std::path::{Path, PathBuf};

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use sheaf_scene::{Asset, Diagnostics, Encoding, Error, Image, Pixels, Result, limits};

/// Why a file cannot be decoded.
type Fault = Box<dyn std::error::Error>;

/// What an infinite texel becomes at least: the largest half, which is what overflowed.
const HALF_MAX: f32 = 65_504.0;

/// The image in the file `path`, read when it is needed. `encoding` says what integer samples
/// mean, and is sRGB by default. Floating-point samples are always linear.
pub fn asset(path: impl Into<PathBuf>, encoding: Option<Encoding>) -> Asset<Image> {
    let path = path.into();
    Asset::lazy(path.display().to_string(), move |diagnostics| {
        read(&path.as_path().into(), encoding.unwrap_or(Encoding::Srgb), diagnostics)
    })
}

/// The image in `file`, as `tag` says to read it.
pub fn tagged(file: crate::file::File, tag: crate::colour::Tag) -> Asset<Image> {
    let key = format!("{} as {tag:?}", file.key());
    let encoding = match tag {
        crate::colour::Tag::Data => Encoding::Linear,
        crate::colour::Tag::Space(space) => space.encoding,
        _ => Encoding::Srgb,
    };
    Asset::lazy(file.name(), move |diagnostics| read(&file, encoding, diagnostics)).keyed(key)
}

/// Whether the name `written` is that of an image.
pub(crate) fn has_image_extension(written: &str) -> bool {
    let extension = crate::source::format_of(Path::new(written.trim_end_matches(']')));
    ImageFormat::from_extension(&extension).is_some() || ["pfm", "tx"].contains(&&*extension)
}

/// Reads a PNG, JPEG, TGA, BMP, QOI, Radiance, PFM or OpenEXR file. Integer samples are sRGB.
pub fn read_image(path: &Path, diagnostics: &Diagnostics) -> Result<Image> {
    read(&path.into(), Encoding::Srgb, diagnostics)
}

fn read(file: &crate::file::File, encoding: Encoding, diagnostics: &Diagnostics) -> Result<Image> {
    let (name, bytes) = (file.name(), file.bytes()?);
    let path = Path::new(&name);
    let warn = |message: &str| diagnostics.warn(path.display(), message);
    let decode = || -> Result<Image, Fault> {
        let mut file = Cursor::new(&bytes[..]);
        match file.fill_buf()? {
            [0x76, 0x2f, 0x31, 0x01, ..] => openexr::decode(file, &warn),
            [b'P', b'F' | b'f', ..] => pfm::decode(file, &warn),
            [0xff, 0xd8, ..] => jpeg::decode(file, encoding, &warn),
            _ => decode_common(file, path, encoding, &warn),
        }
    };
    let fail = |cause| Error::at(path.display(), format!("cannot read the image: {cause}"));
    let mut image = decode().map_err(fail)?;
    // As in pbrt-v4 (`MIPMap::CreateFromFile`), so that a mask saved as RGBA reads its colour.
    image.has_alpha = image.has_alpha
        && match &image.pixels {
            Pixels::Bytes(pixels, _) => pixels.iter().any(|pixel| pixel[3] != u8::MAX),
            Pixels::Floats(pixels) => pixels.iter().any(|pixel| pixel[3] != 1.0),
        };
    Ok(image)
}

fn decode_common(
    file: Cursor<&[u8]>,
    path: &Path,
    encoding: Encoding,
    warn: &dyn Fn(&str),
) -> Result<Image, Fault> {
    let mut reader = ImageReader::new(file);
    // TGA has no signature, so it is known only by its extension.
    if let Ok(format) = ImageFormat::from_path(path) {
        reader.set_format(format);
    }
    let decoder = reader.with_guessed_format()?.into_decoder()?;
    let (width, height) = decoder.dimensions();
    check_size(width as usize, height as usize)?;
    let colour = decoder.color_type();
    let decoded = DynamicImage::from_decoder(decoder)?;
    let pixels = match colour.bytes_per_pixel() / colour.channel_count() {
        1 => Pixels::Bytes(decoded.into_rgba8().as_chunks().0.to_vec(), encoding),
        2 => {
            let linear = |stored: &[u16; 4]| {
                let [r, g, b, a] = stored.map(|value| f32::from(value) / 65_535.0);
                [encoding.decode(r), encoding.decode(g), encoding.decode(b), a]
            };
            Pixels::Floats(decoded.into_rgba16().as_chunks().0.iter().map(linear).collect())
        }
        _ => {
            let mut pixels = decoded.into_rgba32f().as_chunks().0.to_vec();
            repair(&mut pixels, warn);
            Pixels::Floats(pixels)
        }
    };
    Ok(Image { width, height, has_alpha: colour.has_alpha(), pixels })
}

fn check_size(width: usize, height: usize) -> Result<(), Fault> {
    let (side, area) = (limits::IMAGE_SIDE as usize, limits::IMAGE_PIXELS);
    if width == 0 || height == 0 {
        return Err("it has no pixels".into());
    }
    if width > side || height > side || width as u64 * height as u64 > area {
        let limit = format!("{side} pixels a side and {area} in all");
        return Err(format!("{width}x{height} is over the limit of {limit}").into());
    }
    Ok(())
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
