//! The disk cache: a folder of entries, each named by a digest of what it was built from.
//!
//! Invariant: renders that share the folder need no locks. An entry appears whole, by a rename; two
//! that build one write the same bytes; and one that is deleted or damaged in use is built again.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sheaf_scene::{CacheSettings, Diagnostics, Error, Result};

use crate::entry::{Index, UNFINISHED, create, read_index};
use crate::repair::Workbench;
use crate::scratch::{Scratch, sweep};
use crate::{Cost, Store, Traffic, Volume, Writer};

/// The most bytes that are kept, unless the settings say.
const DEFAULT_SIZE: u64 = 32 << 30;

const EXTENSION: &str = "pages";

/// A file that has been unfinished for this long was left by a render that was killed.
const ABANDONED: Duration = Duration::from_secs(24 * 60 * 60);

/// The name of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub [u8; 32]);

impl Key {
    /// The key of a `kind` of entry that is built from `inputs`. The kind ends in a number, which
    /// has to rise whenever the same inputs would give other bytes.
    pub fn new(kind: &str, inputs: &[&[u8]]) -> Self {
        let mut hasher = blake3::Hasher::new();
        let own = [env!("CARGO_PKG_VERSION").as_bytes(), &1u16.to_ne_bytes(), kind.as_bytes()];
        for part in own.iter().chain(inputs) {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        Self(hasher.finalize().into())
    }
}

/// The folder that is `named`, or else `SHEAF_CACHE`, or else one in the user's cache folder.
pub fn cache_folder(named: Option<&Path>) -> Option<PathBuf> {
    let given = || std::env::var_os("SHEAF_CACHE").filter(|name| !name.is_empty());
    let named = named.map(PathBuf::from).or_else(|| given().map(PathBuf::from));
    named.or_else(|| Some(dirs::cache_dir()?.join("sheaf")))
}

/// What has been built, kept for later frames and runs.
pub struct Cache {
    folder: PathBuf,
    /// Deletes `folder` at the end, if nothing is to be kept.
    scratch: Option<Scratch>,
    size: u64,
    /// What has to have been written before it is next trimmed.
    trim_at: AtomicU64,
    /// The settings gave the size, so it may be less than when entries were written.
    is_sized: bool,
    workbench: Workbench,
    pub(crate) direct: bool,
    opened: SystemTime,
    pub(crate) read: AtomicU64,
    pub(crate) requests: AtomicU64,
    written: AtomicU64,
    hits: AtomicU64,
    misses: AtomicU64,
    pub(crate) repairs: AtomicU64,
}

impl Cache {
    pub(crate) fn open(
        settings: &CacheSettings,
        direct: bool,
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let folder = cache_folder(settings.folder.as_deref());
        let is_writable = |folder: &PathBuf| {
            let refuse = |cause: &std::io::Error| {
                let message = format!("the cache cannot be written, so nothing is kept: {cause}");
                diagnostics.warn(folder.display(), message);
            };
            create(folder).inspect_err(refuse).is_ok()
        };
        let (size, folder) = (settings.size.unwrap_or(DEFAULT_SIZE), folder.filter(is_writable));
        let (folder, scratch) = match folder {
            Some(folder) if size > 0 => (folder, None),
            parent => {
                let parent = parent.unwrap_or_else(std::env::temp_dir);
                sweep(&parent);
                let scratch =
                    Scratch::within(&parent).map_err(|cause| Error::at(parent.display(), cause))?;
                (scratch.folder.path().to_owned(), Some(scratch))
            }
        };
        let [read, requests, written, hits, misses, repairs] = Default::default();
        // A file's clock is coarser than the system's.
        let opened = SystemTime::now() - Duration::from_millis(20);
        let (trim_at, is_sized, workbench) =
            ((size / 16).max(1 << 20).into(), settings.size.is_some(), Workbench::default());
        Ok(Self {
            folder,
            scratch,
            size,
            trim_at,
            is_sized,
            workbench,
            direct,
            opened,
            read,
            requests,
            written,
            hits,
            misses,
            repairs,
        })
    }

    /// Has its repairs keep to the budget of `store`.
    pub(crate) fn within(mut self, store: Weak<Store>) -> Self {
        self.workbench.store = store;
        self
    }

    /// Where its entries are. Temporary files may go there too.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(&blake3::Hash::from(key.0).to_hex()[..40]).with_extension(EXTENSION)
    }

    /// Whether there seems to be an entry with this key.
    pub fn holds(&self, key: &Key) -> bool {
        read_index(key, &self.path(key)).is_some()
    }

