//! The file of a checkpoint. `docs/farm.md` gives its layout, whose start is the same in every version.
//!
//! Invariant: nothing is taken from it before its checksum has been checked.

use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use blake3::{Hasher, OUT_LEN};
use serde::{Deserialize, Serialize};
use sheaf_engine::History;

use crate::facts::Facts;

const MAGIC: [u8; 8] = *b"SHEAFCKP";
const VERSION: u32 = 1;
/// The bytes before the header: the magic, the receipt, the version, and the header's length.
const START: usize = MAGIC.len() + OUT_LEN + 4 + 8;

/// Stands for the way in which a finished frame's files were written. It is zero until they have been.
pub type Receipt = [u8; OUT_LEN];

/// What a checkpoint is of.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Header {
    /// The release that wrote it.
    pub sheaf: String,
    pub facts: Facts,
    /// Which part of a split frame it is, from 0, and how many there are.
    pub part: Option<[u32; 2]>,
    /// What loads the scene of a part again.
    pub origin: serde_json::Value,
    /// One for each film in the body. A shadow catcher has two.
    pub histories: Vec<History>,
}

/// Why a file is of no use.
#[derive(Debug)]
pub(crate) enum Flaw {
    Missing,
    Damaged(&'static str),
    /// It may be whole.
    Unreadable(String),
}

impl std::fmt::Display for Flaw {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Missing => "there is no such file",
            Self::Damaged(cause) => cause,
            Self::Unreadable(cause) => cause,
        })
    }
}

impl From<io::Error> for Flaw {
    fn from(cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::NotFound => Self::Missing,
            io::ErrorKind::UnexpectedEof => Self::Damaged("it is cut short"),
            _ => Self::Unreadable(cause.to_string()),
        }
    }
}

/// Writes a `header`, and then a `body`.
pub(crate) fn write(
    file: &mut dyn Write,
    header: &Header,
    body: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let json = serde_json::to_vec(header)?;
    file.write_all(&[&MAGIC[..], &Receipt::default()].concat())?;
    checked(file, |to| {
        to.write_all(
            &[&VERSION.to_le_bytes()[..], &(json.len() as u64).to_le_bytes(), &json].concat(),
        )
    })?;
    checked(file, body)
}

/// Writes some `contents`, and then their checksum.
fn checked(
    file: &mut dyn Write,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    struct Both<'a>(&'a mut dyn Write, Hasher);
    impl Write for Both<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.write(bytes).inspect(|&count| _ = self.1.update(&bytes[..count]))
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.flush()
        }
    }
    // The hash is quick only on long runs.
    let mut writer = io::BufWriter::with_capacity(1 << 18, Both(file, Hasher::new()));
    contents(&mut writer)?;
    let Both(file, hasher) = writer.into_inner()?;
    file.write_all(hasher.finalize().as_bytes())
}

/// A checkpoint whose header is sound.
pub(crate) struct Stored {
    pub header: Header,
    pub receipt: Receipt,
    file: File,
    /// Where its body starts.
    body: u64,
}

impl Stored {
    pub(crate) fn open(path: &Path) -> Result<Self, Flaw> {
        let (mut file, mut start) = (File::open(path)?, [0; START]);
        file.read_exact(&mut start)?;
        let (magic, rest) = start.split_at(MAGIC.len());
        let (receipt, rest) = rest.split_first_chunk().expect("the start has one");
        let (version, length) = rest.split_first_chunk().expect("the start has one");
        let (version, length) = (
            u32::from_le_bytes(*version),
            u64::from_le_bytes(length.try_into().expect("that is what is left")),
        );
        if magic != MAGIC {
            return Err(Flaw::Damaged("it does not start as a checkpoint does"));
        }
        verify(&mut file, (START - rest.len()) as u64, length.saturating_add(rest.len() as u64))?;
        if version > VERSION {
            return Err(Flaw::Unreadable(format!(
                "its format is version {version}, and this release of Sheaf reads up to {VERSION}"
            )));
        }
        let body = file.stream_position()?;
        file.seek(SeekFrom::Start(START as u64))?;
        let header = serde_json::from_reader(BufReader::new((&file).take(length)))
            .map_err(|cause| Flaw::Unreadable(cause.to_string()))?;
        Ok(Self { header, receipt: *receipt, file, body })
    }

    /// Its body, unless that has been [dropped](drop_body).
    pub(crate) fn body(&mut self) -> Result<Option<impl Read + '_>, Flaw> {
        let length = self.file.metadata()?.len() - self.body;
        if length == 0 {
            return Ok(None);
        }
        verify(&mut self.file, self.body, length.saturating_sub(OUT_LEN as u64))?;
        self.file.seek(SeekFrom::Start(self.body))?;
        Ok(Some(BufReader::with_capacity(1 << 16, &self.file)))
    }
}

/// Checks so many bytes from the `first` on against the checksum after them.
fn verify(file: &mut File, first: u64, length: u64) -> Result<(), Flaw> {
    let (mut hasher, mut stored) = (Hasher::new(), [0; OUT_LEN]);
    file.seek(SeekFrom::Start(first))?;
    hasher.update_reader((&*file).take(length))?;
    file.read_exact(&mut stored)?;
    if hasher.finalize() == stored { Ok(()) } else { Err(Flaw::Damaged("its checksum is wrong")) }
}

/// Puts a `receipt` in the checkpoint at `path`. One that is torn matches nothing, so it needs no checksum.
pub(crate) fn sign(path: &Path, receipt: &Receipt) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).open(path)?;
    file.seek(SeekFrom::Start(MAGIC.len() as u64))?;
    file.write_all(receipt).and_then(|()| file.sync_data())
}

/// Leaves only the header of the checkpoint at `path`.
pub(crate) fn drop_body(path: &Path) -> Result<(), Flaw> {
    let Stored { file, body, .. } = Stored::open(path)?;
    if file.metadata()?.len() > body {
        OpenOptions::new().write(true).open(path)?.set_len(body)?;
    }
    Ok(())
}
