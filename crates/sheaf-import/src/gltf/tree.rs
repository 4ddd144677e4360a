//! The hierarchy of nodes, and their paths.
//!
//! Invariant: nodes form trees, so any walk meets each once. No walk recurses.

use std::collections::HashSet;
use std::sync::Arc;

use super::json::Node;

/// The bytes of a path. A longer one keeps its end, so that memory stays linear in deep trees.
const LONGEST_PATH: usize = 1024;

/// How the nodes of a file are related.
pub struct Tree {
    /// The parent of each node.
    pub parents: Vec<Option<usize>>,
    /// Every node, depth first.
    pub order: Vec<usize>,
    /// The names from each node's root down to it, joined by `/`.
    pub paths: Vec<Arc<str>>,
}

impl Tree {
    /// Refuses a cycle, a shared child and a child that does not exist.
    pub fn new(nodes: &[Node]) -> Result<Self, String> {
        let parents = parents(nodes)?;
        let mut pending: Vec<_> =
            (0..nodes.len()).rev().filter(|&at| parents[at].is_none()).collect();
        let mut tree = Self { parents, order: Vec::new(), paths: vec![Arc::from(""); nodes.len()] };
        let mut taken = HashSet::new();
        while let Some(index) = pending.pop() {
            let parent = tree.parents[index].map_or("", |parent| &tree.paths[parent]);
            let name = match nodes[index].name.as_str() {
                "" => format!("node{index}"),
                name => name.replace('/', "_"),
            };
            let mut path = join(parent, &name);
            if !taken.insert(path.clone()) {
                path = join(parent, &format!("{name}#{index}"));
            }
            tree.paths[index] = path;
            tree.order.push(index);
            pending.extend(nodes[index].children.iter().rev());
        }
        match tree.paths.iter().position(|path| path.is_empty()) {
            Some(index) => Err(format!("nodes[{index}]: it is in, or under, a cycle of nodes")),
            None => Ok(tree),
        }
    }
}

fn parents(nodes: &[Node]) -> Result<Vec<Option<usize>>, String> {
    let mut parents = vec![None; nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        for &child in &node.children {
            let Some(parent) = parents.get_mut(child) else {
                return Err(format!("nodes[{index}]: its child {child} is out of range"));
            };
            if let Some(first) = parent.replace(index) {
                let cause = format!("it is a child of both nodes[{first}] and nodes[{index}]");
                return Err(format!(
                    "nodes[{child}]: {cause}, but nodes must form trees, with no cycle"
                ));
            }
        }
    }
    Ok(parents)
}

/// `parent/name`, within the longest length.
pub fn join(parent: &str, name: &str) -> Arc<str> {
    let end = |text: &str| text.ceil_char_boundary(text.len().saturating_sub(LONGEST_PATH));
    let path = crate::child_name(parent, &name[end(name)..]);
    path[end(&path)..].into()
}
