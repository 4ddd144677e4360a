//! Deep scan lines, as "OpenEXR File Layout" defines them, of channels that all have 32 bits. The `exr` crate has only their headers.
//!
//! Invariant: a chunk is one line, in ZIP: a table of where each pixel's samples end, and then each channel's samples.

use std::io::{self, Seek, SeekFrom, Write};

use exr::compression::Compression;
use exr::meta::header::Header;
use exr::meta::{BlockDescription, MetaData, Requirements, attribute, magic_number};
use sheaf_scene::limits;

use crate::openexr::{unzip, zip};

/// Writes a file with the channels and the windows of a `header`. `fill` appends the samples of each pixel, in rows from the top.
pub(super) fn write<const N: usize>(
    mut file: impl Write + Seek,
    header: Header,
    mut fill: impl FnMut(usize, &mut Vec<[u32; N]>) -> io::Result<()>,
) -> io::Result<()> {
    let (size, top) = (header.layer_size, header.own_attributes.layer_position.y());
    let mut header = header.with_encoding(
        Compression::ZIP1,
        BlockDescription::ScanLines,
        attribute::LineOrder::Increasing,
    );
    (header.deep, header.deep_data_version, header.max_samples_per_pixel) =
        (true, Some(1), Some(0));
    header.own_attributes.layer_name = Some("deep".into());
    let mut offsets = vec![0; size.height()];
    begin(&mut file, &header, &offsets)?;

    let (mut samples, mut ends) = (Vec::new(), Vec::new());
    for (row, offset) in offsets.iter_mut().enumerate() {
        samples.clear();
        ends.clear();
        for pixel in row * size.width()..(row + 1) * size.width() {
            let before = samples.len();
            fill(pixel, &mut samples)?;
            header.max_samples_per_pixel =
                header.max_samples_per_pixel.max(Some(samples.len() - before));
            ends.extend((samples.len() as i32).to_le_bytes());
        }
        let data: Vec<u8> = (0..N)
            .flat_map(|channel| {
                samples.iter().flat_map(move |sample| sample[channel].to_le_bytes())
            })
            .collect();
        let (length, table, data) = (data.len(), zip(ends.clone()), zip(data));
        *offset = file.stream_position()?;
        file.write_all(&(top + row as i32).to_le_bytes())?;
        file.write_all(
            [table.len(), data.len(), length]
                .map(|bytes| (bytes as u64).to_le_bytes())
                .as_flattened(),
        )?;
        file.write_all(&table)?;
        file.write_all(&data)?;
    }
    file.seek(SeekFrom::Start(0))?;
    begin(&mut file, &header, &offsets)
}

/// Writes all that comes before the chunks, which are at these `offsets`.
fn begin(file: &mut impl Write, header: &Header, offsets: &[u64]) -> io::Result<()> {
    let requirements = Requirements {
        file_format_version: 2,
        is_single_layer_and_tiled: false,
        has_long_names: false,
        has_deep_data: true,
        has_multiple_layers: false,
    };
    magic_number::write(file).and_then(|()| requirements.write(file)).map_err(io::Error::other)?;
    for (name, value) in header.all_named_attributes() {
        // The crate gives the type of a flat part.
        let value = if name == b"type" {
            attribute::AttributeValue::BlockType(attribute::BlockType::DeepScanLine)
        } else {
            value
        };
        attribute::write(name, &value, file).map_err(io::Error::other)?;
    }
    file.write_all(&[0])?;
    offsets.iter().try_for_each(|offset| file.write_all(&offset.to_le_bytes()))
}

/// The samples of a file.
pub(super) struct Deep<const N: usize> {
    /// Its frame's size and its region, with the overscan that makes that lie within the frame; and that overscan.
    pub frame: ([u32; 2], [u32; 4], u32),
    counts: Vec<u32>,
    samples: Vec<[u32; N]>,
}

impl<const N: usize> Deep<N> {
    /// Those of each pixel.
    pub fn pixels(&self) -> impl Iterator<Item = &[[u32; N]]> {
        self.counts.iter().scan(&self.samples[..], |rest, &count| rest.split_off(..count as usize))
    }
}

/// The header of the file with these `bytes`, if it has one deep part.
pub(super) fn header(bytes: &[u8]) -> Option<Header> {
    let [header] =
        MetaData::read_from_buffered(bytes, false).ok()?.headers.into_vec().try_into().ok()?;
    header.deep.then_some(header)
}

/// The file with these `bytes`, if it is laid out as [`write`] does.
pub(super) fn read<const N: usize>(bytes: &[u8]) -> Option<Deep<N>> {
    let (header, mut rest) = (header(bytes)?, bytes);
    MetaData::read_from_buffered(&mut rest, false).ok()?;
    let (data, display) = (header.data_window(), header.shared_attributes.display_window.size);
    let margin = [
        -i64::from(data.position.x()),
        -i64::from(data.position.y()),
        i64::from(data.end().x()) - display.x() as i64,
        i64::from(data.end().y()) - display.y() as i64,
    ]
    .into_iter()
    .fold(0, i64::max);
    let [width, height] = [display.x(), display.y()].map(|side| side as i64 + 2 * margin);
    let is_ours = header.compression == Compression::ZIP1
        && header.blocks == BlockDescription::ScanLines
        && header.channels.bytes_per_pixel == 4 * N
        && header.channels.list.len() == N;
    if !is_ours
        || width.max(height) > limits::IMAGE_SIDE.into()
        || (width * height) as u64 > limits::IMAGE_PIXELS
    {
        return None;
    }
    let region = [data.position.x(), data.position.y(), data.end().x(), data.end().y()]
        .map(|edge| (i64::from(edge) + margin) as u32);
    let mut deep = Deep {
        frame: ([width as u32, height as u32], region, margin as u32),
        counts: Vec::new(),
        samples: Vec::new(),
    };

    let number = |bytes: &mut &[u8]| {
        usize::try_from(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?)).ok()
    };
    for _ in 0..data.size.height() {
        let chunk = &mut bytes.get(number(&mut rest)?.checked_add(4)?..)?;
        let [table, packed, length] = [number(chunk)?, number(chunk)?, number(chunk)?];
        let words = |bytes: Vec<u8>| {
            bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>()
        };
        let ends = words(unzip(chunk.split_off(..table)?, 4 * data.size.width())?);
        let (count, numbers) =
            (*ends.last()? as usize, words(unzip(chunk.split_off(..packed)?, length)?));
        (numbers.len() == count * N && ends.is_sorted()).then_some(())?;
        deep.counts
            .extend(ends.iter().scan(0, |before, &end| Some(end - std::mem::replace(before, end))));
        deep.samples.extend(
            (0..count)
                .map(|sample| std::array::from_fn(|channel| numbers[channel * count + sample])),
        );
    }
    Some(deep)
}
