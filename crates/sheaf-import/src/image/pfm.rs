//! Portable float maps: three lines of text, then rows of floats from the bottom up.
//!
//! Invariant: pixels are allocated only for data that the file holds.

use super::stored::{Samples, Stored};
use super::{Fault, check_size};

pub fn decode(bytes: &[u8]) -> Result<Stored, Fault> {
    let mut rest = bytes;
    let mut word = || -> Result<&str, Fault> {
        let text = rest.trim_ascii_start();
        let length = text.iter().position(u8::is_ascii_whitespace).ok_or("it is truncated")?;
        rest = &text[length + 1..];
        Ok(str::from_utf8(&text[..length])?)
    };
    let stride = if word()? == "Pf" { 4 } else { 12 };
    let (width, height): (usize, usize) = (word()?.parse()?, word()?.parse()?);
    // The sign gives the byte order, and the magnitude multiplies the values, as in pbrt.
    let scale: f32 = word()?.parse()?;
    check_size(width, height)?;
    let data = match rest.len().checked_sub(width * height * stride).map(|n| rest.split_at(n)) {
        None => return Err("it is truncated".into()),
        // A header written with CRLF leaves its last line feed.
        Some((b"\n", data)) => data,
        Some(_) => &rest[..width * height * stride],
    };

    let float = if scale < 0.0 { f32::from_le_bytes } else { f32::from_be_bytes };
    let pixel = |bytes: &[u8]| {
        let values = bytes.as_chunks().0;
        let [r, g, b] = [0, 1, 2].map(|index| float(values[index % values.len()]) * scale.abs());
        [r, g, b, 1.0]
    };
    let rows = data.chunks_exact(width * stride).rev();
    let pixels = rows.flat_map(|row| row.chunks_exact(stride).map(pixel)).collect();
    Ok(Stored { is_grey: stride == 4, ..Stored::new([width, height], Samples::Floats(pixels)) })
}
