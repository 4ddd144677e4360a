//! A place in a file, and the little-endian numbers there.
//!
//! Invariant: nothing is allocated for data that the file is too short to hold.

use std::io::{BufReader, Cursor, ErrorKind, Read, Seek, SeekFrom};

use bytemuck::Pod;

use crate::file::File;

const _: () = assert!(cfg!(target_endian = "little"));

/// Why a file cannot be read.
pub type Fault = Box<dyn std::error::Error>;

const CUT_SHORT: &str = "it is cut short";
/// The most bytes in a name.
const LONGEST_TEXT: u32 = 1 << 16;

trait Stream: Read + Seek + Send {}
impl<T: Read + Seek + Send> Stream for T {}

/// An open file.
pub struct Bytes {
    stream: BufReader<Box<dyn Stream>>,
    at: u64,
    len: u64,
    /// A read has failed, so the stream may not be where `at` says.
    is_lost: bool,
}

impl Bytes {
    /// A file of its own is read a piece at a time.
    pub fn open(file: &File) -> Result<Self, Fault> {
        match file {
            File::Disk(path) => Self::new(std::fs::File::open(path)?),
            _ => Self::new(Cursor::new(file.bytes()?)),
        }
    }

    pub fn new(mut stream: impl Read + Seek + Send + 'static) -> Result<Self, Fault> {
        let len = stream.seek(SeekFrom::End(0))?;
        stream.rewind()?;
        Ok(Self { stream: BufReader::new(Box::new(stream)), at: 0, len, is_lost: false })
    }

    pub fn at(&self) -> u64 {
        self.at
    }

    /// How many bytes follow.
    pub fn left(&self) -> u64 {
        self.len - self.at
    }

    fn holds(&self, count: u64) -> Result<(), Fault> {
        if count > self.left() { Err(CUT_SHORT.into()) } else { Ok(()) }
    }

    /// A short step keeps what is buffered.
    pub fn seek(&mut self, to: u64) -> Result<(), Fault> {
        self.holds(to.saturating_sub(self.at))?;
        if std::mem::replace(&mut self.is_lost, true) {
            self.stream.seek(SeekFrom::Start(to))?;
        } else {
            self.stream.seek_relative(to.wrapping_sub(self.at) as i64)?;
        }
        (self.at, self.is_lost) = (to, false);
        Ok(())
    }

    pub fn skip(&mut self, count: u64) -> Result<(), Fault> {
        self.seek(self.at.saturating_add(count))
    }

    pub fn fill(&mut self, bytes: &mut [u8]) -> Result<(), Fault> {
        self.holds(bytes.len() as u64)?;
        if let Err(cause) = self.stream.read_exact(bytes) {
            self.is_lost = true;
            let is_short = cause.kind() == ErrorKind::UnexpectedEof;
            return Err(if is_short { CUT_SHORT.into() } else { cause.into() });
        }
        self.at += bytes.len() as u64;
        Ok(())
    }

    /// Replaces what is in `buffer` with the next `count` bytes.
    pub fn read(&mut self, count: u64, buffer: &mut Vec<u8>) -> Result<(), Fault> {
        self.holds(count)?;
        buffer.resize(count.try_into()?, 0);
        self.fill(buffer)
    }

    /// A number, or an array of them.
    pub fn number<T: Pod>(&mut self) -> Result<T, Fault> {
        let mut number = T::zeroed();
        self.fill(bytemuck::bytes_of_mut(&mut number)).map(|()| number)
    }

    /// Text that follows its length.
    pub fn text(&mut self) -> Result<String, Fault> {
        let len = self.number()?;
        self.text_of(len)
    }

    /// The next `len` bytes as text, up to the first zero among them.
    pub fn text_of(&mut self, len: u32) -> Result<String, Fault> {
        if len > LONGEST_TEXT {
            return Err("a name is too long".into());
        }
        let mut text = Vec::new();
        self.read(len.into(), &mut text)?;
        Ok(String::from_utf8_lossy(text.split(|&byte| byte == 0).next().unwrap_or(&[])).into())
    }
}

/// The number, or array of them, that starts at `at` in `bytes`, which are known to hold it.
pub fn field<T: Pod>(bytes: &[u8], at: usize) -> T {
    bytemuck::pod_read_unaligned(&bytes[at..at + size_of::<T>()])
}

/// Whether bit `index` of a node's mask is set.
pub fn is_on(mask: &[u8], index: usize) -> bool {
    mask[index / 8] >> (index % 8) & 1 == 1
}

/// The bits of `mask` that are set.
pub fn count_on(mask: &[u8]) -> usize {
    mask.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word).count_ones() as usize).sum()
}
