//! The shot's rules for paths that were written on another machine.
//!
//! Invariant: a path is remapped at most once, by the longest rule that matches whole parts of it.

use std::cell::Cell;
use std::path::PathBuf;

use super::is_drive;

/// Prefixes of paths, and what replaces each.
#[derive(Default)]
pub(crate) struct Remap(Vec<Rule>);

struct Rule {
    written: String,
    from: Vec<String>,
    to: PathBuf,
    is_used: Cell<bool>,
}

impl Remap {
    /// Adds a rule, whose target `to` is absolute. Of equal prefixes, the last added applies.
    pub fn add(&mut self, from: &str, to: PathBuf) {
        let (written, from) = (from.to_owned(), parts(from).map(str::to_owned).collect());
        self.0.push(Rule { written, from, to, is_used: Cell::new(false) });
    }

    /// What `written` becomes, if a rule applies.
    pub fn apply(&self, written: &str) -> Option<String> {
        let path: Vec<_> = parts(written).collect();
        let same = |(a, b): (&String, &&str)| a == b || is_drive(a) && a.eq_ignore_ascii_case(b);
        // Only a rule that starts at the root applies to a path that does.
        let applies = |rule: &&Rule| match rule.from.len() {
            0 => !super::is_absolute(&written.replace('\\', "/")),
            count => count <= path.len() && rule.from.iter().zip(&path).all(same),
        };
        let rule = self.0.iter().filter(applies).max_by_key(|rule| rule.from.len())?;
        rule.is_used.set(true);
        let target = path[rule.from.len()..].iter().fold(rule.to.clone(), |to, part| to.join(part));
        Some(target.display().to_string())
    }

    /// Whether the rule for the prefix `from` has been applied.
    pub fn has_used(&self, from: &str) -> bool {
        self.0.iter().any(|rule| rule.written == from && rule.is_used.get())
    }
}

/// The parts of `path` that mean something. The root is an empty one.
fn parts(path: &str) -> impl Iterator<Item = &str> {
    let root = path.starts_with(['/', '\\']).then_some("");
    root.into_iter().chain(path.split(['/', '\\']).filter(|part| !["", "."].contains(part)))
}
