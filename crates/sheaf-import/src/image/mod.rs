//! Image files.
//!
//! Invariant: an image's size is checked before its pixels are allocated, and every texel that
//! comes out is finite.

mod common;
mod jpeg;
mod openexr;
mod pfm;
mod stored;
mod tiff;
mod weight;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::ImageFormat;
use sheaf_scene::{Asset, Diagnostics, Encoding, Error, Image, Result, limits};

use crate::assets::{self, Spool};
use crate::colour::{ColourSpace, Tag};
use crate::file::File;
use crate::source::format_of;

/// Why a file cannot be decoded.
type Fault = Box<dyn std::error::Error>;

/// The image in `file`, read when it is needed. Unless it is data, it comes in Rec. 709.
pub fn tagged(file: File, tag: Tag) -> Asset<Image> {
    let [weight, pixels] = weight::of(&file);
    let read = move |file: &File, diagnostics: &Diagnostics| read(file, tag, diagnostics);
    assets::of_file(file, format_args!("{tag:?}"), read).weighing(weight).covering(pixels)
}

/// [`tagged`], for a `file` that is in memory. Its bytes wait in `spool`.
pub(crate) fn embedded(file: &File, bytes: &[u8], tag: Tag, spool: &Spool) -> Asset<Image> {
    let name: Arc<str> = file.name().into();
    let held = spool.hold(name.clone(), bytes.to_vec());
    let decode = move |bytes: Arc<Vec<u8>>, diagnostics: &Diagnostics| {
        read(&File::Memory { name: name.clone(), bytes: bytes[..].into() }, tag, diagnostics)
    };
    let [weight, pixels] = weight::of(file);
    assets::derived(&held, format_args!("as {tag:?}"), 1, decode).weighing(weight).covering(pixels)
}

/// [`tagged`], for a format that knows only transfer curves: a linear image is data.
pub fn asset(path: impl Into<PathBuf>, encoding: Option<Encoding>) -> Asset<Image> {
    let tag = match encoding {
        None | Some(Encoding::Srgb) => Tag::Colour,
        Some(Encoding::Linear) => Tag::Data,
        Some(encoding) => Tag::Space(ColourSpace { encoding, ..ColourSpace::LINEAR }),
    };
    tagged(File::Disk(path.into()), tag)
}

/// Reads the colours of a PNG, JPEG, TIFF, TGA, BMP, QOI, Radiance, PFM or OpenEXR file.
pub fn read_image(path: &Path, diagnostics: &Diagnostics) -> Result<Image> {
    read(&path.into(), Tag::Colour, diagnostics)
}

/// Whether the name `written` is that of an image.
pub(crate) fn has_image_extension(written: &str) -> bool {
    let extension = format_of(Path::new(written.trim_end_matches(']')));
    ImageFormat::from_extension(&extension).is_some() || ["pfm", "tx"].contains(&&*extension)
}

fn read(file: &File, tag: Tag, diagnostics: &Diagnostics) -> Result<Image> {
    let warn = |message: &str| diagnostics.warn(file.name(), message);
    let bytes = file.bytes()?;
    let stored = match *bytes {
        [] => Err("the file is empty".into()),
        [0x76, 0x2f, 0x31, 0x01, ..] => openexr::decode(&bytes, &warn),
        [b'P', b'F' | b'f', ..] => pfm::decode(&bytes),
        [0xff, 0xd8, ..] => jpeg::decode(&bytes, &warn),
        // 43 marks a BigTIFF.
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => tiff::decode(&bytes, &warn),
        _ => common::decode(&bytes, &file.format()),
    };
    drop(bytes);
    let image = stored.and_then(|stored| stored.interpret(tag, &warn));
    image.map_err(|cause| Error::at(file.name(), format!("cannot read the image: {cause}")))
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
