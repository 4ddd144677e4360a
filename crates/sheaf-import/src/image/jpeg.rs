//! JPEG files, read without `image`, which fills whatever is missing or damaged with grey.
//!
//! Invariant: a file that ends early is an error, and any other breach of the standard is reported.

use std::io::Read;

use sheaf_scene::{Encoding, Image, Pixels};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Fault, check_size};

pub fn decode(
    mut file: impl Read,
    encoding: Encoding,
    warn: &dyn Fn(&str),
) -> Result<Image, Fault> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let attempt = |strict| -> Result<Image, Fault> {
        let options = DecoderOptions::default().set_strict_mode(strict);
        let options = options.set_max_width(usize::MAX).set_max_height(usize::MAX);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&bytes), options);
        // This makes a lenient decoder, too, stop at an early end.
        decoder.set_incremental_mode(!strict);
        decoder.decode_headers().map_err(fault)?;
        let (width, height) = decoder.dimensions().unwrap_or_default();
        check_size(width, height)?;
        let rgb = decoder.decode().map_err(fault)?;
        let pixels = rgb.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, u8::MAX]).collect();
        let pixels = Pixels::Bytes(pixels, encoding);
        Ok(Image { width: width as u32, height: height as u32, has_alpha: false, pixels })
    };
    attempt(true).or_else(|cause| {
        attempt(false).inspect(|_| warn(&format!("the JPEG is read, but may be damaged: {cause}")))
    })
}

fn fault(error: DecodeErrors) -> Fault {
    if error.is_recoverable_eof() { "the file is truncated".into() } else { error.into() }
}
