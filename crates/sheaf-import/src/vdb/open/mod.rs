//! The list of grids in an OpenVDB file (OpenVDB's `io::Archive` and `io::GridDescriptor`).
//!
//! Invariant: listing reads no tree, unless the file was written as a stream and another grid
//! follows. A stream does not say where its grids end.

mod map;
mod node;
mod tree;

use std::ops::{Range, RangeInclusive};

use self::node::Packing;
use self::tree::Tree;
use super::bytes::{Bytes, Fault};
use super::codec::Codec;
use super::value::{Scalar, Type};
use super::{Class, Content, Entry, Loaded, check_grid_count};

pub const MAGIC: [u8; 8] = *b" BDV\0\0\0\0";

const VERSIONS: RangeInclusive<u32> = 220..=225;
/// From this version on, each grid says how it is compressed, and inactive values may be left out.
const MASK_COMPRESSION: u32 = 222;
/// What parts a name from the number that makes it unique.
const SEPARATOR: char = '\x1e';
/// About the most memory that an outline takes for each byte of its topology.
const OUTLINE_GROWTH: u64 = 4;

struct Header {
    version: u32,
    has_offsets: bool,
    /// The flags of all grids, in files where they have none of their own.
    compression: Option<u32>,
}

/// What precedes a grid's tree.
struct Descriptor {
    unique_name: String,
    /// The grid whose tree it shares, or nothing.
    parent: String,
    kind: String,
    class: Class,
    transform: Result<glam::DAffine3, String>,
    /// Its own tree, if it has one of a known type.
    tree: Option<Tree>,
    /// About how many bytes of that say where its leaves and tiles are.
    topology: u64,
}

/// Reads on from the magic number.
pub fn list(bytes: &mut Bytes) -> Result<Vec<Entry>, Fault> {
    let header = Header::read(bytes)?;
    Metadata::read(bytes)?;
    let count = bytes.number::<u32>()? as usize;
    check_grid_count(count)?;
    let descriptors = (1..=count).map(|number| Descriptor::read(bytes, &header, number == count));
    let descriptors = descriptors.collect::<Result<Vec<_>, _>>()?;
    descriptors.iter().map(|descriptor| descriptor.entry(&descriptors)).collect()
}

impl Header {
    fn read(bytes: &mut Bytes) -> Result<Self, Fault> {
        let [version, _library_major, _library_minor] = bytes.number::<[u32; 3]>()?;
        if !VERSIONS.contains(&version) {
            let (first, last) = VERSIONS.into_inner();
            return Err(format!("its version is {version}, and not {first} to {last}").into());
        }
        let has_offsets = bytes.number::<u8>()? != 0;
        let is_zipped = (version < MASK_COMPRESSION).then(|| bytes.number::<u8>()).transpose()?;
        let _uuid: [u8; 36] = bytes.number()?;
        Ok(Self { version, has_offsets, compression: is_zipped.map(|byte| u32::from(byte != 0)) })
    }
}

impl Descriptor {
    /// Leaves `bytes` at the next one.
    fn read(bytes: &mut Bytes, header: &Header, is_last: bool) -> Result<Self, Fault> {
        let (unique_name, kind, parent) = (bytes.text()?, bytes.text()?, bytes.text()?);
        let kind = kind.strip_suffix("_HalfFloat").unwrap_or(&kind).to_owned();
        let [start, leaves, mut end] = bytes.number::<[u64; 3]>()?;
        if header.has_offsets {
            if start < bytes.at() || end < start {
                return Err("a grid's offsets are out of order".into());
            }
            bytes.seek(end)?;
            bytes.seek(start)?;
        } else {
            end = bytes.at() + bytes.left();
        }
        let flags = header.compression.map_or_else(|| bytes.number(), Ok)?;
        let Metadata { class, is_half } = Metadata::read(bytes)?;
        let transform = map::read(bytes, header.version, header.has_offsets)?;
        let span = bytes.at()..end;
        let topology = if header.has_offsets {
            leaves.min(end).saturating_sub(span.start)
        } else {
            bytes.left() / 8
        };
        let tree =
            if parent.is_empty() { tree(&kind, header, flags, is_half, span)? } else { None };
        let mut descriptor = Self { unique_name, parent, kind, class, transform, tree, topology };
        if header.has_offsets {
            bytes.seek(end)?;
        } else if descriptor.parent.is_empty() && !is_last {
            descriptor.pass_tree(bytes)?;
        }
        Ok(descriptor)
    }

