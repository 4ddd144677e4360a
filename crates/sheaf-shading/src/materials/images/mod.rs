//! The images and per-face textures that materials read, as pages of the store.
//!
//! Invariant: only their outlines stay in memory, and pages are numbered in the scene's order,
//! whatever the number of threads.

pub(crate) mod convert;
mod format;
mod ptex;
mod pyramid;
mod wanted;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use glam::Vec4;
use sheaf_kernel::texture::{self, FLOATS, GREY, Images, SRGB, TABULATED};
use sheaf_scene::{
    Asset, Diagnostics, Encoding, Error, Image, Pixels, Ptex, PtexId, Result, Scene, Texture,
    TextureId, Tiles,
};
use sheaf_store::{Key, LINE, Store, USED_WHOLE, Volume};

use super::survey;
use convert::{Converted, Reordered, convert, convert_all};
use format::{Format, Outline};
use pyramid::Pyramid;
pub use wanted::Wanted;

const _: () = assert!(texture::MARK == USED_WHOLE && texture::LINE_WORDS as usize * 4 == LINE);

/// What the compiler knows of an image or a per-face texture.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    /// Its place in the pool.
    pub index: u32,
    pub has_alpha: bool,
    pub mean: Vec4,
    /// The least and the greatest linear value of each channel.
    pub range: [Vec4; 2],
    /// A digest that stands for its contents.
    pub key: [u8; 32],
    /// The first of its pages in the store, and how many there are.
    pub pages: [u32; 2],
    /// Their size.
    pub bytes: u64,
}

impl Entry {
    fn new(
        index: usize,
        Outline { has_alpha, mean, range, .. }: Outline,
        Key(key): Key,
        (pages, bytes): ([u32; 2], u64),
    ) -> Self {
        let (mean, range) = (mean.into(), range.map(Vec4::from));
        Self { index: index as u32, has_alpha, mean, range, key, pages, bytes }
    }
}

fn size_of_pages(volume: &Volume) -> u64 {
    (0..volume.pages()).map(|page| u64::from(volume.bytes(page))).sum()
}

/// The images that a scene's materials read.
#[derive(Debug)]
pub struct ImagePool {
    store: Arc<Store>,
    /// One for each of the scene's images.
    entries: Vec<Entry>,
    /// One for each of `images`.
    listed: Vec<Entry>,
    images: Vec<texture::Image>,
    levels: Vec<texture::Level>,
    /// The formats that have tables in `decodings`.
    tabulated: Vec<Format>,
    decodings: Vec<f32>,
    tiles: Vec<u32>,
    /// Where the tiles of each UDIM texture start, and how many there are.
    runs: HashMap<TextureId, [usize; 2]>,
    ptexes: Ptexes,
    kept: usize,
}

/// The tables of the per-face textures.
#[derive(Debug, Default)]
struct Ptexes {
    /// One for each of the scene's.
    entries: Vec<Entry>,
    /// One for each of `records`.
    listed: Vec<Entry>,
    records: Vec<texture::Ptex>,
    names: Vec<String>,
    strays: Vec<AtomicU8>,
    faces: Vec<texture::Face>,
    levels: Vec<texture::FaceLevel>,
    means: Vec<u32>,
}

impl ImagePool {
    /// Gives `store` the pages of every image that a material reads. Those that are not in its
    /// cache are converted, in parallel and within its budget.
    ///
    /// # Errors
    /// One that lists every image that cannot be read.
    pub fn load(scene: &Scene, store: &Arc<Store>, diagnostics: &Diagnostics) -> Result<Arc<Self>> {
        survey::needs(scene)?;
        let [images, ptexes] = survey::used_images(scene, diagnostics);
        let images = convert_all(&scene.images, &images, store, diagnostics);
        let ptexes = convert_all(&scene.ptexes, &ptexes, store, diagnostics);
        let faults = images.iter().filter_map(|one| one.as_ref().err());
        let faults = faults.chain(ptexes.iter().filter_map(|one| one.as_ref().err()));
        let mut faults: Vec<_> = faults.map(Error::to_string).collect();
        // A full disk fails them all alike.
        faults.dedup();
        if !faults.is_empty() {
            return Err(Error::new(faults.join("\n")));
        }
        let mut pool = Self {
            store: store.clone(),
            entries: vec![Entry::default(); scene.images.len()],
            listed: Vec::new(),
            images: Vec::new(),
            levels: Vec::new(),
            tabulated: Vec::new(),
            decodings: Vec::new(),
            tiles: Vec::new(),
            runs: HashMap::new(),
            ptexes: Ptexes::default(),
            kept: 0,
        };
        for image in images.into_iter().flatten() {
            pool.add_image(image)?;
        }
        pool.ptexes.entries.resize(scene.ptexes.len(), Entry::default());
        for ptex in ptexes.into_iter().flatten() {
            pool.add_ptex(scene.ptexes[ptex.ids[0]].name(), ptex)?;
        }
        pool.list_tiles(scene, diagnostics)?;
        Ok(Arc::new(pool))
    }

