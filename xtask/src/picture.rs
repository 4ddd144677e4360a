//! Reads what a render wrote.

use std::path::Path;

use anyhow::Result;

/// The colour of each pixel of an OpenEXR file, row by row.
pub fn read(path: &Path) -> Result<Vec<[f64; 3]>> {
    let image = exr::prelude::read_first_rgba_layer_from_file(
        path,
        |size, _| (size.width(), vec![[0.0; 3]; size.area()]),
        |(width, pixels), at, (r, g, b, _): (f32, f32, f32, f32)| {
            pixels[at.y() * *width + at.x()] = [r, g, b].map(f64::from)
        },
    )?;
    Ok(image.layer_data.channel_data.pixels.1)
}
