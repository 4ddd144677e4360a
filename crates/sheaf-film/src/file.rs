//! Writing files.
//!
//! Invariant: a reader sees the old file or the whole new one, never a part.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use sheaf_scene::{Error, Result};
use tempfile::NamedTempFile;

/// Writes a file under a temporary name beside `path`, then renames it.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    let attempt = || {
        let temporary = temporary_beside(path)?;
        {
            let mut writer = BufWriter::with_capacity(1 << 16, temporary.as_file());
            write(&mut writer)?;
            writer.flush()?;
        }
        temporary.persist(path)?;
        Ok(())
    };
    attempt().map_err(|cause| unwritable(path, cause))
}

/// Fails if [`write_atomically`] could not create `path`. Leaves nothing behind.
pub fn check_writable(path: &Path) -> Result<()> {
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
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    if !folder.is_dir() {
        return Err(io::Error::other(format!("there is no folder {}", folder.display())));
    }
    // Opened here because `tempfile` would make it private to its owner, whatever the umask.
    tempfile::Builder::new().prefix(".sheaf-").make_in(folder, |name| File::create_new(name))
}

#[cfg(test)]
mod tests {
    use std::fs;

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
