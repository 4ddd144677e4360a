//! The shot's rules for paths that were written on another machine.
//!
//! Invariant: a path is remapped at most once, by the longest rule that matches whole parts of it.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{self, PathBuf};

use super::{is_absolute, is_drive};

/// Prefixes of paths, and what replaces each.
#[derive(Clone, Default)]
pub(crate) struct Remap {
    rules: Vec<Rule>,
    /// The prefixes, as they were written, of the rules that have applied.
    used: RefCell<HashSet<String>>,
}

#[derive(Clone)]
struct Rule {
    written: String,
    from: Vec<String>,
    /// Absolute, because the result is not relative to the file that wrote the path.
    to: PathBuf,
}

impl Remap {
    /// Adds a rule. Of those with equal prefixes, the first applies.
    pub fn add(&mut self, from: &str, to: PathBuf) {
        let (written, from) = (from.to_owned(), parts(from).map(str::to_owned).collect());
        let to = path::absolute(PathBuf::from(".").join(&to)).unwrap_or(to);
        self.rules.push(Rule { written, from, to });
    }

    /// Drops the rules, but not the record of their use.
    pub fn clear(&mut self) {
        self.rules.clear();
    }

    /// What `written` becomes, if a rule applies.
    pub fn apply(&self, written: &str) -> Option<String> {
        let path: Vec<_> = parts(written).collect();
        let same = |(a, b): (&String, &&str)| a == b || is_drive(a) && a.eq_ignore_ascii_case(b);
        let applies = |rule: &&Rule| match rule.from.len() {
            // The prefix `.` is that of every relative path.
            0 => !is_absolute(&written.replace('\\', "/")),
            count => count <= path.len() && rule.from.iter().zip(&path).all(same),
        };
        let rule = self.rules.iter().rev().filter(applies).max_by_key(|rule| rule.from.len())?;
        self.used.borrow_mut().insert(rule.written.clone());
        let target = path[rule.from.len()..].iter().fold(rule.to.clone(), |to, part| to.join(part));
        Some(target.display().to_string())
    }

    /// Whether the rule for the prefix `from` has been applied.
    pub fn has_used(&self, from: &str) -> bool {
        self.used.borrow().contains(from)
    }
}

/// The parts of `path` that mean something. The root is an empty one.
fn parts(path: &str) -> impl Iterator<Item = &str> {
    let root = path.starts_with(['/', '\\']).then_some("");
    root.into_iter().chain(path.split(['/', '\\']).filter(|part| !["", "."].contains(part)))
}
