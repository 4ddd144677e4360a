//! Writing files.
//!
//! Invariant: a reader sees the old file or the whole new one, never a part, even after the machine has lost its power.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use sheaf_scene::{Error, Result};
use tempfile::NamedTempFile;

/// The temporary files that are being written. Whoever makes or renames one holds the lock.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes a file under a temporary name beside `path`, then renames it.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    write_keeping(path, None, write)
}

/// The same. Once the new file is whole, any old one moves to `previous`.
pub fn write_keeping(
    path: &Path,
    previous: Option<&Path>,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    let attempt = || {
        let temporary = {
            let mut unfinished = unfinished();
            temporary_beside(path).inspect(|file| unfinished.push(file.path().into()))?
        };
        let mut writer = BufWriter::with_capacity(1 << 16, temporary.as_file());
        // A network's disk may say only now that it is full.
        let outcome = write(&mut writer)
            .and_then(|()| writer.flush())
            .and_then(|()| temporary.as_file().sync_data());
        drop(writer);

        let mut unfinished = unfinished();
        unfinished.retain(|other| other != temporary.path());
        if let Err(cause) = outcome {
            return temporary.close().and(Err(cause));
        }
        previous.filter(|_| path.exists()).map_or(Ok(()), |previous| fs::rename(path, previous))?;
        temporary.persist(path).map(drop).map_err(|failure| failure.error)
    };
    attempt().map_err(|cause| unwritable(path, cause))
}

/// Removes the temporary files of the writes in progress, and holds back all others for as long as its result is kept. It is for a
/// process that is about to end.
pub fn abandon_writes() -> impl Sized {
    let unfinished = unfinished();
    unfinished.iter().for_each(|path| _ = fs::remove_file(path));
    unfinished
}

/// Removes the temporary files that a killed process has left while it was writing `path`.
pub fn sweep(path: &Path) {
    let (entries, prefix) =
        (fs::read_dir(folder_of(path)).into_iter().flatten().flatten(), prefix(path));
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))
        .for_each(|entry| _ = fs::remove_file(entry.path()));
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

/// How the names of the temporary files of `path` start. Its own name may be too long to be a part of them.
fn prefix(path: &Path) -> String {
    format!(
        ".sheaf-{}-",
        &blake3::hash(path.file_name().unwrap_or_default().as_encoded_bytes()).to_hex()[..16]
    )
}

/// Fails if [`write_atomically`] could not create `path`. Leaves nothing behind.
pub fn check_writable(path: &Path) -> Result<()> {
    let _unfinished = unfinished();
    temporary_beside(path).map(drop).map_err(|cause| unwritable(path, cause))
}

fn unwritable(path: &Path, cause: io::Error) -> Error {
    Error::at(path.display(), format!("cannot be written: {cause}"))
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    // Renaming would replace a device or a pipe instead of writing to it.
    let names_a_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    if names_a_folder || path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is not an ordinary file"));
    }
    let folder = folder_of(path);
    if !folder.is_dir() {
        return Err(io::Error::other(format!("there is no folder {}", folder.display())));
    }
    // Opened here because `tempfile` would make it private to its owner, whatever the umask.
    tempfile::Builder::new().prefix(&prefix(path)).make_in(folder, |name| File::create_new(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("été.json");
        write_atomically(&path, |file| file.write_all(b"old")).unwrap();
        let failure = write_atomically(&path, |file| {
            file.write_all(b"new")?;
            Err(io::Error::other("disk full"))
        });
        assert!(
            failure.unwrap_err().to_string().ends_with("été.json: cannot be written: disk full")
        );
        check_writable(&path).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn only_a_files_own_leftovers_are_swept() {
        let folder = tempfile::tempdir().unwrap();
        let [own, other] =
            ["1.exr", "2.exr"].map(|name| temporary_beside(&folder.path().join(name)).unwrap());
        sweep(&folder.path().join("1.exr"));
        assert_eq!([own.path().exists(), other.path().exists()], [false, true]);
    }

    #[test]
    fn permissions_are_those_of_any_new_file() {
        let folder = tempfile::tempdir().unwrap();
        let [ours, plain] = ["ours", "plain"].map(|name| folder.path().join(name));
        write_atomically(&ours, |_| Ok(())).unwrap();
        fs::write(&plain, "").unwrap();
        assert_eq!(ours.metadata().unwrap().permissions(), plain.metadata().unwrap().permissions());
    }

    #[test]
    fn folders_and_missing_folders_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let refusal = |name| check_writable(&folder.path().join(name)).unwrap_err().to_string();
        assert!(refusal(".").contains("not an ordinary file"));
        assert!(refusal("new/").contains("not an ordinary file"));
        assert!(refusal("new/a.exr").contains("there is no folder"));
    }
}