    fn pass_tree(&mut self, bytes: &mut Bytes) -> Result<(), Fault> {
        let Some(tree) = &self.tree else {
            let kind = &self.kind;
            return Err(format!("it is a stream, whose grid of {kind:?} cannot be skipped").into());
        };
        let (_, places) = tree.read(bytes)?;
        self.topology = places.first().unwrap_or(&bytes.at()) - tree.span.start;
        Ok(())
    }

    fn entry(&self, all: &[Self]) -> Result<Entry, Fault> {
        let name = self.unique_name.split(SEPARATOR).next().unwrap_or_default().to_owned();
        let owner = if self.parent.is_empty() {
            self
        } else {
            let is_owner = |other: &&Self| other.unique_name == self.parent;
            let owner = all.iter().find(is_owner).filter(|owner| owner.parent.is_empty());
            owner.ok_or_else(|| format!("grid {name:?} shares a tree that is missing"))?
        };
        let Some(tree) = owner.tree.clone().filter(|tree| !tree.is_mask) else {
            return Ok(Entry { name, content: Err(owner.kind.clone()) });
        };
        let (channels, class) = (tree.packing.value.channels, self.class);
        let transform = self.transform.clone();
        let load = Box::new(move |mut bytes: Bytes| {
            let transform = super::outline::invertible(transform.clone()?)?;
            let (outline, places) = tree.read(&mut bytes)?;
            let decode = tree.decoder(outline.background);
            Ok(Loaded { transform, class, outline, places, bytes, decode })
        });
        let weight = owner.topology.saturating_mul(OUTLINE_GROWTH);
        Ok(Entry { name, content: Ok(Content { channels, weight, load }) })
    }
}

/// The tree in `span`, if its type `kind` is known.
fn tree(
    kind: &str,
    header: &Header,
    flags: u32,
    is_half: bool,
    span: Range<u64>,
) -> Result<Option<Tree>, Fault> {
    let name = kind.strip_prefix("Tree_").and_then(|rest| rest.strip_suffix("_5_4_3"));
    let (scalar, channels) = match name {
        Some("bool" | "mask") => (Scalar::Bool, 1),
        Some("half") => (Scalar::Half, 1),
        Some("float") => (Scalar::Float, 1),
        Some("double") => (Scalar::Double, 1),
        Some("int32") => (Scalar::Int32, 1),
        Some("int64") => (Scalar::Int64, 1),
        Some("vec3s") => (Scalar::Float, 3),
        Some("vec3d") => (Scalar::Double, 3),
        Some("vec3i") => (Scalar::Int32, 3),
        _ => return Ok(None),
    };
    let codec = match flags & !2 {
        0 => None,
        1 => Some(Codec::Zip),
        4 | 5 => Some(Codec::Blosc),
        _ => return Err(format!("its compression, {flags:#x}, is unknown").into()),
    };
    let packing = Packing {
        value: Type { scalar, channels },
        is_narrowed: is_half && matches!(scalar, Scalar::Float | Scalar::Double),
        codec,
        is_masked: flags & 2 != 0,
        is_old: header.version < MASK_COMPRESSION,
    };
    Ok(Some(Tree { packing, is_mask: name == Some("mask"), span }))
}

/// What matters here of the metadata of a file or a grid.
struct Metadata {
    class: Class,
    is_half: bool,
}

impl Metadata {
    fn read(bytes: &mut Bytes) -> Result<Self, Fault> {
        let mut metadata = Self { class: Class::Plain, is_half: false };
        for _ in 0..bytes.number::<u32>()? {
            let (name, kind, size) = (bytes.text()?, bytes.text()?, bytes.number::<u32>()?);
            match (&*name, &*kind, size) {
                ("class", "string", ..256) => {
                    metadata.class = match &*bytes.text_of(size)?.trim().to_ascii_lowercase() {
                        "level set" => Class::LevelSet,
                        "staggered" => Class::Staggered,
                        _ => Class::Plain,
                    }
                }
                ("is_saved_as_half_float", "bool", 1) => {
                    metadata.is_half = bytes.number::<u8>()? != 0;
                }
                _ => bytes.skip(size.into())?,
            }
        }
        Ok(metadata)
    }
}
