//! The words of an expression.
//!
//! Invariant: the last token is [`Kind::End`], and every span lies on character boundaries.

use super::{Outcome, Span, fault};

/// Longer ones come before those that they start with.
const SYMBOLS: [&str; 34] = [
    "->", "||", "&&", "==", "!=", "<=", ">=", "+=", "-=", "*=", "/=", "%=", "^=", "+", "-", "*",
    "/", "%", "^", "!", "~", "<", ">", "=", "?", ":", ";", ",", "(", ")", "[", "]", "{", "}",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind<'s> {
    Number(f32),
    /// A variable or a function, without any `$`.
    Name(&'s str),
    /// A string, with its quotes.
    Text(&'s str),
    /// An operator, a bracket, `if` or `else`.
    Symbol(&'s str),
    End,
}

#[derive(Clone)]
pub struct Token<'s> {
    pub kind: Kind<'s>,
    pub span: Span,
}

/// The tokens of `text`.
pub fn tokens(text: &str) -> Outcome<Vec<Token<'_>>> {
    let (mut tokens, mut end) = (Vec::new(), 0);
    loop {
        let rest = after_blanks(&text[end..]);
        if rest.is_empty() {
            tokens.push(Token { kind: Kind::End, span: end..end });
            return Ok(tokens);
        }
        let start = text.len() - rest.len();
        let (kind, length) = token(rest);
        end = start + length;
        match kind {
            Ok(kind) => tokens.push(Token { kind, span: start..end }),
            Err(cause) => return fault(&(start..end), cause),
        }
    }
}

/// What a quoted string holds. A backslash is itself, as in a path, except before the quote.
pub fn unquote(quoted: &str) -> String {
    let quote = &quoted[..1];
    quoted[1..quoted.len() - 1].replace(&format!("\\{quote}"), quote)
}

/// `text` from its next token on. SeExpr's editors write a line break as `\n` and a tab as `\t`.
fn after_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        if let Some(comment) = text.strip_prefix('#') {
            let is_break = |at: &usize| {
                let rest = &comment.as_bytes()[*at..];
                matches!(rest, [b'\n' | b'\r', ..] | [b'\\', b'n', ..])
            };
            text = &comment[(0..comment.len()).find(is_break).unwrap_or(comment.len())..];
        } else if let Some(rest) = text.strip_prefix("\\n").or(text.strip_prefix("\\t")) {
            text = rest;
        } else {
            return text;
        }
    }
}

/// The token that starts `text`, or what is wrong with it, and its length.
fn token(text: &str) -> (Result<Kind<'_>, &'static str>, usize) {
    match text.as_bytes() {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(text),
        [quote @ (b'"' | b'\''), ..] => string(text, *quote),
        [b'$', ..] => match word(&text[1..]) {
            "" => (Err("expected a name after `$`"), 1),
            name => (Ok(Kind::Name(name)), name.len() + 1),
        },
        [b'.', b'x' | b'y' | b'z' | b'r' | b'g' | b'b', ..] => {
            (Err("a part of a vector is written [0], [1] or [2]"), 2)
        }
        [b'/', b'/' | b'*', ..] => (Err("a comment starts with `#`"), 2),
        _ => match (word(text), SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol))) {
            (_, Some(symbol)) => (Ok(Kind::Symbol(symbol)), symbol.len()),
            (keyword @ ("if" | "else"), _) => (Ok(Kind::Symbol(keyword)), keyword.len()),
            ("", _) => (Err("this character has no meaning here"), text.ceil_char_boundary(1)),
            (name, _) => (Ok(Kind::Name(name)), name.len()),
        },
    }
}

fn word(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())]
}

fn number(text: &str) -> (Result<Kind<'_>, &'static str>, usize) {
    let bytes = text.as_bytes();
    let goes_on = |at: &usize| match bytes[*at] {
        b'+' | b'-' => matches!(bytes[at - 1], b'e' | b'E'),
        byte => byte == b'.' || byte.is_ascii_alphanumeric(),
    };
    let length = 1 + (1..bytes.len()).take_while(goes_on).count();
    let kind = match text[..length].parse::<f32>() {
        Ok(number) if number.is_finite() => Ok(Kind::Number(number)),
        Ok(_) => Err("this number is too large"),
        Err(_) => Err("this is not a number"),
    };
    (kind, length)
}

fn string(text: &str, quote: u8) -> (Result<Kind<'_>, &'static str>, usize) {
    let bytes = text.as_bytes();
    let ends = |at: &usize| bytes[*at] == b'\n' || (bytes[*at] == quote && bytes[at - 1] != b'\\');
    match (1..bytes.len()).find(ends) {
        Some(last) if bytes[last] == quote => (Ok(Kind::Text(&text[..=last])), last + 1),
        _ => (Err("this string has no closing quote"), 1),
    }
}
