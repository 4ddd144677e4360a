//! The statements of OBJ and MTL files: a keyword, then words, to the end of the line.
//!
//! Invariant: every word is a slice of the source, so an error can point at it.

use std::fmt::Display;

use sheaf_scene::{Error, Result};

use crate::source::Source;

/// One statement, and how far it has been read.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    source: &'a Source,
    pub keyword: &'a str,
    rest: &'a str,
}

/// The statements of `source`, without comments and blank lines.
pub fn statements(source: &Source) -> impl Iterator<Item = Statement<'_>> {
    let mut text = source.text.as_str();
    std::iter::from_fn(move || {
        while !text.is_empty() {
            let line;
            (line, text) = text.split_at(line_length(text));
            let mut statement = Statement { source, keyword: line, rest: line };
            if let Some(keyword) = statement.word() {
                return Some(Statement { keyword, ..statement });
            }
        }
        None
    })
}

/// The length of the first line, with those that a final backslash joins to it.
fn line_length(text: &str) -> usize {
    let mut end = 0;
    for line in text.as_bytes().split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
        let is_rest_of_crlf = line == b"\n" && text[..end].ends_with('\r');
        end += line.len();
        let continues = line.trim_ascii_end().ends_with(b"\\") && !line.contains(&b'#');
        if !continues && !is_rest_of_crlf {
            break;
        }
    }
    end
}

impl<'a> Statement<'a> {
    /// The next word, unless a comment starts there.
    pub fn word(&mut self) -> Option<&'a str> {
        loop {
            let text = self.rest.trim_ascii_start();
            if text.is_empty() || text.starts_with('#') {
                return None;
            }
            let word;
            let length = text.bytes().position(|byte| byte.is_ascii_whitespace());
            (word, self.rest) = text.split_at(length.unwrap_or(text.len()));
            match word.trim_end_matches('\\') {
                "" => {}
                word => return Some(word),
            }
        }
    }

    /// The next word, which stays unread.
    pub fn peek(mut self) -> Option<&'a str> {
        self.word()
    }

    /// All that is left, as a name that may hold spaces. 3ds Max writes names such as
    /// `Material #25`, so here a comment needs a space after its `#`.
    pub fn name(&self) -> &'a str {
        self.rest.split(" # ").next().unwrap_or_default().trim().trim_matches('"')
    }

    /// The next word as a number.
    pub fn number(&mut self) -> Result<f32> {
        let word = self.word().unwrap_or(&self.rest[..0]);
        word.parse().map_err(|_| self.malformed(word, "expected a number"))
    }

    /// The next word as a number, or `default` at the end of the statement.
    pub fn number_or(&mut self, default: f32) -> Result<f32> {
        if self.peek().is_some() { self.number() } else { Ok(default) }
    }

    /// The statement's file and line.
    pub fn place(&self) -> impl Display + use<'a> {
        self.source.place(self.offset(self.keyword))
    }

    /// An error that points at `word`, a part of this statement.
    pub fn error(&self, word: &str, message: impl Display) -> Error {
        let start = self.offset(word);
        self.source.error(start..start + word.len(), message)
    }

    /// An error about the `word` just read, which a cut in the file would explain if it is the last.
    pub fn malformed(&self, word: &str, message: &str) -> Error {
        let is_last = self.is_unended() && self.peek().is_none();
        let note = if is_last { "; the file seems truncated" } else { "" };
        self.error(word, format!("{message}{note}"))
    }

    /// Whether the file ends before a newline or a comment ends this statement.
    pub fn is_unended(&self) -> bool {
        let end = self.offset(self.rest) + self.rest.len();
        end == self.source.text.len()
            && !self.rest.ends_with(['\n', '\r'])
            && !self.rest.contains('#')
    }

    fn offset(&self, word: &str) -> usize {
        word.as_ptr().addr() - self.source.text.as_ptr().addr()
    }
}
