//! The records that the body of a checkpoint is made of: a length in eight bytes, and then a value as `postcard` packs it.

use std::io::{self, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Writes a `value`.
pub fn put(to: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(value).map_err(io::Error::other)?;
    to.write_all(&(bytes.len() as u64).to_le_bytes())?;
    to.write_all(&bytes)
}

/// Reads one.
pub fn take<T: DeserializeOwned>(from: &mut dyn Read) -> io::Result<T> {
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    from.read_exact(&mut length)?;
    from.take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}

/// Fails unless what has been read `fits` the render that it is meant for.
pub fn require(fits: bool) -> io::Result<()> {
    fits.then_some(()).ok_or_else(|| io::Error::other("its contents do not fit this render"))
}
