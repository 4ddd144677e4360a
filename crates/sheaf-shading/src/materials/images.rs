//! The pool of texels: the images that materials read, as mip pyramids.
//!
//! Invariant: each level is an area average, in linear values, of the unrounded level before it.
//! So at any size every level has the image's mean, but for its own rounding.

use std::collections::HashMap;
use std::ops::Range;

use glam::Vec4;
use rayon::prelude::*;
use sheaf_kernel::texture::{self, FLOATS, GREY, Images, SRGB, TABULATED};
use sheaf_math::Vec2;
use sheaf_scene::{
    Diagnostics, Encoding, Error, Image, Pixels, Result, Scene, Texture, TextureId, Tiles,
};

use super::texels::Texels;

/// What the compiler knows of an image.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    /// Its place in the pool.
    pub index: u32,
    pub has_alpha: bool,
    pub mean: Vec4,
}

#[derive(Debug, Default)]
pub struct ImagePool {
    entries: Vec<Entry>,
    images: Vec<texture::Image>,
    levels: Vec<u32>,
    texels: Texels,
    encodings: Vec<Encoding>,
    decodings: Vec<f32>,
    tiles: Vec<u32>,
    /// Where the tiles of each UDIM texture start, and how many there are.
    runs: HashMap<TextureId, [usize; 2]>,
    /// Each image that has a key, without its words, and where those are.
    keyed: HashMap<String, (Pyramid, Range<usize>)>,
    /// How many images came from an earlier pool.
    pub kept: usize,
}

impl ImagePool {
    /// Reads the `used` images in parallel, unless the `earlier` pool has them. The error lists
    /// every one that cannot be read.
    pub fn load(
        earlier: Self,
        scene: &Scene,
        used: &[bool],
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let known = |id: usize| earlier.keyed.get(scene.images[id].key()?);
        let kept = (0..used.len()).filter(|&id| used[id] && known(id).is_some()).count();
        let loaded: Vec<_> = (scene.images.par_iter().enumerate())
            .filter(|&(id, _)| used[id])
            .map(|(id, asset)| match known(id) {
                Some((pyramid, words)) => Ok((
                    id,
                    Pyramid { words: earlier.texels[words.clone()].to_vec(), ..pyramid.clone() },
                )),
                None => Ok((id, Pyramid::new(&*asset.load(diagnostics)?))),
            })
            .collect::<Vec<Result<_>>>();
        drop(earlier);
        let faults: Vec<_> =
            loaded.iter().filter_map(|one| one.as_ref().err().map(Error::to_string)).collect();
        if !faults.is_empty() {
            return Err(Error::new(faults.join("\n")));
        }
        let words: usize = loaded.iter().flatten().map(|(_, pyramid)| pyramid.words.len()).sum();
        if words > u32::MAX as usize {
            let need = words as f64 / f64::from(1 << 28);
            return Err(Error::new(format!("the textures need {need:.1} GiB; the limit is 16")));
        }
        let mut pool =
            Self { entries: vec![Entry::default(); used.len()], kept, ..Self::default() };
        // With room for the blank that stands for absent tiles.
        pool.texels = Texels::with_capacity(words + 4)?;
        for (id, pyramid) in loaded.into_iter().flatten() {
            if let Some(key) = scene.images[id].key() {
                let words = pool.texels.len()..pool.texels.len() + pyramid.words.len();
                let outline =
                    Pyramid { sizes: pyramid.sizes.clone(), words: Vec::new(), ..pyramid };
                pool.keyed.insert(key.to_owned(), (outline, words));
            }
            pool.entries[id] = pool.add(pyramid);
        }
        pool.list_tiles(scene);
        Ok(pool)
    }

