//! Writing OpenEXR.
//!
//! Invariant: the file holds the picture's pixels bit for bit.
//!
//! `exr` lays out the file, but the blocks are packed here. It deflates at a fixed level 4, which on
//! noisy floats takes nearly four times as long as level 1 to save 1%, and a file is written after
//! every iteration.

use std::io::{self, Seek, Write};

use exr::block::chunk::{Chunk, CompressedBlock, CompressedScanLineBlock};
use exr::block::writer::ChunksWriter;
use exr::compression::Compression;
use exr::math::Vec2;
use exr::meta::BlockDescription;
use exr::meta::attribute::{
    AttributeValue, ChannelDescription, Chromaticities, IntegerBounds, LineOrder, SampleType,
};
use exr::meta::header::Header;
use rayon::prelude::*;
use sheaf_scene::{Primaries, WorkingSpace};

use crate::Picture;
use crate::picture::SOFTWARE;

const COMPRESSION: Compression = Compression::ZIP16;
/// In the file's order, which is alphabetical, each with its index in a pixel.
const CHANNELS: [(&str, usize); 4] = [("A", 3), ("B", 2), ("G", 1), ("R", 0)];

pub(crate) fn write(
    picture: &Picture,
    space: WorkingSpace,
    file: impl Write + Seek,
) -> io::Result<()> {
    let width = picture.size()[0] as usize;
    let rows = COMPRESSION.scan_lines_per_block();
    let pack = |pixels| zip(planar(pixels, width));
    let waves = picture.pixels.chunks(blocks_at_once(picture.size()[1]) * rows * width);
    let blocks = waves.flat_map(|wave| wave.par_chunks(rows * width).map(pack).collect::<Vec<_>>());
    exr::block::write(file, vec![header(picture, space)].into(), true, |_, writer| {
        blocks.enumerate().try_for_each(|(index, compressed_pixels_le)| {
            let compressed_block = CompressedBlock::ScanLine(CompressedScanLineBlock {
                y_coordinate: picture.region[1] as i32 + (index * rows) as i32,
                compressed_pixels_le,
            });
            writer.write_chunk(index, Chunk { layer_index: 0, compressed_block })
        })
    })
    .map_err(io::Error::other)
}

/// Packing only a share of the blocks at a time bounds its memory, however many threads there are.
fn blocks_at_once(height: u32) -> usize {
    (height as usize).div_ceil(8 * COMPRESSION.scan_lines_per_block())
}

/// The most memory that [`write`] takes for a picture of this size.
pub(crate) fn bytes([width, height]: [u32; 2]) -> u64 {
    /// The tables of one compressor.
    const COMPRESSOR: u64 = 320 << 10;
    /// The samples and their differences; and the output, which may be moved as it doubles.
    const COPIES: u64 = 5;
    let rows = u64::from(height).min(COMPRESSION.scan_lines_per_block() as u64);
    let block = rows * u64::from(width) * size_of::<[f32; 4]>() as u64;
    blocks_at_once(height) as u64 * (COPIES * block + COMPRESSOR)
}

fn header(picture: &Picture, space: WorkingSpace) -> Header {
    let size = |[width, height]: [u32; 2]| Vec2(width as usize, height as usize);
    let channels =
        CHANNELS.iter().map(|&(name, _)| ChannelDescription::named(name, SampleType::F32));
    let mut header = Header::new("".into(), size(picture.size()), channels.collect())
        .with_encoding(COMPRESSION, BlockDescription::ScanLines, LineOrder::Increasing);
    let (shared, own) = (&mut header.shared_attributes, &mut header.own_attributes);
    shared.display_window = IntegerBounds::from_dimensions(size(picture.resolution));
    let Primaries { rgb: [red, green, blue], white } = space.primaries();
    let [red, green, blue, white] =
        [red, green, blue, white].map(|[x, y]| Vec2(x as f32, y as f32));
    shared.chromaticities = Some(Chromaticities { red, green, blue, white });
    own.layer_name = None;
    own.layer_position = Vec2(picture.region[0] as i32, picture.region[1] as i32);
    for (name, text) in [("Software", SOFTWARE), ("colorInteropID", space.interop_id())] {
        own.other.insert(name.into(), AttributeValue::Text(text.into()));
    }
    header
}

/// The samples of a block: row by row, and within a row channel by channel.
fn planar(pixels: &[[f32; 4]], width: usize) -> Vec<u8> {
    let mut samples = Vec::with_capacity(4 * pixels.len());
    for row in pixels.chunks(width) {
        for (_, channel) in CHANNELS {
            samples.extend(row.iter().map(|pixel| pixel[channel].to_le_bytes()));
        }
    }
    samples.into_flattened()
}

/// OpenEXR's ZIP: the even bytes and then the odd, each less the one before and plus 128, deflated.
/// A block that does not shrink must be stored as it is; readers tell by its size.
fn zip(raw: Vec<u8>) -> Vec<u8> {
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

#[cfg(test)]
mod tests {
    use super::*;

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
        let header = header(&Picture::black([1, 1], [0, 0, 1, 1]), WorkingSpace::AcesCg);
        assert_eq!(header.shared_attributes.chromaticities.unwrap().red, Vec2(0.713, 0.293));
        let id = &header.own_attributes.other[b"colorInteropID".as_slice()];
        assert_eq!(*id, AttributeValue::Text("lin_ap1_scene".into()));
    }

    #[test]
    fn a_block_is_stored_unless_it_shrinks() {
        let pixel = planar(&[[0.1, 0.2, 0.3, 1.0]], 1);
        assert_eq!(zip(pixel.clone()), pixel);
        assert!(zip(pixel.repeat(256)).len() < 1024);
    }
}
