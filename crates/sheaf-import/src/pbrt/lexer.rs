//! Splits pbrt text into tokens.
//!
//! Invariant: each byte is visited once and tokens borrow the text, so time is linear and nothing
//! is allocated.

use std::borrow::Cow;
use std::ops::Range;

/// A mistake in the text, and the bytes that show it.
#[derive(Debug)]
pub(super) struct Fault {
    pub span: Range<usize>,
    pub cause: String,
}

/// A word, a number, a bracket, or a string with its quotes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub text: &'t str,
    pub line: usize,
    start: usize,
}

impl<'t> Token<'t> {
    pub fn fault(self, cause: impl Into<String>) -> Fault {
        Fault { span: self.start..self.start + self.text.len(), cause: cause.into() }
    }

    pub fn is_string(self) -> bool {
        self.text.starts_with('"')
    }

    /// What lies between the quotes.
    ///
    /// pbrt also decodes `\n`, `\t` and their like. No name holds those, but a Windows path such
    /// as `maps\tiles.png` seems to, so only `\\`, `\"` and `\'` are decoded.
    pub fn string(self) -> Result<Cow<'t, str>, Fault> {
        if !self.is_string() {
            return Err(self.fault("expected a quoted string"));
        }
        let inner = &self.text[1..self.text.len() - 1];
        if !inner.contains('\\') {
            return Ok(inner.into());
        }
        let mut decoded = String::with_capacity(inner.len());
        let mut characters = inner.chars().peekable();
        while let Some(character) = characters.next() {
            let escaped = characters.next_if(|&next| character == '\\' && "\\\"'".contains(next));
            decoded.push(escaped.unwrap_or(character));
        }
        Ok(decoded.into())
    }

    /// Any number, finite or not.
    pub fn number(self) -> Result<f64, Fault> {
        self.text.parse().map_err(|_| self.fault("expected a number"))
    }

    /// A number within the range of `f32`.
    pub fn finite(self) -> Result<f64, Fault> {
        let number = self.number()?;
        if (number as f32).is_finite() {
            Ok(number)
        } else {
            Err(self.fault("expected a finite number"))
        }
    }

    pub fn integer(self) -> Result<i32, Fault> {
        self.text.parse().map_err(|_| self.fault("expected a 32-bit integer"))
    }
}

/// A cursor over one file.
pub(super) struct Lexer<'t> {
    text: &'t str,
    at: usize,
    line: usize,
    /// The last token handed out, which an early end of the file is blamed on.
    last: Range<usize>,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, at: 0, line: 1, last: 0..0 }
    }

    /// The first byte of the next token.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.as_bytes().get(self.at)?;
            match byte {
                b'#' => self.skip_until(|byte| matches!(byte, b'\n' | b'\r')),
                _ if byte.is_ascii_whitespace() => {
                    self.line += usize::from(byte == b'\n');
                    self.at += 1;
                }
                _ => return Some(byte),
            }
        }
    }

    /// The next token, which must exist.
    pub fn token(&mut self) -> Result<Token<'t>, Fault> {
        let Some(first) = self.peek() else {
            let cause = "the file ends in the middle of a statement".into();
            return Err(Fault { span: self.last.clone(), cause });
        };
        let start = self.at;
        self.at += 1;
        match first {
            b'[' | b']' => {}
            b'"' => self.close_string(start)?,
            _ => self.skip_until(|byte| {
                byte.is_ascii_whitespace() || matches!(byte, b'"' | b'[' | b']' | b'#')
            }),
        }
        self.last = start..self.at;
        Ok(Token { text: &self.text[start..self.at], line: self.line, start })
    }

    /// Takes a bracket if it comes next.
    pub fn eat(&mut self, bracket: u8) -> bool {
        let found = self.peek() == Some(bracket);
        if found {
            self.last = self.at..self.at + 1;
            self.at += 1;
        }
        found
    }

    pub fn string(&mut self) -> Result<Cow<'t, str>, Fault> {
        self.token()?.string()
    }

    /// `N` finite numbers, in brackets or not.
    pub fn numbers<const N: usize>(&mut self) -> Result<[f64; N], Fault> {
        let bracketed = self.eat(b'[');
        let mut numbers = [0.0; N];
        for number in &mut numbers {
            *number = self.token()?.finite()?;
        }
        if bracketed && !self.eat(b']') {
            return Err(self.token()?.fault(format!("expected ] after {N} numbers")));
        }
        Ok(numbers)
    }

    fn skip_until(&mut self, stop: impl Fn(u8) -> bool) {
        let rest = &self.text.as_bytes()[self.at..];
        self.at += rest.iter().position(|&byte| stop(byte)).unwrap_or(rest.len());
    }

    fn close_string(&mut self, start: usize) -> Result<(), Fault> {
        loop {
            self.skip_until(|byte| matches!(byte, b'"' | b'\\' | b'\n'));
            match self.text.as_bytes()[self.at..] {
                [b'"', ..] => {
                    self.at += 1;
                    return Ok(());
                }
                [b'\\', b'"' | b'\\', ..] => self.at += 2,
                [b'\\', ..] => self.at += 1,
                _ => {
                    let cause = "this string has no closing quote".into();
                    return Err(Fault { span: start..start + 1, cause });
                }
            }
        }
    }
}
