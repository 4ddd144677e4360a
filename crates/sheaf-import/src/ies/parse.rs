//! The text of an IES file: labels, a `TILT=` line, then numbers laid out in any way.
//!
//! Invariant: memory follows the numbers that are there, never a count that the file declares.

use std::ops::{Range, RangeInclusive};

use sheaf_scene::{Diagnostics, Error, Result, limits};

use super::table::{System, Table};
use crate::source::Source;

/// Reads the table of `source`, whose lines end in a line feed.
pub fn table(source: &Source, diagnostics: &Diagnostics) -> Result<Table> {
    let mut numbers = Numbers::after_tilt(source, diagnostics)?;
    // Candela are as measured, for the stated lumens or, where those are -1, absolutely.
    numbers.skip(2, "the number of lamps and their lumens")?;
    let multiplier = numbers.factor("the candela multiplier")?;
    let vertical_count = numbers.count("the number of vertical angles", 2)?;
    let horizontal_count = numbers.count("the number of horizontal angles", 1)?;
    let system = match numbers.next("the photometric type")? {
        1.0 => System::C,
        2.0 => System::B,
        3.0 => System::A,
        _ => return Err(numbers.error("the photometric type must be 1 (C), 2 (B) or 3 (A)")),
    };
    if system != System::C && horizontal_count == 1 {
        return Err(numbers.error("types A and B need at least 2 horizontal angles"));
    }
    numbers.skip(4, "the luminaire's unit and size")?;
    let mut factor = multiplier * numbers.factor("the ballast factor")?;
    if is_from_1995_on(&source.text) {
        // Unused at first, and since 2019 a code such as 1.10000 for how the file was made.
        numbers.skip(1, "the file generation type")?;
    } else {
        factor *= numbers.factor("the ballast-lamp factor")?;
    }
    numbers.skip(1, "the input watts")?;

    let reach = if system == System::C { 0.0..=180.0 } else { -180.0..=180.0 };
    let vertical = numbers.angles(vertical_count, "a vertical angle", reach)?;
    let horizontal = numbers.angles(horizontal_count, "a horizontal angle", -360.0..=360.0)?;
    let mut table = Table { system, vertical, horizontal, values: Vec::new() };
    let span = table.span();
    if span > 360.0 {
        return Err(numbers.error("the horizontal angles cover more than a turn"));
    }
    if system == System::C && span < 180.0 && span != 0.0 && span != 90.0 {
        numbers.warn(format!(
            "the horizontal angles cover {span} degrees, and are mirrored all round"
        ));
    }
    for _ in 0..vertical_count * horizontal_count {
        table.values.push(numbers.candela(factor)?);
    }
    if numbers.word().is_some_and(|word| word.parse::<f64>().is_ok()) {
        numbers.warn("the numbers after the last candela value are ignored");
    }
    Ok(table)
}

/// Those editions name themselves on the first line, as in `IESNA:LM-63-1995` or `IES:LM-63-2019`.
fn is_from_1995_on(text: &str) -> bool {
    let first_line = text.trim_start().lines().next().unwrap_or_default().to_ascii_uppercase();
    ["LM-63-1995", "LM-63-20"].iter().any(|edition| first_line.contains(edition))
}

struct Numbers<'a> {
    source: &'a Source,
    diagnostics: &'a Diagnostics,
    /// The word last read.
    span: Range<usize>,
}

impl<'a> Numbers<'a> {
    /// Starts after the `TILT=` line and any table that it brings.
    fn after_tilt(source: &'a Source, diagnostics: &'a Diagnostics) -> Result<Self> {
        let mut end = 0;
        let tilt = source.text.split_inclusive('\n').find_map(|line| {
            end += line.len();
            let (key, value) = line.split_once('=')?;
            key.trim().eq_ignore_ascii_case("TILT").then(|| (end - line.len()..end, value.trim()))
        });
        let Some((span, tilt)) = tilt else {
            return Err(Error::at(source.path.display(), "not an IES file: it has no TILT= line"));
        };
        let place = source.place(span.start);
        let mut numbers = Self { source, diagnostics, span };
        let varies = match tilt.to_ascii_uppercase().as_str() {
            "NONE" => false,
            "INCLUDE" => numbers.tilt_table()?,
            _ => true,
        };
        if varies {
            diagnostics.warn(place, "how the lamp's output changes as it tilts is ignored");
        }
        Ok(numbers)
    }

    /// Reads the factors for a tilted lamp, and says whether any is not 1.
    fn tilt_table(&mut self) -> Result<bool> {
        self.skip(1, "the lamp's geometry")?;
        let count = self.count("the number of tilt angles", 0)?;
        self.skip(count, "a tilt angle")?;
        (0..count).try_fold(false, |varies, _| Ok(varies | (self.next("a tilt factor")? != 1.0)))
    }

    fn word(&mut self) -> Option<&'a str> {
        // MS-DOS ended a file with 0x1a.
        let is_gap = |c: char| c.is_whitespace() || matches!(c, ',' | '\x1a');
        let text = &self.source.text;
        let start = self.span.end + text[self.span.end..].find(|c| !is_gap(c))?;
        self.span = start..text[start..].find(is_gap).map_or(text.len(), |length| start + length);
        Some(&text[self.span.clone()])
    }

    fn next(&mut self, what: &str) -> Result<f64> {
        let word = self.word().ok_or_else(|| self.error(format!("the file ends before {what}")))?;
        let number = word.parse().ok().filter(|&number: &f64| (number as f32).is_finite());
        number.ok_or_else(|| self.error(format!("expected {what}, found \"{word}\"")))
    }

    fn skip(&mut self, count: usize, what: &str) -> Result<()> {
        (0..count).try_for_each(|_| self.next(what).map(drop))
    }

    fn count(&mut self, what: &str, least: usize) -> Result<usize> {
        let (count, most) = (self.next(what)?, limits::IES_ANGLES);
        if count.fract() != 0.0 || !(least as f64..=most as f64).contains(&count) {
            return Err(self.error(format!("{what} must be from {least} to the limit of {most}")));
        }
        Ok(count as usize)
    }

    /// Some programs write 0 for a factor that they do not know.
    fn factor(&mut self, what: &str) -> Result<f64> {
        match self.next(what)? {
            0.0 => {
                self.warn(format!("{what} is 0, and is taken as 1"));
                Ok(1.0)
            }
            factor if factor < 0.0 => Err(self.error(format!("{what} is negative"))),
            factor => Ok(factor),
        }
    }

    fn angles(&mut self, count: usize, what: &str, reach: RangeInclusive<f64>) -> Result<Vec<f64>> {
        let mut angles = Vec::new();
        for _ in 0..count {
            let angle = self.next(what)?;
            if !reach.contains(&angle) {
                let (least, most) = reach.into_inner();
                return Err(self.error(format!("{what} must be from {least} to {most} degrees")));
            }
            if angles.last().is_some_and(|&last| angle < last) {
                return Err(self.error(format!("{what} is less than the one before it")));
            }
            angles.push(angle);
        }
        Ok(angles)
    }

    fn candela(&mut self, factor: f64) -> Result<f64> {
        let value = self.next("a candela value")? * factor;
        if value < 0.0 {
            self.warn("a negative candela value is taken as 0");
        } else if !(value as f32).is_finite() {
            return Err(self.error("too bright to represent"));
        }
        Ok(value.max(0.0))
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        self.source.error(self.span.clone(), cause)
    }

    fn warn(&self, message: impl std::fmt::Display) {
        self.diagnostics.warn(self.source.place(self.span.start), message);
    }
}