    /// The summary and the pages of an entry. If it is not there, `build` writes the pages and returns
    /// the summary. Either way, its diagnostics are passed on. `build` is kept, and is called again
    /// if the entry is lost or damaged; it has to write the same pages each time.
    pub fn volume<S: Serialize + DeserializeOwned>(
        self: &Arc<Self>,
        (key, cost): (Key, Cost),
        diagnostics: &Diagnostics,
        build: impl Fn(&mut Writer, &Diagnostics) -> Result<S> + Send + Sync + 'static,
    ) -> Result<(S, Volume)> {
        let (summary, index) = self.find_or_build(&key, diagnostics, &build)?;
        let rebuild = move |cache: &Self| {
            cache.workbench.run(cost, || Ok(cache.build(&key, &build)?.1.slots))
        };
        Ok((summary, Volume::new(self.clone(), key, index.slots, Box::new(rebuild))))
    }

    /// The same for an entry that has no pages.
    pub fn summary<S: Serialize + DeserializeOwned>(
        &self,
        key: Key,
        diagnostics: &Diagnostics,
        build: impl FnOnce(&Diagnostics) -> Result<S>,
    ) -> Result<S> {
        Ok(self.find_or_build(&key, diagnostics, |_, notes| build(notes))?.0)
    }

    fn find_or_build<S: Serialize + DeserializeOwned>(
        &self,
        key: &Key,
        diagnostics: &Diagnostics,
        build: impl FnOnce(&mut Writer, &Diagnostics) -> Result<S>,
    ) -> Result<(S, Index)> {
        let found = read_index(key, &self.path(key))
            .and_then(|index| Some((postcard::from_bytes(&index.summary).ok()?, index)));
        if found.is_some() { &self.hits } else { &self.misses }.fetch_add(1, Relaxed);
        let (summary, index) = found.map_or_else(|| self.build(key, build), Ok)?;
        for (place, message, count) in &index.notes {
            (0..*count).for_each(|_| diagnostics.warn(place, message));
        }
        Ok((summary, index))
    }

    fn build<S: Serialize>(
        &self,
        key: &Key,
        build: impl FnOnce(&mut Writer, &Diagnostics) -> Result<S>,
    ) -> Result<(S, Index)> {
        let (mut writer, notes) = (Writer::new(&self.folder), Diagnostics::default());
        let summary = build(&mut writer, &notes)?;
        let notes = notes.take().into_iter().map(|it| (it.place, it.message, it.count)).collect();
        let bytes = postcard::to_stdvec(&summary).expect("a summary is plain data");
        let index = writer.finish((key, &self.path(key)), notes, bytes)?;

        // Listing the folder takes longer the more there is in it.
        let written = self.written.fetch_add(writer.len, Relaxed) + writer.len;
        let later =
            |at: u64| (written >= at).then_some(written + (self.size / 16).max(written / 4));
        if self.trim_at.try_update(Relaxed, Relaxed, later).is_ok() {
            self.trim(self.opened);
        }
        Ok((summary, index))
    }

    /// Deletes the entries that were used longest ago, until the rest are within the size. Those used
    /// since `spared` stay. Failures are left alone: another render may be doing the same.
    fn trim(&self, spared: SystemTime) {
        let Some(listing) = std::fs::read_dir(&self.folder).ok().filter(|_| self.scratch.is_none())
        else {
            return;
        };
        sweep(&self.folder);
        let mut entries = Vec::new();
        for file in listing.flatten() {
            let (path, Ok(about)) = (file.path(), file.metadata()) else { continue };
            let used = about.modified().unwrap_or(spared);
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            if name.starts_with(UNFINISHED) && used.elapsed().is_ok_and(|age| age > ABANDONED) {
                let _ = std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path));
            } else if path.extension().is_some_and(|it| it == EXTENSION)
                && name.len() == 40
                && name.bytes().all(|byte| byte.is_ascii_hexdigit())
            {
                entries.push((used, about.len(), path));
            }
        }
        entries.sort_unstable();
        let mut total: u64 = entries.iter().map(|&(_, bytes, _)| bytes).sum();
        for (_, bytes, path) in entries.iter().take_while(|(used, ..)| *used < spared) {
            if total > self.size {
                let _ = std::fs::remove_file(path);
                total -= bytes;
            }
        }
    }

    pub(crate) fn traffic(&self) -> Traffic {
        Traffic {
            reads: self.requests.load(Relaxed),
            bytes_read: self.read.load(Relaxed),
            bytes_written: self.written.load(Relaxed),
            cache_hits: self.hits.load(Relaxed),
            cache_misses: self.misses.load(Relaxed),
            cache_repairs: self.repairs.load(Relaxed),
            ..Traffic::default()
        }
    }
}

impl Drop for Cache {
    /// A render may need more than the size, but does not leave more behind.
    fn drop(&mut self) {
        if *self.written.get_mut() > 0 || self.is_sized {
            self.trim(SystemTime::now() + ABANDONED);
        }
    }
}
