//! Tables that refer to others of their kind by name, as mixes and groups do.
//!
//! Invariant: each is built once, after those that it names, and neither a cycle nor a long chain
//! can exhaust the stack.

use std::collections::HashMap;

use sheaf_scene::Result;

use super::key::Key;
use super::stack::Stack;
use super::{Named, entries};

/// The tables of `section`, each after those that its `references` name. `what` is one of them.
pub fn in_order<'a, T>(
    stack: &Stack,
    section: &'a Key<Named<T>>,
    what: &str,
    depth_limit: usize,
    references: impl Fn(&'a T) -> Vec<&'a Key<String>>,
) -> Result<Vec<(&'a str, &'a Key<T>, &'a T)>> {
    let mut depths: HashMap<_, _> = entries(section).map(|(name, ..)| (name, 0)).collect();
    // Depths settle in as many rounds as the deepest chain has links. In a cycle they never do.
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (name, _, table) in entries(section) {
            for key in references(table) {
                let Some(&inner) = key.peek().and_then(|inner| depths.get(inner.as_str())) else {
                    continue;
                };
                if inner >= depth_limit {
                    let cause = format!("a {what} contains itself, or passes the nesting limit of");
                    return Err(stack.error(key, format!("{cause} {depth_limit}")));
                }
                if depths[name] <= inner {
                    depths.insert(name, inner + 1);
                    changed = true;
                }
            }
        }
    }
    let mut ordered: Vec<_> = entries(section).collect();
    ordered.sort_by_key(|(name, ..)| depths[name]);
    Ok(ordered)
}

/// What `key` names among `built`, if the key is present. `section` is where it should be defined.
pub fn find<T: Copy>(
    stack: &Stack,
    built: &HashMap<&str, T>,
    section: &str,
    key: &Key<String>,
) -> Result<Option<T>> {
    let Some(name) = stack.get(key) else { return Ok(None) };
    let found = built.get(name.as_str()).copied();
    found.map(Some).ok_or_else(|| stack.error(key, format!("there is no [{section}.{name}]")))
}
