//! Assets, with their keys and weights.
//!
//! Invariant: a key names all that its data depends on: a file's [stamp](File::stamp) or a digest
//! of the content, then each step that was taken from there, and [`VERSION`].

mod spool;

use std::fmt::Display;
use std::sync::Arc;

use sheaf_scene::{Asset, Diagnostics, Error, Result};

pub use self::spool::Spool;
use crate::file::File;

/// Rises whenever a reader makes something else of the same input.
const VERSION: u32 = 1;

/// The key of the data that `description` tells from all other.
pub fn key(description: impl Display) -> String {
    format!("{VERSION} {description}")
}

/// 128 bits that stand for `bytes`.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    blake3::hash(bytes.as_ref()).to_hex()[..32].to_owned()
}

/// What `read` makes of `file` when it is needed. `reading` says how it is read.
pub fn of_file<T: Send + Sync + 'static>(
    file: File,
    reading: impl Display,
    read: impl Fn(&File, &Diagnostics) -> Result<T> + Send + Sync + 'static,
) -> Asset<T> {
    let stamp = file.stamp();
    let key = key(format_args!("{stamp} as {reading}"));
    let name = file.name();
    let load = move |diagnostics: &Diagnostics| {
        let data = read(&file, diagnostics)?;
        // Otherwise the cache would keep the new data under the old key.
        if file.stamp() != stamp {
            return Err(Error::at(file.name(), "it has changed since the scene was loaded"));
        }
        Ok(data)
    };
    Asset::lazy(name, load).keyed(key)
}

/// What `make` makes of `source`, in up to `growth` times the memory. `step` says what that is.
pub fn derived<T: Send + Sync + 'static, U: Send + Sync + 'static>(
    source: &Asset<T>,
    step: impl Display,
    growth: u64,
    make: impl Fn(Arc<T>, &Diagnostics) -> Result<U> + Send + Sync + 'static,
) -> Asset<U> {
    part_of(source, source.name(), step, growth, make)
}

/// The same, under a `name` of its own.
pub fn part_of<T: Send + Sync + 'static, U: Send + Sync + 'static>(
    source: &Asset<T>,
    name: &str,
    step: impl Display,
    growth: u64,
    make: impl Fn(Arc<T>, &Diagnostics) -> Result<U> + Send + Sync + 'static,
) -> Asset<U> {
    let inner = source.clone();
    let asset = Asset::lazy(name, move |diagnostics| make(inner.load(diagnostics)?, diagnostics));
    let key = source.key().map(|key| format!("{key}, {step}"));
    key.into_iter().fold(
        asset.covering(source.pixels()).weighing(source.weight().saturating_mul(growth)),
        Asset::keyed,
    )
}
