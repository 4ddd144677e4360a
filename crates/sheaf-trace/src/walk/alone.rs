//! Traversal by one ray at a time, as a thread of a GPU does it.

use sheaf_kernel::ray::{Cursor, Hit, Ray};
use sheaf_math::Real;

use super::{Counters, Outside, Space, Walker};
use crate::bundle::Bundle;
use crate::records::{Kind, Leaf, Link, Node, Triangles, later_boxes, posed, read};
use crate::tile::Tile;
use crate::{EMPTY, Geometry, PART};

/// A thread has to clear its walker for each ray, so that is kept small. Few rays need more.
type Small = Walker<[u32; 128], [Outside; 4]>;

/// The hit of a `ray` that has yet to start. It awaits the first of all things, so it can be resumed like any other.
#[inline(always)]
pub fn untraced(ray: &Ray) -> Hit {
    let at = Cursor { t: Real::max(ray.t_max, 0.0), ..Hit::MISS.at };
    Hit { at, awaits: PART, awaits_at: Real::max(ray.after.t, 0.0), ..Hit::MISS }
}

/// Goes on with a `ray` from the `hit` with which it had to wait; unless the hierarchy is too deep along it.
#[inline(never)]
pub fn trace_alone(world: &Geometry, ray: &Ray, hit: &Hit) -> Option<Hit> {
    if world.root == EMPTY {
        return Some(Hit::MISS);
    }
    let mut walker = Small::default();
    walker.start(0, ray, &Space::new(ray.origin, ray.direction));
    walker.resume(hit);
    walker.link = world.local(Link(world.root));
    while !walker.has_overflowed() {
        visit(&mut walker, world);
        while !walker.pop::<f32>() && !walker.has_overflowed() {
            if !walker.unwind() {
                return Some(walker.outcome());
            }
        }
    }
    None
}

/// Takes the step that a walker's link leads to.
#[inline(always)]
fn visit(walker: &mut Small, world: &Geometry) {
    if walker.link.kind() == Kind::Entry {
        let Some([origin, direction]) = walker.enter::<true>(world) else { return };
        walker.space = Space::new(origin, direction);
    }
    let (lines, link) = (world.lines, walker.link);
    match link.kind() {
        Kind::Node => match read::<Node>(lines, link) {
            node if node.moves == 0 => walker.visit_node::<f32>(node, None),
            node => walker.visit_node::<f32>(node, Some(later_boxes(lines, link))),
        },
        Kind::Gate => {
            let gate: &Node = read(lines, link);
            walker.visit_gate::<f32>(
                gate,
                (gate.moves != 0).then(|| later_boxes(lines, link)),
                world,
            );
        }
        Kind::Leaf => match read::<Leaf>(lines, link) {
            leaf if leaf.poses == 0 => test(walker, leaf.triangles(&leaf.coordinates)),
            leaf => test(walker, leaf.triangles(&posed::<f32>(lines, link, walker.time))),
        },
        Kind::Block => {
            let (tile, block) = Tile::at(lines, link);
            test(walker, tile.triangles(block, &tile.coordinates::<f32>(block)));
        }
        Kind::Strands => f32::outlined(|| {
            let (bundle, counters) = (Bundle::at(lines, link), &mut Counters::default());
            walker.visit_cell::<f32>(bundle);
            while let Some((lane, primitive)) = walker.confirm_cell::<f32>(bundle, counters) {
                let candidate = walker.candidate(bundle, lane);
                candidate
                    .test(true, counters, |_, piercing| walker.pierce(lines, primitive, piercing));
            }
        }),
        Kind::Quadric => walker.visit_quadric(read(lines, link)),
        Kind::Stub => walker.visit_stub(read(lines, link), world),
        // Entering follows entries to their end.
        Kind::Entry => {}
    }
}

#[inline(always)]
fn test(walker: &mut Small, triangles: Triangles) {
    if walker.visit_leaf::<f32>(triangles) {
        walker.confirm::<f32>(triangles);
    }
}
