//! The order in which nodes are worked out.
//!
//! Invariant: there is no recursion, so a chain may be of any length.

use std::collections::HashMap;

use sheaf_scene::{Error, Result};

use super::kind::Kind;
use super::{Network, Port};

enum Step<'a> {
    Enter(usize),
    Leave(usize, Kind<'a>),
}

/// The nodes that `root` depends on, each after its inputs, and then `root`.
pub fn of(network: &Network, root: usize) -> Result<Vec<(usize, Kind<'_>)>> {
    let (mut order, mut steps) = (Vec::new(), vec![Step::Enter(root)]);
    let mut is_done = HashMap::new();
    while let Some(step) = steps.pop() {
        let index = match step {
            Step::Enter(index) => index,
            Step::Leave(index, kind) => {
                is_done.insert(index, true);
                order.push((index, kind));
                continue;
            }
        };
        let node = &network.nodes[index];
        match is_done.get(&index) {
            Some(true) => continue,
            Some(false) => {
                return Err(Error::at(&node.place, format!("{} depends on itself", node.id)));
            }
            None => is_done.insert(index, false),
        };
        let kind = Kind::of(&node.id);
        let inputs = kind.inputs(node);
        steps.push(Step::Leave(index, kind));
        steps.extend(inputs.iter().rev().filter_map(|&name| match node.inputs.get(name)? {
            Port::Link { node, .. } => Some(Step::Enter(*node)),
            _ => None,
        }));
    }
    Ok(order)
}
