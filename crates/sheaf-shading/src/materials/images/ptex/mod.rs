//! Turns a per-face texture into pages, one face at a time.
//!
//! Invariant: a page holds one level of faces of one size. So the coarse levels of many faces share
//! a page, and a distant object never brings in its fine ones.

mod plane;
mod quad;
mod rims;
mod triangle;

use std::collections::BTreeSet;

use glam::{DVec4, Vec4};
use serde::{Deserialize, Serialize};
use sheaf_kernel::texture::{self, CONSTANT, FaceLevel, UNIFORM};
use sheaf_math::Vec2;
use sheaf_scene::{Asset, Diagnostics, Ptex, Result};
use sheaf_store::{Store, Writer};

use super::convert::Convert;
use super::format::{Codec, Format, Outline, stored};
use quad::Border;
use rims::Rims;
use triangle::Surroundings;

const TILE: usize = texture::TILE as usize;

/// The most texels in a page that faces share.
const SHARED_TEXELS: usize = 6400;

/// The base-2 logarithm of the longest side of a constant face, whose size only says how narrowly
/// it blends into its neighbours.
const CONSTANT_LOG2: u8 = 8;

/// All that is known of a per-face texture without reading a page.
#[derive(Serialize, Deserialize)]
pub struct Faces {
    pub outline: Outline,
    /// Each face's [kind](texture::Face::kind) and number in its family.
    pub faces: Vec<[u32; 2]>,
    /// Each face's mean, as a stored texel.
    pub means: Vec<u8>,
    levels: Vec<Level>,
}

impl Faces {
    /// For each page, its number in the cache's entry, where the levels' pages alternate.
    pub fn order(&self) -> Vec<u32> {
        self.levels.iter().flat_map(|level| &level.pages).copied().collect()
    }

    /// Its levels, if its first page is `page`.
    pub fn levels(&self, mut page: u32) -> impl Iterator<Item = FaceLevel> {
        self.levels.iter().map(move |level| {
            let ([width, height], first) = (level.logs.map(|log| (1 << log) as f32), page);
            page += level.pages.len() as u32;
            FaceLevel {
                size: Vec2::new(width, height),
                page: first,
                sharing: level.sharing() as f32,
            }
        })
    }
}

/// One [level of a family](FaceLevel).
#[derive(Default, Serialize, Deserialize)]
struct Level {
    logs: [u8; 2],
    pages: Vec<u32>,
    /// The page that is being filled.
    #[serde(skip)]
    open: Vec<u8>,
}

impl Level {
    /// The sides of a tile, without its border.
    fn tile(&self) -> [usize; 2] {
        self.logs.map(|log| TILE.min(1 << log))
    }

    fn sharing(&self) -> usize {
        let [width, height] = self.tile();
        match self.logs.iter().any(|&log| 1 << log > TILE) {
            true => 1,
            false => 1 << (SHARED_TEXELS / ((width + 2) * (height + 2))).ilog2(),
        }
    }

    fn close(&mut self, writer: &mut Writer) -> Result<()> {
        if !self.open.is_empty() {
            self.pages.push(writer.push(&std::mem::take(&mut self.open))?);
        }
        Ok(())
    }
}

impl Convert for Ptex {
    const KIND: &str = "ptex 1";
    type Summary = Faces;

    fn room(asset: &Asset<Self>, store: &Store) -> Result<u64> {
        let _claim = store.claim(asset.weight(), asset.name())?;
        let ptex = asset.load(&Diagnostics::default())?;
        let sizes: BTreeSet<_> = ptex.faces.iter().map(|face| face.size_log2).collect();
        let largest = sizes.iter().map(|[u, v]| 1 << (u + v)).max().unwrap_or(0);
        let texel = Format::of(&(ptex.texels)(smallest(&ptex), &Diagnostics::default())?).size();
        // A face, its next two levels and the reader's buffers; the open pages; the rims; the summary.
        let faces = largest * (texel + 6) + sizes.len() * 7 * SHARED_TEXELS * texel;
        let rims = rims::KEPT.min(ptex.faces.len() * (1024 + 64 * largest));
        Ok(asset.weight() + (faces + rims + 3 * ptex.faces.len() * (8 + texel)) as u64)
    }

    fn digest(&self, hasher: &mut blake3::Hasher) -> Result<()> {
        let Self { triangles, has_alpha, has_tangents, borders, .. } = self;
        hasher.update(format!("{:?}", (triangles, has_alpha, has_tangents, borders)).as_bytes());
        for (number, face) in (0..).zip(&self.faces) {
            let pixels = (self.texels)(number, &Diagnostics::default())?;
            let layout = (face, Format::of(&pixels), stored(&pixels).len());
            hasher.update(format!("{layout:?}").as_bytes()).update(stored(&pixels));
        }
        Ok(())
    }