    /// How many images were found in the cache.
    pub fn kept(&self) -> usize {
        self.kept
    }

    /// Returns its place in the pool.
    fn add_image(&mut self, image: Converted<Image>) -> Result<u32> {
        let Converted { ids, key, summary: Pyramid { outline, size, order }, volume, is_kept } =
            image;
        let (count, bytes) = (volume.pages(), size_of_pages(&volume));
        let first_page = self.store.register(Arc::new(Reordered { volume, order }), count)?;
        let (entry, levels) = (
            Entry::new(self.images.len(), outline, key, ([first_page, count], bytes)),
            pyramid::levels(size, first_page),
        );
        let (first_level, format) = (self.levels.len() as u32, self.format(&outline));
        self.images.push(texture::Image { size: levels[0].size, first_level, format });
        self.listed.push(entry);
        self.levels.extend(levels);
        self.kept += if is_kept { ids.len() } else { 0 };
        ids.into_iter().for_each(|id| self.entries[id] = entry);
        Ok(entry.index)
    }

    fn add_ptex(&mut self, name: &str, ptex: Converted<Ptex>) -> Result<()> {
        let Converted { ids, key, summary, volume, is_kept } = ptex;
        let (count, bytes, order) = (volume.pages(), size_of_pages(&volume), summary.order());
        let first_page = self.store.register(Arc::new(Reordered { volume, order }), count)?;
        let (format, tables) = (self.format(&summary.outline), &mut self.ptexes);
        let entry =
            Entry::new(tables.records.len(), summary.outline, key, ([first_page, count], bytes));
        if tables.means.len() + summary.means.len() / 4 > i32::MAX as usize {
            return Err(Error::at(name, "the scene's Ptex files have too many faces in all"));
        }
        tables.listed.push(entry);
        tables.records.push(texture::Ptex {
            count: summary.faces.len() as f32,
            first_face: tables.faces.len() as u32,
            first_mean: tables.means.len() as u32,
            first_level: tables.levels.len() as u32,
            format,
        });
        let face = |&[kind, member]: &[u32; 2]| texture::Face { kind, member: member as f32 };
        tables.faces.extend(summary.faces.iter().map(face));
        tables.levels.extend(summary.levels(first_page));
        tables.means.extend(summary.means.as_chunks().0.iter().copied().map(u32::from_ne_bytes));
        // Texels of floats are aligned.
        tables.means.resize(tables.means.len().next_multiple_of(4), 0);
        tables.names.push(name.to_owned());
        tables.strays.push(AtomicU8::new(0));
        self.kept += if is_kept { ids.len() } else { 0 };
        ids.into_iter().for_each(|id| tables.entries[id] = entry);
        Ok(())
    }

    /// What kernels are told of a format.
    fn format(&mut self, &Outline { format, is_grey, .. }: &Outline) -> u32 {
        let bits = match format {
            Format::Floats => FLOATS,
            Format::Linear => 0,
            Format::Srgb => SRGB,
            Format::Gamma(_) => {
                let known = self.tabulated.iter().position(|&known| known == format);
                let index = known.unwrap_or_else(|| {
                    self.tabulated.push(format);
                    self.decodings.extend(format.table());
                    self.tabulated.len() - 1
                });
                TABULATED | (index as u32 * 256)
            }
        };
        bits | if is_grey { GREY } else { 0 }
    }

