//! Finds textures in the disk cache, and converts those that are not there.
//!
//! Invariant: a source that has a key is opened only if its entry is missing or damaged.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sheaf_scene::{Asset, Diagnostics, Image, Result};
use sheaf_store::{Cost, Extent, Key, Source, Store, Volume, Writer, lock};

use super::format::{Format, stored};
use super::pyramid::{self, Pyramid};

/// What can be turned into pages of texels.
pub trait Convert: Sized + Send + Sync + 'static {
    /// The kind of its [`Key`]s.
    const KIND: &str;
    /// All that is known of it without reading a page.
    type Summary: Serialize + DeserializeOwned + Send;

    /// The most memory that converting `asset` takes.
    fn room(asset: &Asset<Self>, store: &Store) -> Result<u64>;

    /// Feeds `hasher` all that its pages depend on.
    fn digest(&self, hasher: &mut blake3::Hasher) -> Result<()>;

    /// Writes its pages.
    fn write(&self, writer: &mut Writer, diagnostics: &Diagnostics) -> Result<Self::Summary>;
}

impl Convert for Image {
    const KIND: &str = "image 1";
    type Summary = Pyramid;

    fn room(asset: &Asset<Self>, _: &Store) -> Result<u64> {
        // With the rows of tiles that are being cut.
        Ok(asset.weight() + asset.weight() / 16)
    }

    fn digest(&self, hasher: &mut blake3::Hasher) -> Result<()> {
        let layout = (self.width, self.height, self.has_alpha, Format::of(&self.pixels));
        hasher.update(format!("{layout:?}").as_bytes()).update(stored(&self.pixels));
        Ok(())
    }

    fn write(&self, writer: &mut Writer, _: &Diagnostics) -> Result<Pyramid> {
        pyramid::write(self, writer)
    }
}

/// A texture's entry in the cache.
pub struct Converted<T: Convert> {
    /// The numbers of the assets that it stands for.
    pub ids: Vec<usize>,
    pub key: Key,
    pub summary: T::Summary,
    pub volume: Volume,
    /// It was there already.
    pub is_kept: bool,
}

/// The entries of the `used` assets, in order. Those with one key share an entry.
pub fn convert_all<T: Convert>(
    assets: &[Asset<T>],
    used: &[bool],
    store: &Store,
    diagnostics: &Diagnostics,
) -> Vec<Result<Converted<T>>> {
    let (mut groups, mut known) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for id in (0..assets.len()).filter(|&id| used[id]) {
        let next = groups.len();
        let group = assets[id].key().map_or(next, |key| *known.entry(key).or_insert(next));
        groups.resize_with(next.max(group + 1), Vec::new);
        groups[group].push(id);
    }
    sheaf_store::each_within(groups.len(), |group| {
        let converted = convert(&assets[groups[group][0]], store, diagnostics)?;
        Ok(Converted { ids: groups[group].clone(), ..converted })
    })
}

/// The entry of one asset.
pub fn convert<T: Convert>(
    asset: &Asset<T>,
    store: &Store,
    diagnostics: &Diagnostics,
) -> Result<Converted<T>> {
    let named = asset.key().map(|key| Key::new(T::KIND, &[b"key", key.as_bytes()]));
    let is_held = named.is_some_and(|key| store.cache().holds(&key));
    let _claim =
        (!is_held).then(|| store.claim(T::room(asset, store)?, asset.name())).transpose()?;

    let (loaded, is_built) = (Arc::new(Mutex::new(None)), Arc::new(AtomicBool::new(false)));
    let key = match named {
        Some(key) => key,
        None => {
            let mut hasher = blake3::Hasher::new();
            lock(&loaded).insert(asset.load(diagnostics)?).digest(&mut hasher)?;
            Key::new(T::KIND, &[b"contents", hasher.finalize().as_bytes()])
        }
    };
    let build = {
        let (asset, loaded, is_built) = (asset.clone(), loaded.clone(), is_built.clone());
        move |writer: &mut Writer, notes: &Diagnostics| {
            is_built.store(true, Relaxed);
            let source = lock(&loaded).take();
            source.map_or_else(|| asset.load(notes), Ok)?.write(writer, notes)
        }
    };
    // What has no key has just given its diagnostics, and those in its entry may be another's.
    let unheard = Diagnostics::default();
    let diagnostics = if named.is_some() { diagnostics } else { &unheard };
    let (summary, volume) = store.cache().volume(
        (key, Cost { bytes: asset.weight(), reads_pages: false }),
        diagnostics,
        build,
    )?;
    lock(&loaded).take();
    Ok(Converted { ids: Vec::new(), key, summary, volume, is_kept: !is_built.load(Relaxed) })
}

/// A volume's pages, in another order than they were written in.
pub struct Reordered {
    pub volume: Volume,
    pub order: Vec<u32>,
}

impl Source for Reordered {
    fn extent(&self, index: u32) -> Extent {
        let bytes = self.volume.bytes(self.order[index as usize]);
        Extent { bytes, front: bytes }
    }

    fn read(
        &self,
        indices: Range<u32>,
        _: u32,
        take: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut runs =
            self.order[indices.start as usize..indices.end as usize].chunk_by(|a, b| a + 1 == *b);
        runs.try_for_each(|run| {
            self.volume.fetch(run[0]..run[0] + run.len() as u32, |_, page| take(page))
        })
    }
}
