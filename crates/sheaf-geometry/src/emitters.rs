//! Finds the triangles, quadrics and particles that give light.

use sheaf_kernel::quadric::Quadric;
use sheaf_kernel::ray::{Cursor, Hit};
use sheaf_math::Vec2;
use sheaf_trace::bundle::Bundle;
use sheaf_trace::records::{Kind, Leaf, Line, Link, read};

use crate::World;
use crate::bvh::children;
use crate::library::{Inside, Traceable};

/// An emitting triangle or quadric.
pub struct Emitting {
    /// A hit on its middle.
    pub hit: Hit,
    /// Its shape, if it is a quadric.
    pub quadric: Option<Quadric>,
    /// How many keys, joined by straight lines, follow its motion well; 0 if it is still.
    pub keys: usize,
}

impl World {
    /// How many emitters there are.
    pub fn emitter_count(&self) -> u64 {
        match self.top() {
            Some(Traceable { inside: Inside::Group { emitters, .. }, .. }) => *emitters,
            _ => 0,
        }
    }

    /// Visits the emitters, in the order of [`Facet::light`].
    pub fn emitters(&self, mut visit: impl FnMut(Emitting)) {
        if let Some(Traceable { inside: Inside::Group { members, .. }, .. }) = self.top() {
            for root in members.clone() {
                self.emitters_under([root, root], 0, 0, &mut visit);
            }
        }
    }

    fn emitters_under(
        &self,
        [root, object]: [usize; 2],
        before: u32,
        keys: usize,
        visit: &mut impl FnMut(Emitting),
    ) {
        let placement = &self.library.placements[object];
        if placement.emitters == 0 {
            return;
        }
        let (traceable, instance) = (self.traceable(placement), before + placement.first_instance);
        let keys = joint_keys(keys, placement.track.count as usize);
        let middle = |leaf: Link, primitive: u32, middle: f32| {
            let (at, uv) = (Cursor { t: 0.0, instance, primitive }, Vec2::all(middle));
            Hit { at, uv, root: root as u32, object: object as u32, leaf: leaf.0, ..Hit::MISS }
        };
        match &traceable.inside {
            Inside::Group { members, .. } => {
                members
                    .clone()
                    .for_each(|member| self.emitters_under([root, member], instance, keys, visit));
            }
            Inside::Quadric => {
                let Some((link, _)) = traceable.root else { return };
                visit(Emitting {
                    hit: middle(link, 0, 0.5),
                    quadric: Some(*read(self.lines(), link)),
                    keys,
                });
            }
            Inside::Triangles(faces) if faces.strands.is_some() => {
                let mut cells = leaves(self.lines(), traceable.root.map(|root| root.0));
                cells.sort_unstable_by_key(|&link| Bundle::at(self.lines(), link).primitive(0));
                for link in cells {
                    let bundle = Bundle::at(self.lines(), link);
                    for lane in 0..usize::from(bundle.cell.count) {
                        visit(Emitting {
                            hit: middle(link, bundle.primitive(lane), 0.5),
                            quadric: Some(Quadric::UNIT_SPHERE),
                            keys: joint_keys(keys, faces.poses),
                        });
                    }
                }
            }
            Inside::Triangles(faces) => {
                let keys = joint_keys(keys, faces.poses);
                let mut leaves = leaves(self.lines(), traceable.root.map(|root| root.0));
                leaves
                    .sort_unstable_by_key(|&link| read::<Leaf>(self.lines(), link).first_primitive);
                for link in leaves {
                    let &Leaf { first_primitive, count, .. } = read(self.lines(), link);
                    for primitive in first_primitive..first_primitive + u32::from(count) {
                        visit(Emitting {
                            hit: middle(link, primitive, 1.0 / 3.0),
                            quadric: None,
                            keys,
                        });
                    }
                }
            }
        }
    }
}

/// The leaves of a shape that is fixed and has no tiles.
fn leaves(lines: &[Line], root: Option<Link>) -> Vec<Link> {
    let (mut pending, mut leaves) = (Vec::from_iter(root), Vec::new());
    while let Some(link) = pending.pop() {
        match link.kind() {
            Kind::Node => pending.extend(children(lines, link).map(|child| child.0)),
            _ => leaves.push(link),
        }
    }

    leaves
}

/// The keys for one motion within another, whose straight lines together make curves.
fn joint_keys(outer: usize, inner: usize) -> usize {
    if outer.min(inner) == 0 { outer.max(inner) } else { outer.max(inner).max(17) }
}
