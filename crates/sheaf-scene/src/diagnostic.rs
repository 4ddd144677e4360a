//! Errors, which stop a render, and diagnostics, which do not.
//!
//! Invariant: nothing is dropped in silence. Whatever is ignored, approximated or repaired gets a
//! diagnostic, and a thousand of one kind get one line.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::sync::{Mutex, PoisonError};

/// The result of anything that reads the user's input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a scene cannot be rendered, in words for its author.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    is_usage: bool,
}

impl Error {
    /// A message that already says where the fault is.
    pub fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), is_usage: false }
    }

    /// A fault at `place`: a file, a `file:line`, an object or a setting.
    pub fn at(place: impl Display, cause: impl Display) -> Self {
        Self::new(format_args!("{place}: {cause}"))
    }

    /// A fault in the command-line argument `argument`.
    pub fn usage(argument: impl Display, cause: impl Display) -> Self {
        Self { is_usage: true, ..Self::at(argument, cause) }
    }

    /// Whether the fault is in an argument, and not in a file.
    pub fn is_usage(&self) -> bool {
        self.is_usage
    }
}

/// `; did you mean "NAME"?` for the one of `names` that is most like `given`, if there are any.
pub fn suggestion<'a>(given: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let given = given.to_lowercase();
    // A name that ends in what was given, such as a path to it, is as near as one slip.
    let distance = |name: &&str| {
        let name = name.to_lowercase();
        let head = name.strip_suffix(&given).filter(|head| head.ends_with(['/', '_']));
        head.map_or_else(|| strsim::damerau_levenshtein(&given, &name), |_| 1)
    };
    let nearest = names.into_iter().min_by_key(distance);
    nearest.map_or(String::new(), |name| format!("; did you mean \"{name}\"?"))
}

/// Something that was ignored, approximated or repaired.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Where it was first met: a file, a `file:line` or an object.
    pub place: String,
    /// What was done about it.
    pub message: String,
    /// How often it was met.
    pub count: usize,
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)?;
        if self.count > 1 {
            write!(f, " (and {} more like it)", self.count - 1)?;
        }
        Ok(())
    }
}

/// Collects diagnostics from any thread, folding those with the same message into one.
#[derive(Debug, Default)]
pub struct Diagnostics(Mutex<Log>);

#[derive(Debug, Default)]
struct Log {
    entries: Vec<Diagnostic>,
    by_message: HashMap<String, usize>,
}

impl Diagnostics {
    /// Records `message` about `place`. To have every place listed, name it in the message.
    pub fn warn(&self, place: impl Display, message: impl Display) {
        let message = message.to_string();
        let log = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&index) = log.by_message.get(&message) {
            log.entries[index].count += 1;
        } else {
            log.by_message.insert(message.clone(), log.entries.len());
            log.entries.push(Diagnostic { place: place.to_string(), message, count: 1 });
        }
    }

    /// Hands over what has been recorded, oldest first.
    pub fn take(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner)).entries
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_fold_into_the_first() {
        let diagnostics = Diagnostics::default();
        diagnostics.warn("a.pbrt:1", "curves are left out");
        diagnostics.warn("a.pbrt:2", "media are left out");
        diagnostics.warn("a.pbrt:3", "curves are left out");
        let lines: Vec<_> = diagnostics.take().iter().map(ToString::to_string).collect();
        assert_eq!(
            lines,
            ["a.pbrt:1: curves are left out (and 1 more like it)", "a.pbrt:2: media are left out"]
        );
        assert!(diagnostics.take().is_empty());
    }
}
