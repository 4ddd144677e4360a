//! USDZ packages, which are zip archives.
//!
//! Invariant: no entry lies outside the package, and none gives more bytes than it declares.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, fs};

use sheaf_scene::{Error, Result, limits};
use zip::ZipArchive;

use super::{File, is_absolute};

/// The index of a package. Entries are read when they are asked for, on any thread.
pub struct Package {
    file: File,
    archive: ZipArchive<Reader>,
    /// The entries' paths and their places in the archive, by their paths in lower case.
    entries: BTreeMap<String, Vec<(String, usize)>>,
    first: String,
    /// How many packages are around it.
    depth: usize,
}

impl Package {
    /// Reads the index of the package in `file`.
    pub fn open(file: &File) -> Result<Arc<Self>> {
        let fail = |cause: String| Error::at(file.name(), cause);
        let depth = if let File::Packed { package, .. } = file { package.depth + 1 } else { 0 };
        if depth >= limits::PACKAGE_DEPTH {
            let limit = limits::PACKAGE_DEPTH;
            return Err(fail(format!("packages are nested past the limit of {limit}")));
        }
        let reader = match file {
            File::Disk(path) => Reader::Disk(path.clone(), None),
            _ => Reader::Memory(Cursor::new(file.bytes()?)),
        };
        let opened = ZipArchive::new(reader)
            .map_err(|cause| fail(format!("cannot read the package: {cause}")))?;
        // The clone holds no file open, so a scene may have any number of packages.
        let archive = opened.clone();
        let (mut entries, mut first) = (BTreeMap::<_, Vec<_>>::new(), None);
        for (index, written) in archive.file_names().enumerate() {
            let outside = || fail(format!("its entry \"{written}\" points outside the package"));
            let path = inside("", &written.replace('\\', "/")).ok_or_else(outside)?;
            if !written.ends_with(['/', '\\']) {
                first.get_or_insert_with(|| path.clone());
                entries.entry(path.to_lowercase()).or_default().push((path, index));
            }
        }
        let first = first.ok_or_else(|| fail("the package is empty".into()))?;
        Ok(Arc::new(Self { file: file.clone(), archive, entries, first, depth }))
    }

    /// The path of its first file, which is the root layer of a USDZ.
    pub fn first_entry(&self) -> &str {
        &self.first
    }

    /// The file that it is.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// What USD calls `entry`: `a.usdz[b.usdz[entry]]` in a nested package.
    pub(super) fn name_of(&self, entry: &str) -> String {
        let name = self.file.name();
        let (outer, brackets) = name.split_at(name.len() - self.depth);
        format!("{outer}[{entry}]{brackets}")
    }

    /// The entries whose paths are `path`, but for letter case.
    pub(super) fn like(&self, path: &str) -> impl Iterator<Item = &str> {
        self.entries.get(&path.to_lowercase()).into_iter().flatten().map(|(path, _)| &**path)
    }

    /// What follows `start` in the paths that begin with it, all in lower case.
    pub(super) fn endings(&self, start: &str) -> impl Iterator<Item = &str> {
        let start = start.to_lowercase();
        self.entries.range(start.clone()..).map_while(move |(path, _)| path.strip_prefix(&start))
    }

    /// What `read` makes of the bytes of `entry`, and of the size that it declares.
    pub(super) fn contents<T>(
        &self,
        entry: &str,
        read: impl FnOnce(&mut dyn Read, u64) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut like = self.entries.get(&entry.to_lowercase()).into_iter().flatten();
        let found = like.find(|(path, _)| path == entry);
        let &(_, index) = found.ok_or_else(|| io::Error::other("there is no such entry"))?;
        let mut archive = self.archive.clone();
        let mut contents = archive.by_index(index)?;
        let (size, limit) = (contents.size(), limits::PACKAGE_ENTRY);
        if size > limit {
            return Err(io::Error::other(format!("{size} bytes are over the limit of {limit}")));
        }
        read(&mut contents, size)
    }

    pub(super) fn read(&self, entry: &str) -> io::Result<Vec<u8>> {
        self.contents(entry, |contents, size| {
            // It grows with what arrives, so a false size costs nothing.
            let mut bytes = Vec::new();
            contents.take(size + 1).read_to_end(&mut bytes)?;
            if bytes.len() as u64 != size {
                return Err(io::Error::other(format!(
                    "it does not hold the {size} bytes it declares"
                )));
            }
            Ok(bytes)
        })
    }
}

impl fmt::Debug for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Package").field(&self.file.name()).finish()
    }
}

/// The path from a package's root to `path`, beside the entry `beside`, unless it leaves the root.
pub(super) fn inside(beside: &str, path: &str) -> Option<String> {
    let mut parts: Vec<_> = beside.split('/').collect();
    parts.pop();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    (!is_absolute(path)).then(|| parts.join("/"))
}

/// The bytes of an archive. A file is opened when it is first read, and by each clone anew.
enum Reader {
    Disk(PathBuf, Option<BufReader<fs::File>>),
    Memory(Cursor<Arc<[u8]>>),
}

trait Stream: Read + Seek {}

impl<T: Read + Seek> Stream for T {}

impl Reader {
    fn stream(&mut self) -> io::Result<&mut dyn Stream> {
        Ok(match self {
            Self::Disk(_, Some(file)) => file,
            Self::Disk(path, closed) => closed.insert(BufReader::new(fs::File::open(path)?)),
            Self::Memory(bytes) => bytes,
        })
    }
}

impl Clone for Reader {
    fn clone(&self) -> Self {
        match self {
            Self::Disk(path, _) => Self::Disk(path.clone(), None),
            Self::Memory(bytes) => Self::Memory(bytes.clone()),
        }
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream()?.read(buffer)
    }
}

impl Seek for Reader {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.stream()?.seek(position)
    }
}
