//! Where readers leave what they cannot read again: in memory while there is room, then on disk.
//!
//! Invariant: an asset has the same data and the same key wherever it waits, so the budget never
//! changes a pixel. The file has no name, and goes with the last asset in it.

use std::cell::{Cell, OnceCell};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sheaf_scene::{Asset, Diagnostics, Error, Result};
use sheaf_store::{cache_folder, default_budget, lock};

use crate::Request;

/// One part in so many of the budget may be held in memory.
const SHARE: u64 = 8;
/// About how many bytes of memory one encoded byte stands for. Small integers take fewer than four.
const GROWTH: u64 = 2;

/// The data that one load has set aside.
pub struct Spool<'a> {
    diagnostics: &'a Diagnostics,
    /// The bytes that may still be held in memory.
    room: Cell<u64>,
    folder: Option<PathBuf>,
    disk: OnceCell<Arc<Disk>>,
    fault: OnceCell<Error>,
}

struct Disk {
    folder: PathBuf,
    file: Mutex<File>,
}

impl<'a> Spool<'a> {
    /// One that holds everything in memory.
    pub fn unlimited(diagnostics: &'a Diagnostics) -> Self {
        let (disk, fault) = Default::default();
        Self { diagnostics, room: u64::MAX.into(), folder: None, disk, fault }
    }

    /// One that keeps to the budget of `request`.
    pub fn new(request: &Request, diagnostics: &'a Diagnostics) -> Self {
        let room = request.memory.unwrap_or_else(default_budget) / SHARE;
        let folder = cache_folder(request.cache.as_deref());
        Self { room: room.into(), folder, ..Self::unlimited(diagnostics) }
    }

    /// Whether there is room to hold so many more `bytes`, which then count as held.
    pub fn admits(&self, bytes: u64) -> bool {
        self.room.get().checked_sub(bytes).map(|left| self.room.set(left)).is_some()
    }

    /// `value`, keyed by its content. If the disk fails, [`Self::check`] says so.
    pub fn hold<T>(&self, name: impl Into<Arc<str>>, value: T) -> Asset<T>
    where
        T: Serialize + DeserializeOwned + Send + Sync + 'static,
    {
        let bytes = postcard::to_stdvec(&value).expect("every list knows its length");
        let (key, length) = (super::key(super::digest(&bytes)), bytes.len());
        let weight = GROWTH * length as u64;
        if self.admits(weight) {
            return Asset::ready(name, value).keyed(key).weighing(weight);
        }
        drop(value);
        let stored = self.append(&bytes);
        let load = move |_: &Diagnostics| {
            let (disk, start) = stored.as_ref().map_err(Error::clone)?;
            let read =
                || postcard::from_bytes(&disk.read(*start, length)?).map_err(io::Error::other);
            read().map_err(|cause| {
                Error::at(disk.folder.display(), format!("cannot read a temporary file: {cause}"))
            })
        };
        Asset::lazy(name, load).keyed(key).weighing(weight + length as u64)
    }

    /// Fails if anything could not be written.
    pub fn check(&self) -> Result<()> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }

    fn append(&self, bytes: &[u8]) -> Result<(Arc<Disk>, u64)> {
        self.check()?;
        let written = self.disk().and_then(|disk| {
            let start = disk.append(bytes).map_err(|cause| refusal(&disk.folder, &cause))?;
            Ok((disk, start))
        });
        written.map_err(|error| self.fault.get_or_init(|| error).clone())
    }

    fn disk(&self) -> Result<Arc<Disk>> {
        if let Some(disk) = self.disk.get() {
            return Ok(disk.clone());
        }
        // The system's folder comes last, because it may itself be memory.
        let last = std::env::temp_dir();
        let folder = self.folder.as_ref().unwrap_or(&last);
        let disk = Disk::create(folder).or_else(|cause| {
            let message = format!("it cannot be written, so meshes wait in {}", last.display());
            self.diagnostics.warn(folder.display(), format!("{message}: {cause}"));
            Disk::create(&last).map_err(|cause| refusal(&last, &cause))
        })?;
        Ok(self.disk.get_or_init(|| disk.into()).clone())
    }
}

fn refusal(folder: &Path, cause: &io::Error) -> Error {
    let hint = "make room, name another `cache.folder`, or allow more memory";
    let what = "the meshes that do not fit in memory cannot be written here";
    Error::at(folder.display(), format!("{what}: {cause}; {hint}"))
}

impl Disk {
    fn create(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self { folder: folder.to_owned(), file: tempfile::tempfile_in(folder)?.into() })
    }

    /// Returns where `bytes` start.
    fn append(&self, bytes: &[u8]) -> io::Result<u64> {
        let mut file = lock(&self.file);
        let start = file.seek(SeekFrom::End(0))?;
        file.write_all(bytes).map(|()| start)
    }

    fn read(&self, start: u64, length: usize) -> io::Result<Vec<u8>> {
        let (mut bytes, mut file) = (vec![0; length], lock(&self.file));
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut bytes).map(|()| bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failing_disk_is_an_error_that_names_its_folder() {
        let (diagnostics, file) = (Diagnostics::default(), tempfile::NamedTempFile::new().unwrap());
        let spool = Spool { room: 0.into(), ..Spool::unlimited(&diagnostics) };
        let read_only = File::open(file.path()).unwrap().into();
        spool.disk.get_or_init(|| Disk { folder: "scratch".into(), file: read_only }.into());
        let asset = spool.hold("mesh", vec![1, 2, 3]);
        let error = spool.check().unwrap_err().to_string();
        assert!(error.starts_with("scratch: ") && error.contains("cache.folder"), "{error}");
        assert!(asset.load(&diagnostics).is_err());
    }
}
