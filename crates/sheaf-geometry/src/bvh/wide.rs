//! Wide nodes: the cheapest way to fold a binary tree into them (Ylitie, Karras and Laine 2017),
//! and their compressed boxes.
//!
//! Invariant: a decoded box contains the box that was encoded.

use bytemuck::{Pod, Zeroable};
use glam::Vec3A;
use sheaf_scene::Result;
use sheaf_trace::records::{Boxes, FAN, Kind, Line, Link, Node, later_boxes, lines_of, read};

use super::Tree;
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

/// A node that has yet to be put anywhere, so that its children are plain links.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Wide {
    pub node: Node,
    later: Boxes,
    unused: [u32; 2],
}

impl Wide {
    /// The node over these children, of which there are at most [`FAN`].
    pub fn over(children: &[(Link, Sweep)]) -> Self {
        let sweeps = || children.iter().map(|child| child.1);
        let (moves, all) = (sweeps().any(Sweep::moves), sweeps().fold(Sweep::EMPTY, Sweep::union));
        // Blending two sides rounds once more.
        let padding = all.hull().reach() * PADDING * if moves { 2.0 } else { 1.0 };
        let mut wide = Self::zeroed();
        wide.node = Node {
            boxes: encode(all.start, sweeps().map(|sweep| sweep.start), padding),
            occupied: u16::MAX >> (FAN - children.len()),
            moves: moves.into(),
            page: 0,
            children: std::array::from_fn(|slot| children.get(slot).map_or(0, |child| child.0.0)),
        };
        if moves {
            wide.later = encode(all.end, sweeps().map(|sweep| sweep.end), padding);
        }
        wide
    }

    /// As much of it as has to be stored.
    pub fn lines(&self) -> &[Line] {
        let later = if self.node.moves == 0 { 0 } else { lines_of::<Boxes>() };
        &bytemuck::cast_slice(std::slice::from_ref(self))[..lines_of::<Node>() + later]
    }

    /// As it is to be stored at `line`.
    pub fn at(mut self, line: usize) -> Self {
        let own = Link::new(line, Kind::Node);
        self.node.children = self.node.children.map(|child| child.wrapping_sub(own.0));
        self
    }
}

/// Folds a tree into nodes, children first, and returns its root. `sweeps` has each item's, unless
/// all are still. `leaf` gives the link of the leaf that starts at an item, and `put` stores a node
/// and returns its line.
pub fn write_nodes(
    (tree, sweeps): (&Tree, &[Sweep]),
    leaf: &impl Fn(usize) -> Link,
    put: &mut impl FnMut(Wide) -> Result<usize>,
) -> Result<Link> {
    let Some(fork) = &tree.fork else { return Ok(leaf(tree.items.start)) };
    let mut subtrees = Vec::with_capacity(FAN);
    spread(&fork.halves, FAN, &mut subtrees);
    let write =
        |subtree| Ok((write_nodes((subtree, sweeps), leaf, put)?, sweep_of(subtree, sweeps)));
    let children = subtrees.into_iter().map(write).collect::<Result<Vec<_>>>()?;
    Ok(Link::new(put(Wide::over(&children))?, Kind::Node))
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
