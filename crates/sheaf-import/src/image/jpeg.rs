//! JPEG files, read without `image`, which fills whatever is missing with grey.
//!
//! Invariant: a file that ends early is an error.

use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::stored::{CMYK, Samples, Stored};
use super::{Fault, check_size};

pub fn decode(bytes: &[u8], warn: &dyn Fn(&str)) -> Result<Stored, Fault> {
    // Strictness would refuse the stray bytes that many writers leave between segments.
    let options = DecoderOptions::default().set_strict_mode(false);
    let options = options.set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    // This makes it stop at an early end.
    decoder.set_incremental_mode(true);
    decoder.decode_headers().map_err(fault)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    check_size(width, height)?;
    let channels = decoder.info().map_or(3, |info| info.components);
    if channels == 4 {
        warn(CMYK);
    }
    let rgb = decoder.decode().map_err(fault)?;
    let pixels = rgb.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, u8::MAX]).collect();
    Ok(Stored { is_grey: channels == 1, ..Stored::new([width, height], Samples::Bytes(pixels)) })
}

fn fault(error: DecodeErrors) -> Fault {
    if error.is_recoverable_eof() { "the file is truncated".into() } else { error.into() }
}
