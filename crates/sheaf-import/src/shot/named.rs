//! Tables that refer to others of their kind by name, as mixes and groups do.
//!
//! Invariant: each is built once, after those that it names, and neither a cycle nor a long chain
//! can exhaust the stack.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;

use sheaf_scene::{Diagnostics, Error, Result, suggestion};

use super::key::Key;
use super::stack::Stack;
use super::{Named, entries};

/// The tables of `section`, each after those that its `references` name. `what` is one of them.
/// `levels` runs from the depth of a table that names no other to the limit.
pub fn in_order<'a, T>(
    stack: &Stack,
    section: &'a Key<Named<T>>,
    what: &str,
    levels: RangeInclusive<usize>,
    references: impl Fn(&'a T) -> Vec<&'a Key<String>>,
) -> Result<Vec<(&'a str, &'a Key<T>, &'a T)>> {
    let (least, limit) = levels.into_inner();
    let mut depths: HashMap<_, _> = entries(section).map(|(name, ..)| (name, least)).collect();
    // The key through which each table has its depth.
    let mut deepest = HashMap::new();
    // Depths settle in as many rounds as the deepest chain has links. In a cycle they never do.
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (name, _, table) in entries(section) {
            for key in references(table) {
                let Some(&inner) = key.peek().and_then(|inner| depths.get(inner.as_str())) else {
                    continue;
                };
                if depths[name] <= inner {
                    depths.insert(name, inner + 1);
                    deepest.insert(name, key);
                    changed = true;
                }
                if inner >= limit {
                    return Err(cycle(stack, &deepest, name, what).unwrap_or_else(|| {
                        stack.error(key, format!("this {what} passes the nesting limit of {limit}"))
                    }));
                }
            }
        }
    }
    // Here all the names are known, and not only those that have been built.
    for key in entries(section).flat_map(|(.., table)| references(table)) {
        if key.peek().is_some_and(|name| !depths.contains_key(name.as_str())) {
            find(stack, &depths, &format!("{what}s"), key)?;
        }
    }
    let mut ordered: Vec<_> = entries(section).collect();
    ordered.sort_by_key(|(name, ..)| depths[name]);
    Ok(ordered)
}

/// The error for the cycle that `links` lead to from the table `start`, if they lead to one.
fn cycle(
    stack: &Stack,
    links: &HashMap<&str, &Key<String>>,
    start: &str,
    what: &str,
) -> Option<Error> {
    let mut path = vec![start];
    loop {
        let next = links.get(path.last()?)?.peek()?.as_str();
        if let Some(first) = path.iter().position(|&name| name == next) {
            let names = &path[first..];
            let latest = names.iter().map(|name| links[name]).max_by_key(|key| key.order())?;
            let cause = format!("a {what} contains itself: {} > {next}", names.join(" > "));
            return Some(stack.error(latest, cause));
        }
        path.push(next);
    }
}

/// What `key` names among `built`, if the key is present. `section` is where it should be defined.
pub fn find<T: Copy>(
    stack: &Stack,
    built: &HashMap<&str, T>,
    section: &str,
    key: &Key<String>,
) -> Result<Option<T>> {
    let Some(name) = stack.get(key) else { return Ok(None) };
    stack.named.borrow_mut().insert(format!("{section}.{name}"));
    let found = built.get(name.as_str()).copied();
    found.map(Some).ok_or_else(|| {
        // In order, so that of two equally near the same one is always suggested.
        let hint = suggestion(name, built.keys().copied().collect::<BTreeSet<_>>());
        stack.error(key, format!("there is no [{section}.{name}]{hint}"))
    })
}

/// Warns of the `tables` of `section` that no key names. An included file may be a library.
pub fn report_unused<T>(
    stack: &Stack,
    section: &str,
    tables: &Key<Named<T>>,
    diagnostics: &Diagnostics,
) {
    for (name, table, _) in entries(tables) {
        let name = format!("{section}.{name}");
        if !stack.named.borrow().contains(&name) && !stack.writer(table).is_included {
            diagnostics.warn(stack.place(table), format!("nothing uses [{name}]"));
        }
    }
}
