//! The files of the cache: pages, then an index of them with a summary, then a trailer.
//!
//! Invariant: every byte that is handed on has matched a checksum, and the index's covers the key.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable, cast_slice_mut};
use serde::{Deserialize, Serialize};
use sheaf_scene::{Error, Result};
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::{Key, LINE};

/// What direct reads are aligned to, in the file and in memory.
const BLOCK: usize = 4096;

/// What the names of files that are being written start with.
pub(crate) const UNFINISHED: &str = "unfinished-";

/// A page's place in its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Slot {
    start: u64,
    pub bytes: u32,
    checksum: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Index {
    pub slots: Vec<Slot>,
    /// The place, message and count of each diagnostic that building it gave.
    pub notes: Vec<(String, String, usize)>,
    pub summary: Vec<u8>,
}

/// An entry of the cache that is being written.
pub struct Writer {
    folder: PathBuf,
    /// Made when it is first written to.
    file: Option<BufWriter<NamedTempFile>>,
    slots: Vec<Slot>,
    pub(crate) len: u64,
}

impl Writer {
    pub(crate) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), file: None, slots: Vec::new(), len: 0 }
    }

    /// Appends a page, and returns its number in the entry.
    pub fn push(&mut self, page: &[u8]) -> Result<u32> {
        self.slots.push(Slot {
            start: self.len,
            bytes: page.len() as u32,
            checksum: xxh3_64(page),
        });
        self.write(page)?;
        // So that pages which are read together are each aligned.
        self.write(&[0; LINE][..page.len().next_multiple_of(LINE) - page.len()])?;
        Ok(self.slots.len() as u32 - 1)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let mut attempt = || {
            let file = match &mut self.file {
                Some(file) => file,
                None => self.file.insert(BufWriter::with_capacity(64 << 10, create(&self.folder)?)),
            };
            file.write_all(bytes)
        };
        attempt().map_err(|cause| refusal(&self.folder, &cause))?;
        self.len += bytes.len() as u64;
        Ok(())
    }

    /// Adds the index, and gives the file its name, under which it is never seen incomplete.
    pub(crate) fn finish(
        &mut self,
        (key, path): (&Key, &Path),
        notes: Vec<(String, String, usize)>,
        summary: Vec<u8>,
    ) -> Result<Index> {
        let index = Index { slots: std::mem::take(&mut self.slots), notes, summary };
        let bytes = postcard::to_stdvec(&index).expect("an index is plain data");
        self.write(&bytes)?;
        self.write(
            [bytes.len() as u64, checksum(key, &bytes)].map(u64::to_le_bytes).as_flattened(),
        )?;
        let file = self.file.take().expect("it has just been written to").into_inner();
        let named = file.map_err(io::Error::from).and_then(|file| Ok(file.persist(path)?));
        named.map_err(|cause| refusal(&self.folder, &cause))?;
        Ok(index)
    }
}

/// A new file that whoever shares the folder may read.
pub(crate) fn create(folder: &Path) -> io::Result<NamedTempFile> {
    std::fs::create_dir_all(folder)?;
    let open = |path: &Path| OpenOptions::new().write(true).create_new(true).open(path);
    tempfile::Builder::new().prefix(UNFINISHED).rand_bytes(12).make_in(folder, open)
}

fn refusal(folder: &Path, cause: &io::Error) -> Error {
    let advice = "make room there, or set cache.folder";
    Error::at(folder.display(), format!("cannot write to the cache: {cause}; {advice}"))
}

fn checksum(key: &Key, index: &[u8]) -> u64 {
    let mut hasher = Xxh3::new();
    hasher.update(&key.0);
    hasher.update(index);
    hasher.digest()
}

/// The index of the entry at `path`, if that is there and sound. It then counts as just used.
pub(crate) fn read_index(key: &Key, path: &Path) -> Option<Index> {
    let mut file = File::open(path).ok()?;
    let (end, mut trailer) = (file.seek(SeekFrom::End(-16)).ok()?, [[0; 8]; 2]);
    file.read_exact(trailer.as_flattened_mut()).ok()?;
    let [len, expected] = trailer.map(u64::from_le_bytes);
    file.seek(SeekFrom::Start(end.checked_sub(len)?)).ok()?;
    let mut bytes = vec![0; len as usize];
    file.read_exact(&mut bytes).ok()?;
    // Another user's entry may not be ours to touch, and is then only dropped sooner.
    let _ = file.set_modified(std::time::SystemTime::now());
    (checksum(key, &bytes) == expected).then(|| postcard::from_bytes(&bytes).ok())?
}

/// What pages are read into.
#[repr(C, align(4096))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Block([u8; BLOCK]);

/// Reads the pages in `slots`, which are in order, with one request; with `direct`, past the operating
/// system's cache. Returns where each of them lies in `blocks`.
pub(crate) fn read_pages(
    path: &Path,
    slots: &[Slot],
    direct: bool,
    blocks: &mut Vec<Block>,
) -> io::Result<Vec<Range<usize>>> {
    let mut options = OpenOptions::new();
    if direct {
        crate::system::read_directly(&mut options);
    }
    let start = slots[0].start - slots[0].start % if direct { BLOCK } else { LINE } as u64;
    let place = |slot: &Slot| {
        (slot.start - start) as usize..(slot.start - start) as usize + slot.bytes as usize
    };
    let len = place(&slots[slots.len() - 1]).end;
    blocks.resize(blocks.len().max(len.div_ceil(BLOCK)), Block::zeroed());
    let (bytes, mut file) = (cast_slice_mut::<_, u8>(blocks), options.read(true).open(path)?);
    file.seek(SeekFrom::Start(start))?;
    if direct {
        // The file may end within the last block, and the checksums tell if it ends too soon.
        let _ = file.read(&mut bytes[..len.next_multiple_of(BLOCK)])?;
    } else {
        file.read_exact(&mut bytes[..len])?;
    }
    match slots.iter().all(|slot| xxh3_64(&bytes[place(slot)]) == slot.checksum) {
        true => Ok(slots.iter().map(place).collect()),
        false => Err(io::Error::new(io::ErrorKind::InvalidData, "a page is damaged")),
    }
}
