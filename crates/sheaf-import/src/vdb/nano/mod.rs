//! The list of grids in a NanoVDB file (NanoVDB's `io/IO.h`). A file is a run of segments, each
//! a header, descriptions and then grids; or a run of bare grids.
//!
//! Invariant: a grid is held in memory only if it is compressed, and then its weight says so.

mod tree;

use std::io::Cursor;

use self::tree::{GRID_HEADER, Layout};
use super::bytes::{Bytes, Fault, field};
use super::codec::{Codec, INFLATION, check_packed_size};
use super::{Content, Entry, check_grid_count};

/// A digit follows: 1 for a grid, 2 for a segment, and 0 for either in older files.
pub const MAGIC: &[u8] = b"NanoVDB";

/// The major version, which fixes the layout.
const VERSION: u32 = 32;
/// The bytes of `FileMetaData`.
const DESCRIPTION: usize = 176;
/// The most bytes that one frame of Blosc stands for.
const BLOSC_CHUNK: u64 = 1 << 30;
/// The bytes that loading takes for each leaf, and about those for the tiles of a lower node.
const NODE_WEIGHTS: [u64; 2] = [40, 64 << 10];

/// A grid in a file.
struct Stored {
    name: String,
    kind: u32,
    codec: Option<Codec>,
    /// Its bytes in memory.
    size: u64,
    /// Its bytes in the file.
    stored: u64,
    /// How many leaves and lower nodes it is said to have.
    nodes: [u32; 2],
}

pub fn list(bytes: &mut Bytes) -> Result<Vec<Entry>, Fault> {
    let mut entries = Vec::new();
    bytes.seek(0)?;
    while bytes.left() > 0 {
        for grid in segment(bytes)? {
            let start = bytes.at();
            bytes.skip(grid.stored)?;
            entries.push(grid.entry(start)?);
            check_grid_count(entries.len())?;
        }
    }
    Ok(entries)
}

/// Leaves `bytes` at the first of the grids.
fn segment(bytes: &mut Bytes) -> Result<Vec<Stored>, Fault> {
    let (start, header) = (bytes.at(), bytes.number::<[u8; 16]>()?);
    let version = field(&header, 8);
    let is_bare = match header[..8].strip_prefix(MAGIC) {
        Some(b"0") => major(version) != VERSION && major(bytes.number()?) == VERSION,
        Some(b"1") => true,
        Some(b"2") => false,
        _ => return Err("it has bytes that belong to no grid".into()),
    };
    if is_bare {
        bytes.seek(start + 32)?;
        let (size, name) = (bytes.number()?, bytes.text_of(256)?);
        bytes.seek(start + tree::GRID_TYPE as u64)?;
        let kind = bytes.number()?;
        bytes.seek(start + tree::NODE_COUNTS as u64)?;
        let nodes = bytes.number()?;
        bytes.seek(start)?;
        return Ok(vec![Stored { name, kind, codec: None, size, stored: size, nodes }]);
    }
    check_version(version)?;
    let [count, codec] = field::<[u16; 2]>(&header, 12);
    check_grid_count(count.into())?;
    let codec = match codec {
        0 => None,
        1 => Some(Codec::Zip),
        2 => Some(Codec::Blosc),
        _ => return Err(format!("its codec, {codec}, is unknown").into()),
    };
    let describe = |_| {
        let mut description = [0; DESCRIPTION];
        bytes.fill(&mut description)?;
        let [size, stored] = field(&description, 0);
        let name = bytes.text_of(field(&description, 136))?;
        let (kind, nodes) = (field(&description, 32), field(&description, 140));
        Ok(Stored { name, kind, codec, size, stored, nodes })
    };
    (0..count).map(describe).collect()
}

fn major(version: u32) -> u32 {
    version >> 21
}

fn check_version(version: u32) -> Result<(), Fault> {
    match major(version) {
        VERSION => Ok(()),
        other => Err(format!("its version of NanoVDB is {other}, and not {VERSION}").into()),
    }
}

impl Stored {
    fn entry(self, start: u64) -> Result<Entry, Fault> {
        let Self { name, kind, codec, size, stored, nodes } = self;
        let most = stored.saturating_mul(if codec.is_some() { INFLATION } else { 1 });
        if !(GRID_HEADER as u64..=most).contains(&size) {
            return Err(format!("grid {name:?} has the wrong size").into());
        }
        let Some(layout) = Layout::of(kind) else {
            return Ok(Entry { name, content: Err(tree::name_of_type(kind)) });
        };
        let load = Box::new(move |mut bytes: Bytes| {
            let Some(codec) = codec else { return layout.load(bytes, start..start + size) };
            bytes.seek(start)?;
            layout.load(Bytes::new(Cursor::new(unpack(&mut bytes, codec, size)?))?, 0..size)
        });
        let outline =
            nodes.into_iter().zip(NODE_WEIGHTS).map(|(count, each)| u64::from(count) * each);
        let weight =
            outline.sum::<u64>().min(2 * size) + if codec.is_some() { size + stored } else { 0 };
        Ok(Entry { name, content: Ok(Content { channels: layout.value.channels, weight, load }) })
    }
}

fn unpack(bytes: &mut Bytes, codec: Codec, size: u64) -> Result<Vec<u8>, Fault> {
    let (mut grid, mut packed) = (Vec::new(), Vec::new());
    // Memory is touched only as the data proves sound.
    grid.try_reserve_exact(size.try_into()?)?;
    while let left @ 1.. = size - grid.len() as u64 {
        let len = if codec == Codec::Blosc { left.min(BLOSC_CHUNK) } else { left } as usize;
        let count = bytes.number()?;
        check_packed_size(count, len)?;
        bytes.read(count, &mut packed)?;
        codec.unpack(&packed, len, &mut grid)?;
    }
    Ok(grid)
}