    fn list_tiles(&mut self, scene: &Scene) {
        let mut blank = None;
        for (id, texture) in (0..).map(TextureId).zip(&scene.textures) {
            let Texture::Lookup { tiles: Tiles::Udim(tiles), .. } = texture else { continue };
            let blank = *blank.get_or_insert_with(|| {
                let pixels = Pixels::Bytes(vec![[0; 4]], Encoding::Linear);
                self.add(Pyramid::new(&Image { width: 1, height: 1, has_alpha: true, pixels }))
                    .index
            });
            let (first, place) =
                (self.tiles.len(), |number: u32| number.saturating_sub(1000) as usize);
            let count = tiles.iter().map(|&(number, _)| place(number)).max().unwrap_or(0);
            self.tiles.resize(first + 1 + count, blank);
            for &(number, image) in tiles.iter() {
                self.tiles[first + place(number)] = self.entries[image.0 as usize].index;
            }
            self.runs.insert(id, [first, count]);
        }
    }

    /// Where the tiles of a UDIM texture start, and how many there are.
    pub fn tiles_of(&self, texture: TextureId) -> [usize; 2] {
        self.runs[&texture]
    }

    fn add(&mut self, pyramid: Pyramid) -> Entry {
        let (format, texel_words) = match pyramid.encoding {
            Some(Encoding::Linear) => (0, 1),
            Some(Encoding::Srgb) => (SRGB, 1),
            Some(encoding) => (TABULATED | self.decoding(encoding), 1),
            None => (FLOATS, 4),
        };
        let size = |[width, height]: [usize; 2]| Vec2::new(width as f32, height as f32);
        self.images.push(texture::Image {
            size: size(pyramid.sizes[0]),
            first_level: self.levels.len() as u32,
            format: format | if pyramid.is_grey { GREY } else { 0 },
        });
        let mut start = self.texels.len() / texel_words;
        for level in &pyramid.sizes {
            self.levels.push(start as u32);
            start += level[0] * level[1];
        }
        self.texels.extend(&pyramid.words);
        let index = self.images.len() as u32 - 1;
        Entry { index, has_alpha: pyramid.has_alpha, mean: pyramid.mean }
    }

    /// Where the table of `encoding` starts.
    fn decoding(&mut self, encoding: Encoding) -> u32 {
        let index = self.encodings.iter().position(|&known| known == encoding);
        let index = index.unwrap_or_else(|| {
            self.encodings.push(encoding);
            self.decodings.extend(decoding_table(encoding));
            self.encodings.len() - 1
        });
        index as u32 * 256
    }

    /// What is known of the first image of `tiles`. One that no material reads is black.
    pub fn first_entry(&self, tiles: &Tiles) -> Entry {
        tiles.images().first().map_or(Entry::default(), |id| self.entries[id.0 as usize])
    }

    pub fn view(&self) -> Images<'_> {
        let Self { images, levels, texels, decodings, tiles, .. } = self;
        Images { images, levels, texels, decodings, tiles, resident: &[] }
    }

    pub fn bytes(&self) -> usize {
        let Images { images, levels, texels, decodings, .. } = self.view();
        size_of_val(images) + size_of_val(levels) + size_of_val(texels) + size_of_val(decodings)
    }
}

fn decoding_table(encoding: Encoding) -> [f32; 256] {
    std::array::from_fn(|byte| encoding.decode(byte as f32 / 255.0))
}

/// The levels of one image, in its own format.
#[derive(Clone, Debug)]
struct Pyramid {
    sizes: Vec<[usize; 2]>,
    /// Padded to a multiple of four, so that texels of floats stay aligned in the pool.
    words: Vec<u32>,
    /// `None` for floats.
    encoding: Option<Encoding>,
    is_grey: bool,
    has_alpha: bool,
    mean: Vec4,
}

