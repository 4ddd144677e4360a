//! Text layers, made ready for the crate's parser.
//!
//! Invariant: the parser, which recurses, never sees brackets nested past the limit. No change
//! moves a line, so its errors point into the user's file.

use openusd::usda::parser::Parser;
use sheaf_scene::{Error, Result, limits};

use crate::file::File;

/// Metadata that USD writes as a list edit, which the parser takes only as a plain list.
const INACTIVE_IDS: &[u8] = b" inactiveIds";

/// The text of `file` as UTF-8, with no byte-order mark and no carriage returns.
pub fn prepare(file: &File, bytes: &[u8]) -> Result<Vec<u8>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if !text.starts_with("#usda") {
        return Err(Error::at(file.name(), "not a USD layer: expected \"#usda\" or \"PXR-USDC\""));
    }
    let mut text = text.replace("\r\n", "\n").into_bytes();
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(&byte) = text.get(at) {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b'#' => at += text[at..].iter().take_while(|&&next| next != b'\n').count(),
            b'"' | b'\'' | b'@' => at += quoted_length(&text[at..]) - 1,
            b'a' | b'p' => drop_list_edit(&mut text[at..]),
            _ => {}
        }
        if depth > limits::PRIM_DEPTH {
            let line = text[..at].iter().filter(|&&byte| byte == b'\n').count() + 1;
            let cause = format!("brackets are nested past the limit of {}", limits::PRIM_DEPTH);
            return Err(Error::at(format_args!("{}:{line}", file.name()), cause));
        }
        at += 1;
    }
    Ok(text)
}

/// The bytes of the string or asset path that `text` starts with, quotes included.
fn quoted_length(text: &[u8]) -> usize {
    let quote = if text.starts_with(&[text[0]; 3]) { &text[..3] } else { &text[..1] };
    let mut at = quote.len();
    while at < text.len() && !text[at..].starts_with(quote) {
        at += if text[at] == b'\\' && text[0] != b'@' { 2 } else { 1 };
    }
    at + quote.len()
}

fn drop_list_edit(text: &mut [u8]) {
    for edit in [&b"append"[..], b"prepend", b"add"] {
        if text.strip_prefix(edit).is_some_and(|rest| rest.starts_with(INACTIVE_IDS)) {
            text[..edit.len()].fill(b' ');
        }
    }
}

/// What is wrong with the prepared text of `file`, and on which line.
pub fn syntax_error(file: &File, text: &[u8]) -> Option<Error> {
    let mut parser = Parser::new(str::from_utf8(text).ok()?);
    let fault = parser.parse().err()?;
    let line = parser.last_error_highlight()?.line;
    let cause: String = fault.root_cause().to_string().chars().take(200).collect();
    Some(Error::at(format_args!("{}:{line}", file.name()), cause))
}
