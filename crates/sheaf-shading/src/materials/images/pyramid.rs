//! Turns an image into the pages of a mip pyramid, in one pass that holds a row of tiles a level.
//!
//! Invariant: each level is an area average, in linear values, of the unrounded level before it.
//! So at any size every level has the image's mean, but for its own rounding.

use glam::Vec4;
use serde::{Deserialize, Serialize};
use sheaf_kernel::texture;
use sheaf_math::Vec2;
use sheaf_scene::{Image, Result};
use sheaf_store::Writer;

use super::format::{Codec, Format, Outline, stored};

const TILE: usize = texture::TILE as usize;

/// Levels with no side longer than this share the last page.
const SMALL: usize = 32;

/// All that is known of an image without reading a page.
#[derive(Serialize, Deserialize)]
pub struct Pyramid {
    pub outline: Outline,
    pub size: [usize; 2],
    /// For each page, its number in the cache's entry, where the levels' rows of tiles alternate.
    pub order: Vec<u32>,
}

/// The levels of an image of `size`, whose first page is `page`.
pub fn levels(size: [usize; 2], mut page: u32) -> Vec<texture::Level> {
    let mut offset = 0;
    let level = |size @ [width, height]: [usize; 2]| {
        let level = texture::Level { size: Vec2::new(width as f32, height as f32), page, offset };
        if is_small(size) {
            offset += ((width + 1) * (height + 1)) as u32;
        } else {
            page += (width.div_ceil(TILE) * height.div_ceil(TILE)) as u32;
        }
        level
    };
    sizes(size).map(level).collect()
}

fn sizes(finest: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
    std::iter::successors(Some(finest), |&size| (size != [1, 1]).then(|| halved(size)))
}

fn halved(size: [usize; 2]) -> [usize; 2] {
    size.map(|side| (side / 2).max(1))
}

fn is_small([width, height]: [usize; 2]) -> bool {
    width.max(height) <= SMALL
}

/// Writes the pages of `image`.
pub fn write(image: &Image, writer: &mut Writer) -> Result<Pyramid> {
    let (format, size) = (Format::of(&image.pixels), [image.width as usize, image.height as usize]);
    let (codec, mut outline) = (Codec::new(format), Outline::new(format, image.has_alpha));
    let mut levels: Vec<_> =
        sizes(size).map(|size| (Cutter::new(size, format), Shrinker::new(size))).collect();
    let (mut linear, mut rounded) = (Vec::new(), Vec::new());
    for finest in stored(&image.pixels).chunks(size[0] * format.size()) {
        linear.clear();
        linear.extend((0..size[0]).map(|x| codec.linear(finest, x)));
        outline.include(&linear);
        let mut row = finest;
        for (cutter, shrinker) in &mut levels {
            cutter.push(row, writer)?;
            if !shrinker.push(&mut linear) {
                break;
            }
            rounded.clear();
            codec.encode(&linear, &mut rounded);
            row = &rounded;
        }
    }
    // The last row has been through every level.
    outline.mean = linear[0].into();

    let (mut order, mut last) = (Vec::new(), Vec::new());
    for (cutter, _) in levels {
        order.extend(cutter.pages);
        last.extend(if is_small(cutter.size) { cutter.strip } else { Vec::new() });
    }
    order.push(writer.push(&last)?);
    Ok(Pyramid { outline, size, order })
}

/// Cuts the rows of one level into [tiles](texture::Level). A small level stays in `strip`.
struct Cutter {
    size: [usize; 2],
    texel: usize,
    rows: usize,
    first_row: Vec<u8>,
    /// The rows of the tiles that come next, each followed by its first texel.
    strip: Vec<u8>,
    pages: Vec<u32>,
}

impl Cutter {
    fn new(size: [usize; 2], format: Format) -> Self {
        let (texel, [width, height]) = (format.size(), size);
        let strip = Vec::with_capacity((width + 1) * (height.min(TILE) + 1) * texel);
        Self { size, texel, rows: 0, first_row: Vec::new(), strip, pages: Vec::new() }
    }

