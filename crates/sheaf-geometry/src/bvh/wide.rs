//! Wide nodes: the cheapest way to fold a binary tree into them (Ylitie, Karras and Laine 2017),
//! and their compressed boxes.
//!
//! Invariant: a decoded box contains the box that was encoded.

use bytemuck::Zeroable;
use glam::Vec3A;

use super::Tree;
use crate::arena::{Boxes, FAN, Kind, Line, Link, Node, later_boxes, lines_of, read};
use crate::bounds::{Bounds, PADDING};
use crate::sweep::Sweep;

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

/// Appends the tree's nodes to `lines`, whose first is line `base`, and returns the root. `sweeps`
/// has each item's, unless all are still. `leaf` gives the link of the leaf that starts at an item.
pub fn write_nodes(
    (tree, sweeps): (&Tree, &[Sweep]),
    lines: &mut Vec<Line>,
    base: usize,
    leaf: &impl Fn(usize) -> Link,
) -> Link {
    let Some(fork) = &tree.fork else { return leaf(tree.items.start) };
    let mut children = Vec::with_capacity(FAN);
    spread(&fork.halves, FAN, &mut children);
    let boxes: Vec<_> = children.iter().map(|child| sweep_of(child, sweeps)).collect();
    let moves = boxes.iter().any(|sweep| sweep.moves());
    let all = boxes.iter().copied().fold(Sweep::EMPTY, Sweep::union);
    // Blending two sides rounds once more.
    let padding = all.hull().reach() * PADDING * if moves { 2.0 } else { 1.0 };

    let at = lines.len();
    let link = Link::new(base + at, Kind::Node);
    lines.resize(at + lines_of::<Node>(), Line::zeroed());
    if moves {
        let later = encode(all.end, boxes.iter().map(|sweep| sweep.end), padding);
        let later = Node { boxes: later, ..Node::zeroed() };
        lines.extend_from_slice(&bytemuck::cast_slice(&[later])[..lines_of::<Boxes>()]);
    }
    let mut node = Node {
        boxes: encode(all.start, boxes.iter().map(|sweep| sweep.start), padding),
        occupied: (1 << children.len()) - 1,
        moves: moves.into(),
        children: [0; FAN],
    };
    for (slot, child) in node.children.iter_mut().zip(children) {
        *slot = write_nodes((child, sweeps), lines, base, leaf).0.wrapping_sub(link.0);
    }
    lines[at..at + lines_of::<Node>()].copy_from_slice(bytemuck::cast_slice(&[node]));
    link
}

/// What bounds a subtree. `sweeps` has each item's, unless all are still.
pub fn sweep_of(tree: &Tree, sweeps: &[Sweep]) -> Sweep {
    let own = sweeps.get(tree.items.clone()).unwrap_or_default();
    own.iter().copied().reduce(Sweep::union).unwrap_or(Sweep::still(tree.bounds))
}

fn encode(bounds: Bounds, boxes: impl Iterator<Item = Bounds>, padding: f32) -> Boxes {
    let padding = padding.max(f32::MIN_POSITIVE * 1024.0);
    let frame = bounds.widened(2.0 * padding);
    let step = (frame.max - frame.min) / 255.0;
    let mut encoded = Boxes { origin: frame.min.into(), step: step.into(), ..Boxes::zeroed() };
    for (slot, child) in boxes.enumerate() {
        let child = child.widened(padding);
        let low = ((child.min - frame.min) / step).floor();
        let high = ((child.max - frame.min) / step).ceil();
        for axis in 0..3 {
            encoded.sides[2 * axis][slot] = low[axis] as u8;
            encoded.sides[2 * axis + 1][slot] = high[axis] as u8;
        }
    }
    encoded
}

fn decode(boxes: &Boxes, slot: usize) -> Bounds {
    let side = |high: usize| {
        let steps = [0, 2, 4].map(|row| f32::from(boxes.sides[row + high][slot]));
        Vec3A::from(steps) * Vec3A::from(boxes.step) + Vec3A::from(boxes.origin)
    };
    Bounds { min: side(0), max: side(1) }
}

/// The children of the node at `link`.
pub fn children(lines: &[Line], link: Link) -> impl Iterator<Item = (Link, Sweep)> {
    let node: &Node = read(lines, link);
    let later = (node.moves != 0).then(|| later_boxes(lines, link));
    (0..node.occupied.count_ones() as usize).map(move |slot| {
        let start = decode(&node.boxes, slot);
        let end = later.map_or(start, |later| decode(later, slot));
        (Link(link.0.wrapping_add(node.children[slot])), Sweep { start, end })
    })
}
