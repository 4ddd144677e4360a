//! Writing flat OpenEXR files.
//!
//! Invariant: unless a part asks for halves or a lossy compression, the file holds its numbers bit for bit.
//!
//! `exr` lays out the file, but ZIP blocks are packed here. It deflates at a fixed level 4, which on
//! noisy floats takes nearly four times as long as level 1 to save 1%, and a file is written after
//! every iteration.

use std::io::{self, Seek, Write};
use std::ops::Range;

use exr::block::chunk::{Chunk, CompressedBlock, CompressedScanLineBlock};
use exr::block::writer::ChunksWriter;
use exr::block::{BlockIndex, UncompressedBlock};
use exr::compression::Compression;
use exr::math::Vec2;
use exr::meta::attribute::SampleType;
use exr::meta::header::Header;
use exr::prelude::f16;
use rayon::prelude::*;

/// The rows that are made ready at once, unless a block has more or the picture is small. Each takes a share of the memory
/// that is set aside for writing, however many threads there are.
const WAVE: usize = 16;

/// Writes a file with these `headers`, all of one size. `prepare` is given some rows, counted from the top, and makes what it takes to
/// `fill` a row of one channel of one part. With `is_light`, that takes so little memory that many rows can be ready at once.
pub(crate) fn write<B: Sync>(
    file: impl Write + Seek,
    (headers, is_light): (Vec<Header>, bool),
    prepare: impl Fn(Range<usize>) -> io::Result<B>,
    fill: impl Fn(&B, [usize; 2], usize, &mut [f32]) + Sync,
) -> io::Result<()> {
    let Vec2(width, height) = headers[0].layer_size;
    let longest = headers
        .iter()
        .map(|header| header.compression.scan_lines_per_block())
        .fold(WAVE, usize::max);
    let wave = longest * if is_light { waves_at_once(height, longest) } else { 1 };
    exr::block::write(file, headers.into(), true, |meta, writer| {
        for first in (0..height).step_by(wave) {
            let rows = first..height.min(first + wave);
            let ready = prepare(rows.clone())?;
            let blocks: Vec<_> = meta
                .headers
                .iter()
                .enumerate()
                .flat_map(|(part, header)| {
                    rows.clone()
                        .step_by(header.compression.scan_lines_per_block())
                        .map(move |row| (part, row))
                })
                .collect();
            let pack = |(part, top): (usize, usize)| {
                let header = &meta.headers[part];
                let (size, mut numbers, mut data) =
                    (header.compression.scan_lines_per_block(), vec![0.0; width], Vec::new());
                let rows = top..height.min(top + size);
                data.reserve_exact(rows.len() * width * header.channels.bytes_per_pixel);
                for (row, (channel, description)) in rows.clone().flat_map(|row| {
                    header.channels.list.iter().enumerate().map(move |channel| (row, channel))
                }) {
                    fill(&ready, [part, channel], row, &mut numbers);
                    match description.sample_type {
                        SampleType::F16 => data.extend(numbers.iter().flat_map(|number| {
                            f16::from_f32(number.clamp(-65_504.0, 65_504.0)).to_ne_bytes()
                        })),
                        _ => data.extend_from_slice(bytemuck::cast_slice(&numbers)),
                    }
                }
                let index = BlockIndex {
                    layer: part,
                    pixel_position: Vec2(0, top),
                    pixel_size: Vec2(width, rows.len()),
                    level: Vec2(0, 0),
                };
                Ok((top / size, compress(UncompressedBlock { index, data }, &meta.headers)?))
            };
            for packed in blocks.into_par_iter().map(pack).collect::<Vec<exr::error::Result<_>>>() {
                packed.and_then(|(index, chunk)| writer.write_chunk(index, chunk))?;
            }
        }
        Ok(())
    })
    .map_err(io::Error::other)
}

fn compress(block: UncompressedBlock, headers: &[Header]) -> exr::error::Result<Chunk> {
    let BlockIndex { layer, pixel_position, .. } = block.index;
    if !matches!(headers[layer].compression, Compression::ZIP1 | Compression::ZIP16)
        || cfg!(target_endian = "big")
    {
        return block.compress_to_chunk(headers);
    }
    let y_coordinate = headers[layer].own_attributes.layer_position.y() + pixel_position.y() as i32;
    Ok(Chunk {
        layer_index: layer,
        compressed_block: CompressedBlock::ScanLine(CompressedScanLineBlock {
            y_coordinate,
            compressed_pixels_le: zip(block.data),
        }),
    })
}

