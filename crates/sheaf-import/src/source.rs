//! Reading files, and errors that point into their text.
//!
//! Invariant: an error is a few short lines, however long the line or the token at fault.

use std::cell::OnceCell;
use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use flate2::read::MultiGzDecoder;
use sheaf_scene::{Diagnostics, Error, Result};

/// Bytes shown on each side of a fault, and of the fault itself.
const EXCERPT: usize = 60;
/// Bytes of a message, which may quote the input.
const MESSAGE: usize = 500;

/// The text of a file.
#[derive(Debug)]
pub struct Source {
    /// The file, as messages name it.
    pub path: PathBuf,
    /// Its text, without a byte-order mark. Lines may end in CRLF.
    pub text: String,
    line_starts: OnceCell<Vec<usize>>,
}

impl Source {
    /// Text that is already in memory.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), line_starts: OnceCell::new() }
    }

    /// Reads UTF-8, or what a byte-order mark declares.
    pub fn read(path: &Path, diagnostics: &Diagnostics) -> Result<Self> {
        Ok(match String::from_utf8(read_bytes(path)?) {
            // A large file is not copied.
            Ok(text) if !text.starts_with('\u{feff}') => Self::new(path, text),
            Ok(text) => Self::decode(path, text.as_bytes(), diagnostics),
            Err(other) => Self::decode(path, other.as_bytes(), diagnostics),
        })
    }

    /// The same, for `bytes` that have been read.
    pub fn decode(path: &Path, bytes: &[u8], diagnostics: &Diagnostics) -> Self {
        let (text, encoding, repaired) = encoding_rs::UTF_8.decode(bytes);
        if repaired {
            let message = format!("bytes that are not {} text are replaced", encoding.name());
            diagnostics.warn(path.display(), message);
        }
        Self::new(path, text)
    }

    /// Prints as `file:line` for the byte at `offset`, and costs nothing until it is printed.
    pub fn place(&self, offset: usize) -> impl Display + Copy + '_ {
        Place { source: self, offset }
    }

    /// An error that shows the file, the line and the text around the bytes `span`.
    pub fn error(&self, span: Range<usize>, message: impl Display) -> Error {
        let text = &self.text;
        // A fault at the very end is shown after the last word, not on an empty line.
        let start = text.floor_char_boundary(span.start.min(text.trim_end().len()));
        let line_start = text[..start].rfind('\n').map_or(0, |index| index + 1);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |index| start + index);
        let end = text.floor_char_boundary(span.end.clamp(start, line_end.min(start + EXCERPT)));
        let from = text.floor_char_boundary(start.saturating_sub(EXCERPT).max(line_start));
        let to = text.floor_char_boundary((end + EXCERPT).min(line_end));

        let before = if from > line_start { "..." } else { "" };
        let after = if to < line_end { "..." } else { "" };
        let excerpt = format!("{before}{}{after}", &text[from..to]);
        let marked = start - from + before.len()..end - from + before.len();
        let mut title = format!("{}: {message}", self.place(start));
        if title.len() > MESSAGE {
            title.truncate(title.floor_char_boundary(MESSAGE));
            title.push_str("...");
        }
        let snippet = Snippet::source(excerpt)
            .line_start(self.line(start))
            .annotation(AnnotationKind::Primary.span(marked));
        let report = Level::ERROR.no_name().primary_title(title).element(snippet);
        Error::new(Renderer::plain().term_width(4 * EXCERPT).render(&[report]))
    }

    /// The line, counted from 1, that holds the byte at `offset`.
    fn line(&self, offset: usize) -> usize {
        let starts = self
            .line_starts
            .get_or_init(|| self.text.match_indices('\n').map(|(index, _)| index + 1).collect());
        starts.partition_point(|&start| start <= offset) + 1
    }
}

#[derive(Clone, Copy)]
struct Place<'a> {
    source: &'a Source,
    offset: usize,
}

impl Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.path.display(), self.source.line(self.offset))
    }
}

/// The contents of a file, unpacked if its name ends in `.gz`.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let unpack = || -> io::Result<_> {
        let mut bytes = Vec::new();
        MultiGzDecoder::new(File::open(path)?).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = if is_packed(path) { unpack() } else { fs::read(path) };
    bytes.map_err(|cause| Error::at(path.display(), cause))
}

/// The extension that gives a file's format, in lower case: `ply` for `Tree.PLY.gz`.
pub fn format_of(path: &Path) -> String {
    let name = if is_packed(path) { Path::new(path.file_stem().unwrap_or_default()) } else { path };
    name.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether it is compressed.
pub fn is_packed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}