impl Pyramid {
    fn new(image: &Image) -> Self {
        let halved = |&size: &[usize; 2]| (size != [1, 1]).then(|| size.map(|n| (n / 2).max(1)));
        let finest = [image.width as usize, image.height as usize];
        let sizes: Vec<_> = std::iter::successors(Some(finest), halved).collect();
        let texels: usize = sizes.iter().map(|[width, height]| width * height).sum();
        let mut words = Vec::new();
        let (encoding, is_grey, mean) = match &image.pixels {
            Pixels::Floats(pixels) => {
                words.reserve_exact(4 * texels);
                words.extend_from_slice(bytemuck::cast_slice(pixels));
                let store = |texel: Vec4| words.extend(texel.to_array().map(f32::to_bits));
                (None, false, coarsen(&sizes, |index| pixels[index].into(), store))
            }
            Pixels::Bytes(pixels, encoding) => {
                words.reserve_exact(texels.next_multiple_of(4));
                words.extend(pixels.iter().copied().map(u32::from_le_bytes));
                let table = decoding_table(*encoding);
                let decode = |index: usize| {
                    let [r, g, b, a] = pixels[index].map(usize::from);
                    Vec4::new(table[r], table[g], table[b], a as f32 / 255.0)
                };
                // The nearest byte in linear values, so that rounding favours neither side.
                let bounds: [f32; 255] = std::array::from_fn(|i| table[i].midpoint(table[i + 1]));
                let guesses: [u8; 4097] = std::array::from_fn(|step| {
                    bounds.partition_point(|&bound| bound < step as f32 / 4096.0) as u8
                });
                let byte = |value: f32| {
                    let mut byte = guesses[((value * 4096.0) as usize).min(4096)];
                    while bounds.get(usize::from(byte)).is_some_and(|&bound| bound < value) {
                        byte += 1;
                    }
                    byte
                };
                let store = |texel: Vec4| {
                    let [r, g, b, a] = texel.to_array();
                    let alpha = (a * 255.0 + 0.5) as u8;
                    words.push(u32::from_le_bytes([byte(r), byte(g), byte(b), alpha]));
                };
                let is_grey = pixels.iter().all(|[r, g, b, _]| r == g && g == b);
                (Some(*encoding), is_grey, coarsen(&sizes, decode, store))
            }
        };
        words.resize(words.len().next_multiple_of(4), 0);
        Self { sizes, words, encoding, is_grey, has_alpha: image.has_alpha, mean }
    }
}

/// Stores the texels of every level but the finest, and returns the mean.
fn coarsen(
    sizes: &[[usize; 2]],
    finest: impl Fn(usize) -> Vec4,
    mut store: impl FnMut(Vec4),
) -> Vec4 {
    let mut level = vec![finest(0)];
    for (index, pair) in sizes.windows(2).enumerate() {
        level = match index {
            0 => shrink(pair[0], pair[1], &finest),
            _ => shrink(pair[0], pair[1], |index| level[index]),
        };
        level.iter().copied().for_each(&mut store);
    }
    level[0]
}

/// Averages an image of size `from` over the texels of one of size `to`.
fn shrink(from: [usize; 2], to: [usize; 2], texel: impl Fn(usize) -> Vec4) -> Vec<Vec4> {
    let mut result = Vec::with_capacity(to[0] * to[1]);
    if from == to.map(|side| 2 * side) {
        let pair = |first: usize| (texel(first) + texel(first + 1)) * 0.5;
        for row in (0..to[1]).map(|row| 2 * row * from[0]) {
            let firsts = (0..to[0]).map(|column| row + 2 * column);
            result.extend(firsts.map(|first| (pair(first) + pair(first + from[0])) * 0.5));
        }
        return result;
    }
    let [columns, rows] = [0, 1].map(|axis| overlaps(from[axis], to[axis]));
    for row in &rows {
        result.extend(columns.iter().map(|column| {
            let along = |y: usize| -> Vec4 {
                column.iter().map(|&(x, share)| texel(y * from[0] + x) * share).sum()
            };
            row.iter().map(|&(y, share)| along(y) * share).sum::<Vec4>()
        }));
    }
    result
}

/// For each of `to` cells, those of `from` cells over the same span that it meets, with shares.
fn overlaps(from: usize, to: usize) -> Vec<Vec<(usize, f32)>> {
    // In units of the span over `from * to`, every edge is a whole number.
    let cell = |index: usize| {
        let (low, high) = (index * from, (index + 1) * from);
        let share = |i: usize| (high.min((i + 1) * to) - low.max(i * to)) as f32 / from as f32;
        (low / to..high.div_ceil(to)).map(|i| (i, share(i))).collect()
    };
    (0..to).map(cell).collect()
}
