//! Entry points (Burley et al. 2018, section 3.3): where objects overlap, the BVH over them is built
//! on subtrees of theirs, so that a ray need not enter each from the top.
//!
//! Invariant: the entry points of an object cover it exactly once, so they change no hit.

use glam::Vec3A;
use rayon::prelude::*;
use sheaf_trace::records::{Entry, FAN, Kind, Line, Link, Node, read};

use crate::bounds::Bounds;
use crate::bvh::{Tree, children};
use crate::library::Library;
use crate::sweep::Sweep;

/// The cost of mapping a ray into an object, in node visits.
const ENTERING: f32 = 2.0;
/// Overlap is measured no further than this, which bounds the search.
const CROWDED: f32 = 8.0;
/// Each round opens one level.
const ROUNDS: usize = 8;

/// The most levels of instances that an entry point reaches through.
const NESTING: usize = 4;

/// About the memory that choosing takes for each entry point.
pub const CHOOSING_BYTES: u64 = 480;

/// A subtree of one member of a group, or of an object nested in that.
#[derive(Clone, Copy)]
pub struct EntryPoint {
    pub member: u32,
    /// The entries between the member's space and the target's, outermost first.
    route: [Link; NESTING],
    depth: usize,
    pub target: Link,
    /// In the group's space.
    pub sweep: Sweep,
}

impl EntryPoint {
    /// All of a member, whose BVH starts at `root`.
    pub fn whole(lines: &[Line], member: u32, root: Link, sweep: Sweep) -> Self {
        Self { member, route: [Link(0); NESTING], depth: 0, target: root, sweep }.to(lines, root)
    }

    /// Its box half way through the shutter, on which all choices rest.
    fn bounds(&self) -> Bounds {
        self.sweep.at(0.5)
    }

    /// Moves it to `link`, and on through any entries there.
    fn to(mut self, lines: &[Line], link: Link) -> Self {
        self.target = link;
        while self.target.kind() == Kind::Entry && self.depth < NESTING {
            self.route[self.depth] = self.target;
            self.depth += 1;
            self.target = read::<Entry>(lines, self.target).target;
        }
        self
    }

    /// The entries that follow the member's own.
    pub fn route<'a>(
        &self,
        lines: &'a [Line],
    ) -> impl DoubleEndedIterator<Item = &'a Entry> + Clone {
        self.route[..self.depth].iter().map(|&link| read(lines, link))
    }
}

/// A member of a group.
pub struct Member {
    /// Its number among the placements.
    pub object: u32,
    /// It shares the group's space, so entering it is free.
    pub direct: bool,
}

/// What the choice rests on.
pub struct Chooser<'a> {
    pub lines: &'a [Line],
    pub library: &'a Library,
    pub members: &'a [Member],
    /// The most entry points to end with.
    pub budget: usize,
    /// The camera, if it is in this space.
    pub eye: Option<Vec3A>,
}

impl Chooser<'_> {
    /// Opens `points` while that pays, most worthwhile first. Returns a tree over the result, which
    /// is in the tree's order.
    pub fn choose(&self, mut points: Vec<EntryPoint>) -> (Tree, Vec<EntryPoint>) {
        let mut round = 0;
        loop {
            let (tree, order) = Tree::over(points.iter().map(EntryPoint::bounds));
            points = order.into_iter().map(|number| points[number]).collect();
            let count = points.len();
            if round == ROUNDS || count >= self.budget {
                return (tree, points);
            }

            let worth = |at| Some((self.worth(points[at], &points, &tree)?, at));
            let mut ranked: Vec<_> = (0..count).into_par_iter().filter_map(worth).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            for (_, at) in ranked {
                let mut parts = self.parts(points[at]);
                if points.len() + FAN <= self.budget {
                    points[at] = parts.next().unwrap_or(points[at]);
                    points.extend(parts);
                }
            }
            if points.len() == count {
                return (tree, points);
            }
            round += 1;
        }
    }

    fn parts(&self, whole: EntryPoint) -> impl Iterator<Item = EntryPoint> {
        let member = &self.members[whole.member as usize];
        children(self.lines, whole.target).map(move |(target, own)| {
            let objects = whole.route(self.lines).rev().map(|entry| entry.object);
            let objects = objects.chain([member.object]);
            let mut sweep = if member.direct { own } else { self.library.carried(own, objects) };
            if !(sweep.moves() || whole.sweep.moves()) {
                sweep = Sweep::still(sweep.start.intersection(whole.sweep.start));
            }
            EntryPoint { sweep, ..whole.to(self.lines, target) }
        })
    }

    /// The work that opening a point is expected to save a ray, if any.
    fn worth(&self, point: EntryPoint, points: &[EntryPoint], tree: &Tree) -> Option<f32> {
        if point.target.kind() != Kind::Node {
            return None;
        }
        // How many others cover the same space. Much larger ones are for themselves to open.
        let (area, mut overlap) = (point.bounds().area(), 0.0);
        tree.touching(point.bounds(), &mut |leaf| {
            let other = &points[leaf.start];
            if other.member != point.member && other.bounds().area() < 4.0 * area {
                overlap += other.bounds().intersection(point.bounds()).area() / area;
            }
            overlap < CROWDED
        });
        let direct = self.members[point.member as usize].direct;
        // A node that is mostly empty is better merged with its neighbours, when that is free.
        let sparse = read::<Node>(self.lines, point.target).occupied.count_ones() <= 8;
        if direct && sparse {
            overlap += 1.0;
        }
        if overlap < 0.5 {
            return None;
        }

        // Closed, a ray that meets the box enters and visits the node. Opened, it enters the parts
        // that it meets, and the node's work is shared with the objects that overlap it.
        let entering = if direct { 0.0 } else { ENTERING };
        let parts: f32 = self.parts(point).map(|part| part.bounds().area()).sum();
        let saving = entering * (1.0 - parts / area) + overlap / (1.0 + overlap);

        // Rays are spread through the scene, and concentrated where the camera looks.
        let solid_angle = self
            .eye
            .map_or(0.0, |eye| area / (area + 8.0 * eye.distance_squared(point.bounds().centre())));
        (saving > 0.0).then(|| saving * (area / tree.bounds.area() + solid_angle))
    }
}
