//! Files, wherever they are kept, and the search for those that a scene names.
//!
//! Invariant: what a package names is read from that package, unless the shot remaps it.

mod frames;
mod package;
mod remap;
mod search;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use sheaf_scene::{Error, Result};

pub use self::frames::{has_frame, numbered};
pub use self::package::Package;
pub(crate) use self::search::{Found, Miss, Search, UDIM};
use crate::source::format_of;

/// Bytes with a name.
#[derive(Clone, Debug)]
pub enum File {
    /// A file of its own.
    Disk(PathBuf),
    /// An entry of a USDZ package.
    Packed {
        /// What holds it.
        package: Arc<Package>,
        /// Its path from the package's root, with `/` between the parts.
        entry: String,
    },
    /// Part of another file, such as an image in a `.glb`.
    Memory {
        /// What messages call it. It tells this part from all others.
        name: Arc<str>,
        /// Its contents.
        bytes: Arc<[u8]>,
    },
}

impl File {
    /// What messages call it: `set.usdz[maps/wood.png]` for an entry of a package.
    pub fn name(&self) -> String {
        match self {
            Self::Disk(path) => path.display().to_string(),
            Self::Packed { package, entry } => package.name_of(entry),
            Self::Memory { name, .. } => name.to_string(),
        }
    }

    /// Its contents.
    pub fn bytes(&self) -> Result<Arc<[u8]>> {
        let bytes = match self {
            Self::Disk(path) => fs::read(path),
            Self::Packed { package, entry } => package.read(entry),
            Self::Memory { bytes, .. } => return Ok(bytes.clone()),
        };
        bytes.map(Arc::from).map_err(|cause| Error::at(self.name(), cause))
    }

    /// The extension that gives its format, in lower case.
    pub fn format(&self) -> String {
        match self {
            Self::Disk(path) => format_of(path),
            Self::Packed { entry, .. } => format_of(Path::new(entry)),
            Self::Memory { name, .. } => format_of(Path::new(&**name)),
        }
    }

    /// The file on disk that it is, or whose package it is in.
    pub fn on_disk(&self) -> Option<&Path> {
        match self {
            Self::Disk(path) => Some(path),
            Self::Packed { package, .. } => package.file().on_disk(),
            Self::Memory { .. } => None,
        }
    }

    /// What tells it from other files, and is the same for `a/../b.png` as for `./b.png`.
    pub fn key(&self) -> String {
        match self {
            Self::Disk(path) => path.canonicalize().as_ref().unwrap_or(path).display().to_string(),
            Self::Packed { package, entry } => format!("{}[{entry}]", package.file().key()),
            Self::Memory { name, bytes } => format!("{name}, {} bytes", bytes.len()),
        }
    }

    /// What also tells it from its own earlier and later contents.
    pub fn stamp(&self) -> String {
        match self {
            Self::Disk(path) => {
                let about = fs::metadata(path).ok();
                let time = about.as_ref().and_then(|about| about.modified().ok());
                let age = time.map(|time| time.duration_since(UNIX_EPOCH));
                let nanoseconds = age.map_or(0, |age| match age {
                    Ok(after) => after.as_nanos() as i128,
                    Err(before) => -(before.duration().as_nanos() as i128),
                });
                let size = about.map_or(0, |about| about.len());
                format!("{:?} {size} {nanoseconds}", path.canonicalize().as_ref().unwrap_or(path))
            }
            Self::Packed { package, entry } => format!("{} {entry:?}", package.file().stamp()),
            Self::Memory { bytes, .. } => crate::assets::digest(bytes),
        }
    }

    /// Its bytes, or 0 if it cannot be read.
    pub fn size(&self) -> u64 {
        match self {
            Self::Disk(path) => fs::metadata(path).map_or(0, |about| about.len()),
            Self::Packed { package, entry } => {
                package.contents(entry, |_, size| Ok(size)).unwrap_or(0)
            }
            Self::Memory { bytes, .. } => bytes.len() as u64,
        }
    }

    /// Up to `count` bytes from its start; none if it cannot be read.
    pub fn start(&self, count: u64) -> Vec<u8> {
        let take = |stream: &mut dyn Read| {
            let mut bytes = Vec::new();
            stream.take(count).read_to_end(&mut bytes).map(|_| bytes)
        };
        let bytes = match self {
            Self::Disk(path) => fs::File::open(path).and_then(|mut file| take(&mut file)),
            Self::Packed { package, entry } => package.contents(entry, |stream, _| take(stream)),
            Self::Memory { bytes, .. } => take(&mut &**bytes),
        };
        bytes.unwrap_or_default()
    }
}

impl From<&Path> for File {
    fn from(path: &Path) -> Self {
        Self::Disk(path.to_owned())
    }
}

impl From<PathBuf> for File {
    fn from(path: PathBuf) -> Self {
        Self::Disk(path)
    }
}

/// Whether `path`, with `/` for its separator, starts at a root or a drive.
fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || is_drive(path.split('/').next().unwrap_or_default())
}

fn is_drive(part: &str) -> bool {
    matches!(part.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic())
}