    fn push(&mut self, row: &[u8], writer: &mut Writer) -> Result<()> {
        self.strip.extend_from_slice(row);
        self.strip.extend_from_slice(&row[..self.texel]);
        if self.rows == 0 {
            self.first_row.clone_from(&self.strip);
        } else if self.rows.is_multiple_of(TILE) {
            self.cut(writer)?;
        }
        self.rows += 1;
        if self.rows == self.size[1] {
            self.strip.extend_from_slice(&self.first_row);
            if !is_small(self.size) {
                self.cut(writer)?;
            }
        }
        Ok(())
    }

    /// Writes a row of tiles. Their last row of texels is the first of the next.
    fn cut(&mut self, writer: &mut Writer) -> Result<()> {
        let (width, stride, mut tile) = (self.size[0], self.first_row.len(), Vec::new());
        for left in (0..width).step_by(TILE) {
            let columns = left * self.texel..(width.min(left + TILE) + 1) * self.texel;
            tile.clear();
            self.strip.chunks(stride).for_each(|row| tile.extend(&row[columns.clone()]));
            self.pages.push(writer.push(&tile)?);
        }
        self.strip.drain(..self.strip.len() - stride);
        Ok(())
    }
}

/// Averages the rows of one level over the texels of the next.
struct Shrinker {
    from: [usize; 2],
    /// The overlaps of each column of the next level, unless both sides are exactly halved.
    columns: Option<Vec<Vec<(usize, f32)>>>,
    /// How many rows have come in, and how many have gone out.
    rows: [usize; 2],
    /// The latest row, averaged along its length.
    narrowed: Vec<Vec4>,
    /// What earlier rows have given to the one that goes out next.
    sums: Vec<Vec4>,
}

impl Shrinker {
    fn new(from: [usize; 2]) -> Self {
        let to = halved(from);
        let columns = (from != to.map(|side| 2 * side))
            .then(|| (0..to[0]).map(|cell| overlaps(from[0], to[0], cell).collect()).collect());
        Self { from, columns, rows: [0; 2], narrowed: Vec::new(), sums: vec![Vec4::ZERO; to[0]] }
    }

    /// Takes in `row`. If that completes one of the next level, it is replaced by that one.
    fn push(&mut self, row: &mut Vec<Vec4>) -> bool {
        if self.from == [1, 1] {
            return false;
        }
        let y = self.rows[0];
        self.rows[0] += 1;
        self.narrowed.clear();
        let Some(columns) = &self.columns else {
            self.narrowed.extend(row.as_chunks().0.iter().map(|&[a, b]| (a + b) * 0.5));
            if y.is_multiple_of(2) {
                std::mem::swap(&mut self.sums, &mut self.narrowed);
                return false;
            }
            row.clear();
            row.extend(self.sums.iter().zip(&self.narrowed).map(|(&a, &b)| (a + b) * 0.5));
            return true;
        };
        let along = |column: &Vec<(usize, f32)>| -> Vec4 {
            column.iter().map(|&(x, share)| row[x] * share).sum()
        };
        self.narrowed.extend(columns.iter().map(along));
        if !self.accumulate(y) {
            return false;
        }
        row.clone_from(&self.sums);
        self.sums.fill(Vec4::ZERO);
        self.rows[1] += 1;
        // A row may straddle two of the next level.
        self.accumulate(y);
        true
    }

    /// Adds the share of row `y` in the one that goes out next, and says whether it is the last.
    fn accumulate(&mut self, y: usize) -> bool {
        let mut rows = overlaps(self.from[1], halved(self.from)[1], self.rows[1]);
        let Some((_, share)) = rows.find(|&(row, _)| row == y) else { return false };
        self.sums.iter_mut().zip(&self.narrowed).for_each(|(sum, &texel)| *sum += texel * share);
        rows.next().is_none()
    }
}

/// Those of `from` cells that one of `to` cells over the same span meets, with their shares of it.
fn overlaps(from: usize, to: usize, cell: usize) -> impl Iterator<Item = (usize, f32)> {
    // In units of the span over `from * to`, every edge is a whole number.
    let (low, high) = (cell * from, (cell + 1) * from);
    let share = move |i: usize| (high.min((i + 1) * to) - low.max(i * to)) as f32 / from as f32;
    (low / to..high.div_ceil(to)).map(move |i| (i, share(i)))
}
