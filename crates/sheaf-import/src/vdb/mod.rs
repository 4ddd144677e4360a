//! OpenVDB and NanoVDB files.
//!
//! Invariant: a voxel has the value that the format's own library gives it, whether it is active or
//! not. Nothing is repaired: a file that is not sound is refused.

mod bytes;
mod codec;
mod nano;
mod open;
mod outline;
#[cfg(test)]
pub(crate) mod tests;
mod value;

use std::fmt::Display;
use std::sync::{Mutex, PoisonError};

use sheaf_scene::{Diagnostics, Error, Grid, LEAF_VOXELS, NamedGrid, Result, limits};

use self::bytes::{Bytes, Fault};
use self::outline::Outline;
use crate::assets;
use crate::file::File;

/// The bytes that buffers take while a grid is loaded.
const BUFFER_WEIGHT: u64 = 2 << 20;

/// A grid as its file lists it.
struct Entry {
    name: String,
    /// How to read it, or its type if that is of no use.
    content: Result<Content, String>,
}

struct Content {
    channels: usize,
    weight: u64,
    load: Box<dyn Fn(Bytes) -> Result<Loaded, Fault> + Send + Sync>,
}

/// Decodes the leaf that the bytes are at, as [`Grid::read`] does.
type Decoder = dyn FnMut(&mut Bytes, &mut [f32]) -> Result<(), Fault> + Send;

struct Loaded {
    transform: glam::DAffine3,
    class: Class,
    outline: Outline,
    /// Where in `bytes` each leaf starts.
    places: Vec<u64>,
    bytes: Bytes,
    decode: Box<Decoder>,
}

/// What a grid's values mean.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Plain,
    LevelSet,
    /// Each component of a vector lies on a face of its voxel.
    Staggered,
}

/// The grids of numbers and vectors in `file`, in its order, each read when it is needed.
pub fn grids(file: &File, diagnostics: &Diagnostics) -> Result<Vec<NamedGrid>> {
    let entries = list(file).map_err(|cause| refusal(&file.name(), cause))?;
    // One that is in a package is held whole, and twice while it is unpacked.
    let held = if let File::Packed { .. } = file { file.size().saturating_mul(2) } else { 0 };
    let (mut grids, mut unused) = (Vec::new(), Vec::new());
    for (index, Entry { name, content }) in entries.into_iter().enumerate() {
        match content {
            Ok(content) => grids.push(named(file, index, name, content, held)),
            Err(kind) => unused.push(format!("{name:?} ({})", kind.escape_debug())),
        }
    }
    if !unused.is_empty() {
        let message = format!("grids of unsupported types are left out: {}", unused.join(", "));
        diagnostics.warn(file.name(), message);
    }
    Ok(grids)
}

fn list(file: &File) -> Result<Vec<Entry>, Fault> {
    let mut bytes = Bytes::open(file)?;
    let magic: [u8; 8] = bytes.number()?;
    if magic == open::MAGIC {
        open::list(&mut bytes)
    } else if magic.starts_with(nano::MAGIC) {
        nano::list(&mut bytes)
    } else {
        Err("it is neither OpenVDB nor NanoVDB".into())
    }
}

fn check_grid_count(count: usize) -> Result<(), Fault> {
    if count > limits::FILE_GRIDS {
        return Err(format!("it has over {} grids, which is the limit", limits::FILE_GRIDS).into());
    }
    Ok(())
}

fn named(file: &File, index: usize, name: String, content: Content, held: u64) -> NamedGrid {
    let (Content { channels, weight, load }, label) = (content, format!("grid {name:?}"));
    let read = move |file: &File, diagnostics: &Diagnostics| {
        let (place, label) = (file.name(), label.clone());
        let loaded = Bytes::open(file).and_then(&load);
        let loaded = loaded.map_err(|cause| refusal(&place, format_args!("{label}: {cause}")))?;
        if loaded.class == Class::Staggered && channels == 3 {
            diagnostics.warn(&place, format_args!("{label} is staggered, and read as collocated"));
        }
        Ok(loaded.into_grid(move |cause| refusal(&place, format_args!("{label}: {cause}"))))
    };
    let grid = assets::of_file(file.clone(), format_args!("VDB grid {index}"), read);
    let weight = weight.saturating_add(held).saturating_add(BUFFER_WEIGHT);
    NamedGrid { name: name.into(), channels, grid: grid.weighing(weight) }
}

fn refusal(name: &str, cause: impl Display) -> Error {
    Error::at(name, format_args!("cannot read the VDB file: {cause}"))
}

impl Loaded {
    fn into_grid(self, refuse: impl Fn(Fault) -> Error + Send + Sync + 'static) -> Grid {
        let Self { transform, class, outline, mut places, bytes, decode } = self;
        let Outline { channels, background, mut leaves, mut tiles } = outline;
        leaves.shrink_to_fit();
        tiles.shrink_to_fit();
        places.shrink_to_fit();
        let reader = Mutex::new((bytes, decode));
        let read = Box::new(move |leaf: usize, values: &mut [f32]| {
            let (bytes, decode) = &mut *reader.lock().unwrap_or_else(PoisonError::into_inner);
            let values = &mut values[..channels * LEAF_VOXELS];
            bytes.seek(places[leaf]).and_then(|()| decode(bytes, values)).map_err(&refuse)
        });
        let is_level_set = class == Class::LevelSet && channels == 1;
        Grid { transform, channels, background, is_level_set, leaves, tiles, read }
    }
}
