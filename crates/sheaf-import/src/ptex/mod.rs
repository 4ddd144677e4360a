//! Ptex files.

use std::path::PathBuf;

use sheaf_scene::{Asset, Encoding, Error, Ptex};

use crate::file::File;

/// The Ptex file at `path`, read when it is needed. Without an `encoding`, 8-bit colours are sRGB
/// and all others are linear.
pub fn asset(path: impl Into<PathBuf>, encoding: Option<Encoding>) -> Asset<Ptex> {
    in_file(File::Disk(path.into()), encoding)
}

/// The same, for a file that may be in a package.
pub fn in_file(file: File, encoding: Option<Encoding>) -> Asset<Ptex> {
    let key = format!("{} as {encoding:?}", file.key());
    Asset::lazy(file.name(), move |_| Err(Error::at(file.name(), "Ptex cannot be read yet")))
        .keyed(key)
}
