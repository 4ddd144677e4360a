//! The numbers of a PLY file's body, in each of its encodings.
//!
//! Invariant: `f64` holds every PLY type exactly, so one reader serves all layouts.

use super::header::Scalar;

pub const TRUNCATED: &str = "the file is truncated";

/// A stream of numbers.
pub trait Numbers {
    /// Reads one.
    fn next(&mut self, scalar: Scalar) -> Result<f64, &'static str>;
    /// The bytes that are unread.
    fn rest(&self) -> &[u8];
    /// How many they are.
    fn remaining(&self) -> usize {
        self.rest().len()
    }
}

/// Numbers in text, between any white space.
pub struct Text<'a>(pub &'a [u8]);

impl Numbers for Text<'_> {
    #[inline]
    fn next(&mut self, _: Scalar) -> Result<f64, &'static str> {
        self.0 = self.0.trim_ascii_start();
        if self.0.is_empty() {
            return Err(TRUNCATED);
        }
        let length = self.0.iter().position(u8::is_ascii_whitespace).unwrap_or(self.0.len());
        let (word, rest) = self.0.split_at(length);
        let number = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
        let number = number.ok_or("expected a number")?;
        self.0 = rest;
        Ok(number)
    }

    fn rest(&self) -> &[u8] {
        self.0
    }
}

/// Packed numbers, with the most significant byte first if `BIG`.
pub struct Binary<'a, const BIG: bool>(pub &'a [u8]);

impl<const BIG: bool> Binary<'_, BIG> {
    /// The next `N` bytes, least significant first.
    #[inline(always)]
    fn take<const N: usize>(&mut self) -> Result<[u8; N], &'static str> {
        let (&(mut bytes), rest) = self.0.split_first_chunk::<N>().ok_or(TRUNCATED)?;
        self.0 = rest;
        if BIG {
            bytes.reverse();
        }
        Ok(bytes)
    }
}

impl<const BIG: bool> Numbers for Binary<'_, BIG> {
    #[inline(always)]
    fn next(&mut self, scalar: Scalar) -> Result<f64, &'static str> {
        Ok(match scalar {
            Scalar::I8 => i8::from_le_bytes(self.take()?).into(),
            Scalar::U8 => u8::from_le_bytes(self.take()?).into(),
            Scalar::I16 => i16::from_le_bytes(self.take()?).into(),
            Scalar::U16 => u16::from_le_bytes(self.take()?).into(),
            Scalar::I32 => i32::from_le_bytes(self.take()?).into(),
            Scalar::U32 => u32::from_le_bytes(self.take()?).into(),
            Scalar::F32 => f32::from_le_bytes(self.take()?).into(),
            Scalar::F64 => f64::from_le_bytes(self.take()?),
        })
    }

    fn rest(&self) -> &[u8] {
        self.0
    }
}