    fn write(&self, writer: &mut Writer, diagnostics: &Diagnostics) -> Result<Faces> {
        let format = Format::of(&(self.texels)(smallest(self), &Diagnostics::default())?);
        let (codec, (faces, means, levels)) = (Codec::new(format), Default::default());
        let mut baker = Baker {
            rims: Rims::new(self, &codec),
            codec: &codec,
            writer,
            families: [[None; 16]; 16],
            baked: Faces { outline: Outline::new(format, self.has_alpha), faces, means, levels },
        };
        let mut sum = DVec4::ZERO;
        for face in 0..self.faces.len() as u32 {
            let bake = if self.triangles { Baker::triangle } else { Baker::quad };
            let mean = [bake(&mut baker, face, diagnostics)?];
            codec.encode(&mean, &mut baker.baked.means);
            baker.baked.outline.include(&mean);
            sum += mean[0].as_dvec4();
        }
        let mut baked = baker.baked;
        baked.levels.iter_mut().try_for_each(|level| level.close(writer))?;
        baked.outline.mean = (sum / self.faces.len() as f64).as_vec4().into();
        Ok(baked)
    }
}

/// The face that is quickest to read.
fn smallest(ptex: &Ptex) -> u32 {
    let sizes = ptex.faces.iter().map(|face| face.size_log2[0] + face.size_log2[1]);
    sizes.zip(0..).min().map_or(0, |(_, number)| number)
}

/// A conversion in progress.
struct Baker<'a> {
    rims: Rims<'a>,
    codec: &'a Codec,
    writer: &'a mut Writer,
    /// By the logarithms of their sides: each family's first level, and its members so far.
    families: [[Option<(usize, u32)>; 16]; 16],
    baked: Faces,
}

impl Baker<'_> {
    /// Adds a quadrilateral, and returns its mean.
    fn quad(&mut self, face: u32, diagnostics: &Diagnostics) -> Result<Vec4> {
        // Before the face is read, so that a large one is never held beside a neighbour.
        let mut logs = self.rims.ptex.faces[face as usize].size_log2;
        let constant = self.rims.of(face)?.constant;
        if constant.is_some() {
            logs = logs.map(|log| log.min(CONSTANT_LOG2));
        }
        let borders = chain(logs).map(|logs| Border::new(&mut self.rims, face, logs));
        let borders = borders.collect::<Result<Vec<_>>>()?;
        let mut plane = self.rims.plane(face, diagnostics)?;
        if let Some(value) = constant.filter(|&it| borders.iter().all(|border| border.is_all(it))) {
            self.baked.faces.push([CONSTANT | UNIFORM, 0]);
            return Ok(value);
        }
        let first = self.join(logs, if constant.is_some() { CONSTANT } else { 0 });
        for (level, border) in (first..).zip(borders) {
            let texel = |[x, y]: [isize; 2]| {
                border.at(x, y).unwrap_or_else(|| plane.at(x as usize, y as usize))
            };
            self.cut(level, texel)?;
            plane = plane.halved(false);
        }
        Ok(plane.at(0, 0))
    }

    /// Adds a triangle, and returns its mean.
    fn triangle(&mut self, face: u32, diagnostics: &Diagnostics) -> Result<Vec4> {
        let surroundings = Surroundings::new(&mut self.rims, face)?;
        let mut plane = self.rims.plane(face, diagnostics)?;
        if let Some(value) = plane.constant().filter(|&value| surroundings.is_all(value)) {
            self.baked.faces.push([CONSTANT | UNIFORM, 0]);
            return Ok(value);
        }
        let finest = plane.logs[0] + 1;
        let finest = if plane.constant().is_some() { finest.min(CONSTANT_LOG2) } else { finest };
        for (level, log) in (self.join([finest; 2], 0)..).zip((0..=finest).rev()) {
            while plane.logs[0] > log {
                plane = plane.halved(true);
            }
            self.cut(level, |at| surroundings.square(&plane, log, at))?;
        }
        Ok(plane.at(0, 0))
    }

    /// Adds a face to the family of its size, and returns that family's first level.
    fn join(&mut self, logs: [u8; 2], flags: u32) -> usize {
        let levels = &mut self.baked.levels;
        let family = &mut self.families[usize::from(logs[0])][usize::from(logs[1])];
        let (first, members) = family.get_or_insert_with(|| {
            let first = levels.len();
            levels.extend(chain(logs).map(|logs| Level { logs, ..Level::default() }));
            (first, 0)
        });
        let [u, v] = logs.map(u32::from);
        self.baked.faces.push([flags | u << 4 | v << 8 | (*first as u32) << 12, *members]);
        *members += 1;
        *first
    }

    /// Appends a face's tiles to a level. `texel` is asked for the border too.
    fn cut(&mut self, level: usize, texel: impl Fn([isize; 2]) -> Vec4) -> Result<()> {
        let (level, mut tile) = (&mut self.baked.levels[level], Vec::new());
        let [width, height] = level.tile().map(|side| side as isize);
        for bottom in (0..1 << level.logs[1]).step_by(TILE) {
            for left in (0..1 << level.logs[0]).step_by(TILE) {
                tile.clear();
                for y in bottom - 1..=bottom + height {
                    tile.extend((left - 1..left + width + 1).map(|x| texel([x, y])));
                }
                self.baked.outline.include(&tile);
                let full = tile.len() * level.sharing() * self.codec.format.size();
                level.open.reserve_exact(full - level.open.len());
                self.codec.encode(&tile, &mut level.open);
                if level.open.len() == full {
                    level.close(self.writer)?;
                }
            }
        }
        Ok(())
    }
}

/// The logarithms of the sides of each level, from these on.
fn chain(logs: [u8; 2]) -> impl Iterator<Item = [u8; 2]> {
    (0..=logs[0].max(logs[1])).map(move |level| logs.map(|log| log.saturating_sub(level)))
}
