//! Wide nodes: the cheapest way to fold a binary tree into them (Ylitie, Karras and Laine 2017),
//! and their compressed boxes.
//!
//! Invariant: a decoded box contains the box that was encoded.

use bytemuck::Zeroable;
use glam::Vec3A;

use super::Tree;
use crate::arena::{FAN, Kind, Line, Link, Node, lines_of};
use crate::bounds::{Bounds, PADDING};

/// Element `i` is the least total area of nodes with which a subtree fits in `i + 1` child slots.
pub(super) struct Costs([f32; FAN]);

impl Costs {
    pub(super) fn of(halves: &[Tree; 2], bounds: Bounds) -> Self {
        let mut costs = [bounds.area() + share(halves, FAN).1; FAN];
        for slots in 2..=FAN {
            costs[slots - 1] = share(halves, slots).1.min(costs[0]);
        }
        Self(costs)
    }
}

fn costs(tree: &Tree) -> &[f32; FAN] {
    tree.fork.as_ref().map_or(&[0.0; FAN], |fork| &fork.costs.0)
}

/// How many of `slots` the first half should get, and the cost of that.
fn share(halves: &[Tree; 2], slots: usize) -> (usize, f32) {
    let [first, second] = halves.each_ref().map(costs);
    let options = (1..slots).map(|given| (given, first[given - 1] + second[slots - given - 1]));
    options.fold((1, f32::INFINITY), |best, next| if next.1 < best.1 { next } else { best })
}

/// Collects the subtrees that fill `slots` child slots.
fn spread<'a>(halves: &'a [Tree; 2], slots: usize, children: &mut Vec<&'a Tree>) {
    let given = share(halves, slots).0;
    for (half, slots) in halves.iter().zip([given, slots - given]) {
        match &half.fork {
            Some(fork) if slots > 1 && fork.costs.0[slots - 1] < fork.costs.0[0] => {
                spread(&fork.halves, slots, children);
            }
            _ => children.push(half),
        }
    }
}

/// Appends the tree's nodes to `lines`, whose first is line `base`, and returns the root.
/// `leaf` gives the link of the leaf that starts at an item.
pub fn write_nodes(
    tree: &Tree,
    lines: &mut Vec<Line>,
    base: usize,
    leaf: &impl Fn(usize) -> Link,
) -> Link {
    let Some(fork) = &tree.fork else { return leaf(tree.items.start) };
    let at = lines.len();
    let link = Link::new(base + at, Kind::Node);
    lines.resize(at + lines_of::<Node>(), Line::zeroed());
    let mut children = Vec::with_capacity(FAN);
    spread(&fork.halves, FAN, &mut children);

    let mut node = encode(tree.bounds, children.iter().map(|child| child.bounds));
    for (slot, child) in node.children.iter_mut().zip(children) {
        *slot = write_nodes(child, lines, base, leaf).0.wrapping_sub(link.0);
    }
    lines[at..at + lines_of::<Node>()].copy_from_slice(bytemuck::cast_slice(&[node]));
    link
}

fn encode(bounds: Bounds, boxes: impl Iterator<Item = Bounds>) -> Node {
    let padding = (bounds.reach() * PADDING).max(f32::MIN_POSITIVE * 1024.0);
    let frame = bounds.widened(2.0 * padding);
    let step = (frame.max - frame.min) / 255.0;
    let mut node = Node { origin: frame.min.into(), step: step.into(), ..Node::zeroed() };
    for (slot, child) in boxes.enumerate() {
        let child = child.widened(padding);
        let low = ((child.min - frame.min) / step).floor();
        let high = ((child.max - frame.min) / step).ceil();
        for axis in 0..3 {
            node.sides[2 * axis][slot] = low[axis] as u8;
            node.sides[2 * axis + 1][slot] = high[axis] as u8;
        }
        node.occupied |= 1 << slot;
    }
    node
}

/// The children of the node at `link`.
pub fn children(node: &Node, link: Link) -> impl Iterator<Item = (Link, Bounds)> {
    (0..node.occupied.count_ones() as usize).map(move |slot| {
        let side = |high: usize| {
            let steps = [0, 2, 4].map(|row| f32::from(node.sides[row + high][slot]));
            Vec3A::from(steps) * Vec3A::from(node.step) + Vec3A::from(node.origin)
        };
        (Link(link.0.wrapping_add(node.children[slot])), Bounds { min: side(0), max: side(1) })
    })
}
