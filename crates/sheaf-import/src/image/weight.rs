//! The memory that it takes to read an image, from its header.
//!
//! Invariant: this never fails. A file that cannot be measured is reported when it is read.

use std::fs;
use std::io::{BufReader, Cursor};

use exr::meta::MetaData;
use image::{ImageDecoder, ImageFormat, ImageReader};

use crate::file::File;

/// The bytes within which a header is looked for, and then if it is not there.
const HEADER: [u64; 2] = [1 << 12, 1 << 18];
/// Bytes for a pixel as it is decoded and as it is kept: with eight bits a channel, and with more.
const NARROW: u64 = 8;
const WIDE: u64 = 32;
/// Bytes for each byte of a file whose header says nothing.
const UNKNOWN: u64 = 16;

/// About how many bytes it takes at most, and its pixels.
pub fn of(file: &File) -> [u64; 2] {
    let size = file.size();
    let decoded = HEADER.iter().find_map(|&count| decoded(file, &file.start(count)));
    // The file's bytes are copied once.
    let [bytes, pixels] = decoded.unwrap_or([size.saturating_mul(UNKNOWN), size]);
    [bytes.saturating_add(size.saturating_mul(2)), pixels]
}

fn decoded(file: &File, start: &[u8]) -> Option<[u64; 2]> {
    let ((width, height), each) = match (start, file) {
        ([0x76, 0x2f, 0x31, 0x01, ..], _) => {
            let size = MetaData::read_from_buffered(start, false).ok()?.headers.first()?.layer_size;
            ((size.0 as u32, size.1 as u32), WIDE)
        }
        // Its directory may be anywhere.
        ([b'I', b'I', ..] | [b'M', b'M', ..], File::Disk(path)) => {
            let stream = BufReader::new(fs::File::open(path).ok()?);
            let mut decoder = tiff::decoder::Decoder::new(stream).ok()?;
            let is_narrow = decoder.colortype().ok()?.bit_depth() <= 8;
            (decoder.dimensions().ok()?, if is_narrow { NARROW } else { WIDE })
        }
        _ => {
            let format = image::guess_format(start).ok();
            let format = format.or_else(|| ImageFormat::from_extension(file.format()))?;
            let decoder =
                ImageReader::with_format(Cursor::new(start), format).into_decoder().ok()?;
            let is_narrow =
                decoder.color_type().bytes_per_pixel() == decoder.color_type().channel_count();
            (decoder.dimensions(), if is_narrow { NARROW } else { WIDE })
        }
    };
    super::check_size(width as usize, height as usize).ok()?;
    Some([each, 1].map(|each| u64::from(width) * u64::from(height) * each))
}
