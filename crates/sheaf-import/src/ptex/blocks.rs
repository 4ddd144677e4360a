//! The blocks that hold the texels of faces (Ptex's `PtexReader::readFaceData`).
//!
//! Invariant: nothing is allocated for data that the file is too short to hold.

use std::io::{BufReader, Cursor, Read, Seek, SeekFrom};

use flate2::bufread::ZlibDecoder;

use crate::file::File;

/// Why a file cannot be read.
pub type Fault = Box<dyn std::error::Error>;

/// The most bytes that deflate makes of one.
const INFLATION: u64 = 1032;

trait Stream: Read + Seek + Send {}
impl<T: Read + Seek + Send> Stream for T {}

/// An open file.
pub struct Bytes {
    stream: Box<dyn Stream>,
    pub len: u64,
}

impl Bytes {
    /// A file of its own is read a piece at a time.
    pub fn open(file: &File) -> Result<Self, Fault> {
        let mut stream: Box<dyn Stream> = match file {
            File::Disk(path) => Box::new(std::fs::File::open(path)?),
            _ => Box::new(Cursor::new(file.bytes()?)),
        };
        Ok(Self { len: stream.seek(SeekFrom::End(0))?, stream })
    }

    /// Refuses a file that stops before `end`.
    pub fn holds(&self, end: u64) -> Result<(), Fault> {
        if end > self.len { Err("it is cut short".into()) } else { Ok(()) }
    }

    fn seek(&mut self, start: u64, len: u64) -> Result<impl Read, Fault> {
        self.holds(start.saturating_add(len))?;
        self.stream.seek(SeekFrom::Start(start))?;
        Ok(self.stream.by_ref().take(len))
    }

    pub fn read(&mut self, start: u64, len: usize) -> Result<Vec<u8>, Fault> {
        let mut stream = self.seek(start, len as u64)?;
        let mut bytes = vec![0; len];
        stream.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// The `len` bytes that those `zipped` at `start` stand for.
    pub fn inflate(&mut self, start: u64, zipped: u32, len: usize) -> Result<Vec<u8>, Fault> {
        let stream = BufReader::new(self.seek(start, zipped.into())?);
        let mut bytes = Vec::new();
        if len as u64 <= u64::from(zipped) * INFLATION {
            bytes.reserve_exact(len + 1);
            let read = ZlibDecoder::new(stream).take(len as u64 + 1).read_to_end(&mut bytes);
            read.map_err(|_| "compressed data is damaged")?;
        }
        if bytes.len() == len {
            Ok(bytes)
        } else {
            Err("compressed data has the wrong size".into())
        }
    }

    /// A zipped list of `count` blocks, which lie one after another behind it.
    pub fn blocks(&mut self, start: u64, zipped: u32, count: usize) -> Result<Vec<Block>, Fault> {
        let mut next = start + u64::from(zipped);
        let block = |header: &[u8]| {
            let block = Block::new(next, number(header, 0..4) as u32);
            next += u64::from(block.len);
            block
        };
        let blocks: Vec<_> = self.inflate(start, zipped, 4 * count)?.chunks(4).map(block).collect();
        if blocks.iter().any(|block| block.len == Block::LONGEST) {
            return Err("a face takes 1 GiB or more, which is over the limit".into());
        }
        self.holds(next).map(|()| blocks)
    }
}

/// The little-endian number in a range of `bytes`.
pub fn number(bytes: &[u8], range: std::ops::Range<usize>) -> u64 {
    bytes[range].iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The type of a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sample {
    Byte,
    Short,
    Half,
    Float,
}

impl Sample {
    pub fn size(self) -> usize {
        match self {
            Self::Byte => 1,
            Self::Short | Self::Half => 2,
            Self::Float => 4,
        }
    }
}

/// Where the texels of a face, or of a tile of one, are.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    start: u64,
    len: u32,
    packing: Packing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Packing {
    Constant,
    Zipped,
    /// Zipped, after each sample has had the one before it subtracted.
    Differences,
    Tiled,
}

/// A rectangle of a face's texels.
pub struct Piece<'a> {
    /// Its first column and row.
    pub corner: [usize; 2],
    pub size: [usize; 2],
    /// All the samples of each channel in turn; or, if it is constant, one of each.
    pub samples: &'a [u8],
}

impl Block {
    /// The length that stands for one which is kept elsewhere.
    const LONGEST: u32 = (1 << 30) - 1;

    pub fn new(start: u64, header: u32) -> Self {
        let packing = [Packing::Constant, Packing::Zipped, Packing::Differences, Packing::Tiled];
        Self { start, len: header & Self::LONGEST, packing: packing[header as usize >> 30] }
    }

    /// Gives `take` each piece of a face whose sides have these `logs`.
    pub fn read(
        self,
        bytes: &mut Bytes,
        logs: [u8; 2],
        texel: (Sample, usize),
        mut take: impl FnMut(Piece),
    ) -> Result<(), Fault> {
        let (tile_logs, tiles) = if self.packing == Packing::Tiled {
            let header = bytes.read(self.start, 6)?;
            let (Some(u), Some(v)) =
                (logs[0].checked_sub(header[0]), logs[1].checked_sub(header[1]))
            else {
                return Err("a tile is larger than its face".into());
            };
            // Every tile takes a byte at least.
            bytes.holds(1 << (u + v))?;
            let zipped = number(&header, 2..6) as u32;
            ([header[0], header[1]], bytes.blocks(self.start + 6, zipped, 1 << (u + v))?)
        } else {
            (logs, vec![self])
        };
        let (size, columns) = (tile_logs.map(|log| 1 << log), 1 << (logs[0] - tile_logs[0]));
        for (index, tile) in tiles.into_iter().enumerate() {
            let samples = &tile.samples(bytes, size[0] * size[1], texel)?;
            take(Piece {
                corner: [index % columns * size[0], index / columns * size[1]],
                size,
                samples,
            });
        }
        Ok(())
    }

    fn samples(
        self,
        bytes: &mut Bytes,
        texels: usize,
        (sample, channels): (Sample, usize),
    ) -> Result<Vec<u8>, Fault> {
        let mut samples = match self.packing {
            Packing::Constant => return bytes.read(self.start, sample.size() * channels),
            Packing::Tiled => return Err("a tile has tiles of its own".into()),
            _ => bytes.inflate(self.start, self.len, texels * sample.size() * channels)?,
        };
        if self.packing == Packing::Differences && matches!(sample, Sample::Byte | Sample::Short) {
            let mut sum = 0u16;
            for bytes in samples.chunks_exact_mut(sample.size()) {
                sum = sum.wrapping_add(number(bytes, 0..bytes.len()) as u16);
                bytes.copy_from_slice(&sum.to_le_bytes()[..sample.size()]);
            }
        }
        Ok(samples)
    }
}
