//! Contact sheets: pictures in a grid, each over its name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use font8x8::legacy::BASIC_LEGACY;
use image::{Rgb, RgbImage, imageops};

/// Pictures across a sheet, and down it.
const GRID: usize = 8;
/// The height of a caption, and the gap between pictures.
const CAPTION: u32 = 12;
const GAP: u32 = 4;

/// Writes `sheet-N.png` in `folder`, for as many sheets as the named `pictures` fill.
pub fn write(folder: &Path, pictures: &[(String, PathBuf)]) -> Result<()> {
    for (number, pictures) in (1..).zip(pictures.chunks(GRID * GRID)) {
        let open = |(_, path): &(_, PathBuf)| {
            image::open(path).with_context(|| path.display().to_string())
        };
        let images: Vec<_> =
            pictures.iter().map(|each| Ok(open(each)?.into_rgb8())).collect::<Result<_>>()?;
        let (width, height) = images[0].dimensions();
        let corner = |column: usize, row: usize| {
            (column as u32 * (width + GAP), row as u32 * (height + CAPTION))
        };
        let (across, down) = corner(pictures.len().min(GRID), pictures.len().div_ceil(GRID));
        let mut sheet = RgbImage::from_pixel(across, down, Rgb([40; 3]));
        for (at, ((name, _), image)) in pictures.iter().zip(&images).enumerate() {
            let (x, y) = corner(at % GRID, at / GRID);
            imageops::replace(&mut sheet, image, x.into(), y.into());
            let letters: Vec<_> = name.chars().collect();
            let shown = &letters[letters.len().saturating_sub(width as usize / 8)..];
            (0..).zip(shown).for_each(|(place, &letter)| {
                draw(&mut sheet, letter, x + 8 * place, y + height + 2)
            });
        }
        sheet.save(folder.join(format!("sheet-{number}.png")))?;
    }
    Ok(())
}

/// Whether a picture is all of one colour.
pub fn is_blank(picture: &Path) -> Result<bool> {
    let image = image::open(picture)?.into_rgb8();
    Ok(image.pixels().all(|pixel| *pixel == image[(0, 0)]))
}

fn draw(sheet: &mut RgbImage, letter: char, left: u32, top: u32) {
    let glyph = BASIC_LEGACY.get(letter as usize).unwrap_or(&BASIC_LEGACY[usize::from(b'?')]);
    for (row, bits) in (0..).zip(glyph) {
        for column in (0..8).filter(|column| bits >> column & 1 != 0) {
            sheet[(left + column, top + row)] = Rgb([255; 3]);
        }
    }
}
