//! The folders of caches that keep nothing.
//!
//! Invariant: one holds a locked file while its render lives, so a later render can tell that one which
//! was killed has left it.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempDir;

use crate::entry::UNFINISHED;

const IN_USE: &str = "sheaf.lock";

/// A folder that is deleted when this is dropped.
pub(crate) struct Scratch {
    _lock: File,
    pub folder: TempDir,
}

impl Scratch {
    pub fn within(parent: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix(UNFINISHED).tempdir_in(parent)?;
        // It has its name only once it is locked. Where there are no locks, only age will tell.
        let lock = File::create(folder.path().join(UNFINISHED))?;
        if lock.try_lock().is_ok() {
            fs::rename(folder.path().join(UNFINISHED), folder.path().join(IN_USE))?;
        }
        Ok(Self { _lock: lock, folder })
    }
}

/// Deletes those in `parent` whose renders have ended.
pub(crate) fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_left = || {
            File::options()
                .write(true)
                .open(entry.path().join(IN_USE))
                .is_ok_and(|it| it.try_lock().is_ok())
        };
        if entry.file_name().to_string_lossy().starts_with(UNFINISHED) && is_left() {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