    fn list_tiles(&mut self, scene: &Scene, diagnostics: &Diagnostics) -> Result<()> {
        let mut known_blank = None;
        for (id, texture) in (0..).map(TextureId).zip(&scene.textures) {
            let Texture::Lookup { tiles: Tiles::Udim(tiles), .. } = texture else { continue };
            let blank = known_blank.map_or_else(|| self.add_blank(diagnostics), Ok)?;
            known_blank = Some(blank);
            let (first, place) =
                (self.tiles.len(), |number: u32| number.saturating_sub(1000) as usize);
            let count = tiles.iter().map(|&(number, _)| place(number)).max().unwrap_or(0);
            self.tiles.resize(first + 1 + count, blank);
            for &(number, image) in tiles.iter() {
                self.tiles[first + place(number)] = self.entries[image.0 as usize].index;
            }
            self.runs.insert(id, [first, count]);
        }
        Ok(())
    }

    /// Adds the image that stands for absent tiles.
    fn add_blank(&mut self, diagnostics: &Diagnostics) -> Result<u32> {
        let pixels = Pixels::Bytes(vec![[0; 4]], Encoding::Linear);
        let blank = Asset::ready("a blank", Image { width: 1, height: 1, has_alpha: true, pixels });
        self.add_image(convert(&blank, &self.store, diagnostics)?)
    }

    /// Where the tiles of a UDIM texture start, and how many there are.
    pub(super) fn tiles_of(&self, texture: TextureId) -> [usize; 2] {
        self.runs[&texture]
    }

    /// What is known of the image at this place in the pool.
    pub(super) fn entry(&self, index: u32) -> Entry {
        self.listed.get(index as usize).copied().unwrap_or_default()
    }

    /// What is known of the first image of `tiles`. One that no material reads is black.
    pub fn first_entry(&self, tiles: &Tiles) -> Entry {
        tiles.images().first().map_or(Entry::default(), |id| self.entries[id.0 as usize])
    }

    /// What is known of a per-face texture. One that no material reads is black.
    pub fn ptex_entry(&self, ptex: PtexId) -> Entry {
        self.ptexes.entries[ptex.0 as usize]
    }

    /// What is known of the per-face texture at this place in the pool.
    pub(super) fn listed_ptex(&self, index: u32) -> Entry {
        self.ptexes.listed[index as usize]
    }

    /// The size of the pages of each of the scene's images and then of its per-face textures, and about how much of that is in
    /// memory. Of several that are the same, only the first has any.
    pub fn sizes(&self) -> impl Iterator<Item = [u64; 2]> {
        let mut counted = HashSet::new();
        self.entries.iter().chain(&self.ptexes.entries).map(
            move |&Entry { pages: [first, count], bytes, .. }| {
                if count == 0 || !counted.insert(first) {
                    return [0; 2];
                }
                let places = &self.store.places()[first as usize..][..count as usize];
                [
                    bytes,
                    bytes * places.iter().filter(|place| place.load(Relaxed) != 0).count() as u64
                        / u64::from(count),
                ]
            },
        )
    }

    /// Names the per-face textures that kernels have asked for a face that they lack.
    pub fn report_strays(&self, diagnostics: &Diagnostics) {
        let Ptexes { records, names, strays, .. } = &self.ptexes;
        for index in (0..strays.len()).filter(|&index| strays[index].swap(0, Relaxed) != 0) {
            let (name, count) = (&names[index], records[index].count);
            let message = format!("a mesh has more faces than its {count}, so a fallback is used");
            diagnostics.warn(name, message);
        }
    }

    /// What kernels read, under a lease of the store.
    pub fn view(&self) -> Images<'_> {
        let Self { store, images, levels, decodings, tiles, ptexes, .. } = self;
        let words = store.contents::<u32>();
        Images {
            images,
            levels,
            decodings,
            tiles,
            ptexes: &ptexes.records,
            faces: &ptexes.faces,
            face_levels: &ptexes.levels,
            means: &ptexes.means,
            strays: &ptexes.strays,
            // Pages lie within reach of a signed index, which is what gather instructions take.
            texels: &words[..words.len().min(i32::MAX as usize)],
            places: store.places(),
            marks: store.marks(),
            wanted: &[],
        }
    }

    /// The memory that stays resident.
    pub(super) fn bytes(&self) -> usize {
        let Images { images, levels, decodings, tiles, faces, face_levels, means, .. } =
            self.view();
        let per_face = size_of_val(faces) + size_of_val(face_levels) + size_of_val(means);
        let shared = size_of_val(decodings) + size_of_val(tiles);
        size_of_val(images) + size_of_val(levels) + shared + per_face
    }
}