/// An eighth of a picture's blocks of so many `rows`.
fn waves_at_once(height: usize, rows: usize) -> usize {
    height.div_ceil(8 * rows)
}

/// The most memory that [`write`] takes for four channels of this size, in ZIP.
pub(crate) fn bytes([width, height]: [u32; 2]) -> u64 {
    /// The tables of one compressor.
    const COMPRESSOR: u64 = 320 << 10;
    /// The samples and their differences; and the output, which may be moved as it doubles.
    const COPIES: u64 = 5;
    let block =
        u64::from(height).min(WAVE as u64) * u64::from(width) * size_of::<[f32; 4]>() as u64;
    waves_at_once(height as usize, WAVE) as u64 * (COPIES * block + COMPRESSOR)
}

/// OpenEXR's ZIP: the even bytes and then the odd, each less the one before and plus 128, deflated.
/// A block that does not shrink must be stored as it is; readers tell by its size.
pub(crate) fn zip(raw: Vec<u8>) -> Vec<u8> {
    let pairs = raw.as_chunks::<2>().0;
    let mut split = Vec::with_capacity(1 + raw.len());
    // The first byte stays as it is.
    split.push(128);
    split.extend(pairs.iter().map(|pair| pair[0]));
    split.extend(pairs.iter().map(|pair| pair[1]));
    let delta = |(byte, before): (&u8, &u8)| byte.wrapping_sub(*before).wrapping_add(128);
    let deltas: Vec<_> = split[1..].iter().zip(&split).map(delta).collect();
    drop(split);
    let packed = miniz_oxide::deflate::compress_to_vec_zlib(&deltas, 1);
    if packed.len() < raw.len() { packed } else { raw }
}

/// The reverse, for a block of so many bytes.
pub(crate) fn unzip(packed: &[u8], size: usize) -> Option<Vec<u8>> {
    if packed.len() == size {
        return Some(packed.to_vec());
    }
    let deltas = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(packed, size)
        .ok()
        .filter(|deltas| deltas.len() == size)?;
    let sum = |before: &mut u8, delta: u8| {
        *before = before.wrapping_add(delta).wrapping_sub(128);
        Some(*before)
    };
    let split: Vec<_> = deltas.into_iter().scan(128, sum).collect();
    let (even, odd) = split.split_at(size.div_ceil(2));
    Some(even.iter().zip(odd).flat_map(|(&even, &odd)| [even, odd]).collect())
}

#[cfg(test)]
mod tests {
    use exr::meta::attribute::{AttributeValue, IntegerBounds};
    use sheaf_scene::WorkingSpace;

    use super::*;
    use crate::{Picture, Stamp};

    #[test]
    fn an_exr_keeps_the_bits_and_the_place_of_a_crop() {
        let mut picture = Picture::black([64, 48], [5, 7, 42, 45]);
        for (index, pixel) in picture.pixels.iter_mut().enumerate() {
            *pixel = [(index as f32).sqrt(), -1e-30, 1e30, (index % 3) as f32 / 2.0];
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("crop.EXR");
        picture.write(&path).unwrap();

        let image = exr::prelude::read_first_rgba_layer_from_file(
            &path,
            |size, _| vec![[0.0; 4]; size.area()],
            |pixels, Vec2(x, y), rgba: (f32, f32, f32, f32)| pixels[y * 37 + x] = rgba.into(),
        )
        .unwrap();
        assert_eq!(image.layer_data.channel_data.pixels, picture.pixels);
        assert_eq!(image.layer_data.absolute_bounds(), IntegerBounds::new((5, 7), (37, 38)));
        assert_eq!(image.attributes.display_window, IntegerBounds::new((0, 0), (64, 48)));
        assert_eq!(image.attributes.chromaticities.unwrap().green, Vec2(0.3, 0.6));
    }

    #[test]
    fn the_header_names_the_working_space() {
        let header = Stamp { space: WorkingSpace::AcesCg, ..Stamp::default() }.header(
            &Picture::black([1, 1], [0, 0, 1, 1]),
            [].into_iter(),
            true,
        );
        assert_eq!(header.shared_attributes.chromaticities.unwrap().red, Vec2(0.713, 0.293));
        let id = &header.own_attributes.other[b"colorInteropID".as_slice()];
        assert_eq!(*id, AttributeValue::Text("lin_ap1_scene".into()));
    }

    #[test]
    fn a_block_is_stored_unless_it_shrinks() {
        let pixel = [1.0, 0.3, 0.2, 0.1].map(f32::to_le_bytes).concat();
        assert_eq!(zip(pixel.clone()), pixel);
        assert!(zip(pixel.repeat(256)).len() < 1024);
    }
}
