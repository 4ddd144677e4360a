//! Compressed data: zlib streams, and the frames of Blosc 1 (its `README_CHUNK_FORMAT.rst`).
//!
//! Invariant: data unpacks to exactly the size that is expected of it, or is refused.

use std::io::Read;

use flate2::bufread::ZlibDecoder;

use super::bytes::{Fault, field};

/// The most bytes that any codec here makes of one.
pub const INFLATION: u64 = 1032;

const DAMAGED: &str = "compressed data is damaged";
const WRONG_SIZE: &str = "compressed data has the wrong size";

const BLOSC_HEADER: usize = 16;
// The flags of a frame.
const SHUFFLED: u8 = 1;
const COPIED: u8 = 2;
const BITS_SHUFFLED: u8 = 4;
const UNSPLIT: u8 = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codec {
    Zip,
    Blosc,
}

impl Codec {
    /// Appends the `len` bytes that `packed` stands for to `out`.
    pub fn unpack(self, packed: &[u8], len: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        if len as u64 > packed.len() as u64 * INFLATION {
            return Err(WRONG_SIZE.into());
        }
        match self {
            Self::Zip => inflate(packed, len, out),
            Self::Blosc => blosc(packed, len, out),
        }
    }
}

/// Refuses `packed` bytes if no codec would make that many of `len`.
pub fn check_packed_size(packed: u64, len: usize) -> Result<(), Fault> {
    if packed > len as u64 + len as u64 / 8 + 1024 { Err(WRONG_SIZE.into()) } else { Ok(()) }
}

fn inflate(packed: &[u8], len: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
    let mut stream = ZlibDecoder::new(packed);
    let count = stream.by_ref().take(len as u64).read_to_end(out).map_err(|_| DAMAGED)?;
    // Reading on reaches the checksum.
    let excess = stream.read(&mut [0]).map_err(|_| DAMAGED)?;
    if count == len && excess == 0 { Ok(()) } else { Err(WRONG_SIZE.into()) }
}

fn lz4(packed: &[u8], len: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
    let start = out.len();
    out.resize(start + len, 0);
    let count = lz4_flex::block::decompress_into(packed, &mut out[start..]).map_err(|_| DAMAGED)?;
    if count == len { Ok(()) } else { Err(WRONG_SIZE.into()) }
}

fn blosc(frame: &[u8], len: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
    let (header, body) = frame.split_at_checked(BLOSC_HEADER).ok_or(DAMAGED)?;
    let (version, flags, width) = (header[0], header[2], usize::from(header[3]));
    let [unpacked, block, packed] = field::<[u32; 3]>(header, 4).map(|size| size as usize);
    if unpacked != len || packed != frame.len() || (flags & COPIED != 0 && body.len() != len) {
        return Err(WRONG_SIZE.into());
    }
    if flags & COPIED != 0 || len == 0 {
        out.extend_from_slice(&body[..len]);
        return Ok(());
    }
    if version > 2 || flags & BITS_SHUFFLED != 0 {
        return Err("Blosc 2 and Blosc's bit shuffle are not supported".into());
    }
    let unpack = match flags >> 5 {
        1 => lz4,
        3 => inflate,
        other => {
            let names = ["BloscLZ", "", "Snappy", "", "Zstandard"];
            let name = names.get(usize::from(other)).ok_or(DAMAGED)?;
            return Err(format!("Blosc's codec {name} is not supported: use LZ4 or zlib").into());
        }
    };
    if block == 0 || width == 0 {
        return Err(DAMAGED.into());
    }
    let starts = body.as_chunks().0.get(..len.div_ceil(block)).ok_or(DAMAGED)?;
    // Blocks that overlapped could take a time that is quadratic in the frame's size.
    let (mut unread, mut planes) = (body.len(), Vec::new());
    for (index, &start) in starts.iter().enumerate() {
        let size = block.min(len - index * block);
        // Frames that are older than the flag go by the sizes alone.
        let is_split = flags & UNSPLIT == 0 && size == block && width <= 16 && size / width >= 128;
        let parts = if is_split { width } else { 1 };
        let mut rest = frame.get(u32::from_le_bytes(start) as usize..).ok_or(DAMAGED)?;
        planes.clear();
        planes.try_reserve(size)?;
        for _ in 0..parts {
            let (&count, after) = rest.split_first_chunk().ok_or(DAMAGED)?;
            let part;
            (part, rest) =
                after.split_at_checked(u32::from_le_bytes(count) as usize).ok_or(DAMAGED)?;
            unread = unread.checked_sub(part.len()).ok_or(DAMAGED)?;
            if part.len() == size / parts {
                planes.extend_from_slice(part);
            } else {
                unpack(part, size / parts, &mut planes)?;
            }
        }
        if planes.len() != size {
            return Err(WRONG_SIZE.into());
        }
        unshuffle(&planes, if flags & SHUFFLED == 0 { 1 } else { width }, out);
    }
    Ok(())
}

/// Appends the items of `width` bytes whose first bytes, then second bytes and so on are `planes`.
/// Bytes that make no whole item are not shuffled.
fn unshuffle(planes: &[u8], width: usize, out: &mut Vec<u8>) {
    let (start, count) = (out.len(), planes.len() / width);
    out.extend_from_slice(planes);
    for byte in 0..width {
        let items = out[start..].chunks_exact_mut(width);
        for (item, &value) in items.zip(&planes[byte * count..][..count]) {
            item[byte] = value;
        }
    }
}
