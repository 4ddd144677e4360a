//! Cone packets (Burley et al. 2018, sections 3.3 and 6.4): 32 similar rays cross the top level as
//! one, and dissolve into single rays at the nodes that the cone is too wide to cull.
//!
//! The cone has a rectangular section, the range of the rays' origins and directions on each axis,
//! so it meets boxes by the same slab test as a ray.
//!
//! Invariant: a subtree that any of the rays meets is in the frontier, or under one that is.

use glam::Vec3A;
use sheaf_kernel::ray::Ray;
use sheaf_math::{Lanes, Mask, Real, Uint};
use sheaf_trace::records::{FAN, Kind, Line, Link, Node, read};
use sheaf_trace::walk::Frontier;

use crate::bounds::{Bounds, PADDING};

/// Rays in a packet.
pub const PACKET: usize = 32;
/// A cone whose directions spread further than this, relative to their length, culls too little.
const WIDE: f32 = 0.25;

pub struct Cone {
    origins: Bounds,
    directions: Bounds,
    t_max: f32,
}

impl Cone {
    /// The cone around the rays, unless it is wide.
    #[inline(always)]
    pub fn around<'a>(rays: impl Iterator<Item = &'a Ray>) -> Option<Self> {
        let mut cone = Self { origins: Bounds::EMPTY, directions: Bounds::EMPTY, t_max: 0.0 };
        for ray in rays {
            cone.origins = cone.origins.union(Bounds::point(ray.origin.to_array()));
            cone.directions = cone.directions.union(Bounds::point(ray.direction.to_array()));
            cone.t_max = Real::max(ray.t_max, cone.t_max);
        }
        let (length, spread) = (cone.directions.reach(), cone.directions.max - cone.directions.min);
        cone.origins = cone.origins.widened(2.0 * PADDING * cone.origins.reach());
        cone.directions = cone.directions.widened(2.0 * PADDING * length);
        (spread.max_element() < WIDE * length).then_some(cone)
    }

    /// Opens nodes from `root` down, for as long as what the cone meets fits in one frontier.
    #[inline(always)]
    pub fn descend<F: Real>(&self, lines: &[Line], root: Link, frontier: &mut Frontier) {
        frontier.len = 0;
        self.open::<F>(read(lines, root), root, frontier);
        let mut at = 0;
        while at < frontier.len {
            let (link, before) = (Link(frontier.links[at]), frontier.len);
            if link.kind() == Kind::Node {
                self.open::<F>(read(lines, link), link, frontier);
                if frontier.len - 1 <= FAN {
                    frontier.len -= 1;
                    frontier.links[at] = frontier.links[frontier.len];
                    for row in &mut frontier.sides {
                        row[at] = row[frontier.len];
                    }
                    continue;
                }
                frontier.len = before;
            }
            at += 1;
        }
    }

    /// Appends the children that the cone meets.
    #[inline(always)]
    fn open<F: Real>(&self, node: &Node, link: Link, frontier: &mut Frontier) {
        let (Bounds { min: slowest, max: fastest }, origins) = (self.directions, self.origins);
        let (rising, falling, decoded) =
            (Vec3A::ONE / fastest, Vec3A::ONE / slowest, node.boxes.decoded::<F>());
        for at in (0..FAN).step_by(F::WIDTH) {
            let (mut near, mut far) = (F::zero(), F::from(self.t_max));
            let mut sides = [F::zero(); 6];
            for (row, side) in sides.iter_mut().enumerate() {
                let axis = row / 2;
                *side = F::load(&decoded[row][at..]);
                // The cone's top must rise past the low side, and its bottom stay under the high.
                let (t, entering) = match row % 2 {
                    0 => ((*side - origins.max[axis]) * rising[axis], rising[axis] > 0.0),
                    _ => ((*side - origins.min[axis]) * falling[axis], falling[axis] < 0.0),
                };
                if entering {
                    near = t.max(near);
                } else {
                    far = t.min(far);
                }
            }
            let met = near.le(far) & F::Mask::from_bits(u32::from(node.occupied) >> at);
            for (row, side) in frontier.sides.iter_mut().zip(sides) {
                side.append(row, &mut { frontier.len }, met);
            }
            let links = F::Uint::load(&node.children[at..]).plus(link.0);
            links.append(&mut frontier.links, &mut frontier.len, met);
        }
    }
}
