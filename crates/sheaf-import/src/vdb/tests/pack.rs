//! Compression, for the files that tests write.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::model::Out;
use crate::vdb::codec::Codec;

/// The flags of a Blosc frame of shuffled bytes in LZ4, which is what OpenVDB asks for.
pub const LZ4: u8 = 1 << 5 | 1;

pub fn pack(codec: Codec, data: &[u8]) -> Vec<u8> {
    match codec {
        Codec::Zip => zip(data),
        // Blosc copies what is this short.
        Codec::Blosc if data.len() < 128 => blosc(data, LZ4 | 2, 4, 1),
        Codec::Blosc => blosc(data, LZ4, 4, (data.len() / 4 * 4).min(1 << 16)),
    }
}

fn zip(data: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

/// A frame of items of `width` bytes, in blocks of `block` bytes.
pub fn blosc(data: &[u8], flags: u8, width: usize, block: usize) -> Vec<u8> {
    let mut out = Out(vec![2, 1, flags, width as u8]);
    out.put([data.len() as u32, block as u32, 0]);
    if flags & 2 != 0 {
        out.0.extend(data);
    } else {
        out.0.resize(16 + 4 * data.len().div_ceil(block), 0);
        for (index, chunk) in data.chunks(block).enumerate() {
            out.put_at(16 + 4 * index, out.0.len() as u32);
            let (mut planes, count) = (chunk.to_vec(), chunk.len() / width);
            if flags & 1 != 0 {
                (0..count * width)
                    .for_each(|at| planes[at % width * count + at / width] = chunk[at]);
            }
            let is_split = flags & 16 == 0 && chunk.len() == block && count >= 128;
            for part in planes.chunks(if is_split { count } else { block }) {
                let packed =
                    if flags >> 5 == 3 { zip(part) } else { lz4_flex::block::compress(part) };
                let shorter = if packed.len() < part.len() { &packed } else { part };
                out.put(shorter.len() as u32);
                out.0.extend(shorter);
            }
        }
    }
    out.put_at(12, out.0.len() as u32);
    out.0
}
