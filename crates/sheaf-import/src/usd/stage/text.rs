//! Text layers, rewritten in the part of the syntax that the crate's parser reads correctly.
//!
//! Invariant: the parser, which recurses, never sees brackets nested past the limit. No change
//! moves a line, so its errors point into the user's file.

use openusd::usda::parser::Parser;
use sheaf_scene::{Error, Result, limits};

use crate::file::File;

/// The text of `file` as UTF-8, ready for the parser.
pub fn prepare(file: &File, bytes: &[u8]) -> Result<Vec<u8>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if !text.starts_with("#usda") {
        return Err(Error::at(file.name(), "not a USD layer: expected \"#usda\" or \"PXR-USDC\""));
    }
    let mut writer = Rewriter { out: String::with_capacity(text.len()), ..Rewriter::default() };
    let mut rest = &*text;
    while !rest.is_empty() {
        let token;
        (token, rest) = rest.split_at(token_length(rest));
        writer.push(token, rest);
        if writer.depth > limits::PRIM_DEPTH {
            let line = writer.out.lines().count();
            let cause = format!("brackets are nested past the limit of {}", limits::PRIM_DEPTH);
            return Err(Error::at(format_args!("{}:{line}", file.name()), cause));
        }
    }
    Ok(writer.out.into_bytes())
}

/// The bytes of the first token of `text`, which is not empty.
fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let run = |is_part: fn(&u8) -> bool| bytes.iter().take_while(|byte| is_part(byte)).count();
    let through = |end: &str| text[1..].find(end).map_or(text.len(), |at| 1 + at + end.len());
    match bytes {
        [b'#', ..] | [b'/', b'/', ..] => run(|&byte| byte != b'\n'),
        [b'/', b'*', ..] => through("*/"),
        [b'<', ..] => through(">"),
        [b'"' | b'\'' | b'@', ..] => quoted_length(bytes),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            run(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'-' | b'+'))
        }
        [first, ..] if is_letter(first) => {
            run(|byte| is_letter(byte) || byte.is_ascii_digit() || *byte == b':')
        }
        _ => 1,
    }
}

fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphabetic() || *byte == b'_' || !byte.is_ascii()
}

/// The bytes of the string or asset path that `text` starts with, quotes included.
fn quoted_length(text: &[u8]) -> usize {
    let quote = if text.starts_with(&[text[0]; 3]) { &text[..3] } else { &text[..1] };
    let mut at = quote.len();
    while at < text.len() && !text[at..].starts_with(quote) {
        at += if text[at] == b'\\' && text[0] != b'@' { 2 } else { 1 };
    }
    text.len().min(at + quote.len())
}

#[derive(Default)]
struct Rewriter<'a> {
    out: String,
    depth: usize,
    /// The last tokens that were not blank, the latest first.
    recent: [&'a str; 3],
    /// The type of the attribute whose time samples were the last to start.
    sampled: &'a str,
}

impl<'a> Rewriter<'a> {
    /// Writes `token`, which `rest` follows.
    fn push(&mut self, token: &'a str, rest: &str) {
        let is_sample = self.recent[0] == ":" || self.recent[..2] == ["-", ":"];
        let inner = || token.trim_matches(['"', '\'', '@']).replace('\\', "/");
        match token.as_bytes() {
            [b'\r'] | [b'/', b'/', ..] => return,
            [b' ' | b'\t' | b'\n'] | [b'#', ..] | [b'/', b'*', ..] => {
                return self.out.push_str(token);
            }
            [b'0'..=b'9', ..] | [b'.', _, ..] => {
                // The parser would take a whole number for an integer, and not interpolate it.
                let is_real = is_sample && matches!(self.sampled, "half" | "float" | "double");
                self.push_number(token, is_real);
            }
            [b'@', ..] if is_sample => self.out.extend(["\"", &inner(), "\""]),
            [b'"' | b'\'', ..] if self.recent[0] == "=" && self.recent[2] == "asset" => {
                self.out.extend(["@", &inner(), "@"]);
            }
            b"true" if is_sample => self.out.push('1'),
            b"false" if is_sample => self.out.push('0'),
            // It takes this metadata only as a plain list.
            b"append" | b"prepend" | b"add" if rest.starts_with(" inactiveIds") => {}
            [first, ..] if is_letter(first) => self.push_word(token, rest),
            other => {
                self.depth += usize::from(matches!(other, b"(" | b"[" | b"{"));
                self.depth -= usize::from(matches!(other, b")" | b"]" | b"}") && self.depth > 0);
                self.out.push_str(token);
            }
        }
        self.recent = [token, self.recent[0], self.recent[1]];
    }

    /// Writes a number with a digit on each side of its point.
    fn push_number(&mut self, token: &str, needs_point: bool) {
        match token.split_once('.') {
            Some((whole, fraction)) => {
                let has_digit = fraction.starts_with(|first: char| first.is_ascii_digit());
                let whole = if whole.is_empty() { "0" } else { whole };
                self.out.extend([whole, if has_digit { "." } else { ".0" }, fraction]);
            }
            None if needs_point && !token.contains(['e', 'E']) => self.out.extend([token, ".0"]),
            None => self.out.push_str(token),
        }
    }

    fn push_word(&mut self, word: &'a str, rest: &str) {
        if word == "timeSamples" {
            self.sampled = self.recent[2];
        }
        let next = rest.trim_start_matches([' ', '\t']).bytes().next().unwrap_or_default();
        let is_type =
            next == b'[' || is_letter(&next) && !["def", "over", "class"].contains(&self.recent[0]);
        match known_type(word, next == b'[').filter(|_| is_type) {
            Some(name) => self.out.push_str(&name),
            None => self.out.push_str(word),
        }
    }
}

/// A type that the parser knows, for one that it does not: mostly, the names of early versions.
fn known_type(name: &str, is_array: bool) -> Option<String> {
    let role = name.strip_suffix("Float").unwrap_or(name);
    Some(match name.as_bytes() {
        b"uint" | b"uint64" if is_array => "int64".into(),
        b"PointIndex" | b"EdgeIndex" | b"FaceIndex" => "int".into(),
        b"Transform" | b"Frame" => "matrix4d".into(),
        b"Quath" | b"Quatf" | b"Quatd" | b"Matrix2d" | b"Matrix3d" | b"Matrix4d" => {
            name.to_lowercase()
        }
        &[b'V', b'e', b'c', size @ b'2'..=b'4', precision] => {
            let scalars = ["int", "half", "float", "double"];
            let scalar = scalars.iter().find(|scalar| scalar.as_bytes()[0] == precision)?;
            format!("{scalar}{}", char::from(size))
        }
        _ if matches!(role, "Point" | "Normal" | "Vector" | "Color") => {
            format!("{}3{}", role.to_lowercase(), if role == name { 'd' } else { 'f' })
        }
        _ => return None,
    })
}

/// What is wrong with the prepared text of `file`, and on which line.
pub fn syntax_error(file: &File, text: &[u8]) -> Option<Error> {
    let mut parser = Parser::new(str::from_utf8(text).ok()?);
    let fault = parser.parse().err()?;
    let line = parser.last_error_highlight()?.line;
    let cause: String = fault.root_cause().to_string().chars().take(200).collect();
    let cause =
        cause.replace("Logos error: ()", "an unexpected character, or a string that does not end");
    Some(Error::at(format_args!("{}:{line}", file.name()), cause))
}
